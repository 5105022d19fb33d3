"""An agent's usage limits, outages and crashes."""

import re
import time

import pytest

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


def test_the_ending_at_max_wait_names_the_agent_that_is_back_first(project):
    project.setup(1, claude=True, implement="if [[ $* == *other* ]]; then limit 90000; else limit 180000; fi")

    ran = project.execute("--fallback", "claude:other", code=4)

    assert "claude:other is unavailable until" in ran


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


ODD = "fail unknown 'API Error: something new'"
ODD_FOR_T1 = f"if [[ $WIGGUM_TASK == t1* ]]; then touch half; {ODD}; fi; work"


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_an_unknown_error_gets_one_fresh_session_and_then_blocks_only_its_task(project, flags):
    project.setup("- [ ] t1 step\n- [ ] t2 step\n  Depends on: none\n", claude=True, implement=ODD_FOR_T1)

    ran = project.execute(*flags, code=4)

    assert [task for phase, task in project.calls if phase == "implement"].count("t1 step") == 2
    assert '"t1 step" is blocked: claude failed 2 times: API Error: something new' in ran
    assert project.git("ls-files", "*.txt", "half") == "t2.txt"
    assert "half" in project.ever_committed()  # It is set aside.

    project.agent(claude=True)
    project.execute()
    assert project.git("ls-files", "half") == "half"


def test_a_crash_blocks_only_its_task(project):
    project.setup(2, implement="[[ $WIGGUM_TASK == t2* ]] || exit 1; work")

    assert '"t1 step" is blocked: command failed 3 times' in project.execute(code=4)

    assert "t2.txt" in project.ever_committed()


@pytest.mark.parametrize("phase", ["fix", "review"])
def test_so_does_an_unknown_error_later_in_the_task(project, phase):
    red = "  Check: `false`\n" if phase == "fix" else ""
    script = f"if [[ $WIGGUM_TASK == t1* ]]; then {ODD}; fi; reply '<review>pass</review>'"
    project.setup(f"- [ ] t1 step\n{red}- [ ] t2 step\n", claude=True, fix=script, review=script)

    assert '"t1 step" is blocked' in project.execute("--review", code=4)

    assert project.calls.count((phase, "t1 step")) == 2
    assert project.git("ls-files", "*.txt") == "t2.txt"


def test_a_sync_that_gets_no_answer_is_left_out(project):
    project.setup(1, claude=True, sync=ODD)

    assert "The plan was not compared with the repository" in project.execute()


def test_an_error_on_every_prompt_ends_the_run(project):
    project.setup(20, claude=True, implement=ODD)

    ran = project.execute(code=4)

    assert "claude failed on 3 prompts in a row: API Error: something new" in ran
    assert "Status: failed" in ran
    assert project.phases.count("implement") == 6


def test_a_loop_goes_on_after_a_prompt_that_got_no_answer(project):
    loop = f"if ((WIGGUM_ITERATION == 1)); then {ODD}; fi; touch made; reply '<promise>COMPLETE</promise>'"
    project.setup(None, claude=True, loop=loop)

    assert "completed in 2 iteration(s)" in project.ok("ralph", "Work.")


def test_a_resumed_loop_leaves_a_broken_session_behind(project):
    loop = """
        if [[ $* == *--resume* ]]; then fail invalid_request 'API Error: 400 bad history'; fi
        echo work >> made
        if ((WIGGUM_ITERATION > 1)); then reply '<promise>COMPLETE</promise>'; fi
    """
    project.setup(None, claude=True, loop=loop, files={"job.md": "## Final Verification\n\nCommand: `test -f made`\n"})
    assert project.run("loop", "start", "job.md", "--max-iterations", "1").code == 4

    project.ok("loop", "resume", "job", "--max-iterations", "2")

    assert "--resume" in project.argv(2)
    assert "--resume" not in project.argv(3)


def test_the_last_message_is_the_answer_when_the_result_is_empty(project):
    loop = """
        touch made
        echo '{"type":"assistant","message":{"content":[{"type":"text","text":"<promise>COMPLETE</promise>"}]}}'
        echo '{"type":"result","is_error":false,"result":""}'
        exit 0
    """
    project.setup(None, claude=True, loop=loop)

    project.ok("ralph", "Work.", "--max-iterations", "1")


def test_a_stack_trace_does_not_crowd_out_the_error(project):
    crash = """
        echo 'TypeError: x is not a function' >&2
        for frame in 1 2 3 4 5 6; do echo "    at async run (file.js:$frame)" >&2; done
        exit 1
    """
    project.setup(1, implement=crash)

    assert "exited with code 1: TypeError: x is not a function" in project.execute(code=4)


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_a_tick_from_a_call_that_got_no_answer_does_not_stand(project, flags):
    project.setup(1, claude=True, implement=f"work; {ODD}")

    assert '"t1 step" is blocked' in project.execute(*flags, code=4)

    assert project.read("plan.md") == "- [ ] t1 step\n"
    assert project.git("ls-files", "t1.txt") == ""
    assert "t1.txt" in project.ever_committed()  # It is set aside.


def test_a_server_error_that_keeps_coming_back_gets_a_fresh_session(project):
    script = """
        if [[ $* == *--resume* ]] || once first; then
            echo '{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash"}]}}'
            fail server_error "Failed to parse tool call arguments as JSON"
        fi
        work
    """
    project.setup(1, claude=True, implement=script)

    project.execute()

    assert ["--resume" in project.argv(number) for number in (2, 3, 4, 5)] == [False, True, True, False]
