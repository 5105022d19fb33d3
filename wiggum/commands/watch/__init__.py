"""Follow a run to its end.

Exits 0 if it completed, 4 for any other ending, 6 on a timeout, and 1 if there is nothing to watch."""

from __future__ import annotations

import argparse
import contextlib
import os

from wiggum import config
from wiggum.commands.watch import follow
from wiggum.commands.watch.follow import Follower, TimedOut
from wiggum.control import stop, target
from wiggum.errors import UserError
from wiggum.plan import model
from wiggum.runs import events, queue, registry, standing
from wiggum.runs.place import Place
from wiggum.runs.standing import Standing
from wiggum.system import files, proctable
from wiggum.system.clock import parse_duration

USAGE = "[PLAN] [options]"
EXAMPLE = "wiggum watch docs/plan.md --timeout 30m --kill-on-timeout && ./deploy.sh"
NOT_COMPLETE, TIMED_OUT = 4, 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, span = parser.add_argument, config.argument(parse_duration)
    add("files", nargs="*", metavar="PLAN", help=target.ARGUMENT)
    add("--timeout", type=span, default=0, metavar="TIME", help="give up after so long; default: 0, for never")
    add("--kill-on-timeout", action="store_true", help="then kill the run too")
    add("--poll-interval", type=span, default=0, metavar="TIME", help="look at least this often; default: 0.1s")
    add("--heartbeat", type=span, default=60, metavar="TIME", help="speak up after this much silence; default: 60s")
    add("--tail", type=config.argument(config.count), default=20, metavar="N", help="lines of backlog; default: 20")
    add("--chain", action="store_true", help="follow the process from plan to plan")
    add("--here", action="store_true", help="with --chain and no name, look in this directory only")


def _queued_in(other: Standing, subject: str) -> bool:
    start = other.state.launch
    if start is None:
        return False
    listed = start.get("ahead", [])
    with contextlib.suppress(UserError):
        listed = [*listed, *(queue.read(start["queue"], start["cwd"]) if start.get("queue") else ())]
    return subject in listed


def _outdated(found: Standing) -> bool:
    """Whether it has never run, or has changed since it completed."""
    then = (
        found.state.end.get("plan_digest")
        if found.state.end and found.verdict == "complete" and not found.state.branch
        else None
    )
    return found.kind == "new" or bool(then and (plan := target.plan_of(found)) and model.digest(plan.text) != then)


class _Watch:
    def __init__(self, args: argparse.Namespace) -> None:
        self.follower = Follower(args.timeout, args.heartbeat, args.poll_interval, args.tail)
        self.place: Place

    def attach(self) -> Standing:
        """Wait until the plan's run has begun, if one is scheduled or another process may yet start it."""
        first = found = standing.look(self.place)
        name, outdated, waited = files.shown(self.place.subject), not first.live and _outdated(first), False

        def begun() -> bool:
            nonlocal found, waited
            others = [standing.look(it) for it in registry.live()[0].values() if it.subject != self.place.subject]
            found = standing.look(self.place)
            if found.state.run_id != first.state.run_id and found.state.start:
                return True
            if found.live and found.pid and found.kind != "scheduled":
                return True
            coming = found.live or any(outdated or _queued_in(other, self.place.subject) for other in others)
            if coming and not waited and (others or found.kind == "scheduled"):
                busy = ", ".join(files.shown(it.place.subject) for it in others[:5])
                self.follower.say(f"Waiting for {name} to start." + f" Running now: {busy}" * bool(busy))
            waited = waited or coming
            return not coming

        self.follower.until(begun, lambda: f"waiting for {name} to start")
        same = found.state.run_id == first.state.run_id
        if not found.live and same and (outdated or first.kind in ("scheduled", "missed")):
            code = NOT_COMPLETE if first.kind in ("scheduled", "missed") else 1
            raise UserError(f"there is nothing to watch: {name} is not running, and no live run will start it.", code)
        return found

    def one(self, found: Standing, chained: bool) -> tuple[str, events.Chain | None]:
        if task := follow.current_task(found):
            self.follower.say(f"  task: {task}")
        status, following = self.follower.stream(found, chained)
        if not standing.look(self.place).live:
            files.remove(self.place.sidecar(".pid"))
        return status, following

    def plan(self) -> int:
        found = self.attach()
        pid = found.pid or (found.state.start["pid"] if found.state.start else None)
        self.follower.say(
            f"Watching wiggum run for {files.shown(self.place.subject)}" + f" (pid {pid})" * bool(pid) + "..."
        )
        return self.finish(self.one(found, chained=False)[0])

    def chain(self) -> int:
        if not standing.look(self.place).live and (further := target.chain_past(self.place)):
            self.place = further.place
        found = self.attach()
        owner = found.state.start
        pid, birth = (owner["pid"], owner["birth"]) if owner else (0, "")
        linked = owner is not None and "link" in owner
        self.follower.say(f"Following wiggum run {found.pid or pid or None} across its plans...")
        while True:
            self.follower.say(f"=== now on: {files.shown(self.place.subject)} ===")
            status, following = self.one(found, chained=linked)
            if not following or not isinstance(where := following.get("next"), list):
                broken = linked and (not following or following.get("code") != 0) and status == "complete"
                return self.finish("incomplete (the chain stopped early)" if broken else status)
            self.place, self.follower.tail = Place(*where), 1000

            def begun(run: object = following["run"]) -> bool:
                return standing.look(self.place).state.run_id == run or not proctable.same(pid, birth)

            self.follower.until(begun, lambda: "between plans")
            if (found := standing.look(self.place)).state.run_id != following["run"]:
                return self.finish("")

    def finish(self, status: str) -> int:
        self.follower.say(f"Run finished. Status: {status or 'unknown'}")
        return 0 if status == "complete" else NOT_COMPLETE


def _chain_to_follow(here_only: bool, follower: Follower) -> Place:
    live = registry.live()[0]
    if not here_only and len(live) < 2:
        return target.only(list(live.values()), "")
    chosen = target.only(target.live_here(live))
    if not here_only:
        follower.say(f"More than one run is live; taking the one in {os.getcwd()}. Name a pid or a plan for another.")
    return chosen


def run(args: argparse.Namespace) -> int:
    names, watch = args.files, _Watch(args)
    watch.place = _chain_to_follow(args.here, watch.follower) if args.chain and not names else target.look(names).place
    try:
        return watch.chain() if args.chain else watch.plan()
    except TimedOut:
        found = standing.look(watch.place)
        if args.kill_on_timeout and found.live:
            watch.follower.console.close()
            stop.stop(found)
            watch.follower.say("Status: killed (timeout)")
            return NOT_COMPLETE
        watch.follower.say("The watch timed out. The run was left alone.")
        return TIMED_OUT
    finally:
        watch.follower.console.close()
