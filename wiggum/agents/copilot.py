"""The adapter for GitHub's Copilot CLI."""

from __future__ import annotations

import json
import os
import re
from functools import cached_property

from wiggum.agents import api_errors
from wiggum.agents.api_errors import api_failure
from wiggum.agents.base import (
    RUNS_READ_ONLY,
    Agent,
    Failure,
    FailureKind,
    Json,
    JsonReader,
    Outcome,
    Request,
    main_root_of,
    option,
    repeated,
)
from wiggum.system import files
from wiggum.system.output import one_line

# A denial beats whatever the user's settings allow. The list of tools leaves out those of MCP servers.
_READ_ONLY_ARGUMENTS = ("--available-tools=view,grep,rg,glob,skill", "--deny-tool=shell", "--deny-tool=write")
_WRITING_MODES = {
    "bypassPermissions": ("--allow-all",),
    "auto": ("--allow-all-tools",),
    "acceptEdits": ("--allow-tool=write", "--deny-tool=shell"),
}
_RUN_HOOKS = "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"
_STATUS_OF_ERROR = {
    "authentication": api_errors.UNAUTHORIZED,
    "quota": api_errors.PAYMENT_REQUIRED,
    "rate_limit": api_errors.TOO_MANY_REQUESTS,
}


def _usage_path(request: Request) -> str:
    return f"{request.scratch}.json"


def _tokens_of_the_session(request: Request) -> int:
    try:
        usage = json.loads(files.read_if_present(os.path.join(request.cwd, _usage_path(request))))
        by_model = [model["usage"] for model in usage["modelMetrics"].values()]
        return sum(counts["inputTokens"] + counts["outputTokens"] for counts in by_model)
    except (ValueError, LookupError, TypeError):  # A Copilot that was stopped has written none.
        return 0


class _Reader(JsonReader):
    noise_prefixes = (
        b'{"type":"assistant.message_delta"',
        b'{"type":"assistant.reasoning_delta"',
        b'{"type":"assistant.tool_call_delta"',
        b'{"type":"tool.execution_partial_result"',
    )
    error: Failure | None = None
    last_tool = ""

    def read_event(self, event: Json) -> None:
        kind = event["type"]
        data = event.get("data", {})
        if kind == "user.message":  # The session is saved from here on, though only the last line names it.
            self.record_session(self.request.session or self.request.new_session)
            self.record_extra_turn()
        elif kind == "assistant.message":
            self.record_progress()
            if not data.get("parentToolCallId"):  # Otherwise a subagent is speaking.
                self.error = None
                self.record_text(data["content"])
        elif kind == "tool.execution_start":
            self.record_progress()
            self.text = ""  # What it said before a tool is only a remark.
            self.last_tool = data["toolName"]
            self.record_tool(self.last_tool, data.get("arguments"))
        elif kind == "tool.execution_complete":
            self.record_progress()
            self._read_tool_error(data.get("error", {}))
        elif kind == "model.call_failure":
            status = data.get("statusCode")
            detail = str(data.get("errorMessage"))
            self.record_retry(api_failure(status, detail, f"{detail} (HTTP {status})"))
        elif kind == "session.error":
            status = _STATUS_OF_ERROR.get(data.get("errorType"), data.get("statusCode"))
            self.error = api_failure(status, data["message"], data["message"])
        elif kind == "result":
            self.concluded = True
            self.record_session(event["sessionId"])

    def _read_tool_error(self, error: Json) -> None:
        is_taken_away = error.get("message") == f"Tool '{self.last_tool}' does not exist."
        if is_taken_away or error.get("code") == "denied":
            self.denied.append(self.last_tool)

    def outcome(self, code: int) -> Outcome:
        self.record_session_total(_tokens_of_the_session(self.request))
        return super().outcome(code)

    def failure(self, code: int) -> Failure | None:
        if self.error:
            return self.error
        if self.concluded:
            return None
        failure = self.exit_failure(code)
        log = self.stderr.text()
        if "No authentication information" in log:
            return Failure(FailureKind.LOGIN, "no authentication information found")
        if "Classic Personal Access Tokens" in log:  # gh takes such a token, so it may be set for that.
            return Failure(FailureKind.LOGIN, one_line(" ".join(log.split("\n\n")[:2]), 400))
        if "No session, task, or name matched" in log:
            return failure._replace(kind=FailureKind.REQUEST)
        if "try '--help'" in log or "--model flag" in log:
            return failure._replace(kind=FailureKind.REFUSED)
        return failure


class Copilot(Agent):
    name = "copilot"
    install = "npm install -g @github/copilot"
    login = "run 'copilot login', or set COPILOT_GITHUB_TOKEN"
    reopen = "copilot -C . --resume {id}"
    sessions_can_move = True
    reports_cost = False
    caveats = {  # noqa: RUF012
        "auto": "it runs any tool unchecked, on paths inside the project",
        "acceptEdits": "it edits files inside the project, and has no shell",
        **RUNS_READ_ONLY,
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        argv = [self.program, "--output-format", "json", "--no-ask-user", "--no-auto-update"]
        argv += _WRITING_MODES.get(request.mode, _READ_ONLY_ARGUMENTS)
        argv += ["--usage-output-file", _usage_path(request)]  # The stream has no tokens.
        argv += option("--model", request.model)
        argv += option("--reasoning-effort", request.effort)
        argv += repeated("--add-dir", request.writable)
        if request.session:  # Without -C, its tools would run wherever the session was last open.
            argv += ["-C", ".", f"--resume={request.session}"]
        else:
            argv += option("--session-id", request.new_session)
        argv += request.extra
        return argv

    def env(self, request: Request) -> dict[str, str]:
        """The project's hooks always run. A copy is trusted if its original is, and --trust-folder takes no session."""
        env = {_RUN_HOOKS: os.environ.get(_RUN_HOOKS, "true")}
        # In acceptEdits, trust would allow the tools of MCP servers. The other modes allow every tool that they leave.
        if request.origin and request.mode != "acceptEdits" and self._is_trusted(request.origin):
            env["COPILOT_ALLOW_ALL"] = "true"
        return env

    def _is_trusted(self, origin: str) -> bool:
        folders = (origin, main_root_of(origin))
        return any(files.inside(folder, trusted) for folder in folders for trusted in self._trusted_folders)

    @cached_property
    def _trusted_folders(self) -> list[str]:
        text = self.probe_file("${COPILOT_HOME:-$HOME/.copilot}/config.json")
        try:
            folders = json.loads(re.sub(r"(?m)^\s*//.*", "", text))["trustedFolders"]
            return [os.path.realpath(path) for path in folders if isinstance(folders, list) and os.path.isabs(path)]
        except (ValueError, LookupError, TypeError):
            return []
