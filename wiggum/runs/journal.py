"""The one record of a run: append-only, versioned JSON Lines.

A checkpoint beside it holds the state up to some offset, so that reading costs the same however long
the journal is. It is only a cache.
"""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from collections.abc import Iterator, Sequence

from wiggum.errors import UserError
from wiggum.runs import events
from wiggum.runs.state import State, usage_in
from wiggum.runs.upgrade import Upgrade
from wiggum.system import files

VERSION = 1
CHECKPOINT_EVERY = 40  # events
MAX_BYTES = 20 * 1024 * 1024
DAMAGE = (LookupError, TypeError, ValueError)  # what a reader raises when a stored value is missing or wrong


def read(path: str, offset: int = 0) -> Iterator[tuple[events.StoredEvent | None, int]]:
    """Yield each event (None for a damaged line) and the offset after its line. A torn last line is left for later."""
    upgrade = Upgrade()
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            offset += len(line)
            for event in _decode(line, path, upgrade):
                yield event, offset


def whole_events(path: str) -> Iterator[events.StoredEvent]:
    return (event for event, _ in read(path) if event)


def _decode(line: bytes, path: str, upgrade: Upgrade) -> Sequence[events.StoredEvent | None]:
    try:
        fields = json.loads(line)
        float(fields["t"])  # This raises unless the event has a time.
        if int(fields.pop("v")) > VERSION:  # The writer's events lack it, and so must the reader's.
            raise UserError(f"{files.shown(path)} was written by a newer wiggum. Upgrade this one.")
        return list(upgrade.of(fields))
    except (AttributeError, *DAMAGE):
        return [None]


def _encode(event: events.StoredEvent) -> bytes:
    return json.dumps({"v": VERSION, **event}, separators=(",", ":")).encode() + b"\n"


def load(path: str) -> tuple[State, int]:
    """Return the state, and the offset that it reaches."""
    state, offset = _read_checkpoint(path) or (State(), 0)
    for event, next_offset in read(path, offset):
        if event is None:
            state.damaged += 1
        else:
            try:
                state.apply(event, offset)
            except DAMAGE:
                state.damaged += 1
        offset = next_offset
    return state, offset


def _checkpoint_path(journal_path: str) -> str:
    return os.path.join(os.path.dirname(journal_path), "checkpoint")


def _read_checkpoint(journal_path: str) -> tuple[State, int] | None:
    """Return None unless the checkpoint is intact, and was made from this very journal."""
    try:
        with open(_checkpoint_path(journal_path), "rb") as file:
            checksum = int(file.readline())
            body = file.read()
        if checksum != zlib.crc32(body):
            return None
        saved = json.loads(body)
        stat = os.stat(journal_path)
        if saved["v"] != VERSION or saved["inode"] != stat.st_ino or saved["offset"] > stat.st_size:
            return None
        state = State()
        if saved["state"].keys() != vars(state).keys():  # Another release made it, and added up other things.
            return None
        vars(state).update(saved["state"])
    except (OSError, AttributeError, *DAMAGE):
        return None
    return state, saved["offset"]


def _write_checkpoint(journal_path: str, inode: int, state: State, offset: int) -> None:
    saved = {"v": VERSION, "inode": inode, "offset": offset, "state": vars(state)}
    body = json.dumps(saved).encode()
    files.replace(_checkpoint_path(journal_path), b"%d\n%s" % (zlib.crc32(body), body), durable=False)


class Journal:
    """Writes the journal. Only the holder of the plan's lock may make one."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.state, self._offset = load(path)
        self._since_checkpoint = 0

    def prune(self) -> None:
        """Between runs, swap an overgrown journal for one that starts with all that the plan keeps."""
        if self._offset <= MAX_BYTES:
            return
        state = self.state
        usage = usage_in(whole_events(self.path))
        line = _encode(events.Carried(type="carried", t=state.active_at, state=vars(state), usage=usage))
        files.remove(_checkpoint_path(self.path))
        files.replace(self.path, line)
        self._offset = len(line)

    def append(self, event: events.StoredEvent) -> None:
        self.state.apply(event, self._offset)
        inode = self._write(_encode(event))
        self._since_checkpoint += 1
        if self._since_checkpoint >= CHECKPOINT_EVERY or event["type"] == "end":
            self._since_checkpoint = 0
            _write_checkpoint(self.path, inode, self.state, self._offset)

    def _write(self, line: bytes) -> int:
        """Return the inode of the file that took the line."""
        os.makedirs(os.path.dirname(self.path), files.PRIVATE_FOLDER_MODE, exist_ok=True)
        fd = os.open(self.path, os.O_WRONLY | os.O_CREAT, files.PRIVATE_FILE_MODE)
        with open(fd, "wb") as file:
            size = file.seek(0, os.SEEK_END)
            if size != self._offset:  # Drop a torn line, which a crash or a full disk left.
                intact = min(size, self._offset)
                file.truncate(intact)
                self._offset = file.seek(intact)
            file.write(line)
            inode = os.fstat(fd).st_ino
        self._offset += len(line)
        return inode
