"""A repository of its own that borrows another's history. What git does in it stays in it, and nothing is pushed."""

from __future__ import annotations

import os
import pathlib
import re
import shutil

from wiggum.system import copying, files
from wiggum.system.git import Git, hide
from wiggum.system.repo import Repo

NOWHERE = "/dev/null/wiggum-allows-no-push-from-its-copy/"  # Git would take "name:" for an ssh host.
_COPIED = ("hooks", "info/attributes", "git-crypt", "shallow")
_NOT_SHARED_REFS = ("refs/stash", "refs/wiggum/", "refs/bisect/", "refs/worktree/")
_NOT_CARRIED = re.compile(
    r"core\.(?:repositoryformatversion|bare|worktree)|(?:extensions|include|includeif)\..*|remote\..*\.pushurl"
)
_REMOTES_URL = re.compile(r"remote\.(?P<remote>.*)\.url")
_HAS_A_HOST = re.compile(r"[^/]*:")

Settings = dict[str, list[str]]


def make(source: Git, root: str, head: str, branch: str) -> Git:
    """The files in `root` stay as they are. The index is as `head` has it."""
    git = Git(Repo(root, os.path.join(root, ".git")), source.env)
    folder = git.repo.git_dir
    is_sparse = "core.sparsecheckout" in configure(git, source)
    _write(os.path.join(folder, "objects/info/alternates"), os.path.join(source.repo.common_dir, "objects") + "\n")
    _write(os.path.join(folder, "packed-refs"), _refs(source))
    _write(os.path.join(folder, "HEAD"), f"ref: refs/heads/{branch}\n" if branch else f"{head}\n")
    if head:
        git.move("HEAD", head, "start")
        git("read-tree", head)
        if is_sparse:
            _stay_sparse(source, git)
        git.attempt("update-index", "-q", "--refresh")  # Otherwise each status would read every file.
    return git


def configure(git: Git, source: Git) -> Settings:
    """Give it the source's hooks and settings, in place of any that it has. Returns those settings."""
    folder = git.repo.git_dir
    common = source.repo.common_dir
    settings = _settings(source)
    object_format = [f"--object-format={name}" for name in settings.get("extensions.objectformat", ())]
    files.remove(os.path.join(folder, "config"))
    git("init", "--quiet", "--template=", *object_format, env={"GIT_DEFAULT_REF_FORMAT": "files"})
    for name in _COPIED:
        _copy(os.path.join(common, name), os.path.join(folder, name))
    _copy(os.path.join(source.repo.git_dir, "info/sparse-checkout"), os.path.join(folder, "info/sparse-checkout"))
    hide(git.repo, [], _lines(os.path.join(common, "info/exclude")))
    _add_settings(git, _carried(settings, source, git) | _overrides(settings, common))
    return settings


def _write(path: str, text: str) -> None:
    files.replace(path, os.fsencode(text), durable=False)


def _lines(path: str) -> list[str]:
    return os.fsdecode(pathlib.Path(path).read_bytes()).splitlines() if os.path.isfile(path) else []


def _copy(source: str, target: str) -> None:
    copying.remove(target)
    if os.path.isdir(source):
        shutil.copytree(source, target, symlinks=True)
    elif os.path.isfile(source):
        copying.over(os.path.realpath(source), target)


def _refs(source: Git) -> str:
    lines = source("for-each-ref", "--format=%(objectname) %(refname)").splitlines()
    return "".join(f"{line}\n" for line in lines if not line.partition(" ")[2].startswith(_NOT_SHARED_REFS))


def _stay_sparse(source: Git, git: Git) -> None:
    skipped = [record[2:] for record in source.records("ls-files", "-t", "-z") if record[0] == "S"]
    absent = [path for path in skipped if not os.path.lexists(os.path.join(git.repo.root, path))]
    git.attempt("update-index", "--skip-worktree", "-z", "--stdin", stdin=b"\0".join(map(os.fsencode, absent)))


def _settings(git: Git) -> Settings:
    """All that are in force. Some, such as a work identity under `includeIf`, depend on where the repository is."""
    found: Settings = {}
    for record in git.records("config", "--list", "-z"):
        key, has_a_value, value = record.partition("\n")
        found.setdefault(key, []).append(value if has_a_value else "true")
    return found


def _carried(settings: Settings, source: Git, git: Git) -> Settings:
    """What the new repository lacks. A value that it has from the user's own file must not be given twice."""
    present = _settings(git)
    carried = {}
    for key, values in settings.items():
        known = present.get(key, [])
        lacking = values[len(known) :] if values[: len(known)] == known else values
        if not _NOT_CARRIED.fullmatch(key):
            carried[key] = [_as_seen_from(git, source, key, value) for value in lacking]
    return carried


def _as_seen_from(git: Git, source: Git, key: str, value: str) -> str:
    if _REMOTES_URL.fullmatch(key) and not _HAS_A_HOST.match(value):
        return os.path.join(source.repo.root, os.path.expanduser(value))
    if key == "core.hookspath" and files.inside(value, source.repo.root):
        return git.repo.root + value.removeprefix(source.repo.root)
    return value


def _overrides(settings: Settings, common: str) -> Settings:
    storage = settings.get("lfs.storage", ["lfs"])[-1]
    overrides = {
        f"url.{NOWHERE}.pushinsteadof": [""],
        "lfs.storage": [os.path.join(common, storage)],  # Its files are named by their content, like git's objects.
        "core.fsmonitor": [""],  # With these three, git leaves nothing running in the folder.
        "gc.auto": ["0"],
        "maintenance.auto": ["false"],
    }
    for url in filter(None, map(_REMOTES_URL.fullmatch, settings)):  # The user's own pushInsteadOf would beat ours.
        overrides[f"remote.{url['remote']}.pushurl"] = [NOWHERE]
    return overrides


def _add_settings(git: Git, settings: Settings) -> None:
    lines = []
    for key, values in settings.items():
        section, _, rest = key.partition(".")
        subsection, dot, name = rest.rpartition(".")
        heading = f"[{section} {_quoted(subsection)}]" if dot else f"[{section}]"
        lines += [f"{heading}\n\t{name} = {_quoted(value)}\n" for value in values]
    with open(os.path.join(git.repo.git_dir, "config"), "ab") as file:
        file.write(os.fsencode("".join(lines)))


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
