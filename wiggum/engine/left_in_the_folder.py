"""What earlier runs of a plan have left in the user's folder, as under `--in-place` or `--no-commit`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from wiggum.engine.checkout import head
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.children import transcripts_folder
from wiggum.engine.delivery.folder import record_as_the_runs
from wiggum.engine.ending import Failed
from wiggum.engine.proof.guard import DeadRun
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.system import exit_time, files, repo, secrets
from wiggum.system.git import UNTRACKED
from wiggum.system.output import listed


def work(folder: Checkout) -> set[str]:
    """The uncommitted files there that are the run's. With `--adopt`, that is all that could land."""
    record = folder.run.recorder.state.own.get("")
    adopts = folder.run.settings.adopt
    if not folder.git or not (adopts or (record and record["paths"])):
        return set()
    uncommitted = {path: file for path, file in folder.scanner.scan().files.items() if path not in folder.bookkeeping}
    if adopts:
        return {path for path, file in uncommitted.items() if not (file.new and _could_never_land(folder, path))}
    assert record
    left = uncommitted.keys() & record["paths"]
    edited = {path for path in left if record.get("digests", {}).get(path) not in (None, uncommitted[path].digest)}
    if edited:
        folder.run.recorder.remark(
            f"You changed what the last run left in {listed(edited)}, so that is yours now, and stays "
            "uncommitted. --adopt would hand it to the run."
        )
    return left - edited


def _could_never_land(folder: Checkout, path: str) -> bool:
    return secrets.is_a_file_of_secrets(path) or folder.scanner.is_folder(path)


def finish_for_the_dead(workspace: Workspace, swapped_back: list[str]) -> dict[str, str]:
    """If a run died in the folder, do what its guard would have done, and put its work on record.

    Its unproven ticks are opened. Returns each plan's text as it was with them, by path.
    """
    checkout = workspace.checkout
    guard = workspace.guard
    dead = guard.restore_from_note()
    if dead is None:
        return {}
    by_user = _after_the_death(checkout, dead, swapped_back)
    for plan_file in workspace.plan_files:
        with contextlib.suppress(UserError):  # With no copy of the plan, the verdict still runs every Check.
            plan_file.restore_from_copy()
    if not checkout.git or not checkout.head or checkout.git.resolve(checkout.head + "^{commit}"):
        _enforce(workspace, dead, by_user)
    claimed = {}
    for plan_file in workspace.plan_files:
        plan_file.refresh()
        claimed[plan_file.path] = plan_file.plan.text
        plan_file.reopen(plan_file.claims)
    guard.remove_note()
    if any(guard.protection.is_settings_file(path) for path in guard.restored):
        raise Failed("the dead run's agent had changed the settings that this run read. They are restored")
    return claimed


def _enforce(workspace: Workspace, dead: DeadRun, by_user: Callable[[str], bool]) -> None:
    checkout = workspace.checkout
    git = checkout.git
    known = checkout.ownership.run_files | work(checkout)
    if git and not dead.shared_the_folder:
        log = os.path.join(git.repo.git_dir, "reftable/tables.list" if git.repo.uses_reftable else "logs/HEAD")
        has_moved = os.path.exists(log) and not by_user(log) and head.put_back(checkout, git, checkout.scanner.scan())
        if has_moved or not by_user(os.path.join(git.repo.git_dir, "index")):
            lent = checkout.ownership.lent
            git.unstage(git.resolve("HEAD"), [path for path in lent if lent[path].staged in ("", UNTRACKED)])
    changed = workspace.guard.enforce(by_user) - workspace.guard.restored
    paths = checkout.ownership.run_files - set(filter(by_user, changed))
    if not dead.was_in_a_call:
        paths &= known
    record_as_the_runs(checkout, {path: checkout.scanner.digest(path) for path in paths}, checkout.head)


def _after_the_death(checkout: Checkout, dead: DeadRun, swapped_back: list[str]) -> Callable[[str], bool]:
    """Tells whether a path has changed since the run died. One that is gone is dated by its folder."""
    run = checkout.run
    death = exit_time.read(transcripts_folder(run.place.home, dead.id), dead.started, run.recorder.started)

    def has_changed(path: str) -> bool:
        full = checkout.full(path)
        nearest = next(place for place in repo.upwards(full) if os.path.lexists(place))
        changed = files.changed_at(nearest) or 0
        this_run_touched_the_folder = nearest != full and changed >= run.recorder.started - 1
        return changed > death and not this_run_touched_the_folder and path not in swapped_back

    return has_changed
