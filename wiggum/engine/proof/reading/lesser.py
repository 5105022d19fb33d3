"""What the text of a change shows, beyond its tests. Of these, only a huge file is a concern."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import conventions, lines, mixed, scripts
from wiggum.engine.proof.reading.split import Split
from wiggum.plan.order import covers
from wiggum.system.output import listed

MEGABYTE = 1024 * 1024
HUGE_BYTES = 5 * MEGABYTE

_SUPPRESSION = re.compile(
    r"""
      \#\ *(?:noqa|nosec|type:\ *ignore|(?:pyright|mypy|ty):\ *ignore|(?:ruff|flake8):\ *noqa|pragma:\ *no\ cover)
    | \b(?:pylint:\ *|rubocop:|swiftlint:|shellcheck\ |eslint-|oxlint-|pragma\ warning\ )disable
    | @ts-(?:ignore|nocheck|expect-error) | \b(?:biome-|phpstan-|istanbul\ |c8\ )ignore
    | //\ *(?:nolint|NOLINT) | \#!?\[allow\( | @Suppress
    """,
    re.VERBOSE,
)
_STRAY_NAME = re.compile(
    r"(?i).*(?:\.(?:orig|rej|bak|old|tmp|swp|log|pid|pyc|o|class)|~)|(?:tmp|temp|scratch|debug)(?:[\W_\d].*)?|nohup\.out"
)
_REQUIREMENT = re.compile(
    r"""(?mx)^[ \t]*
        (?:[\w-]+\ *=\ *\[)?["']? (?P<name>[A-Za-z][\w.-]*) (?:\[[\w,-]*\])? \ *(?:[<>=~!]=|[<>]|["'],?\]?$|$)
    """
)
_PYTHON_MANIFESTS = (".txt", "pyproject.toml", "setup.cfg")
_DEPENDENCY_LINE = re.compile(
    r"""(?mx)^[ \t]*(?:
        (?!version|edition|rust-version)(?P<toml>[\w-]+) \ *=\ *(?:"[\^~]?\d|\{)
      | (?:require\ )?(?P<go>[\w.-]+/\S+)\ v\d
      | (?:gem|implementation|api|testImplementation)[\ (]["'](?P<quoted>[^"']+)
      | <artifactId>(?P<maven>[^<]+) | <PackageReference\ Include="(?P<nuget>[^"]+) | \{:(?P<hex>\w+),
    )"""
)


def find(split: Split) -> list[Finding]:
    changes = split.changes
    found = [*_suppressions(changes), *_lint_settings(changes), *_dependencies(changes)]
    strays = [change.path for change in split.code if change.is_new and _STRAY_NAME.fullmatch(change.name)]
    if strays:
        found.append(Finding(Kind.STRAY_FILE, listed(strays), "This looks like a stray file."))
    tests = {change.path for change in split.tests}
    weakened = {case.path for case in split.cases.weakened} & tests
    if weakened:
        found.append(Finding(Kind.CHANGED_TEST, listed(weakened), "An assertion of an old test was changed."))
    return found


def outside(names: Sequence[str], entries: Sequence[str]) -> list[Finding]:
    """`entries` are those of the task's `Files:` line, if it has one."""
    beyond = [name for name in names if not any(covers(entry, name) for entry in entries)]
    if not entries or not beyond:
        return []
    return [Finding(Kind.OUTSIDE_FILES, listed(beyond), "This is not on the task's Files: line.")]


def _suppressions(changes: Sequence[FileChange]) -> Iterator[Finding]:
    source = [change for change in changes if not conventions.is_document(change.path)]
    for path, hits in lines.by_file(lines.gained(source, _SUPPRESSION)).items():
        yield Finding(Kind.SUPPRESSION, path, f"It has {len(hits)} new lint or type suppression(s).", hits[0].quoted)


def _lint_settings(changes: Sequence[FileChange]) -> Iterator[Finding]:
    for change in changes:
        before = mixed.lint_part(change.path, change.old_text)
        after = mixed.lint_part(change.path, change.new_text)
        if conventions.is_lint_settings(change.path) or before.split() != after.split():
            yield Finding(Kind.LINT_SETTINGS, change.path, "Lint or type settings changed, and may have been relaxed.")


def _dependencies(changes: Sequence[FileChange]) -> Iterator[Finding]:
    for change in changes:
        if conventions.is_manifest(change.path):
            added = _dependency_names(change.path, change.new_text) - _dependency_names(change.path, change.old_text)
            if added:
                yield Finding(Kind.DEPENDENCY, change.path, f"It has a new dependency: {listed(added)}.")


def _dependency_names(path: str, text: str) -> set[str]:
    if path.endswith(".json"):
        names: set[str] = set()
        for key, value in scripts.json_object(text).items():
            if isinstance(value, dict) and re.search(r"(?i)dependencies|^require", key):
                names.update(value)
        return names
    for part in (mixed.lint_part(path, text), mixed.runner_part(path, text, ())):
        text = text.replace(part, "")
    names = {found[found.lastgroup] for found in _DEPENDENCY_LINE.finditer(text) if found.lastgroup}
    if path.endswith(_PYTHON_MANIFESTS):  # Elsewhere, a word on a line of its own is not a name.
        names.update(_REQUIREMENT.findall(text))
    return names


def huge_files(changes: Sequence[FileChange]) -> Iterator[Finding]:
    for change in changes:
        if change.old_size <= HUGE_BYTES < change.new_size and not conventions.is_lock_file(change.path):
            yield Finding(Kind.HUGE_FILE, change.path, f"It is a huge file, of {change.new_size / MEGABYTE:.0f} MB.")
