"""Some work that is to be judged."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof.reading.declared import Declared
from wiggum.engine.proof.reading.split import Split


class Claim(NamedTuple):
    """Something that the work is said to have done: a task, a whole loop, or a branch."""

    key: str
    title: str
    checks: Sequence[str] = ()  # These are its own commands.
    files: Sequence[str] = ()
    finished: bool = True  # It is False if only some of a task's subtasks are ticked.
    needs_work: bool = True  # It is False if each box that was ticked has subtasks or a `Check:` to speak for it.
    is_along: bool = False  # It was ticked in the course of other work.
    is_provable: bool = True  # The user may say that no command can prove a loop's work.
    replaced_checks: Sequence[str] = ()  # A loop had these final commands when the run began, and has them no longer.


NO_TASK = Claim(key="", title="")


class Change:
    def __init__(
        self,
        checkout: Checkout,
        before: str,
        files: Sequence[FileChange],
        claims: Sequence[Claim],
        exit_codes_before: Mapping[str, int],
        breaks: Sequence[str] = (),
        out_of_reach: Sequence[str] = (),
    ) -> None:
        self.checkout = checkout
        self.before = before  # This is the commit, or the tree, from which the work began.
        self.files = files
        self.claims = claims  # The work was for the first. The others were ticked along with it.
        self.exit_codes_before = exit_codes_before  # These are of the commands whose result then is known.
        self.out_of_reach = out_of_reach  # These paths hold some of the work too, but are not ours to swap.
        self.declared = Declared(breaks, checkout.from_cwd)
        self.split = self.split_of(files)

    def split_of(self, files: Sequence[FileChange], own_checks: Sequence[str] = ()) -> Split:
        settings = self.checkout.run.settings
        return Split(self.checkout, files, [*(() if settings.skip_verify else settings.steps), *own_checks])

    @property
    def let_be(self) -> set[str]:
        """The tests whose change was declared, and with them those that were only added, which they may need."""
        declared = {file.path for file in self.split.altered if self.declared.covers(file)}
        added = {file.path for file in self.split.tests if self.split.only_adds(file)}
        return declared | added if declared else set()

    def old_tests(self, accepted: Collection[str] = ()) -> dict[str, str]:
        """Each test that is to be run as it was, with the commit that has it so. The `accepted` stay as they are."""
        kept = self.let_be.union(accepted)
        return {file.path: self.before for file in self.split.tests if file.path not in kept}
