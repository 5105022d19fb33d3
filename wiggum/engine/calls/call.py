"""One call of one agent, within the timeouts."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import NamedTuple

from wiggum.agents import base, tags
from wiggum.agents.base import Failure, FailureKind, Outcome, Reader, Request, Update, Usage
from wiggum.config import Settings
from wiggum.engine.calls.pool import AgentChoice
from wiggum.engine.run import Run
from wiggum.system import clock, family
from wiggum.system.output import one_line

EXIT_GRACE = 5  # seconds for an agent that has given its result to exit
RETRY_PATIENCE = 300  # seconds that a CLI may spend on retries of its own
MAX_RETRIES = 12  # of its own, in a row


class Session:
    """A conversation that later calls may resume."""

    def __init__(self, agent: str = "", session_id: str = "", spent: Usage = Usage()) -> None:  # noqa: B008
        self.agent, self.id, self.spent = agent, session_id, spent

    def forget(self) -> None:
        self.agent, self.id, self.spent = "", "", Usage()


class Ask(NamedTuple):
    phase: str
    step: str  # its label in the log
    prompt: str
    cwd: str
    session: Session
    env: Mapping[str, str]
    context: str = ""  # goes first when there is no session to remember it
    read_only: bool = False
    seat: AgentChoice | None = None
    writable: tuple[str, ...] = ()


def request(settings: Settings, seat: AgentChoice, ask: Ask) -> Request:
    session = ask.session if ask.session.agent == seat.agent.name else Session()
    mode = base.READ_ONLY if ask.read_only else settings.permission_mode
    return Request(ask.cwd, mode, seat.model, settings.effort, session.id, session.spent, ask.writable)._replace(
        extra=settings.agent_args, no_plugins=settings.no_plugins
    )


class _Watch:
    """Decides when to give up on a call."""

    def __init__(self, settings: Settings, reader: Reader) -> None:
        self._settings, self._reader = settings, reader
        self._began = self._unconcluded_at = time.monotonic()
        self.failure: Failure | None = None

    def __call__(self) -> bool:
        reader, settings, now = self._reader, self._settings, time.monotonic()
        if reader.concluded:
            return now - self._unconcluded_at > EXIT_GRACE
        self._unconcluded_at = now
        idle = 0 < settings.idle_timeout < now - reader.progressed_at
        if reader.trouble and (idle or reader.retries > MAX_RETRIES or now - reader.troubled_at > RETRY_PATIENCE):
            self.failure = reader.trouble
        elif idle:
            self.failure = Failure(
                FailureKind.TIMEOUT, f"no progress for {clock.span(settings.idle_timeout)} (idle timeout)"
            )
        elif 0 < settings.agent_timeout < now - self._began:
            self.failure = Failure(
                FailureKind.TIMEOUT, f"still going after {clock.span(settings.agent_timeout)} (agent timeout)"
            )
        return self.failure is not None


def call(run: Run, seat: AgentChoice, ask: Ask, addendum: str) -> Outcome:
    wanted = request(run.settings, seat, ask)
    prompt = "\n".join(filter(None, ["" if wanted.session else ask.context, ask.prompt, addendum]))
    stdin = prompt.encode("utf-8", "replace")

    def tell(kind: Update, text: str) -> None:
        if kind is Update.TEXT:
            run.show("text", text=text)
        elif kind is Update.SESSION:
            run.emit("session", step=ask.step, session=one_line(text), resumed=wanted.session)
        elif kind is Update.TOOL:
            run.emit("tool", text=text)
        else:
            run.warn(f"{seat.agent.name}: {one_line(text, 300)}")

    transcript, path = run.transcript(ask.step)
    run.emit("call", step=ask.step, phase=ask.phase, agent=seat.name, transcript=path)
    began, reader = time.monotonic(), seat.agent.reader(wanted, tell, transcript.add)
    watch, outcome = _Watch(run.settings, reader), None

    def waits_for_job() -> bool:
        nonlocal outcome
        outcome = reader.outcome(0)
        return "wait" in tags.parse(outcome.text)

    with transcript:
        transcript.add(stdin[: 1 << 19] + b"\n--- end of prompt ---\n")
        env = {**ask.env, "WIGGUM_PHASE": ask.phase, "GIT_REFLOG_ACTION": "wiggum agent", **seat.agent.env(wanted)}
        argv = run.sandboxed(seat.agent.argv(wanted))
        done = run.child(argv, ask.cwd, env, stdin, (reader.feed, reader.feed_stderr), watch, waits_for_job)
        outcome = outcome or reader.outcome(done.code)
    outcome = outcome._replace(code=done.code, failure=watch.failure or reader.failure(done.code))
    _remember(ask.session, seat, wanted, outcome)
    run.emit(
        "called",
        **{"step": ask.step, "phase": ask.phase, "agent": seat.agent.name, "cwd": ask.cwd, "code": done.code},
        **{"seconds": round(time.monotonic() - began, 3), "tokens": outcome.usage.tokens, "cost": outcome.usage.cost},
        **{
            "session": ask.session.id,
            "spent": ask.session.spent,
            "tools": outcome.tools,
            "denied": outcome.denied[:20],
        },
        error=outcome.failure.message if outcome.failure else None,
    )
    jobs = family.members(done.mark.__eq__)
    for job in (job for job in jobs if all(job.parent != other.pid for other in jobs)):
        run.emit("job", pid=job.pid, birth=job.birth, name=job.name, mark=done.mark)
    return outcome


def _remember(session: Session, seat: AgentChoice, wanted: Request, outcome: Outcome) -> None:
    if outcome.failure and outcome.failure.kind is FailureKind.SESSION:
        session.forget()
    elif outcome.session and (outcome.tools or not outcome.failure):  # One that failed at once may not be saved.
        before = wanted.spent if outcome.session == wanted.session else Usage()
        session.agent, session.id = seat.agent.name, outcome.session
        session.spent = Usage(before.tokens + outcome.usage.tokens, (before.cost or 0) + (outcome.usage.cost or 0))
