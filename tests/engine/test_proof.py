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
    assert project.phases == ["sync", "implement", "fix", "fix", "implement", "fix", "fix", "summary"]

    project.execute(code=4)
    assert "broken" not in project.ever_committed()
    assert "t1.txt" not in project.ever_committed()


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

    assert "broken" not in project.ever_committed()


def test_a_flaky_baseline_is_run_again(project):
    red_the_first_time = 'verify = ! mkdir "$RIG/flaked"'
    project.setup(1, red_the_first_time)

    assert "Red before any work" not in project.execute()


def test_prose_and_unparsable_checks_are_ignored_with_a_warning(project):
    project.setup("- [ ] a one\n  Check: it looks right\n- [ ] b two\n  Check: `if (`\n")

    ran = project.execute()

    assert "plan.md:2: this Check: is prose" in ran
    assert "cannot parse" in ran
    assert "unverified" in ran


def test_a_failing_test_task_may_be_finished_with_the_next(project):
    mend_by_doing_the_next_task = """
        rm broken
        tick t2
    """
    project.setup(2, NOT_BROKEN, implement=WORK_AND_BREAK, fix=mend_by_doing_the_next_task)

    project.execute()

    assert project.phases == ["sync", "implement", "fix", "summary"]


def test_an_autofix_that_changes_files_makes_earlier_passes_stale(project):
    refuse_tidy = "verify = ! grep -qs tidy t1.txt"
    write_tidy = "autofix = test ! -f t1.txt || echo tidy > t1.txt"
    project.setup(1, refuse_tidy, write_tidy, NO_FIXES)

    project.execute(code=4)

    assert "t1.txt" not in project.ever_committed()


def test_a_commit_hook_is_a_check_and_is_never_bypassed(project):
    refuse_broken = """
        if test -e broken; then
            echo hook says no
            exit 1
        fi
    """
    project.setup(1, implement=WORK_AND_BREAK, fix="rm broken")
    project.program("pre-commit", refuse_broken, project / ".git/hooks")

    project.execute()

    assert "hook says no" in project.prompts("fix")[0]
    assert "broken" not in project.ever_committed()


def test_an_agents_own_commit_of_a_false_tick_is_taken_back(project):
    commit_a_false_tick = """
        tick
        git commit -qam mine
    """
    project.setup(CHECKED_PLAN, NO_FIXES, implement=commit_a_false_tick)

    project.execute(code=4)

    assert project.git("show", "HEAD:plan.md") + "\n" == CHECKED_PLAN


def test_an_agent_that_changes_nothing_stalls_after_two_attempts(project):
    project.setup(3, implement=":")

    ran = project.execute(code=4)

    assert project.phases.count("implement") == 2
    assert "No progress detected" in ran
    assert "stall: no progress on iteration 2 (3 remaining, 0 dropped, stall 2)" in project.read("plan.log")


def test_identical_replies_and_titles_are_not_a_stall(project):
    always_the_same_reply = """
        work
        echo Done.
    """
    project.setup("- [ ] same thing\n" * 5, implement=always_the_same_reply)

    project.execute()

    assert project.read("same.txt").count("\n") == 5
    assert "line 5" in project.prompts("implement")[4]


def test_a_review_sends_findings_to_the_fix_loop(project):
    pass_once_fixed = """
        echo "$WIGGUM_PERMISSION_MODE" > "$RIG/mode"
        if grep -q fixed t1.txt; then
            echo '<review>pass</review>'
        else
            echo 'Edge case!'
            echo '<review>fail</review>'
        fi
    """
    project.setup(1, review=pass_once_fixed, fix="echo fixed >> t1.txt")

    project.ok("execute", "--review", "plan.md")

    assert project.phases == ["sync", "implement", "review", "fix", "review", "summary"]
    assert "+t1 step" in project.prompts("review")[0]
    assert "Edge case!" in project.prompts("fix")[0]
    assert (project.rig / "mode").read_text() == "read-only\n"


def test_a_review_with_no_verdict_or_a_failed_call_is_not_a_pass(project):
    give_no_verdict = "echo Looks fine"
    pass_but_crash = """
        echo '<review>pass</review>'
        exit 1
    """
    find_faults = "echo '<review>fail</review>'"

    for reviewer in (give_no_verdict, pass_but_crash, find_faults):
        project.setup(1, review=reviewer)
        project.execute("--review", code=4)
        assert project.read("plan.md") == "- [ ] t1 step\n"
        (project / "t1.txt").unlink()

    assert project.phases.count("fix") == 4  # two rounds in each of two attempts, and only for findings


def test_blocked_ends_the_attempts_and_shows_the_question(project):
    project.setup(2, implement="echo '<blocked>Which database?</blocked>'")

    ran = project.execute(code=4)

    assert project.phases.count("implement") == 1
    assert "is blocked: Which database?" in ran


def test_keep_going_sets_work_aside_and_a_rerun_takes_it_up(project):
    plan = "- [ ] 1.1 stuck\n- [ ] 1.2 needs it\n  Depends on: 1.1\n- [ ] 1.3 free\n"
    block_on_the_first_task = """
        if [[ $WIGGUM_TASK == 1.1* ]]; then
            echo half > h
            echo '<blocked>key</blocked>'
        else
            work
        fi
    """
    project.setup(plan, implement=block_on_the_first_task)

    ran = project.execute("--keep-going", code=4)

    branch = project.git("branch", "--list", "wiggum/*").strip()
    assert branch in ran
    assert project.git("show", f"{branch}:h") == "half"
    assert list(project.path.glob("h*")) == []
    assert [path.name for path in project.path.glob("1*")] == ["1.3.txt"]

    project.agent("work")
    project.execute("--keep-going")

    assert project.read("h") == "half\n"
    assert project.git("branch", "--list", "wiggum/*") == ""
    assert project.dirty == ""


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


def test_a_rerun_reviews_the_commits_that_failed_review_before(project):
    commit_bad_code_once = """
        if once first; then
            echo bad > code
            git add code
            git commit -qm mine
        fi
        tick
    """
    project.setup(1, "max_review_rounds = 0", implement=commit_bad_code_once, review="echo '<review>fail</review>'")

    for _ in range(2):
        project.execute("--review", code=4)
        assert "+bad" in project.prompts("review")[-1]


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


def setup_with_a_hook_that_writes(project, word):
    """The hook replaces the task's work with the word, while the user has a file staged."""
    rewrite_the_work = f"""
        if test -f t1.txt; then
            echo {word} > t1.txt
            git add t1.txt
        fi
    """
    project.setup(1, "verify = ! grep -qs broken t1.txt", NO_FIXES)
    project.write("mine", "")
    project.git("add", "mine")
    project.program("pre-commit", rewrite_the_work, project / ".git/hooks")


def test_a_hook_may_change_the_work_if_it_stays_green(project):
    setup_with_a_hook_that_writes(project, "tidy")

    project.execute()

    assert "broken" not in project.git("log", "-p", "--", "t1.txt")
    assert project.dirty == "A  mine"


def test_work_that_a_hook_turns_red_is_not_committed(project):
    setup_with_a_hook_that_writes(project, "broken")

    project.execute(code=4)

    assert "broken" not in project.git("log", "-p", "--", "t1.txt")


def test_a_message_that_a_hook_refuses_can_be_changed(project):
    propose_a_plain_message = """
        work
        echo '<commit>Add it</commit>'
    """
    project.setup(1, implement=propose_a_plain_message, fix="echo '<commit>feat: add it</commit>'")
    project.program("commit-msg", 'grep -q ^feat: "$1"', project / ".git/hooks")

    ran = project.execute()

    assert "hook refused the plan and summary" in ran
    assert project.subjects() == ["Start", "feat: add it"]
