"""The adapter for OpenCode."""

from __future__ import annotations

import json
import re
import time

from wiggum.agents.api_errors import api_failure
from wiggum.agents.base import Agent, Failure, FailureKind, Json, JsonReader, Request, describe_tool, option

_PERMISSION_REFUSED = r"rejected permission|rule which prevents"
_LOGGED_STREAM_ERROR = r'message="stream error"(.*)'
_LOG_KEY = r"^[.\w]*="


def _reset_time(body: str, headers: Json) -> float | None:
    retry_after = str(headers.get("retry-after", ""))
    if resets_at := re.search(r'"resets_at": ?(\d+)', body):
        return float(resets_at[1])
    if retry_after.isdigit():
        return time.time() + int(retry_after)
    return None


def _classify(error: Json) -> Failure:
    name = error.get("name")
    data = error.get("data", {})
    message = str(data.get("message") or name)
    if name == "ContextOverflowError":
        return Failure(FailureKind.SESSION, message)
    if name == "ProviderAuthError":
        return Failure(FailureKind.LOGIN, message)

    body = str(data.get("responseBody", ""))
    resets_at = _reset_time(body, data.get("responseHeaders", {}))
    detail = message + body
    status = data.get("statusCode")
    if status:
        message += f" (HTTP {status})"
    return api_failure(status, detail, message, resets_at)


class _Reader(JsonReader):
    last_error: Failure | None = None
    finish_reason = ""

    def read_event(self, event: Json) -> None:
        self.record_session(event.get("sessionID", ""))
        kind = event["type"]
        part = event.get("part", {})
        if kind == "error":
            self.last_error = _classify(event["error"])
            self.finish_reason = ""
        elif kind == "step_start" or (kind == "text" and part.get("synthetic")):
            self.text = ""
            self.finish_reason = ""
            self.concluded = False
        elif kind == "text":
            self.record_progress()
            self.record_text(part["text"])
        elif kind == "tool_use":
            self.record_progress()
            self._read_tool(part["tool"], part["state"])
        elif kind == "step_finish":
            self._read_finish(part["reason"], part["tokens"], part.get("cost"))

    def _read_tool(self, name: str, state: Json) -> None:
        self.record_tool(name, state.get("input"))
        if name == "invalid":  # This is how OpenCode reports a call to a tool that was taken away.
            self.denied.append(str(state["input"].get("tool")))
        elif re.search(_PERMISSION_REFUSED, str(state.get("error", ""))):
            self.denied.append(describe_tool(name, state.get("input")))

    def _read_finish(self, reason: str, tokens: Json, cost: float | None) -> None:
        self.finish_reason = reason
        total = tokens["input"] + tokens["output"] + tokens["reasoning"] + sum(tokens["cache"].values())
        self.record_usage(total, cost)
        self.concluded = reason == "stop"
        if reason == "unknown" and not total:  # OpenCode repeats such a request without end, and without a pause.
            self.record_retry(Failure(FailureKind.OUTAGE, "the model's stream closed empty"))

    def feed_stderr(self, chunk: bytes) -> None:
        super().feed_stderr(chunk)
        for logged in re.findall(_LOGGED_STREAM_ERROR, chunk.decode("utf-8", "replace")):
            _, _, error = logged.partition(" error")
            detail = error or logged
            message = re.sub(_LOG_KEY, "", detail)
            self.record_retry(api_failure(None, detail, message))

    def failure(self, code: int) -> Failure | None:
        if self.finish_reason in ("stop", "length"):  # OpenCode exits 1 even after an error that it repaired.
            return None
        log = self.stderr.text()
        if "ProviderModelNotFoundError" in log:
            return Failure(FailureKind.REFUSED, f"unknown model '{self.request.model}' (write it as provider/model)")
        if "Session not found" in log:
            return Failure(FailureKind.SESSION, "session not found")
        if self.denied and self.finish_reason == "tool-calls" and code == 0:
            message = f"permission was refused for {self.denied[-1]} (change permission_mode)"
            return Failure(FailureKind.REFUSED, message)
        return self.last_error or self.exit_failure(code)


def _permissions(request: Request) -> Json:
    if request.mode not in ("auto", "acceptEdits"):
        return {"edit": "deny", "bash": "deny", "task": "deny"}

    permissions: Json = {}
    if request.mode == "acceptEdits":
        permissions["bash"] = "deny"
    outside_project = {"*": "deny"}
    for folder in request.writable:
        outside_project[f"{folder}/*"] = "allow"
    permissions["external_directory"] = outside_project
    return permissions


class OpenCode(Agent):
    name = "opencode"
    install = "npm install -g opencode-ai"
    login = "run 'opencode auth login', or set the provider's API key"
    reopen = "opencode --session"
    caveats = {  # noqa: RUF012
        "auto": "it runs any command unchecked, and keeps its file tools inside the project",
        "default": "it runs read-only",
        "dontAsk": "it runs read-only",
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        argv = [self.program, "run", "--format", "json", "--auto"]
        argv += ["--dir", request.cwd]
        argv += ["--title", "wiggum"]
        argv += ["--print-logs", "--log-level", "ERROR"]  # OpenCode shows its retries nowhere else.
        if request.no_plugins:
            argv.append("--pure")
        argv += option("-m", request.model)
        argv += option("--variant", request.effort)
        argv += option("-s", request.session)
        argv += request.extra
        return argv

    def env(self, request: Request) -> dict[str, str]:
        if request.mode == "bypassPermissions":
            return {}
        return {"OPENCODE_PERMISSION": json.dumps(_permissions(request))}
