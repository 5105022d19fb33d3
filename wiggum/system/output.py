"""Holding on to a child's output in bounded space."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable

MAX_LINE_BYTES = 4 * 1024 * 1024
MAX_TRANSCRIPT_BYTES = 2 * 1024 * 1024
_CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def printable(text: str) -> str:
    """Text without escape sequences or control characters, other than tab and newline."""
    return _CONTROL.sub("", text)


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(printable(text[: width * 8]).split())
    return line if len(line) <= width else line[: max(0, width - 3)] + "..."


def listed(names: Iterable[str], most: int = 8) -> str:
    """Such as "a, b and 3 more"."""
    in_order = sorted(names)
    text = ", ".join(in_order[:most])
    if len(in_order) > most:
        text += f" and {len(in_order) - most} more"
    return text


class Tail:
    """The last `size` bytes."""

    def __init__(self, size: int = 1 << 16) -> None:
        self._size = size
        self.data = bytearray()
        self.total = 0

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        self.data += chunk
        del self.data[: -self._size]

    def text(self) -> str:
        return self.data.decode("utf-8", "replace")

    def last_lines(self, count: int = 60, width: int = 8000) -> str:
        return "\n".join(printable(self.text()).rstrip().split("\n")[-count:])[-width:]


class Lines:
    """Splits on newline alone, since JSON may hold a raw U+2028. Drops a line over the limit whole."""

    def __init__(self, receive: Callable[[bytes], object]) -> None:
        self._receive = receive
        self._pending = bytearray()
        self._overlong = False

    def add(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._pending += piece
            self.flush()
        self._pending += rest
        if len(self._pending) > MAX_LINE_BYTES:
            self._pending, self._overlong = bytearray(), True

    def flush(self) -> None:
        line, overlong = bytes(self._pending), self._overlong
        self._pending, self._overlong = bytearray(), False
        if line and not overlong:
            self._receive(line)


class Transcript:
    """A file that only its owner can read: the first 2 MB of some output, then its end."""

    def __init__(self, path: str) -> None:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb", 0)
        self._room = MAX_TRANSCRIPT_BYTES
        self._overflow = Tail()

    def add(self, chunk: bytes) -> None:
        self._file.write(chunk[: self._room])
        self._overflow.add(chunk[self._room :])
        self._room = max(0, self._room - len(chunk))

    def __enter__(self) -> Transcript:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            if dropped := self._overflow.total - len(self._overflow.data):
                self._file.write(f"\n[{dropped} bytes left out]\n".encode())
            self._file.write(self._overflow.data)
