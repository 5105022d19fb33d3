"""A list of the processes that a plan's runs have started, for systems on which a mark cannot always be read.

macOS hides the environment of Apple's own programs, such as bash, zsh and sleep. So each child is listed by its
pid and start time, and so is whatever is seen to descend from it, or to share a session with it. That is safe
because each child has a session of its own, which only its descendants can be in.
"""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from wiggum.system import family, files, proctable
from wiggum.system.proctable import Process

_LOOK_EVERY = 1  # seconds
_SESSIONS_TRUSTED_FOR = 10  # After more seconds than this, the id of a session that has ended may be another's.
_START_TIME_SLACK = 2  # `ps` rounds a start time down, by less than this many seconds.


class _Entry(NamedTuple):
    pid: int
    birth: str
    mark: str


def _sessions(table: dict[int, Process]) -> dict[int, list[int]]:
    """The pids in each session. A session's id is the pid of the process that began it."""
    sessions = defaultdict(list)
    for pid in table:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            sessions[os.getsid(pid)].append(pid)
    return sessions


def _with_relatives(marks: dict[int, str], table: dict[int, Process], sessions: dict[int, list[int]]) -> dict[int, str]:
    """Pass each mark on to descendants, and within each session, until no process is added."""
    while True:
        found = {}
        for root, tree in family.trees(marks, table).items():
            found.update({process.pid: marks[root] for process in tree})
        for pids in sessions.values():
            for pid in marks.keys() & pids:
                found.update(dict.fromkeys(pids, marks[pid]))
        if found.keys() <= marks.keys():
            return marks
        marks = {**found, **marks}


class ProcessList:
    """Only the holder of the plan's lock may make one. Where every mark can be read, it lists nothing."""

    def __init__(self, home: str) -> None:
        self._path = os.path.join(home, "processes.json")
        self._is_needed = proctable.may_hide_marks()
        self._entries = [_Entry(*fields) for fields in files.read_note(self._path) or []]
        self._recent_sessions: dict[int, str] = {}  # the mark of each session at the last look
        self._looked_at = 0.0
        self._lock = threading.RLock()

    def enter(self, pid: int, mark: str) -> None:
        """List a child that has just been started, and has not been reaped."""
        self._look(new_sessions={pid: mark})

    def adopt(self, job: Process, mark: str, since: float) -> bool:
        """List a job whose shell came and went unseen. Return whether it is one.

        Its session must have lost its leader, as that of a terminal or an app has not, and hold nothing from before.
        """
        if not self._is_needed:
            return False
        table = proctable.table()
        for session, pids in _sessions(table).items():
            is_new = all(table[pid].started > since - _START_TIME_SLACK for pid in pids)
            if job.pid in pids and is_new and session not in table:
                self._look(new_sessions={session: mark})
                return True
        return False

    def keep_up(self) -> None:
        """Call this often while a child runs. A process can only be listed while something still ties it to one."""
        if abs(time.time() - self._looked_at) >= _LOOK_EVERY:
            self.update()

    def update(self) -> None:
        self._look(new_sessions={})

    def marks(self) -> dict[int, list[str]]:
        """The marks of each process, whether they were read or listed."""
        found = proctable.marks()
        for process, mark in self._look(new_sessions={}).items():
            found.setdefault(process.pid, [mark])
        return found

    def members(self, wanted: Callable[[str], bool]) -> list[Process]:
        return family.members(wanted, self._listed(wanted))

    def stop(self, wanted: Callable[[str], bool], roots: Iterable[Process] = ()) -> list[Process]:
        return family.stop(wanted, [*roots, *self._listed(wanted)])

    def _listed(self, wanted: Callable[[str], bool]) -> list[Process]:
        return [process for process, mark in self._look(new_sessions={}).items() if wanted(mark)]

    def _look(self, new_sessions: dict[int, str]) -> dict[Process, str]:
        """Drop the dead and add the new. Return the mark of each process that is now listed."""
        if not self._is_needed:
            return {}
        with self._lock:
            table = proctable.table()
            if not table:  # `ps` has failed, which says nothing of who is alive.
                return {}
            sessions = _sessions(table)
            marks = {}
            for session, mark in {**self._sessions_without_leaders(table), **new_sessions}.items():
                marks.update(dict.fromkeys(sessions[session], mark))
            for entry in self._entries:
                if entry.pid in table and table[entry.pid].birth == entry.birth:
                    marks[entry.pid] = entry.mark
            marks = _with_relatives(marks, table, sessions)

            self._recent_sessions = {
                session: marks[pids[0]] for session, pids in sessions.items() if pids and pids[0] in marks
            }
            self._looked_at = time.time()
            self._save([_Entry(pid, table[pid].birth, marks[pid]) for pid in sorted(marks)])
            return {table[pid]: mark for pid, mark in marks.items()}

    def _sessions_without_leaders(self, table: dict[int, Process]) -> dict[int, str]:
        """A shell may have started a job, and ended, since the last look."""
        if time.time() - self._looked_at > _SESSIONS_TRUSTED_FOR:
            return {}
        return {session: mark for session, mark in self._recent_sessions.items() if session not in table}

    def _save(self, entries: list[_Entry]) -> None:
        if entries != self._entries:
            self._entries = entries
            with contextlib.suppress(OSError):  # A full disk must not keep a run from stopping its children.
                files.replace(self._path, json.dumps(entries), durable=False)
