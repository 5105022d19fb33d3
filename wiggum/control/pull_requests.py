"""Pushing a plan's branch, and opening or updating its pull request. Nothing here merges or forces."""

from __future__ import annotations

import re
import shlex
from functools import cached_property

from wiggum.config import Settings
from wiggum.control import branches, pull_body, remotes
from wiggum.control.remotes import ASKS_NOTHING, LOOK_TIMEOUT
from wiggum.control.requests import Conversation
from wiggum.engine import commit_message
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.forge.api import ForgeError
from wiggum.forge.repository import Forge, Pull
from wiggum.plan import feedback
from wiggum.reporting import branch_record, trailers
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.runs import events
from wiggum.runs.place import Place
from wiggum.runs.state import State
from wiggum.system import leaks
from wiggum.system.git import Git
from wiggum.views import pull_request

PUSH_TIMEOUT = 1800  # seconds; a pre-push hook may run the tests

_USUAL_BASES = re.compile(r"main|master|trunk|dev|develop|development|staging|release(?:[-/].*)?")


def is_a_base(git: Git, forge: Forge, branch: str) -> bool:
    """Whether work goes into this branch by pull requests. One that has a pull request of its own may be stacked on."""
    if branch == forge.default_branch or _USUAL_BASES.fullmatch(branch):
        return True
    if not git.on_a_remote(branch):
        return False
    return forge.has_pulls_into(branch) and not forge.open_pull(forge.name.partition("/")[0], branch)


class Publisher:
    """Making one checks gh's login."""

    def __init__(self, git: Git, branch: str, forge: Forge, settings: Settings) -> None:
        leaks.learn_of_project(settings.folder)
        self._search = leaks.Search(git, settings.folder, settings.allow_secrets)
        self._settings = settings
        self.forge = forge
        self.branch = branch
        self.warnings: list[str] = []
        self._git = git
        self._ref = f"refs/heads/{branch}"
        if is_a_base(git, forge, branch):
            which = "the default branch" if branch == forge.default_branch else "a base of pull requests"
            raise UserError(f"wiggum never pushes to {which}, {branch}. Put the work on another branch first.")

    @property
    def tip(self) -> str:
        return self._git.resolve(self._ref)

    @property
    def is_checked_out(self) -> bool:
        return self._git.position()[1] == self.branch

    @cached_property
    def _remote(self) -> str:
        return remotes.for_pushing(self._git, self.branch)

    @cached_property
    def _destination(self) -> str:
        return remotes.where_pushes_go(self._git, self._remote)

    @cached_property
    def _owner(self) -> str:
        """Whose repository the branch goes to. For a fork, that is not the owner of the pull request's."""
        name = remotes.repository_of(self._git, self._remote, pushing=True)
        return self.forge.name_now(name or self.forge.name).partition("/")[0]

    @cached_property
    def _remote_of_the_base(self) -> str:
        for remote in self._git("remote").split():
            name = remotes.repository_of(self._git, remote, pushing=False)
            if name and self.forge.name_now(name) == self.forge.name:
                return remote
        return "origin" if "origin" in self._git("remote").split() else self._remote

    @property
    def base(self) -> str:
        """The branch that the work was cut from, if GitHub has that."""
        start = remotes.cut_from(self._git, self.branch)
        default = self.forge.default_branch
        if start in ("", self.branch, default) or not remotes.tip(self._git, self._remote_of_the_base, start):
            return default
        return start

    def fetch_what_it_lacks_of(self, base: str) -> str:
        """Returns the base's latest commit, or "" if the branch has that."""
        remote = self._remote_of_the_base
        fetched = f"refs/remotes/{remote}/{base}"
        refspec = f"+refs/heads/{base}:{fetched}"
        done = self._git.attempt("fetch", "--no-tags", remote, refspec, env=ASKS_NOTHING, timeout=PUSH_TIMEOUT)
        if done.code:
            raise UserError(f"{base} could not be fetched from {remote}: {remotes.said(done)}")
        commit = self._git.resolve(fetched)
        return "" if self._git.contains(self.tip, commit) else commit

    def check_the_remote(self, start: str = "") -> None:
        """It must answer, and have no commit on the branch that we lack. A new branch will be made from `start`."""
        theirs = remotes.tip(self._git, self._destination, self.branch)
        if theirs and not self._git.contains(self.tip or start, theirs):
            branch = shlex.quote(self.branch)
            remedy = f"Take them in, as with: git switch {branch} && git pull {shlex.quote(self._remote)} {branch}"
            raise UserError(f"the remote has moved on, and has commits on {self.branch} that you lack. {remedy}")

    def check_leave_to_push(self, start: str) -> None:
        """Reading a remote takes less than writing to it. This sends nothing, so it need not run the user's hook."""
        refspec = f"{self.tip or start}:{self._ref}"
        args = ("push", "--dry-run", "--no-verify", "--no-follow-tags", self._remote, refspec)
        done = self._git.attempt(*args, env=ASKS_NOTHING, timeout=LOOK_TIMEOUT)
        if done.code:
            raise UserError(f"a push to {self._remote} would be refused: {remotes.said(done)}")

    def pull(self) -> Pull | None:
        return self.forge.open_pull(self._owner, self.branch)

    def record(self, where: Place, state: State) -> History:
        """The plan is read from the branch, so that the pull request speaks of what is pushed."""
        return History(
            where, state, branches.plan_on(self._git, self.branch, where.subject) or plan_file.load(where.subject)
        )

    def publish(self, record: History) -> Pull:
        self.warnings = []
        self.check_the_remote()
        self._bring_its_record_up_to_date(record)
        self._push()
        draft = not pull_request.is_ready(record)
        pull = self.pull()
        body = pull_body.compose(record, pull.body if pull else "")
        if pull is None:
            is_a_fork = self._owner.lower() != self.forge.name.partition("/")[0].lower()
            head = f"{self._owner}:{self.branch}" if is_a_fork else self.branch
            pull = self.forge.create_pull(head, self.base, pull_request.title(record), body, draft)
            if draft and not pull.is_draft:
                self.warnings.append("This repository has no drafts. The pull request says that it is not ready.")
        else:
            self.forge.set_body(pull, body)
            self._set_draft(pull, draft)
        if any(map(feedback.is_of_a_request, feedback.marks(record.plan))):
            Conversation(self.forge, pull).reply(record, TaskCommits(record, self._git, self._ref))
        return pull

    def _bring_its_record_up_to_date(self, record: History) -> None:
        """An acceptance makes no commit, and neither does a run that fails. This commit changes no file."""
        git = self._git
        lines = branch_record.news_lines(record, TaskCommits(record, git, self._ref))
        if not lines:
            return
        lines.insert(0, trailers.plan_line(record.place.subject, git.repo.root))
        end = record.state.end
        if end and (end["status"] == "complete" or record.state.is_held) and not record.plan.open_units:
            is_verified = end.get("once_accepted", end).get("verified", False)
            lines += branch_record.status_lines(not record.state.is_held, is_verified)
        if self._settings.signoff:
            lines.append(f"Signed-off-by: {git.committer}")
        message = commit_message.versions(commit_message.conventional("Record the open concerns"), "", (), lines)[0]
        tip = self.tip
        git.commit_onto(self._ref, tip, tip, message)

    def _refuse_secrets(self) -> None:
        """This looks at each commit that the remote lacks, whoever made it. A later one that removes it is no help."""
        git = self._git
        listing = git.attempt("ls-remote", "--heads", self._destination, env=ASKS_NOTHING, timeout=LOOK_TIMEOUT).out
        theirs = b"".join(b"^" + line.split()[0] + b"\n" for line in listing.splitlines())
        unknown_there = ("--ignore-missing", "--stdin", self._ref, "--not", f"--remotes={self._remote}", "--")
        for leak in self._search.in_commits(git("rev-list", "--reverse", *unknown_there, stdin=theirs).split()):
            remedy = f"Take it out of the branch's history. {self._search.remedy(leak)}"
            raise UserError(f"nothing was pushed, since a secret would go too: {leak.line}. {remedy}")

    def _push(self) -> None:
        self._refuse_secrets()
        tracking = [] if remotes.setting(self._git, f"branch.{self.branch}.remote") else ["--set-upstream"]
        args = ("push", "--no-follow-tags", *tracking, self._remote, f"{self._ref}:{self._ref}")
        done = self._git.attempt(*args, env=ASKS_NOTHING, timeout=PUSH_TIMEOUT)
        if done.code:
            raise UserError(f"the push was refused: {remotes.said(done)}")

    def _set_draft(self, pull: Pull, draft: bool) -> None:
        try:
            if pull.is_draft != draft:
                self.forge.set_draft(pull, draft)
        except ForgeError as error:
            self.warnings.append(f"The pull request could not be made {'a draft' if draft else 'ready'}: {error}")

    def at_the_ending(self, where: Place, state: State, end: events.End) -> None:
        """This comes just before the ending is recorded, so that the ending can tell how it went."""
        command = History(where, state, None).command("pr")
        if end["status"] == "killed" or end.get("branch") != self.branch:  # It may never have reached the branch.
            end["remarks"].append(f"Nothing was pushed. To push the branch {self.branch}: {command}")
            return
        state.apply({**end, "t": state.active_at}, offset=0)
        try:
            url = self.publish(self.record(where, state)).url
        except (UserError, OSError) as error:
            self.warnings.append(f"The pull request is not up to date: {error}")
            self.warnings.append(f"The work is safe on the branch {self.branch}. To finish the job: {command}")
        else:
            end["pull_request"] = url
        end["remarks"] = [*end["remarks"], *self.warnings]
