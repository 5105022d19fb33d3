"""Where the work in a checkout began, and what it has changed since."""

from __future__ import annotations

from collections.abc import Iterable

from wiggum.engine.checkout import changes, user_work
from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.checkout.checkout import Checkout
from wiggum.runs import events


class Work:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._recorder = checkout.run.recorder
        self._uncommitted_base = ""

    def begin(self, red: Iterable[str]) -> None:
        """Put the origin on record, unless an earlier run began this work and has left it unfinished."""
        self.move_on()
        if not self._can_carry_on():
            checkout = self._checkout
            event = events.Origin(
                type="origin", run=checkout.run.id, head=checkout.base, tree=self.base, red=sorted(red)
            )
            self._recorder.emit(event)

    def _can_carry_on(self) -> bool:
        origin = self._recorder.state.origin
        git = self._checkout.git
        if origin is None:
            return False
        if git is None or not origin["head"]:
            return True
        return bool(git.resolve(origin["tree"] + "^{tree}")) and git.contains("HEAD", origin["head"])

    def move_on(self) -> None:
        """Work has landed. With `--no-commit` there is no commit to show for it, so git keeps a tree."""
        if self._checkout.git and not self._checkout.makes_commits:
            self._uncommitted_base = self.latest()

    @property
    def origin(self) -> events.Origin:
        origin = self._recorder.state.origin
        assert origin
        return origin

    @property
    def base(self) -> str:
        """The commit or tree on which the work in hand began."""
        return self._uncommitted_base or self._checkout.base

    def latest(self) -> str:
        """The commit or tree that holds all that has landed."""
        checkout = self._checkout
        if checkout.makes_commits or not checkout.git:
            return checkout.head
        return checkout.git.tree(checkout.head, checkout.ownership.run_files)

    def changes_since(self, before: str) -> list[FileChange]:
        """The plan, the summary and the user's uncommitted files are no part of the work."""
        checkout = self._checkout
        ownership = checkout.ownership
        if not checkout.git:
            paths = checkout.scanner.changed(ownership.start, ownership.scan)
        elif checkout.makes_commits:
            paths = {*ownership.run_files, *checkout.git.changed(before, checkout.head)}
        else:
            paths = set(checkout.git.changed(before, self.latest()))
        return changes.since(checkout, before, paths - checkout.bookkeeping - ownership.user_files)

    def changes_since_origin(self) -> list[FileChange]:
        """What a person has committed meanwhile is left out."""
        checkout = self._checkout
        if not checkout.git:
            return changes.since(checkout, "", checkout.ownership.run_files)
        by_others = user_work.committed_by_others(checkout.git, self.origin["head"], checkout.head)
        return [change for change in self.changes_since(self.origin["tree"]) if change.path not in by_others]
