"""The user may do anything in their folder during a run. A delivery overwrites nothing of theirs, or else it waits."""

import os
import subprocess

import pytest
from safety.meanwhile import files_on, is_in_a_commit, the_user, waiting_branch

from rig.history import FREE_PLAN, LINES, add_branch, add_upstream, assert_told, commit_file
from rig.project import until

REBASE = "GIT_SEQUENCE_EDITOR='sed -i.bak s/^pick/edit/' git rebase -qi HEAD~1"
COMMIT_MINE = "echo x > mine; git add mine; git commit -qm Mine"
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
BOTH_TASKS = {"t1.txt", "t2.txt"}
WORK_ON_THE_APP = 'work; [[ $WIGGUM_TASK != t1* ]] || edit "s/^line 1$/AGENTS/" app'


def test_what_the_user_saves_meanwhile_is_neither_checked_nor_committed(project):
    in_a_call = the_user(project, "echo MINE > app; echo MINE > notes; echo MINE > staged; git add staged")
    in_a_check = the_user(project, "echo MINE > later", "later")
    step = f"verify = [ ! -e t1.txt ] || {in_a_check}; ! grep -qs MINE app notes staged later"
    look = f"[[ $WIGGUM_TASK == t1* ]] || cat '{project.path}'/{{t1.txt,plan.md}} > \"$RIG/seen\""
    project.setup(2, step, files={"app": "old\n"}, implement=f"{in_a_call}; {look}; work")

    project.execute()

    assert (project.rig / "seen").read_text() == "t1 step\n- [x] t1 step\n- [ ] t2 step\n"
    assert project.dirty == " M app\nA  staged\n?? later\n?? notes"
    assert not is_in_a_commit(project, "MINE")
    assert "fix" not in project.phases


def test_the_users_commit_during_a_swap_takes_only_their_own_edit(project):
    commit = the_user(project, "echo mine >> notes; git commit -qam Mine")
    suite = "for test in tests/*.sh; do sh $test || exit 1; done"
    step = f"verify = if [ -e tests/new.sh ] && ! grep -q new app.sh; then {commit}; fi; {suite}"
    work = "echo new >> app.sh; echo 'grep -q new app.sh' > tests/new.sh; tick"
    project.setup(1, step, files={"app.sh": "old\n", "tests/old.sh": "true\n", "notes": ""}, implement=work)

    project.execute()

    assert project.subjects()[:3] == ["Start", "Mine", "t1 step"]
    assert project.git("log", "--grep=^Mine", "--format=", "--name-only") == "notes"
    assert project.dirty == ""


@pytest.mark.parametrize(
    ("action", "history", "flags"),
    [
        (COMMIT_MINE, ["latest", "Mine"], ()),
        (COMMIT_MINE, ["latest", "Mine"], ("-j", "2")),
        ("git pull -q --rebase", ["Colleague", "latest"], ()),
        ("git commit -q --amend -m Amended", ["Amended"], ()),
        (f"git reset -q --hard HEAD~1; git branch -D feature; {PRUNE}", [], ()),
    ],
    ids=["commit", "commit beside workers", "pull", "amend", "reset and prune"],
)
def test_the_work_lands_on_the_branch_as_the_user_has_left_it(project, action, history, flags):
    project.setup(FREE_PLAN, files={"shared": ""}, implement=f"{the_user(project, action)}; work")
    add_upstream(project, "echo colleague >> shared")
    add_branch(project, "feature", "feature")
    commit_file(project, "latest")

    project.execute(*flags)

    assert [subject for subject in project.subjects()[1:-1] if "step" not in subject] == history
    assert files_on(project, "main") >= BOTH_TASKS
    assert (project / "latest").exists() == bool(history)
    assert project.dirty == ""


def test_a_task_whose_commit_the_user_drops_is_done_again(project):
    project.setup(2, implement=f"[[ $WIGGUM_TASK == t1* ]] || {the_user(project, 'git reset -q --hard HEAD~1')}; work")

    project.execute()

    assert files_on(project, "main") >= BOTH_TASKS
    assert project.dirty == ""


def test_a_commit_that_overtakes_a_landing_is_checked_with_the_work(project):
    project.setup(1, "verify = [ ! -e mine -o ! -e t1.txt -o -e mended ]", merge="touch mended")
    hook = f"[[ -z $WIGGUM_RUN ]] || {the_user(project, COMMIT_MINE)}"
    project.program("pre-commit", hook, project / ".git/hooks")

    project.execute()

    assert project.subjects()[:3] == ["Start", "Mine", "t1 step"]
    assert "mended" in files_on(project, "main")


def test_the_user_may_commit_between_the_writing_of_the_files_and_the_moving_of_the_branch(project):
    project.setup(2, files={"notes": ""})
    commit = the_user(project, "echo mine > notes; git commit -qam Mine")
    hook = f"[[ $PWD != '{project.path}' || ! -e t1.txt ]] || {commit}"
    project.program("post-index-change", hook, project / ".git/hooks")

    project.execute()

    assert "Mine" in project.subjects()
    assert files_on(project, "main") >= BOTH_TASKS
    assert project.dirty == ""


def test_a_conflict_with_the_users_commit_goes_to_the_agent(project):
    commit = the_user(project, "echo users > app; git commit -qam Mine")
    project.setup(1, files={"app": "old\n"}, implement=f"{commit}; echo agents > app; tick", merge="echo both > app")

    project.execute()

    assert project.subjects()[:3] == ["Start", "Mine", "t1 step"]
    assert project.read("app") == "both\n"
    assert project.git("branch", "--list", "wiggum/*") == ""


def test_what_the_user_stashes_stays_stashed(project):
    project.setup(2, files={"app": "old\n"}, implement=f"{the_user(project, 'git stash -qu')}; work")
    project.write("app", "MINE")
    project.write("notes", "MINE")

    project.execute()

    assert project.dirty == ""
    assert project.git("show", "stash:app") == "MINE"
    assert "MINE" not in project.git("log", "--patch")


def test_a_branch_that_the_user_switches_to_is_left_alone(project):
    project.setup(FREE_PLAN, implement=f"{the_user(project, f'git checkout -qb hotfix; {COMMIT_MINE}')}; work")

    project.execute()

    assert project.subjects() == ["Start", "Mine"]
    assert project.dirty == ""
    assert files_on(project, "main") >= BOTH_TASKS
    assert "[ ]" not in project.git("show", "main:plan.md")


def test_work_for_a_branch_that_the_user_has_deleted_waits(project):
    project.setup(2, implement=f"{the_user(project, 'git checkout -qb other; git branch -qD main')}; work")

    assert "the branch main is gone" in project.execute(code=4)

    assert project.git("branch", "--list", "main") == ""
    assert project.subjects() == ["Start"]
    assert files_on(project, waiting_branch(project)) >= BOTH_TASKS


@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("app", "git commit -qam Mine"),
        ("app", "git stash -q; git merge -q {branch}"),
        ("t1.txt", "rm t1.txt"),
    ],
    ids=["committed", "merged by the user", "a new file"],
)
def test_work_waits_for_an_edit_that_is_in_its_way(project, name, way_out):
    project.setup(2, files={"app": LINES}, implement=f"{the_user(project, f'echo MINE >> {name}')}; {WORK_ON_THE_APP}")

    ran = project.execute(code=4)

    branch = waiting_branch(project)
    assert f"your own changes to {name} are in the way. It waits on the branch {branch}" in ran
    assert project.dirty[3:] == name
    assert project.read(name).endswith("MINE\n")
    assert not is_in_a_commit(project, "MINE")
    assert project.subjects() == ["Start"]

    assert project.shell(way_out.format(branch=branch)).code == 0
    project.execute()

    assert project.phases.count("implement") == 2
    assert project.read("app").startswith("AGENTS")
    assert project.read("app").endswith("MINE\n") == ("commit" in way_out)
    assert files_on(project, "main") >= BOTH_TASKS
    assert "[ ]" not in project.read("plan.md")
    assert project.dirty == waiting_branch(project) == ""


def test_waiting_work_goes_with_the_next_task_once_the_way_is_clear(project):
    edit, undo = the_user(project, "echo MINE >> app"), the_user(project, "git checkout -q app", "undo")
    acts = f"if [[ $WIGGUM_TASK == t1* ]]; then {edit}; else {undo}; fi"
    project.setup(2, files={"app": LINES}, implement=f"{acts}; {WORK_ON_THE_APP}")

    assert "waits on the branch" not in project.execute().text.partition("Note: ")[2]

    assert project.subjects()[:3] == ["Start", "t1 step", "t2 step"]
    assert project.dirty == waiting_branch(project) == ""


@pytest.mark.parametrize("action", ["true", COMMIT_MINE], ids=["looks", "commits"])
def test_a_branch_of_waiting_work_is_the_users_once_they_use_it(project, action):
    visit = f"git stash -q; git checkout -q $(git branch --list 'wiggum/*/for/*'); {action}"
    edit, visit = the_user(project, "echo MINE >> app"), the_user(project, visit, "visit")
    acts = f"case $WIGGUM_TASK in t1*) {edit};; t2*) {visit};; esac"
    project.setup(2, files={"app": LINES}, implement=f"{acts}; {WORK_ON_THE_APP}")

    project.execute()

    assert files_on(project, "main") >= BOTH_TASKS
    assert project.subjects(waiting_branch(project))[1:] == ["t1 step", *["Mine"] * (action != "true")]
    assert project.dirty == ""


def test_more_work_does_not_wait_on_a_branch_where_the_user_has_committed(project):
    visit = f"git checkout -q $(git branch --list 'wiggum/*/for/*'); {COMMIT_MINE}; git checkout -q main"
    edit = the_user(project, "echo MINE > t1.txt")
    visit = the_user(project, f"rm t1.txt; {visit}; echo MINE > t1.txt", "visit")
    project.setup(2, implement=f"case $WIGGUM_TASK in t1*) {edit};; t2*) {visit};; esac; work")
    project.execute(code=4)
    (project / "t1.txt").unlink()

    project.execute()

    assert project.phases.count("implement") == 2
    assert files_on(project, "main") >= BOTH_TASKS
    assert project.subjects(waiting_branch(project)) == ["Start", "t1 step", "Mine"]


def test_a_branch_of_unproven_work_is_not_deleted_while_it_is_checked_out(project):
    project.setup(1, implement="if once first; then touch half; echo '<blocked>why</blocked>'; else work; fi")
    project.execute(code=4)
    project.git("worktree", "add", "../look", project.events("aside")[-1]["branch"])

    project.execute()

    assert "half" in files_on(project, "main")
    assert project.git("-C", "../look", "status", "--porcelain") == ""


def test_an_ignored_file_is_in_the_way_too(project):
    work = f"{the_user(project, 'echo MINE > conf')}; : > .gitignore; echo agents > conf; tick"
    project.setup(1, files={".gitignore": "conf\n"}, implement=work)

    assert "your own changes to conf are in the way" in project.execute(code=4)

    assert project.read("conf") == "MINE\n"


def test_so_is_an_edit_that_only_the_index_has(project):
    edit = the_user(project, "echo MINE > app; git add app; echo new > app")
    project.setup(1, files={"app": "old\n"}, implement=f"{edit}; echo new > app; tick")

    assert "your own changes to app are in the way" in project.execute(code=4)

    assert project.git("show", ":app") == "MINE"


def test_a_file_that_a_task_only_stops_tracking_stays_on_the_disk(project):
    work = "git rm -q --cached local.cfg; echo local.cfg > .gitignore; git rm -q old; tick"
    project.setup(1, files={"local.cfg": "x\n", "old": ""}, implement=work)

    project.execute()

    assert files_on(project, "main").isdisjoint({"local.cfg", "old"})
    assert project.read("local.cfg") == "x\n"
    assert not (project / "old").exists()
    assert project.dirty == ""


@pytest.mark.parametrize(
    ("begin", "finish", "name"),
    [
        ("git merge -q --no-commit --no-ff feature", "git commit -q --no-edit", "merge"),
        (REBASE, "git rebase --continue", "rebase"),
    ],
)
def test_an_unfinished_operation_of_the_users_is_left_alone(project, begin, finish, name):
    project.setup(2, implement=f"{the_user(project, begin)}; work")
    add_branch(project, "feature", "feature")
    commit_file(project, "latest")

    assert f"your git {name} is unfinished" in project.execute(code=4)
    assert "[x]" not in project.read("plan.md")
    assert project.shell(finish).code == 0
    project.execute()

    assert files_on(project, "main") >= BOTH_TASKS
    assert (project / "feature").exists() == (name == "merge")
    assert project.dirty == ""


def test_the_user_may_be_writing_a_commit_message(project):
    project.setup(2, files={"a": "1\n"}, implement="hold ${WIGGUM_TASK%% *}; work")
    run = project.start("execute", "plan.md")
    project.reached("t1")
    project.write("a", "mine\n")
    editor = project.program("editor", 'touch "$RIG/t1.go"; until [ -e "$RIG/t2.reached" ]; do sleep .02; done')
    argv = ["git", "commit", "-qaem", "Mine"]
    git = subprocess.Popen(argv, cwd=project.path, env={**project.env, "GIT_EDITOR": str(editor)})
    until(lambda: git.poll() is not None)
    project.go("t2")

    assert run.finish().code == git.returncode == 0
    assert files_on(project, "main") >= BOTH_TASKS
    assert project.git("show", "main:a") == "mine"
    assert project.dirty == ""


def test_an_edit_to_the_plan_reaches_the_next_call(project):
    edit = the_user(project, "sed 's/t2 step/t3 step/' plan.md > ../plan; cat ../plan > plan.md")
    project.setup(2, implement=f"{edit}; work")

    project.execute()

    assert project.read("plan.md") == "- [x] t1 step\n- [x] t3 step\n"
    assert not (project / "t2.txt").exists()
    assert project.dirty == ""


def test_an_abandoned_lock_is_found_before_any_call(project):
    project.setup(1)
    os.utime(project.write(".git/index.lock", ""), (1e9, 1e9))

    assert "index.lock is there, and no git is running" in project.execute(code=4)

    assert project.calls == []
    assert project.run("doctor").code == 1


def test_a_bisection_is_refused(project):
    project.setup(1)
    project.git("bisect", "start")

    assert "git bisect reset" in project.execute(code=1).error


def test_a_detached_head_runs_and_the_ending_says_where_the_commits_are(project):
    project.setup(FREE_PLAN)
    project.git("checkout", "-q", "--detach")

    ran = project.execute()

    assert f"git branch NAME {project.git('rev-parse', 'HEAD')[:12]}" in ran
    assert_told(project, ran, "HEAD is detached")
    assert project.subjects("main") == ["Start"]


def test_a_branch_may_be_named_wiggum(project):
    project.setup(FREE_PLAN)
    project.git("checkout", "-qb", "wiggum")

    project.execute("--worktree")

    assert "t2.txt" in project.ever_committed()


def test_check_may_be_the_hook_of_a_commit_that_holds_the_index(project):
    project.setup(None, "verify = true", "max_wait = 1s", files={"a": "old\n"})
    project.program("pre-commit", "wiggum check", project / ".git/hooks")
    project.write("a", "new\n")

    project.git("commit", "-qam", "Mine")

    assert project.subjects() == ["Start", "Mine"]
