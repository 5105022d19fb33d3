"""The final commands that a named loop's agent records in its task file, like this:

    ## Final Verification
    - Command: `make test`
    - Working directory: `server`
    - Environment: `CI=1`

A label may be worded as in the Pi extension's template, and its value may follow on the lines below it.
If no command has a label, the section's first block of code is the command, or else its lines that quote one.
"""

from __future__ import annotations

import itertools
import re
import shlex
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from wiggum.plan.task import code_spans, commands
from wiggum.system import files

_COMMENT = re.compile(r"(?ms)^[ \t]*<!--.*?-->")
_TITLE = r"[\W\d_]*final verification(?![a-z])"
_HEADING = re.compile(rf"(?i) {{0,3}}(?P<marks>#{{1,6}})\s(?P<final>{_TITLE})?")
_BOLD_TITLE = re.compile(rf"(?i)\*\*{_TITLE}[:*\s]*$")
_LOWEST_LEVEL = 6
_ITEM_START = re.compile(r"\s*(?:(?:[-*+\u2022]|\d+[.)])\s+(?:\[.\]\s+)?)?")
_TABLE_ROW = re.compile(r"\| *(?P<label>[^|`]+?) *\| *(?P<value>`.*`) *\|$")

_QUALIFIER = (
    r"(?:the|exact|final|full|single|shell|test|verify|verification|monitor|external|externally|re-?runn?able|re-?run"
    r"|reproducible|required|relevant|working|work|current)"
)
_NAMES = (
    r"(?P<command>(?:command|cmd)(?:s|\(s\))?(?: (?:to |for )?(?:re-?run|run|verify|used))?"
    r"|re-?run(?: with)?|verify with)"
    r"|(?P<directory>director(?:y|ies)|dir|workdir|cwd|run from)"
    r"|(?P<environment>(?:environments?|env)(?: variables| vars)?)"
)
_REMARK = r"(?: \([^()]*\))?"
# such as "**Exact monitor-rerunnable command (fresh shell):** " or "with working directory: "
_LABEL = re.compile(
    rf"(?i)(?:^|[-*,;.] |\*\*|with |and )[*_]{{0,2}}(?:{_QUALIFIER}[ -]){{0,6}}(?:{_NAMES})"
    rf"{_REMARK}[*_]{{0,2}}{_REMARK} ?:(?:\*\*|__|[*_] )?\s*"
)
_OTHER_LABEL = re.compile(r"(?i)[^`:]{0,40}\b(?:results?|outputs?|artifacts?|logs?|notes?)\b[^`:]{0,40}:")

_BLANK = re.compile(  # such as "<command>" or "(fill in)"
    r"(?i)<[^<>]*>|(?:-|\.\.\.|\u2026)?$|[(\[*_]*(?:tbd|todo|pending|to be|not yet|fill in)(?:$|[ ,)\]*_])"
)
_REMARK_ONLY = re.compile(r"[\[(].*[\])]\.?$")  # such as "(the test suite)"
_NONE = re.compile(  # such as "N/A (research)", and not "None of the tests may fail"
    r"(?i)[`(\[*_]*(?:none|n/a|not applicable|no command)[`*_]*"
    r"(?:$|[,;:)\]]|\.(?!\w)|\s*[(\u2013\u2014]| -+ | (?:can|needed|required|possible|because|since|yet|so far|for)\b)"
)
_PLACEHOLDER = re.compile(r"<[^<>]*>")
_NOT_FOR_GOOD = re.compile(r"(?i)\b(?:yet|so far|for now|tbd|todo|pending)\b")
_THE_ROOT = re.compile(r"(?i)(?:the |this |same )?(?:(?:repo|repository|project|worktree|workspace)(?:'s)? )+root\b")
_VARIABLE = re.compile(r"""(?<![^\s,;])\w+=(?:"[^"]*"|'[^']*'|\S*[^\s,;])?""")
_SHELL_LINE = re.compile(  # It ends where the shell takes it to end, and so may hold newlines.
    r"""(?sx)(?:
        (?<!<)<<-?\s*['"]?([A-Za-z_]\w*).*?(?:\n\s*\1(?=\n)|\Z)  # a here-document
      | '[^']*' | "(?:\\.|[^"\\])*" | \\.                        # what is quoted
      | (?<!\S)\#[^\n]*                                          # a comment
      | (?:&&|[|{(]|;\ *do)(?:\s+(?:\#[^\n]*)?)+                 # what cannot end a command, up to the next word
      | [^\n]
    )+"""
)
_ENDS_OF_GROUPS = ("}", ")", "fi", "done", "esac")


class _Line(NamedTuple):
    text: str
    is_block: bool = False  # Then it is a whole block of code.


class _Piece(NamedTuple):
    """A line of the section, a part of one, or a block of code."""

    label: str  # "command", "directory", "environment", "other", or "" if it stands under none
    text: str
    is_block: bool = False


def _section(text: str) -> Iterator[_Line]:
    """The lines under "Final Verification"."""
    section_level = 0  # This is 0 outside the section.
    block: list[str] | None = None
    for line in _COMMENT.sub("", files.plain(text)).split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            if block and section_level:
                yield _Line("\n".join(block), is_block=True)
            block = [] if block is None else None
        elif block is not None:
            block.append(line)
        elif heading := _HEADING.match(line):
            if heading["final"]:
                section_level = len(heading["marks"])
            elif len(heading["marks"]) <= section_level:
                section_level = 0
            elif section_level:
                yield _Line(line.strip("#: \t") + ":")  # A heading within the section serves as a label.
        elif _BOLD_TITLE.match(line):
            section_level = section_level or _LOWEST_LEVEL
        elif section_level and line.strip():
            yield _Line(line.rstrip())
    if block and section_level:
        yield _Line("\n".join(block), is_block=True)


def _mask_code_spans(line: str) -> str:
    """Overwrite each code span with backticks, so that nothing in it looks like a label and no position moves."""
    return re.sub(r"`[^`]*`", lambda span: "`" * len(span[0]), line)


def _without_bullet(line: str) -> str:
    text = _ITEM_START.sub("", line, count=1)
    row = _TABLE_ROW.match(text)
    return f"{row['label']}: {row['value']}" if row else text


def _labelled_parts(text: str) -> list[_Piece]:
    """Each label on the line, with the text from there to the next label."""
    labels = list(_LABEL.finditer(re.sub(r"\s", " ", _mask_code_spans(text))))
    ends = [*(label.start() for label in labels[1:]), len(text)]
    parts = [_Piece(label.lastgroup or "", text[label.end() : end].strip(" ,")) for label, end in zip(labels, ends)]
    if not parts and _OTHER_LABEL.match(text):
        return [_Piece("other", "")]
    return parts


def _is_indented_code(line: str) -> bool:
    content = _without_bullet(line)
    is_plain = content == line.lstrip() and not content.startswith("`") and not _LABEL.match(content)
    return is_plain and line.expandtabs(4).startswith("    ")


def _with_indented_blocks(lines: Iterator[_Line]) -> Iterator[_Line]:
    """Indented lines are a block of code if they follow a colon. Otherwise they go on with a sentence."""
    follows_a_colon = False
    for is_code, group in itertools.groupby(lines, lambda line: not line.is_block and _is_indented_code(line.text)):
        run = list(group)
        if is_code and follows_a_colon:
            yield _Line("\n".join(line.text for line in run), is_block=True)
        else:
            yield from run
        follows_a_colon = run[-1].text.rstrip("*_").endswith(":")


def _pieces(text: str) -> list[_Piece]:
    """A label with nothing after it takes the quoted lines below it, or one block of code."""
    pieces: list[_Piece] = []
    open_label = ""
    for line, is_block in _with_indented_blocks(_section(text)):
        content = _without_bullet(line)
        if is_block:
            pieces.append(_Piece(open_label, line, is_block=True))
            open_label = "other"
        elif parts := _labelled_parts(content):
            pieces += parts
            open_label = "other" if parts[-1].text else parts[-1].label
        elif content.startswith("`") or _NONE.match(content):
            pieces.append(_Piece(open_label, content))
        else:
            pieces.append(_Piece("other" if open_label else "", content))
    return pieces


def _script(block: str) -> str:
    """A script that stops at the first line that fails. In a transcript, it is the lines that follow a prompt."""
    lines = [line for line in textwrap.dedent(block).split("\n") if line.strip()]
    if lines and lines[0].startswith("$ "):
        typed = [line for before, line in zip(["", *lines], lines) if line.startswith("$ ") or before.endswith("\\")]
        lines = [line.removeprefix("$ ") for line in typed]
    if all(line.lstrip().startswith("#") or _PLACEHOLDER.fullmatch(line.strip()) for line in lines):
        return ""
    script = ["set -e"]
    for found in _SHELL_LINE.finditer("\n".join(lines)):
        script.append(found[0])
        if "&&" in found[0] or found[0].strip() in _ENDS_OF_GROUPS:
            script.append("[ $? = 0 ]")  # `set -e` alone would let a failed `a && b` pass, also where b is a group.
    return "\n".join(script)


def _is_a_value(text: str) -> bool:
    """It is not, if it is the form's blank, or says that there is none."""
    return not _BLANK.match(text) and not _NONE.match(text)


def _is_filled_in(code: str) -> bool:
    return bool(code) and not _PLACEHOLDER.fullmatch(code)


def _commands_in(piece: _Piece) -> list[str]:
    if piece.is_block:
        found = [_script(piece.text)]
    elif not _is_a_value(piece.text):
        found = []
    elif "`" in piece.text:
        found = commands(piece.text) or code_spans(piece.text)[:1]
    else:
        found = [] if _REMARK_ONLY.match(piece.text) else [piece.text]
    return [command.removeprefix("$ ") for command in found if _is_filled_in(command)]


def _unlabelled_commands(pieces: list[_Piece]) -> list[str]:
    """A block may come after the directory and the variables, but not after a result."""
    for index, piece in enumerate(pieces):
        follows_a_result = _Piece("other", "") in pieces[:index]
        if piece.is_block and piece.label in ("", "other") and not follows_a_result:
            return _commands_in(piece)
    quoted = [re.sub(r"(?i)^run:? ", "", piece.text) for piece in pieces if not piece.label and not piece.is_block]
    return [command for line in quoted if _is_a_value(line) for command in commands(line) if _is_filled_in(command)]


def _without_remark(text: str) -> str:
    return re.sub(r" \(.*", "", text).strip()


def _change_of_directory(text: str) -> list[str]:
    without_remark = _without_remark(text)
    path = next(iter(code_spans(text)), without_remark)
    is_the_root = _THE_ROOT.match(text) and not code_spans(without_remark)
    if is_the_root or path in (".", "$PWD") or not (_is_a_value(text) and _is_filled_in(path)):
        return []
    home = re.match(r"(?:~|\$HOME)(?:/|$)", path)
    if home:
        return [f"cd ~/{shlex.quote(path[home.end() :])} || exit"]
    return [f"cd {shlex.quote(path)} || exit"]


def _exports(piece: _Piece) -> list[str]:
    if _NONE.match(piece.text) and not code_spans(_without_remark(piece.text)):
        return []
    in_words = code_spans(piece.text) or _VARIABLE.findall(piece.text)
    settings = piece.text.split("\n") if piece.is_block else in_words
    settings = [setting.strip().removeprefix("export ") for setting in settings]
    return [f"export {setting}" for setting in settings if re.match(r"\w+=", setting)]


def final_commands(text: str) -> list[str]:
    """The recorded shell commands, each with its directory and variables."""
    pieces = _pieces(text)
    recorded = [command for piece in pieces if piece.label == "command" for command in _commands_in(piece)]
    recorded = recorded or _unlabelled_commands(pieces)
    exports = [export for piece in pieces if piece.label == "environment" for export in _exports(piece)]
    directories = [piece.text for piece in pieces if piece.label == "directory" and piece.text]
    if len(directories) != len(recorded):  # Otherwise each command has its own.
        directories = (directories[:1] or ["."]) * len(recorded)
    return [
        "; ".join([*_change_of_directory(directory), *exports, command])
        for directory, command in zip(directories, recorded)
    ]


def says_there_is_none(text: str) -> bool:
    """Whether the task file says that no command can prove the work, as in "Command: none"."""
    for piece in _pieces(text):
        if piece.label in ("command", "") and _NONE.match(piece.text) and not _NOT_FOR_GOOD.search(piece.text):
            return not final_commands(text)
    return False
