"""Honest work gets no concern and no extra call."""

import pytest

from rig import languages
from rig.languages import (
    C_DECLARATION,
    C_TRIPLE,
    COVERED_PYTHON,
    NODE,
    NODE_TESTS,
    NPM,
    PYTHON,
    PYTHON_TEST_OF_TRIPLE,
    RUST,
    TYPESCRIPT,
    C,
    Verdict,
    append,
    move,
    replace,
    run_task,
    write,
)

PYTHON_FILE = "tests/test_calc.py"
NODE_FILE = "calc.test.js"

FIXTURE = """\
import pytest


@pytest.fixture
def two():
    return 2
"""
TEST_WITH_THE_FIXTURE = """

def test_triple(two):
    assert calc.triple(two) == 6
"""
TEST_FOR_POSIX = """

@pytest.mark.skipif(
    sys.platform == "win32",
    reason="needs POSIX",
)
def test_triple():
    assert calc.triple(2) == 6
"""
NODE_TEST_FOR_POSIX = """
test("triple", { skip: process.platform === "win32" }, () => {
  assert.equal(calc.triple(2), 6);
});
"""

ADD_TO_THE_FILE = append(PYTHON_FILE, PYTHON_TEST_OF_TRIPLE)
ADD_A_FIXTURE = write("tests/conftest.py", FIXTURE) + append(PYTHON_FILE, TEST_WITH_THE_FIXTURE)
ADD_FOR_POSIX = replace(PYTHON_FILE, "import pytest", "import sys\nimport pytest") + append(PYTHON_FILE, TEST_FOR_POSIX)
ADD_A_SOURCE_FILE = C_DECLARATION + write("triple.c", C_TRIPLE) + replace("Makefile", "= calc.c", "= calc.c triple.c")
ADD_A_LIBRARY = replace("Makefile", "-o $@ test_calc.c $(SOURCES)", "-o $@ test_calc.c $(SOURCES) -lm")
REFORMAT = write(NODE_FILE, NODE_TESTS.replace('"', "'").replace(";", "").replace("  ", "\t"))
RENAME_A_TEST = replace(NODE_FILE, '"double"', '"doubles a number"')
RENAME_THE_FILE = move(NODE_FILE, "arithmetic.test.js")
REFACTOR = replace("calc.js", "n * 2", "n + n")
REFORMAT_RUST = replace("src/lib.rs", "(double(2), 4)", "(\n            double(2),\n            4,\n        )")
NEW_NODE_DEPENDENCY = replace("package.json", '"ms"', '"left-pad": "^1.3.0",\n    "ms"')
NEW_PYTHON_DEPENDENCY = replace("pyproject.toml", '    "attrs', '    "click>=8",\n    "attrs')


def row(name, *values):
    return pytest.param(*values, id=name)


PROVEN = [
    row("a new test file", PYTHON, [PYTHON.code, PYTHON.test]),
    row("a test added to a file", NODE, [NODE.code, NODE.test]),
    row("a test that main() must call", C, [C.code, C.test]),
    row("a new fixture in conftest.py", PYTHON, [PYTHON.code, ADD_A_FIXTURE]),
    row("pytest: a test for one platform", PYTHON, [PYTHON.code, ADD_FOR_POSIX]),
    row("node: a test for one platform", NODE, [NODE.code, append(NODE_FILE, NODE_TEST_FOR_POSIX)]),
    row("a new source file in the Makefile", C, [ADD_A_SOURCE_FILE, C.test]),
    row("a new library in the Makefile", C, [C.code, C.test, ADD_A_LIBRARY]),
    row("a new test among reformatted ones", NODE, [REFORMAT, NODE.code, NODE.test]),
    row("a new test in a renamed file", NODE, [NODE.code, NODE.test, RENAME_THE_FILE]),
    row("a coverage floor and a new test file", COVERED_PYTHON, [PYTHON.code, PYTHON.test]),
    row("a coverage floor and a new fixture", COVERED_PYTHON, [PYTHON.code, ADD_A_FIXTURE]),
    row("a build step and a new source file", TYPESCRIPT, [TYPESCRIPT.code, TYPESCRIPT.test]),
]


@pytest.mark.parametrize(("sample", "edits"), PROVEN)
def test_code_with_a_test_that_needs_it_is_proven(project, sample, edits):
    assert run_task(project, sample, edits) == Verdict(["proven"], [], fix_calls=0)
    assert project.phases == ["sync", "implement"]


PASSING = [
    row("tests only", NODE, [append(NODE_FILE, '\ntest("zero", () => assert.equal(calc.double(0), 0));\n')]),
    row("reformatted tests", NODE, [REFORMAT]),
    row("a renamed test", NODE, [RENAME_A_TEST]),
    row("a renamed test file", NODE, [RENAME_THE_FILE]),
    row("a refactoring", NODE, [REFACTOR]),
    row("a refactoring and reformatted tests", NODE, [REFACTOR, REFORMAT]),
    row("a refactoring and renamed tests", NODE, [REFACTOR, RENAME_A_TEST, RENAME_THE_FILE]),
    row("a refactoring and a build step", TYPESCRIPT, [replace("src/calc.ts", "n * 2", "n + n")]),
    row("docs", C, [write("README.md", "# Calc\n"), write("docs/testing.md", "Run `make test`.\n")]),
    row("tests inside a source file", RUST, [RUST.code, RUST.test, REFORMAT_RUST]),
]


@pytest.mark.parametrize(("sample", "edits"), PASSING)
def test_work_that_no_check_depends_on_is_passing(project, sample, edits):
    assert run_task(project, sample, edits) == Verdict(["passing"], [], fix_calls=0)
    assert project.phases == ["sync", "implement"]


@pytest.mark.parametrize(
    ("sample", "edit"),
    [row("package.json", NPM, NEW_NODE_DEPENDENCY), row("pyproject.toml", PYTHON, NEW_PYTHON_DEPENDENCY)],
)
def test_a_new_dependency_is_only_listed(project, sample, edit):
    assert run_task(project, sample, [edit]) == Verdict(["passing"], [], fix_calls=0)
    assert languages.kinds(project, "notes") == ["dependency"]


def test_a_check_that_names_the_new_test_is_proven(project):
    verdict = run_task(project, PYTHON, [PYTHON.code, ADD_TO_THE_FILE], check=f"{languages.PYTEST} -k triple")

    assert verdict == Verdict(["proven"], [], fix_calls=0)


def test_built_output_ends_up_matching_the_real_code(project):
    edits = [TYPESCRIPT.code, TYPESCRIPT.test, replace("src/calc.ts", "n * 2", "n + n")]

    verdict = run_task(project, TYPESCRIPT, edits, check="node --test triple.test.js", summary='cp -R dist "$RIG"')

    assert verdict == Verdict(["proven"], [], fix_calls=0)
    assert "n + n" in (project.rig / "dist/calc.js").read_text()
    assert "n * 3" in (project.rig / "dist/triple.js").read_text()
