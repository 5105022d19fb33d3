"""No commit gets a new secret: neither wiggum's, nor the agent's, nor one that only keeps unfinished work."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from wiggum.engine import commit_message
from wiggum.engine.checkout import history
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.history import Commits
from wiggum.engine.checkout.scan import Scan
from wiggum.engine.rejection import Cause, Rejection
from wiggum.system import files, leaks, secrets
from wiggum.system.git import Git
from wiggum.system.leaks import Leak
from wiggum.system.output import listed

MAX_LEAKS_LISTED = 20
FOR_THE_AGENT = (
    "Take each secret out of its file, and have the code read it from the environment. A file of secrets belongs in "
    ".gitignore, and an example needs only a placeholder. Never disguise a secret to get it through. If the task "
    "needs it to be committed, change nothing, and say that you are blocked."
)


def _search(checkout: Checkout) -> leaks.Search:
    return leaks.Search(checkout.git, checkout.cwd, checkout.run.settings.allow_secrets)


def learn_the_users(checkout: Checkout) -> None:
    """They may have added a .env file since the run began."""
    ownership = checkout.ownership
    untracked = [path for path in ownership.user_files if ownership.scan.files[path].new]
    leaks.learn_from(checkout.root, [*checkout.scanner.ignored, *untracked])


def learn_the_agents(checkout: Checkout, scan: Scan) -> None:
    """It may have put a value into an ignored .env file. One that it copied from its own example is no secret."""
    leaks.learn_from(checkout.root, checkout.scanner.ignored, examples=filter(secrets.is_an_example, scan.files))


def in_the_work(checkout: Checkout) -> Rejection | None:
    """Outside git, only a new file can be known to hold a new secret."""
    ownership = checkout.ownership
    search = _search(checkout)
    if not checkout.git:
        return _rejection(checkout, search.on_disk(ownership.run_files - ownership.start.files.keys(), base=""))
    found = search.on_disk(ownership.run_files | _bookkeeping_to_commit(checkout), checkout.base)
    found += search.in_commits(Commits(checkout.git, checkout.base, checkout.head).work)
    return _rejection(checkout, found)


def in_the_bookkeeping(checkout: Checkout) -> Rejection | None:
    return _rejection(checkout, _search(checkout).on_disk(_bookkeeping_to_commit(checkout), checkout.base))


def _bookkeeping_to_commit(checkout: Checkout) -> frozenset[str]:
    return checkout.bookkeeping.intersection(checkout.ownership.scan.files if checkout.makes_commits else ())


def _rejection(checkout: Checkout, found: Sequence[Leak]) -> Rejection | None:
    """The agent is about to take the secrets out, and may have the only copy of them."""
    if not found:
        return None
    for leak in found:
        if not leak.commit:
            checkout.backups.keep(checkout.full(leak.path), checkout.scanner.digest(leak.path))
    lines = [f"{leak.line}." for leak in found[:MAX_LEAKS_LISTED]]
    lines.insert(1, _search(checkout).remedy(found[0]))
    return Rejection(Cause.SECRET, "the search for secrets", "\n".join(lines))


def clean_commits(checkout: Checkout, git: Git, before: str, head: str) -> bool:
    """Make the agent's commits again, if any holds a secret or would close an issue. The files stay as they are."""
    commits = Commits(git, before, head).work
    found = list(_search(checkout).in_commits(commits))
    paths = {leak.path for leak in found if leak.path}
    messages = {}
    for commit in commits:
        message = git("show", "--no-patch", "--format=%B", commit)
        if commit_message.harmless(message) != message:
            messages[commit] = commit_message.harmless(message)
    if not (paths or messages) or not history.leave_out(git, before, head, paths, messages, if_shared=bool(found)):
        return False
    git.unstage("HEAD", paths)
    for leak in found[:MAX_LEAKS_LISTED]:
        text = f"The agent committed a secret, which is out of the branch again ({leak.line})."
        holders = git("for-each-ref", "--format=%(refname:short)", "--contains", leak.commit).split()
        checkout.run.recorder.remark(f"{text} It is still in {listed(holders)}." if holders else text)
    return True


def keep_off_a_branch(checkout: Checkout, paths: Collection[str]) -> set[str]:
    """Of work that is being set aside, the files with a secret are only copied. Returns those."""
    held_back = {leak.path for leak in _search(checkout).on_disk(paths, checkout.base)}
    for path in sorted(held_back):
        copy = files.shown(checkout.backups.rescue(checkout.full(path)))
        checkout.run.recorder.remark(f"{path} holds a secret, so it is on no branch. It is kept in {copy}")
    return held_back
