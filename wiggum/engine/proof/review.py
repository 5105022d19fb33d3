"""A second opinion on work whose checks pass, from a fresh read-only session."""

from __future__ import annotations

from wiggum.agents import tags
from wiggum.engine import prompts
from wiggum.engine.checkout.checkout import Checkout, Rejection
from wiggum.engine.workspace import Workspace
from wiggum.runs import events
from wiggum.system.output import listed, one_line

MAX_DIFF_BYTES = 150_000


def _diff(checkout: Checkout) -> str:
    git = checkout.git
    if not git:
        return f"There is no git repository. These files changed: {listed(checkout.own, 100)}"
    tree = git.tree(checkout.scan.head, checkout.own)
    books = [f":(exclude,literal){path}" for path in checkout.books if not path.startswith("../")]
    diff = git.raw("diff-tree", "-r", "-p", "-M", git.or_empty(checkout.start.head), tree, "--", *books)
    cut = f"\n\nThe diff is cut short. Read the rest: {listed(checkout.own, 100)}" * (len(diff) > MAX_DIFF_BYTES)
    return prompts.quoted(diff[:MAX_DIFF_BYTES].decode("utf-8", "replace") or "(nothing changed)") + cut


def review(workspace: Workspace, step: str) -> Rejection | None:
    """No verdict is not a pass. The reviewer is asked twice for one."""
    run, claims = workspace.run, workspace.claims
    units = {task.unit: tracker.plan.block(task.unit) for tracker in workspace.trackers for task in tracker.claims}
    claimed = prompts.bullets([one_line(task.label) for task in claims[:50]])
    prompt = run.prompts.render(
        "review", task="\n\n".join(units.values()), claimed=claimed, diff=_diff(workspace.checkout)
    )
    for _ in range(2):
        outcome = workspace.ask("review", step, prompt, seat=workspace.pool.reviewer, review=True)
        verdicts = set() if outcome.failure else {it.lower() for it in tags.parse(outcome.text).get("review", ())}
        if verdicts == {"pass"} or "fail" in verdicts:
            run.recorder.emit(
                events.Reviewed(
                    type="reviewed", verdict="fail" if "fail" in verdicts else "pass", text=outcome.text[-2000:]
                )
            )
            return Rejection("the review", outcome.text[-8000:], "review") if "fail" in verdicts else None
    run.recorder.emit(events.Reviewed(type="reviewed", verdict="none", text=""))
    return Rejection("the review", "The reviewer gave no verdict.", "silent")
