"""`wiggum doctor --run`: each step once, as a run would start it. No agent is called, and nothing is committed."""

from __future__ import annotations

import time
from typing import NamedTuple

from wiggum.engine import opening
from wiggum.engine.checkout import tidying
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.children import Ran, as_in_ci
from wiggum.engine.proof.affected import Affected
from wiggum.engine.run import Run


class Timed(NamedTuple):
    command: str
    ran: Ran
    seconds: float
    changed: set[str]  # the paths that git sees


def rehearse(run: Run) -> list[Timed]:
    results = []
    with opening.just_for_checks(run) as checkout:
        uncommitted = checkout.ownership.run_files.union(checkout.ownership.lent)
        env = Affected(checkout).env(checkout.head, checkout.head, uncommitted)
        env = {**as_in_ci(), **env, "WIGGUM_PHASE": "verify"}
        autofixes = {check.command for check in run.settings.verify if check.autofix}
        for command in run.settings.steps:
            began = time.monotonic()
            ran = run.children.shell(command, checkout.cwd, env)
            if command in autofixes and ran.code and not ran.timed_out:  # Many fail when they have had work to do.
                ran = run.children.shell(command, checkout.cwd, env)
            results.append(Timed(command, ran, time.monotonic() - began, tidying.after(checkout, Author.CHECK)))
    return results
