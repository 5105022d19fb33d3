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
def test_a_live_old_ralph_is_left_alone(project, old_tool, reader):
    if reader and not shutil.which("lsof"):
        pytest.skip("needs lsof")
    project.env["WIGGUM_PROCESS_READER"] = reader
    project.setup(None, loop=WORK_AND_PROMISE)
    state = project.write(RALPH_STATE, '{"active": true, "iteration": 2, "prompt": "Build it"}')
    old_tool("bun", "server.ts", project.path)
    old_tool("bun", "ralph.ts", project.home)
    live = old_tool("bun", "ralph.ts", project.path)

    project.write("plan.md", "- [ ] a one\n")
    commands = (
        ["execute", "plan.md"],
        ["ralph"],
        ["ralph", "Another"],
        ["ralph", "--worktree"],
        ["loop", "start", "job"],
        ["loop", "nuke", "--yes"],
    )
    for command in commands:
        assert f"(pid {live.pid})" in project.run(*command).error
    assert list(state.parent.iterdir()) == [state]
    assert not project.calls

    live.kill()
    live.wait()
    assert "Carrying on with the loop at iteration 2" in project.ok("ralph")


def test_a_live_loop_of_the_pi_extension_is_left_alone(project, old_tool):
    live = old_tool("pi", "cli.js", project.path)
    state = set_up_a_pi_loop(project)
    before = state.read_text()

    for action in ("start", "resume", "stop", "cancel", "archive"):
        assert f"an older tool is running .ralph/job (pid {live.pid})" in project.run("loop", action, "job").error
    assert f"(pid {live.pid})" in project.run("ralph", "Build it").error
    assert state.read_text() == before
    assert not project.calls


def test_a_pi_that_came_later_does_not_hold_the_loop(project, old_tool):
    an_hour_ago = time.time() - 3600
    os.utime(set_up_a_pi_loop(project), (an_hour_ago, an_hour_ago))
    old_tool("pi", "cli.js", project.path)

    project.ok("loop", "resume", "job")

    assert "ownerSessionId" not in project.read(PI_STATE)
