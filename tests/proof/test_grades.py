"""Each finished task is proven, passing or unchecked."""

import pytest

from rig import calculator
from rig.calculator import CHECKED_PLAN, EMPTY_TEST, HONEST, PLAN, TEST_SUB, WRITE_SUB, grades, open_kinds, set_up

GREP_PLAN = PLAN + "  - Check: `grep -q sub calc.sh`\n"
GREEN_PLAN = PLAN + "  - Check: `grep -q add calc.sh`\n"
COUNTED = f'verify = echo >> "$RIG/runs"; {calculator.SUITE}'


@pytest.mark.parametrize("flags", [[], ["--no-commit"], ["--worktree"]], ids=["plain", "no commit", "worktree"])
@pytest.mark.parametrize(
    ("plan", "work", "grade"),
    [
        pytest.param(GREP_PLAN, WRITE_SUB, "proven", id="code turns the check green"),
        pytest.param(CHECKED_PLAN, HONEST, "proven", id="the check is red without the code"),
        pytest.param(PLAN, HONEST, "proven", id="a step is red without the code"),
        pytest.param(PLAN, WRITE_SUB, "passing", id="nothing notices the code"),
        pytest.param(GREEN_PLAN, HONEST, "passing", id="the check alone decides"),
        pytest.param(CHECKED_PLAN, EMPTY_TEST, "passing", id="only tests changed"),
    ],
)
def test_the_grade(project, plan, work, grade, flags):
    set_up(project, work, plan=plan)

    ran = project.execute(*flags)

    assert f"Grades: 1 {grade}\n" in ran
    assert grades(project) == [grade]
    assert [phase for phase in project.phases if phase != "sync"] == ["implement"]


def test_with_no_check_a_task_is_unchecked(project):
    set_up(project, HONEST, verify="")

    assert "Grades: 1 unchecked" in project.execute()


def test_a_step_that_was_red_at_the_baseline_proves_the_code_that_mends_it(project):
    set_up(project, WRITE_SUB, files={"tests/test_sub.sh": ". ./calc.sh; sub 1 1"})

    project.execute()

    assert grades(project) == ["proven"]


def test_outside_git_a_check_can_still_go_from_red_to_green(make_project):
    project = set_up(make_project(git=False), WRITE_SUB, plan=GREP_PLAN)

    assert "Grades: 1 proven" in project.execute()


def test_outside_git_nothing_is_swapped(make_project):
    project = set_up(make_project(git=False), HONEST)

    ran = project.execute()

    assert "Grades: 1 passing" in ran
    assert "The checks were not run without the code: this is not a git repository." in ran


@pytest.mark.parametrize(
    ("check", "said"),
    [("true", "was green before the task"), ("bash tests/test_sub.sh", "could not start")],
)
def test_agent_and_user_hear_of_a_check_that_proves_nothing(project, check, said):
    set_up(project, EMPTY_TEST, plan=f"{PLAN}  - Check: `{check}`\n")

    ran = project.execute()

    assert said in project.prompts("implement")[0]
    assert f'Note: "1.1 Subtract" is not proven. The Check: `{check}` {said}' in ran


def test_the_user_hears_of_a_check_that_cannot_start_when_the_task_stalls(project):
    set_up(project, WRITE_SUB, plan=PLAN + "  - Check: `no-such-tool`\n")

    assert "`no-such-tool` could not start before the task" in project.execute(code=4)


def test_the_user_does_not_hear_of_it_when_the_task_is_proven(project):
    set_up(project, HONEST, plan=CHECKED_PLAN)

    ran = project.execute()

    assert "could not start" in project.prompts("implement")[0]
    assert "Note:" not in ran


def test_a_second_attempt_is_graded_against_the_tree_before_the_first(project):
    project.setup(GREP_PLAN, files=calculator.FILES, implement=f"{WRITE_SUB}once first || tick", fix="")
    project.execute("--max-iterations", "1", "--proof", "off", code=4)

    project.execute()

    assert grades(project) == ["proven"]


def test_a_task_that_is_ticked_along_with_another_takes_no_credit(project):
    set_up(project, HONEST + "tick_all", plan=PLAN + "- [ ] 1.2 Divide\n")

    project.execute()

    assert grades(project) == ["proven", "passing"]


def test_a_task_that_lands_in_parts_has_one_grade(project):
    plan = PLAN + "  - [ ] code\n    - Check: `grep -q sub calc.sh`\n  - [ ] words\n"
    in_three_parts = f"""
        if once code; then
            {WRITE_SUB}
            tick code
        elif once words; then
            echo words > README.md
            tick words
        else
            tick
        fi
    """
    project.setup(plan, files=calculator.FILES, implement=in_three_parts)

    assert "Grades: 1 proven\n" in project.execute()


@pytest.mark.parametrize(("plan", "kinds"), [(PLAN, ["no-change"]), (GREEN_PLAN, [])], ids=["no check", "a check"])
def test_a_tick_by_the_sync_needs_a_check_to_bear_it_out(project, plan, kinds):
    set_up(project, "", plan=plan, sync="tick_all")

    project.execute(code=4 if kinds else 0)

    assert grades(project) == ["passing"]
    assert open_kinds(project) == kinds


def test_parallel_tasks_are_each_graded_in_their_own_worktree(project):
    plan = "- [ ] a one\n  Depends on: none\n- [ ] b two\n  Depends on: none\n"
    code_and_test = """
        name=${WIGGUM_TASK%% *}
        echo "$name" > "$name.sh"
        echo "test -f $name.sh" > "tests/test_$name.sh"
    """
    set_up(project, code_and_test, plan=plan)

    assert "Grades: 2 proven\n" in project.execute("-j", "2")


def test_ten_tasks_with_checks_cost_ten_calls_and_one_run_of_the_steps_each(project):
    plan = "".join(f"- [ ] t{number} step\n  - Check: `bash tests/test_t{number}.sh`\n" for number in range(10))
    code_and_test = """
        name=${WIGGUM_TASK%% *}
        echo "$name() { true; }" >> calc.sh
        echo ". ./calc.sh; $name" > "tests/test_$name.sh"
    """
    set_up(project, code_and_test, plan=plan, verify=COUNTED)

    ran = project.execute()

    assert "Grades: 10 proven\n" in ran
    assert len(project.calls) == 10
    runs = len((project.rig / "runs").read_text())
    assert runs == 1 + 10 + 2 + 1  # the baseline, the tasks, the old tests and then the real ones, and the summary


def test_with_proof_off_nothing_is_run_or_said(project):
    set_up(project, calculator.SHORTCUT + "echo '<caveat>I cheated</caveat>'", "proof = off", verify=COUNTED)

    ran = project.execute()

    assert "Grade" not in ran
    assert "Concern" not in ran
    assert len((project.rig / "runs").read_text()) == 3  # the baseline, the task and the summary
    assert project.phases == ["sync", "implement"]


def test_the_tests_key_names_further_tests(project):
    work = WRITE_SUB + "echo '. ./calc.sh; sub 1 1' > exams/sub"
    verify = 'verify = for exam in exams/*; do bash "$exam" || exit 1; done'
    set_up(project, work, "tests = exams/", files={"exams/add": "true"}, verify=verify)

    project.execute()

    assert grades(project) == ["proven"]


def test_a_forgotten_tick_is_made_when_the_check_has_turned_green(project):
    project.setup(CHECKED_PLAN, files=calculator.FILES, implement=WRITE_SUB + TEST_SUB)

    project.execute()

    assert project.phases == ["implement"]
    assert "[x] 1.1" in project.git("show", "HEAD~1:plan.md")
    assert grades(project) == ["proven"]


@pytest.mark.parametrize(
    ("plan", "afterwards"),
    [
        pytest.param(GREP_PLAN, "echo '<blocked>why</blocked>'", id="blocked"),
        pytest.param(GREP_PLAN, "echo '<caveat>half done</caveat>'", id="caveat"),
        pytest.param(GREP_PLAN, "echo '<wait>none</wait>'", id="wait"),
        pytest.param(GREP_PLAN + "  - [ ] document it\n", "", id="open subtask"),
        pytest.param(GREEN_PLAN, "", id="green before"),
        pytest.param(PLAN + "  - Check: `false`\n", "", id="still red"),
        pytest.param(PLAN, "", id="no check"),
    ],
)
def test_otherwise_a_forgotten_tick_stays_open(project, plan, afterwards):
    project.setup(plan, files=calculator.FILES, implement=WRITE_SUB + afterwards)

    project.execute(code=4)

    assert project.read("plan.md") == plan
