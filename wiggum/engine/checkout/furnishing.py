"""What git leaves out of a new worktree, and what would lead its checks back to the user's checkout."""

from __future__ import annotations

import glob
import os
import shutil
import threading
from collections.abc import Iterable, Iterator

from wiggum.system import files
from wiggum.system.git import Git

MAX_HOOK_FILES = 1000
MAX_HOOK_BYTES = 256 * 1024 * 1024
_SEARCH_PATHS = ("PATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "CLASSPATH")
_FOLDERS_OF_LINKS = ("node_modules", "vendor")
_PYTHON_HOOK = files.packaged("templates/sitecustomize.py")  # Read now, since an upgrade may remove it under a run.
_WRITING = threading.Lock()  # Workers share the one file.


def copy_hooks(origin: Git, tree: str) -> None:
    """With core.hooksPath in an ignored folder, as husky has it, git would run no hook, and not complain."""
    folder = origin.hooks_folder
    if not files.inside(folder, origin.repo.root) or files.inside(folder, origin.repo.common_dir):
        return
    for full in files.small_tree(folder, MAX_HOOK_FILES, MAX_HOOK_BYTES) or ():
        copy = os.path.join(tree, os.path.relpath(full, origin.repo.root))
        if os.path.lexists(full) and not os.path.lexists(copy):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copy(full, copy, follow_symlinks=False)


def redirection(origin: Git, tree: str, scratch: str) -> dict[str, str]:
    """The environment in which a search for a program or a module finds the worktree's, and not the user's."""
    root = origin.repo.root
    hook = os.path.join(scratch, "python", "sitecustomize.py")
    with _WRITING:
        files.replace(hook, _PYTHON_HOOK, durable=False)
    python_path = [os.path.dirname(hook), os.environ.get("PYTHONPATH", "")]
    env = {"WIGGUM_REDIRECT_FROM": root, "WIGGUM_REDIRECT_TO": tree, "PYTHONPATH": ":".join(filter(None, python_path))}
    for name in _SEARCH_PATHS:
        if name in os.environ:
            env[name] = ":".join(_redirected(entry, origin, tree) for entry in os.environ[name].split(":"))
    return env


def _redirected(entry: str, origin: Git, tree: str) -> str:
    if not os.path.isabs(entry) or not is_project_code(origin, entry):
        return entry
    return os.path.join(tree, os.path.relpath(os.path.realpath(entry), origin.repo.root))


def is_project_code(origin: Git, path: str) -> bool:
    """Whether the path leads to a folder of the user's checkout that git tracks."""
    real = os.path.realpath(path)
    if not files.inside(real, origin.repo.root) or not os.path.isdir(real):
        return False
    name = os.path.relpath(real, origin.repo.root)
    return name == "." or bool(origin.resolve(f"HEAD:{name}"))


def links_to_project_code(origin: Git, root: str, untracked: Iterable[str]) -> list[str]:
    """Of these paths below `root`, and of the packages in them, those that are links to the user's code."""
    candidates = [link for path in untracked for link in _possible_links(os.path.join(root, path.rstrip("/")))]
    links = [path for path in candidates if os.path.islink(path) and is_project_code(origin, path)]
    return [os.path.relpath(link, root) for link in links]


def _possible_links(full: str) -> Iterator[str]:
    yield full
    if os.path.basename(full) in _FOLDERS_OF_LINKS:
        yield from glob.glob(glob.escape(full) + "/*")
        yield from glob.glob(glob.escape(full) + ("/*/*" if full.endswith("vendor") else "/@*/*"))
