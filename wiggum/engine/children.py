"""Running a run's children: agents, checks and commits. Each is marked, so that it can be found and stopped."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wiggum.config import Settings
from wiggum.system import child, clock, family, files, git, proctable, signals
from wiggum.system.exit_time import ExitTimer
from wiggum.system.output import Tail, Transcript
from wiggum.system.process_list import ProcessList
from wiggum.system.relocation import Relocation
from wiggum.system.shared_lock import SharedLock

RUNS_KEPT = 10
COMMIT_GRACE = 2  # After a signal, a commit has this many seconds to finish.
TIMED_OUT = 124


class Child(NamedTuple):
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    stdin: bytes = b""
    is_commit: bool = False


class Exit(NamedTuple):
    code: int
    finished: bool  # This is False if the child had to be stopped.
    mark: str


class Ran(NamedTuple):
    """The result of a command, with the last lines of its output."""

    code: int
    output: str
    timed_out: bool
    transcript: str  # This is the path of all its output.


def git_mark(run_id: str) -> str:
    """All the git commands of a run share a mark, so that the next run can wait for them."""
    return f"{run_id}.git"


def as_in_ci() -> dict[str, str]:
    """With this, a test runner does not watch, ask, or reuse the user's server or an earlier result."""
    return {"CI": os.environ.get("CI", "true"), **_without_gos_cache()}


@functools.cache
def _without_gos_cache() -> dict[str, str]:
    """That cache misses code which a test builds or runs as a program. The user's own flags may be in a file."""
    flags = child.capture(["go", "env", "GOFLAGS"], cwd="/", env={**os.environ, "GOTOOLCHAIN": "local"})
    return {} if flags.code else {"GOFLAGS": f"-count=1 {os.fsdecode(flags.out)}".strip()}


def transcripts_folder(home: str, run_id: str) -> str:
    return os.path.join(home, "transcripts", run_id)


def _never() -> bool:
    return False


class Children:
    def __init__(self, run_id: str, settings: Settings, home: str) -> None:
        self.processes = ProcessList(home)
        self._run_id = run_id
        self._settings = settings
        self._folder = transcripts_folder(home, run_id)
        self._numbers = itertools.count(1)
        self._inherited_fds: list[int] = []
        self._marks_of_commands: set[str] = set()
        self._copies: dict[str, tuple[Relocation, Mapping[str, str]]] = {}
        self._checks_lock = SharedLock()

    def add_copy(self, root: str, relocation: Relocation, env: Mapping[str, str]) -> None:
        """Every child that runs in this copy gets these variables, and finds the copy's path for the project's."""
        self._copies[root] = (relocation, {**relocation.of_environment(git.environment()), **env})

    def relocated(self, text: str, cwd: str) -> str:
        relocation, _ = self._copy_around(cwd)
        return relocation(text)

    def _copy_around(self, cwd: str) -> tuple[Callable[[str], str], Mapping[str, str]]:
        for root, copy in self._copies.copy().items():
            if files.inside(cwd, root):
                return copy
        return str, {}

    @contextlib.contextmanager
    def timing_the_exit(self) -> Iterator[None]:
        """Have another process note the moment at which this run and its children die, should they crash."""
        files.prune(os.path.dirname(self._folder), RUNS_KEPT - 1)
        timer = ExitTimer(self._folder)
        self._inherited_fds = [timer.fd]
        try:
            yield
        finally:
            self._inherited_fds = []
            timer.dismiss()

    def transcript_path(self, name: str) -> str:
        plain_name = re.sub(r"[^0-9A-Za-z]+", "-", name)[:40]
        return os.path.join(self._folder, f"{next(self._numbers):04d}-{plain_name}.log")

    def new_mark(self) -> str:
        return f"{self._run_id}.{next(self._numbers)}"

    def run(
        self,
        wanted: Child,
        stdout: child.Sink,
        stderr: child.Sink,
        overdue: Callable[[], bool],
        spare_group: Callable[[], bool] = _never,
    ) -> Exit:
        """Run a child. If it overruns, or anything goes wrong, all its descendants are stopped."""
        deaf_until = time.monotonic()
        if wanted.is_commit:
            mark = git_mark(self._run_id)
            deaf_until += COMMIT_GRACE
        else:
            mark = self.new_mark()

        def give_up() -> bool:
            if time.monotonic() >= deaf_until:
                signals.check()
            self.processes.keep_up()
            return overdue()

        env = git.environment()
        env["PWD"] = wanted.cwd  # Some agents trust $PWD over their real working directory.
        _, of_the_copy = self._copy_around(wanted.cwd)
        env.update(of_the_copy)
        env.update(wanted.env)
        env.update(family.marking(mark))
        process = child.start(wanted.argv, wanted.cwd, env, self._inherited_fds)
        finished = False
        try:
            self.processes.enter(process.pid, mark)
            finished = child.communicate(process, wanted.stdin, stdout, stderr, give_up)
        finally:
            if not finished:
                self._stop_with_descendants(process.pid, mark)
            code = child.finish(process, spare_group=finished and spare_group())
        self.processes.update()
        return Exit(code, finished, mark)

    def command(self, wanted: Child, name: str, seconds: float = math.inf) -> Ran:
        """Run a check, a benchmark, a setup command or a commit, within `verify_timeout` and so many seconds."""
        limit = min(seconds, self._settings.verify_timeout or math.inf)
        deadline = time.monotonic() + limit
        tail = Tail()
        path = self.transcript_path(name)
        with Transcript(path) as transcript:

            def keep(chunk: bytes) -> None:
                transcript.add(chunk)
                tail.add(chunk)

            done = self.run(wanted, stdout=keep, stderr=keep, overdue=lambda: time.monotonic() > deadline)
        if not wanted.is_commit:
            self._marks_of_commands.add(done.mark)
        if done.finished:
            return Ran(done.code, tail.last_lines(), timed_out=False, transcript=path)
        output = f"{tail.last_lines()}\n[timed out after {clock.span(limit)}, and was stopped]"
        return Ran(TIMED_OUT, output.lstrip(), timed_out=True, transcript=path)

    def shell(self, command: str, cwd: str, env: Mapping[str, str], seconds: float = math.inf) -> Ran:
        """Run a check or a benchmark. If it is red beside another worker's, they may have wanted the same port."""
        wanted = Child(self._settings.sandboxed(child.shell(self.relocated(command, cwd))), cwd, env)
        with self._checks_lock.shared() as was_shared:
            ran = self.command(wanted, command, seconds)
            may_have_clashed = ran.code != 0 and was_shared()
        if may_have_clashed:
            with self._checks_lock.exclusive():
                ran = self.command(wanted, command, seconds)
        return ran

    def left_by_commands(self) -> list[str]:
        """The pids of the servers and daemons that checks have detached. A later check may want them, so they live."""
        return self.pids_with(self._marks_of_commands)

    def pids_with(self, wanted: set[str]) -> list[str]:
        """Those of the live processes that bear any of these marks."""
        if not wanted:
            return []
        return [str(pid) for pid, marks in self.processes.marks().items() if wanted.intersection(marks)]

    def stop_all(self) -> None:
        self.processes.stop(family.of_run(self._run_id))

    def _stop_with_descendants(self, pid: int, mark: str) -> None:
        process = proctable.lookup(pid)
        roots = [process] if process else []
        self.processes.stop(lambda found: found == mark, roots)
