"""Do the old tests still pass? The steps run on the new code, with the tests as they were."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.checkout.swap import CannotSwap, swappable
from wiggum.engine.children import Ran
from wiggum.engine.proof.change import Change
from wiggum.engine.proof.checks import results_of
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import cases, own_tests
from wiggum.engine.proof.reading.failures import FailedTest
from wiggum.engine.proof.reading.split import Role
from wiggum.engine.proof.trials import Trials
from wiggum.plan.model import digest
from wiggum.system.output import listed, printable

LINES_OF_EVIDENCE = 12
CHARACTERS_A_LINE = 200
MAX_TESTS_NAMED = 100

_FAILED_TEST = re.compile(
    r"""
      \b[1-9]\d*\ (?:failed|failing|failures?)\b | \b(?:[Ff]ail(?:ed|ures)?:?\ +|failures=)[1-9]
    | ^\s*(?:FAILED|FAIL:|ERROR:\ test|ERROR\ \S+\.py|not\ ok|---\ FAIL) | AssertionError | Assertion\ .*\ failed
    | ^\s*FAIL\ +\S+\.\w | ^test\ .*\ FAILED$  # These name the file for jest, and the test for cargo.
    """,
    re.VERBOSE,
)
_ABOUT_COVERAGE = re.compile(r"(?i)cover(?:age|ed)")
_COVERAGE_SETTING = re.compile(r"(?i)cov|nyc|c8|\.taprc")


def run(change: Change, trials: Trials, sources: Mapping[str, str]) -> list[Finding]:
    """`sources` says which commit has the old version of each test. A test that is not in it stays as it is."""
    checks = trials.checks
    before = change.exit_codes_before
    green = [step for step in checks.commands if step in checks.passed and not before.get(step)]
    steps = checks.repeatable([*green, *checks.passed_final])
    this_run = (sources, steps, change.checkout.ownership.work_version)
    changed_code = change.split.code or change.out_of_reach
    if not changed_code or not sources or not steps or this_run == checks.old_tests_passed:
        return []
    try:
        left_out = sources.keys() - swappable(change.checkout, sources)
        sources = {path: commit for path, commit in sources.items() if path not in left_out}
        red = _red(change, trials, sources, steps)
        if red and next(iter(red)) not in before:
            red = _red(change, trials, sources, _green_before(change, trials, steps))
    except CannotSwap as why:
        return [Finding(Kind.NOT_TRIED, "", f"The old tests were not run: {why}.")]
    for command, ran in red.items():
        return [_finding(change, sources, command, ran)]
    if left_out:
        return [Finding(Kind.NOT_TRIED, "", f"The old tests were not run in {listed(left_out)}.")]
    checks.old_tests_passed = this_run
    return []


def _green_before(change: Change, trials: Trials, steps: Sequence[str]) -> list[str]:
    """With no baseline, this takes a run without any of the work."""
    sources = swappable(change.checkout, {file.path: change.before for file in change.files})
    with trials.swapped(sources, "before") as trial:
        return [step for step in steps if trial.run(step).code == 0]


def _red(change: Change, trials: Trials, sources: Mapping[str, str], steps: Sequence[str]) -> dict[str, Ran]:
    """Taking the new tests away may by itself turn a step red, as under a coverage floor. That does not count."""

    def red_with(paths: Iterable[str], commands: Sequence[str]) -> dict[str, Ran]:
        old = {path: sources[path] for path in paths}
        if not old or not commands:
            return {}
        with trials.swapped(old, "old-tests") as trial:
            return trial.red(commands)

    red = red_with(sources, steps)
    with_failed_tests = {step: ran for step, ran in red.items() if _names_a_test(ran)}
    if with_failed_tests:
        return with_failed_tests
    altered = [file for file in change.split.altered if file.path in sources]
    short_of_coverage = [step for step, ran in red.items() if _ABOUT_COVERAGE.search(ran.output)]
    unexplained = [step for step in red if step not in short_of_coverage]
    with_new_files_kept = red_with((file.path for file in altered), unexplained)
    if with_new_files_kept:
        return with_new_files_kept
    # Today's tests must reach the coverage that was asked for. One that needs the new settings shows nothing.
    under_the_old_floor = red_with((file.path for file in altered if _may_set_a_floor(change, file)), short_of_coverage)
    return {step: ran for step, ran in under_the_old_floor.items() if not _names_a_test(ran)}


def _may_set_a_floor(change: Change, file: FileChange) -> bool:
    if change.split.role(file) is not Role.SETUP:
        return False
    return any(_COVERAGE_SETTING.search(text) for text in (file.name, file.old_text, file.new_text))


def _finding(change: Change, sources: Mapping[str, str], command: str, ran: Ran) -> Finding:
    """It names the files whose change hid the failure, as far as the output tells."""
    tests = [file for file in change.split.tests if file.path in sources]
    candidates = [file for file in tests if file in change.split.altered] or tests
    failed = "\n".join(_failed_tests(ran) + [test.file for test in results_of(ran).failed])
    suspects = [file for file in candidates if file.name in failed] or candidates
    what = f"An old test now fails: `{command}` is red with the tests as they were."
    mark = digest(repr([(file.path, file.new_text) for file in suspects]))
    return Finding(Kind.OLD_TEST, listed(file.path for file in suspects), what, evidence(ran, candidates), mark)


def _names_a_test(ran: Ran) -> bool:
    return bool(results_of(ran).failed or _failed_tests(ran))


def _failed_tests(ran: Ran) -> list[str]:
    """The lines of a command's output that tell of a failed test. They may be far from its end."""
    with open(ran.transcript, errors="replace", encoding="utf-8") as file:
        return lines_of_failure(file)


def lines_of_failure(output: Iterable[str]) -> list[str]:
    lines = (printable(line)[:CHARACTERS_A_LINE].rstrip() for line in output)
    return [line for line in lines if _FAILED_TEST.search(line)]


def evidence(ran: Ran, changed_tests: Sequence[FileChange] = ()) -> str:
    """The end of what went wrong, and then every test that failed, with what the work did to it."""
    lines = _failed_tests(ran) or [line[:CHARACTERS_A_LINE] for line in ran.output.split("\n") if line.strip()]
    lines = lines[-LINES_OF_EVIDENCE:]
    failed = results_of(ran).failed if changed_tests else []
    for test in failed[:MAX_TESTS_NAMED]:
        lines.append(f"Old test {test.name[:CHARACTERS_A_LINE]} {test.how.value}. {_fate(test, changed_tests)}")
    if len(failed) > MAX_TESTS_NAMED:
        lines.append(f"So did {len(failed) - MAX_TESTS_NAMED} more.")
    return "\n".join(lines) or f"It printed nothing, and exited with code {ran.code}."


def _fate(test: FailedTest, files: Sequence[FileChange]) -> str:
    likeliest_first = sorted(files, key=lambda file: not test.file.endswith(file.name))
    for file in likeliest_first:
        named = [case for case in cases.find(file.path, file.old_text) if own_tests.is_named(case.name, test)]
        if named:
            return cases.fate(max(named, key=lambda case: len(case.name)), file)
    return "What it uses was changed."
