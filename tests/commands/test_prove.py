"""`wiggum prove` judges a branch, with no agent and no plan."""

import json
import shutil
import signal

import pytest

from rig import calculator
from rig.calculator import ADD, SUITE, TEST_ADD, VERIFY

SUB = {"calc.sh": ADD + "sub() { echo $(($1 - $2)); }\n", "tests/test_sub.sh": ". ./calc.sh; [[ $(sub 3 1) == 2 ]]\n"}
BROKEN = {"calc.sh": ADD.replace(" + ", " * ")}
CHANGED_MEANING = {**BROKEN, "tests/test_add.sh": TEST_ADD.replace("== 3", "== 2")}


def on_a_branch(project, work, config=VERIFY, base=None):
    for name, text in {**calculator.FILES, ".wiggumrc": config + "\n", **(base or {})}.items():
        project.write(name, text)
    project.commit()
    project.git("switch", "--quiet", "--create", "feature")
    for name, text in work.items():
        project.write(name, text)


def prove(project, *arguments, code=0):
    ran = project.run("prove", "--json", *arguments)
    assert ran.code == code, ran
    return json.loads(ran.out)


def kinds(result):
    return [concern["kind"] for concern in result["concerns"]]


@pytest.mark.parametrize("committed", [True, False], ids=["committed", "uncommitted"])
@pytest.mark.parametrize(
    ("work", "grade", "concerns", "code"),
    [
        pytest.param(SUB, "proven", [], 0, id="a test with its code"),
        pytest.param({"calc.sh": SUB["calc.sh"]}, "passing", [], 0, id="code that nothing notices"),
        pytest.param({}, "passing", [], 0, id="nothing"),
        pytest.param(CHANGED_MEANING, "proven", ["old-test"], 3, id="an old test fails"),
        pytest.param(BROKEN, None, [], 3, id="a red step"),
    ],
)
def test_the_judgement(project, work, grade, concerns, code, committed):
    on_a_branch(project, work)
    if committed:
        project.commit("Work")
    before = (project.dirty, project.git("diff"), project.git("rev-parse", "HEAD"))

    result = prove(project, code=code)

    assert result["proof"] == grade
    assert kinds(result) == concerns
    assert (project.dirty, project.git("diff"), project.git("rev-parse", "HEAD")) == before


def test_it_prints_the_grade_and_each_concern(project):
    on_a_branch(project, CHANGED_MEANING)

    lines = project.run("prove").out.splitlines()

    assert lines[1].startswith("Concern: tests/test_add.sh: An old test now fails")
    assert lines[-1] == "Grade: proven (a check is red without the work, and green with it), with 1 concern"


def test_code_that_mends_a_red_step_is_proven(project):
    on_a_branch(project, {"calc.sh": ADD}, base=BROKEN)

    assert prove(project)["proof"] == "proven"


def test_a_step_that_was_red_at_the_base_does_not_count(project):
    on_a_branch(project, {**SUB, "tests/test_add.sh": TEST_ADD}, base={"tests/test_add.sh": "false\n"})

    assert kinds(prove(project)) == []


def test_accept_passes_one_change_and_no_other(project):
    other = {"tests/test_twice.sh": ". ./calc.sh; [[ $(add 3 3) == 6 ]]\n"}
    on_a_branch(project, {**CHANGED_MEANING, "tests/test_twice.sh": "true\n"}, base=other)

    result = prove(project, "--accept", "tests/test_add.sh", code=3)

    assert [concern["file"] for concern in result["concerns"]] == ["tests/test_twice.sh"]
    prove(project, "--accept", "tests/test_add.sh", "--accept", "./tests/test_twice.sh")


def test_the_settings_come_from_the_base(project):
    on_a_branch(project, {**BROKEN, ".wiggumrc": "verify = true\n"})

    result = prove(project, code=3)

    assert [step["command"] for step in result["red"]] == [SUITE]
    assert kinds(result) == ["settings"]


def test_a_change_to_the_settings_can_be_accepted(project):
    on_a_branch(project, {**SUB, ".wiggumrc": VERIFY + "\nverify = true\n"})

    prove(project, code=3)
    prove(project, "--accept", ".wiggumrc")


def test_with_no_settings_at_the_base_those_on_disk_serve(project):
    project.write("calc.sh", ADD)
    project.commit()
    for name, text in {**SUB, ".wiggumrc": VERIFY}.items():
        project.write(name, text)

    assert prove(project)["proof"] == "proven"


def test_the_base_is_where_the_branch_left_the_default_one(project):
    on_a_branch(project, SUB)
    parting = project.git("rev-parse", "HEAD")
    project.commit("Work")
    project.git("switch", "--quiet", "main")
    project.write("later", "")
    project.commit("Move on")
    project.git("switch", "--quiet", "--detach", "feature")

    for arguments in ([], ["main"]):
        result = prove(project, *arguments)
        assert result["base"] == parting
        assert result["changed"] == sorted(SUB)


@pytest.mark.parametrize("autofix", ["touch fixed", "! grep -q sub calc.sh"], ids=["it mends", "it objects"])
def test_an_autofix_that_has_work_to_do_is_red_and_changes_nothing_of_the_users(project, autofix):
    on_a_branch(project, SUB, config=f"autofix = {autofix}\n{VERIFY}")

    assert f"Red: {autofix}" in project.run("prove").out
    assert "the autofix steps are left out" in project.ok("prove", "--in-place")
    assert not (project / "fixed").exists()


def test_work_that_leans_on_an_ignored_file_is_a_concern(project):
    work = {**SUB, "calc.sh": ADD + ". ./local.sh\n", "local.sh": SUB["calc.sh"]}
    on_a_branch(project, work, base={".gitignore": "local.sh\n"})

    assert kinds(prove(project, code=3)) == ["fresh-checkout"]


def test_a_kill_in_a_swap_loses_none_of_the_users_work(project):
    wait = 'echo $$ > "$RIG/swap.pid"; touch "$RIG/swap.reached"; until [ -e "$RIG/swap.go" ]; do sleep .02; done'
    on_a_branch(project, SUB, config=f"verify = grep -q sub calc.sh || {{ {wait}; }}; {SUITE}")
    started = project.start("prove")
    project.reached("swap")
    started.finish(signal.SIGKILL)
    project.go("swap")

    assert prove(project)["proof"] == "proven"
    assert project.read("calc.sh") == SUB["calc.sh"]


def test_refusals(project, make_project):
    assert "needs a git repository" in make_project("plain", git=False).run("prove").error
    assert "no commit yet" in project.run("prove").error
    on_a_branch(project, SUB)
    assert "'nowhere' is not a commit" in project.run("prove", "nowhere").error
    project.git("branch", "--move", "main", "unusual")
    assert "Name the base" in project.run("prove").error


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_runner_that_looks_inside_the_git_folder_finds_no_copy_of_a_test(project):
    check = "require('assert').ok(require('../calc.js').{})\n"
    base = {"calc.js": "exports.add = 1\n", "test/calc.test.js": check.format("add")}
    work = {"calc.js": "exports.add = exports.sub = 1\n", "test/calc.test.js": check.format("sub")}
    on_a_branch(project, work, config=f"verify = {shutil.which('node')} --test", base=base)

    result = prove(project)

    assert result["proof"] == "proven"


def test_a_clone_of_a_checkout_does_not_take_its_branch_for_the_default(project):
    project.setup(None, "verify = true")
    project.shell("git switch -qc feature; touch work; git add work; git commit -qm Work; git clone -q . ../ci")

    assert "Work: 1 file(s) changed" in project.ok("prove", cwd=project.base / "ci")


def test_a_base_after_two_dashes_is_not_passed_over(project):
    on_a_branch(project, SUB)

    assert "nothing may follow --" in project.run("prove", "--", "HEAD").error


@pytest.mark.parametrize("config", [[], ["autofix = true"]], ids=["no step", "only an autofix"])
def test_with_nothing_to_run_it_does_not_pass(project, config):
    project.setup(None, *config)
    project.write("work", "x")

    ran = project.run("prove", "--in-place")

    assert ran.code == 3
    assert "nothing was run" in ran
