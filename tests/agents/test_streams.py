"""Each adapter against output recorded from its CLI."""

import pytest

from rig.project import SAMPLES
from wiggum import agents
from wiggum.agents.api_errors import api_failure
from wiggum.agents.base import FailureKind, Request, Usage

CHUNK_BYTES = 7  # The reader gets each line in several pieces.
GEMINIS_401 = 145  # Only Gemini's exit code gives the status.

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
    "prompt-too-long": FailureKind.REQUEST,
    "context-overflow": FailureKind.REQUEST,
    "unknown-session": FailureKind.REQUEST,
    "auto-unavailable": FailureKind.REFUSED,
    "quota": FailureKind.BILLING,
    "permission-rejected": FailureKind.REFUSED,
    "max-budget": FailureKind.REQUEST,
}


def replay(name, **request_fields):
    agent, _, _ = name.partition("-")
    request = Request("/", "dontAsk", **request_fields)
    reader = agents.named(agent).reader(request, tell=lambda update, text: None, keep=lambda chunk: None)
    data = (SAMPLES / "streams" / f"{name}.jsonl").read_bytes()
    for start in range(0, len(data), CHUNK_BYTES):
        reader.feed(data[start : start + CHUNK_BYTES])
    return reader.outcome(GEMINIS_401 if name == "gemini-auth-failure" else 0)


@pytest.mark.parametrize("name", sorted(path.stem for path in (SAMPLES / "streams").iterdir()))
def test_each_recording_is_classified(name):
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
    assert outcome.usage.tokens or agent == "copilot"  # Copilot writes them to a file.
    assert (outcome.usage.cost is not None) == agents.named(agent).reports_cost


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_usage_limit_gives_its_reset(agent):
    assert replay(f"{agent}-usage-limit").failure.resets_at


def test_a_running_total_is_not_counted_twice():
    whole = replay("codex-resume")
    resumed = replay("codex-resume", session=whole.session, spent=Usage(tokens=100))
    assert resumed.usage.tokens == whole.usage.tokens - 100


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (None, "Something that nobody has seen before", FailureKind.REQUEST),
        (418, "Something that nobody has seen before", FailureKind.REQUEST),
        (None, "Connection error.", FailureKind.OUTAGE),
        (None, "stream disconnected before completion", FailureKind.OUTAGE),
        (None, "Anthropic stream ended before message_stop", FailureKind.OUTAGE),
        (None, "Your access token could not be refreshed. Please log out and sign in again.", FailureKind.LOGIN),
        (400, "API key not valid. Please pass a valid API key.", FailureKind.LOGIN),
        (403, "This model requires moderation. Your input was flagged.", FailureKind.REQUEST),
        (429, "You exceeded your current quota. Please retry in 23s.", FailureKind.LIMIT),
        (None, "You've hit your usage limit. Upgrade to Plus, or try again at 4:47 PM.", FailureKind.LIMIT),
        (None, "ThrottlingException: Too many tokens, please wait", FailureKind.LIMIT),
        (400, "You have reached your specified API usage limits.", FailureKind.BILLING),
        (400, "The 'x' model is not supported when using Codex with a ChatGPT account.", FailureKind.REFUSED),
        (400, "The input token count (2000000) exceeds the maximum number of tokens allowed", FailureKind.REQUEST),
        (400, "Please reduce the length of the messages or completion", FailureKind.REQUEST),
        (500, "the request exceeds the available context size, try increasing it", FailureKind.REQUEST),
        (503, "The queue is too large", FailureKind.OUTAGE),
        (None, "The request took too long, and timed out", FailureKind.OUTAGE),
        (None, "Input is too long for requested model", FailureKind.REQUEST),
    ],
)
def test_an_error_is_classified_by_its_words_as_well_as_its_status(status, error, kind):
    assert api_failure(status, error, error).kind is kind


@pytest.mark.parametrize(
    ("agent", "line"),
    [
        ("claude", '{"type":"result","is_error":true,"errors":7}'),
        ("pi", '{"type":"message_end","message":{"role":"assistant","usage":{}}}'),
        ("gemini", '{"type":"result"}'),
        ("copilot", '{"type":"session.error","data":{}}'),
    ],
)
def test_an_event_of_another_shape_is_a_failure_and_no_bug(agent, line):
    reader = agents.named(agent).reader(Request("/", "dontAsk"), lambda update, text: None, lambda chunk: None)
    reader.feed(line.encode())
    assert reader.outcome(1).failure


def test_pi_on_too_old_a_node_is_not_tried_again():
    reader = agents.named("pi").reader(Request("/", "dontAsk"), lambda update, text: None, lambda chunk: None)
    reader.feed_stderr(
        b"cli.js:2\nSyntaxError: The requested module 'node:module' does not provide an export named "
        b"'enableCompileCache'\n    at ModuleJob._instantiate (node:internal)\n\nNode.js v20.20.2\n"
    )

    failure = reader.outcome(1).failure

    assert failure.kind is FailureKind.REFUSED
    assert "Node 22.19" in failure.message
