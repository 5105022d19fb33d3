"""What people have written on a pull request: threads on its lines, reviews, and plain comments."""

from __future__ import annotations

from typing import NamedTuple

from wiggum.forge.repository import Comment, Forge, Pull

MAX_PAGES_OF_THREADS = 100
UNSUBMITTED = "PENDING"  # Only its author can see such a review, or its comments.

_THREADS = """
query($owner: String!, $name: String!, $n: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $n) {
    reviewThreads(first: 100, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved path startLine line comments(first: 100) {
        nodes { id author { login } authorAssociation body state viewerDidAuthor createdAt lastEditedAt }
      } }
    }
  } }
}"""
_REPLY = """
mutation($id: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { clientMutationId }
}"""


class Thread(NamedTuple):
    id: str
    is_resolved: bool
    path: str
    first_line: int | None  # of a range
    line: int | None
    comments: list[Comment]


class Review(NamedTuple):
    state: str  # such as "APPROVED" or "CHANGES_REQUESTED"
    summary: Comment


def threads(forge: Forge, pull: Pull) -> list[Thread]:
    """REST does not say whether a thread is resolved."""
    owner, _, name = forge.name.partition("/")
    found = []
    cursor = None
    for _ in range(MAX_PAGES_OF_THREADS):
        data = forge.api.graphql(_THREADS, owner=owner, name=name, n=pull.number, endCursor=cursor)
        page = data["repository"]["pullRequest"]["reviewThreads"]
        for node in page["nodes"]:
            said = [forge.comment(each) for each in node["comments"]["nodes"] if each.get("state") != UNSUBMITTED]
            path = node.get("path") or ""
            found.append(Thread(node["id"], node["isResolved"], path, node.get("startLine"), node.get("line"), said))
        if not page["pageInfo"]["hasNextPage"]:
            break
        cursor = page["pageInfo"]["endCursor"]
    return found


def reviews(forge: Forge, pull: Pull) -> list[Review]:
    """Oldest first."""
    entries = forge.api.all_of(f"{forge.path}/pulls/{pull.number}/reviews")
    return [Review(entry["state"], forge.comment(entry)) for entry in entries]


def comments(forge: Forge, pull: Pull) -> list[Comment]:
    return [forge.comment(entry) for entry in forge.api.all_of(f"{forge.path}/issues/{pull.number}/comments")]


def reply_in(forge: Forge, thread_id: str, body: str) -> None:
    forge.api.graphql(_REPLY, id=thread_id, body=body)


def add_comment(forge: Forge, pull: Pull, body: str) -> None:
    forge.api.send("POST", f"{forge.path}/issues/{pull.number}/comments", {"body": body})
