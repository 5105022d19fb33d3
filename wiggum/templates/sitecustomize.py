"""Python runs this as it starts in one of wiggum's worktrees.

An editable install leads to the user's checkout, so the checks would judge the wrong code. This points it at the
worktree. It runs in the project's own interpreter, which may be old, and must import nothing of wiggum's.
"""

import contextlib
import os
import sys

_checkout = os.environ.get("WIGGUM_REDIRECT_FROM", "")
_worktree = os.environ.get("WIGGUM_REDIRECT_TO", "")
_environment = os.path.realpath(sys.prefix)


def _is_in(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def _redirected(path: str) -> str:
    real = os.path.realpath(path)
    if not os.path.isabs(path) or not _is_in(real, _checkout) or _is_in(real, _worktree):
        return path
    if _is_in(_environment, _checkout) and _is_in(real, _environment):
        return path
    if "site-packages" in real or "dist-packages" in real:
        return path
    return _worktree + real[len(_checkout) :]


def _redirect() -> None:
    sys.path[:] = [_redirected(path) for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # With some layouts, setuptools installs a finder instead of a path.
            mapping = getattr(module, "MAPPING", {})
            for package in mapping:
                mapping[package] = _redirected(mapping[package])
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = [_redirected(path) for path in paths]


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    this = sys.modules.pop("sitecustomize")
    with contextlib.suppress(ImportError):
        __import__("sitecustomize")
    sys.modules.setdefault("sitecustomize", this)


if _checkout and _worktree:
    _redirect()
_run_the_one_that_this_hides()
