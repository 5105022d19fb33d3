"""Running wiggum on a pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios

from rig.project import PATIENCE, until


def _start_as_a_terminals_shell_would():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # It is ignored if the tests were started with &.
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, project, *args, env=None, size=(24, 80)):
        self.fd, other_end = pty.openpty()
        rows, columns = size
        fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        environment = {**project.env, "TERM": "xterm"}
        if env:
            environment.update(env)
        self.process = subprocess.Popen(
            [*project.wiggum, *args],
            cwd=project.path,
            env=environment,
            stdin=other_end,
            stdout=other_end,
            stderr=other_end,
            start_new_session=True,
            preexec_fn=_start_as_a_terminals_shell_would,
        )
        os.close(other_end)
        self._data = b""

    @property
    def text(self):
        self._drain()
        return self._data.decode("utf-8", "replace")

    def shows(self, text):
        until(lambda: text in self.text)

    def finish(self):
        """Wait for the end. Returns the exit code and all that was shown."""
        until(self._has_ended)
        text = self.text
        os.close(self.fd)
        return self.process.wait(PATIENCE), text

    def _has_ended(self):
        self._drain()  # A process blocks on a terminal that nobody reads.
        return self.process.poll() is not None

    def _drain(self):
        with contextlib.suppress(OSError):  # Linux reports a closed other end as EIO.
            while self._is_readable():
                chunk = os.read(self.fd, 65536)
                if not chunk:
                    return
                self._data += chunk

    def _is_readable(self):
        readable, _, _ = select.select([self.fd], [], [], 0)
        return bool(readable)
