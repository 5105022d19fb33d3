"""No commit gets a new secret: not even one that only keeps unfinished work."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.checkout.scan import Scan
from wiggum.engine.rejection import Cause, Rejection
from wiggum.system import files, leaks, secrets
from wiggum.system.leaks import Leak

MAX_LEAKS_LISTED = 20
FOR_THE_AGENT = (
    "Take each secret out of its file, and have the code read it from the environment. A file of secrets belongs in "
    ".gitignore, and an example needs only a placeholder. Never disguise a secret to get it through. If the task "
    "needs it to be committed, change nothing, and say that you are blocked."
)


def _search(checkout: Checkout) -> leaks.Search:
    return leaks.Search(checkout.git, checkout.cwd, checkout.run.settings.allow_secrets)


def learn_the_users(checkout: Checkout) -> None:
    """They may have added a .env file in a pause."""
    untracked = [path for path, file in checkout.ownership.lent.items() if file.new]
    leaks.learn_from(checkout.root, [*checkout.scanner.ignored, *untracked])


def learn_the_agents(checkout: Checkout, scan: Scan) -> None:
    """It may have put a value into an ignored .env file. One that it copied from its own example is no secret."""
    leaks.learn_from(checkout.root, checkout.scanner.ignored, examples=filter(secrets.is_an_example, scan.files))
    if checkout.copy:  # It may also have read what the user has saved meanwhile.
        theirs = checkout.copy.source.repo.root
        new = set(files.names(theirs)).difference(files.names(checkout.root))
        leaks.learn_from(theirs, [*checkout.scanner.ignored, *new])


def in_the_work(checkout: Checkout) -> Rejection | None:
    """Outside git, only a new file can be known to hold a new secret."""
    ownership = checkout.ownership
    search = _search(checkout)
    if not checkout.git:
        return _rejection(checkout, search.on_disk(ownership.run_files - ownership.start.files.keys(), base=""))
    work = checkout.authored - checkout.untracked_by_the_work
    return _rejection(checkout, search.on_disk(work | _bookkeeping_to_commit(checkout), checkout.base))


def in_the_bookkeeping(checkout: Checkout) -> Rejection | None:
    return _rejection(checkout, _search(checkout).on_disk(_bookkeeping_to_commit(checkout), checkout.base))


def in_the_commit(checkout: Checkout, pulled: Sequence[str]) -> Rejection | None:
    """A hook may have added to it. A file that is as a pulled commit has it is not the work's."""
    assert checkout.git
    found = [leak for leak in _search(checkout).in_commits([checkout.head]) if leak.path]
    for commit in pulled:
        authored = set(checkout.git.changed(commit, checkout.head))
        found = [leak for leak in found if leak.path in authored]
    return _rejection(checkout, [leak._replace(commit="") for leak in found])


def _bookkeeping_to_commit(checkout: Checkout) -> frozenset[str]:
    return checkout.bookkeeping.intersection(checkout.ownership.scan.files if checkout.makes_commits else ())


def _rejection(checkout: Checkout, found: Sequence[Leak]) -> Rejection | None:
    """The agent is about to take the secrets out, and may have the only copy of them."""
    if not found:
        return None
    for leak in found:
        checkout.backups.keep(checkout.full(leak.path), checkout.scanner.digest(leak.path))
    lines = [f"{leak.line}." for leak in found[:MAX_LEAKS_LISTED]]
    lines.insert(1, _search(checkout).remedy(found[0]))
    return Rejection(Cause.SECRET, "the search for secrets", "\n".join(lines))


def with_secrets(checkout: Checkout, paths: Collection[str]) -> set[str]:
    return {leak.path for leak in _search(checkout).on_disk(paths, checkout.base)}
