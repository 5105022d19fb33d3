"""The adapter for Gemini CLI."""

from __future__ import annotations

import glob
import re

from wiggum.agents import api_errors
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
    Update,
    Use,
    option,
    repeated,
)

_APPROVAL_MODES = {"bypassPermissions": "yolo", "auto": "yolo", "acceptEdits": "auto_edit"}

# Gemini's own plan mode is not read-only: the model may leave it unasked, and the user's settings may allow any tool.
_READ_ONLY_POLICY = """\
[[rule]]
toolName = [
  "run_shell_command", "write_file", "replace", "save_memory", "enter_plan_mode", "exit_plan_mode", "invoke_agent",
  "mcp_*", "discovered_tool_*",
]
decision = "deny"
priority = 999
"""
_SYSTEM_POLICIES = ("/etc/gemini-cli/policies/*.toml", "/Library/Application Support/GeminiCli/policies/*.toml")

_KIND_OF_EXIT = {
    41: FailureKind.LOGIN,
    42: FailureKind.REQUEST,  # It was given an unknown session, or an empty prompt.
    44: FailureKind.REFUSED,  # Its sandbox cannot start.
    52: FailureKind.REFUSED,  # Its settings are broken, or forbid the approval mode.
    55: FailureKind.REFUSED,  # It does not trust the folder.
}
_LOGGED_RETRY = r"(?m)^Attempt \d+ failed(?: with (?:status )?(?P<status>\d{3}))?(?P<detail>.*)"
_REFUSALS = ("tool_not_registered", "policy_violation")


def _classify(status: int | None, message: str) -> Failure:
    detail = message
    if status == api_errors.TOO_MANY_REQUESTS:  # The CLI leaves out this code, which Google sends with each 429.
        detail += " RESOURCE_EXHAUSTED"
    return api_failure(status, detail, message)


def _status_of_exit(code: int) -> int | None:
    """After an error of the API, the exit code is the HTTP status modulo 256."""
    for status in (code + 256, code + 512):
        if api_errors.BAD_REQUEST <= status <= 504:
            return status
    return None


class _Reader(JsonReader):
    result: Json | None = None
    error = ""
    last_tool = ""

    def read_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "init":
            self.record_session(event["session_id"])
        elif kind == "message" and event["role"] == "assistant":  # Gemini echoes the prompt as the user's message.
            self.record_progress()
            self.text += event["content"]
        elif kind == "tool_use":
            self.record_progress()
            self.tell(Update.TEXT, self.text)
            self.text = ""  # What it said before a tool is only a remark.
            self.last_tool = event["tool_name"]
            self.record_tool(self.last_tool, event.get("parameters"))
        elif kind == "tool_result":
            self.record_progress()
            if event.get("error", {}).get("type") in _REFUSALS:
                self.denied.append(self.last_tool)
        elif kind == "error":
            self.error = event["message"]
            if self.error.startswith("Agent execution blocked"):  # An AfterAgent hook has done that.
                self.record_extra_turn()
        elif kind == "result":
            self._read_result(event)

    def _read_result(self, event: Json) -> None:
        self.result = event
        self.concluded = True
        self.tell(Update.TEXT, self.text)
        self.record_usage(event["stats"]["total_tokens"], None)
        if "error" in event:
            self.error = event["error"]["message"]

    def feed_stderr(self, chunk: bytes) -> None:
        """Gemini shows its retries nowhere else."""
        super().feed_stderr(chunk)
        for retry in re.finditer(_LOGGED_RETRY, chunk.decode("utf-8", "replace")):
            status = int(retry["status"]) if retry["status"] else None
            if "Retrying after" in retry["detail"]:  # It words only a quota's retry so.
                status = api_errors.TOO_MANY_REQUESTS
            self.record_retry(_classify(status, retry[0]))

    def failure(self, code: int) -> Failure | None:
        if self.result and self.result.get("status") == "success":
            return None
        failure = self.exit_failure(code)
        if code in _KIND_OF_EXIT:
            return failure._replace(kind=_KIND_OF_EXIT[code])
        if self.result:
            return _classify(_status_of_exit(code), self.error or failure.message)
        if "Unknown argument" in self.stderr.text():
            return failure._replace(kind=FailureKind.REFUSED)
        return failure


class Gemini(Agent):
    name = "gemini"
    install = "npm install -g @google/gemini-cli"
    login = "run 'gemini' and sign in, or set GEMINI_API_KEY"
    reopen = "gemini --resume {id}"
    reopen_elsewhere = "gemini --session-file ~/.gemini/tmp/*/chats/session-*-{short_id}.jsonl"
    instructions_file = "GEMINI.md"
    reports_cost = False
    takes_effort = False
    caveats = {  # noqa: RUF012
        "auto": "it runs every tool unchecked",
        **RUNS_READ_ONLY,
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        argv = [self.program, "--skip-trust", "--output-format", "stream-json"]
        argv += ["--approval-mode", _APPROVAL_MODES.get(request.mode, "default")]
        if request.mode in LOOKING_MODES:
            argv += [_policy_flag(), _policy_path(request)]
        argv += option("--model", request.model)
        argv += option("--resume", request.session)
        argv += repeated("--include-directories", request.writable)
        argv += request.extra
        return argv

    def env(self, request: Request) -> dict[str, str]:
        return {"GEMINI_CLI_TRUST_WORKSPACE": "true"}  # --skip-trust comes too late for the project's settings.

    def stdin(self, prompt: str) -> str:
        """On Node 24, Gemini resumes a session without any message that has one of Unicode's own line ends."""
        return re.sub("[\u2028\u2029]", "\n", prompt)

    def files(self, request: Request) -> dict[str, str]:
        if request.mode in LOOKING_MODES:
            return {_policy_path(request): _READ_ONLY_POLICY}
        return {}

    def warnings(self, use: Use) -> list[str]:
        found = super().warnings(use)
        if use.is_sandboxed and set(use.modes).intersection(LOOKING_MODES):
            found.append("gemini is read-only only if the sandbox can read the run's files, which hold its policy.")
        return found


def _policy_flag() -> str:
    """An administrator's policy beats all of the user's, but Gemini ignores ours if the system has one."""
    has_system_policy = any(glob.glob(pattern) for pattern in _SYSTEM_POLICIES)
    return "--policy" if has_system_policy else "--admin-policy"


def _policy_path(request: Request) -> str:
    return f"{request.scratch}.toml"
