"""Which commits are the run's own. Only those are ever rewritten, and this is the only code that decides it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from wiggum.system.git import Git, since

REFLOG_SLACK = 200  # The reflog has entries for resets and checkouts too, so this many more are read.
_OUR_BRANCHES = ("wiggum/*", "wiggum-runs/*")
_ALSO_MAKE_A_COMMIT = ("Merge made by", "leave out files")


def branch_prefix(git: Git) -> str:
    """Git cannot have a branch `wiggum/x` beside one that is named `wiggum`."""
    return "wiggum-runs" if git.resolve("refs/heads/wiggum") else "wiggum"


def pin(git: Git, commit: str, kind: str = "kept") -> str:
    """Keep the commit under a ref of wiggum's, where git will not prune it. Returns the ref."""
    ref = f"refs/wiggum/{kind}/{commit[:12]}"
    git("update-ref", ref, commit)
    return ref


class Entry(NamedTuple):
    commit: str
    action: str
    is_the_runs: bool
    subject: str
    moment: str

    @property
    def made_its_commit(self) -> bool:
        """Otherwise HEAD went to a commit that was there already."""
        _, _, text = self.action.partition(": ")
        return bool(text) and (" ".join(self.subject.split()).startswith(text) or text.startswith(_ALSO_MAKE_A_COMMIT))


def reflog(git: Git, length: int = REFLOG_SLACK) -> list[Entry]:
    """The latest moves of HEAD, newest first. Another plan's run counts as somebody else."""
    entries = []
    log = git.attempt(
        "log", "--walk-reflogs", "--date=unix", "--format=%H%x00%gs%x00%s%x00%gd", f"-n{length}", "HEAD", "--"
    )
    for line in log.out.decode("utf-8", "replace").split("\n")[:-1]:
        commit, action, subject, moment = line.split("\0")
        author = re.split("[ :]", action)[0]
        is_the_runs = author in (git.reflog_action, "wiggum")  # Version 1 wrote the latter, for every plan.
        entries.append(Entry(commit, action, is_the_runs, subject, moment))
    return entries


def was_made_by_the_run(git: Git, commit: str) -> bool:
    return any(entry.commit == commit and entry.is_the_runs and entry.made_its_commit for entry in reflog(git))


class Commits:
    """The commits that `after` has and `before` lacks. A rebased copy of one that `before` has is not among them."""

    def __init__(self, git: Git, before: str, after: str) -> None:
        self._git = git
        self._range = ["--cherry-pick", "--right-only", f"{before}...{after}"] if before else [after]
        self.all = git("rev-list", *self._range, "--").split() if after and before != after else []

    @cached_property
    def _first_entries(self) -> dict[str, Entry]:
        if not self.all:
            return {}
        return {entry.commit: entry for entry in reflog(self._git, len(self.all) + REFLOG_SLACK)}

    @cached_property
    def _unshared(self) -> set[str]:
        """No other branch, tag or remote reaches these."""
        if not self.all:
            return set()
        _, branch = self._git.position()
        excluded = [f"--exclude={name}" for name in (branch, *_OUR_BRANCHES) if name]
        others = ["--not", *excluded, "--branches", "--tags", "--remotes"]
        return set(self._git("rev-list", *self._range, *others, "--").split())

    def was_made_by_the_run(self, commit: str) -> bool:
        entry = self._first_entries.get(commit)
        return entry is not None and entry.is_the_runs and entry.made_its_commit

    @cached_property
    def own(self) -> list[str]:
        """These may be rewritten."""
        return [commit for commit in self.all if self.was_made_by_the_run(commit) and commit in self._unshared]

    @cached_property
    def by_hand(self) -> list[str]:
        """Somebody else made or fetched these, in this checkout."""
        entries = self._first_entries
        return [commit for commit in self.all if commit in entries and not entries[commit].is_the_runs]

    @cached_property
    def work(self) -> list[str]:
        """The run must answer for these: its own, those that it has pushed, and those of doubtful origin."""
        by_hand = set(self.by_hand)
        candidates = [commit for commit in self.all if commit not in by_hand]
        return [commit for commit in candidates if self.was_made_by_the_run(commit) or commit in self._unshared]

    @property
    def has_another_runs(self) -> bool:
        """Whether the run of another plan made any. Within one call, that is a run which the agent started."""
        return any(self._first_entries[commit].action.startswith("wiggum@") for commit in self.by_hand)

    @property
    def are_all_own(self) -> bool:
        return len(self.own) == len(self.all)

    @property
    def are_all_work(self) -> bool:
        return len(self.work) == len(self.all)

    @cached_property
    def work_paths(self) -> set[str]:
        return self._git.touched_by(self.work)

    @cached_property
    def their_paths(self) -> set[str]:
        return self._git.touched_by(set(self.all).difference(self.work))

    @cached_property
    def by_hand_paths(self) -> set[str]:
        return self._git.touched_by(self.by_hand)


def may_take_back(git: Git, base: str, head: str) -> bool:
    """Whether the branch would lose only the run's own commits by going back to `base`."""
    if base == head:
        return True
    return (not base or git.contains(head, base)) and Commits(git, base, head).are_all_own


def leave_out(
    git: Git,
    base: str,
    head: str,
    paths: Collection[str],
    messages: Mapping[str, str] | None = None,
    if_shared: bool = False,
) -> bool:
    """Make the run's commits again, without their changes to `paths`, and with any new `messages`, by commit.

    Returns False if that would rewrite another's, or unless `if_shared`, one that another ref has too.
    """
    messages = messages or {}
    commits = Commits(git, base, head)
    copies: dict[str, str] = {}
    for line in git("rev-list", "--reverse", "--topo-order", "--parents", since(base, head), "--").splitlines():
        commit, *parents = line.split()
        new_parents = [copies.get(parent, parent) for parent in parents]
        has_the_paths = commit in commits.work and not git.touched_by([commit]).isdisjoint(paths)
        if has_the_paths or commit in messages or new_parents != parents:
            if commit not in commits.own and not (if_shared and commits.was_made_by_the_run(commit)):
                return False
            entries = _entries_without(git, commit, new_parents, paths)
            copies[commit] = git.copy_commit(commit, new_parents, entries, messages.get(commit, ""))
    for copy in copies.values():  # Each needs an entry in the reflog, to count as the run's own.
        git.move_head(copy, "leave out files", expected=head)
        head = copy
    return True


def _entries_without(git: Git, commit: str, parents: list[str], paths: Collection[str]) -> dict[str, str | None]:
    """Each path is as the first parent has it, unless a merge took it from another."""
    first = git.listing(parents[0], paths) if parents else {}
    entries: dict[str, str | None] = {path: first.get(path) for path in paths}
    for parent in parents[1:]:
        merged_in = git.listing(parent, paths).items() & git.listing(commit, paths).items()
        entries.update(merged_in)
    return entries
