"""Close a concern, once you have looked at it. Closing the last one completes a plan or loop that waits for no more.

ID is the concern's id. Or name a task, by its id, its position or words of its title, to close all of that task's."""

from __future__ import annotations

import argparse
import os
import time

from wiggum.control import other_clones, records, target
from wiggum.control.run_lock import RunLock
from wiggum.errors import UserError
from wiggum.reporting import needs
from wiggum.reporting.history import History
from wiggum.runs import events, named_loops, proof, run_status
from wiggum.runs.journal import Journal
from wiggum.runs.ralph_files import RalphFiles
from wiggum.runs.run_status import RunStatus
from wiggum.system import files
from wiggum.system.output import one_line
from wiggum.views import style
from wiggum.views.log import Log

USAGE = "[PLAN] ID | [PLAN] --all"
EXAMPLE = "wiggum accept docs/plan.md 3fa9c21e\nwiggum accept docs/plan.md 1.2"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "a plan or a loop's name; default: the one here that has open concerns"
    parser.add_argument("files", nargs="*", metavar="PLAN", help=about)
    parser.add_argument("--all", action="store_true", help="close every concern")


def run(args: argparse.Namespace) -> int:
    if os.environ.get("WIGGUM_PHASE"):
        raise UserError("only a person may accept a concern, and this is a run's agent or check. Tell the user of it.")
    names = list(args.files)
    wanted = "" if args.all or not names else names.pop()
    only_a_plan = not names and target.is_a_plans_name(wanted)
    if len(names) > 1 or only_a_plan or not (wanted or args.all):
        raise UserError("name one concern or task, or pass --all: wiggum accept [PLAN] ID")
    found = other_clones.caught_up(target.look(names)) if names else _only_one_with_concerns()
    concerns = proof.open_concerns(found.state, found.place.home)
    if not args.all:
        ids = _ids_meant(records.of(found), wanted)
        concerns = [concern for concern in concerns if concern["id"] in ids]
    for concern in concerns:
        proof.accept(found.place.home, concern)
        style.tell(f"Accepted: {one_line(proof.headline(concern), 2000)}")
    if not concerns:
        style.tell("There is no open concern to accept.")
    _go_on_from(run_status.look(found.place))
    return 0


def _only_one_with_concerns() -> RunStatus:
    on_record = target.on_record_here((*target.WITH_A_GOAL, "check", "docs"))
    candidates = [found for found in on_record if proof.open_concerns(found.state, found.place.home)]
    if not candidates:
        raise UserError("no plan or loop here has an open concern.")
    if len(candidates) > 1:
        names = ", ".join(files.shown(found.place.subject) for found in candidates)
        raise UserError(f"{len(candidates)} plans or loops here have open concerns. Name one: {names}")
    return candidates[0]


def _ids_meant(history: History, name: str) -> list[str]:
    concerns = history.state.concerns.values()
    by_id = [concern["id"] for concern in concerns if name in (concern["id"], proof.short_id(concern))]
    if by_id:
        return by_id
    if not history.state.is_of_a_plan:
        raise UserError(f"there is no concern '{name}'. Give an id that wiggum status shows, or --all.")
    return history.concern_ids(history.task_named(name))


def _go_on_from(found: RunStatus) -> None:
    left = proof.open_concerns(found.state, found.place.home)
    if left:
        style.tell(f"Still open: {proof.tally((), len(left))}.")
    elif found.kind == "finished" and found.verdict != "complete":
        history = records.of(found)
        if found.state.is_held and not _has_work_left(history):
            _complete(history)
        else:
            style.tell(f"No concern is open now, but there is more to do. To carry on: {needs.rerun(history)}")


def _has_work_left(history: History) -> bool:
    """The user may have opened or added a task since. The run may have been for one task, or not for optional ones."""
    end = history.state.end
    assert end
    if end.get("partial") or history.plan.digest == end.get("plan_digest"):
        return False
    return bool(history.plan.open_units)


def _complete(history: History) -> None:
    end = history.state.end
    assert end
    with RunLock(history.place):
        journal = Journal(history.place.journal)
        if journal.state.end != end:  # Another command came first.
            return
        _close_the_loop(end["kind"], history.place.subject)
        event = events.Completed(type="completed", t=time.time())
        journal.append(event)
    Log(end["log"] if os.path.exists(end["log"]) else "")(event)
    style.tell("Status: complete")
    if "pull_request" in end:
        style.tell(f"To mark its pull request as ready: {history.command('pr')}")


def _close_the_loop(kind: events.RunKind, subject: str) -> None:
    folder, name = os.path.split(subject)
    if kind == "ralph":
        RalphFiles(os.path.dirname(folder)).clear_away()
    state = named_loops.read(folder, name) if kind == "loop" else None
    if state:
        named_loops.complete(folder, name, state)
