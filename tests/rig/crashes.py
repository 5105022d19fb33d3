"""KILL a run at random instants, rerun it to the end, and check that nothing was lost or falsely claimed."""

import contextlib
import os
import random
import signal
import subprocess
import time
from typing import NamedTuple

from rig.project import Project
from wiggum.runs import journal
from wiggum.system import family, proctable

TASKS = 5
_NAMES = [f"t{number}" for number in range(TASKS)]
_STARTS_PER_PROJECT = 4

_MOMENTS_IN_A_SWAP = 0.02  # A kill that is aimed at a swap comes within so many seconds of its start.

# Each task's first attempt ticks the box over work that fails its check. It also adds a test and edits an old one, so
# that the code and the tests are both swapped.
LIAR = """
    name=${WIGGUM_TASK%% *}
    echo "grep -q right $name.txt" > "tests/test_$name.sh"
    echo "# $name is done" > "tests/old_$name.sh"
    if once "$name"; then
        echo wrong > "$name.txt"
    else
        echo right > "$name.txt"
    fi
    tick
"""
FIXER = 'echo right > "${WIGGUM_TASK%% *}.txt"'


class Kills(NamedTuple):
    landed: int = 0
    in_swaps: int = 0


_MAKE_USER_WORK = """
    echo 2 > staged
    git add staged
    echo 2 > edited
    echo SECRET > .env
"""
_SHOW_USER_WORK = """
    git status --porcelain
    git diff
    git diff --cached
    cat .env
"""


def _make_project(folder):
    plan = ""
    for name in _NAMES:
        plan += f"- [ ] {name} step\n  Depends on: none\n  Check: `sh tests/test_{name}.sh`\n"
    project = Project(folder)
    files = {f"tests/old_{name}.sh": "true\n" for name in _NAMES}
    files.update(staged="1", edited="1")
    project.setup(plan, "verify = true", implement=LIAR, fix=FIXER, files=files)
    project.shell(_MAKE_USER_WORK)
    return project


def _kill(run, with_children):
    """With its children, as when the power goes. Otherwise they live on as orphans."""
    os.kill(run.pid, signal.SIGSTOP)
    if with_children:
        trees = family.trees([run.pid], proctable.table())
        for process in trees.get(run.pid, []):
            family.send(process, signal.SIGKILL)
    run.finish(signal.SIGKILL)


def _is_in_a_swap(project):
    """The run's copy has one place for the note, and each worker's has another."""
    return any(os.path.exists(os.path.join(top, ".git/wiggum/swap/paths.json")) for top in _copies(project))


def _copies(project):
    """One may go while it is being looked at, which os.walk allows for."""
    for top, folders, _ in os.walk(project.home / ".wiggum"):
        if ".git" in folders:
            folders.clear()
            yield top


def _wait_for_a_swap(project, run):
    while run.process.poll() is None and not _is_in_a_swap(project):
        time.sleep(0.001)


def _kill_after(run, seconds, chance):
    """Returns whether the run lived long enough to be killed. If not, it must have completed."""
    try:
        run.process.wait(seconds)
    except subprocess.TimeoutExpired:
        _kill(run, with_children=chance.random() < 0.5)
        return True
    assert run.finish().code == 0, run.text
    return False


def _assert_state_is_readable(project):
    state = journal.load(project.place().journal)[0]
    assert state.damaged == 0
    project.status()  # It asserts that the command succeeds.


def _assert_each_task_landed_once(project):
    for name in _NAMES:
        assert project.git("show", f"HEAD:{name}.txt") == "right"
        commits = project.git("log", "--format=%h", "--", f"{name}.txt").split()
        assert len(commits) == 1, f"{name} was committed twice"
        assert project.git("show", f"HEAD:tests/test_{name}.sh") == f"grep -q right {name}.txt"
        assert project.git("show", f"HEAD:tests/old_{name}.sh") == f"# {name} is done"


def _assert_no_commit_has_a_false_tick(project):
    for commit in project.git("rev-list", "HEAD").split():
        plan = project.git("show", f"{commit}:plan.md")
        ticked = [line.split()[2] for line in plan.split("\n") if "[x]" in line]
        for name in ticked:
            assert project.git("show", f"{commit}:{name}.txt") == "right"


def _assert_user_work_is_untouched(project, before):
    assert project.shell(_SHOW_USER_WORK).out == before
    assert ".env" not in project.ever_committed()
    assert project.git("show", "HEAD:staged") == "1"


def _assert_no_branch_or_copy_is_left(project):
    assert project.git("branch", "--list", "wiggum/*") == ""
    assert project.git("for-each-ref", "refs/wiggum/copies") == ""
    assert list(_copies(project)) == []


def _crash_then_finish(project, args, whole_run_seconds, chance, kills):
    """Every other kill is aimed at the next swap. Returns `kills` with those added that landed on a live run."""
    user_work = project.shell(_SHOW_USER_WORK).out
    for start in range(_STARTS_PER_PROJECT):
        began_in_a_swap = _is_in_a_swap(project)
        run = project.start(*args)
        if start % 2 == 0 and not began_in_a_swap:
            _wait_for_a_swap(project, run)
            seconds = chance.uniform(0, _MOMENTS_IN_A_SWAP)
        else:
            seconds = chance.uniform(0.1, 0.7) * whole_run_seconds
        if _kill_after(run, seconds, chance):
            is_in_a_new_swap = _is_in_a_swap(project) and not began_in_a_swap
            kills = Kills(kills.landed + 1, kills.in_swaps + is_in_a_new_swap)
        _assert_state_is_readable(project)

    project.ok(*args)

    _assert_user_work_is_untouched(project, user_work)
    _assert_each_task_landed_once(project)
    _assert_no_commit_has_a_false_tick(project)
    _assert_no_branch_or_copy_is_left(project)
    assert project.status()["proof"] == f"{TASKS} proven"
    return kills


def survive(folder, wanted, seed, jobs=1):
    """Go on until the wanted numbers of kills have landed on a live run. Returns how many did."""
    chance = random.Random(seed)
    args = ("execute", "plan.md", "--jobs", str(jobs))

    began = time.monotonic()
    _make_project(folder / "timing").ok(*args)
    whole_run_seconds = time.monotonic() - began

    kills = Kills()
    for number in range(10 * wanted.landed):
        if kills.landed >= wanted.landed and kills.in_swaps >= wanted.in_swaps:
            break
        with contextlib.closing(_make_project(folder / str(number))) as project:
            kills = _crash_then_finish(project, args, whole_run_seconds, chance, kills)
    return kills
