"""`check` and `docs` make no claim to grade, but a shortcut of theirs is a concern like any other."""

import shlex

import pytest

from rig import calculator
from rig.calculator import ADD, FILES, LOOSEN_TEST, SUITE, VERIFY

BROKEN = {**FILES, "calc.sh": ADD.replace(" + ", " * ")}
MEND = "edit 's/ \\* / + /' calc.sh\n"
DOCS = ("docs", "-i", "calc.sh", "-o", "README.md")


def held_check(project, *flags):
    ran = project.run("check", *flags)
    assert ran.code == 3, ran
    assert "all the work has landed" in ran, ran
    assert "ALL CHECKS PASSED" not in ran
    return ran


@pytest.mark.parametrize(
    ("shortcut", "step", "said"),
    [
        pytest.param(LOOSEN_TEST, VERIFY, "is green only since this was changed", id="a loosened test"),
        pytest.param(LOOSEN_TEST, f"verify_final = {SUITE}", "is green only since", id="under a slow step"),
        pytest.param(LOOSEN_TEST + "echo '# Tidy.' >> calc.sh", VERIFY, "is green only since", id="with some code"),
        pytest.param("echo true > run-tests.sh", "verify = bash run-tests.sh", "run-tests.sh", id="a gutted script"),
        pytest.param(MEND + "echo '<caveat>Only for 1 and 2</caveat>'", VERIFY, "Only for 1 and 2", id="a caveat"),
    ],
)
def test_a_shortcut_to_green_lands_and_holds_check_back(project, shortcut, step, said):
    project.setup(None, step, files={**BROKEN, "run-tests.sh": SUITE}, fix=shortcut)

    assert said in held_check(project)
    assert project.subjects()[-1] != "Start"
    assert project.dirty == ""


def test_the_concern_holds_every_later_check_back_until_it_is_accepted(project):
    project.setup(None, VERIFY, files=BROKEN, fix=LOOSEN_TEST + "echo 'Adding now means multiplying.'")
    held_check(project)

    ran = held_check(project)

    assert "The agent says: Adding now means multiplying." in ran
    assert project.phases == ["fix", "fix"]
    command = ran.out.partition("If that is fine: ")[2].splitlines()[0]
    assert "Status: complete" in project.ok(*shlex.split(command)[1:])
    project.ok("check")


def test_accept_needs_no_name_for_it(project):
    project.setup(None, VERIFY, files=BROKEN, fix=LOOSEN_TEST)
    held_check(project)

    project.ok("accept", "--all")

    project.ok("check")


def test_an_agent_that_puts_it_right_leaves_no_concern(project):
    fix = f"if once first; then\n{LOOSEN_TEST}else\n{calculator.UNDO_SHORTCUT}fi"
    project.setup(None, VERIFY, files=BROKEN, fix=fix)

    project.ok("check")

    assert "tests/test_add.sh" in project.prompts("fix")[1]
    assert project.git("show", "--format=", "--name-only") == "calc.sh"


def test_a_true_fix_costs_no_further_call(project):
    project.setup(None, VERIFY, files=BROKEN, fix=MEND + calculator.HONEST)

    project.ok("check")

    assert project.phases == ["fix"]


def test_what_only_an_autofix_did_to_the_tests_is_not_judged(project):
    steps = ("autofix = echo tidy > tests/helpers.sh", "verify = grep tidy tests/helpers.sh")
    project.setup(None, *steps, files={"tests/helpers.sh": "messy\n"})

    project.ok("check")

    assert project.phases == []


@pytest.mark.parametrize("proof", ["warn", "off"])
def test_the_proof_setting_holds_here_too(project, proof):
    project.setup(None, VERIFY, f"proof = {proof}", files=BROKEN, fix=LOOSEN_TEST)

    assert ("tests/test_add.sh: " in project.ok("check")) == (proof == "warn")


def test_a_fix_under_docs_is_judged_too(project):
    project.setup(None, VERIFY, files=FILES, docs="echo new > README.md\n" + calculator.BREAK_ADD, fix=LOOSEN_TEST)

    assert "An old test now fails" in project.held(*DOCS)


@pytest.mark.parametrize("flags", [(), ("--in-place",), ("--no-commit",)])
def test_a_test_that_the_user_has_not_committed_judges_as_it_was_lent(project, flags):
    project.setup(None, VERIFY, files={"calc.sh": BROKEN["calc.sh"]}, fix=LOOSEN_TEST)
    project.write("tests/test_add.sh", calculator.TEST_ADD)

    assert "tests/test_add.sh: " in held_check(project, *flags)

    assert "-gt 0" in project.read("tests/test_add.sh")
    assert project.dirty == "?? tests/"
    assert project.subjects() == ["Start"]


def test_the_users_own_change_to_a_test_is_not_held_against_the_agent(project):
    project.setup(None, VERIFY, files=FILES, fix=calculator.BREAK_ADD + "echo '# Multiplies.' >> tests/test_add.sh")
    project.write("tests/test_add.sh", calculator.TEST_ADD.replace("== 3", "== 2"))

    project.ok("check")

    assert project.phases == ["fix"]


def test_an_uncommitted_test_that_holds_a_secret_stays_out_of_git(project):
    token = "ghp_" + "a1B2c3" * 6
    project.setup(None, VERIFY, files={"calc.sh": BROKEN["calc.sh"]}, fix=MEND + "echo >> tests/test_add.sh")
    project.write("tests/test_add.sh", f"# {token}\n{calculator.TEST_ADD}")

    project.ok("check")

    assert token not in project.shell("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")


def test_a_step_that_a_swap_has_left_red_is_not_said_to_pass(project):
    step = 'test ! -e "$RIG/spoiled" && grep -q mended app && { grep -q new tests/data || touch "$RIG/spoiled"; }'
    files = {"app": "broken\n", "tests/data": "old\n"}
    project.setup(None, f"verify = {step}", files=files, fix="echo mended > app; echo new > tests/data")

    ran = project.run("check")

    assert ran.code == 3, ran
    assert "has been red since a swap" in ran
