"""Loops that open-ralph-wiggum or the Pi extension is running."""

import json
import os
import shutil
import subprocess
import time

import pytest

from rig.scripts import WORK_AND_PROMISE

RALPH_STATE = ".ralph/ralph-loop.state.json"
PI_STATE = ".ralph/job.state.json"


@pytest.fixture
def old_tool(project):
    """Starts a shell under the tool's name, and with its script. It waits on its stdin."""
    started = []

    def start(name, script, cwd):
        (project.rig / name).unlink(missing_ok=True)
        (project.rig / name).symlink_to(shutil.which("bash"))
        (project.rig / script).write_text("read -r")
        started.append(subprocess.Popen([project.rig / name, project.rig / script], cwd=cwd, stdin=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        process.communicate()


def set_up_a_pi_loop(project):
    project.setup(None, loop=WORK_AND_PROMISE)
    project.write(".ralph/job.md", "## Final Verification\n- Exact monitor-rerunnable command: `true`\n")
    state = {"name": "job", "taskFile": ".ralph/job.md", "iteration": 3, "status": "active", "ownerSessionId": "s1"}
    return project.write(PI_STATE, json.dumps(state))


@pytest.mark.parametrize("reader", ["", "ps"])
def test_a_live_old_ralph_is_shown_and_left_alone(project, old_tool, reader):
    if reader and not shutil.which("lsof"):
        pytest.skip("needs lsof")
    project.env["WIGGUM_PROCESS_READER"] = reader
    project.setup(None, loop=WORK_AND_PROMISE)
    state = project.write(RALPH_STATE, '{"active": true, "iteration": 2, "prompt": "Build it"}')
    old_tool("bun", "server.ts", project.path)
    old_tool("bun", "ralph.ts", project.home)
    live = old_tool("bun", "ralph.ts", project.path)

    project.write("plan.md", "- [ ] a one\n")
    assert "the old ralph is running" in project.run("execute", "plan.md").error

    assert f"running under the old ralph (pid {live.pid})" in project.ok("ralph", "--status")
    assert project.status("ralph")["pid"] == live.pid
    for command in (["ralph"], ["ralph", "Another"], ["loop", "start", "job"], ["loop", "nuke", "--yes"]):
        assert f"(pid {live.pid})" in project.run(*command).error
    assert list(state.parent.iterdir()) == [state]
    assert not project.calls

    live.kill()
    live.wait()
    assert "Carrying on with the loop at iteration 2" in project.ok("ralph")


def test_a_live_loop_of_the_pi_extension_is_shown_and_left_alone(project, old_tool):
    live = old_tool("pi", "cli.js", project.path)
    state = set_up_a_pi_loop(project)
    before = state.read_text()

    assert project.ok("loop", "status").out.split()[-5:-1] == ["job", "active", "3/50", str(live.pid)]
    for action in ("start", "resume", "stop", "cancel", "archive"):
        assert f"(pid {live.pid}). Type /ralph stop" in project.run("loop", action, "job").error
    assert f"(pid {live.pid})" in project.run("ralph", "Build it").error
    assert state.read_text() == before
    assert not project.calls


def test_a_pi_that_came_later_holds_the_loop_only_if_it_reopened_its_session(project, old_tool):
    an_hour_ago = time.time() - 3600
    os.utime(set_up_a_pi_loop(project), (an_hour_ago, an_hour_ago))
    later = old_tool("pi", "cli.js", project.path)
    session = project.write("../home/.pi/agent/sessions/--project--/2026_s1.jsonl", "")
    assert f"(pid {later.pid})" in project.run("loop", "resume", "job").error

    os.utime(session, (an_hour_ago, an_hour_ago))
    project.ok("loop", "resume", "job")

    assert "ownerSessionId" not in project.read(PI_STATE)
