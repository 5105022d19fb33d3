"""Each task's commits and diff. The journal names them, and so do their trailers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wiggum.plan.task import Task
from wiggum.reporting import trailers
from wiggum.reporting.history import History
from wiggum.reporting.trailers import Mention
from wiggum.runs import place
from wiggum.runs.state import State
from wiggum.system import files, secrets
from wiggum.system.git import Git, excluding, since

MAX_COMMITS_SEARCHED = 20_000
MAX_DIFF_BYTES = 300_000  # for one task
_FORMAT = "--format=%H%n%at %s%n%B"
_ROOM_FOR_A_SECRET = 10_000  # So much more is masked than is shown, so that the cut splits none.


class LoggedCommit(NamedTuple):
    sha: str
    stamp: str  # The author's time and the subject, which a rebase keeps.
    message: str


class TitledDiff(NamedTuple):
    title: str
    diff: str


def _commits_in(log: bytes) -> list[LoggedCommit]:
    return [LoggedCommit(*text.split("\n", 2)) for text in log.decode("utf-8", "replace").split("\0") if text]


def unmerged_branch(state: State, git: Git) -> str:
    """The latest run's, if it had `--worktree` and HEAD lacks some of its work."""
    tip = git.resolve(f"refs/heads/{state.branch['name']}") if state.branch else ""
    return state.branch["name"] if state.branch and tip and not is_merged(git, tip) else ""


def is_merged(git: Git, tip: str) -> bool:
    """Into HEAD. A squash counts."""
    if git.contains("HEAD", tip) or not git.changed(tip, git.resolve("HEAD")):
        return True
    return bool(git.attempt("log", "-n1", "--format=%H", f"--grep=^commit {tip}", f"{tip}..HEAD", "--").out)


def tree_before(git: Git, commit: str) -> tuple[str, list[str]]:
    """What a commit would hold without its own work, and the paths in conflict there.

    What the agent pulled is a further parent, and none of the task's work.
    """
    first, *pulled = git("rev-list", "--parents", "-n1", commit, "--").split()[1:] or [git.or_empty("")]
    tree = first
    conflicts = []
    for parent in pulled:
        tree, in_conflict = git.merged(git.fork_point(first, parent), tree, parent)
        conflicts += in_conflict
    return tree, conflicts


class TaskCommits:
    def __init__(self, history: History, git: Git, tip: str = "HEAD") -> None:
        self._tip = tip
        self._history = history
        self._git = git

    @cached_property
    def on_the_branch(self) -> dict[str, LoggedCommit]:
        """Newest first."""
        log = self._git.attempt("log", "-z", _FORMAT, f"-n{MAX_COMMITS_SEARCHED}", self._tip, "--")
        return {commit.sha: commit for commit in _commits_in(log.out)}

    @cached_property
    def bookkeeping(self) -> list[str]:
        """The plan and its summary are no part of a task's work."""
        state = self._history.state
        subject = self._history.place.subject
        paths = [subject, place.summary_of(subject), state.end.get("summary", "") if state.end else ""]
        root = self._git.repo.root
        return sorted({os.path.relpath(path, root) for path in paths if files.inside(path, root)})

    @cached_property
    def of_this_plan(self) -> list[LoggedCommit]:
        plan_line = trailers.plan_line(self._history.place.subject, self._git.repo.root)
        return [
            commit for commit in self.on_the_branch.values() if plan_line in map(str.strip, commit.message.split("\n"))
        ]

    @cached_property
    def _keys_in_trailers(self) -> set[str]:
        return {mention.key for commit in self.of_this_plan for mention in trailers.mentions(commit.message)}

    def _task_meant(self, mention: Mention) -> Task | None:
        """A fresh clone cannot tell which tasks stood side by side. One that has its own commits is no rewording."""
        history = self._history
        task = history.find(mention.key, mention.title)
        if task and task.key != mention.key and mention.key not in history.state.lifetimes:
            return None if task.key in self._keys_in_trailers or history.plan.is_open(task) else task
        return task

    @cached_property
    def _by_task(self) -> dict[str, list[tuple[LoggedCommit, Mention]]]:
        """Newest first, back to an undo, or to when the plan was complete before the task's latest work."""
        found: dict[str, list[tuple[LoggedCommit, Mention]]] = {}
        closed: set[str] = set()
        for commit in self.of_this_plan:
            for mention in trailers.mentions(commit.message):
                task = self._task_meant(mention)
                if task and mention.undoes:
                    closed.add(task.key)
                elif task and task.key not in closed:
                    found.setdefault(task.key, []).append((commit, mention))
            if trailers.values(commit.message, trailers.STATUS):
                closed.update(found)
        return found

    def grade(self, key: str) -> str:
        return next((mention.grade for _, mention in self._by_task.get(key, []) if mention.grade), "")

    def of(self, key: str) -> list[str]:
        """Oldest first. One that was rebased is given as it is now, and one that the branch lacks as it was."""
        by_trailers = []
        for commit, _ in reversed(self._by_task.get(key, [])):
            included = trailers.values(commit.message, trailers.INCLUDES)
            apart = [sha for sha in included if commit.message.count(sha) == 1]  # A squash lists what it has taken in.
            by_trailers += [*map(self._as_it_is_now, apart), commit.sha]
        by_journal = [self._as_it_is_now(sha) for sha in self._in_the_journal(key)]
        if by_trailers and not self._has_an_unmerged_branch:  # Then any other has been reworded, or squashed.
            by_journal = [sha for sha in by_journal if sha in self.on_the_branch]
        return list(dict.fromkeys([*by_journal, *by_trailers]))

    def _in_the_journal(self, key: str) -> list[str]:
        """Since the task was last undone."""
        found: list[str] = []
        for chapter in self._history.story(key):
            if chapter.has("undone"):
                found = []
            for name in chapter.commits:
                base, is_a_range, head = name.partition("..")
                if is_a_range:
                    found += self._git.attempt("rev-list", "--reverse", since(base, head), "--").out.decode().split()
                else:
                    found.append(name)
        return found

    @cached_property
    def _has_an_unmerged_branch(self) -> bool:
        return bool(unmerged_branch(self._history.state, self._git))

    @cached_property
    def _by_stamp(self) -> dict[str, str]:
        return {commit.stamp: commit.sha for commit in self.on_the_branch.values()}

    def _as_it_is_now(self, sha: str) -> str:
        commit = self._read(sha)
        if commit is None or commit.sha in self.on_the_branch:
            return sha
        return self._by_stamp.get(commit.stamp, sha)

    def _read(self, sha: str) -> LoggedCommit | None:
        if sha in self.on_the_branch:
            return self.on_the_branch[sha]
        if not re.fullmatch(r"[0-9a-f]{40,64}", sha):
            return None
        commits = _commits_in(self._git.attempt("log", "-z", _FORMAT, "-n1", sha, "--").out)
        return commits[0] if commits else None

    def changes_code(self, sha: str) -> bool:
        return sha in self.on_the_branch and bool(self._git.touched_by([sha]).difference(self.bookkeeping))

    def diffs(self, key: str) -> list[TitledDiff]:
        """What has landed for the task, and what waits for its next attempt."""
        found = []
        room = MAX_DIFF_BYTES
        for title, old, new in self._ranges(key):
            left_out = excluding(self.bookkeeping)
            diff = self._git.attempt("diff-tree", "-r", "-p", "-M", self._git.or_empty(old), new, "--", *left_out).out
            text = secrets.mask(diff[: room + _ROOM_FOR_A_SECRET].decode("utf-8", "replace"))[:room]
            if len(diff) > room:
                text += f"\n[Cut short. See: git diff {old[:12]} {new[:12]}]"
            room = max(0, room - len(diff))
            found.append(TitledDiff(title, text))
        return found

    def _ranges(self, key: str) -> Iterator[tuple[str, str, str]]:
        """Each is a title, with what to compare."""
        git = self._git
        state = self._history.state
        for sha in self.of(key):
            commit = self._read(sha)
            if commit:
                before, _ = tree_before(git, sha)
                yield f"Commit {sha[:7]}: {commit.message.strip()}", before, sha
        for chapter in self._history.story(key):
            for event in chapter.events:
                if event["type"] == "kept":
                    yield "Not committed, as asked", chapter.tree_before, event["tree"]
        for aside in state.aside.values():
            if self._history.key(aside["key"], aside["task"]) == key:
                yield f"Not proven, and set aside on {aside['branch']}", aside["base"], aside["commit"]
        own = state.own.get("")
        owner = self._history.task_last_tried
        if own and owner and owner.key == key and (own["paths"] or own["base"] != own["head"]):
            if self._was_rejected_for_a_secret(key):  # This shell may not know that secret, and could not mask it.
                yield "Not proven, and not shown, since it holds a secret", own["base"], own["base"]
            else:
                paths = [path for path in own["paths"] if not secrets.is_a_file_of_secrets(path)]
                yield "Not proven, and still in the checkout", own["base"], git.tree(own["head"], paths)

    def _was_rejected_for_a_secret(self, key: str) -> bool:
        attempts = [chapter for chapter in self._history.story(key) if chapter.has("iteration")]
        latest = attempts[-1].events if attempts else []
        return any(event["type"] == "gave-up" and event["kind"] == "secret" for event in latest)
