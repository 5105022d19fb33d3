"""The project's commit hooks count as checks."""

from rig.scripts import WORK_AND_BREAK

NO_FIXES = "max_validation_retries = 0"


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

    assert "The plan and summary stay uncommitted, since the git commit hook refused them" in ran
    assert project.subjects() == ["Start", "feat: add it"]
