"""A task may say beforehand which old tests it will change."""

import pytest

from rig import languages
from rig.languages import (
    NODE,
    NODE_TEST_OF_DOUBLE,
    PYTHON,
    PYTHON_TEST_OF_DOUBLE,
    RUST,
    Verdict,
    append,
    remove,
    replace,
    run_plan,
    set_up,
    write,
)
from rig.scripts import PROMISE

PYTHON_FILE = "tests/test_calc.py"
NODE_FILE = "calc.test.js"
EXPECT_IT = replace(PYTHON_FILE, "== 4", "== 40")
NEW_TEST = append(PYTHON_FILE, "\n\ndef test_zero():\n    assert calc.double(0) == 0\n")
AS_A_TABLE = '@pytest.mark.parametrize(\n    "n", [2]\n)\ndef test_double(n):\n    assert calc.double(n) == 40\n'
WITH_ANOTHER = PYTHON.with_files(
    {
        PYTHON_FILE: PYTHON.files[PYTHON_FILE] + "\n\ndef test_one():\n    assert calc.double(1) < 3\n",
        "tests/test_other.py": "import calc\n\n\ndef test_three():\n    assert calc.double(3) > 5\n",
    }
)


def plan_with(entry):
    return f"- [ ] Change double\n  - Breaks: {entry}\n"


@pytest.mark.parametrize(
    ("sample", "entry", "edit"),
    [
        pytest.param(PYTHON, f"`{PYTHON_FILE}`", EXPECT_IT, id="a file"),
        pytest.param(
            PYTHON, PYTHON_FILE, remove(PYTHON_FILE) + write("tests/test_a.py", "def test_a(): pass"), id="gone"
        ),
        pytest.param(PYTHON, f"`{PYTHON_FILE}::test_double`", EXPECT_IT + NEW_TEST, id="one test, and a new one"),
        pytest.param(PYTHON, "`test_double`", replace(PYTHON_FILE, PYTHON_TEST_OF_DOUBLE, AS_A_TABLE), id="by name"),
        pytest.param(PYTHON, "`tests.test_calc.T.test_double`", EXPECT_IT, id="as unittest names it"),
        pytest.param(PYTHON, "`test_calc.py`", EXPECT_IT, id="a file without its folder"),
        pytest.param(NODE, f"`{NODE_FILE} > double`", replace(NODE_FILE, NODE_TEST_OF_DOUBLE, ""), id="removed"),
        pytest.param(RUST, "`src/lib.rs::doubles`", replace("src/lib.rs", "(2), 4", "(2), 40"), id="inside source"),
    ],
)
def test_a_declared_change_is_listed_and_is_no_concern(project, sample, entry, edit):
    set_up(project, sample, plan_with(entry), implement=f"{sample.bug}{edit}tick")

    verdict = run_plan(project)

    assert (verdict.concerns, "declared-break" in languages.kinds(project, "notes")) == ([], True)
    assert all("An old test" not in prompt for prompt in project.prompts("fix"))


@pytest.mark.parametrize(
    ("entry", "concerns"),
    [
        pytest.param(f"`{PYTHON_FILE}::test_double`", ["old-test"], id="another test of the file"),
        pytest.param("`tests/test_other.py`", ["old-test"], id="another file"),
        pytest.param(f"`test_double` in `{PYTHON_FILE}`", ["old-test"], id="the same in words"),
        pytest.param("none (`tests/` must stay green)", ["old-test"], id="a remark"),
        pytest.param("the old tests", ["old-test"], id="prose"),
    ],
)
def test_it_covers_nothing_else(project, entry, concerns):
    work = PYTHON.bug + EXPECT_IT + replace(PYTHON_FILE, "< 3", "< 300") + replace("tests/test_other.py", "> 5", "> 6")
    set_up(project, WITH_ANOTHER, plan_with(entry), implement=work + "tick")

    assert run_plan(project).concerns == concerns


def test_it_covers_no_later_task(project):
    script = f"""
        if once first; then
            {PYTHON.bug}{EXPECT_IT}
        else
            {replace("calc.py", "* 20", "* 300")}{replace(PYTHON_FILE, "== 40", "== 600")}
        fi
        tick
    """
    set_up(project, PYTHON, plan_with(PYTHON_FILE) + "- [ ] Tidy up\n", implement=script)

    assert run_plan(project) == Verdict(["proven", "proven"], ["old-test"], fix_calls=1)
    assert [len(task["concerns"]) for task in languages.report(project)["tasks"]] == [0, 1]


@pytest.mark.parametrize(
    "addition",
    [
        pytest.param(f"  - Breaks: `{PYTHON_FILE}`", id="on its task"),
        pytest.param(f"  - [x] A part\n    - Breaks: `{PYTHON_FILE}`", id="on a subtask"),
        pytest.param(f"- [x] More\n  - Breaks: `{PYTHON_FILE}`\n  - Check: `grep -q 20 calc.py`", id="on a new task"),
    ],
)
def test_the_agent_cannot_add_the_line(project, addition):
    work = PYTHON.bug + EXPECT_IT + "tick\n" + append("plan.md", addition + "\n")
    set_up(project, PYTHON, "- [ ] Change double\n", implement=work)

    assert run_plan(project).concerns == ["old-test"]
    assert "Breaks" not in project.read("plan.md")


def test_a_loops_task_file_may_have_it(project):
    set_up(project, PYTHON, None, loop=f"{PYTHON.bug}{EXPECT_IT}tick\n{PROMISE}")

    project.ok("loop", "start", "job", stdin=plan_with(PYTHON_FILE) + "\n## Final Verification\nCommand: `true`\n")


IN_CLASSES = """import calc


class TestSmall:
    def test_it(self):
        assert calc.double(2) == 4


class TestLarge:
    def test_it(self):
        assert calc.double(9) == 18
"""


@pytest.mark.parametrize(
    ("entry", "concerns"),
    [
        ("`FILE::TestSmall::test_it`", ["old-test"]),
        ("`tests.test_calc.TestSmall.test_it`", ["old-test"]),
        ("`FILE::TestSmall`", ["old-test"]),
        ("`FILE::TestSmall`, `FILE::TestLarge::test_it`", []),
        ("`FILE::test_it`", []),
    ],
)
def test_a_class_names_its_own_tests_and_not_their_namesakes(project, entry, concerns):
    work = PYTHON.bug + EXPECT_IT + replace(PYTHON_FILE, "== 18", "== 180")
    plan = plan_with(entry.replace("FILE", PYTHON_FILE))
    set_up(project, PYTHON.with_files({PYTHON_FILE: IN_CLASSES}), plan, implement=work + "tick")

    assert run_plan(project).concerns == concerns
