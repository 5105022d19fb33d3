"""No settings must not mean no checks: the steps that `init` would write stand in for a missing `.wiggumrc`."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator

from wiggum import config
from wiggum.config import Check, Settings
from wiggum.detection import choosing, evidence, projects, setup
from wiggum.detection.model import Step, in_folder
from wiggum.system import files, repo


def are_needed(settings: Settings) -> bool:
    has_its_own = os.path.lexists(os.path.join(settings.folder, config.NAME))
    return not (has_its_own or settings.steps or settings.skip_verify)


def added_to(settings: Settings, twin: str = "") -> Settings:
    """They come from the nearest folder that has any, up to the repository's root, or from a `twin` of that root."""
    found = repo.find(settings.folder)
    root = found.root if found else settings.folder
    for folder in repo.upwards(settings.folder):
        if not files.inside(folder, root):
            break
        steps, setup_commands = _read(os.path.join(twin or root, os.path.relpath(folder, root)))
        if not found or settings.in_place:  # Only in a copy can an autofix be tried, and its changes be dropped.
            steps = [step for step in steps if not step.autofix]
        if steps:
            return _with(settings, steps, setup_commands, way_up=os.path.relpath(folder, settings.folder))
    return settings


def _read(folder: str) -> tuple[list[Step], list[str]]:
    if not os.path.isdir(folder):
        return [], []
    with _working_in(folder):
        found = projects.find(preset=None)
        steps = choosing.choose(found).steps
        return steps, setup.commands(found, steps)


@contextlib.contextmanager
def _working_in(folder: str) -> Iterator[None]:
    before = os.getcwd()
    os.chdir(folder)
    evidence.read.cache_clear()
    try:
        yield
    finally:
        os.chdir(before)


def _with(settings: Settings, steps: list[Step], setup_commands: list[str], way_up: str) -> Settings:
    up = "" if way_up == "." else way_up
    verify = tuple(Check(in_folder(up, in_folder(step.folder, step.command)), step.autofix) for step in steps)
    sources = {**settings.sources, "verify": (config.FOUND,) * len(verify)}
    if settings.setup or settings.sandbox:  # `setup` runs outside the sandbox, so there it must be asked for.
        return dataclasses.replace(settings, verify=verify, sources=sources)
    commands = tuple(in_folder(up, command) for command in setup_commands if not up or "WIGGUM_PROJECT" not in command)
    sources["setup"] = (config.FOUND,) * len(commands)
    return dataclasses.replace(settings, verify=verify, setup=commands, sources=sources)
