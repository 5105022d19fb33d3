"""Locks that the kernel releases when their holder dies, so that none is ever stale."""

from __future__ import annotations

import fcntl
import os

from wiggum.system.files import PRIVATE_FILE_MODE, PRIVATE_FOLDER_MODE

_HOLDER_BYTES = 64  # The holder's name is padded to this, so that it overwrites all of the one before.


class Lock:
    def __init__(self, path: str) -> None:
        self.path = path
        self._fd: int | None = None

    @property
    def mine(self) -> bool:
        return self._fd is not None

    def take(self, holder: str = "") -> bool:
        """Take the lock if it is free, and write `holder` into its file. Return whether it is now ours."""
        if self.mine:
            return True
        os.makedirs(os.path.dirname(self.path), PRIVATE_FOLDER_MODE, exist_ok=True)
        fd = os.open(self.path, os.O_RDWR | os.O_CREAT, PRIVATE_FILE_MODE)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(fd)
            return False
        self._fd = fd
        if holder:
            os.pwrite(fd, holder.ljust(_HOLDER_BYTES).encode(), 0)
        return True

    def release(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None

    def holder(self) -> str | None:
        """What the holder wrote, or None if nobody holds the lock."""
        try:
            fd = os.open(self.path, os.O_RDONLY)
        except OSError:
            return None
        try:
            fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return os.pread(fd, _HOLDER_BYTES, 0).decode("ascii", "replace").strip()
        finally:
            os.close(fd)
        return None

    def held(self) -> bool:
        return self.holder() is not None
