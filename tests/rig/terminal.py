"""Running wiggum on a pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from rig.project import PATIENCE, until


class Terminal:
    def __init__(self, project, *args, env=None, size=(24, 80)):
        self.fd, other_end = pty.openpty()
        fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", *size, 0, 0))
        self.process = subprocess.Popen(
            [*project.wiggum, *args],
            cwd=project.path,
            env={**project.env, "TERM": "xterm", **(env or {})},
            **dict.fromkeys(("stdin", "stdout", "stderr"), other_end),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(other_end)
        self._data = b""

    @property
    def text(self):
        with contextlib.suppress(OSError):
            while select.select([self.fd], [], [], 0)[0] and (chunk := os.read(self.fd, 1 << 16)):
                self._data += chunk
        return self._data.decode("utf-8", "replace")

    def shows(self, text):
        until(lambda: text in self.text)

    def finish(self):
        until(lambda: self.text is not None and self.process.poll() is not None)
        text = self.text
        os.close(self.fd)
        return self.process.wait(PATIENCE), text
