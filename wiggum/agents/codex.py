"""The adapter for OpenAI's Codex CLI."""

from __future__ import annotations

import json
import os
import re
import time
from functools import cached_property

from wiggum.agents import tags
from wiggum.agents.api_errors import BAD_REQUEST, api_failure
from wiggum.agents.base import (
    RUNS_READ_ONLY,
    Agent,
    Failure,
    FailureKind,
    Json,
    JsonReader,
    Request,
    describe_tool,
    main_root_of,
    option,
    repeated,
    root_of,
)
from wiggum.system import files

_NEVER_ASK = ("-c", "approval_policy=never")
# A command that one of the user's rules allows would run outside the sandbox, and so do the tools of apps.
_READ_ONLY_ARGUMENTS = ("-s", "read-only", *_NEVER_ASK, "--ignore-rules", "-c", "features.apps=false")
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
# Python 3.9 reads no TOML. This finds a table with a quoted name, be it a heading, an inline table or a dotted key.
_NAMED_TABLE = r"""(?m)(?:"(?P<escaped>/(?:[^"\\\n]|\\.)*)"|'(?P<literal>/[^'\n]*)')[ \t]*""" + (
    r"(?:\](?P<below>[^\[]*)|=[ \t]*\{(?P<inline>[^}]*)|\.(?P<dotted>.*))"
)
_TRUST_SETTING = r"""\b(trust_level|trusted_hash|enabled)\s*=\s*("[\w:]*"|'[\w:]*'|true|false)"""


def _trust_by_path(config: str) -> dict[str, list[str]]:
    """What the user has said of each project and of each hook, as TOML. A hook's name starts with its file's path."""
    found: dict[str, list[str]] = {}
    for table in re.finditer(_NAMED_TABLE, re.sub(r"(?m)(?:^|[ \t])#[^\]\n]*$|^[ \t]*#.*", "", config)):
        path = table["literal"] or re.sub(r"\\(.)", r"\1", table["escaped"])
        body = table["below"] or table["inline"] or table["dotted"] or ""
        found.setdefault(path, []).extend(map("=".join, re.findall(_TRUST_SETTING, body)))
    return found


def _tables(key: str, tables: dict[str, list[str]]) -> list[str]:
    """The arguments that add these tables under a key. A dotted key could not have a name with a dot in it."""
    entries = [f"{json.dumps(name, ensure_ascii=False)}={{{','.join(lines)}}}" for name, lines in tables.items()]
    return ["-c", f"{key}={{{','.join(entries)}}}"] if entries else []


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
    if message.startswith("{"):  # Codex passes on the body of a 400 as it came, and words any other error itself.
        status = BAD_REQUEST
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
            self.record_session_total(event["usage"]["input_tokens"] + event["usage"]["output_tokens"])
        elif kind.startswith("item."):
            self._read_item(event["item"], started=kind == "item.started")

    def _read_item(self, item: Json, started: bool) -> None:
        kind: str = item["type"]
        if kind == "error":  # An error item is only a warning.
            return
        self.record_progress()
        # Nothing marks the extra turn of a Stop hook. Only its tags tell an answer from a remark.
        said = tags.parse(self.text)
        if "commit" in said or "caveat" in said or (said and kind == "agent_message"):
            self.record_extra_turn()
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
            return Failure(FailureKind.REQUEST, failure.message)
        if code == _BAD_ARGUMENTS_CODE:
            return Failure(FailureKind.REFUSED, failure.message)
        return failure


class Codex(Agent):
    name = "codex"
    install = "npm install -g @openai/codex"
    login = "run 'codex login', or set the provider's API key"
    login_probe = ("login", "status")
    login_probe_is_final = False  # Codex does not count a custom provider's key as a login.
    reopen = "codex resume -C . {id}"
    sessions_can_move = True
    reports_cost = False
    caveats = {  # noqa: RUF012
        "acceptEdits": "it edits and runs commands inside the project, in its sandbox, with no network",
        **RUNS_READ_ONLY,
    }
    reader = _Reader

    def argv(self, request: Request) -> list[str]:
        argv = [self.program, "exec", "--json", "--skip-git-repo-check"]
        if request.mode in _WRITING_MODES:
            argv += _WRITING_MODES[request.mode]
            argv += repeated("--add-dir", request.writable)
        else:
            argv += _READ_ONLY_ARGUMENTS
            argv += self._no_mcp_servers
        if request.origin:
            argv += self._trust_of_the_origin(request)
        argv += ["-c", "allow_login_shell=false"]  # A login shell would replace PATH, and lose a virtualenv.
        argv += option("-m", request.model)
        if request.effort:
            argv += ["-c", f"model_reasoning_effort={request.effort}"]
        argv += request.extra
        if request.session:  # Without -C, its tools would run wherever the session was last open.
            argv += ["-C", ".", "resume", request.session]
        argv.append("-")  # The prompt comes on stdin.
        return argv

    def api_key(self, folder: str) -> str:
        return "CODEX_API_KEY" if os.environ.get("CODEX_API_KEY") else ""

    @cached_property
    def _no_mcp_servers(self) -> list[str]:
        """The setting that turns them off. They run outside the sandbox, and each must be named."""
        servers = self.probe_json("mcp", "list", "--json") or []
        return _tables("mcp_servers", {server["name"]: ["enabled=false"] for server in servers})

    def _trust_of_the_origin(self, request: Request) -> list[str]:
        """Codex trusts a project, and each of its hooks, by path. For one call, the copy has what its original has."""
        root = root_of(request.cwd)
        projects: dict[str, list[str]] = {}
        hooks: dict[str, list[str]] = {}
        for theirs in (main_root_of(request.origin), root_of(request.origin)):  # The later one wins.
            for path, settings in self._trust.items():
                if settings and files.inside(path, theirs):
                    is_a_project = settings[0].startswith("trust_level")
                    (projects if is_a_project else hooks)[root + path.removeprefix(theirs)] = settings
        return _tables("projects", projects) + _tables("hooks.state", hooks)

    @cached_property
    def _trust(self) -> dict[str, list[str]]:
        return _trust_by_path(self.probe_file("${CODEX_HOME:-$HOME/.codex}/config.toml"))
