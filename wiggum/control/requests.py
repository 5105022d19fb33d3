"""What a pull request's reviewers have asked for, and wiggum's replies to them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.forge import reviews
from wiggum.forge.repository import Comment, Forge, Pull
from wiggum.forge.reviews import Review, Thread
from wiggum.plan import feedback
from wiggum.plan.task import Task
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.system import secrets
from wiggum.views import markdown
from wiggum.views.document import Paragraph

_CHANGE = "wiggum's change for this is in"
_REPLIED = re.compile(r"(?m)^<!-- wiggum: replied(?: to (?P<mark>\S+))? -->")


class Request(NamedTuple):
    mark: str  # Its task in the plan has this, and so does our reply.
    subject: str  # such as "the review of a.txt, line 3"
    said: list[Comment]
    thread_id: str = ""


class Conversation:
    def __init__(self, forge: Forge, pull: Pull) -> None:
        self._forge = forge
        self._pull = pull
        threads = reviews.threads(forge, pull)
        self._threads = [thread._replace(comments=self._with_true_marks(thread.comments)) for thread in threads]
        self._reviews = reviews.reviews(forge, pull)
        self._comments = self._with_true_marks(reviews.comments(forge, pull))
        self._open_threads = [thread for thread in self._threads if not thread.is_resolved]
        self._standing_reviews = _standing(self._reviews)
        self.requests = [*self._of_reviews(), *self._of_threads(), *self._of_comments()]
        self._replies = {mark: comment.body for comment in self._comments for mark in _REPLIED.findall(comment.body)}
        for thread in self._threads:
            first = feedback.mark(feedback.THREAD, thread.id)
            for comment in thread.comments:
                self._replies.update({mark or first: comment.body for mark in _REPLIED.findall(comment.body)})

    def _with_true_marks(self, comments: list[Comment]) -> list[Comment]:
        """Anyone can type the mark of a reply."""
        return [
            each
            if each.is_trusted or each.may_be_ours or each.author == self._pull.author
            else each._replace(body=_REPLIED.sub("", each.body))
            for each in comments
        ]

    @property
    def unanswered(self) -> list[Request]:
        return [request for request in self.requests if request.mark not in self._replies]

    @property
    def strangers(self) -> list[str]:
        """The author of each comment that is left out."""
        said = [comment for thread in self._open_threads for comment in thread.comments]
        said += [*(review.summary for review in self._standing_reviews), *self._comments]
        quoted = {comment for request in self.requests for comment in request.said}
        untrusted = [each for each in said if each.body and not each.is_trusted and not _is_ours(each)]
        return [each.author for each in untrusted if each not in quoted]

    @property
    def objectors(self) -> set[str]:
        """Those who have requested changes, and have not approved since."""
        return {review.summary.author for review in self._standing_reviews if review.state == "CHANGES_REQUESTED"}

    @property
    def silent_objectors(self) -> set[str]:
        """Those of them who have not said what to change, and whose word counts."""
        summaries = [review.summary for review in self._standing_reviews]
        heard = {comment.author for thread in self._threads for comment in thread.comments}
        heard.update(comment.author for comment in (*summaries, *self._comments) if comment.body.strip())
        return self.objectors.intersection(each.author for each in summaries if each.is_trusted) - heard

    def _of_reviews(self) -> Iterator[Request]:
        for review in self._standing_reviews:
            summary = review.summary
            if _asks(summary):
                kind = feedback.REVIEW if review.state == "CHANGES_REQUESTED" else feedback.COMMENT
                subject = f"the review by {feedback.name(summary.author)}"
                yield Request(feedback.mark(kind, f"review/{summary.id}"), subject, [summary])

    def _of_threads(self) -> Iterator[Request]:
        for thread in self._open_threads:
            if any(map(_asks, thread.comments)):
                subject = f"the review of {_place_of(thread)}"
                yield Request(_mark_of(thread), subject, _with_what_they_answer(thread.comments), thread.id)

    def _of_comments(self) -> Iterator[Request]:
        """Plain comments have no threads. So one is taken to answer the last of whoever it mentions."""
        last_of_strangers: dict[str, Comment] = {}
        for comment in self._comments:
            if _asks(comment):
                names = set(re.findall(r"@([\w-]+)", comment.body.lower()))
                answered = [each for name, each in last_of_strangers.items() if name in names]
                said = [*(each for each in answered if _was_as_now(each, comment)), comment]
                subject = f"the comment by {feedback.name(comment.author)}"
                yield Request(feedback.mark(feedback.COMMENT, comment.id), subject, said)
            elif not comment.is_trusted:
                last_of_strangers[comment.author.lower().removesuffix("[bot]")] = comment

    def reply(self, record: History, work: TaskCommits) -> None:
        """To each request whose task is finished. A reply in a thread would vanish into an unsubmitted review."""
        tasks = feedback.marks(record.plan)
        may_use_threads = not any(review.state == reviews.UNSUBMITTED for review in self._reviews)
        for request in self.requests:
            task = tasks.get(request.mark)
            if task is None or record.plan.is_open(task):
                continue
            if request.mark in self._replies and not _names_undone_work(self._replies[request.mark], work, task):
                continue
            body = f"{_outcome(record, work, task)}\n\n<!-- wiggum: replied to {request.mark} -->"
            if request.thread_id and may_use_threads:
                reviews.reply_in(self._forge, request.thread_id, body)
            else:
                reviews.add_comment(self._forge, self._pull, f"On {markdown.inert(request.subject)}: {body}")


def _is_ours(comment: Comment) -> bool:
    return bool(_REPLIED.search(comment.body))


def _asks(comment: Comment) -> bool:
    return comment.is_trusted and bool(comment.body.strip()) and not _is_ours(comment)


def _standing(all_reviews: Sequence[Review]) -> list[Review]:
    """An approval settles all that its author has said in reviews before."""
    standing: list[Review] = []
    for review in all_reviews:
        if review.state == "APPROVED":
            standing = [each for each in standing if each.summary.author != review.summary.author]
        elif review.state in ("CHANGES_REQUESTED", "COMMENTED"):
            standing.append(review)
    return standing


def _mark_of(thread: Thread) -> str:
    """Each further comment makes it a new request. After our reply, that may be no more than thanks."""
    asking = [number for number, comment in enumerate(thread.comments) if _asks(comment)]
    replies = [_REPLIED.search(comment.body) for comment in thread.comments]
    if any(replies[: asking[-1]]):
        return feedback.mark(feedback.COMMENT, f"{thread.id}/{len(asking)}")
    is_answered_whole = any(reply and not reply["mark"] for reply in replies)
    if len(asking) == 1 or is_answered_whole:
        return feedback.mark(feedback.THREAD, thread.id)
    return feedback.mark(feedback.THREAD, f"{thread.id}/{len(asking)}")


def _place_of(thread: Thread) -> str:
    place = feedback.name(thread.path[-60:]) or "the change"
    if thread.line and thread.first_line and thread.first_line != thread.line:
        return f"{place}, lines {thread.first_line} to {thread.line}"
    return f"{place}, line {thread.line}" if thread.line else place


def _with_what_they_answer(comments: Sequence[Comment]) -> list[Comment]:
    """A stranger's comment is quoted if a maintainer has answered it: it opens the thread, or comes just before."""
    kept = []
    for number, comment in enumerate(comments):
        followers = comments[1:] if number == 0 else comments[number + 1 : number + 2]
        if comment.is_trusted or any(_asks(later) and _was_as_now(comment, later) for later in followers):
            kept.append(comment)
    return kept


def _was_as_now(comment: Comment, answer: Comment) -> bool:
    """A stranger could change the words once a maintainer has agreed to them."""
    return comment.edited <= answer.written


def _names_undone_work(reply: str, work: TaskCommits, task: Task) -> bool:
    named = re.search(rf"{_CHANGE} (\w+)", reply.partition("\n")[0])
    return bool(named and named[1] in work.on_the_branch and named[1] not in work.of(task.key))


def _outcome(record: History, work: TaskCommits, task: Task) -> str:
    changes = list(filter(work.changes_code, work.of(task.key)))
    if changes and task.key not in record.plan.dropped:
        grade = f" Its grade is {work.grade(task.key)}." if work.grade(task.key) else ""
        return f"{_CHANGE} {changes[-1]}.{grade}"
    lead = "wiggum has not done this." if task.key in record.plan.dropped else "wiggum changed nothing for this."
    calls = [event for chapter in record.story(task.key) for event in chapter.events if event["type"] == "called"]
    words = [tags.readable(call["text"]) for call in calls if call["phase"] == "implement"]
    if not words or not words[-1]:
        return f"{lead} The agent gave no reason."
    return markdown.ForgeMarkdown().paragraph(Paragraph(f"{lead} The agent says:", quotation=secrets.mask(words[-1])))
