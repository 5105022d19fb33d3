"""What `execute`, `chain` and `pr --fix` share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from wiggum import agents, config
from wiggum.control import branches, launch, preflight
from wiggum.control.pull_requests import Publisher
from wiggum.control.run_lock import RunLock
from wiggum.engine.assignment import Assignment
from wiggum.engine.checkout import plan_file
from wiggum.engine.goals import execute as plan_goal
from wiggum.errors import UserError
from wiggum.plan import sections
from wiggum.plan.model import Plan, slug
from wiggum.runs import place
from wiggum.system import files, repo
from wiggum.system.git import Git
from wiggum.views import plain, style
from wiggum.views.plain import Line

MAX_DECISION_LINES = 40
NOT_PUBLISHED = 7


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--update-docs", metavar="FILE,...", default="", help="documents to update after the run")
    parser.add_argument("--branch", metavar="NAME", help="work on this branch, and make it if need be")
    launch.add_flags(parser)
    config.add_flags(parser, config.PLAN_FLAGS)


def named(args: argparse.Namespace) -> list[str]:
    """The files on the command line. In `--review plan.md`, the word after the flag is one of them."""
    word = getattr(args, "review", "")
    agent, _, _ = word.partition(":")
    is_reviewer = agent in (*agents.AGENTS, *agents.ALIASES, "true")
    if is_reviewer or not os.path.isfile(word):
        return list(args.files)
    args.review = "true"
    return sorted([word, *args.files], key=lambda name: _position(name, args.typed))


def _position(name: str, typed: list[str]) -> int:
    return next(index for index, word in enumerate(typed) if word == name or word.endswith(f"={name}"))


def examine(path: str, settings: config.Settings) -> Plan:
    if not os.path.lexists(path) and os.path.exists(place.swap_note(settings.folder)):
        advice = "A swap is under way here, or a run died in one. To put its files back, run: wiggum prove HEAD"
        raise UserError(f"file not found: {files.shown(path)}. {advice}")
    found = repo.find(settings.folder) if not os.path.lexists(path) else None
    if found and branches.plan_on(Git(found), own_branch(Git(found), path), path):
        advice = f"It is on the branch {own_branch(Git(found), path)}. To carry on there, add --worktree."
        raise UserError(f"file not found: {files.shown(path)}. {advice}")
    copy = plan_file.copy_path(path, place.of(path, settings.folder).home)
    if not os.path.lexists(path) and os.path.exists(copy):
        raise UserError(f"file not found: {files.shown(path)}. Its last run kept a copy: {files.shown(copy)}")
    return preflight.plan(path, settings)


def show_open_decisions(plan: Plan, remedy: str = "you settle them in the plan") -> None:
    """The agent will have to make them, unless the user does so first."""
    text = sections.open_decisions(plan)
    if not plan.open_units or not text:
        return
    shown = plain.quoted(text)
    if len(shown) > MAX_DECISION_LINES:
        shown[MAX_DECISION_LINES:] = [Line("  The plan has the rest.")]
    heading = Line(f"Open decisions in {plan.name}. The agent will make them, unless {remedy}:")
    style.mention("\n".join(plain.fitted(plain.safe(line), style.STDERR).text for line in (heading, *shown)))


def branch_name(path: str) -> str:
    return slug(os.path.basename(place.base_of(path))) or "plan"


def own_branch(git: Git, path: str) -> str:
    return f"{git.branch_prefix}/{branch_name(path)}"


def assignment(
    path: str,
    args: argparse.Namespace,
    settings: config.Settings,
    branch: str,
    given_branch: str | None,
    summary: str = "",
    context: Sequence[str] = (),
    only: str = "",
) -> Assignment:
    """A `given_branch` is worked on in any case. Without one, `--worktree` names its own after `branch`."""
    summary = files.real(summary or place.summary_of(path))
    if summary == path or os.path.isdir(summary):
        raise UserError(f"the summary cannot go to {files.shown(summary)}. Name another file with --summary-file.")
    docs = [config.from_project(settings, name.strip()) for name in args.update_docs.split(",") if name.strip()]
    context = [config.from_project(settings, name) for name in context]
    work = plan_goal.assignment(path, summary, context, docs, branch if settings.worktree else "", only)
    if given_branch is None:
        return work
    git = branches.git_for(settings.folder, "--branch")
    branches.check_name(git, given_branch)
    if settings.worktree:
        return work._replace(branch=given_branch, is_branch_given=True)
    return work._replace(prepare=lambda: branches.switch(git, given_branch))


def carry_out(launcher: launch.Launcher, lock: RunLock, work: Assignment, log: str, publisher: Publisher | None) -> int:
    """Returns the exit code."""
    if publisher:
        launcher.before_the_end = publisher.at_the_ending
    code = launcher.drive(lock, work, log).code
    end = launcher.last.recorder.state.end if launcher.last else None
    if publisher and code == 0 and not (end and "pull_request" in end):
        return NOT_PUBLISHED
    return code
