"""The loop. `execute`, `ralph`, named loops, `check` and `docs` are this one loop over different goals."""

from __future__ import annotations

from typing import Any

from wiggum.engine import step
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.checkout import aside, plan_file, recovery
from wiggum.engine.checkout.checkout import git_for
from wiggum.engine.checkout.worktrees import Branch
from wiggum.engine.ending import Complete, Ending, as_ending, blame_full_disk
from wiggum.engine.run import Run
from wiggum.engine.step import Result, Step
from wiggum.engine.workspace import Workspace
from wiggum.errors import UserError
from wiggum.runs.inbox import PAUSE
from wiggum.system import files, proctable, signals
from wiggum.system.output import listed


class Goal:
    """Says what the next prompt is, and whether the work is finished."""

    kind = ""
    plans: tuple[str, ...] = ()  # The first is the one that the agent works through.
    books: tuple[str, ...] = ()  # other files that are the run's and never count as a change
    sidecars: tuple[str, ...] = ()  # files that git must never show
    branch = ""  # for --worktree
    fresh = False  # It has nothing to do with the last run in its place.
    workspace: Workspace

    def prepare(self, run: Run) -> None:
        """Called once the run has begun, before anything is looked at."""

    def begin(self) -> None:
        self.workspace.verifier.baseline()

    def next(self) -> Step | None:
        """None once the work is finished and proven. Raises an Ending to stop."""
        raise NotImplementedError

    def judge(self, workspace: Workspace, job: Step, result: Result) -> None:
        raise NotImplementedError

    def conclude(self, ending: Ending) -> Ending:
        """Calls that follow the steps. Not reached after a signal or an error."""
        return ending

    def close(self, ending: Ending) -> dict[str, Any]:
        """Always reached, and makes no call. Returns fields for the ending's event."""
        return {}


def iterate(goal: Goal, workspace: Workspace, job: Step) -> None:
    goal.judge(workspace, job, step.perform(workspace, job))
    workspace.benchmark()


def drive(run: Run, pool: AgentPool, goal: Goal) -> tuple[Ending, dict[str, Any]]:
    """Work the goal to an ending, and leave the checkout resumable. Returns the ending and its event's fields."""
    branch, opened = None, False
    try:
        recovery.stop_orphans(run)
        goal.prepare(run)
        branch, goal.workspace = _bench(run, pool, goal)
        goal.workspace.turn.take()
        recovery.resume(goal.workspace, run.settings.adopt)
        opened = True
        _announce(goal.workspace)
        ending = goal.conclude(_steps(goal))
    except (Ending, signals.Interrupted, UserError, OSError) as error:
        ending = as_ending(error)
    run.wind_down(ending)
    fields: dict[str, Any] = {}
    try:
        if opened:
            goal.workspace.reject()
            fields = goal.close(ending)
            _leave(goal.workspace, branch)
    except (Ending, signals.Interrupted, UserError, OSError) as error:
        ending = as_ending(error) if isinstance(ending, Complete) else ending
    if hasattr(goal, "workspace"):
        goal.workspace.turn.give()
    return blame_full_disk(ending, run.cwd), fields


def _steps(goal: Goal) -> Ending:
    try:
        if goal.workspace.run.inbox.has(PAUSE):  # from earlier in a chain
            goal.workspace.between_tasks()
        goal.begin()
        while True:
            goal.workspace.between_tasks()
            signals.check()
            if not (job := goal.next()):
                return Complete()
            iterate(goal, goal.workspace, job)
    except Ending as ending:
        goal.workspace.reject()
        return ending


def _bench(run: Run, pool: AgentPool, goal: Goal) -> tuple[Branch | None, Workspace]:
    cwd, paths, books, branch = run.cwd, list(goal.plans), list(goal.books), None
    if goal.branch and (git := git_for(run, cwd)):
        branch = Branch(run, git, goal.branch)
        paths, books, cwd = branch.open(paths), list(map(branch.local, books)), branch.local(cwd)
    plans = {path: plan_file.load(path, run.settings.skip_optional) for path in paths}
    goal.books = tuple(books)
    return branch, Workspace(run, pool, cwd, "branch" if branch else "", plans, books, set(goal.sidecars))


def _announce(workspace: Workspace) -> None:
    run, checkout = workspace.run, workspace.checkout
    for plan in workspace.trackers:
        if not plan.claims:
            plan.accept()
    workspace.guard.arm()
    checkout.vault.prune()
    if not checkout.git:
        run.recorder.say("This is not a git repository, so there will be no commits.")
    elif checkout.yours and checkout.commits:
        where = f"Copies are in {files.shown(checkout.vault.folder)}; --adopt would hand them to the run."
        run.recorder.say(
            f"Your uncommitted files stay as they are, and out of every commit: {listed(checkout.yours)}. {where}"
        )


def _leave(workspace: Workspace, branch: Branch | None) -> None:
    """Gather what the ending must name."""
    run, checkout = workspace.run, workspace.checkout
    if checkout.own and checkout.commits:
        run.recorder.remark(f"Unproven work stays uncommitted, for the next run to pick up: {listed(checkout.own)}")
    if checkout.byproducts and not branch:
        run.recorder.remark(
            f"Checks left these untracked files, which were not committed: {listed(checkout.byproducts)}"
        )
    for remark in aside.listed(run, checkout.git):
        run.recorder.remark(remark)
    if notes := run.inbox.notes():
        run.recorder.remark(f"{len(notes)} note(s) came too late, and will reach the next task that runs.")
    marks = proctable.marks() if run.recorder.state.jobs else {}
    if jobs := [str(pid) for pid, found in marks.items() if set(found).intersection(run.recorder.state.jobs)]:
        run.recorder.remark(
            f"Jobs that the agent detached are still running (pid {listed(jobs)}). wiggum kill stops them."
        )
    if branch:
        run.recorder.remark(f"The work is on the branch {branch.name}. Take it with: git merge {branch.name}")
        left = branch.beyond_setup(checkout.scan) - checkout.byproducts
        if left or jobs:
            run.recorder.remark(
                f"Its checkout is kept, {f'with {listed(left)} uncommitted' if left else 'for its jobs'}: {branch.path}"
            )
        else:
            branch.remove()
