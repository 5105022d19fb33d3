"""The body of a pull request: our report between two markers, and all that people have written around it."""

from __future__ import annotations

import difflib
import os
import re

from wiggum.plan import sections
from wiggum.plan.model import digest
from wiggum.reporting.history import History
from wiggum.system import files
from wiggum.views import markdown, pull_request

_BEGIN = "<!-- wiggum: begin. Write above or below this report, since each update replaces it. -->"
_OURS = re.compile(r"(?s)<!-- wiggum: begin[^\n]*-->(?P<report>.*?)(?:<!-- wiggum: end (?P<digest>\w+) -->|\Z)")
_ROOM_FOR_MARKERS = 200


def compose(history: History, old_body: str) -> str:
    ours = _OURS.search(old_body)
    before = old_body
    after = ""
    if ours:
        before = old_body[: ours.start()]
        below = old_body[ours.end() :].strip()
        after = f"{_written_inside(history, ours)}\n\n{below}"
    report = pull_request.text(history, pull_request.MAX_BYTES - len(before) - len(after) - _ROOM_FOR_MARKERS)
    files.replace(_copy_path(history, digest(report)), report, durable=False)
    parts = [before.strip(), _BEGIN, report, f"<!-- wiggum: end {digest(report)} -->", after.strip()]
    return "\n\n".join(part for part in parts if part)


def _copy_path(history: History, report_digest: str) -> str:
    return os.path.join(history.place.home, "bodies", report_digest)


def _written_inside(history: History, ours: re.Match[str]) -> str:
    """The lines that someone has added to the report. With no copy to compare it with, all of it is kept."""
    report = ours["report"].strip()
    if digest(report) == ours["digest"]:
        return ""
    copy = files.read_if_present(_copy_path(history, ours["digest"])) if ours["digest"] else ""
    if not copy:
        return "An earlier report, which someone had edited:\n\n" + sections.as_quotation(markdown.inert(report))
    lines = report.split("\n")
    changes = difflib.SequenceMatcher(None, copy.split("\n"), lines).get_opcodes()
    added = ["\n".join(lines[start:end]).strip("\n") for how, _, _, start, end in changes if how != "equal"]
    return "\n\n".join(part for part in added if part)
