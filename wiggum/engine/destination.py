"""Where a step's commit goes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from wiggum.engine.rejection import Rejection


class Destination:
    """By default, a commit is already where it belongs. A parallel worker's must still reach the user's branch."""

    @contextlib.contextmanager
    def reserved(self) -> Iterator[None]:
        """Nothing else lands in here, and the work in hand lies on top of all that has landed."""
        yield

    def landed_checks(self) -> list[str]:
        """The `Check:` lines of the tasks that landed while this work was in hand. It must not break them."""
        return []

    def conflict(self) -> Rejection | None:
        """What is still unresolved from moving the work."""
        return None

    def deliver(self) -> Rejection | None:
        return None

    def send_back(self, rejection: Rejection) -> Rejection:
        """Get rejected work ready for a fix call. Returns the rejection as the agent should hear it."""
        return rejection


IN_PLACE = Destination()
