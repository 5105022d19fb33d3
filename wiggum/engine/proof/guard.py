"""After every call, the guard restores what the agent may not change. It saves what the agent did as a patch first."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wiggum.engine.checkout import backups, commits, head, secret_gate, stock, user_work
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.history import Commits
from wiggum.engine.checkout.obstacles import ENDED_BY_A_COMMIT
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.checkout.refs import Refs, log_written, restore_stashes, tell_of_other_branches
from wiggum.engine.checkout.scan import Scan
from wiggum.engine.ending import PUT_RIGHT, STOPS, Failed
from wiggum.engine.proof import drops, patches
from wiggum.engine.proof.protection import Protection
from wiggum.engine.proof.reading import conventions
from wiggum.errors import UserError
from wiggum.plan import revise
from wiggum.plan.task import DONE, OPEN
from wiggum.runs import events
from wiggum.runs.inbox import EDITED
from wiggum.system import files, secrets
from wiggum.system.git import Git
from wiggum.system.output import listed

MAX_OFFENCES_LISTED = 10
MAX_MESSAGES = 12


class DeadRun(NamedTuple):
    id: str
    started: float
    was_in_a_call: bool


class Guard:
    def __init__(self, checkout: Checkout, plan_files: list[PlanFile], folder: str) -> None:
        self.protection = Protection(checkout)
        self._checkout = checkout
        self._run = checkout.run
        self._plan_files = plan_files
        self._note = os.path.join(folder, "guard.json")
        self._times_armed = 0
        self._is_in_a_call = False
        self._branches_before_the_call: dict[str, str] = {}
        self._messages: list[str] = []
        self._restored: set[str] = set()

    @property
    def restored(self) -> frozenset[str]:
        """The files that were put back since work last landed."""
        return frozenset(self._restored)

    def forget_restorations(self) -> None:
        self._restored.clear()

    def tell_agent(self, message: str) -> None:
        self._messages.append(message)

    def tell_agent_of(self, doubtful: frozenset[str]) -> None:
        self.tell_agent(f"If any of these is work for your task, touch it, so that it is committed: {listed(doubtful)}")

    def take_messages(self) -> list[str]:
        """What the next prompt must say."""
        messages = self._messages[-MAX_MESSAGES:]
        self._messages = []
        return messages

    @contextlib.contextmanager
    def armed(self) -> Iterator[None]:
        """Keep a note on disk of how things stand. If the run dies in here, the next one enforces from that note.

        These may nest. The note is brought up to date on each way in and out, and the last way out removes it.
        """
        self._times_armed += 1
        try:
            self._update_note()
            yield
        finally:
            self._times_armed -= 1
            self._update_note()

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """If the run dies in here, what changed is not put down to the agent."""
        self.remove_note()
        try:
            yield
        finally:
            self._update_note()

    def _update_note(self) -> None:
        if self._times_armed:
            self._write_note()
        elif not any(plan_file.claims for plan_file in self._plan_files):  # Otherwise the next run must prove them.
            self.remove_note()

    def remove_note(self) -> None:
        files.remove(self._note)

    def _write_note(self) -> None:
        self.protection.watch()
        note: dict[str, object] = {"run": self._run.id, "started": self._run.recorder.started}
        note["in_a_call"] = self._is_in_a_call
        note["branches"] = self._branches_before_the_call if self._is_in_a_call else {}
        note.update(self._checkout.ownership.saved())
        note.update(self.protection.saved())
        files.replace(self._note, json.dumps(note), durable=False)

    @property
    def has_a_torn_note(self) -> bool:
        return os.path.exists(self._note) and files.read_note(self._note) is None

    def restore_from_note(self) -> DeadRun | None:
        """If a run died with the guard armed, go back to how things stood for it."""
        note = files.read_note(self._note)
        if not note:
            return None
        self._checkout.ownership.restore(note)
        self.protection.restore(note)
        self._branches_before_the_call = note.get("branches", {})
        return DeadRun(note["run"], note["started"], note.get("in_a_call", True))

    @contextlib.contextmanager
    def armed_for_the_agent(self) -> Iterator[None]:
        """If the run dies in here, all that has changed is work in hand. Elsewhere, the user may have changed it."""
        self._is_in_a_call = True
        with self.armed():
            try:
                yield
            finally:
                self._is_in_a_call = False

    @contextlib.contextmanager
    def watching_a_call(self, changed: set[str]) -> Iterator[None]:
        """Whatever changes in here is the agent's doing. The paths that it may keep changed are added to `changed`."""
        git = self._checkout.git
        refs = Refs.of(git) if git else None
        self._branches_before_the_call = refs.idle if refs else {}
        with self.armed_for_the_agent():
            try:
                yield
            finally:
                changed |= self.enforce(refs=refs)

    def enforce(self, changed_by_user: Callable[[str], bool] = stock.nobody, refs: Refs | None = None) -> set[str]:
        """Undo the agent's forbidden changes since the guard was armed. Returns the paths that it may keep changed."""
        checkout = self._checkout
        git = checkout.git
        head_before = checkout.head
        doubtful_before = checkout.ownership.doubtful
        first_scan = self._scan_after_a_call()
        scan = self._follow_head(git, first_scan, refs) if git else first_scan
        head_was_put_back = scan is not first_scan
        secret_gate.learn_the_agents(checkout, scan)
        committed_by_others = Commits(git, head_before, scan.head).their_paths if git else set()

        def edited_by_user(path: str) -> bool:
            return changed_by_user(checkout.full(path))

        def by_user(path: str) -> bool:
            return checkout.relative(checkout.full(path)) in committed_by_others or edited_by_user(path)

        if git:
            user_work.recognise(checkout, git, scan)
        violations = self.protection.violations(scan, by_user)
        if violations:
            self._restore_files(violations)
            scan = checkout.scanner.scan()
        if git:
            scan = user_work.mend(checkout, git, scan, edited_by_user, self._report, cleaned=self._agent_cleaned())
            checkout.ownership.unlisted.name_losses("The agent")
            if secret_gate.clean_commits(checkout, git, head_before, scan.head):
                scan = checkout.scanner.scan()
        for plan_file in self._plan_files:
            had_to_rewrite = self._bring_back_if_moved(plan_file, scan)
            had_to_rewrite |= self._restore_plan(plan_file, by_user(plan_file.path), head_was_put_back)
            if had_to_rewrite:
                scan = checkout.scanner.scan()
        changed = checkout.ownership.rescan(Author.AGENT, scan)
        if git and checkout.head != head_before:
            self._commit_restorations(git.changed(head_before, checkout.head))
        self._report_deleted_tests(changed)
        self._reopen_if_in_doubt(checkout.ownership.doubtful - doubtful_before)
        return changed

    def _agent_cleaned(self) -> bool:
        obstacles = self._checkout.obstacles
        return obstacles is None or obstacles.agent_ran("clean", "stash")

    def _scan_after_a_call(self) -> Scan:
        """The run may have to stop while the scan waits for the user's git. The agent's changes still go on record."""
        try:
            return self._checkout.scanner.scan()
        except STOPS:
            if self._checkout.is_disturbed:
                self._checkout.ownership.rescan(Author.AGENT)
            raise

    def _follow_head(self, git: Git, scan: Scan, refs: Refs | None) -> Scan:
        """In a state that is not expected, the changes are put on record, nothing is undone, and the run stops."""
        checkout = self._checkout
        ownership = checkout.ownership
        obstacles = checkout.obstacles
        if self._branches_before_the_call or (refs and refs.log_written != log_written(git)):
            tell_of_other_branches(checkout, git, self._branches_before_the_call)
        if refs:
            restore_stashes(checkout, git, refs, scan)
        operation = obstacles.agents_operation if obstacles else None
        is_half_done = operation is not None and operation.name not in ENDED_BY_A_COMMIT
        if not is_half_done and not checkout.is_disturbed:
            scan = head.follow(checkout, git, scan, refs)
            if ownership.branch in (None, scan.branch):
                return scan
        user_work.name_losses(checkout)
        with contextlib.suppress(Failed):
            ownership.rescan(Author.AGENT, scan)
        if operation and is_half_done:
            advice = f"Finish it, or run: {operation.way_out}. Then run the same command."
            raise Failed(f"the agent left a git {operation.name} unfinished in {checkout.root}", advice)
        ownership.insist_on_its_branch()
        raise Failed("your git command was still in the way when the run had to stop", PUT_RIGHT)

    def _reopen_if_in_doubt(self, doubtful: frozenset[str]) -> None:
        """A tick may rest on files that cannot be committed."""
        if doubtful:
            self.tell_agent_of(doubtful)
            for plan_file in self._plan_files:
                plan_file.reopen(plan_file.claims)

    def _report(self, what: str, patch_path: str = "") -> None:
        self._run.recorder.emit(events.Guard(type="guard", what=what, saved=patch_path, undone=True))
        self._run.recorder.remark(f"The agent {what}. That was undone.")
        self.tell_agent(f"You {what}. That was undone; do not do it again.")

    def _report_deleted_tests(self, changed: set[str]) -> None:
        tests = [path for path in changed if conventions.is_test(path)]
        deleted = [path for path in tests if not os.path.lexists(self._checkout.full(path))]
        if deleted:
            what = f"deleted the test file {listed(deleted)}"
            self._run.recorder.emit(events.Guard(type="guard", what=what, saved="", undone=False))

    def _restore_files(self, paths: set[str]) -> None:
        patch_path = patches.save(self._run, self.protection.patch(paths))
        self.protection.put_back(paths)
        self._restored |= paths
        self._report(f"changed or removed {listed(paths)}, which is protected", patch_path)

    def _bring_back_if_moved(self, plan_file: PlanFile, scan: Scan) -> bool:
        """A task may archive its plan. The new file is work like any other, and the plan's goal finishes the move."""
        checkout = self._checkout
        start = self._run.recorder.state.start
        if os.path.lexists(plan_file.path) or start is None or start["kind"] != "execute":
            return False
        extension = os.path.splitext(plan_file.path)[1]
        for path in sorted(checkout.scanner.changed(checkout.ownership.scan, scan)):
            if path.endswith(extension) and plan_file.is_in(checkout.full(path)):
                files.replace(plan_file.path, files.read_exact(checkout.full(path)))
                self._run.recorder.emit(events.Moved(type="moved", path=path))
                self.tell_agent("The plan is back in its old place too. Use that one; wiggum removes it at the end.")
                return True
        return False

    def _restore_plan(self, plan_file: PlanFile, edited_by_user: bool, head_was_put_back: bool) -> bool:
        """Returns whether the file had to be written."""
        inbox = self._run.inbox
        if inbox.has(EDITED) or (edited_by_user and os.path.exists(plan_file.path)):
            inbox.discard([EDITED])
            plan_file.refresh()
            return False
        text: str | None
        try:
            text = files.read_exact(plan_file.path)
            masked = secrets.mask(text, unless_in=plan_file.plan.text)
            lawful, offences = revise.lawful(plan_file.plan, masked, self.protection.exposing)
        except UserError:
            text = None
            lawful = plan_file.plan
            offences = ["deleted or broke the plan file"]
        if offences:
            self._report_offences(plan_file.path, lawful.text, offences)
        if head_was_put_back:  # The agent may have edited the plan as an earlier commit had it.
            lost_ticks = lawful.pick(plan_file.plan.done - lawful.done)
            lawful = lawful.marked({task.key: DONE for task in lost_ticks if task.offset is not None})
        drops.record(self._run, plan_file.plan, lawful)
        plan_file.allow(lawful, text)
        return lawful.text != text

    def _report_offences(self, full: str, lawful_text: str, offences: list[str]) -> None:
        path = self._checkout.relative(full)
        patch_path = patches.save(self._run, patches.between(path, lawful_text.encode(), backups.content(full)))
        self._restored.add(path)
        for offence in offences[:MAX_OFFENCES_LISTED]:
            self._report(offence[:300], patch_path)
        if len(offences) > MAX_OFFENCES_LISTED:
            self._report(f"made {len(offences) - MAX_OFFENCES_LISTED} more such edits", patch_path)

    def _commit_restorations(self, committed_by_agent: list[str]) -> None:
        """If the agent committed what was then restored, so must we."""
        checkout = self._checkout
        ownership = checkout.ownership
        paths = self._restored.intersection(committed_by_agent, ownership.scan.files) - ownership.user_files
        if not paths:
            return
        with contextlib.ExitStack() as stack:
            for plan_file in self._plan_files:
                if checkout.relative(plan_file.path) in paths:
                    stack.enter_context(self._without_claims(plan_file))
            ownership.rescan(Author.AGENT)
            commits.commit_restoration(checkout, paths, f"Restore {listed(paths, 3)}")

    @contextlib.contextmanager
    def _without_claims(self, plan_file: PlanFile) -> Iterator[None]:
        """A tick stays out of every commit of ours until it is proven. If the run is ending, it stays open."""
        claimed = plan_file.plan
        plan_file.write(claimed.marked({task.key: OPEN for task in plan_file.claims}))
        yield
        plan_file.write(claimed)
        self._checkout.ownership.rescan(Author.AGENT)
