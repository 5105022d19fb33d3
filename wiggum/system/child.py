"""The one way to run a child. It gets a session of its own, and wiggum never blocks on one of its pipes."""

from __future__ import annotations

import contextlib
import functools
import os
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO, NamedTuple

from wiggum.system import signals

Sink = Callable[[bytes], object]

_CHUNK_BYTES = 64 * 1024
_READS_AFTER_EXIT = 32  # A pipe holds 1 MB at most. Anything beyond that comes from a grandchild.
_FIRST_PAUSE_SECONDS = 0.0001
_GRACE_SECONDS = 1
_NOT_FOUND_CODE = 127  # A shell gives this code for a program that it cannot find.
_NO_SIGNAL = 0  # Sending this only tests whether the receiver exists.


class Output(NamedTuple):
    code: int
    out: bytes
    err: bytes


@functools.cache
def _shell() -> list[str]:
    bash = shutil.which("bash") or shutil.which("/bin/bash")
    if bash:
        return [bash, "-o", "pipefail"]
    return ["/bin/sh"]


def shell(command: str, *options: str) -> list[str]:
    """The argv that runs a user's command line, untouched."""
    return [*_shell(), *options, "-c", command]


@functools.cache
def parses(command: str) -> bool:
    """Whether the shell can read the command line. Nothing of it is run."""
    return capture(shell(command, "-n")).code == 0


def start(
    argv: Sequence[str], cwd: str | None = None, env: Mapping[str, str] | None = None, fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        argv,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=cwd,
        env=env,
        pass_fds=fds,
        start_new_session=True,
    )


class _Pipes:
    """The three pipes of a child. Each is closed once there is nothing more to send on it, or to read."""

    def __init__(self, process: subprocess.Popen[bytes], stdin: bytes, out: Sink, err: Sink) -> None:
        assert process.stdin and process.stdout and process.stderr
        os.set_blocking(process.stdin.fileno(), False)
        self._unsent = memoryview(stdin)
        self._selector = selectors.DefaultSelector()

        # The selector keeps, with each pipe, what to call when that pipe is ready.
        send = functools.partial(self._send, process.stdin)
        receive_out = functools.partial(self._receive, process.stdout, out)
        receive_err = functools.partial(self._receive, process.stderr, err)
        self._selector.register(process.stdin, selectors.EVENT_WRITE, send)
        self._selector.register(process.stdout, selectors.EVENT_READ, receive_out)
        self._selector.register(process.stderr, selectors.EVENT_READ, receive_err)

    def __enter__(self) -> _Pipes:
        return self

    def __exit__(self, *_: object) -> None:
        self._selector.close()

    def any_open(self) -> bool:
        return bool(self._selector.get_map())

    def transfer(self, timeout: float) -> bool:
        """Move one chunk on each pipe that is ready. Return whether any was."""
        ready = self._selector.select(timeout)
        for key, _ in ready:
            key.data()
        return bool(ready)

    def drain(self) -> None:
        """Read what a child that has exited left in its pipes."""
        for _ in range(_READS_AFTER_EXIT):
            if not self.any_open() or not self.transfer(timeout=0):
                return

    def _send(self, pipe: IO[bytes]) -> None:
        try:
            sent = os.write(pipe.fileno(), self._unsent[:_CHUNK_BYTES])
        except BrokenPipeError:  # The child does not want the rest.
            self._close(pipe)
            return
        self._unsent = self._unsent[sent:]
        if not self._unsent:
            self._close(pipe)

    def _receive(self, pipe: IO[bytes], sink: Sink) -> None:
        chunk = os.read(pipe.fileno(), _CHUNK_BYTES)
        if chunk:
            sink(chunk)
        else:
            self._close(pipe)

    def _close(self, pipe: IO[bytes]) -> None:
        self._selector.unregister(pipe)
        pipe.close()


def _wait_for_exit(process: subprocess.Popen[bytes], overdue: Callable[[], object]) -> bool:
    pause = _FIRST_PAUSE_SECONDS
    while process.poll() is None:
        if overdue():
            return False
        time.sleep(pause)
        pause = min(pause * 2, signals.TICK)
    return True


def communicate(
    process: subprocess.Popen[bytes], stdin: bytes, out: Sink, err: Sink, overdue: Callable[[], object]
) -> bool:
    """Feed and read the child. Return True when it exits, or False when `overdue` says to give up."""
    with _Pipes(process, stdin, out, err) as pipes:
        while pipes.any_open():
            if process.poll() is not None:
                pipes.drain()
                return True
            pipes.transfer(timeout=signals.TICK)
            if overdue():
                return False
    return _wait_for_exit(process, overdue)


def _signal_group(process: subprocess.Popen[bytes], number: int) -> bool:
    """Signal the child's process group. Return whether anything is left of it."""
    process.poll()  # Until it is reaped, the child itself counts as a member.
    try:
        os.killpg(process.pid, number)
    except (ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies.
        return False
    return True


def _stop_group(process: subprocess.Popen[bytes]) -> None:
    def is_gone() -> bool:
        return not _signal_group(process, _NO_SIGNAL)

    if not _signal_group(process, signal.SIGTERM):
        return
    if not signals.wait_briefly(is_gone, _GRACE_SECONDS):
        _signal_group(process, signal.SIGKILL)


def finish(process: subprocess.Popen[bytes], *, spare_group: bool = False) -> int:
    """Stop what is left of the child's own process group, close its pipes, and return its exit code."""
    if not spare_group:
        _stop_group(process)
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            with contextlib.suppress(OSError):
                pipe.close()
    return process.wait()


def capture(
    argv: Sequence[str],
    *,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = float("inf"),
    overdue: Callable[[], object] = lambda: False,
) -> Output:
    """Run a tool that wiggum itself needs (git, ps, ssh), and keep all it prints. A timeout gives a negative code."""
    out: list[bytes] = []
    err: list[bytes] = []
    deadline = time.monotonic() + timeout
    try:
        process = start(argv, cwd, env)
    except (FileNotFoundError, PermissionError) as error:
        return Output(_NOT_FOUND_CODE, b"", f"{error.filename}: {error.strerror}".encode())
    try:
        communicate(process, stdin, out.append, err.append, lambda: overdue() or time.monotonic() > deadline)
    finally:
        code = finish(process)
    return Output(code, b"".join(out), b"".join(err))
