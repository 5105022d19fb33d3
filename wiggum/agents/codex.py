"""The adapter for OpenAI's Codex CLI."""

from __future__ import annotations

import re
import time

from wiggum.agents.api_errors import api_failure
from wiggum.agents.base import Agent, Failure, FailureKind, Json, JsonReader, Request, describe_tool, option

_NEVER_ASK = ("-c", "approval_policy=never")
_READ_ONLY_ARGUMENTS = ("-s", "read-only", *_NEVER_ASK)
_WRITING_MODES = {
    "bypassPermissions": ("--dangerously-bypass-approvals-and-sandbox",),
    "auto": ("--approve-for-me",),
    "acceptEdits": ("-s", "workspace-write", *_NEVER_ASK),
}
_TOOL_NAMES = {"command_execution": "shell", "file_change": "edit"}
_SHELL_PREFIX = r"^\S*sh -l?c "  # such as "/bin/bash -lc "
_BAD_ARGUMENTS_CODE = 2
_RESET = (  # such as "Try again at Jan 3rd, 2027 1:07 AM"
    r"(?i)try again at "
    r"(?:(?P<month>\w{3}) (?P<day>\d+)\w*, (?P<year>\d{4}) )?"
    r"(?P<clock>\d+:\d\d [AP]M)"
)


def _reset_time(message: str) -> float | None:
    """Codex gives the reset only in words: local time, to the minute, with a date unless it is today."""
    reset = re.search(_RESET, message)
    if not reset:
        return None
    date = time.strftime("%b %d %Y")
    if reset["month"]:
        date = f"{reset['month']} {reset['day']} {reset['year']}"
    minute = time.strptime(f"{date} {reset['clock']}", "%b %d %Y %I:%M %p")
    return time.mktime(minute) + 60  # The limit may last to the end of that minute.


def _classify(message: str) -> Failure:
    if "Missing environment variable" in message:
        return Failure(FailureKind.LOGIN, message)
    match = re.search(r"status:? (\d{3})\b", message)
    status = int(match[1]) if match else None
    return api_failure(status, message, message, _reset_time(message))


def _tool_argument(item: Json) -> str:
    """The command that the item runs, or else the files that it changes."""
    command = re.sub(_SHELL_PREFIX, "", item.get("command", ""))
    if command:
        return command
    return " ".join(change["path"] for change in item.get("changes", ()))


class _Reader(JsonReader):
    turn_failure: Failure | None = None
    turn_completed = False

    def read_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "thread.started":
            self.record_session(event["thread_id"])
        elif kind == "error":
            self.record_retry(_classify(event["message"]))
        elif kind == "turn.failed":
            self.turn_failure = _classify(event["error"]["message"])
            self.concluded = True
        elif kind == "turn.completed":
            self.turn_completed = True
            self.concluded = True
            self._read_usage(event["usage"])
        elif kind.startswith("item."):
            self._read_item(event["item"], started=kind == "item.started")

    def _read_usage(self, usage: Json) -> None:
        tokens = usage["input_tokens"] + usage["output_tokens"]
        if self.session == self.request.session:  # Codex reports a running total for the session.
            tokens -= self.request.spent.tokens
        self.record_usage(max(0, tokens), None)

    def _read_item(self, item: Json, started: bool) -> None:
        kind: str = item["type"]
        if kind == "error":  # An error item is only a warning.
            return
        self.record_progress()
        if kind == "agent_message":
            self.record_text(item["text"])
        elif started and kind not in ("reasoning", "todo_list"):
            # What Codex said before a tool is only a remark. It must go now, as an empty last reply sends no item.
            self.text = ""
            self.record_tool(_TOOL_NAMES.get(kind, kind), _tool_argument(item))
        elif kind == "command_execution" and item.get("status") == "declined":
            self.denied.append(describe_tool("shell", item))

    def failure(self, code: int) -> Failure | None:
        if self.turn_failure:
            return self.turn_failure
        if self.turn_completed:
            return None
        failure = self.exit_failure(code)
        if "no rollout found" in failure.message:
            return Failure(FailureKind.SESSION, failure.message)
        if code == _BAD_ARGUMENTS_CODE:
            return Failure(FailureKind.REFUSED, failure.message)
        return failure


class Codex(Agent):
    name = "codex"
    install = "npm install -g @openai/codex"
    login = "run 'codex login', or set the provider's API key"
    login_probe = ("login", "status")
    login_probe_is_final = False  # Codex does not count a custom provider's key as a login.
    reopen = "codex resume"
    reports_cost = False
    caveats = {  # noqa: RUF012
        "acceptEdits": "it edits and runs commands inside the project, in its sandbox, with no network",
        "default": "it runs read-only",
        "dontAsk": "it runs read-only",
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        argv = [self.program, "exec", "--json", "--skip-git-repo-check"]
        argv += _WRITING_MODES.get(request.mode, _READ_ONLY_ARGUMENTS)
        argv += ["-c", "allow_login_shell=false"]  # A login shell would replace PATH, and lose a virtualenv.
        argv += option("-m", request.model)
        if request.effort:
            effort = "xhigh" if request.effort == "max" else request.effort
            argv += ["-c", f"model_reasoning_effort={effort}"]
        if request.mode in _WRITING_MODES:
            for folder in request.writable:
                argv += ["--add-dir", folder]
        argv += request.extra
        argv += option("resume", request.session)
        argv.append("-")  # The prompt comes on stdin.
        return argv
