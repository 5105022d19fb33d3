"""Budgets and a subscription's limits, through the real CLIs."""

import time

import pytest

from rig import real
from rig.openai_model import INPUT_TOKENS, OUTPUT_TOKENS, Shell

pytestmark = real.marks()

A_REPLY = INPUT_TOKENS + OUTPUT_TOKENS


def is_at_a_task(project):
    return project.events("call")[-1]["phase"] == "implement"


@pytest.mark.parametrize("name", ["claude", "pi", "opencode"])
@pytest.mark.parametrize(("flag", "limit"), [("--max-cost", 0.008), ("--max-tokens", 800)], ids=["cost", "tokens"])
def test_a_call_that_would_never_end_keeps_to_the_budget(project, name, flag, limit):
    with real.model_for(project, name) as model:
        model.intercept = lambda request: Shell("sleep 0.3") if is_at_a_task(project) else None
        project.setup(1)

        ran = project.execute(flag, str(limit), code=4)

    assert f"is spent ({flag})" in ran
    spent = sum(call[flag.removeprefix("--max-")] or 0 for call in project.events("called"))
    assert limit <= spent < limit * 1.5


def test_claudes_answer_counts_though_it_crosses_the_cap(project):
    with real.model_for(project, "claude") as model:
        model.intercept = lambda request: real.Text("The answer.")
        project.setup(None)

        assert "The answer." in project.ok("run", "Hello.", "--max-cost", "0.000001").out


def test_a_claude_that_is_stopped_has_its_tokens_counted(project):
    with real.model_for(project, "claude"):
        project.setup(1, "idle_timeout = 10s", implement="work; hold stuck")

        project.execute()

    (stopped,) = [call for call in project.events("called") if call["error"]]
    assert INPUT_TOKENS <= stopped["tokens"] <= A_REPLY


def test_claude_with_a_model_that_it_cannot_price_stops_a_cost_budget(project):
    with real.model_for(project, "claude"):
        project.setup(1, "model = somebody-elses")

        ran = project.execute("--max-cost", "5", code=4)

    assert "no price" in ran
    assert len(project.events("called")) == 1


@pytest.mark.parametrize(
    ("headers", "said"),
    [
        pytest.param({"status": "rejected", "overage-status": "allowed"}, "extra_usage = true", id="extra usage"),
        pytest.param({"status": "allowed", "overage-in-use": "true"}, "extra_usage = true", id="usage credits"),
        pytest.param({"status": "allowed", "7d-utilization": 0.55}, "55% of its seven-day window", id="quota"),
    ],
)
def test_claude_is_not_called_again_past_what_the_user_allows(project, headers, said):
    reset = int(time.time()) + 3600
    headers = {"representative-claim": "five_hour", "reset": reset, "7d-reset": reset, **headers}
    with real.model_for(project, "claude", subscription=True) as model:
        model.headers.update({f"anthropic-ratelimit-unified-{name}": value for name, value in headers.items()})
        project.setup(1, "max_wait = 1m", "max_quota = 50%")

        ran = project.execute(code=4)

    assert said in ran
    assert "API key" not in ran
    assert [call["error"] for call in project.events("called")] == [None]
