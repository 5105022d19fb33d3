"""Execute several plans in turn, and stop at the first that does not complete.

A plan that is complete already, and unchanged, is skipped. Budgets cover the whole chain."""

from __future__ import annotations

import argparse
import os

from wiggum.config import Settings
from wiggum.control import launch, plans, preflight
from wiggum.control.run_lock import RunLock
from wiggum.errors import UserError
from wiggum.plan import model
from wiggum.runs import events, journal, place, queue
from wiggum.system import files, repo
from wiggum.system.git import Git
from wiggum.views.console import Console

USAGE = "PLAN... | --queue FILE [options]"
EXAMPLE = "wiggum chain docs/schema_plan.md docs/api_plan.md --at 01:00"
LINK_FAILED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PLAN", help="the plans, in order")
    parser.add_argument("--queue", metavar="FILE", help="a plan on each line; read again after every plan")
    plans.add_flags(parser)


def _complete(where: place.Place, settings: Settings, branch: str) -> bool:
    end, text = journal.load(where.journal)[0].end, files.read_exact(where.subject)
    if settings.worktree and (found := repo.find(os.getcwd())):
        kept = Git(found).attempt("cat-file", "blob", f"wiggum/{branch}:{os.path.relpath(where.subject, found.root)}")
        text = text if kept.code else kept.out.decode("utf-8", "replace")
    if end is None:
        return False
    proven = end.get("status") == "complete" and (end.get("checked") or settings.skip_verify)
    return bool(proven) and end.get("plan_digest") == model.digest(text)


class _Chain:
    def __init__(self, args: argparse.Namespace, named: list[str], launcher: launch.Launcher) -> None:
        self._args, self._launcher, self._say = args, launcher, launcher.console.say
        self._named = list(map(os.path.realpath, named))
        self._queue = os.path.abspath(args.queue) if args.queue else ""
        self._queued = queue.read(self._queue, os.getcwd()) if self._queue else []
        self._behind: list[str] = []
        self.broken_by = ""  # an error between plans, which no run's ending tells of

    @property
    def ahead(self) -> list[str]:
        return [path for path in dict.fromkeys([*self._named, *self._queued]) if path not in self._behind]

    def work(self) -> int:
        self._say(f"=== WIGGUM CHAIN MODE ({len(self.ahead)} plan(s)) ===")
        branch = plans.branch_name(self._queue or self.ahead[0])
        while ahead := self.ahead:
            path, link = ahead[0], (len(self._behind) + 1, len(self._behind) + len(ahead))
            label, name = "=== Chain plan {} of {}".format(*link), files.shown(path)
            try:
                code = self._link(path, branch, link, f"{label}: {name} ===")
                self._behind.append(path)
                self._queued = queue.read(self._queue, os.getcwd()) if self._queue and not code else self._queued
            except UserError as error:
                self._say(f"{error.label}{error}")
                code, self.broken_by = LINK_FAILED, str(error)
            if code:
                self._say(f"{label} FAILED: {name} -- stopping chain ===")
                return code
            self._say(f"{label} complete: {name} ===")
        self._say(f"=== WIGGUM CHAIN COMPLETE: {len(self._behind)} plan(s) ===")
        return 0

    def _link(self, path: str, branch: str, link: tuple[int, int], banner: str) -> int:
        launcher, settings = self._launcher, self._launcher.settings
        where = place.of(path, os.getcwd())
        self._say(banner)
        if _complete(where, settings, branch):
            self._say("It is complete already, and has not changed since.")
            return 0
        plans.examine(path, settings)
        assignment = plans.assignment(path, self._args, settings, branch)
        launcher.preflight()
        chain = events.Launch(link=link, behind=list(self._behind), ahead=self.ahead[1:], queue=self._queue)
        ending = launcher.drive(RunLock(where), assignment, chain=chain)
        return ending.code_or(LINK_FAILED)


def run(args: argparse.Namespace) -> int:
    named = plans.named(args)
    settings = preflight.settings(args, "model_execute")
    for path in named:
        files.read_exact(path)
    with launch.Launcher(args, settings, Console(text=settings.verbose)) as launcher:
        chain = _Chain(args, named, launcher)
        if not chain.ahead:
            raise UserError(f"{args.queue} names no plan." if args.queue else "name some plans, or a --queue file.")
        launcher.preflight()
        code = chain.work()
        if launcher.last:
            launcher.last.recorder.emit(events.Chain(type="chain", code=code, reason=chain.broken_by))
        return code
