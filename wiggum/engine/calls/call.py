"""One call of one agent, within the timeouts."""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Callable, Mapping
from typing import NamedTuple

from wiggum.agents import tags
from wiggum.agents.base import READ_ONLY, Allowance, Failure, FailureKind, Outcome, Reader, Request, Tell, Update, Usage
from wiggum.config import Settings
from wiggum.engine import prompts
from wiggum.engine.calls import jobs
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.children import Child
from wiggum.engine.recorder import Recorder
from wiggum.engine.run import Run
from wiggum.runs import events
from wiggum.system import clock, files, secrets
from wiggum.system.output import Transcript, one_line

EXIT_GRACE = 5  # An agent that has given its result has this many seconds to exit.
RETRY_PATIENCE = 300  # A CLI may spend this many seconds on retries of its own,
MAX_RETRIES = 12  # and may make this many in a row.
MAX_OUTAGES = 3  # A session that meets so many in a row may itself be what the server fails on.
MAX_PROMPT_BYTES_KEPT = 512 * 1024
MAX_REPLY_CHARACTERS_KEPT = 20_000


class Ask(NamedTuple):
    """What to ask an agent."""

    phase: events.CallPhase  # The agent finds this in WIGGUM_PHASE.
    label: str  # The log names the call by this.
    prompt: str
    context: str = ""  # This goes before the prompt when there is no session to remember it.
    agent: AgentChoice | None = None  # By default, the pool's first agent is asked.
    read_only: bool = False
    retries_crashes: bool = True


class Session:
    """A conversation with an agent, which later calls may resume."""

    def __init__(self) -> None:
        self.agent = ""
        self.id = ""
        self.spent = Usage()  # Some CLIs report running totals, so the total so far must be known.
        self._outages = 0

    def resume(self, agent: str, session_id: str, spent: Usage) -> None:
        self.agent = agent
        self.id = session_id
        self.spent = spent

    def forget(self) -> None:
        self.resume("", "", Usage())
        self._outages = 0

    def remember(self, agent: str, outcome: Outcome) -> None:
        """Take in how a call went."""
        kind = outcome.failure.kind if outcome.failure else None
        failed_at_once = outcome.failure and not outcome.tools  # The CLI may not have saved such a session.
        may_be_broken = kind is FailureKind.REQUEST or (kind is FailureKind.CRASH and failed_at_once)
        self._outages = self._outages + 1 if kind is FailureKind.OUTAGE else 0
        if may_be_broken or self._outages >= MAX_OUTAGES:
            self.forget()
            return
        if not outcome.session or failed_at_once:
            return
        before = Usage()
        if agent == self.agent and outcome.session == self.id:
            before = self.spent
        tokens = before.tokens + outcome.usage.tokens
        cost = (before.cost or 0) + (outcome.usage.cost or 0)
        self.resume(agent, outcome.session, Usage(tokens, cost))


class Surroundings(NamedTuple):
    """Where a call is made."""

    cwd: str
    session: Session
    env: Mapping[str, str]
    writable: tuple[str, ...] = ()  # These are folders outside `cwd`.
    last_edit: Callable[[], float] = lambda: 0  # It tells when a file there last changed.
    scratch: str = ""  # a folder for the call's own files, if not that of the transcripts
    whereabouts: str = ""  # A new session is told this.
    is_a_workers: bool = False


def request(
    settings: Settings, choice: AgentChoice, around: Surroundings, read_only: bool, scratch: str = "", origin: str = ""
) -> Request:
    session = around.session
    if session.agent != choice.agent.name:
        session = Session()
    effort = settings.effort
    if not effort and not settings.leave_effort:
        effort = choice.agent.default_effort
    return Request(
        cwd=around.cwd,
        mode=READ_ONLY if read_only else settings.permission_mode,
        model=choice.model,
        effort=effort,
        session=session.id,
        spent=session.spent,
        writable=around.writable,
        extra=settings.agent_args,
        no_plugins=settings.no_plugins,
        new_session=str(uuid.uuid4()),
        scratch=scratch,
        origin=origin,
    )


def call(run: Run, choice: AgentChoice, ask: Ask, around: Surroundings) -> Outcome:
    with run.budget.share(among=run.settings.jobs if around.is_a_workers else 1) as allowance:
        outcome = _call(run, choice, ask, around, allowance)
        run.budget.count(choice.name, outcome)
    return outcome


def _call(run: Run, choice: AgentChoice, ask: Ask, around: Surroundings, allowance: Allowance) -> Outcome:
    agent = choice.agent
    path = run.children.transcript_path(ask.label)
    scratch = os.path.join(around.scratch or os.path.dirname(path), os.path.basename(path).removesuffix(".log"))
    scratch = os.path.relpath(scratch, around.cwd)  # A sandbox may show the project elsewhere.
    origin = "" if around.cwd == run.cwd else run.cwd
    wanted = request(run.settings, choice, around, ask.read_only, scratch, origin)._replace(allowance=allowance)
    for name, text in agent.files(wanted).items():
        files.replace(os.path.join(around.cwd, name), run.children.relocated(text, around.cwd), durable=False)
    prompt = run.children.relocated(ask.prompt, around.cwd)
    if not wanted.session:
        prompt = prompts.joined([run.children.relocated(ask.context, around.cwd), prompt, around.whereabouts], "\n")
    env = dict(around.env, WIGGUM_PHASE=ask.phase)
    env.update(agent.env(wanted))
    stdin = agent.stdin(prompt).encode("utf-8", "replace")
    child = Child(run.settings.sandboxed(agent.argv(wanted)), around.cwd, env, stdin)

    began = time.monotonic()
    with Transcript(path) as transcript:
        run.recorder.emit(events.Call(type="call", step=ask.label, phase=ask.phase, agent=choice.name, transcript=path))
        transcript.add(child.stdin[:MAX_PROMPT_BYTES_KEPT] + b"\n--- end of prompt ---\n")
        reader = agent.reader(wanted, _teller(run.recorder, agent.name, ask.label, wanted.session), transcript.add)
        watch = _Watch(run.settings, reader, around.last_edit)
        done = run.children.run(child, reader.feed, reader.feed_stderr, watch.overdue, watch.waits_for_job)
        outcome = watch.outcome(done.code)
    outcome = outcome._replace(text=secrets.mask(outcome.text))

    around.session.remember(agent.name, outcome)
    run.recorder.emit(
        events.Called(
            type="called",
            step=ask.label,
            phase=ask.phase,
            agent=agent.name,
            cwd=around.cwd,
            code=done.code,
            seconds=round(time.monotonic() - began, 3),
            tokens=outcome.usage.tokens,
            cost=outcome.usage.cost,
            session=around.session.id,
            spent=around.session.spent,
            tools=outcome.tools,
            denied=outcome.denied[:20],
            error=outcome.failure.message if outcome.failure else None,
            text=outcome.text[-MAX_REPLY_CHARACTERS_KEPT:],
        )
    )
    jobs.record(run, done.mark)
    return outcome


def _teller(recorder: Recorder, agent: str, label: str, resumed: str) -> Tell:
    def tell(update: Update, text: str) -> None:
        if update is Update.TEXT:
            if text:
                recorder.show(events.Text(type="text", text=text))
        elif update is Update.SESSION:
            recorder.emit(events.Session(type="session", step=label, session=one_line(text), resumed=resumed))
        elif update is Update.TOOL:
            recorder.emit(events.Tool(type="tool", text=text))
        else:
            recorder.warn(f"{agent}: {one_line(text, 300)}")

    return tell


class _Watch:
    """Decides when to give up on a call, and how it went."""

    def __init__(self, settings: Settings, reader: Reader, last_edit: Callable[[], float]) -> None:
        self._settings = settings
        self._last_edit = last_edit
        self._reader = reader
        self._began = time.monotonic()
        self._last_seen_working = self._began
        self._failure: Failure | None = None
        self._outcome: Outcome | None = None

    def overdue(self) -> bool:
        now = time.monotonic()
        if self._reader.concluded:
            return now - self._last_seen_working > EXIT_GRACE
        self._last_seen_working = now
        self._failure = self._reason_to_give_up(now)
        return self._failure is not None

    def _reason_to_give_up(self, now: float) -> Failure | None:
        reader = self._reader
        idle_timeout = self._settings.idle_timeout
        agent_timeout = self._settings.agent_timeout
        if reader.hopeless:
            return reader.hopeless
        idle = self._is_idle(now)
        if reader.trouble:
            retried_enough = reader.retries > MAX_RETRIES or now - reader.troubled_at > RETRY_PATIENCE
            if idle or retried_enough:
                return reader.trouble
        if idle:
            return Failure(FailureKind.TIMEOUT, f"no progress for {clock.span(idle_timeout)} (idle timeout)")
        if 0 < agent_timeout < now - self._began:
            return Failure(FailureKind.TIMEOUT, f"still going after {clock.span(agent_timeout)} (agent timeout)")
        return None

    def _is_idle(self, now: float) -> bool:
        reader = self._reader
        idle_timeout = self._settings.idle_timeout
        if not 0 < idle_timeout < now - reader.progressed_at:
            return False
        if not reader.sees_progress:
            since_the_last_edit = max(0, time.time() - self._last_edit())
            reader.progressed_at = max(reader.progressed_at, now - since_the_last_edit)
        return now - reader.progressed_at > idle_timeout

    def waits_for_job(self) -> bool:
        """An agent that waits for a job may have left it in its own process group, which must then be spared."""
        self._outcome = self._reader.outcome(0)
        return "wait" in tags.parse(self._outcome.text)

    def outcome(self, code: int) -> Outcome:
        outcome = self._outcome or self._reader.outcome(code)
        failure = self._failure or self._reader.hopeless or self._reader.failure(code)
        if failure and self._reader.is_too_large_from_the_start(failure):
            failure = failure._replace(kind=FailureKind.REFUSED)
        return outcome._replace(code=code, failure=failure)
