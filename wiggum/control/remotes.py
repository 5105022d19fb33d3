"""What git says of a branch: where it is pushed, and which branch it was cut from."""

from __future__ import annotations

import os
import re

from wiggum.errors import UserError
from wiggum.system import child
from wiggum.system.git import Git
from wiggum.system.output import one_line

ASKS_NOTHING = {"GIT_TERMINAL_PROMPT": "0"}
LOOK_TIMEOUT = 60  # seconds

_NAME_IN_A_URL = re.compile(r"(?:\w+://[^/]+/|[^/]+:)(?P<name>[^/]+/[^/]+?)(?:\.git)?/?")
_MADE_FROM = re.compile(r"(?m)^(?P<commit>\w+) branch: (?:Created from|Reset to) (?P<start>.+)")


def setting(git: Git, key: str) -> str:
    return os.fsdecode(git.attempt("config", key).out).strip()


def said(done: child.Output) -> str:
    return one_line(os.fsdecode(done.err + done.out), 500) or "it timed out"


def for_pushing(git: Git, branch: str) -> str:
    """A remote's name or a URL, by the settings that `git push` goes by. It too refuses an upstream of another name."""
    keys = [f"branch.{branch}.pushRemote", "remote.pushDefault"]
    if setting(git, f"branch.{branch}.merge") == f"refs/heads/{branch}":
        keys.append(f"branch.{branch}.remote")
    for key in keys:
        if setting(git, key) not in ("", "."):
            return setting(git, key)
    remotes = git("remote").split()
    if "origin" not in remotes and len(remotes) != 1:
        raise UserError("there is no remote to push to. Run: git remote add origin URL")
    return "origin" if "origin" in remotes else remotes[0]


def where_pushes_go(git: Git, remote: str) -> str:
    """A name for `ls-remote`, which would otherwise ask where the remote is fetched from."""
    url = _url(git, remote, "--push")
    return remote if url == _url(git, remote) else url


def _url(git: Git, remote: str, *options: str) -> str:
    return os.fsdecode(git.attempt("remote", "get-url", *options, "--", remote).out).strip() or remote


def repository_of(git: Git, remote: str, *, pushing: bool) -> str:
    """As OWNER/REPO, or "" if its address does not say. An `insteadOf` may have rewritten that into a path."""
    urls = [_url(git, remote, "--push") if pushing else _url(git, remote)]
    urls += [setting(git, f"remote.{remote}.{key}") for key in (("pushurl", "url") if pushing else ("url",))]
    return next((found["name"] for found in map(_NAME_IN_A_URL.fullmatch, urls) if found), "")


def tip(git: Git, remote: str, branch: str) -> str:
    """It is "" if the remote has no such branch."""
    done = git.attempt("ls-remote", remote, f"refs/heads/{branch}", env=ASKS_NOTHING, timeout=LOOK_TIMEOUT)
    if done.code:
        raise UserError(f"the remote {remote} cannot be reached: {said(done)}")
    return "".join(done.out.decode().split()[:1])


def cut_from(git: Git, branch: str) -> str:
    """By gh's own setting, or else by the reflog. It is "" if neither says, as in a fresh clone."""
    chosen = setting(git, f"branch.{branch}.gh-merge-base")
    made = _MADE_FROM.search(_reflog(git, f"refs/heads/{branch}"))
    if chosen or not made:
        return chosen
    start = made["start"]
    if start == "HEAD":
        switches = rf"(?m)^{made['commit']} checkout: moving from (\S+) to {re.escape(branch)}$"
        start = "".join(re.findall(switches, _reflog(git, "HEAD"))[-1:])
    start = start.removeprefix("refs/heads/").removeprefix("refs/remotes/")
    remote, _, rest = start.partition("/")
    return rest if rest and remote in git("remote").split() else start


def _reflog(git: Git, ref: str) -> str:
    """Newest first."""
    return os.fsdecode(git.attempt("log", "--walk-reflogs", "--format=%H %gs", ref, "--").out)
