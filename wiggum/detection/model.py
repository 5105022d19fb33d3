"""The shapes of the tables' rows, and of the steps that are made from them."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from wiggum.detection.evidence import ALWAYS, NEVER, Evidence, Option


class Purpose(Enum):
    """What a step is for. Steps are written in this order."""

    HOOKS = auto()
    LINT = auto()
    IMPORTS = auto()
    FORMAT = auto()
    REFORMAT = auto()  # A format target is still of use where another target only checks the format.
    TYPES = auto()
    BUILD = auto()  # Tests that run the built program would otherwise judge the task before.
    OTHER = auto()
    TEST = auto()


class Duty(NamedTuple):
    """A step is written only if it takes on a duty that no better step has."""

    language: str  # "" where that is not known
    purpose: Purpose


class Rule(NamedTuple):
    """A tool to call directly. A word in braces is looked up in `words.WORDS`."""

    purpose: Purpose
    command: str
    evidence: Evidence = ALWAYS
    autofix: bool = False
    needs: str = ""  # The step is left out unless this program is on PATH.
    is_guess: bool = False  # It applies only where the repository holds nothing else.


class Stack(NamedTuple):
    title: str
    language: str  # A folder gets only the first stack of each language.
    marker: Evidence
    rules: tuple[Rule, ...]  # the best first
    signs: Mapping[Purpose, str]  # patterns that tell what a target's recipe does
    workspace: Evidence = NEVER  # With this, the folder's tests take in the projects below it.
    dependencies: tuple[Option, ...] = ()  # folders to give to a fresh checkout
    install: tuple[Option, ...] = ()  # for when there is no such folder
    yields_to_any_test: bool = True  # A test target is taken to run its tests, even if the recipe does not show it.


class Target(NamedTuple):
    purpose: Purpose
    names: str  # Spaces separate them. The first that exists and is safe to run is taken.
    if_in_ci: str = ""  # a pattern for further names, which count only if CI runs them


class Variant(NamedTuple):
    """Another way to call a target whose recipe matches the pattern."""

    pattern: str
    command: str
    autofix: bool = False


class Runner(NamedTuple):
    """A program that runs the targets which a project has named."""

    files: str
    command: str
    targets: tuple[Target, ...]
    recipe: str = ""  # a pattern with the groups `names` and `body`, and perhaps `parameters`; "" for JSON
    calls: str = ""  # a pattern for the parts of a recipe that name other targets
    language: str = ""  # "" if it serves any
    variants: tuple[Variant, ...] = ()
    expected: tuple[Purpose, ...] = ()  # The user is told when there is no such target.


class Project(NamedTuple):
    folder: str  # "" for the one where init runs
    stacks: tuple[Stack, ...]


class Step(NamedTuple):
    folder: str
    command: str
    purpose: Purpose
    duties: frozenset[Duty]
    autofix: bool = False
    obstacle: str = ""  # why it is left out, if it is
    recipe: str = ""  # all that its target runs
    call: str = ""  # the plain command of its target, with no variable or flag
    includes: frozenset[str] = frozenset()  # those of the other targets that it runs

    @property
    def line(self) -> str:
        key = "autofix" if self.autofix else "verify"
        return f"{key} = {in_folder(self.folder, self.command)}"


def in_folder(folder: str, command: str) -> str:
    if not folder:
        return command
    if folder.startswith("-"):
        folder = f"./{folder}"
    return f"cd {shlex.quote(folder)} && {command}"
