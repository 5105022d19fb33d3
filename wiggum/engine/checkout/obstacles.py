"""Waiting while the user's merge, rebase or lock is in the way. Every scan and every commit comes through here."""

from __future__ import annotations

import os
import time

from wiggum.engine.children import transcripts_folder
from wiggum.engine.ending import PUT_RIGHT, Failed
from wiggum.engine.run import Run
from wiggum.system import clock, files, git_state, signals
from wiggum.system.git import Git
from wiggum.system.git_state import Operation

QUIET_SECONDS = 1  # An editor's git holds the index for less than this, and is not worth a word.
ABANDONED_AFTER = 3  # A program that is not named git has this many seconds to give up its lock.
ENDED_BY_A_COMMIT = ("merge", "cherry-pick", "revert")


class Obstacles:
    def __init__(self, run: Run, git: Git, name: str, is_shared: bool) -> None:
        """If the checkout is not shared with the user, every operation in it is the agent's."""
        self._run = run
        self._git = git
        self.is_shared = is_shared
        self._trace = os.path.join(transcripts_folder(run.place.home, run.id), f"git-{name}.trace")
        self._whose: dict[Operation, bool] = {}  # It is True for the agent's.
        self._gave_up = False
        self._first_met: float | None = None

    def watch_the_agent(self) -> dict[str, str]:
        """The environment of a call. Git itself keeps no record of who began a merge."""
        files.remove(self._trace)
        return git_state.tracing(self._trace)

    def agent_ran(self, *commands: str) -> bool:
        """Whether it ran one of these git commands in its last call. In a sandbox, that may not be known."""
        return not git_state.traced_commands(self._trace).isdisjoint(commands)

    @property
    def agents_operation(self) -> Operation | None:
        operation = git_state.unfinished(self._git)
        return operation if operation and self._is_the_agents(operation) else None

    def _is_the_agents(self, operation: Operation) -> bool:
        if operation not in self._whose:
            self._whose[operation] = not self.is_shared or git_state.was_traced(self._trace, operation)
        return self._whose[operation]

    @property
    def in_the_way(self) -> str:
        operation = git_state.unfinished(self._git)
        if operation and not self._is_the_agents(operation):
            return f"your git {operation.name}"
        lock = git_state.index_lock(self._git.repo)
        return f"the git command that holds {files.shown(lock)}" if lock else ""

    def wait(self) -> None:
        """A run that is already ending does not wait again, so that it can still close."""
        if self._gave_up or not self.in_the_way:
            return
        if git_state.unfinished(self._git):
            self._first_met = self._first_met or time.time()
        if signals.wait_briefly(lambda: not self.in_the_way, QUIET_SECONDS):
            return
        self._first_met = self._first_met or time.time()
        self._gave_up = True
        self._wait_aloud()
        self._gave_up = False

    def _wait_aloud(self) -> None:
        began = time.time()
        repo = self._git.repo
        max_wait = self._run.settings.max_wait

        def over() -> bool:
            obstacle = self.in_the_way
            waited = time.time() - began
            lock = git_state.index_lock(repo)
            if lock and waited > ABANDONED_AFTER and git_state.is_abandoned(repo, lock):
                raise Failed(f"{files.shown(lock)} is there, and no git is running", "Remove it, then run this again.")
            if obstacle and 0 < max_wait < waited:
                raise Failed(f"{obstacle} outlasted max_wait ({clock.span(max_wait)})", PUT_RIGHT)
            return not obstacle

        self._run.wait("git", self.in_the_way, over)

    def pause(self) -> None:
        """A command of ours found the index locked."""
        time.sleep(signals.TICK)
        self.wait()

    @property
    def were_given_up_on(self) -> bool:
        return self._gave_up and bool(self.in_the_way)

    def insist_on_none(self) -> None:
        self.wait()
        if self.were_given_up_on:
            raise Failed(f"{self.in_the_way} is in the way", PUT_RIGHT)

    def take_users_turn(self) -> float | None:
        """Since when the user has been at work in git, if they have been since this was last asked."""
        moment = 0 if self.were_given_up_on else self._first_met
        self._first_met = None
        return moment
