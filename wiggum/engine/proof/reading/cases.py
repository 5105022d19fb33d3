"""The single tests in a file, and what a change did to them."""

from __future__ import annotations

import bisect
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import NamedTuple

from wiggum.engine.checkout.changes import FileChange

MAX_COMPARED = 300  # A test that is gone is compared with so many new ones, in case it was renamed and edited.
SHARE_OF_WORDS_KEPT = 0.85

_QUOTED = r"""(?P<quote>['"`])(?P<name>.{0,300}?)(?P=quote)"""
_METHOD = r"\s[^{;]{0,600}?(?P<name>\b\w{1,200}|`[^`\n]{1,200}`) ?\([^()]{0,400}\)[\w\s,.]{0,100}(?=\{|=)"
_DEFINITIONS = {
    ".py": r"(?:async +)?def +(?P<name>test\w*)",
    ".js .jsx .mjs .cjs .ts .tsx .mts .cts .dart": (
        rf"(?:await +)?(?:t\.|Deno\.)?(?:[xf]?it|x?test|testWidgets)(?:\.\w+)*\(\s*{_QUOTED}"
    ),
    ".go": r"func +(?:\([^)\n]*\) *)?(?P<name>(?:Test|Fuzz|Example)\w*)",
    ".rs": r"#\[(?:\w+::)?(?:rs)?test\b[^{]{0,400}?\bfn +(?P<name>\w+)",
    ".java .kt .groovy": rf"@\w*Test\b(?:\([^)]{{0,400}}\))?{_METHOD}",
    ".cs": rf"\[(?:Fact|Theory|Test|TestMethod)\b[^\]\n]*\]{_METHOD}",
    ".rb .exs .zig .scala .bats": rf"(?:def (?P<method>test_\w*)|@?(?:[xf]?it|test|specify)[ (]{_QUOTED})",
    ".php .swift": r"(?:\w+ +){0,3}func(?:tion)? +(?P<name>test\w*)",
    ".c .cc .cpp .cxx": r"(?:(?:static +)?(?:void|int) +(?P<method>test\w*) *\(|(?:START_)?TEST\w*\((?P<name>[^)\n]*))",
    ".sh .bash": r"(?:function +)?(?P<name>test\w+) *\(\)",
}
_BY_EXTENSION = {extension: pattern for group, pattern in _DEFINITIONS.items() for extension in group.split()}
_CLASS = re.compile(r"(?m)^(?P<indent>[ \t]*)(?:\w+ ){0,3}class +(?P<name>\w+)")
_TESTS_INSIDE_SOURCE = (".rs", ".zig")
_IMPORT = re.compile(r"import\b|from \S+ import\b|use |using |#include|require\b|(?:const|let|var) .*\brequire\(")
_WITH_BLOCK_COMMENTS = (
    *(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".dart", ".go", ".rs", ".java", ".kt", ".groovy"),
    *(".cs", ".scala", ".php", ".swift", ".c", ".cc", ".cpp", ".cxx"),
)
_COMMENTED_OUT = re.compile(r"(?ms)^[ \t]*/\*.*?(?:\*/|\Z)")
_LINE_COMMENT = re.compile(r"(?m)(?:^|\s)//.*")
_ASSERTION = re.compile(r"(?s)(?:assert|expect).*")


class Case(NamedTuple):
    path: str
    name: str
    body: str

    @property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"[A-Za-z_]\w*", self.body))


class Difference(NamedTuple):
    added: list[Case]  # A test that was only renamed or moved is in neither list.
    removed: list[Case]
    weakened: list[Case]  # These are still there, and lost or changed an assertion.


def lives_inside_source(path: str) -> bool:
    return path.endswith(_TESTS_INSIDE_SOURCE)


def _definitions(path: str, text: str) -> list[re.Match[str]]:
    pattern = _BY_EXTENSION.get(os.path.splitext(path)[1])
    if pattern is None:
        return []
    return list(re.finditer(rf"(?m)^(?P<indent>[ \t]*){pattern}", text))


def _without_block_comments(path: str, text: str) -> str:
    """Only a comment that opens its line counts, since a /* further on may be part of a glob."""
    if not path.endswith(_WITH_BLOCK_COMMENTS):
        return text
    return _COMMENTED_OUT.sub("", text)


def find(path: str, text: str) -> list[Case]:
    text = _without_block_comments(path, text)
    definitions = _definitions(path, text)
    ends = [definition.start() for definition in definitions[1:]] + [len(text)]
    cases = []
    for definition, end in zip(definitions, ends):
        body = _body(text[definition.end() : end], len(definition["indent"]))
        cases.append(Case(path, _name(definition), body))
    return cases


def _body(text: str, indent: int) -> str:
    """A test ends at the first line that is not indented below it, other than one that goes on with its header."""
    first, *rest = text.split("\n")
    lines = [first]
    for line in rest:
        content = line.lstrip()
        if content and len(line) - len(content) <= indent and not content.startswith((")", "{")):
            break
        lines.append(line)
    return "\n".join(lines)


def _with_their_classes(path: str, text: str) -> list[tuple[str, re.Match[str]]]:
    """Each test has the nearest class above it that is indented less, or ""."""
    tests = _definitions(path, text)
    classes: dict[int, str] = {}  # by indent
    found = []
    for match in sorted([*_CLASS.finditer(text), *tests], key=lambda match: match.start()):
        indent = len(match["indent"])
        classes = {depth: name for depth, name in classes.items() if depth < indent}
        if match.re is _CLASS:
            classes[indent] = match["name"]
        else:
            found.append((classes[max(classes)] if classes else "", match))
    return found


def names_with_classes(path: str, text: str) -> list[tuple[str, str]]:
    return [(owner, _name(definition)) for owner, definition in _with_their_classes(path, text)]


def without(path: str, text: str, names: Collection[str]) -> str:
    """The text without these tests, each from its decorators to its closing line. A name may be CLASS::TEST."""
    for owner, definition in reversed(_with_their_classes(path, text)):
        if _name(definition) in names or f"{owner}::{_name(definition)}" in names:
            indent = definition["indent"]
            end = definition.end() + len(_body(text[definition.end() :], len(indent)))
            closing = re.compile(rf"\n{indent}(?:\}}|end\b).*").match(text, end)
            text = _less_decorators(text[: definition.start()], indent) + text[closing.end() if closing else end :]
    return text


def _less_decorators(above: str, indent: str) -> str:
    """One may run over several lines."""
    lines = above.split("\n")
    kept = len(lines)
    for number in reversed(range(len(lines))):
        line = lines[number].removeprefix(indent)
        if line.startswith(("@", "#[")):
            kept = number
        elif line[:1].strip() and not line.startswith((")", "]")):
            break
    return "\n".join(lines[:kept]) + "\n"


def compare(changes: Iterable[FileChange]) -> Difference:
    old: list[Case] = []
    new: list[Case] = []
    for change in changes:
        old += find(change.path, change.old_text)
        new += find(change.path, change.new_text)
    gone = _without_namesakes(old, new)
    fresh = _without_namesakes(new, old)
    successors = _successors(gone, fresh)
    renamed = set(successors.values())
    return Difference(
        added=[case for case in fresh if case not in renamed],
        removed=[case for case in gone if case not in successors],
        weakened=_weakened(old, new, successors),
    )


def fate(old: Case, change: FileChange) -> str:
    """A sentence on what the change did to an old test of this file."""
    now = [case for case in find(change.path, change.new_text) if case.name == old.name]
    if not now:
        return "It was removed or renamed."
    if any(case.body.strip() == old.body.strip() for case in now):
        return "Its body is as it was, so it is skipped now, or what it uses was changed."
    new_lines = {line.strip() for case in now for line in case.body.split("\n")}
    old_lines = {line.strip() for line in old.body.split("\n")}
    lost = [line.strip() for line in old.body.split("\n") if line.strip() not in new_lines]
    gained = [line.strip() for case in now for line in case.body.split("\n") if line.strip() not in old_lines]
    parts = [f"{verb} `{lines[0][:100]}`" for verb, lines in (("lost", lost), ("gained", gained)) if lines]
    return f"It {' and '.join(parts)}." if parts else "Its lines were rearranged."


def _without_namesakes(cases: list[Case], others: list[Case]) -> list[Case]:
    """Several tests may share a name. Then it is those with no equal among the others that are left over."""
    surplus = Counter(case.name for case in cases) - Counter(other.name for other in others)
    equals = {(other.name, other.words) for other in others if other.name in surplus}
    left_over = []
    for case in sorted(cases, key=lambda case: case.name in surplus and (case.name, case.words) in equals):
        if surplus[case.name] > 0:
            surplus[case.name] -= 1
            left_over.append(case)
    return left_over


def _successors(gone: list[Case], fresh: list[Case]) -> dict[Case, Case]:
    """A test was renamed if a new one has nearly all the words of its body."""
    by_words: dict[frozenset[str], list[Case]] = {}
    for case in fresh:
        by_words.setdefault(case.words, []).append(case)
    candidates = list(by_words)[:MAX_COMPARED]
    found = {}
    for case in gone:
        words = case.words
        for other_words in [words] if words in by_words else candidates:
            if len(words & other_words) >= SHARE_OF_WORDS_KEPT * len(words):
                alike = by_words[other_words]
                found[case] = alike.pop() if len(alike) > 1 else alike[0]
                break
    return found


def _weakened(old: list[Case], new: list[Case], successors: dict[Case, Case]) -> list[Case]:
    assertions_now: dict[str, set[str]] = {}
    for case in new:
        assertions_now.setdefault(case.name, set()).update(_assertions(case))
    found = []
    for case in old:
        name = successors.get(case, case).name
        if name in assertions_now and not _assertions(case) <= assertions_now[name]:
            found.append(case)
    return found


def _assertions(case: Case) -> set[str]:
    """Those that are commented out, or come after a bare `return`, assert nothing."""
    found = set()
    for statement in _statements(case):
        if _squeezed(statement) == "return":
            break
        assertion = _ASSERTION.search(statement)
        if assertion:
            found.add(_squeezed(assertion[0]))
    return found


def _statements(case: Case) -> list[str]:
    """A statement may run over several lines. Without semicolons, it goes on while a bracket is open."""
    body = _LINE_COMMENT.sub("", case.body)
    if lives_inside_source(case.path):
        return body.split(";")
    statements: list[list[str]] = []
    open_brackets = 0
    for line in body.split("\n"):
        if open_brackets <= 0:
            statements.append([])
            open_brackets = 0
        if not line.lstrip().startswith("#"):
            statements[-1].append(line)
            open_brackets += sum(map(line.count, "([")) - sum(map(line.count, ")]"))
    return ["\n".join(lines) for lines in statements]


def _squeezed(text: str) -> str:
    """The text without all that a formatter may change."""
    return re.sub(r"""[\s,;'"(){}]""", "", text)


def only_adds_tests(change: FileChange) -> bool:
    """Whether every old line is still there, and each run of new lines defines a test that has a name of its own."""
    old_lines = _lines_that_matter(change.old_text)
    insertions: list[list[str]] = [[]]
    kept = 0
    for line in _lines_that_matter(change.new_text):
        if kept < len(old_lines) and line == old_lines[kept]:
            kept += 1
            insertions.append([])
        else:
            insertions[-1].append(line)
    old_names = {case.name for case in find(change.path, change.old_text)}
    added = [find(change.path, "\n".join(lines)) for lines in insertions if lines]
    if kept < len(old_lines) or not added or not all(added):
        return False
    return all(case.name not in old_names for cases in added for case in cases)


def changes_only_imports(change: FileChange) -> bool:
    return _lines_that_matter(change.old_text) == _lines_that_matter(change.new_text)


def _lines_that_matter(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip() and not _IMPORT.match(line)]


class Outline:
    """Which test each line of a file belongs to."""

    def __init__(self, path: str, text: str) -> None:
        self._lines = text.split("\n")
        self._definitions = _definitions(path, text)
        line_starts = list(accumulate((len(line) + 1 for line in self._lines), initial=0))
        self._first_lines = [bisect.bisect(line_starts, found.start()) for found in self._definitions]
        self._last_lines = [bisect.bisect(line_starts, found.end() - 1) for found in self._definitions]

    def name_at(self, number: int) -> str:
        """A decorator or an attribute belongs to the next test. A line outside any test has no name."""
        line = self._lines[number - 1]
        content = line.lstrip()
        if content.startswith(("@", "#[")):
            following = bisect.bisect_left(self._last_lines, number)
            if following == len(self._definitions):
                return ""
            return _name(self._definitions[following])
        latest = bisect.bisect(self._first_lines, number) - 1
        if latest < 0:
            return ""
        definition = self._definitions[latest]
        is_in_the_header = number <= self._last_lines[latest]
        is_indented_below = len(line) - len(content) > len(definition["indent"])
        if is_in_the_header or is_indented_below:
            return _name(definition)
        return ""


def _name(definition: re.Match[str]) -> str:
    return definition["name"] or definition.groupdict().get("method") or ""
