"""Making a commit of what is staged, through the user's hooks. They may refuse it, or change things."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence

from wiggum.engine.checkout import secret_gate, tidying
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.children import Child, Ran
from wiggum.engine.ending import PUT_RIGHT, Failed
from wiggum.engine.rejection import Cause, Rejection
from wiggum.runs import events
from wiggum.system import repo
from wiggum.system.git import UNTRACKED, Git, commit_argv
from wiggum.system.output import one_line

MAX_MESSAGE_CHARACTERS = 30_000
GIT_DIED = 128  # Git exits so on an error of its own. A hook's refusal gives 1.


def commit(checkout: Checkout, paths: Iterable[str], messages: Sequence[str], label: str) -> Rejection | None:
    """Commit those of the paths that are uncommitted. Each message is barer than the one before."""
    if not checkout.git or not checkout.makes_commits:
        return None
    checkout.stage_bookkeeping()
    pulled = checkout.pulled
    refusals = []
    for message in while_the_message_is_read(checkout.git, messages):
        rejection = _commit_with(checkout, checkout.git, paths, message, label)
        if rejection is None:
            return _take_back_if_it_leaks(checkout, checkout.git, pulled)
        refusals.append(rejection)
    subject = one_line(messages[0].partition("\n")[0])
    checkout.run.recorder.emit(events.Refused(type="refused", subject=subject, output=refusals[0].output[-1500:]))
    return refusals[0]


def _take_back_if_it_leaks(checkout: Checkout, git: Git, pulled: list[str]) -> Rejection | None:
    """With no hooks, the commit has only what was searched before."""
    leak = secret_gate.in_the_commit(checkout, pulled) if checkout.head != checkout.base and git.has_hooks() else None
    if leak:
        take_back(checkout, pulled)
    return leak


def take_back(checkout: Checkout, pulled: list[str]) -> None:
    """Undo a commit that has not been delivered, and that merged those commits. Its content stays in the tree."""
    assert checkout.git
    if checkout.head != checkout.base:
        paths = checkout.git.changed(checkout.base, checkout.head)
        checkout.git.move("HEAD", checkout.base, "undo a commit")
        checkout.set_pulled(pulled)
        checkout.ownership.replaced(paths, checkout.base)
        checkout.run.recorder.emit(events.Retracted(type="retracted"))


def while_the_message_is_read(git: Git, messages: Iterable[str]) -> Iterator[str]:
    """Offer a further message only if a hook has seen the one before. Otherwise it refused something else."""
    for message in messages:
        written_before = git.message_written_at()
        yield message
        if git.message_written_at() == written_before:
            return


def _commit_with(checkout: Checkout, git: Git, wanted: Iterable[str], message: str, label: str) -> Rejection | None:
    ownership = checkout.ownership
    before = ownership.scan
    paths = before.files.keys() & wanted
    if not paths and not checkout.pulled:
        return None
    message = message[:MAX_MESSAGE_CHARACTERS].encode("utf-8", "replace").decode()
    left_staged = {path for path, file in ownership.lent.items() if file.staged not in ("", UNTRACKED)}
    left_staged |= checkout.bookkeeping.intersection(before.files) - paths
    with git.index_without(left_staged, before.head) as env:
        child = Child(commit_argv(message, checkout.run.settings.signoff), checkout.root, env, is_commit=True)
        ran = checkout.run.children.command(child, "git commit")
    if ran.code:
        return _refused(checkout, git, ran, paths)
    submodules = set(filter(checkout.scanner.is_folder, paths))
    if git.has_hooks() or submodules:
        _leave_out_what_a_hook_swept_up(checkout, git)
        if left_staged:  # What a hook staged went to the other index, so the real one is behind.
            git.unstage("HEAD", set(git.changed(before.head, "HEAD")) - left_staged)
        checkout.rescan(Author.TOOL)
        ownership.give_up_on(submodules & ownership.run_files)
    else:
        ownership.committed(paths, git.position()[0])
    subject = one_line(message.split("\n")[0])
    checkout.run.recorder.emit(events.Commit(type="commit", step=label, sha=checkout.head, subject=subject))
    return None


def _leave_out_what_a_hook_swept_up(checkout: Checkout, git: Git) -> None:
    """It may have run `git add -A`. The hooks have seen all that the commit then still holds."""
    ownership = checkout.ownership
    others = {*ownership.lent, *ownership.byproducts, *ownership.scan.caches}
    swept = [path for path in git.changed(checkout.head, "HEAD") if not others.isdisjoint(repo.upwards(path))]
    if swept:
        with tempfile.TemporaryDirectory(dir=git.repo.git_dir) as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            git("read-tree", "HEAD", env=env)
            git.unstage(checkout.head, swept, env)
            git("-c", "core.hooksPath=/dev/null", "commit", "--quiet", "--amend", "--no-edit", "--allow-empty", env=env)
        git.unstage("HEAD", swept)


def _refused(checkout: Checkout, git: Git, ran: Ran, paths: set[str]) -> Rejection | None:
    head = git.or_empty(checkout.head)
    staged = git.records("diff-index", "--cached", "--name-only", "-z", "--ignore-submodules=dirty", head)
    tidying.after(checkout, Author.TOOL)
    if paths.isdisjoint(staged) and not checkout.pulled:  # There was nothing to commit, as with edits in a submodule.
        checkout.ownership.give_up_on(checkout.ownership.run_files & paths)
        return None
    trouble = git.signing_trouble(checkout.run.settings.verify_timeout)
    if trouble:
        raise Failed(trouble, PUT_RIGHT)
    if ran.code == GIT_DIED or not git.has_hooks():
        raise Failed(f"git commit failed: {one_line(ran.output, 400)}", PUT_RIGHT)
    return Rejection(Cause.HOOK, "the git commit hook", ran.output)
