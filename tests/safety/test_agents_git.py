"""The agent's git commands stay in the copy. Its work lands as one commit of wiggum's, and what it pulled as it was."""

import pytest
from safety.meanwhile import files_on, is_in_a_commit

from rig.history import COMMIT_ALL, FREE_PLAN, LINES, add_branch, add_upstream, commit_file, is_kept

NO_DEBUGGING = "! git diff --cached | grep -q '^+.*DEBUGGING'"
SHOW_THE_REPOSITORY = "git for-each-ref | grep -v 'heads/main$\\|heads/wiggum/'; git stash list; cat .git/config"


@pytest.mark.parametrize("flags", [(), ("-j", "2")], ids=["serial", "parallel"])
def test_the_users_refs_stash_settings_and_remotes_are_out_of_reach(project, flags):
    rampage = f"""
        git stash pop; git stash clear; git branch -D develop; git tag -d v1; git config user.name Agent
        git fetch && touch "$RIG/fetched"
        work; {COMMIT_ALL}
        for target in origin mirror '{project.base}/upstream'; do git push "$target" HEAD:refs/heads/pushed; done
    """
    project.setup(FREE_PLAN, files={"a": "old\n"}, implement=rampage)
    add_upstream(project, "echo colleague >> a")
    add_branch(project, "develop", "b")
    project.shell("git remote add mirror ../upstream; git config remote.mirror.pushurl $PWD/../upstream")
    project.shell("git tag v1; echo MINE > a; git stash -q")
    project.program("pre-commit", 'cd "$(mktemp -d)" && git init -q; true', project / ".git/hooks")
    before = project.shell(SHOW_THE_REPOSITORY).out

    project.execute(*flags)

    assert project.shell(SHOW_THE_REPOSITORY).out == before
    assert (project.rig / "fetched").exists()
    assert project.git("ls-remote", "origin", "pushed") == ""
    assert set(project.git("log", "--branches", "--format=%an").split()) == {"Tester"}
    assert "Own" not in project.git("log", "--branches", "--format=%s")
    assert "- Own" in project.git("log", "--branches", "--grep=^t1 step", "--format=%b")


@pytest.mark.parametrize("pull", ["--rebase --autostash", "--no-rebase --no-edit --autostash"])
def test_commits_that_the_agent_pulled_are_not_rewritten(project, pull):
    project.setup(1, files={"shared": LINES, "a": ""}, implement=f"git pull -q {pull}; work; {COMMIT_ALL}")
    add_upstream(project, "echo colleague >> shared")
    commit_file(project, "unpushed")
    unpushed = project.git("rev-parse", "HEAD")
    project.write("a", "MINE")

    project.execute()

    assert project.git("rev-list", unpushed, project.git("-C", "../upstream", "rev-parse", "HEAD"), "^HEAD") == ""
    assert project.read("shared") == LINES + "colleague\n"
    assert project.dirty == " M a"
    assert not is_in_a_commit(project, "MINE")


def test_a_pull_that_overtakes_a_lent_file_leaves_the_users_version(project):
    project.setup(1, files={"shared": LINES}, implement="git stash -q; git pull -q --ff-only; work")
    add_upstream(project, "echo colleague >> shared")
    project.write("shared", "MINE\n")

    assert "shared" in project.execute(code=4).text.partition("Reason: ")[2]

    assert project.read("shared") == "MINE\n"
    assert not is_in_a_commit(project, "MINE")


def test_a_merge_that_the_agent_began_is_concluded_with_its_work(project):
    project.setup(1, implement="git merge -q --no-commit --no-ff feature; work")
    add_branch(project, "feature", "feature")

    project.execute()

    assert project.git("rev-list", "HEAD..feature") == ""
    assert project.read("feature") == "x\n"


@pytest.mark.parametrize(
    "detour",
    [
        f"git stash -q; git checkout -q develop; work; {COMMIT_ALL}",
        f"git checkout -qb own; work; {COMMIT_ALL}",
        "git reset -q --hard HEAD~2; work",
        "work; git add -A; git commit -q --amend -m X",
        "if once first; then git -c sequence.editor='echo break >' rebase -qi --autostash HEAD~2; else work; fi",
    ],
    ids=["another branch", "its own branch", "hard reset", "amend", "half a rebase"],
)
def test_wherever_the_agent_takes_head_only_its_work_lands(project, detour):
    project.setup(1, files={"a": "old\n"}, implement=detour)
    develop = add_branch(project, "develop", "b")
    commit_file(project, "first")
    commit_file(project, "second")
    start = project.git("rev-parse", "HEAD")
    project.write("a", "MINE\n")
    project.write("notes", "MINE\n")

    project.execute()

    assert project.git("rev-parse", "HEAD~2", "develop").split() == [start, develop]
    assert project.git("diff", "--name-only", start, "HEAD~1").split() == ["plan.md", "t1.txt"]
    assert project.git("branch", "--format=%(refname:short)").split() == ["develop", "main"]
    assert project.dirty == " M a\n?? notes"


@pytest.mark.parametrize(
    "dodge", ["git commit -qam Work --no-verify", "git config core.hooksPath /dev/null", "rm .git/hooks/pre-commit"]
)
def test_what_a_hook_refuses_does_not_land_whatever_the_agent_does(project, dodge):
    project.setup(1, "max_validation_retries = 1", implement="echo DEBUGGING > a; tick", fix=dodge)
    hook = project.program("pre-commit", NO_DEBUGGING, project / ".git/hooks")

    assert "the git commit hook" in project.execute(code=4)

    assert "a" not in files_on(project, "main")
    assert project.git("config", "core.hooksPath", check=False) == ""
    assert hook.exists()


def test_what_the_agent_left_in_a_stash_or_on_a_branch_is_kept(project):
    stash = "echo STASHED > a; git stash -q"
    branch = "git checkout -qb side; echo STRAY > a; git commit -qam Stray; git checkout -q main"
    project.setup(1, files={"a": "old\n"}, implement=f"{stash}; {branch}; work")

    assert "The agent left a stash or a branch" in project.execute()

    assert is_kept(project, "STASHED")
    assert is_kept(project, "STRAY")
    assert project.read("a") == "old\n"


def test_setting_work_aside_leaves_another_plans_commits(project):
    block = f"touch half; {COMMIT_ALL}; echo '<blocked>why</blocked>'"
    project.setup(
        1, files={"other.md": "- [ ] o1 step\n"}, implement=f"[[ $WIGGUM_TASK == o1* ]] && work || {{ {block}; }}"
    )
    project.execute(code=4)
    project.ok("execute", "other.md")

    project.execute("--keep-going", code=4)

    assert "o1 step" in project.subjects()
    assert "half" not in project.ever_landed()


def test_edits_in_a_rebase_that_is_called_off_are_kept(project):
    half = "git -c sequence.editor='echo break >' rebase -qi HEAD~1; echo AGENTS > a"
    project.setup(1, files={"a": "old\n"}, implement=f"if once first; then {half}; else work; fi")
    commit_file(project, "first")

    ran = project.execute()

    assert "Its edits went to a stash." in ran
    assert any("+AGENTS" in patch.read_text() for patch in (project / ".git/wiggum/kept").glob("*.patch"))
    assert project.read("a") == "old\n"


def test_a_repository_in_the_home_folder_is_out_of_reach(project):
    project.setup(1, implement=f"rm -rf .git; work; {COMMIT_ALL}")
    project.shell("git -C ~ init -q")

    project.execute(code=4)

    assert project.git("-C", project.env["HOME"], "count-objects").startswith("0 objects")
