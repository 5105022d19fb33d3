"""Send prompts to the agent, in one session. Its answers alone go to stdout.

Prompts come from the arguments, then -f, then stdin."""

from __future__ import annotations

import argparse
import dataclasses
import itertools
import os
import re

from wiggum import config
from wiggum.agents.base import Usage
from wiggum.control import one_shots, preflight
from wiggum.engine.calls.call import Session
from wiggum.engine.calls.one_shot import OneShot
from wiggum.engine.calls.pool import AgentPool
from wiggum.errors import UserError
from wiggum.runs import events
from wiggum.system import files

USAGE = "[PROMPT...] [options]"
EXAMPLE = 'wiggum run --session-file .session "Summarise the git log" "Draft release notes"'
UNNAMED_OWNER = "claude"  # A session file that holds only an id is Claude Code's, as the bash tool wrote it.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(rest=[])  # the words after `--`
    parser.add_argument("prompts", nargs="*", metavar="PROMPT", help="each is one prompt")
    parser.add_argument("-f", "--prompts-file", metavar="FILE", help="prompts, with a delimiter line between them")
    parser.add_argument("--delimiter", metavar="TEXT", default="---", help="the line between prompts; default: ---")
    parser.add_argument("--session-file", metavar="FILE", help="resume the session in this file, and save it there")
    parser.add_argument("--new-session", action="store_true", help="start afresh, whatever the session file holds")
    config.add_flags(parser, config.AGENT_FLAGS)


def run(args: argparse.Namespace) -> int:
    prompts = _prompts(args)
    # Its prompts speak of the folder where they were typed, and its session can resume only there.
    settings = dataclasses.replace(preflight.settings_as_written(args), folder=os.getcwd())
    path = args.session_file
    session = Session()
    if path and not args.new_session:
        session = _read_session(path, AgentPool(settings).first.agent.name)

    def work(one_shot: OneShot) -> None:
        recorder = one_shot.run.recorder
        one_shot.session = session
        context = ""  # If the session is lost, the next one is told what went before.
        for number, prompt in enumerate(prompts, 1):
            resumed = session.id
            answer = one_shot.ask("run", f"run-{number}", prompt, context)
            if resumed and session.id != resumed:
                recorder.warn(f"session {resumed} could not be resumed, so this prompt began a new one.")
            if path and session.id:
                if args.new_session and number == 1:
                    one_shot.deliver(path, _session_text(session))  # This keeps a copy of what the file held.
                else:
                    files.replace(path, _session_text(session))
            recorder.show(events.Answer(type="answer", text=answer))
            context += f"Earlier you were asked:\n\n{prompt}\n\nYou answered:\n\n{answer}\n\nNext:\n"

    log = path + ".log" if path else "docs/run.log"
    return one_shots.carry_out("run", args, settings, log, work).code


def _prompts(args: argparse.Namespace) -> list[str]:
    texts = [*args.prompts, *args.rest]
    if args.prompts_file:
        texts += _split(files.read(args.prompts_file), args.delimiter)
    piped = preflight.optional_stdin() if texts else files.read_stdin()
    texts += _split(piped, args.delimiter)
    prompts = [text.strip() for text in texts if text.strip()]
    if not prompts:
        raise UserError("there is no prompt. Give some as arguments, with -f, or on stdin.")
    return prompts


def _split(text: str, delimiter: str) -> list[str]:
    groups = itertools.groupby(text.split("\n"), key=lambda line: line.strip() == delimiter.strip())
    return ["\n".join(lines) for is_delimiter, lines in groups if not is_delimiter]


def _session_text(session: Session) -> str:
    if session.agent == UNNAMED_OWNER:
        return f"{session.id}\n"
    return f"{session.id}\n{session.agent}\n{os.getcwd()}\n"


def _read_session(path: str, agent: str) -> Session:
    session_id, _, rest = files.read_if_present(path).strip().partition("\n")
    owner, _, rest = rest.partition("\n")
    folder, _, _ = rest.partition("\n")
    session_id = session_id.strip()
    owner = owner.strip() or UNNAMED_OWNER
    session = Session()
    if not session_id:
        return session
    or_start_anew = "or pass --new-session"
    if not re.fullmatch(r"\w[\w.:-]{0,200}", session_id):
        raise UserError(f"{path} does not hold a session id. Name another file, {or_start_anew}.")
    if owner != agent:
        problem = f"{path} holds a session of {owner}, which {agent} cannot resume."
        raise UserError(f"{problem} Pass --agent {owner}, {or_start_anew}.")
    if folder and folder != os.getcwd():
        problem = f"{path} holds a session that {owner} can resume only in {folder}."
        raise UserError(f"{problem} Run it there, {or_start_anew}.")
    session.resume(owner, session_id, Usage())
    return session
