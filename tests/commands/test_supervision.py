"""Background runs, schedules, status, watch, kill and steering."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from rig.project import alive, until
from rig.terminal import Terminal

HOLDS = "once a && hold a; work"


def launched(project, *args, **options):
    return int(re.search(r"  pid:     (\d+)", project.ok(*args, **options).err)[1])


@pytest.fixture
def stranger():
    process = subprocess.Popen(["sleep", "999"])
    yield process
    process.kill()
    process.wait()


def lstart(pid, **env):
    return subprocess.check_output(["ps", "-o", "lstart=", "-p", str(pid)], env={"PATH": os.defpath, **env}, text=True)


def test_a_background_run_from_launch_to_verdict(project):
    project.setup(2, implement=HOLDS)
    assert project.ok("status", "plan.md").out.endswith("State: not started\n")
    pid = launched(project, "execute", "plan.md", "-b")
    assert project.status()["pid"] == pid
    project.reached("a")
    assert f"State: running (pid {pid})\nTask: t1 step\nPhase: implement" in project.ok("status").out
    assert project.read("plan.pid").split() == [str(pid), *lstart(pid, TZ="UTC").split()]
    assert project.run("execute", "plan.md").error == f"A wiggum run is already active for plan.md (pid {pid})."
    watch = project.start("watch")
    until(lambda: "task: t1 step" in watch.text)
    project.go("a")
    ran = watch.finish()
    assert ran.code == 0 and "Task: t2 step" in ran and "Run finished. Status: complete" in ran
    assert "\nStatus: complete\n" in project.read("plan.out") and not (project / "plan.pid").exists()
    assert project.dirty == ""


def test_a_background_run_survives_its_terminal_and_process_group(project):
    project.setup(1, implement=HOLDS).wiggum = ["bash", "-c"]
    terminal = Terminal(project, "wiggum execute plan.md --background; sleep 999")
    project.reached("a")
    os.close(terminal.fd)
    terminal.process.wait()
    project.go("a")
    assert project.shell("wiggum watch plan.md").code == 0


def test_the_launcher_fails_with_a_preflight_error(project):
    assert "not installed" in project.setup(1).run("execute", "plan.md", "-b", "--agent", "codex").error
    assert not (project / "plan.pid").exists()


def test_of_ten_simultaneous_launches_exactly_one_runs(project):
    project.setup(1, implement=HOLDS)
    launches = [project.start("execute", "plan.md", "--background") for _ in range(10)]
    assert sorted(launch.finish().code for launch in launches) == [0] + [1] * 9
    assert len(project.events("start")) == 1


def test_kill_leaves_no_descendant(project):
    project.setup(1, implement='set -m; (trap "" TERM; hold deaf) & hold a')
    pids = [launched(project, "execute", "plan.md", "-b"), project.reached("a"), project.reached("deaf")]
    watch = project.start("watch", "plan.md")
    until(lambda: "Watching" in watch.text)
    project.ok("kill")
    assert not any(map(alive, pids)) and "State: finished: killed" in project.ok("status", "plan.md")
    assert watch.finish().code == 4
    assert "nothing to kill" in project.run("kill", "plan.md").error


def test_kill_stops_the_orphans_of_a_run_that_died(project):
    run = project.setup(1, implement=HOLDS).start("execute", "plan.md")
    orphan = project.reached("a")
    run.finish(signal.SIGKILL)
    assert project.run("watch", "plan.md").code == 4
    project.ok("kill", "plan.md")
    assert not alive(orphan)
    project.execute()


def test_watch_exit_codes_and_heartbeat(project):
    project.setup(1, implement=HOLDS)
    assert "nothing to watch" in project.run("watch", "plan.md").error
    launched(project, "execute", "plan.md", "-b")
    project.reached("a")
    ran = project.run("watch", "--timeout", "0.6", "--heartbeat", "0.2", "--tail", "0", "--poll-interval", "5")
    assert ran.code == 6 and ran.out == "" and "0/1 tasks done, on: t1 step, no new output" in ran.err
    ran = project.run("watch", "--timeout", "0.1", "--kill-on-timeout", "--tail", "1")
    assert ran.code == 4 and ran.out == "Task: t1 step\n" and "Status: killed (timeout)" in ran


def test_an_old_verdict_does_not_cover_new_tasks(project):
    project.setup(1).execute()
    project.ok("watch", "plan.md")
    project.write("plan.md", project.read("plan.md") + "- [ ] new\n")
    assert project.run("watch", "plan.md").code == 1


def test_a_run_that_makes_no_progress_appears_blocked(project):
    project.setup(1, implement="once a || hold a").start("execute", "plan.md")
    project.reached("a")
    assert "State: running but appears blocked (pid " in project.ok("status")


@pytest.mark.parametrize("second_line", ["Mon Jan  1 00:00:00 2001\n", ""])
def test_a_stale_pidfile_that_names_a_stranger(project, stranger, second_line):
    os.utime(project.setup(1).write("plan.pid", f"{stranger.pid}\n{second_line}"), (1e9, 1e9))
    assert "State: not running" in project.ok("status", "plan.md") and "not running" in project.ok("top")
    project.ok("kill", "plan.md")
    assert stranger.poll() is None and not (project / "plan.pid").exists()


@pytest.mark.parametrize("lines", [1, 2])
def test_pidfiles_of_the_bash_tool(project, stranger, lines):
    env = {"TZ": "JST-9"}
    project.setup(1).write("plan.pid", f"{stranger.pid}\n" + lstart(stranger.pid, **env) * (lines == 2))
    project.write("plan.out", "Status: complete\n=== WIGGUM EXECUTE MODE ===\nworking\n")
    assert f"running (pid {stranger.pid})" in project.ok("status", "plan.md", env=env)
    assert "already active" in project.run("execute", "plan.md", env=env).error
    assert ("cannot verify" in project.ok("kill", "plan.md", env=env)) == (lines == 1)
    assert stranger.wait(10) == -signal.SIGTERM


def test_a_bash_run_with_a_verdict_is_over_whatever_its_pid(project, stranger):
    project.setup(1).write("plan.pid", f"{stranger.pid}\n")
    project.write("plan.out", "Status: stalled\n")
    assert "finished: stalled" in project.ok("status", "plan.md")
    project.ok("kill", "plan.md")
    assert stranger.poll() is None


@pytest.mark.parametrize("reader", ["proc", "ps"])
def test_a_run_is_recognised_under_another_zone_and_locale(project, reader):
    env = {"WIGGUM_PROCESS_READER": reader}
    pid = launched(project.setup(1, implement=HOLDS), "execute", "plan.md", "-b", env={**env, "TZ": "JST-9"})
    agent, other = project.reached("a"), {**env, "TZ": "PST8", "LC_ALL": "de_DE.UTF-8"}
    assert json.loads(project.ok("top", "--json", env=other, cwd=project.home).out)[0]["pid"] == pid
    project.ok("kill", env=other)
    assert not alive(pid) and not alive(agent)


def test_a_schedule_fires_and_watch_waits_for_it(project):
    at = int(time.time()) + 3
    launched(project.setup(1), "execute", "plan.md", "--at", f"@{at}")
    project.ok("watch", "plan.md")
    assert project.events("start")[0]["t"] >= at and not (project / "plan.scheduled").exists()


def test_a_schedule_is_shown_cancelled_or_missed(project):
    pid = launched(project.setup(1), "execute", "plan.md", "--at", "+90m", "--background")
    assert re.search(r"State: scheduled for \d\d:\d\d:\d\d \w+ \(in 1h 29m\)", project.ok("status").out)
    assert (project / "plan.scheduled").exists() and "scheduled for" in project.ok("top") and project.dirty == ""
    assert "Cancelling" in project.ok("kill", "plan.md")
    assert not alive(pid) and project.status()["state"] == "not started"
    os.kill(
        launched(
            project, "execute", "plan.md", "--at", time.strftime("%Y-%m-%d %H:%M", time.gmtime(time.time() + 2e5))
        ),
        15,
    )
    until(lambda: project.status()["state"].startswith("missed: was scheduled for "))
    launched(project, "execute", "plan.md", "--at", "+1h")
    assert project.calls == []


@pytest.mark.parametrize("when", ["", "1am", "+90", "@1", "25:00", "2027-02-30 01:00"])
def test_a_bad_time_schedules_nothing(project, when):
    assert f"invalid --at '{when}'" in project.setup(1).run("execute", "plan.md", "--at", when).error


def test_a_note_sent_during_a_call_reaches_the_next_prompt_once(project):
    run = project.setup(3, implement=HOLDS).start("execute", "plan.md")
    project.reached("a")
    project.ok("note", "use {{plan}} $(here)")
    project.ok("note", "plan.md", "and this")
    project.go("a")
    assert run.finish().code == 0
    assert ["use {{plan}} $(here)\n\nand this" in it for it in project.prompts("implement")] == [False, True, False]


def test_pause_holds_after_the_task_and_the_user_may_edit_anything(project):
    run = project.setup(3, implement=HOLDS).start("execute", "plan.md")
    project.reached("a")
    project.ok("pause")
    project.go("a")
    until(lambda: project.status()["state"] == "paused")
    project.write("plan.md", project.read("plan.md").replace("- [ ] t2 step\n", ""))
    project.write("mine", "x")
    project.ok("resume")
    ran = run.finish()
    assert ran.code == 0 and "Guard" not in ran and not (project / "t2.txt").exists() and project.dirty == "?? mine"


def test_a_limit_wait_shows_and_resume_cuts_it_short(project):
    run = project.setup(1, claude=True, implement="once a && limit 3600; work").start("execute", "plan.md")
    until(lambda: project.events("wait"))
    assert re.search(r"State: waiting for usage limit until \d\d:\d\d", project.ok("status").out)
    project.ok("resume")
    assert run.finish().code == 0


def test_notify_hears_of_blocks_and_endings_and_cannot_harm_the_run(project):
    project.setup(1, 'notify = cat >> "$RIG/heard"; exit 9', implement="echo '<blocked>$(why)</blocked>'")
    assert "notify command exited with code 9" in project.execute(code=4)
    heard = {event["type"]: event for event in map(json.loads, (project.rig / "heard").read_text().splitlines())}
    assert heard["blocked"]["reason"] == "$(why)" and heard["end"]["status"] == "stalled"


def test_a_hanging_notify_does_not_hold_the_run(project):
    project.setup(
        1, 'notify = once() { mkdir "$RIG/n"; }; once && sleep 999', claude=True, implement="once a && limit 1; work"
    )
    launched(project, "execute", "plan.md", "-b")
    project.ok("watch", "plan.md")
    assert "notify command was stopped" not in project.read("plan.out")


def test_max_verify_jobs_holds_across_projects(make_project):
    first, second = make_project("first"), make_project("second")
    first.setup(
        1, "max_verify_jobs = 1", f"verify = touch {first.rig}/in; until test -e {first.rig}/go; do sleep .02; done"
    )
    runs = [first.start("execute", "plan.md")]
    until((first.rig / "in").exists)
    runs.append(second.setup(1, "max_verify_jobs = 1", "verify = true").start("execute", "plan.md"))
    until(lambda: second.status()["state"] == "waiting for a verification slot")
    (first.rig / "go").touch()
    assert [run.finish().code for run in runs] == [0, 0]


def test_the_log_is_capped(project):
    project.setup(1).write("plan.log", "old line\n" * 700_000)
    project.execute()
    assert (project / "plan.log").stat().st_size < 3_000_000 and "finished (complete)" in project.read("plan.log")


def test_a_plan_outside_the_project_is_found_from_any_directory(project):
    plan = project.setup(None, implement=HOLDS).write("../plans/x.md", "- [ ] a one\n")
    project.start("execute", plan)
    project.reached("a")
    assert project.status("x.md", cwd=plan.parent)["task"] == "a one"
    project.ok("kill", "x.md", cwd=plan.parent)
    assert project.status("x.md", cwd=plan.parent)["status"] == "killed"


def test_a_run_can_be_killed_after_its_project_is_deleted(project):
    pid = launched(project.setup(1, implement=HOLDS), "execute", "plan.md", "-b")
    agent = project.reached("a")
    shutil.rmtree(project.path)
    assert "1 run active" in project.ok("top", cwd=project.home)
    project.ok("kill", pid, cwd=project.home)
    assert not alive(pid) and not alive(agent)


def test_a_later_run_of_the_bash_tool_has_the_last_word(project):
    project.setup(1).execute()
    project.write("plan.pid", "4194000\n")
    os.utime(project.write("plan.out", "Status: stalled\n"), (time.time() + 1,) * 2)
    assert project.run("watch", "plan.md").code == 4


def test_a_launch_with_closed_streams(project):
    assert project.setup(1).shell("wiggum execute plan.md -b <&- >&- 2>&- && wiggum watch plan.md").code == 0
