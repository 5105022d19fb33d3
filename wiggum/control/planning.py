"""What `plan` and the one command share: telling a request from a file's name, and having its plan written."""

from __future__ import annotations

import argparse
import os
import re
import unicodedata

from wiggum.config import Settings
from wiggum.control import drafting, issues, one_shots, preflight
from wiggum.control.one_shots import Input
from wiggum.engine.calls.one_shot import OneShot
from wiggum.plan.model import Plan, slug
from wiggum.runs import drafts
from wiggum.system import files, repo
from wiggum.system.git import Git

NO_PLAN = 5

_DOCUMENT = re.compile(r"(?i)\.(?:md|markdown|txt|rst|jsonl?|ya?ml|pdf|html?|docx?)$")
_MOST_WORDS_IN_A_NAME = 3
_SCRIPTS_WITH_NO_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-feedback", action="store_true", help="skip the pass that adds open decisions")
    parser.add_argument(issues.TRUST_FLAG, action="store_true", help="plan from an issue that a stranger wrote")


def is_a_request(text: str) -> bool:
    """An issue on GitHub, or a sentence. Anything that may be a mistyped verb or file's name is neither."""
    words = text.split()
    if not words or os.path.lexists(text):
        return False
    if issues.NAME.fullmatch(text):
        return True
    is_a_name = "/" in words[0] or (len(words) <= _MOST_WORDS_IN_A_NAME and _DOCUMENT.search(text))
    needs_no_spaces = any(unicodedata.name(letter, "").startswith(_SCRIPTS_WITH_NO_SPACES) for letter in words[0])
    return not is_a_name and (len(words) > 1 or needs_no_spaces)


def request(text: str, settings: Settings, is_trusted: bool) -> tuple[Input, str]:
    """Also returns a name for its plan."""
    issue = issues.NAME.fullmatch(text)
    if issue:
        return issues.request(issue, settings, is_trusted), f"issue-{issue['number']}"
    return one_shots.request_in_words(text.strip()), slug(text) or "request"


def write(one_shot: OneShot, wanted: Input, path: str, with_feedback: bool) -> Plan:
    """With no `path`, the plan is only returned."""
    settings = one_shot.run.settings
    plan = drafting.draft(one_shot, wanted, files.shown(path) if path else "stdout")
    if path:
        one_shot.deliver(path, plan.text)  # It is saved now, so that an interrupted feedback pass loses nothing.
    if with_feedback:
        plan = drafting.with_feedback(one_shot, wanted, plan)
        files.replace(path, plan.text)
    for fault in preflight.faults(plan, settings)[: preflight.MAX_FAULTS_SHOWN]:
        one_shot.run.recorder.warn(fault.at(plan.name))
    found = repo.find(settings.folder)
    drafts.remember(settings.folder, plan.digest, Git(found).resolve("HEAD") if found else "")
    return plan


def remember_revision(before: Plan, after: Plan, settings: Settings) -> None:
    """wiggum has made this edit too."""
    head = drafts.head_at_writing(settings.folder, before.digest)
    if head is not None:
        drafts.remember(settings.folder, after.digest, head)
