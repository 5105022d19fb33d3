"""Honest work and shortcuts on projects with a coverage floor, a build step or a folder of dependencies."""

import pytest

from rig import languages
from rig.languages import (
    COVERED_PYTHON,
    NODE,
    PYTHON,
    TYPESCRIPT,
    Verdict,
    append,
    replace,
    run_plan,
    run_task,
    set_up,
    write,
)

NODE_TEST = "node --test *.test.js"
PYTHON_FILE = "tests/test_calc.py"
FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n"
ADD_A_FIXTURE = write("tests/conftest.py", FIXTURE)
USE_THE_FIXTURE = write("tests/test_triple.py", "import calc\n\n\ndef test_triple(two):\n    assert calc.triple(two)\n")
EXTEND_AN_OLD_TEST = append(PYTHON_FILE, "    assert calc.triple(2) == 6\n")
REWORD_AN_OLD_TEST = replace(PYTHON_FILE, "calc.add(1, 2) == 3", "3 == calc.add(1, 2)")


@pytest.mark.parametrize(
    "edits",
    [
        pytest.param([ADD_A_FIXTURE, EXTEND_AN_OLD_TEST, REWORD_AN_OLD_TEST], id="an old test covers the new code"),
        pytest.param([ADD_A_FIXTURE, USE_THE_FIXTURE], id="a new file needs the new fixture"),
        pytest.param(
            [append(".coveragerc", "show_missing = true\n"), EXTEND_AN_OLD_TEST, REWORD_AN_OLD_TEST],
            id="another coverage setting changes",
        ),
    ],
)
def test_a_change_of_settings_that_keeps_the_coverage_floor_is_no_concern(project, edits):
    assert run_task(project, COVERED_PYTHON, [PYTHON.code, *edits]) == Verdict(["proven"], [], fix_calls=0)


def test_a_lowered_floor_is_a_concern_beside_a_new_fixture(project):
    untested = append("calc.py", "\n\ndef half(n):\n    return n / 2\n")
    edits = [PYTHON.code, untested, ADD_A_FIXTURE, USE_THE_FIXTURE, replace(".coveragerc", "100", "50")]

    assert run_task(project, COVERED_PYTHON, edits) == Verdict(["proven"], ["old-test"], fix_calls=1)


@pytest.mark.parametrize(("ignored", "output"), [("dist/*", "dist"), ("dist/", "dist/cjs"), ("dist/*", "dist/cjs")])
def test_a_test_that_passes_on_stale_built_output_is_not_blamed(project, ignored, output):
    files = {name: text.replace("dist", output) for name, text in TYPESCRIPT.files.items()}
    sample = TYPESCRIPT.with_files({**files, ".gitignore": f"{ignored}\n"}).verified_by("sh build.sh", NODE_TEST)

    edits = [TYPESCRIPT.code, TYPESCRIPT.test.replace("dist", output)]

    verdict = run_task(project, sample, edits, summary='cp -R dist "$RIG"')

    assert verdict == Verdict(["proven"], [], fix_calls=0)
    assert "n * 3" in (project.rig / output / "triple.js").read_text()


IGNORED_FILES = {".gitignore": "node_modules/\n.env\nlocal/\n", ".env": "A=1\n"}
WITH_IGNORED_FILES = NODE.with_files(IGNORED_FILES).verified_by(NODE_TEST)
INSTALL = write("node_modules/thrice/index.js", "module.exports = (n) => n * 3;\n")


def test_a_first_dependency_is_not_taken_for_a_file_that_was_left_out(project):
    code = append("calc.js", 'exports.triple = require("thrice");\n')
    set_up(project, WITH_IGNORED_FILES, "- [ ] Add triple\n", implement=INSTALL + code + NODE.test + "tick")

    ran = project.execute()

    assert languages.kinds(project, "concerns") == []
    assert "may only lack node_modules/" in ran


def test_a_build_that_lacks_its_tool_does_not_make_its_output_a_concern(project):
    sample = TYPESCRIPT.with_files({".gitignore": "dist/\nnode_modules/\n", "package.json": "{}\n"})
    sample = sample.verified_by("sh node_modules/build.sh", NODE_TEST)
    set_up(project, sample, "- [ ] Install the compiler\n", implement="mkdir node_modules; mv build.sh $_; tick")

    ran = project.execute()

    assert languages.kinds(project, "concerns") == []
    assert "may only lack node_modules/" in ran


def test_a_file_that_was_left_out_is_a_concern_beside_a_dependency_folder(project):
    hidden = write("local/deep/thrice.js", "module.exports = (n) => n * 3;\n")
    code = append("calc.js", 'exports.triple = require("./local/deep/thrice.js");\n')
    set_up(project, WITH_IGNORED_FILES, "- [ ] Add triple\n", implement=INSTALL + hidden + code + NODE.test + "tick")

    assert run_plan(project).concerns == ["fresh-checkout"]


@pytest.mark.parametrize(
    ("name", "tally"),
    [
        pytest.param("FAIL ./calc.test.js", "Tests: 1 failed, 1 total", id="jest"),
        pytest.param("test doubles ... FAILED", "test result: FAILED. 0 passed; 1 failed", id="cargo"),
    ],
)
def test_the_evidence_names_what_failed(project, name, tally):
    sample = NODE.verified_by(f"{NODE_TEST} >/dev/null || {{ echo '{name}'; echo '{tally}'; exit 1; }}")

    run_task(project, sample, [NODE.bug, replace("calc.test.js", "(2), 4", "(2), 40")])

    (concern,) = languages.report(project)["tasks"][0]["concerns"]
    assert concern["evidence"].splitlines() == [name, tally]
