"""Cleaning up after a run that died: its processes, its git's locks, and a delivery that it had begun."""

from __future__ import annotations

import glob
import os

from wiggum.engine.checkout import backups, plan_file
from wiggum.engine.checkout.checkout import git_for
from wiggum.engine.children import git_mark
from wiggum.engine.run import Run
from wiggum.plan import merge
from wiggum.system import family, files, git_state, repo, signals

GIT_PATIENCE = 10  # The dead run's last git command has this many seconds to finish.
_LOCKS = ("*.lock", "refs/**/*.lock", "reftable/*.lock", "worktrees/*/*.lock", "worktrees/*/reftable/*.lock")


def landing_note(home: str) -> str:
    """This file tells of a delivery that is under way, or that the user's folder does not have in full."""
    return os.path.join(home, "landing.json")


def stop_orphans(run: Run) -> None:
    """Stop what a dead run left running, but not its detached jobs, and let its last git command finish."""
    previous = run.recorder.previous
    ended_by_itself = previous.end and not previous.end.get("abrupt")
    if not previous.start or ended_by_itself:
        return
    dead = previous.start["run"]
    signals.wait_briefly(lambda: not run.children.processes.members(lambda mark: mark == git_mark(dead)), GIT_PATIENCE)
    stopped = run.children.processes.stop(family.of_run(dead, spared=previous.jobs))
    news = "The last run died without an ending."
    if stopped:
        news += f" Stopped {len(stopped)} process(es) that it left."
    run.recorder.say(news)
    for remark in previous.remarks:  # No ending has told these.
        run.recorder.remark(remark)
    found = repo.find(run.cwd)
    if found:
        _remove_stale_locks(run, found, since=previous.start["t"] - 1)
        _undo_half_a_landing(run)


def _remove_stale_locks(run: Run, found: repo.Repo, since: float) -> None:
    common = glob.escape(found.common_dir)
    for pattern in _LOCKS:
        for lock in glob.glob(f"{common}/{pattern}", recursive=True):
            if (files.changed_at(lock) or 0) >= since and git_state.is_abandoned(found, lock):
                files.remove(lock)
                run.recorder.say(f"Removed {files.shown(lock)}, which its git left behind.")


def _undo_half_a_landing(run: Run) -> None:
    """A fast-forward writes the files before it moves the branch. The work is still in its copy."""
    note = files.read_note(landing_note(run.place.home))
    if not note or not note.get("moving", True) or not os.path.isdir(note["root"]):
        return
    git = git_for(run, note["root"])
    if not git or git.resolve("HEAD") != note["base"]:
        return
    changed = set(git.changed(note["base"], note["commit"]))
    git.unstage(note["base"], changed.intersection(note["yours"]))
    for path in changed.intersection(note.get("plans", ())):
        _take_back_ticks(run, os.path.join(note["root"], path), *note["plans"][path])
    paths = changed.difference(note["yours"])
    on_disk = git.tree(note["base"], paths)
    for path in git.changed(on_disk, note["commit"]):
        if backups.content(os.path.join(note["root"], path)):  # It was not written yet, or has been edited since.
            paths.discard(path)
    git.restore(note["base"], paths)


def _take_back_ticks(run: Run, path: str, before: str, delivered: str) -> None:
    """In the user's plan, they would pass for the user's own. Any edit that they have made since stays."""
    if os.path.exists(path):
        theirs = plan_file.load(path, run.settings.skip_optional)
        undone = merge.carried(theirs.revised(delivered), theirs.revised(before), theirs)
        if undone.text != theirs.text:
            files.replace(path, undone.text)
