"""The user's uncommitted files are lent. The agent and the checks see them, and no commit takes them."""

import pytest
from safety.meanwhile import is_in_a_commit, the_user

from rig.history import COMMIT_ALL, FREE_PLAN, add_submodule, is_kept
from rig.project import until

LONG_NAME = "\u8b70" * 80 + ".pdf"
SHOW_WHAT_IS_UNCOMMITTED = "git status --porcelain; git diff; git diff --cached; cat notes"


@pytest.mark.parametrize(
    ("mishap", "flags"),
    [
        (COMMIT_ALL, ()),
        (COMMIT_ALL, ("-j", "2")),
        ("git reset -q --hard; git clean -fdq -e 't?.txt'", ()),
    ],
    ids=["committed", "committed by workers", "wiped"],
)
def test_they_are_seen_and_stay_as_they_were(project, mishap, flags):
    step = "verify = grep -q MINE app && grep -q MINE notes && grep -q MINE staged && test ! -e gone"
    project.setup(FREE_PLAN, step, files={"app": "old\n", "gone": "x"}, implement=f"{mishap}; work")
    project.program("pre-commit", "git add -A", project / ".git/hooks")
    for name in ("app", "notes", "staged", LONG_NAME, "node_modules/a/index.js", ".venv/pip.conf"):
        project.write(name, "MINE\n")
    project.shell("git add staged; rm gone")
    before = project.shell(SHOW_WHAT_IS_UNCOMMITTED).out

    assert "are lent to the run" in project.execute(*flags)

    assert project.shell(SHOW_WHAT_IS_UNCOMMITTED).out == before
    assert not is_in_a_commit(project, "MINE")
    assert "fix" not in project.phases


@pytest.mark.parametrize("key", ["verify", "autofix"])
def test_what_a_step_does_to_them_stays_in_the_copy(project, key):
    project.setup(1, f"{key} = git checkout -q HEAD -- gen; echo fresh > report", files={"gen": "old\n"})
    project.write("gen", "MINE")
    project.write("report", "MINE")

    project.execute()

    assert project.read("gen") == project.read("report") == "MINE"
    assert "report" not in project.ever_committed()


@pytest.mark.parametrize(("change", "name"), [("echo AGENTS >> notes", "notes"), ("mv notes moved", "moved")])
def test_a_task_that_changes_one_waits_until_it_is_adopted(project, change, name):
    project.setup(FREE_PLAN, implement=f"if once first; then {change}; fi; work")
    project.write("notes", "MINE\n")

    ran = project.execute(code=4)

    assert "--adopt" in ran.text.partition("Reason: ")[2]
    assert project.read("notes") == "MINE\n"
    assert not is_in_a_commit(project, "MINE")
    assert project.waiting("t1.txt") == "t1 step"
    assert "[ ] t1" in project.read("plan.md")
    assert "[x] t2" in project.read("plan.md")

    project.execute("--adopt")

    assert project.git("show", f"HEAD:{name}") == ("MINE\nAGENTS" if name == "notes" else "MINE")
    assert (project / "notes").exists() == (name == "notes")
    assert project.dirty == ""


@pytest.mark.parametrize("move", ["git mv app moved", "mv notes moved"])
def test_one_that_a_task_moved_is_not_committed_by_the_next_run_either(project, move):
    project.setup(1, files={"app": "old\n"}, implement=f"if once first; then {move}; fi; work")
    project.write("app", "MINE\n")
    project.write("notes", "MINE too\n")
    project.execute(code=4)

    project.execute()

    assert project.dirty == " M app\n?? notes"
    assert not is_in_a_commit(project, "MINE")


def test_an_edit_that_git_was_told_to_overlook_is_neither_committed_nor_overwritten(project):
    project.setup(1, files={"settings": "shared"}, implement="echo agent >> settings; work")
    project.git("update-index", "--assume-unchanged", "settings")
    project.write("settings", "MINE")

    assert "settings" in project.execute(code=4).text.partition("Reason: ")[2]

    assert project.read("settings") == "MINE"
    assert not is_in_a_commit(project, "MINE")


def test_the_users_work_in_a_submodule_is_out_of_reach(project):
    project.setup(1, implement="git submodule -q update --force; work")
    add_submodule(project)
    project.shell("cd lib; git checkout -q --detach; git commit -qm Mine --allow-empty; echo MINE > a")
    pointer = project.git("rev-parse", "HEAD:lib")

    project.execute()

    assert project.read("lib/a") == "MINE\n"
    assert project.git("-C", "lib", "log", "-1", "--format=%s") == "Mine"
    assert project.git("rev-parse", "HEAD:lib") == pointer


def test_what_is_saved_during_a_pause_is_lent_from_then_on(project):
    pause = the_user(project, "wiggum pause plan.md")
    project.setup(2, implement=f'{pause}; cat notes early > "$RIG/seen"; work; {COMMIT_ALL}')
    project.write("early", "MINE at first\n")
    run = project.start("execute", "plan.md")
    until(lambda: project.events("wait"))
    project.write("notes", "MINE\n")
    project.shell("rm early")
    project.ok("resume", "plan.md")

    assert run.finish().code == 0
    assert (project.rig / "seen").read_text() == "MINE\n"
    assert project.dirty == "?? notes"
    assert not is_in_a_commit(project, "MINE")


@pytest.mark.parametrize("edits_too", [False, True])
def test_under_check_a_change_goes_back_unless_the_user_has_made_one_too(project, edits_too):
    edit = the_user(project, "echo AGAIN >> app" if edits_too else "")
    project.setup(None, "verify = grep -q good app", files={"app": "good\n"}, fix=f"{edit}; echo good >> app")
    project.write("app", "MINE\n")

    ran = project.run("check")

    assert (ran.code != 0) == is_kept(project, "^good") == edits_too, ran
    assert project.read("app") == ("MINE\nAGAIN\n" if edits_too else "MINE\ngood\n")
    assert not is_in_a_commit(project, "MINE")


def test_with_no_commit_the_work_is_written_into_the_folder_over_two_runs(project):
    project.setup(2, "verify = true", files={"old": ""}, implement="echo $call >> notes; rm -f old; work")
    project.write("notes", "")

    project.execute("--no-commit", "--max-iterations", "1", code=4)
    project.execute("--no-commit")

    assert project.subjects() == ["Start"]
    assert {" D old", "?? t1.txt", "?? t2.txt"} <= set(project.dirty.splitlines())
    assert len(project.read("notes").split()) == 2
    assert "[ ]" not in project.read("plan.md")


def test_with_no_commit_an_edit_in_the_way_keeps_the_work_and_its_tick_out(project):
    work = f"{the_user(project, 'echo MINE > app')}; echo AGENTS > app; work"
    project.setup(1, files={"app": "old\n"}, implement=work)

    assert "your own changes to app are in the way" in project.execute("--no-commit", code=4)

    assert project.read("app") == "MINE\n"
    assert project.dirty == " M app"

    project.git("checkout", "app")
    project.execute("--no-commit")

    assert project.read("app") == "AGENTS\n"
    assert project.read("t1.txt") == "t1 step\n"


def test_what_a_run_left_is_the_users_once_they_change_it(project):
    project.setup(1, files={"app": "old\n"}, implement="once first && echo agent > app || work")
    project.execute("--no-commit", "--max-iterations", "1", code=4)
    project.write("app", "MINE")

    assert "You changed what the last run left in app" in project.execute()

    assert project.read("app") == "MINE"
    assert not is_in_a_commit(project, "MINE")


def test_prove_writes_nothing_into_the_folder(project):
    project.setup(None, "autofix = echo tidy > app", "verify = true", files={"app": "tidy\n"})
    project.shell("git checkout -qb work; echo untidy > app; git commit -qam Work")

    assert project.shell("wiggum prove main --json > result.json").code != 0

    assert "echo tidy" in project.read("result.json")
    assert project.dirty == "?? result.json"


def test_an_adopted_file_that_the_work_deletes_is_kept_and_named(project):
    project.setup(1, implement="rm mine.txt; work").write("mine.txt", "in no commit\n")

    ran = project.execute("--adopt")

    kept = ran.text.split("The work deleted mine.txt, which no commit has. It is kept as ")[1].split("\n")[0]
    assert project.read(kept) == "in no commit\n"
