"""Waiting for the CI of a commit that has been pushed."""

from __future__ import annotations

import math
import time

from wiggum.config import Settings
from wiggum.errors import UserError
from wiggum.forge import jobs
from wiggum.forge.api import ForgeError
from wiggum.forge.repository import Forge, Pull
from wiggum.plan import feedback
from wiggum.system import signals
from wiggum.system.output import listed
from wiggum.views import style

LONGEST_PAUSE = 60  # seconds; the first is `retry_delay`, and each is twice the last
# GitHub takes a moment to start jobs, and to look for conflicts. It gets so many looks, in which nothing runs.
LEAST_GRACE = 2
GRACE = 5
GRACE_FOR_KNOWN_JOBS = 10


class Waiter:
    """All its waits together keep to `max_wait`."""

    def __init__(self, forge: Forge, settings: Settings) -> None:
        self._forge = forge
        self._settings = settings
        self._seconds_left = settings.max_wait or math.inf
        self._last_moment = time.time() + (settings.max_time or math.inf)
        self._names: set[str] = set()  # of the jobs that earlier commits had
        self.has_run_out = False

    def expect_the_jobs_of(self, pull: Pull) -> None:
        """Call this before a push."""
        self._expect(self._look(pull, pull.head)[1])

    def _expect(self, report: jobs.Report) -> None:
        self._names = {job.name for job in report.jobs if job.is_a_check_run} or self._names

    def until_settled(self, pull: Pull, commit: str) -> tuple[Pull, jobs.Report]:
        """Returns how things stand once CI has ended, or the time has."""
        began = time.time()
        deadline = self._forge.api.deadline = min(began + self._seconds_left, self._last_moment)
        pause = first_pause = max(self._settings.retry_delay, 0.01)
        idle_looks = 0
        pending: set[str] = set()
        while True:
            pull, report = self._look(pull, commit)
            was_pending, pending = pending, {job.name for job in report.jobs if job.state == jobs.PENDING}
            idle_looks = 0 if pending else idle_looks + 1
            if not pending and idle_looks > self._grace(pull, commit, report):
                break
            if time.time() >= deadline:
                self.has_run_out = bool(pending) or self._grace(pull, commit, report) > LEAST_GRACE
                break
            if pending - was_pending:
                style.mention(f"Waiting for CI on {commit[:7]}: {listed(map(feedback.name, pending))}")
            if was_pending and not pending:  # The last looks need not be a minute apart.
                pause = first_pause
            signals.wait(lambda: False, min(time.time() + pause, deadline))
            pause = min(2 * pause, LONGEST_PAUSE)
        self._seconds_left -= time.time() - began
        self._expect(report)
        return pull, report

    def _look(self, pull: Pull, commit: str) -> tuple[Pull, jobs.Report]:
        try:
            now = self._forge.in_full(pull)
            if now is None:
                raise UserError(f"the pull request has been closed or merged: {pull.url}")
            return now, jobs.of(self._forge, now, commit)
        except ForgeError as error:
            return pull, jobs.Report([], [f"CI could not be read: {error}"])

    def _grace(self, pull: Pull, commit: str, report: jobs.Report) -> int:
        """How many looks GitHub may still need. It starts no job for a pull request that is in conflict."""
        if pull.head != commit or pull.is_mergeable is None:
            return GRACE
        if not pull.is_mergeable:
            return 0
        if self._names.difference(job.name for job in report.jobs):
            return GRACE_FOR_KNOWN_JOBS
        return GRACE if report.unreadable or not report.jobs else LEAST_GRACE
