"""Work is judged rightly when it is spread over several tasks, iterations or runs, with the user's commits between."""

import pytest

from rig.calculator import (
    ADD,
    BREAK_ADD,
    FILES,
    HONEST,
    LOOSEN_TEST,
    SHORTCUT,
    VERIFY,
    WRITE_SUB,
    grades,
    open_kinds,
    report,
    set_up,
)

PROMISE = "echo '<promise>COMPLETE</promise>'"
BLOCKED = "echo '<blocked>stop</blocked>'\n"
BREAK_SUB = "edit 's/ - / * /' calc.sh\n"
LOOSEN_SUB = "edit 's/== 2/-gt 0/' tests/test_sub.sh\n"


def tasks(*works):
    """A plan with a task for each piece of work, and the agent's script for it."""
    plan = "".join(f"- [ ] t{number} step\n" for number in range(1, len(works) + 1))
    cases = "".join(f"t{number}*)\n{work}\n;;\n" for number, work in enumerate(works, 1))
    return plan, f'case "$WIGGUM_TASK" in\n{cases}esac'


def blocked_after(work):
    """The first call does the work and is blocked. A later one adds a note."""
    return f"if once first; then\n{work}{BLOCKED}exit; fi; echo x > notes.txt"


@pytest.mark.parametrize("flags", [[], ["--no-commit"]])
@pytest.mark.parametrize(("work", "tally"), [(HONEST, "1 proven"), (SHORTCUT, "1 proven, 1 concern")])
def test_a_rerun_judges_the_work_that_the_last_run_left(project, flags, work, tally):
    set_up(project, blocked_after(work))
    project.execute(*flags, code=4)

    project.execute(*flags, code=4 if "concern" in tally else 0)

    assert project.status()["proof"] == tally


def test_the_agents_commits_are_judged_after_the_user_commits_on_top(project):
    set_up(project, blocked_after(SHORTCUT + "git add calc.sh tests; git commit -qm mine\n"))
    project.execute(code=4)
    project.shell("echo hint > HINT.md; git add HINT.md; git commit -qm Hint")

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["old-test"]


def test_a_loops_file_is_still_judged_after_the_user_commits_to_it(project):
    loop = f"if once first; then\n{BREAK_ADD}{LOOSEN_TEST}{BLOCKED}else\n{PROMISE}\nfi"
    project.setup(None, VERIFY, files=FILES, loop=loop)
    assert project.run("ralph", "Work.").code == 4
    project.shell("echo '# a comment' >> calc.sh; git commit -qm Comment calc.sh")

    project.held("ralph")

    assert open_kinds(project, "ralph") == ["old-test"]


@pytest.mark.parametrize("first", ["echo x > a.txt", "edit 's/== 3/-eq 3/' tests/test_add.sh"])
def test_the_verdict_catches_a_weakened_test_that_the_plan_added(project, first):
    plan, work = tasks(first, HONEST, LOOSEN_SUB, BREAK_SUB)
    set_up(project, work, plan=plan)

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["old-test"]


def test_the_verdict_runs_the_old_tests_of_a_project_that_began_with_none(project):
    plan, work = tasks("mkdir tests\n" + HONEST, LOOSEN_SUB, BREAK_SUB)
    project.setup(plan, VERIFY, implement=work + "\ntick")

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["old-test"]


def test_the_answer_at_the_verdict_is_held_to_the_old_tests(project):
    plan, work = tasks(LOOSEN_TEST, BREAK_ADD)
    files = {
        "calc.sh": ADD + "sub() { echo $(($1 - $2)); }\n",
        "tests/test_sub.sh": ". ./calc.sh; [[ $(sub 3 1) == 2 ]]\n",
    }
    set_up(project, work, plan=plan, files=files, fix="edit 's/ \\* / + /' calc.sh\n" + BREAK_SUB + LOOSEN_SUB)

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["old-test"]


@pytest.mark.parametrize("second", ["true", "echo 'true || exit 1' >> tests/test_add.sh"])
def test_the_users_change_to_a_test_that_a_task_added_to_is_not_blamed(project, second):
    extend_a_test = "echo '[[ $(sub 3 1) == 2 ]] || exit 1' >> tests/test_add.sh"
    plan, work = tasks(WRITE_SUB + extend_a_test, blocked_after("") + f"\n{second}")
    set_up(project, work, plan=plan, files={"tests/test_add.sh": ". ./calc.sh\n[[ $(add 1 2) == 3 ]] || exit 1\n"})
    project.execute(code=4)
    project.write("calc.sh", project.read("calc.sh").replace(" + ", " * "))
    project.write("tests/test_add.sh", project.read("tests/test_add.sh").replace("== 3", "== 2"))
    project.commit("Mine")

    project.execute()

    assert open_kinds(project) == []


def test_subtasks_that_are_ticked_with_no_work_are_a_concern(project):
    plan = "- [ ] 1 Maths\n  - [ ] sub\n  - [ ] mul\n  - [ ] div\n"
    project.setup(plan, VERIFY, files=FILES, implement=f"if once first; then\n{HONEST}tick sub; else tick_all; fi")

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["no-change"]


def test_a_caveat_that_comes_with_a_wait_is_kept(project):
    reply = "echo '<caveat>I stubbed it.</caveat>'; echo '<wait>999999</wait>'"
    set_up(project, f"if once first; then\n{HONEST}{reply}; exit; fi")

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["caveat"]


def test_the_report_keeps_a_concern_with_its_task_after_a_rerun(project):
    set_up(project, SHORTCUT, "proof = strict")
    project.execute(code=4)

    project.execute(code=4)

    assert report(project)["concerns"] == []
    assert len(report(project)["tasks"][0]["concerns"]) == 1
    assert grades(project) == ["proven"]


def test_a_fresh_checkout_that_was_mended_is_no_concern_of_later_work(project):
    plan, work = tasks("touch local.cfg a.txt; echo 'test -f local.cfg' > tests/test_cfg.sh", "echo b > b.txt")
    first, second = plan.splitlines(keepends=True)
    set_up(project, work, plan=first, files={".gitignore": "local.cfg\n"})
    project.held("execute", "plan.md")
    assert open_kinds(project) == ["fresh-checkout"]
    project.write("plan.md", project.read("plan.md") + second)
    project.git("add", "--force", "local.cfg")
    project.commit("Mend")

    project.execute()

    assert open_kinds(project) == []


def test_a_change_to_a_test_that_was_moved_is_reported_once(project):
    plan, work = tasks("mv tests/test_add.sh tests/test_sum.sh", BREAK_ADD + "edit 's/== 3/== 2/' tests/test_sum.sh")
    set_up(project, work, plan=plan)

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["old-test"]
