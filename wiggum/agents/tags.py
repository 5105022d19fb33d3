"""What an agent can say to wiggum: a tag alone on a line of its final message, outside quotes and code."""

from __future__ import annotations

import re

from wiggum.system.output import printable

_ONE_LINE_TAG = re.compile(r"(?i) {0,3}<(?P<name>commit|promise|blocked|caveat|wait|review)>(?P<value>.*)</(?P=name)>")
_MULTILINE_TAG_START = re.compile(r"(?i) {0,3}<(?P<name>commit|blocked|caveat)>")
_MAX_TAG_LINES = 40
_TAG_ON_ITS_LINES = re.compile(
    r"(?im)^ {0,3}<(?P<name>commit|promise|blocked|caveat|wait|review)>"
    rf"(?P<value>(?:.*\n){{0,{_MAX_TAG_LINES}}}?.*)</(?P=name)>[ \t]*$\n?"
)
_LIST_MARKER = r"[-*+] +|\d+[.)] +"
_FENCE_START = re.compile(rf"(?:{_LIST_MARKER})?(?P<fence>`{{3,}}(?=[^`]*$)|~{{3,}})")
_PROMISE_MENTION = r"(?i)<promise>([^<>\n]{1,200})</promise>"


def _closes_fence(line: str, fence: str) -> bool:
    text = line.strip()
    return text.startswith(fence) and not text.strip(fence[0])


def _multiline_value(lines: list[str], start: re.Match[str]) -> str | None:
    """The value of the tag that starts on the first of `lines`, if the tag closes at the end of one of them."""
    before, closing_tag, after = "\n".join(lines).partition(f"</{start['name']}>")
    if not closing_tag:
        return None
    if after and not after.startswith("\n"):
        return None
    return before[start.end() :].strip()


def parse(text: str) -> dict[str, list[str]]:
    """The values of each tag, in order. A commit message or a reason may run over several lines."""
    values: dict[str, list[str]] = {}
    lines = [line.rstrip() for line in printable(text).split("\n")]
    fence = ""
    for number, line in enumerate(lines):
        if fence:
            if _closes_fence(line, fence):
                fence = ""
        elif fence_start := _FENCE_START.match(line.strip()):
            fence = fence_start["fence"]
        elif tag := _ONE_LINE_TAG.fullmatch(line):
            values.setdefault(tag["name"].lower(), []).append(tag["value"].strip())
        elif tag := _MULTILINE_TAG_START.match(line):
            value = _multiline_value(lines[number : number + _MAX_TAG_LINES], tag)
            if value is not None:
                values.setdefault(tag["name"].lower(), []).append(value)
    return values


def without_tags(text: str) -> str:
    """What the agent said in its own words."""
    return _TAG_ON_ITS_LINES.sub("", printable(text)).strip()


def readable(text: str) -> str:
    """The whole message for a person: a reason or a caveat loses its tags, and any other tag is left out."""

    def replacement(tag: re.Match[str]) -> str:
        return tag["value"].strip() + "\n" if tag["name"].lower() in ("blocked", "caveat") else ""

    return _TAG_ON_ITS_LINES.sub(replacement, printable(text)).strip()


def same(said: str, promise: str) -> bool:
    """Whether the two are equal, apart from case and spacing."""
    return said.lower().split() == promise.lower().split()


def promises_in(text: str) -> list[str]:
    """Every promise that `text` so much as mentions."""
    return [promise.strip() for promise in re.findall(_PROMISE_MENTION, text)]
