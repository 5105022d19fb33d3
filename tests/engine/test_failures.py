"""Limits, outages, timeouts and budgets."""

import os
import re
import shutil
import subprocess
import time

import pytest

from rig.project import ROOT, alive, until


def test_a_usage_limit_costs_one_wait_and_no_iteration(project):
    ran = project.setup(1, claude=True, implement="once a && limit 3; work").execute("--max-iterations", "1")
    (wait,), (woke,) = project.events("wait"), project.events("woke")
    assert woke["t"] >= wait["until"] > wait["t"] + 2
    assert re.search(r"Waiting for usage limit until \d\d:\d\d", ran.text)


def test_a_fallback_takes_over_with_no_wait(project):
    script = "[[ $* == *other* ]] || limit 3600; work"
    project.setup(2, claude=True, implement=script).execute("--fallback", "claude:other")
    assert project.events("wait") == [] and project.phases.count("implement") == 3


def test_the_first_agent_returns_after_its_reset(project):
    script = "once a && limit 1; [[ $* != *other* ]] || hold a; work"
    run = project.setup(2, claude=True, implement=script).start("execute", "plan.md", "--fallback", "claude:other")
    project.reached("a")
    failed = project.events("called")[1]["t"]
    until(lambda: time.time() > failed + 2.1)
    project.go("a")
    assert run.finish().code == 0 and "other" not in project.argv(4)


def test_a_hopeless_wait_ends_at_max_wait(project):
    ran = project.setup(1, claude=True, implement="limit 90000").execute(code=4)
    assert "past max_wait (12h 0m)" in ran and (project / "plan_summary.md").exists()


def test_talk_of_rate_limits_causes_no_wait(project):
    result = '{"type":"user","message":{"content":[{"type":"tool_result","content":"429 rate_limit_error"}]}}'
    project.setup(1, claude=True, implement=f"work; echo '{result}'; reply 'Usage limit reached, 429'").execute()
    assert project.events("wait") == []


def test_not_being_logged_in_costs_one_call(project):
    ran = project.setup(5, claude=True, sync="fail authentication_failed 'Not logged in'").execute(code=4)
    assert len(project.calls) == 1 and "Status: failed" in ran and "/login" in ran


def test_outages_are_retried_a_bounded_number_of_times(project):
    project.setup(1, "max_agent_retries = 2", claude=True, implement="fail server_error 'API Error: 500'")
    assert "failed 3 times: API Error: 500" in project.execute(code=4)
    project.agent("once a && fail server_error; work", claude=True)
    project.execute("--max-iterations", "1")


def test_an_overflow_is_tried_once_more_in_a_fresh_session_with_the_task(project):
    fix = "[[ $* != *--resume* ]] || fail invalid_request 'Prompt is too long'; touch fixed"
    project.setup("- [ ] a one\n  Check: `test -f fixed`\n", claude=True, fix=fix).execute()
    resumed, fresh = project.prompts("fix")
    assert "a one" in fresh and "a one" not in resumed


def test_a_crashing_agents_error_is_shown(project):
    assert "segfault in libfoo" in project.setup(1, implement="echo segfault in libfoo >&2; exit 139").execute(code=4)


def test_a_silent_agent_is_stopped_and_its_work_is_checked(project):
    ran = project.setup(1, implement="work; hold a").execute("--idle-timeout", "1s")
    assert "idle timeout" in ran and not alive(project.reached("a")) and "t1.txt" in project.ever_committed()


def test_a_talkative_agent_meets_the_agent_timeout(project):
    project.setup(1, implement="work; while :; do echo busy; sleep 0.05; done")
    assert "agent timeout" in project.execute("--agent-timeout", "1s")


def test_retry_chatter_is_not_progress(project):
    retry = '{"type":"system","subtype":"api_retry","error":"server_error","error_status":500}'
    project.setup(1, claude=True, implement=f"if once a; then while :; do echo '{retry}'; sleep 0.2; done; fi; work")
    project.execute("--idle-timeout", "1s", "--max-iterations", "1")


def test_a_hung_check_counts_as_a_failure(project):
    hung = 'verify = test ! -e hang || { sleep 999 & echo $! > "$RIG/hung"; wait; }'
    project.setup(1, hung, implement="work; touch hang", fix="rm hang").execute("--verify-timeout", "1s")
    assert "timed out" in project.prompts("fix")[0] and not alive(project.pid_in("hung"))


def test_a_grandchild_that_holds_the_pipe_does_not_hold_the_run(project):
    project.setup(1, "verify = sleep 999 &", implement='work; sleep 999 & echo $! > "$RIG/child"').execute()
    assert not alive(project.pid_in("child"))


def test_an_agent_that_lingers_after_its_result_is_stopped(project):
    project.setup(1, claude=True, implement="work; LINGER=1 reply; hold a").execute()
    assert not alive(project.reached("a")) and project.phases.count("implement") == 1


@pytest.mark.parametrize("budget", [("--max-cost", "0.75"), ("--max-tokens", "3000")])
def test_a_budget_stops_between_calls_and_the_run_resumes(project, budget):
    ran = project.setup(3, claude=True).execute(*budget, code=4)
    assert len(project.calls) == 3 and "Status: incomplete" in ran and budget[0] in ran
    project.execute()


def test_the_time_budget(project):
    run = project.setup(2, implement="work; hold a").start("execute", "plan.md", "--max-time", "2s")
    project.reached("a")
    until(lambda: time.time() > project.events("start")[0]["t"] + 2.1)
    project.go("a")
    assert "--max-time" in run.finish() and project.status()["tasks"]["done"] == 1


def test_waiting_for_a_job_is_no_stall(project):
    script = 'if once a; then (hold job; touch result) > /dev/null 2>&1 & echo "<wait>$!</wait>"; else tick; fi'
    project.setup("- [ ] train it\n  Check: `test -f result`\n", implement=script)
    run = project.start("execute", "plan.md", "--max-iterations", "1")
    until(lambda: project.events("wait"))
    assert project.status()["state"].startswith("waiting for process")
    project.go("job")
    assert run.finish().code == 0 and "result" in project.ever_committed()


def test_a_detached_job_is_named_and_left_for_kill(project):
    ran = project.setup(1, implement='work; set -m; sleep 999 > /dev/null 2>&1 & echo $! > "$RIG/job"').execute()
    job = project.pid_in("job")
    assert alive(job) and str(job) in ran
    project.ok("kill", "plan.md")
    assert not alive(job) and project.status()["status"] == "complete"


def test_the_sandbox_wraps_every_call_and_check(project):
    plan = '- [ ] a one\n  Check: `test "$BOX" = "in side"`\n'
    project.setup(plan, "sandbox = env BOX='in side'", 'verify = test -n "$BOX"', implement='test -n "$BOX" && work')
    project.execute()


def test_the_manuals_bubblewrap_recipe_confines_writes(project):
    if (
        not shutil.which("bwrap")
        or subprocess.run(["bwrap", "--bind", "/", "/", "true"], capture_output=True).returncode
    ):
        pytest.skip("needs bubblewrap")
    recipe = (
        re.search(r"sandbox = bwrap.*", project.ok("help", "proof").out)[0] + f" --bind '{project.rig}' '{project.rig}'"
    )
    for folder in (".claude", ".claude.json"):
        (project.home / folder).mkdir()
    readable = "".join(
        f" --ro-bind '{it}' '{it}'" for it in (ROOT, *map(os.path.realpath, project.env["PATH"].split(":")))
    )
    project.setup(1, recipe + readable, implement="touch ~/escaped; work").execute()
    assert not (project.home / "escaped").exists() and "t1.txt" in project.ever_committed()
