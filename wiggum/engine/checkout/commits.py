"""Committing the run's files, and no others. Hooks run, and may refuse or change things."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from wiggum.engine import commit_message
from wiggum.engine.checkout import history, secret_gate, stock
from wiggum.engine.checkout.checkout import Checkout, Use
from wiggum.engine.checkout.ownership import Author
from wiggum.engine.children import Child, Ran
from wiggum.engine.ending import PUT_RIGHT, Failed
from wiggum.engine.rejection import MAX_TIMES_OVERTAKEN, OVERTAKEN, Cause, Rejection
from wiggum.runs import events
from wiggum.system.git import UNTRACKED, Git, commit_argv
from wiggum.system.output import one_line

MAX_MESSAGE_CHARACTERS = 30_000
GIT_DIED = 128  # Git exits so on an error of its own. A hook's refusal gives 1.
_MISSING_PROGRAM = re.compile(r": (?:command )?not found|(?:node_modules|venv)/\S+: No such file")


def commit_work(checkout: Checkout, messages: Sequence[str], label: str, with_bookkeeping: bool) -> Rejection | None:
    """Commit the work in hand. Only `step.py` may call this, with a proof."""
    paths = checkout.ownership.run_files
    if with_bookkeeping:
        paths |= checkout.bookkeeping
    return _commit(checkout, paths, messages, label)


def commit_bookkeeping(
    checkout: Checkout, paths: Iterable[str], subject: str, label: str, trailers: Sequence[str] = ()
) -> Rejection | None:
    """Commit the plan or the summary. They are not code, so they need no proof."""
    messages = commit_message.versions(commit_message.conventional(subject), "", (), trailers)
    return _commit_beside_the_work(checkout, checkout.bookkeeping.intersection(paths), messages, label)


def commit_restoration(checkout: Checkout, paths: Iterable[str], message: str) -> None:
    """Commit files that were put back as they were, after the agent committed a change to them."""
    _commit_beside_the_work(checkout, paths, [commit_message.conventional(message)], "guard-commit")


def take_back(checkout: Checkout, head: str) -> None:
    """Undo our own commit on top of `head`. Its content stays in the tree. One that a hook has pushed must stay."""
    git = checkout.git
    assert git
    paths = git.changed(head, checkout.head)
    if history.may_take_back(git, head, checkout.head):
        git.move_head(head, "undo a commit", expected=checkout.head)
        git.unstage(head, set(paths))
        checkout.ownership.rescan(Author.AGENT)
        checkout.run.recorder.emit(events.Retracted(type="retracted"))


def while_the_message_is_read(git: Git, messages: Iterable[str]) -> Iterator[str]:
    """Offer a further message only if a hook has seen the one before. Otherwise it refused something else."""
    for message in messages:
        written_before = git.message_written_at()
        yield message
        if git.message_written_at() == written_before:
            return


def _commit_beside_the_work(
    checkout: Checkout, paths: Iterable[str], messages: Sequence[str], label: str
) -> Rejection | None:
    """Such a commit does not count as work in hand, unless it lies on top of some."""
    wanted = checkout.ownership.scan.files.keys() & paths
    if not wanted or not checkout.obstacles or checkout.obstacles.agents_operation:  # It would end the agent's merge.
        return None
    leak = secret_gate.in_the_bookkeeping(checkout)
    if leak:
        return leak
    for _ in range(MAX_TIMES_OVERTAKEN):
        stock.read_gits_state_again(checkout)
        had_work_in_hand = checkout.unproven
        head = checkout.head
        rejection = _commit(checkout, wanted, messages, label)
        if rejection is None or rejection.cause is not Cause.OVERTAKEN:
            break
    if rejection is None and checkout.head != head and not had_work_in_hand:
        checkout.ownership.move_base(checkout.head)
    return rejection


def _commit(checkout: Checkout, paths: Iterable[str], messages: Sequence[str], label: str) -> Rejection | None:
    if not checkout.git:
        return None
    refusals = []
    for message in while_the_message_is_read(checkout.git, messages):
        rejection = _commit_with(checkout, paths, message, label)
        if rejection is None or rejection.cause is not Cause.HOOK:
            return rejection
        refusals.append(rejection)
    subject = one_line(messages[0].partition("\n")[0])
    checkout.run.recorder.emit(events.Refused(type="refused", subject=subject, output=refusals[0].output[-1500:]))
    return refusals[0]


def _commit_with(checkout: Checkout, wanted: Iterable[str], message: str, label: str) -> Rejection | None:
    """Commit those of the paths that are uncommitted, as they are on disk."""
    git = checkout.git
    ownership = checkout.ownership
    before = ownership.scan
    paths = before.files.keys() & wanted
    if not git or not checkout.makes_commits or not paths:
        return None
    message = message[:MAX_MESSAGE_CHARACTERS].encode("utf-8", "replace").decode()
    staged = {path for path, file in before.files.items() if file.staged not in ("", UNTRACKED)}
    left_staged = staged - paths

    git.stage(paths)
    with git.index_without(left_staged, before.head) as env:
        argv = commit_argv(message, checkout.run.settings.signoff)
        child = Child(argv, checkout.root, dict(env, GIT_REFLOG_ACTION=git.reflog_action), is_commit=True)
        ran = checkout.run.children.command(child, "git commit")
    if ran.code:
        return _refused(checkout, git, ran, paths)

    submodules = {path for path in paths if os.path.isdir(checkout.full(path))}
    if git.has_hooks() or submodules:
        if left_staged:  # What a hook staged went to the other index, so the real one is behind.
            git.unstage("HEAD", set(git.changed(before.head, "HEAD")) - left_staged)
        stock.take(checkout, Author.AGENT, "A git hook")
        ownership.give_up_on(submodules & ownership.run_files)
    else:
        ownership.committed(paths, git.resolve("HEAD"))
    subject = one_line(message.split("\n")[0])
    checkout.run.recorder.emit(events.Commit(type="commit", step=label, sha=checkout.head, subject=subject))
    return None


def _refused(checkout: Checkout, git: Git, ran: Ran, paths: set[str]) -> Rejection | None:
    was_overtaken = stock.has_moved(checkout) or "index.lock" in ran.output
    head, _ = git.position()
    staged = git.records("diff-index", "--cached", "--name-only", "-z", "--ignore-submodules=dirty", git.or_empty(head))
    git.unstage(head, paths)
    stock.take(checkout, Author.AGENT, "A git hook")
    if was_overtaken:
        return OVERTAKEN
    if paths.isdisjoint(staged):  # There was nothing to commit, as with edits inside a submodule.
        checkout.ownership.give_up_on(checkout.ownership.run_files & paths)
        return None
    trouble = git.signing_trouble(checkout.run.settings.verify_timeout)
    if trouble:
        raise Failed(trouble, PUT_RIGHT)
    if ran.code == GIT_DIED or not git.has_hooks():
        raise Failed(f"git commit failed: {one_line(ran.output, 400)}", PUT_RIGHT)
    if checkout.use is Use.PRIVATE and _MISSING_PROGRAM.search(ran.output):
        reason = f"in a worktree, the git commit hook lacks a program: {one_line(ran.output, 300)}"
        raise Failed(
            reason, "Add a setup line to .wiggumrc that installs the project's dependencies, as in: setup = npm ci"
        )
    return Rejection(Cause.HOOK, "the git commit hook", ran.output)
