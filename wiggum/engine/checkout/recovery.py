"""Taking over from the last run of a plan, whether it ended or died."""

from __future__ import annotations

import glob
import math
import os

from wiggum.engine.checkout import backups, user_work
from wiggum.engine.checkout.checkout import git_for
from wiggum.engine.children import transcripts_folder
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.runs.events import Own
from wiggum.system import family, files, proctable, repo, signals, witness
from wiggum.system.git import Git
from wiggum.system.output import listed


def stop_orphans(run: Run) -> None:
    """Stop what a dead run left running, but not its detached jobs, and let its last git command finish."""
    dead = run.recorder.previous.run_id
    if not dead or (run.recorder.previous.end and not run.recorder.previous.end.get("abrupt")):
        return
    signals.linger(lambda: not family.members(f"{dead}.git".__eq__), 10)
    stopped = family.stop(family.of_run(dead, spared=run.recorder.previous.jobs))
    run.recorder.say(
        "The last run died without an ending." + f" Stopped {len(stopped)} process(es) that it left." * bool(stopped)
    )
    if git := git_for(run, run.cwd):
        _remove_stale_locks(run, git.repo)
        _undo_half_a_landing(run)


def landing_note(run: Run) -> str:
    return os.path.join(run.place.home, "landing.json")


def _undo_half_a_landing(run: Run) -> None:
    """A fast-forward writes the files before it moves the branch. The work is still in its worktree."""
    note = files.recall(landing_note(run))
    git = git_for(run, note["root"]) if note and os.path.isdir(note["root"]) else None
    if git and git.resolve("HEAD") == note["base"]:
        paths = set(git.changed(note["base"], note["commit"])).difference(note["yours"])
        others = git.changed(git.tree(note["base"], paths), note["commit"])  # not written yet, or edited since
        git.restore(note["base"], paths - {it for it in others if backups.content(os.path.join(note["root"], it))})


def _remove_stale_locks(run: Run, found: repo.Repo) -> None:
    """A git that was killed leaves lock files. One that is older than every live git here has no owner."""
    common = glob.escape(found.common_dir)
    locks = glob.glob(f"{common}/*.lock") + glob.glob(f"{common}/worktrees/*/*.lock")
    locks += glob.glob(f"{common}/refs/**/*.lock", recursive=True)
    homes = [os.path.dirname(found.common_dir), found.root, *found.worktrees()]

    def may_be_held(made: float) -> bool:
        older = (it for it in proctable.table().values() if it.name == "git" and it.started <= made)
        folders = (proctable.working_directory(it.pid) for it in older)
        return any(not folder or files.inside(folder, home) for folder in folders for home in homes)

    for lock in locks:
        made = files.changed_at(lock) or 0
        if (
            run.recorder.previous.start
            and made >= run.recorder.previous.start["t"] - 1
            and not may_be_held(made + 0.1)
            and files.changed_at(lock) == made
        ):
            files.remove(lock)
            run.recorder.say(f"Removed {files.shown(lock)}, which its git left behind.")


def resume(workspace: Workspace, adopt: bool, private: bool = False) -> bool:
    """Open the checkout, with the plan's uncommitted work as its own. Returns whether a run had died in it.

    Nobody else edits a `private` checkout.
    """
    run, checkout = workspace.run, workspace.checkout
    record = run.recorder.state.own.get(checkout.name)
    if recalled := workspace.guard.recall():
        own = _after_crash(workspace, *recalled, private)
        start, git = checkout.start.head, checkout.git
        ours = git and git.contains("HEAD", start) and not user_work.committed_by_others(git, start, checkout.scan.head)
        base = start if ours else None
    else:
        own, base = _recorded(checkout.git, record)
    checkout.open(own, adopt, base)
    if workspace.guard.rules.intersection(map(checkout.full, workspace.guard.restored)):
        raise Failed("the dead run's agent had changed the settings that this run read. They are restored")
    if checkout.own and checkout.git:
        run.recorder.say(f"Carrying on with uncommitted work: {listed(checkout.own)}")
    checkout.doubtful &= checkout.yours
    if checkout.doubtful:  # Its ticks may rest on these, so it does that task again.
        names = listed(checkout.doubtful)
        run.recorder.warn(
            f"these changed after the last run died, while its agent lived on, and count as yours: {names}"
        )
        workspace.guard.messages.append(
            f"If any of these is work for your task, touch it, so that it is committed: {names}"
        )
        workspace.reject()
    return bool(recalled)


def _recorded(git: Git | None, record: Own | None) -> tuple[set[str], str | None]:
    """The paths that the journal gives to the plan, less any that someone has committed since, and their base."""
    if not git or not record or (record["head"] and not git.resolve(record["head"] + "^{commit}")):
        return set(), None
    head = git.resolve("HEAD")
    committed = git.changed(record["head"], head) if record["paths"] else []
    return set(record["paths"]).difference(committed), record["base"] if record["head"] == head else None


def _after_crash(workspace: Workspace, dead: str, started: float, private: bool) -> set[str]:
    run, checkout = workspace.run, workspace.checkout
    death = (
        witness.Death(math.inf, math.inf)
        if private
        else witness.death(transcripts_folder(run.place.home, dead), started, run.recorder.started)
    )

    def later_than(moment: float, path: str) -> bool:
        """A file that is gone is dated by its folder."""
        changed = next(filter(None, map(files.changed_at, repo.upwards(path))))
        return changed > moment and (os.path.lexists(path) or changed < run.recorder.started - 1)

    for tracker in workspace.trackers:
        try:
            tracker.plan = tracker.proven = tracker.plan.revised(files.read_exact(tracker.copy) or tracker.plan.text)
        except UserError:
            continue  # With no copy, the verdict still runs every Check.
    earlier = set(checkout.own)
    if checkout.git and checkout.scan.head and not checkout.git.resolve(checkout.scan.head + "^{commit}"):
        return set()
    workspace.guard.enforce(by_user=lambda path: later_than(death.certain, path))
    late = {
        it for it in checkout.own - earlier - workspace.guard.restored if later_than(death.certain, checkout.full(it))
    }
    checkout.doubtful |= {it for it in late if not later_than(death.possible, checkout.full(it))}
    return checkout.own - late
