"""The user's branch, which each commit fast-forwards. What cannot go there yet waits on a branch of wiggum's."""

from __future__ import annotations

import itertools
import os

from wiggum.engine.checkout import aside
from wiggum.engine.run import Run
from wiggum.reporting import commits
from wiggum.system import files, git_state
from wiggum.system.git import Git


class Branch:
    def __init__(self, run: Run, git: Git, name: str, last_delivered: str, last_waiting: str) -> None:
        """With no `name`, it is a detached HEAD. An earlier run may have left work that waits."""
        self.name = name
        self.ref = f"refs/heads/{name}" if name else "HEAD"
        self._usual_waiting = f"{git.branch_prefix}/{os.path.basename(run.place.home)}/for/{name or 'no-branch'}"
        self.waiting = last_waiting or self._usual_waiting
        self.theirs = git.resolve(self.ref)  # the user's branch, as last seen
        waits = git.resolve(f"refs/heads/{self.waiting}")
        if waits and git.contains(self.theirs, waits):  # The user has merged it.
            aside.delete_if_unused(git, self.waiting, waits)
            waits = ""
        self.tip = waits or self.theirs  # the latest commit that has landed
        self.delivered = self.theirs  # the last commit of the user's branch that the tip is known to hold
        self.is_checked_out = False
        self.is_lost = False  # It was deleted, or the detached HEAD has gone elsewhere.
        self._git = git
        if self.tip != self.theirs:
            is_known = git.resolve(last_delivered + "^{commit}") and git.contains(self.tip, last_delivered)
            self.delivered = last_delivered if is_known else git.fork_point(self.tip, self.theirs)
        self.look()

    @property
    def has_work_waiting(self) -> bool:
        return self.tip != self.delivered

    def look(self) -> None:
        """Follow the user's commits. If work waits, that is only once they have merged it."""
        self.theirs = self._where_it_is()
        if not self.has_work_waiting:
            self.tip = self.delivered = self.theirs
        elif self._git.contains(self.theirs, self.tip):
            self.arrive_at(self.theirs)

    def has_moved(self) -> bool:
        return self._where_it_is() != self.theirs

    def _where_it_is(self) -> str:
        git = self._git
        head, current = git.position()
        self.is_checked_out = current == self.name
        if self.name:
            commit = head if self.is_checked_out else git.resolve(self.ref)
            self.is_lost = not commit and bool(self.delivered)
        else:
            commit = head
            self.is_lost = not (self.is_checked_out and git.contains(head, self.delivered))
        return self.theirs if self.is_lost else commit

    @property
    def to_merge(self) -> str:
        """The user's commit that the waiting work lacks. A merge would bring back any that they have rewritten."""
        git = self._git
        has_gone_on = self.has_work_waiting and not git.contains(self.tip, self.theirs)
        return self.theirs if has_gone_on and git.contains(self.theirs, self.delivered) else ""

    def obstacle(self, commit: str) -> str:
        """Why it cannot be fast-forwarded to the commit, whatever the user's files are like."""
        git = self._git
        if self.is_lost:
            return f"the branch {self.name} is gone" if self.name else "you have moved HEAD"
        if self.has_work_waiting and not (git.contains(commit, self.theirs) and self._only_went_forward):
            return "it does not go with your commits"
        operation = git_state.unfinished(git)
        if operation and (self.is_checked_out or operation.name in ("rebase", "bisect")):
            return f"your git {operation.name} is unfinished"
        elsewhere = "" if self.is_checked_out else aside.checked_out_in(git, self.name)
        return f"{self.name} is checked out in {elsewhere}" if elsewhere else ""

    @property
    def _only_went_forward(self) -> bool:
        return self._git.contains(self.theirs, self.delivered)

    def move_to(self, commit: str) -> bool:
        """Returns False if someone else has moved it first."""
        return self._git.succeeds("update-ref", "-m", "wiggum: deliver", self.ref, commit, self.theirs)

    def arrive_at(self, commit: str) -> None:
        """The user's branch is at this commit, and has all that has landed."""
        if self.has_work_waiting:
            aside.delete_if_unused(self._git, self.waiting, self.tip)
        self.tip = self.delivered = self.theirs = commit

    def wait_with(self, commit: str) -> None:
        """If the user has checked that branch out, or committed on it, it is theirs. The work then gets another."""
        git = self._git
        for name in itertools.chain([self.waiting], files.numbered(self._usual_waiting)):
            tip = git.resolve(f"refs/heads/{name}")
            if not tip or (git.contains(commit, tip) and not aside.checked_out_in(git, name)):
                git("update-ref", "-m", "wiggum: wait for a delivery", f"refs/heads/{name}", commit, tip)
                self.waiting = name
                break
        self.tip = commit


def open_own(git: Git, name: str, is_given: bool) -> None:
    """Make the branch of a `--worktree` run. A rerun carries on there, until it is merged or deleted."""
    tip = git.resolve(f"refs/heads/{name}")
    on_a_remote = git.on_a_remote(name) if is_given and not tip else ""
    is_merged = bool(tip) and not is_given and commits.is_merged(git, tip) and git.position()[1] != name
    if on_a_remote:
        git("branch", "--quiet", "--track", name, on_a_remote)
    elif is_merged or not tip:
        git("branch", "--quiet", "--force", "--no-track", name, _named_start(git, name))


def _named_start(git: Git, name: str) -> str:
    """The reflog then says which branch this one was cut from, and that is the base of its pull request."""
    current = git.position()[1]
    return f"refs/heads/{current}" if current not in ("", name) else "HEAD"
