"""`--background` and `--at`: detaching a run from its terminal, and waiting for its time."""

from __future__ import annotations

import argparse
import shlex
import time

from wiggum.engine.run import Run
from wiggum.errors import UserError
from wiggum.runs import events, inbox
from wiggum.runs.place import Place
from wiggum.system import awake, clock, files, proctable, signals
from wiggum.system.daemon import Detached
from wiggum.views import style

_SANDBOX_PROGRAMS = ("codex-linux-sandbox", "apply-seccomp")  # Codex's, and Claude Code's


def time_to_start(args: argparse.Namespace) -> float:
    """The time that `--at` names, or 0."""
    when = getattr(args, "at", None)
    if when is None:
        return 0
    try:
        at = clock.parse_when(when, time.time())
    except ValueError as error:
        raise UserError(f"invalid --at '{when}' ({error}).") from None
    if args.background:
        style.mention("--at detaches the run already, so --background changes nothing.")
    return at


def refuse_in_a_sandbox() -> None:
    """On Linux, an agent's sandbox gives each command a process table of its own, and ends all in it afterwards."""
    first_program, _, _ = proctable.command_line(1).partition(" ")
    if first_program.endswith(_SANDBOX_PROGRAMS):
        raise UserError(
            "nothing was started: this command is in an agent's sandbox, where a background run dies as the command "
            "ends. Have it approved to run outside the sandbox, or run it in a terminal."
        )


def detach(verb: str, where: Place, start_at: float) -> Detached:
    """This returns only in the detached process. The one in the terminal says how to follow it, and exits."""
    detached = Detached()
    if not detached.pid:
        return detached
    if detached.pid < 0:
        raise UserError(f"the run did not start. See {files.shown(where.sidecar('.out'))}")
    if start_at:
        time_left = clock.span(start_at - time.time() + 1)
        style.mention(f"Scheduled wiggum {verb} for {clock.moment(start_at)} (in {time_left}).")
    else:
        style.mention(f"Started wiggum {verb} in the background.")
    style.mention(_how_to_follow(verb, where, detached.pid))
    if start_at:
        sleep = "wiggum does not keep it awake."
        if awake.is_possible():
            sleep = "Unless allow_sleep is on, wiggum keeps it awake from a day before. Leave its lid open."
        style.mention(f"It runs once, and only if this machine is on. {sleep}")
    raise SystemExit(0)


def _how_to_follow(verb: str, where: Place, pid: int) -> str:
    name = shlex.quote(files.shown(where.subject))
    rows = {
        "plan": files.shown(where.subject),
        "pid": str(pid),
        "output": files.shown(where.sidecar(".out")),
        "status": f"wiggum status {name}",
        "watch": f"wiggum watch {name}",
        "kill": f"wiggum kill {name}",
    }
    if verb == "chain":
        rows["watch"] = f"wiggum watch --chain {name}"
        rows["kill"] = f"wiggum kill {pid}"
    return "\n".join(f"  {label + ':':<9}{value}" for label, value in rows.items())


def wait_until(run: Run, start_at: float) -> bool:
    """Returns False if a signal came first."""
    try:
        signals.wait(lambda: False, start_at, every=0.25)
    except signals.Interrupted:
        if run.inbox.has(inbox.CANCEL):  # Otherwise the machine is shutting down, and the run counts as missed.
            run.inbox.discard([inbox.CANCEL])
            files.remove(run.place.sidecar(".scheduled"))
            run.recorder.emit(events.Cancelled(type="cancelled"))
        return False
    return True
