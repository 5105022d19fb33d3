"""Where the work in a checkout began, and what it has changed since."""

from __future__ import annotations

from collections.abc import Iterable

from wiggum.engine.checkout import changes
from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.throw_away import ThrowAway
from wiggum.runs import events


class Origin:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._recorder = checkout.run.recorder
        self._uncommitted_base = ""
        self.has_begun = False  # Until then, any origin on record may be one that no longer holds.

    def begin(self, red: Iterable[str]) -> None:
        """Put the origin on record, unless an earlier run began this work and has left it unfinished."""
        checkout = self._checkout
        if checkout.git:
            ThrowAway(checkout).remove()  # A run may have died with one.
        self.has_begun = True
        carries_on = self._can_carry_on()
        if self._keeps_a_tree:
            self._uncommitted_base = self._as_last_landed() if carries_on else self._kept()
        if not carries_on:
            event = events.Origin(
                type="origin", run=checkout.run.id, head=checkout.base, tree=self.base, red=sorted(red)
            )
            self._recorder.emit(event)
        if self._recorder.state.touched is None and checkout.git:  # An earlier release kept no such list.
            self._recorder.emit(
                events.Touched(type="touched", paths=checkout.git.changed(self.event["head"], checkout.head))
            )

    def note_touched(self) -> None:
        paths = self._checkout.authored.difference(self._recorder.state.touched or ())
        if paths and self._checkout.git:
            self._recorder.emit(events.Touched(type="touched", paths=sorted(paths)))

    @property
    def _keeps_a_tree(self) -> bool:
        """With `--no-commit` there is no commit to show for work that has landed, so git keeps a tree."""
        return self._checkout.git is not None and not self._checkout.makes_commits

    def _as_last_landed(self) -> str:
        """What an earlier run left unproven is still work in hand, so it is no part of the base."""
        checkout = self._checkout
        git = checkout.git
        assert git
        paths = checkout.ownership.run_files
        landed = git.listing(git.resolve(self._recorder.state.landed_tree + "^{tree}") or checkout.base, paths)
        return git.tree(checkout.base, entries={path: landed.get(path) for path in paths})

    def _can_carry_on(self) -> bool:
        origin = self._recorder.state.origin
        git = self._checkout.git
        if origin is None:
            return False
        if git is None or not origin["head"]:
            return True
        return bool(git.resolve(origin["tree"] + "^{tree}")) and git.contains("HEAD", origin["head"])

    def move_on(self) -> None:
        """Work has landed."""
        if self._keeps_a_tree:
            self._uncommitted_base = self._kept()
            self._recorder.emit(events.Kept(type="kept", tree=self._uncommitted_base))

    @property
    def event(self) -> events.Origin:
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
        return checkout.tree(checkout.ownership.run_files)

    def _kept(self) -> str:
        """The same, with the user's repository holding it too, since the copy will go."""
        checkout = self._checkout
        assert checkout.git and checkout.users_git
        tree = self.latest()
        checkout.git.send(checkout.users_git, tree, known=checkout.head)
        return tree

    def changes_since(self, before: str) -> list[FileChange]:
        return changes.since(self._checkout, before, self._paths_since(before))

    def changes_in_hand(self) -> list[FileChange]:
        checkout = self._checkout
        paths = self._paths_since(self.base) - (checkout.ownership.run_files - checkout.authored)
        return changes.since(self._checkout, self.base, paths)

    def changes_since_origin(self) -> list[FileChange]:
        checkout = self._checkout
        if not checkout.git:
            return changes.since(checkout, "", checkout.ownership.run_files)
        paths = self._paths_since(self.event["tree"]) & checkout.authored.union(self._recorder.state.touched or ())
        return changes.since(checkout, self.event["tree"], paths)

    def _paths_since(self, before: str) -> set[str]:
        """The plan, the summary and the user's uncommitted files are no part of the work."""
        checkout = self._checkout
        ownership = checkout.ownership
        if not checkout.git:
            paths = checkout.scanner.changed(ownership.start, ownership.scan)
        elif checkout.makes_commits:
            paths = {*ownership.run_files, *checkout.git.changed(before, checkout.head)}
        else:
            paths = set(checkout.git.changed(before, self.latest()))
        return paths.difference(checkout.bookkeeping, ownership.lent)
