"""Earlier releases of wiggum, taken from this repository's history, to store what the current code must open."""

import contextlib
import subprocess
import sys

import pytest

from rig.project import ROOT

# The commit of each release whose stored formats are still opened. Add a line when a format changes.
RELEASES = {"version 1": "8e1dfb7"}


def unpack(commit, folder):
    """Returns the command that runs the release."""
    archive = subprocess.run(["git", "archive", commit, "wiggum", "wiggum.py"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a full clone, which has the commit {commit}")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return [sys.executable, "-S", str(folder / "wiggum.py")]


@contextlib.contextmanager
def using(release, project):
    """Inside the block, the project runs the release in place of the current code."""
    current = project.wiggum
    project.wiggum = release
    try:
        yield
    finally:
        project.wiggum = current
