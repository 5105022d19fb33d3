"""Putting earlier versions of some files in place for a while, in a way that no crash can turn into a loss.

The real versions are copied to the swap folder first, and then a note lists them. Whoever next has the checkout and
finds that note puts them back.
"""

from __future__ import annotations

import contextlib
import filecmp
import hashlib
import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping

from wiggum import config
from wiggum.engine.checkout import backups
from wiggum.engine.checkout.checkout import Checkout
from wiggum.runs import place
from wiggum.system import files, repo
from wiggum.system.git import SUBMODULE
from wiggum.system.locks import Lock


class CannotSwap(Exception):
    """The message says why. Nothing has been touched."""


@contextlib.contextmanager
def swapped(checkout: Checkout, sources: Mapping[str, str]) -> Iterator[None]:
    """In here, each path is as its source commit has it. A path that the commit lacks is gone."""
    # wiggum has read its settings already, and a run that follows a crash reads them before it puts anything back.
    sources = {path: commit for path, commit in sources.items() if os.path.basename(path) != config.NAME}
    swap = _Swap(checkout)
    with swap.locked() as is_ours:
        if not is_ours:
            raise CannotSwap("this run was started from inside another swap")
        swap.recover()
        swap.prepare(sources)
        try:
            swap.put_old_in_place()
            yield
        finally:
            swap.put_real_back()


def swappable(checkout: Checkout, sources: Mapping[str, str]) -> dict[str, str]:
    """Not a submodule, nor a path at which a folder and a file have changed places."""
    entries = _entries(checkout, sources)
    paths = [path for path in sources if not entries.get(path, "").startswith(SUBMODULE)]
    return {path: sources[path] for path in paths if _can_hold_a_file(checkout, path)}


def _entries(checkout: Checkout, sources: Mapping[str, str]) -> dict[str, str]:
    if not checkout.git:
        raise CannotSwap("this is not a git repository")
    entries: dict[str, str] = {}
    for commit in set(sources.values()):
        entries.update(checkout.git.listing(commit, {path for path in sources if sources[path] == commit}))
    return entries


def _can_hold_a_file(checkout: Checkout, path: str) -> bool:
    if checkout.scanner.is_folder(path):
        return False
    for folder in repo.upwards(os.path.dirname(checkout.full(path))):
        if folder == checkout.root:
            break
        if os.path.islink(folder) or os.path.isfile(folder):
            return False
    return True


def recover(checkout: Checkout) -> list[str]:
    """If a run died in a swap in this checkout, put the real files back. Returns their paths."""
    if os.path.exists(place.swap_note(checkout.root)):
        swap = _Swap(checkout)
        with swap.locked() as is_ours:
            if is_ours:
                return swap.recover()
    return []


class _Swap:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._note = place.swap_note(checkout.root)
        self._folder = os.path.dirname(self._note)
        self._paths: list[str] = []
        self._staged: list[str] = []  # The index follows these, or a step that looks for drift would see some.

    @contextlib.contextmanager
    def locked(self) -> Iterator[bool]:
        lock = Lock(self._folder + ".lock")
        try:
            yield lock.take()
        finally:
            lock.release()

    def _old(self, path: str) -> str:
        return self._stored("old", path)

    def _real(self, path: str) -> str:
        return self._stored("real", path)

    def _stored(self, version: str, path: str) -> str:
        mark = hashlib.sha1(os.fsencode(path)).hexdigest()[:12]
        return os.path.join(self._folder, version, backups.copy_name(path, mark))

    def prepare(self, sources: Mapping[str, str]) -> None:
        self._paths = sorted(sources)
        self._export_old_versions(sources)
        self._wait_until_noticeable(self._old(path) for path in self._paths)
        for path in self._paths:
            if os.path.lexists(self._checkout.full(path)):
                _copy(self._checkout.full(path), self._real(path))
        ownership = self._checkout.ownership
        tracked = {path for path in self._paths if sources[path] or path in ownership.run_files}
        self._staged = sorted(tracked.difference(ownership.lent, self._checkout.untracked_by_the_work))
        scan = ownership.scan
        note = {"paths": self._paths, "staged": self._staged, "head": scan.head, "branch": scan.branch}
        files.replace(self._note, json.dumps(note))

    def _export_old_versions(self, sources: Mapping[str, str]) -> None:
        for path in sorted(sources.keys() - swappable(self._checkout, sources)):
            raise CannotSwap(f"{path} is a submodule, or a folder and a file have changed places there")
        git = self._checkout.git
        assert git
        entries = _entries(self._checkout, sources)
        exported = os.path.join(self._folder, "exported")
        git.export(entries, exported)
        for path in entries:
            os.renames(os.path.join(exported, path), self._old(path))

    def put_old_in_place(self) -> None:
        for path in self._paths:
            self._put(self._old(path), path)
            if os.path.isfile(self._old(path)):
                self._checkout.swapped_in[path, os.path.getsize(self._old(path))] = int(time.time())
        self._stage(self._staged)

    def _stage(self, paths: Iterable[str]) -> None:
        assert self._checkout.git
        self._checkout.git.stage(paths)

    def put_real_back(self) -> None:
        self._wait_until_noticeable(self._real(path) for path in self._paths)
        for path in self._paths:
            self._put(self._real(path), path)
        self._stage(self._staged)
        self._clear()

    def recover(self) -> list[str]:
        """In the user's folder, a file that was changed after the crash stays. The real one goes to the backups."""
        note = files.read_note(self._note)
        put_back = []
        if note:
            self._paths = note["paths"]
            now = self._checkout.scanner.scan()
            is_elsewhere = now.branch != note["branch"] and now.head != note["head"]
            self._wait_until_noticeable(self._real(path) for path in self._paths)
            for path in self._paths:
                if self._checkout.copy or not (is_elsewhere or self._was_saved_meanwhile(path)):
                    self._put(self._real(path), path)
                    put_back.append(path)
                elif os.path.lexists(self._real(path)):
                    copy = files.shown(self._checkout.backups.rescue(self._real(path), name=path))
                    self._remark(
                        f"{path} was changed after a run died in a swap. What it held before that is in {copy}"
                    )
            self._stage(set(put_back).intersection(note.get("staged", ())))
            self._checkout.run.recorder.say(f"A run died in a swap. Put {len(put_back)} file(s) back.")
        self._clear()
        return put_back

    def _was_saved_meanwhile(self, path: str) -> bool:
        full = self._checkout.full(path)
        return not _same(full, self._old(path)) and not _same(full, self._real(path))

    def _remark(self, text: str) -> None:
        self._checkout.run.recorder.remark(text)

    def _put(self, source: str, path: str) -> None:
        full = self._checkout.full(path)
        if self._checkout.scanner.is_folder(path):  # A check made it.
            shutil.rmtree(full)
        if os.path.lexists(source):
            _copy(source, full)
        else:
            files.remove(full)
            files.remove(_half_written(full))
            self._remove_if_empty(os.path.dirname(full))

    def _remove_if_empty(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            while not files.inside(self._checkout.cwd, folder):
                os.rmdir(folder)
                folder = os.path.dirname(folder)

    def _wait_until_noticeable(self, sources: Iterable[str]) -> None:
        """Python trusts a .pyc if the source has the same size and second. Apple's make looks only at the second."""
        second = int(time.time())
        for path, source in zip(self._paths, sources):
            full = self._checkout.full(path)
            if not os.path.isfile(full) or not os.path.isfile(source):
                continue
            info = os.stat(full)
            size = os.path.getsize(source)
            looks_the_same = info.st_size == size and int(info.st_mtime) == second
            looks_the_same |= self._checkout.swapped_in.get((path, size)) == second  # as with two broken lines in a row
            if looks_the_same or sys.platform == "darwin":
                time.sleep(max(0, second + 1 - time.time()))
                return

    def _clear(self) -> None:
        files.remove(self._note)
        shutil.rmtree(self._folder, ignore_errors=True)


def _half_written(target: str) -> str:
    return os.path.join(os.path.dirname(target), ".swap" + files.TEMPORARY)


def _copy(source: str, target: str) -> None:
    """The copy is on the disk before it takes the target's name, and it is dated now."""
    temporary = _half_written(target)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    files.remove(temporary)
    shutil.copy(source, temporary, follow_symlinks=False)
    if not os.path.islink(temporary):
        with open(temporary, "rb") as file:
            files.flush_to_disk(file.fileno())
        now = time.time_ns()  # The kernel's own stamp may lag behind that of a file which was built a moment ago.
        os.utime(temporary, ns=(now, now))
    os.replace(temporary, target)


def _same(one: str, other: str) -> bool:
    if os.path.islink(one) and os.path.islink(other):
        return os.readlink(one) == os.readlink(other)
    if not os.path.lexists(one) and not os.path.lexists(other):
        return True
    if os.path.islink(one) or os.path.islink(other):
        return False
    return os.path.isfile(one) and os.path.isfile(other) and filecmp.cmp(one, other, shallow=False)
