"""A run keeps a Mac awake for as long as it can get on by itself."""

import pytest

from rig import mac
from rig.project import alive, until
from rig.scripts import HOLD_THEN_WORK


@pytest.fixture
def project(project):
    return mac.imitate(project)


def holds(project):
    """The arguments of each `caffeinate` that is running."""
    calls = [line.split(maxsplit=1) for line in (project.rig / "caffeinate").read_text().splitlines()]
    return [arguments for pid, arguments in calls if alive(pid)]


def test_it_is_awake_at_work_and_may_sleep_in_a_pause(project):
    project.setup(2, implement='hold "${WIGGUM_TASK%% *}"; work')
    run = project.start("execute", "plan.md")
    project.reached("t1")
    assert until(lambda: holds(project)) == [f"-i -w {run.pid}"]

    project.ok("pause")
    project.go("t1")
    until(lambda: project.events("wait"))
    until(lambda: not holds(project))

    project.ok("resume")
    project.reached("t2")
    assert until(lambda: holds(project)) == [f"-i -w {run.pid}"]

    project.go("t2")
    assert run.finish().code == 0
    assert not holds(project)


def test_it_is_awake_for_a_run_tonight_but_not_for_one_next_week(project):
    project.setup(1, implement=HOLD_THEN_WORK, files={"later.md": "- [ ] a step\n"})
    project.launch("execute", "later.md", "--at", "+7d")
    tonight = project.launch("execute", "plan.md", "--at", "+8h")

    assert until(lambda: holds(project)) == [f"-i -w {tonight}"]

    project.ok("kill", "plan.md")
    assert not holds(project)


def test_allow_sleep_leaves_it_alone(project):
    project.setup(1)

    project.execute("--allow-sleep")

    assert (project.rig / "caffeinate").read_text() == ""
