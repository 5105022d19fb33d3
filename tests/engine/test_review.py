"""A second call reviews the work before it is committed."""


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
