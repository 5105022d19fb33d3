"""The run's copy of the project: all its files, in a repository of its own under ~/.wiggum/copies."""

from __future__ import annotations

import contextlib
import io
import json
import os
import shutil
import zipfile
from collections.abc import Iterator

from wiggum.engine.checkout.inventory import GIGABYTE, Inventory, editable_installs, with_paths
from wiggum.engine.ending import Failed
from wiggum.engine.run import Run
from wiggum.runs import place
from wiggum.system import clone, copying, files, patterns, repo
from wiggum.system.git import Git, GitError, hide
from wiggum.system.output import listed
from wiggum.system.relocation import Relocation

MAX_BYTES = 20 * GIGABYTE
LEVELS_UP = 3  # So many folders above the project have links to all else that they hold.
WAYS_OUT = "Name what need not be copied in .wiggumrc, as in `share = data/`. Or run with --in-place."
# If one of these lies outside the project, a copy gets its own.
_OUTPUT_FOLDERS = ("CARGO_TARGET_DIR", "UV_PROJECT_ENVIRONMENT")
_NO_REPOSITORY = "Git's search ends at this file, and cannot reach a repository in the home folder.\n"
_PYTHON_HOOK = files.packaged("templates/sitecustomize.py")  # Read now, since an upgrade may remove it under a run.


def _zipped_hook() -> bytes:
    """A linter with excludes of its own looks into `.git` too, and would find fault with a plain file there."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("sitecustomize.py", _PYTHON_HOOK)
    return data.getvalue()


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


def _tracked_folders(git: Git, commit: str) -> set[str]:
    records = git.records("ls-tree", "-r", "-d", "-z", git.or_empty(commit))
    return {record.partition("\t")[2] for record in records if record.split()[1] == "tree"}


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
        project = source.repo.root + self._below_the_root
        inventory = Inventory(source, self._run.settings.share, project, os.path.dirname(_all_holders()))
        large = inventory.leave_out_large_builds(source)
        self._refuse_if_too_large(inventory)
        if large:
            self._run.recorder.say(f"The copy lacks {listed(large)}, since that is built, and over 1 GB.")
        head, branch = source.position()
        self.pin(head)
        copying.tree(source.repo.root, self.root, inventory.left_out, source.env)
        tracked_folders = _tracked_folders(source, head) if inventory.shared else set()
        for path in inventory.shared:
            if os.path.isdir(os.path.dirname(os.path.join(self.root, path))):
                self._link(path, tracked_folders)
        for path in inventory.to_build_again:
            with contextlib.suppress(FileNotFoundError):
                os.utime(os.path.join(self.root, path))
        git = clone.make(source, self.root, head, branch)
        hide(git.repo, [os.path.join(self.root, path) for path in inventory.shared])  # `data/` would not match a link.
        for folder in filter(None, inventory.repositories):
            with contextlib.suppress(GitError):  # What git cannot read is no use to the agent either.
                self._clone_inner(folder)
        self._relocate(git, inventory)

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
        files.replace(os.path.join(self.holder, ".git"), _NO_REPOSITORY, durable=False)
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

    def _refuse_if_too_large(self, inventory: Inventory) -> None:
        size = inventory.sizes[""]
        room = min(MAX_BYTES, shutil.disk_usage(self.holder).free // 2)
        if size > room:
            at_the_top = [folder for folder, _ in inventory.sizes.most_common() if folder and "/" not in folder]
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

    def _relocate(self, git: Git, inventory: Inventory) -> None:
        """Links, virtualenvs and .env files must not lead back to the user's folder. Tracked ones stay as they are."""
        links = [path for path in inventory.links if os.path.islink(os.path.join(self.root, path))]
        for path in links:
            self._relocation.of_link(os.path.join(self.root, path))
        for path in set(inventory.with_paths).difference(git.listing(git.resolve("HEAD"), inventory.with_paths)):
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
        for file in with_paths(target):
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
        hook = os.path.join(place.store(self.root), "python.zip")
        files.replace(hook, _zipped_hook(), durable=False)
        python_path = [hook, self._relocation(os.environ.get("PYTHONPATH", ""))]
        env = {
            "WIGGUM_REDIRECT_FROM": "\n".join([*self._sources, os.environ.get("WIGGUM_REDIRECT_FROM", "")]),
            "WIGGUM_REDIRECT_TO": self.root,
            "PYTHONPATH": ":".join(filter(None, python_path)),
        }
        for name in _OUTPUT_FOLDERS:
            folder = os.environ.get(name, "")
            if os.path.isabs(folder) and self._relocation(folder) == folder:
                env[name] = os.path.join(place.store(self.root), name.lower())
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
        self.point_installs_back()

    def point_installs_back(self) -> None:
        """After `pip install -e .` here, an active environment outside the project would lead to this copy."""
        back = Relocation([self.root], self._project.root)
        for environment in filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))):
            for file in editable_installs(environment):
                back.in_file(file)

    def remove(self) -> None:
        files.remove(os.path.join(self.holder, "owner.json"))
        self.point_installs_back()
        copying.remove(self.holder)
        self.pin("")
