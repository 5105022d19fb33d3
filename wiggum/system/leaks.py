"""Finding the secrets that a repository does not have yet: in files on disk, and in commits."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.system import files, patterns, repo, secrets
from wiggum.system.git import LINK, Git

MAX_BYTES = 100 * 1024 * 1024  # A larger file is not searched. GitHub refuses one anyway.
_FILES_AT_ONCE = 100
_FILES_IN_A_SMALL_FOLDER = 200


class Leak(NamedTuple):
    path: str  # from the repository's root; empty for a commit's message
    what: str
    commit: str = ""

    @property
    def line(self) -> str:
        parts = [f"commit {self.commit[:7]}" if self.commit else "", self.path or "its message"]
        return f"{', '.join(part for part in parts if part)}: {self.what}"


def learn_of_project(folder: str, commit: str = "") -> None:
    """Have the filter mask what the project's untracked .env files hold, and spare what its commit has anyway."""
    found = repo.find(folder)
    if found is None:
        learn_from(folder, files.names(folder))
        return
    with contextlib.suppress(UserError, OSError):  # If git does not work here, the preflight says so.
        git = Git(found)
        for path in git.records("ls-files", "-z", "--others", "--directory"):
            learn_from(found.root, _files_near(os.path.join(found.root, path)))
        start = git.resolve(commit or "HEAD")
        secrets.spare(lambda value: _is_in(git, start, value))


def _files_near(full: str) -> list[str]:
    """Of a large folder, such as node_modules, only those at its top."""
    inside = files.small_tree(full.rstrip("/"), _FILES_IN_A_SMALL_FOLDER, MAX_BYTES)
    return [os.path.join(full, name) for name in files.names(full)] if inside is None else inside


def learn_from(root: str, untracked: Iterable[str], examples: Iterable[str] = ()) -> None:
    """A value that one of the `examples` has too is passed over."""
    shown = "\n".join(_env_file(root, path) for path in examples)
    for path in untracked:
        if not secrets.is_an_example(path):
            named = secrets.set_in(_env_file(root, path))
            secrets.learn({value: name for value, name in named.items() if value not in shown})


def _env_file(root: str, path: str) -> str:
    """Its text, or "" if it is none."""
    if not secrets.is_an_env_file(path):
        return ""
    return files.plain(_text_on_disk(os.path.realpath(os.path.join(root, path))))


def _text_on_disk(full: str) -> str:
    is_readable = os.path.isfile(full) and not os.path.islink(full) and os.access(full, os.R_OK)
    if not is_readable or os.path.getsize(full) > MAX_BYTES:
        return ""
    with open(full, encoding="utf-8", errors="replace", newline="") as file:
        return file.read()


def _texts_changed_by(git: Git, commit: str) -> Iterator[tuple[str, str]]:
    paths = sorted(git.touched_by([commit]))
    for start in range(0, len(paths), _FILES_AT_ONCE):
        for path, blob in git.blobs(commit, paths[start : start + _FILES_AT_ONCE], MAX_BYTES).items():
            if blob.content and blob.mode != LINK:
                yield path, blob.content.decode("utf-8", "replace")


def _is_in(git: Git, commit: str, secret: str) -> bool:
    """Whether a file of the commit holds it. It goes to git on stdin, since anyone may read a command line."""
    if not commit:
        return False
    pieces = secret
    if secret.startswith("-----"):  # A key of several lines may be laid out in another way there.
        pieces = "\n".join(re.findall(r"[A-Za-z0-9+/=]{16,}", re.sub(r"\\[rn]", "\n", secret)))
    search = ("grep", "--quiet", "--text", "--fixed-strings", "--all-match", "-f", "-", commit, "--")
    return git.attempt(*search, stdin=pieces.encode("utf-8", "replace")).code == 0


def _has_such_a_file(git: Git, commit: str, path: str, text: str) -> bool:
    """Whether the commit has that file of secrets already, be it under another name."""
    tracked = [name for name in git.changed("", commit) if secrets.is_a_file_of_secrets(name)]
    contents = [blob.content or b"" for blob in git.blobs(commit, tracked, MAX_BYTES).values()]
    return path in tracked or any(content.decode("utf-8", "replace") == text for content in contents)


class Search:
    def __init__(self, git: Git | None, folder: str, allowed: Sequence[str]) -> None:
        """The globs of `allowed` start from the project's `folder`."""
        self._git = git
        self._folder = folder
        self._root = git.repo.root if git else folder
        self._allowed = patterns.matcher(allowed)

    def on_disk(self, paths: Iterable[str], base: str) -> list[Leak]:
        """The first of each file. `base` is the commit whose secrets are not new."""
        found: list[Leak] = []
        for path in sorted(paths):
            found += self._in_file(path, _text_on_disk(os.path.join(self._root, path)), base)
        return found

    def in_commits(self, commits: Iterable[str]) -> Iterator[Leak]:
        """Each is compared with its first parent."""
        git = self._git
        for commit in commits:
            assert git
            parents, _, message = git("show", "--no-patch", "--format=%P%n%B", commit).partition("\n")
            base = parents.partition(" ")[0]
            for secret in self._new_in(message, base):
                yield Leak("", f"it holds {secret.what}", commit)
            for path, text in _texts_changed_by(git, commit):
                yield from (leak._replace(commit=commit) for leak in self._in_file(path, text, base))

    def remedy(self, leak: Leak) -> str:
        if not leak.path:
            return "Reword that commit."
        return f"The user can allow each fixture in .wiggumrc, as in `allow_secrets = {self._from_folder(leak.path)}`."

    def _from_folder(self, path: str) -> str:
        return os.path.relpath(os.path.join(self._root, path), self._folder)

    def _in_file(self, path: str, text: str, base: str) -> list[Leak]:
        if self._allowed.fullmatch(self._from_folder(path)):
            return []
        for secret in self._new_in(text, base):
            number = text.count("\n", 0, secret.start) + 1
            return [Leak(path, f"line {number} holds {secret.what}")]
        git = self._git
        if not git:
            return []
        for secret in self._new_in(path, base):
            if not git.listing(base, [path]):
                return [Leak(path, f"its name holds {secret.what}")]
        if secrets.is_a_file_of_secrets(path) and text.strip() and not _has_such_a_file(git, base, path, text):
            return [Leak(path, "a file of this name holds secrets")]
        if secrets.is_an_env_file(path) and not secrets.is_an_example(path) and "test" not in os.path.basename(path):
            for value, name in secrets.set_in(files.plain(text)).items():
                if not _is_in(git, base, value):
                    return [Leak(path, f"it sets {name}")]
        return []

    def _new_in(self, text: str, base: str) -> Iterator[secrets.Secret]:
        seen = set()
        for secret in secrets.find(text):
            if secret.text not in seen and not (self._git and _is_in(self._git, base, secret.text)):
                yield secret
            seen.add(secret.text)
