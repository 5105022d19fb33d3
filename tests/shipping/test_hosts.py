"""Other machines, played by an sshd that the test starts on loopback."""

import json
import os
import shutil
import socket
import subprocess

import pytest

from rig.project import ROOT, Project, until

SSHD = shutil.which("sshd", path=os.defpath + ":/usr/sbin")
SSHD_CONFIG = """\
ListenAddress 127.0.0.1:{port}
HostKey {keys}/host
AuthorizedKeysFile {keys}/user.pub
StrictModes no
PidFile none
PermitUserRC no
PasswordAuthentication no
SetEnv {env}
"""
SSH_CONFIG = """\
Host down
    Port {dead_port}
Host *
    HostName 127.0.0.1
    Port {port}
    LogLevel ERROR
    IdentityFile {keys}/user
    IdentitiesOnly yes
    UserKnownHostsFile {keys}/known
    StrictHostKeyChecking no
"""


def sshd_can_run():
    if not SSHD:
        return False
    return os.geteuid() != 0 or os.path.isdir("/run/sshd")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def dead_port():
    """A port that refuses connections. It stays bound, so that nothing else can take it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def server(project, dead_port):
    """The hosts `one` and `two` lead to a project with a home of its own. Nothing listens for `down`."""
    if not sshd_can_run():
        pytest.skip("needs sshd (and for root, /run/sshd)")
    remote = Project(project.base / "far")
    keys = project.rig
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)

    port = free_port()
    remote_env = {**remote.env, "RIG": project.rig}  # Remote agents report to the local project.
    assignments = " ".join(f"{name}={value}" for name, value in remote_env.items())
    (keys / "sshd_config").write_text(SSHD_CONFIG.format(port=port, keys=keys, env=assignments))
    (keys / "ssh_config").write_text(SSH_CONFIG.format(port=port, dead_port=dead_port, keys=keys))
    project.program("ssh", f'exec {shutil.which("ssh")} -F {keys}/ssh_config "$@"')

    with subprocess.Popen([SSHD, "-D", "-E", keys / "sshd.log", "-f", keys / "sshd_config"]) as daemon:
        try:
            until(lambda: is_listening(port))
            yield remote
        finally:
            daemon.terminate()


def test_top_merges_other_hosts_and_names_one_that_is_down(project, server):
    server.setup(2, implement="hold working")
    assert project.shell(f"ssh one 'cd {server.path} && wiggum execute plan.md --background'").code == 0
    project.reached("working")  # The run has outlived its connection.
    project.setup(1)
    project.ok("execute", "plan.md", "--at", "+1h")

    ran = project.ok("top", "--host", "one", "--host", "down")
    assert f"one:{server.path}/plan.md" in ran.out
    assert "scheduled" in ran.out
    assert "down did not answer" in ran.err

    runs = json.loads(project.ok("top", "--host", "one", "--json").out)
    assert [run["host"] for run in runs] == ["one", None]


def test_top_looks_for_wiggum_where_homebrew_puts_it(project, server):
    server.program("wiggum", 'echo "$PATH" > "$RIG/path"; echo []')

    project.ok("top", "--host", "one")

    assert "/opt/homebrew/bin" in (project.rig / "path").read_text().strip().split(":")


def test_the_fleet_brings_each_plan_back_as_a_branch(project, server):
    if not shutil.which("parallel"):
        pytest.skip("needs GNU parallel")
    plans = {
        "docs/it's a.md": "- [ ] a step\n",
        "b.md": "- [ ] b step\n",
        "c.md": "- [ ] c step\n- [ ] d step\n",  # One iteration cannot complete this.
    }
    project.setup(None, implement='echo "$PATH" > "$RIG/path"; work', files=plans)

    ran = project.shell(f"'{ROOT}/examples/wiggum-fleet.sh' one,two docs/*.md b.md c.md -- --max-iterations 1")

    branches = project.git("branch", "--list", "wiggum/*").split()
    assert [project.subjects(branch)[1] for branch in branches] == ["a step", "b step", "c step"], ran
    assert ran.code == 1
    assert "/opt/homebrew/bin" in (project.rig / "path").read_text().strip().split(":")
    assert " on one;" in ran
    assert " on two;" in ran
    assert project.subjects() == ["Start"]
    assert len(list(server.home.glob(".wiggum/fleet/*"))) == 1  # the run that did not complete
