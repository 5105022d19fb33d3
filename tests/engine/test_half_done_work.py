"""A tick never lands quietly without its work, as when another tool was stopped half-way through the task."""

import pytest

from rig.scripts import PROMISE

PLAN = "- [ ] t1 step\n"
CHECKED = PLAN + "  - Check: `grep -q half words`\n"
TICKED = "- [x] t1 step\n"


def assert_stops_and_adopt_finishes(project, name, *command, plan="plan.md"):
    command = command or ("execute", "plan.md")
    for _ in range(2):  # The second run must not take the stop for an answer.
        ran = project.run(*command)
        assert ran.code == 4, ran
        assert name in ran.text.partition("Reason:")[2]
        assert "--adopt" in ran
        assert "[x]" not in project.git("show", f"HEAD:{plan}")
        assert project.read(name) == "half\n"
        assert project.git("log", "--all", "-Shalf") == ""

    project.ok(*command, "--adopt")

    assert project.dirty == ""
    with_the_tick = project.git("log", "--format=", "--name-only", "--pickaxe-all", "-S[x] t1").split()
    assert name in with_the_tick


@pytest.mark.parametrize("files", [{}, {"parser.py": ""}], ids=["untracked", "tracked"])
def test_a_task_that_finishes_a_lent_file_waits_until_that_is_adopted(project, files):
    project.setup(PLAN, files=files, implement="echo rest >> parser.py; work")
    project.write("parser.py", "half\n")

    assert_stops_and_adopt_finishes(project, "parser.py")


def test_with_adopt_the_agents_version_of_the_file_is_taken_up(project):
    project.setup(PLAN, implement="once first && echo rest >> parser.py; tick")
    project.write("parser.py", "half\n")
    project.execute(code=4)

    project.execute("--adopt")

    assert project.git("show", "HEAD:parser.py") == "half\nrest"


def test_a_loop_stops_too(project):
    tasks = ".ralph/ralph-tasks.md"
    project.setup(None, files={tasks: PLAN}, loop=f"echo rest >> parser.py\ntick\n{PROMISE}")
    project.write("parser.py", "half\n")

    assert_stops_and_adopt_finishes(project, "parser.py", "ralph", "Work.", "--tasks", plan=tasks)


def test_an_uncommitted_tick_beside_uncommitted_code_stops_the_run_before_any_call(project):
    project.setup(2)
    project.write("plan.md", TICKED + "- [ ] t2 step\n")
    project.write("parser.py", "half\n")

    project.execute("--worktree", code=4)
    project.execute(code=4)
    assert project.calls == []
    assert project.read("plan.md").startswith(TICKED)

    assert_stops_and_adopt_finishes(project, "parser.py")


@pytest.mark.parametrize(
    ("plan", "name", "phases", "kind"),
    [
        pytest.param(
            CHECKED, "words", {"sync": "tick_all"}, "fresh-checkout", id="the sync ticks, and a check needs it"
        ),
        pytest.param(PLAN, "parser.py", {"implement": "tick"}, "no-change", id="the agent only ticks"),
        pytest.param(
            PLAN + "  - Check: `sh test_parser.sh`\n",
            "parser.py",
            {"implement": "echo 'grep -q half parser.py' > test_parser.sh; tick"},
            "fresh-checkout",
            id="it only gets its test",
        ),
    ],
)
def test_a_tick_that_rests_on_a_lent_file_is_a_concern(project, plan, name, phases, kind):
    project.setup(plan, **phases)
    project.write(name, "half\n")

    project.held("execute", "plan.md")

    assert [concern["kind"] for concern in project.status()["concerns"]] == [kind]
    assert name not in project.ever_committed()


def test_a_task_that_is_committed_already_is_ticked_beside_unrelated_files(project):
    project.setup(CHECKED, "verify = test -f .env", files={"words": "half\n"}, sync="tick_all")
    project.write("scratch.py", "mine\n")
    project.write(".env", "A=1\n")

    project.execute()

    assert project.dirty == "?? .env\n?? scratch.py"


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
    assert project.read("broken.py") == "mine\n"


def test_a_loops_item_may_need_no_change_beside_the_users_code(project):
    project.setup(None, loop=f"tick_all; echo Found. >> $WIGGUM_PLAN; {PROMISE}")
    project.write("scratch.py", "mine\n")

    project.ok("loop", "start", "job", stdin=PLAN + "## Final Verification\nCommand: none\n## Notes\n")

    assert "scratch.py" not in project.ever_committed()
