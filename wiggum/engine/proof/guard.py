"""After every call, restore what the agent may not change. What it did is saved as a patch first."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable

from wiggum import config
from wiggum.engine import prompts
from wiggum.engine.checkout import backups, commits, user_work
from wiggum.engine.checkout.checkout import AGENT, Checkout
from wiggum.engine.checkout.plan_file import PlanFile
from wiggum.engine.checkout.scan import MISSING, File, Scan
from wiggum.engine.proof import patterns
from wiggum.errors import UserError
from wiggum.plan import revise
from wiggum.plan.model import OPEN
from wiggum.plan.order import covers
from wiggum.runs import events
from wiggum.runs.inbox import EDITED
from wiggum.system import files
from wiggum.system.output import listed

_LOCK = threading.RLock()


def _never(path: str) -> bool:
    return False


class Guard:
    def __init__(self, checkout: Checkout, trackers: list[PlanFile], folder: str) -> None:
        self._checkout, self._trackers, self._run = checkout, trackers, checkout.run
        self._record = os.path.join(folder, "guard.json")
        settings, cwd = self._run.settings, checkout.cwd
        self._protect = patterns.matcher([*settings.protect, "/" + config.NAME])
        rules = [os.path.join(cwd, config.NAME), *prompts.overrides(cwd).values(), *filter(None, [settings.path])]
        self.rules = {*rules, *map(os.path.realpath, rules)}  # Changing these would change the next run.
        self._by_name = {os.path.normpath(os.path.join(cwd, glob.lstrip("/"))) for glob in settings.protect}
        self._kept: dict[str, str] = {}  # digests by absolute path, for files that git could not give back
        self.allowed: list[str] = []  # the task's Files:
        self.messages: list[str] = []  # for the next prompt
        self.restored: set[str] = set()

    def _protected(self, path: str) -> bool:
        """`path` is relative to the working directory, as in `protect` and `Files:`."""
        return bool(self._protect.fullmatch(path))

    def _from_cwd(self, path: str) -> str:
        checkout = self._checkout
        return path if checkout.cwd == checkout.root else os.path.relpath(checkout.full(path), checkout.cwd)

    def arm(self) -> None:
        """Note how things stand, on disk too, so that a run that follows a crash can finish the job."""
        checkout = self._checkout
        uncommitted = (checkout.full(path) for path in checkout.scan.files if self._protected(self._from_cwd(path)))
        watched = {*self.rules, *filter(os.path.isfile, self._by_name), *uncommitted}
        self._kept = {path: checkout.scanner.digest(path) for path in watched}
        for path, digest in self._kept.items():
            checkout.vault.keep(path, digest)
        saved = {
            "run": self._run.id,
            "started": self._run.recorder.started,
            "scan": checkout.scan,
            "start": checkout.start,
        }
        saved.update(kept=self._kept, allowed=self.allowed, own=sorted(checkout.own), yours=sorted(checkout.yours))
        saved.update(doubtful=sorted(checkout.doubtful))
        files.replace(self._record, json.dumps(saved), durable=False)

    def disarm(self) -> None:
        files.remove(self._record)

    def recall(self) -> tuple[str, float] | None:
        """Load what a run that died had noted. Returns that run's id and start."""
        checkout = self._checkout
        if not (saved := files.recall(self._record)):
            return None
        checkout.scan, checkout.start = (
            Scan(head, {path: File(*file) for path, file in found.items()}, *rest)
            for head, found, *rest in (saved["scan"], saved["start"])
        )
        checkout.own, checkout.yours, checkout.doubtful = (set(saved[name]) for name in ("own", "yours", "doubtful"))
        self._kept, self.allowed = saved["kept"], saved["allowed"]
        return saved["run"], saved["started"]

    def enforce(self, by_user: Callable[[str], bool] = _never) -> set[str]:
        """Returns the paths that the agent changed and may keep. `by_user` marks changes that are not the agent's."""
        checkout, git = self._checkout, self._checkout.git
        before, after = checkout.scan, checkout.scanner.scan()
        theirs = user_work.committed_by_others(git, before.head, after.head) if git else set()

        def exempt(path: str) -> bool:
            return checkout.relative(checkout.full(path)) in theirs or by_user(checkout.full(path))

        if git:
            after = checkout.scanner.scan() if user_work.follow_branch(checkout, git, after) else after
            user_work.recognise(checkout, git, after)
        acted = self._restore_files(after, exempt)
        if git and user_work.mend(checkout, git, checkout.scanner.scan() if acted else after, exempt, self._report):
            acted = True
        for tracker in self._trackers:
            acted = self._restore_plan(tracker, exempt(tracker.path)) or acted
        changed = checkout.absorb(AGENT, None if acted else after)
        if git and before.head != checkout.scan.head:
            self._commit_restorations(before.head)
        gone = [
            path for path in changed if patterns.TEST_FILE.search(path) and not os.path.lexists(checkout.full(path))
        ]
        if gone := [path for path in gone if path not in checkout.byproducts]:
            self._run.recorder.emit(
                events.Guard(type="guard", what=f"deleted the test file {listed(gone)}", saved="", undone=False)
            )
        return changed

    def _report(self, what: str, saved: str) -> None:
        self._run.recorder.emit(events.Guard(type="guard", what=what, saved=saved, undone=True))
        self.messages.append(f"You {what}. That was undone; do not do it again.")

    def _save(self, patch: bytes) -> str:
        folder = os.path.join(self._run.place.home, "undone")
        with _LOCK:
            path = os.path.join(folder, f"{self._run.id}-{len(files.names(folder)) + 1}.patch")
            files.replace(path, patch)
        return path

    def _restore_files(self, after: Scan, exempt: Callable[[str], bool]) -> bool:
        checkout, git, start = self._checkout, self._checkout.git, self._checkout.start
        changed = checkout.scanner.changed(checkout.scan, after) - checkout.books if self._run.settings.protect else ()
        hit = {path for path in changed if self._protected(self._from_cwd(path))}
        hit |= {
            checkout.relative(path) for path, digest in self._kept.items() if checkout.scanner.digest(path) != digest
        }
        hit = {path for path in hit - checkout.books if not exempt(path)}
        hit = {path for path in hit if not any(covers(named, self._from_cwd(path)) for named in self.allowed)}
        committed = git.listing(start.head, hit) if git else {}

        def existed(path: str) -> bool:
            if path in start.files or path in committed:
                return path not in start.files or start.files[path].digest != MISSING
            return checkout.full(path) in self._kept and path not in checkout.own  # an ignored file, named exactly

        hit = {path for path in hit if checkout.full(path) in self.rules or existed(path)}
        if not hit:
            return False
        kept = {path: self._kept[checkout.full(path)] for path in hit if checkout.full(path) in self._kept}
        patch = b""
        for path in sorted(hit):
            old = backups.content(checkout.vault.path(path, kept[path])) if path in kept else None
            if git and path not in kept:
                old = git.attempt("cat-file", "blob", f"{checkout.scan.head}:{path}").out
            patch += backups.patch(path, old, backups.content(checkout.full(path)))
        saved = self._save(patch)
        if git:
            tracked = git.listing(checkout.scan.head, hit - checkout.yours)
            git.restore(checkout.scan.head, {path for path in tracked if path not in checkout.scan.files})
        for path, digest in kept.items():
            checkout.vault.restore(checkout.full(path), digest)
        self.restored |= hit
        self._report(f"changed or removed {listed(hit)}, which is protected", saved)
        return True

    def _restore_plan(self, tracker: PlanFile, exempt: bool) -> bool:
        name, old = self._checkout.relative(tracker.path), tracker.plan
        if (exempt and os.path.exists(tracker.path)) or self._run.inbox.has(EDITED):
            self._run.inbox.discard([EDITED])
            tracker.refresh()
            return False
        try:
            text = files.read_exact(tracker.path)
            plan, offences = revise.lawful(old, text, self._protected)
        except UserError:
            text, plan, offences = None, old, ["deleted or broke the plan file"]
        if offences:
            saved = self._save(backups.patch(name, plan.text.encode(), backups.content(tracker.path)))
            self.restored.add(name)
            for what in offences[:10] + [f"made {len(offences) - 10} more such edits"] * (len(offences) > 10):
                self._report(what[:300], saved)
        tracker.plan = plan
        if plan.text != text:
            tracker.write(plan)
        return plan.text != text

    def _commit_restorations(self, base: str) -> None:
        """If the agent committed what was then restored, so must we. Its ticks stay out until they are proven."""
        checkout = self._checkout
        assert checkout.git
        paths = self.restored.intersection(checkout.git.changed(base, checkout.scan.head)) - checkout.yours
        paths &= checkout.scan.files.keys()
        claimed = [(it, it.plan) for it in self._trackers if checkout.relative(it.path) in paths]
        for tracker, plan in claimed:
            tracker.write(plan.marked({task.key: OPEN for task in tracker.claims}))
        if paths:
            checkout.absorb(AGENT)
            commits.commit(checkout, f"Restore {listed(paths, 3)}", "guard-commit", paths)
        for tracker, plan in claimed:
            tracker.write(plan)
            checkout.absorb(AGENT)
