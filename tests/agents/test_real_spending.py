"""Budgets and a subscription's limits, through the real CLIs."""

import pytest

from rig import real
from rig.openai_model import INPUT_TOKENS, OUTPUT_TOKENS, Shell

pytestmark = real.MARKS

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
