"""Calling git defensively, with literal paths, NUL-separated output, and nothing inherited that redirects it."""

from __future__ import annotations

import contextlib
import functools
import io
import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from wiggum.errors import UserError
from wiggum.system import child, files
from wiggum.system.output import one_line
from wiggum.system.repo import Repo

# The user's configuration must not change what wiggum reads, or what its own commands do. Signing stays as it is.
_ALWAYS = (
    "gc.auto=0",  # With these two, git leaves no housekeeping running in the background.
    "maintenance.auto=false",
    "core.ignoreStat=false",  # Otherwise git overlooks every later change to a file that it has staged.
)
_UNLESS_HOOKS_INHERIT_THEM = (
    "log.showSignature=false",  # Otherwise a signature's text comes before the first field.
    "i18n.logOutputEncoding=UTF-8",
    "color.ui=false",
    "submodule.recurse=false",
    "rerere.enabled=false",
    "apply.ignoreWhitespace=no",
    "commit.cleanup=whitespace",  # Otherwise a subject such as "#12 Fix login" may pass for a comment.
)


def _git_with(settings: Iterable[str]) -> list[str]:
    return ["git", *(word for setting in settings for word in ("-c", setting))]


ARGV = _git_with([*_ALWAYS, *_UNLESS_HOOKS_INHERIT_THEM])
SIGNING_SECONDS = 60
UNTRACKED = "?"
UNMERGED = "u"
SUBMODULE = "160000"  # the mode of one
LINK = "120000"

_REDIRECTING_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)

# Another git may hold the index for a moment, or be half-way through adding a worktree.
_BUSY_ERROR = rb"index\.lock|/commondir"
_BUSY_TRIES = 20
_BUSY_PAUSE_SECONDS = 0.1

_ERROR_WIDTH = 400
_MANY_PATHS = 200  # So many paths might overflow a command line.
ABSENT_MODE = "000000"
_UNCHANGED = "."
_NAMES_ONLY = ("-r", "-z", "--name-only", "--ignore-submodules=none")


class GitError(UserError):
    pass


class Entry(NamedTuple):
    """An uncommitted path."""

    staged: str  # "MODE OBJECT" if the index differs from HEAD, UNTRACKED, UNMERGED, or ""
    new: bool  # True if HEAD does not have it
    unstaged: bool = True  # True if the disk differs from the index


class Status(NamedTuple):
    head: str  # "" before the first commit
    branch: str  # "" if HEAD is detached
    entries: dict[str, Entry]
    ignored: list[str]  # An ignored folder stands for all that it holds.


class Blob(NamedTuple):
    mode: str
    size: int
    content: bytes | None  # None if it is too large to read, or a submodule


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}


def commit_argv(message: str, signoff: bool) -> list[str]:
    argv = [*_git_with(_ALWAYS), "commit", "--quiet", "--cleanup=whitespace", "--message", message]
    return [*argv, "--signoff"] if signoff else argv


def literal(paths: Iterable[str]) -> list[str]:
    """The paths as pathspecs in which git sees no wildcards."""
    return [f":(literal){path}" for path in paths]


def excluding(paths: Iterable[str]) -> list[str]:
    return [f":(exclude,literal){path}" for path in paths]


def since(base: str, head: str) -> str:
    """The range of the commits after `base`, or of all commits if there is no base."""
    return f"{base}..{head}" if base else head


def _nul_joined(records: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(record) + b"\0" for record in records)


def _parse_changed(record: str) -> tuple[str, Entry]:
    """Such a record is "1 XY SUBMODULE HEAD_MODE INDEX_MODE DISK_MODE HEAD_OBJECT INDEX_OBJECT PATH"."""
    _, states, _, head_mode, index_mode, _, _, index_object, path = record.split(" ", 8)
    index_state = states[0]
    staged = "" if index_state == _UNCHANGED else f"{index_mode} {index_object}"
    return path, Entry(staged, new=head_mode == ABSENT_MODE, unstaged=states[1] != _UNCHANGED)


def _parse_status(records: list[str]) -> Status:
    head = ""
    branch = ""
    entries = {}
    ignored = []
    for record in records:
        kind, _, rest = record.partition(" ")
        if kind == "1":
            path, entry = _parse_changed(record)
            entries[path] = entry
        elif kind == "u":
            *_, path = record.split(" ", 10)  # Ten fields come before the path.
            entries[path] = Entry(UNMERGED, new=False)
        elif kind == "?":
            # A nested repository is listed with a slash. A file taken out of the index is listed as changed too.
            path = rest.rstrip("/")
            entries[path] = entries.get(path, Entry(UNTRACKED, new=True))._replace(unstaged=True)
        elif kind == "!":
            ignored.append(rest)
        elif record.startswith("# branch.oid ") and not record.endswith("(initial)"):
            head = record.split()[-1]
        elif record.startswith("# branch.head ") and not record.endswith("(detached)"):
            branch = record.split()[-1]
    return Status(head, branch, entries, ignored)


def _is_plain_folder(path: str) -> bool:
    """Whether it is a folder, and neither a link to one nor a repository of its own."""
    if not files.is_folder(path):
        return False
    return not os.path.lexists(path + "/.git")


def _leads_through_link(path: str) -> bool:
    folder = os.path.dirname(path)
    return os.path.realpath(folder) != folder


def _complaint(output: child.Output) -> str:
    if output.code < 0:
        return "the signer gave no answer, and may be waiting for a passphrase"
    return one_line(os.fsdecode(output.err), _ERROR_WIDTH)


class Git:
    def __init__(self, repo: Repo, env: Mapping[str, str] | None = None) -> None:
        self.repo = repo
        self.env = environment()
        self.env.update(env or {})

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, timeout: float = math.inf
    ) -> child.Output:
        """Run git, and leave it to the caller to judge the exit code."""
        full_env = dict(self.env)
        full_env.update(env or {})
        for _ in range(_BUSY_TRIES):
            output = child.capture([*ARGV, *args], cwd=self.repo.root, env=full_env, stdin=stdin, timeout=timeout)
            if output.code == 0 or not re.search(_BUSY_ERROR, output.err):
                break
            time.sleep(_BUSY_PAUSE_SECONDS)
        return output

    def succeeds(self, *args: str) -> bool:
        return self.attempt(*args).code == 0

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """Run git and return the bytes that it prints, or raise GitError."""
        output = self.attempt(*args, stdin=stdin, env=env)
        if output.code == 0:
            return output.out
        words = [word for word in args if not word.startswith("-") and "=" not in word]
        reason = one_line(os.fsdecode(output.err or output.out), _ERROR_WIDTH)
        raise GitError(f"git {words[0]} failed: {reason}")

    def __call__(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        out = self.raw(*args, stdin=stdin, env=env)
        return os.fsdecode(out).removesuffix("\n")

    def records(self, *args: str) -> list[str]:
        """Run a command that was given -z, which ends each record with a NUL."""
        return os.fsdecode(self.raw(*args)).split("\0")[:-1]

    def keeps_in_lfs(self, path: str) -> bool:
        """A commit then holds only a pointer to the file."""
        attribute = self.attempt("check-attr", "filter", "--", path).out
        return attribute.endswith(b": filter: lfs\n") and self.succeeds("config", "filter.lfs.clean")

    def resolve(self, name: str) -> str:
        """The object that `name` means, or "" if there is none."""
        output = self.attempt("rev-parse", "--verify", "--quiet", name)
        return output.out.decode().strip()

    def position(self) -> tuple[str, str]:
        """HEAD and its branch, as `status` would give them, at a fraction of the cost."""
        plain = self.repo.plain_position()
        if plain:
            return plain
        lines = os.fsdecode(self.attempt("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--").out).split()
        if len(lines) < 2 or lines[0] == "HEAD":  # There is no commit yet.
            return "", self("branch", "--show-current")
        return lines[0], "" if lines[1] == "HEAD" else lines[1].removeprefix("refs/heads/")

    def on_a_remote(self, branch: str) -> str:
        """The ref of a remote's branch of that name, as last fetched, or ""."""
        return self("for-each-ref", "--count=1", "--format=%(refname)", f"refs/remotes/*/{branch}")

    def hidden_files(self) -> list[str]:
        """The tracked files whose changes git has been told to overlook, with assume-unchanged or skip-worktree."""
        marked = [record[2:] for record in self.records("ls-files", "-v", "-z") if record[0] in "hSs"]
        return [path for path in marked if os.path.lexists(os.path.join(self.repo.root, path))]

    def contains(self, commit: str, ancestor: str) -> bool:
        """Every commit holds "", which stands for the start of history."""
        return ancestor in ("", commit) or self.succeeds("merge-base", "--is-ancestor", ancestor, commit)

    def ignores(self, path: str) -> bool:
        # check-ignore refuses :(literal), so "./" keeps it from reading a leading colon as magic.
        return self.succeeds("check-ignore", "--quiet", "--", f"./{path}")

    def or_empty(self, commit: str) -> str:
        """The commit, or the empty tree in a repository that has none yet."""
        return commit or self("mktree")

    def status(self) -> Status:
        records = self.records(
            "--no-optional-locks",  # Otherwise git takes index.lock to refresh the index, in the user's way.
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--untracked-files=all",
            "--no-renames",
            "--ignored=matching",
            "--ignore-submodules=none",
        )
        return _parse_status(records)

    def changed(self, old: str, new: str) -> list[str]:
        return list(self.changes(old, new))

    def changes(self, old: str, new: str) -> dict[str, str]:
        """The paths that differ, each with its letter: A for added, D for deleted, and others for modified."""
        options = ("-r", "-z", "--name-status", "--ignore-submodules=none")
        records = self.records("diff-tree", *options, self.or_empty(old), self.or_empty(new)) if old != new else []
        return dict(zip(records[1::2], records[::2]))

    def touched_by(self, commits: Collection[str]) -> set[str]:
        """The paths that these commits change. For a merge, those are the paths that differ from every parent."""
        if not commits:
            return set()
        names = "".join(f"{commit}\n" for commit in commits).encode()
        out = self.raw("diff-tree", *_NAMES_ONLY, "--stdin", "-c", "--root", "--no-commit-id", stdin=names)
        return set(os.fsdecode(out).split("\0")) - {""}

    def listing(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        """The entry, "MODE OBJECT", of each of `paths` that the commit has."""
        return {path: f"{mode} {object_id}" for path, (mode, _, object_id) in self._ls_tree(commit, paths).items()}

    def _ls_tree(self, commit: str, paths: Collection[str], *options: str) -> dict[str, list[str]]:
        paths = {path for path in paths if not path.startswith("../")}  # Git refuses one outside the repository.
        if not commit or not paths:
            return {}
        args = ["ls-tree", "-r", "-z", *options, commit]
        if len(paths) < _MANY_PATHS:
            args += ["--", *literal(paths)]
        entries = {}
        for record in self.records(*args):
            details, path = record.split("\t", 1)
            if path in paths:
                entries[path] = details.split()
        return entries

    def blobs(self, commit: str, paths: Collection[str], max_bytes: int) -> dict[str, Blob]:
        """What the commit holds at each of `paths`."""
        found = {}
        to_read = {}
        for path, (mode, _, object_id, size) in self._ls_tree(commit, paths, "--long").items():
            found[path] = Blob(mode, 0 if mode == SUBMODULE else int(size), None)
            if mode != SUBMODULE and int(size) <= max_bytes:
                to_read[path] = object_id
        if to_read:
            stream = io.BytesIO(self.raw("cat-file", "--batch", stdin="\n".join(to_read.values()).encode() + b"\n"))
            for path in to_read:
                stream.readline()  # Each object comes after a line that describes it, and before a newline.
                found[path] = found[path]._replace(content=stream.read(found[path].size))
                stream.readline()
        return found

    def export(self, entries: Mapping[str, str], folder: str) -> None:
        """Write these entries below the folder, as a checkout would write them. The real index is untouched."""
        with tempfile.TemporaryDirectory(dir=self.repo.git_dir) as scratch:
            env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            self.set_index(entries, env)
            self("checkout-index", "--all", "--force", "--prefix=" + os.path.join(folder, ""), env=env)

    def _is_displaced(self, path: str) -> bool:
        """Git refuses to stage a path that a folder has replaced, or that now leads through a link."""
        full_path = os.path.join(self.repo.root, path)
        return _is_plain_folder(full_path) or _leads_through_link(full_path)

    def stage(self, paths: Iterable[str], env: Mapping[str, str] | None = None) -> None:
        """Stage the paths as they are on disk."""
        wanted = set(paths)
        displaced = {path for path in wanted if self._is_displaced(path)}
        self.set_index(dict.fromkeys(displaced, None), env)
        others = _nul_joined(sorted(wanted - displaced))
        if others:
            self("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=others, env=env)

    def unstage(self, commit: str, paths: Collection[str], env: Mapping[str, str] | None = None) -> dict[str, str]:
        """Put `paths` into the index as the commit has them, and return the entries of those that it has."""
        entries = self.listing(commit, paths)
        self.set_index({path: entries.get(path) for path in paths}, env)
        return entries

    @contextlib.contextmanager
    def index_without(self, staged: Collection[str], head: str) -> Iterator[dict[str, str]]:
        """The environment for a commit that leaves out these staged changes, and leaves them staged."""
        if not staged:
            yield {}
            return
        with tempfile.TemporaryDirectory(dir=self.repo.git_dir) as folder:
            copy = shutil.copy2(os.path.join(self.repo.git_dir, "index"), folder)
            env = {"GIT_INDEX_FILE": copy}
            self.unstage(head, staged, env)
            yield env

    def move(self, ref: str, commit: str, why: str) -> None:
        """Point the ref at the commit. With no commit, the ref is deleted, which leaves a branch unborn."""
        if commit:
            self("update-ref", "-m", f"wiggum: {why}", ref, commit)
        else:
            self("update-ref", "-d", ref)

    def pin(self, commit: str) -> str:
        """Keep the commit under a ref of wiggum's, where git will not prune it. Returns the ref."""
        ref = f"refs/wiggum/kept/{commit[:12]}"
        self("update-ref", ref, commit)
        return ref

    @property
    def branch_prefix(self) -> str:
        """How wiggum's own branches begin. Git cannot have a branch `wiggum/x` beside one that is named `wiggum`."""
        return "wiggum-runs" if self.resolve("refs/heads/wiggum") else "wiggum"

    def fork_point(self, one: str, other: str) -> str:
        """The latest commit that both have, or "" if they have none in common."""
        return self.attempt("merge-base", one, other).out.decode().strip()

    def set_index(self, entries: Mapping[str, str | None], env: Mapping[str, str] | None = None) -> None:
        """Put "MODE OBJECT" into the index for each path, or take the path out for None."""
        removed = [path for path, entry in entries.items() if not entry]
        kept = [f"{entry}\t{path}" for path, entry in entries.items() if entry]
        if removed:
            self("update-index", "--force-remove", "-z", "--stdin", stdin=_nul_joined(removed), env=env)
        if kept:
            self("update-index", "-z", "--index-info", stdin=_nul_joined(kept), env=env)

    def restore(self, commit: str, paths: Collection[str]) -> None:
        """Make `paths` as the commit has them, in the index and on disk."""
        committed = self.unstage(commit, paths)
        for path in paths:
            if path in committed:
                continue
            full_path = os.path.join(self.repo.root, path)
            if not files.is_folder(full_path):
                files.remove(full_path)
        if committed:
            self("checkout-index", "--force", "-u", "-z", "--stdin", stdin=_nul_joined(committed))

    def tree(self, base: str, disk: Iterable[str] = (), entries: Mapping[str, str | None] | None = None) -> str:
        """The tree of `base` with `disk` as they are on disk and `entries` as given. The real index is untouched."""
        with tempfile.TemporaryDirectory(dir=self.repo.git_dir) as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            self("read-tree", base or "--empty", env=env)
            self.stage(disk, env)
            self.set_index(entries or {}, env)
            return self("write-tree", env=env)

    def snapshot(self, tree: str, parents: Iterable[str], message: str) -> str:
        """A commit that is on no branch, and that no hook has seen."""
        options = [word for parent in parents if parent for word in ("-p", parent)]
        return self("commit-tree", "--no-gpg-sign", tree + "^{tree}", *options, "-m", message)

    def commit_onto(self, ref: str, tip: str, tree: str, message: str) -> None:
        """Add a commit to a branch that need not be checked out, if it is still at `tip`. No hook sees it."""
        signing = ["-S"] if self.signs else []
        commit = self("commit-tree", *signing, tree + "^{tree}", "-p", tip, "-m", message)
        self("update-ref", "-m", "wiggum: " + message.partition("\n")[0], ref, commit, tip)

    def merged(self, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
        """Git's own three-way merge, made beside the checkout. Returns its tree, and the paths in conflict there."""
        with tempfile.TemporaryDirectory(dir=self.repo.git_dir) as scratch:
            env = {"GIT_INDEX_FILE": os.path.join(scratch, "index"), "GIT_WORK_TREE": os.path.join(scratch, "tree")}
            os.mkdir(env["GIT_WORK_TREE"])
            self("read-tree", ours, env=env)
            merge = self.attempt("merge-recursive", self.or_empty(base), "--", ours, self.or_empty(theirs), env=env)
            unmerged = self("ls-files", "--unmerged", "-z", env=env).split("\0")[:-1] if merge.code else []
            if merge.code and not unmerged:
                raise GitError(f"git could not merge: {one_line(os.fsdecode(merge.err or merge.out), _ERROR_WIDTH)}")
            conflicts = sorted({entry.split("\t", 1)[1] for entry in unmerged})
            self._take_as_merged(conflicts, ours, env)
            return self("write-tree", env=env), conflicts

    def _take_as_merged(self, conflicts: list[str], ours: str, env: Mapping[str, str]) -> None:
        """The merge writes a file only where it has something other than our version to show."""
        written = [path for path in conflicts if os.path.isfile(os.path.join(env["GIT_WORK_TREE"], path))]
        self.set_index(dict.fromkeys(conflicts), env)
        self.set_index(self.listing(ours, conflicts), env)
        if written:
            self("update-index", "--add", "--replace", "-z", "--stdin", stdin=_nul_joined(written), env=env)

    def send(self, receiver: Git, name: str, known: str) -> None:
        """Give the receiver all objects of a commit or tree. It has those of the `known` commit."""
        if receiver.repo == self.repo or not name:
            return
        script = 'git -C "$0" pack-objects --revs --window=0 --stdout --quiet | git unpack-objects -q'
        wanted = f"{name}\n^{known}\n^{known}^{{tree}}\n" if known else f"{name}\n"
        argv = ["/bin/sh", "-c", script, self.repo.root]
        done = child.capture(argv, cwd=receiver.repo.root, env=self.env, stdin=wanted.encode())
        if done.code:
            raise GitError(f"git could not hand over the work: {one_line(os.fsdecode(done.err), _ERROR_WIDTH)}")

    @functools.cached_property
    def signs(self) -> bool:
        return self.attempt("config", "--type=bool", "commit.gpgSign").out.strip() == b"true"

    def signing_trouble(self, limit: float) -> str:
        """What keeps git from signing a commit with nobody there, if it signs them."""
        if not self.signs:
            return ""
        seconds = min(limit or SIGNING_SECONDS, SIGNING_SECONDS)
        made = self.attempt("commit-tree", "-S", "-m", "Try signing", self.or_empty(""), timeout=seconds)
        if made.code == 0:
            return ""
        return f"git cannot sign a commit: {_complaint(made)}"

    @functools.cached_property
    def hooks_folder(self) -> str:
        return os.path.join(self.repo.root, self("rev-parse", "--git-path", "hooks"))

    @functools.cached_property
    def _has_hooks_in_config(self) -> bool:
        return self.succeeds("config", "--get-regexp", r"^hook\.")

    def has_hooks(self) -> bool:
        folder = self.hooks_folder
        if self._has_hooks_in_config:
            return True
        return any(not name.endswith(".sample") for name in files.names(folder))

    def message_written_at(self) -> int:
        """Git writes a commit's message to this file once the pre-commit hook has passed."""
        return files.modified_at(os.path.join(self.repo.git_dir, "COMMIT_EDITMSG"))

    @property
    def committer(self) -> str:
        """The name and the address."""
        return self("var", "GIT_COMMITTER_IDENT").rsplit(" ", 2)[0]

    def has_identity(self) -> bool:
        return self.succeeds("var", "GIT_AUTHOR_IDENT") and self.succeeds("var", "GIT_COMMITTER_IDENT")


def _exclude_pattern(relative_path: str) -> str:
    """The pattern that matches this path. No pattern can hold a newline, so a wildcard stands for that."""
    escaped = re.sub(r"([\\*?\[ ])", r"\\\1", relative_path)
    return "/" + escaped.replace("\n", "?")


def _append_missing_lines(path: str, lines: list[bytes]) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "a+b") as file:
        file.seek(0)
        content = file.read()
        present = set(content.splitlines())
        addition = b"".join(line + b"\n" for line in lines if line not in present)
        if not addition:
            return
        if content and not content.endswith(b"\n"):
            addition = b"\n" + addition
        file.write(addition)


def hide(repo: Repo, paths: Iterable[str], patterns: Iterable[str] = ()) -> None:
    """Keep files out of `git status` through info/exclude, which is never committed."""
    lines = []
    for path in paths:
        if files.inside(path, repo.root):
            lines.append(_exclude_pattern(os.path.relpath(path, repo.root)))
    lines.extend(patterns)
    exclude_file = os.path.join(repo.common_dir, "info", "exclude")
    _append_missing_lines(exclude_file, [os.fsencode(line) for line in lines])
