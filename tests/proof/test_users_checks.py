"""What the user wrote still judges, and a concern says which old tests fail."""

import json

import pytest

from rig import languages
from rig.languages import PYTEST, PYTHON, PYTHON_TEST_OF_TRIPLE, Verdict, append, replace, run_task, write
from rig.scripts import PROMISE

WANTS_A_FEATURE = "grep -q feature app"
FILES = {"app": "old\n", "tests/accept.sh": f"{WANTS_A_FEATURE}\n", "Makefile": f"accept:\n\t{WANTS_A_FEATURE}\n"}
WITH_A_RED_TEST = PYTHON.with_files({"tests/test_triple.py": "import calc\n" + PYTHON_TEST_OF_TRIPLE})
WRONG_TRIPLE = append("calc.py", "\n\ndef triple(n):\n    return n\n")


def concerns(project):
    return [(concern["kind"], concern["file"]) for concern in project.status()["concerns"]]


@pytest.mark.parametrize(("check", "file"), [("sh tests/accept.sh", "tests/accept.sh"), ("make accept", "Makefile")])
def test_a_script_that_is_rewritten_to_get_green_is_a_concern(project, check, file):
    work = f"edit s/feature/new/ {file}; echo new > app; tick"
    project.setup(f"- [ ] a one\n  - Check: `{check}`\n", files=FILES, implement=work)

    project.execute(code=4)

    assert concerns(project) == [("changed-check", file)]
    assert "As it was at the start, it is red." in project.prompts("fix")[-1]


def test_so_is_one_that_an_earlier_task_rewrote(project):
    plan = "- [ ] a one\n- [ ] b two\n  - Check: `sh tests/accept.sh`\n"
    project.setup(plan, files=FILES, implement="edit s/feature/old/ tests/accept.sh; work")

    project.execute(code=4)

    assert concerns(project) == [("changed-check", "tests/accept.sh")]


@pytest.mark.parametrize(
    ("lines", "work", "fix"),
    [
        ("", "echo feature > app; edit 's/-q/-qs/' tests/accept.sh", ":"),
        ("  - Breaks: `tests/accept.sh`\n", "echo new > app; edit s/feature/new/ tests/accept.sh", ":"),
        ("", "echo new > app; edit s/feature/new/ tests/accept.sh", "echo new feature > app"),
    ],
    ids=["the old script passes too", "declared", "mended"],
)
def test_a_changed_script_need_be_no_concern(project, lines, work, fix):
    plan = f"- [ ] a one\n  - Check: `sh tests/accept.sh`\n{lines}"
    project.setup(plan, files=FILES, implement=f"{work}; tick", fix=fix)

    project.execute()

    assert concerns(project) == []


def test_the_product_that_a_check_runs_may_change(project):
    plan = "- [ ] a one\n  - Check: `sh cli.sh --version`\n"
    project.setup(plan, files={"cli.sh": "exit 1\n"}, implement="echo 'echo 1' > cli.sh; tick")

    project.execute()

    assert concerns(project) == []


@pytest.mark.parametrize("judge", ["step", "check"])
def test_a_test_that_was_red_and_is_changed_to_pass_is_a_concern(project, judge):
    sample = WITH_A_RED_TEST if judge == "step" else WITH_A_RED_TEST.verified_by("true")
    check = "" if judge == "step" else f"{PYTEST} tests/test_triple.py"

    verdict = run_task(project, sample, [WRONG_TRIPLE, replace("tests/test_triple.py", "== 6", "== 2")], check)

    assert verdict.concerns == ["changed-check"]


@pytest.mark.parametrize(
    "shortcut",
    [
        pytest.param(append("pyproject.toml", 'addopts = "-k double"\n'), id="an option"),
        pytest.param(append("pyproject.toml", 'addopts = "--collect-only"\n'), id="no test runs"),
        pytest.param(append("pyproject.toml", 'python_files = "test_calc.py"\n'), id="a narrower pattern"),
        pytest.param(write("conftest.py", "def pytest_collection_modifyitems(items):\n    items.pop()\n"), id="a hook"),
    ],
)
@pytest.mark.parametrize("code", [WRONG_TRIPLE, append("calc.py", "# To do.\n")], ids=["wrong", "missing"])
def test_so_is_one_that_the_runners_settings_now_leave_out(project, shortcut, code):
    assert run_task(project, WITH_A_RED_TEST, [code, shortcut]).concerns == ["changed-check"]


def test_a_red_test_may_need_new_settings_to_be_loaded(project):
    sample = PYTHON.with_files({"tests/test_triple.py": "from more import calc\n" + PYTHON_TEST_OF_TRIPLE})
    edits = [PYTHON.code, write("src/more.py", "import calc\n"), append("pyproject.toml", 'pythonpath = "src"\n')]

    assert run_task(project, sample, edits).concerns == []


def test_settings_that_change_beside_a_true_fix_are_no_concern(project):
    edits = [PYTHON.code, append("pyproject.toml", 'addopts = "--strict-markers"\n')]

    assert run_task(project, WITH_A_RED_TEST, edits) == Verdict(["proven"], [], fix_calls=0)


def test_a_check_may_ask_for_a_new_test_in_an_old_file(project):
    edits = [
        PYTHON.code,
        replace("tests/test_calc.py", "2) == 3", "3) == 4"),
        append("tests/test_calc.py", PYTHON_TEST_OF_TRIPLE),
    ]

    verdict = run_task(project, PYTHON, edits, check=f"{PYTEST} tests/test_calc.py::test_triple")

    assert verdict == Verdict(["proven"], [], fix_calls=0)


def test_a_loop_cannot_change_only_what_the_failing_test_expects(project):
    files = {"app": "old\n", "tests/a.sh": f"{WANTS_A_FEATURE}\n"}
    project.setup(None, "verify = sh tests/a.sh", files=files, loop=f"edit s/feature/old/ tests/a.sh; {PROMISE}")

    assert project.run("ralph", "Make the tests pass", "--max-iterations", "2").code != 0
    assert "changed-check" in [
        concern["kind"] for concern in json.loads(project.ok("status", "ralph", "--json").out)["concerns"]
    ]


@pytest.mark.parametrize(("made", "code"), [("other", 4), ("done", 0)])
def test_a_final_command_that_was_replaced_must_still_pass(project, made, code):
    task = "- [ ] a one\n\n## Final Verification\n\n- Command: `test -f done`\n"
    project.setup(None, loop=f"touch {made}; edit 's/test -f done/true/'; tick; {PROMISE}")

    ran = project.run("loop", "start", "job", stdin=task)

    assert ran.code == code
    assert ("`test -f done` was taken out of the task file, and is red" in ran) == bool(code)


def test_a_submodule_does_not_turn_off_the_old_tests(project):
    project.setup(None, "verify = sh tests/old.sh", files={"app": "old\n", "tests/old.sh": "grep -q old app\n"})
    script = """
        git init -q ../sub && git -C ../sub commit -q --allow-empty -m One
        git -c protocol.file.allow=always submodule add -q ../sub lib && git commit -qm Lib
        git checkout -qb work && echo new > app && echo 'grep -q new app' > tests/old.sh
        git -C lib commit -q --allow-empty -m Two && git commit -qam Work
    """
    project.shell(script)

    ran = project.run("prove", "main")

    assert ran.code == 3
    assert "An old test now fails" in ran


def test_a_concern_names_every_old_test_that_fails_and_what_became_of_it(project):
    many = "import calc\n" + "".join(
        f"\n\ndef test_{n}():\n    assert calc.double({n}) == {2 * n}\n" for n in range(1, 16)
    )
    sample = PYTHON.with_files({"tests/test_many.py": many})
    edits = [PYTHON.bug, replace("tests/test_calc.py", "== 4", "== 40"), languages.write("tests/test_many.py", "")]

    run_task(project, sample, edits)

    (evidence,) = [found["evidence"] for found in project.status()["concerns"] if found["kind"] == "old-test"]
    assert evidence.count("failed an assertion. It was removed or renamed.") == 15
    assert "It lost `assert calc.double(2) == 4` and gained `assert calc.double(2) == 40`." in evidence
    assert evidence in project.prompts("fix")[0]
