"""Errors that providers really send, through the real CLIs."""

import json

import pytest

from rig import openai_model, real
from rig.openai_model import HttpError, Text

pytestmark = real.marks()


def error(status, message, kind="invalid_request_error", **more):
    return HttpError(status, {"type": kind, "message": message, **more})


def workspace_limit(reached):
    return HttpError(429, {"type": "usage_limit_reached"}, {"x-codex-rate-limit-reached-type": reached})


LOCAL = [name for name in real.CLIS if name != "gemini"]  # These can talk to a local server.
FILTERED = error(400, "Output blocked by content filtering policy")
OVERFLOW = error(400, "This model's maximum context length is 128000 tokens. However, you requested 200000.")
NO_QUOTA = error(429, "You exceeded your current quota, please check your plan and billing details.", "quota")
NO_TOOLS = error(400, "registry.ollama.ai/library/gemma3:4b does not support tools")
NO_BUDGET = error(400, "Budget has been exceeded! Current cost: 10.2, Max budget: 10.0", "budget_exceeded")
SMALL_CONTEXT = error(400, "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it")


def calls_of(project, phase):
    return [call for call in project.events("called") if call["phase"] == phase]


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        pytest.param("claude", FILTERED, id="claude, content filter"),
        pytest.param(
            "claude", error(400, "`tool_use` ids were found without `tool_result` blocks"), id="claude, concurrency"
        ),
        pytest.param("claude", error(400, "Could not process image"), id="claude, image"),
        pytest.param("claude", error(413, "Request exceeds the maximum size", "request_too_large"), id="claude, 413"),
        pytest.param("claude", Text("No.", stop_reason="refusal"), id="claude, refusal"),
        pytest.param("claude", Text("And so on", stop_reason="max_tokens"), id="claude, max_output_tokens"),
        pytest.param("pi", OVERFLOW, id="pi, overflow"),
        pytest.param("pi", Text("And so on", stop_reason="max_tokens"), id="pi, cut off"),
        *[pytest.param(name, error(400, "Something new"), id=f"{name}, unknown") for name in real.CLIS],
    ],
)
def test_a_bad_request_gets_one_fresh_session_and_blocks_only_its_task(project, name, reply):
    def refuse_the_first_task(request):
        if project.events("call")[-1]["phase"] != "implement":
            return Text("Done.")
        return reply if len(project.events("iteration")) == 1 else None

    with real.model_for(project, name) as model:
        model.intercept = refuse_the_first_task
        project.setup(2)

        ran = project.execute(code=4)

    assert f'"t1 step" is blocked: {name} failed 2 times' in ran
    assert len(calls_of(project, "implement")) == 3
    assert not any(session["resumed"] for session in project.events("session"))
    assert project.git("ls-files", "*.txt") == "t2.txt"


def test_a_session_that_is_broken_for_good_is_left_behind(project):
    def refuse_each_resume(request):
        is_resumed = "The work fails" in model.api.last_prompt(request) and len(request["messages"]) > 2
        return error(400, "messages.1: invalid signature") if is_resumed and not calls_of(project, "fix") else None

    with real.model_for(project, "claude") as model:
        model.intercept = refuse_each_resume
        project.setup("- [ ] a one\n  Check: `test -f fixed`\n", fix="touch fixed")

        project.execute()

    broken, fresh = calls_of(project, "fix")
    assert "invalid signature" in broken["error"]
    assert fresh["session"] != calls_of(project, "implement")[0]["session"]


@pytest.mark.parametrize(
    ("name", "reply", "remedy"),
    [
        pytest.param(
            "claude",
            error(429, "Usage credits required for 1M context", "rate_limit_error"),
            "choose a model with a smaller context",
            id="claude, 1M context",
        ),
        pytest.param(
            "claude",
            error(400, "You have reached your specified API usage limits. You will regain access on 2099-01-01."),
            "past max_wait",
            id="claude, spending limit",
        ),
        pytest.param(
            "codex",
            error(400, "Invalid value: 'max'.", param="reasoning.effort"),
            "change the model or the effort",
            id="codex, effort",
        ),
        pytest.param("codex", workspace_limit("workspace_owner_credits_depleted"), "no credit", id="codex, credits"),
        pytest.param("codex", workspace_limit("workspace_owner_usage_limit_reached"), "no credit", id="codex, cap"),
        pytest.param("codex", HttpError(429, {"type": "usage_not_included"}), "upgrade to Plus", id="codex, plan"),
        pytest.param("pi", NO_QUOTA, "no credit", id="pi, quota"),
        pytest.param("opencode", NO_QUOTA, "no credit", id="opencode, quota"),
        pytest.param("copilot", NO_QUOTA, "no credit", id="copilot, quota"),
        pytest.param("gemini", error(400, "API key not valid."), "GEMINI_API_KEY", id="gemini, key"),
        pytest.param(
            "gemini",
            error(429, "Quota exceeded for metric: requests, limit: 0, model: gemini-2.5-pro\nPlease retry in 11s."),
            "no quota for this model",
            id="gemini, quota of zero",
        ),
        pytest.param(
            "gemini",
            error(429, "Your project has exceeded its monthly spending cap."),
            "raise the cap",
            id="gemini, cap",
        ),
        pytest.param(
            "pi",
            error(429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000."),
            "raise the account's limit",
            id="pi, larger than a minute's tokens",
        ),
        pytest.param("pi", Text("A", "max_tokens", tokens=1), "raise contextWindow", id="pi, small window"),
        pytest.param("codex", NO_BUDGET, "raise the gateway's budget", id="codex, gateway's budget"),
        *[pytest.param(name, NO_TOOLS, "a model that can call tools", id=f"{name}, no tools") for name in LOCAL],
        *[pytest.param(name, SMALL_CONTEXT, "a larger context", id=f"{name}, small context") for name in LOCAL],
    ],
)
def test_what_cannot_clear_by_itself_stops_at_once_with_its_remedy(project, name, reply, remedy):
    with real.model_for(project, name) as model:
        model.intercept = lambda request: reply
        project.setup(2)

        ran = project.execute(code=4)

    assert remedy in ran
    assert len(project.events("called")) == 1
    assert project.events("wait") == []


def test_claude_stops_at_once_where_the_server_lacks_auto_mode(project):
    with real.model_for(project, "claude"):
        (project.home / real.PERSONAL_CONFIG).unlink()
        (project.rig / "reply").write_text("")
        project.setup(2)

        ran = project.execute(code=4)

    assert "choose another --permission-mode" in ran
    assert len(project.events("called")) == 1


def test_claude_stops_at_once_where_its_settings_forbid_bypass_mode(project):
    settings = json.dumps({"permissions": {"disableBypassPermissionsMode": "disable"}})
    with real.model_for(project, "claude"):
        (project.rig / "reply").write_text("")
        project.setup(2, files={".claude/settings.json": settings})

        ran = project.execute(code=4)

    assert "disableBypassPermissionsMode" in ran
    assert "--permission-mode" in ran
    assert len(project.events("called")) == 1


def test_codex_gets_the_effort_max(project):
    with real.model_for(project, "codex") as model:
        model.intercept = lambda request: Text("Hello.")
        project.setup(None)

        project.ok("run", "Hello.", "--effort", "max")

    assert model.requests[-1]["reasoning"]["effort"] == "max"


@pytest.mark.parametrize("api", ["openai-completions", "openai-responses"])
@pytest.mark.parametrize(("status", "said", "calls"), [(401, "is not logged in", 1), (400, "failed 2 times", 2)])
def test_pi_is_read_by_the_status_of_an_openai_style_provider(project, api, status, said, calls):
    with real.model_for(project, "pi", stand_in=openai_model, api=api) as model:
        model.intercept = lambda request: error(status, "Please try again.")
        project.setup(None)

        ran = project.run("run", "Hello.")

    assert said in ran
    assert len(model.requests) == calls


def test_geminis_silent_retries_are_shown_and_cut_off_as_a_limit(project):
    with real.model_for(project, "gemini") as model:
        model.intercept = lambda request: error(429, "Resource exhausted")
        project.setup(1, "idle_timeout = 30s", "retry_delay = 1m", "max_wait = 1m")

        ran = project.execute(code=4)

    assert "gemini: Attempt 1 failed" in ran
    assert "past max_wait" in ran


def test_copilot_with_a_classic_token_is_not_logged_in(project):
    with real.model_for(project, "copilot"):
        del project.env["COPILOT_PROVIDER_BASE_URL"], project.env["COPILOT_OFFLINE"]
        project.setup(1)

        ran = project.execute(code=4, env={"GH_TOKEN": "ghp_dummy"})

    assert "is not logged in" in ran
    assert "GH_TOKEN environment variable contains a classic" in ran
    assert len(project.events("called")) == 1
