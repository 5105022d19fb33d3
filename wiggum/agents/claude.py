"""Claude Code."""

from __future__ import annotations

import os

from wiggum.agents import base
from wiggum.agents.base import (
    Agent,
    Failure,
    FailureKind,
    Json,
    JsonReader,
    Request,
    Update,
    api_failure,
    describe,
    option,
)

_LOOKING = "Read,Grep,Glob"
_STATUS_OF = {"authentication_failed": 401, "billing_error": 402, "model_not_found": 404, "rate_limit": 429}
_DEFAULTS = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # They keep it alive after its result.
    "CLAUDE_CODE_MAX_RETRIES": "2",  # By default even a bad key is retried for three minutes.
    "BASH_DEFAULT_TIMEOUT_MS": "1200000",  # With no background tasks, a slow test suite would be killed at 120 s.
    "BASH_MAX_TIMEOUT_MS": "1200000",
}


class _Reader(JsonReader):
    result: Json | None = None
    error = ""
    resets_at: float | None = None

    def event(self, event: Json) -> None:
        kind = event.get("subtype") if event["type"] == "system" else event["type"]
        if kind == "init":
            self.opened(event["session_id"])
            effective = event.get("permissionMode", self.request.mode)
            if self.request.mode == "auto" != effective:
                self.tell(Update.WARNING, f"this model has no auto mode, so Claude Code runs in '{effective}' mode")
        elif kind == "api_retry":
            cause = f"{event.get('error')} (HTTP {event.get('error_status')})"
            self.retrying(api_failure(event.get("error_status"), "", cause))
        elif kind == "rate_limit_event" and event["rate_limit_info"]["status"] == "rejected":
            self.resets_at = float(event["rate_limit_info"]["resetsAt"])
        elif kind == "assistant":
            self._assistant(event)
        elif kind == "user":
            self.progress()
        elif kind == "result":
            self._result(event)

    def _assistant(self, event: Json) -> None:
        if not event.get("parent_tool_use_id"):
            self.error = event.get("error", "")
        if not event.get("error"):
            self.progress()
            for block in event["message"]["content"]:
                if block["type"] == "tool_use":
                    self.used(block["name"], block.get("input"))
                elif block["type"] == "text":
                    self.tell(Update.TEXT, block["text"])

    def _result(self, event: Json) -> None:
        self.result, self.concluded, self.text = event, True, str(event.get("result") or "")
        self.opened(event.get("session_id", ""))
        self.denied += [describe(it["tool_name"], it.get("tool_input")) for it in event.get("permission_denials", ())]
        if "model_usage_since_last_result" in event:  # total_cost_usd runs on across resumes
            keys = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
            for usage in event["model_usage_since_last_result"].values():
                self.spent(sum(usage.get(key, 0) for key in keys), usage.get("costUSD", 0))
        else:
            tokens = sum(value for key, value in event.get("usage", {}).items() if key.endswith("put_tokens"))
            earlier = (self.request.spent.cost or 0) + (self.usage.cost or 0)
            self.spent(tokens, max(0, event.get("total_cost_usd", 0) - earlier))

    def failure(self, code: int) -> Failure | None:
        if self.result is None:
            died = self.died(code)
            return died._replace(kind=FailureKind.REFUSED) if "root/sudo privileges" in died.message else died
        if not self.result.get("is_error"):
            return None
        errors = " ".join(map(str, self.result.get("errors", ())))
        if "No conversation found" in errors or self.result.get("terminal_reason") == "prompt_too_long":
            return Failure(FailureKind.SESSION, errors or self.text)
        if "[auto_mode_unchecked]" in errors:
            return Failure(FailureKind.REFUSED, errors)
        if self.error or self.result.get("api_error_status"):
            status = _STATUS_OF.get(self.error, self.result.get("api_error_status"))
            return api_failure(status, self.text, self.text, self.resets_at)
        return Failure(FailureKind.CRASH, errors or self.text or str(self.result.get("subtype")))


class Claude(Agent):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    login = "run 'claude' and /login, or set ANTHROPIC_API_KEY"
    login_probe = ("auth", "status")
    reopen = "claude --resume"
    instructions = "CLAUDE.md"
    skills = ".claude/skills"
    rules = ".claude/rules"
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        mode = ["--permission-mode", request.mode]
        if request.mode == base.READ_ONLY:
            mode = [
                "--permission-mode",
                "dontAsk",
                "--tools",
                _LOOKING,
                "--allowedTools",
                _LOOKING,
                "--strict-mcp-config",
            ]
        return [
            *(self.program, "-p", "--output-format", "stream-json", "--verbose", *mode),
            *("--effort", request.effort or "xhigh"),
            *option("--model", request.model),
            *option("--resume", request.session),
            *(word for folder in request.writable for word in ("--add-dir", folder)),
            *request.extra,
        ]

    def env(self, request: Request) -> dict[str, str]:
        return {name: os.environ.get(name, value) for name, value in _DEFAULTS.items()}

    def refusal(self, mode: str) -> str | None:
        if mode == "bypassPermissions" and os.geteuid() == 0 and os.environ.get("IS_SANDBOX") != "1":
            return "Claude Code refuses bypassPermissions as root. Run as another user, or use --permission-mode auto."
        return None
