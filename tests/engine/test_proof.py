"""Done means proven."""

import pytest

CHECKED = "- [ ] a one\n  - Check: `test -f a.txt`\n- [ ] b two\n  - Check: `test -f b.txt`\n"
NOT_BROKEN = "verify = test ! -e broken"


def test_ticking_every_box_under_a_red_check_never_completes(project):
    project.setup(CHECKED, "max_validation_retries = 1", implement="tick_all", sync="tick_all", summary="tick_all")
    for _ in range(2):
        assert "Status: stalled" in project.execute(code=4)
        assert project.read("plan.md") == CHECKED


def test_ticking_every_box_under_a_step_that_was_always_red_never_completes(project):
    project.setup(2, "verify = false", "max_validation_retries = 1", implement="tick_all")
    for _ in range(2):
        assert "`false` is red" in project.execute(code=4)


def test_a_plan_that_was_ticked_before_any_run_still_faces_its_checks(project):
    project.setup(CHECKED.replace("[ ]", "[x]")).execute()
    assert project.phases.count("implement") == 2


def test_work_that_turns_a_green_check_red_is_never_committed_even_on_a_rerun(project):
    project.setup(2, NOT_BROKEN, "max_validation_retries = 2", implement="work; touch broken")
    ran = project.execute(code=4)
    assert "Validation failed 3 times" in ran and "Stalled for" in ran
    assert project.phases == ["sync", *["implement", "fix", "fix"] * 2, "summary"]
    project.execute(code=4)
    assert not {"broken", "t1.txt"} & project.ever_committed()


def test_a_red_check_is_fixed_with_its_output_in_the_prompt(project):
    project.setup(1, "verify = seq 100; test ! -e broken", implement="work; touch broken", fix="rm broken").execute()
    assert "\n100\n" in project.prompts("fix")[0] and "\n40\n" not in project.prompts("fix")[0]


def test_a_stalled_run_picks_up_its_own_work_later(project):
    project.setup(1, NOT_BROKEN, "max_validation_retries = 0", implement="touch half.txt broken; tick").execute(code=4)
    project.write("mine.txt", "written since")
    project.agent("rm broken; tick")
    project.execute()
    assert "half.txt" in project.ever_committed() and project.dirty == "?? mine.txt"


def test_tests_that_stay_red_until_the_last_task(project):
    project.setup(3, "verify = test -f t3.txt", "max_validation_retries = 2").execute()
    assert project.phases.count("fix") == 2 and project.subjects()[1:4] == ["t1 step", "t2 step", "t3 step"]


def test_a_later_task_that_breaks_an_earlier_check_reopens_it(project):
    project.setup(CHECKED, implement="work; [[ $WIGGUM_TASK != b* ]] || rm a.txt").execute()
    assert [task for phase, task in project.calls if phase == "implement"] == ["a one", "b two", "a one"]


def test_a_check_broken_in_an_earlier_run_is_caught_too(project):
    project.setup(CHECKED).execute("--max-iterations", "1", code=4)
    project.git("rm", "--quiet", "a.txt")
    project.commit()
    project.execute()
    assert (project / "a.txt").exists()


def test_a_summary_call_that_breaks_the_tree_is_not_complete(project):
    project.setup(1, NOT_BROKEN, "max_validation_retries = 0", summary="touch broken").execute(code=4)
    assert "broken" not in project.ever_committed()


def test_a_flaky_baseline_is_run_again(project):
    ran = project.setup(1, 'verify = ! mkdir "$RIG/flaked"').execute()
    assert "Red before any work" not in ran


def test_prose_and_unparsable_checks_are_ignored_with_a_warning(project):
    ran = project.setup("- [ ] a one\n  Check: it looks right\n- [ ] b two\n  Check: `if (`\n").execute()
    assert "plan.md:2: this Check: is prose" in ran and "cannot parse" in ran and "unverified" in ran


def test_a_failing_test_task_may_be_finished_with_the_next(project):
    project.setup(2, NOT_BROKEN, implement="work; touch broken", fix="rm broken; tick t2").execute()
    assert project.phases == ["sync", "implement", "fix", "summary"]


def test_an_autofix_that_changes_files_makes_earlier_passes_stale(project):
    steps = ("verify = ! grep -qs tidy t1.txt", "autofix = test ! -f t1.txt || echo tidy > t1.txt")
    project.setup(1, *steps, "max_validation_retries = 0").execute(code=4)
    assert "t1.txt" not in project.ever_committed()


def test_a_commit_hook_is_a_check_and_is_never_bypassed(project):
    project.setup(1, implement="work; touch broken", fix="rm broken")
    project.program("pre-commit", "test ! -e broken || { echo hook says no; exit 1; }", project / ".git/hooks")
    project.execute()
    assert "hook says no" in project.prompts("fix")[0] and "broken" not in project.ever_committed()


def test_an_agents_own_commit_of_a_false_tick_is_taken_back(project):
    project.setup(CHECKED, "max_validation_retries = 0", implement="tick; git commit -qam mine").execute(code=4)
    assert project.git("show", "HEAD:plan.md") + "\n" == CHECKED


def test_an_agent_that_changes_nothing_stalls_after_two_attempts(project):
    ran = project.setup(3, implement=":").execute(code=4)
    assert project.phases.count("implement") == 2 and "No progress detected" in ran
    assert "stall: no progress on iteration 2 (3 remaining, 0 dropped, stall 2)" in project.read("plan.log")


def test_identical_replies_and_titles_are_not_a_stall(project):
    project.setup("- [ ] same thing\n" * 5, implement="work; echo Done.").execute()
    assert project.read("same.txt").count("\n") == 5 and "line 5" in project.prompts("implement")[4]


def test_a_review_sends_findings_to_the_fix_loop(project):
    reviewer = "grep -q fixed t1.txt && echo '<review>pass</review>' || printf 'Edge case!\\n<review>fail</review>\\n'"
    project.setup(1, review=f'echo "$WIGGUM_PERMISSION_MODE" > "$RIG/mode"; {reviewer}', fix="echo fixed >> t1.txt")
    project.ok("execute", "--review", "plan.md")
    assert project.phases == ["sync", "implement", "review", "fix", "review", "summary"]
    assert "+t1 step" in project.prompts("review")[0] and "Edge case!" in project.prompts("fix")[0]
    assert (project.rig / "mode").read_text() == "read-only\n"


def test_a_review_with_no_verdict_or_a_failed_call_is_not_a_pass(project):
    for reviewer in ("echo Looks fine", "echo '<review>pass</review>'; exit 1", "echo '<review>fail</review>'"):
        project.setup(1, review=reviewer).execute("--review", code=4)
        assert project.read("plan.md") == "- [ ] t1 step\n"
        (project / "t1.txt").unlink()
    assert project.phases.count("fix") == 4  # two rounds in each of two attempts, and only for findings


def test_blocked_ends_the_attempts_and_shows_the_question(project):
    ran = project.setup(2, implement="echo '<blocked>Which database?</blocked>'").execute(code=4)
    assert project.phases.count("implement") == 1 and "is blocked: Which database?" in ran


def test_keep_going_sets_work_aside_and_a_rerun_takes_it_up(project):
    plan = "- [ ] 1.1 stuck\n- [ ] 1.2 needs it\n  Depends on: 1.1\n- [ ] 1.3 free\n"
    project.setup(
        plan, implement="[[ $WIGGUM_TASK == 1.1* ]] && { echo half > h; echo '<blocked>key</blocked>'; } || work"
    )
    ran = project.execute("--keep-going", code=4)
    branch = project.git("branch", "--list", "wiggum/*").strip()
    assert branch in ran and project.git("show", f"{branch}:h") == "half"
    assert sorted(path.name for path in project.path.glob("[1h]*")) == ["1.3.txt"]
    project.agent()
    project.execute("--keep-going")
    assert project.read("h") == "half\n" and project.git("branch", "--list", "wiggum/*") == "" and project.dirty == ""


@pytest.mark.parametrize("phase", ["implement", "summary"])
def test_losing_ignored_files_makes_a_green_result_stale(project, phase):
    scripts = {"implement": "tick", phase: "git clean -fdxq; tick"}
    project.setup(
        1, "verify = test -f build/ok", "max_validation_retries = 0", files={".gitignore": "build/\n"}, **scripts
    )
    project.write("build/ok", "")
    project.execute(code=4)


def test_a_rerun_reviews_the_commits_that_failed_review_before(project):
    script = "once a && echo bad > code && git add code && git commit -qm mine; tick"
    project.setup(1, "max_review_rounds = 0", implement=script, review="echo '<review>fail</review>'")
    for _ in range(2):
        project.execute("--review", code=4)
        assert "+bad" in project.prompts("review")[-1]


def test_a_conflict_that_the_agent_left_is_not_committed(project):
    project.setup(1, "max_validation_retries = 0", files={"f": "1\n"}, implement="git merge dev; tick")
    project.shell(
        "git checkout -qb dev; echo 2 > f; git commit -qam 2; git checkout -q main; echo 3 > f; git commit -qam 3"
    )
    project.execute(code=4)
    assert "<<<<<<<" not in project.git("log", "-p")


@pytest.mark.parametrize(("written", "code"), [("tidy", 0), ("broken", 4)])
def test_what_a_hook_changes_is_verified_too(project, written, code):
    project.setup(1, "verify = ! grep -qs broken t1.txt", "max_validation_retries = 0").shell(
        "touch mine; git add mine"
    )
    project.program(
        "pre-commit", f"[ ! -f t1.txt ] || {{ echo {written} > t1.txt; git add t1.txt; }}", project / ".git/hooks"
    )
    project.execute(code=code)
    assert "broken" not in project.git("log", "-p", "--", "t1.txt") and (code or project.dirty == "A  mine")


def test_a_message_that_a_hook_refuses_can_be_changed(project):
    project.setup(1, implement="work; echo '<commit>Add it</commit>'", fix="echo '<commit>feat: add it</commit>'")
    project.program("commit-msg", 'grep -q ^feat: "$1"', project / ".git/hooks")
    assert "hook refused the plan and summary" in project.execute()
    assert project.subjects() == ["Start", "feat: add it"]
