"""A plan that has run in another clone. What its branch says of that goes into the journal here, as one run."""

from __future__ import annotations

import os

from wiggum.control import branches
from wiggum.control.run_lock import RunLock
from wiggum.engine.checkout import plan_file
from wiggum.reporting import branch_record, trailers
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.runs import events, run_status
from wiggum.runs.journal import Journal
from wiggum.runs.run_status import RunStatus


def caught_up(found: RunStatus, branch: str = "") -> RunStatus:
    """By default, the branch is the one that is checked out. A run that is live, or has died, does this for itself."""
    where, state = found.place, found.state
    git = branches.git_of(found)
    if git is None or found.live or not state.is_of_a_plan or (state.launch and not state.end):
        return found
    if not os.access(git.repo.git_dir, os.W_OK):  # Someone else's clone can still be looked at.
        return found
    plan = branches.plan_on(git, branch, where.subject) if branch else None
    if plan is None and not os.path.isfile(where.subject):
        return found
    history = History(where, state, plan or plan_file.load(where.subject))
    tip = f"refs/heads/{branch}" if branch else "HEAD"
    work = TaskCommits(history, git, tip)
    inherited = branch_record.inherit(history, work)
    if inherited is None:
        return found

    latest = work.of_this_plan[0]
    moment = max(state.active_at, float(latest.stamp.split()[0]))
    with RunLock(where) as lock:
        journal = Journal(where.journal)
        start = events.Start(
            type="start",
            run=lock.id,
            kind="execute",
            command=history.command("execute"),
            cwd=os.getcwd(),
            agent="an agent in another clone",
            guessed=False,
            pid=0,
            birth="",
            subject=where.subject,
            plan=where.subject,
        )
        opening: list[events.StoredEvent] = [start, *([state.branch] if state.branch else []), inherited]
        for event in opening:
            event["t"] = moment
            journal.append(event)
        end = _end(History(where, journal.state, history.plan), latest.message)
        end.update({"t": moment, "branch": branch or git.position()[1]})
        journal.append(end)
    return run_status.look(where)


def _end(history: History, message: str) -> events.End:
    """`message` is that of the plan's latest commit."""
    is_verified = not trailers.values(message, branch_record.VERIFIED) and "unchecked" not in history.grades.values()
    end = events.End(
        type="end",
        kind="execute",
        status="incomplete",
        reason="it was left unfinished in another clone",
        advice="Run wiggum execute to carry on.",
        remarks=[] if is_verified else ["Some of the work is unverified."],
        log="",
        session="",
    )
    if not trailers.values(message, trailers.STATUS) or history.plan.open_units:
        return end
    if history.open_concerns and "landed" in trailers.values(message, trailers.STATUS):
        end["reason"] = "all the work has landed, and its concerns wait for you"
        end["advice"] = "Accept each concern that is fine."
        end["once_accepted"] = events.Completion(verified=is_verified, settled=None)
    else:
        end.update({"status": "complete", "reason": "", "advice": "", "verified": is_verified})
    return end
