"""Formats of plans that wiggum does not read. To take one for Markdown would pass over its tasks in silence."""

from __future__ import annotations

import re

from wiggum.plan import blocks, markdown
from wiggum.system.files import BOM

_GSD_TASK = re.compile(r"(?i)<tasks?(?:>| [^<>]*>)")
_BEADS_LINE = re.compile(r'\s*\{[^\n]*"id"[^\n]*\}\s*\n\s*\{|\s*\{[^\n]*"issue_type"[^\n]*\}\s*$')
_YAML_TASKS = re.compile(r"(?m)^(?:tasks|stories|todos|steps):\s*$")


def format_of(text: str, name: str) -> str:
    """Words for the format, or "" if it may be one that we read."""
    text = text.removeprefix(BOM)
    extension = name.lower().rpartition(".")[2]
    if extension == "jsonl" or _BEADS_LINE.match(text):
        return "JSON Lines, as Beads writes them"
    if extension == "json":
        return ""
    if "<task" in text.lower() and any(_GSD_TASK.match(line.text) for line in blocks.scan(text).lines):
        return "made of GSD's <task> blocks"
    if extension in ("yaml", "yml"):
        return "YAML"
    if not _YAML_TASKS.search(text) or markdown.parse(text).tasks:
        return ""
    if blocks.front_matter_todos(text) is not None:
        return "a Cursor plan, with its tasks in the front matter"
    return "YAML"
