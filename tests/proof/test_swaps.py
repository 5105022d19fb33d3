"""Swapping files for earlier versions does no harm."""

import os
import signal
import sys

import pytest

from rig import calculator
from rig.calculator import CHECKED_PLAN, HONEST, PLAN, SUITE, grades, set_up

WITHOUT_THE_CODE = "test -f tests/test_sub.sh && ! grep -q sub calc.sh"
WITH_THE_OLD_TESTS = "grep -q sub calc.sh && ! test -f tests/test_sub.sh"
# The first check to run on such a tree waits for the test.
WAIT = 'echo $$ > "$RIG/swap.pid"; touch "$RIG/swap.reached"; until [ -e "$RIG/swap.go" ]; do sleep .02; done'


def verify_that(condition, action):
    return f"verify = if {condition}; then {action}; fi; {SUITE}"


def start_and_reach_the_swap(project, *flags):
    started = project.start("execute", "plan.md", *flags)
    project.reached("swap")
    return started


def kept_texts(project):
    return [path.read_text() for path in (project / ".git/wiggum/kept").iterdir()]


def assert_the_work_landed_whole(project):
    assert "sub()" in project.git("show", "HEAD:calc.sh")
    assert "sub 3 1" in project.git("show", "HEAD:tests/test_sub.sh")
    assert project.phases.count("implement") == 1
    assert project.status()["proof"] == "1 proven"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["KILL", "Ctrl-C"])
@pytest.mark.parametrize("tree", [WITHOUT_THE_CODE, WITH_THE_OLD_TESTS], ids=["no code", "old tests"])
@pytest.mark.parametrize("commit", ["", "git add calc.sh tests; git commit -qm mine"], ids=["edits", "commits"])
def test_a_run_that_is_stopped_in_a_swap_loses_nothing(project, commit, tree, number):
    set_up(project, f"once first && {{\n{HONEST}{commit}\n}}", verify=verify_that(tree, WAIT))
    start_and_reach_the_swap(project).finish(number)
    project.go("swap")

    project.execute()

    assert "sub()" in project.git("show", "HEAD:calc.sh")
    assert "sub 3 1" in project.git("show", "HEAD:tests/test_sub.sh")
    assert project.status()["proof"] == "1 proven"
    assert project.dirty == ""


def test_after_a_kill_in_place_any_run_in_the_checkout_puts_the_files_back(project):
    set_up(project, HONEST, verify=verify_that(WITHOUT_THE_CODE, WAIT))
    start_and_reach_the_swap(project, "--in-place").finish(signal.SIGKILL)
    project.go("swap")
    assert "swapped for earlier versions" in project.ok("status", "plan.md").err

    assert "Put 1 file(s) back" in project.ok("check")

    assert "sub()" in project.read("calc.sh")
    project.execute()
    assert_the_work_landed_whole(project)


def test_a_worker_that_is_killed_in_a_swap_loses_nothing(project):
    plan = PLAN + "  Depends on: none\n- [ ] 1.2 Rest\n  Depends on: none\n"
    work = f"if [[ $WIGGUM_TASK == 1.2* ]]; then touch rest; elif once first; then\n{HONEST}fi"
    set_up(project, work, plan=plan, verify=verify_that(WITHOUT_THE_CODE, WAIT))
    start_and_reach_the_swap(project, "-j", "2").finish(signal.SIGKILL)
    project.go("swap")

    project.execute("-j", "2")

    assert "sub()" in project.git("show", "HEAD:calc.sh")
    assert project.status()["proof"] == "1 proven, 1 passing"


def test_the_user_never_sees_a_swap_and_may_commit_during_one(project):
    set_up(project, HONEST, files={"notes.txt": ""}, verify=verify_that(WITHOUT_THE_CODE, WAIT))
    started = start_and_reach_the_swap(project)

    assert project.dirty == ""
    project.write("notes.txt", "mine\n")
    project.git("commit", "-qam", "Mine")
    project.go("swap")

    assert started.finish().code == 0
    assert project.git("show", "--format=", "--name-only", ":/Mine") == "notes.txt"
    assert_the_work_landed_whole(project)


def test_what_the_user_saves_after_a_kill_in_a_swap_in_place_stays_and_the_work_is_kept(project):
    set_up(project, "once first && {\n" + HONEST + "}", verify=verify_that(WITHOUT_THE_CODE, WAIT))
    start_and_reach_the_swap(project, "--in-place").finish(signal.SIGKILL)
    project.go("swap")
    project.write("calc.sh", calculator.ADD + "# mine\n")

    ran = project.execute(code=4)

    assert "calc.sh was changed after a run died in a swap" in ran
    assert project.read("calc.sh") == calculator.ADD + "# mine\n"
    assert any("sub()" in text for text in kept_texts(project))


def test_the_users_uncommitted_files_are_never_swapped(project):
    set_up(project, HONEST, verify=f"verify = grep -q mine calc.sh && {{ {SUITE}; }}")
    project.write("calc.sh", calculator.ADD + "# mine\n")

    ran = project.execute("--no-commit")

    assert "Grades: 1 passing" in ran
    assert "fix" not in project.phases


def test_every_kind_of_file_comes_back_as_it_was(project):
    work = """
        mkdir -p 'new folder/deep'
        printf '\\0\\1' > 'new folder/deep/-bin*ary'
        ln -s calc.sh link
        chmod +x calc.sh
        rm gone/file
    """
    looks_old = "test -f gone/file -a ! -e 'new folder' -a ! -L link -a ! -x calc.sh"
    verify = verify_that(WITHOUT_THE_CODE, f'{looks_old} && touch "$RIG/was-old"')
    set_up(project, HONEST + work, files={"gone/file": "old\n"}, verify=verify)

    project.execute()

    assert (project.rig / "was-old").exists()
    assert project.read("new folder/deep/-bin*ary") == "\0\1"
    assert os.readlink(project / "link") == "calc.sh"
    assert os.access(project / "calc.sh", os.X_OK)
    assert not (project / "gone/file").exists()
    assert project.dirty == ""


def test_a_file_that_became_a_folder_is_not_swapped(project):
    set_up(project, HONEST + "rm lib; mkdir lib; touch lib/a", files={"lib": "old\n"})

    ran = project.execute()

    assert "a folder and a file have changed places" in ran
    assert grades(project) == ["passing"]
    assert project.dirty == ""


def test_an_autofix_never_runs_on_a_swapped_tree(project):
    autofix = f'autofix = if {WITHOUT_THE_CODE} || {{ {WITH_THE_OLD_TESTS}; }}; then touch "$RIG/ran"; fi'
    set_up(project, calculator.SHORTCUT, autofix)

    project.held("execute", "plan.md")

    assert {event["tree"] for event in project.events("probed")} == {"no-code", "old-tests"}
    assert not (project.rig / "ran").exists()


def test_python_notices_a_swap_of_the_same_size_in_the_same_second(project):
    work = """
        echo 'VALUE = 22' > value.py
        echo 'import value; assert value.VALUE == 22' > test_value.py
    """
    plan = PLAN + f"  - Check: `{sys.executable} -c 'import test_value'`\n"
    project.setup(plan, files={"value.py": "VALUE = 11\n"}, implement=work + "tick")

    ran = project.execute()

    assert "Grades: 1 proven\n" in ran
    assert "swap" not in ran


def test_built_output_ends_up_matching_the_real_code(project):
    files = {"Makefile": "built: calc.sh\n\tcp calc.sh built\n", ".gitignore": "built\n"}
    set_up(project, HONEST, files=files, verify=f"verify = make && {{ {SUITE}; }}")

    project.execute("--in-place")

    assert project.read("built") == project.read("calc.sh")


def test_a_check_that_is_red_once_after_a_swap_ends_the_swapping(project):
    spoil_once = verify_that(WITHOUT_THE_CODE, 'touch "$RIG/spoilt"; exit 1').replace(
        "; fi;", '; fi; ! rm "$RIG/spoilt" || exit 1;'
    )
    second_task = "echo '# more' >> calc.sh; echo true > tests/test_more.sh"
    work = f"if once first; then\n{HONEST}else\n{second_task}\nfi"
    set_up(project, work, plan=PLAN + "- [ ] 1.2 More\n", verify=spoil_once)

    ran = project.execute()

    assert "was red only after a swap" in ran
    assert len(project.events("probed")) == 2  # The first task's failure is confirmed.
    assert grades(project) == ["proven", "passing"]
    assert "fix" not in project.phases


@pytest.mark.parametrize("plan", [PLAN, CHECKED_PLAN], ids=["a step", "a task's check"])
@pytest.mark.parametrize("marker", ["$RIG/spoilt", "spoilt"], ids=["outside the project", "inside"])
def test_a_check_that_stays_red_after_a_swap_costs_no_call_and_is_not_complete(project, plan, marker):
    spoil = f"if {WITHOUT_THE_CODE}; then touch {marker}; fi; test ! -e {marker}"
    set_up(project, f"{calculator.WRITE_SUB}echo '{spoil}' > tests/test_sub.sh", plan=plan)

    ran = project.execute(code=4)

    assert "has been red since a swap" in ran
    assert [phase for phase in project.phases if phase != "sync"] == ["implement"]
    assert "sub()" in project.git("show", "HEAD:calc.sh")

    (project.rig / "spoilt").unlink(missing_ok=True)  # One inside the project has gone with the copy.
    project.execute()
