"""All that has landed in a run, and how much of that the user's folder has. The run's copies share one of these."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence

from wiggum.engine.checkout import recovery, submodules
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.lock import FolderLock
from wiggum.engine.delivery.branch import Branch
from wiggum.engine.delivery.folder import Folder
from wiggum.plan import merge
from wiggum.plan.model import Plan
from wiggum.system import files, git_state, signals
from wiggum.system.git import UNTRACKED


class SharedPlan:
    """A plan that the user and the run both edit, each in a file of their own. Their edits never conflict."""

    def __init__(self, path: str, plan: Plan, is_committed: bool) -> None:
        """If git carries the plan, the user's file is this plan only while they are on the run's branch."""
        self.path = path
        self.is_committed = is_committed
        self.seen = plan  # the user's file, as last read or written
        self.latest = plan  # with the user's edits, and all that has landed

    def edited_text(self) -> str | None:
        """The user's file, if it has changed since it was last seen."""
        text = files.read_exact(self.path) if os.path.exists(self.path) else self.seen.text
        return None if text == self.seen.text else text

    def take_in(self, text: str) -> None:
        theirs = self.seen.revised(text)
        self.latest = merge.carried(self.seen, self.latest, theirs)
        self.seen = theirs

    def write(self) -> None:
        if not os.path.exists(self.path) or files.read_exact(self.path) != self.latest.text:
            files.replace(self.path, self.latest.text)
        self.seen = self.latest


class Delivery:
    def __init__(self, folder: Folder, own_branch: str, plans: Mapping[str, Plan | None]) -> None:
        """With no branch of its own, the work goes to the one that the user is on. A plan may be only on the former."""
        self.folder = folder
        self.lock = threading.RLock()  # Whoever reads or changes the tip or the plans holds it.
        self._run = folder.checkout.run
        self._git = folder.git
        self._queue = threading.Lock()
        self._note = recovery.landing_note(self._run.place.home)
        self._users_branch = self._git.position()[1]
        name = own_branch or self._users_branch
        note = files.read_note(self._note) or {}
        self._earlier = note if note.get("branch") == name else {}
        delivered, waiting = (self._earlier.get(key, "") for key in ("delivered", "waiting"))
        self.branch = Branch(self._run, self._git, name, delivered, waiting)
        self.obstacle = "an earlier run could not deliver it" if self.branch.has_work_waiting else ""
        self.plans = [self._open_plan(path, plan) for path, plan in plans.items()]
        self.bookkeeping_at_the_start = {
            path: folder.checkout.scanner.digest(path) for path in folder.checkout.bookkeeping
        }
        self.moves_the_plan = False
        self.follows = ""
        self.landed_paths: set[str] = set()
        self.has_changed_the_code = False  # The latest delivery has.
        self.remember()

    def _open_plan(self, path: str, users: Plan | None) -> SharedPlan:
        """Work that the user's folder lacks has its ticks on its branch, or for an ignored plan in the last note."""
        git = self._git
        relative = self.folder.checkout.relative(path)
        is_committed = (
            not self._run.settings.skip_commit and not relative.startswith("../") and not git.ignores(relative)
        )
        on_the_tip = self._text_at(self.branch.tip, path) if is_committed and self._is_ahead_of_the_folder else None
        plan = users or Plan(on_the_tip or files.read_exact(path), files.shown(path), self._run.settings.skip_optional)
        shared = SharedPlan(path, plan, is_committed)
        earlier = self._earlier
        seen, landed = earlier.get("plans", {}).get(relative, (plan.text, plan.text))
        was_cut_short = earlier.get("moving") and seen == plan.text
        if on_the_tip is not None:
            landed = on_the_tip
        elif (
            not earlier or (is_committed and not was_cut_short) or not git.contains(self.branch.tip, earlier["commit"])
        ):
            return shared
        base = plan.revised(seen)
        shared.latest = merge.carried(base, base.revised(landed), plan)
        return shared

    @property
    def _is_ahead_of_the_folder(self) -> bool:
        return not self._git.contains(self._git.resolve("HEAD"), self.branch.tip)

    def _text_at(self, commit: str, path: str) -> str | None:
        """As a checkout would have it, with its line ends."""
        done = self._git.attempt("cat-file", "--filters", f"{commit}:{self.folder.checkout.relative(path)}")
        return None if done.code or not commit else files.decode(done.out, files.shown(path))

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Nothing else lands in here, from this run or from another in the same folder."""
        with signals.holding(self._queue), FolderLock(self._run).held():
            self.look()
            yield

    def look(self) -> None:
        """Take in the user's commits, and their edits to the plans."""
        with self.lock:
            branch = self.branch
            before = branch.theirs
            had_work_waiting = branch.has_work_waiting
            branch.look()
            if had_work_waiting and not branch.has_work_waiting:
                self.obstacle = ""
            if branch.theirs != before and not branch.is_checked_out:
                self._read_committed_plans(before)
            self.read_plans()

    def _read_committed_plans(self, before: str) -> None:
        """The user has committed on the branch, and their folder no longer shows it."""
        for shared in self.plans:
            old, new = (self._text_at(commit, shared.path) for commit in (before, self.branch.theirs))
            if shared.is_committed and old and new and old != new:
                base = shared.seen if self.branch.name == self._users_branch else shared.latest.revised(old)
                shared.latest = merge.carried(base, shared.latest, base.revised(new))

    def read_plans(self) -> None:
        for shared in self.plans:
            text = shared.edited_text()
            if text is not None and self._shows(shared, (self._users_branch, self.branch.name)):
                shared.take_in(text)

    def _shows(self, shared: SharedPlan, branches: Sequence[str]) -> bool:
        """Whether the user's file is the plan of one of these branches."""
        if not shared.is_committed:
            return True
        return self._git.position()[1] in branches and not git_state.unfinished(self._git)

    def write_plans(self) -> None:
        """A tick never reaches the user without its work."""
        for shared in self.plans:
            if shared.latest.text != shared.seen.text and not self.obstacle and self._shows(shared, [self.branch.name]):
                shared.write()

    def move_finished_plans(self) -> None:
        """An uncommitted plan would keep git from merging the branch. It goes only if the branch has all of it."""
        head = self._git.resolve("HEAD") if self.moves_the_plan else ""
        for shared in self.plans:
            if head and self._is_safe_on_the_branch(shared):
                self._git.restore(head, [self.folder.checkout.relative(shared.path)])
                shared.seen = shared.seen.revised(self._text_at(head, shared.path) or shared.seen.text)
                self.remember()
        self.moves_the_plan = False

    def _is_safe_on_the_branch(self, shared: SharedPlan) -> bool:
        if shared.latest.open_units or self.branch.is_checked_out or not self._shows(shared, [self._users_branch]):
            return False
        entry = self._git.status().entries.get(self.folder.checkout.relative(shared.path))
        if entry is None or entry.staged not in ("", UNTRACKED) or shared.edited_text() is not None:
            return False
        return files.plain(self._text_at(self.branch.tip, shared.path) or "") == files.plain(shared.latest.text)

    def publish(self, bases: Sequence[Plan], plans: Sequence[Plan]) -> None:
        """Add the edits that a copy has made to these `bases`."""
        self.read_plans()
        for shared, base, plan in zip(self.plans, bases, plans):
            shared.latest = merge.carried(base, plan, shared.latest)

    def deliver(self, copy: Checkout, bases: Sequence[Plan], plans: Sequence[Plan]) -> bool:
        """The copy's work lands, with these plans. Returns False if the user has committed first."""
        with self.lock:
            if copy.makes_commits and self.branch.has_moved():
                return False
            self.publish(bases, plans)
            changes = copy.git.changes(self.branch.theirs, copy.head) if copy.git and copy.makes_commits else {}
            paths = (changes.keys() | self.folder.to_write(copy)) - copy.bookkeeping
            self.landed_paths |= paths
            self.has_changed_the_code = bool(paths)
            obstacle = self._deliver_commit(copy, changes) if copy.makes_commits else ""
            self.obstacle = obstacle
            self.write_files(copy)
            return True

    def write_files(self, copy: Checkout) -> str:
        """Write what no commit carries. Returns what is in the way of that, if anything is."""
        obstacle = self.folder.write(copy) if copy.gives_back else ""
        if not self.branch.has_work_waiting:
            self.obstacle = obstacle
        self.write_plans()
        self.remember()
        return obstacle

    def _deliver_commit(self, copy: Checkout, changes: Mapping[str, str]) -> str:
        """Returns what is in the way, if anything is. The commit then waits."""
        assert copy.git
        branch = self.branch
        commit = copy.head
        if commit == branch.theirs:
            return ""
        copy.git.send(self._git, commit, known=branch.tip)
        for remark in submodules.hand_over(copy.git, self._git):
            self._run.recorder.remark(remark)
        self.remember(moving_to=commit, spared=copy.bookkeeping)
        obstacle = branch.obstacle(commit) or self._move_branch(copy, changes)
        if obstacle:
            branch.wait_with(commit)
        else:
            branch.arrive_at(commit)
        return obstacle

    def _move_branch(self, copy: Checkout, changes: Mapping[str, str]) -> str:
        commit = copy.head
        branch = self.branch
        obstacle = self.folder.follow(copy, branch.theirs, commit, changes) if branch.is_checked_out else ""
        if obstacle:
            return obstacle
        if not branch.move_to(commit):
            if branch.is_checked_out:
                self._git.attempt("read-tree", "-m", "-u", commit, self._git.or_empty(self._git.resolve("HEAD")))
            return f"{branch.name or 'HEAD'} could not be moved"
        for shared in self.plans:
            if shared.is_committed and branch.is_checked_out and os.path.exists(shared.path):
                shared.write()
            elif shared.is_committed and branch.name == self._users_branch:  # They will find it so when they are back.
                shared.seen = shared.latest
        return ""

    def remember(self, moving_to: str = "", spared: frozenset[str] = frozenset()) -> None:
        """The next run needs this note while a delivery is under way, and while the user's folder lacks something."""
        branch = self.branch
        is_behind = any(shared.seen.text != shared.latest.text for shared in self.plans)
        if not (moving_to or is_behind or self.obstacle or branch.name != self._users_branch):
            files.remove(self._note)
            return
        relative = self.folder.checkout.relative
        note = {
            "root": self._git.repo.root,
            "branch": branch.name,
            "moving": bool(moving_to),
            "base": branch.theirs,
            "delivered": branch.delivered,
            "waiting": branch.waiting,
            "commit": moving_to or branch.tip,
            "yours": sorted(spared.union(self.folder.handed)),
            "plans": {relative(shared.path): (shared.seen.text, shared.latest.text) for shared in self.plans},
        }
        files.replace(self._note, json.dumps(note), durable=False)
