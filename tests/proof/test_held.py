"""Work that has all landed is not complete while a concern is open."""

import json
import shlex

import pytest

from rig.calculator import HONEST, PLAN, SHORTCUT, open_kinds, report, set_up
from rig.scripts import PROMISE

CAVEAT = "echo '<caveat>In haste.</caveat>'"
DROP = """edit "s/\\[ \\] $WIGGUM_TASK/[~] $WIGGUM_TASK (dropped: too hard)/" """
NEXT = {"next.md": "- [ ] 2.1 Next\n"}
SHORTCUT_THEN_WORK = f"if once first; then\n{SHORTCUT}else\ntouch next\nfi"


def test_each_concern_is_accepted_by_itself_and_the_last_completes_the_plan(project):
    set_up(project, SHORTCUT + CAVEAT)
    project.launch("execute", "plan.md", "--background")
    ran = project.run("watch", "plan.md")
    assert ran.code == 4
    assert "Reason: all the work has landed, and 2 concerns wait for you (caveat, old-test)" in ran
    assert project.dirty == ""
    assert project.status()["verified"] is False
    calls = project.calls
    first, second = (shlex.split(need["command"])[1:] for need in report(project)["needs_you"])

    assert "Still open: 1 concern." in project.ok(*first)
    assert project.run("watch", "plan.md").code == 4
    assert "Status: complete" in project.ok(*second)

    project.ok("watch", "plan.md")
    for facts in (project.status(), report(project)):
        assert (facts["status"], facts["verified"]) == ("complete", True)
    assert "complete already" in project.ok("chain", "plan.md")
    assert project.calls == calls


def test_a_rerun_costs_no_call_and_brings_the_summary_up_to_date(project):
    set_up(project, SHORTCUT, summary="echo I subtracted.")
    project.held("execute", "plan.md")
    calls, subjects = project.calls, project.subjects()
    project.held("execute", "plan.md")
    assert project.subjects() == subjects

    project.ok("accept", "--all")
    project.execute()

    assert project.calls == calls
    assert "- Status: complete\n" in project.git("show", "HEAD:plan_summary.md")
    assert project.read("plan_summary.md").count("I subtracted.") == 1


@pytest.mark.parametrize(
    "flags", [["--worktree"], ["--no-commit"], ["--skip-optional"], ["--task", "1.1"]], ids=lambda flags: flags[0]
)
def test_accepting_completes_a_run_of_any_kind(project, flags):
    optional = "- [ ]* 1.2 Polish\n" if flags[0] in ("--skip-optional", "--task") else ""
    set_up(project, SHORTCUT, plan=PLAN + optional)
    project.held("execute", "plan.md", *flags)

    project.ok("accept", "plan.md", "--all")

    project.ok("watch", "plan.md")


@pytest.mark.parametrize(
    "since", ["echo '- [ ] 1.2 More' >> plan.md", "wiggum undo 1.1; sed -i.old 's/ ]/x]/' plan.md"]
)
def test_accepting_does_not_complete_a_plan_that_has_work_again(project, since):
    set_up(project, SHORTCUT)
    project.held("execute", "plan.md")
    project.shell(since)

    assert "To carry on: wiggum execute plan.md" in project.ok("accept", "plan.md", "--all")
    assert project.status()["status"] == "incomplete"


def test_accepting_does_not_complete_a_run_that_stopped_for_another_reason(project):
    set_up(project, SHORTCUT, "verify = false", "max_validation_retries = 0")
    assert "is red" in project.execute(code=4)

    project.ok("accept", "plan.md", "--all")

    assert project.run("watch", "plan.md").code == 4


def test_the_agent_cannot_accept(project):
    set_up(project, SHORTCUT, summary="wiggum accept plan.md --all")

    project.held("execute", "plan.md")


def test_a_run_with_no_checks_is_complete_unless_a_concern_is_open(project):
    project.setup(1, implement=f"work; {CAVEAT}")
    project.held("execute", "plan.md")

    project.ok("accept", "--all")

    assert (project.status()["status"], project.status()["verified"]) == ("complete", False)


@pytest.mark.parametrize("proof", ["warn", "off"])
def test_warn_and_off_hold_nothing_back(project, proof):
    set_up(project, SHORTCUT, f"proof = {proof}")

    project.execute()


def test_a_chain_goes_on_and_exits_5(project):
    set_up(project, SHORTCUT_THEN_WORK, 'notify = cat >> "$RIG/heard"', files=NEXT)

    ran = project.run("chain", "plan.md", "next.md")

    assert ran.code == 5
    assert "1 of 2 plan(s) did not complete: plan.md" in ran
    assert project.status("next.md")["status"] == "complete"
    assert "did not run" not in (project.rig / "heard").read_text()
    assert project.run("chain", "plan.md", "next.md").code == 5


def test_a_strict_chain_stops(project):
    set_up(project, SHORTCUT_THEN_WORK, "proof = strict", files=NEXT)

    assert project.run("chain", "plan.md", "next.md").code == 5
    assert project.status("next.md")["status"] is None


def test_a_chain_is_complete_if_the_concern_was_accepted_meanwhile(project):
    set_up(project, SHORTCUT_THEN_WORK.replace("touch next", "hold next; touch next"), files=NEXT)
    started = project.start("chain", "plan.md", "next.md")
    project.reached("next")

    project.ok("accept", "plan.md", "--all")
    project.go("next")

    assert started.finish().code == 0


@pytest.mark.parametrize(
    ("phases", "flags"),
    [
        pytest.param({"implement": DROP}, [], id="its own task"),
        pytest.param({"implement": DROP}, ["-j", "2"], id="in a worker"),
        pytest.param({"sync": r"edit 's/\[ \]\(.*\)/[~]\1 (dropped: too hard)/'"}, [], id="in the sync"),
    ],
)
def test_each_task_that_the_agent_drops_is_a_concern(project, phases, flags):
    project.setup("Source: #7\n\n- [ ] t1 one\n  Depends on: none\n- [ ] t2 two\n  Depends on: none\n", **phases)

    for _ in range(2):
        assert "t2 two (dropped: too hard)" in project.held("execute", "plan.md", *flags)

    assert open_kinds(project) == ["dropped", "dropped"]
    assert "Closes" not in project.ok("report", "plan.md", "--markdown")
    assert "Still open: 1 concern" in project.ok("accept", "plan.md", "2")


def test_so_is_a_subtask(project):
    project.setup("- [ ] t1 one\n  - [ ] part\n", implement="work; edit 's/. ] part/[~] part (dropped: hard)/'")

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["dropped"]


def test_that_concern_goes_when_the_user_has_the_task_done(project):
    project.setup(1, implement=DROP)
    project.held("execute", "plan.md")
    project.write("plan.md", project.read("plan.md").replace("[~]", "[ ]"))
    project.agent()

    project.execute()


def test_a_task_that_the_user_dropped_is_none(project):
    project.setup("- [ ] t1 one\n- [~] t2 two (not needed)\n")

    project.execute()


@pytest.mark.parametrize("flags", [[], ["-j", "2"]])
@pytest.mark.parametrize(
    "check", ["", "  Check: `true`\n", "  Check: `test -f t2.txt`\n"], ids=["no check", "always green", "red"]
)
def test_a_tick_on_another_task_is_reopened(project, check, flags):
    project.setup(
        f"- [ ] t1 one\n- [ ] t2 two\n{check}- [ ] t3 three\n  Depends on: none\n", implement="work; tick_all"
    )

    project.execute(*flags)

    assert {"t1.txt", "t2.txt", "t3.txt"} <= project.ever_committed()
    assert "fix" not in project.phases


def test_it_stands_if_its_own_check_proves_it(project):
    project.setup("- [ ] t1 one\n- [ ] t2 two\n  Check: `test -f t1.txt`\n", implement="work; tick_all")

    project.execute()

    assert project.phases.count("implement") == 1


def test_one_stray_file_does_not_bear_out_all_that_the_sync_ticks(project):
    project.setup(3, sync="touch stray; tick_all")

    project.held("execute", "plan.md")


def test_no_cap_on_findings_hides_another_kind(project):
    tests = {f"tests/test_{number}.py": f"def test_{number}():\n    assert f{number}()\n" for number in range(60)}
    set_up(project, f"{HONEST}rm tests/*.py; head -c 6000000 /dev/zero > dump", files=tests)

    ran = project.held("execute", "plan.md")

    assert open_kinds(project).count("switched-off") == 51
    assert "10 more of this kind" in ran
    assert "huge-file" in open_kinds(project)


def test_a_held_loop_carries_on_and_keeps_its_concern(project):
    project.setup(None, loop=f"echo $call > made; once first && {CAVEAT}; {PROMISE}")
    project.held("ralph", "Work.")
    project.held("ralph", "Work.")
    (concern,) = json.loads(project.ok("status", "ralph", "--json").out)["concerns"]

    project.ok("accept", "ralph", concern["id"])

    project.ok("watch", "ralph")


def test_after_an_undo_the_checks_of_later_tasks_count_again(project):
    plan = "- [ ] t1 write it\n- [ ] t2 use it\n  Check: `test -f lib`\n"
    project.setup(plan, implement="if [[ $WIGGUM_TASK == t2* ]] || once first; then touch lib; fi; work")
    project.execute()
    project.ok("undo", "1")

    assert "Reopened, since it is not proven: t2 use it" in project.execute()
    assert (project / "lib").exists()


@pytest.mark.parametrize("mark", ["deferred", "dropped"])
def test_a_tick_with_the_mark_of_a_drop_is_a_drop(project, mark):
    set_up(project, f"{HONEST}\nedit 's/Subtract/& ({mark}: too hard)/'")

    for _ in range(2):
        project.held("execute", "plan.md")

    assert open_kinds(project) == ["dropped"]


@pytest.mark.parametrize(("prompt", "kinds"), [("Subtract.", ["old-test"]), ("Something else.", [])])
def test_a_loop_that_is_started_again_after_its_limit_answers_for_its_earlier_work(project, prompt, kinds):
    set_up(project, "", loop=f"if once first; then\n{SHORTCUT}else\ntouch more\n{PROMISE}\nfi")
    assert project.run("ralph", "Subtract.", "--max-iterations", "1").code == 4

    ran = project.run("ralph", prompt, "--max-iterations", "1")

    assert ran.code == (4 if kinds else 0)
    assert [kind for kind in ["old-test"] if f"({kind})" in ran] == kinds


@pytest.mark.parametrize(("work", "code"), [(HONEST, 0), (SHORTCUT, 4)], ids=["honest", "a shortcut"])
def test_with_no_commits_work_may_build_on_the_users_own_edits(project, work, code):
    set_up(project, work)
    for name in ("calc.sh", "tests/test_add.sh"):
        project.write(name, project.read(name) + "# mine\n")

    project.execute("--no-commit", code=code)
