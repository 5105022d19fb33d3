"""Other machines, played by an sshd that the test starts on loopback."""

import json
import os
import shutil
import socket
import subprocess

import pytest

from rig.project import ROOT, Project, until

SSHD = shutil.which("sshd", path=os.defpath + ":/usr/sbin")


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def server(project):
    """The hosts `one` and `two` lead to a project with a home of its own. Nothing listens for `down`."""
    if not SSHD or (os.geteuid() == 0 and not os.path.isdir("/run/sshd")):
        pytest.skip("needs sshd (and for root, /run/sshd)")
    far, keys = Project(project.base / "far"), project.rig
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
    with socket.socket() as silent, socket.socket() as spare:
        silent.bind(("127.0.0.1", 0))
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
        spare.close()
        env = " ".join(f"{name}={value}" for name, value in {**far.env, "RIG": project.rig}.items())
        (keys / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\n"
            f"StrictModes no\nPidFile none\nPermitUserRC no\nPasswordAuthentication no\nSetEnv {env}\n"
        )
        (keys / "ssh_config").write_text(
            f"Host down\nPort {silent.getsockname()[1]}\nHost *\nHostName 127.0.0.1\nPort {port}\nLogLevel ERROR\n"
            f"IdentityFile {keys}/user\nIdentitiesOnly yes\nUserKnownHostsFile {keys}/known\nStrictHostKeyChecking no\n"
        )
        project.program("ssh", f'exec {shutil.which("ssh")} -F {keys}/ssh_config "$@"')
        with subprocess.Popen([SSHD, "-D", "-E", keys / "sshd.log", "-f", keys / "sshd_config"]) as daemon:
            try:
                until(lambda: listening(port))
                yield far
            finally:
                daemon.terminate()


def test_top_merges_other_hosts_and_names_one_that_is_down(project, server):
    server.setup(2, implement="hold a")
    assert project.shell(f"ssh one 'cd {server.path} && wiggum execute plan.md --background'").code == 0
    project.reached("a")  # The run has outlived its connection.
    project.setup(1).ok("execute", "plan.md", "--at", "+1h")
    ran = project.ok("top", "--host", "one", "--host", "down")
    assert f"one:{server.path}/plan.md" in ran.out and "scheduled" in ran.out and "down did not answer" in ran.err
    assert [run["host"] for run in json.loads(project.ok("top", "--host", "one", "--json").out)] == ["one", None]


def test_the_fleet_brings_each_plan_back_as_a_branch(project, server):
    if not shutil.which("parallel"):
        pytest.skip("needs GNU parallel")
    plans = {"docs/it's a.md": "- [ ] a step\n", "b.md": "- [ ] b step\n", "c.md": "- [ ] c step\n- [ ] d step\n"}
    project.setup(None, files=plans)
    ran = project.shell(f"'{ROOT}/examples/wiggum-fleet.sh' one,two docs/*.md b.md c.md -- --max-iterations 1")
    branches = project.git("branch", "--list", "wiggum/*").split()
    assert [project.subjects(branch)[1] for branch in branches] == ["a step", "b step", "c step"], ran
    assert ran.code == 1 and " on one;" in ran and " on two;" in ran and project.subjects() == ["Start"]
    assert len(list(server.home.glob(".wiggum/fleet/*"))) == 1  # the run that did not complete
