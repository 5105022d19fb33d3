"""Locks that the kernel releases when their holder dies, so that none is ever stale."""

from __future__ import annotations

import fcntl
import os


class Lock:
    def __init__(self, path: str) -> None:
        self.path = path
        self._fd: int | None = None

    @property
    def mine(self) -> bool:
        return self._fd is not None

    def take(self, holder: str = "") -> bool:
        """Take it if it is free, and write `holder` into it."""
        if self._fd is None:
            os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
            fd = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(fd)
                return False
            self._fd = fd
            if holder:
                os.pwrite(fd, holder.ljust(64).encode(), 0)
        return True

    def release(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None

    def holder(self) -> str | None:
        """What the holder wrote, or None if nobody holds it."""
        try:
            fd = os.open(self.path, os.O_RDONLY)
        except OSError:
            return None
        try:
            fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return os.pread(fd, 64, 0).decode("ascii", "replace").strip()
        finally:
            os.close(fd)
        return None

    def held(self) -> bool:
        return self.holder() is not None
