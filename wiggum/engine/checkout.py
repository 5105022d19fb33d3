"""One work tree: whose each uncommitted file is, and committing only the run's."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.engine.scan import MISSING, Scan, Scanner
from wiggum.engine.vault import Vault
from wiggum.runs import place
from wiggum.system import family, files, git, repo
from wiggum.system.output import one_line

AGENT, CHECK, USER = "agent", "check", "user"


class Red(NamedTuple):
    """A reason that work cannot stand."""

    what: str
    output: str
    kind: str = "check"  # or hook, review, merge, or stuck for what no fix call can help


def git_for(run: Run, folder: str) -> git.Git | None:
    found = repo.find(folder)
    return git.Git(found, family.marking(f"{run.id}.git")) if found else None


def some(paths: Iterable[str], most: int = 8) -> str:
    names = sorted(paths)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


class Checkout:
    def __init__(self, run: Run, cwd: str, name: str, books: Iterable[str], sidecars: set[str]) -> None:
        self.run, self.cwd, self.name = run, cwd, name
        self.git = git_for(run, cwd)
        self.root = self.git.repo.root if self.git else cwd
        self.scanner = Scanner(self.root, self.git, sidecars)
        self.vault = Vault(place.kept(run.cwd))
        self.books = {self.relative(path) for path in books}  # The plan and summary: the run's, and never a change.
        self.own: set[str] = set()
        self.yours: set[str] = set()  # the user's
        self.byproducts: set[str] = set()  # untracked files that checks made
        self.version = 0  # goes up whenever the content changes
        self.scan = self.start = Scan("", {}, 0)  # the latest look, and the one from before the work in hand
        self._recorded: tuple[set[str], str] | None = None

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    def full(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    @property
    def commits(self) -> bool:
        return self.git is not None and not self.run.settings.skip_commit

    @property
    def unproven(self) -> bool:
        """Whether there is work in hand, uncommitted or in the agent's own commits."""
        return self.commits and (bool(self.own) or self.scan.head != self.start.head)

    def open(self, own: set[str], adopt: bool) -> None:
        """Take the first look. All that is uncommitted, and not in `own`, is the user's."""
        self.scan = self.scanner.scan()
        self.own = (set(self.scan.files) if adopt and self.git else own) - self.books
        self.absorb(USER, self.scan)
        made = {path for path in self.own if self.scan.files[path].new}
        self.start = self.scan._replace(files={path: it for path, it in self.scan.files.items() if path not in made})

    def absorb(self, by: str, after: Scan | None = None) -> set[str]:
        """Look again, and put what changed down to `by`. Returns the changed paths."""
        before, after = self.scan, after or self.scanner.scan()
        changed = self.scanner.changed(before, after) - self.books
        fresh = {path for path in changed - self.own - self.yours if path in after.files}
        untracked = {path for path in fresh if self.git and after.files[path].staged == git.UNTRACKED}
        if by == USER:
            self.yours |= after.files.keys() - self.own - self.books - self.byproducts if self.git else set()
            self.start = after if before.head != after.head or not self.own else self.start
        else:
            leftovers = untracked if by == CHECK else {path for path in untracked if os.path.isdir(self.full(path))}
            leftovers -= {path for path in leftovers if os.path.islink(self.full(path))}
            self.yours |= self._uncovered(untracked, changed, before) if by == AGENT else set()
            self._note_edits(changed & self.yours & before.files.keys() if by == AGENT else (), before)
            self.byproducts = (self.byproducts - changed) | leftovers
            self.own |= fresh - leftovers - self.yours
        for group in (self.own, self.yours, self.byproducts):
            group.intersection_update(after.files)
        self.version += bool(changed)
        self.scan = after
        for path in self.yours:
            self.vault.keep(self.full(path), after.files[path].digest)
        self.record()
        return changed

    def _uncovered(self, untracked: set[str], changed: set[str], before: Scan) -> set[str]:
        """The user's ignored files, such as .env, that an edit to .gitignore has brought into view."""
        if not any(os.path.basename(path) == ".gitignore" for path in changed):
            return set()
        moved = {os.path.basename(path) for path in changed if not os.path.lexists(self.full(path))}
        older = (path for path in untracked if (files.changed_at(self.full(path)) or 0) < before.at - 0.02)
        return {path for path in older if path not in before.files and os.path.basename(path) not in moved}

    def _note_edits(self, paths: Iterable[str], before: Scan) -> None:
        for path in sorted(paths):
            lead = f"{path} had uncommitted changes of yours and the run edited it, so it stays uncommitted."
            if not any(remark.startswith(lead) for remark in self.run.remarks):
                copy = self.vault.path(path, before.files[path].digest)
                self.run.remark(lead + f" Your version: {files.shown(copy)}" * os.path.lexists(copy))

    def record(self) -> None:
        now = (set(self.own), self.scan.head if self.own else "")
        if self.git and now != self._recorded:
            self._recorded = now
            self.run.emit("own", checkout=self.name, paths=sorted(self.own), head=self.scan.head)

    def commit(self, message: str, step: str, only: Collection[str] | None = None) -> Red | None:
        """Commit the run's files, or `only` these, as they are on disk. Hooks run, and may refuse."""
        if not self.git or not self.commits:
            return None
        paths = sorted(self.own | self.books if only is None else only)
        paths = [path for path in paths if path in self.scan.files]
        if not paths:
            return None
        self.git.stage(paths)
        real = [path for path in paths if self.scan.files[path].digest != MISSING or not self.scan.files[path].new]
        message = message[:8000].encode("utf-8", "replace").decode()
        argv, stdin = [*git.ARGV, "commit", "--quiet", "--message", message], b""
        others = self.scan.files.keys() - paths
        if any(self.scan.files[path].staged not in ("", git.UNTRACKED) for path in others):
            argv += ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"]
            stdin = git.nul_joined(git.literal(real))
        before = self.scan.head
        ran = self.run.command(argv, "git commit", self.root, {"GIT_REFLOG_ACTION": "wiggum"}, stdin, role="git")
        if ran.code:
            return self._refused(ran.code, ran.output, paths)
        if self.git.has_hooks():  # One may have changed files.
            self.absorb(AGENT)
        else:
            self.scan = Scan(self.git.resolve("HEAD"), {path: self.scan.files[path] for path in others}, self.scan.at)
            self.own &= others
            self.record()
        if self.scan.head != before:
            self.run.emit("commit", step=step, sha=self.scan.head, subject=one_line(message.split("\n")[0]))
        return None

    def _refused(self, code: int, output: str, paths: list[str]) -> Red | None:
        assert self.git
        pending = set(
            self.git.records("diff-index", "--cached", "--name-only", "-z", self.git.or_empty(self.scan.head))
        )
        committed = self.git.listing(self.scan.head, set(paths))
        self.git.set_index({path: committed.get(path) for path in paths})
        self.absorb(AGENT)
        if not pending.intersection(paths):  # There was nothing to commit, as with edits inside a submodule.
            self.yours |= self.own.intersection(paths)
            self.own -= self.yours
            return None
        if code == 128:
            raise Failed(f"git commit failed: {one_line(output, 400)}", "Put that right, then run the same command.")
        return Red("the git commit hook", output, "hook")

    def accept(self) -> None:
        """The work in hand is proven."""
        self.start = self.scan
