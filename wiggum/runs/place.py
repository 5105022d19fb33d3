"""Where the files of one plan or loop are."""

from __future__ import annotations

import json
import os
import re
import time
import zlib
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.runs import journal, loop_files
from wiggum.system import files, repo
from wiggum.system.locks import Lock

LOOPS = ".ralph"
RALPH = "ralph-loop"
SIDECARS = (".log", ".out", ".pid", ".scheduled")
_MAX_NAME_LENGTH = 40


class Place(NamedTuple):
    subject: str  # the plan's real path, or .ralph/NAME for a loop
    home: str  # the folder of its journal, lock and inbox

    def sidecar(self, suffix: str) -> str:
        return base_of(self.subject) + suffix

    @property
    def journal(self) -> str:
        return os.path.join(self.home, "journal.jsonl")

    def lock(self) -> Lock:
        return Lock(os.path.join(self.home, "lock"))


def new_run_id() -> str:
    """Ids sort by when they were made."""
    now = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    return f"{now}-{os.urandom(3).hex()}"


def base_of(path: str) -> str:
    return path.removesuffix(".md")


def summary_of(plan: str) -> str:
    """Unless `--summary-file` names another."""
    return base_of(plan) + "_summary.md"


def store(folder: str) -> str:
    """Where runs that start in `folder` keep their records: in the git directory, out of reach of `git clean`."""
    repository = repo.find(folder)
    if repository:
        return os.path.join(repository.git_dir, "wiggum")
    return os.path.join(folder, ".wiggum")


def kept(folder: str) -> str:
    """Where copies of the user's files go."""
    return os.path.join(store(folder), "kept")


def turn(store_folder: str) -> Lock:
    """Whoever holds it may change the checkout."""
    return Lock(os.path.join(store_folder, "turn"))


def swap_note(folder: str) -> str:
    """This file exists while some of the checkout's files are swapped for earlier versions."""
    return os.path.join(store(folder), "swap", "paths.json")


def of(subject: str, cwd: str) -> Place:
    """The place that a run of `subject` uses when it starts in `cwd`. It survives moving the project."""
    repository = repo.find(cwd)
    root = repository.root if repository else cwd
    subject = files.as_on_disk(subject)
    path = base_of(subject)
    if files.inside(path, root):
        path = os.path.relpath(path, root)
    folder_name = f"{_readable_name(path)}-{checksum(path)}"
    where = Place(subject, os.path.join(store(cwd), "runs", folder_name))
    if os.path.exists(where.journal):
        return where
    return _under_another_spelling(where) or where


def of_command(command: str) -> Place:
    """A command that has no plan keeps its record and its lock under its own name."""
    return of(os.path.abspath(f"wiggum {command}"), os.getcwd())


def _under_another_spelling(where: Place) -> Place | None:
    """Where case is ignored, earlier releases named the folder after the path as it was typed."""
    runs, own_name = os.path.split(where.home)
    if not os.path.exists(where.subject):
        return None
    for name in files.names(runs):
        if _without_checksum(name).lower() == _without_checksum(own_name).lower():
            other = Place(where.subject, os.path.join(runs, name))
            if files.as_on_disk(_recorded_subject(other)) == where.subject:
                return other
    return None


def _without_checksum(folder_name: str) -> str:
    return folder_name.rpartition("-")[0]


def _recorded_subject(where: Place) -> str:
    try:
        state, _ = journal.load(where.journal)
    except (OSError, UserError):  # It may be another plan's, and that is no reason to stop this one.
        return ""
    return state.launch.get("subject", "") if state.launch else ""


def _readable_name(path: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", os.path.basename(path)).strip("-")
    return name[:_MAX_NAME_LENGTH] or "plan"


def checksum(path: str) -> str:
    return f"{zlib.crc32(os.fsencode(path)):08x}"


def _signpost(subject: str) -> str:
    return os.path.expanduser(f"~/.wiggum/elsewhere/{checksum(subject)}")


def leave_signpost(subject: str, cwd: str) -> None:
    """A plan that lies outside the project cannot tell by its own path where it ran."""
    if not _is_in_project(subject, cwd):
        files.replace(_signpost(subject), json.dumps([cwd]), durable=False)


def _is_in_project(subject: str, cwd: str) -> bool:
    repository = repo.find(cwd)
    if repo.find(os.path.dirname(subject)) != repository:
        return False
    return repository is not None or files.inside(subject, cwd)


def find(subject: str) -> Place:
    """The place where `subject` last ran, seen from any directory."""
    places = [of(subject, cwd) for cwd in _possible_starts(subject)]
    return max(places, key=lambda place: files.changed_at(place.journal) or 0)


def _possible_starts(subject: str) -> list[str]:
    """The folders in which a run of `subject` may have started."""
    folder = os.path.dirname(subject)
    starts = [os.getcwd()]
    if repo.find(folder):
        starts.append(folder)
    else:
        starts.extend(repo.upwards(folder))
    starts.extend(files.read_note(_signpost(subject)) or [])
    return starts


def loop_subject(name: str) -> str:
    state_file = os.path.join(os.getcwd(), LOOPS, name + loop_files.SUFFIX)
    return files.as_on_disk(state_file).removesuffix(loop_files.SUFFIX)


def loop_name(text: str) -> str:
    """A name that is safe as a file's, spelt as the Pi extension spells it."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", text)
    return re.sub(r"_+", "_", safe)
