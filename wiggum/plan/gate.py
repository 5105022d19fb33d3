"""The final commands that a named loop's agent records in its task file, like this:

    ## Final Verification
    - Command: `make test`
    - Working directory: `server`
    - Environment: `CI=1`

If no line has a `Command:` label, the section's first fenced block is the command.
"""

from __future__ import annotations

import re
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterator

from wiggum.plan.task import code_spans, commands

_NOT_FENCED = 0
_COMMENT_LINE = re.compile(r"(?m)^ *<!--.*-->")
_HEADING = re.compile(r"(?i)(?P<marks>#{1,6}) +(?P<final>final verification\b)?")
_LABEL = re.compile(  # such as "- **Exact command:** " or "with working directory: "
    r"(?i)(?:^|[-*,;.] |\*\*|with |and )"
    r"(?:(?:exact|final|verification|working|relevant) )*"
    r"(?P<name>command|directory|environment)s?(?: variables)?"
    r"\**:\**\s*"
)
_PLACEHOLDER = re.compile(r"[\[(<].*[\])>]")  # such as "<fill this in>"
_UNFINISHED_SHELL_LINE = re.compile(r"(?:[\\|&{(]|\b(?:do|then))\s*$")


def _section_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines under "Final Verification", each with the number of its fenced block, from 1, or _NOT_FENCED."""
    section_level = 0  # This is 0 outside the section.
    block = 0
    fenced = False
    for line in _COMMENT_LINE.sub("", text).replace("\r\n", "\n").split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
            if fenced and section_level:
                block += 1
        elif not fenced and (heading := _HEADING.match(line)):
            level = len(heading["marks"])
            if heading["final"]:
                section_level = level
            elif level <= section_level:
                section_level = 0
        elif section_level:
            yield (block if fenced else _NOT_FENCED), line


def _mask_code_spans(line: str) -> str:
    """Overwrite each code span with backticks, so that nothing in it looks like a label and no position moves."""
    return re.sub(r"`[^`]*`", lambda span: "`" * len(span[0]), line)


def _labelled_parts(line: str) -> Iterator[tuple[str, str]]:
    """The name of each label on the line, and the text from there to the next label."""
    labels = list(_LABEL.finditer(_mask_code_spans(line)))
    ends = [label.start() for label in labels[1:]]
    ends.append(len(line))
    for label, end in zip(labels, ends):
        yield label["name"].lower(), line[label.end() : end].strip(" ,")


def _values(label: str, text: str) -> list[str]:
    quoted = code_spans(text)
    if label == "command":
        quoted = commands(text) or quoted[:1]
    if quoted:
        return quoted
    if text and not _PLACEHOLDER.fullmatch(text):
        return [text]
    return []


def _script(lines: list[str]) -> str:
    """A script that stops at the first line that fails."""
    script = ["set -e"]
    for line in textwrap.dedent("\n".join(lines)).strip().split("\n"):
        script.append(line)
        if "&&" in line and not _UNFINISHED_SHELL_LINE.search(line):
            script.append("[ $? = 0 ]")  # `set -e` alone would let a failed `a && b` pass.
    return "\n".join(script)


def _preamble(directories: list[str], variables: list[str]) -> list[str]:
    preamble = []
    if directories and directories[0] != ".":
        preamble.append(f"cd {shlex.quote(directories[0])} || exit")
    for variable in variables:
        if re.match(r"\w+=", variable):
            preamble.append(f"export {variable}")
    return preamble


def final_commands(text: str) -> list[str]:
    """The recorded shell commands, each with its directory and variables."""
    values: dict[str, list[str]] = defaultdict(list)
    first_block = []
    for block, line in _section_lines(text):
        if block == _NOT_FENCED:
            for label, part in _labelled_parts(line):
                values[label] += _values(label, part)
        elif block == 1 and line.strip():
            first_block.append(line)

    recorded = values["command"]
    if not recorded and first_block:
        recorded = [_script(first_block)]
    preamble = _preamble(values["directory"], values["environment"])
    return ["; ".join([*preamble, command]) for command in recorded]
