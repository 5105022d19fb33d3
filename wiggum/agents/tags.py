"""What an agent can say to wiggum: tags in its final message.

A tag counts on a line of its own, where it may be in bold or in backticks, or follow a label such as "Verdict:". It
also counts at the very end of the message, after a finished sentence. It never counts inside a sentence, a quotation or
a code block.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from wiggum.system.output import printable

_NAMES = "commit|promise|blocked|caveat|wait|review"
_MAY_SPAN_LINES = ("commit", "blocked", "caveat")
_MAX_TAG_LINES = 40

_EMPHASIS = r"[*_`]{0,4}"
_OPENING = re.compile(rf"(?i)[ \t]?{_EMPHASIS}<(?P<name>{_NAMES})>")
_AFTER_CLOSING = rf"{_EMPHASIS}[.!]?(?=[ \t]*$|[ \t]?{_EMPHASIS}<(?:{_NAMES})>)"  # the line's end, or another tag

# Such as "Verdict: ", "**Final status:** " or "## Result: ". It has three words at most.
_LABEL = r"(?:#{1,6} )?[*_]{0,3}(?P<label>[^\W_]+(?: [^\W_]+){0,2})[*_]{0,3}:[*_]{0,3} {0,3}"
_LINE_START = re.compile(rf" {{0,3}}(?:{_LABEL})?")
_LABELS_OF_ANY_TAG = ("", "status", "final status", "result", "verdict", "commit")
_SENTENCE_END = re.compile(rf"(?i)(?<!\be\.g)(?<!\bi\.e)[.!?\u3002][*_)]{{0,3}}(?= ?{_EMPHASIS}<(?:{_NAMES})>)")
_QUOTED_OR_CODE = re.compile(r" *[>\"\u201c]| {4}|\t| *\d+\. *[*_`]*<")

_LIST_MARKER = r"[-*+] +|\d+[.)] +"
_FENCE_START = re.compile(rf"(?:{_LIST_MARKER})?(?P<fence>`{{3,}}(?=[^`]*$)|~{{3,}})")
_PROMISE_MENTION = r"(?i)<promise>([^<>\n]{1,200})</promise>"
_PLACEHOLDERS = {"blocked": "reason", "wait": "PID"}


class _Tag(NamedTuple):
    name: str
    value: str
    start: int
    end: int


class _Line(NamedTuple):
    text: str
    start: int
    reach: int  # A tag that opens on this line must close before here.


def _closes_fence(line: str, fence: str) -> bool:
    text = line.strip()
    return text.startswith(fence) and not text.strip(fence[0])


def _lines_outside_fences(text: str) -> Iterator[_Line]:
    lines = list(re.finditer(r"(?m)^.*", text))
    fence = ""
    for number, line in enumerate(lines):
        if fence:
            if _closes_fence(line[0], fence):
                fence = ""
        elif fence_start := _FENCE_START.match(line[0].strip()):
            fence = fence_start["fence"]
        else:
            last = min(number + _MAX_TAG_LINES, len(lines)) - 1
            yield _Line(line[0], line.start(), reach=lines[last].end())


def _closing(text: str, opening: re.Match[str], line: _Line) -> re.Match[str] | None:
    name = opening["name"].lower()
    closing = re.compile(rf"(?im)</{name}>{_AFTER_CLOSING}")
    on_this_line = closing.search(text, opening.end(), line.start + len(line.text))
    if on_this_line or name not in _MAY_SPAN_LINES:
        return on_this_line
    first = re.compile(rf"(?i)</{name}>").search(text, opening.end(), line.reach)
    return closing.match(text, first.start(), line.reach) if first else None


def _tags_from(text: str, position: int, line: _Line) -> list[_Tag]:
    """The tags that follow each other from here, if nothing else is left of the line after them."""
    found = []
    while opening := _OPENING.match(text, position):
        closing = _closing(text, opening, line)
        if not closing:
            break
        value = text[opening.end() : closing.start()].strip()
        found.append(_Tag(opening["name"].lower(), value, position, closing.end()))
        position = closing.end()
    return found


def _is_bad_news(tag: _Tag) -> bool:
    """It is never passed over for its label."""
    return tag.name in ("blocked", "caveat") or (tag.name == "review" and same(tag.value, "fail"))


def _on_a_line_of_their_own(text: str, line: _Line) -> list[_Tag]:
    lead = _LINE_START.match(line.text)
    assert lead
    label = lead["label"] or ""
    found = _tags_from(text, line.start + lead.end(), line)
    if label.lower() not in _LABELS_OF_ANY_TAG and not all(map(_is_bad_news, found)):
        return []
    if found:
        found[0] = found[0]._replace(start=line.start)  # The label goes with its tag.
    return found


def _after_a_sentence(text: str, line: _Line) -> list[_Tag]:
    sentence_end = _SENTENCE_END.search(line.text)
    return _tags_from(text, line.start + sentence_end.end(), line) if sentence_end else []


def _find(text: str) -> list[_Tag]:
    found: list[_Tag] = []
    after_a_sentence = set()
    for line in _lines_outside_fences(text):
        is_inside_a_tag = bool(found) and line.start < found[-1].end
        if "<" not in line.text or is_inside_a_tag or _QUOTED_OR_CODE.match(line.text):
            continue
        on_this_line = _on_a_line_of_their_own(text, line)
        if not on_this_line:
            on_this_line = _after_a_sentence(text, line)
            after_a_sentence.update(on_this_line)
        found += on_this_line

    end_of_words = len(text)  # Only tags follow this point.
    for tag in reversed(found):
        if text[tag.end : end_of_words].strip():
            break
        end_of_words = tag.start
    return [tag for tag in found if tag not in after_a_sentence or tag.start >= end_of_words]


def _plain(text: str) -> str:
    return "\n".join(line.rstrip() for line in printable(text).split("\n"))


def parse(text: str) -> dict[str, list[str]]:
    """The values of each tag, in order. A commit message or a reason may run over several lines."""
    values: dict[str, list[str]] = {}
    for tag in _find(_plain(text)):
        values.setdefault(tag.name, []).append(tag.value)
    return values


def _keeping_values_of(names: Collection[str], text: str) -> str:
    text = _plain(text)
    parts = []
    position = 0
    for tag in _find(text):
        starts_its_line = tag.start == 0 or text[tag.start - 1] == "\n"
        parts.append(text[position : tag.start])
        position = tag.end
        if tag.name in names:
            parts.append(tag.value if starts_its_line else f" {tag.value}")
        elif starts_its_line and text.startswith("\n", position):
            position += 1
    parts.append(text[position:])
    return "".join(parts).strip()


def without_tags(text: str) -> str:
    """What the agent said in its own words."""
    return _keeping_values_of((), text)


def as_one(messages: Sequence[str]) -> str:
    """Each tag of an earlier message gets a line of its own, where it still counts."""
    *earlier, last = messages
    parts = []
    for text in earlier:
        parts.append(without_tags(text))
        parts += [f"<{tag.name}>{tag.value}</{tag.name}>" for tag in _find(_plain(text))]
    return "\n\n".join(filter(None, [*parts, last]))


def readable(text: str) -> str:
    """The whole message for a person: a reason or a caveat loses its tags, and any other tag is left out."""
    return _keeping_values_of(("blocked", "caveat"), text)


def near_misses(text: str, names: Collection[str]) -> list[str]:
    """Those of the tags that the text has, in some form that does not count."""
    counted = parse(text)
    return [name for name in names if name not in counted and re.search(rf"(?i)[<\[]/? ?{name}\b", text)]


def resembles_promise(text: str, promise: str) -> bool:
    """Whether the text has a broken promise tag, or the promise's words on a line with no tag."""
    if near_misses(text, ["promise"]):
        return True
    return any(same(line.strip("*_`<>[].! "), promise) for line in text.split("\n"))


def hint(name: str, value: str = "") -> str:
    """What to tell an agent after a near miss."""
    tag = f"<{name}>{value or _PLACEHOLDERS[name]}</{name}>"
    return f"To give it, put exactly {tag} on a line of its own, outside quotes and code blocks."


def same(said: str, promise: str) -> bool:
    """Whether the two are equal, apart from case and spacing."""
    return said.lower().split() == promise.lower().split()


def promises_in(text: str) -> list[str]:
    """Every promise that `text` so much as mentions."""
    return [promise.strip() for promise in re.findall(_PROMISE_MENTION, text)]
