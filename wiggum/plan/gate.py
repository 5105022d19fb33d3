"""The final command that a named loop's agent records in its task file."""

from __future__ import annotations

import re
import shlex
import textwrap

from wiggum.plan.task import code_span

_SECTION = re.compile(r"(?i)#{1,6} +final verification\b")
_LABELLED = re.compile(r"(?i)[-*+\s]*[\w -]{0,40}?(command|directory|environment)[\w -]{0,20}\**:\**\s*")


def final_command(text: str) -> str | None:
    """A shell command from the "Final Verification" section, with its directory and variables."""
    values: dict[str, str] = {}
    block: list[str] = []
    within = fenced = closed = False
    for line in text.replace("\r\n", "\n").split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            fenced, closed = not fenced, closed or bool(block)
        elif fenced:
            block += [line] * (within and not closed)
        elif re.match(r"#{1,6} ", line):
            within = bool(_SECTION.match(line))
        elif within and (label := _LABELLED.match(line)):
            value = line[label.end() :].strip()
            span = code_span(value)
            if span or (label[1].lower() != "environment" and value and not re.fullmatch(r"[\[(<].*[\])>]", value)):
                values[label[1].lower()] = span[2].strip() if span else value
    script = textwrap.dedent("\n".join(block)).strip()
    command = values.get("command") or (script and f"set -e\n{script}")
    if not command:
        return None
    steps = [f"cd {shlex.quote(values['directory'])} || exit"] if values.get("directory", ".") != "." else []
    steps += [f"export {values['environment']}"] if "=" in values.get("environment", "") else []
    return "; ".join([*steps, command])
