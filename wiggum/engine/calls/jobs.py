"""Waiting for a job: a process that the agent detached, and named with `<wait>PID</wait>`."""

from __future__ import annotations

import os
import time

from wiggum.engine.ending import OverBudget
from wiggum.engine.run import Run
from wiggum.runs import events
from wiggum.runs.inbox import WAKE
from wiggum.system import clock, family, proctable
from wiggum.system.proctable import Process

MAX_PID_DIGITS = 9


class NoSuchJob(Exception):
    """The message is for the agent."""


def record(run: Run, mark: str) -> None:
    """Record the jobs that a call has left running. Their own children are not listed."""
    left = run.children.processes.members(lambda found: found == mark)
    pids = {process.pid for process in left}
    for job in left:
        if job.parent not in pids:
            run.recorder.emit(events.Job(type="job", pid=job.pid, birth=job.birth, name=job.name, mark=mark))


def _marks_of(run: Run, job: Process) -> list[str]:
    """On a Mac, the agent's word may be the first that is known of a job. It then gets a mark of its own."""
    marks = run.children.processes.marks().get(job.pid)
    if marks:
        return marks
    mark = run.children.new_mark()
    if not run.children.processes.adopt(job, mark, since=run.recorder.started):
        return []
    record(run, mark)
    return [mark]


def find(run: Run, pid: str) -> Process:
    job = None
    if pid.isascii() and pid.isdigit() and len(pid) <= MAX_PID_DIGITS:
        job = proctable.lookup(int(pid))
    if job is None:
        raise NoSuchJob(f"No process with the id {pid[:20]} is running. If that was your job, it has ended.")
    marked = any(family.run_of(mark) == run.id for mark in _marks_of(run, job))
    younger_than_the_run = job.started >= run.recorder.started
    if job.pid == os.getpid() or not (marked or younger_than_the_run):
        raise NoSuchJob(f"Process {job.pid} is not a job of yours, so there was no wait.")
    return job


def wait_for(run: Run, job: Process) -> str:
    """Returns what to tell the agent."""
    began = time.time()
    max_wait = run.settings.max_wait

    def over() -> bool:
        run.budget.check()
        if max_wait and time.time() - began > max_wait:
            raise OverBudget(f"the agent's job {job.pid} ({job.name}) outlasted max_wait ({clock.span(max_wait)})")
        return not proctable.same(job.pid, job.birth) or run.inbox.posted_since(WAKE, began)

    run.wait("job", f"process {job.pid} ({job.name})", over)
    if proctable.same(job.pid, job.birth):
        return f"Process {job.pid} is still running; the user cut the wait short."
    return f"Process {job.pid} has ended."
