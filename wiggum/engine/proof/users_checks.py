"""What the user wrote still judges: a script that a `Check:` runs, a test that was red, and a loop's final command."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from wiggum.engine.checkout.changes import FileChange, text_on_disk
from wiggum.engine.checkout.swap import CannotSwap
from wiggum.engine.children import Ran
from wiggum.engine.proof import old_tests
from wiggum.engine.proof.change import Change
from wiggum.engine.proof.checks import results_of
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import cases, conventions, mixed, own_tests, scripts
from wiggum.engine.proof.reading.failures import How
from wiggum.engine.proof.reading.makefiles import JUDGING_NAME
from wiggum.engine.proof.reading.split import Role
from wiggum.engine.proof.trials import Trials
from wiggum.plan.model import digest
from wiggum.system.output import listed


def changed(
    change: Change, trials: Trials, sources: Mapping[str, str], checks: Sequence[str], red_steps: Sequence[str]
) -> Iterator[Finding]:
    """The `checks` and the steps that were red are green now. `sources` has the commit with each file as it was."""
    files = [file for file in change.files if file.path in sources and not change.declared.covers(file)]
    for command in trials.checks.repeatable([*red_steps, *checks]):
        again = _AsItWas(change, trials, command, {file: sources[file.path] for file in files})
        try:
            if command in red_steps:
                finding = again.with_the_old_tests(is_a_step=True) or again.with_the_old_settings()
            else:
                finding = again.with_the_old_tests(is_a_step=False)
        except CannotSwap as why:
            finding = Finding(Kind.NOT_TRIED, "", f"`{command}` was not run as it was: {why}.")
        if finding:
            yield finding


class _AsItWas:
    """One command that is green, run again with some of the changed files as they were."""

    def __init__(self, change: Change, trials: Trials, command: str, sources: Mapping[FileChange, str]) -> None:
        self._change = change
        self._trials = trials
        self._command = command
        self._sources = sources

    def with_the_old_tests(self, is_a_step: bool) -> Finding | None:
        change, command = self._change, self._command
        tests = [
            file
            for file in self._in_role(Role.TEST)
            if is_a_step or _names(command, change.checkout.from_cwd(file.path))
        ]
        its_scripts = _scripts_of(change, command, list(self._sources))
        altered = [file for file in tests if file.existed and not change.split.only_adds(file)]
        ran = self._failure([*its_scripts, *(tests if is_a_step else altered)]) if altered or its_scripts else None
        if ran is None:
            return None
        blamed = its_scripts or [file for file in altered if _has_failed(file, ran, is_a_step)]
        return self._finding(blamed, ran) if blamed else None

    def with_the_old_settings(self) -> Finding | None:
        """A runner's settings can leave a red test out. One that could not be loaded may have needed the new ones."""
        settings = self._in_role(Role.SETUP)
        ran = self._failure([*settings, *self._in_role(Role.TEST)]) if settings else None
        if ran and any(test.how is not How.LOAD_ERROR for test in results_of(ran).failed):
            return self._finding(settings, ran)
        return None

    def _in_role(self, role: Role) -> list[FileChange]:
        return [file for file in self._sources if self._change.split.role(file) is role]

    def _failure(self, put_back: Sequence[FileChange]) -> Ran | None:
        with self._trials.swapped({file.path: self._sources[file] for file in put_back}, "old-tests") as trial:
            return trial.red([self._command]).get(self._command)

    def _finding(self, blamed: Sequence[FileChange], ran: Ran) -> Finding:
        what = f"`{self._command}` is green only since this was changed. As it was at the start, it is red."
        mark = digest(repr([(file.path, file.new_text) for file in blamed]))
        evidence = old_tests.evidence(ran, blamed)
        return Finding(Kind.CHANGED_CHECK, listed(file.path for file in blamed), what, evidence, mark)


def _names(command: str, path: str) -> bool:
    """As a path, or as a module of Python's."""
    module = path.removesuffix(".py").replace("/", ".")
    return any(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", command) for name in (path, f"./{path}", module))


def _scripts_of(change: Change, command: str, files: Sequence[FileChange]) -> list[FileChange]:
    """The changed scripts, make targets and package scripts that the command ran. The product itself is none."""
    checkout = change.checkout
    old_texts = {file.path: file.old_text for file in files}
    reach = scripts.Reach(lambda path: old_texts[path] if path in old_texts else text_on_disk(checkout.full(path)))
    reach.follow(command, checkout.relative(checkout.cwd))
    found = []
    for file in files:
        is_for_judging = conventions.is_test(file.path) or JUDGING_NAME.search(file.path)
        is_a_script = file.path in reach.scripts and is_for_judging and not cases.find(file.path, file.old_text)
        if file.existed and (is_a_script or _changes_an_entry(file, reach.entries.get(file.path, set()))):
            found.append(file)
    return found


def _changes_an_entry(file: FileChange, entries: set[str]) -> bool:
    if file.name.endswith(".json"):
        old, new = scripts.package_scripts(file.old_text), scripts.package_scripts(file.new_text)
        return any(old[name] != new.get(name) for name in entries & old.keys())
    old_part, new_part = (mixed.runner_part(file.path, text, entries) for text in (file.old_text, file.new_text))
    return bool(entries) and old_part != new_part


def _has_failed(file: FileChange, ran: Ran, is_a_step: bool) -> bool:
    """A `Check:` may be red only since it asks for a new test, and a step only since it lints the old ones."""
    results = results_of(ran)
    old_cases = cases.find(file.path, file.old_text)
    if not old_cases:  # It is a plain script, or a fixture.
        return True
    if is_a_step:
        return bool(results.failed or old_tests.lines_of_failure(ran.output.split("\n")))
    return any(own_tests.is_named(case.name, test) for case in old_cases for test in results.failed)


def replaced(trials: Trials, commands: Sequence[str]) -> Iterator[Finding]:
    """The task file had these final commands when the run began, and has them no longer."""
    if commands:
        with trials.as_it_is() as trial:
            red = trial.red(commands)
        for command, ran in red.items():
            what = f"The final command `{command}` was taken out of the task file, and is red."
            yield Finding(Kind.CHANGED_CHECK, "", what, old_tests.evidence(ran))
