"""Editable installs, which would have a check in the copy import the user's code."""

from __future__ import annotations

import os
import re
import shutil

from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.ending import Failed
from wiggum.system import child, files
from wiggum.system.git import Git

PYTHON_SECONDS = 30
_LIST_IMPORT_PATHS = """
import os, sys
finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
packages = [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
print("\\n".join(sys.path + [os.path.dirname(path) for path in packages]))
"""
_OWN_PYTHON_PATH = re.compile(r"\bPYTHONPATH=(\S*)")
_ISOLATED_PYTHON = re.compile(r"\bpython[\d.]* +-[BusS]*[IE]")


def refuse_steps_that_lead_back(checkout: Checkout) -> None:
    """A virtualenv inside the project is rewritten for the copy. Any other is redirected through PYTHONPATH."""
    run = checkout.run
    for step in run.settings.steps:
        if checkout.users_git and escapes_the_redirection(checkout.users_git, run.cwd, step):
            reason = f"in the run's copy, `{step}` would import your folder's code, through an editable install"
            advice = "Have it keep the PYTHONPATH that it is given, as in PYTHONPATH=.:$PYTHONPATH. Or use --in-place."
            raise Failed(reason, advice)


def escapes_the_redirection(git: Git, folder: str, step: str) -> bool:
    """A step that drops PYTHONPATH is still right if it names each editable folder itself."""
    own_path = _OWN_PYTHON_PATH.search(step)
    if not own_path and not _ISOLATED_PYTHON.search(step):
        return False
    entries = own_path[1].replace("$PWD", ".").split(":") if own_path else []
    if any("PYTHONPATH" in entry for entry in entries):
        return False
    named = [os.path.normpath(os.path.join(folder, entry.strip("\"'"))) for entry in entries]
    return any(path not in named for path in _installs(git, folder))


def _installs(git: Git, folder: str) -> set[str]:
    """The project's own folders that a Python from outside it imports from."""
    paths: set[str] = set()
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for python in {shutil.which("python"), shutil.which("python3")}:
        if python and not files.inside(os.path.realpath(os.path.dirname(python)), git.repo.root):
            listing = child.capture([python, "-c", _LIST_IMPORT_PATHS], cwd=folder, env=env, timeout=PYTHON_SECONDS)
            paths.update(filter(os.path.isabs, os.fsdecode(listing.out).splitlines()))
    return {path for path in map(os.path.realpath, paths) if files.inside(path, git.repo.root)}
