"""A walk through the project before it is copied: its size, and what cannot be copied just as it is."""

from __future__ import annotations

import glob
import os
from collections import Counter

from wiggum.engine.checkout import kinds
from wiggum.system import copying, patterns, repo, secrets
from wiggum.system.git import Git

GIGABYTE = 1000**3
MAX_BUILT_BYTES = 1 * GIGABYTE  # A larger build folder or cache is left out.
_EDITABLE_INSTALLS = ("lib*/*/site-packages/*.pth", "lib*/*/site-packages/__editable__*.py")


def editable_installs(environment: str) -> list[str]:
    return [file for pattern in _EDITABLE_INSTALLS for file in glob.glob(f"{glob.escape(environment)}/{pattern}")]


def with_paths(full: str) -> list[str]:
    """The files of a virtualenv that have the project's own path written in them. A .env file may have it too."""
    if kinds.is_a_virtualenv(full, ""):
        return [*glob.glob(f"{glob.escape(full)}/bin/*"), *editable_installs(full)]
    return [full] if secrets.is_an_env_file(full) else []


class Inventory:
    """What a walk through the project finds. Paths are from its root."""

    def __init__(self, source: Git, share: tuple[str, ...], project: str, wiggums_home: str) -> None:
        self.left_out = {os.path.relpath(wiggums_home, source.repo.root)}
        self.shared: list[str] = []
        self.links: list[str] = []
        self.repositories: list[str] = []
        self.with_paths: list[str] = []  # These may have the project's own path written in them.
        self.to_build_again: list[str] = []  # What was built from these has the project's own path compiled in.
        self._root = source.repo.root
        is_shared = patterns.matcher(share).fullmatch
        sizes: Counter[str] = Counter()
        for path, entry in copying.walk(self._root, "", enters=lambda path: path not in self.left_out):
            if share and entry.name != ".git" and is_shared(os.path.relpath(entry.path, project)):
                self.shared.append(path)
                self.left_out.add(path)
            else:
                sizes[path.rpartition("/")[0]] += copying.bytes_on_disk(entry)
                self._note(path, entry)
        self.left_out = {path for path in self.left_out if not path.startswith("..")}
        self.sizes = copying.with_all_below(sizes)

    def _note(self, path: str, entry: os.DirEntry[str]) -> None:
        if entry.name == ".git":
            folder = os.path.dirname(entry.path)
            found = repo.find(folder)
            if found and found.root == folder:
                self.left_out.add(path)
                self.repositories.append(os.path.dirname(path))
        elif entry.is_symlink():
            self.links.append(path)
        elif entry.name == "__pycache__" and "-packages/" not in path:  # Tracebacks would name the user's files.
            self.left_out.add(path)
        elif entry.name.endswith(".rs"):
            self.to_build_again.append(path)
        elif entry.name == "pyvenv.cfg":
            self.with_paths += [os.path.relpath(full, self._root) for full in with_paths(os.path.dirname(entry.path))]
        elif "env" in entry.name and secrets.is_an_env_file(path):
            self.with_paths.append(path)

    def leave_out_large_builds(self, source: Git) -> list[str]:
        large = []
        for folder in sorted(folder for folder, size in self.sizes.items() if folder and size > MAX_BUILT_BYTES):
            is_left_out = not self.left_out.isdisjoint(repo.upwards(folder))
            if not is_left_out and kinds.is_built(self._root, folder) and source.ignores(folder):
                large.append(folder)
                self.left_out.add(folder)
                self.sizes[""] -= self.sizes.pop(folder)
        return large
