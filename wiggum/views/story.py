"""A task's story, as passages that `wiggum show` prints and the page sets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from wiggum.agents import tags
from wiggum.reporting.chapters import Chapter
from wiggum.reporting.commits import Change
from wiggum.runs import events, proof
from wiggum.runs.state import total_cost
from wiggum.system import clock, files
from wiggum.system.output import one_line
from wiggum.views import lines, style
from wiggum.views.lines import Line

MAX_TOOLS_LISTED = 40  # for one call

Tone = Literal["heading", "plain", "quiet", "good", "bad"]
_COLOURS: dict[Tone, str] = {
    "heading": style.BOLD,
    "plain": "",
    "quiet": style.DIM,
    "good": style.GREEN,
    "bad": style.RED,
}
_DIFF_COLOURS = {"added": style.GREEN, "removed": style.RED, "file": style.BOLD, "hunk": style.DIM, "same": ""}
_ASKED_TO = {
    "fix": "Asked for a fix, the agent",
    "merge": "Asked to mend the merge, the agent",
    "review": "The reviewer",
}


class Passage(NamedTuple):
    tone: Tone
    text: str
    quotation: str = ""  # someone else's words, or a command's output


def passages(chapters: list[Chapter]) -> list[Passage]:
    found = []
    attempts = 0
    for chapter in chapters:
        first = chapter.events[0]
        when = clock.stamp(first["t"])
        if first["type"] == "iteration":
            attempts += 1
            found.append(Passage("heading", style.dotted(f"Attempt {attempts}", when, *_figures(chapter))))
            found += _attempt(chapter)
        elif first["type"] == "undone":
            commit = f"commit {style.short_sha(first['sha'])}" if first["sha"] else ""
            found.append(Passage("heading", style.dotted("Undone", when, commit), first["text"]))
        else:
            found.append(Passage("heading", style.dotted("Ticked outside an attempt of its own", when)))
    return found


def _figures(chapter: Chapter) -> list[str]:
    calls = [event for event in chapter.events if event["type"] == "called"]
    last = chapter.events[-1]
    result = last["result"] if last["type"] == "attempt" else "unfinished"
    spent = style.spending(total_cost(call["cost"] for call in calls), sum(call["tokens"] for call in calls))
    return [result, clock.span(last["t"] - chapter.events[0]["t"]), spent]


def _attempt(chapter: Chapter) -> Iterator[Passage]:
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
            yield Passage("plain", "It was given your note:", event["text"])
        else:
            yield from _about_the_proof(event)
            yield from _about_the_landing(event)
    if tools:
        yield _tools("So far, the agent", tools)


def _tools(who: str, tools: list[str]) -> Passage:
    listing = tools[:MAX_TOOLS_LISTED]
    if len(tools) > MAX_TOOLS_LISTED:
        listing.append(f"and {len(tools) - MAX_TOOLS_LISTED} more")
    return Passage("quiet", f"{who} used {len(tools)} tool(s):", "\n".join(listing))


def _call(call: events.Called, tools: list[str], transcript: str) -> Iterator[Passage]:
    who = _ASKED_TO.get(call["phase"], "The agent")
    if tools:
        yield _tools(who, tools)
    if call["denied"]:
        yield Passage("bad", "It was refused:", "\n".join(call["denied"]))
    if call["error"]:
        yield Passage("bad", "The call failed:", call["error"])
    elif call["phase"] == "review":
        return
    elif "text" in call:
        words = tags.readable(call["text"])
        yield Passage("plain", f"{who} said:" if words else f"{who} gave no account.", words)
    else:  # The first release stored no replies.
        yield Passage("quiet", f"What it said is in {files.shown(transcript)}")


def _about_the_proof(event: events.StoredEvent) -> Iterator[Passage]:
    if event["type"] == "checked" and event["ok"]:
        yield Passage("good", f"Passed: {event['command']}")
    elif event["type"] == "checked":
        yield Passage("bad", f"Failed: {event['command']}", event["output"])
    elif event["type"] == "probed":
        yield Passage("quiet", lines.of(event)[0].text)
    elif event["type"] == "challenged":
        yield Passage("bad", "Put to the agent:", "\n".join(event["findings"]))
    elif event["type"] == "reviewed":
        tone: Tone = "good" if event["verdict"] == "pass" else "bad"
        yield Passage(tone, lines.of(event)[0].text, tags.readable(event["text"]))
    elif event["type"] == "found":
        what = proof.headline({**proof.described(event), "task": ""})
        label = "Concern" if event["concern"] else "For the reviewer"
        yield Passage("bad" if event["concern"] else "plain", f"{label}: {what}", proof.details(event))
    elif event["type"] == "graded":
        yield Passage("good", f"Grade: {event['grade']}" + ("" if event["finished"] else " (for a part)"))


def _about_the_landing(event: events.StoredEvent) -> Iterator[Passage]:
    if event["type"] in ("guard", "gave-up", "reopened", "retracted", "aside"):
        yield from (Passage("bad", line.text) for line in lines.of(event)[-1:])
    elif event["type"] == "refused":
        yield Passage("bad", "A git hook refused the commit:", event["output"])
    elif event["type"] in ("commit", "wait", "loop"):
        yield from (Passage("plain", line.text) for line in lines.of(event))


def diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind. The lines that only repeat a file's name are left out."""
    in_header = False
    for line in diff.rstrip("\n").split("\n"):
        if line.startswith("diff --git "):
            in_header = True
            yield "file", line
        elif line.startswith("@@"):
            in_header = False
            yield "hunk", line
        elif not in_header:
            yield {"+": "added", "-": "removed"}.get(line[:1], "same"), line
        elif not line.startswith(("index ", "--- ", "+++ ")):
            yield "hunk", line


def text(title: str, facts: str, story: list[Passage], changes: list[Change], needs: list[events.Need]) -> list[Line]:
    shown = [Line(f"Task: {one_line(title, 2000)}", style.BOLD), Line(facts), *lines.needs_you(needs)]
    for passage in story:
        if passage.tone == "heading":
            shown.append(Line(""))
        shown.append(Line(passage.text, _COLOURS[passage.tone]))
        shown += lines.quoted(passage.quotation, colour=style.DIM if passage.tone == "quiet" else "")
    for change in changes:
        title, _, message = change.title.partition("\n")
        shown += [Line(""), Line(title, style.BOLD), *lines.quoted(message.strip(), colour="")]
        if change.diff:
            shown += [Line(line, _DIFF_COLOURS[kind]) for kind, line in diff_lines(change.diff)]
    return shown
