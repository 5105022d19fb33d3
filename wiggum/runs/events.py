"""Every kind of event, declared once. The journal stores them as JSON, with these names and keys.

Stored journals must open for ever. So rename nothing. A stored event that lacks a required field counts as damaged,
so have `upgrade.py` fill in a new field of an old event, or put that field in a `total=False` base.
"""

# There is no `from __future__ import annotations` here. It would have TypedDict compile every field at start-up.
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Optional, TypedDict, Union, get_args

Tally = Sequence[int]  # a plan's boxes: total, done, remaining, dropped
RunKind = Literal["execute", "ralph", "loop", "check", "docs", "plan", "explain", "run", "prove"]
Status = Literal["complete", "stalled", "incomplete", "killed", "failed"]
CallPhase = Literal[
    "sync", "implement", "fix", "merge", "review", "summary", "docs", "loop", "plan", "feedback", "explain", "run"
]
WaitReason = Literal["limit", "retry", "job", "turn", "slot", "pause", "git"]
Grade = Literal["proven", "passing", "unchecked"]
Tree = Literal[
    "before",
    "work",
    "no-code",
    "broken",
    "old-tests",
    "fresh",
    "fresh-helped",
    "fresh-start",
    "worktree",
    "yours",
    "earlier",
    "garbled",
]
AttemptResult = Literal["done", "progress", "no progress", "failed", "blocked"]


# These fields may hold anyone's words, so the recorder masks them. The others are paths, names and marks.
WORDS = (
    *("text", "output", "error", "reason", "advice", "remarks", "evidence", "what", "why", "detail"),
    *("task", "tasks", "command", "findings", "denied", "file", "needs_you", "concerns"),
)


class _Stamp(TypedDict, total=False):
    """The recorder adds these to every event."""

    t: float  # seconds since the epoch
    worker: str  # only in parallel work


# A run begins and ends.


class Launch(_Stamp, total=False):
    """How the run of a plan or loop was started."""

    subject: str  # the plan, or .ralph/NAME for a loop
    plan: str
    typed_in: str  # the folder in which the command was typed
    fresh: bool  # It has nothing to do with the last run in its place.
    flags: dict[str, Any]  # the settings that were typed
    link: Sequence[int]  # in a chain: this plan's number, and how many there are
    behind: list[str]
    ahead: list[str]
    queue: str
    independent: bool  # The chain goes on after a plan that does not complete.
    strict: bool  # It stops even at a plan that only waits for its concerns to be accepted.


class Scheduled(Launch):
    type: Literal["scheduled"]
    run: str
    at: float
    cwd: str
    pid: int
    birth: str


class Cancelled(_Stamp):
    type: Literal["cancelled"]


class Start(Launch):
    type: Literal["start"]
    run: str
    kind: RunKind
    command: str
    cwd: str
    agent: str
    guessed: bool  # Nobody chose the agent.
    pid: int
    birth: str


class Described(TypedDict):
    """A finding, for people and scripts."""

    kind: str
    task: str
    file: str
    what: str
    evidence: str
    reason: str  # the agent's


class Concern(Described):
    id: str  # for `wiggum accept`


class ProofOutcome(TypedDict, total=False):
    proof: str  # the tally in words
    grades: dict[Grade, int]
    concerns: list[Concern]  # the open ones


class Need(TypedDict):
    """Something that only a person can deal with."""

    kind: Literal["question", "answered", "concern", "stalled", "ending"]
    task: str
    what: str  # one line
    details: str
    command: str


class Completion(TypedDict):
    """What the ending would have said, had no concern been open."""

    verified: bool
    settled: Optional[list[str]]


class Closing(_Stamp, ProofOutcome, total=False):
    """What is added to the end of a goal's run."""

    verified: bool
    checked: bool  # Checks were not turned off.
    counts: Tally
    summary: str
    summary_digest: str
    plan_digest: str
    fingerprint: str  # of the plan and the repository, so that the next run can tell whether to sync
    settled: list[str]  # the tasks whose Check: lines held when the plan was complete
    tried_in_use: list[str]  # the fingerprint of what was tried, and any remark on that
    needs_you: list[Need]
    branch: str  # It is empty if HEAD is detached.
    pull_request: str  # its address
    partial: bool  # One task was asked for, and others are still open.
    once_accepted: Completion  # All the work has landed, and only concerns hold it back.
    abrupt: bool  # `wiggum kill` wrote this ending, since the run could not.


class End(Closing):
    type: Literal["end"]
    kind: RunKind
    status: Status
    reason: str
    advice: str
    remarks: list[str]
    log: str
    session: str


class Completed(_Stamp):
    """`wiggum accept` writes this between runs: the last concern that held back the run before is closed."""

    type: Literal["completed"]


class _ChainDetails(_Stamp, total=False):
    next: Sequence[str]
    run: str
    code: int
    reason: str
    not_run: list[str]


class Chain(_ChainDetails):
    """Either `next` and `run` say what follows this plan, or `code` and `reason` say how the chain ended."""

    type: Literal["chain"]


class Usage(TypedDict):
    runs: int
    calls: int
    tokens: int
    cost: Optional[float]


class _CarriedDetails(_Stamp, total=False):
    usage: Usage  # of the runs whose events are gone


class Carried(_CarriedDetails):
    """The first line of a journal that replaced an overgrown one."""

    type: Literal["carried"]
    state: dict[str, Any]


class Notice(_Stamp):
    type: Literal["notice"]
    level: Literal["info", "warning"]
    text: str


class Remark(_Stamp):
    """Something that the ending must tell. It is stored at once, in case the run dies before it has an ending."""

    type: Literal["remark"]
    text: str


class Wait(_Stamp):
    type: Literal["wait"]
    why: WaitReason
    detail: str
    until: Optional[float]


class Woke(_Stamp):
    type: Literal["woke"]
    why: WaitReason


# A goal makes its way.


class _PhaseDetails(_Stamp, total=False):
    counts: Tally
    status: Status


class Phase(_PhaseDetails):
    type: Literal["phase"]
    phase: Literal["baseline", "sync", "skip", "summary", "docs"]


class Outline(_Stamp):
    """The plan's top-level tasks, as a run finds them, if they are not what the last run found."""

    type: Literal["outline"]
    tasks: dict[str, str]  # the titles, by key
    is_new: bool  # It is another plan, in the same file.


class _IterationDetails(_Stamp, total=False):
    loop: bool  # It is a loop's, and not an attempt at a plan's task.


class Iteration(_IterationDetails):
    type: Literal["iteration"]
    number: int
    limit: int
    task: str
    key: str
    counts: Optional[Tally]


class _AttemptDetails(_Stamp, total=False):
    counts: Optional[Tally]


class Attempt(_AttemptDetails):
    type: Literal["attempt"]
    result: AttemptResult
    progress: bool


class Lesson(_Stamp):
    """What the next attempt at a task is told, in this run or a later one."""

    type: Literal["lesson"]
    key: str  # It is empty for a loop.
    task: str
    why: str  # the same in a few words, for the user
    text: str


class Noted(_Stamp):
    """The next call's prompt holds this note of the user's."""

    type: Literal["noted"]
    text: str


class Stall(_Stamp):
    type: Literal["stall"]
    number: int
    stall: int  # attempts in a row with no progress
    final: bool
    counts: Tally


class Blocked(_Stamp):
    type: Literal["blocked"]
    task: str
    reason: str


class Stop(_Stamp):
    type: Literal["stop"]
    status: Status
    number: int


class _LoopDetails(_Stamp, total=False):
    promise: str
    why: str


class Loop(_LoopDetails):
    type: Literal["loop"]
    what: Literal["promise", "refused", "abort", "limit", "complete"]
    number: int


# An agent is called.


class Call(_Stamp):
    type: Literal["call"]
    step: str  # its label in the log
    phase: CallPhase
    agent: str
    transcript: str


class Session(_Stamp):
    type: Literal["session"]
    step: str
    session: str
    resumed: str


class Tool(_Stamp):
    type: Literal["tool"]
    text: str


class Called(_Stamp):
    type: Literal["called"]
    step: str
    phase: CallPhase
    agent: str
    cwd: str
    code: int
    seconds: float
    tokens: int
    cost: Optional[float]
    session: str
    spent: Sequence[Any]  # by the whole session so far: tokens, cost
    tools: dict[str, int]
    denied: list[str]
    error: Optional[str]
    text: str  # the agent's last message


class Job(_Stamp):
    """A process that the agent detached."""

    type: Literal["job"]
    pid: int
    birth: str
    name: str
    mark: str


# Work is judged.


class Guard(_Stamp):
    type: Literal["guard"]
    what: str
    saved: str
    undone: bool


class Moved(_Stamp):
    """The agent moved the plan. It stays in its old place too, until it is complete."""

    type: Literal["moved"]
    path: str  # from the repository's root; empty once the move is finished


class Verify(_Stamp):
    type: Literal["verify"]
    number: Optional[Sequence[int]]  # within a step: this pass, and the most that there can be


class Check(_Stamp):
    type: Literal["check"]
    command: str


class Checked(_Stamp):
    type: Literal["checked"]
    command: str
    ok: bool
    autofix: bool
    seconds: float
    output: str


class Verified(_Stamp):
    type: Literal["verified"]
    ok: bool
    number: Optional[Sequence[int]]


class Green(_Stamp):
    type: Literal["green"]
    commands: list[str]


class Unsettled(_Stamp):
    """The `Check:` lines of these tasks count once more: each is open again, or rests on work that was undone."""

    type: Literal["unsettled"]
    stamps: list[str]


class Reviewed(_Stamp):
    type: Literal["reviewed"]
    verdict: Literal["pass", "fail", "none"]
    text: str


class GaveUp(_Stamp):
    type: Literal["gave-up"]
    what: str
    kind: str
    passes: int


class Reopened(_Stamp):
    type: Literal["reopened"]
    tasks: list[str]


class Benchmark(_Stamp):
    type: Literal["benchmark"]
    command: str
    code: int
    output: str


# Work is graded.


class Origin(_Stamp):
    """The work on a plan or loop begins. This holds over reruns, until it is complete."""

    type: Literal["origin"]
    run: str
    head: str
    tree: str  # With `--no-commit`, this has what earlier runs left uncommitted. Otherwise it is `head`.
    red: list[str]


class Probed(_Stamp):
    """A check has run on a tree other than the work's."""

    type: Literal["probed"]
    command: str
    tree: Tree
    code: int
    seconds: float


class Spoiled(_Stamp):
    type: Literal["spoiled"]
    commands: list[str]


class Challenged(_Stamp):
    type: Literal["challenged"]
    findings: list[str]


class _Reasoned(_Stamp, total=False):
    why: str  # These words follow the grade, as in "by `test_refund`".


class Graded(_Reasoned):
    type: Literal["graded"]
    key: str  # It is empty for a loop.
    task: str
    grade: Grade
    finished: bool


class Ungraded(_Stamp):
    type: Literal["ungraded"]
    keys: list[str]


class Found(_Stamp, Described):
    type: Literal["found"]
    id: str
    concern: bool
    key: str
    origin: str  # If a later verdict may withdraw it, this is the `run` of its origin.


class Inherited(_Stamp):
    """These came from another clone, in the trailers of commits."""

    type: Literal["inherited"]
    grades: list[Graded]
    concerns: list[Found]


class Withdrawn(_Stamp):
    type: Literal["withdrawn"]
    ids: list[str]


class ChangedTest(TypedDict):
    path: str
    old: str  # These two are digests of its text, or empty if there is no file.
    new: str
    altered: bool  # The work did more than add tests to it.


class TestsChanged(_Stamp):
    type: Literal["tests-changed"]
    tests: list[ChangedTest]
    before: str
    red: list[str]  # These steps were red at `before`.
    reported_at: str  # If the change raised a concern, or a `Breaks:` line allowed it, this commit has it.


class Touched(_Stamp):
    """A loop's work has changed these paths, besides those on record. Other changes since its origin are the user's."""

    type: Literal["touched"]
    paths: list[str]


class Kept(_Stamp):
    """With `--no-commit`, this tree holds all the work that has landed."""

    type: Literal["kept"]
    tree: str


# Work is kept.


class Copied(_Stamp):
    """The run works in this copy of the project."""

    type: Literal["copied"]
    holder: str  # the folder that holds the copy and its notes
    root: str


class _OwnDetails(_Stamp, total=False):
    digests: dict[str, str]  # of `paths`, as the run left them


class Own(_OwnDetails):
    """The uncommitted paths in the user's folder that are the run's, and the commits that its work lies between."""

    type: Literal["own"]
    checkout: str  # It is "" for the user's folder. Earlier releases wrote others too.
    paths: list[str]
    base: str
    head: str


class Commit(_Stamp):
    type: Literal["commit"]
    step: str
    sha: str
    subject: str


class Refused(_Stamp):
    """A git hook would not have the commit."""

    type: Literal["refused"]
    subject: str
    output: str


class Uncommitted(_Stamp):
    type: Literal["uncommitted"]


class Retracted(_Stamp):
    type: Literal["retracted"]


class Landed(_Stamp):
    type: Literal["landed"]
    sha: str
    counts: Tally


class Delivered(_Stamp):
    """Work on these tasks has landed for good."""

    type: Literal["delivered"]
    tasks: dict[str, str]  # the titles, by key
    commits: list[str]  # oldest first; once upgraded, one may be a range, "BASE..HEAD"


class Undone(_Stamp):
    """`wiggum undo` writes this between runs."""

    type: Literal["undone"]
    key: str
    task: str
    sha: str
    text: str  # what the user said was wrong


class _AsideDetails(_Stamp, total=False):
    beside: dict[str, list[str]]  # by a path that no commit may take: its digest before the work, and where it is kept
    passed: list[str]  # The work has made these steps pass, and must go on doing so.
    pulled: list[str]  # The work merges these commits.


class Aside(_AsideDetails):
    type: Literal["aside"]
    key: str
    task: str
    branch: str
    base: str
    commit: str
    quiet: bool  # It is only a precaution before a merge.


class Reclaimed(_Stamp):
    type: Literal["reclaimed"]
    key: str


class Branch(_Stamp):
    type: Literal["branch"]
    name: str
    path: str
    plan: str


# These are shown, and never stored.


class Text(_Stamp):
    type: Literal["text"]
    text: str


class Answer(_Stamp):
    type: Literal["answer"]
    text: str


class Heartbeat(_Stamp):
    type: Literal["heartbeat"]


StoredEvent = Union[
    Scheduled,
    Cancelled,
    Start,
    End,
    Completed,
    Chain,
    Carried,
    Notice,
    Remark,
    Wait,
    Woke,
    Phase,
    Outline,
    Iteration,
    Attempt,
    Lesson,
    Noted,
    Stall,
    Blocked,
    Stop,
    Loop,
    Call,
    Session,
    Tool,
    Called,
    Job,
    Guard,
    Moved,
    Verify,
    Check,
    Checked,
    Verified,
    Green,
    Unsettled,
    Reviewed,
    GaveUp,
    Reopened,
    Benchmark,
    Origin,
    Probed,
    Spoiled,
    Challenged,
    Graded,
    Ungraded,
    Found,
    Inherited,
    Withdrawn,
    TestsChanged,
    Touched,
    Kept,
    Copied,
    Own,
    Commit,
    Refused,
    Uncommitted,
    Retracted,
    Landed,
    Delivered,
    Undone,
    Aside,
    Reclaimed,
    Branch,
]
PassingEvent = Union[Text, Answer, Heartbeat]
Event = Union[StoredEvent, PassingEvent]


def _name_of(declaration: Any) -> str:
    (name,) = get_args(declaration.__annotations__["type"])
    return str(name)


STORED = {_name_of(declaration): declaration for declaration in get_args(StoredEvent)}


def is_whole(event: Event) -> bool:
    """Whether it has every field that its kind requires. A kind that is unknown here requires none."""
    declaration = STORED.get(event["type"])
    return declaration is None or event.keys() >= declaration.__required_keys__


def commits_made(stream: Iterable[StoredEvent]) -> list[str]:
    """Oldest first, less those that were taken back."""
    made: list[str] = []
    for event in stream:
        if event["type"] == "commit":
            made.append(event["sha"])
        elif event["type"] == "retracted":
            made = made[:-1]
    return made
