"""`wiggum doctor --run`: each step once, as a run would start it. No agent is called, and nothing is committed."""

from __future__ import annotations

import time
from typing import NamedTuple

from wiggum.engine.checkout import stock, swap
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.lock import CheckoutLock
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.children import Ran
from wiggum.engine.proof.affected import Affected
from wiggum.engine.run import Run
from wiggum.runs import place


class Timed(NamedTuple):
    command: str
    ran: Ran
    seconds: float
    changed: set[str]  # the paths that git sees


def rehearse(run: Run) -> list[Timed]:
    """The user's uncommitted files are copied first, since an autofix may rewrite them."""
    checkout = Checkout(run, run.cwd, name="", bookkeeping=(), sidecars=set())
    results = []
    with CheckoutLock(run, place.store(run.cwd)).held():
        swap.recover(checkout)
        checkout.ownership.open()
        env = Affected(checkout).env(checkout.head, checkout.head, checkout.ownership.user_files)
        env = dict(env, WIGGUM_PHASE="verify")
        autofixes = {check.command for check in run.settings.verify if check.autofix}
        for command in run.settings.steps:
            began = time.monotonic()
            ran = run.children.shell(command, run.cwd, env)
            if command in autofixes and ran.code and not ran.timed_out:  # Many fail when they have had work to do.
                ran = run.children.shell(command, run.cwd, env)
            results.append(Timed(command, ran, time.monotonic() - began, stock.take(checkout, Author.CHECK)))
    return results
