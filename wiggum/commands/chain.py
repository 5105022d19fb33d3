"""Execute several plans in turn, and stop at the first that does not complete.

It goes on past one whose work has all landed, and that only waits for its concerns to be accepted.
A plan that is complete already, and unchanged, is skipped. Budgets cover the whole chain."""

from __future__ import annotations

import argparse
import contextlib
import os

from wiggum import config
from wiggum.config import Settings
from wiggum.control import branches, launch, plans, preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine.checkout import copy, plan_file
from wiggum.engine.ending import STOPS_A_CHAIN, Complete, Ending, Failed, Held, Killed
from wiggum.errors import UserError
from wiggum.plan import lint, model
from wiggum.runs import events, journal, place, proof, queue, run_status
from wiggum.system import files, repo
from wiggum.system.git import Git
from wiggum.views.console import Console

USAGE = "PLAN... | --queue FILE [options]"
EXAMPLE = "wiggum chain docs/schema_plan.md docs/api_plan.md --at 01:00"
LINK_FAILED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help="the plans, in order")
    parser.add_argument("--queue", metavar="FILE", help="a plan on each line; read again after every plan")
    parser.add_argument("--independent", action="store_true", help="go on after a plan that does not complete")
    plans.add_flags(parser)


def run(args: argparse.Namespace) -> int:
    named = plans.named(args)
    settings = preflight.settings(args, "model_execute")
    for path in named:  # A plan that cannot be read is refused before the first one starts.
        plan = preflight.read_plan(path)
        preflight.refuse_errors(plan, lint.unreadable(plan))
    with launch.Launcher(args, settings, Console(verbose=settings.verbose)) as launcher:
        chain = _Chain(args, named, launcher)
        if not chain.ahead:
            raise UserError(f"{args.queue} names no plan." if args.queue else "name some plans, or a --queue file.")
        chain.enter_project_of(chain.ahead[0])
        launcher.preflight()
        chain.check_before_starting()
        try:
            code = chain.work()
        finally:
            chain.remove_copies()
        if launcher.last:
            launcher.last.recorder.emit(
                events.Chain(type="chain", code=code, reason=chain.broken_by, not_run=chain.ahead)
            )
        return code


class _Chain:
    def __init__(self, args: argparse.Namespace, named: list[str], launcher: launch.Launcher) -> None:
        self._args = args
        self._launcher = launcher
        self._named = [files.real(path) for path in named]
        self._queue = os.path.abspath(args.queue) if args.queue else ""
        self._queued = self._read_queue()
        self._behind: list[str] = []
        self._failed: list[str] = []
        self._held: list[place.Place] = []
        self._copies: dict[str, str] = {}  # by project
        self.broken_by = ""  # This is an error between plans, which no run's ending tells of.

    @property
    def ahead(self) -> list[str]:
        each_once = dict.fromkeys([*self._named, *self._queued])
        return [path for path in each_once if path not in self._behind]

    def _read_queue(self) -> list[str]:
        if not self._queue:
            return []
        return queue.read(self._queue, os.getcwd())

    def check_before_starting(self) -> None:
        """A detached chain has no terminal to show a later plan's decisions on."""
        for path in self.ahead:
            folder = config.project_folder(path)
            if self._args.independent and (self._launcher.settings.skip_commit or not repo.find(folder)):
                raise UserError("--independent sets unproven work aside on a branch, so it needs git, and commits.")
            with contextlib.suppress(UserError):  # The plan is refused when its turn comes.
                plans.show_open_decisions(plan_file.load(path))

    def work(self) -> int:
        say = self._launcher.console.say
        say(f"=== WIGGUM CHAIN MODE ({len(self.ahead)} plan(s)) ===")
        branch = plans.branch_name(self._queue or self.ahead[0])
        while self.ahead:
            path = self.ahead[0]
            number = len(self._behind) + 1
            total = len(self._behind) + len(self.ahead)
            label = f"Chain plan {number} of {total}"
            name = files.shown(path)
            say(f"=== {label}: {name} ===")
            ending = self._take_turn(path, branch, link=(number, total))
            if isinstance(ending, Complete):
                say(f"=== {label} complete: {name} ===")
            elif isinstance(ending, Held) and self._goes_on_after(ending):
                self._held.append(place.of(path, self._launcher.settings.folder))
                say(f"=== {label} waits for you: {name} -- going on ===")
            elif self._goes_on_after(ending):
                self._failed.append(name)
                say(f"=== {label} FAILED: {name} -- going on ===")
            else:
                say(f"=== {label} FAILED: {name} -- stopping chain ===")
                return ending.code_or(LINK_FAILED)
        for held in self._held:
            if run_status.look(held).verdict != "complete":
                self._failed.append(files.shown(held.subject))
        if self._failed:
            tally = f"{len(self._failed)} of {len(self._behind)} plan(s) did not complete"
            say(f"=== WIGGUM CHAIN ENDED: {tally}: {', '.join(self._failed)} ===")
            return LINK_FAILED
        say(f"=== WIGGUM CHAIN COMPLETE: {len(self._behind)} plan(s) ===")
        return 0

    def _goes_on_after(self, ending: Ending) -> bool:
        if isinstance(ending, Held) and self._launcher.settings.proof != "strict":
            return True
        return bool(self._args.independent) and not isinstance(ending, STOPS_A_CHAIN)

    def _take_turn(self, path: str, branch: str, link: tuple[int, int]) -> Ending:
        try:
            ending = self._execute(path, branch, link)
            self._behind.append(path)
            if isinstance(ending, Complete) or self._goes_on_after(ending):
                self._queued = self._read_queue()
            elif self._args.independent and self.ahead and not isinstance(ending, Killed):
                self.broken_by = ending.reason
        except UserError as error:
            self._launcher.console.say(f"{error.label}{error}")
            self.broken_by = str(error)
            ending = Failed(str(error))
            if self._args.independent and path not in self._behind:
                self._behind.append(path)
        return ending

    def _branch_with_the_ticks(self, settings: Settings, slug: str) -> str:
        """It is "" if they are in the checkout."""
        found = repo.find(settings.folder)
        if not found or not (settings.worktree or self._args.branch):
            return ""
        git = Git(found)
        name = self._args.branch or f"{git.branch_prefix}/{slug}"
        return "" if git.position()[1] == name else name

    def _shared_copy(self, project: str) -> str:
        """What one plan installs or builds there serves the next."""
        return self._copies.setdefault(project, copy.holder_for(f"{project} {self._queue or self.ahead[0]}"))

    def remove_copies(self) -> None:
        for project, holder in self._copies.items():
            copy.remove_if_released(holder, project)

    def enter_project_of(self, path: str) -> None:
        if config.project_folder(path) != self._launcher.settings.folder:
            self._launcher.move_to(preflight.settings(self._args, "model_execute", plan=path))

    def _execute(self, path: str, branch: str, link: tuple[int, int]) -> Ending:
        self.enter_project_of(path)
        launcher = self._launcher
        settings = launcher.settings
        where = place.of(path, settings.folder)
        if _is_complete(where, settings, self._branch_with_the_ticks(settings, branch)):
            launcher.console.say("It is complete already, and has not changed since.")
            return Complete()
        plans.examine(path, settings)
        independent = self._args.independent
        assignment = plans.assignment(path, self._args, settings, branch, self._args.branch)
        assignment = assignment._replace(shared_copy=self._shared_copy(settings.folder))
        launcher.preflight()
        chain = events.Launch(
            link=link,
            behind=list(self._behind),
            ahead=self.ahead[1:],
            queue=self._queue,
            independent=independent,
            strict=settings.proof == "strict",
        )
        return launcher.drive(RunLock(where), assignment, chain=chain)


def _is_complete(where: place.Place, settings: Settings, branch: str) -> bool:
    """A run that was complete with its checks turned off counts only while they still are."""
    state, _ = journal.load(where.journal)
    plan = model.Plan(files.read_exact(where.subject), files.shown(where.subject))
    if branch:
        plan = branches.plan_on(branches.git_for(settings.folder, "--branch"), branch, where.subject) or plan
    end = state.end
    if end is None or end["status"] != "complete":
        return False
    if not end.get("checked") and not settings.skip_verify:
        return False
    if settings.waits_for_concerns and proof.open_concerns(state, where.home):
        return False
    return end.get("plan_digest") == plan.digest
