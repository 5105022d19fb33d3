"""GitHub, through `gh api` alone. gh holds the login, and this is the only code that calls it."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from wiggum.errors import UserError
from wiggum.system import child
from wiggum.system.output import listed, one_line

Json = dict[str, Any]

TIMEOUT = 120  # seconds, for a request with all its pages
MAX_PAGES_OF_THREADS = 100
REPO = "repos/{owner}/{repo}"  # gh fills these in, from GH_REPO or the git remotes.

_TRUSTED = ("OWNER", "MEMBER", "COLLABORATOR")
_FAILED = ("failure", "timed_out", "error", "startup_failure")
_NO_TOKEN = 4  # gh's exit code
_COLOUR_VARIABLES = ("CLICOLOR_FORCE", "GH_FORCE_TTY")  # With these, gh puts colour codes in its JSON.
_THREADS = """
query($owner: String!, $name: String!, $n: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $n) {
    reviewThreads(first: 100, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved path line comments(first: 100) { nodes { author { login } authorAssociation body } } }
    }
  } }
}"""
_REPLY = """
mutation($id: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { clientMutationId }
}"""


class ForgeError(UserError):
    pass


class Comment(NamedTuple):
    author: str
    is_trusted: bool  # Its author is an owner, a member or a collaborator of the repository.
    body: str


class Issue(NamedTuple):
    number: int
    url: str
    title: str
    opening: Comment
    comments: list[Comment]


class Pull(NamedTuple):
    number: int
    url: str
    node_id: str
    body: str
    is_draft: bool
    head: str  # the commit


class Job(NamedTuple):
    """One that has failed."""

    id: str
    name: str
    summary: str
    has_a_log: bool


class Thread(NamedTuple):
    id: str
    is_resolved: bool
    path: str
    line: int | None
    comments: list[Comment]


def _comment(entry: Json) -> Comment:
    """REST and GraphQL spell these differently. The author of either is null once the account is deleted."""
    author = entry.get("user") or entry.get("author") or {}
    association = entry.get("author_association") or entry.get("authorAssociation")
    return Comment(author.get("login", "ghost"), association in _TRUSTED, entry.get("body") or "")


def left_out_warning(authors: list[str]) -> str:
    return f"left out {len(authors)} comment(s) by {listed(set(authors))}: not an owner, member or collaborator."


def _pull(entry: Json) -> Pull:
    head = entry.get("head", {}).get("sha", "")
    body = (entry.get("body") or "").replace("\r\n", "\n")
    return Pull(entry["number"], entry["html_url"], entry.get("node_id", ""), body, bool(entry.get("draft")), head)


def _documents(text: str) -> Iterator[Any]:
    """An old gh prints pages one after another, with nothing between them."""
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        yield document
        text = text[end:]


def _complaint(done: child.Output) -> str:
    said = one_line(os.fsdecode(done.err), 300).removeprefix("gh: ")
    if done.code < 0:
        return f"GitHub gave no answer in {TIMEOUT}s"
    if done.code == _NO_TOKEN or "HTTP 401" in said:
        return "gh is not logged in, or GitHub has rejected its token (HTTP 401). Run: gh auth login"
    details = re.findall(r'"message": ?"((?:[^"\\]|\\.)*)"', done.out.decode("utf-8", "replace"))
    return one_line(" ".join([f"gh says: {said}", *(detail for detail in details if detail not in said)]), 500)


class Forge:
    def __init__(self, folder: str) -> None:
        if not shutil.which("gh"):
            raise ForgeError("this needs GitHub's CLI, gh, which is not on PATH. Install it, and run: gh auth login")
        self._folder = folder
        self._env = {name: value for name, value in os.environ.items() if name not in _COLOUR_VARIABLES}

    def _gh(self, *args: str) -> str:
        done = child.capture(["gh", "api", *args], cwd=self._folder, env=self._env, timeout=TIMEOUT)
        if done.code:
            raise ForgeError(_complaint(done))
        return done.out.decode("utf-8", "replace")

    def _json(self, *args: str) -> list[Any]:
        try:
            return list(_documents(self._gh(*args))) or [{}]
        except ValueError:
            raise ForgeError("what gh printed is not JSON. Is a proxy in the way?") from None

    def _send(self, method: str, path: str, fields: Json) -> Json:
        """From stdin, gh would send the body in chunks, which some proxies refuse."""
        with tempfile.NamedTemporaryFile("w", prefix="wiggum-", suffix=".json") as file:
            json.dump(fields, file)
            file.flush()
            reply: Json = self._json("--method", method, path, "--input", file.name)[0]
        return reply

    def _list(self, path: str, key: str = "") -> list[Json]:
        pages = self._json("--paginate", f"{path}{'&' if '?' in path else '?'}per_page=100")
        return [entry for page in pages for entry in (page[key] if key else page)]

    def _graphql(self, query: str, **variables: object) -> Json:
        reply = self._send("POST", "graphql", {"query": query, "variables": variables})
        if reply.get("errors"):  # An old gh exits 0 on these.
            raise ForgeError(f"GitHub says: {one_line(str(reply['errors'][0].get('message')), 300)}")
        data: Json = reply["data"]
        return data

    @cached_property
    def _repository(self) -> Json:
        repository: Json = self._json(REPO)[0]
        return repository

    @property
    def name(self) -> str:
        """As OWNER/REPO."""
        return str(self._repository["full_name"])

    @property
    def default_branch(self) -> str:
        return str(self._repository["default_branch"])

    def issue(self, number: int, repository: str = "") -> Issue:
        path = f"{f'repos/{repository}' if repository else REPO}/issues/{number}"
        try:
            entry = self._json(path)[0]
        except ForgeError as error:
            if "HTTP 404" in str(error) or "HTTP 410" in str(error):
                raise ForgeError(f"issue #{number} was not found. Check its number, and that gh may see it.") from None
            raise
        if entry.get("pull_request") is not None:
            raise ForgeError(f"#{number} is a pull request, and not an issue.")
        comments = [_comment(comment) for comment in self._list(f"{path}/comments")]
        return Issue(number, entry.get("html_url", ""), entry["title"], _comment(entry), comments)

    def open_pull(self, owner: str, branch: str) -> Pull | None:
        pulls = self._list(f"{REPO}/pulls?state=open&head={quote(f'{owner}:{branch}', safe='')}")
        return _pull(pulls[0]) if pulls else None

    def create_pull(self, head: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": head, "base": self.default_branch, "title": title, "body": body}
        try:
            return _pull(self._send("POST", f"{REPO}/pulls", {**fields, "draft": draft}))
        except ForgeError as error:
            if not draft or "draft pull requests are not supported" not in str(error).lower():
                raise
        return _pull(self._send("POST", f"{REPO}/pulls", fields))

    def set_body(self, pull: Pull, body: str) -> None:
        self._send("PATCH", f"{REPO}/pulls/{pull.number}", {"body": body})

    def set_draft(self, pull: Pull, draft: bool) -> None:
        """REST cannot do this."""
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        self._graphql(
            f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}",
            id=pull.node_id,
        )

    def failed_jobs(self, commit: str) -> list[Job]:
        """Actions and other apps report check runs. Older services report statuses."""
        jobs = []
        for run in self._list(f"{REPO}/commits/{commit}/check-runs", "check_runs"):
            if run.get("conclusion") in _FAILED:
                output = run.get("output") or {}
                summary = "\n".join(output.get(part) or "" for part in ("title", "summary", "text")).strip()
                is_of_actions = (run.get("app") or {}).get("slug", "github-actions") == "github-actions"
                jobs.append(Job(str(run["id"]), run["name"], summary, is_of_actions))
        try:
            statuses = self._list(f"{REPO}/commits/{commit}/status", "statuses")
        except ForgeError:  # A token may have leave to read only the check runs.
            statuses = []
        for status in statuses:
            if status["state"] in _FAILED:
                jobs.append(Job(str(status["id"]), status["context"], status.get("description") or "", has_a_log=False))
        return jobs

    def log(self, job: Job) -> str:
        """A new gh refuses a log that has colour codes unless it is given a flag, which an old one does not know."""
        path = f"{REPO}/actions/jobs/{job.id}/logs"
        try:
            return self._gh(path, "--allow-escape-sequences")
        except ForgeError as error:
            if "unknown flag" not in str(error):
                raise
        return self._gh(path)

    def threads(self, pull: Pull) -> list[Thread]:
        """REST does not say whether a thread is resolved."""
        owner, _, name = self.name.partition("/")
        found = []
        cursor = None
        for _ in range(MAX_PAGES_OF_THREADS):
            data = self._graphql(_THREADS, owner=owner, name=name, n=pull.number, endCursor=cursor)
            page = data["repository"]["pullRequest"]["reviewThreads"]
            for node in page["nodes"]:
                comments = [_comment(comment) for comment in node["comments"]["nodes"]]
                found.append(Thread(node["id"], node["isResolved"], node.get("path") or "", node.get("line"), comments))
            if not page["pageInfo"]["hasNextPage"]:
                break
            cursor = page["pageInfo"]["endCursor"]
        return found

    def reply(self, thread: Thread, body: str) -> None:
        self._graphql(_REPLY, id=thread.id, body=body)
