"""Caps on what a run may use."""

import time

import pytest

from rig.project import until

WORK_THEN_HOLD = """
    work
    hold worked
"""


@pytest.mark.parametrize(
    ("flag", "three_calls"), [("--max-cost", "0.75"), ("--max-tokens", "3000")], ids=["cost", "tokens"]
)
def test_a_budget_stops_between_calls_and_the_run_resumes(project, flag, three_calls):
    project.setup(3, claude=True)

    ran = project.execute(flag, three_calls, code=4)

    assert len(project.calls) == 3
    assert "Status: incomplete" in ran
    assert flag in ran
    project.execute()


def test_the_time_budget_lets_the_task_in_hand_finish(project):
    project.setup(2, implement=WORK_THEN_HOLD)
    run = project.start("execute", "plan.md", "--max-time", "2s")

    project.reached("worked")
    started_at = project.events("start")[0]["t"]
    until(lambda: time.time() > started_at + 2.1)
    project.go("worked")

    assert "--max-time" in run.finish()
    assert project.status()["tasks"]["done"] == 1
