"""A tick never lands without its work.

What was uncommitted when the run began is the user's, and stays out of every commit. But it may be a task's work, as
when another tool was stopped half-way. Only the user can hand it over, so the run stops and offers `--adopt`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection

from wiggum.engine.checkout import kinds, worktrees
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout, Use
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.checkout.worktrees import Branch
from wiggum.engine.ending import Failed
from wiggum.engine.proof import verdict
from wiggum.engine.proof.reading import conventions
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.plan.order import covers
from wiggum.plan.task import Task, code_spans
from wiggum.system import files
from wiggum.system.git import GitError
from wiggum.system.output import in_quotes, listed

ANY_TASK = ""  # A loop's iteration is for no task in particular.
ANOTHER_TOOL = "another tool"  # This stands for the task in the case of files that were found on taking over its run.
ADOPT = "Run again with --adopt, which hands all uncommitted files to the run. Or commit them, or git stash -u, first."
COMMIT = "Commit those files, or run again with --adopt and without --worktree."


def examine_what_was_left(workspace: Workspace, branch: Branch | None, follows_another_tool: bool) -> None:
    """Stop if a tick that was uncommitted before the run would be committed without its work."""
    is_a_takeover = follows_another_tool or ANOTHER_TOOL in _edits(workspace)
    _note_what_was_found(workspace, follows_another_tool)
    checkout = workspace.checkout
    users = branch.users_checkout if branch else checkout
    adopts = workspace.run.settings.adopt and checkout.unproven
    if not checkout.makes_commits or not (adopts or users.ownership.user_files):
        return
    for plan_file in workspace.plan_files:
        ticks = _inherited_ticks(checkout, plan_file, is_a_takeover)
        if ticks and adopts:  # They are adopted with the files, so that both are proven and committed together.
            plan_file.doubt(ticks)
        else:
            _Examination(workspace, users, COMMIT if branch else ADOPT).examine(ticks, suspects_any_source=True)


def examine_claims(workspace: Workspace, in_a_loop: bool) -> None:
    """Stop if a tick of the agent's would be committed without its work. A loop's items often need no change."""
    checkout = workspace.checkout
    if checkout.makes_commits and checkout.use is Use.SHARED:
        is_first = not workspace.run.recorder.state.graded_since_origin
        suspects_any_source = is_first and (not in_a_loop or ANOTHER_TOOL in _edits(workspace))
        _Examination(workspace, checkout, ADOPT).examine(workspace.claims, suspects_any_source)


def _inherited_ticks(checkout: Checkout, plan_file: PlanFile, is_a_takeover: bool) -> list[Task]:
    """The ticks that count as proven, and that HEAD does not have. Those that a new plan came with are the user's."""
    assert checkout.git
    path = checkout.relative(plan_file.path)
    if path not in checkout.ownership.scan.files:
        return []
    plan = plan_file.plan
    blob = checkout.git.blobs(checkout.head, [path], files.MAX_TEXT_BYTES).get(path)
    if not blob and not is_a_takeover:
        return []
    try:
        committed = plan.revised(files.decode(blob.content, path)).done if blob and blob.content else set()
    except UserError:  # What HEAD has there is no plan.
        committed = set()
    return [task for task in plan.pick(plan.done - committed) if task not in plan_file.claims]


class _Examination:
    """Looks for the work of some ticks among the uncommitted files of the checkout `users`."""

    def __init__(self, workspace: Workspace, users: Checkout, advice: str) -> None:
        self._workspace = workspace
        self._users = users
        self._advice = advice

    def examine(self, ticks: list[Task], suspects_any_source: bool) -> None:
        suspects = self._suspects() if ticks else set()
        if not suspects:
            return
        has_other_work = self._has_other_work()
        edits = _edits(self._workspace)
        another_tools_source = {path for path in edits.get(ANOTHER_TOOL, ()) if conventions.is_source(path)}
        another_tools_source &= suspects
        for task in ticks:
            named = {path for path in suspects if self._users.from_cwd(path) in task.files}
            edited = suspects.intersection([*edits.get(task.unit.key, ()), *edits.get(ANY_TASK, ())])
            if has_other_work:
                edited = {path for path in edited if path in another_tools_source or self._is_plainly_for(task, path)}
            if named or edited:
                raise self._ending(task, named | edited)
        if not has_other_work:
            self._ask_the_checks(ticks, suspects, suspects_any_source)
        elif another_tools_source:
            self._ask_the_checks(ticks, another_tools_source, suspects_any_source=False)

    def _suspects(self) -> set[str]:
        paths = self._users.ownership.user_files - self._workspace.checkout.bookkeeping
        return {path for path in paths if self._could_be_work(path)}

    def _could_be_work(self, path: str) -> bool:
        users = self._users
        if kinds.is_harmless(users.root, path) or kinds.holds_dependencies(users.root, path):
            return False
        if users.scanner.is_folder(path):  # It is a repository of its own, which `--adopt` could not commit.
            return False
        is_a_secret = kinds.is_precious(path) and users.ownership.scan.files[path].new
        return conventions.is_source(path) or not is_a_secret

    def _has_other_work(self) -> bool:
        checkout = self._workspace.checkout
        assert checkout.git
        paths = {*checkout.ownership.run_files, *checkout.git.changed(checkout.base, checkout.head)}
        return bool(paths - checkout.bookkeeping)

    def _is_plainly_for(self, task: Task, path: str) -> bool:
        """An edit to the user's notes is not. Nor does a change of their own in some tracked file cost the run."""
        entries = [*task.unit.files, *code_spans(task.unit.title)]
        if any(covers(entry, self._users.from_cwd(path)) for entry in entries):
            return True
        is_new = self._users.ownership.scan.files[path].new
        return conventions.is_source(path) and is_new

    def _ask_the_checks(self, ticks: list[Task], suspects: set[str], suspects_any_source: bool) -> None:
        """Whether they pass without the suspects shows whether the work is among those."""
        checks = self._workspace.checks
        uncommitted = self._users.ownership.user_files | self._users.ownership.run_files
        commands = checks.repeatable([*checks.commands, *verdict.checks_of(ticks)])
        red = self._red_with(uncommitted - suspects, commands)
        red_anyway = self._red_with(uncommitted, commands) if red else set()
        need_a_suspect = red - red_anyway
        source = {path for path in suspects if conventions.is_source(path)}
        if need_a_suspect:
            task = next((task for task in ticks if need_a_suspect.intersection(task.checks)), ticks[0])
            raise self._ending(task, source or suspects)
        green = set(commands) - red
        shown_to_be_committed = {task.unit for task in ticks if green.intersection(task.checks)}
        for task in ticks:
            if source and suspects_any_source and task.unit not in shown_to_be_committed:
                raise self._ending(task, source)

    def _red_with(self, uncommitted: Collection[str], commands: Collection[str]) -> set[str]:
        """The commands that are red on HEAD with only these uncommitted files. If that cannot be tried, all are."""
        workspace = self._workspace
        if not commands:
            return set()
        try:
            with worktrees.throw_away(self._users, workspace.checkout.head, uncommitted) as tree:
                tree.link_dependencies(self._users)
                return set(workspace.checks.red_among(commands, "fresh", workspace.env, tree.local(self._users.cwd)))
        except (Failed, GitError, OSError):
            return set(commands)
        finally:
            workspace.checkout.ownership.rescan(Author.USER)  # Nobody else has had the checkout meanwhile.

    def _ending(self, task: Task, paths: set[str]) -> Failed:
        reason = (
            f"the tick of {in_quotes(task.label)} would be committed without its work, which seems to be in "
            f"{listed(paths)}. That counts as yours, until you run again with --adopt"
        )
        return Failed(reason, self._advice)


# Which of the user's files the agent has edited, by task. A later run must know too, since it finds the work done.


def _note_what_was_found(workspace: Workspace, follows_another_tool: bool) -> None:
    """This also forgets the files that have been committed or adopted since the last run."""
    edits = _edits(workspace)
    if follows_another_tool:
        edits[ANOTHER_TOOL] = workspace.checkout.ownership.user_files
    _save_edits(workspace, edits)


def note_edits(workspace: Workspace, task: TaskName | None) -> None:
    edited = workspace.changed & workspace.checkout.ownership.user_files
    if edited:
        edits = _edits(workspace)
        key = task.key if task else ANY_TASK
        edits[key] = edited.union(edits.get(key, ()))
        _save_edits(workspace, edits)


def _edits(workspace: Workspace) -> dict[str, frozenset[str]]:
    stored = files.read_note(_note(workspace)) or {}
    return {key: workspace.checkout.ownership.user_files.intersection(paths) for key, paths in stored.items()}


def _save_edits(workspace: Workspace, edits: dict[str, frozenset[str]]) -> None:
    stored = {key: sorted(paths) for key, paths in edits.items() if paths}
    if stored:
        files.replace(_note(workspace), json.dumps(stored), durable=False)
    else:
        files.remove(_note(workspace))


def _note(workspace: Workspace) -> str:
    return os.path.join(workspace.folder, "edited-user-files.json")
