"""Each adapter against output recorded from its CLI."""

import pytest

from rig.project import SAMPLES
from wiggum import agents
from wiggum.agents import tags
from wiggum.agents.base import FailureKind, Request, Usage

CHUNK_BYTES = 7  # The reader gets each line in several pieces.

# A recording's name is AGENT-SCENARIO.
FAILURE_BY_SCENARIO = {
    "success": None,
    "resume": None,
    "recovered": None,
    "retry-recovered": None,
    "background-task": None,
    "permission-denied": None,
    "auth-failure": FailureKind.LOGIN,
    "not-logged-in": FailureKind.LOGIN,
    "rate-limit": FailureKind.LIMIT,
    "usage-limit": FailureKind.LIMIT,
    "overloaded": FailureKind.OUTAGE,
    "server-error": FailureKind.OUTAGE,
    "prompt-too-long": FailureKind.SESSION,
    "context-overflow": FailureKind.SESSION,
    "unknown-session": FailureKind.SESSION,
    "auto-unavailable": FailureKind.REFUSED,
    "quota": FailureKind.REFUSED,
    "permission-rejected": FailureKind.REFUSED,
    "max-budget": FailureKind.CRASH,
}


def replay(name, **request_fields):
    agent, _, _ = name.partition("-")
    request = Request("/", "dontAsk", **request_fields)
    reader = agents.named(agent).reader(request, tell=lambda update, text: None, keep=lambda chunk: None)
    data = (SAMPLES / "streams" / f"{name}.jsonl").read_bytes()
    for start in range(0, len(data), CHUNK_BYTES):
        reader.feed(data[start : start + CHUNK_BYTES])
    return reader.outcome(0)


@pytest.mark.parametrize("name", sorted(path.stem for path in (SAMPLES / "streams").iterdir()))
def test_each_recording_is_classified_whatever_the_exit_code(name):
    _, _, scenario = name.partition("-")
    failure = replay(name).failure
    kind = failure.kind if failure else None
    assert kind == FAILURE_BY_SCENARIO[scenario]


@pytest.mark.parametrize("agent", agents.AGENTS)
def test_a_success_gives_text_tools_session_and_usage(agent):
    outcome = replay(f"{agent}-success")
    assert outcome.text
    assert outcome.tools
    assert outcome.session
    assert outcome.usage.tokens
    assert (outcome.usage.cost is None) == (agent == "codex")


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_usage_limit_gives_its_reset(agent):
    assert replay(f"{agent}-usage-limit").failure.resets_at


def test_a_running_total_is_not_counted_twice():
    whole = replay("codex-resume")
    resumed = replay("codex-resume", session=whole.session, spent=Usage(tokens=100))
    assert resumed.usage.tokens == whole.usage.tokens - 100


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Done.\r\n<Promise> OK </PROMISE>\r\n", {"promise": ["OK"]}),
        ("\x1b[32m<wait>12</wait>\x1b[0m", {"wait": ["12"]}),
        ("<blocked>Which one?\nA or B</blocked>", {"blocked": ["Which one?\nA or B"]}),
        ("~~~\n```\n<review>pass</review>\n~~~\n<review>fail</review>", {"review": ["fail"]}),
        ('    <promise>OK</promise>\n`<promise>OK</promise>`\n"<promise>OK</promise>"', {}),
        ("<promise>OK</promise> is what I would say\nso\u2028<promise>OK</promise>", {}),
    ],
)
def test_tags(text, said):
    assert tags.parse(text) == said
