"""Where the files of one plan or loop are."""

from __future__ import annotations

import json
import os
import re
import time
import zlib
from typing import NamedTuple

from wiggum.system import files, repo
from wiggum.system.locks import Lock

LOOPS = ".ralph"
RALPH = "ralph-loop"
SIDECARS = (".log", ".out", ".pid", ".scheduled")


def new_run_id() -> str:
    """Ids sort by when they were made."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def base_of(path: str) -> str:
    return path.removesuffix(".md")


def store(folder: str) -> str:
    """Where runs that start in `folder` keep their records: in the git directory, out of reach of `git clean`."""
    found = repo.find(folder)
    return os.path.join(found.git_dir, "wiggum") if found else os.path.join(folder, ".wiggum")


def kept(folder: str) -> str:
    """Where copies of the user's files go."""
    return os.path.join(store(folder), "kept")


class Place(NamedTuple):
    subject: str  # the plan's real path, or .ralph/NAME for a loop
    home: str

    def sidecar(self, suffix: str) -> str:
        return base_of(self.subject) + suffix

    @property
    def journal(self) -> str:
        return os.path.join(self.home, "journal.jsonl")

    def lock(self) -> Lock:
        return Lock(os.path.join(self.home, "lock"))


def of(subject: str, cwd: str) -> Place:
    """The place that a run of `subject` uses when it starts in `cwd`. It survives moving the project."""
    found = repo.find(cwd)
    root, name = found.root if found else cwd, base_of(subject)
    name = os.path.relpath(name, root) if files.inside(name, root) else name
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", os.path.basename(name)).strip("-")[:40] or "plan"
    return Place(subject, os.path.join(store(cwd), "runs", f"{readable}-{zlib.crc32(os.fsencode(name)):08x}"))


def _signpost(subject: str) -> str:
    return os.path.expanduser(f"~/.wiggum/elsewhere/{zlib.crc32(os.fsencode(subject)):08x}")


def leave_signpost(subject: str, cwd: str) -> None:
    """A plan that lies outside the project cannot tell by its own path where it ran."""
    found, its_own = repo.find(cwd), repo.find(os.path.dirname(subject))
    if its_own != found or not (found or files.inside(subject, cwd)):
        files.replace(_signpost(subject), json.dumps([cwd]), durable=False)


def find(subject: str) -> Place:
    """The place where `subject` last ran, seen from any directory."""
    folder = os.path.dirname(subject)
    starts = [os.getcwd(), *([folder] if repo.find(folder) else repo.upwards(folder))]
    places = [of(subject, start) for start in (*starts, *(files.recall(_signpost(subject)) or ()))]
    return max(places, key=lambda place: files.changed_at(place.journal) or 0)


def loop_subject(name: str) -> str:
    return os.path.join(os.getcwd(), LOOPS, name)


def loop_name(text: str) -> str:
    """A name that is safe as a file's, spelt as the Pi extension spells it."""
    return re.sub(r"_+", "_", re.sub(r"[^A-Za-z0-9_-]", "_", text))
