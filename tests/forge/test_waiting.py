"""`pr --fix --wait` sees a pull request through."""

import signal
import time

import pytest

from rig.github import comment, replies
from rig.project import until

PLAN = "docs/issue-7_plan.md"
MENDS = """
    case $WIGGUM_TASK in
        Merge*) grep -q '^<<<<<<<' a.txt && echo both > a.txt; tick ;;
        *) work ;;
    esac
"""


def on_each_look(github, act):
    """`act` is given the number of the commit that is looked at, and of that look at it. It may refuse the look."""
    looks = []

    def intercept(path):
        if path.endswith("/pulls/100") and github.requests[-1][0] == "GET":
            looks.append(github.head)
            return act(len(set(looks)), looks.count(github.head))
        return None

    github.intercept = intercept


def always(github, conclusion):
    on_each_look(github, lambda commit, look: look == 1 and github.add_job("unit", "FAILED x", conclusion))


@pytest.mark.parametrize("flags", [[], ["--worktree"], ["--in-place"]])
def test_from_an_issue_through_a_pending_job_a_red_one_a_request_and_a_conflict_to_green(project, connect, flags):
    github = connect(None, "verify = true", implement=MENDS)
    project.ok("plan", "#7")
    project.ok("execute", PLAN, "--pr", *flags)

    def ci(commit, look):
        if look == 2:  # At the first look, GitHub has yet to start the job.
            github.add_job("unit", "FAILED the_cause", None)
        elif look == 4:
            github.jobs[-1]["conclusion"] = "failure" if commit == 1 else "success"
        if (commit, look) == (2, 3):
            github.reviews.append(comment("Use decimals", state="CHANGES_REQUESTED"))
            github.add_thread(comment("Here too"))
        elif (commit, look) == (3, 3):
            github.commit_to_main("a.txt", "theirs")

    on_each_look(github, ci)

    ran = project.ok("pr", "--fix", "--wait", *flags)

    assert "Waiting for CI" in ran
    assert "CI is green, and no request is unanswered" in ran
    assert [task for phase, task in project.calls if phase == "implement"][1:] == [
        'Make the CI job "unit" pass',
        "Address the review by ann",
        "Address the review of a.txt",
        "Merge main into this branch",
    ]
    (pull,) = github.pulls
    assert (pull["draft"], "Closes #7" in pull["body"]) == (False, True)
    assert (github.jobs[-1]["head_sha"], github.jobs[-1]["conclusion"]) == (github.head, "success")
    assert github.git("show", f"{github.head}:a.txt") == "both"
    assert github.git("rev-list", f"{github.head}..main") == ""
    assert github.git("log", "-1", "--format=%s", "main") == "Theirs"
    assert len(replies(github.threads[0])) == len(github.comments[100]) == 1


def test_a_merge_that_is_not_resolved_is_not_pushed_and_the_next_run_takes_it_up(project, connect):
    github = connect("- [ ] a one\n", "verify = true")
    project.execute("--pr")
    github.commit_to_main("a.txt", "theirs")

    project.run("pr", "--fix")

    assert "<<<<<<<" not in github.git("show", f"{github.head}:a.txt")
    assert github.is_in_conflict(github.pulls[0])
    project.agent(MENDS)
    project.ok("pr", "--fix")
    assert github.git("rev-list", f"{github.head}..main") == ""
    assert github.git("show", f"{github.head}:a.txt") == "both"


def test_it_gives_up_after_three_rounds(project, connect):
    github = connect(1, "verify = true")
    project.execute("--pr")
    always(github, "failure")

    ran = project.run("pr", "--fix", "--wait")

    assert ran.code == 4
    assert 'Left: The CI job "unit" has failed' in ran
    assert project.phases.count("implement") == 1 + 3


def test_the_rounds_share_one_budget(project, connect):
    github = connect(1, "verify = true", claude=True)
    project.execute("--pr")
    calls = len(project.calls)
    always(github, "failure")

    ran = project.run("pr", "--fix", "--wait", "--max-cost", "1")

    assert (ran.code, len(project.calls) - calls) == (4, 4)


@pytest.mark.parametrize(
    ("conclusion", "said"), [(None, "time to wait has run out"), ("cancelled", "cancelled"), ("", "No CI job")]
)
def test_only_green_exits_0(project, connect, conclusion, said):
    github = connect(1, "verify = true")
    project.execute("--pr")
    if conclusion != "":
        always(github, conclusion)

    ran = project.run("pr", "--fix", "--wait", "--max-wait", "2s")

    assert ran.code == 4
    assert said in ran


def test_an_open_concern_holds_back_a_green_pull_request(project, connect):
    github = connect(1, "verify = true", implement="work; echo '<caveat>No docs</caveat>'")
    project.held("execute", "plan.md", "--pr")
    always(github, "success")

    ran = project.run("pr", "--fix", "--wait")

    assert (ran.code, "1 concern for you" in ran) == (4, True)


@pytest.mark.parametrize(("status", "header"), [(429, "Retry-After"), (403, "Retry-After"), (403, "X-RateLimit-Reset")])
def test_no_request_is_made_until_github_allows_it(project, connect, status, header):
    github = connect(1, "verify = true")
    project.execute("--pr")
    github.add_job("unit", "Fine", "success")
    refused = []

    def refuse_once(commit, look):
        if look > 1:
            return None
        refused.append(len(github.times))
        value = 2 if header == "Retry-After" else int(time.time()) + 3
        return status, {"message": "API rate limit exceeded"}, (header, value), ("X-RateLimit-Remaining", 0)

    on_each_look(github, refuse_once)

    project.ok("pr", "--fix", "--wait")

    assert github.times[refused[0]] - github.times[refused[0] - 1] >= 2


def test_a_rate_limit_past_max_wait_is_named_and_an_outage_is_sat_out(project, connect):
    github = connect(1, "verify = true")
    project.execute("--pr")
    github.add_job("unit", "Fine", "success")
    on_each_look(github, lambda commit, look: look < 3 and (502, {"message": "Bad Gateway"}))
    project.ok("pr", "--fix", "--wait")

    on_each_look(github, lambda commit, look: (429, {"message": "Slow down"}, ("Retry-After", 9000)))
    ran = project.run("pr", "--fix", "--wait", "--max-wait", "1m")

    assert (ran.code, "rate limit lasts until" in ran) == (4, True)
    assert github.requests[-1] == ("GET", "/repos/o/r/pulls/100")


def test_ctrl_c_ends_a_wait_between_rounds(project, connect):
    github = connect(1, "verify = true")
    project.execute("--pr")
    on_each_look(github, lambda commit, look: github.add_job("unit", "x", "failure" if commit == 1 else None))
    run = project.start("pr", "--fix", "--wait")
    until(lambda: "Waiting for CI" in run.text)

    assert run.finish(signal.SIGINT).code == 130


def test_one_quick_job_is_not_all_of_ci(project, connect):
    github = connect(1, "verify = true")
    project.execute("--pr")
    github.add_job("unit", "Fine", "success")
    project.git("commit", "--quiet", "--allow-empty", "-m", "By hand")
    arrivals = {1: ("sign-off", "Fine", "success"), 5: ("unit", "Stopped", "cancelled")}
    on_each_look(github, lambda commit, look: commit == 2 and look in arrivals and github.add_job(*arrivals[look]))

    assert '"unit" has ended as cancelled' in project.run("pr", "--fix", "--wait")


@pytest.mark.parametrize("flags", [["--in-place"], []])
def test_a_merge_spares_the_users_uncommitted_file(project, connect, flags):
    github = connect("- [ ] a one\n", "verify = true", implement=MENDS)
    project.execute("--pr")
    github.commit_to_main("a.txt", "theirs")
    github.commit_to_main("notes", "theirs")
    project.write("notes", "mine")

    ran = project.run("pr", "--fix", *flags)

    assert (ran.code, "would change notes" in ran, project.read("notes")) == (4, True, "mine")


def test_a_merge_that_the_agent_threw_away_is_begun_again(project, connect):
    resets = "git reset -q --hard; echo x > b.txt; tick"
    script = f"if [[ $WIGGUM_TASK == Merge* ]] && once first; then {resets}; else {MENDS} fi"
    github = connect("- [ ] a one\n", "verify = true", implement=script)
    project.execute("--pr")
    github.commit_to_main("a.txt", "theirs")
    always(github, "success")

    project.ok("pr", "--fix", "--wait")

    assert github.git("rev-list", f"{github.head}..main") == ""
