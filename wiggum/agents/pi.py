"""The adapter for Pi."""

from __future__ import annotations

import re
from functools import cached_property

from wiggum.agents.api_errors import api_failure
from wiggum.agents.base import RUNS_READ_ONLY, Agent, Failure, FailureKind, Json, JsonReader, Request, option

_READ_ONLY_TOOLS = "read,grep,find,ls"
_TOKEN_KEYS = ("input", "output", "cacheRead", "cacheWrite")
_STATUS = r"(?:[\w -]+ API error \()?(\d{3})\b"  # such as "429 {", "400: {" or "OpenAI API error (401): {"
_TOO_OLD_NODE = r"(?s)\nSyntaxError: .*\n(Node\.js v(?:1\d|2[01])\.[\d.]+)"
_CUT_OFF = "its reply was cut off (raise contextWindow or maxTokens in Pi's models.json, and the server's context)"
_OLD_PACKAGES_VERSION = r"(?m)^0\.(?:[0-6]?\d|7[0-3])\."  # @mariozechner/pi-coding-agent stopped at 0.73.1.


def _classify(error: str) -> Failure:
    match = re.match(_STATUS, error)
    status = int(match[1]) if match else None
    return api_failure(status, error, error)


class _Reader(JsonReader):
    # Each of these events repeats all that came before it.
    noise_prefixes = (b'{"type":"message_update"', b'{"type":"tool_execution_update"')
    stop_reason = ""  # of the last message from the model
    error = ""
    had_no_room = False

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
        if self.stop_reason == "stop":  # An extension has sent a follow-up.
            self.record_extra_turn()
        if message["role"] != "assistant":  # Pi echoes the prompt as a message from the user.
            return
        self.stop_reason = message["stopReason"]
        self.error = str(message.get("errorMessage"))
        usage = message["usage"]
        self.record_usage(sum(usage[key] for key in _TOKEN_KEYS), usage["cost"]["total"])
        self.had_no_room = usage["output"] <= 1  # Pi asks for one token if the prompt fills the window.
        self.text = ""
        if self.stop_reason == "error":
            return
        self.record_progress()
        texts = [block["text"] for block in message["content"] if block["type"] == "text"]
        self.record_text("".join(texts))
        self.concluded = self.stop_reason == "stop"

    def failure(self, code: int) -> Failure | None:
        if self.stop_reason == "error":  # Pi exits 0 all the same.
            return _classify(self.error)
        if self.stop_reason == "length":
            return Failure(FailureKind.REQUEST, _CUT_OFF, is_too_large=self.had_no_room)
        if self.stop_reason == "stop":
            return None

        log = self.stderr.text()
        if "No API key found" in log:
            return Failure(FailureKind.LOGIN, "no API key found for the selected model")
        if node := re.search(_TOO_OLD_NODE, log):
            return Failure(FailureKind.REFUSED, f"it cannot start on {node[1]} (put Node 22.19 or later first on PATH)")
        failure = self.exit_failure(code)
        if "No session found" in log or "Fork this session" in log:
            return Failure(FailureKind.REQUEST, failure.message)
        if re.search(r"Model .* not found|Unknown option", log):
            return Failure(FailureKind.REFUSED, failure.message)
        return failure


def _tools(mode: str) -> str:
    """Pi has no permission modes, so a mode is a choice of tools. With none named, it has them all."""
    if mode in ("bypassPermissions", "auto"):
        return ""
    if mode == "acceptEdits":
        return f"{_READ_ONLY_TOOLS},edit,write"
    return _READ_ONLY_TOOLS


class Pi(Agent):
    name = "pi"
    install = "npm install -g @earendil-works/pi-coding-agent"
    login = "run 'pi' and /login, or set the provider's API key"
    reopen = "pi --session {id}"
    reopen_elsewhere = "pi --fork {id}"
    commands_folder = ".pi/prompts"
    caveats = {  # noqa: RUF012
        "auto": "it runs every tool unchecked",
        "acceptEdits": "it edits files, anywhere, and has no shell",
        **RUNS_READ_ONLY,
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        effort = request.effort
        tools = _tools(request.mode)
        argv = [self.program, "--mode", "json", "-p"]
        argv += option("--tools", tools)
        if not self._is_the_old_package:
            argv.append("--approve")  # Otherwise it skips the project's settings and skills, and does not say so.
            if tools:
                argv.append("--no-mcp")  # --tools does not take those tools away.
        elif effort == "max":
            effort = "xhigh"
        argv += option("--model", request.model)
        argv += option("--thinking", effort)
        argv += option("--session", request.session)
        if request.no_plugins:
            argv.append("--no-extensions")
        argv += request.extra
        return argv

    @cached_property
    def _is_the_old_package(self) -> bool:
        return bool(re.search(_OLD_PACKAGES_VERSION, self.probe([self.program, "--version"])))
