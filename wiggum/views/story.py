"""A task's story, which `wiggum show` prints and the page sets."""

from __future__ import annotations

from collections.abc import Iterator

from wiggum.agents import tags
from wiggum.reporting.account import Account
from wiggum.reporting.chapters import Chapter
from wiggum.reporting.commits import TaskCommits
from wiggum.reporting.history import History
from wiggum.runs import events, proof
from wiggum.system import clock, files
from wiggum.views import lines, report, style
from wiggum.views.document import Diff, Paragraph, Section, Tone

MAX_TOOLS_LISTED = 40  # for one call

_ASKED_TO = {
    "fix": "Asked for a fix, the agent",
    "merge": "Asked to mend the merge, the agent",
    "review": "The reviewer",
}


def sections(history: History, key: str, commits: TaskCommits | None) -> Iterator[Section]:
    """One for each chapter, and then one for each diff."""
    attempts = 0
    for chapter in history.story(key):
        attempts += chapter.has("iteration")
        yield Section(_heading(chapter, attempts), list(_paragraphs(chapter)))
    for change in commits.diffs(key) if commits else ():
        title, _, message = change.title.partition("\n")
        yield Section(title, [Paragraph("", quotation=message.strip()), Diff(change.diff)])


def _heading(chapter: Chapter, attempts: int) -> str:
    first = chapter.events[0]
    when = clock.stamp(first["t"])
    if first["type"] == "iteration":
        account = Account.of(chapter.key, chapter.task, [chapter])
        figures = (account.result, clock.span(account.seconds), report.spent(account))
        return style.dotted(f"Attempt {attempts}", when, *figures)
    if first["type"] == "undone":
        return style.dotted("Undone", when, first["sha"] and f"commit {style.short_sha(first['sha'])}")
    return style.dotted("Ticked outside an attempt of its own" if chapter.has("delivered") else "Judged", when)


def _paragraphs(chapter: Chapter) -> Iterator[Paragraph]:
    tools: list[str] = []
    notes: set[str] = set()
    transcript = ""
    for event in chapter.events:
        if event["type"] == "call":
            transcript = event["transcript"]
        elif event["type"] == "tool":
            tools.append(event["text"])
        elif event["type"] == "called":
            yield from _call(event, tools, transcript)
            tools = []
        elif event["type"] == "noted" and event["text"] not in notes:
            notes.add(event["text"])
            yield Paragraph("It was given your note:", quotation=event["text"])
        elif event["type"] == "undone":
            yield Paragraph("", quotation=event["text"])
        else:
            yield from _about_the_proof(event)
            yield from _about_the_landing(event)
    if tools:
        yield _tools("So far, the agent", tools)


def _tools(who: str, tools: list[str]) -> Paragraph:
    listing = tools[:MAX_TOOLS_LISTED]
    if len(tools) > MAX_TOOLS_LISTED:
        listing.append(f"and {len(tools) - MAX_TOOLS_LISTED} more")
    return Paragraph(f"{who} used {len(tools)} tool(s):", "quiet", "\n".join(listing))


def _call(call: events.Called, tools: list[str], transcript: str) -> Iterator[Paragraph]:
    who = _ASKED_TO.get(call["phase"], "The agent")
    if tools:
        yield _tools(who, tools)
    if call["denied"]:
        yield Paragraph("It was refused:", "bad", "\n".join(call["denied"]))
    if call["error"]:
        yield Paragraph("The call failed:", "bad", call["error"])
    elif call["phase"] == "review":
        return
    elif tags.readable(call["text"]):
        yield Paragraph(f"{who} said:", quotation=tags.readable(call["text"]))
    else:
        yield Paragraph(f"{who} left no account here. See {files.shown(transcript)}", "quiet")


def _about_the_proof(event: events.StoredEvent) -> Iterator[Paragraph]:
    if event["type"] == "checked" and event["ok"]:
        yield Paragraph(f"Passed: {event['command']}", "good")
    elif event["type"] == "checked":
        yield Paragraph(f"Failed: {event['command']}", "bad", event["output"])
    elif event["type"] == "probed":
        yield Paragraph(lines.of(event)[0].text, "quiet")
    elif event["type"] == "challenged":
        yield Paragraph("Put to the agent:", "bad", "\n".join(event["findings"]))
    elif event["type"] == "reviewed":
        tone: Tone = "good" if event["verdict"] == "pass" else "bad"
        yield Paragraph(lines.of(event)[0].text, tone, tags.readable(event["text"]))
    elif event["type"] == "found":
        what = proof.headline({**proof.described(event), "task": ""})
        label = "Concern" if event["concern"] else "For the reviewer"
        yield Paragraph(f"{label}: {what}", "bad" if event["concern"] else "plain", proof.details(event))
    elif event["type"] == "graded":
        grade = f"{event['grade']} {event.get('why', '')}".strip()
        yield Paragraph(f"Grade: {grade}" + ("" if event["finished"] else " (for a part)"), "good")


def _about_the_landing(event: events.StoredEvent) -> Iterator[Paragraph]:
    if event["type"] in ("guard", "gave-up", "reopened", "retracted", "aside"):
        yield from (Paragraph(line.text, "bad") for line in lines.of(event)[-1:])
    elif event["type"] == "refused":
        yield Paragraph("A git hook refused the commit:", "bad", event["output"])
    elif event["type"] in ("commit", "wait", "loop"):
        yield from (Paragraph(line.text) for line in lines.of(event))
