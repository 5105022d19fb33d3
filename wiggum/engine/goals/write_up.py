"""What follows a plan's tasks: the repository's issue ledger, the docs, and the summary file."""

from __future__ import annotations

import os
from collections.abc import Sequence

from wiggum.engine.checkout.ownership import Author
from wiggum.engine.ending import Ending, Finished, Incomplete
from wiggum.engine.gate import Attempt, Commit, Labels, Terms
from wiggum.engine.goals import ledger, summary
from wiggum.engine.goals.chores import update_docs
from wiggum.engine.rejection import Cause, Rejection
from wiggum.engine.workspace import Focus, Workspace
from wiggum.runs import events
from wiggum.system import files

LABELS = Labels("phase3-summary", "phase3-validate", "phase3-commit")
LEDGER_PURPOSE = (
    "Mark the issues that this run finished as shipped in the repository's ledger, and change nothing else."
)


class WriteUp:
    def __init__(self, workspace: Workspace, background: str, docs: Sequence[str]) -> None:
        self._workspace = workspace
        self._run = workspace.run
        self._checkout = workspace.checkout
        self._plan_file = workspace.plan_files[0]
        self.path = workspace.summary_path
        self._background = background
        self._docs = docs
        self._has_news = False
        self._is_written = False
        self._account = ""
        self._rejection: Rejection | None = None

    def keep_foreign_summary(self) -> None:
        """The summary will be replaced. What is there now may be in no commit, and not of our writing."""
        if not self._digest() or self._is_as_we_left_it() or self._is_committed():
            return
        where_kept = files.back_up(self.path, self._checkout.backups.folder)
        if where_kept:
            self._run.recorder.say(where_kept)

    def _is_as_we_left_it(self) -> bool:
        last_end = self._run.recorder.previous.end
        return last_end is not None and self._digest() == last_end.get("summary_digest")

    def _digest(self) -> str:
        return self._checkout.scanner.digest(self.path)

    def _is_committed(self) -> bool:
        checkout = self._checkout
        path = checkout.relative(self.path)
        if not checkout.git or not files.inside(self.path, checkout.root) or path in checkout.ownership.scan.files:
            return False
        return path in checkout.git.listing(checkout.head, [path])

    def something_happened(self) -> None:
        """A run that finds its plan complete, and does nothing, leaves the last summary as it is."""
        self._has_news = True

    def ask_the_agent(self, ending: Ending, iteration: int) -> None:
        """A run can be complete without the agent's account, but not without its docs, nor with rejected code."""
        if not self._has_news:
            return
        finished = isinstance(ending, Finished)
        self._run.recorder.emit(events.Phase(type="phase", phase="summary", status=ending.status))
        try:
            if self._run.prompts.is_replaced("summary") or self._has_a_ledger_to_update():
                self._get_an_account(ending, iteration)
            self._update_docs(ending, iteration)
        except Ending as stopped:
            self._workspace.reject()
            self._run.recorder.warn(f"the summary or docs call did not happen: {stopped.reason}")
            if finished and self._docs:
                raise
        if finished and self._rejection and self._rejection.cause in (Cause.REVIEW, Cause.SILENT_REVIEW):
            raise Incomplete("what the summary or docs call changed did not pass the review")

    def _has_a_ledger_to_update(self) -> bool:
        plan = self._plan_file.plan
        return bool(plan.done) and ledger.is_kept(self._checkout, plan)

    def _get_an_account(self, ending: Ending, iteration: int) -> None:
        workspace = self._workspace
        run = self._run
        began_clean = not self._checkout.unproven
        digest_before = self._digest()
        prompt = run.prompts.render(
            "summary",
            plan=self._checkout.for_agent(self._plan_file.path),
            ending=f"{ending.status}: {ending.reason}" if ending.reason else ending.status,
            tasks=summary.brief(workspace.history()),
            context=self._background,
        )
        if run.settings.session != "continue":
            workspace.session.forget()
        result = Attempt(workspace, LABELS, Focus(iteration)).consult("summary", prompt)
        self._plan_file.reopen(self._plan_file.claims)  # This call may tick nothing.
        self._plan_file.accept()

        if self._digest() == digest_before:
            self._account = result.replies[0].text
        else:  # The agent wrote the file instead of answering.
            self._account = files.read_if_present(self.path)
        if began_clean and result.changed:
            commit = Commit("Update the issue ledger", purpose=LEDGER_PURPOSE)
            self._rejection = Attempt(workspace, LABELS, Focus(iteration)).land(commit).rejection

    def _update_docs(self, ending: Ending, iteration: int) -> None:
        """Docs are not written on top of work that could not land."""
        if not self._docs or self._rejection or self._checkout.unproven:
            return
        self._run.recorder.emit(events.Phase(type="phase", phase="docs"))
        self._save(ending)
        inputs = [self.path, self._plan_file.path]
        self._rejection = update_docs(self._workspace, inputs, self._docs, "phase4-docs", iteration, Terms()).rejection

    def take_summary_out_of_the_tree(self) -> bool:
        """It goes to the run's record, and the tree gets back the committed one. Returns whether it was there."""
        checkout = self._checkout
        path = checkout.relative(self.path)
        if path not in checkout.bookkeeping_in_tree or not self._is_written:
            return False
        elsewhere = os.path.join(self._run.place.home, os.path.basename(self.path))
        files.replace(elsewhere, files.read_exact(self.path))
        if checkout.git:
            checkout.git.restore(checkout.head, [path])
        else:
            files.remove(self.path)
        checkout.rescan(Author.CHECK)
        self.path = elsewhere
        return True

    def blame_the_summary(self, rejection: Rejection) -> None:
        self._run.recorder.remark(
            f"{rejection.description} is red with the summary in the tree, so that is in {files.shown(self.path)}. "
            "Have the step pass over it, or choose another place with --summary-file."
        )

    def finish(self, ending: Ending) -> None:
        if self._has_news or not isinstance(ending, Finished) or not os.path.exists(self.path):
            self._save(ending)
        elif self._is_as_we_left_it():  # Concerns may have been accepted since.
            old = files.read(self.path)
            self._account = summary.account_in(old)
            if summary.outcome_in(old) != summary.outcome_in(self._text(ending)):
                self._save(ending)

    def _text(self, ending: Ending) -> str:
        return summary.text(self._workspace.history(), ending, self._run.recorder.remarks, self._account)

    def _save(self, ending: Ending) -> None:
        files.replace(self.path, self._text(ending))
        self._is_written = True
        self._checkout.rescan(Author.CHECK)
