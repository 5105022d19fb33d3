"""Ways to break one new line of code: negate its condition, or flip a comparison or a boolean."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.reading import syntax
from wiggum.engine.proof.reading.lines import MAX_LINE_CHARACTERS

_IN_BRACKETS = r"\bif *\((?P<condition>.+)\)(?= *\{? *$| +(?:return|throw|continue|break)\b)"
_BEFORE_A_BRACE = r"\bif +(?!let\b)(?:[^;]*; *)?(?P<condition>[^;]+?) *\{ *$"
# By extension: where a line has a condition, and how that is negated.
_CONDITIONS = {
    ".py": (r"\b(?:el)?if +(?!__name__|TYPE_CHECKING)(?P<condition>.+?)(?=: *$| else )", "not ({})"),
    ".js .jsx .mjs .cjs .ts .tsx .mts .cts .java .kt .scala .cs .c .cc .cpp .php .dart": (_IN_BRACKETS, "!({})"),
    ".go .rs .swift": (_BEFORE_A_BRACE, "!({})"),
    ".rb": (r"\b(?:if|elsif|unless) +(?P<condition>.+?) *$", "!({})"),
}
_BY_EXTENSION = {extension: rule for group, rule in _CONDITIONS.items() for extension in group.split()}
_COMPARISONS = {
    **{"==": "!=", "!=": "==", "===": "!==", "!==": "==="},
    **{"<": ">=", ">=": "<", ">": "<=", "<=": ">"},
    **{"is not": "is", "is": "is not", "not in": "in"},
}
_BOOLEANS = {"True": "False", "False": "True", "true": "false", "false": "true"}
_OPPOSITES = {**_COMPARISONS, **_BOOLEANS}
_COMPARISON = re.compile(rf"(?<=\S )(?:{'|'.join(_COMPARISONS)})(?= )")
_BOOLEAN = re.compile(rf"\b(?:{'|'.join(_BOOLEANS)})\b")
_START_OF_ITS_TESTS = "#[cfg(test)]"


class Mutant(NamedTuple):
    file: FileChange
    number: int  # of the line, from 1
    broken_line: str

    @property
    def text(self) -> str:
        lines = self.file.new_text.split("\n")
        lines[self.number - 1] = self.broken_line
        return "\n".join(lines)

    @property
    def shown(self) -> str:
        line = self.file.new_text.split("\n")[self.number - 1]
        return f"{self.file.path}, line {self.number}:\n- {line.strip()}\n+ {self.broken_line.strip()}"


def of(files: Sequence[FileChange], most: int) -> list[Mutant]:
    """Conditions come first. Where there are too many of a kind, they are taken from all over the change."""
    conditions: list[Mutant] = []
    flips: list[Mutant] = []
    for file in files:
        rule = _BY_EXTENSION.get("." + file.name.rpartition(".")[2])
        for number, line, code in _new_lines(file) if rule else ():
            assert rule
            condition = re.search(rule[0], code)
            flip = _COMPARISON.search(code) or _BOOLEAN.search(code)
            if condition:
                start, end = condition.span("condition")
                conditions.append(Mutant(file, number, line[:start] + rule[1].format(line[start:end]) + line[end:]))
            elif flip:
                flips.append(Mutant(file, number, line[: flip.start()] + _OPPOSITES[flip[0]] + line[flip.end() :]))
    chosen = _spread(conditions, most)
    return chosen + _spread(flips, most - len(chosen))


def _new_lines(file: FileChange) -> Iterator[tuple[int, str, str]]:
    """Each with its number, and with its code alone."""
    text, _, _ = file.new_text.partition(_START_OF_ITS_TESTS)
    lines, code = text.split("\n"), syntax.only_code(file.path, text).split("\n")
    old = file.old_text.split("\n")
    same_first = _same_lines(old, lines)
    same_last = _same_lines(old[same_first:][::-1], lines[same_first:][::-1])
    replaced = {line.strip() for line in old[same_first : len(old) - same_last]}
    for index in range(same_first, len(lines) - same_last):
        if lines[index].strip() not in replaced and len(lines[index]) <= MAX_LINE_CHARACTERS:
            yield index + 1, lines[index], code[index]


def _same_lines(one: list[str], other: list[str]) -> int:
    """How many they begin with."""
    differences = (index for index, pair in enumerate(zip(one, other)) if pair[0] != pair[1])
    return next(differences, min(len(one), len(other)))


def _spread(mutants: list[Mutant], most: int) -> list[Mutant]:
    count = min(most, len(mutants))
    return [mutants[index * len(mutants) // count] for index in range(count)]
