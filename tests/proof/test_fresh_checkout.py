"""Does the commit stand alone?"""

import pytest

from rig.calculator import HONEST, PLAN, SUITE, TEST_SUB, WRITE_SUB, open_kinds, report, set_up
from rig.scripts import PROMISE

IGNORE = {".gitignore": "local.sh\n.env\nnode_modules/\n__pycache__/\n"}
WORK_IN_AN_IGNORED_FILE = WRITE_SUB.replace("calc.sh", "local.sh") + "echo '. ./local.sh' >> calc.sh\n"
NEEDS_ENV = f"verify = test -f .env && {{ {SUITE}; }}"


def fresh_runs(project):
    return [event for event in project.events("probed") if event["tree"].startswith("fresh")]


def test_work_that_leans_on_an_ignored_file_is_a_concern(project):
    set_up(project, WORK_IN_AN_IGNORED_FILE + TEST_SUB, files=IGNORE)

    project.held("execute", "plan.md")

    (concern,) = report(project)["concerns"]
    assert (concern["kind"], concern["file"]) == ("fresh-checkout", "local.sh")
    assert "No such file" in concern["evidence"]
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_a_tasks_check_is_tried_there_too(project):
    plan = PLAN + "  - Check: `. ./calc.sh; sub 1 1`\n"
    set_up(project, WORK_IN_AN_IGNORED_FILE, plan=plan, files=IGNORE, verify="")

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["fresh-checkout"]


def test_work_that_leans_on_a_file_of_the_users_is_a_concern_until_it_is_committed(project):
    set_up(project, "echo '. ./mine.sh' >> calc.sh\n" + TEST_SUB, "proof = strict")
    project.write("mine.sh", "sub() { echo 2; }\n")
    project.execute(code=4)
    assert open_kinds(project) == ["fresh-checkout"]

    project.commit("Add my file")

    project.execute()


@pytest.mark.parametrize("name", ["tests/sample.log", ".cache/a", "vendor/a", "node_modules/a/b", "__pycache__/a"])
def test_the_name_of_the_file_does_not_matter(project, name):
    work = f"{HONEST}mkdir -p $(dirname {name}); touch {name}; echo 'test -f {name}' > tests/test_file.sh"
    set_up(project, work, files={".gitignore": "*.log\n.cache\nvendor/\n"})

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["fresh-checkout"]
    assert name.partition("/")[0] in project.prompts("fix")[0]


def test_neither_does_it_if_it_is_an_empty_folder(project):
    set_up(project, f"{HONEST}mkdir output; echo 'test -d output' > tests/test_output.sh")

    assert "output/" in project.held("execute", "plan.md")


def test_with_no_such_file_there_is_no_fresh_checkout(project):
    set_up(project, HONEST)

    project.execute()

    assert fresh_runs(project) == []


@pytest.mark.parametrize("fix", ["edit /local/d .gitignore", "git add --force local.sh"])
@pytest.mark.parametrize("command", [["execute", "plan.md"], ["ralph", "Work."]], ids=["plan", "loop"])
def test_the_agent_gets_one_call_to_mend_it(project, command, fix):
    work = WORK_IN_AN_IGNORED_FILE + TEST_SUB
    set_up(project, work, files=IGNORE, fix=fix, loop=work + PROMISE)

    project.ok(*command)

    (prompt,) = project.prompts("fix")
    assert "local.sh: `" in prompt
    assert project.shell(f"git clone -q . ../clone && cd ../clone && {SUITE}").code == 0


def test_a_rerun_neither_asks_again_nor_forgets_it(project):
    set_up(project, WORK_IN_AN_IGNORED_FILE + TEST_SUB, files=IGNORE)
    project.held("execute", "plan.md")
    calls = project.calls

    project.held("execute", "plan.md")

    assert project.calls == calls


def test_if_the_start_fails_there_too_it_could_not_be_confirmed(project):
    set_up(project, HONEST, files={**IGNORE, ".env": "A=1"}, verify=NEEDS_ENV)

    ran = project.execute()

    assert "could not be confirmed" in ran
    assert "`setup`" in ran
    assert "In a fresh checkout, this is green" not in ran
    assert "In a fresh checkout that was given ignored files, this is green" in ran
    assert open_kinds(project) == []


@pytest.mark.parametrize("needed", [".env", "node_modules/a/index.js"])
@pytest.mark.parametrize("is_a_step", [True, False], ids=["a step needs it", "only the task's check does"])
@pytest.mark.parametrize(
    ("work", "kinds"), [(WORK_IN_AN_IGNORED_FILE, ["fresh-checkout"]), (WRITE_SUB, [])], ids=["leans", "honest"]
)
def test_what_any_checkout_needs_is_told_from_what_the_work_leans_on(project, needed, is_a_step, work, kinds):
    plan = PLAN + f"  - Check: `test -f {needed} && . ./calc.sh && sub 1 1`\n"
    verify = f"verify = test -f {needed}" if is_a_step else ""
    set_up(project, work + "mkdir __pycache__; touch $_/a", plan=plan, files={**IGNORE, needed: "x"}, verify=verify)

    project.execute(code=4 if kinds else 0)

    assert open_kinds(project) == kinds


def test_setup_lets_it_be_confirmed(project):
    set_up(project, HONEST, 'setup = cp "$WIGGUM_PROJECT/.env" .', files={**IGNORE, ".env": "A=1"}, verify=NEEDS_ENV)

    ran = project.execute()

    assert "could not be confirmed" not in ran
    assert [event["code"] for event in fresh_runs(project)] == [0]


def test_a_setup_that_fails_does_not_fail_the_run(project):
    set_up(project, HONEST, "setup = false", files={**IGNORE, ".env": "A=1"})

    assert "a fresh checkout could not be made" in project.execute()
