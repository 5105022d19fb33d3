"""The message of a commit: a subject, the agent's short account, what the judge found, and trailers."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from wiggum.engine import prompts
from wiggum.reporting import trailers
from wiggum.system import secrets
from wiggum.system.output import one_line

WIDTH = 72
MAX_ACCOUNT_CHARACTERS = 1200
LONGEST_LINE = 100  # commitlint's conventional rules allow no more, in a subject or a body.
CONVENTIONAL = re.compile(r"(?:build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(?:\([^()]*\))?!?: \S")

_ITEM_START = re.compile(r"(?m)^(?= *(?:[-*+]|\d+[.)]) )")
_OVERLONG_WORD = re.compile(r"\S{95}(?=\S)")  # With its indent, it would pass the longest line.
_BREAK = re.compile(r"\. |\n")
_MARKUP = re.compile(r"(?m)^(?: *(?:```|~~~|---).*\n?|#+ )")  # Git takes these for comments, or for a patch's start.
_TRAILERS = re.compile(r"(?:[A-Z]\w*(?:-\w+)+: .*\n?)+")  # such as "Co-authored-by: ..."


def conventional(subject: str, kind: str = "chore") -> str:
    """A subject of wiggum's own, as commitlint wants it: with a type, no capital to start, and no full stop."""
    if CONVENTIONAL.match(subject):
        kind, _, subject = subject.partition(": ")
    first, space, rest = subject.partition(" ")
    if first.istitle():
        first = first.lower()
    elif first[:1].isupper():  # such as "README"
        first = f"`{first}`"
    return one_line(f"{kind}: {first}{space}{rest}", LONGEST_LINE).rstrip(". ")


def _wrapped(text: str) -> str:
    paragraphs = []
    for paragraph in re.split(r"\n\s*\n", text):
        items = [" ".join(item.split()) for item in _ITEM_START.split(paragraph)]
        paragraphs.append(prompts.joined((_filled(item) for item in items), "\n"))
    return prompts.joined(paragraphs)


def _filled(item: str) -> str:
    indent = "  " if _ITEM_START.match(item) else ""
    item = _OVERLONG_WORD.sub(r"\g<0> ", item)
    return textwrap.fill(item, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def shortened(account: str) -> str:
    """The middle goes, since an admission tends to come last. The cuts fall between sentences or lines, if they can."""
    if len(account) <= MAX_ACCOUNT_CHARACTERS:
        return account
    start = account[: MAX_ACCOUNT_CHARACTERS * 2 // 3]
    end = account[-MAX_ACCOUNT_CHARACTERS // 3 :]
    breaks = list(_BREAK.finditer(start))
    start = start[: breaks[-1].end()] if breaks else start
    return f"{start}\n\n[...]\n\n{_BREAK.split(end, maxsplit=1)[-1]}"


def harmless(text: str) -> str:
    """The text, such that it gives no secret away and closes no issue."""
    return trailers.closing_nothing(secrets.mask(text))


def versions(proposal: str, account: str, findings: Sequence[str], our_trailers: Sequence[str]) -> list[str]:
    """The whole message, and then barer ones for a hook that refuses it.

    `proposal` is a subject. If the agent gave a body with it, that stands in for its account.
    """
    proposal = harmless(trailers.PATTERN.sub("", proposal).strip())
    subject, _, body = proposal.partition("\n")
    body, _, last_paragraph = f"\n{body}".rpartition("\n\n")
    their_trailers = last_paragraph.strip()
    if not _TRAILERS.fullmatch(their_trailers):
        body = f"{body}\n\n{last_paragraph}"
        their_trailers = ""

    text = prompts.joined([body.strip() or shortened(secrets.mask(account)), *findings])
    text = _wrapped(harmless(_MARKUP.sub("", text)))
    footer = prompts.joined([their_trailers, *our_trailers], "\n")
    whole = prompts.joined([subject, trailers.PATTERN.sub("", text).strip(), footer])
    return list(dict.fromkeys([whole, prompts.joined([subject, footer]), proposal]))
