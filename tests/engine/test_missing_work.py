"""A tick never lands without its work, as when another tool was stopped half-way through the task."""

import pytest

from rig.scripts import PROMISE

PLAN = "- [ ] t1 step\n"
CHECKED = PLAN + "  - Check: `grep -q half words`\n"
TICKED = "- [x] t1 step\n"
BASH_LOG = "--- wiggum run 2026-01-01 01:00:00 ---\n"


def assert_stops_and_adopt_finishes(project, name, *command, plan="plan.md"):
    command = command or ("execute", "plan.md")
    for _ in range(2):  # The second run finds the work done, and must not take the stop for an answer.
        ran = project.run(*command)
        assert ran.code == 4, ran
        assert f"which seems to be in {name}." in ran
        assert "--adopt" in ran
        assert "[x]" not in project.git("show", f"HEAD:{plan}")
        assert project.read(name).startswith("half\n")

    project.ok(*command, "--adopt")

    assert project.dirty == ""
    with_the_tick = project.git("log", "--format=", "--name-only", "--pickaxe-all", "-S[x] t1").split()
    assert name in with_the_tick


@pytest.mark.parametrize(
    ("plan", "name", "phases"),
    [
        pytest.param(CHECKED, "words", {"sync": "tick_all"}, id="the sync ticks, and a check needs the file"),
        pytest.param(PLAN, "parser.py", {"implement": "tick"}, id="the agent ticks, and the file is code"),
        pytest.param(PLAN + "  - Files: guide.md\n", "guide.md", {}, id="the task names the file"),
        pytest.param(PLAN, "guide.md", {"implement": "once a && echo rest >> guide.md; tick"}, id="it is finished"),
        pytest.param(PLAN, "parser.py", {"implement": "once a && echo rest >> parser.py; work"}, id="with other work"),
    ],
)
def test_a_half_written_file_stops_the_run_until_it_is_adopted(project, plan, name, phases):
    project.setup(plan, **phases)
    project.write(name, "half\n")

    assert_stops_and_adopt_finishes(project, name)


def test_a_tracked_file_that_the_bash_tool_had_begun_stops_the_run_too(project):
    project.setup(PLAN, files={"parser.py": ""}, implement="once a && echo rest >> parser.py; work")
    project.write("parser.py", "half\n")
    project.write("plan.log", BASH_LOG)

    assert_stops_and_adopt_finishes(project, "parser.py")


def test_an_uncommitted_tick_stops_the_run_before_any_call(project):
    project.setup(2)
    project.write("plan.md", TICKED + "- [ ] t2 step\n")
    project.write("parser.py", "half\n")

    assert "without --worktree" in project.execute("--worktree", code=4)
    project.execute(code=4)
    assert project.calls == []
    assert project.read("plan.md").startswith(TICKED)

    assert_stops_and_adopt_finishes(project, "parser.py")


def test_a_loop_stops_too(project):
    tasks = ".ralph/ralph-tasks.md"
    project.setup(None, files={tasks: PLAN}, loop=f"once a && echo rest >> parser.py\ntick\n{PROMISE}")
    project.write("parser.py", "half\n")

    assert_stops_and_adopt_finishes(project, "parser.py", "ralph", "Work.", "--tasks", plan=tasks)


@pytest.mark.parametrize(
    ("plan", "name"),
    [
        pytest.param(PLAN, "notes.txt", id="notes"),
        pytest.param(CHECKED, "scratch.py", id="code, but the Check: passes without it"),
    ],
)
def test_a_task_that_is_committed_already_is_ticked_beside_unrelated_files(project, plan, name):
    project.setup(plan, "verify = test -f .env", files={"words": "half\n"}, sync="tick_all")
    project.write(name, "mine\n")
    project.write(".env", "A=1\n")

    project.execute("--proof", "warn")

    assert project.dirty == f"?? .env\n?? {name}"


def test_code_of_the_bash_tools_that_only_gets_its_test_stops_the_run(project):
    plan = PLAN + "  - Check: `sh test_parser.sh`\n"
    project.setup(plan, implement="echo 'grep -q half parser.py' > test_parser.sh; tick")
    project.write("parser.py", "half\n")
    project.write("plan.log", BASH_LOG)

    assert_stops_and_adopt_finishes(project, "parser.py")


def test_so_does_its_tick_in_a_plan_that_it_never_committed(project):
    project.setup(None)
    for name, text in {"plan.md": TICKED + "- [ ] t2 step\n", "parser.py": "half\n", "plan.log": BASH_LOG}.items():
        project.write(name, text)

    assert "--adopt" in project.execute(code=4)
    project.execute("--adopt")

    assert "parser.py" in project.git("log", "--format=", "--name-only", "--pickaxe-all", "-S[x] t1").split()


@pytest.mark.parametrize("flags", [(), ("--worktree",)])
def test_the_ticks_that_a_new_plan_comes_with_stop_nothing(project, flags):
    project.setup(None)
    project.write("plan.md", TICKED + "- [ ] t2 step\n")
    project.write("scratch.py", "mine\n")

    project.execute(*flags)

    assert "scratch.py" not in project.ever_committed()


def test_nor_are_they_reopened_by_adopting_a_broken_file(project):
    project.setup(None, "verify = test ! -e broken.py", implement="echo '<blocked>No.</blocked>'")
    project.write("plan.md", TICKED + "- [ ] t2 step\n")
    project.write("broken.py", "mine\n")

    project.execute("--adopt", code=4)

    assert project.read("plan.md").startswith(TICKED)


def test_a_loops_item_may_need_no_change_beside_the_users_code(project):
    project.setup(None, loop=f"tick_all; echo Found. >> $WIGGUM_PLAN; {PROMISE}")
    project.write("scratch.py", "mine\n")

    project.ok("loop", "start", "job", stdin=PLAN + "## Final Verification\nCommand: none\n## Notes\n")

    assert "scratch.py" not in project.ever_committed()
