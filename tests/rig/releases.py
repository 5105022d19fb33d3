"""Earlier releases of wiggum, taken from this repository's history, to store what the current code must open."""

import contextlib
import subprocess
import sys

import pytest

from rig.project import ROOT

# The commits of the releases, oldest first. What any of them stored must still open.
RELEASES = ("8e1dfb7", "afb7884")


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
