"""Each adapter against output recorded from its CLI."""

import pytest

from rig.project import SAMPLES
from wiggum import agents
from wiggum.agents import tags
from wiggum.agents.base import FailureKind, Request, Usage

FAILURES = {
    **dict.fromkeys(("success", "resume", "recovered", "retry-recovered", "background-task", "permission-denied")),
    **dict.fromkeys(("auth-failure", "not-logged-in"), FailureKind.LOGIN),
    **dict.fromkeys(("rate-limit", "usage-limit"), FailureKind.LIMIT),
    **dict.fromkeys(("overloaded", "server-error"), FailureKind.OUTAGE),
    **dict.fromkeys(("prompt-too-long", "context-overflow", "unknown-session"), FailureKind.SESSION),
    **dict.fromkeys(("auto-unavailable", "quota", "permission-rejected"), FailureKind.REFUSED),
    "max-budget": FailureKind.CRASH,
}


def replay(name, chunk=7, **request):
    data = (SAMPLES / "streams" / f"{name}.jsonl").read_bytes()
    reader = agents.named(name.split("-")[0]).reader(Request("/", "dontAsk", **request), lambda *_: None, len)
    for start in range(0, len(data), chunk):
        reader.feed(data[start : start + chunk])
    return reader.outcome(0)


@pytest.mark.parametrize("name", sorted(path.stem for path in (SAMPLES / "streams").iterdir()))
def test_each_recording_is_classified_whatever_the_exit_code(name):
    failure = replay(name).failure
    assert (failure and failure.kind) == FAILURES[name.partition("-")[2]]


@pytest.mark.parametrize("agent", agents.AGENTS)
def test_a_success_gives_text_tools_session_and_usage(agent):
    outcome = replay(f"{agent}-success")
    assert outcome.text and outcome.tools and outcome.session and outcome.usage.tokens
    assert (outcome.usage.cost is None) == (agent == "codex")


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_usage_limit_gives_its_reset(agent):
    assert replay(f"{agent}-usage-limit").failure.resets_at


def test_a_running_total_is_not_counted_twice():
    whole = replay("codex-resume")
    assert replay("codex-resume", session=whole.session, spent=Usage(100)).usage.tokens == whole.usage.tokens - 100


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
