"""wiggum waits while the user's git is in the way, and stops in a state that it does not expect."""

import os
import signal
import subprocess

import pytest

from rig.history import FREE_PLAN, HOLD_A_CHECK, add_branch, assert_told, commit_file
from rig.project import until

REBASE = "GIT_SEQUENCE_EDITOR='sed -i.bak s/^pick/edit/' git rebase -qi HEAD~1"
MERGE = "git merge -q --no-commit --no-ff feature"


def start_and_hold(project, *flags):
    run = project.start("execute", "plan.md", *flags)
    project.reached("call")
    return run


@pytest.mark.parametrize("flags", [(), ("-j", "2")], ids=["in place", "parallel"])
@pytest.mark.parametrize(
    ("begin", "finish", "name"),
    [
        (MERGE, "git commit -q --no-edit", "merge"),
        (REBASE, "git rebase --abort", "rebase"),
        ("git cherry-pick clash", "git cherry-pick --abort", "cherry-pick"),
    ],
)
def test_the_run_waits_for_an_operation_that_the_user_began(project, flags, begin, finish, name):
    project.setup(FREE_PLAN, implement="hold call; work")
    add_branch(project, "feature", "feature")
    add_branch(project, "clash", "latest", "other\n")
    commit_file(project, "latest")
    run = start_and_hold(project, *flags)
    project.shell(begin)
    project.go("call")

    until(lambda: f"Waiting for your git {name}" in run.text)
    assert "t1 step" not in project.subjects()
    assert project.shell(finish).code == 0

    assert run.finish().code == 0, run.text
    assert {"t1.txt", "t2.txt"} <= set(project.git("ls-tree", "--name-only", "main").split())
    assert (project / "feature").exists() == (name == "merge")


def test_a_run_that_is_stopped_while_it_waits_leaves_the_merge_alone(project):
    project.setup(1, implement="hold call; work")
    add_branch(project, "feature", "feature")
    run = start_and_hold(project)
    project.shell(MERGE)
    project.go("call")
    until(lambda: "Waiting for your git merge" in run.text)

    assert run.finish(signal.SIGTERM).code == 143

    assert "[x]" not in project.read("plan.md")
    project.git("commit", "-q", "--no-edit")
    project.execute()
    assert {"feature", "t1.txt"} <= set(project.git("ls-tree", "--name-only", "main").split())


def test_a_merge_that_the_agent_began_is_concluded_with_its_work(project):
    project.setup(1, implement=f"{MERGE}; work")
    add_branch(project, "feature", "feature")

    assert "Waiting" not in project.execute()

    assert project.git("rev-list", "HEAD..feature") == ""
    assert project.git("show", "HEAD:feature") == "x"


def test_a_rebase_that_the_agent_left_unfinished_stops_the_run(project):
    project.setup(1, implement=f"{REBASE}; work")
    commit_file(project, "latest")

    assert "the agent left a git rebase unfinished" in project.execute(code=4)

    assert project.subjects("main") == ["Start", "latest"]
    assert (project / "t1.txt").exists()


@pytest.mark.parametrize("flags", [(), ("-j", "2")], ids=["in place", "parallel"])
def test_nothing_is_committed_on_a_branch_that_the_user_switched_to(project, flags):
    project.setup(FREE_PLAN, implement="hold call; work")
    feature = add_branch(project, "feature", "feature")
    run = start_and_hold(project, *flags)
    project.git("checkout", "-q", "feature")
    project.go("call")

    assert "switched from main to feature" in run.finish()
    assert project.git("rev-parse", "feature") == feature

    project.git("checkout", "-q", "main")
    project.execute(*flags)
    assert {"t1.txt", "t2.txt"} <= set(project.git("ls-tree", "--name-only", "main").split())


def test_a_landing_that_the_user_overtakes_is_tried_again(project):
    project.setup(FREE_PLAN, f"verify = if [ -f t1.txt -a -f t2.txt ]; then {HOLD_A_CHECK}; fi")
    run = project.start("execute", "plan.md", "-j", "2")
    project.reached("check")
    commit_file(project, "meanwhile")
    project.go("check")

    assert run.finish().code == 0
    assert sorted(project.subjects()[1:4]) == ["meanwhile", "t1 step", "t2 step"]


def test_the_run_waits_while_the_user_writes_a_commit_message(project):
    project.setup(1, files={"a": "1\n"}, implement="hold call; work")
    project.write("a", "mine\n")
    run = start_and_hold(project)
    editor = project.program("editor", f'touch "$RIG/call.go"; {HOLD_A_CHECK}; echo Mine > "$1"')
    git = subprocess.Popen(["git", "commit", "-qa"], cwd=project.path, env={**project.env, "GIT_EDITOR": str(editor)})
    until(lambda: "index.lock" in run.text)
    project.go("check")

    assert git.wait() == 0
    assert run.finish().code == 0
    assert project.subjects()[:3] == ["Start", "Mine", "t1 step"]


def test_an_abandoned_lock_is_found_before_any_call(project):
    project.setup(1)
    os.utime(project.write(".git/index.lock", ""), (1e9, 1e9))

    assert "index.lock is there, and no git is running" in project.execute(code=4)

    assert project.calls == []
    assert project.run("doctor").code == 1


def test_a_bisection_is_refused(project):
    project.setup(1)
    project.git("bisect", "start")

    assert "git bisect reset" in project.execute(code=1).error


@pytest.mark.parametrize("flags", [(), ("-j", "2")], ids=["in place", "parallel"])
def test_a_detached_head_runs_and_the_ending_says_where_the_commits_are(project, flags):
    project.setup(FREE_PLAN)
    project.git("checkout", "-q", "--detach")

    ran = project.execute(*flags)

    assert f"git branch NAME {project.git('rev-parse', 'HEAD')[:12]}" in ran
    assert_told(project, ran, "HEAD is detached")
    assert project.subjects("main") == ["Start"]


@pytest.mark.parametrize("flags", [("--worktree",), ("-j", "2")])
def test_a_branch_may_be_named_wiggum(project, flags):
    project.setup(FREE_PLAN)
    project.git("checkout", "-qb", "wiggum")

    project.execute(*flags)

    assert "t2.txt" in project.ever_committed()


def test_check_may_be_the_hook_of_a_commit_that_holds_the_index(project):
    project.setup(None, "verify = true", "max_wait = 1s", files={"a": "old\n"})
    project.program("pre-commit", "wiggum check", project / ".git/hooks")
    project.write("a", "new\n")

    project.git("commit", "-qam", "Mine")

    assert project.subjects() == ["Start", "Mine"]
