"""Caps on what a run may use."""

import json
import time

import pytest

from rig.project import until

WORK_THEN_HOLD = """
    work
    hold worked
"""
CAP = '"$(printf "%s\\n" "$@" | grep -A1 -e --max-budget-usd | tail -1)"'


def streams(tokens, block):
    message = {"id": "m1", "usage": {"input_tokens": tokens}, "content": [block]}
    return f"echo '{json.dumps({'type': 'assistant', 'message': message})}'\n"


def ends(cost, **fields):
    usage = {"m": {"inputTokens": 1000, "costUSD": "COST"}}
    result = json.dumps({"type": "result", "model_usage_since_last_result": usage, **fields})
    return "echo '" + result.replace('"COST"', f"'{cost}'") + "'; exit\n"


THINKING = streams(9000, {"type": "text", "text": "Hm."})
SPENDS_ITS_CAP = ends(CAP, subtype="error_max_budget_usd", is_error=True)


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


def test_a_time_budget_that_a_failure_uses_up_names_that_failure(project):
    project.setup(1, "retry_delay = 1h", implement="echo 'Out of requests' >&2; exit 75")

    ran = project.execute("--max-time", "1m", code=4)

    reason = ran.err.partition("Reason: ")[2].splitlines()[0]
    assert "--max-time" in reason
    assert "Out of requests" in reason


@pytest.mark.parametrize(("flag", "limit"), [("--max-tokens", "5000"), ("--max-cost", "2")], ids=["tokens", "cost"])
def test_what_a_stopped_call_had_streamed_counts_once(project, flag, limit):
    project.setup(2, "idle_timeout = 1s", claude=True, implement=f"work\n{THINKING}{THINKING}hold stuck")

    ran = project.execute(flag, limit, code=4)

    assert [call["tokens"] for call in project.events("called")] == [1000, 9000]
    assert f"is spent ({flag})" in ran
    assert project.status()["tasks"]["done"] == 1


def test_a_call_is_stopped_at_its_next_tool_once_the_budget_is_spent(project):
    tool = streams(9000, {"type": "tool_use", "name": "Bash"})
    project.setup(1, claude=True, implement=f"echo half > half.txt\n{tool}hold stuck")

    ran = project.execute("--max-tokens", "5000", code=4)

    assert "Status: incomplete" in ran
    assert project.events("stall") == []
    project.agent("test -f half.txt && work", claude=True)
    project.execute()


def test_an_answer_that_crosses_the_budget_is_heard(project):
    project.setup(2, claude=True, implement="work\n" + THINKING + ends(1, result="<commit>In my words</commit>"))

    project.execute("--max-tokens", "2000", code=4)

    assert "In my words" in project.subjects()
    assert [call["tokens"] for call in project.events("called")] == [1000, 1000]


def test_workers_share_what_is_left(project):
    plan = "".join(f"- [ ] t{number} step\n  Depends on: none\n" for number in range(3))
    project.setup(plan, claude=True, implement='hold "w$WIGGUM_WORKER"\n' + SPENDS_ITS_CAP)
    run = project.start("execute", "plan.md", "-j", "3", "--max-cost", "3.25")
    for worker in ("w1", "w2", "w3"):
        project.reached(worker)

    caps = [project.argv(number)[project.argv(number).index("--max-budget-usd") + 1] for number in (2, 3, 4)]
    for worker in ("w1", "w2", "w3"):
        project.go(worker)

    assert caps == ["1.000000"] * 3
    assert "is spent (--max-cost)" in run.finish()
    assert sum(call["cost"] for call in project.events("called")) == 3.25


def test_a_worker_goes_on_past_its_share_while_the_run_has_more(project):
    plan = "- [ ] a step\n- [ ] b step\n  Depends on: none\n"
    project.setup(plan, claude=True, implement=f"once capped && {{ {SPENDS_ITS_CAP}}}\nwork")

    project.execute("-j", "2", "--max-cost", "10")

    assert len(project.events("iteration")) == 2
    assert project.phases.count("implement") == 3


def test_a_model_with_no_price_stops_only_a_run_that_has_a_cost_budget(project):
    project.setup(2, claude=True, implement="work\n" + ends(0))

    ran = project.execute("--max-cost", "5", code=4)

    assert "no price" in ran
    assert "--max-tokens" in ran
    assert project.status()["tasks"]["done"] == 1
    project.execute()


def test_a_cost_that_cannot_even_be_estimated_stops_the_run(project):
    project.setup(None, "idle_timeout = 1s", claude=True, loop=f"{THINKING}hold stuck")

    ran = project.run("ralph", "Work.", "--agent", "claude", "--max-iterations", "3", "--max-cost", "5")

    assert "--max-tokens" in ran
    assert project.phases == ["loop"]
