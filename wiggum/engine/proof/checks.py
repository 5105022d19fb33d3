"""Running the checks: the project's `verify` and `autofix` commands in order, then the tasks' `Check:` lines.

The `verify_final` commands are slow, so they run only where they are asked for, as if they were `Check:` lines.
"""

from __future__ import annotations

import contextlib
import math
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from wiggum.config import Check
from wiggum.engine.checkout import tidying
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.children import Ran, as_in_ci
from wiggum.engine.ending import NeedsAPerson
from wiggum.engine.proof.policy import PassNumber
from wiggum.engine.proof.reading import failures
from wiggum.engine.proof.setup import Setup
from wiggum.engine.rejection import Cause, Rejection
from wiggum.engine.run import Run
from wiggum.runs import events, registry
from wiggum.system.locks import Lock
from wiggum.system.output import listed

CANNOT_START = (126, 127)  # The shell exits so if a program is not there, or may not be run.
ROUNDS_WITH_AUTOFIXES = 2  # Autofixes that keep undoing each other are then let be.
MAX_RUNS_FOR_ONE_TREE = 4
MAX_SLOTS = 256
QUICK = 30  # A step that takes up to this many seconds is cheaper to run again than a fix call.


def _environment(env: Mapping[str, str], as_ci: bool = True) -> dict[str, str]:
    return {**(as_in_ci() if as_ci else {}), **env, "WIGGUM_PHASE": "verify"}


def results_of(ran: Ran) -> failures.Results:
    with open(ran.transcript, errors="replace", encoding="utf-8") as file:
        return failures.read(file)


@contextlib.contextmanager
def verification_slot(run: Run) -> Iterator[None]:
    """Wait, if `max_verify_jobs` runs on this machine are running their checks."""
    count = min(run.settings.max_verify_jobs, MAX_SLOTS)
    inside_a_check = os.environ.get("WIGGUM_PHASE") == "verify"  # Such a run already has its parent's slot.
    if not count or inside_a_check:
        yield
        return
    slots = [Lock(os.path.join(registry.folder(), ".verify", str(number))) for number in range(count)]

    def take_one() -> bool:
        return any(slot.take() for slot in slots)

    try:
        if not take_one():
            run.wait("slot", f"max_verify_jobs = {count}", take_one)
        yield
    finally:
        for slot in slots:
            slot.release()


class _Pass(NamedTuple):
    """How to go through the checks."""

    env: Mapping[str, str]
    thorough: bool  # Go on after a failure, and give each failure a second run in case it is flaky.
    excused: Collection[str] = ()
    number: PassNumber | None = None
    let_off: Collection[str] = ()
    runs_again: bool = True  # A quick check that fails gets a second run.


class Checks:
    def __init__(self, checkout: Checkout) -> None:
        settings = checkout.run.settings
        self.final = [] if settings.skip_verify else list(dict.fromkeys(settings.verify_final))
        self.setup = Setup(checkout)
        self.mended: dict[str, set[str]] = {}  # by autofix: the files that it has changed
        self.blind: list[str] = []  # These steps do not judge the copy, and could not judge the work anywhere else.
        self.old_tests_passed: object = None  # all that their last green run depended on
        self._checkout = checkout
        self._run = checkout.run
        self._ownership = checkout.ownership
        self._passed: set[str] = set()
        self._passed_on: object = None
        self._final_passed_on: dict[str, int] = {}
        self._failed_on: dict[str, object] = {}
        self._last_failure: dict[str, Ran] = {}
        self._let_off_on: dict[str, object] = {}  # by step: the tree on which it was last red, and let off
        self._changed_meanwhile: set[str] = set()
        self._restless: set[str] = set()  # These files change whenever the checks run.
        self._passed_undelivered: dict[str, int] = {}  # by step: the version of the work that it last passed
        self._last_pass: dict[str, tuple[Ran, float]] = {}  # by command, with its seconds
        self._needs_rescan = False
        self._spoiled: dict[str, int] = {}

    @property
    def configured(self) -> tuple[Check, ...]:
        return self._run.steps.verify

    @property
    def commands(self) -> list[str]:
        """Those of the steps that count."""
        let_off = self._run.steps.let_off - self._passed
        return [check.command for check in self.configured if check.command not in let_off]

    @property
    def any_step_counts(self) -> bool:
        return bool({*self.commands, *self.final}.difference(self.blind))

    @property
    def passed(self) -> set[str]:
        """The configured checks that are known to pass on the tree as it is."""
        if self._passed_on != self._tree():
            return set()
        return self._passed.intersection(self.commands)

    @property
    def passed_final(self) -> list[str]:
        """Their results outlast a change to the plan, the summary or a by-product."""
        return [step for step in self.final if self._final_passed_on.get(step) == self._ownership.work_version]

    def _tree(self) -> object:
        """A result holds for as long as this stays the same. A linter may read the plan and the summary too."""
        checkout = self._checkout
        return self._ownership.version, {path: checkout.scanner.digest(path) for path in checkout.bookkeeping_in_tree}

    @property
    def spoiled(self) -> Mapping[str, int]:
        """The checks that have been red since a swap, each with the version of the tree on which it had passed."""
        return self._spoiled

    def refuse_if_spoiled(self, red: Collection[str]) -> None:
        """If all that is red was broken by a swap, no agent is asked to mend it, and the run cannot be complete."""
        if red and all(command in self._spoiled for command in red):
            remedy = "Reset the state that it keeps. With `proof = off`, no swap is made."
            raise NeedsAPerson(f"`{next(iter(red))}` has been red since a swap", remedy)

    def runnable(self, task_checks: Iterable[str]) -> list[str]:
        """These commands, each once, unless checks are turned off."""
        return [] if self._run.settings.skip_verify else list(dict.fromkeys(task_checks))

    def repeatable(self, commands: Iterable[str]) -> list[str]:
        """Those that may run on a swapped tree. An autofix may not."""
        autofixes = {check.command for check in self.configured if check.autofix}
        return [command for command in self.runnable(commands) if command not in autofixes]

    def results(self, command: str) -> failures.Results:
        """What a test runner said when the command last passed on the work."""
        ran, _ = self._last_pass.get(command, (None, 0))
        return results_of(ran) if ran else failures.read(())

    def last_failure(self, command: str) -> Ran:
        return self._last_failure[command]

    def seconds(self, command: str) -> float:
        """How long it took then."""
        return self._last_pass[command][1]

    def probe(
        self,
        command: str,
        tree: events.Tree,
        env: Mapping[str, str],
        cwd: str = "",
        as_ci: bool = True,
        limit: float = math.inf,
    ) -> Ran:
        """Run a command once on a tree other than the work's. Its result decides nothing here, and is not kept."""
        began = time.monotonic()
        ran = self._run.children.shell(command, cwd or self._checkout.cwd, _environment(env, as_ci), limit)
        seconds = round(time.monotonic() - began, 3)
        self._run.recorder.emit(
            events.Probed(type="probed", command=command, tree=tree, code=ran.code, seconds=seconds)
        )
        return ran

    def are_green(self, commands: Iterable[str], env: Mapping[str, str]) -> bool:
        """A look at the tree as it is, which proves nothing and goes on no record."""
        with verification_slot(self._run):
            is_green = all(self._shell(command, _Pass(env, thorough=False)).code == 0 for command in commands)
        self.tidy_up()
        return is_green

    def note_delivery(self) -> None:
        """A step that judges the user's folder, as `docker compose exec` may, has not seen this work yet."""
        steps = self.repeatable([*self.passed, *self.passed_final])
        self._passed_undelivered = dict.fromkeys(steps, self._ownership.work_version)

    def forget_undelivered_passes(self) -> bool:
        """Returns whether any step must run again. One that has noticed a swap judges the copy, and need not."""
        steps = self._passed_undelivered.keys() - self._run.recorder.state.sighted
        for step in steps:
            self._passed.discard(step)
            self._final_passed_on.pop(step, None)
        return bool(steps)

    def tidy_up(self) -> set[str]:
        """Some checks have had the checkout. Returns the paths that changed."""
        return tidying.after(self._checkout, Author.CHECK)

    def repeat(self, commands: Collection[str], env: Mapping[str, str]) -> list[str]:
        """After a swap, run these again on the real tree, where they had passed. Returns those that the swap broke."""
        ownership = self._ownership
        how = _Pass(env, thorough=False, runs_again=False)
        checks = [check for check in self._in_order(sorted(commands)) if check.command in commands]
        byproducts = ownership.byproducts
        with verification_slot(self._run):
            red = [check for check in checks if self._run_one(check, how)]
            still_red = [check for check in red if self._run_one(check, how)]
        changed = self.tidy_up()
        self._needs_rescan = False
        if changed - byproducts - ownership.byproducts:  # The work itself has changed, so every check will run again.
            return []
        self._passed_on = self._tree()
        for check in still_red:
            self._passed.discard(check.command)
            self._final_passed_on.pop(check.command, None)
            self._spoiled[check.command] = ownership.version
        return [check.command for check in red]

    def survey(self, task_checks: Iterable[str], env: Mapping[str, str]) -> list[Rejection]:
        """Every check that is red."""
        return self._go_through(task_checks, _Pass(env, thorough=True))

    def first_red(
        self, task_checks: Iterable[str], env: Mapping[str, str], excused: Collection[str], number: PassNumber
    ) -> Rejection | None:
        """The first check that is red and not excused. Those after it are not run."""
        red = self._go_through(task_checks, _Pass(env, thorough=False, excused=excused, number=number))
        return red[0] if red else None

    def _go_through(self, task_checks: Iterable[str], how: _Pass) -> list[Rejection]:
        """A green result is reused for as long as the tree stays the same."""
        self.setup.follow_the_lock_files()
        task_checks = list(task_checks)
        let_off = self._run.steps.let_off.difference(task_checks)  # A task's own `Check:` always counts.
        how = how._replace(let_off=let_off)
        known = set(self.passed_final).difference(self.commands)
        known.update(step for step in let_off if self._let_off_on.get(step) == self._tree())
        checks = [check for check in self._in_order(task_checks) if check.command not in known]
        if self._passed_on != self._tree():
            self._passed.clear()
        if self._all_passed(checks):
            return []
        with verification_slot(self._run):
            self._run.recorder.emit(events.Verify(type="verify", number=how.number))
            red = self._until_the_tree_holds_still(checks, how)
        self._passed_on = self._tree()
        self._failed_on.update({rejection.what: self._passed_on for rejection in red})
        for command in self._passed.intersection(self.final):
            self._final_passed_on[command] = self._ownership.work_version
        self._let_off_on.update(dict.fromkeys(() if red else let_off - self._passed, self._passed_on))
        self._run.recorder.emit(events.Verified(type="verified", ok=self._all_passed(checks), number=how.number))
        return red

    def _in_order(self, task_checks: Iterable[str]) -> list[Check]:
        by_command = {check.command: check for check in self.configured}
        for command in self.runnable(task_checks):
            by_command.setdefault(command, Check(command))
        return list(by_command.values())

    def _all_passed(self, checks: list[Check]) -> bool:
        return all(check.command in self._passed for check in checks)

    def _until_the_tree_holds_still(self, checks: list[Check], how: _Pass) -> list[Rejection]:
        """A result belongs to one tree. If a step changes a file meanwhile, all the checks run again."""
        ownership = self._ownership
        seen: set[str] = set()
        for _ in range(MAX_RUNS_FOR_ONE_TREE):
            red = self._until_settled(checks, how)
            self._rescan()
            changed = self._changed_meanwhile
            self._changed_meanwhile = set()
            self._restless |= changed & seen
            if changed <= seen or changed <= self._restless - ownership.run_files:
                break
            seen |= changed
            self._passed.clear()
        unseen = changed & ownership.run_files
        if unseen:
            self._run.recorder.remark(f"{listed(unseen)} changed in every run of the checks, also in the last.")
        return red

    def _until_settled(self, checks: list[Check], how: _Pass) -> list[Rejection]:
        """An autofix that changes files makes the results before it stale, so the checks go round again."""
        for _ in range(ROUNDS_WITH_AUTOFIXES):
            red, stale = self._round(checks, how)
            if not stale or (red and not how.thorough):
                return red
        red, _ = self._round([check for check in checks if not check.autofix], how)
        return red

    def _round(self, checks: list[Check], how: _Pass) -> tuple[list[Rejection], bool]:
        """Returns the red checks, and whether any result went stale."""
        red: list[Rejection] = []
        stale = False
        for check in checks:
            if check.command in self._passed:
                continue
            if check.autofix:
                self._rescan()  # What earlier checks left must not be taken for the autofix's work.
            version = self._ownership.version
            rejection = self._run_one(check, how)
            if self._ownership.version != version:
                if self._passed or red:
                    stale = True
                self._passed.clear()
            if rejection is None:
                self._passed.add(check.command)
                self._spoiled.pop(check.command, None)
            elif check.command not in how.excused and not self._is_let_off(check.command, how):
                red.append(rejection)
                if not how.thorough:
                    break
        return red, stale

    def _is_let_off(self, command: str, how: _Pass) -> bool:
        return command in how.let_off and self._run.steps.fails_as_before(command, self._last_failure[command])

    def _run_one(self, check: Check, how: _Pass) -> Rejection | None:
        command = check.command
        began = time.monotonic()
        self._run.recorder.emit(events.Check(type="check", command=command))
        ran = self._run_autofix(command, how) if check.autofix else self._run_plain(command, how)
        self._run.recorder.emit(
            events.Checked(
                type="checked",
                command=command,
                ok=ran.code == 0,
                autofix=check.autofix,
                seconds=round(time.monotonic() - began, 3),
                output=ran.output[-1500:] if ran.code else "",
            )
        )
        passed_on = self._passed_undelivered.pop(command, None)
        if ran.code and passed_on == self._ownership.work_version:
            self._run.recorder.remark(
                f"`{command}` passed, and went red once the work was delivered. If it judges your folder, and not "
                "the run's copy, set in_place = true."
            )
        if ran.code:
            return Rejection(Cause.CHECK, command, ran.output)
        self._last_pass[command] = (ran, time.monotonic() - began)
        return None

    def _run_plain(self, command: str, how: _Pass) -> Ran:
        began = time.monotonic()
        failed_on = self._failed_on.pop(command, None)
        has_failed = failed_on is not None and failed_on == self._tree()
        ran = self._shell(command, how)
        is_worth_a_second_run = how.thorough or (time.monotonic() - began <= QUICK and command not in how.excused)
        may_be_flaky = ran.code and not ran.timed_out and not self._is_let_off(command, how)
        if may_be_flaky and how.runs_again and is_worth_a_second_run:
            has_failed = True
            ran = self._shell(command, how)
        self._needs_rescan = True
        if has_failed and ran.code == 0:
            self._name_as_flaky(command)
        return ran

    def _name_as_flaky(self, command: str) -> None:
        text = f"`{command}` is flaky: it failed, and then passed on the same tree."
        if text not in self._run.recorder.remarks:
            self._run.recorder.warn(text)
            self._run.recorder.remark(text)

    def _run_autofix(self, command: str, how: _Pass) -> Ran:
        """Many fixers fail when they have had to change something. The second run gives the answer."""
        ran = self._shell(command, how)
        changed = tidying.after(self._checkout, Author.TOOL)
        if changed:
            self.mended.setdefault(command, set()).update(changed)
        if (changed or ran.code) and not ran.timed_out:
            ran = self._shell(command, how)
            tidying.after(self._checkout, Author.TOOL)
        return ran

    def _shell(self, command: str, how: _Pass) -> Ran:
        ran = self._run.children.shell(command, self._checkout.cwd, _environment(how.env))
        if ran.code:
            self._last_failure[command] = ran
        return ran

    def _rescan(self) -> None:
        """One scan serves a whole row of plain checks."""
        if self._needs_rescan:
            self._needs_rescan = False
            byproducts = self._ownership.byproducts
            changed = tidying.after(self._checkout, Author.CHECK)
            self._changed_meanwhile |= changed - byproducts - self._ownership.byproducts
