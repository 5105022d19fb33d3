"""The one way to run a child: in its own session, input on stdin, output streamed, never blocked on a pipe."""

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
_CHUNK = 1 << 16


class Output(NamedTuple):
    code: int
    out: bytes
    err: bytes


@functools.cache
def _shell() -> list[str]:
    bash = shutil.which("bash") or shutil.which("/bin/bash")
    return [bash, "-o", "pipefail"] if bash else ["/bin/sh"]


def shell(command: str, *options: str) -> list[str]:
    """The argv that runs a user's command line, untouched."""
    return [*_shell(), *options, "-c", command]


def start(
    argv: Sequence[str], cwd: str | None = None, env: Mapping[str, str] | None = None, fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    return subprocess.Popen(
        argv, 0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, pass_fds=fds, start_new_session=True
    )


def attend(process: subprocess.Popen[bytes], stdin: bytes, out: Sink, err: Sink, overdue: Callable[[], object]) -> bool:
    """Feed and read the child until it exits (True) or `overdue` says to give up (False)."""
    assert process.stdin and process.stdout and process.stderr
    unsent = memoryview(stdin)
    with selectors.DefaultSelector() as selector:

        def close(pipe: IO[bytes]) -> None:
            selector.unregister(pipe)
            pipe.close()

        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE, (process.stdin, None))
        selector.register(process.stdout, selectors.EVENT_READ, (process.stdout, out))
        selector.register(process.stderr, selectors.EVENT_READ, (process.stderr, err))
        last_reads = 32  # A pipe holds 1 MB at most. Anything beyond that comes from a grandchild.
        while selector.get_map() and last_reads:
            exited = process.poll() is not None
            ready = selector.select(0 if exited else signals.TICK)
            for key, _ in ready:
                pipe, sink = key.data
                if sink is None:
                    try:
                        unsent = unsent[os.write(key.fd, unsent[:_CHUNK]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        close(pipe)
                elif chunk := os.read(key.fd, _CHUNK):
                    sink(chunk)
                else:
                    close(pipe)
            if exited:
                last_reads = last_reads - 1 if ready else 0
            elif overdue():
                return False
    pause = 0.0001
    while process.poll() is None:
        if overdue():
            return False
        time.sleep(pause)
        pause = min(pause * 2, signals.TICK)
    return True


def finish(process: subprocess.Popen[bytes], *, spare_group: bool = False) -> int:
    """Stop what is left of the child's own process group: TERM, a second's grace, KILL."""

    def gone(number: int = 0) -> bool:
        process.poll()
        try:
            os.killpg(process.pid, number)
        except (ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies
            return True
        return False

    if not spare_group and not gone(signal.SIGTERM) and not signals.linger(gone, 1):
        gone(signal.SIGKILL)
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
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
) -> Output:
    """Run one of our own helpers (git, ps, ssh) and keep all that it prints. A timeout gives a negative code."""
    out: list[bytes] = []
    err: list[bytes] = []
    end = time.monotonic() + timeout
    try:
        process = start(argv, cwd, env)
    except (FileNotFoundError, PermissionError) as error:
        return Output(127, b"", f"{error.filename}: {error.strerror}".encode())
    try:
        attend(process, stdin, out.append, err.append, lambda: time.monotonic() > end)
    finally:
        code = finish(process)
    return Output(code, b"".join(out), b"".join(err))
