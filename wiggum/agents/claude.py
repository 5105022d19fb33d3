"""The adapter for Claude Code."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from wiggum.agents import api_errors
from wiggum.agents.api_errors import api_failure
from wiggum.agents.base import (
    READ_ONLY,
    SPENT,
    Agent,
    Failure,
    FailureKind,
    Json,
    JsonReader,
    Request,
    Tell,
    Update,
    Usage,
    Window,
    describe_tool,
    main_root_of,
    option,
    repeated,
    root_of,
)
from wiggum.system import files

_READ_ONLY_TOOLS = "Read,Grep,Glob"
_LOCAL_SETTINGS = ".claude/settings.local.json"
_PROJECT_SETTINGS = (".claude/settings.json", _LOCAL_SETTINGS)
_ANOTHER_MODE = "choose another --permission-mode, such as acceptEdits"
_ASKING_MODES = ("default", "manual", "dontAsk", "plan")
_KEY_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
_CAP = "--max-budget-usd"
_LEAST_CAP = 0.000001
_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_STATUS_OF_ERROR = {
    "authentication_failed": api_errors.UNAUTHORIZED,
    "billing_error": api_errors.PAYMENT_REQUIRED,
    "model_not_found": api_errors.NOT_FOUND,
    "overloaded": api_errors.SERVER_ERROR,
    "server_error": api_errors.SERVER_ERROR,
    "rate_limit": api_errors.TOO_MANY_REQUESTS,
}
_DEFAULT_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # Background tasks keep Claude Code alive after its result.
    "CLAUDE_CODE_MAX_RETRIES": "2",  # By default it retries even a bad key for three minutes.
    "BASH_DEFAULT_TIMEOUT_MS": "1200000",  # With no background tasks, it would kill a slow test suite at 120 s.
    "BASH_MAX_TIMEOUT_MS": "1200000",
}


def _tokens_in(usage: Json) -> int:
    """The keys are input_tokens, output_tokens, and two such as cache_read_input_tokens."""
    return sum(count or 0 for key, count in usage.items() if key.endswith("put_tokens"))


class _Reader(JsonReader):
    result: Json | None = None
    error = ""  # from the last message of the main agent; those of subagents do not count
    resets_at: float | None = None

    def __init__(self, request: Request, tell: Tell, keep: Callable[[bytes], object]) -> None:
        super().__init__(request, tell, keep)
        self._usage_of_results = Usage()
        self._counted_messages: set[str] = set()

    def read_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "system":
            kind = event.get("subtype")

        if kind == "init":
            self._read_init(event)
        elif kind == "api_retry":
            status = event.get("error_status")
            self.record_retry(api_failure(status, "", f"{event.get('error')} (HTTP {status})"))
        elif kind == "rate_limit_event":
            self._read_limit(event["rate_limit_info"])
        elif kind == "assistant":
            self._read_assistant(event)
        elif kind == "user":
            self.record_progress()
            if event.get("hook_feedback", {}).get("event") == "Stop":
                self.record_extra_turn()
        elif kind == "result":
            self._read_result(event)

    def _read_init(self, event: Json) -> None:
        self.record_session(event["session_id"])
        mode = event.get("permissionMode", self.request.mode)
        if mode not in _ASKING_MODES or "--permission-mode" in self.request.extra:
            return
        if self.request.mode == "bypassPermissions":
            cause = "its settings forbid bypassPermissions (disableBypassPermissionsMode)"
        elif self.request.mode == "auto":
            cause = "this model or account has no auto mode"
        else:
            return
        message = f"{cause}, so it runs in '{mode}' mode, where nobody can allow a change ({_ANOTHER_MODE})"
        self.hopeless = Failure(FailureKind.REFUSED, message)

    def _read_limit(self, limit: Json) -> None:
        """The event is about the window that is nearest its end, and may list the others."""
        nearest = limit.get("rateLimitType", "")
        is_on_extra_usage = bool(limit.get("isUsingOverage") or limit.get("overageInUse"))
        windows = dict(limit.get("unifiedWindows") or {})
        windows[nearest] = windows.get(nearest, {}) | limit
        for name, window in windows.items():
            self.windows[name] = Window(
                name=name.replace("_", "-") or "usage",
                percent=round(100 * (window.get("utilization") or 0), 2),
                resets_at=float(window.get("resetsAt") or 0) or None,
                is_on_extra_usage=is_on_extra_usage and name == nearest,
                is_one_models=name.startswith("seven_day_"),  # such as seven_day_opus
            )
        if limit["status"] == "rejected":
            self.resets_at = self.windows[nearest].resets_at

    def _read_assistant(self, event: Json) -> None:
        is_main_agent = not event.get("parent_tool_use_id")
        if is_main_agent:
            self.error = event.get("error", "")
        if event.get("error"):
            return
        self.record_progress()
        self._count_until_the_result(event["message"])
        for block in event["message"]["content"]:
            if block["type"] == "tool_use":
                self.record_tool(block["name"], block.get("input"))
                self.text = ""  # What it said before a tool is only a remark.
            elif block["type"] == "text":
                self.tell(Update.TEXT, block["text"])
                if is_main_agent:
                    self.text = f"{self.text}\n{block['text']}".strip()

    def _count_until_the_result(self, message: Json) -> None:
        """A call that is stopped gives no result. Each block of a message repeats the usage with which it began."""
        if "id" in message and message["id"] not in self._counted_messages:
            self._counted_messages.add(message["id"])
            self.record_usage(_tokens_in(message.get("usage") or {}), None)

    def _read_result(self, event: Json) -> None:
        self.result = event
        self.concluded = True
        self.text = str(event.get("result") or self.text)  # The result can be empty, though the last message was not.
        self.record_session(event.get("session_id", ""))
        denials = event.get("permission_denials", ())
        self.denied += [describe_tool(denial["tool_name"], denial.get("tool_input")) for denial in denials]
        self.usage = self._usage_of_results
        if "model_usage_since_last_result" in event:
            self._read_usage_by_model(event["model_usage_since_last_result"])
        else:
            self._read_total_usage(event)
        self._usage_of_results = self.usage

    def _read_usage_by_model(self, usage_by_model: Json) -> None:
        for usage in usage_by_model.values():
            tokens = sum(usage.get(key, 0) for key in _TOKEN_KEYS)
            is_a_guess = usage.get("costBasis") == "unknown"  # It puts a price of Claude's on any other model.
            self.record_usage(tokens, 0 if is_a_guess else usage.get("costUSD", 0))

    def _read_total_usage(self, event: Json) -> None:
        tokens = _tokens_in(event.get("usage", {}))
        total = event.get("total_cost_usd", 0)
        # That runs on across resumes, so take off what has been counted already.
        counted = (self.request.spent.cost or 0) + (self.usage.cost or 0)
        self.record_usage(tokens, max(0, total - counted))
        self.has_a_price = total > 0 or not tokens

    def failure(self, code: int) -> Failure | None:
        if self.result is None:
            failure = self.exit_failure(code)
            if "root/sudo privileges" in failure.message:
                return Failure(FailureKind.REFUSED, failure.message)
            return failure
        if self.result.get("subtype") == "error_max_budget_usd" and self.usage.cost and _cap(self.request):
            return None if self.result.get("stop_reason") == "end_turn" else SPENT
        if self.result.get("is_error") or self.result.get("stop_reason") == "refusal":
            return self._result_failure(self.result)
        return None

    def _result_failure(self, result: Json) -> Failure:
        errors = result.get("errors") or ""
        if isinstance(errors, list):
            errors = " ".join(map(str, errors))
        message = str(errors or result.get("result") or result.get("subtype"))
        if "[auto_mode_unchecked]" in message:
            return Failure(FailureKind.REFUSED, f"{message} ({_ANOTHER_MODE})")
        model_stopped = result.get("stop_reason") == "refusal" or self.error == "max_output_tokens"
        if model_stopped or result.get("terminal_reason") == "image_error":
            return Failure(FailureKind.REQUEST, message)
        if result.get("terminal_reason") == "prompt_too_long":
            return api_failure(api_errors.BAD_REQUEST, f"too long: {message}", message)
        status = _STATUS_OF_ERROR.get(self.error, result.get("api_error_status"))
        detail = message if self.error or status else ""  # Otherwise the words may be the model's own.
        return api_failure(status, detail, message, self.resets_at)


def _cap(request: Request) -> str:
    """A cap that the user passes to the CLI stands in place of ours."""
    if request.allowance.cost == math.inf or any(word.startswith(_CAP) for word in request.extra):
        return ""
    return f"{max(request.allowance.cost, _LEAST_CAP):f}"


def _mode_arguments(mode: str) -> list[str]:
    if mode != READ_ONLY:
        return ["--permission-mode", mode]
    arguments = ["--permission-mode", "dontAsk"]
    arguments += ["--tools", _READ_ONLY_TOOLS]
    arguments += ["--allowedTools", _READ_ONLY_TOOLS]
    arguments.append("--strict-mcp-config")
    return arguments


def _value(settings: Any, kind: type, *keys: str) -> Any:
    """What a settings file has under these keys. It is empty if the file lacks it, or has something else there."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings if isinstance(settings, kind) else kind()


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _settings_in(folder: str, name: str) -> Any:
    try:
        return files.read_note(os.path.join(folder, name))
    except OSError:
        return None


def _home() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def _all_settings(folder: str) -> list[Any]:
    return [_settings_in(_home(), "settings.json"), *(_settings_in(folder, name) for name in _PROJECT_SETTINGS)]


def _memory(origin: str) -> Json:
    """The setting that leads to what Claude Code remembers of the user's folder, unless they keep that elsewhere."""
    folder = os.path.join(_home(), "projects", re.sub("[^A-Za-z0-9]", "-", main_root_of(origin)), "memory")
    if not os.path.isdir(folder) or any(_value(each, str, "autoMemoryDirectory") for each in _all_settings(origin)):
        return {}
    return {"autoMemoryDirectory": folder}


def _carried_path(request: Request, flag: str) -> str:
    return f"{request.scratch}{flag}.json"


class Claude(Agent):
    name = "claude"
    install = "npm install -g @anthropic-ai/claude-code"
    login = "run 'claude' and /login, or set ANTHROPIC_API_KEY"
    login_probe = ("auth", "status")
    reopen = "claude --resume {id}"
    sessions_can_move = True
    instructions_file = "CLAUDE.md"
    skills_folder = ".claude/skills"
    rules_folder = ".claude/rules"
    commands_folder = ".claude/commands"
    default_effort = "xhigh"
    reports_quota = True
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        argv = [self.program, "-p", "--output-format", "stream-json", "--verbose"]
        argv += _mode_arguments(request.mode)
        argv += option("--effort", request.effort)
        argv += option("--model", request.model)
        argv += option("--resume", request.session)
        argv += option(_CAP, _cap(request))
        argv += repeated("--add-dir", request.writable)
        argv += self._trusted_permissions(request)
        for flag in self._carried(request):
            argv += [flag, _carried_path(request, flag)]
        argv += request.extra
        return argv

    def files(self, request: Request) -> dict[str, str]:
        """A server's settings may hold a key, which anyone could read in argv."""
        carried = self._carried(request).items()
        return {_carried_path(request, flag): json.dumps(value, ensure_ascii=False) for flag, value in carried}

    def _trusted_permissions(self, request: Request) -> list[str]:
        """Claude Code ignores what a project allows until its path is trusted, and no flag trusts a copy."""
        if request.mode == READ_ONLY or not self._of_the_origin(request, bool, "hasTrustDialogAccepted"):
            return []
        arguments = []
        for name in _PROJECT_SETTINGS:
            settings = _settings_in(request.origin, name)
            for flag, key in (("--allowedTools", "allow"), ("--add-dir", "additionalDirectories")):
                arguments += [f"{flag}={entry}" for entry in _value(settings, list, "permissions", key)]
        return arguments

    def _carried(self, request: Request) -> dict[str, Json]:
        """What Claude Code would find by the path of the user's folder, under the flag that gives it to a copy."""
        if not request.origin:
            return {}
        settings: Json = {}
        main = main_root_of(request.origin)
        if main != root_of(request.origin):
            settings = _value(_settings_in(main, _LOCAL_SETTINGS), dict)
        turned_off = self._of_the_origin(request, list, "disabledMcpServers")
        for key, entries in (
            ("deniedMcpServers", [{"serverName": name} for name in turned_off]),
            ("disabledMcpjsonServers", self._of_the_origin(request, list, "disabledMcpjsonServers")),
        ):
            if entries:
                settings[key] = _value(settings, list, key) + entries
        servers = {} if request.mode == READ_ONLY else self._of_the_origin(request, dict, "mcpServers")
        servers = {name: server for name, server in servers.items() if name not in turned_off}
        carried = {
            "--settings": _memory(request.origin) | settings,
            "--mcp-config": servers and {"mcpServers": servers},
        }
        return {flag: value for flag, value in carried.items() if value}

    def _of_the_origin(self, request: Request, kind: type, key: str) -> Any:
        return _value(self._projects, kind, main_root_of(request.origin), key) if request.origin else kind()

    @cached_property
    def _projects(self) -> Any:
        return _value(_parsed(self.probe_file("${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json")), dict, "projects")

    def env(self, request: Request) -> dict[str, str]:
        return {name: os.environ.get(name, default) for name, default in _DEFAULT_ENVIRONMENT.items()}

    def api_key(self, folder: str) -> str:
        all_settings = _all_settings(folder)
        for name in _KEY_VARIABLES:
            if os.environ.get(name):
                return name
            if any(_value(settings, str, "env", name) for settings in all_settings):
                return f"{name}, in its settings"
        has_a_helper = any(_value(settings, str, "apiKeyHelper") for settings in all_settings)
        return "apiKeyHelper, in its settings" if has_a_helper else ""

    def refusal(self, mode: str) -> str | None:
        is_root = os.geteuid() == 0
        in_sandbox = os.environ.get("IS_SANDBOX") == "1"
        if mode == "bypassPermissions" and is_root and not in_sandbox:
            return "Claude Code refuses bypassPermissions as root. Run as another user, or use --permission-mode auto."
        return None
