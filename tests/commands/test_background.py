"""Runs that are left unattended: launching them, finding them again, and capping their logs and checks."""

import json
import os

import pytest

from rig.project import alive, start_time, until
from rig.scripts import HOLD_THEN_WORK
from rig.terminal import Terminal


def test_a_background_run_can_be_followed_from_launch_to_verdict(project):
    project.setup(2, implement=HOLD_THEN_WORK)
    assert project.ok("status", "plan.md").out.endswith("State: not started\n")

    pid = project.launch("execute", "plan.md", "-b")
    assert project.status()["pid"] == pid

    project.reached("working")
    assert f"State: running (pid {pid})\nTask: t1 step\nPhase: implement" in project.ok("status").out
    assert project.read("plan.pid").split() == [str(pid), *start_time(pid, "UTC").split()]
    assert project.run("execute", "plan.md").error == f"A wiggum run is already active for plan.md (pid {pid})."

    watch = project.start("watch")
    until(lambda: "task: t1 step" in watch.text)
    project.go("working")
    watched = watch.finish()
    assert watched.code == 0
    assert "Task: t2 step" in watched
    assert "Run finished. Status: complete" in watched

    assert "\nStatus: complete\n" in project.read("plan.out")
    assert not (project / "plan.pid").exists()
    assert project.dirty == ""


def test_a_background_run_survives_its_terminal_and_process_group(project):
    launch_and_stay = """
        wiggum execute plan.md --background
        sleep 999
    """
    project.setup(1, implement=HOLD_THEN_WORK)
    project.wiggum = ["bash", "-c"]  # The terminal runs a shell in wiggum's place.
    terminal = Terminal(project, launch_and_stay)
    project.reached("working")

    os.close(terminal.fd)  # This hangs up on the shell.
    terminal.process.wait()
    project.go("working")

    assert project.shell("wiggum watch plan.md").code == 0


def test_the_launcher_fails_with_a_preflight_error(project):
    project.setup(1)

    ran = project.run("execute", "plan.md", "-b", "--agent", "codex")

    assert "not installed" in ran.error
    assert not (project / "plan.pid").exists()


def test_of_ten_simultaneous_launches_exactly_one_runs(project):
    project.setup(1, implement=HOLD_THEN_WORK)

    launches = [project.start("execute", "plan.md", "--background") for _ in range(10)]

    codes = [launch.finish().code for launch in launches]
    assert codes.count(0) == 1
    assert codes.count(1) == 9
    assert len(project.events("start")) == 1


def test_a_run_that_makes_no_progress_appears_blocked(project):
    do_nothing_then_hold = """
        if ! once first; then
            hold second-attempt
        fi
    """
    project.setup(1, implement=do_nothing_then_hold)
    project.start("execute", "plan.md")
    project.reached("second-attempt")

    assert "State: running but appears blocked (pid " in project.ok("status")


@pytest.mark.parametrize("reader", ["proc", "ps"])
def test_a_run_is_recognised_under_another_zone_and_locale(project, reader):
    in_japan = {"WIGGUM_PROCESS_READER": reader, "TZ": "JST-9"}
    elsewhere = {"WIGGUM_PROCESS_READER": reader, "TZ": "PST8", "LC_ALL": "de_DE.UTF-8"}
    project.setup(1, implement=HOLD_THEN_WORK)
    pid = project.launch("execute", "plan.md", "-b", env=in_japan)
    agent = project.reached("working")

    runs = json.loads(project.ok("top", "--json", env=elsewhere, cwd=project.home).out)
    assert runs[0]["pid"] == pid

    project.ok("kill", env=elsewhere)
    assert not alive(pid)
    assert not alive(agent)


def test_max_verify_jobs_holds_across_projects(make_project):
    first = make_project("first")
    second = make_project("second")
    verifying = first.rig / "verifying"
    go = first.rig / "go"
    first.setup(1, "max_verify_jobs = 1", f"verify = touch {verifying}; until test -e {go}; do sleep .02; done")
    second.setup(1, "max_verify_jobs = 1", "verify = true")

    first_run = first.start("execute", "plan.md")
    until(verifying.exists)
    second_run = second.start("execute", "plan.md")
    until(lambda: second.status()["state"] == "waiting for a verification slot")
    go.touch()

    assert first_run.finish().code == 0
    assert second_run.finish().code == 0


def test_the_log_is_capped(project):
    project.setup(1)
    log = project.write("plan.log", "old line\n" * 700_000)

    project.execute()

    assert log.stat().st_size < 3_000_000
    assert "finished (complete)" in project.read("plan.log")


def test_a_plan_outside_the_project_is_found_from_any_directory(project):
    project.setup(None, implement=HOLD_THEN_WORK)
    plan = project.write("../plans/x.md", "- [ ] a one\n")
    project.start("execute", plan)
    project.reached("working")

    assert project.status("x.md", cwd=plan.parent)["task"] == "a one"

    project.ok("kill", "x.md", cwd=plan.parent)
    assert project.status("x.md", cwd=plan.parent)["status"] == "killed"


def test_a_launch_works_with_closed_streams(project):
    project.setup(1)

    assert project.shell("wiggum execute plan.md -b <&- >&- 2>&-").code == 0

    assert project.shell("wiggum watch plan.md").code == 0
