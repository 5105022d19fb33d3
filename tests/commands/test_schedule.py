"""Runs that start later, with --at."""

import os
import re
import signal
import time

import pytest

from rig.project import alive, until


def test_a_schedule_fires_and_watch_waits_for_it(project):
    project.setup(1)
    soon = int(time.time()) + 3

    project.launch("execute", "plan.md", "--at", f"@{soon}")
    project.ok("watch", "plan.md")

    assert project.events("start")[0]["t"] >= soon
    assert not (project / "plan.scheduled").exists()


def test_a_schedule_is_shown_cancelled_or_missed(project):
    project.setup(1)

    pid = project.launch("execute", "plan.md", "--at", "+90m", "--background")
    assert re.search(r"State: scheduled for \d\d:\d\d:\d\d \w+ \(in 1h 29m\)", project.ok("status").out)
    assert (project / "plan.scheduled").exists()
    assert "scheduled for" in project.ok("top")
    assert project.dirty == ""

    assert "Cancelling" in project.ok("kill", "plan.md")
    assert not alive(pid)
    assert project.status()["state"] == "not started"

    # A schedule is missed when something else ends its process, as a shutdown does.
    days_ahead = time.strftime("%Y-%m-%d %H:%M", time.gmtime(time.time() + 200_000))
    pid = project.launch("execute", "plan.md", "--at", days_ahead)
    os.kill(pid, signal.SIGTERM)
    until(lambda: project.status()["state"].startswith("missed: was scheduled for "))

    # It does not stand in the way of a new one.
    project.launch("execute", "plan.md", "--at", "+1h")
    assert project.calls == []


@pytest.mark.parametrize(
    "when",
    [
        pytest.param("", id="empty"),
        pytest.param("1am", id="twelve-hour clock"),
        pytest.param("+90", id="no unit"),
        pytest.param("@1", id="in the past"),
        pytest.param("25:00", id="no such hour"),
        pytest.param("2027-02-30 01:00", id="no such day"),
    ],
)
def test_a_bad_time_schedules_nothing(project, when):
    project.setup(1)

    ran = project.run("execute", "plan.md", "--at", when)

    assert f"invalid --at '{when}'" in ran.error
    assert project.status()["kind"] == "new"
