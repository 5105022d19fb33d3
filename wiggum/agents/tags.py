"""What an agent can say to wiggum: a tag alone on a line of its final message, outside quotes and code."""

from __future__ import annotations

import re

from wiggum.system.output import printable

_TAG = re.compile(r"(?i) {0,3}<(commit|promise|blocked|wait|review)>(.*)</\1>")
_FENCE = re.compile(r"(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_OPENER = re.compile(r"(?i) {0,3}<(commit|blocked)>")
_MAX_LINES = 40


def parse(text: str) -> dict[str, list[str]]:
    """The values of each tag, in order. A commit message or a reason may run over several lines."""
    found: dict[str, list[str]] = {}
    lines = [line.rstrip() for line in printable(text).split("\n")]
    fence = ""
    for number, line in enumerate(lines):
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip().strip(fence[0]) else fence
        elif opened := _FENCE.match(line.strip()):
            fence = opened[1]
        elif tag := _TAG.fullmatch(line):
            found.setdefault(tag[1].lower(), []).append(tag[2].strip())
        elif opener := _OPENER.match(line):
            value, closed, after = "\n".join(lines[number : number + _MAX_LINES]).partition(f"</{opener[1]}>")
            if closed and after[:1] in ("", "\n"):
                found.setdefault(opener[1].lower(), []).append(value[opener.end() :].strip())
    return found


def same(said: str, promise: str) -> bool:
    return said.lower().split() == promise.lower().split()


def promises_in(text: str) -> list[str]:
    """Every promise that `text` so much as mentions."""
    return [found.strip() for found in re.findall(r"(?i)<promise>([^<>\n]{1,200})</promise>", text)]
