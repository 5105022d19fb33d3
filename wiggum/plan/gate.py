"""The final commands that a named loop's agent records in its task file, like this:

    ## Final Verification
    - Command: `make test`
    - Working directory: `server`
    - Environment: `CI=1`
    - Result: 12 passed

A line of that section which may hold a command, and is not in this form, is a fault.
"""

from __future__ import annotations

import os
import re
import shlex
import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wiggum.plan import sections
from wiggum.plan.task import code_spans, commands
from wiggum.system import files
from wiggum.system.output import in_quotes

_FORM = (
    'Under "## Final Verification", write only these lines: Command: `the command` for each command, '
    "one Working directory: `path`, Environment: `NAME=value`, and Result: any words"
)

_Kind = Literal["command", "script", "directory", "environment", "words", "fault"]
_LABELS: dict[str, _Kind] = {
    "command": "command",
    "exact monitor-rerunnable command": "command",  # This is the Pi extension's, as are the artifacts.
    "working directory": "directory",
    "environment": "environment",
    "required preserved artifacts": "words",
    "result": "words",
    "output": "words",
}

_COMMENT = re.compile(r"(?ms)^[ \t]*<!--.*?-->")
_BOLD_TITLE = re.compile(r"(?im)^\*\*[\W\d_]*final verification[:* ]*$")
_FENCE_OR_LINE = re.compile(r"(?ms)^[ \t]*(?:```|~~~)[^\n]*\n(?P<script>.*?)^[ \t]*(?:```|~~~)[^\n]*|^[^\n]*\S")
_BULLET = re.compile(r"^\s*(?:(?:[-*+]|\d+[.)])\s+)?")
_LABELLED = re.compile(r"(?:\[.\] )?\**(?P<label>[\w -]+)\**:\**\s*(?P<value>.*)")
_JOINED_LABEL = re.compile(r"(?i),? (?:with|and) (?=(?:working directory|environment): `)")
_BOX = re.compile(r"\[.\] ")
_BLANK = re.compile(r"`?<[^<>]*>`?|")  # such as "<path>"
_NONE = re.compile(r"(?i)none(?: ?[,.;(-][^`]*)?")  # such as "none, since this is research"
_SHELL_LINE = re.compile(  # It ends where the shell takes it to end, and so may hold newlines.
    r"""(?sx)(?:
        (?<!<)<<-?\s*['"]?([A-Za-z_]\w*).*?(?:\n\s*\1(?=\n)|\Z)  # a here-document
      | '[^']*' | "(?:\\.|[^"\\])*" | \\.                        # what is quoted
      | (?<!\S)\#[^\n]*                                          # a comment
      | (?:&&|[|{(]|;\ *do)(?:\s+(?:\#[^\n]*)?)+                 # what cannot end a command, up to the next word
      | [^\n]
    )+"""
)
_ENDS_OF_GROUPS = ("}", ")", "fi", "done", "esac")


class _Entry(NamedTuple):
    kind: _Kind
    value: str


def _entries(text: str) -> Iterator[_Entry]:
    """A label takes the rest of its line, and the lines indented below it. A fence may begin the section."""
    section = sections.text_under(_COMMENT.sub("", files.plain(text)), r"Final Verification(?![a-z]).*")
    above = _Entry("command", "")
    margin = len(section)  # No line is indented below a label before there is one.
    for found in _FENCE_OR_LINE.finditer(_JOINED_LABEL.sub("\n", section)):
        indent = len(found[0]) - len(found[0].lstrip())
        line = _BULLET.sub("", found[0])
        labelled = _LABELLED.fullmatch(line)
        if labelled and labelled["label"].lower() in _LABELS:
            above = _Entry(_LABELS[labelled["label"].lower()], labelled["value"])
            margin = indent
            yield above
        elif found["script"] is not None:
            if above == ("command", ""):
                yield _Entry("script", textwrap.dedent(found["script"]).strip())
                above = _Entry("fault", "")
            elif above.kind != "words":
                yield _Entry("fault", found["script"])
        elif indent > margin:
            yield _Entry(above.kind, line)
        elif _BOX.match(line):  # It is a task.
            above = _Entry("words", line)
            margin = indent
        elif re.search(r"[`:]|^(?: {4}|\t)", found[0]):
            yield _Entry("fault", line)


def _is_readable(entry: _Entry) -> bool:
    quoted = code_spans(entry.value) if entry.value.startswith("`") else []
    if entry.kind == "command":
        return bool(quoted) and commands(entry.value) == quoted and not quoted[0].startswith("$ ")
    if entry.kind == "script":
        return not entry.value.startswith("$ ")
    if entry.kind == "directory":
        return len(quoted) == 1
    if entry.kind == "environment":
        return bool(quoted) and all(re.match(r"\w+=", setting) for setting in quoted)
    return entry.kind == "words"


def _filled_in(text: str) -> list[_Entry]:
    return [entry for entry in _entries(text) if not (_BLANK.fullmatch(entry.value) or _NONE.fullmatch(entry.value))]


def fault(text: str) -> str:
    """The first line that cannot be read, with the form to write it in, or "" if there is none."""
    entries = _filled_in(text)
    directories = [entry.value for entry in entries if entry.kind == "directory"]
    unread = [entry.value for entry in entries if not _is_readable(entry)]
    unread += directories[1:]
    unread += _BOLD_TITLE.findall(files.plain(text))
    return f"the task file's {in_quotes(unread[0])} cannot be read. {_FORM}." if unread else ""


def _script(block: str) -> list[str]:
    """A script that stops at the first line that fails. A block of comments holds none."""
    if all(line.lstrip().startswith("#") for line in block.split("\n") if line.strip()):
        return []
    script = ["set -e"]
    for found in _SHELL_LINE.finditer(block):
        script.append(found[0])
        if "&&" in found[0] or found[0].strip() in _ENDS_OF_GROUPS:
            script.append("[ $? = 0 ]")  # `set -e` alone would let a failed `a && b` pass, also where b is a group.
    return ["\n".join(script)]


def final_commands(text: str) -> list[str]:
    """The recorded shell commands, each with the directory and the variables. They are all there unless `fault`."""
    recorded = []
    change_of_directory = []
    exports = []
    for kind, value in filter(_is_readable, _filled_in(text)):
        quoted = code_spans(value)
        if kind == "command":
            recorded += quoted
        elif kind == "script":
            recorded += _script(value)
        elif kind == "directory" and quoted != ["."]:
            change_of_directory = [f"cd {shlex.quote(os.path.expanduser(quoted[0]))} || exit"]
        elif kind == "environment":
            exports += [f"export {setting}" for setting in quoted]
    return ["; ".join([*change_of_directory, *exports, command]) for command in recorded]


def says_there_is_none(text: str) -> bool:
    """Whether the task file says "Command: none", and records no command."""
    says_so = any(entry.kind == "command" and _NONE.fullmatch(entry.value) for entry in _entries(text))
    return says_so and not final_commands(text)
