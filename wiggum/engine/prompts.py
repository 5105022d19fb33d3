"""Prompts are files. A project overrides one in `.wiggum/prompts/`."""

from __future__ import annotations

import functools
import os
import re

from wiggum.system import files

NAMES = (
    *("sync", "implement", "fix", "merge", "review", "waited", "summary", "docs"),
    *("plan", "repair", "feedback", "explain", "ralph", "loop"),
)


@functools.cache
def _packaged() -> dict[str, str]:
    """All are read at once, so that an upgrade under a live run changes none."""
    return {name: files.packaged(f"prompts/{name}.md") for name in NAMES}


def overrides(cwd: str) -> dict[str, str]:
    return {name: os.path.join(cwd, ".wiggum", "prompts", f"{name}.md") for name in NAMES}


def fill(template: str, values: dict[str, object]) -> str:
    """Replace each `{{name}}`, in one pass, so that a value is never read as a template. An empty paragraph goes."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in values:
            return found[0]
        text = str(values[found[1]])
        return text + (found[2] or "") if text or template[: found.start()][-1:] not in ("", "\n") else ""

    return re.sub(r"\{\{(\w+)\}\}(\n\n)?", value, template).strip() + "\n"


def section(title: str, body: str) -> str:
    return f"## {title}\n\n{body.strip()}" if body.strip() else ""


def bullets(items: list[str] | tuple[str, ...]) -> str:
    return "\n".join(f"- {item}" for item in items)


def quoted(output: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", output))])
    return f"{fence}\n{output}\n{fence}"


class Prompts:
    def __init__(self, cwd: str) -> None:
        self._texts = {name: files.read_if_present(path) or _packaged()[name] for name, path in overrides(cwd).items()}

    def __call__(self, prompt: str, /, **values: object) -> str:
        return fill(self._texts[prompt], values)
