"""Does the commit stand alone? The checks run in a fresh checkout, which has no ignored or uncommitted file."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.checkout import kinds, worktrees
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.children import Ran
from wiggum.engine.ending import Failed
from wiggum.engine.proof import old_tests, surroundings
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.reading import conventions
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
    def __init__(self, checkout: Checkout, checks: Checks, env: Mapping[str, str]) -> None:
        assert checkout.git
        self._checkout = checkout
        self._checks = checks
        self._env = env

    def examine(self, start: Start, own_checks: Sequence[str], uncommitted: Collection[str]) -> list[Finding] | None:
        """The `uncommitted` part of the work is copied to the fresh checkout. With None, that could not tell."""
        checkout = self._checkout
        suspects = surroundings.in_no_commit(checkout, uncommitted)
        commands = list(dict.fromkeys([*self._checks.commands, *own_checks, *self._checks.final]))
        if not suspects or not commands or not checkout.head:
            return []
        try:
            red = self._red_at(checkout.head, uncommitted, commands, "fresh")
            if not red:
                return []
            # Only a step that was green when the work began can show that a fresh checkout has what it needs.
            controls = [step for step in self._checks.commands if step not in start.red]
            controls += [step for step in self._checks.final if step in red]
            red_at_start = self._red_at(start.commit, (), controls, "fresh-start")
            recent = surroundings.written_since(checkout, suspects, start.at)
            needs_a_suspect = not red_at_start and bool(controls or recent)
            green_at_start = [step for step in controls if step not in red_at_start]
            blamed = [command for command in red if needs_a_suspect or command in green_at_start]
            if not blamed:
                self._unconfirmed(f"`{next(iter(red))}` is red in a fresh checkout of the starting commit too")
                return None
            excused = self._may_lack_dependencies(suspects, uncommitted, commands)
        except (Failed, GitError, OSError) as error:
            self._unconfirmed(f"a fresh checkout could not be made ({error})")
            return None
        finally:
            checkout.ownership.rescan(Author.USER)  # Nobody else has had the checkout meanwhile.

        for command in blamed:
            if command not in excused:
                what = f"`{command}` is red in a fresh checkout, so the work leans on a file that is in no commit."
                evidence = old_tests.evidence(red[command])
                return [Finding(Kind.FRESH_CHECKOUT, listed(self._likeliest(recent or suspects)), what, evidence)]
        folders = listed(surroundings.dependency_folders(checkout))
        self._unconfirmed(f"`{blamed[0]}` is red in a fresh checkout, where it may only lack {folders}")
        return None

    def _likeliest(self, suspects: list[str]) -> list[str]:
        """A cache is named only if there is nothing else to name."""
        return [path for path in suspects if not kinds.is_harmless(self._checkout.root, path)] or suspects

    def _may_lack_dependencies(
        self, suspects: Collection[str], uncommitted: Collection[str], commands: Sequence[str]
    ) -> Collection[str]:
        """With no `setup`, nothing installs what a manifest lists. What passes with the other suspects needs none."""
        checkout = self._checkout
        assert checkout.git
        folders = surroundings.dependency_folders(checkout)
        if not folders or checkout.run.settings.setup:
            return ()
        if not any(map(conventions.is_manifest, [*checkout.git.records("ls-files", "-z"), *uncommitted])):
            return ()
        copies = surroundings.files_to_copy(checkout, [path for path in suspects if path not in folders])
        if copies is None:
            return commands
        still_red = self._red_at(checkout.head, [*uncommitted, *copies], commands, "fresh")
        for index, command in enumerate(commands):
            if command in still_red:
                return commands[index:]  # The later ones may need what this one builds.
        return ()

    def _unconfirmed(self, why: str) -> None:
        self._checkout.run.recorder.remark(
            f"That the commits stand alone could not be confirmed: {why}. {SETUP_ADVICE}"
        )

    def _red_at(
        self, commit: str, uncommitted: Collection[str], commands: Sequence[str], tree: events.Tree
    ) -> dict[str, Ran]:
        if not commit or not commands:
            return {}
        checkout = self._checkout
        with worktrees.throw_away(checkout, commit, uncommitted) as fresh:
            return self._checks.red_among(commands, tree, self._env, fresh.local(checkout.cwd))
