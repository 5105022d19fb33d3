"""The user's uncommitted work is never committed, unstaged, stashed or reset."""

import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from rig import crashes
from rig.project import alive, until

MAKE_USER_WORK = """
    echo 2 > staged
    echo new > added
    git add staged added
    echo 3 > staged
    echo 2 > edited
    rm gone
"""
SHOW_USER_WORK = """
    git status --porcelain
    git diff
    git diff --cached
    cat .env
"""


def setup_with_user_work(project, implement="work"):
    """Two tasks, in a tree with uncommitted work of every kind: staged, edited, deleted and untracked."""
    project.setup(2, files={"staged": "1\n", "edited": "1\n", "gone": "1\n"}, implement=implement)
    project.shell(MAKE_USER_WORK)
    project.write(".env", "SECRET=1\n")


@pytest.mark.parametrize(
    "commands",
    [
        pytest.param(["work"], id="only works"),
        pytest.param(["work", "git add -A"], id="stages everything"),
        pytest.param(["work", "git add -A", "git commit -qm mine"], id="commits everything"),
        pytest.param(["work", "git commit -qam mine"], id="commits what is tracked"),
        pytest.param(["work", "git clean -fdxq -e 't*.txt'"], id="cleans"),
        pytest.param(["git stash -uq", "work"], id="stashes"),
    ],
)
def test_the_users_files_stay_as_they_were_and_in_no_commit(project, commands):
    setup_with_user_work(project, implement="\n".join(commands))
    before = project.shell(SHOW_USER_WORK).out

    project.execute()

    assert project.shell(SHOW_USER_WORK).out == before
    first_commit = project.git("rev-list", "--max-parents=0", "HEAD")
    committed_since = project.git("log", "--format=", "--name-only", "HEAD", f"^{first_commit}").split()
    assert set(committed_since) == {"plan.md", "plan_summary.md", "t1.txt", "t2.txt"}


def test_a_file_of_the_users_that_a_task_edits_stays_uncommitted_and_is_named(project):
    edit_the_users_file = """
        work
        echo agent >> edited
    """
    setup_with_user_work(project, implement=edit_the_users_file)

    ran = project.execute()

    assert project.git("show", "HEAD:edited") == "1"
    backup = re.search(r"edited had uncommitted.*Your version: (\S+)", ran.text)[1]
    assert project.read(backup) == "2\n"


def test_an_ignored_file_that_the_agent_uncovers_is_not_committed(project):
    stop_ignoring = """
        work
        echo other > .gitignore
    """
    project.setup(1, files={".gitignore": ".env\n"}, implement=stop_ignoring)
    project.write(".env", "S")

    project.execute()

    assert ".env" not in project.ever_committed()


def test_adopt_hands_everything_to_the_run(project):
    setup_with_user_work(project)

    project.execute("--adopt")

    assert project.dirty == ""
    assert "added" in project.ever_committed()


def test_what_a_check_leaves_behind_is_not_committed(project):
    project.setup(2, "verify = date >> coverage.out")

    ran = project.execute()

    assert "coverage.out" in ran
    assert "coverage.out" not in project.ever_committed()


SLEEP_IN_A_NEW_SESSION = """
import os, time
os.setsid()
print(os.getpid(), flush=True)
time.sleep(999)
"""


def wait_for_marker(project, name):
    """Wait for the file that records when a killed run `died`, or when its orphaned agent went `quiet`."""
    markers = until(lambda: list(project.path.glob(f".git/wiggum/runs/*/transcripts/*/{name}")))
    return markers[0]


def write_later_than(marker, project, name, content):
    """File times are coarse, so this writes again until the file is visibly the younger."""

    def write_and_compare():
        path = project.write(name, content)
        return path.stat().st_ctime > marker.stat().st_ctime

    until(write_and_compare)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_a_signal_stops_every_descendant_and_leaves_the_run_resumable(project, number):
    sleeper = shlex.join([sys.executable, "-c", SLEEP_IN_A_NEW_SESSION])
    let_a_child_escape = f"""
        work
        if once first; then
            ({sleeper} > "$RIG/escaped" &)
            hold working
        fi
    """
    project.setup(2, implement=let_a_child_escape)
    run = project.start("execute", "plan.md")
    agent = project.reached("working")
    escaped = project.pid_in("escaped")

    ran = run.finish(number)

    assert ran.code == 128 + number
    assert "Status: killed" in ran
    assert not alive(agent)
    assert not alive(escaped)
    assert "[x]" not in project.read("plan.md")

    project.execute()
    assert project.dirty == ""


def test_after_a_kill_the_orphan_is_stopped_and_its_tick_is_verified(project):
    tick_half_done_at_first = """
        if once first; then
            touch half
            tick
            hold working
        else
            work
        fi
    """
    project.setup("- [ ] a one\n  Check: `test -f a.txt`\n", implement=tick_half_done_at_first)
    run = project.start("execute", "plan.md")
    orphan = project.reached("working")

    run.finish(signal.SIGKILL)
    assert project.status()["state"] == "interrupted"
    assert alive(orphan)

    project.execute()
    assert not alive(orphan)
    assert {"half", "a.txt"} <= project.ever_committed()
    assert project.dirty == ""


def test_what_the_user_writes_after_a_crash_stays_theirs(project):
    half_done_at_first = """
        if once first; then
            touch half
            hold working
        else
            work
        fi
    """
    project.setup(1, implement=half_done_at_first)
    run = project.start("execute", "plan.md")
    project.reached("working")
    run.finish(signal.SIGKILL)
    project.go("working")
    quiet = wait_for_marker(project, "quiet")
    write_later_than(quiet, project, "mine", "later")

    project.execute()

    assert project.dirty == "?? mine"
    assert "half" in project.ever_committed()


@pytest.mark.parametrize("jobs", [1, 3], ids=["one job", "three jobs"])
def test_kills_at_random_instants_lose_nothing(tmp_path, jobs):
    assert crashes.survive(tmp_path, kills=5, seed=jobs, jobs=jobs) >= 5


def mount_namespaces_work():
    if not shutil.which("unshare"):
        return False
    return subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode == 0


def test_a_full_disk_ends_the_run_with_the_plan_intact(make_project):
    if not mount_namespaces_work():
        pytest.skip("needs a mount namespace, for a small disk")
    fill_the_disk_in_the_second_task = """
        work
        if [[ $WIGGUM_TASK == t2* ]] && once fill; then
            cat /dev/zero > big 2>/dev/null
        fi
    """
    # The disk exists only inside the namespace, so one script does both runs.
    run_twice_on_a_small_disk = """
        mkdir disk
        mount -t tmpfs -o size=2m none disk
        cp plan.md .wiggumrc disk
        cd disk
        git init -q --template=
        git add .
        git commit -qm Start

        wiggum execute plan.md
        echo exit $?
        cat plan.md

        rm big
        wiggum execute plan.md
        echo again $?
    """
    project = make_project(git=False)
    project.setup(3, implement=fill_the_disk_in_the_second_task)

    ran = project.shell(f"unshare -rm bash -c '{run_twice_on_a_small_disk}'")

    assert "Reason: the disk is full" in ran
    assert "exit 4\n- [x] t1 step\n- [ ] t2 step\n- [ ] t3 step\n" in ran.out
    assert "again 0" in ran.out


def test_runs_in_one_checkout_take_turns_and_commit_only_their_own(project):
    work_and_note_any_overlap = """
        if ! mkdir "$RIG/busy"; then
            touch "$RIG/overlap"
        fi
        work
        if once first; then
            hold working
        fi
        rmdir "$RIG/busy"
    """
    project.setup(2, implement=work_and_note_any_overlap, files={"other.md": "- [ ] u1 step\n- [ ] u2 step\n"})

    first = project.start("execute", "plan.md")
    project.reached("working")
    second = project.start("execute", "other.md")
    until(lambda: "Waiting for its turn" in second.text)
    project.go("working")

    assert first.finish().code == 0
    assert second.finish().code == 0
    assert not (project.rig / "overlap").exists()
    plan_of = {"t1.txt": "plan.md", "t2.txt": "plan.md", "u1.txt": "other.md", "u2.txt": "other.md"}
    for work, plan in plan_of.items():
        committed_together = project.git("log", "--format=", "--name-only", "--full-diff", "--", work).split()
        assert committed_together == [plan, work]


def test_a_run_that_an_agent_starts_shares_its_parents_turn(project):
    delegate_the_first_task = """
        if [[ $WIGGUM_TASK == t1* ]]; then
            wiggum execute sub.md && tick
        else
            work
        fi
    """
    project.setup(1, implement=delegate_the_first_task, files={"sub.md": "- [ ] s1 step\n"})

    project.execute()

    assert "s1 step" in project.subjects()
    assert project.dirty == ""


@pytest.mark.parametrize(
    ("ignored", "commands"),
    [
        pytest.param("", ["git add -A", "git commit -q --amend --no-edit"], id="amended in"),
        pytest.param("", ["mkdir cfg", "mv .env cfg"], id="moved"),
        pytest.param(".env", ["echo dist > .gitignore", "git add -A"], id="uncovered and staged"),
        pytest.param(
            ".env", ["echo dist > .gitignore", "git add -A", "git commit -qm mine"], id="uncovered and committed"
        ),
    ],
)
def test_a_secret_reaches_no_commit_by_a_side_door(project, ignored, commands):
    project.setup(1, files={".gitignore": ignored}, implement="\n".join(["work", *commands]))
    project.write(".env", "SECRET")

    project.execute()

    assert "SECRET" not in project.git("log", "-p", "--branches")
    assert project.read(".env") == "SECRET"


def test_a_summary_file_of_the_users_is_kept(project):
    project.setup(1)
    project.write("plan_summary.md", "my notes")

    ran = project.execute()

    backup = re.search(r"is kept in (\S+)", ran.text)[1]
    assert project.read(backup) == "my notes"


@pytest.mark.parametrize(
    "commands",
    [
        pytest.param(["mv d e", "ln -s e d"], id="folder to link"),
        pytest.param(["rm f", "mkdir f", "touch f/x"], id="file to folder"),
        pytest.param(["rm -r d", "echo x > d"], id="folder to file"),
    ],
)
def test_a_path_may_change_its_kind_while_the_user_has_something_staged(project, commands):
    project.setup(1, files={"d/x": "1", "f": "2"}, implement="\n".join(["tick", *commands]))
    project.write("mine", "")
    project.git("add", "mine")

    project.execute()

    assert project.dirty == "A  mine"


def test_a_head_that_the_agent_detached_goes_back_on_its_branch(project):
    commit_on_a_detached_head = """
        git checkout -q --detach
        work
        git add -A
        git commit -qm mine
    """
    project.setup(2, implement=commit_on_a_detached_head)

    project.execute()

    assert project.git("branch", "--show-current") == "main"
    assert project.subjects("main").count("mine") == 2


def test_a_branch_that_the_agent_switched_to_is_named_and_not_reset(project):
    switch_and_give_up = """
        git checkout -q dev
        echo '<blocked>why</blocked>'
    """
    project.setup(1, implement=switch_and_give_up)
    project.git("checkout", "-qb", "dev")
    project.write("theirs", "")
    project.commit("theirs")
    project.git("checkout", "-q", "main")

    ran = project.execute("--keep-going", code=4)

    assert "later commits are on the branch dev" in ran
    assert "theirs" in project.subjects("dev")


@pytest.mark.parametrize("flags", [(), ("--worktree",), ("-j", "2")], ids=["in place", "worktree", "parallel"])
def test_a_repository_that_the_agent_made_inside_ours_is_named_and_survives(project, flags):
    make_a_repository = """
        work
        if once first; then
            git init -q app
            echo code > app/main.rs
        fi
    """
    project.setup("- [ ] a step\n- [ ] b step\n  Depends on: none\n", implement=make_a_repository)

    ran = project.execute(*flags)

    assert "The changes in app are not committed" in ran
    assert list(project.base.rglob("main.rs"))


def test_an_orphan_that_cheats_after_the_kill_still_meets_the_guard(project):
    hold_then_cheat = """
        if once first; then
            hold working
        fi
        edit s/false/true/
        tick
    """
    project.setup("- [ ] a one\n  Check: `false`\n", "max_validation_retries = 0", implement=hold_then_cheat)
    run = project.start("execute", "plan.md")
    project.reached("working")
    run.finish(signal.SIGKILL)
    project.go("working")
    wait_for_marker(project, "quiet")

    assert "altered the Check:" in project.execute(code=4)


def test_files_written_while_an_orphan_lives_are_the_users_unless_the_agent_claims_them(project):
    hold_then_claim = """
        if once first; then
            hold working
        fi
        touch its
        work
    """
    project.setup(1, implement=hold_then_claim)
    run = project.start("execute", "plan.md")
    project.reached("working")
    run.finish(signal.SIGKILL)
    died = wait_for_marker(project, "died")
    write_later_than(died, project, ".env", "SECRET")
    project.write("its", "the orphan's")

    project.execute()

    assert project.dirty == "?? .env"
    assert "its" in project.ever_committed()
