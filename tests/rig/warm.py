"""Starting wiggum by a fork from a Python that has imported it already. Imports are half the time of a short run.

Each command is still a process of its own, with its own folder, environment, pipes and exit code, and it runs
wiggum.py. This file is both the client, which the tests import, and the server, which it starts as a script.
"""

import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
import time

# Python reads these as it starts, and `ps` shows the mark that a process started with. A fork comes too late for them.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "WIGGUM_RUN")
_CHUNK_BYTES = 64 * 1024


def suits(env):
    return not any(name.startswith(_READ_AT_START) for name in env)


class Server:
    """It runs one command at a time."""

    def __init__(self, wiggum):
        *python, script = wiggum
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*python, __file__, script, str(theirs.fileno())],
                env={},
                stdin=subprocess.PIPE,  # Python sets its streams up for pipes, which is what each command gets.
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )
        self._process.stdin.close()
        self._lines = self._socket.makefile("rw")
        assert self._lines.readline(), self._process.stderr.read().decode()

    def run(self, args, cwd, env, timeout):
        """As subprocess.run, with an empty stdin and with the output captured."""
        out, their_out = os.pipe()
        err, their_err = os.pipe()
        socket.send_fds(self._socket, [b"."], [their_out, their_err])
        os.close(their_out)
        os.close(their_err)
        print(json.dumps([args, str(cwd), env], default=os.fspath), file=self._lines, flush=True)
        pid = int(self._lines.readline())
        try:
            output = _read_to_the_end([out, err], timeout)
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise
        finally:
            os.close(out)
            os.close(err)
            code = int(self._lines.readline())
        return subprocess.CompletedProcess(args, code, output[out], output[err])

    def close(self):
        self._lines.close()
        self._socket.close()
        self._process.stdout.close()
        self._process.stderr.close()
        self._process.wait()


def _read_to_the_end(pipes, timeout):
    end = time.monotonic() + timeout
    output = dict.fromkeys(pipes, b"")
    while pipes:
        assert time.monotonic() < end, "the command never ended"
        ready, _, _ = select.select(pipes, [], [], 1)
        for pipe in ready:
            chunk = os.read(pipe, _CHUNK_BYTES)
            output[pipe] += chunk
            if not chunk:
                pipes.remove(pipe)
    return output


def _import_every_command():
    for command in importlib.import_module("wiggum.cli").COMMANDS:
        importlib.import_module(f"wiggum.commands.{command}")
    gc.freeze()  # Otherwise each fork's collector touches every object, and so copies every page.


def _fork_for_each_request(connection):
    """Returns only in a fork, with the request that it is to carry out."""
    with connection, connection.makefile("rw") as lines:
        print("ready", file=lines, flush=True)
        while pipes := socket.recv_fds(connection, 1, 2)[1]:
            request = json.loads(lines.readline())
            pid = os.fork()
            if pid == 0:
                return pipes, *request
            for pipe in pipes:
                os.close(pipe)
            print(pid, file=lines, flush=True)
            _, status = os.waitpid(pid, 0)
            print(os.waitstatus_to_exitcode(status), file=lines, flush=True)
    sys.exit()


def _serve(script, fd):
    sys.path[0] = os.path.dirname(script)
    _import_every_command()
    pipes, args, cwd, env = _fork_for_each_request(socket.socket(fileno=int(fd)))
    for stream, pipe in enumerate(pipes, 1):
        os.dup2(pipe, stream)
        os.close(pipe)
    os.chdir(cwd)
    os.environ.update(env)
    sys.argv = [script, *args]
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as ending:
        if threading.active_count() > 1:  # Python would wait for these.
            raise
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code or 0)  # Freeing every module would take longer than most commands do.


if __name__ == "__main__":
    _serve(*sys.argv[1:])
