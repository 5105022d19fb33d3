"""Plan the request, show the tasks, the checks and the open decisions, and carry it out on a branch of its own.

On a terminal it asks once before it starts. After a stop, the same command carries on."""

from __future__ import annotations

import argparse
import dataclasses
import os
import shlex

from wiggum import config
from wiggum.config import Settings
from wiggum.control import branches, consent, launch, one_shots, planning, plans, preflight, preview, remotes
from wiggum.control.execution import Execution
from wiggum.control.one_shots import Input
from wiggum.control.run_lock import RunLock
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.checkout import plan_file
from wiggum.engine.ending import Ending
from wiggum.errors import UserError
from wiggum.plan import sections
from wiggum.plan.model import Plan
from wiggum.reporting.commits import unmerged_branch
from wiggum.runs import place, run_status
from wiggum.system import files, repo
from wiggum.system.git import Git
from wiggum.views import style
from wiggum.views.console import Console

USAGE = "\"SENTENCE\" | '#NUMBER' | URL [options]"
EXAMPLE = "wiggum \"Add dark mode\"\nwiggum '#123' --pr --max-cost 20"
_NAME_LENGTH = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("request", metavar="REQUEST", help="a sentence in quotes, or an issue on GitHub")
    parser.add_argument("-y", "--yes", action="store_true", help="start without asking")
    parser.add_argument("--dry-run", action="store_true", help="write the plan and show it, and do no task")
    planning.add_flags(parser)
    Execution.add_flags(parser)


def run(args: argparse.Namespace) -> int:
    if not planning.is_a_request(args.request):
        raise UserError(f"'{args.request}' is no sentence. See: wiggum help")
    settings = preflight.settings(args, "model_execute")
    git = _git_to_branch_in(settings)
    settings = dataclasses.replace(settings, worktree=settings.worktree or bool(git and not settings.in_place))
    request, name = planning.request(args.request, settings, args.trust_issue)
    path, has_a_plan = _place_for(request, _short(name), settings, git, args.branch)
    branch = args.branch
    if git and branch is None and has_a_plan:
        branch = _chosen_earlier(place.of(path, settings.folder), git)
    if git and settings.in_place and branch is None:
        branch = plans.own_branch(git, path)
    if git and branch is not None:
        branches.check_name(git, branch)
    execution = Execution(args, settings, path, branch)

    with launch.Launcher(args, settings, Console(verbose=settings.verbose)) as launcher:
        launcher.preflight()
        lock = RunLock(execution.place)
        if not has_a_plan:
            ending = _write_the_plan(args, launcher, request, execution.place)
            if ending.code:
                return ending.code_or(planning.NO_PLAN)
        plan = execution.plan()
        if args.dry_run:
            preview.dry_run(plan, settings, args.task)
            return 0
        follows = _branch_to_follow(git, path) if git and branch is None and not args.pr else ""
        assignment = execution.assignment(plan)._replace(moves_the_plan=True, follows=follows)
        if os.path.exists(execution.place.journal):
            style.mention(f"Carrying on with {files.shown(path)}")
        elif not _show_and_ask(args, settings, plan, path):
            style.mention(f"Nothing was started. Edit {files.shown(path)} if you like, and run the same command.")
            return Ending.code
        base = git.position()[1] if git else ""
        code = plans.carry_out(launcher, lock, assignment, "", execution.publisher)
    if git and base and branch and git.position()[1] == branch != base:
        merge = f"git switch {shlex.quote(base)} && git merge {shlex.quote(branch)}"
        style.mention(f"You are on the branch {branch} now. See the work with: git diff {shlex.quote(base)}...")
        style.mention(f"Take it with: {merge}")
    return code


def _git_to_branch_in(settings: Settings) -> Git | None:
    """There can be no branch outside git, before the first commit, or with no commits."""
    preflight.refuse(preflight.git(settings, identity=False))
    found = repo.find(settings.folder)
    git = Git(found) if found and not settings.skip_commit else None
    return git if git and git.resolve("HEAD") else None


def _branch_to_follow(git: Git, path: str) -> str:
    """The user's, if the plan's branch was cut from it."""
    current = git.position()[1]
    return current if remotes.cut_from(git, plans.own_branch(git, path)) == current else ""


def _short(name: str) -> str:
    """Its first whole words."""
    return name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH + 1].rsplit("-", 1)[0]


def _chosen_earlier(where: place.Place, git: Git) -> str | None:
    """The branch that `--branch` named for the last run, if the work is still only there."""
    branch = unmerged_branch(run_status.look(where).state, git)
    return None if branch in ("", plans.own_branch(git, where.subject)) else branch


def _place_for(request: Input, name: str, settings: Settings, git: Git | None, given: str | None) -> tuple[str, bool]:
    """The plan that this request has and is not done with, or else a name that nothing uses. True for the former."""
    docs = os.path.join(settings.folder, "docs")
    if os.path.lexists(docs) and not os.path.isdir(docs):
        raise UserError("the plan goes into docs/, and that is no folder here. Use: wiggum plan --plan-file FILE")
    for numbered in files.numbered(name):
        path = files.real(os.path.join(docs, f"{numbered}_plan.md"))
        where = place.of(path, settings.folder)
        branch = (given or _chosen_earlier(where, git) or plans.own_branch(git, path)) if git else ""
        plan = plan_file.load(path) if os.path.lexists(path) else git and branches.plan_on(git, branch, path)
        if plan and sections.source(plan) == request.source and not _is_done_with(plan, where, git, branch):
            return path, True
        has_a_branch = git and not given and git.resolve(f"refs/heads/{branch}")
        if not (plan or has_a_branch or os.path.exists(where.journal)):
            return path, False
    raise AssertionError("the names never run out")


def _is_done_with(plan: Plan, where: place.Place, git: Git | None, branch: str) -> bool:
    """It is complete and merged, so the same words are a new request."""
    state = run_status.look(where).state
    is_complete = state.start is None or (state.end is not None and state.end["status"] == "complete")
    is_on_its_branch = not os.path.exists(where.subject) or (git and git.position()[1] == branch)
    return is_complete and not (plan.open_units or is_on_its_branch or (git and unmerged_branch(state, git)))


def _write_the_plan(args: argparse.Namespace, launcher: launch.Launcher, request: Input, where: place.Place) -> Ending:
    """The flags are meant for the work. The planner can only read, and what it spends comes out of the same budget."""
    of_the_planner = config.load(args, "model_plan")
    sources = {key: value for key, value in launcher.settings.sources.items() if key != "permission_mode"}
    settings = dataclasses.replace(launcher.settings, model=of_the_planner.model, sources=sources)

    def work(one_shot: OneShot) -> None:
        one_shot.run.recorder.say("The agent reads the project, and writes a plan.")
        planning.write(one_shot, request, where.subject, with_feedback=not args.no_feedback)
        launcher.budget = one_shot.run.budget

    return one_shots.carry_out("plan", args, settings, where.sidecar(".log"), work, is_a_prelude=True)


def _show_and_ask(args: argparse.Namespace, settings: Settings, plan: Plan, path: str) -> bool:
    """Returns whether to start. The user may edit the plan meanwhile."""
    style.mention(preview.of_the_work(plan, settings, args.task))
    if args.yes or not consent.can_be_asked():
        plans.show_open_decisions(plan)
        return True
    plans.show_open_decisions(plan, remedy="you answer them")

    def save(answer: str) -> None:
        before = plan_file.load(path)
        answered = sections.with_an_answer(before, answer)
        files.replace(path, answered.text)
        planning.remember_revision(before, answered, settings)

    has_decisions = bool(sections.open_decisions(plan)) and os.path.exists(path)
    return consent.ask_to_start(save if has_decisions else None)
