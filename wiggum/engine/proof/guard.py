"""After every call, the guard restores what the agent may not change. It saves what the agent did as a patch first."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wiggum.engine.checkout import agents_files, backups, secret_gate, tidying
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.checkout.scan import Scan
from wiggum.engine.proof import drops, patches
from wiggum.engine.proof.protection import Protection
from wiggum.engine.proof.reading import conventions
from wiggum.errors import UserError
from wiggum.plan import revise
from wiggum.plan.task import DONE
from wiggum.runs import events
from wiggum.runs.inbox import EDITED
from wiggum.system import files, secrets
from wiggum.system.output import listed

MAX_OFFENCES_LISTED = 10
MAX_MESSAGES = 12


class DeadRun(NamedTuple):
    id: str
    started: float
    was_in_a_call: bool
    shared_the_folder: bool  # It was a release that let the user work beside the agent.


def note_path(folder: str) -> str:
    """The note says how things stand in a checkout. If the run dies, the next one enforces from that."""
    return os.path.join(folder, "guard.json")


class Guard:
    def __init__(self, checkout: Checkout, plan_files: list[PlanFile]) -> None:
        self.protection = Protection(checkout)
        self._checkout = checkout
        self._run = checkout.run
        self._plan_files = plan_files
        self._note = note_path(checkout.copy.holder if checkout.copy else checkout.run.place.home)
        self._is_in_a_call = False
        self._messages: list[str] = []
        self._restored: set[str] = set()
        checkout.on_change = self.write_note

    @property
    def restored(self) -> frozenset[str]:
        """The files that were put back in this run."""
        return frozenset(self._restored)

    def tell_agent(self, message: str) -> None:
        self._messages.append(message)

    def take_messages(self) -> list[str]:
        """What the next prompt must say."""
        messages = self._messages[-MAX_MESSAGES:]
        self._messages = []
        return messages

    def remove_note(self) -> None:
        files.remove(self._note)

    def write_note(self) -> None:
        if not self._is_in_a_call:
            self.protection.watch()
        note = {"run": self._run.id, "started": self._run.recorder.started, "in_a_call": self._is_in_a_call}
        files.replace(self._note, json.dumps(note | self._checkout.saved() | self.protection.saved()), durable=False)

    def restore_from_note(self) -> DeadRun | None:
        """If a run died in this checkout, go back to how things stood for it."""
        note = files.read_note(self._note)
        if not note:
            return None
        self._checkout.restore(note)
        self.protection.restore(note)
        return DeadRun(note["run"], note["started"], note.get("in_a_call", True), "lent" not in note)

    @contextlib.contextmanager
    def watching_a_call(self, changed: set[str]) -> Iterator[None]:
        """Whatever changes in here is the agent's doing. The paths that it may keep changed are added to `changed`."""
        self.protection.watch()
        self._is_in_a_call = True
        self.write_note()
        agents_files.begin_call(self._checkout)
        try:
            yield
        finally:
            brought_before = set(self._checkout.brought_again)
            changed |= self.enforce()
            agents_files.end_call(self._checkout, self._checkout.brought_again - brought_before)
            self._is_in_a_call = False
            self.write_note()

    def enforce(self, by_user: Callable[[str], bool] = tidying.nobody) -> set[str]:
        """Undo the agent's forbidden changes. Returns the paths that it may keep changed."""
        checkout = self._checkout
        tidying.bring_back_ignored(checkout)
        scan, head_was_put_back = tidying.look(checkout, by_user)
        secret_gate.learn_the_agents(checkout, scan)
        violations = self.protection.violations(scan, by_user)
        if violations:
            self._restore_files(violations)
            scan = checkout.scanner.scan()
        for plan_file in self._plan_files:
            had_to_rewrite = self._bring_back_if_moved(plan_file, scan)
            had_to_rewrite |= self._restore_plan(plan_file, by_user(plan_file.path), head_was_put_back)
            if had_to_rewrite:
                scan = checkout.scanner.scan()
        changed = checkout.rescan(Author.AGENT, scan)
        self._report_deleted_tests(changed)
        return changed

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
        was_announced = inbox.has(EDITED) and not self._checkout.copy
        if was_announced or (edited_by_user and os.path.exists(plan_file.path)):
            inbox.discard([EDITED])
            plan_file.refresh()
            return False
        text: str | None
        try:
            text = files.read_exact(plan_file.path)
            masked = secrets.mask(text, unless_in=plan_file.plan.text)
            is_a_loops = not self._run.recorder.state.is_of_a_plan  # Its agent keeps the list itself.
            lawful, offences = revise.lawful(plan_file.plan, masked, self.protection.exposing, may_reword=is_a_loops)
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
