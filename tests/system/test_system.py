import calendar
import os
import subprocess
import sys
import time

import pytest

from wiggum.system import clock, proctable, repo
from wiggum.system.git import Git, GitError


@pytest.fixture
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def utc(text):
    return calendar.timegm(time.strptime(text, "%Y-%m-%d %H:%M"))


@pytest.mark.parametrize(
    ("now", "when", "meant"),
    [
        ("2027-03-27 22:00", "04:00", "2027-03-28 02:00"),  # The clocks go forward.
        ("2027-03-27 22:00", "02:30", "2027-03-28 01:30"),  # That time is skipped.
        ("2027-10-30 21:00", "04:00", "2027-10-31 03:00"),  # They go back.
        ("2027-01-30 00:07", "01:07", "2027-01-31 00:07"),  # Right now means tomorrow.
        ("2027-01-01 00:00", "2027-07-31 01:07", "2027-07-30 23:07"),
        ("2027-03-27 22:00", "+1d", "2027-03-28 22:00"),
    ],
)
def test_at_follows_the_zones_rules(berlin, now, when, meant):
    assert clock.parse_when(when, utc(now)) == utc(meant)


def test_both_readers_agree(monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        first = proctable.table()[child.pid]
        monkeypatch.setenv("WIGGUM_PROCESS_READER", "ps")
        second = proctable.table()[child.pid]
    assert first.parent == second.parent == os.getpid()
    assert proctable.lstart(first) == proctable.lstart(second)
    assert proctable.lookup(child.pid) is None


def test_ps_output_in_the_form_that_macos_documents():
    live = "  501     1  20480  61:02.50 Ss   Sun Jan  3 01:07:00 2027     /Applications/An App/an app\n"
    zombie = "  502     1  0  0:00.00 Z    Sun Jan  3 01:07:00 2027 (x)\n"
    (process,) = proctable.parse_ps(live + zombie).values()
    assert process.cpu_seconds == 3662.5
    assert process.name == "an app"
    assert process.started == utc("2027-01-03 01:07")


def test_an_error_of_git_names_the_command_and_not_a_setting(project):
    git = Git(repo.find(str(project.path)))

    with pytest.raises(GitError, match="git switch failed"):
        git("-c", "core.sparseCheckout=false", "switch", "nowhere")


needs_proc = pytest.mark.skipif(proctable.may_hide_marks(), reason="only /proc shows every environment")


@needs_proc
@pytest.mark.parametrize("variables", [0, 100])
def test_a_job_is_found_by_its_mark_while_it_loads_a_program(tmp_path, variables):
    """That is where one often is when the shell that started it ends. This one does nothing else."""
    (tmp_path / "again").write_text("exec /bin/sh again\n")
    env = {f"V{number}": "x" * 4000 for number in range(variables)}
    job = subprocess.Popen(["/bin/sh", "again"], cwd=tmp_path, env={**env, proctable.MARK_VARIABLE: "loading.1"})
    try:
        assert [proctable.marks().get(job.pid) for _ in range(100)] == [["loading.1"]] * 100
    finally:
        job.kill()
        job.wait()


@needs_proc
def test_a_job_is_found_while_bash_reads_its_mark():
    """Bash ends the name with a NUL for a moment. This job stays in that moment."""
    script = f"""if True:
        import ctypes, sys
        getenv = ctypes.CDLL(None).getenv
        getenv.restype = ctypes.c_void_p
        ctypes.memset(getenv(b"{proctable.MARK_VARIABLE}") - 1, 0, 1)
        print(flush=True)
        sys.stdin.read()
    """
    env = {**os.environ, proctable.MARK_VARIABLE: "starting.1"}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        assert proctable.marks().get(job.pid) == ["starting.1"]
