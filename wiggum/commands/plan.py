"""Turn issues, or a sentence, into a plan, without touching the code.

The plan for ISSUE.md goes to ISSUE_plan.md, and any other to docs/. If stdout
is not a terminal, the plan is printed. --plan-file names a file, and prints nothing.
The agent can only read, unless you type a --permission-mode."""

from __future__ import annotations

import argparse
import os

from wiggum import config
from wiggum.control import issues, one_shots, planning, plans, preflight
from wiggum.control.one_shots import Input
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan.model import Plan
from wiggum.runs import place
from wiggum.views import style

USAGE = '[ISSUE... | "#NUMBER" | URL | "SENTENCE"] [options]'
EXAMPLE = 'wiggum plan issues/login.md\nwiggum plan "Add dark mode" | wiggum execute'

_LOG_WITH_NO_FILE = "docs/stdin_plan.log"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="files, an issue on GitHub, or a sentence; default: stdin"
    )
    parser.add_argument("--plan-file", metavar="FILE", help="where the plan goes")
    planning.add_flags(parser)
    parser.add_argument("--force", action="store_true", help="replace a plan that has ticked tasks")
    config.add_flags(parser, config.AGENT_FLAGS)


def run(args: argparse.Namespace) -> int:
    settings = preflight.settings(args, "model_plan")
    is_printed = not args.plan_file and not (args.files and os.isatty(style.STDOUT))
    request, usual_path, log = _request(args, settings, is_printed)
    path = _destination(args.plan_file or usual_path, args.force, is_printed)
    written: list[Plan] = []

    def work(one_shot: OneShot) -> None:
        written.append(planning.write(one_shot, request, path, with_feedback=not is_printed and not args.no_feedback))

    ending = one_shots.carry_out("plan", args, settings, log, work)
    if ending.code:
        return ending.code_or(planning.NO_PLAN)
    if path:
        style.mention(f"Plan created: {path}")
    if is_printed:
        style.tell(written[0].text.rstrip("\n"))
    else:
        plans.show_open_decisions(written[0])
    return 0


def _request(args: argparse.Namespace, settings: config.Settings, is_printed: bool) -> tuple[Input, str, str]:
    """Also returns where its plan goes by default, if to a file, and where the log goes."""
    words = args.files
    if len(words) > 1 and not any(map(os.path.lexists, words)):
        raise UserError(f"file not found: {words[0]}. Check the path, or put a sentence in quotes.")
    if len(words) == 1 and planning.is_a_request(words[0]):
        request, name = planning.request(words[0], settings, args.trust_issue)
        if issues.NAME.fullmatch(words[0]):
            return request, f"docs/{name}_plan.md", f"docs/{name}.log"
        return request, "" if is_printed else f"docs/{name}_plan.md", _LOG_WITH_NO_FILE
    request = one_shots.request(words, settings)
    if not words:
        return request, "", _LOG_WITH_NO_FILE
    return request, place.base_of(words[0]) + "_plan.md", place.base_of(words[0]) + ".log"


def _destination(path: str, force: bool, is_printed: bool) -> str:
    """A plan that is printed gets its file too, since in CI stdout is a pipe that nobody reads."""
    if not path:
        return ""
    try:
        _check_destination(path, force)
    except UserError as error:
        if not is_printed:
            raise
        style.warn(f"the plan is only printed: {error}")
        return ""
    return path


def _check_destination(path: str, force: bool) -> None:
    if path.lower().endswith(".json"):
        raise UserError(f"the plan is Markdown, so it cannot go to {path}. Name a .md file.")
    if not os.path.exists(path):
        return
    done = plan_file.load(path).counts.done
    if done and not force:
        raise UserError(f"{path} has {done} ticked task(s). Name another file with --plan-file, or pass --force.")
