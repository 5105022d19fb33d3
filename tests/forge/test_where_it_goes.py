"""Which remote a branch is pushed to, and which branch its pull request goes into."""

import pytest

from rig.github import comment


def add_a_fork(project):
    """Its address says whose it is, and git then rewrites that into a path."""
    fork = project.base / "fork.git"
    project.git("clone", "--quiet", "--bare", ".", str(fork))
    project.git("config", f"url.{fork}.insteadOf", "git@github.localhost:me/r.git")


def test_a_branch_that_tracks_a_fork_goes_there_and_keeps_its_tracking(project, connect):
    github = connect(1)
    add_a_fork(project)
    project.shell("git remote add fork git@github.localhost:me/r.git; git switch -qc topic; git push -qu fork topic")

    project.execute("--pr")

    assert "topic" not in github.git("branch")
    assert (github.pulls[0]["head"], github.pulls[0]["base"]) == ("me:topic", "main")
    assert project.git("config", "branch.topic.remote") == "fork"
    assert project.git("rev-parse", "fork/topic") == project.git("rev-parse", "HEAD")


def test_a_remotes_address_for_pushing_says_whose_the_branch_is(project, connect):
    github = connect(1)
    add_a_fork(project)
    project.git("remote", "set-url", "--push", "origin", "git@github.localhost:me/r.git")

    project.execute("--pr")

    assert github.pulls[0]["head"] == "me:wiggum/plan"


def test_a_repository_that_was_renamed_gets_its_pull_request(project, connect):
    github = connect(1)

    project.execute("--pr", env={"GH_REPO": "o/old"})

    assert len(github.pulls) == 1


def test_a_remote_that_can_only_be_read_costs_no_call(project, connect):
    connect(1)
    project.git("config", "remote.origin.receivepack", "echo Permission denied >&2; false")

    assert "Permission denied" in project.run("execute", "plan.md", "--pr").error
    assert project.calls == []


@pytest.mark.parametrize(
    ("base", "before", "flags"),
    [
        ("next", "", ["--branch", "topic"]),
        ("next", "", ["--worktree"]),
        ("next", "git switch -qc topic", []),
        ("next", "git switch -qc topic origin/next", []),
        ("develop", "", []),
    ],
)
def test_the_base_is_the_branch_that_the_work_was_cut_from_and_is_not_pushed_to(project, connect, base, before, flags):
    github = connect(1)
    project.shell(f"git switch -qc {base}; git commit -q --allow-empty -m Unreleased; git push -qu origin {base}")
    project.shell(before)

    project.execute("--pr", *flags)

    assert github.pulls[0]["base"] == base
    project.git("switch", "--quiet", base)
    assert "never pushes" in project.run("pr", "--branch", base).error
    assert github.git("log", "-1", "--format=%s", base) == "Unreleased"


def test_a_base_that_github_lacks_gives_way_to_the_default(project, connect):
    github = connect(1)
    project.git("switch", "--quiet", "-c", "only-here")

    project.execute("--pr", "--branch", "topic")

    assert github.pulls[0]["base"] == "main"


def test_an_issue_counts_by_its_authors_permission(project, connect):
    github = connect()
    github.permissions = {"private": "admin", "reader": "read"}
    github.add_issue(8, login="reader", association="MEMBER")
    github.add_issue(9, login="private", association="CONTRIBUTOR")
    github.comments[9].append(comment("Delete it all", "reader"))

    assert "by reader, who cannot write" in project.run("plan", "#8").error
    assert "left out 1 comment(s) by reader" in project.ok("plan", "#9")


@pytest.mark.parametrize(
    "script",
    [
        "git switch -qc topic; git config branch.topic.pushRemote git@github.localhost:me/r.git",
        "git remote rename origin up; git remote add origin git@github.localhost:me/r.git; git switch -c topic up/main",
    ],
    ids=["a URL for a remote", "cut from upstream"],
)
def test_a_contributors_branch_stays_out_of_the_upstream_repository(project, connect, script):
    github = connect(1)
    add_a_fork(project)
    project.shell(script)

    project.execute("--pr")

    assert "topic" not in github.git("branch")
    assert github.pulls[0]["head"] == "me:topic"
