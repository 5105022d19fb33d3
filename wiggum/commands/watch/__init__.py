"""Follow a run to its end.

Exits 0 if it completed, 4 for any other ending, 6 on a timeout, and 1 if there is nothing to watch."""

from __future__ import annotations

import argparse
import os

from wiggum import config
from wiggum.commands.watch import follow
from wiggum.commands.watch.attach import NOT_COMPLETE, attach
from wiggum.commands.watch.follow import Follower, TimedOut
from wiggum.control import stop, target
from wiggum.runs import events, registry, run_status
from wiggum.runs.place import Place
from wiggum.runs.run_status import RunStatus
from wiggum.system import files, proctable
from wiggum.system.clock import parse_duration

USAGE = "[PLAN] [options]"
EXAMPLE = "wiggum watch docs/plan.md --timeout 30m --kill-on-timeout && ./deploy.sh"
TIMED_OUT = 6
_LATER_PLANS_TAIL = 1000  # lines; all of a later plan is news, even what it wrote before the watch got there


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    span = config.argument(parse_duration)
    count = config.argument(config.count)
    add("files", nargs="*", metavar="PLAN", help=target.ARGUMENT)
    add("--timeout", type=span, default=0, metavar="TIME", help="give up after so long; default: 0, for never")
    add("--kill-on-timeout", action="store_true", help="then kill the run too")
    add("--poll-interval", type=span, default=0, metavar="TIME", help="look at least this often; default: 0.1s")
    add("--heartbeat", type=span, default=60, metavar="TIME", help="speak up after this much silence; default: 60s")
    add("--tail", type=count, default=20, metavar="N", help="lines of backlog; default: 20")
    add("--chain", action="store_true", help="follow the process from plan to plan")
    add("--here", action="store_true", help="with --chain and no name, look in this directory only")


def run(args: argparse.Namespace) -> int:
    follower = Follower(args.timeout, args.heartbeat, args.poll_interval)
    watcher = Watcher(follower, _first_place(args, follower), args.tail)
    try:
        status = watcher.follow_chain() if args.chain else watcher.follow_plan()
    except TimedOut:
        return _time_out(follower, watcher.place, kill=args.kill_on_timeout)
    finally:
        follower.console.close()
    follower.say(f"Run finished. Status: {status or 'unknown'}")
    return 0 if status == "complete" else NOT_COMPLETE


def _first_place(args: argparse.Namespace, follower: Follower) -> Place:
    if args.files or not args.chain:
        return target.look(args.files).place
    live = registry.live().runs
    if args.here:
        return target.only(target.live_here(live))
    if len(live) <= 1:
        return target.only(list(live.values()), scope="")
    chosen = target.only(target.live_here(live))
    follower.say(f"More than one run is live; taking the one in {os.getcwd()}. Name a pid or a plan for another.")
    return chosen


def _time_out(follower: Follower, where: Place, kill: bool) -> int:
    found = run_status.look(where)
    if kill and found.live:
        follower.console.close()
        stop.stop(found.place)
        follower.say("Status: killed (timeout)")
        return NOT_COMPLETE
    follower.say("The watch timed out. The run was left alone.")
    return TIMED_OUT


class Watcher:
    """Each way to follow returns the final status, or "" if the run left none."""

    def __init__(self, follower: Follower, where: Place, tail: int) -> None:
        self.place = where  # In a chain, this moves on with the run.
        self._follower = follower
        self._tail = tail

    def follow_plan(self) -> str:
        found = attach(self._follower, self.place)
        greeting = f"Watching wiggum run for {files.shown(self.place.subject)}"
        pid = _pid_of(found)
        if pid:
            greeting += f" (pid {pid})"
        self._follower.say(f"{greeting}...")
        return self._follow_run(found, chained=False).status

    def follow_chain(self) -> str:
        self._catch_up_with_chain()
        found = attach(self._follower, self.place)
        self._follower.say(f"Following wiggum run {_pid_of(found)} across its plans...")
        start = found.state.start
        chained = start is not None and "link" in start
        while True:
            self._follower.say(f"=== now on: {files.shown(self.place.subject)} ===")
            status, chain = self._follow_run(found, chained)
            if start is None or chain is None or not isinstance(chain.get("next"), list):
                return _final_status(status, chain) if chained else status
            self.place = Place(*chain["next"])
            self._tail = _LATER_PLANS_TAIL
            found = self._wait_for_run(chain["run"], start)
            if found.state.run_id != chain["run"]:
                return ""

    def _catch_up_with_chain(self) -> None:
        if run_status.look(self.place).live:
            return
        chain = target.chain_past(self.place)
        if chain:
            self.place = chain.place

    def _follow_run(self, found: RunStatus, chained: bool) -> follow.RunEnd:
        task = follow.current_task(found)
        if task:
            self._follower.say(f"  task: {task}")
        end = follow.to_the_end(self._follower, found, self._tail, chained)
        if not run_status.look(self.place).live:
            files.remove(self.place.sidecar(".pid"))
        return end

    def _wait_for_run(self, run_id: str, chain_start: events.Start) -> RunStatus:
        """Wait until the chain's next run begins, or its process dies."""

        def is_over() -> bool:
            if run_status.look(self.place).state.run_id == run_id:
                return True
            return not proctable.same(chain_start["pid"], chain_start["birth"])

        self._follower.until(is_over, lambda: "between plans")
        return run_status.look(self.place)


def _pid_of(found: RunStatus) -> int | None:
    """The pid that the run has, or that it had."""
    if found.pid:
        return found.pid
    return found.state.start["pid"] if found.state.start else None


def _final_status(last_plan_status: str, chain: events.Chain | None) -> str:
    chain_completed = chain is not None and chain.get("code") == 0
    if last_plan_status == "complete" and not chain_completed:
        ran_every_plan = chain is not None and chain.get("not_run") == [] and not chain.get("reason")
        return (
            "incomplete (an earlier plan did not complete)"
            if ran_every_plan
            else "incomplete (the chain stopped early)"
        )
    return last_plan_status
