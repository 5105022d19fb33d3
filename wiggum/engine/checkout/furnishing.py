"""What git leaves out of a new worktree, and what would lead its checks back to the user's checkout."""

from __future__ import annotations

import glob
import os
import re
import shutil
import threading
from collections.abc import Iterable, Iterator

from wiggum.engine.ending import Failed
from wiggum.system import child, files
from wiggum.system.git import Git

MAX_HOOK_FILES = 1000
MAX_HOOK_BYTES = 256 * 1024 * 1024
_SEARCH_PATHS = ("PATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "CLASSPATH")
_FOLDERS_OF_LINKS = ("node_modules", "vendor")
_PYTHON_HOOK = files.packaged("templates/sitecustomize.py")  # Read now, since an upgrade may remove it under a run.
PYTHON_SECONDS = 30
_LIST_IMPORT_PATHS = """
import os, sys
finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
packages = [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
print("\\n".join(sys.path + [os.path.dirname(path) for path in packages]))
"""
_CHANGE_OF_FOLDER = re.compile(r"""\bcd +["']?([~/$][^"';&|]*?)["']? *(?:[;&|]|$)""")
_OWN_PYTHON_PATH = re.compile(r"\bPYTHONPATH=(\S*)")
_ISOLATED_PYTHON = re.compile(r"\bpython[\d.]* +-[BusS]*[IE]")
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


def editable_installs(origin: Git, folder: str) -> list[str]:
    """The folders of the user's checkout that the project's Python imports from, wherever it runs."""
    names = (os.path.join(folder, ".venv/bin/python"), os.path.join(folder, "venv/bin/python"), "python", "python3")
    paths = set()
    for python in {shutil.which(name) for name in names}:
        if python:
            listing = child.capture([python, "-c", _LIST_IMPORT_PATHS], cwd=folder, timeout=PYTHON_SECONDS)
            paths.update(os.fsdecode(listing.out).splitlines())
    return sorted(os.path.realpath(path) for path in paths if os.path.isabs(path) and is_project_code(origin, path))


def refuse_steps_that_lead_back(origin: Git, folder: str, steps: Iterable[str]) -> None:
    for step in steps:
        targets = [os.path.expanduser(os.path.expandvars(path)) for path in _CHANGE_OF_FOLDER.findall(step)]
        if any(os.path.isabs(target) and is_project_code(origin, target) for target in targets):
            raise Failed(f"in a worktree, `{step}` would go back to your checkout", "Give it a relative path.")
        if _escapes_the_redirection(origin, folder, step):
            reason = f"in a worktree, `{step}` would import your checkout's code, through an editable install"
            raise Failed(reason, "Have it keep the PYTHONPATH that it is given, as in: PYTHONPATH=.:$PYTHONPATH")


def _escapes_the_redirection(origin: Git, folder: str, step: str) -> bool:
    """A step that drops PYTHONPATH is still right if it names each editable folder itself."""
    own_path = _OWN_PYTHON_PATH.search(step)
    if not own_path and not _ISOLATED_PYTHON.search(step):
        return False
    entries = own_path[1].replace("$PWD", ".").split(":") if own_path else []
    if any("PYTHONPATH" in entry for entry in entries):
        return False
    named = [os.path.normpath(os.path.join(folder, entry.strip("\"'"))) for entry in entries]
    return any(path not in named for path in editable_installs(origin, folder))
