"""The adapter for OpenCode."""

from __future__ import annotations

import json
import os
import re
import time
from functools import cached_property

from wiggum.agents.api_errors import api_failure
from wiggum.agents.base import (
    LOOKING_MODES,
    RUNS_READ_ONLY,
    Agent,
    Failure,
    FailureKind,
    Json,
    JsonReader,
    Request,
    Use,
    describe_tool,
    option,
)
from wiggum.errors import UserError

_OUR_AGENT = "wiggum"
_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
_LOOKING_TOOLS = ("read", "grep", "glob", "list", "skill", "webfetch", "external_directory")
_PERMISSION_REFUSED = r"rejected permission|rule which prevents|unavailable tool"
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
        return Failure(FailureKind.REQUEST, message)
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
        if "Configuration is invalid" in log:
            return self.exit_failure(code)._replace(kind=FailureKind.REFUSED)
        if "Session not found" in log:
            return Failure(FailureKind.REQUEST, "session not found")
        if self.denied and self.finish_reason == "tool-calls" and code == 0:
            message = f"permission was refused for {self.denied[-1]} (change permission_mode)"
            return Failure(FailureKind.REFUSED, message)
        return self.last_error or self.exit_failure(code)


def _restrictions(request: Request) -> Json:
    if request.mode in LOOKING_MODES:
        return {"edit": "deny", "bash": "deny", "task": "deny"}

    restrictions: Json = {}
    if request.mode == "acceptEdits":
        restrictions["bash"] = "deny"
        restrictions["task"] = "deny"  # The user's settings may give a subagent a shell.
    outside_project = {"*": "deny"}
    for folder in request.writable:
        outside_project[f"{folder}/*"] = "allow"
    restrictions["external_directory"] = outside_project
    return restrictions


def _unmasked(rules: Json) -> Json:
    """OpenCode masks the rule for a pattern with a word such as "secret" in it. The safe guess is that it denies."""
    unmasked: Json = {}
    for name, rule in rules.items():
        if isinstance(rule, dict):
            unmasked[name] = _unmasked(rule)
        else:
            unmasked[name] = rule if rule in ("allow", "ask") else "deny"
    return unmasked


def _only_looking(users_rules: Json) -> Json:
    """This takes away the tools of MCP servers and plugins too. What the user hides from a tool stays hidden."""
    rules: Json = {"*": "deny"}
    for tool in _LOOKING_TOOLS:
        rule = users_rules.get(tool, "allow")
        rules[tool] = {"*": "allow", **rule} if isinstance(rule, dict) else rule
    return rules


def _is_for_logging_in(plugin: str) -> bool:
    return "auth" in os.path.basename(plugin).lower()


class OpenCode(Agent):
    name = "opencode"
    install = "npm install -g opencode-ai"
    login = "run 'opencode auth login', or set the provider's API key"
    reopen = "opencode --session {id}"
    reopen_elsewhere = (  # An import moves the session. Through a pipe, a long one would be cut short.
        'f=$(mktemp) && opencode export {id} > "$f" && opencode import "$f" && rm "$f" && opencode --session {id}'
    )
    caveats = {  # noqa: RUF012
        "auto": "it runs any command unchecked, and keeps its file tools inside the project",
        **RUNS_READ_ONLY,
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        argv = [self.program, "run", "--format", "json", "--auto"]
        argv += ["--dir", request.cwd]
        argv += ["--title", "wiggum"]
        argv += ["--print-logs", "--log-level", "ERROR"]  # OpenCode shows its retries nowhere else.
        if request.mode != "bypassPermissions":
            argv += ["--agent", _OUR_AGENT]
        if request.no_plugins and not any(map(_is_for_logging_in, self._plugins)):
            argv.append("--pure")
        argv += option("-m", request.model)
        argv += option("--variant", request.effort)
        argv += option("-s", request.session)
        argv += request.extra
        return argv

    def env(self, request: Request) -> dict[str, str]:
        if request.mode == "bypassPermissions":
            return {}
        config = _inline_config(request.mode)
        config.setdefault("agent", {})[_OUR_AGENT] = self._restricted_agent(request)
        return {"OPENCODE_PERMISSION": json.dumps(_restrictions(request)), _INLINE_CONFIG: json.dumps(config)}

    def can_resume(self, session: str, last_used_in: str, cwd: str) -> bool:
        """A person may have moved it since, to reopen it. OpenCode would then work in their folder, and hang."""
        is_here = f'"directory": {json.dumps(cwd, ensure_ascii=False)}'
        return last_used_in == cwd and is_here in self.probe([self.program, "export", "--pure", session])

    def _restricted_agent(self, request: Request) -> Json:
        """A copy of the user's main agent. The last rule that matches wins, and only an agent's own come last."""
        users_agent = self._config.get("agent", {}).get("build", {})
        rules = _unmasked(users_agent.get("permission", {}))
        if request.mode in LOOKING_MODES:
            rules = _only_looking(_unmasked(self._config.get("permission", {})) | rules)
        else:
            restrictions = _restrictions(request)
            rules = {tool: rule for tool, rule in rules.items() if tool not in restrictions} | restrictions
        kept = {key: users_agent[key] for key in ("model", "variant", "prompt") if key in users_agent}
        return {**kept, "mode": "primary", "permission": rules}

    @cached_property
    def _config(self) -> Json:
        """The user's settings and the project's, as OpenCode merges them."""
        return self.probe_json("debug", "config", "--pure") or {}

    @property
    def _plugins(self) -> list[str]:
        """A plugin that has options is a list, with its name first."""
        return [plugin if isinstance(plugin, str) else plugin[0] for plugin in self._config.get("plugin", ())]

    def warnings(self, use: Use) -> list[str]:
        found = super().warnings(use)
        if use.no_plugins and any(map(_is_for_logging_in, self._plugins)):
            others = [plugin for plugin in self._plugins if not _is_for_logging_in(plugin)]
            if others:
                why = "OpenCode can turn its plugins off only all together, and one of them logs it in"
                found.append(f"{why}, so these stay on: {', '.join(others)}.")
        return found

    def refusal(self, mode: str) -> str | None:
        if mode == "bypassPermissions":
            return None
        try:
            _inline_config(mode)
        except UserError as error:
            return str(error)
        return None


def _inline_config(mode: str) -> Json:
    try:
        config = json.loads(os.environ.get(_INLINE_CONFIG) or "{}")
    except ValueError:
        config = None
    if isinstance(config, dict) and isinstance(config.get("agent", {}), dict):
        return config
    raise UserError(f"{_INLINE_CONFIG} is not settings in plain JSON, so the '{mode}' mode cannot be added. Mend it.")
