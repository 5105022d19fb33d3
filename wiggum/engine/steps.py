"""The project's steps and `setup` lines, and which of them count. All the workspaces of a run share this."""

from __future__ import annotations

from wiggum.config import Check, Settings
from wiggum.engine.recorder import Recorder


class Steps:
    def __init__(self, settings: Settings, recorder: Recorder) -> None:
        self.verify: tuple[Check, ...] = () if settings.skip_verify else settings.verify
        self.setup = settings.setup
        self.lack_tests: set[str] = set()  # These were red at the start, since they had no test to run.
        self._let_off: set[str] = set()
        self._were_found = settings.was_found("verify")
        self._recorder = recorder

    def is_unconfirmed(self, command: str) -> bool:
        """Nobody asked for this step, and it has never passed."""
        return self._were_found and command not in self._recorder.state.green

    @property
    def let_off(self) -> set[str]:
        """These may be red. Each counts from when it first passes, and one that lacks tests from when it has one."""
        return self._let_off.difference(self._recorder.state.green)

    def let_off_until_it_passes(self, command: str, lacks_tests: bool) -> None:
        self._let_off.add(command)
        if lacks_tests:
            self.lack_tests.add(command)

    def leave_out(self, command: str, why: str) -> None:
        self.verify = tuple(check for check in self.verify if check.command != command)
        self._let_off.discard(command)
        self._tell(f"`{command}` is left out of this run, since {why}. To choose the checks, run: wiggum init")

    def leave_out_setup(self, why: str) -> None:
        self.setup = ()
        self._tell(f"The project's dependencies could not be installed: {why}")

    def _tell(self, text: str) -> None:
        self._recorder.warn(text)
        self._recorder.remark(text)
