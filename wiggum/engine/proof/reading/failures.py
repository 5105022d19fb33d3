"""What a test runner's output says: which tests failed, and how."""

from __future__ import annotations

import enum
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class How(enum.Enum):
    ASSERTION = "failed an assertion"
    CRASH = "crashed"
    LOAD_ERROR = "could not be loaded"


class FailedTest(NamedTuple):
    name: str  # as the runner prints it. For a load error, it may be that of a file or a package.
    file: str  # It is "" if the runner does not say.
    how: How


class Results(NamedTuple):
    is_readable: bool  # It is the output of a runner that is known here.
    skipped_all: bool  # The runner ran no test, or skipped every one.
    failed: list[FailedTest]
    passed_any: bool


class Form(NamedTuple):
    """One way in which a runner reports a failed test: a heading, and a body that reaches to the next heading."""

    heading: str  # It has the group `name`, the group `file`, or both.
    otherwise: How | None  # It holds if the body matches none of the next three. None is "cannot be told".
    load_error: str = ""
    assertion: str = ""
    crash: str = ""
    end: str = ""  # It ends a body early.
    file: str = ""  # It names the file of the headings below it.
    repeated: str = ""  # It matches text that only repeats the headings.
    is_body_first: bool = False


class Runner(NamedTuple):
    seen: str  # The output is this runner's.
    passed: str  # At least one test passed.
    red: str  # Something failed.
    details: Sequence[Form]
    summary: Sequence[Form] = ()  # It lists the same tests again, in the same order.


def _unless(absent: str, present: str) -> str:
    """A pattern for a whole output that has one pattern and lacks the other."""
    return rf"\A(?!(?s:.*?)(?:{absent}))(?s:.*?)(?:{present})"


LONGEST_LINE = 1000
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
PACKAGE_PREFIX = re.compile(r"\S+[ :]test(?::\S+)?:(?: |$)")  # as pnpm and Turborepo write it

PY_IMPORT = r"(?:ImportError|ModuleNotFoundError)\b"
PY_ASSERTION = r"(?:assert |[\w.]*AssertionError\b|Failed(?!: Timeout)\b|\[XPASS)"
PY_IS_LAST = r"(?!(?s:.*?)^(?:During handling of the above|The above exception was))"
PYTEST_TOTALS = r"^(?:=+ )?(?=.* in [\d.]+s\b)(?:\d+ [a-z ]+, )*"
PYTEST_MARKS = r"^(?:\S+\.py )?(?=[.sxXFE]+ +\[ *\d+%\]$)"
PYTEST_ID = r"(?P<file>\S+?)::(?P<name>[^\s\[]+(?:\[.*?\])?)(?= - |$)"
JS_FILE = r"\S+\.[cm]?[jt]sx?"
JS_ASSERTION = r"\w*AssertionError\b"
JEST_FILE = r"^ ?FAIL +(?:.* )?(\S+\.\w+)(?: \(.*\))?$"
VITEST_FAIL = r"^ FAIL +(?:\|.+?\| +|\S+  )?(?P<file>\S+)"
NODE_TOTAL = "[#\N{INFORMATION SOURCE}]"
BUN_FILE = rf"^(?:::group::)?({JS_FILE}):$"
MAVEN = r"^(?:\[[A-Z]+\] )?"
MAVEN_TEST = rf"{MAVEN}(?!Tests run)(?P<name>\w.*?)(?: --| ) Time elapsed: .*<<<"
GRADLE_TEST = r"^> Task \S*:(?:test|integrationTest|jvmTest|test\w*UnitTest)\b"
JAVA_LOAD_ERROR = r"java\.lang\.(?:NoClassDefFoundError|ClassNotFoundException)"

RUNNERS = {
    "pytest": Runner(
        seen=rf"{PYTEST_TOTALS}(?:\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?)"
        rf"|no tests ran)(?:,| in) |{PYTEST_MARKS}|^(?:FAILED|ERROR) \S+\.py(?:::|$)"
        r"|^ImportError while loading conftest",
        passed=rf"{PYTEST_TOTALS}\d+ x?passed|{PYTEST_MARKS}\S*[.X]",
        red=rf"{PYTEST_TOTALS}\d+ (?:failed|error)|{PYTEST_MARKS}\S*[FE]",
        details=[
            Form(
                r"^_+ (?!ERROR |_ |coverage: )(?P<name>.+) _+$(?!\ncontains \d+ failed subtest)",
                None,
                load_error=rf"^(?!E\b).*\nE +{PY_IMPORT}{PY_IS_LAST}",
                assertion=rf"^(?!E\b).*\nE +{PY_ASSERTION}{PY_IS_LAST}|\A\n\[XPASS",
                crash=r"^E  |^worker .* crashed",
                end=r"^-+ Captured |^=+ .* =+$",
            ),
            Form(r"^_+ ERROR at \w+ of (?P<name>.+) _+$", How.CRASH),
            Form(r"^_+ ERROR collecting (?P<file>.+) _+$", How.LOAD_ERROR),
            Form(r"^ImportError while loading conftest '(?P<file>.+)'", How.LOAD_ERROR),
        ],
        summary=[
            Form(
                rf"^FAILED {PYTEST_ID}(?! - contains \d+ failed subtest)",
                None,
                load_error=rf"\A - {PY_IMPORT}",
                assertion=rf"\A - {PY_ASSERTION}",
                crash=r"\A - [\w.]*\w(?::|$)",
            ),
            Form(rf"^ERROR {PYTEST_ID}", How.CRASH),
            Form(r"^ERROR (?P<file>[^\s:]+\.py)(?= - |$)", How.LOAD_ERROR),
        ],
    ),
    "unittest": Runner(
        seen=r"^Ran \d+ tests? in [\d.]+s$|^    self\.parseArgs\(argv\)$",
        passed=r"^Ran ([1-9]\d*) tests? in .*\nOK(?! \(skipped=\1\))",
        red=r"^FAILED \(\w",
        details=[
            Form(r"^={70}\n(?:FAIL|UNEXPECTED SUCCESS): (?P<name>.+)", How.ASSERTION),
            Form(r"^={70}\nERROR: (?P<name>\S+) \(unittest\.loader\..*", How.LOAD_ERROR),
            Form(
                r"^={70}\nERROR: (?!\S+ \(unittest\.loader\.)(?P<name>.+)",
                How.CRASH,
                load_error=rf"^{PY_IMPORT}{PY_IS_LAST}",
                end=r"^={70}$|^Ran \d",
            ),
            Form(
                r'^    self\.parseArgs\(argv\)\n(?: .*\n){1,30}?  File "(?!.*/unittest/)(?P<file>.+)"', How.LOAD_ERROR
            ),
        ],
    ),
    "Jest": Runner(
        seen=r"^Tests: +.*\d+ total$|^No tests found, exiting",
        passed=r"^Tests: .*\d passed",
        red=r"^Test Suites: \d+ failed",
        details=[
            Form(
                r"^  ● (?!Console$|Test suite failed to run$)(?P<name>\S.*)",
                How.CRASH,
                load_error=r"\A\s*Cannot find module",
                assertion=rf"\A\s*(?:(?:Error: )?(?:expect|assert)[.(]|{JS_ASSERTION})",
                file=JEST_FILE,
            ),
            Form(r"^  ● Test suite failed to run$", How.LOAD_ERROR, file=JEST_FILE),
        ],
    ),
    "Vitest": Runner(
        seen=r"^ +Test Files  \S|^No test files found, exiting",
        passed=r"^ +Tests  .*\d passed",
        red=r"^ +Test Files  \d+ failed|^ +Errors  \d",
        details=[
            Form(
                rf"{VITEST_FAIL} > (?P<name>.+)\n",
                How.CRASH,
                load_error=r"\AError: (?:Cannot find (?:module|package)|Failed to load url)",
                assertion=rf"\A(?:{JS_ASSERTION}|Error: (?:Snapshot |expect\(|expected |promise resolved ))",
            ),
            Form(rf"{VITEST_FAIL} \[ .* \]$", How.LOAD_ERROR),
        ],
    ),
    "node": Runner(
        # A lone file that passes as one test is a plain script, or had no test to run. Which, the output does not say.
        seen=_unless(
            rf"^(?:✔|ok 1 -) {JS_FILE}\b.*\n(?:(?:  .*|1\.\.1)\n)*{NODE_TOTAL} tests 1$",
            rf"^{NODE_TOTAL} tests \d+\n{NODE_TOTAL} suites \d",
        ),
        passed=rf"^{NODE_TOTAL} pass [1-9]",
        red=rf"^{NODE_TOTAL} (?:fail|cancelled) [1-9]",
        details=[
            Form(
                r"^test at (?P<file>.+):\d+:\d+\n✖ (?P<name>.+) \([\d.]+ms\)$",
                How.CRASH,
                load_error=r"\A\s*(?:'test failed'$|Error.*: Cannot find (?:module|package))",
                assertion=rf"\A\s*{JS_ASSERTION}",
            ),
            Form(
                r"^ *not ok \d+ - (?!.* # TODO)(?P<name>.+)\n(?: .*\n){1,4}? +location: '(?P<file>.+):\d+:\d+'\n"
                r"(?! +failureType: 'subtestsFailed')",
                How.CRASH,
                load_error=r"^ +(?:exitCode: \d|code: '(?:ERR_)?MODULE_NOT_FOUND')",
                assertion=rf"\A +failureType: 'testCodeFailure'(?s:.*?)^ +name: '{JS_ASSERTION}",
                end=r"^ +\.\.\.$",
            ),
        ],
    ),
    "Bun": Runner(
        seen=r"^Ran \d+ tests? across \d|^error: regex .* matched 0 tests\.",
        passed=r"^ *[1-9]\d* pass$",
        red=r"^ *[1-9]\d* fail$",
        details=[
            Form(
                r"^(?:\(fail\)|✗) (?P<name>.+?)(?: \[[\d.]+m?s\])?$",
                How.CRASH,
                assertion=rf"^(?:error: expect\(|{JS_ASSERTION})",
                file=BUN_FILE,
                repeated=r"^\d+ tests? failed:\n(?:(?:\(fail\)|✗|  \^) .*\n)*",
                is_body_first=True,
            ),
            Form(r"^# Unhandled error between tests$", How.LOAD_ERROR, file=BUN_FILE),
        ],
    ),
    "Mocha": Runner(
        seen=r"^  \d+ passing \(\d+\w+\)$|^ Exception during run: ",
        passed=r"^  [1-9]\d* passing \(",
        red=r"^  \d+ failing$",
        details=[
            Form(
                r"^  \d+\) (?P<name>.+(?:\n {7,}\S.*){0,9}?):$",
                How.CRASH,
                assertion=rf"\A\s*(?:{JS_ASSERTION}|Error: expect\()",
            ),
            Form(r"^ (?P<name>Exception during run): ", How.LOAD_ERROR),
        ],
    ),
    "Go": Runner(
        seen=r"^(?:ok  |FAIL|\?   )\t\S+[\t ]|^\t\S+\t+coverage: ",
        passed=r"^ *--- PASS: |" + _unless(r"^=== RUN ", r"^ok  \t(?!.*\[no tests to run\])"),
        red=r"^FAIL\t",
        details=[
            Form(
                r"^ *--- FAIL: (?P<name>\S+) \(.*\)$(?!(?:\n +--- (?:PASS|SKIP).*)*\n +--- FAIL: (?P=name)/)",
                How.ASSERTION,
                crash=r"\[recovered.*\]$",
                end=r"^FAIL\b",
            ),
            Form(r"^panic: test timed out.*\n\s*running tests:\n\s*(?P<name>\S+)", How.CRASH),
            Form(r"^panic: (?!test timed out|.*\[recovered)(?:.*\n){1,200}?FAIL\t(?P<name>\S+)", How.CRASH),
            Form(r"^FAIL\t(?P<name>\S+) \[(?:build|setup) failed\]", How.LOAD_ERROR),
        ],
    ),
    "cargo": Runner(
        seen=r"^test result: \w+\. \d+ passed|"
        + _unless(r"^ +Checking \S+ v", r"^error: could not compile .*\btest\b"),
        passed=r"^test result: \w+\. [1-9]",
        red=r"^test result: FAILED|^error: (?:doc)?test failed",
        details=[
            Form(
                r"^---- (?P<name>.+) stdout ----$",
                How.CRASH,
                load_error=r"^Couldn't compile the test",
                assertion=r"panicked at .*(?:\n|')assertion |^note: (?:test did not panic|panic did not contain)",
                end=r"^(?:failures|successes):$",
            ),
            Form(r"^error: could not compile (?P<name>`\S+`(?: \(.*\))?)", How.LOAD_ERROR),
        ],
        summary=[Form(r"^test (?P<name>.+?)(?: - should panic)? \.\.\. FAILED$", None)],
    ),
    "Maven": Runner(
        seen=rf"{MAVEN}Tests run: \d+, Failures: |{MAVEN}No tests to run|{MAVEN}Failed to execute goal .*:testCompile ",
        passed=rf"{MAVEN}Tests run: ([1-9]\d*), Failures: 0, Errors: 0, Skipped: (?!\1\b)",
        red=rf"{MAVEN}Tests run: .*(?:Failures|Errors): [1-9]",
        details=[
            Form(rf"{MAVEN_TEST} FAILURE!$", How.ASSERTION),
            Form(
                rf"{MAVEN_TEST} ERROR!$",
                How.CRASH,
                load_error=rf"\A\n{JAVA_LOAD_ERROR}",
            ),
            Form(r"^\[ERROR\] (?P<file>\S+\.java):\[\d+,\d+\] ", How.LOAD_ERROR),
        ],
    ),
    "Gradle": Runner(
        seen=rf"{GRADLE_TEST}|^> Task \S*:compileTest\w+ FAILED|^\d+ tests? completed, ",
        passed=rf"{GRADLE_TEST}(?: UP-TO-DATE| FROM-CACHE)?$",
        red=r"^\d+ tests? completed, |" + _unless("No tests found for given includes", rf"{GRADLE_TEST} FAILED"),
        details=[
            Form(
                r"^(?P<name>[^\s>].* > .+) FAILED$",
                How.CRASH,
                load_error=rf"\A\s*{JAVA_LOAD_ERROR}",
                assertion=r"\A\s*[\w.]*(?:Assertion\w*Error|ComparisonFailure|MultipleFailuresError|\.verification\.)",
            ),
            Form(r"^> Task (?P<name>\S*:compile\w+) FAILED$", How.LOAD_ERROR),
        ],
    ),
    "RSpec": Runner(
        seen=r"^\d+ examples?, \d+ failures?",
        passed=r"^([1-9]\d*) examples?, 0 failures(?!, \1 pending)",
        red=r"^\d+ examples?, (?:[1-9]|.* occurred outside)",
        details=[
            Form(
                r"^  \d+\) (?P<name>.+)\n(?= +(?:Failure/Error|Got \d|Expected pending))",
                How.ASSERTION,
                load_error=r"^ {5,6}LoadError:$",
                crash=r"^ {5,6}(?:[A-Z]\w*::)*[A-Z]\w*:$|\A +Got 0 failures",
                end=r"^Finished in ",
            ),
            Form(r"^An error occurred while loading (?P<file>\S+)\.(?: |$)", How.LOAD_ERROR),
        ],
        summary=[Form(r"^rspec '?(?P<file>\S+?)(?::\d+|\[[\d:]+\]'?) # (?P<name>.+)", None)],
    ),
}


def read(output: Iterable[str]) -> Results:
    """Reads the lines of a command's output, in which there may be several runners."""
    text = _plain_text(output)
    runners = [runner for runner in RUNNERS.values() if _has(runner.seen, text)]
    is_readable = bool(runners)
    failed: dict[tuple[str, str | How], FailedTest] = {}
    for runner in runners:
        reports = list(_merged_reports(runner, text))
        if not reports and _has(runner.red, text):
            is_readable = False
        for name, file, how in reports:
            if how is None:
                is_readable = False
            else:
                failed.setdefault((name, file or how), FailedTest(name, file, how))
    passed_any = any(_has(runner.passed, text) for runner in runners)
    return Results(is_readable, is_readable and not (failed or passed_any), list(failed.values()), passed_any)


class _Report(NamedTuple):
    name: str
    file: str
    how: How | None


def _plain_text(output: Iterable[str]) -> str:
    """The output without colours, prefixes and empty lines, with long lines cut and each package's lines together."""
    packages: dict[str, list[str]] = defaultdict(list)
    for raw in output:
        line = COLOUR.sub("", raw)[:LONGEST_LINE].rstrip()
        match = PACKAGE_PREFIX.match(line)
        prefix = match[0] if match else ""
        if line != prefix:
            packages[prefix].append(line[len(prefix) :] + "\n")
    return "".join(line for lines in packages.values() for line in lines)


def _has(pattern: str, text: str) -> bool:
    return bool(pattern and re.search(pattern, text, re.MULTILINE))


def _merged_reports(runner: Runner, text: str) -> Iterator[_Report]:
    """Each test of the summary with what its details say, and then the details that the summary lacks."""
    details: dict[str, deque[_Report]] = defaultdict(deque)
    for report in _reports(runner.details, text):
        details[report.name.replace("::", ".")].append(report)
    for report in _reports(runner.summary, text):
        namesakes = details[report.name.replace("::", ".")]
        detail = namesakes.popleft() if namesakes else report
        yield report._replace(how=detail.how or report.how)
    for namesakes in details.values():
        yield from namesakes


def _reports(forms: Sequence[Form], text: str) -> Iterator[_Report]:
    for form in forms:
        rest = re.sub(form.repeated, "", text, flags=re.MULTILINE) if form.repeated else text
        parts = ["", *re.split(form.file, rest, flags=re.MULTILINE)] if form.file else ["", rest]
        for file, part in zip(parts[::2], parts[1::2]):
            yield from _reports_in_file(form, file, part)


def _reports_in_file(form: Form, file: str, text: str) -> Iterator[_Report]:
    """Headings with nothing at all between them share the body of the last."""
    headings = list(re.finditer(form.heading, text, re.MULTILINE))
    starts = [0] + [heading.end() for heading in headings]
    ends = [heading.start() for heading in headings] + [len(text)]
    gaps = [text[start:end] for start, end in zip(starts, ends)]
    waiting = []
    for heading, body in zip(headings, gaps if form.is_body_first else gaps[1:]):
        waiting.append(heading.groupdict())
        if not body and heading is not headings[-1]:
            continue
        how = _how(form, body)
        for groups in waiting:
            own_file = groups.get("file") or file
            name = re.sub(r"\n +", " ", groups.get("name") or own_file)
            yield _Report(name.replace("\\#", "#"), own_file, how)  # TAP escapes a hash.
        waiting.clear()


def _how(form: Form, body: str) -> How | None:
    if form.end:
        body = re.split(form.end, body, maxsplit=1, flags=re.MULTILINE)[0]
    clues = {How.LOAD_ERROR: form.load_error, How.ASSERTION: form.assertion, How.CRASH: form.crash}
    return next((how for how, pattern in clues.items() if _has(pattern, body)), form.otherwise)
