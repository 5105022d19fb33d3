"""Background runs, schedules, status, watch, kill and steering."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from rig.project import alive, start_time, until
from rig.scripts import HOLD_THEN_WORK, limit_then_work
from rig.terminal import Terminal


@pytest.fixture
def stranger():
    """A live process that is no run of this wiggum."""
    process = subprocess.Popen(["sleep", "999"])
    yield process
    process.kill()
    process.wait()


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


def test_kill_leaves_no_descendant(project):
    start_a_child_that_ignores_term = """
        set -m  # The child gets a process group of its own.
        (
            trap "" TERM
            hold deaf
        ) &
        hold working
    """
    project.setup(1, implement=start_a_child_that_ignores_term)
    run = project.launch("execute", "plan.md", "-b")
    agent = project.reached("working")
    child = project.reached("deaf")
    watch = project.start("watch", "plan.md")
    until(lambda: "Watching" in watch.text)

    project.ok("kill")

    assert not alive(run)
    assert not alive(agent)
    assert not alive(child)
    assert "State: finished: killed" in project.ok("status", "plan.md")
    assert watch.finish().code == 4
    assert "nothing to kill" in project.run("kill", "plan.md").error


def test_kill_stops_the_orphans_of_a_run_that_died(project):
    project.setup(1, implement=HOLD_THEN_WORK)
    run = project.start("execute", "plan.md")
    orphan = project.reached("working")
    run.finish(signal.SIGKILL)
    assert project.run("watch", "plan.md").code == 4

    project.ok("kill", "plan.md")

    assert not alive(orphan)
    project.execute()


def test_watch_refuses_a_plan_that_never_ran(project):
    project.setup(1)

    assert "nothing to watch" in project.run("watch", "plan.md").error


def test_watch_gives_heartbeats_until_its_timeout_and_kills_only_if_asked(project):
    project.setup(1, implement=HOLD_THEN_WORK)
    project.launch("execute", "plan.md", "-b")
    project.reached("working")

    ran = project.run("watch", "--timeout", "0.6", "--heartbeat", "0.2", "--tail", "0", "--poll-interval", "5")
    assert ran.code == 6
    assert ran.out == ""
    assert "0/1 tasks done, on: t1 step, no new output" in ran.err

    ran = project.run("watch", "--timeout", "0.1", "--kill-on-timeout", "--tail", "1")
    assert ran.code == 4
    assert ran.out == "Task: t1 step\n"
    assert "Status: killed (timeout)" in ran


def test_an_old_verdict_does_not_cover_new_tasks(project):
    project.setup(1)
    project.execute()
    project.ok("watch", "plan.md")

    project.write("plan.md", project.read("plan.md") + "- [ ] new\n")

    assert project.run("watch", "plan.md").code == 1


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


@pytest.mark.parametrize("second_line", ["Mon Jan  1 00:00:00 2001\n", ""], ids=["other start time", "no start time"])
def test_a_stale_pidfile_that_names_a_stranger_gets_nobody_killed(project, stranger, second_line):
    project.setup(1)
    pidfile = project.write("plan.pid", f"{stranger.pid}\n{second_line}")
    long_ago = 1e9
    os.utime(pidfile, (long_ago, long_ago))

    assert "State: not running" in project.ok("status", "plan.md")
    assert "not running" in project.ok("top")

    project.ok("kill", "plan.md")
    assert stranger.poll() is None
    assert not pidfile.exists()


@pytest.mark.parametrize("has_start_time", [False, True], ids=["pid alone", "pid and start time"])
def test_a_live_run_of_the_bash_tool_is_recognised_by_its_pidfile(project, stranger, has_start_time):
    env = {"TZ": "JST-9"}  # The bash tool wrote the start time in the local zone.
    pidfile = f"{stranger.pid}\n"
    if has_start_time:
        pidfile += start_time(stranger.pid, env["TZ"])
    project.setup(1)
    project.write("plan.pid", pidfile)
    project.write("plan.out", "Status: complete\n=== WIGGUM EXECUTE MODE ===\nworking\n")  # an old verdict, a new run

    assert f"running (pid {stranger.pid})" in project.ok("status", "plan.md", env=env)
    assert "already active" in project.run("execute", "plan.md", env=env).error

    ran = project.ok("kill", "plan.md", env=env)
    if has_start_time:
        assert "cannot verify" not in ran
    else:
        assert "cannot verify" in ran
    assert stranger.wait(10) == -signal.SIGTERM


def test_a_bash_run_with_a_verdict_is_over_whatever_its_pid(project, stranger):
    project.setup(1)
    project.write("plan.pid", f"{stranger.pid}\n")
    project.write("plan.out", "Status: stalled\n")

    assert "finished: stalled" in project.ok("status", "plan.md")

    project.ok("kill", "plan.md")
    assert stranger.poll() is None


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


def test_a_note_sent_during_a_call_reaches_the_next_prompt_once(project):
    project.setup(3, implement=HOLD_THEN_WORK)
    run = project.start("execute", "plan.md")
    project.reached("working")

    project.ok("note", "use {{plan}} $(here)")
    project.ok("note", "plan.md", "and this")
    project.go("working")

    assert run.finish().code == 0
    notes = "use {{plan}} $(here)\n\nand this"
    first, second, third = project.prompts("implement")
    assert notes not in first
    assert notes in second
    assert notes not in third


def test_pause_holds_after_the_task_and_the_user_may_edit_anything(project):
    project.setup(3, implement=HOLD_THEN_WORK)
    run = project.start("execute", "plan.md")
    project.reached("working")
    project.ok("pause")
    project.go("working")
    until(lambda: project.status()["state"] == "paused")

    project.write("plan.md", project.read("plan.md").replace("- [ ] t2 step\n", ""))
    project.write("mine", "x")
    project.ok("resume")

    ran = run.finish()
    assert ran.code == 0
    assert "Guard" not in ran
    assert not (project / "t2.txt").exists()
    assert project.dirty == "?? mine"


def test_a_limit_wait_shows_and_resume_cuts_it_short(project):
    project.setup(1, claude=True, implement=limit_then_work(3600))
    run = project.start("execute", "plan.md")

    until(lambda: project.events("wait"))
    assert re.search(r"State: waiting for usage limit until \d\d:\d\d", project.ok("status").out)

    project.ok("resume")
    assert run.finish().code == 0


def test_notify_hears_of_blocks_and_endings_and_cannot_harm_the_run(project):
    record_and_fail = 'notify = cat >> "$RIG/heard"; exit 9'
    project.setup(1, record_and_fail, implement="echo '<blocked>$(why)</blocked>'")

    ran = project.execute(code=4)

    assert "notify command exited with code 9" in ran
    events = [json.loads(line) for line in (project.rig / "heard").read_text().splitlines()]
    heard = {event["type"]: event for event in events}
    assert heard["blocked"]["reason"] == "$(why)"
    assert heard["end"]["status"] == "stalled"


def test_a_hanging_notify_does_not_hold_the_run(project):
    # The first event that it hears of is the wait for the limit.
    hang_the_first_time = 'notify = mkdir "$RIG/notified" && sleep 999'
    project.setup(1, hang_the_first_time, claude=True, implement=limit_then_work(1))

    project.launch("execute", "plan.md", "-b")
    project.ok("watch", "plan.md")

    assert "notify command was stopped" not in project.read("plan.out")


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


def test_a_run_can_be_killed_after_its_project_is_deleted(project):
    project.setup(1, implement=HOLD_THEN_WORK)
    pid = project.launch("execute", "plan.md", "-b")
    agent = project.reached("working")

    shutil.rmtree(project.path)
    assert "1 run active" in project.ok("top", cwd=project.home)

    project.ok("kill", pid, cwd=project.home)
    assert not alive(pid)
    assert not alive(agent)


def test_a_later_run_of_the_bash_tool_has_the_last_word(project):
    project.setup(1)
    project.execute()

    project.write("plan.pid", "4194000\n")
    output = project.write("plan.out", "Status: stalled\n")
    later = time.time() + 1
    os.utime(output, (later, later))

    assert project.run("watch", "plan.md").code == 4


def test_a_launch_works_with_closed_streams(project):
    project.setup(1)

    assert project.shell("wiggum execute plan.md -b <&- >&- 2>&-").code == 0

    assert project.shell("wiggum watch plan.md").code == 0
