"""OpenCode."""

from __future__ import annotations

import json
import re
import time

from wiggum.agents.base import (
    Agent,
    Failure,
    FailureKind,
    Json,
    JsonReader,
    Request,
    api_failure,
    describe,
    option,
)

_DENIED = {"auto": (), "acceptEdits": ("bash",)}
_NOTHING = ("edit", "bash", "task")


def _classify(error: Json) -> Failure:
    data = error.get("data", {})
    message, body = str(data.get("message") or error.get("name")), str(data.get("responseBody", ""))
    if error.get("name") == "ContextOverflowError":
        return Failure(FailureKind.SESSION, message)
    if error.get("name") == "ProviderAuthError":
        return Failure(FailureKind.LOGIN, message)
    at, after = re.search(r'"resets_at": ?(\d+)', body), str(data.get("responseHeaders", {}).get("retry-after", ""))
    resets_at = float(at[1]) if at else time.time() + int(after) if after.isdigit() else None
    status = data.get("statusCode")
    return api_failure(status, message + body, f"{message} (HTTP {status})" if status else message, resets_at)


class _Reader(JsonReader):
    failed: Failure | None = None
    reason = ""

    def event(self, event: Json) -> None:
        self.opened(event.get("sessionID", ""))
        kind, part = event["type"], event.get("part", {})
        if kind == "error":
            self.failed, self.reason = _classify(event["error"]), ""
        elif kind == "step_start" or (kind == "text" and part.get("synthetic")):
            self.text, self.reason, self.concluded = "", "", False
        elif kind == "text":
            self.progress()
            self.said(part["text"])
        elif kind == "tool_use":
            self.progress()
            self._tool(part["tool"], part["state"])
        elif kind == "step_finish":
            self._finish(part)

    def _tool(self, name: str, state: Json) -> None:
        self.used(name, state.get("input"))
        if name == "invalid":  # how it reports a call to a tool that was taken away
            self.denied.append(str(state["input"].get("tool")))
        elif re.search(r"rejected permission|rule which prevents", str(state.get("error", ""))):
            self.denied.append(describe(name, state.get("input")))

    def _finish(self, part: Json) -> None:
        self.reason, tokens = part["reason"], part["tokens"]
        counted = tokens["input"] + tokens["output"] + tokens["reasoning"] + sum(tokens["cache"].values())
        self.spent(counted, part.get("cost"))
        self.concluded = self.reason == "stop"
        if self.reason == "unknown" and not counted:  # It repeats this without end, and without a pause.
            self.retrying(Failure(FailureKind.OUTAGE, "the model's stream closed empty"))

    def feed_stderr(self, chunk: bytes) -> None:
        super().feed_stderr(chunk)
        for logged in re.findall(r'message="stream error"(.*)', chunk.decode("utf-8", "replace")):
            cause = logged.partition(" error")[2] or logged
            self.retrying(api_failure(None, cause, re.sub(r"^[.\w]*=", "", cause)))

    def failure(self, code: int) -> Failure | None:
        log = self.stderr.text()
        if self.reason in ("stop", "length"):  # The exit code is 1 even after an error that it repaired.
            return None
        if "ProviderModelNotFoundError" in log:
            return Failure(FailureKind.REFUSED, f"unknown model '{self.request.model}' (write it as provider/model)")
        if "Session not found" in log:
            return Failure(FailureKind.SESSION, "session not found")
        if self.denied and self.reason == "tool-calls" and code == 0:
            return Failure(
                FailureKind.REFUSED, f"permission was refused for {self.denied[-1]} (change permission_mode)"
            )
        return self.failed or self.died(code)


class OpenCode(Agent):
    name = "opencode"
    package = "opencode-ai"
    login = "run 'opencode auth login', or set the provider's API key"
    reopen = "opencode --session"
    caveats = {  # noqa: RUF012
        "auto": "it runs any command unchecked, and keeps its file tools inside the project",
        "default": "it runs read-only",
        "dontAsk": "it runs read-only",
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        return [
            *(self.program, "run", "--format", "json", "--auto", "--dir", request.cwd, "--title", "wiggum"),
            *("--print-logs", "--log-level", "ERROR"),  # Its retries show nowhere else.
            *["--pure"] * request.no_plugins,
            *option("-m", request.model),
            *option("--variant", request.effort),
            *option("-s", request.session),
            *request.extra,
        ]

    def env(self, request: Request) -> dict[str, str]:
        if request.mode == "bypassPermissions":
            return {}
        rules: Json = dict.fromkeys(_DENIED.get(request.mode, _NOTHING), "deny")
        if request.mode in _DENIED:
            rules["external_directory"] = {"*": "deny", **{f"{folder}/*": "allow" for folder in request.writable}}
        return {"OPENCODE_PERMISSION": json.dumps(rules)}
