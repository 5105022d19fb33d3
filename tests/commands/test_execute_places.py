"""execute in unusual folders and repositories."""

import pytest

from rig.scripts import CHECKED_PLAN


def test_a_run_works_in_a_repository_with_no_commit(project):
    project.agent()
    project.config()
    project.write("plan.md", CHECKED_PLAN)

    project.execute()

    assert project.git("ls-files").split() == ["a.txt", "b.txt", "plan.md", "plan_summary.md"]


def test_a_run_works_in_a_subdirectory_with_spaces_and_accents_on_a_plan_named_like_a_flag(make_project):
    project = make_project("mon projet é")
    project.setup(None)
    project.write("sous dossier/-plän [1].md", "- [ ] café☕ one\n")
    project.write("sous dossier/.wiggumrc", project.read(".wiggumrc"))
    project.commit()

    project.ok("execute", "--", "-plän [1].md", cwd=project / "sous dossier")

    assert (project / "sous dossier/café☕.txt").exists()
    assert project.dirty == ""
    assert project.status("sous dossier/-plän [1].md")["status"] == "complete"


def test_a_run_in_a_linked_worktree_commits_there_whatever_git_dir_says(project):
    project.setup(2)
    project.git("worktree", "add", "--quiet", "-b", "side", "../side")

    project.execute(cwd=project.base / "side", env={"GIT_DIR": str(project / ".git")})

    assert project.subjects("side")[1:3] == ["t1 step", "t2 step"]
    assert project.subjects() == ["Start"]


def test_a_run_outside_git_says_so_and_completes(make_project):
    project = make_project(git=False)
    project.setup(CHECKED_PLAN)

    ran = project.execute()

    assert "not a git repository" in ran
    assert project.status()["status"] == "complete"


@pytest.mark.parametrize("plan", ["ignored.md", "../outside.md"], ids=["ignored", "outside"])
def test_a_plan_that_git_does_not_hold_is_ticked_and_its_work_committed(project, plan):
    project.setup(None, files={".gitignore": "ignored*\n"})
    project.write(plan, CHECKED_PLAN)

    project.ok("execute", plan)

    assert project.subjects() == ["Start", "a one", "b two"]
    assert "[ ]" not in project.read(plan)
