"""Failed tests are read from the runners' output. Each sample is a real run, less its stack frames and code frames."""

import time
from pathlib import Path

import pytest

from wiggum.engine.proof.reading.failures import How, Results, read

SAMPLES = Path(__file__).parents[1] / "samples" / "runners"
LONG = "TestLong::test_a_name_that_is_so_long_that_the_summary_has_no_room_for_the_"


def failures(assertions=(), crashes=(), load_errors=()):
    names = {How.ASSERTION: assertions, How.CRASH: crashes, How.LOAD_ERROR: load_errors}
    return sorted((name, how.name) for how in How for name in names[how])


def pytest_failures(long):
    assertions = ["test_assert", "test_message", "test_no_raise", "test_fail", "test_mock", "test_param[a - b]"]
    crashes = ["test_attribute", "test_chained", "test_fixture"]
    return failures([*assertions, long + "assert"], [*crashes, long + "message"], ["test_import"])


def expect_failures(prefix, load_error, more_crashes=()):
    assertions = [prefix + title for title in ("adds", "throws", "asserts", "rejects", "snapshot", "counts")]
    crashes = [prefix + title for title in ("crashes", "crashes too", "plain error", "hangs")]
    return failures(assertions, [*crashes, *more_crashes], [load_error])


def node_failures(*load_errors):
    return failures(["adds", "top # level", "child"], ["crashes", "hangs"], load_errors)


PYTEST = pytest_failures(LONG)
VITEST = expect_failures("calc > ", "broken.test.mjs", ["hooked", "shared > row 1", "shared > row 2"])
MOCHA = failures(["top # level", "calc adds"], ["calc crashes"])
GO = failures(["TestAdd", "TestTable/one_case", "TestFirst"], ["TestPanic/sub"])
# An `assert!` with a message of its own prints just what a `panic!` does.
CARGO = failures(
    [f"tests::{name}" for name in ("equal", "plain", "no_panic", "wrong_panic")],
    [f"tests::{name}" for name in ("message", "unwraps", "expects", "todo", "index", "returns")],
)
RSPEC = failures(["Calc adds", "Calc raises", "Calc mocks", "Calc aggregates"], ["Calc crashes", "Calc plain error"])
RED = {
    "pytest": PYTEST,
    "pytest-cut": PYTEST,
    "pytest-no": PYTEST,
    "pytest-qq": PYTEST,
    "pytest-xdist": PYTEST,
    "pytest-rs": pytest_failures(LONG.replace("::", ".")),
    "pytest-x": failures(["test_assert"]),
    "pytest-qq-x": failures(["test_assert"]),
    "pytest-subtests": failures(["Calc.test_rows (i=1)"], ["test_parts (i=1)"]),
    "pytest-load": failures(load_errors=["tests/test_broken.py"]),
    "pytest-conftest": failures(load_errors=["/app/tests/conftest.py"]),
    "unittest": failures(
        [
            "test_assert (tests.test_calc.Calc.test_assert)",
            "test_sub (tests.test_calc.Calc.test_sub) (i=1)",
            "test_sub (tests.test_calc.Calc.test_sub) (i=2)",
        ],
        ["test_crash (tests.test_calc.Calc.test_crash)"],
        ["tests.test_broken"],
    ),
    "unittest-v": failures(
        [
            "test_assert (tests.test_calc.Calc)",
            "test_sub (tests.test_calc.Calc) (i=1)",
            "test_sub (tests.test_calc.Calc) (i=2)",
        ],
        ["test_crash (tests.test_calc.Calc)"],
        ["tests.test_broken"],
    ),
    "unittest-load": failures(load_errors=["/app/tests/bad.py"]),
    "unittest-missing": failures(load_errors=["test_nope"]),
    "jest": expect_failures("calc \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ", "./broken.test.js"),
    "vitest": VITEST,
    "vitest2": VITEST,
    "node-tap": node_failures("/app/broken.test.js"),
    "node-spec": node_failures("/app/broken.test.js"),
    "node-new": node_failures("broken.test.js"),
    "bun": expect_failures("calc > ", "broken.test.js"),
    "bun-many": failures(["adds"]),
    "mocha": MOCHA,
    "mocha-load": failures(load_errors=["Exception during run"]),
    "pnpm": sorted(node_failures() + MOCHA),
    "go": sorted(GO + failures(load_errors=["example.com/app/broken"])),
    "go-v": GO,
    "go-setup": failures(load_errors=["example.com/app/noimp"]),
    "go-timeout": failures(crashes=["TestHang"]),
    "go-goroutine": failures(crashes=["example.com/app/late"]),
    "cargo": CARGO,
    "cargo-q": CARGO,
    "cargo-doc": failures(["src/lib.rs - add (line 1)"]),
    "cargo-load": failures(load_errors=['`app` (test "broken")']),
    "maven": failures(
        ["app.CalcTest.adds", "app.CalcTest.raises", "app.CalcTest.rows(int)[1]"], ["app.CalcTest.crashes"]
    ),
    "maven-load": failures(load_errors=["/app/src/test/java/app/B.java"]),
    "gradle": failures(["CalcTest > adds"], ["CalcTest > crashes"]),
    "gradle-load": failures(load_errors=[":compileTestJava"]),
    "rspec": RSPEC,
    "rspec-doc": RSPEC,
    "rspec-load": failures(load_errors=["./spec/broken_spec.rb"]),
}


def lines(sample):
    return (SAMPLES / f"{sample}.txt").read_text(encoding="utf-8").splitlines()


def samples(*endings):
    return sorted(path.stem for path in SAMPLES.iterdir() if path.stem.endswith(endings))


def found(output):
    results = read(output)
    assert results.is_readable
    assert not results.skipped_all
    return sorted((test.name, test.how.name) for test in results.failed)


@pytest.mark.parametrize("sample", RED)
def test_each_failed_test_is_listed_once_with_how_it_failed(sample):
    assert found(lines(sample)) == RED[sample]
    assert found(line + "\r\n" for line in lines(sample)) == RED[sample]


@pytest.mark.parametrize("sample", [name for name in RED if name != "pnpm"])
def test_a_package_prefix_changes_nothing(sample):
    assert found(f"packages/app test: {line}" for line in lines(sample)) == RED[sample]


def test_several_runners_in_one_output_are_all_read():
    names = ["pytest", "unittest", "jest", "vitest", "node-tap", "bun", "mocha", "go", "cargo", "maven", "rspec"]
    output = [line for name in names for line in lines(name)]
    assert set(found(output)) == {failure for name in names for failure in RED[name]}


@pytest.mark.parametrize(
    ("sample", "files"),
    [
        ("pytest", {"tests/test_calc.py"}),
        ("jest", {"./calc.test.js", "./broken.test.js"}),
        ("vitest", {"calc.test.mjs", "broken.test.mjs"}),
        ("node-tap", {"/app/calc.test.js", "/app/broken.test.js"}),
        ("node-new", {"calc.test.js", "broken.test.js"}),
        ("bun-many", {"a.test.js"}),
        ("rspec", {"./spec/calc_spec.rb"}),
        ("go", {""}),
    ],
)
def test_the_file_is_given_if_the_runner_says_it(sample, files):
    assert {test.file for test in read(lines(sample)).failed} == files


@pytest.mark.parametrize("sample", samples("-green", "-floor"))
def test_green_output_is_readable(sample):
    assert read(lines(sample)) == Results(is_readable=True, skipped_all=False, failed=[], passed_any=True)


@pytest.mark.parametrize("sample", samples("-skipped", "-none", "-nofiles", "pytest-missing"))
def test_a_run_of_no_test_is_told(sample):
    assert read(lines(sample)) == Results(is_readable=True, skipped_all=True, failed=[], passed_any=False)


def test_a_lone_file_that_node_counts_as_one_test_may_be_a_script_that_asserts():
    assert read(lines("node-lone-file")) == Results(is_readable=False, skipped_all=False, failed=[], passed_any=False)


def test_one_package_without_tests_does_not_make_all_skipped():
    assert not read(lines("jest-none") + lines("go-green")).skipped_all


@pytest.mark.parametrize("sample", ["pytest-quiet", "pytest-line", "cargo-nocapture"])
def test_output_that_does_not_say_how_a_test_failed_is_not_readable(sample):
    assert not read(lines(sample)).is_readable


@pytest.mark.parametrize("sample", ["ruff", "mypy", "cargo-check", "go-vet"])
def test_other_tools_are_not_readable(sample):
    assert read(lines(sample)) == Results(is_readable=False, skipped_all=False, failed=[], passed_any=False)


@pytest.mark.parametrize("output", [[], ["ok"], ["FAIL: add", "1 failed"], ["not ok 1 - add"]])
def test_a_plain_script_is_not_readable(output):
    assert read(output) == Results(is_readable=False, skipped_all=False, failed=[], passed_any=False)


def test_long_lines_and_many_failures_are_read_in_good_time():
    output = [character * 1_000_000 for character in "_ .=a"]
    output += [line for sample in RED for line in lines(sample)] * 10
    start = time.process_time()
    assert read(output).failed
    assert time.process_time() - start < 20
