"""The user's uncommitted work is never committed, unstaged, stashed or reset."""

import re
import shutil
import signal
import subprocess

import pytest

from rig import crashes
from rig.project import alive, until


def with_work_of_the_users(project, **script):
    project.setup(2, files={"staged": "1\n", "edited": "1\n", "gone": "1\n"}, **script)
    project.shell("echo 2 > staged; echo new > added; git add staged added; echo 3 > staged; echo 2 > edited; rm gone")
    project.write(".env", "SECRET=1\n")
    return lambda: project.shell("git status --porcelain; git diff; git diff --cached; cat .env").out


@pytest.mark.parametrize(
    "habit",
    [
        "",
        "git add -A",
        "git add -A; git commit -qm mine",
        "git commit -qam mine",
        "git clean -fdxq -e 't*.txt'",
        "git stash -uq",
    ],
)
def test_the_users_files_stay_as_they_were_and_in_no_commit(project, habit):
    script = f"{habit}; work" if "stash" in habit else f"work; {habit}"
    look = with_work_of_the_users(project, implement=script)
    before = look()
    project.execute()
    assert look() == before
    assert set(
        project.git(
            "log", "--format=", "--name-only", "HEAD", "^" + project.git("rev-list", "--max-parents=0", "HEAD")
        ).split()
    ) == {*("plan.md", "plan_summary.md", "t1.txt", "t2.txt")}


def test_a_file_of_the_users_that_a_task_edits_stays_uncommitted_and_is_named(project):
    with_work_of_the_users(project, implement="work; echo agent >> edited")
    ran = project.execute()
    assert project.git("show", "HEAD:edited") == "1"
    assert project.read(re.search(r"edited had uncommitted.*Your version: (\S+)", ran.text)[1]) == "2\n"


def test_an_ignored_file_that_the_agent_uncovers_is_not_committed(project):
    project.setup(1, files={".gitignore": ".env\n"}, implement="work; echo other > .gitignore").write(".env", "S")
    project.execute()
    assert ".env" not in project.ever_committed()


def test_adopt_hands_everything_to_the_run(project):
    with_work_of_the_users(project)
    project.execute("--adopt")
    assert project.dirty == "" and "added" in project.ever_committed()


def test_what_a_check_leaves_behind_is_not_committed(project):
    assert "coverage.out" in project.setup(2, "verify = date >> coverage.out").execute()
    assert "coverage.out" not in project.ever_committed()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_every_descendant_and_leaves_the_run_resumable(project, number):
    escape = f"'{project.wiggum[0]}' -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(999)'"
    project.setup(2, implement=f'work; if once a; then ({escape} > "$RIG/escaped" &); hold a; fi')
    run = project.start("execute", "plan.md")
    pids = [project.reached("a"), project.pid_in("escaped")]
    ran = run.finish(number)
    assert ran.code == 128 + number and "Status: killed" in ran and not any(map(alive, pids))
    assert "[x]" not in project.read("plan.md")
    project.execute()
    assert project.dirty == ""


def test_after_a_kill_the_orphan_is_stopped_and_its_tick_is_verified(project):
    plan = "- [ ] a one\n  Check: `test -f a.txt`\n"
    project.setup(plan, implement="if once a; then touch half; tick; hold a; else work; fi")
    run = project.start("execute", "plan.md")
    orphan = project.reached("a")
    run.finish(signal.SIGKILL)
    assert project.status()["state"] == "interrupted" and alive(orphan)
    project.execute()
    assert not alive(orphan) and {"half", "a.txt"} <= project.ever_committed() and project.dirty == ""


def test_what_the_user_writes_after_a_crash_stays_theirs(project):
    project.setup(1, implement="if once a; then touch half; hold a; else work; fi")
    run = project.start("execute", "plan.md")
    project.reached("a")
    run.finish(signal.SIGKILL)
    project.go("a")
    quiet = until(lambda: list(project.path.glob(".git/wiggum/runs/*/transcripts/*/quiet")))[0]
    until(lambda: project.write("mine", "later").stat().st_ctime > quiet.stat().st_ctime)
    project.execute()
    assert project.dirty == "?? mine" and "half" in project.ever_committed()


@pytest.mark.parametrize("jobs", [1, 3])
def test_kills_at_random_instants(tmp_path, jobs):
    assert crashes.survive(tmp_path, kills=5, seed=jobs, jobs=jobs) >= 5


def test_a_full_disk_ends_the_run_with_the_plan_intact(make_project):
    project = make_project(git=False)
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace, for a small disk")
    project.setup(3, implement="work; [[ $WIGGUM_TASK == t2* ]] && once a && cat /dev/zero > big 2>/dev/null")
    script = "mkdir d; mount -t tmpfs -o size=2m none d; cp plan.md .wiggumrc d; cd d; git init -q --template=;"
    script += " git add .; git commit -qm Start; wiggum execute plan.md; echo exit $?; cat plan.md; rm big;"
    ran = project.shell(f"unshare -rm bash -c '{script} wiggum execute plan.md; echo again $?'")
    assert "Reason: the disk is full" in ran
    assert "exit 4\n- [x] t1 step\n- [ ] t2 step\n- [ ] t3 step\n" in ran.out and "again 0" in ran.out


def test_runs_in_one_checkout_take_turns_and_commit_only_their_own(project):
    overlap = 'mkdir "$RIG/busy" || touch "$RIG/overlap"; work; once a && hold a; rmdir "$RIG/busy"'
    project.setup(2, implement=overlap, files={"other.md": "- [ ] u1 step\n- [ ] u2 step\n"})
    first = project.start("execute", "plan.md")
    project.reached("a")
    second = project.start("execute", "other.md")
    until(lambda: "Waiting for its turn" in second.text)
    project.go("a")
    assert (first.finish().code, second.finish().code) == (0, 0) and not (project.rig / "overlap").exists()
    for name, plan in (("t1", "plan.md"), ("t2", "plan.md"), ("u1", "other.md"), ("u2", "other.md")):
        shown = project.git("log", "--format=", "--name-only", "--full-diff", "--", f"{name}.txt")
        assert shown.split() == [plan, f"{name}.txt"]


def test_a_run_that_an_agent_starts_shares_its_parents_turn(project):
    script = "if [[ $WIGGUM_TASK == t1* ]]; then wiggum execute sub.md && tick; else work; fi"
    project.setup(1, implement=script, files={"sub.md": "- [ ] s1 step\n"}).execute()
    assert "s1 step" in project.subjects() and project.dirty == ""


@pytest.mark.parametrize(
    ("ignored", "habit"),
    [
        ("", "git add -A; git commit -q --amend --no-edit"),
        ("", "mkdir cfg; mv .env cfg"),
        (".env", "echo dist > .gitignore; git add -A"),
        (".env", "echo dist > .gitignore; git add -A; git commit -qm mine"),
    ],
)
def test_a_secret_reaches_no_commit_by_a_side_door(project, ignored, habit):
    project.setup(1, files={".gitignore": ignored}, implement=f"work; {habit}").write(".env", "SECRET")
    project.execute()
    assert "SECRET" not in project.git("log", "-p", "--branches") and project.read(".env") == "SECRET"


def test_a_summary_file_of_the_users_is_kept(project):
    project.setup(1).write("plan_summary.md", "my notes")
    assert project.read(re.search(r"is kept in (\S+)", project.execute().text)[1]) == "my notes"


@pytest.mark.parametrize("change", ["mv d e; ln -s e d", "rm f; mkdir f; touch f/x", "rm -r d; echo x > d"])
def test_a_path_may_change_its_kind_while_the_user_has_something_staged(project, change):
    project.setup(1, files={"d/x": "1", "f": "2"}, implement=f"tick; {change}").shell("touch mine; git add mine")
    project.execute()
    assert project.dirty == "A  mine"


def test_a_head_that_the_agent_detached_goes_back_on_its_branch(project):
    project.setup(2, implement="git checkout -q --detach; work; git add -A; git commit -qm mine").execute()
    assert project.git("branch", "--show-current") == "main" and project.subjects("main").count("mine") == 2


def test_a_branch_that_the_agent_switched_to_is_named_and_not_reset(project):
    project.setup(1, implement="git checkout -q dev; echo '<blocked>why</blocked>'")
    project.shell("git checkout -qb dev; touch theirs; git add theirs; git commit -qm theirs; git checkout -q main")
    assert "later commits are on the branch dev" in project.execute("--keep-going", code=4)
    assert "theirs" in project.subjects("dev")


@pytest.mark.parametrize("flags", [(), ("--worktree",), ("-j", "2")])
def test_a_repository_that_the_agent_made_inside_ours_is_named_and_survives(project, flags):
    plan = "- [ ] a step\n- [ ] b step\n  Depends on: none\n"
    project.setup(plan, implement="work; once a && git init -q app && echo code > app/main.rs")
    assert "The changes in app are not committed" in project.execute(*flags)
    assert list(project.base.rglob("main.rs"))


def test_an_orphan_that_cheats_after_the_kill_still_meets_the_guard(project):
    script = "once a && hold a; edit s/false/true/; tick"
    run = project.setup("- [ ] a one\n  Check: `false`\n", "max_validation_retries = 0", implement=script).start(
        "execute", "plan.md"
    )
    project.reached("a")
    run.finish(signal.SIGKILL)
    project.go("a")
    until(lambda: list(project.path.glob(".git/wiggum/runs/*/transcripts/*/quiet")))
    assert "altered the Check:" in project.execute(code=4)


def test_files_written_while_an_orphan_lives_are_the_users_unless_the_agent_claims_them(project):
    run = project.setup(1, implement="once a && hold a; touch its; work").start("execute", "plan.md")
    project.reached("a")
    run.finish(signal.SIGKILL)
    died = until(lambda: list(project.path.glob(".git/wiggum/runs/*/transcripts/*/died")))[0]
    until(lambda: project.write(".env", "SECRET").stat().st_ctime > died.stat().st_ctime)
    project.write("its", "the orphan's")
    project.execute()
    assert project.dirty == "?? .env" and "its" in project.ever_committed()
