"""Turn issues, or a sentence, into a plan, without touching the code.

The plan for ISSUE.md goes to ISSUE_plan.md, and that for a sentence to docs/. If stdout
is not a terminal, the plan is printed. --plan-file names a file, and prints nothing."""

from __future__ import annotations

import argparse
import os
import re

from wiggum import config
from wiggum.commands.plan import drafting
from wiggum.control import one_shots, preflight
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.plan.model import slug
from wiggum.runs import place
from wiggum.system import files
from wiggum.views import style

USAGE = '[ISSUE... | "SENTENCE"] [options]'
EXAMPLE = 'wiggum plan issues/login.md\nwiggum plan "Add dark mode" | wiggum execute'
NO_PLAN = 5

_DOCUMENT = re.compile(r"(?i)\.(?:md|markdown|txt|rst|jsonl?|ya?ml|pdf|html?|docx?)$")
_MOST_WORDS_IN_A_NAME = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="issues, or one sentence in quotes; default: stdin")
    parser.add_argument("--plan-file", metavar="FILE", help="where the plan goes")
    parser.add_argument("--no-feedback", action="store_true", help="skip the pass that adds open decisions")
    parser.add_argument("--force", action="store_true", help="replace a plan that has ticked tasks")
    config.add_flags(parser, config.AGENT_FLAGS)


def run(args: argparse.Namespace) -> int:
    settings = preflight.settings(args, "model_plan")
    sentence = _sentence(args.files)
    issues = [] if sentence else args.files
    request = one_shots.request_in_words(sentence) if sentence else one_shots.request(issues, settings)
    is_printed = not args.plan_file and not (args.files and os.isatty(style.STDOUT))
    path = _destination(args, sentence, is_printed)
    text = ""

    def work(one_shot: OneShot) -> None:
        nonlocal text
        plan = drafting.draft(one_shot, request, path or "stdout")
        if path:
            one_shot.deliver(path, plan.text)  # It is saved now, so that an interrupted feedback pass loses nothing.
        if not is_printed and not args.no_feedback:
            plan = drafting.with_feedback(one_shot, request, plan)
            files.replace(path, plan.text)
        for finding in preflight.findings(plan, settings)[: preflight.MAX_FINDINGS_SHOWN]:
            one_shot.run.recorder.warn(finding.at(plan.name))
        text = plan.text

    log = place.base_of(issues[0]) + ".log" if issues else "docs/stdin_plan.log"
    ending = one_shots.carry_out("plan", args, settings, log, work)
    if ending.code:
        return ending.code_or(NO_PLAN)
    if path:
        style.mention(f"Plan created: {path}")
    if is_printed:
        style.tell(text.rstrip("\n"))
    return 0


def _sentence(words: list[str]) -> str:
    """Anything that may be a mistyped file's name is taken for one."""
    if len(words) > 1 and not any(map(os.path.lexists, words)):
        raise UserError(f"file not found: {words[0]}. Check the path, or put a sentence in quotes.")
    if len(words) != 1 or os.path.lexists(words[0]):
        return ""
    parts = words[0].split()
    is_a_name = len(parts) <= _MOST_WORDS_IN_A_NAME and _DOCUMENT.search(words[0])
    return "" if len(parts) < 2 or "/" in parts[0] or is_a_name else words[0].strip()


def _destination(args: argparse.Namespace, sentence: str, is_printed: bool) -> str:
    """The plan's file, if it gets one. In CI, stdout is a pipe though nobody reads the plan from it."""
    if args.plan_file:
        path = str(args.plan_file)
    elif args.files and not sentence:
        path = place.base_of(args.files[0]) + "_plan.md"
    elif is_printed:
        return ""
    else:
        path = f"docs/{slug(sentence) or 'request'}_plan.md"
    try:
        _check_destination(path, args.force)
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
