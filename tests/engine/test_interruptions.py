"""A run that a signal, a crash or a full disk cuts short can be run again, and has lost nothing."""

import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from rig import crashes
from rig.project import alive, until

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
    kills = crashes.survive(tmp_path, crashes.Kills(landed=5, in_swaps=2), seed=jobs, jobs=jobs)

    assert kills.landed >= 5
    assert kills.in_swaps >= 2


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
        cp -a $HOME disk/home
        export HOME=$PWD/disk/home
        mkdir disk/project
        mv disk/plan.md disk/.wiggumrc disk/project
        cd disk/project
        git init -q --template=
        git add .
        git commit -qm Start

        wiggum execute plan.md
        echo exit $?
        cat plan.md

        find $HOME -name big -delete
        wiggum execute plan.md
        echo again $?
        git ls-files t2.txt
    """
    project = make_project(git=False)
    project.setup(3, implement=fill_the_disk_in_the_second_task)

    ran = project.shell(f"unshare -rm bash -c '{run_twice_on_a_small_disk}'")

    assert "Reason: the disk is full" in ran
    assert "exit 4\n- [x] t1 step\n- [ ] t2 step\n- [ ] t3 step\n" in ran.out
    assert "again 0\nt2.txt\n" in ran.out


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


@pytest.mark.parametrize("flags", [(), ("--in-place",)], ids=["in a copy", "in place"])
def test_what_the_user_saves_after_a_crash_is_theirs_and_the_rest_is_taken_up(project, flags):
    project.setup(
        1, implement="if once first; then touch half; git add half; git commit -qm Half; hold working; fi; work"
    )
    run = project.start("execute", "plan.md", *flags)
    project.reached("working")
    run.finish(signal.SIGKILL)
    died = wait_for_marker(project, "died")
    write_later_than(died, project, "mine", "the user's")

    project.execute(*flags)

    assert project.dirty == "?? mine"
    assert project.git("log", "--format=%s", "half") == "t1 step"
