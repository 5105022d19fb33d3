"""The sandbox setting."""

import os
import re
import shutil
import subprocess

import pytest

from rig.project import ROOT


def test_the_sandbox_wraps_every_call_and_check(project):
    # The task's check, the verify step and the agent each succeed only inside the sandbox.
    plan = '- [ ] a one\n  Check: `test "$BOX" = "in side"`\n'
    work_if_boxed = """
        if test -n "$BOX"; then
            work
        fi
    """
    project.setup(plan, "sandbox = env BOX='in side'", 'verify = test -n "$BOX"', implement=work_if_boxed)

    project.execute()


def bubblewrap_works():
    if not shutil.which("bwrap"):
        return False
    return subprocess.run(["bwrap", "--bind", "/", "/", "true"], capture_output=True).returncode == 0


def test_the_manuals_bubblewrap_recipe_confines_writes(project):
    if not bubblewrap_works():
        pytest.skip("needs bubblewrap")
    manual = project.ok("help", "copy").out
    recipe = re.search(r"sandbox = bwrap.*", manual)[0]
    # The recipe binds Claude Code's own files, and the scripted agent needs the rig's.
    for name in (".claude", ".claude.json"):
        (project.home / name).mkdir()
    recipe += f" --bind '{project.rig}' '{project.rig}'"
    program_folders = [os.path.realpath(folder) for folder in project.env["PATH"].split(":")]
    for folder in (ROOT, *program_folders):
        recipe += f" --ro-bind '{folder}' '{folder}'"
    write_to_home = """
        touch ~/escaped
        work
    """
    project.setup(1, recipe, implement=write_to_home)

    project.execute()

    assert not (project.home / "escaped").exists()
    assert "t1.txt" in project.ever_committed()
