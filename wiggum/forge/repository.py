"""A repository on GitHub: who may write to it, its issues, and its pull requests."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from wiggum.forge.api import Api, ForgeError, Json
from wiggum.system.output import listed

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class Comment(NamedTuple):
    author: str
    is_trusted: bool
    body: str
    id: str
    written: str  # These two are times that sort as text.
    edited: str
    may_be_ours: bool  # GitHub says that this token wrote it, or else an app did, which this token may be.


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
    author: str
    body: str
    is_draft: bool
    head: str  # the commit
    base: str  # the branch
    is_mergeable: bool | None  # It is None while GitHub works that out. A list of pull requests does not say.
    is_clean: bool  # GitHub has found every check green.


def left_out_warning(authors: list[str]) -> str:
    return (
        f"left out {len(authors)} comment(s) by {listed(set(authors))}, who cannot write to the repository. "
        "To let someone in, set trust = LOGIN."
    )


def _pull(entry: Json) -> Pull:
    base = entry.get("base")
    return Pull(
        number=entry["number"],
        url=entry["html_url"],
        node_id=entry.get("node_id", ""),
        author=(entry.get("user") or {}).get("login", ""),
        body=(entry.get("body") or "").replace("\r\n", "\n"),
        is_draft=bool(entry.get("draft")),
        head=entry.get("head", {}).get("sha", ""),
        base=base["ref"] if isinstance(base, dict) else "",
        is_mergeable=entry.get("mergeable", True),
        is_clean=entry.get("mergeable_state") == "clean",
    )


def _account(login: str) -> str:
    """REST adds "[bot]" to an app's name, and GraphQL does not."""
    return login.lower().removeprefix("@").removesuffix("[bot]")


class Forge:
    def __init__(self, folder: str, trusted: Sequence[str] = ()) -> None:
        self.api = Api(folder)
        self._may_write: dict[str, bool | None] = {_account(login): True for login in trusted}

    @cached_property
    def _repository(self) -> Json:
        return self.api.get("repos/{owner}/{repo}")  # gh fills these in, from GH_REPO or the git remotes.

    @property
    def name(self) -> str:
        """As OWNER/REPO."""
        return str(self._repository["full_name"])

    @property
    def path(self) -> str:
        """It has today's name, since gh does not follow a rename when it writes."""
        return f"repos/{self.name}"

    @property
    def default_branch(self) -> str:
        return str(self._repository["default_branch"])

    def name_now(self, name: str) -> str:
        """Any repository's OWNER/REPO, which a remote may still have as it once was."""
        try:
            return self.name if name.lower() == self.name.lower() else self.api.get(f"repos/{name}")["full_name"]
        except ForgeError:
            return name

    def comment(self, entry: Json) -> Comment:
        """REST and GraphQL spell these differently. The author of either is null once the account is deleted."""
        login = (entry.get("user") or entry.get("author") or {}).get("login", "ghost")
        may_write = self._asked_whether_may_write(login)
        if may_write is None:
            may_write = (entry.get("author_association") or entry.get("authorAssociation")) in _INSIDERS
        return Comment(
            author=login,
            is_trusted=may_write,
            body=entry.get("body") or "",
            id=str(entry.get("id", "")),
            written=entry.get("created_at") or entry.get("createdAt") or "",
            edited=entry.get("updated_at") or entry.get("lastEditedAt") or "",
            may_be_ours=bool(entry.get("viewerDidAuthor")) or login.endswith("[bot]"),
        )

    def _asked_whether_may_write(self, login: str) -> bool | None:
        """GitHub tells that only to those who may write themselves, and never of an app."""
        account = _account(login)
        if account not in self._may_write:
            try:
                answer = self.api.get(f"{self.path}/collaborators/{quote(login, safe='')}/permission")
                self._may_write[account] = answer.get("permission") in ("admin", "maintain", "write")
            except ForgeError as error:
                if not error.is_a_refusal:
                    raise
                self._may_write[account] = None
        return self._may_write[account]

    def issue(self, number: int, repository: str = "") -> Issue:
        path = f"{f'repos/{repository}' if repository else self.path}/issues/{number}"
        try:
            entry = self.api.get(path)
        except ForgeError as error:
            if error.status in (404, 410):
                raise ForgeError(f"issue #{number} was not found. Check its number, and that gh may see it.") from None
            raise
        if entry.get("pull_request") is not None:
            raise ForgeError(f"#{number} is a pull request, and not an issue.")
        comments = [self.comment(comment) for comment in self.api.all_of(f"{path}/comments")]
        return Issue(number, entry.get("html_url", ""), entry["title"], self.comment(entry), comments)

    def open_pull(self, owner: str, branch: str) -> Pull | None:
        pulls = self.api.all_of(f"{self.path}/pulls?state=open&head={quote(f'{owner}:{branch}', safe='')}")
        return _pull(pulls[0]) if pulls else None

    def has_pulls_into(self, branch: str) -> bool:
        pulls = self.api.all_of(f"{self.path}/pulls?state=open&base={quote(branch, safe='')}")
        return any(_pull(pull).base == branch for pull in pulls)

    def in_full(self, pull: Pull) -> Pull | None:
        """As it is now, unless it has been closed or merged."""
        entry = self.api.get(f"{self.path}/pulls/{pull.number}")
        return None if entry.get("state") == "closed" else _pull(entry)

    def create_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": head, "base": base, "title": title, "body": body}
        try:
            return _pull(self.api.send("POST", f"{self.path}/pulls", {**fields, "draft": draft}))
        except ForgeError as error:
            if not draft or "draft pull requests are not supported" not in str(error).lower():
                raise
        return _pull(self.api.send("POST", f"{self.path}/pulls", fields))

    def set_body(self, pull: Pull, body: str) -> None:
        self.api.send("PATCH", f"{self.path}/pulls/{pull.number}", {"body": body})

    def set_draft(self, pull: Pull, draft: bool) -> None:
        """REST cannot do this."""
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        self.api.graphql(
            f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}",
            id=pull.node_id,
        )
