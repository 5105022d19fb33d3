"""The user's ignored files are copied, and never changed. Those that a task makes are handed over."""

import pytest
from safety.meanwhile import is_in_a_commit, the_user

from rig.history import COMMIT_ALL, FREE_PLAN, assert_told, is_kept

IGNORE = {".gitignore": ".env\nlocal/\nnode_modules/\nmodels/\n__pycache__/\n*.db\n*.xml\n"}


def test_neither_the_agent_nor_a_check_nor_a_swap_changes_them(project):
    suite = "for test in tests/*.sh; do sh $test || exit 1; done"
    step = f"verify = test -f local/conf && test -f node_modules/x && cat app.sh > dev.db && {suite}"
    work = "git clean -fdxq; echo AGENTS > .env; echo new >> app.sh; echo 'grep -q new app.sh' > tests/new.sh; tick"
    project.setup(1, step, files={**IGNORE, "app.sh": "old\n", "tests/old.sh": "true\n"}, implement=work)
    paths = [project.write(name, "MINE") for name in (".env", "local/conf", "node_modules/x", "dev.db")]
    written = [path.stat().st_ctime_ns for path in paths]

    ran = project.execute()

    assert [path.stat().st_ctime_ns for path in paths] == written
    assert project.status()["proof"] == "1 proven"
    assert is_kept(project, "AGENTS")
    assert_told(project, ran, "The agent wrote .env. Your folder stays as it was")


@pytest.mark.parametrize("flags", [(), ("-j", "2")], ids=["serial", "parallel"])
def test_what_a_task_makes_is_handed_over_and_overwrites_nothing(project, flags):
    work = f"""
        {the_user(project, "mkdir models; echo MINE > models/t2")}
        mkdir -p models node_modules __pycache__
        git worktree add -q --detach --no-checkout local/side
        echo "WEIGHTS of $WIGGUM_TASK" | tee models/${{WIGGUM_TASK%% *}} node_modules/new __pycache__/a.pyc
        [[ $WIGGUM_TASK == t2* ]] || echo 2 > package-lock.json
        work
    """
    project.setup(FREE_PLAN, "verify = date > junit.xml", files={**IGNORE, "package-lock.json": "1"}, implement=work)

    ran = project.execute(*flags)

    assert project.read("models/t1") == "WEIGHTS of t1 step\n"
    assert project.read("models/t2") == "MINE\n"
    assert is_kept(project, "'WEIGHTS of t2'")
    assert not any((project / name).exists() for name in ("node_modules", "__pycache__", "junit.xml", "local"))
    assert "They are in your folder: models/t1" in ran
    assert "package-lock.json, so install your dependencies again" in ran


@pytest.mark.parametrize("mishap", [f"git add -f .env; {COMMIT_ALL}", f"mv .env settings; {COMMIT_ALL}"])
def test_they_reach_no_commit(project, mishap):
    project.setup(1, files=IGNORE, implement=f"{mishap}; work")
    project.write(".env", "MINE")

    project.run("execute", "plan.md")

    assert not is_in_a_commit(project, "MINE")
    assert project.read(".env") == "MINE"


def test_stale_output_may_be_removed_from_the_copy_at_the_second_try(project):
    plan = "- [ ] t1 step\n  Check: `test ! -e gen/old`\n"
    project.setup(plan, files={".gitignore": "gen/\n"}, implement="rm gen/old; work", fix="rm gen/old")
    project.write("gen/old", "STALE")

    project.execute()

    assert project.read("gen/old") == "STALE"


def test_only_what_share_names_is_shared_and_it_outlives_the_copy(project):
    work = "echo AGENTS | tee -a local/data/set >> local/conf; work; git add -A"
    project.setup(1, "share = local/data/", files=IGNORE, implement=work)
    project.write("local/data/set", "MINE\n")
    project.write("local/conf", "MINE\n")

    project.execute()

    assert project.read("local/data/set") == "MINE\nAGENTS\n"
    assert project.read("local/conf") == "MINE\n"
    assert project.dirty == ""


@pytest.mark.parametrize("files", [{}, {"data/tracked": "old"}, {".gitignore": "data\n"}], ids=str)
def test_what_is_shared_stays_a_link_whatever_git_does_and_is_never_committed(project, files):
    work = "git reset -q --hard; git clean -fdxq; work"
    project.setup(2, "share = data/", "verify = echo checked >> data/mine", files=files, implement=work)
    project.write("data/mine", "MINE\n")

    project.execute()

    assert project.read("data/mine").count("checked") >= 3
    assert project.git("log", "--format=%s", "--", "data") in ("", "Start")
    assert "fix" not in project.phases


@pytest.mark.parametrize("files", [{"data/a": "old"}, {}], ids=["tracked", "untracked"])
def test_the_user_may_commit_in_a_shared_folder(project, files):
    commit = "git rm -q --cached data/a; echo x > data/b; git add data/b; git commit -qm Mine; echo MINE > data/a"
    project.setup(2, "share = data/", files=files, implement=f"{the_user(project, commit)}; work")
    project.write("data/a", "old")

    project.execute()

    assert project.read("data/a") == "MINE\n"
    assert project.git("log", "-1", "--format=%s", "--", "data") == "Mine"
    assert project.dirty == "?? data/a"


def test_a_folder_that_holds_one_is_not_replaced_by_a_file(project):
    project.setup(1, files={**IGNORE, "data/a": ""}, implement="rm -r data; echo x > data; work")
    project.write("data/dev.db", "MINE")

    assert "your own changes to data/dev.db are in the way" in project.execute(code=4)

    assert project.read("data/dev.db") == "MINE"


def test_a_database_that_the_agent_and_then_a_check_wrote_is_kept_and_named(project):
    step = "verify = echo row >> dev.db; mkdir -p dist; date > dist/app.xml"
    project.setup(1, step, files=IGNORE, implement="echo MIGRATED >> dev.db; touch dist/app.xml; work")
    project.write("dev.db", "MINE\n")

    ran = project.execute()

    assert project.read("dev.db") == "MINE\n"
    assert is_kept(project, "MIGRATED")
    assert "The agent wrote dev.db. Your folder" in ran
    assert not (project / "dist").exists()
