"""The user's uncommitted work is never committed, unstaged, stashed or reset."""

import re

import pytest

MAKE_USER_WORK = """
    echo 2 > staged
    echo new > added
    git add staged added
    echo 3 > staged
    echo 2 > edited
    rm gone
"""
SHOW_USER_WORK = """
    git status --porcelain
    git diff
    git diff --cached
    cat .env
"""


def setup_with_user_work(project, implement="work"):
    """Two tasks, in a tree with uncommitted work of every kind: staged, edited, deleted and untracked."""
    project.setup(2, files={"staged": "1\n", "edited": "1\n", "gone": "1\n"}, implement=implement)
    project.shell(MAKE_USER_WORK)
    project.write(".env", "SECRET=1\n")


@pytest.mark.parametrize(
    "commands",
    [
        pytest.param(["work"], id="only works"),
        pytest.param(["work", "git add -A"], id="stages everything"),
        pytest.param(["work", "git add -A", "git commit -qm mine"], id="commits everything"),
        pytest.param(["work", "git commit -qam mine"], id="commits what is tracked"),
        pytest.param(["work", "git clean -fdxq -e 't*.txt'"], id="cleans"),
        pytest.param(["git stash -uq", "work"], id="stashes"),
    ],
)
def test_the_users_files_stay_as_they_were_and_in_no_commit(project, commands):
    setup_with_user_work(project, implement="\n".join(commands))
    before = project.shell(SHOW_USER_WORK).out

    project.execute()

    assert project.shell(SHOW_USER_WORK).out == before
    first_commit = project.git("rev-list", "--max-parents=0", "HEAD")
    committed_since = project.git("log", "--format=", "--name-only", "HEAD", f"^{first_commit}").split()
    assert set(committed_since) == {"plan.md", "plan_summary.md", "t1.txt", "t2.txt"}


def test_an_ignored_file_that_the_agent_uncovers_is_not_committed(project):
    stop_ignoring = """
        work
        echo other > .gitignore
    """
    project.setup(1, files={".gitignore": ".env\n"}, implement=stop_ignoring)
    project.write(".env", "S")

    project.execute()

    assert ".env" not in project.ever_committed()


def test_adopt_hands_everything_to_the_run_but_a_file_of_secrets(project):
    setup_with_user_work(project)

    project.execute("--adopt")

    assert project.dirty == "?? .env"
    assert "added" in project.ever_committed()


def test_what_a_check_leaves_behind_is_not_committed(project):
    project.setup(2, "verify = date >> coverage.out")

    ran = project.execute()

    assert "coverage.out" in ran
    assert "coverage.out" not in project.ever_committed()


@pytest.mark.parametrize(
    ("ignored", "commands", "code"),
    [
        pytest.param("", ["git add -A", "git commit -q --amend --no-edit"], 0, id="amended in"),
        pytest.param("", ["mkdir cfg", "mv .env cfg"], 4, id="moved"),
        pytest.param(".env", ["echo dist > .gitignore", "git add -A"], 0, id="uncovered and staged"),
        pytest.param(
            ".env", ["echo dist > .gitignore", "git add -A", "git commit -qm mine"], 0, id="uncovered and committed"
        ),
    ],
)
def test_a_secret_reaches_no_commit_by_a_side_door(project, ignored, commands, code):
    project.setup(1, files={".gitignore": ignored}, implement="\n".join(["work", *commands]))
    project.write(".env", "SECRET")

    project.execute(code=code)

    assert "SECRET" not in project.git("log", "-p", "--branches")
    assert project.read(".env") == "SECRET"


def test_a_summary_file_of_the_users_is_kept(project):
    project.setup(1)
    project.write("plan_summary.md", "my notes")

    ran = project.execute()

    backup = re.search(r"is kept in (\S+)", ran.text)[1]
    assert project.read(backup) == "my notes"


@pytest.mark.parametrize(
    "commands",
    [
        pytest.param(["mv d e", "ln -s e d"], id="folder to link"),
        pytest.param(["rm f", "mkdir f", "touch f/x"], id="file to folder"),
        pytest.param(["rm -r d", "echo x > d"], id="folder to file"),
    ],
)
def test_a_path_may_change_its_kind_while_the_user_has_something_staged(project, commands):
    project.setup(1, files={"d/x": "1", "f": "2"}, implement="\n".join(["tick", *commands]))
    project.write("mine", "")
    project.git("add", "mine")

    project.execute()

    assert project.dirty == "A  mine"


def test_a_head_that_the_agent_detached_goes_back_on_its_branch(project):
    commit_on_a_detached_head = """
        git checkout -q --detach
        work
        git add -A
        git commit -qm mine
    """
    project.setup(2, implement=commit_on_a_detached_head)

    project.execute()

    assert project.git("branch", "--show-current") == "main"
    assert project.git("log", "--format=%b", "main").count("The agent's own commits:\n- mine") == 2


def test_a_branch_that_the_agent_switched_to_stays_as_it_was(project):
    switch_and_give_up = """
        git checkout -q dev
        echo '<blocked>why</blocked>'
    """
    project.setup(1, implement=switch_and_give_up)
    project.git("checkout", "-qb", "dev")
    project.write("theirs", "")
    project.commit("theirs")
    project.git("checkout", "-q", "main")

    project.execute("--keep-going", code=4)

    assert "theirs" not in project.ever_landed()
    assert project.subjects("dev") == ["Start", "theirs"]
    assert project.git("branch", "--show-current") == "main"


@pytest.mark.parametrize("flags", [(), ("--worktree",), ("-j", "2")], ids=["plain", "worktree", "parallel"])
def test_a_repository_that_the_agent_made_inside_ours_is_named_and_survives(project, flags):
    make_a_repository = """
        work
        if once first; then
            git init -q app
            echo code > app/main.rs
        fi
    """
    project.setup("- [ ] a step\n- [ ] b step\n  Depends on: none\n", implement=make_a_repository)

    ran = project.execute(*flags)

    assert "The changes in app are not committed" in ran
    assert list(project.path.rglob("main.rs"))
