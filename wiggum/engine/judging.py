"""Bringing a workspace's work before the judge, and passing on what that finds."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence

from wiggum.engine import prompts
from wiggum.engine.checkout import changes
from wiggum.engine.proof import findings_log, lent_tests, old_tests, users_checks
from wiggum.engine.proof.change import Change, Claim
from wiggum.engine.proof.findings import Finding, Kind, capped
from wiggum.engine.proof.fresh import FreshCheckout, Start
from wiggum.engine.proof.judge import Judgement, Scope, judge
from wiggum.engine.proof.reading import conventions, lesser
from wiggum.engine.proof.trials import Trials
from wiggum.engine.workspace import Workspace
from wiggum.plan import feedback
from wiggum.system.output import one_line

MAX_FINDINGS_IN_A_PROMPT = 10  # of each kind
HOW_TO_READ_FINDINGS = (
    '"Proven" means only that a check fails without the work. A finding is a place to look, for you to judge.'
)


def of_the_work(
    workspace: Workspace, scope: Scope, claims: Sequence[Claim], tasks: Collection[str], own_checks: Sequence[str]
) -> Judgement:
    """The checks have just passed on the work for these `tasks`. When this returns, they have run on it last."""
    checkout = workspace.checkout
    if scope is Scope.NOTHING or not workspace.is_judged:
        return Judgement()
    workspace.origin.note_touched()
    if scope is Scope.ITERATION:
        huge = list(lesser.huge_files(workspace.origin.changes_in_hand()))
        return Judgement(findings=huge, scope=scope, version=checkout.ownership.version)

    change = _change(workspace, scope, claims, tasks)
    trials = Trials(checkout, workspace.checks, workspace.env)
    # If a task has only added tests, the old ones wait for the verdict, where those of all the tasks run together.
    runs_old_tests = scope is Scope.LOOP or (scope is not Scope.PLAN and change.split.altered)
    judgement = judge(change, trials, change.old_tests() if runs_old_tests else {})
    findings = list(judgement.findings)
    sources = {file.path: change.before for file in change.files}
    if scope is Scope.PLAN:
        findings += _of_the_whole_plan(workspace, change, trials, own_checks)
    elif scope is Scope.LOOP:
        findings += _of_the_users_checks(change, trials, sources, own_checks, _turned_green(workspace), findings)
        findings += users_checks.replaced(trials, claims[0].replaced_checks)
    elif scope is Scope.CHORE:
        steps = [*sorted(workspace.checks.passed), *workspace.checks.passed_final]
        findings += _of_the_users_checks(change, trials, sources, (), steps, findings)
    trials.end_the_swaps()

    findings += _if_nothing_changed(workspace, scope, change)
    fresh = _in_a_fresh_checkout(workspace, change, trials, own_checks) if scope.is_final else None
    findings += fresh or ()
    if scope is Scope.WORK and claims and judgement.grade(claims[0].key) != "proven":
        findings += workspace.precheck.weaknesses(claims[0].checks)
    return Judgement(change, judgement.marks, findings, scope, checkout.ownership.version, fresh is not None)


def _change(workspace: Workspace, scope: Scope, claims: Sequence[Claim], tasks: Collection[str]) -> Change:
    """The `Breaks:` lines of the work's own tasks count. A loop's work is that of all its items."""
    checkout, origin = workspace.checkout, workspace.origin
    ownership = checkout.ownership
    keys = {claim.key for claim in claims}.union(tasks)
    units = [unit for plan_file in workspace.plan_files for unit in plan_file.plan.units]
    breaks = [entry for unit in units if unit.key in keys or scope is Scope.LOOP for entry in unit.breaks]
    if scope is Scope.LOOP:
        before, files = origin.event["tree"], origin.changes_since_origin()
        exit_codes = _as_exit_codes(workspace, origin.event["red"])
    else:
        before, lent = lent_tests.changed(checkout, origin.base)
        files = [*origin.changes_in_hand(), *lent]
        exit_codes = {} if scope is Scope.CHORE else workspace.precheck.exit_codes
    not_the_runs = ownership.edited | ownership.repositories.difference(ownership.start.files)
    out_of_reach = sorted(not_the_runs - {file.path for file in files})
    if scope is Scope.CHORE:  # An autofix takes no shortcut.
        only_mended = set[str]().union(*workspace.checks.mended.values()) - workspace.changed
        files = [file for file in files if file.path not in only_mended]
    return Change(checkout, before, files, claims, exit_codes, breaks, out_of_reach)


def _as_exit_codes(workspace: Workspace, red: Collection[str]) -> dict[str, int]:
    return {step: int(step in red) for step in workspace.checks.commands}


def _if_nothing_changed(workspace: Workspace, scope: Scope, change: Change) -> list[Finding]:
    """The sync is there to tick what is done already, and a task's own `Check:` can bear that out."""
    has_work = bool(change.files or change.out_of_reach)
    if has_work and scope is not Scope.SYNC:
        return []
    if scope is Scope.LOOP:
        what = "The promise came with no change to any file."
        return [Finding(Kind.NO_CHANGE, "", what)] if change.claims[0].needs_work else []
    claims = change.claims[1:] if has_work else change.claims  # Any work counts for the first.
    unbacked = [claim for claim in claims if claim.needs_work or not workspace.findings_log.has_landed_in_part(claim)]
    what = "It was ticked with no change to any file."
    if scope is Scope.WORK and workspace.plan_files:
        plan = workspace.plan_files[0].plan
        unbacked = [claim for claim in unbacked if not feedback.value_of(plan, claim.key, feedback.COMMENT)]
    if scope is Scope.SYNC:
        unbacked = [claim for claim in unbacked if not claim.checks]
        what = "It was ticked as done already, with no change of its own, and has no Check: to show that."
    return [Finding(Kind.NO_CHANGE, "", what, task=claim.key) for claim in unbacked]


def _of_the_whole_plan(
    workspace: Workspace, in_hand: Change, trials: Trials, own_checks: Sequence[str]
) -> list[Finding]:
    """Each test goes back to before a task first altered it. One that has had its concern stays as it was then."""
    checkout = workspace.checkout
    sources = {file.path: in_hand.before for file in in_hand.split.tests}
    red: set[str] = set()
    for path, old in workspace.run.recorder.state.changed_tests.items():
        full = checkout.full(path)
        is_as_a_task_left_it = findings_log.mark(changes.text_on_disk(full), os.path.lexists(full)) == old["left_as"]
        if is_as_a_task_left_it or path in sources:
            sources[path] = old["source"]
            red.update(old["red"])
    tests = []
    for commit in sorted(set(sources.values())):
        tests += changes.since(checkout, commit, {path for path in sources if sources[path] == commit})
    settled = sources.keys() | workspace.run.recorder.state.changed_tests.keys()
    sources = {file.path: sources[file.path] for file in tests}
    start = workspace.origin.event["tree"]
    others = [file for file in workspace.origin.changes_since(start) if file.path not in sources]
    breaks = [entry for unit in workspace.plan_files[0].plan.units for entry in unit.breaks]
    whole = Change(checkout, start, [*tests, *others], (), _as_exit_codes(workspace, red), breaks)
    findings = old_tests.run(whole, trials, sources)
    touched = dict.fromkeys(set(workspace.run.recorder.state.touched or ()) - settled, start)
    red_steps = _turned_green(workspace)
    return findings + _of_the_users_checks(whole, trials, touched | sources, own_checks, red_steps, findings)


def _turned_green(workspace: Workspace) -> list[str]:
    return [step for step in workspace.origin.event["red"] if step in workspace.checks.passed]


def _of_the_users_checks(
    whole: Change,
    trials: Trials,
    sources: Mapping[str, str],
    own_checks: Sequence[str],
    red_steps: Sequence[str],
    found: Sequence[Finding],
) -> list[Finding]:
    """A test that has been `found` to fail already gets no second concern."""
    reported = ", ".join(finding.file for finding in found if finding.kind is Kind.OLD_TEST).split(", ")
    sources = {path: commit for path, commit in sources.items() if path not in reported}
    return list(users_checks.changed(whole, trials, sources, own_checks, red_steps))


def _in_a_fresh_checkout(
    workspace: Workspace, change: Change, trials: Trials, own_checks: Sequence[str]
) -> list[Finding] | None:
    """With None, nothing was learnt."""
    checkout = workspace.checkout
    if not checkout.git or not (change.files or workspace.run.recorder.state.graded_since_origin):
        return None
    origin = workspace.origin.event
    start = Start(origin["head"], origin["red"], origin["t"])
    work = checkout.to_commit
    # With no commit, changes to lent code are work too. Those to lent tests may not have been tried in a swap.
    if not checkout.makes_commits:
        changed = checkout.ownership.ever_changed.intersection(checkout.ownership.lent)
        work |= {path for path in changed if not conventions.is_test(path)}
    return FreshCheckout(trials, start).examine(workspace.checks.runnable(own_checks), work)


def record(workspace: Workspace, judgement: Judgement, reason: str) -> None:
    """The work is committed. `reason` is what the agent said when the findings were put to it."""
    workspace.findings_log.enter(judgement, reason)
    has_tests = judgement.change and judgement.change.split.tests
    if has_tests and workspace.checkout.git and not judgement.scope.is_final:
        workspace.findings_log.note_changed_tests(judgement, workspace.baseline.failing, workspace.origin.latest())


def in_full(findings: Sequence[Finding]) -> str:
    parts = []
    for finding in findings:
        parts.append(f"- {finding.line}")
        if finding.evidence:
            parts.append(prompts.quoted(finding.evidence))
    return prompts.joined(parts)


def for_the_reviewer(judgement: Judgement, caveats: Sequence[Finding], reason: str | None) -> str:
    grades = [f"{claim.title}: {' '.join(judgement.marks[claim.key])}" for claim in judgement.claims]
    parts = [prompts.bullets(grades), in_full(capped([*caveats, *judgement.findings], MAX_FINDINGS_IN_A_PROMPT))]
    if reason:
        parts.append(f"Asked about this, the agent said: {reason}")
    found = prompts.joined(parts)
    return prompts.section("What wiggum found", found and f"{HOW_TO_READ_FINDINGS}\n\n{found}")


def for_the_commit(judgement: Judgement, reason: str | None) -> list[str]:
    """What still stands after the findings were put to the agent is committed with its reason."""
    if not judgement.questions or not reason:
        return []
    lines = [finding.line for finding in capped(judgement.questions, MAX_FINDINGS_IN_A_PROMPT)]
    paragraphs = [f"The checks pass, but wiggum found this. {line}" for line in lines]
    paragraphs.append(f"The agent's reason: {reason}")
    return [one_line(text, 4000) for text in paragraphs]
