"""Which commits are the run's own. This is the only code that decides it."""

from __future__ import annotations

from functools import cached_property

from wiggum.system.git import Git, since

REFLOG_SLACK = 100  # The reflog has entries for resets and checkouts too, so this many more are read.


class Commits:
    """Some commits in a row, of which some are the run's own, and the rest are other people's."""

    def __init__(self, git: Git, own: list[str], theirs: list[str]) -> None:
        self._git = git
        self.own = own
        self.theirs = theirs

    @cached_property
    def own_paths(self) -> set[str]:
        return self._git.touched_by(self.own)

    @cached_property
    def their_paths(self) -> set[str]:
        return self._git.touched_by(self.theirs)


def between(git: Git, before: str, after: str) -> Commits:
    """Git's reflog tells a person's commits from those that were made under a run."""
    if before == after or not after:
        return Commits(git, [], [])
    commits = git("rev-list", since(before, after)).split()
    reflog = git.attempt("reflog", "show", "--format=%H %gs", f"-n{len(commits) + REFLOG_SLACK}", "HEAD")
    first_action = {}
    for line in reflog.out.decode("utf-8", "replace").splitlines():  # The newest comes first.
        commit, _, action = line.partition(" ")
        first_action[commit] = action
    own = [commit for commit in commits if first_action.get(commit, "wiggum").startswith("wiggum")]
    return Commits(git, own, [commit for commit in commits if commit not in own])
