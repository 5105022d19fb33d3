"""The adapter for Pi."""

from __future__ import annotations

import re

from wiggum.agents.api_errors import api_failure
from wiggum.agents.base import Agent, Failure, FailureKind, Json, JsonReader, Request, option

_READ_ONLY_TOOLS = "read,grep,find,ls"
_TOKEN_KEYS = ("input", "output", "cacheRead", "cacheWrite")


def _classify(error: str) -> Failure:
    match = re.match(r"(\d{3}) ", error)
    status = int(match[1]) if match else None
    return api_failure(status, error, error)


class _Reader(JsonReader):
    # Each of these events repeats all that came before it.
    noise_prefixes = (b'{"type":"message_update"', b'{"type":"tool_execution_update"')
    last_message: Json | None = None

    def read_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "session":
            self.record_session(event["id"])
        elif kind == "message_end":
            self._read_message(event["message"])
        elif kind == "tool_execution_start":
            self.record_progress()
            self.record_tool(event["toolName"], event.get("args"))
        elif kind == "tool_execution_end":
            self.record_progress()
            if event.get("isError"):
                self._read_tool_error(event["toolName"], str(event.get("result")))
        elif kind == "auto_retry_start":
            self.record_retry(_classify(event["errorMessage"]))
        elif kind == "compaction_start":
            self.concluded = False

    def _read_tool_error(self, tool: str, error: str) -> None:
        if f"Tool {tool} not found" in error:
            self.denied.append(tool)

    def _read_message(self, message: Json) -> None:
        if message["role"] != "assistant":  # Pi echoes the prompt as a message from the user.
            return
        usage = message["usage"]
        self.last_message = message
        tokens = sum(usage[key] for key in _TOKEN_KEYS)
        self.record_usage(tokens, usage["cost"]["total"])
        self.text = ""
        if message["stopReason"] == "error":
            return
        self.record_progress()
        texts = [block["text"] for block in message["content"] if block["type"] == "text"]
        self.record_text("".join(texts))
        self.concluded = message["stopReason"] == "stop"

    def failure(self, code: int) -> Failure | None:
        if self.last_message:
            stop_reason = self.last_message["stopReason"]
            if stop_reason == "error":  # Pi exits 0 all the same.
                return _classify(str(self.last_message.get("errorMessage")))
            if stop_reason in ("stop", "length"):
                return None

        log = self.stderr.text()
        if "No API key found" in log:
            return Failure(FailureKind.LOGIN, "no API key found for the selected model")
        failure = self.exit_failure(code)
        if "No session found" in log or "Fork this session" in log:
            return Failure(FailureKind.SESSION, failure.message)
        if re.search(r"Model .* not found|Unknown option", log):
            return Failure(FailureKind.REFUSED, failure.message)
        return failure


def _mode_arguments(mode: str) -> list[str]:
    """Pi has no permission modes, so a mode is a choice of tools."""
    if mode in ("bypassPermissions", "auto"):
        return []
    if mode == "acceptEdits":
        return ["--tools", f"{_READ_ONLY_TOOLS},edit,write"]
    return ["--tools", _READ_ONLY_TOOLS]


class Pi(Agent):
    name = "pi"
    install = "npm install -g @mariozechner/pi-coding-agent"
    login = "run 'pi' and /login, or set the provider's API key"
    reopen = "pi --session"
    commands_folder = ".pi/prompts"
    caveats = {  # noqa: RUF012
        "auto": "it runs every tool unchecked",
        "acceptEdits": "it edits files, anywhere, and has no shell",
        "default": "it runs read-only",
        "dontAsk": "it runs read-only",
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        effort = "xhigh" if request.effort == "max" else request.effort
        argv = [self.program, "--mode", "json", "-p"]
        argv += _mode_arguments(request.mode)
        argv += option("--model", request.model)
        argv += option("--thinking", effort)
        argv += option("--session", request.session)
        if request.no_plugins:
            argv.append("--no-extensions")
        argv += request.extra
        return argv
