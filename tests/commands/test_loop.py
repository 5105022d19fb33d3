import json
import os

import pytest

from rig.project import alive
from rig.scripts import PROMISE
from rig.terminal import Terminal

TASK = """\
# Task

- [ ] a one

## Final Verification

- Command: `test -f proof`
"""
FINISH = f"""
    tick
    touch proof
    {PROMISE}
"""


def read_state(project, name="job"):
    return json.loads(project.read(f".ralph/{name}.state.json"))


def test_the_final_command_is_rerun_before_the_promise_counts(project):
    promise_too_early = """
        tick
        if ! once first; then
            touch proof
        fi
        reply '<promise>COMPLETE</promise>'
    """
    project.setup(None, claude=True, loop=promise_too_early)

    reflect = ("--reflect-every", "1", "--reflect-instructions", "Count the bugs.")
    project.ok("loop", "start", "job", "--items-per-iteration", "3", *reflect, stdin=TASK)

    first, second = project.prompts()
    assert "about 3 item" in first
    assert "## Reflect\n\nCount the bugs." in second
    assert "`test -f proof` is red" in second
    assert project.argv(2)[-1] == "session-1"
    assert project.dirty == ""
    state = read_state(project)
    assert state["status"] == "completed"
    assert state["active"] is False
    assert state["iteration"] == 2


def test_with_no_final_command_there_is_no_completion(project):
    project.setup(None, loop=PROMISE)

    ran = project.run("loop", "start", "job", "--max-iterations", "1")

    assert ran.code == 4
    assert "records no final command" in ran
    assert "## Final Verification" in project.read(".ralph/job.md")


@pytest.mark.parametrize("command", ["`true`", "none"])
def test_a_final_command_that_cannot_be_read_holds_the_promise_back(project, command):
    project.setup(None, loop=f"touch made; once first || edit 's/Rerun with/Command/'\n{PROMISE}")
    task = f"## Final Verification\n- Command: {command}\n- Rerun with: `test -f made`\n"

    ran = project.ok("loop", "start", "job", "--proof", "off", stdin=task)

    assert 'Warning: the task file\'s "Rerun with: `test -f made`" cannot be read' in ran
    _, second = project.prompts("loop")
    assert "The promise was refused: the task file's" in second
    assert "write only these lines: Command: `the command`" in second
    assert "PASSED: test -f made" in ran


RESEARCH = TASK.replace("`test -f proof`", "none, since this is research")


def test_work_that_no_command_can_prove_finishes_unchecked_and_names_what_was_deferred(project):
    write_up = f"""
        tick "a one"
        edit 's/b two$/b two (deferred: the archive is closed)/'
        echo 'It was the butler.' >> "$WIGGUM_PLAN"
        once first || {PROMISE}
    """
    project.setup(None, "verify = true", loop=write_up)
    project.run("loop", "start", "job", "--max-iterations", "1", stdin=RESEARCH.replace("one", "one\n- [ ] b two", 1))

    ran = project.held("loop", "resume", "job", "--max-iterations", "2")

    assert "Grades: 1 unchecked, 1 concern\n" in ran
    assert "Deferred: b two (deferred: the archive is closed)" in ran
    assert project.status("job")["verified"] is False
    assert "the archive is closed" in project.ok("report", "job")


def test_the_agent_cannot_do_away_with_the_final_command(project):
    waive = f"""
        tick
        edit 's/Command:.*/Command: none/'
        {PROMISE}
    """
    project.setup(None, loop=waive)

    assert project.run("loop", "start", "job", "--max-iterations", "1", stdin=TASK).code == 4
    assert project.run("loop", "resume", "job", "--max-iterations", "2").code == 4
    ran = project.run("loop", "start", "job", "--max-iterations", "1")
    assert ran.code == 4
    assert "wiggum loop cancel job" in ran

    project.ok("loop", "cancel", "job")
    assert "will be graded unchecked" in project.held("loop", "start", "job")


def test_a_task_file_may_be_anywhere_and_commit_every_spaces_the_commits(project):
    project.setup(None, loop="echo x >> work", files={"docs/my job.md": TASK})

    ran = project.run("loop", "start", "docs/my job.md", "--max-iterations", "3", "--commit-every", "2")

    assert ran.code == 4
    assert project.subjects() == ["Start", "Work on my_job", "Work on my_job"]
    assert project.git("show", "HEAD~:work") == "x\nx"
    assert read_state(project, "my_job")["taskFile"] == "docs/my job.md"
    assert project.status("docs/my job.md")["status"] == "incomplete"


def test_an_old_state_file_resumes_and_keeps_unknown_fields(project):
    old_state = {
        "name": "job",
        "taskFile": ".ralph/job.md",
        "iteration": 7,
        "active": False,
        "reflectEveryItems": 3,
        "mine": [1],
    }
    damaged_state = '{"name": "ba'
    project.setup(None, loop=FINISH)
    project.write(".ralph/job.md", TASK)
    project.write(".ralph/job.state.json", json.dumps(old_state))
    project.write(".ralph/bad.state.json", damaged_state)

    # Another loop's damaged file is named and left alone, and hides nothing.
    ran = project.ok("loop", "status")
    assert "bad.state.json" in ran.err
    assert "paused" in ran.out
    assert project.read(".ralph/bad.state.json") == damaged_state

    project.ok("loop", "resume", "job")
    state = read_state(project)
    assert state["mine"] == [1]
    assert state["iteration"] == 7
    assert state["reflectEvery"] == 3


def end_a_live_loop(project, *action):
    """Start a loop, end it with `wiggum loop ACTION` during its first call, and see that it goes no further."""
    project.setup(None, loop="hold working")
    project.ok("loop", "start", "job", "--background", stdin=TASK)
    agent = project.reached("working")
    owner = project.status("job")["pid"]
    assert "already active" in project.run("loop", "resume", "job").error
    assert "active" in project.ok("loop", "list")

    project.ok("loop", *action)

    assert not alive(agent)
    assert not alive(owner)
    assert len(project.calls) == 1


def test_stop_ends_a_live_loop_and_leaves_it_paused(project):
    end_a_live_loop(project, "stop", "job")

    assert read_state(project)["status"] == "paused"
    assert (project / ".ralph").exists()


def test_cancel_ends_a_live_loop_and_deletes_its_state(project):
    end_a_live_loop(project, "cancel", "job")

    assert not (project / ".ralph/job.state.json").exists()
    assert (project / ".ralph").exists()


def test_nuke_ends_a_live_loop_and_deletes_the_folder(project):
    end_a_live_loop(project, "nuke", "--yes")

    assert not (project / ".ralph/job.state.json").exists()
    assert not (project / ".ralph").exists()


def test_ctrl_d_at_the_question_of_nuke_means_no(project):
    project.write(".ralph/job.md", TASK)
    terminal = Terminal(project, "loop", "nuke")
    terminal.shows("[y/N]")

    os.write(terminal.fd, b"\x04")

    _, shown = terminal.finish()
    assert "a bug in wiggum" not in shown
    assert project.read(".ralph/job.md") == TASK


def test_two_loops_live_in_one_repository_and_can_be_tidied_away(project):
    hold_once = """
        if once first; then
            hold working
        fi
    """
    project.setup(None, loop=hold_once + "touch call-$call; " + FINISH)

    project.ok("loop", "start", "one", "-b", stdin=TASK)
    project.ok("loop", "start", "two", "-b", stdin=TASK)
    assert "2 runs active" in project.ok("top")

    project.go("working")
    project.ok("watch", "one")
    project.ok("watch", "two")
    assert project.dirty == ""

    project.ok("loop", "archive", "one")
    assert "one" in project.ok("loop", "list", "--archived").out
    assert (project / ".ralph/archive/one.md").exists()

    project.ok("loop", "clean", "--all")
    assert [path.name for path in (project / ".ralph").iterdir()] == ["archive"]

    assert "--yes" in project.run("loop", "nuke").error


@pytest.mark.parametrize(
    "args",
    [
        pytest.param(["../x"], id="name outside the folder"),
        pytest.param(["..."], id="name of dots"),
        pytest.param(["ralph-loop"], id="reserved name"),
        pytest.param(["x", "--max-iterations", "1e3"], id="count with an exponent"),
        pytest.param(["x", "--reflect-every=-1"], id="negative count"),
    ],
)
def test_a_bad_name_or_count_writes_nothing(project, args):
    project.setup(None)
    files_before = sorted(project.base.rglob("*"))

    ran = project.run("loop", "start", *args, stdin=TASK)

    assert ran.error
    assert sorted(project.base.rglob("*")) == files_before


def test_loops_cannot_nest_without_bound(project):
    start_another_loop = 'wiggum loop start "n$call" --max-iterations 1 <<< "# Task" 2>> "$RIG/nested"'
    project.setup(None, loop=start_another_loop)

    project.run("loop", "start", "job", "--max-iterations", "1", stdin=TASK)

    assert len(project.calls) == 3
    assert "nested 3 deep" in (project.rig / "nested").read_text()


def test_resume_keeps_the_flags_that_the_loop_started_with(project):
    project.setup(None, claude=True, loop="echo x >> work")
    flags = ("--worktree", "--permission-mode", "acceptEdits", "--max-iterations", "1")
    project.run("loop", "start", "job", *flags, stdin=TASK)

    project.run("loop", "resume", "job", "--max-iterations", "2")

    assert "acceptEdits" in project.argv(2)
    assert project.git("show", "wiggum/loop-job:work") == "x\nx"
    assert project.subjects() == ["Start"]


def test_a_loop_that_defers_everything_is_not_complete(project):
    task = "- [ ] a one\n## Final Verification\nCommand: `true`\n"
    project.setup(None, loop=f"edit 's/a one$/a one (deferred: too hard)/'\n{PROMISE}")

    assert project.run("loop", "start", "job", "--max-iterations", "2", stdin=task).code == 4

    assert "none is done" in project.prompts("loop")[1]


def test_the_ending_names_a_final_command_that_the_agent_replaced(project):
    project.setup(None, loop=f"edit 's/test -f made/true/'\n{PROMISE}")

    ran = project.held("loop", "start", "job", stdin="## Final Verification\nCommand: `test -f made`\n")

    assert "no longer has this final command: test -f made" in ran
