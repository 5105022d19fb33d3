"""What the events of a journal add up to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from wiggum.runs import events

MAX_JOBS = 100
LOOP_KEY = ""  # A loop has no tasks, so its setback and its grade go by this.


class LastSession(TypedDict):
    """The latest session of an agent that a run could resume."""

    agent: str
    session: str
    cwd: str
    spent: Sequence[Any]  # by the whole session so far: tokens, cost


class OldTest(TypedDict):
    """A test that the plan's tasks have changed, and the version of it that the verdict runs."""

    source: str  # the commit that has that version
    red: list[str]  # the steps that were red there
    pinned: bool  # A task has done more than add to it, so `source` no longer moves.
    left_as: str  # the digest of its text after the last task that changed it


class Setback(TypedDict):
    """Why a task is still open."""

    task: str
    result: str  # of the last attempt that came to an end, or "undone"; empty if there is none
    why: str
    lesson: str
    words: str  # the agent's last message in that attempt
    at: float  # when that attempt ended
    cut_short: bool  # A later attempt has begun, and has not come to an end.


_NO_SETBACK = Setback(task="", result="", why="", lesson="", words="", at=0, cut_short=False)


class State:
    """Checkpoints and `carried` events store the attributes by name, so none may be renamed."""

    def __init__(self) -> None:
        self._forget_run()
        self.damaged = 0  # lines that could not be read
        self.schedule: events.Scheduled | None = None
        # The plan keeps the rest from one run to the next.
        self.own: dict[str, events.Own] = {}  # by checkout: the uncommitted paths that are the plan's
        self.copy_holder = ""  # where the latest run had its copy
        self.green: list[str] = []  # checks that have passed, and so are never excused
        self.settled: list[str] = []  # the Check: lines that held when the plan was last complete
        self.aside: dict[str, events.Aside] = {}  # by task: work that waits on a branch
        self.jobs: list[str] = []  # the marks of detached jobs
        self.session: LastSession | None = None
        self.grades: dict[str, events.Graded] = {}  # by task
        self.concerns: dict[str, events.Found] = {}  # by id, accepted or not
        self.withdrawn: list[str] = []  # the ids of those that are gone, which a commit may still have
        self.setbacks: dict[str, Setback] = {}  # by task
        self.outline: dict[str, str] = {}
        self.outlines = 0  # how many there have been
        self.lifetimes: dict[str, Sequence[int]] = {}  # by task: the first and last outline that it was seen under
        self.plan_moved_to = ""
        self.last_keys: dict[str, str] = {}  # by worker: the task of its latest attempt
        self._forget_origin()

    def _forget_origin(self) -> None:
        self.origin: events.Origin | None = None
        self.graded_since_origin = False
        self.landed_tree = ""  # only with --no-commit
        self.changed_tests: dict[str, OldTest] = {}  # by path
        self.touched: list[str] | None = None  # the paths that a loop's work has changed, once that is known
        self.sighted: list[str] = []  # the steps that went red when the copy's code was swapped or garbled

    def _forget_run(self) -> None:
        self.start: events.Start | None = None
        self.start_offset = 0
        self.end: events.End | None = None
        self.branch: events.Branch | None = None
        self.phase = ""
        self.iteration = 0
        self.counts: events.Tally = []
        self.tasks: dict[str, str] = {}  # by worker
        self.waits: dict[str, events.Wait] = {}  # by worker
        self.last_words: dict[str, str] = {}  # by worker
        self.last_errors: dict[str, str | None] = {}  # by worker: that of its latest call
        self.blocked = False
        self.swaps_stopped = False
        self.remarks: list[str] = []
        self.tokens = 0
        self.cost: float | None = None
        self.active_at = 0.0

    @property
    def run_id(self) -> str | None:
        """The id of the latest run that started."""
        return self.start["run"] if self.start else None

    @property
    def is_of_a_plan(self) -> bool:
        """Where no run has started, there is no loop either."""
        return self.start is None or self.start["kind"] == "execute"

    @property
    def is_held(self) -> bool:
        """Whether the latest run finished its work, and only concerns have kept that from being complete."""
        return self.end is not None and "once_accepted" in self.end

    @property
    def launch(self) -> events.Scheduled | events.Start | None:
        """How the latest run was launched, whether it has started or still waits for its time."""
        return self.schedule or self.start

    def copy(self) -> State:
        """A snapshot that later events leave alone. They change dicts in place, but never a list."""
        snapshot = State()
        for name, value in vars(self).items():
            setattr(snapshot, name, value.copy() if isinstance(value, dict) else value)
        return snapshot

    def apply(self, event: events.Event, offset: int) -> None:
        """Add an event whose line begins at `offset` in the journal."""
        self._track_run(event, offset)
        self._track_outline(event)
        self._track_setbacks(event)
        self._track_activity(event)
        self._track_kept_work(event)
        self._track_proof(event)
        self.counts = _counts_in(event) or self.counts
        self.active_at = event["t"]

    def _track_run(self, event: events.Event, offset: int) -> None:
        if event["type"] == "start":
            self._begin_run(event, offset)
        elif event["type"] == "end":
            self._end_run(event)
        elif event["type"] == "completed" and self.end:
            self._end_run(as_complete(self.end))
        elif event["type"] == "undone" and self.end:
            self.end = self.end.copy()
            self.end.pop("once_accepted", None)
        elif event["type"] == "scheduled":
            self.schedule = event
        elif event["type"] == "cancelled":
            self.schedule = None
        elif event["type"] == "carried":
            vars(self).update(event["state"])
        elif event["type"] == "branch":
            self.branch = event

    def _begin_run(self, start: events.Start, offset: int) -> None:
        self._forget_run()
        self.start = start
        self.start_offset = offset
        self.schedule = None
        if start.get("fresh"):
            self.green = []
            self.grades = {}
            self.concerns = {}
            self.setbacks = {}
            self._forget_origin()

    def _end_run(self, end: events.End) -> None:
        self.end = end
        self.tasks = {}
        self.waits = {}
        if "settled" in end:
            self.settled = end["settled"]
        if end["status"] == "complete" and not end.get("partial"):
            self.setbacks = {}
            self._forget_origin()

    def _track_outline(self, event: events.Event) -> None:
        keys: Iterable[str] = ()
        if event["type"] == "outline":
            self.outline = event["tasks"]
            self.outlines += 1
            keys = self.outline
            if event["is_new"]:
                self.setbacks = {}
                self.lifetimes = {}
        elif event["type"] == "iteration" and not event.get("loop"):  # The agent may have added the task.
            keys = [event["key"]]
        for key in keys:
            first, _ = self.lifetimes.get(key, (self.outlines, 0))
            self.lifetimes[key] = (first, self.outlines)

    def _track_setbacks(self, event: events.Event) -> None:
        worker = event.get("worker", "")
        key = self.last_keys.get(worker, LOOP_KEY)
        if event["type"] == "iteration":
            key = LOOP_KEY if event.get("loop") else event["key"]
            self.last_keys[worker] = key
            self.last_words[worker] = ""
            self.setbacks[key] = {**self.setbacks.get(key, _NO_SETBACK), "task": event["task"], "cut_short": True}
        elif event["type"] == "called":
            self.last_errors[worker] = event["error"]
            if event["text"] and event["phase"] != "review":
                self.last_words[worker] = event["text"]
        elif event["type"] == "attempt":
            self._end_attempt(key, event, self.last_words.pop(worker, ""))
        elif event["type"] == "blocked" and key in self.setbacks:
            result = "failed" if self.last_errors.get(worker) else "blocked"  # A call that failed asks no question.
            self.setbacks[key] = {**self.setbacks[key], "result": result, "why": event["reason"]}
        elif event["type"] == "lesson":
            known = self.setbacks.get(event["key"], _NO_SETBACK)
            self.setbacks[event["key"]] = {**known, "task": event["task"], "why": event["why"], "lesson": event["text"]}
        elif event["type"] == "undone":
            self.setbacks[event["key"]] = {**_NO_SETBACK, "task": event["task"], "result": "undone"}

    def _end_attempt(self, key: str, attempt: events.Attempt, words: str) -> None:
        begun = self.setbacks.pop(key, None)
        result = attempt["result"]
        if begun and result != "done":
            self.setbacks[key] = {
                **_NO_SETBACK,
                "task": begun["task"],
                "result": result,
                "words": words,
                "at": attempt["t"],
            }

    def _track_activity(self, event: events.Event) -> None:
        worker = event.get("worker", "")
        if event["type"] == "iteration":
            self.iteration = event["number"]
            self.tasks[worker] = event["task"]
        elif event["type"] == "attempt":
            self.tasks.pop(worker, None)
            self.blocked = not event["progress"]
        elif event["type"] == "call" or event["type"] == "phase":
            self.phase = event["phase"]
        elif event["type"] == "verify":
            self.phase = "verify"
        elif event["type"] == "called":
            self._count_call(event)
        elif event["type"] == "wait":
            self.waits[worker] = event
        elif event["type"] == "woke":
            self.waits.pop(worker, None)

    def _count_call(self, call: events.Called) -> None:
        self.tokens += call["tokens"]
        self.cost = total_cost([self.cost, call["cost"]])
        if call["session"] and call["phase"] != "review":
            self.session = LastSession(
                agent=call["agent"], session=call["session"], cwd=call["cwd"], spent=call["spent"]
            )

    def _track_kept_work(self, event: events.Event) -> None:
        if event["type"] == "own":
            self.own[event["checkout"]] = event
        elif event["type"] == "copied":
            self.copy_holder = event["holder"]
        elif event["type"] == "green":
            self.green = [*self.green, *event["commands"]]
        elif event["type"] == "unsettled":
            reopened = set(event["stamps"])
            self.settled = [stamp for stamp in self.settled if stamp not in reopened]
        elif event["type"] == "remark":
            self.remarks = [*self.remarks, event["text"]]
        elif event["type"] == "aside":
            self.aside[event["key"]] = event
        elif event["type"] == "reclaimed":
            self.aside.pop(event["key"], None)
        elif event["type"] == "moved":
            self.plan_moved_to = event["path"]
        elif event["type"] == "job":
            self.jobs = [*self.jobs, event["mark"]][-MAX_JOBS:]

    def _track_proof(self, event: events.Event) -> None:
        if event["type"] == "origin":
            self._forget_origin()
            self.origin = event
            self.landed_tree = event["tree"]
        elif event["type"] == "kept":
            self.landed_tree = event["tree"]
        elif event["type"] == "touched":
            self.touched = [*(self.touched or ()), *event["paths"]]
        elif event["type"] == "probed" and event["tree"] in ("no-code", "broken", "garbled") and event["code"]:
            self.sighted = list({*self.sighted, event["command"]})
        elif event["type"] == "spoiled":
            self.swaps_stopped = True
        elif event["type"] == "graded":
            self.grades[event["key"]] = event
            self.graded_since_origin = True
        elif event["type"] == "ungraded":
            for key in event["keys"]:
                self.grades.pop(key, None)
        elif event["type"] == "found" and event["concern"]:
            self.concerns[event["id"]] = event
        elif event["type"] == "inherited":
            self.grades.update({graded["key"]: graded for graded in event["grades"]})
            self.concerns = {concern["id"]: concern for concern in event["concerns"]} | self.concerns
        elif event["type"] == "withdrawn":
            self.withdrawn = list(dict.fromkeys([*self.withdrawn, *event["ids"]]))
            for concern in event["ids"]:
                self.concerns.pop(concern, None)
        elif event["type"] == "tests-changed":
            self._track_changed_tests(event)

    def _track_changed_tests(self, event: events.TestsChanged) -> None:
        known = self.changed_tests
        for test in event["tests"]:
            path = test["path"]
            if path in known and known[path]["left_as"] == test["old"]:
                known[path] = {**known[path], "left_as": test["new"]}
            else:  # No task has changed it yet, or the user has changed it since.
                known[path] = OldTest(source=event["before"], red=event["red"], pinned=False, left_as=test["new"])

        newly_altered = {
            test["path"] for test in event["tests"] if test["altered"] and not known[test["path"]]["pinned"]
        }
        for path, old in known.items():
            if newly_altered and not old["pinned"]:  # The altered tests may need the helpers that were added so far.
                known[path] = {**old, "source": event["before"], "red": event["red"], "pinned": path in newly_altered}

        if event["reported_at"]:
            moved_away = [path for path, old in known.items() if not old["left_as"]]  # They would fail in the same way.
            for path in [*moved_away, *(test["path"] for test in event["tests"])]:
                known[path] = {**known[path], "source": event["reported_at"], "pinned": True}


def as_complete(held: events.End) -> events.End:
    """The ending of a run that only concerns held back, once they are accepted."""
    end = held.copy()
    completion = end.pop("once_accepted")
    end.update({"status": "complete", "reason": "", "advice": "", "needs_you": [], "concerns": []})
    end["verified"] = completion["verified"]
    if completion["settled"] is not None:
        end["settled"] = completion["settled"]
    return end


def total_cost(costs: Iterable[float | None]) -> float | None:
    """It is None if no agent reported one."""
    known = [cost for cost in costs if cost is not None]
    return sum(known) if known else None


def total_usage(parts: Sequence[events.Usage]) -> events.Usage:
    return events.Usage(
        runs=sum(part["runs"] for part in parts),
        calls=sum(part["calls"] for part in parts),
        tokens=sum(part["tokens"] for part in parts),
        cost=total_cost(part["cost"] for part in parts),
    )


def usage_in(stream: Iterable[events.StoredEvent]) -> events.Usage:
    """The runs and calls among these events, with those of any journal that they replaced."""
    parts = []
    for event in stream:
        if event["type"] == "start":
            parts.append(events.Usage(runs=1, calls=0, tokens=0, cost=None))
        elif event["type"] == "called":
            parts.append(events.Usage(runs=0, calls=1, tokens=event["tokens"], cost=event["cost"]))
        elif event["type"] == "carried" and "usage" in event:
            parts.append(event["usage"])
    return total_usage(parts)


def _counts_in(event: events.Event) -> events.Tally | None:
    if event["type"] == "iteration" or event["type"] == "stall" or event["type"] == "landed":
        return event["counts"]
    if event["type"] == "phase" or event["type"] == "attempt" or event["type"] == "end":
        return event.get("counts")
    return None
