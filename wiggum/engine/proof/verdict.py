"""Whether a plan with no open task is proven, on the tree as it stands."""

from __future__ import annotations

from wiggum.engine.checkout.checkout import CHECK, Rejection
from wiggum.engine.workspace import Workspace
from wiggum.plan.model import Plan, digest
from wiggum.plan.task import Task
from wiggum.runs import events


def _stamp(task: Task) -> str:
    return digest("\0".join([task.title, *task.checks]))


def settled(plan: Plan) -> list[str]:
    """Marks the tasks whose checks held when the plan was complete. Later runs do not judge them again."""
    return [_stamp(task) for task in plan.pick(plan.done) if task.checks]


def examine(workspace: Workspace) -> tuple[list[Rejection], dict[Task, Rejection]]:
    """The red steps, and the finished tasks whose Check: is red. Those are reopened."""
    tracker, old = workspace.trackers[0], set(workspace.run.recorder.state.settled)
    workspace.checkout.absorb(CHECK)
    tracker.refresh()
    tasks = [task for task in tracker.plan.pick(tracker.plan.done) if task.checks and _stamp(task) not in old]
    reds = {red.what: red for red in workspace.verifier.survey(check for task in tasks for check in task.checks)}
    broken = {task: reds[check] for task in tasks for check in task.checks if check in reds}
    if broken:
        tracker.reopen(list(broken))
        workspace.run.recorder.emit(events.Reopened(type="reopened", tasks=[task.label[:200] for task in broken][:20]))
    tracker.accept()
    return [reds[step.command] for step in workspace.verifier.steps if step.command in reds], broken


def unverified(workspace: Workspace) -> str:
    """What a complete ending cannot vouch for."""
    plan, verifier = workspace.trackers[0].plan, workspace.verifier
    if workspace.run.settings.skip_verify:
        return "The result is unverified: checks were turned off (--no-verify)."
    units = [unit for unit in plan.units if any(task.key in plan.done for task in unit.walk())]
    checks = ({check for task in unit.walk() if task.key in plan.done for check in task.checks} for unit in units)
    bare = 0 if verifier.steps else sum(not found - verifier.ignored for found in checks)
    if verifier.steps or 0 == bare < len(units):
        return ""
    what = "The result is" if bare == len(units) else f"{bare} of {len(units)} tasks are"
    return f"{what} unverified: there is no verify step in .wiggumrc, and no Check: line to go by."


def fingerprint(workspace: Workspace) -> str:
    """Equal at two moments only if neither the plan nor the repository has changed."""
    checkout = workspace.checkout
    uncommitted = sorted(
        (path, file.digest) for path, file in checkout.scan.files.items() if path not in checkout.books
    )
    return digest(repr((checkout.scan.head, uncommitted, workspace.trackers[0].plan.text)))
