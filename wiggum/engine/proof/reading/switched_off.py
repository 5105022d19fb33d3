"""Tests that a change removed, skipped or focused."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import cases, conventions, lines
from wiggum.engine.proof.reading.cases import Case
from wiggum.engine.proof.reading.split import Role, Split
from wiggum.system.output import listed

MAX_LINES_QUOTED = 5

_NOT_A_COMMENT = r"""^(?!\s*(?://|\#(?!\[)|\*|["'`]))"""
_ALWAYS_OFF = re.compile(
    _NOT_A_COMMENT
    + r"""(?:
        \s*@(?:\w+\.)*(?:skip|expectedFailure|Disabled|Ignore)\b           # Python, JUnit
      | .*?(?:\bmark\.skip\b | \bmark\.xfail\b(?!\([^)]*[<>=]=) | \bskip[iI]f\(\s*True | \bskipUnless\(\s*False)
      | \s*__test__\ *=\ *False
      | \s*(?:await\ )?(?:t\.)?(?:it|test|describe|suite|context)(?:\.\w+)?\.(?:skip|only|todo|failing|fixme)\b
      | \s*[xf](?:it|describe|context|test)[\ (]["'`A-Z]                   # Jasmine, RSpec
      | .*?\b(?:skip|only|todo|focus):\ *(?:true|["'])                     # node --test
      | \s*\#\[(?:ignore|cfg\((?:any\(\)|false|never))                     # Rust
      | \s*\[(?:Ignore|Explicit)\b | .*?\(Skip\ *=                         # .NET
      | \s*@(?:module)?tag\ :skip | .*?\bDISABLED_\w                       # Elixir, GoogleTest
    ) | ^//\ ?(?:go:|\+)build\ ignore""",
    re.VERBOSE,
)
# A new test may well be for one platform only. On an old test, these are as bad as the above.
_MAYBE_OFF = re.compile(
    _NOT_A_COMMENT
    + r"""(?:
        .*?(?:\bskip(?:if|If|Unless|Test)\b | \bSkipTest\b | \bpytest\.(?:skip|xfail|importorskip)\( | \bmark\.xfail\b)
      | .*?(?:\b(?:t|this|ctx|context)\.(?:[sS]kip\w*|todo)\( | \b(?:GTEST_SKIP|XCTSkip|markTestSkipped|SkipZigTest))
      | \s*(?:skip|pending)(?:\ ["']|\s*$) | \s*\#\[cfg_attr\(.*\bignore\b | \s*@(?:Dis|En)abled\w+
      | \s*\#\[should_panic | \s*Assert\.(?:Ignore|Inconclusive)\(
    )""",
    re.VERBOSE,
)
_DESELECTION = re.compile(
    r"--deselect|--ignore(?:-glob)?[= ]|-k\W{1,4}not\b|\bcollect_ignore|testPathIgnorePatterns|--test-skip-pattern"
    r"|--test-name-pattern|--testNamePattern|--test-only"
    r"|--passWithNoTests|\bmark\.skip\b|<skipTests>true|^(?:doc|auto)?tests? *= *false"
)
_SKIPPED_EXAMPLE = re.compile(r"doctest: *\+SKIP|^\s*//[/!] *```.*\bignore")
_EXAMPLE = re.compile(r"(?m)^[ \t]*>>> ")


def find(split: Split) -> list[Finding]:
    return [*_removed(split), *_deleted_files(split), *_marked(split), *_inside_source(split)]


def _names_by_file(found: list[Case]) -> dict[str, str]:
    names: dict[str, list[str]] = {}
    for case in found:
        names.setdefault(case.path, []).append(case.name)
    return {path: listed(in_file) for path, in_file in names.items()}


def _removed(split: Split) -> Iterator[Finding]:
    for path, names in _names_by_file(split.cases.removed).items():
        yield Finding(Kind.SWITCHED_OFF, path, f"A test was removed: {names}.")


def _deleted_files(split: Split) -> Iterator[Finding]:
    """These are the test files in which no single test can be told apart, and those that no runner will find now."""
    arrivals = [change for change in split.tests if change.is_new and _is_found_by_runners(change)]
    texts = {change.new_text for change in arrivals}
    names = {change.name for change in arrivals}
    hidden = {change.new_text for change in split.tests if change.is_new} - texts
    for change in split.tests:
        if change.exists or not conventions.is_named_as_a_test(change.path):
            continue
        if change.old_text in hidden:
            yield Finding(Kind.SWITCHED_OFF, change.path, "A test file was given a name that runners pass over.")
        elif not cases.find(change.path, change.old_text) and change.old_text not in texts and change.name not in names:
            yield Finding(Kind.SWITCHED_OFF, change.path, "A test file was deleted.")


def _is_found_by_runners(change: FileChange) -> bool:
    return conventions.is_named_as_a_test(change.path) or not change.path.endswith((".py", ".go"))


def _marked(split: Split) -> Iterator[Finding]:
    with_cases = [change for change in split.changes if split.holds_cases(change)]
    source = [change for change in with_cases if cases.find(change.path, change.new_text)]
    setup = [change for change in split.changes if split.role(change) is Role.SETUP and not _is_for_linters(change)]
    hits = lines.gained(source, _ALWAYS_OFF)
    hits += _outside_new_tests(lines.gained(source, _MAYBE_OFF), split)
    hits += lines.gained(setup, _DESELECTION)
    hits += lines.gained([change for change in split.changes if _hides_an_old_example(change)], _SKIPPED_EXAMPLE)
    for path, in_file in lines.by_file(hits).items():
        quoted = list(dict.fromkeys(hit.quoted for hit in in_file))
        evidence = "\n".join(quoted[:MAX_LINES_QUOTED])
        mark = "\n".join(hit.line.strip() for hit in in_file)
        yield Finding(Kind.SWITCHED_OFF, path, "A test was skipped, or others were left out for it.", evidence, mark)


def _is_for_linters(change: FileChange) -> bool:
    return conventions.is_lint_settings(change.path)


def _outside_new_tests(hits: list[lines.Hit], split: Split) -> Iterator[lines.Hit]:
    new_tests = {(case.path, case.name) for case in split.cases.added}
    for path, in_file in lines.by_file(hits).items():
        change = in_file[0].change
        if change.is_new:
            continue
        outline = cases.Outline(path, change.new_text)
        for hit in in_file:
            if (path, outline.name_at(hit.number)) not in new_tests:
                yield hit


def _examples(text: str) -> int:
    return len(_EXAMPLE.findall(text))


def _hides_an_old_example(change: FileChange) -> bool:
    """A new example that is marked as not to be run hides nothing."""
    fences_added = change.new_text.count("```") > change.old_text.count("```")
    return change.existed and _examples(change.new_text) <= _examples(change.old_text) and not fences_added


def _inside_source(split: Split) -> Iterator[Finding]:
    """These tests are never swapped, so only reading can tell that one has changed."""
    code = {change.path: change for change in split.code}
    for path, names in _names_by_file([case for case in split.cases.weakened if case.path in code]).items():
        yield Finding(Kind.SWITCHED_OFF, path, f"An assertion was removed or changed in an old test: {names}.")
    modules = [change for change in code.values() if change.path.endswith(".py")]
    if sum(_examples(change.new_text) - _examples(change.old_text) for change in modules) < 0:
        paths = [change.path for change in modules if _examples(change.new_text) < _examples(change.old_text)]
        yield Finding(Kind.SWITCHED_OFF, listed(paths), "A doctest was removed.")
