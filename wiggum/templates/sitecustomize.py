"""Python runs this as it starts in wiggum's copy of a project.

An editable install leads to the user's folder, so the checks would judge the wrong code. This points it at the
copy. It runs in the project's own interpreter, which may be old, and must import nothing of wiggum's.
"""

import contextlib
import os
import sys

_sources = [folder for folder in os.environ.get("WIGGUM_REDIRECT_FROM", "").split("\n") if folder]
_copy = os.environ.get("WIGGUM_REDIRECT_TO", "")
_environment = os.path.realpath(sys.prefix)


def _is_in(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def _redirected(path: str) -> str:
    real = os.path.realpath(path)
    if not os.path.isabs(path) or _is_in(real, _copy) or "site-packages" in real or "dist-packages" in real:
        return path
    for source in _sources:
        if _is_in(real, source) and not (_is_in(_environment, source) and _is_in(real, _environment)):
            return _copy + real[len(source) :]
    return path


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


if _copy:
    _redirect()
_run_the_one_that_this_hides()
