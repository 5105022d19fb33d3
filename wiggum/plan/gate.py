"""The final commands that a named loop's agent records in its task file."""

from __future__ import annotations

import re
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterator

from wiggum.plan.task import commands, spans

_LABEL = re.compile(
    r"(?i)(?:^|[-*,;.] |\*\*|with |and )(?:(?:exact|final|verification|working|relevant) )*"
    r"(command|directory|environment)s?(?: variables)?\**:\**\s*"
)
_GOES_ON = re.compile(r"(?:[\\|&{(]|\b(?:do|then))\s*$")


def _section(text: str) -> Iterator[tuple[int, str]]:
    """The lines under "Final Verification", each with the number of its fenced block, or 0."""
    level = block = 0
    fenced = False
    for line in re.sub(r"(?m)^ *<!--.*-->", "", text).replace("\r\n", "\n").split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            fenced, block = not fenced, block + bool(level and not fenced)
        elif not fenced and (heading := re.match(r"(?i)(#{1,6}) +(final verification\b)?", line)):
            level = len(heading[1]) if heading[2] else level * (len(heading[1]) > level)
        elif level:
            yield block * fenced, line


def _script(lines: list[str]) -> str:
    """Stops at the first line that fails. `set -e` alone would let a failed `a && b` pass."""
    written = textwrap.dedent("\n".join(lines)).strip().split("\n")
    guarded = (line + "\n[ $? = 0 ]" * ("&&" in line and not _GOES_ON.search(line)) for line in written)
    return "\n".join(["set -e", *guarded])


def final_commands(text: str) -> list[str]:
    """Shell commands, each with its directory and variables."""
    values: dict[str, list[str]] = defaultdict(list)
    block = []
    for fence, line in _section(text):
        block += [line] * (fence == 1 and bool(line.strip()))
        labels = [] if fence else list(_LABEL.finditer(re.sub(r"`[^`]*`", lambda it: "`" * len(it[0]), line)))
        for label, end in zip(labels, [*(it.start() for it in labels[1:]), len(line)]):
            kind, value = label[1].lower(), line[label.end() : end].strip(" ,")
            quoted = (commands(value) or spans(value)[:1]) if kind == "command" else spans(value)
            bare = value and not re.fullmatch(r"[\[(<].*[\])>]", value)  # and no placeholder
            values[kind] += quoted or [value] * bool(bare)
    steps = [f"cd {shlex.quote(folder)} || exit" for folder in values["directory"][:1] if folder != "."]
    steps += [f"export {setting}" for setting in values["environment"] if re.match(r"\w+=", setting)]
    return ["; ".join([*steps, command]) for command in values["command"] or [_script(block)] * bool(block)]
