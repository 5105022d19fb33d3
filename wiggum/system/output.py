"""Holding on to a child's output in bounded space."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable

from wiggum.system import secrets
from wiggum.system.files import PRIVATE_FILE_MODE, PRIVATE_FOLDER_MODE

MAX_LINE_BYTES = 4 * 1024 * 1024
MAX_TRANSCRIPT_BYTES = 2 * 1024 * 1024
_TAIL_BYTES = 64 * 1024
_LAST_LINES = 60
_LAST_CHARACTERS = 8000
_TITLE_WIDTH = 60
_ELLIPSIS = "..."
_LOOKAHEAD = 8  # `one_line` reads so many times its width, since spaces and escapes may take up most of the text.

_CSI_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]"  # such as a colour, or a move of the cursor
_OSC_SEQUENCE = r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # such as a window's title, or a link
_CONTROL_CHARACTERS = r"\x00-\x08\x0b-\x1f\x7f-\x9f"
_DIRECTION_MARKS = r"\u202a-\u202e\u2066-\u2069"
_UNPRINTABLE = re.compile(f"{_CSI_SEQUENCE}|{_OSC_SEQUENCE}|[{_CONTROL_CHARACTERS}{_DIRECTION_MARKS}]")


def printable(text: str) -> str:
    """Text without secrets, escape sequences, or control characters other than tab and newline."""
    return secrets.mask(_UNPRINTABLE.sub("", text))


def one_line(text: str, width: int = 200) -> str:
    words = printable(text[: width * _LOOKAHEAD]).split()
    line = " ".join(words)
    if len(line) <= width:
        return line
    room = max(0, width - len(_ELLIPSIS))
    return line[:room] + _ELLIPSIS


def in_quotes(title: str) -> str:
    """A task's title, for use in a sentence."""
    return f'"{one_line(title, _TITLE_WIDTH)}"'


def listed(names: Iterable[str], most: int = 8) -> str:
    """Such as "a, b and 3 more"."""
    in_order = sorted(names)
    text = ", ".join(in_order[:most])
    if len(in_order) > most:
        text += f" and {len(in_order) - most} more"
    return text


class Tail:
    """A tail keeps the last `size` bytes that it is given, and counts them all."""

    def __init__(self, size: int = _TAIL_BYTES) -> None:
        self._size = size
        self.data = bytearray()
        self.total = 0

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        self.data += chunk
        del self.data[: -self._size]

    def text(self) -> str:
        return self.data.decode("utf-8", "replace")

    def last_lines(self) -> str:
        lines = printable(self.text()).rstrip().split("\n")
        text = "\n".join(lines[-_LAST_LINES:])
        return text[-_LAST_CHARACTERS:]


class Lines:
    """This turns chunks into lines, and drops the whole of a line that is over the limit.

    Only a newline ends a line, since JSON may hold a raw U+2028.
    """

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
            self._pending = bytearray()
            self._overlong = True

    def flush(self) -> None:
        line = bytes(self._pending)
        overlong = self._overlong
        self._pending = bytearray()
        self._overlong = False
        if line and not overlong:
            self._receive(line)


class Transcript:
    """A file that only its owner can read. It keeps the first 2 MB of some output, and then its end."""

    def __init__(self, path: str) -> None:
        os.makedirs(os.path.dirname(path), PRIVATE_FOLDER_MODE, exist_ok=True)
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, PRIVATE_FILE_MODE)
        self._file = os.fdopen(fd, "wb", buffering=0)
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
            dropped = self._overflow.total - len(self._overflow.data)
            if dropped:
                self._file.write(f"\n[{dropped} bytes left out]\n".encode())
            self._file.write(self._overflow.data)
