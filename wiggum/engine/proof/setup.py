"""The `setup` lines in a copy. It has the user's dependencies, so most runs need none."""

from __future__ import annotations

from wiggum.engine.checkout import throw_away, tidying
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.ending import Failed
from wiggum.engine.proof.reading import conventions


class Setup:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._installed: dict[str, str] = {}  # the lock files that had changed when it last ran, with their digests
        self._has_run = False

    @property
    def _lines(self) -> list[str]:
        """A line that uses WIGGUM_PROJECT brings files from the project, which a copy has already."""
        lines = self._checkout.run.steps.setup if self._checkout.copy else ()
        return [line for line in lines if "WIGGUM_PROJECT" not in line]

    def run_once(self) -> bool:
        """Returns whether it ran now."""
        is_due = bool(self._lines) and not self._has_run
        run = self._checkout.run
        try:
            if is_due:
                self._run()
        except Failed as failure:
            if not run.settings.was_found("setup"):
                raise
            run.steps.leave_out_setup(failure.reason)
        return is_due

    def follow_the_lock_files(self) -> None:
        """If it fails, the work may have broken a lock file. That is for the checks to tell."""
        if self._lines and self._lock_files() != self._installed:
            try:
                self._run()
            except Failed as failure:
                self._checkout.run.recorder.warn(f"a lock file has changed, and {failure.reason}")

    def _lock_files(self) -> dict[str, str]:
        paths = filter(conventions.is_lock_file, self._checkout.ownership.ever_changed)
        return {path: self._checkout.scanner.digest(path) for path in paths}

    def _run(self) -> None:
        checkout = self._checkout
        self._has_run = True
        self._installed = self._lock_files()
        try:
            for line in self._lines:
                throw_away.set_up(checkout, line, checkout.cwd)
        finally:
            tidying.discard_changes(checkout)  # What it did to tracked files is no task's work.
            tidying.after(checkout, Author.CHECK)
