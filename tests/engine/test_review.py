"""A second call reviews the work before it is committed."""

import re

import pytest


def test_a_review_sends_findings_to_the_fix_loop(project):
    pass_once_fixed = """
        echo "$WIGGUM_PERMISSION_MODE" >> "$RIG/mode"
        if grep -q fixed t1.txt; then
            echo '<review>pass</review>'
        else
            echo 'Edge case!'
            echo '<review>fail</review>'
        fi
    """
    project.setup(1, review=pass_once_fixed, fix="echo fixed >> t1.txt")

    project.ok("execute", "--review", "plan.md")

    assert project.phases == ["sync", "implement", "review", "fix", "review", "review"]
    assert "+t1 step" in project.prompts("review")[0]
    assert "Edge case!" in project.prompts("fix")[0]
    assert (project.rig / "mode").read_text() == "read-only\nread-only\nauto\n"  # The last call tries the work in use.


def test_a_review_with_no_verdict_or_a_failed_call_is_not_a_pass(project):
    give_no_verdict = "echo Looks fine"
    pass_but_crash = """
        echo '<review>pass</review>'
        exit 1
    """
    find_faults = "echo '<review>fail</review>'"

    for reviewer in (give_no_verdict, find_faults, pass_but_crash):
        project.setup(1, review=reviewer)
        project.execute("--review", code=4)
        assert project.read("plan.md") == "- [ ] t1 step\n"
        assert "t1.txt" not in project.git("ls-files")
        project.git("clean", "-fq", "t1.txt")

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


# This reviewer passes all but a change to the file `unwanted`.
REFUSE_UNWANTED = """
    if grep -q '^+++ b/unwanted' "$RIG/prompt-$call"; then
        echo '<review>fail</review>'
    else
        echo '<review>pass</review>'
    fi
"""
WRITE_UNWANTED = "echo code > unwanted"
DROP_AND_WRITE = rf"""
    edit 's/\[ \] t1 step/[~] t1 step: nobody needs it now/'
    {WRITE_UNWANTED}
"""


@pytest.mark.parametrize(
    ("scripts", "flags"),
    [
        pytest.param({"implement": DROP_AND_WRITE}, [], id="beside a dropped task"),
        pytest.param({"sync": f"{WRITE_UNWANTED}\ntick_all"}, [], id="in the sync"),
        pytest.param({"summary": WRITE_UNWANTED}, [], id="in the summary call"),
        pytest.param({"docs": WRITE_UNWANTED}, ["--update-docs", "README.md"], id="in the docs call"),
    ],
)
def test_all_committed_code_is_reviewed(project, scripts, flags):
    project.setup(1, review=REFUSE_UNWANTED, **scripts)

    project.execute(*flags, "--review", code=4)

    assert "unwanted" not in project.ever_landed()
    assert project.waiting("unwanted") == "code"


def test_the_repair_at_the_verdict_is_reviewed(project):
    project.setup("- [x] t1 step\n", "verify = test -f unwanted", fix=WRITE_UNWANTED, review=REFUSE_UNWANTED)

    project.execute("--review", code=4)

    assert "review" in project.phases
    assert "unwanted" not in project.ever_landed()


def test_what_the_baselines_autofix_changes_is_reviewed(project):
    project.setup(1, f"autofix = {WRITE_UNWANTED}", review=REFUSE_UNWANTED)

    project.execute("--review", code=4)

    assert project.phases[0] == "review"
    assert "unwanted" not in project.ever_landed()


def test_the_ledger_lands_when_the_review_passes_it(project):
    project.setup(1, review=REFUSE_UNWANTED, summary="echo shipped > ledger.md")

    project.execute("--review")

    assert "+shipped" in project.prompts("review")[-1]
    assert project.git("show", "HEAD:ledger.md") == "shipped"


def test_the_report_offers_to_reopen_the_authors_session_and_not_the_reviewers(project):
    project.setup(1, claude=True, review="reply '<review>pass</review>'")
    project.execute("--review")

    assert re.search(r"t1 step: .*claude --resume session-2\n", project.ok("report", "plan.md").out)


def test_the_plan_may_be_joined_to_the_flag(project):
    project.setup(1, review="echo '<review>pass</review>'")

    project.ok("execute", "--review=plan.md")

    assert "review" in project.phases
