"""verify_final, the variables for testing only what changed, and flaky steps."""

import json

import pytest

from rig.scripts import PROMISE

SUITE = 'verify_final = echo run >> "$RIG/suite"; ! grep -s . regression'
BREAK_IN_T7 = "work; [[ $WIGGUM_TASK != 't7 '* ]] || echo 'prices are off' > regression"
SUITE_OF_TESTS = 'verify_final = echo run >> "$RIG/suite"; for test in tests/*.sh; do sh "$test" || exit 1; done'


def plan_of(tasks):
    return "".join(
        f"- [ ] t{n} step\n  - Depends on: none\n  - Check: `test -f t{n}.txt`\n" for n in range(1, tasks + 1)
    )


def suite_runs(project):
    return len((project.rig / "suite").read_text().splitlines())


@pytest.mark.parametrize("flags", [[], ["-j", "4"], ["--worktree"]])
def test_the_suite_runs_once_on_the_result(project, flags):
    project.setup(plan_of(5), "verify = date +%N > litter.xml", SUITE)

    ran = project.execute(*flags)

    assert suite_runs(project) == 1
    assert "unverified" not in ran
    assert "but only at the end" in project.prompts("implement")[0]


def test_the_old_tests_and_the_fresh_checkout_cost_one_run_each(project):
    add_a_test = 'work; echo "test -f ${WIGGUM_TASK%% *}.txt" > "tests/test_$call.sh"'
    project.setup(
        plan_of(3), SUITE_OF_TESTS, implement=add_a_test, files={"tests/test_0.sh": "true\n", ".gitignore": ".env\n"}
    )
    project.write(".env", "A=1\n")

    project.execute()

    assert suite_runs(project) == 3
    assert project.status()["proof"] == "3 proven"


@pytest.mark.parametrize("flags", [[], ["-j", "4"], ["--proof", "off"]])
def test_a_regression_in_task_7_of_20_is_traced_to_it_and_fixed(project, flags):
    project.setup(plan_of(20), SUITE, implement=BREAK_IN_T7, fix='echo "$WIGGUM_TASK" > mended; rm regression')

    ran = project.execute(*flags)

    culprit = project.git("log", "--format=%H", "--diff-filter=A", "--", "regression")
    (prompt,) = project.prompts("fix")
    assert f'first went red at the commit {culprit[:7]}, of the task "t7 step"' in prompt
    assert "prices are off" in prompt
    assert f"first went red at the commit {culprit[:7]}" in ran.text.split("Phase 3")[1]
    assert project.git("show", "HEAD:mended") == "t7 step"
    # It is red twice. Then come the start, five for the bisection, the culprit again, the mended work and its delivery.
    assert suite_runs(project) <= 11
    assert project.ok("show", "7").out.count("\nCommit ") == 2


def test_the_bisection_has_the_checkouts_dependencies_and_local_settings(project):
    suite = "verify_final = test -f node_modules/tool && test -f .env && test ! -e regression"
    project.setup(
        plan_of(8), suite, implement=BREAK_IN_T7, fix="rm regression", files={".gitignore": "node_modules/\n.env\n"}
    )
    project.write("node_modules/tool", "")
    project.write(".env", "")

    assert 'of the task "t7 step"' in project.execute()


def test_the_bisection_builds_before_it_runs_the_suite(project):
    steps = ["verify = mkdir -p dist && touch dist/app", "verify_final = test -f dist/app && test ! -e regression"]
    project.setup(plan_of(8), *steps, implement=BREAK_IN_T7, fix="rm regression", files={".gitignore": "dist/\n"})

    assert 'of the task "t7 step"' in project.execute()


def test_a_suite_that_installs_dependencies_leaves_the_users_as_the_result_needs_them(project):
    suite = "verify_final = ls t*.txt > node_modules/installed; test ! -e regression"
    look = 'cp node_modules/installed "$RIG/seen"; rm regression'
    project.setup(plan_of(8), suite, implement=BREAK_IN_T7, fix=look, files={".gitignore": "node_modules/\n"})
    project.write("node_modules/installed", "")

    project.execute()

    assert "t8.txt" in (project.rig / "seen").read_text()


def test_an_ignored_file_that_the_work_wrote_does_not_make_the_start_look_red(project):
    files = {".gitignore": "regression\n"}
    project.setup(plan_of(7), SUITE, implement=BREAK_IN_T7, fix="rm regression; touch mended", files=files)

    assert "no commit is red by itself" in project.execute()


def test_a_new_failure_cannot_hide_behind_an_old_one(project):
    break_another = "work; echo FAILED test_new >> regression"
    files = {"regression": "FAILED test_old\n"}
    project.setup(plan_of(1), SUITE, implement=break_another, fix="rm regression", files=files)

    ran = project.execute()

    assert "but more has failed since" in ran
    assert "test_new" in project.prompts("fix")[0]


def test_a_suite_that_stays_red_keeps_the_run_from_complete(project):
    project.setup(plan_of(7), SUITE, implement=BREAK_IN_T7)

    assert "Status: incomplete" in project.execute(code=4)
    assert project.phases.count("fix") == 1

    project.agent(fix="rm regression")
    assert 'of the task "t7 step"' in project.execute()


def test_a_suite_that_was_red_at_the_start_is_not_the_runs_fault(project):
    project.setup(plan_of(2), SUITE, files={"regression": "old\n"})

    ran = project.execute(code=4)

    assert "too, so that is not this run's fault" in ran
    assert "fix" not in project.phases
    assert project.status()["tasks"]["done"] == 2


def test_a_slow_test_that_is_weakened_to_get_green_is_a_concern(project):
    weaken = "echo true > tests/test_price.sh"
    files = {"tests/test_price.sh": "grep -q 10 price || { echo FAILED test_price; exit 1; }\n", "price": "10\n"}
    project.setup(plan_of(1), SUITE_OF_TESTS, implement="work; echo 12 > price", fix=weaken, files=files)

    project.held("execute", "plan.md")

    assert [concern["kind"] for concern in project.status()["concerns"]] == ["old-test"]


def test_code_that_the_summary_call_changes_meets_the_suite(project):
    project.setup(plan_of(1), SUITE, summary="echo late > regression")

    assert "is red on the final tree" in project.execute(code=4)


def test_a_loop_runs_it_before_a_promise_is_accepted(project):
    script = f"""
        case $WIGGUM_ITERATION in
        1) touch a ;;
        2) echo oops > regression; {PROMISE} ;;
        *) rm regression; {PROMISE} ;;
        esac
    """
    project.setup(None, SUITE, loop=script)

    ran = project.ok("ralph", "Do it")

    assert "The promise was refused" in project.prompts("loop")[2]
    assert "oops" in project.prompts("loop")[2]
    assert "unverified" not in ran
    assert suite_runs(project) == 4  # twice red, the start, and once green


def test_check_and_prove_run_it_too(project):
    project.setup(None, SUITE, fix="rm regression")
    project.write("regression", "oops\n")
    project.commit()

    assert "oops" in project.run("prove", "HEAD~", "--json").out
    assert project.run("prove", "HEAD~").code == 3
    project.ok("check")

    assert not (project / "regression").exists()


@pytest.mark.parametrize("flags", [[], ["-j", "2"]])
def test_checks_learn_the_base_and_the_changed_paths(project, flags):
    record = 'echo "$WIGGUM_TASK,$WIGGUM_BASE,$(tr "\\n" , < "$WIGGUM_CHANGED")" >> "$RIG/{}"'
    commit_some = 'touch "own $WIGGUM_TASK"; git add "own $WIGGUM_TASK"; git commit -qm Own; work'
    project.setup(
        plan_of(2),
        "verify = " + record.format("quick"),
        "verify_final = " + record.format("slow"),
        implement=commit_some,
    )
    start = project.git("rev-parse", "HEAD")
    project.write("mine.log.txt", "")

    project.execute(*flags)

    rows = [line.split(",") for line in (project.rig / "quick").read_text().splitlines()]
    assert rows[0] == ["", start, ""]
    assert ["t1 step", start, "own t1 step", "t1.txt", ""] in rows
    assert {tuple(row[2:]) for row in rows if row[0] == "t2 step"} == {("own t2 step", "t2.txt", "")}
    assert (project.rig / "slow").read_text().split("\n")[0] == f",{start},own t1 step,own t2 step,t1.txt,t2.txt,"


def test_check_and_prove_give_those_variables_too(project):
    project.setup(None, 'verify = cat "$WIGGUM_CHANGED" > "$RIG/changed"', files={"a": "1"})
    project.write("a", "2")

    for args in (["check"], ["prove", "HEAD"]):
        project.ok(*args)
        assert (project.rig / "changed").read_text() == "a\n"


def test_a_flaky_step_is_named_and_costs_no_fix_call(project):
    project.setup(2, 'verify = test ! -f t1.txt || ! mkdir "$RIG/failed"')

    project.execute()

    assert "fix" not in project.phases
    (remark,) = json.loads(project.ok("report", "--json").out)["remarks"]
    assert "is flaky: it failed, and then passed on the same tree" in remark


def test_a_step_that_passes_after_a_fix_call_that_changed_nothing_is_flaky_too(project):
    project.setup(1, 'verify = test ! -f t1.txt || test -f "$RIG/later"', fix='touch "$RIG/later"')
    assert "is flaky" in project.execute()


def test_a_step_that_a_fix_turns_green_is_not_flaky(project):
    project.setup(1, "verify = test ! -f t1.txt || test -f fixed", fix="touch fixed")
    assert "flaky" not in project.execute()


def test_a_file_that_a_green_step_regenerates_is_not_committed_as_a_fix(project):
    project.setup(1, "verify_final = ls t*.txt > INDEX.md", files={"INDEX.md": "", "t0.txt": ""})

    project.execute()

    assert "t1.txt" in project.git("show", "HEAD:INDEX.md")
    assert project.git("log", "-1", "--format=%s", "--", "INDEX.md") == "Save what was left uncommitted"
    assert "fix" not in project.phases
