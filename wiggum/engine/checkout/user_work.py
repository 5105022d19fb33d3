"""Putting the user's uncommitted work back when an agent's git commands have swept it up or wiped it."""

from __future__ import annotations

import os
from collections.abc import Callable

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.scan import MISSING, File, Scan
from wiggum.system import files
from wiggum.system.git import UNMERGED, UNTRACKED, Git, since
from wiggum.system.output import listed


def committed_by_others(git: Git, before: str, after: str) -> set[str]:
    """The paths in commits that a person made meanwhile. Git's reflog tells theirs from those made under a run."""
    if before == after or not after:
        return set()
    new = set(git("rev-list", since(before, after)).split())
    log = git.attempt("reflog", "show", "--format=%H %gs", f"-n{len(new) + 100}", "HEAD").out.decode("utf-8", "replace")
    first_seen = dict(line.partition(" ")[::2] for line in log.splitlines())
    theirs = [commit for commit in new if not first_seen.get(commit, "wiggum").startswith("wiggum")]
    options = ("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only")
    return {path for commit in theirs for path in git.records(*options, commit)}


def recognise(checkout: Checkout, git: Git, after: Scan) -> None:
    """Find the user's files among what looks new: an ignored one that has come into view, or one that was moved."""
    before, scanner = checkout.scan, checkout.scanner
    changed = scanner.changed(before, after)
    fresh = [path for path in changed - before.files.keys() - checkout.books if os.path.isfile(checkout.full(path))]
    theirs = {before.files[path].digest for path in checkout.yours if scanner.digest(path) == MISSING}
    copies = {path for path in fresh if scanner.digest(path) in theirs and os.path.getsize(checkout.full(path))}
    older = set()
    if any(os.path.basename(path) == ".gitignore" for path in changed):
        moved = {os.path.basename(path) for path in changed if not os.path.lexists(checkout.full(path))}
        older = {path for path in fresh if (files.changed_at(checkout.full(path)) or 0) < checkout.start.at - 0.02}
        older = {path for path in older if os.path.basename(path) not in moved}
    for path in sorted((copies | older).difference(git.listing(before.head, copies | older))):
        checkout.scan = checkout.scan._replace(
            files={**checkout.scan.files, path: File(scanner.digest(path), UNTRACKED, True)}
        )
        checkout.yours.add(path)
        what = "an uncommitted file of yours, moved" if path in copies else "a file of yours that git used to ignore"
        checkout.run.recorder.remark(f"{path} is {what}, so it is not committed.")


def follow_branch(checkout: Checkout, git: Git, after: Scan) -> bool:
    """Put a detached HEAD back on its branch, and tell of any other switch. Returns whether it had to do anything."""
    before = checkout.scan
    if before.branch == after.branch:
        return False
    if not after.branch and git.resolve(before.branch) == before.head and git.contains(after.head, before.head):
        git("update-ref", "-m", "wiggum: attach", f"refs/heads/{before.branch}", after.head)
        git("symbolic-ref", "-m", "wiggum: attach", "HEAD", f"refs/heads/{before.branch}")
        return True
    checkout.start = checkout.start._replace(head=after.head)  # That branch's commits are not ours to set aside.
    where = f"the branch {after.branch}" if after.branch else "no branch"
    checkout.run.recorder.remark(
        f"The checkout was switched from {before.branch or 'no branch'}, so later commits are on {where}."
    )
    return False


def mend(
    checkout: Checkout, git: Git, after: Scan, exempt: Callable[[str], bool], report: Callable[[str, str], object]
) -> bool:
    """Returns whether it had to do anything."""
    before, acted = checkout.scan, False
    moved = before.head != after.head
    if (
        moved
        and before.head
        and before.branch == after.branch
        and not (after.head and git.contains(after.head, before.head))
    ):
        ref = f"refs/wiggum/rewritten/{before.head[:12]}"
        git("update-ref", ref, before.head)
        checkout.run.recorder.warn(f"the branch no longer holds commit {before.head[:12]}. It is kept as {ref}.")
    if moved and after.head and checkout.yours:
        touched = git.records("log", "--format=", "--name-only", "-z", "--no-renames", since(before.head, after.head))
        if swept := {path for path in checkout.yours.intersection(touched) if not exempt(path)}:
            git.rewrite_without(before.head, after.head, swept)
            report(f"committed the user's own files ({listed(swept)}); its commits were made again without them", "")
            after, acted = checkout.scanner.scan(), True
    yours = {path: before.files[path] for path in checkout.yours if not exempt(path)}
    wiped = [
        path
        for path, file in yours.items()
        if (path not in after.files or after.files[path].digest == MISSING)
        and checkout.scanner.digest(path) != file.digest
        and checkout.vault.restore(checkout.full(path), file.digest)
    ]
    if wiped:
        report(f"wiped the user's uncommitted changes to {listed(wiped)}", "")
        after, acted = checkout.scanner.scan(), True
    restaged = {
        path: file.staged
        for path, file in yours.items()
        if file.staged != UNMERGED and (after.files[path].staged if path in after.files else "") != file.staged
        if path in after.files or file.staged != UNTRACKED
    }
    if not restaged or exempt(os.path.join(git.repo.git_dir, "index")):
        return acted
    committed = git.listing(after.head, restaged)
    entries = {path: committed.get(path) if staged in ("", UNTRACKED) else staged for path, staged in restaged.items()}
    git.set_index({path: None if str(entry).startswith("000000") else entry for path, entry in entries.items()})
    return True
