"""Cleaning up after a run that died, and telling its work from what the user did afterwards."""

from __future__ import annotations

import contextlib
import glob
import os
from typing import NamedTuple

from wiggum.engine.checkout import backups
from wiggum.engine.checkout.checkout import Checkout, Use, git_for
from wiggum.engine.checkout.history import Commits
from wiggum.engine.children import git_mark
from wiggum.engine.run import Run
from wiggum.system import family, files, git_state, repo, signals
from wiggum.system.output import listed

GIT_PATIENCE = 10  # The dead run's last git command has this many seconds to finish.
_LOCKS = ("*.lock", "refs/**/*.lock", "reftable/*.lock", "worktrees/*/*.lock", "worktrees/*/reftable/*.lock")


class EarlierWork(NamedTuple):
    """What earlier runs of a plan left in a checkout, unproven."""

    paths: frozenset[str] = frozenset()
    base: str | None = None  # The agent's own commits lie on top of this one.
    doubtful: frozenset[str] = frozenset()
    unexplained: frozenset[str] = frozenset()


def landing_note(run: Run) -> str:
    """The merge queue keeps this file for as long as it is moving the user's branch."""
    return os.path.join(run.place.home, "landing.json")


def closing_note(run: Run) -> str:
    """A run that leaves work in hand makes this file as it closes. It is empty, so that it fits on a full disk."""
    return os.path.join(run.place.home, "left-work")


def leave_closing_note(run: Run) -> None:
    with contextlib.suppress(OSError):  # The run must still close.
        files.replace(closing_note(run), "", durable=False)


def ending_was_lost(run: Run) -> bool:
    """Whether the last run closed, and yet its journal has no end. Its record of the work is then lacking too."""
    return os.path.exists(closing_note(run)) and not run.recorder.previous.end


def stop_orphans(run: Run) -> None:
    """Stop what a dead run left running, but not its detached jobs, and let its last git command finish."""
    previous = run.recorder.previous
    ended_by_itself = previous.end and not previous.end.get("abrupt")
    if not previous.start or ended_by_itself:
        return
    dead = previous.start["run"]
    signals.wait_briefly(lambda: not run.children.roll.members(lambda mark: mark == git_mark(dead)), GIT_PATIENCE)
    stopped = run.children.roll.stop(family.of_run(dead, spared=previous.jobs))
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
    """A fast-forward writes the files before it moves the branch. The work is still in its worktree."""
    note = files.read_note(landing_note(run))
    if not note or not os.path.isdir(note["root"]):
        return
    git = git_for(run, note["root"])
    if not git or git.resolve("HEAD") != note["base"]:
        return
    paths = set(git.changed(note["base"], note["commit"])).difference(note["yours"])
    on_disk = git.tree(note["base"], paths)
    for path in git.changed(on_disk, note["commit"]):
        if backups.content(os.path.join(note["root"], path)):  # It was not written yet, or has been edited since.
            paths.discard(path)
    git.restore(note["base"], paths)


def recorded_work(checkout: Checkout) -> EarlierWork:
    """The work in hand as the journal has it, less any paths that someone has changed or committed since."""
    git = checkout.git
    record = checkout.run.recorder.state.own.get(checkout.name)
    if not git or not record or has_vanished(checkout, record["head"]):
        return EarlierWork()
    digest = checkout.scanner.digest
    doubtful = frozenset(path for path, left_as in record.get("doubtful", {}).items() if digest(path) == left_as)
    if not record["paths"] and record["base"] == record["head"]:
        return EarlierWork(doubtful=doubtful)

    paths = frozenset(record["paths"])
    if checkout.use is Use.SHARED:
        edited = {path for path, left_as in record.get("digests", {}).items() if digest(path) != left_as}
        paths -= edited
        _remark_on_edits(checkout, edited)
    head = git.resolve("HEAD")
    if head == record["head"]:
        is_below = not record["base"] or git.contains(head, record["base"])
        return EarlierWork(paths, record["base"] if is_below else None, doubtful)
    still_holds_the_agents_commits = record["base"] != record["head"] and git.contains(head, record["head"])
    base = record["base"] if still_holds_the_agents_commits else None
    return EarlierWork(paths.difference(git.changed(record["head"], head)), base, doubtful)


def _remark_on_edits(checkout: Checkout, paths: set[str]) -> None:
    uncommitted = paths.intersection(checkout.scanner.scan().files) if paths else set()
    if uncommitted:
        checkout.run.recorder.remark(
            f"You changed what the last run left in {listed(uncommitted)}, so that is yours now, and stays "
            "uncommitted. --adopt would hand it to the run."
        )


def has_vanished(checkout: Checkout, commit: str) -> bool:
    """Whether git no longer has the commit, as after a rewrite and a clean-up."""
    git = checkout.git
    if not git or not commit:
        return False
    return not git.resolve(commit + "^{commit}")


def base_after_crash(checkout: Checkout) -> str | None:
    """Where the dead run's work began, if it has made any commits since."""
    git = checkout.git
    if not git or not git.contains("HEAD", checkout.base):
        return None
    if not Commits(git, checkout.base, checkout.head).work:
        return None
    return checkout.base


def changed_after(run: Run, full: str, moment: float) -> bool:
    """Whether the file changed after that moment. One that is gone is dated by its folder."""
    for place in repo.upwards(full):
        changed = files.changed_at(place)
        if not changed:
            continue
        this_run_touched_the_folder = place != full and changed >= run.recorder.started - 1
        return changed > moment and not this_run_touched_the_folder
    return False
