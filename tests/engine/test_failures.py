"""An agent's usage limits, outages and crashes."""

import re
import time

from rig.project import until
from rig.scripts import limit_then_work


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
