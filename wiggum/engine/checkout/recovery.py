"""Cleaning up after a run that died, and telling its work from what the user did afterwards."""

from __future__ import annotations

import glob
import os
from typing import NamedTuple

from wiggum.engine.checkout import backups, history
from wiggum.engine.checkout.checkout import Checkout, git_for
from wiggum.engine.children import git_mark
from wiggum.engine.run import Run
from wiggum.system import family, files, proctable, repo, signals

GIT_PATIENCE = 10  # The dead run's last git command has this many seconds to finish.


class EarlierWork(NamedTuple):
    """What earlier runs of a plan left in a checkout, unproven."""

    paths: frozenset[str] = frozenset()
    base: str | None = None  # The agent's own commits lie on top of this one.
    doubtful: frozenset[str] = frozenset()


def landing_note(run: Run) -> str:
    """The merge queue keeps this file for as long as it is moving the user's branch."""
    return os.path.join(run.place.home, "landing.json")


def stop_orphans(run: Run) -> None:
    """Stop what a dead run left running, but not its detached jobs, and let its last git command finish."""
    previous = run.recorder.previous
    ended_by_itself = previous.end and not previous.end.get("abrupt")
    if not previous.start or ended_by_itself:
        return
    dead = previous.start["run"]
    signals.wait_briefly(lambda: not family.members(lambda mark: mark == git_mark(dead)), GIT_PATIENCE)
    stopped = family.stop(family.of_run(dead, spared=previous.jobs))
    news = "The last run died without an ending."
    if stopped:
        news += f" Stopped {len(stopped)} process(es) that it left."
    run.recorder.say(news)
    found = repo.find(run.cwd)
    if found:
        _remove_stale_locks(run, found, since=previous.start["t"] - 1)
        _undo_half_a_landing(run)


def _remove_stale_locks(run: Run, found: repo.Repo, since: float) -> None:
    """A git that was killed leaves lock files. One that is older than every live git here has no owner."""
    common = glob.escape(found.common_dir)
    locks = [
        *glob.glob(f"{common}/*.lock"),
        *glob.glob(f"{common}/worktrees/*/*.lock"),
        *glob.glob(f"{common}/refs/**/*.lock", recursive=True),
    ]
    checkouts = [os.path.dirname(found.common_dir), found.root, *found.worktrees()]
    for lock in locks:
        made = files.changed_at(lock) or 0
        if made < since or _a_git_is_at_work(checkouts, started_by=made + 0.1):
            continue
        if files.changed_at(lock) == made:  # Otherwise a new git has taken the lock meanwhile.
            files.remove(lock)
            run.recorder.say(f"Removed {files.shown(lock)}, which its git left behind.")


def _a_git_is_at_work(checkouts: list[str], started_by: float) -> bool:
    for process in proctable.table().values():
        if process.name != "git" or process.started > started_by:
            continue
        folder = proctable.working_directory(process.pid)
        if not folder or any(files.inside(folder, checkout) for checkout in checkouts):
            return True
    return False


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
    """The work in hand as the journal has it, less any paths that someone has committed since."""
    git = checkout.git
    record = checkout.run.recorder.state.own.get(checkout.name)
    if not git or not record or has_vanished(checkout, record["head"]):
        return EarlierWork()
    if not record["paths"] and record["base"] == record["head"]:
        return EarlierWork()
    head = git.resolve("HEAD")
    paths = frozenset(record["paths"])
    if head == record["head"]:
        return EarlierWork(paths, record["base"])
    still_holds_the_agents_commits = record["base"] != record["head"] and git.contains(head, record["head"])
    base = record["base"] if still_holds_the_agents_commits else None
    return EarlierWork(paths.difference(git.changed(record["head"], head)), base)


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
    if not history.between(git, checkout.base, checkout.head).own:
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
