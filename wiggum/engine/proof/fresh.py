"""Does the commit stand alone? The checks run in a fresh checkout, which has no ignored or uncommitted file."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.checkout import kinds
from wiggum.engine.children import Ran
from wiggum.engine.ending import Failed
from wiggum.engine.proof import extra_files, old_tests
from wiggum.engine.proof.extra_files import Given
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import conventions
from wiggum.engine.proof.trials import CannotTell, Trials
from wiggum.runs import events
from wiggum.system.git import GitError
from wiggum.system.output import listed

SETUP_ADVICE = (
    "A `setup` line in .wiggumrc can give it what it lacks, as in: "
    """setup = cp "$WIGGUM_PROJECT/.env" . && npm ci"""
)


class Start(NamedTuple):
    """Where and when the work began."""

    commit: str
    red: Collection[str] = ()  # These steps were red then, even in the user's checkout.
    at: float = math.inf


class FreshCheckout:
    def __init__(self, trials: Trials, start: Start) -> None:
        self._trials = trials
        self._checkout = trials.checkout
        self._checks = trials.checks
        self._start = start

    def examine(self, own_checks: Sequence[str], uncommitted: Collection[str]) -> list[Finding] | None:
        """The `uncommitted` part of the work is copied to the fresh checkout. With None, that could not tell."""
        checkout = self._checkout
        commands = list(dict.fromkeys([*self._checks.commands, *own_checks, *self._checks.final]))
        suspects = extra_files.in_no_commit(checkout, uncommitted) if commands and checkout.head else []
        if not suspects:
            return []
        try:
            red = self._red_for_the_work(commands, uncommitted)
        except CannotTell as why:
            self._remark(str(why))
            return None
        except (Failed, GitError, OSError) as error:
            self._remark(f"a fresh checkout could not be made ({error})")
            return None
        if not red:
            return []
        command, ran = next(iter(red.items()))
        what = f"`{command}` is red in a fresh checkout, so the work leans on a file that is in no commit."
        likeliest = self._likeliest(suspects)
        if checkout.makes_commits and checkout.ownership.lent.keys() & likeliest:
            what += " If it is one of yours, commit it, or run again with --adopt."
        return [Finding(Kind.FRESH_CHECKOUT, listed(likeliest), what, old_tests.evidence(ran))]

    def _red_for_the_work(self, commands: Sequence[str], uncommitted: Collection[str]) -> dict[str, Ran]:
        """The checks that are red there on account of the work, and not for want of what any checkout needs."""
        head = self._checkout.head
        red = self._red_at(head, uncommitted, commands, "fresh", Given.NOTHING)
        if not red:
            return {}
        blamed = self._green_at_the_start(red, Given.NOTHING) if self._controls(red) else {}
        if blamed and not self._may_lack_dependencies(uncommitted):
            return blamed

        given = Given.DEPENDENCIES if blamed else Given.IGNORED_FILES
        still_red = self._red_at(head, uncommitted, commands, "fresh-helped", given)
        if not still_red:
            older = [] if blamed else ["files that you had before"]
            lacking = " or ".join([*extra_files.dependency_folders(self._checkout)[:3], *older])
            raise CannotTell(f"`{next(iter(red))}` is red in a fresh checkout, where it may only lack {lacking}")
        blamed = self._green_at_the_start(still_red, given)
        if not blamed:
            raise CannotTell(f"`{next(iter(still_red))}` is red in a fresh checkout of the starting commit too")
        return blamed

    def _controls(self, red: Collection[str]) -> list[str]:
        """Only a step that was green when the work began can show that a fresh checkout has what it needs."""
        steps = [step for step in self._checks.commands if step not in self._start.red]
        return steps + [step for step in self._checks.final if step in red]

    def _green_at_the_start(self, red: Mapping[str, Ran], given: Given) -> dict[str, Ran]:
        """A check that could not pass then counts as green if all the steps that could are."""
        controls = self._controls(red)
        red_then = self._red_at(self._start.commit, (), controls, "fresh-start", given)
        green_then = set(controls).difference(red_then)
        return {command: ran for command, ran in red.items() if not red_then or command in green_then}

    def _may_lack_dependencies(self, uncommitted: Collection[str]) -> bool:
        """With no `setup`, nothing installs what a manifest lists."""
        checkout = self._checkout
        assert checkout.git
        if checkout.run.steps.setup or not extra_files.dependency_folders(checkout):
            return False
        return any(map(conventions.is_manifest, [*checkout.git.records("ls-files", "-z"), *uncommitted]))

    def _likeliest(self, suspects: list[str]) -> list[str]:
        """Those that were written during the work, if there are any. A folder of caches comes last."""
        root = self._checkout.root
        paths = [path for path in suspects if not (path.endswith("/") and kinds.is_harmless(root, path))]
        recent = extra_files.written_since(self._checkout, paths, self._start.at)
        return recent or paths or suspects

    def _remark(self, why: str) -> None:
        self._checkout.run.recorder.remark(
            f"That the commits stand alone could not be confirmed: {why}. {SETUP_ADVICE}"
        )

    def _red_at(
        self, commit: str, uncommitted: Collection[str], commands: Sequence[str], tree: events.Tree, given: Given
    ) -> dict[str, Ran]:
        if not commit or not commands:
            return {}
        with self._trials.elsewhere(commit, tree, given, self._start.at, uncommitted) as trial:
            return trial.red(commands)
