"""Checkouts of the run's own, outside the project: one for `--worktree`, and one for each parallel worker."""

from __future__ import annotations

import json
import os
import shutil
import threading
import zlib
from collections.abc import Iterable

from wiggum.engine.checkout import plan_file
from wiggum.engine.checkout.checkout import git_for
from wiggum.engine.checkout.scan import Scan, Scanner
from wiggum.engine.children import Child
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.plan import merge
from wiggum.runs import events
from wiggum.system import child, files
from wiggum.system.git import Git, literal
from wiggum.system.output import one_line

_GITS_LIST = threading.Lock()  # Git's list of worktrees does not take writers side by side.


def folder(identity: str) -> str:
    """Worktrees go under the home directory, since /tmp does not survive a reboot."""
    name = f"{os.path.basename(identity)}-{zlib.crc32(os.fsencode(identity)):08x}"
    return os.path.realpath(os.path.join(os.path.expanduser("~"), ".wiggum", "worktrees", name))


class Worktree:
    def __init__(self, run: Run, origin: Git, path: str) -> None:
        self.path = path
        self._run = run
        self._origin = origin
        self._ready = path + ".ready"  # This is written last. It holds the digests of the files that setup made.

    @property
    def exists(self) -> bool:
        return os.path.exists(self._ready) and os.path.exists(os.path.join(self.path, ".git"))

    def local(self, path: str) -> str:
        """The same place in this checkout. A path outside the repository stays as it is."""
        root = self._origin.repo.root
        if not files.inside(path, root):
            return path
        return os.path.normpath(os.path.join(self.path, os.path.relpath(path, root)))

    def create(self, cwd: str, commit: str, options: Iterable[str] = ()) -> None:
        """Add the worktree with these options for git. Then run the `setup` commands in its copy of `cwd`."""
        self.remove()
        os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
        with _GITS_LIST:
            self._origin("worktree", "add", "--quiet", *options, self.path, commit)
        os.makedirs(self.local(cwd), exist_ok=True)
        made = self._set_up(self.local(cwd))
        files.replace(self._ready, json.dumps(made), durable=False)

    def _set_up(self, cwd: str) -> dict[str, str]:
        run = self._run
        if not run.settings.setup:
            return {}
        for command in run.settings.setup:
            run.recorder.say(f"Setting up: {command}")
            ran = run.children.command(Child(child.shell(command), cwd, {"WIGGUM_PROJECT": run.cwd}), "setup")
            if ran.code:
                self.remove()
                raise Failed(f"setup failed: {command}: {one_line(ran.output[-300:], 300)}", "Mend setup in .wiggumrc.")
        git = git_for(run, self.path)
        if not git:
            return {}
        git("reset", "--hard", "--quiet")  # What setup did to tracked files is no task's work.
        scan = Scanner(self.path, git, set()).scan()
        return {path: file.digest for path, file in scan.files.items()}

    def beyond_setup(self, scan: Scan) -> set[str]:
        """The uncommitted paths that are not as `setup` left them."""
        made = files.read_note(self._ready) or {}
        return {path for path, file in scan.files.items() if made.get(path) != file.digest}

    def remove(self) -> None:
        """This is done by hand, since git refuses to remove a worktree that a crash left half made."""
        files.remove(self._ready)
        shutil.rmtree(self.path, ignore_errors=True)
        with _GITS_LIST:
            record = self._origin.repo.worktrees().get(self.path)
            if record:
                shutil.rmtree(record)


class Branch(Worktree):
    """A whole run on a branch of its own. A rerun carries on there, until the branch is merged or deleted."""

    def __init__(self, run: Run, origin: Git, name: str) -> None:
        super().__init__(run, origin, os.path.join(folder(origin.repo.root), "branch-" + name))
        self.name = f"wiggum/{name}"

    def open(self, plans: Iterable[str]) -> list[str]:
        """Returns where each plan is edited. One that git would not commit stays where it is."""
        is_new = self._check_out()
        local_plans = []
        for plan in plans:
            if self._origin_can_commit(plan):
                self._bring(plan, is_new)
                local_plans.append(self.local(plan))
            else:
                local_plans.append(plan)
        first = local_plans[0] if local_plans else ""
        self._run.recorder.emit(events.Branch(type="branch", name=self.name, path=self.path, plan=first))
        return local_plans

    def _check_out(self) -> bool:
        """Returns whether the branch starts anew."""
        if self.exists:
            return False
        tip = self._origin.resolve(f"refs/heads/{self.name}")
        if tip and not self._origin.contains("HEAD", tip):
            self.create(self._run.cwd, self.name)
            return False
        self.create(self._run.cwd, "HEAD", ["-B", self.name])
        return True

    def _origin_can_commit(self, path: str) -> bool:
        root = self._origin.repo.root
        return files.inside(path, root) and not self._origin.ignores(os.path.relpath(path, root))

    def _bring(self, original: str, is_new: bool) -> None:
        """Copy the user's plan to the branch. On a rerun, copy what they have changed in it since."""
        local = self.local(original)
        last_brought = os.path.join(self._run.place.home, "original-" + os.path.basename(original))
        text = plan_file.load(original).text
        if is_new or not os.path.exists(local):
            files.replace(local, text)
        elif os.path.exists(last_brought):
            base = plan_file.load(last_brought)
            if base.text != text:
                merged = merge.carried(base, base.revised(text), base.revised(files.read_exact(local)))
                files.replace(local, merged.text)
        files.replace(last_brought, text, durable=False)
        if self._origin.records("--no-optional-locks", "status", "--porcelain", "-z", "--", *literal([original])):
            self._run.recorder.remark(
                f"{files.shown(original)} is not committed in your checkout. Move it away before you merge."
            )
