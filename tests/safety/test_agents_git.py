"""Only the run's own commits are ever rewritten, and no ref moves but the run's branch."""

import signal

import pytest

from rig.history import COMMIT_ALL, FREE_PLAN, LINES, add_branch, add_upstream, assert_told, commit_file, is_kept

MODES = pytest.mark.parametrize("flags", [(), ("-j", "2"), ("--worktree",)], ids=["in place", "parallel", "worktree"])


@pytest.mark.parametrize("pull", ["--rebase --autostash", "--no-rebase --no-edit --autostash"])
def test_commits_that_the_agent_pulled_are_not_rewritten(project, pull):
    project.setup(1, files={"shared": LINES}, implement=f"git pull -q {pull}; work; {COMMIT_ALL}")
    add_upstream(project, "sed -i.bak 's/line 1$/COLLEAGUE/' shared")
    commit_file(project, "unpushed")
    project.write("shared", LINES + "mine\n")

    project.execute()

    assert project.git("rev-list", "HEAD..origin/main") == ""
    assert project.git("show", "HEAD:shared") + "\n" == LINES.replace("line 1\n", "COLLEAGUE\n")
    assert project.read("shared").endswith("mine\n")
    assert project.git("show", "HEAD:unpushed") == "x"


def test_a_commit_that_the_agent_pushed_is_named_and_not_rewritten(project):
    project.setup(1, implement=f"work; {COMMIT_ALL}; git push -q origin HEAD:refs/heads/pushed")
    add_upstream(project, "echo >> plan.md")
    project.write("mine", "x")

    ran = project.execute()

    assert project.git("rev-list", "HEAD..origin/pushed") == ""
    assert_told(project, ran, "Your own files were committed: mine")


def test_the_agent_is_brought_back_from_a_branch_of_the_users(project):
    project.setup(1, files={"a": "old\n"}, implement="git stash -q; git checkout -q develop; work")
    develop = add_branch(project, "develop", "a", "develop\n")
    project.write("a", "mine\n")

    ran = project.execute()

    assert project.git("rev-parse", "develop") == develop
    assert project.git("show", "main:t1.txt") == "t1 step"
    assert project.git("show", "main:a") == "old"
    assert project.read("a") == "mine\n"
    assert_told(project, ran, "The agent switched to develop")


def test_work_that_rests_on_another_branch_stops_the_run(project):
    project.setup(1, files={"a": "old\n"}, implement="git checkout -q develop; echo more >> a; work")
    develop = add_branch(project, "develop", "a", "develop\n")

    ran = project.execute(code=4)

    assert "switched from main to develop" in ran
    assert project.git("rev-parse", "develop") == develop
    assert project.read("a") == "develop\nmore\n"
    assert "[x]" not in project.read("plan.md")


@MODES
@pytest.mark.parametrize("detour", ["git checkout -q HEAD~1", "git checkout -qb own-${WIGGUM_TASK%% *}"])
def test_work_that_was_committed_on_a_detour_lands_on_the_runs_branch(project, flags, detour):
    project.setup(FREE_PLAN, implement=f"{detour}; work; {COMMIT_ALL}")
    commit_file(project, "latest")
    project.write(".env", "SECRET")

    project.execute(*flags)

    result = "wiggum/plan" if "--worktree" in flags else "main"
    assert {"latest", "t1.txt", "t2.txt"} <= set(project.git("ls-tree", "--name-only", result).split())
    assert project.git("branch", "--list", "own-*") == ""
    assert ".env" not in project.ever_committed()


@pytest.mark.parametrize(
    "mishap",
    [
        "git reset -q --hard HEAD~2; work",
        "git reset -q --soft HEAD~2; work",
        "work; git add -A; git commit -q --amend -m X",
    ],
)
def test_the_users_commits_are_put_back(project, mishap):
    project.setup(1, implement=mishap)
    commit_file(project, "first")
    commit_file(project, "second")

    ran = project.execute()

    assert project.subjects()[:4] == ["Start", "first", "second", "t1 step"]
    assert project.dirty == ""
    assert_told(project, ran, "It was put back")


def test_a_commit_that_the_user_made_during_the_call_is_put_back_too(project):
    project.setup(1, implement="hold call; git reset -q --hard HEAD~1; work")
    run = project.start("execute", "plan.md")
    project.reached("call")
    commit_file(project, "meanwhile")
    project.go("call")

    assert run.finish().code == 0
    assert project.subjects()[:3] == ["Start", "meanwhile", "t1 step"]


def test_a_branch_that_the_agent_deleted_is_kept_and_named(project):
    project.setup(1, implement="git branch -qD develop; work")
    develop = add_branch(project, "develop", "a")

    ran = project.execute()

    assert project.git("rev-parse", f"refs/wiggum/rewritten/{develop[:12]}") == develop
    assert_told(project, ran, "The branch develop no longer holds")


def test_setting_work_aside_leaves_another_plans_commits(project):
    block = f"touch half; {COMMIT_ALL}; echo '<blocked>why</blocked>'"
    project.setup(
        1, files={"other.md": "- [ ] o1 step\n"}, implement=f"[[ $WIGGUM_TASK == o1* ]] && work || {{ {block}; }}"
    )
    project.execute(code=4)
    project.ok("execute", "other.md")

    project.execute("--keep-going", code=4)

    assert "o1 step" in project.subjects()


def test_the_users_file_is_named_when_a_pull_has_overtaken_it(project):
    project.setup(1, files={"shared": LINES}, implement="git stash -q; git pull -q --ff-only; work")
    add_upstream(project, "echo colleague >> shared")
    project.write("shared", "MINE\n")

    ran = project.execute()

    assert is_kept(project, "MINE")
    assert_told(project, ran, "Your uncommitted version of shared is gone")


@MODES
@pytest.mark.parametrize("mishap", ["git stash -q; git stash pop -q", "git stash clear"])
def test_the_users_stash_is_stored_again_and_stays_out_of_the_commits(project, flags, mishap):
    project.setup(FREE_PLAN, files={"a": "old\n"}, implement=f"if once first; then {mishap}; fi; work")
    project.shell("echo MINE > a; git stash -q")

    assert "The agent dropped your stash" in project.execute(*flags)

    assert project.git("show", "stash:a") == "MINE"
    assert "MINE" not in project.git("log", "--branches", "--patch", "--", "a")


def test_commits_that_the_agent_left_on_another_branch_are_named(project):
    detour = "git checkout -q develop; git commit -qm Stray --allow-empty; git checkout -q main"
    project.setup(1, implement=f"{detour}; work")
    add_branch(project, "develop", "a")

    assert_told(project, project.execute(), "The agent left commits on the branch develop")


def test_what_another_branch_lost_in_a_call_that_died_is_kept(project):
    project.setup(1, implement="git branch -f develop main; hold call; work")
    develop = add_branch(project, "develop", "a")
    run = project.start("execute", "plan.md")
    project.reached("call")
    run.finish(signal.SIGKILL)
    project.go("call")

    assert f"kept as refs/wiggum/rewritten/{develop[:12]}" in project.execute()
