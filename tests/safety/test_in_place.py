"""With `--in-place` there is no copy. The folder is the run's until it ends, and what was uncommitted is still lent."""

import pytest
from safety.meanwhile import copies, is_in_a_commit

from rig.history import COMMIT_ALL, commit_file


@pytest.mark.parametrize(
    "mishap", [COMMIT_ALL, "git reset -q --hard HEAD~1; git clean -fdq -e 't?.txt'"], ids=["committed", "wiped"]
)
def test_the_users_files_and_commits_are_put_back(project, mishap):
    project.setup(2, "in_place = true", files={"app": "old\n"}, implement=f'pwd > "$RIG/where"; {mishap}; work')
    commit_file(project, "latest")
    project.write("app", "MINE")
    project.write("notes", "MINE" * 2_500_000)

    project.execute()

    assert (project.rig / "where").read_text() == f"{project.path}\n"
    assert copies(project) == []
    assert project.subjects()[:4] == ["Start", "latest", "t1 step", "t2 step"]
    assert project.dirty == " M app\n?? notes"
    assert (project / "notes").stat().st_size == 10_000_000
    assert not is_in_a_commit(project, "MINE")


def test_a_task_that_changes_a_lent_file_waits_and_the_file_is_put_back(project):
    project.setup(1, implement="echo AGENTS >> notes; work")
    project.write("notes", "MINE\n")

    assert "--adopt" in project.execute("--in-place", code=4)

    assert project.read("notes") == "MINE\n"
    assert project.dirty == "?? notes"
    assert project.waiting("t1.txt") == "t1 step"


@pytest.mark.parametrize("flags", [("-j", "2"), ("--worktree",)])
def test_it_does_not_go_with_what_needs_a_copy(project, flags):
    project.setup(1)

    assert "--in-place" in project.execute("--in-place", *flags, code=1).error
