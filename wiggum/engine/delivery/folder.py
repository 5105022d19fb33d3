"""Writing the work into the user's folder. If a change of theirs is in the way, nothing at all is written."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping

from wiggum.engine.checkout import aside, submodules
from wiggum.engine.checkout.checkout import Checkout
from wiggum.runs import events
from wiggum.system import copying, files, repo
from wiggum.system.git import literal
from wiggum.system.output import listed, one_line


def record_as_the_runs(folder: Checkout, digests: dict[str, str], head: str) -> None:
    """These uncommitted files of the user's folder are work of this plan's, for as long as they stay as they are."""
    recorder = folder.run.recorder
    known = recorder.state.own.get("")
    if folder.git and digests != (known.get("digests") if known and known["paths"] else {}):
        recorder.emit(events.Own(type="own", checkout="", paths=sorted(digests), base=head, head=head, digests=digests))


def _in_the_way(paths: Collection[str]) -> str:
    return f"your own changes to {listed(paths)} are in the way" if paths else ""


class Folder:
    def __init__(self, checkout: Checkout, handed: Collection[str]) -> None:
        """The `handed` files are uncommitted there, and are the run's."""
        assert checkout.git
        self.checkout = checkout
        self.git = checkout.git
        self._digest = checkout.scanner.digest
        self.handed: dict[str, str] = {}  # each with its digest, as the run last knew it
        self.take(handed)

    def take(self, paths: Collection[str]) -> None:
        self.handed = {path: self._digest(path) for path in paths}
        record_as_the_runs(self.checkout, self.handed.copy(), self.git.resolve("HEAD") if paths else "")

    @property
    def still_handed(self) -> set[str]:
        """The user has not changed these since."""
        return {path for path, digest in self.handed.items() if self._digest(path) == digest}

    def _handed_and_in(self, copy: Checkout) -> set[str]:
        """Those that wait on a branch are not in the copy's work."""
        paths = self.still_handed
        return paths - (aside.waiting_paths(copy.run, self.git) - copy.ownership.run_files) if paths else paths

    # With a commit.

    def follow(self, copy: Checkout, old: str, new: str, changes: Mapping[str, str]) -> str:
        """Take the index and the files from one commit to the other. Returns what is in the way, if anything is."""
        git = self.git
        old = git.or_empty(old)
        untracked = {path for path, how in changes.items() if how == "D" and self._is_still_in(copy, path)}
        ours = self._handed_and_in(copy) | self.still_handed.intersection(changes)
        strangers = self._strangers({path for path, how in changes.items() if how == "A"} - ours - copy.bookkeeping)
        if not (untracked or ours or strangers) and git.succeeds("read-tree", "-m", "-u", old, new):
            submodules.bring_up_to_date(git, old, new)
            return ""
        ours |= {path for path in changes if self._digest(path) == copy.scanner.digest(path)}
        only_in_the_index = untracked | copy.bookkeeping.intersection(changes)
        staged = (self._staged_against(old) & self._staged_against(new)).intersection(changes)
        theirs = (strangers - ours) | (staged - self.handed.keys() - copy.bookkeeping)
        obstacle = _in_the_way(theirs) or self._follow_except(ours | only_in_the_index, old, new)
        if not obstacle:
            git.unstage(new, only_in_the_index)
            self._keep_what_no_commit_has(ours - only_in_the_index, copy)
            git.restore(new, ours - only_in_the_index)
            self.take(self.still_handed - ours)
            submodules.bring_up_to_date(git, old, new)
        return obstacle

    def _staged_against(self, commit: str) -> set[str]:
        """The index may have the only version of an edit."""
        return set(self.git.records("diff-index", "--cached", "--name-only", "-z", commit))

    def _is_still_in(self, copy: Checkout, path: str) -> bool:
        """The work only stops tracking it. A folder, a link, or a name in another case may be there instead."""
        full = copy.full(path)
        folder = os.path.dirname(full)
        is_there = os.path.lexists(full) and not files.is_folder(full)
        return is_there and os.path.realpath(folder) == folder and files.as_on_disk(full) == full

    def _strangers(self, added: set[str]) -> set[str]:
        """The untracked files that stand where these are to go. Git would overwrite those that it ignores."""
        full = self.checkout.full
        above = {folder for path in added for folder in repo.upwards(os.path.dirname(path)) if folder}
        places = {path for path in added | above if os.path.lexists(full(path))}
        places -= {folder for folder in above if files.is_folder(full(folder))}
        found: set[str] = set()
        for path in places:
            found.update(self.git.records("ls-files", "--others", "-z", "--", *literal([path])))
        return found

    def _follow_except(self, paths: set[str], old: str, new: str) -> str:
        git = self.git
        as_they_were = git.listing(old, paths)
        rest = git.tree(new, entries={path: as_they_were.get(path) for path in paths})
        git.attempt("update-index", "-q", "--refresh")  # Otherwise a file that was only touched counts as changed.
        done = git.attempt("read-tree", "-m", "-u", old, rest)
        if done.code == 0:
            return ""
        theirs = {*git.status().entries, *git.hidden_files()}.intersection(git.changed(old, rest))
        return _in_the_way(theirs) or f"git refused: {one_line(os.fsdecode(done.err), 300)}"

    def _keep_what_no_commit_has(self, paths: Collection[str], copy: Checkout) -> None:
        for path in paths:
            if self._digest(path) != copy.scanner.digest(path):
                self._keep(path, is_deleted=not os.path.lexists(copy.full(path)))

    def _keep(self, path: str, is_deleted: bool) -> None:
        backups, full, digest = self.checkout.backups, self.checkout.full(path), self._digest(path)
        backups.keep(full, digest)
        if is_deleted and os.path.lexists(backups.path(full, digest)):
            kept = files.shown(backups.path(full, digest))
            self.checkout.run.recorder.remark(f"The work deleted {path}, which no commit has. It is kept as {kept}")

    # With no commit.

    def to_write(self, copy: Checkout) -> set[str]:
        """What no commit carries: the changes to lent files, and under `--no-commit` all the work."""
        paths = copy.ownership.edited if copy.gives_back else set()
        if not copy.makes_commits:
            paths |= copy.ownership.run_files | self._handed_and_in(copy)
        return {path for path in paths if copy.scanner.digest(path) != self._digest(path)}

    def write(self, copy: Checkout) -> str:
        """Returns what is in the way, if anything is."""
        ownership = copy.ownership
        lent = {path: ownership.lent[path].digest for path in ownership.edited}
        set_aside = self.still_handed - self._handed_and_in(copy)
        paths = self.to_write(copy)
        known = {**self.handed, **lent}
        theirs = {path for path in paths & known.keys() if self._digest(path) != known[path]}
        obstacle = _in_the_way(theirs | self._changed_by_the_user(paths - known.keys(), copy))
        if obstacle:
            return obstacle
        self._keep_what_no_commit_has(paths & lent.keys(), copy)
        for path in sorted(paths, key=lambda path: os.path.lexists(copy.full(path))):  # What is gone goes first.
            _write(copy.full(path), self.checkout.full(path))
        ownership.lend(lent)
        if not copy.makes_commits:
            self.take(ownership.run_files | set_aside)
        return ""

    def _changed_by_the_user(self, paths: set[str], copy: Checkout) -> set[str]:
        if not paths:
            return set()
        status = self.git.status()
        changed = {*status.entries, *self.git.hidden_files(), *self.git.changed(copy.base, status.head)}
        return (paths & changed) | self._strangers(paths - self.git.listing(copy.base, paths).keys())


def _write(source: str, target: str) -> None:
    """It is dated now, so that the user's next build notices it. A folder goes only if it is empty."""
    if files.is_folder(target):
        os.rmdir(target)
    copying.over(source, target)
    if os.path.lexists(target):
        os.utime(target, follow_symlinks=False)
