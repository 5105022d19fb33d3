"""What differs between versions of git: where refs and their locks are kept, and whose repositories it trusts."""

import signal

import pytest

from rig.history import commit_file, git_version
from rig.scripts import HOLD_THEN_WORK


@pytest.mark.skipif(git_version() < [2, 37], reason="this git cannot pretend that a repository is another user's")
def test_a_repository_that_safe_directory_rejects_fails_doctor_with_the_remedy(project):
    project.setup(1)
    project.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"

    ran = project.run("doctor")
    assert ran.code == 1
    assert f"git config --global --add safe.directory {project.path}" in ran
    assert "safe.directory" in project.execute(code=1).error

    project.git("config", "--global", "safe.directory", str(project.path))
    project.ok("doctor")


@pytest.mark.parametrize("command", ["revert HEAD~", "cherry-pick HEAD~"])
def test_a_run_does_not_start_inside_an_unfinished_operation(project, command):
    project.setup(1)
    for content in ("one\n", "two\n"):
        commit_file(project, "clash", content)
    project.shell(f"git {command}")

    assert f"git {command.split()[0]} --abort" in project.execute(code=1).error


def test_the_lock_on_the_refs_that_a_crash_left_is_removed(project):
    project.setup(1, implement=HOLD_THEN_WORK)
    run = project.start("execute", "plan.md")
    project.reached("working")
    lock = "reftable/tables.list.lock" if (project / ".git/reftable").exists() else "refs/heads/main.lock"
    project.write(f".git/{lock}", "")
    run.finish(signal.SIGKILL)

    assert f"Removed .git/{lock}" in project.execute()

    assert "t1 step" in project.subjects()
