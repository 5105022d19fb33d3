"""Follow a run to its end.

Exits 0 if it completed, 4 for any other ending, 6 on a timeout, and 1 if there is nothing to watch."""

from __future__ import annotations

import argparse
import os

from wiggum import config
from wiggum.commands.watch.attach import NOT_COMPLETE
from wiggum.commands.watch.follow import Follower, TimedOut
from wiggum.commands.watch.watcher import Watcher
from wiggum.control import stop, target
from wiggum.runs import registry, standing
from wiggum.runs.place import Place
from wiggum.system.clock import parse_duration

USAGE = "[PLAN] [options]"
EXAMPLE = "wiggum watch docs/plan.md --timeout 30m --kill-on-timeout && ./deploy.sh"
TIMED_OUT = 6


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
    found = standing.look(where)
    if kill and found.live:
        follower.console.close()
        stop.stop(found.place)
        follower.say("Status: killed (timeout)")
        return NOT_COMPLETE
    follower.say("The watch timed out. The run was left alone.")
    return TIMED_OUT
