"""Pidfiles that are stale, or that the earlier bash tool wrote."""

import os
import subprocess

import pytest

from rig.project import start_time


@pytest.fixture
def stranger():
    """A live process that is no run of this wiggum."""
    process = subprocess.Popen(["sleep", "999"])
    yield process
    process.kill()
    process.wait()


@pytest.mark.parametrize("second_line", ["Mon Jan  1 00:00:00 2001\n", ""], ids=["other start time", "no start time"])
def test_a_stale_pidfile_that_names_a_stranger_gets_nobody_killed(project, stranger, second_line):
    project.setup(1)
    pidfile = project.write("plan.pid", f"{stranger.pid}\n{second_line}")
    long_ago = 1e9
    os.utime(pidfile, (long_ago, long_ago))

    assert "State: not running" in project.ok("status", "plan.md")
    assert "not running" in project.ok("top")

    project.ok("kill", "plan.md")
    assert stranger.poll() is None
    assert not pidfile.exists()


@pytest.mark.parametrize("has_start_time", [False, True], ids=["pid alone", "pid and start time"])
def test_a_live_run_of_the_bash_tool_is_left_alone(project, stranger, has_start_time):
    env = {"TZ": "JST-9"}  # The bash tool wrote the start time in the local zone.
    pidfile = f"{stranger.pid}\n"
    if has_start_time:
        pidfile += start_time(stranger.pid, env["TZ"])
    project.setup(1)
    project.write("plan.pid", pidfile)
    project.write("plan.out", "Status: complete\n=== WIGGUM EXECUTE MODE ===\nworking\n")  # an old verdict, a new run

    for verb in ("execute", "watch", "kill"):
        assert f"an older tool is running plan.md (pid {stranger.pid})" in project.run(verb, "plan.md", env=env).error
    assert project.status()["status"] is None
    assert project.read("plan.pid") == pidfile
    assert stranger.poll() is None

    stranger.kill()
    stranger.wait()
    project.execute()


def test_the_verdict_of_the_bash_tool_holds_until_the_next_run(project):
    project.setup(1)
    project.write("plan.pid", "4194000\n")
    project.write("plan.out", "Status: stalled\n")

    assert "finished: stalled" in project.ok("status", "plan.md")
    assert project.run("watch", "plan.md").code == 4

    project.execute()
    assert project.status()["status"] == "complete"
