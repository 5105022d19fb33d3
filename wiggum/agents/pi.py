"""Pi."""

from __future__ import annotations

import re

from wiggum.agents.base import Agent, Failure, FailureKind, Json, JsonReader, Request, api_failure, option

_LOOKING = "read,grep,find,ls"
_TOOLS = {"bypassPermissions": "", "auto": "", "acceptEdits": _LOOKING + ",edit,write"}


def _classify(error: str) -> Failure:
    status = re.match(r"(\d{3}) ", error)
    return api_failure(int(status[1]) if status else None, error, error)


class _Reader(JsonReader):
    noise = (b'{"type":"message_update"', b'{"type":"tool_execution_update"')  # each repeats all so far
    last: Json | None = None

    def event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "session":
            self.opened(event["id"])
        elif kind == "message_end" and event["message"]["role"] == "assistant":  # It echoes the prompt as a user.
            self._message(event["message"])
        elif kind == "tool_execution_start":
            self.progress()
            self.used(event["toolName"], event.get("args"))
        elif kind == "tool_execution_end":
            self.progress()
            if event.get("isError") and f"Tool {event['toolName']} not found" in str(event.get("result")):
                self.denied.append(event["toolName"])
        elif kind == "auto_retry_start":
            self.retrying(_classify(event["errorMessage"]))
        elif kind == "compaction_start":
            self.concluded = False

    def _message(self, message: Json) -> None:
        self.last, usage = message, message["usage"]
        self.spent(sum(usage[key] for key in ("input", "output", "cacheRead", "cacheWrite")), usage["cost"]["total"])
        self.text = ""
        if message["stopReason"] != "error":
            self.progress()
            self.said("".join(block["text"] for block in message["content"] if block["type"] == "text"))
            self.concluded = message["stopReason"] == "stop"

    def failure(self, code: int) -> Failure | None:
        if self.last and self.last["stopReason"] == "error":  # It exits 0 all the same.
            return _classify(str(self.last.get("errorMessage")))
        if self.last and self.last["stopReason"] in ("stop", "length"):
            return None
        died, log = self.died(code), self.stderr.text()
        if "No API key found" in log:
            return Failure(FailureKind.LOGIN, "no API key found for the selected model")
        if "No session found" in log or "Fork this session" in log:
            return died._replace(kind=FailureKind.SESSION)
        return died._replace(kind=FailureKind.REFUSED) if re.search(r"Model .* not found|Unknown option", log) else died


class Pi(Agent):
    name = "pi"
    package = "@mariozechner/pi-coding-agent"
    login = "run 'pi' and /login, or set the provider's API key"
    reopen = "pi --session"
    caveats = {  # noqa: RUF012
        "auto": "it runs every tool unchecked",
        "acceptEdits": "it edits files, anywhere, and has no shell",
        "default": "it runs read-only",
        "dontAsk": "it runs read-only",
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        return [
            *(self.program, "--mode", "json", "-p"),
            *option("--tools", _TOOLS.get(request.mode, _LOOKING)),
            *option("--model", request.model),
            *option("--thinking", "xhigh" if request.effort == "max" else request.effort),
            *option("--session", request.session),
            *["--no-extensions"] * request.no_plugins,
            *request.extra,
        ]
