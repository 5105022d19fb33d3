"""git, called defensively: literal paths, NUL-separated output, and nothing inherited that redirects it."""

from __future__ import annotations

import contextlib
import functools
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

_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
ARGV = ("git", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
UNTRACKED = "?"
UNMERGED = "u"


class GitError(UserError):
    pass


class Entry(NamedTuple):
    """An uncommitted path."""

    staged: str  # "MODE OBJECT" if the index differs from HEAD, UNTRACKED, UNMERGED, or ""
    new: bool  # HEAD does not have it


class Status(NamedTuple):
    head: str  # "" before the first commit
    branch: str
    entries: dict[str, Entry]
    ignored: list[str]  # An ignored folder stands for all that it holds.


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTS}


def nul_joined(records: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(record) + b"\0" for record in records)


def literal(paths: Iterable[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]


class Git:
    def __init__(self, repo: Repo, env: Mapping[str, str] | None = None) -> None:
        self.repo = repo
        self.env = {**environment(), **(env or {})}

    def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> child.Output:
        for _ in range(20):  # Another git may hold the index for a moment, or be half-way through adding a worktree.
            done = child.capture([*ARGV, *args], cwd=self.repo.root, env={**self.env, **(env or {})}, stdin=stdin)
            if not done.code or not re.search(rb"index\.lock|/commondir", done.err):
                break
            time.sleep(0.1)
        return done

    def succeeds(self, *args: str) -> bool:
        return self.attempt(*args).code == 0

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.code:
            verb = next(word for word in args if not word.startswith("-"))
            raise GitError(f"git {verb} failed: {one_line(os.fsdecode(done.err or done.out), 400)}")
        return done.out

    def __call__(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env)).removesuffix("\n")

    def records(self, *args: str) -> list[str]:
        return os.fsdecode(self.raw(*args)).split("\0")[:-1]

    def resolve(self, name: str) -> str:
        """The object that `name` means, or "" if there is none."""
        return self.attempt("rev-parse", "--verify", "--quiet", name).out.decode().strip()

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", ancestor, commit)

    def ignores(self, path: str) -> bool:
        return self.succeeds("check-ignore", "--quiet", "--", f"./{path}")

    def or_empty(self, commit: str) -> str:
        """`commit`, or the empty tree in a repository that has none yet."""
        return commit or self("mktree")

    def status(self) -> Status:
        head, branch, entries, ignored = "", "", {}, []
        options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames")
        for record in self.records("--no-optional-locks", "status", *options, "--ignored=matching"):
            if record.startswith("# branch.oid ") and not record.endswith("(initial)"):
                head = record.split()[-1]
            elif record.startswith("1 "):
                _, state, _, head_mode, index_mode, _, _, blob, path = record.split(" ", 8)
                entries[path] = Entry("" if state[0] == "." else f"{index_mode} {blob}", head_mode == "000000")
            elif record.startswith("u "):
                entries[record.split(" ", 10)[10]] = Entry(UNMERGED, False)
            elif record.startswith("? "):
                entries.setdefault(record[2:].rstrip("/"), Entry(UNTRACKED, True))
            elif record.startswith("! "):
                ignored.append(record[2:])
            elif record.startswith("# branch.head ") and not record.endswith("(detached)"):
                branch = record.split()[-1]
        return Status(head, branch, entries, ignored)

    def changed(self, old: str, new: str) -> list[str]:
        if old == new:
            return []
        return self.records("diff-tree", "-r", "-z", "--name-only", self.or_empty(old), self.or_empty(new))

    def listing(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        """ "MODE OBJECT" for each of `paths` that the commit has."""
        if not commit or not paths:
            return {}
        narrowed = ("--", *literal(paths)) if len(paths) < 200 else ()
        rows = (record.split("\t", 1) for record in self.records("ls-tree", "-r", "-z", commit, *narrowed))
        return {path: " ".join(info.split()[::2]) for info, path in rows if path in paths}

    def stage(self, paths: Iterable[str], env: Mapping[str, str] | None = None) -> None:
        """As they are on disk. Git refuses a path that a folder has replaced, or that now leads through a link."""

        def displaced(path: str) -> bool:
            full = os.path.join(self.repo.root, path)
            plain_folder = os.path.isdir(full) and not os.path.islink(full) and not os.path.lexists(full + "/.git")
            return plain_folder or os.path.realpath(os.path.dirname(full)) != os.path.dirname(full)

        wanted = set(paths)
        gone = set(filter(displaced, wanted))
        self.set_index(dict.fromkeys(gone), env)
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        self("update-index", *options, stdin=nul_joined(sorted(wanted - gone)), env=env)

    def unstage(self, commit: str, paths: Collection[str], env: Mapping[str, str] | None = None) -> dict[str, str]:
        """Make the index as the commit has `paths`. Returns their entries."""
        found = self.listing(commit, paths)
        self.set_index({path: found.get(path) for path in paths}, env)
        return found

    @contextlib.contextmanager
    def index_without(self, staged: Collection[str], head: str) -> Iterator[dict[str, str]]:
        """The environment for a commit that leaves out these staged changes, and leaves them staged."""
        if not staged:
            yield {}
            return
        with tempfile.TemporaryDirectory(dir=self.repo.git_dir) as folder:
            env = {"GIT_INDEX_FILE": shutil.copy2(os.path.join(self.repo.git_dir, "index"), folder)}
            self.unstage(head, staged, env)
            yield env

    def move_head(self, commit: str, why: str) -> None:
        self("update-ref", "-m", f"wiggum: {why}", *(("HEAD", commit) if commit else ("-d", "HEAD")))

    def set_index(self, entries: Mapping[str, str | None], env: Mapping[str, str] | None = None) -> None:
        """Put "MODE OBJECT" into the index for each path, or take the path out for None."""
        gone = [path for path, entry in entries.items() if not entry]
        kept = [f"{entry}\t{path}" for path, entry in entries.items() if entry]
        if gone:
            self("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(gone), env=env)
        if kept:
            self("update-index", "-z", "--index-info", stdin=nul_joined(kept), env=env)

    def restore(self, commit: str, paths: Collection[str]) -> None:
        """Make `paths` as the commit has them, in the index and on disk."""
        found = self.unstage(commit, paths)
        for full in (os.path.join(self.repo.root, path) for path in paths if path not in found):
            if os.path.islink(full) or not os.path.isdir(full):
                files.remove(full)
        if found:
            self("checkout-index", "--force", "-u", "-z", "--stdin", stdin=nul_joined(found))

    def tree(self, base: str, disk: Iterable[str] = (), entries: Mapping[str, str | None] | None = None) -> str:
        """The tree of `base` with `disk` as they are on disk and `entries` as given. The real index is untouched."""
        with tempfile.TemporaryDirectory(dir=self.repo.git_dir) as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            self("read-tree", base or "--empty", env=env)
            self.stage(disk, env)
            self.set_index(entries or {}, env)
            return self("write-tree", env=env)

    def snapshot(
        self, base: str, paths: Iterable[str], message: str, entries: Mapping[str, str | None] | None = None
    ) -> str:
        """A commit of `paths`, and of `entries` as given, on top of `base` and on no branch."""
        parent = ("-p", base) if base else ()
        return self("commit-tree", "--no-gpg-sign", self.tree(base, paths, entries), *parent, "-m", message)

    def rewrite_without(self, base: str, head: str, paths: Collection[str]) -> None:
        """Make the commits since `base` again, with `paths` left as `base` has them, and move HEAD there."""
        found = self.listing(base, paths)
        renamed: dict[str, str] = {}
        for line in self("rev-list", "--reverse", "--topo-order", "--parents", since(base, head)).splitlines():
            commit, *parents = line.split()
            name, email, date, message = self("show", "-s", "--format=%an%x00%ae%x00%aI%x00%B", commit).split("\0")
            author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
            options = [word for parent in parents for word in ("-p", renamed.get(parent, parent))]
            tree = self.tree(commit, entries={path: found.get(path) for path in paths})
            renamed[commit] = self("commit-tree", tree, *options, stdin=os.fsencode(message), env=author)
        self.move_head(renamed[head], "leave out files")

    def unfinished(self) -> str | None:
        """The merge, rebase or the like that is in progress."""
        here = files.names(self.repo.git_dir)
        return next((verb for name, verb in _UNFINISHED.items() if name in here), None)

    @functools.cached_property
    def _hooks(self) -> tuple[str, bool]:
        folder = os.path.join(self.repo.root, self("rev-parse", "--git-path", "hooks"))
        return folder, self.succeeds("config", "--get-regexp", r"^hook\.")

    def has_hooks(self) -> bool:
        folder, configured = self._hooks
        return configured or any(not name.endswith(".sample") for name in files.names(folder))

    def has_identity(self) -> bool:
        return self.succeeds("var", "GIT_AUTHOR_IDENT") and self.succeeds("var", "GIT_COMMITTER_IDENT")


def since(base: str, head: str) -> str:
    return f"{base}..{head}" if base else head


def hide(repo: Repo, paths: Iterable[str], patterns: Iterable[str] = ()) -> None:
    """Keep files out of `git status` through info/exclude, which is never committed."""
    inside = (os.path.relpath(path, repo.root) for path in paths if files.inside(path, repo.root))
    wanted = ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") for path in inside]
    exclude = os.path.join(repo.common_dir, "info", "exclude")
    os.makedirs(os.path.dirname(exclude), exist_ok=True)
    with open(exclude, "a+b") as file:
        file.seek(0)
        present = file.read()
        known = set(present.splitlines())
        missing = [line + b"\n" for line in map(os.fsencode, [*wanted, *patterns]) if line not in known]
        if missing:
            file.write((b"" if present[-1:] in (b"", b"\n") else b"\n") + b"".join(missing))
