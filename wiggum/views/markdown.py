"""Documents as Markdown."""

from __future__ import annotations

import re
import textwrap

from wiggum.system.output import one_line, printable
from wiggum.views.document import Bullets, Paragraph, Words

_MAX_QUOTATION = 3000  # characters
_INVISIBLE = "\u200b"
# A forge acts on these: a mention, a reference to an issue, and the start of an HTML comment such as our markers.
_LIVE = re.compile(r"(?i)@(?=\w)|[#!](?=\d)|\bGH(?=-\d)|/(?:issues|pull)(?=/\d)|<!(?=--)")
_MARKUP = re.compile(r"[\\`*\[\]<>&~$|]|(?<!\w)_|_(?!\w)")


class Markdown:
    """For a file that is mostly read as it is. No text can leave its line or its quotation."""

    def bullets(self, bullets: Bullets) -> str:
        items = "\n".join(map(self.item, bullets.items)).strip()
        return f"## {bullets.title}\n\n{items}" if items and bullets.title else items

    def item(self, paragraph: Paragraph) -> str:
        further = [self.item(child) for child in paragraph.children]
        if paragraph.quotation:
            further.insert(0, f"\n{self._quotation(paragraph.quotation)}\n")
        return "\n".join([f"- {self._line(paragraph)}", *(textwrap.indent(part, "  ") for part in further)])

    def paragraph(self, paragraph: Paragraph) -> str:
        quotation = [self._quotation(paragraph.quotation)] if paragraph.quotation else []
        return "\n\n".join([self._line(paragraph), *quotation, *map(self.paragraph, paragraph.children)])

    def _line(self, paragraph: Paragraph) -> str:
        return "".join(map(self._words, paragraph.words))

    def _words(self, words: Words) -> str:
        if words.style == "code":
            return self._code(one_line(words.text, 300))
        text = self._escaped(re.sub(r"\s+", " ", printable(words.text)))
        return f"**{text}**" if words.style == "strong" else text

    def _escaped(self, text: str) -> str:
        return text

    def _code(self, text: str) -> str:
        ticks = _fence_for(text, 1)
        return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"

    def _quotation(self, text: str) -> str:
        return textwrap.indent(printable(text), "    ")


class ForgeMarkdown(Markdown):
    """For a pull request. No text can be markup there, mention a person or refer to an issue."""

    def _escaped(self, text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", inert(text))

    def _code(self, text: str) -> str:
        return super()._code(inert(text))

    def _quotation(self, text: str) -> str:
        text = inert(text if len(text) <= _MAX_QUOTATION else "..." + text[-_MAX_QUOTATION:])
        fence = _fence_for(text, 3)
        return f"{fence}text\n{text}\n{fence}"


def inert(text: str) -> str:
    return _LIVE.sub(lambda found: found[0] + _INVISIBLE, printable(text))


def _fence_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
