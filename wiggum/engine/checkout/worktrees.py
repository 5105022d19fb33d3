"""Checkouts of the run's own, outside the project: one for `--worktree`, and one for each parallel worker."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import threading
from collections.abc import Collection, Iterable, Iterator

from wiggum.engine.checkout import furnishing, history, kinds, plan_file, stock, submodules
from wiggum.engine.checkout.backups import Backups
from wiggum.engine.checkout.checkout import Checkout, Use, git_for
from wiggum.engine.checkout.scan import Scan, Scanner
from wiggum.engine.children import Child
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.plan import merge
from wiggum.runs import events, place
from wiggum.system import child, files, git_state
from wiggum.system.git import Git, literal
from wiggum.system.output import listed, one_line

_GITS_LIST = threading.Lock()  # Git's list of worktrees does not take writers side by side.


def folder(identity: str) -> str:
    """Worktrees go under the home directory, since /tmp does not survive a reboot."""
    name = f"{os.path.basename(identity)}-{place.checksum(identity)}"
    return os.path.realpath(os.path.join(os.path.expanduser("~"), ".wiggum", "worktrees", name))


class Worktree:
    def __init__(self, run: Run, origin: Git, path: str) -> None:
        self.path = path
        self._run = run
        self._origin = origin
        self._ready = path + ".ready"  # This is written last. It holds the digests of the files that setup made.
        self._rescued: dict[str, str] = {}

    @property
    def exists(self) -> bool:
        return os.path.exists(self._ready) and os.path.exists(os.path.join(self.path, ".git"))

    def local(self, path: str) -> str:
        """The same place in this checkout. A path outside the repository stays as it is."""
        root = self._origin.repo.root
        if not files.inside(path, root):
            return path
        return os.path.normpath(os.path.join(self.path, os.path.relpath(path, root)))

    @property
    def git(self) -> Git:
        git = git_for(self._run, self.path)
        assert git
        return git

    def create(self, cwd: str, commit: str, options: Iterable[str] = ()) -> None:
        """Add the worktree with these options for git. Then run the `setup` commands in its copy of `cwd`."""
        self.remove()
        os.makedirs(os.path.dirname(self.path), files.PRIVATE_FOLDER_MODE, exist_ok=True)
        with _GITS_LIST:  # In a sparse worktree, git would drop new files that lie outside the cone.
            self._origin("-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", *options, self.path, commit)
        os.makedirs(self.local(cwd), exist_ok=True)
        try:
            submodules.check_out(self.git, self._origin)
            furnishing.copy_hooks(self._origin, self.path)
            self.redirect_children()
            made = self._set_up(self.local(cwd))
        except BaseException:
            self._delete()
            raise
        files.replace(self._ready, json.dumps(made), durable=False)

    def redirect_children(self) -> None:
        env = furnishing.redirection(self._origin, self.path, scratch=self._run.place.home)
        self._run.children.add_environment(self.path, env)

    def _set_up(self, cwd: str) -> dict[str, str]:
        run = self._run
        furnishing.refuse_steps_that_lead_back(self._origin, run.cwd, run.settings.steps)
        for command in run.settings.setup:
            run.recorder.say(f"Setting up: {command}")
            ran = run.children.command(Child(child.shell(command), cwd, {"WIGGUM_PROJECT": run.cwd}), "setup")
            if ran.code:
                raise Failed(f"setup failed: {command}: {one_line(ran.output[-300:], 300)}", "Mend setup in .wiggumrc.")
        if not run.settings.setup and not self._origin.has_hooks():
            return {}
        self.git("reset", "--hard", "--quiet")  # What setup did to tracked files is no task's work.
        scanner = Scanner(self.path, self.git, set())
        scan = scanner.scan()
        links = furnishing.links_to_project_code(self._origin, self.path, [*scan.files, *scan.caches, *scanner.ignored])
        links = [link for link in links if not files.inside(os.path.realpath(os.path.join(self.path, link)), self.path)]
        if links:
            reason = f"in a worktree, {listed(links)} leads back to your checkout, so checks would judge the wrong code"
            raise Failed(
                reason, "Have setup install the dependencies, or copy them with cp -a, instead of linking them."
            )
        return {path: file.digest for path, file in scan.files.items()}

    def beyond_setup(self, scan: Scan) -> set[str]:
        """The uncommitted paths that are not as `setup` left them."""
        made = files.read_note(self._ready) or {}
        return {path for path, file in scan.files.items() if made.get(path) != file.digest}

    def forget_changes(self) -> None:
        """Undo what some checks did here. What is ignored stays, as their output."""
        scanner = Scanner(self.path, self.git, set())
        scan = scanner.scan()
        ready_at = files.changed_at(self._ready) or 0
        output = {path for path in scanner.ignored if (files.changed_at(scanner.full(path)) or 0) > ready_at}
        stock.note_output(self.path, output)
        self.git.restore(scan.head, self.beyond_setup(scan))
        os.utime(self._ready)

    def hand_over_submodule_commits(self) -> None:
        for remark in submodules.hand_over(self.git, self._origin):
            self._run.recorder.remark(remark)

    def save_what_it_holds(self, bookkeeping: Collection[str] = ()) -> None:
        """Copy all that would go with it, except the plan, the summary, and what a tool can make again."""
        self.hand_over_submodule_commits()
        self._keep_stranded_commits()
        scanner = Scanner(self.path, self.git, set())
        ready_at = files.changed_at(self._ready) or 0
        saved = []
        backups = Backups(place.kept(self._run.cwd), self._run.recorder.warn)
        output_of_checks = files.read_note(stock.output_note(self.path)) or ()
        held = {*self.beyond_setup(scanner.scan()), *scanner.ignored}
        for path in sorted(held.difference(bookkeeping, output_of_checks)):
            full = scanner.full(path)
            if not os.path.lexists(full) or kinds.needs_no_copy(self.path, path):
                continue
            if files.changed_since(full, ready_at) and self._rescued.get(path) != scanner.digest(path):
                self._rescued[path] = scanner.digest(path)
                backups.rescue(full)
                saved.append(path)
        if saved:
            where = files.shown(backups.folder)
            self._run.recorder.remark(f"A worktree held {listed(saved)}, which no commit has. Copies are in {where}")

    def _keep_stranded_commits(self) -> None:
        git = self.git
        commit = git.resolve("HEAD")
        landed = self._origin.resolve("HEAD").split()  # The user's own HEAD may be detached.
        safe = ["--branches", "--tags", "--remotes", "--glob=refs/wiggum", *landed]
        if git("rev-list", "-n1", commit, "--not", *safe, "--"):
            ref = history.pin(git, commit)
            self._run.recorder.remark(f"A worktree held commits that no branch has. They are kept as {ref}.")

    def remove(self, bookkeeping: Collection[str] = ()) -> None:
        if self.exists:
            self.save_what_it_holds(bookkeeping)
        self._delete()

    def _delete(self) -> None:
        """This is done by hand, since git refuses to remove a worktree that a crash left half made."""
        files.remove(self._ready)
        shutil.rmtree(self.path, ignore_errors=True)
        with _GITS_LIST:
            record = self._origin.repo.worktrees().get(self.path)
            if record:
                shutil.rmtree(record)


class ThrowAway(Worktree):
    """Only checks run here, so it holds nothing worth saving."""

    def __init__(self, checkout: Checkout) -> None:
        assert checkout.git
        super().__init__(checkout.run, checkout.git, folder(checkout.run.place.home + "-fresh"))

    def save_what_it_holds(self, bookkeeping: Collection[str] = ()) -> None:
        pass

    def copy(self, full: str) -> None:
        """Make the file here as it is in the checkout, be that missing."""
        copy = self.local(full)
        if not files.is_folder(copy):
            files.remove(copy)
        if os.path.isfile(full) or os.path.islink(full):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copy(full, copy, follow_symlinks=False)

    def copy_folder(self, full: str) -> None:
        if not os.path.lexists(self.local(full)) and os.path.isdir(os.path.dirname(self.local(full))):
            shutil.copytree(full, self.local(full), symlinks=True)

    def link(self, full: str) -> None:
        link = self.local(full)
        if not os.path.lexists(link) and os.path.isdir(os.path.dirname(link)):
            os.symlink(full, link)

    def link_dependencies(self, checkout: Checkout) -> None:
        for path in checkout.scanner.ignored:
            if kinds.holds_dependencies(checkout.root, path):
                self.link(checkout.full(path))


@contextlib.contextmanager
def throw_away(checkout: Checkout, commit: str, uncommitted: Iterable[str]) -> Iterator[ThrowAway]:
    """A worktree of the commit, with copies of these uncommitted files."""
    tree = ThrowAway(checkout)
    try:
        tree.create(checkout.cwd, commit, ["--detach"])
        for path in uncommitted:
            tree.copy(checkout.full(path))
        yield tree
    finally:
        tree.remove()


class Branch(Worktree):
    """A whole run on a branch of its own. A rerun carries on there, until the branch is merged or deleted."""

    def __init__(self, run: Run, origin: Git, name: str, sidecars: set[str], is_given: bool) -> None:
        """A branch whose whole name `is_given` may be the user's own, so it is never started afresh."""
        prefix = f"{history.branch_prefix(origin)}/"
        self.name = name if is_given else prefix + name
        folder_name = "branch-" + self.name.removeprefix(prefix).replace("/", "+")
        super().__init__(run, origin, os.path.join(folder(origin.repo.root), folder_name))
        self._is_given = is_given
        self.is_new = False
        self.is_untried = False
        # The run does not work in the user's checkout, but an agent may stray there.
        self.users_checkout = Checkout(run, run.cwd, "origin", (), sidecars, Use.WATCHED)

    def open(self, plans: Iterable[str]) -> list[str]:
        """Returns where each plan is edited. One that git would not commit stays where it is."""
        self._check_out()
        local_plans = []
        for plan in plans:
            if self._origin_can_commit(plan):
                self._bring(plan)
                local_plans.append(self.local(plan))
            else:
                local_plans.append(plan)
        first = local_plans[0] if local_plans else ""
        self._run.recorder.emit(events.Branch(type="branch", name=self.name, path=self.path, plan=first))
        return local_plans

    def make_anew_next_time(self) -> None:
        """The next run then goes through `setup` again."""
        files.remove(self._ready)

    def _check_out(self) -> None:
        if self.exists and self.git.position()[1] == self.name and not git_state.unfinished(self.git):
            self.redirect_children()
            return
        self.is_untried = True
        tip = self._origin.resolve(f"refs/heads/{self.name}")
        is_there_to_take = self._is_given and (tip or self._origin.on_a_remote(self.name))
        if is_there_to_take or (tip and not self._origin.contains("HEAD", tip)):
            self.create(self._run.cwd, self.name)
        else:
            self.is_new = True
            self.create(self._run.cwd, "HEAD", ["-B", self.name])

    def _origin_can_commit(self, path: str) -> bool:
        root = self._origin.repo.root
        return files.inside(path, root) and not self._origin.ignores(os.path.relpath(path, root))

    def _bring(self, original: str) -> None:
        """Copy the user's plan to the branch. On a rerun, copy what they have changed in it since."""
        local = self.local(original)
        if os.path.exists(local) and not os.path.lexists(original):  # Only the branch has it.
            return
        last_brought = os.path.join(self._run.place.home, "original-" + os.path.basename(original))
        text = plan_file.load(original).text
        if self.is_new or not os.path.exists(local):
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
