"""Documents as HTML."""

from __future__ import annotations

import html
from collections.abc import Iterable

from wiggum.system.output import printable
from wiggum.views.document import Block, Bullets, Facts, Paragraph, Section

_TAGS = {"strong": "b", "code": "code"}


def of(blocks: Iterable[Block]) -> str:
    return "".join(map(_block, blocks))


def escaped(text: str) -> str:
    return html.escape(printable(text))


def element(tag: str, text: str, css_class: str = "") -> str:
    attribute = f' class="{escaped(css_class)}"' if css_class else ""
    return f"<{tag}{attribute}>{escaped(text)}</{tag}>"


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _paragraph(block)
    if isinstance(block, Section):
        return element("h3", block.title) + of(block.blocks)
    if isinstance(block, Bullets):
        items = "".join(f"<li>{_paragraph(item)}</li>" for item in block.items)
        return f"{element('h2', block.title)}<ul>{items}</ul>\n" if items else ""
    if isinstance(block, Facts):
        rows = "".join(f"{element('dt', label)}{element('dd', value)}\n" for label, value in block.values.items())
        return f"<dl>\n{rows}</dl>"
    rows = "".join(element("span", line or " ", kind) for kind, line in block.lines())
    return f'<pre class="diff"><code>{rows}</code></pre>' if rows else ""


def _paragraph(paragraph: Paragraph) -> str:
    line = ""
    for words in paragraph.words:
        line += element(_TAGS[words.style], words.text) if words.style in _TAGS else escaped(words.text)
    text = f'<p class="is-{paragraph.tone}">{line}</p>' if line else ""
    quotation = element("pre", paragraph.quotation) if paragraph.quotation.strip() else ""
    return text + quotation + of(paragraph.children)
