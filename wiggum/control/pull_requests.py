"""Pushing a plan's branch, and opening or updating its pull request. Nothing here merges or forces."""

from __future__ import annotations

import os
import re
from functools import cached_property

from wiggum.config import Settings
from wiggum.control import branches, pull_body
from wiggum.engine.checkout import plan_file
from wiggum.errors import UserError
from wiggum.forge.repository import Forge, ForgeError, Pull
from wiggum.plan import feedback
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.runs import events
from wiggum.runs.place import Place
from wiggum.runs.state import State
from wiggum.system import files, leaks
from wiggum.system.git import Git
from wiggum.system.output import one_line
from wiggum.views import pull_request

PUSH_TIMEOUT = 1800  # seconds; a pre-push hook may run the tests
REPLY_MARK = "<!-- wiggum: replied -->"

_ASKS_NOTHING = {"GIT_TERMINAL_PROMPT": "0"}
_LOOK_TIMEOUT = 60  # seconds
_OWNER_IN_A_URL = re.compile(r"(?:\w+://[^/]+/|[^/]+:)(?P<owner>[^/]+)/[^/]+/?")


class Publisher:
    """Making one checks gh's login."""

    def __init__(self, git: Git, branch: str, forge: Forge, settings: Settings) -> None:
        leaks.learn_of_project(settings.folder)
        self._search = leaks.Search(git, settings.folder, settings.allow_secrets)
        self.forge = forge
        self.branch = branch
        self.warnings: list[str] = []
        self._git = git
        self._ref = f"refs/heads/{branch}"
        if branch == forge.default_branch:
            raise UserError(f"wiggum never pushes to the default branch, {branch}. Put the work on another first.")

    @cached_property
    def _remote(self) -> str:
        remotes = self._git("remote").split()
        for key in (f"branch.{self.branch}.pushRemote", "remote.pushDefault"):
            chosen = os.fsdecode(self._git.attempt("config", key).out).strip()
            if chosen in remotes:
                return chosen
        if "origin" not in remotes and len(remotes) != 1:
            raise UserError("there is no remote to push to. Run: git remote add origin URL")
        return "origin" if "origin" in remotes else remotes[0]

    @cached_property
    def _owner(self) -> str:
        """Whose repository the branch goes to. For a fork, that is not the owner of the pull request's."""
        found = _OWNER_IN_A_URL.fullmatch(self._git("config", f"remote.{self._remote}.url"))
        return found["owner"] if found else self.forge.name.partition("/")[0]

    def check_the_remote(self, start: str = "") -> None:
        """It must answer, and have no commit on the branch that we lack. A new branch will be made from `start`."""
        git = self._git
        done = git.attempt("ls-remote", self._remote, self._ref, env=_ASKS_NOTHING, timeout=_LOOK_TIMEOUT)
        if done.code:
            raise UserError(f"the remote {self._remote} cannot be reached: {one_line(os.fsdecode(done.err), 300)}")
        ours = git.resolve(self._ref) or start
        theirs = done.out.decode().split()[:1]
        if theirs and not git.contains(ours, theirs[0]):
            remedy = f"Take them in, as with: git switch {self.branch} && git pull {self._remote} {self.branch}"
            raise UserError(f"the remote has moved on, and has commits on {self.branch} that you lack. {remedy}")

    def pull(self) -> Pull | None:
        return self.forge.open_pull(self._owner, self.branch)

    def record(self, where: Place, state: State) -> History:
        """The plan is read from the branch, so that the pull request speaks of what is pushed."""
        return History(
            where, state, branches.plan_on(self._git, self.branch, where.subject) or plan_file.load(where.subject)
        )

    def publish(self, record: History) -> Pull:
        self._push()
        draft = not pull_request.is_ready(record)
        pull = self.pull()
        body = pull_body.compose(record, pull.body if pull else "")
        if pull is None:
            is_a_fork = self._owner.lower() != self.forge.name.partition("/")[0].lower()
            head = f"{self._owner}:{self.branch}" if is_a_fork else self.branch
            pull = self.forge.create_pull(head, pull_request.title(record), body, draft)
            if draft and not pull.is_draft:
                self.warnings.append("This repository has no drafts. The pull request says that it is not ready.")
        else:
            self.forge.set_body(pull, body)
            self._set_draft(pull, draft)
        self._reply_to_threads(record, pull)
        return pull

    def _refuse_secrets(self) -> None:
        """This looks at each commit that the remote lacks, whoever made it. A later one that removes it is no help."""
        git = self._git
        listing = git.attempt("ls-remote", "--heads", self._remote, env=_ASKS_NOTHING, timeout=_LOOK_TIMEOUT).out
        theirs = b"".join(b"^" + line.split()[0] + b"\n" for line in listing.splitlines())
        unknown_there = ("--ignore-missing", "--stdin", self._ref, "--not", f"--remotes={self._remote}", "--")
        for leak in self._search.in_commits(git("rev-list", "--reverse", *unknown_there, stdin=theirs).split()):
            remedy = f"Take it out of the branch's history. {self._search.remedy(leak)}"
            raise UserError(f"nothing was pushed, since a secret would go too: {leak.line}. {remedy}")

    def _push(self) -> None:
        self.check_the_remote()
        self._refuse_secrets()
        refspec = f"{self._ref}:{self._ref}"
        args = ("push", "--no-follow-tags", "--set-upstream", self._remote, refspec)
        done = self._git.attempt(*args, env=_ASKS_NOTHING, timeout=PUSH_TIMEOUT)
        if done.code:
            raise UserError(
                f"the push was refused: {one_line(os.fsdecode(done.err + done.out), 500) or 'it timed out'}"
            )

    def _set_draft(self, pull: Pull, draft: bool) -> None:
        try:
            if pull.is_draft != draft:
                self.forge.set_draft(pull, draft)
        except ForgeError as error:
            self.warnings.append(f"The pull request could not be made {'a draft' if draft else 'ready'}: {error}")

    def _reply_to_threads(self, record: History, pull: Pull) -> None:
        """A thread shows whether it has had its reply. A file says so too, which saves asking."""
        folder = os.path.join(record.place.home, "replied")
        finished = {mark: task for mark, task in feedback.marks(record.plan).items() if task.key in record.plan.done}
        replied = files.names(folder)
        to_answer = {mark for mark in finished if mark.startswith("thread=") and finished[mark].key not in replied}
        if not to_answer:
            return
        work = TaskCommits(record, self._git, self._ref)
        for thread in self.forge.threads(pull):
            mark = feedback.mark("thread", thread.id)
            if mark in to_answer:
                key = finished[mark].key
                commits = work.of(key)
                if commits and not any(REPLY_MARK in comment.body for comment in thread.comments):
                    grade = f" Its grade is {work.grade(key)}." if work.grade(key) else ""
                    self.forge.reply(thread, f"wiggum's change for this is in {commits[-1]}.{grade}\n\n{REPLY_MARK}")
                files.replace(os.path.join(folder, key), "")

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
