"""Limits, outages, timeouts and budgets."""

import os
import re
import shutil
import subprocess
import time

import pytest

from rig.project import ROOT, alive, until
from rig.scripts import limit_then_work

WORK_THEN_HOLD = """
    work
    hold worked
"""


def test_a_usage_limit_costs_one_wait_and_no_iteration(project):
    project.setup(1, claude=True, implement=limit_then_work(3))

    ran = project.execute("--max-iterations", "1")

    (wait,) = project.events("wait")
    (woke,) = project.events("woke")
    assert wait["until"] > wait["t"] + 2
    assert woke["t"] >= wait["until"]
    assert re.search(r"Waiting for usage limit until \d\d:\d\d", ran.text)


def test_a_fallback_takes_over_with_no_wait(project):
    only_the_fallback_works = """
        if [[ $* != *other* ]]; then
            limit 3600
        fi
        work
    """
    project.setup(2, claude=True, implement=only_the_fallback_works)

    project.execute("--fallback", "claude:other")

    assert project.events("wait") == []
    assert project.phases.count("implement") == 3


def test_the_first_agent_returns_after_its_reset(project):
    short_limit_and_slow_fallback = """
        if once first; then
            limit 1
        fi
        if [[ $* == *other* ]]; then
            hold fallback
        fi
        work
    """
    project.setup(2, claude=True, implement=short_limit_and_slow_fallback)
    run = project.start("execute", "plan.md", "--fallback", "claude:other")

    project.reached("fallback")
    limited_at = project.events("called")[1]["t"]
    until(lambda: time.time() > limited_at + 2.1)
    project.go("fallback")

    assert run.finish().code == 0
    assert "other" not in project.argv(4)  # The calls: sync, t1 at the limit, t1 by the fallback, t2.


def test_a_hopeless_wait_ends_at_max_wait(project):
    project.setup(1, claude=True, implement="limit 90000")

    ran = project.execute(code=4)

    assert "past max_wait (12h 0m)" in ran
    assert (project / "plan_summary.md").exists()


def test_talk_of_rate_limits_causes_no_wait(project):
    talk_of_limits = """
        work
        echo '{"type":"user","message":{"content":[{"type":"tool_result","content":"429 rate_limit_error"}]}}'
        reply 'Usage limit reached, 429'
    """
    project.setup(1, claude=True, implement=talk_of_limits)

    project.execute()

    assert project.events("wait") == []


def test_not_being_logged_in_costs_one_call(project):
    project.setup(5, claude=True, sync="fail authentication_failed 'Not logged in'")

    ran = project.execute(code=4)

    assert len(project.calls) == 1
    assert "Status: failed" in ran
    assert "/login" in ran


def test_outages_are_retried_a_bounded_number_of_times(project):
    project.setup(1, "max_agent_retries = 2", claude=True, implement="fail server_error 'API Error: 500'")
    assert "failed 3 times: API Error: 500" in project.execute(code=4)

    # A retry costs no iteration.
    fail_once = """
        if once first; then
            fail server_error
        fi
        work
    """
    project.agent(fail_once, claude=True)
    project.execute("--max-iterations", "1")


def test_an_overflow_is_tried_once_more_in_a_fresh_session_with_the_task(project):
    overflow_when_resumed = """
        if [[ $* == *--resume* ]]; then
            fail invalid_request 'Prompt is too long'
        fi
        touch fixed
    """
    project.setup("- [ ] a one\n  Check: `test -f fixed`\n", claude=True, fix=overflow_when_resumed)

    project.execute()

    resumed, fresh = project.prompts("fix")
    assert "a one" not in resumed
    assert "a one" in fresh


def test_a_crashing_agents_error_is_shown(project):
    crash = """
        echo segfault in libfoo >&2
        exit 139
    """
    project.setup(1, implement=crash)

    assert "segfault in libfoo" in project.execute(code=4)


def test_a_silent_agent_is_stopped_and_its_work_is_checked(project):
    project.setup(1, implement=WORK_THEN_HOLD)

    ran = project.execute("--idle-timeout", "1s")

    assert "idle timeout" in ran
    assert not alive(project.reached("worked"))
    assert "t1.txt" in project.ever_committed()


def test_a_talkative_agent_meets_the_agent_timeout(project):
    talk_forever = """
        work
        while :; do
            echo busy
            sleep 0.05
        done
    """
    project.setup(1, implement=talk_forever)

    assert "agent timeout" in project.execute("--agent-timeout", "1s")


def test_retry_chatter_is_not_progress(project):
    retry_forever_at_first = """
        if once first; then
            while :; do
                echo '{"type":"system","subtype":"api_retry","error":"server_error","error_status":500}'
                sleep 0.2
            done
        fi
        work
    """
    project.setup(1, claude=True, implement=retry_forever_at_first)

    # Only the idle timeout can end the first call.
    project.execute("--idle-timeout", "1s", "--max-iterations", "1")


def test_a_hung_check_counts_as_a_failure(project):
    hanging_step = 'verify = test ! -e hang || { sleep 999 & echo $! > "$RIG/hung"; wait; }'
    make_it_hang = """
        work
        touch hang
    """
    project.setup(1, hanging_step, implement=make_it_hang, fix="rm hang")

    project.execute("--verify-timeout", "1s")

    assert "timed out" in project.prompts("fix")[0]
    assert not alive(project.pid_in("hung"))


def test_a_grandchild_that_holds_the_pipe_does_not_hold_the_run(project):
    leave_a_child = """
        work
        sleep 999 &
        echo $! > "$RIG/child"
    """
    project.setup(1, "verify = sleep 999 &", implement=leave_a_child)

    project.execute()

    assert not alive(project.pid_in("child"))


def test_an_agent_that_lingers_after_its_result_is_stopped(project):
    linger = """
        work
        LINGER=1 reply
        hold lingering
    """
    project.setup(1, claude=True, implement=linger)

    project.execute()

    assert not alive(project.reached("lingering"))
    assert project.phases.count("implement") == 1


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


def test_waiting_for_a_job_is_no_stall(project):
    start_a_job_then_tick = """
        if once first; then
            (
                hold job
                touch result
            ) > /dev/null 2>&1 &
            echo "<wait>$!</wait>"
        else
            tick
        fi
    """
    project.setup("- [ ] train it\n  Check: `test -f result`\n", implement=start_a_job_then_tick)

    run = project.start("execute", "plan.md", "--max-iterations", "1")
    until(lambda: project.events("wait"))
    assert project.status()["state"].startswith("waiting for process")

    project.go("job")
    assert run.finish().code == 0
    assert "result" in project.ever_committed()


def test_a_detached_job_is_named_and_left_for_kill(project):
    detach_a_job = """
        work
        set -m  # The job gets a process group of its own.
        sleep 999 > /dev/null 2>&1 &
        echo $! > "$RIG/job"
    """
    project.setup(1, implement=detach_a_job)

    ran = project.execute()
    job = project.pid_in("job")
    assert alive(job)
    assert str(job) in ran

    project.ok("kill", "plan.md")
    assert not alive(job)
    assert project.status()["status"] == "complete"


def test_the_sandbox_wraps_every_call_and_check(project):
    # The task's check, the verify step and the agent each succeed only inside the sandbox.
    plan = '- [ ] a one\n  Check: `test "$BOX" = "in side"`\n'
    work_if_boxed = """
        if test -n "$BOX"; then
            work
        fi
    """
    project.setup(plan, "sandbox = env BOX='in side'", 'verify = test -n "$BOX"', implement=work_if_boxed)

    project.execute()


def bubblewrap_works():
    if not shutil.which("bwrap"):
        return False
    return subprocess.run(["bwrap", "--bind", "/", "/", "true"], capture_output=True).returncode == 0


def test_the_manuals_bubblewrap_recipe_confines_writes(project):
    if not bubblewrap_works():
        pytest.skip("needs bubblewrap")
    manual = project.ok("help", "proof").out
    recipe = re.search(r"sandbox = bwrap.*", manual)[0]
    # The recipe binds Claude Code's own files, and the scripted agent needs the rig's.
    for name in (".claude", ".claude.json"):
        (project.home / name).mkdir()
    recipe += f" --bind '{project.rig}' '{project.rig}'"
    program_folders = [os.path.realpath(folder) for folder in project.env["PATH"].split(":")]
    for folder in (ROOT, *program_folders):
        recipe += f" --ro-bind '{folder}' '{folder}'"
    write_to_home = """
        touch ~/escaped
        work
    """
    project.setup(1, recipe, implement=write_to_home)

    project.execute()

    assert not (project.home / "escaped").exists()
    assert "t1.txt" in project.ever_committed()
