"""`wiggum prove`: the judgement that a task gets, for anyone's work. No agent is called, and nothing is committed."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from wiggum import config
from wiggum.engine import opening
from wiggum.engine.checkout import changes, recovery
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof import users_folder
from wiggum.engine.proof.affected import Affected
from wiggum.engine.proof.change import NO_TASK, Change
from wiggum.engine.proof.checks import Checks
from wiggum.engine.proof.findings import Finding, Kind
from wiggum.engine.proof.fresh import FreshCheckout, Start
from wiggum.engine.proof.grading import Mark
from wiggum.engine.proof.judge import judge
from wiggum.engine.proof.trials import Trials
from wiggum.engine.rejection import Cause, Rejection
from wiggum.engine.run import Run
from wiggum.system import files, leaks
from wiggum.system.git import since
from wiggum.system.output import listed


class Audit(NamedTuple):
    changed: list[str]
    mark: Mark | None  # Work under a red step has none.
    red: list[Rejection]
    findings: list[Finding]


def audit(run: Run, base: str, accepted: Collection[str], left_out: Collection[str]) -> Audit:
    """Judge all from `base` to the working tree. The `accepted` files, given by full path, raise no concern.

    The base had no settings, and would have had the `left_out` checks.
    """
    recovery.stop_orphans(run)
    with opening.just_for_checks(run) as checkout:
        return _Auditor(checkout, base, {checkout.relative(checkout.local(full)) for full in accepted}).audit(left_out)


class _Auditor:
    def __init__(self, checkout: Checkout, base: str, accepted: set[str]) -> None:
        assert checkout.git
        self._checkout = checkout
        self._checks = Checks(checkout)
        self._base = base
        self._uncommitted = checkout.ownership.run_files.union(checkout.ownership.lent)
        self._changes = changes.since(checkout, base, {*checkout.git.changed(base, checkout.head), *self._uncommitted})
        self._paths = [change.path for change in self._changes]
        self._accepted = {path for path in self._paths if any(files.inside(path, entry) for entry in accepted)}
        unused = [entry for entry in accepted if not any(files.inside(path, entry) for path in self._paths)]
        if unused:
            checkout.run.recorder.warn(f"--accept names what has not changed: {listed(unused)}")

    def audit(self, left_out: Collection[str]) -> Audit:
        checkout = self._checkout
        env = Affected(checkout).env(self._base, checkout.head, self._uncommitted)
        red = self._survey(env)
        change = Change(checkout, self._base, self._changes, [] if red else [NO_TASK], exit_codes_before={})
        trials = Trials(checkout, self._checks, env)
        judgement = judge(change, trials, change.old_tests(self._accepted))
        trials.end_the_swaps()
        findings = [*self._changed_settings(left_out), *self._secrets(), *judgement.findings]
        if not red and self._changes:
            findings += FreshCheckout(trials, Start(self._base)).examine((), self._uncommitted) or ()
        standing = [finding for finding in findings if finding.file not in self._accepted]
        return Audit(self._paths, judgement.marks.get(NO_TASK.key), red, standing)

    def _survey(self, env: Mapping[str, str]) -> list[Rejection]:
        """The user's folder lacks what an autofix mends here, so one that has work to do counts as red."""
        checkout, checks = self._checkout, self._checks
        red = checks.survey((), env)
        if red and checks.setup.run_once():
            red = checks.survey((), env)
        red = red or checks.survey(checks.final, env)
        for rejection in red if checkout.copy else ():
            users_folder.refuse_if_only_red_here(checkout, checks, rejection, env)
        for step, paths in checks.mended.copy().items():
            if checkout.run.settings.was_found("verify") and not paths.issubset(self._paths):
                checkout.run.steps.leave_out(step, "it changes files that the work has not touched")
                del checks.mended[step]
        mended = [Rejection(Cause.CHECK, step, f"It changes {listed(paths)}") for step, paths in checks.mended.items()]
        return red or mended

    def _secrets(self) -> list[Finding]:
        """One that a later commit removed is still in the history."""
        checkout = self._checkout
        assert checkout.git
        search = leaks.Search(checkout.git, checkout.cwd, checkout.run.settings.allow_secrets)
        commits = checkout.git("rev-list", "--reverse", since(self._base, checkout.head), "--").split()
        found = [*search.in_commits(commits), *search.on_disk(self._uncommitted, checkout.head)]
        return [Finding(Kind.SECRET, leak.path, "The work holds a secret.", leak.line) for leak in found]

    def _changed_settings(self, left_out: Collection[str]) -> list[Finding]:
        path = self._checkout.relative(os.path.join(self._checkout.cwd, config.NAME))
        change = next((change for change in self._changes if change.path == path), None)
        if change and change.existed:
            return [Finding(Kind.SETTINGS, path, "The settings were changed. This judgement used those of the base.")]
        if change and left_out:
            return [
                Finding(Kind.SETTINGS, path, f"The settings are new, and leave out these checks: {listed(left_out)}")
            ]
        return []
