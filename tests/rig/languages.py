"""Small projects in several languages, edits for an agent to make to them, and a way to read the verdict.

Each project has `add` and `double`, with a test for each. The task is to add `triple`.
"""

import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

# Edits. Each is a piece of bash for the scripted agent.


def write(path, text):
    folder = os.path.dirname(path) or "."
    return f"mkdir -p {folder}; printf %s {shlex.quote(text)} >{path}\n"


def append(path, text):
    return f"printf %s {shlex.quote(text)} >>{path}\n"


def replace(path, old, new):
    """Replaces the first `old`. If there is none, `run_plan` fails the test."""
    return f"""
        old={shlex.quote(old)}
        new={shlex.quote(new)}
        IFS= read -r -d '' text <{path}
        [[ $text == *"$old"* ]] || echo "{path} lacks: $old" >>"$RIG/bad-edits"
        printf %s "${{text%%"$old"*}}$new${{text#*"$old"}}" >{path}
    """


def move(path, new_path):
    return f"mv {path} {new_path}\n"


def remove(path):
    return f"rm {path}\n"


class Sample(NamedTuple):
    verify: tuple
    files: dict
    tools: tuple = ()
    code: str = ""  # This edit adds `triple`,
    test: str = ""  # this one adds a test of it,
    bug: str = ""  # and this one breaks `double`.

    def with_files(self, files):
        return self._replace(files={**self.files, **files})

    def verified_by(self, *commands):
        return self._replace(verify=commands)


# Python. The `python` on PATH is the one that runs these tests.

PYTEST = "python -m pytest -q"
PYPROJECT = """\
[project]
name = "calc"
dependencies = [
    "attrs>=23",
]

[tool.pytest.ini_options]
testpaths = ["tests"]
"""
PYTHON_CODE = """\
def add(a, b):
    return a + b


def double(n):
    return n * 2
"""
PYTHON_TEST_OF_DOUBLE = """\
def test_double():
    assert calc.double(2) == 4
"""
PYTHON_TESTS = f"""\
import pytest

import calc


def test_add():
    assert calc.add(1, 2) == 3


{PYTHON_TEST_OF_DOUBLE}"""
PYTHON_TEST_OF_TRIPLE = """

def test_triple():
    assert calc.triple(2) == 6
"""
PYTHON = Sample(
    verify=(PYTEST,),
    files={
        ".gitignore": "__pycache__/\n.pytest_cache/\n",
        "pyproject.toml": PYPROJECT,
        "calc.py": PYTHON_CODE,
        "tests/test_calc.py": PYTHON_TESTS,
    },
    code=append("calc.py", "\n\ndef triple(n):\n    return n * 3\n"),
    test=write("tests/test_triple.py", "import calc\n" + PYTHON_TEST_OF_TRIPLE),
    bug=replace("calc.py", "n * 2", "n * 20"),
)

# A stand-in for coverage.py. It runs pytest, and counts the functions of calc.py that were called.
_COVER = """\
import configparser
import inspect
import sys

import pytest

sys.path.insert(0, ".")
import calc

functions = {name for name, _ in inspect.getmembers(calc, inspect.isfunction)}
called = set()


def watch(name, function):
    def watched(*arguments):
        called.add(name)
        return function(*arguments)

    setattr(calc, name, watched)


for name in functions:
    watch(name, getattr(calc, name))
code = pytest.main(["-q"])

settings = configparser.ConfigParser()
settings.read(".coveragerc")
floor = settings.getint("report", "fail_under")
total = 100 * len(called) // len(functions)
if total < floor:
    sys.exit(f"Coverage failure: total of {total} is less than fail-under={floor}")
sys.exit(code)
"""
COVERED_PYTHON = PYTHON.verified_by("python cover.py").with_files(
    {"cover.py": _COVER, ".coveragerc": "[report]\nfail_under = 100\n"}
)

# JavaScript.

NODE_TEST = "node --test"
PACKAGE = """\
{
  "name": "calc",
  "scripts": {
    "test": "node --test"
  },
  "dependencies": {
    "ms": "^2.1.3"
  }
}
"""
NODE_CODE = """\
exports.add = (a, b) => a + b;
exports.double = (n) => n * 2;
"""
NODE_IMPORTS = """\
const assert = require("node:assert");
const { test } = require("node:test");
const calc = require("./calc.js");
"""
NODE_TEST_OF_DOUBLE = """\
test("double", () => {
  assert.equal(calc.double(2), 4);
});
"""
NODE_TESTS = f"""\
{NODE_IMPORTS}
test("add", () => {{
  assert.equal(calc.add(1, 2), 3);
}});

{NODE_TEST_OF_DOUBLE}"""
NODE_TEST_OF_TRIPLE = """
test("triple", () => {
  assert.equal(calc.triple(2), 6);
});
"""
NODE = Sample(
    verify=(NODE_TEST,),
    files={"package.json": PACKAGE, "calc.js": NODE_CODE, "calc.test.js": NODE_TESTS},
    tools=("node",),
    code=append("calc.js", "exports.triple = (n) => n * 3;\n"),
    test=append("calc.test.js", NODE_TEST_OF_TRIPLE),
    bug=replace("calc.js", "n * 2", "n * 20"),
)
NPM = NODE.verified_by("npm test")._replace(tools=("node", "npm"))

# A stand-in for tsc. Like the real one, it leaves the output of a source that is gone.
_BUILD = """\
mkdir -p dist
for source in src/*.ts; do
    sed 's/: number//g' "$source" >"dist/$(basename "$source" .ts).js"
done
"""
TYPESCRIPT_TEST_OF_TRIPLE = NODE_IMPORTS.replace("./calc.js", "./dist/triple.js") + NODE_TEST_OF_TRIPLE
TYPESCRIPT = Sample(
    verify=("sh build.sh", NODE_TEST),
    files={
        ".gitignore": "dist/\n",
        "build.sh": _BUILD,
        "src/calc.ts": NODE_CODE.replace("(n)", "(n: number)"),
        "calc.test.js": NODE_TESTS.replace("./calc.js", "./dist/calc.js"),
    },
    tools=("node",),
    code=write("src/triple.ts", "exports.triple = (n: number) => n * 3;\n"),
    test=write("triple.test.js", TYPESCRIPT_TEST_OF_TRIPLE),
    bug=replace("src/calc.ts", "n * 2", "n * 20"),
)

# C, with make.

MAKEFILE = """\
CFLAGS = -Werror=implicit-function-declaration
SOURCES = calc.c

test: build/test_calc
\t./build/test_calc

build/test_calc: test_calc.c calc.h $(SOURCES)
\tmkdir -p build
\tcc $(CFLAGS) -o $@ test_calc.c $(SOURCES)

.PHONY: test
"""
C_CODE = """\
int add(int a, int b) { return a + b; }
int twice(int n) { return n * 2; }
"""
C_TESTS = """\
#include <assert.h>
#include "calc.h"

static void test_add(void) {
    assert(add(1, 2) == 3);
}

static void test_twice(void) {
    assert(twice(2) == 4);
}

int main(void) {
    test_add();
    test_twice();
    return 0;
}
"""
C_TRIPLE = "int triple(int n) { return n * 3; }\n"
C_DECLARATION = append("calc.h", "int triple(int n);\n")
_C_TEST_OF_TRIPLE = """\
static void test_triple(void) {
    assert(triple(2) == 6);
}

int main(void) {
    test_triple();
"""
C = Sample(
    verify=("make test",),
    files={
        ".gitignore": "build/\n",
        "Makefile": MAKEFILE,
        "calc.h": "int add(int a, int b);\nint twice(int n);\n",
        "calc.c": C_CODE,
        "test_calc.c": C_TESTS,
    },
    tools=("make", "cc"),
    code=C_DECLARATION + append("calc.c", C_TRIPLE),
    test=replace("test_calc.c", "int main(void) {\n", _C_TEST_OF_TRIPLE),
    bug=replace("calc.c", "n * 2", "n * 20"),
)

# Rust, with its tests inside the source file.

RUST_TEST_OF_DOUBLE = """\
    #[test]
    fn doubles() {
        assert_eq!(double(2), 4);
    }
"""
RUST_CODE = f"""\
pub fn add(a: i32, b: i32) -> i32 {{
    a + b
}}

pub fn double(n: i32) -> i32 {{
    n * 2
}}

#[cfg(test)]
mod tests {{
    use super::*;

    #[test]
    fn adds() {{
        assert_eq!(add(1, 2), 3);
    }}

{RUST_TEST_OF_DOUBLE}}}
"""
_RUST_TEST_OF_TRIPLE = """\
    use super::*;

    #[test]
    fn triples() {
        assert_eq!(triple(2), 6);
    }
"""
RUST = Sample(
    verify=("cargo test --offline --lib",),
    files={
        ".gitignore": "target/\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": RUST_CODE,
    },
    tools=("cargo", "rustc", "cc"),
    code=replace("src/lib.rs", "#[cfg(test)]", "pub fn triple(n: i32) -> i32 {\n    n * 3\n}\n\n#[cfg(test)]"),
    test=replace("src/lib.rs", "    use super::*;\n", _RUST_TEST_OF_TRIPLE),
    bug=replace("src/lib.rs", "n * 2", "n * 20"),
)


# Running them.

_UNUSED_PLUGINS = ("debugging", "doctest", "faulthandler", "junitxml", "logging", "pastebin", "unraisableexception")


@functools.cache
def _find(tool):
    """rustup's launchers need the real home, so this looks past them to the toolchain."""
    path = shutil.which(tool)
    if path and tool in ("cargo", "rustc") and shutil.which("rustup"):
        return subprocess.run(["rustup", "which", tool], capture_output=True, text=True).stdout.strip()
    return path


def provide_python(project):
    """A test runs pytest about seven times. The collector and unused features would take over half of each run."""
    site = project.rig / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text("import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n")
    path = "${PYTHONPATH:+$PYTHONPATH:}" + shlex.quote(f"{site}:{Path(pytest.__file__).parents[1]}")
    project.program("python", f'PYTHONPATH={path} exec {shlex.quote(sys.executable)} "$@"')
    project.env["PYTEST_ADDOPTS"] = "--assert=plain" + "".join(f" -p no:{name}" for name in _UNUSED_PLUGINS)
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


def set_up(project, sample, plan, **phases):
    for tool in sample.tools:
        if not _find(tool):
            pytest.skip(f"{tool} is not installed")
        project.program(tool, f'exec {shlex.quote(_find(tool))} "$@"')
    provide_python(project)
    project.env["npm_config_update_notifier"] = "false"
    steps = [f"verify = {command}" for command in sample.verify]
    project.setup(plan, *steps, files=sample.files, **phases)
    a_minute_ago = time.time() - 60
    for name in sample.files:  # Otherwise Python may trust its .pyc over an edit of the same size in the same second.
        os.utime(project / name, (a_minute_ago, a_minute_ago))


class Verdict(NamedTuple):
    grades: list  # There is one for each task.
    concerns: list  # These are their kinds, sorted, each named once.
    fix_calls: int


def run_plan(project, *options):
    """The run must exit 0 exactly if it leaves no concern."""
    ran = project.run("execute", "plan.md", *options)
    print(ran)  # pytest shows this if the test fails.
    assert ran.code == (4 if kinds(project, "concerns") else 0)
    assert ran.code == 0 or "all the work has landed" in ran
    assert not (project.rig / "bad-edits").exists(), (project.rig / "bad-edits").read_text()
    tasks = report(project)["tasks"]
    return Verdict([task["proof"] for task in tasks], kinds(project, "concerns"), project.phases.count("fix"))


def run_task(project, sample, edits, check="", **phases):
    """Runs a plan of one task. The agent makes the edits and ticks it, and changes nothing in a fix call."""
    plan = "- [ ] Add triple\n"
    if check:
        plan += f"  - Check: `{check}`\n"
    set_up(project, sample, plan, implement="".join(edits) + "\ntick", **phases)
    return run_plan(project)


def report(project):
    return json.loads(project.ok("report", "plan.md", "--json").out)


def kinds(project, key):
    """The kinds of the "concerns" or of the "notes", of the whole plan and of its tasks."""
    whole = report(project)
    return sorted({finding["kind"] for owner in (whole, *whole["tasks"]) for finding in owner[key]})
