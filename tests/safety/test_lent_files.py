"""A copy of the user's work exists before anything can destroy it, and their files reach no commit."""

import signal

import pytest

from rig.history import COMMIT_ALL, HOLD_A_CHECK, add_submodule, assert_told, is_kept

IGNORE = {".gitignore": ".env\nlocal/\nnode_modules/\ndist/\n*.db*\n"}


def test_small_ignored_files_survive_a_clean_and_dependencies_are_not_copied(project):
    project.setup(1, files=IGNORE, implement="git clean -fdxq; work")
    for name in (".env", "local/dev.sqlite", "node_modules/x/index.js", "dist/app.js"):
        project.write(name, name)
    written = (project / ".env").stat().st_mtime_ns

    ran = project.execute()

    assert project.read("local/dev.sqlite") == "local/dev.sqlite"
    assert (project / ".env").stat().st_mtime_ns == written
    assert not is_kept(project, "node_modules")
    assert not is_kept(project, "dist")
    assert_told(project, ran, ".env, local/dev.sqlite")


def test_an_ignored_file_that_the_agent_overwrote_is_named(project):
    project.setup(1, files=IGNORE, implement="echo agent > .env; rm dev.db-wal; work")
    for name in (".env", "dev.db", "dev.db-wal"):
        project.write(name, "MINE")

    ran = project.execute()

    assert is_kept(project, "MINE")
    assert not (project / "dev.db-wal").exists()
    assert_told(project, ran, "The agent changed or removed .env")


def test_an_ignored_folder_that_is_too_large_is_named_beforehand(project):
    project.setup(1, files=IGNORE)
    for number in range(501):
        project.write(f"local/{number}", "")

    text = project.execute().text

    assert text.index("too large or too many to copy: local/") < text.index("Phase 1")


def test_a_large_file_is_put_back(project):
    project.setup(2, implement="git clean -fdq -e 't*.txt'; work")
    project.write("data.bin", b"x" * 9_000_000)

    project.execute()

    assert (project / "data.bin").stat().st_size == 9_000_000
    assert "data.bin" not in project.ever_committed()


def test_an_edit_inside_a_submodule_has_a_copy(project):
    project.setup(1, implement="git submodule -q update --force; work")
    add_submodule(project)
    project.write("lib/a", "MINE")

    ran = project.execute()

    assert is_kept(project, "MINE")
    assert_told(project, ran, "lib/a")


def test_an_edit_that_git_was_told_to_overlook_has_a_copy(project):
    project.setup(1, files={"settings": "shared"}, implement="echo agent > settings; work")
    project.git("update-index", "--assume-unchanged", "settings")
    project.write("settings", "MINE")

    project.execute()

    assert is_kept(project, "MINE")


@pytest.mark.parametrize("sweep", [COMMIT_ALL, "git add -A"])
def test_dependency_folders_that_are_not_ignored_reach_no_commit(project, sweep):
    project.setup(1, implement=f"work; {sweep}")
    project.write("node_modules/a/index.js", "x")
    project.write(".venv/pip.conf", "x")

    project.execute()

    assert project.ever_committed() - {""} == {".wiggumrc", "plan.md", "plan_summary.md", "t1.txt"}


def test_a_hook_that_adds_everything_does_not_commit_the_users_files(project):
    project.setup(1, files={"app": "old\n"})
    project.program("pre-commit", "git add -A", project / ".git/hooks")
    project.write("secret", "MINE")
    project.write("app", "MINE")

    project.execute()

    assert "MINE" not in project.git("log", "--patch")
    assert project.dirty == " M app\n?? secret"


@pytest.mark.parametrize("key", ["verify", "autofix"])
def test_an_edit_that_a_step_wipes_is_put_back(project, key):
    project.setup(1, f"{key} = git checkout -q -- gen", files={"gen": "old\n"})
    project.write("gen", "MINE")

    ran = project.execute()

    assert project.read("gen") == "MINE"
    assert_told(project, ran, "wiped the user's uncommitted changes to gen")


@pytest.mark.parametrize("crashes", [False, True])
def test_what_the_user_saves_during_a_check_is_theirs(project, crashes):
    project.setup(1, f"verify = {HOLD_A_CHECK}", files={"app": "old\n"}, implement="git clean -fdq; work")
    run = project.start("execute", "plan.md")
    project.reached("check")
    project.write("app", "MYEDIT")
    project.write("notes", "MYNOTES")
    if crashes:
        run.finish(signal.SIGKILL)
        run = project.start("execute", "plan.md")
    project.go("check")

    assert run.finish().code == 0
    assert project.dirty.startswith(" M app")
    assert is_kept(project, "MYNOTES")


def test_a_file_that_a_step_generates_only_when_it_is_stale_is_part_of_the_work(project):
    project.setup(1, "verify = [ ! -f t1.txt ] || cmp -s t1.txt gen || cp t1.txt gen", files={"gen": ""})

    project.execute()

    assert project.git("show", "HEAD~1:gen") == "t1 step"
    assert project.dirty == ""


def test_a_file_that_the_user_changed_between_runs_is_theirs_again(project):
    first = "if once first; then echo agent > app; echo '<blocked>why</blocked>'; exit; fi"
    project.setup(1, files={"app": "old\n"}, implement=f"{first}; git checkout -q -- app; work")
    project.execute(code=4)
    project.write("app", "MINE")

    ran = project.execute()

    assert project.read("app") == "MINE"
    assert project.git("show", "HEAD:app") == "old"
    assert_told(project, ran, "You changed what the last run left in app")


def test_a_tick_does_not_land_without_its_work_after_a_power_loss(project):
    project.setup(1, implement="work; hold call")
    run = project.start("execute", "plan.md")
    project.reached("call")
    run.finish(signal.SIGKILL)
    project.go("call")
    next(project.path.glob(".git/wiggum/runs/*/guard.json")).write_text("")

    project.execute()

    assert "t1.txt" in project.ever_committed()


def test_the_next_ending_tells_what_a_run_that_died_could_not(project):
    project.setup(2, implement="if once first; then rm mine; else hold call; fi; work")
    project.write("mine", "x")
    run = project.start("execute", "plan.md")
    project.reached("call")
    run.finish(signal.SIGKILL)
    project.go("call")

    assert_told(project, project.execute(), "wiped the user's uncommitted changes to mine")


def test_a_large_protected_file_is_restored_with_a_patch_that_applies(project):
    lock = "".join(f'"p{number}": {{\n"v": "1.{number % 150}",\n"h": "{number}"\n}},\n' for number in range(5000))
    project.setup(
        1, "protect = lock.json", files={"lock.json": lock}, implement='edit \'s/"h": "/&z/\' lock.json; work'
    )

    project.execute()

    assert project.read("lock.json") == lock
    project.git("apply", project.events("guard")[0]["saved"])
    assert project.read("lock.json").count('"h": "z') == 5000


@pytest.mark.parametrize(("name", "text"), [("gen", "Your gen changed"), (".env", "A check changed or removed .env")])
def test_a_file_that_a_check_overwrote_is_named(project, name, text):
    project.setup(1, f"verify = echo fresh > {name}", files=IGNORE)
    project.write(name, "MINE")

    ran = project.execute()

    assert is_kept(project, "MINE")
    assert_told(project, ran, text)


def test_what_the_user_stashes_during_a_check_stays_stashed(project):
    project.setup(1, f"verify = {HOLD_A_CHECK}", files={"app": "old\n"})
    project.write("app", "MINE")
    run = project.start("execute", "plan.md")
    project.reached("check")
    project.git("stash")
    project.go("check")

    assert "git stash took app" in run.finish()
    assert project.read("app") == "old\n"


@pytest.mark.parametrize("mishap", ["git add -f .env", "git add -f .env; git commit -qm Own", "mv .env settings"])
def test_an_ignored_file_of_the_users_reaches_no_commit(project, mishap):
    project.setup(1, files=IGNORE, implement=f"{mishap}; work")
    project.write(".env", "MINE")

    project.execute()

    assert "MINE" not in project.git("log", "--patch")
    assert project.read(".env") == "MINE"


def test_stale_output_may_be_removed_at_the_second_try(project):
    plan = "- [ ] t1 step\n  Check: `test ! -e gen/old`\n"
    project.setup(plan, files={".gitignore": "gen/\n"}, implement="rm gen/old; work", fix="rm gen/old")
    project.write("gen/old", "STALE")

    project.execute()

    assert is_kept(project, "STALE")


def test_a_commit_of_the_users_in_a_submodule_is_kept(project):
    project.setup(1, implement="git submodule -q update; work")
    add_submodule(project)
    project.shell("cd lib; git checkout -q --detach; git commit -qm Mine --allow-empty")

    assert "lib was moved off your commit" in project.execute()

    assert "Mine" in project.git("-C", "lib", "log", "--all", "--format=%s")
