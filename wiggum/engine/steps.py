"""The project's steps and `setup` lines, and which of them count. All the workspaces of a run share this."""

from __future__ import annotations

from collections.abc import Callable

from wiggum.config import Check, Settings
from wiggum.engine.children import Ran
from wiggum.engine.recorder import Recorder


class Steps:
    def __init__(self, settings: Settings, recorder: Recorder) -> None:
        self.verify: tuple[Check, ...] = () if settings.skip_verify else settings.verify
        self.setup = settings.setup
        self._let_off: dict[str, Callable[[Ran], bool]] = {}  # Each tells whether a failure is the one of the start.
        self._were_found = settings.was_found("verify")
        self._recorder = recorder

    def is_unconfirmed(self, command: str) -> bool:
        """Nobody asked for this step, and it has never passed."""
        return self._were_found and command not in self._recorder.state.green

    @property
    def let_off(self) -> set[str]:
        """These may be red as they were at the start, until they have passed."""
        return self._let_off.keys() - self._recorder.state.green

    def let_off_while(self, command: str, fails_as_before: Callable[[Ran], bool]) -> None:
        self._let_off[command] = fails_as_before

    def fails_as_before(self, command: str, ran: Ran) -> bool:
        return self._let_off[command](ran)

    def leave_out(self, command: str, why: str) -> None:
        self.verify = tuple(check for check in self.verify if check.command != command)
        self._let_off.pop(command, None)
        self._tell(f"`{command}` is left out of this run, since {why}. To choose the checks, run: wiggum init")

    def leave_out_setup(self, why: str) -> None:
        self.setup = ()
        self._tell(f"The project's dependencies could not be installed: {why}")

    def _tell(self, text: str) -> None:
        self._recorder.warn(text)
        self._recorder.remark(text)
