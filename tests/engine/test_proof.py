"""Done means proven."""

import pytest

from rig.scripts import CHECKED_PLAN, NOT_BROKEN, WORK_AND_BREAK

NO_FIXES = "max_validation_retries = 0"


def test_ticking_every_box_under_a_red_check_never_completes(project):
    project.setup(CHECKED_PLAN, "max_validation_retries = 1", implement="tick_all", sync="tick_all", summary="tick_all")

    for _ in range(2):  # A rerun is not fooled either.
        assert "Status: stalled" in project.execute(code=4)
        assert project.read("plan.md") == CHECKED_PLAN


def test_ticking_every_box_under_a_step_that_was_always_red_never_completes(project):
    project.setup(2, "verify = false", "max_validation_retries = 1", implement="tick_all")

    for _ in range(2):  # A rerun is not fooled either.
        assert "`false` is red" in project.execute(code=4)


def test_a_plan_that_was_ticked_before_any_run_still_faces_its_checks(project):
    project.setup(CHECKED_PLAN.replace("[ ]", "[x]"))

    project.execute()

    assert project.phases.count("implement") == 2


def test_work_that_turns_a_green_check_red_is_never_committed_even_on_a_rerun(project):
    project.setup(2, NOT_BROKEN, "max_validation_retries = 2", implement=WORK_AND_BREAK)

    ran = project.execute(code=4)
    assert "Validation failed 3 times" in ran
    assert "Stalled for" in ran
    assert project.phases == ["sync", "implement", "fix", "fix", "implement", "fix", "fix"]

    project.execute(code=4)
    assert "broken" not in project.ever_landed()
    assert "t1.txt" not in project.ever_landed()


def test_a_red_check_is_fixed_with_the_end_of_its_output_in_the_prompt(project):
    project.setup(1, "verify = seq 100; test ! -e broken", implement=WORK_AND_BREAK, fix="rm broken")

    project.execute()

    prompt = project.prompts("fix")[0]
    assert "\n100\n" in prompt
    assert "\n40\n" not in prompt


def test_a_stalled_run_picks_up_its_own_work_later(project):
    do_half_and_break = """
        touch half.txt broken
        tick
    """
    mend = """
        rm broken
        tick
    """
    project.setup(1, NOT_BROKEN, NO_FIXES, implement=do_half_and_break)
    project.execute(code=4)
    project.write("mine.txt", "written since")
    project.agent(mend)

    project.execute()

    assert "half.txt" in project.ever_committed()
    assert project.dirty == "?? mine.txt"


def test_a_step_that_stays_red_until_the_last_task_holds_no_task_back(project):
    project.setup(3, "verify = test -f t3.txt", "max_validation_retries = 2")

    project.execute()

    assert project.phases.count("fix") == 2
    assert project.subjects()[1:4] == ["t1 step", "t2 step", "t3 step"]


def test_a_later_task_that_breaks_an_earlier_check_reopens_it(project):
    b_undoes_a = """
        work
        if [[ $WIGGUM_TASK == b* ]]; then
            rm a.txt
        fi
    """
    project.setup(CHECKED_PLAN, implement=b_undoes_a)

    project.execute()

    implemented = [task for phase, task in project.calls if phase == "implement"]
    assert implemented == ["a one", "b two", "a one"]


def test_a_check_broken_in_an_earlier_run_is_caught_too(project):
    project.setup(CHECKED_PLAN)
    project.execute("--max-iterations", "1", code=4)
    project.git("rm", "--quiet", "a.txt")
    project.commit()

    project.execute()

    assert (project / "a.txt").exists()


def test_a_summary_call_that_breaks_the_tree_is_not_complete(project):
    project.setup(1, NOT_BROKEN, NO_FIXES, summary="touch broken")

    project.execute(code=4)

    assert "broken" not in project.ever_landed()


def test_a_flaky_baseline_is_run_again(project):
    red_the_first_time = 'verify = ! mkdir "$RIG/flaked"'
    project.setup(1, red_the_first_time)

    assert "Red before any work" not in project.execute()


def test_a_check_in_prose_is_ignored_with_a_warning(project):
    project.setup("- [ ] a one\n  Check: it looks right\n")

    ran = project.execute()

    assert "plan.md:2: this Check: is prose" in ran
    assert "unverified" in ran


def test_a_failing_test_task_may_be_finished_with_the_next(project):
    mend_by_doing_the_next_task = """
        mv broken t2.txt
        tick t2
    """
    plan = "- [ ] t1 step\n- [ ] t2 step\n  Check: `test -f t2.txt`\n"
    project.setup(plan, NOT_BROKEN, implement=WORK_AND_BREAK, fix=mend_by_doing_the_next_task)

    project.execute()

    assert project.phases == ["sync", "implement", "fix"]


def test_an_autofix_that_changes_files_makes_earlier_passes_stale(project):
    refuse_tidy = "verify = ! grep -qs tidy t1.txt"
    write_tidy = "autofix = test ! -f t1.txt || echo tidy > t1.txt"
    project.setup(1, refuse_tidy, write_tidy, NO_FIXES)

    project.execute(code=4)

    assert "t1.txt" not in project.ever_landed()


def test_an_agents_own_commit_of_a_false_tick_is_taken_back(project):
    commit_a_false_tick = """
        tick
        git commit -qam mine
    """
    project.setup(CHECKED_PLAN, NO_FIXES, implement=commit_a_false_tick)

    project.execute(code=4)

    assert project.git("show", "HEAD:plan.md") + "\n" == CHECKED_PLAN


CLEAN_AND_TICK = """
    git clean -fdxq
    tick
"""


@pytest.mark.parametrize(
    ("implement", "summary"),
    [
        pytest.param(CLEAN_AND_TICK, "", id="in a task"),
        pytest.param("tick", CLEAN_AND_TICK, id="in the summary"),
    ],
)
def test_losing_ignored_files_makes_a_green_result_stale(project, implement, summary):
    files = {".gitignore": "build/\n"}
    project.setup(1, "verify = test -f build/ok", NO_FIXES, files=files, implement=implement, summary=summary)
    project.write("build/ok", "")

    project.execute(code=4)


def test_a_conflict_that_the_agent_left_is_not_committed(project):
    merge_and_tick = """
        git merge dev
        tick
    """
    project.setup(1, NO_FIXES, files={"f": "1\n"}, implement=merge_and_tick)
    project.git("checkout", "-qb", "dev")
    project.write("f", "2\n")
    project.commit("2")
    project.git("checkout", "-q", "main")
    project.write("f", "3\n")
    project.commit("3")

    project.execute(code=4)

    assert "<<<<<<<" not in project.git("log", "-p")


@pytest.mark.parametrize("flags", [[], ["-j", "2"]], ids=["serial", "parallel"])
def test_a_tasks_own_check_is_never_excused(project, flags):
    plan = "- [ ] a one\n  - Check: `test -f never`\n- [ ] b two\n  - Depends on: none\n"
    project.setup(plan, "verify = test -f never", "max_validation_retries = 1")

    project.execute(*flags, code=4)

    assert "[x] a" not in project.git("log", "--patch", "plan.md")


def test_a_check_that_was_excused_for_one_task_still_binds_the_task_that_names_it(project):
    plan = "- [ ] a one\n- [ ] b two\n  - Check: `test -f never`\n"
    project.setup(plan, "verify = test -f never", "max_validation_retries = 1")

    project.execute(code=4)

    assert project.git("show", "HEAD:plan.md").splitlines()[:2] == ["- [x] a one", "- [ ] b two"]


@pytest.mark.parametrize(
    ("fix", "calls_per_attempt"),
    [
        pytest.param("true", 2, id="fixes that change nothing stop early"),
        pytest.param("echo more >> a.txt", 5, id="fixes that change something get every call"),
    ],
)
def test_how_many_fix_calls_a_red_check_gets(project, fix, calls_per_attempt):
    project.setup("- [ ] a one\n  - Check: `false`\n", "max_validation_retries = 5", fix=fix)

    project.execute(code=4)

    assert project.phases.count("implement") == 2
    assert project.phases.count("fix") == 2 * calls_per_attempt


def test_what_the_baselines_autofix_changes_gets_a_commit_of_its_own(project):
    project.setup(1, "autofix = echo tidy > notes.txt", files={"notes.txt": "messy\n"})

    project.execute()

    assert project.subjects()[1:3] == ["Apply what the project's checks changed", "t1 step"]
    assert project.git("show", "--format=", "--name-only", "HEAD~2") == "notes.txt"
    assert project.git("show", "--format=", "--name-only", "HEAD~1").split() == ["plan.md", "t1.txt"]


def test_a_step_that_has_passed_on_the_work_is_not_excused_when_a_fix_breaks_it(project):
    steps = ("verify = test -e ok", NOT_BROKEN, "max_validation_retries = 1")
    project.setup(1, *steps, implement="work\nonce first && touch ok broken", fix="rm -f ok broken")

    for _ in range(2):
        project.execute(code=4)
        assert "t1.txt" not in project.ever_landed()


def test_work_that_was_set_aside_takes_its_passes_with_it(project):
    plan = "- [ ] a one\n  Check: `false`\n- [ ] b two\n  Depends on: none\n"
    project.setup(plan, "verify = test -e a.txt", NO_FIXES)

    project.execute("--keep-going", code=4)

    assert "b.txt" in project.git("ls-files").split()


SPOIL_THE_PLAN = r"""verify = test ! -e a.txt || ! mkdir "$RIG/once" || printf '\377' >> plan.md"""


def test_a_plan_that_a_check_spoils_in_the_copy_is_written_again(project):
    project.setup(CHECKED_PLAN, SPOIL_THE_PLAN)

    project.execute()

    assert project.read("plan.md") == CHECKED_PLAN.replace("[ ]", "[x]")


def test_in_place_a_tick_that_could_not_be_reopened_is_proven_by_the_next_run(project):
    project.setup(CHECKED_PLAN, SPOIL_THE_PLAN, "in_place = true")
    project.execute(code=4)
    project.write("plan.md", CHECKED_PLAN.replace("[ ] a", "[x] a"))

    project.execute()

    assert project.git("log", "--format=%s", "a.txt") == "a one"


def test_a_tick_by_the_summary_call_is_reopened_with_no_check(project):
    project.setup(CHECKED_PLAN, summary="tick_all")

    ran = project.execute("--max-iterations", "1", code=4)

    assert "[ ] b two" in project.read("plan.md")
    assert "FAILED" not in ran
