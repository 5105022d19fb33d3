"""Send prompts to the agent, in one session. Its answers alone go to stdout.

Prompts come from the arguments, then -f, then stdin."""

from __future__ import annotations

import argparse
import itertools
import os
import re

from wiggum import config
from wiggum.agents.base import Usage
from wiggum.control import one_shots, preflight
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.calls.session import Session
from wiggum.errors import UserError
from wiggum.runs import events
from wiggum.system import files

USAGE = "[PROMPT...] [options]"
EXAMPLE = 'wiggum run --session-file .session "Summarise the git log" "Draft release notes"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompts", nargs="*", metavar="PROMPT", help="each is one prompt")
    parser.add_argument("-f", "--prompts-file", metavar="FILE", help="prompts, with a delimiter line between them")
    parser.add_argument("--delimiter", metavar="TEXT", default="---", help="the line between prompts; default: ---")
    parser.add_argument("--session-file", metavar="FILE", help="resume the session in this file, and save it there")
    parser.add_argument("--new-session", action="store_true", help="start afresh, whatever the session file holds")
    config.add_flags(parser, config.AGENT_FLAGS)


def _split(text: str, delimiter: str) -> list[str]:
    groups = itertools.groupby(text.split("\n"), lambda line: line.strip() == delimiter.strip())
    return ["\n".join(lines) for between, lines in groups if not between]


def _stored(path: str, agent: str) -> Session:
    """The id alone is Claude Code's, as the bash tool wrote it. Other agents' files also name the agent and folder."""
    session_id, owner, folder, *_ = [*files.read_if_present(path).strip().split("\n"), "", ""]
    session_id, owner, remedy = session_id.strip(), owner.strip() or "claude", "or pass --new-session"
    if not session_id:
        return Session()
    if not re.fullmatch(r"\w[\w.:-]{0,200}", session_id):
        raise UserError(f"{path} does not hold a session id. Name another file, {remedy}.")
    if owner != agent:
        raise UserError(
            f"{path} holds a session of {owner}, which {agent} cannot resume. Pass --agent {owner}, {remedy}."
        )
    if folder and folder != os.getcwd():
        raise UserError(f"{path} holds a session that {owner} can resume only in {folder}. Run it there, {remedy}.")
    session = Session()
    session.resume(owner, session_id, Usage())
    return session


def run(args: argparse.Namespace) -> int:
    prompts = [*args.prompts, *args.rest]
    prompts += _split(files.read(args.prompts_file), args.delimiter) if args.prompts_file else []
    prompts += _split(preflight.optional_stdin() if prompts else files.read_stdin(), args.delimiter)
    prompts = [prompt.strip() for prompt in prompts if prompt.strip()]
    if not prompts:
        raise UserError("there is no prompt. Give some as arguments, with -f, or on stdin.")
    settings, path = preflight.settings(args), args.session_file
    session = _stored(path, AgentPool(settings).first.agent.name) if path and not args.new_session else Session()

    def work(one_shot: OneShot) -> None:
        one_shot.session, context = session, ""
        for number, prompt in enumerate(prompts, 1):
            before = session.id
            answer = one_shot.ask("run", f"run-{number}", prompt, context)
            if before and session.id != before:
                one_shot.run.recorder.warn(f"session {before} could not be resumed, so this prompt began a new one.")
            if path and session.id:
                owner = f"{session.agent}\n{os.getcwd()}\n" * (session.agent != "claude")
                write = one_shot.deliver if args.new_session and number == 1 else files.replace
                write(path, f"{session.id}\n{owner}")
            one_shot.run.recorder.show(events.Answer(type="answer", text=answer))
            context += f"Earlier you were asked:\n\n{prompt}\n\nYou answered:\n\n{answer}\n\nNext:\n"

    return one_shots.carry_out("run", args, settings, path + ".log" if path else "docs/run.log", work).code
