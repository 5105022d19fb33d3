"""After a crash, the same command takes up all that the copy held, and nothing that the user has done since."""

import signal

import pytest
from safety.meanwhile import copies, files_on, is_in_a_commit

from rig.history import COMMIT_ALL, HOLD_A_CHECK, git_version


def crash_at(project, name, *flags):
    run = project.start("execute", "plan.md", *flags)
    project.reached(name)
    run.finish(signal.SIGKILL)
    project.go(name)


@pytest.mark.parametrize("moment", ["call", "check"])
def test_the_work_is_taken_up_and_the_users_later_work_is_theirs(project, moment):
    first = f"echo half > half; {COMMIT_ALL}; echo WEIGHTS > model; rm early"
    hold = "hold call" if moment == "call" else "true"
    step = f"verify = [ ! -e half ] || {{ {HOLD_A_CHECK if moment == 'check' else 'true'}; }}"
    work = f"if once first; then {first}; work; {hold}; else work; fi"
    project.setup(1, step, files={".gitignore": "model\n", "app": "old\n"}, implement=work)
    project.write("early", "MINE")
    crash_at(project, moment)
    assert project.dirty == "?? early"
    project.shell("git commit -q --amend -m Amended; git reflog expire --expire=now --all; git gc -q --prune=now")
    project.write("app", "MINE")
    project.write("notes", "MINE")

    assert "The last run died" in project.execute()

    assert project.subjects()[:2] == ["Amended", "t1 step"]
    assert {"half", "t1.txt"} <= files_on(project, "main")
    assert project.read("model") == "WEIGHTS\n"
    assert project.dirty == " M app\n?? early\n?? notes"
    assert not is_in_a_commit(project, "MINE")
    assert copies(project) == []


def test_a_tick_does_not_land_without_its_work_after_a_power_loss(project):
    project.setup(1, implement="work; hold call")
    crash_at(project, "call")
    (copies(project)[0] / "guard.json").write_text("")

    assert "A power loss has damaged the copy" in project.execute()

    assert "t1.txt" in files_on(project, "main")


def test_a_copy_whose_repository_the_agent_removed_is_named_and_not_used_again(project):
    project.setup(1, implement="if once first; then rm -rf .git; fi; work")
    project.execute(code=4)

    assert "has lost its repository" in project.execute()

    assert "t1.txt" in files_on(project, "main")


@pytest.mark.skipif(git_version() < [2, 28], reason="this git has no hook for the moving of a branch")
@pytest.mark.parametrize("state", ["prepared", "committed"])
def test_a_delivery_that_was_cut_short_is_finished(project, state):
    project.setup(2, files={"app": "old\n"}, implement="echo $WIGGUM_TASK >> app; work")
    is_the_moment = f"[[ $1 == {state} && $PWD == '{project.path}' ]] && grep -q refs/heads/main"
    hook = f"if {is_the_moment} && [[ ! -e $RIG/check.go ]]; then {HOLD_A_CHECK}; exit 1; fi"
    project.program("reference-transaction", hook, project / ".git/hooks")
    crash_at(project, "check")
    project.write("notes", "MINE")
    project.write("plan.md", project.read("plan.md") + "\nA remark.\n")

    project.execute()

    assert project.git("log", "--reverse", "--format=%s", "--", "app").splitlines() == ["Start", "t1 step", "t2 step"]
    assert project.read("plan.md") == "- [x] t1 step\n- [x] t2 step\n\nA remark.\n"
    assert project.read("app") == "old\nt1 step\nt2 step\n"
    assert project.dirty == "?? notes"


def test_the_next_ending_tells_what_a_run_that_died_could_not(project):
    project.setup(2, implement="if once first; then echo >> .wiggumrc; else hold call; fi; work")
    crash_at(project, "call")

    assert ".wiggumrc, which is protected" in project.execute().text.partition("Note: ")[2]


def test_in_place_the_work_is_taken_up_too(project):
    project.setup(1, implement=f"if once first; then echo half > half; {COMMIT_ALL}; hold call; fi; work")
    project.write("notes", "MINE")
    crash_at(project, "call", "--in-place")

    project.execute("--in-place")

    assert project.subjects()[:2] == ["Start", "t1 step"]
    assert "half" in files_on(project, "main")
    assert project.dirty == "?? notes"
    assert not is_in_a_commit(project, "MINE")
