"""The run's copy of the project: all its files, in a repository of its own under ~/.wiggum/copies."""

from __future__ import annotations

import contextlib
import glob
import json
import math
import os
import shutil
from collections import Counter
from collections.abc import Iterator

from wiggum.engine.checkout import kinds
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.runs import place
from wiggum.system import clone, copying, files, patterns, repo, secrets
from wiggum.system.git import Git, GitError, hide
from wiggum.system.output import listed
from wiggum.system.relocation import Relocation

GIGABYTE = 1000**3
MAX_BYTES = 20 * GIGABYTE
MAX_BUILT_BYTES = 1 * GIGABYTE  # A larger build folder or cache is left out.
LEVELS_UP = 3  # So many folders above the project have links to all else that they hold.
WAYS_OUT = "Name what need not be copied in .wiggumrc, as in `share = data/`. Or run with --in-place."
_PATHS_IN_A_VIRTUALENV = ("bin/*", "lib*/*/site-packages/*.pth", "lib*/*/site-packages/__editable__*.py")
_PYTHON_HOOK = files.packaged("templates/sitecustomize.py")  # Read now, since an upgrade may remove it under a run.


def _all_holders() -> str:
    """They go under the home directory, since /tmp does not survive a reboot."""
    return os.path.realpath(os.path.expanduser("~/.wiggum/copies"))


def holder_for(identity: str) -> str:
    """The folder that holds a copy and its notes. The same work always gets the same one."""
    return os.path.join(_all_holders(), place.checksum(identity))


def owner_of(holder: str) -> str:
    """The record of the plan or loop whose work the copy may hold, or "" if it holds none."""
    return files.read_note(os.path.join(holder, "owner.json")) or ""


def remove_if_released(holder: str, project: str) -> None:
    found = repo.find(project)
    if found and os.path.exists(holder) and not owner_of(holder):
        copying.remove(holder)
        Git(found).move(_pin(holder), "", "")


def _pin(holder: str) -> str:
    return f"refs/wiggum/copies/{place.checksum(holder)}"


def _with_paths(full: str) -> list[str]:
    """The files of a virtualenv that have the project's own path written in them. A .env file may have it too."""
    if kinds.is_a_virtualenv(full, ""):
        return [file for pattern in _PATHS_IN_A_VIRTUALENV for file in glob.glob(f"{glob.escape(full)}/{pattern}")]
    return [full] if secrets.is_an_env_file(full) else []


def _tracked_folders(git: Git, commit: str) -> set[str]:
    records = git.records("ls-tree", "-r", "-d", "-z", git.or_empty(commit))
    return {record.partition("\t")[2] for record in records if record.split()[1] == "tree"}


class _Survey:
    """What a walk through the project finds. Paths are from its root."""

    def __init__(self, source: Git, share: tuple[str, ...], project: str) -> None:
        self.left_out = {os.path.relpath(os.path.dirname(_all_holders()), source.repo.root)}
        self.shared: list[str] = []
        self.links: list[str] = []
        self.repositories: list[str] = []
        self.with_paths: list[str] = []  # These may have the project's own path written in them.
        self._root = source.repo.root
        is_shared = patterns.matcher(share).fullmatch
        sizes: Counter[str] = Counter()
        for path, entry in copying.walk(self._root, "", enters=lambda path: path not in self.left_out):
            if share and entry.name != ".git" and is_shared(os.path.relpath(entry.path, project)):
                self.shared.append(path)
                self.left_out.add(path)
            else:
                sizes[path.rpartition("/")[0]] += copying.bytes_on_disk(entry)
                self._note(path, entry)
        self.left_out = {path for path in self.left_out if not path.startswith("..")}
        self.sizes = copying.with_all_below(sizes)

    def _note(self, path: str, entry: os.DirEntry[str]) -> None:
        if entry.name == ".git":
            folder = os.path.dirname(entry.path)
            found = repo.find(folder)
            if found and found.root == folder:
                self.left_out.add(path)
                self.repositories.append(os.path.dirname(path))
        elif entry.is_symlink():
            self.links.append(path)
        elif entry.name == "pyvenv.cfg":
            self.with_paths += [os.path.relpath(full, self._root) for full in _with_paths(os.path.dirname(entry.path))]
        elif "env" in entry.name and secrets.is_an_env_file(path):
            self.with_paths.append(path)

    def leave_out_large_builds(self, source: Git) -> list[str]:
        large = []
        for folder in sorted(folder for folder, size in self.sizes.items() if folder and size > MAX_BUILT_BYTES):
            is_left_out = not self.left_out.isdisjoint(repo.upwards(folder))
            if not is_left_out and kinds.is_built(self._root, folder) and source.ignores(folder):
                large.append(folder)
                self.left_out.add(folder)
                self.sizes[""] -= self.sizes.pop(folder)
        return large


class Copy:
    def __init__(self, run: Run, source: Git, holder: str) -> None:
        """The `source` is the user's checkout, or for a worker the run's first copy."""
        self.holder = holder
        self.source = source
        self._names = source.repo.root.split("/")[1:][-LEVELS_UP:]
        self.root = os.path.join(holder, "up", *self._names)
        self._run = run
        self._project = repo.find(run.cwd) or source.repo
        self._sources = list(dict.fromkeys([self._project.root, source.repo.root]))
        self._relocation = Relocation(self._sources, self.root)
        self._calls = os.path.join(holder, "calls")

    @property
    def exists(self) -> bool:
        return os.path.exists(os.path.join(self.holder, "owner.json")) and os.path.isdir(self.root)

    @property
    def has_lost_its_history(self) -> bool:
        """As after `rm -rf .git`, with or without a `git init`."""
        return self.exists and not os.path.exists(os.path.join(self.root, ".git/objects/info/alternates"))

    def local(self, path: str) -> str:
        """The same place in this copy. A path outside the project stays as it is."""
        for source in reversed(self._sources):
            if files.inside(path, source):
                return self.root + path.removeprefix(source)
        return path

    def original(self, path: str) -> str:
        return os.path.join(self.source.repo.root, path)

    def make(self) -> None:
        try:
            self._copy_all()
        except BaseException as error:
            self.remove()
            if isinstance(error, (copying.CannotCopy, PermissionError, NotADirectoryError)):
                raise Failed(f"the project could not be copied: {error}", WAYS_OUT) from None
            raise
        self.claim()

    def _copy_all(self) -> None:
        source = self.source
        self.make_room()
        self.note_lending()
        survey = _Survey(source, self._run.settings.share, source.repo.root + self._below_the_root)
        large = survey.leave_out_large_builds(source)
        self._refuse_if_too_large(survey)
        if large:
            self._run.recorder.say(f"The copy lacks {listed(large)}, since that is built, and over 1 GB.")
        head, branch = source.position()
        self.pin(head)
        copying.tree(source.repo.root, self.root, survey.left_out, source.env)
        tracked_folders = _tracked_folders(source, head) if survey.shared else set()
        for path in survey.shared:
            if os.path.isdir(os.path.dirname(os.path.join(self.root, path))):
                self._link(path, tracked_folders)
        git = clone.make(source, self.root, head, branch)
        hide(git.repo, [os.path.join(self.root, path) for path in survey.shared])  # `data/` would not match a link.
        for folder in filter(None, survey.repositories):
            with contextlib.suppress(GitError):  # What git cannot read is no use to the agent either.
                self._clone_inner(folder)
        self._relocate(git, survey)

    def _link(self, path: str, tracked_folders: set[str]) -> None:
        """A folder with tracked files is shared entry by entry. Otherwise git would see those as deleted."""
        target = os.path.join(self.root, path)
        if path in tracked_folders and files.is_folder(self.original(path)):
            os.makedirs(target, exist_ok=True)
            for inner in (f"{path}/{name}" for name in files.names(self.original(path))):
                if inner in tracked_folders or not os.path.lexists(os.path.join(self.root, inner)):
                    self._link(inner, tracked_folders)
        else:
            copying.remove(target)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.symlink(os.path.realpath(self.original(path)), target)

    def is_to_be_shared(self, path: str) -> bool:
        share = self._run.settings.share
        below = os.path.relpath(self.original(path), self.source.repo.root + self._below_the_root)
        return bool(share and patterns.matcher(share).fullmatch(below))

    @property
    def _below_the_root(self) -> str:
        return self._run.cwd.removeprefix(self._project.root)

    def make_room(self) -> None:
        """Make the empty folder, with links to the project's neighbours, so that `../lib` still leads there."""
        copying.remove(self.holder)
        os.makedirs(_all_holders(), files.PRIVATE_FOLDER_MODE, exist_ok=True)
        os.makedirs(self.holder, files.PRIVATE_FOLDER_MODE)
        os.makedirs(self.root)
        for theirs, ours in self._folders_above():
            with contextlib.suppress(PermissionError):
                for name in set(files.names(theirs)).difference(files.names(ours), [".git"]):
                    os.symlink(os.path.join(theirs, name), os.path.join(ours, name))

    def _folders_above(self) -> Iterator[tuple[str, str]]:
        theirs, ours = self.source.repo.root, self.root
        for _ in self._names:
            theirs, ours = os.path.dirname(theirs), os.path.dirname(ours)
            yield theirs, ours

    def written_beside_it(self) -> list[str]:
        """Anything other than a link, in the folders above the copy, is new."""
        found = [os.path.join(ours, name) for _, ours in self._folders_above() for name in files.names(ours)]
        return [path for path in found if not os.path.islink(path) and not files.inside(self.root, path)]

    def _refuse_if_too_large(self, survey: _Survey) -> None:
        size = survey.sizes[""]
        room = min(MAX_BYTES, shutil.disk_usage(self.holder).free // 2)
        if size > room:
            at_the_top = [folder for folder, _ in survey.sizes.most_common() if folder and "/" not in folder]
            limit = "the limit" if room == MAX_BYTES else "half of the free space"
            reason = (
                f"a copy of the project would take {size / GIGABYTE:.3g} GB, and {limit} is {room / GIGABYTE:.3g} GB"
            )
            raise Failed(reason + "".join(f". Its largest folder is {name}" for name in at_the_top[:1]), WAYS_OUT)

    def _clone_inner(self, folder: str) -> None:
        """A submodule, or any other repository inside the project, gets one of its own too."""
        found = repo.find(self.original(folder))
        if found and os.path.isdir(os.path.join(self.root, folder)):
            inner = Git(found, self.source.env)
            clone.make(inner, os.path.join(self.root, folder), *inner.position())

    def _relocate(self, git: Git, survey: _Survey) -> None:
        """Links, virtualenvs and .env files must not lead back to the user's folder. Tracked ones stay as they are."""
        links = [path for path in survey.links if os.path.islink(os.path.join(self.root, path))]
        for path in links:
            self._relocation.of_link(os.path.join(self.root, path))
        for path in set(survey.with_paths).difference(git.listing(git.resolve("HEAD"), survey.with_paths)):
            self._relocation.in_file(os.path.join(self.root, path))

    def shares(self, path: str) -> bool:
        """Whether the path leads, through a link, to the very file that the source has."""
        return os.path.realpath(os.path.join(self.root, path)) == os.path.realpath(self.original(path))

    @property
    def lent_at(self) -> float:
        """When the user's files were last copied."""
        return files.changed_at(os.path.join(self.holder, "lent")) or 0

    def note_lending(self) -> None:
        files.replace(os.path.join(self.holder, "lent"), "", durable=False)

    def bring(self, path: str) -> None:
        """Copy it again, as it is now."""
        target = os.path.join(self.root, path)
        if self.shares(path):
            return
        if self.is_to_be_shared(path) and os.path.lexists(self.original(path)):
            git = Git(repo.Repo(self.root, os.path.join(self.root, ".git")), self.source.env)
            self._link(path, _tracked_folders(git, git.resolve("HEAD")))
            return
        copying.over(self.original(path), target)
        if os.path.islink(target):
            self._relocation.of_link(target)
        for file in _with_paths(target):
            self._relocation.in_file(file)
        self._own_the_repositories_in(path)

    def _own_the_repositories_in(self, top: str) -> None:
        """A submodule's `.git` is a file, which leads to nothing from here, or to the user's repository."""
        if not files.is_folder(os.path.join(self.root, top)):
            return
        below = copying.walk(self.root, top, enters=lambda path: os.path.basename(path) != ".git")
        for folder in [os.path.dirname(path) for path, entry in below if entry.name == ".git"]:
            found = repo.find(self.original(folder))
            if found and found.root == self.original(folder):
                copying.remove(os.path.join(self.root, folder, ".git"))
                with contextlib.suppress(GitError):
                    self._clone_inner(folder)

    def redirect_children(self) -> None:
        """An editable install leads to the user's code, so Python is pointed at the copy's."""
        hook = os.path.join(place.store(self.root), "python", "sitecustomize.py")
        files.replace(hook, _PYTHON_HOOK, durable=False)
        python_path = [os.path.dirname(hook), self._relocation(os.environ.get("PYTHONPATH", ""))]
        env = {
            "WIGGUM_REDIRECT_FROM": "\n".join([*self._sources, os.environ.get("WIGGUM_REDIRECT_FROM", "")]),
            "WIGGUM_REDIRECT_TO": self.root,
            "PYTHONPATH": ":".join(filter(None, python_path)),
        }
        self._run.children.add_copy(self.root, self._relocation, env)

    def pin(self, commit: str) -> None:
        """The copy borrows this commit, so the user's `git gc` must not prune it."""
        Git(self._project, self.source.env).move(_pin(self.holder), commit, "pin what a copy borrows")

    # Whose it is.

    def claim(self) -> None:
        files.replace(os.path.join(self.holder, "owner.json"), json.dumps(self._run.place.home))

    def release(self) -> None:
        """It holds no work any more, and the next plan of the chain may have it."""
        files.replace(os.path.join(self.holder, "owner.json"), json.dumps(""), durable=False)

    def remove(self) -> None:
        files.remove(os.path.join(self.holder, "owner.json"))
        copying.remove(self.holder)
        self.pin("")

    # When the agent had it. A file that was last written at any other time is a check's.

    @contextlib.contextmanager
    def for_the_agent(self) -> Iterator[None]:
        self._note_time("start")
        try:
            yield
        finally:
            self.end_call()

    def end_call(self) -> None:
        """It lasts for as long as any job of the agent's does."""
        if not self._run.jobs():
            self._note_time("end")

    def _note_time(self, word: str) -> None:
        """The time is the disk's own, which dates the files too."""
        with open(self._calls, "a") as file:
            os.utime(file.fileno())
            file.write(f"{word} {os.fstat(file.fileno()).st_ctime!r}\n")

    def calls(self) -> list[float]:
        """Their starts and ends, in turn."""
        times: list[float] = []
        for line in files.read_if_present(self._calls).split("\n")[:-1]:
            word, moment = line.split()
            is_in_a_call = len(times) % 2 == 1
            if is_in_a_call == (word == "end"):
                times.append(float(moment))
        return [*times, math.inf] if len(times) % 2 else times

    def forget_calls(self) -> None:
        files.remove(self._calls)
