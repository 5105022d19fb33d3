"""A notification in words, for a phone or a chat."""

from __future__ import annotations

import os

from wiggum.agents import tags
from wiggum.runs import events
from wiggum.runs.state import State
from wiggum.system.output import in_quotes, listed, one_line, printable
from wiggum.views import lines, status, style

_NEEDS_SHOWN = 3
_WIDTH = 300


def not_run(event: events.Event, state: State) -> list[str]:
    """The plans that a chain leaves behind with this event."""
    if event["type"] == "chain":
        return event.get("not_run", [])
    if event["type"] != "end" or event["status"] == "complete" or state.start is None:
        return []
    passes_it_by = state.is_held and not state.start.get("strict")
    goes_on = passes_it_by or (state.start.get("independent") and event["status"] != "killed")
    return [] if goes_on else state.start.get("ahead", [])


def text(event: events.Event, state: State, subject: str) -> str:
    project = os.path.basename(state.start["cwd"]) if state.start else ""
    name = f"{os.path.basename(subject)} in {project}" if project else os.path.basename(subject)
    sentences = _sentences(event, state, name)
    spent = style.spending(state.cost, state.tokens)
    if spent:
        sentences.append(f"Spent: {spent}.")
    left = not_run(event, state)
    if left:
        sentences.append(f"The rest of the chain did not run: {listed(map(os.path.basename, left))}.")
    return printable("\n".join(sentences))


def _sentences(event: events.Event, state: State, name: str) -> list[str]:
    if event["type"] == "end":
        return _ending(event, name)
    if event["type"] == "blocked":
        setback = state.setbacks.get(state.last_keys.get(event.get("worker", ""), ""))
        question = tags.readable(setback["words"]) if setback else ""
        return [f"{name}: {in_quotes(event['task'])} is blocked.", one_line(question or event["reason"], 1500)]
    if event["type"] == "wait":
        return [f"{name}: {status.waiting(event)}."]
    if event["type"] == "chain":
        return [f"The chain has ended after {name}: {one_line(event.get('reason', ''), _WIDTH)}"]
    return []


def _ending(end: events.End, name: str) -> list[str]:
    counts = lines.counts_of(end.get("counts"))
    done = f"{counts.done}/{counts.total} done" if counts.total else ""
    sentences = [f"{name}: {style.dotted(end['status'], done, end.get('proof'))}"]
    if end["reason"]:
        sentences.append(f"Reason: {one_line(end['reason'], _WIDTH)}")
    if "pull_request" in end:
        sentences.append(f"Pull request: {end['pull_request']}")
    needs = end.get("needs_you", [])
    sentences += [f"Needs you: {one_line(need['what'], _WIDTH)}" for need in needs[:_NEEDS_SHOWN]]
    if len(needs) > _NEEDS_SHOWN:
        sentences.append(f"{len(needs) - _NEEDS_SHOWN} more need you. See: wiggum report")
    return sentences
