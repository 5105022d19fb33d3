"""Checkouts of the run's own, outside the project: one for `--worktree`, and one per parallel worker."""

from __future__ import annotations

import json
import os
import shutil
import threading
import zlib

from wiggum.engine.checkout import plan_file
from wiggum.engine.checkout.checkout import git_for
from wiggum.engine.checkout.scan import Scan, Scanner
from wiggum.engine.children import Child
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.plan import revise
from wiggum.runs import events
from wiggum.system import child, files
from wiggum.system.git import Git, literal
from wiggum.system.output import one_line

_LOCK = threading.RLock()


def folder(identity: str) -> str:
    """Under the home directory, since /tmp does not survive a reboot."""
    name = f"{os.path.basename(identity)}-{zlib.crc32(os.fsencode(identity)):08x}"
    return os.path.realpath(os.path.join(os.path.expanduser("~"), ".wiggum", "worktrees", name))


class Worktree:
    def __init__(self, run: Run, origin: Git, path: str) -> None:
        self._run, self._origin, self.path = run, origin, path
        self._ready = path + ".ready"

    def local(self, path: str) -> str:
        """The same place in this checkout."""
        root = self._origin.repo.root
        return (
            os.path.normpath(os.path.join(self.path, os.path.relpath(path, root))) if files.inside(path, root) else path
        )

    @property
    def exists(self) -> bool:
        return os.path.exists(self._ready) and os.path.exists(os.path.join(self.path, ".git"))

    def create(self, cwd: str, *what: str) -> None:
        """`what` is the options and the commit for `git worktree add`. Then the `setup` commands run."""
        run = self._run
        self.remove()
        os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
        with _LOCK:  # git's list of worktrees does not take writers side by side
            self._origin("worktree", "add", "--quiet", *what[:-1], self.path, what[-1])
        os.makedirs(self.local(cwd), exist_ok=True)
        for command in run.settings.setup:
            run.recorder.say(f"Setting up: {command}")
            ran = run.children.command(
                Child(child.shell(command), self.local(cwd), {"WIGGUM_PROJECT": run.cwd}), "setup"
            )
            if ran.code:
                self.remove()
                raise Failed(f"setup failed: {command}: {one_line(ran.output[-300:], 300)}", "Mend setup in .wiggumrc.")
        made = {}
        if run.settings.setup and (git := git_for(run, self.path)):
            git("reset", "--hard", "--quiet")  # What it did to tracked files is no task's work.
            made = {path: file.digest for path, file in Scanner(self.path, git, set()).scan().files.items()}
        files.replace(self._ready, json.dumps(made), durable=False)

    def beyond_setup(self, scan: Scan) -> set[str]:
        """The uncommitted paths that are not as `setup` left them."""
        made = files.recall(self._ready) or {}
        return {path for path, file in scan.files.items() if made.get(path) != file.digest}

    def remove(self) -> None:
        files.remove(self._ready)
        shutil.rmtree(self.path, ignore_errors=True)
        with _LOCK:  # By hand, since git refuses to remove a worktree that a crash left half made.
            if record := self._origin.repo.worktrees().get(self.path):
                shutil.rmtree(record)


class Branch(Worktree):
    """A whole run on a branch of its own. A rerun carries on there, until the branch is merged or deleted."""

    def __init__(self, run: Run, origin: Git, name: str) -> None:
        self.name = f"wiggum/{name}"
        super().__init__(run, origin, os.path.join(folder(origin.repo.root), "branch-" + name))

    def open(self, plans: list[str]) -> dict[str, str]:
        """Returns where each plan is edited. One that git would not commit stays where it is."""
        git, root = self._origin, self._origin.repo.root
        tip = git.resolve(f"refs/heads/{self.name}")
        new = not self.exists and (not tip or git.contains("HEAD", tip))
        if not self.exists:
            self.create(self._run.cwd, *(("-B", self.name, "HEAD") if new else (self.name,)))
        moved = {}
        for plan in plans:
            portable = files.inside(plan, root) and not git.ignores(os.path.relpath(plan, root))
            moved[plan] = self.local(plan) if portable else plan
            if portable:
                self._bring(plan, moved[plan], new)
        self._run.recorder.emit(
            events.Branch(type="branch", name=self.name, path=self.path, plan=next(iter(moved.values()), ""))
        )
        return moved

    def _bring(self, original: str, local: str, new: bool) -> None:
        """Copy the user's plan to the branch. On a rerun, copy what they have changed in it since."""
        last, theirs = (
            os.path.join(self._run.place.home, "original-" + os.path.basename(original)),
            plan_file.load(original),
        )
        if new or not os.path.exists(local):
            files.replace(local, theirs.text)
        elif os.path.exists(last) and (base := plan_file.load(last)).text != theirs.text:
            files.replace(
                local, revise.carried(base, base.revised(theirs.text), base.revised(files.read_exact(local))).text
            )
        files.replace(last, theirs.text, durable=False)
        if self._origin.records("--no-optional-locks", "status", "--porcelain", "-z", "--", *literal([original])):
            self._run.recorder.remark(
                f"{files.shown(original)} is not committed in your checkout. Move it away before you merge."
            )
