"""The one record of a run: append-only, versioned JSON Lines.

A checkpoint beside it holds the state up to some offset, so that reading costs the same however long
the journal is. It is only a cache.
"""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from collections.abc import Iterator

from wiggum.errors import UserError
from wiggum.runs.state import Event, State
from wiggum.system import files

VERSION = 1
CHECKPOINT_EVERY = 40
MAX_BYTES = 20 * 1024 * 1024


def read(path: str, offset: int = 0) -> Iterator[tuple[Event | None, int]]:
    """Each whole line's event (None if damaged) and the offset after it. A torn last line is left for later."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            offset += len(line)
            try:
                event = json.loads(line)
                version, _, _ = int(event["v"]), event["type"], float(event["t"])
            except (ValueError, LookupError, TypeError):
                yield None, offset
                continue
            if version > VERSION:
                raise UserError(f"{files.shown(path)} was written by a newer wiggum. Upgrade this one.")
            yield event, offset


def _checkpoint_path(path: str) -> str:
    return os.path.join(os.path.dirname(path), "checkpoint")


def _checkpoint(path: str) -> tuple[State, int]:
    state = State()
    try:
        with open(_checkpoint_path(path), "rb") as file:
            checksum, body = int(file.readline()), file.read()
        saved, stat = json.loads(body), os.stat(path)
        if (checksum, saved["v"], saved["inode"]) == (zlib.crc32(body), VERSION, stat.st_ino) and saved[
            "offset"
        ] <= stat.st_size:
            vars(state).update(saved["state"])
            return state, saved["offset"]
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return State(), 0


def load(path: str) -> tuple[State, int]:
    """The state, and the offset that it reaches."""
    state, offset = _checkpoint(path)
    for event, after in read(path, offset):
        try:
            state.apply(event or {}, offset)
        except (LookupError, TypeError, ValueError):
            state.damaged += 1
        offset = after
    return state, offset


class Journal:
    """For the holder of the plan's lock."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.state, self._offset = load(path)
        self._unsaved = 0

    def prune(self) -> None:
        """Between runs, swap an overgrown journal for one that starts with all that the plan keeps."""
        if self._offset > MAX_BYTES:
            line = self._line({"type": "carried", "t": self.state.active_at, "state": vars(self.state)})
            files.remove(_checkpoint_path(self.path))
            files.replace(self.path, line)
            self._offset = len(line)

    @staticmethod
    def _line(event: Event) -> bytes:
        return json.dumps({"v": VERSION, **event}, separators=(",", ":")).encode() + b"\n"

    def append(self, event: Event) -> None:
        self.state.apply(event, self._offset)
        line = self._line(event)
        os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
        with open(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            size = file.seek(0, os.SEEK_END)
            if size != self._offset:  # Drop a torn line, from a crash or a full disk.
                self._offset = file.seek(file.truncate(min(size, self._offset)))
            file.write(line)
            inode = os.fstat(file.fileno()).st_ino
        self._offset += len(line)
        self._unsaved += 1
        if self._unsaved >= CHECKPOINT_EVERY or event["type"] == "end":
            self._unsaved = 0
            saved = {"v": VERSION, "inode": inode, "offset": self._offset, "state": vars(self.state)}
            body = json.dumps(saved).encode()
            files.replace(_checkpoint_path(self.path), b"%d\n%s" % (zlib.crc32(body), body), durable=False)
