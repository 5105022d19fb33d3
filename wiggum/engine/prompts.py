"""Prompts are files. A project overrides one in `.wiggum/prompts/`."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Mapping

from wiggum.system import files

NAMES = (
    "sync",
    "implement",
    "fix",
    "challenge",
    "merge",
    "review",
    "use",
    "waited",
    "summary",
    "docs",
    "plan",
    "repair",
    "feedback",
    "explain",
    "ralph",
    "loop",
)
_PLACEHOLDER = re.compile(r"\{\{(?P<name>\w+)\}\}(?P<blank_line>\n\n)?")


@functools.cache
def _packaged() -> dict[str, str]:
    """All are read at once, so that an upgrade under a live run changes none."""
    return {name: files.packaged(f"prompts/{name}.md") for name in NAMES}


def overrides(cwd: str) -> dict[str, str]:
    return {name: os.path.join(cwd, ".wiggum", "prompts", f"{name}.md") for name in NAMES}


def fill(template: str, values: Mapping[str, object]) -> str:
    """Replace each `{{name}}`. One pass does them all, so that a value is never read as a template."""

    def replacement(found: re.Match[str]) -> str:
        if found["name"] not in values:
            return found[0]
        text = str(values[found["name"]])
        starts_a_line = found.start() == 0 or template[found.start() - 1] == "\n"
        if starts_a_line and not text:
            return ""  # An empty paragraph takes its blank line with it.
        return text + (found["blank_line"] or "")

    return _PLACEHOLDER.sub(replacement, template).strip() + "\n"


def joined(parts: Iterable[str], separator: str = "\n\n") -> str:
    """The parts that are not empty, as paragraphs unless another separator is given."""
    return separator.join(part for part in parts if part)


def section(title: str, body: str) -> str:
    if not body.strip():
        return ""
    return f"## {title}\n\n{body.strip()}"


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def quoted(output: str) -> str:
    """The output in a fence that is longer than any run of backticks inside it."""
    longest = max((len(run) for run in re.findall(r"`+", output)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{output}\n{fence}"


class Prompts:
    def __init__(self, cwd: str) -> None:
        self._replaced = {name: files.read_if_present(path) for name, path in overrides(cwd).items()}
        self._packaged = _packaged()

    def is_replaced(self, name: str) -> bool:
        return bool(self._replaced[name])

    def render(self, name: str, /, **values: object) -> str:
        template = self._replaced[name] or self._packaged[name]
        if values.get("constraints") and "{{constraints}}" not in template:  # No template may leave them out.
            template += "\n\n{{constraints}}"
        return fill(template, values)
