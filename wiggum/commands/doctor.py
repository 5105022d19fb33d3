"""Check what an unattended run needs, with no call to a model. Exits 1 if something would stop one."""

from __future__ import annotations

import argparse
import shutil
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from wiggum import config
from wiggum.agents.base import Agent
from wiggum.agents.command import Command
from wiggum.config import Settings
from wiggum.control import preflight
from wiggum.control.run_lock import RunLock
from wiggum.engine import rehearsal
from wiggum.engine.calls.pool import AgentPool
from wiggum.engine.checkout import editable
from wiggum.engine.ending import Ending
from wiggum.engine.proof.checks import QUICK
from wiggum.engine.rehearsal import Timed
from wiggum.engine.run import Run
from wiggum.errors import UserError
from wiggum.runs import place
from wiggum.system import child, files, git_state, leaks, repo, signals
from wiggum.system.git import Git
from wiggum.system.output import listed, one_line
from wiggum.system.programs import missing_program, missing_programs
from wiggum.views import plain, report, style
from wiggum.views.plain import Line

USAGE = "[options]"
EXAMPLE = 'env -i HOME="$HOME" PATH=/usr/local/bin:/usr/bin:/bin wiggum doctor    # as cron sees it'

_PROBE_TIMEOUT_SECONDS = 30
_VALUE_WIDTH = 70
_LEVEL_WIDTH = 5
_OUTPUT_LINES = 8
_DIAGNOSIS_WIDTH = 1000


class _Level(Enum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


_COLOURS = {_Level.OK: style.GREEN, _Level.WARN: style.YELLOW, _Level.FAIL: style.RED}


class _Diagnosis(NamedTuple):
    level: _Level
    text: str
    details: str = ""


class _Answer(NamedTuple):
    succeeded: bool
    text: str


def _ok(text: str) -> _Diagnosis:
    return _Diagnosis(_Level.OK, text)


def _warning(text: str) -> _Diagnosis:
    return _Diagnosis(_Level.WARN, text)


def _failure(text: str) -> _Diagnosis:
    return _Diagnosis(_Level.FAIL, text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    config.add_flags(parser, ("agent", "fallback", "permission_mode"))
    parser.add_argument("--run", action="store_true", help="also run each step once, and time it")
    parser.add_argument("--defaults", "--all", action="store_true", help="also list the settings that nothing has set")


def _probe(*argv: str) -> _Answer:
    output = child.capture(argv, timeout=_PROBE_TIMEOUT_SECONDS)
    printed = output.out or output.err
    return _Answer(output.code == 0, one_line(printed.decode("utf-8", "replace")))


def _examine_login(agent: Agent) -> _Diagnosis:
    if not agent.login_probe:
        return _warning(f"{agent.name} cannot say whether it is logged in. Try: wiggum run --agent {agent.name} hello")
    if _probe(agent.program, *agent.login_probe).succeeded:
        return _ok(f"{agent.name} is logged in")
    text = f"{agent.name} is not logged in: {agent.login}."
    if agent.login_probe_is_final:
        return _failure(text)
    return _warning(text)


def _examine_agent(agent: Agent, folder: str) -> Iterator[_Diagnosis]:
    """This says nothing of an agent that is not installed, since the pool reports that."""
    if isinstance(agent, Command):
        if not missing_program(agent.program, folder):
            yield _ok(f"agent_command: {agent.program}")
        return
    path = shutil.which(agent.program)
    if not path:
        return
    version = _probe(agent.program, "--version")
    if version.succeeded:
        yield _ok(f"{agent.name}: {version.text}, at {path}")
        yield _examine_login(agent)
    else:
        remedy = f"Install it again: {agent.install}"
        yield _failure(f"{agent.name} does not start ({version.text}). {remedy}")


def _examine_agents(settings: Settings) -> Iterator[_Diagnosis]:
    pool = AgentPool(settings)
    for problem in pool.problems(settings.permission_mode):
        yield _failure(problem)
    for caveat in pool.caveats(settings.permission_mode):
        yield _ok(caveat)
    choices = filter(None, (pool.first, *pool.fallbacks, pool.stronger))
    distinct_agents = {choice.agent.name: choice.agent for choice in choices}
    for agent in distinct_agents.values():
        yield from _examine_agent(agent, settings.folder)


def _examine_git(settings: Settings) -> Iterator[_Diagnosis]:
    problems = list(preflight.git(settings))
    for problem in problems:
        yield _failure(problem)
    found = repo.find(settings.folder)
    if not found:
        yield _warning("this is not a git repository, so there will be no commits. Run: git init")
    elif not problems:
        identity = _probe("git", "var", "GIT_AUTHOR_IDENT").text
        author = identity.rsplit(" ", 2)[0]  # The time and its zone follow the name and address.
        version = _probe("git", "--version").text
        yield _ok(f"{version}, committing as {author}")
        yield from _examine_checkout(Git(found), settings)


def _examine_checkout(git: Git, settings: Settings) -> Iterator[_Diagnosis]:
    lock = git_state.index_lock(git.repo)
    if lock and git_state.is_abandoned(git.repo, lock):
        yield _failure(f"{files.shown(lock)} is there, and no git is running. Remove it.")
    for step in () if settings.in_place else settings.steps:
        if editable.escapes_the_redirection(git, settings.folder, step):
            yield _failure(f"in a run's copy, this would import your folder's code. Have it keep PYTHONPATH: {step}")


def _examine_command(command: str, folder: str) -> _Diagnosis:
    missing = missing_program(command, folder)
    if missing:
        return _failure(f"'{missing}' is not on PATH, and this needs it: {command}. Install it, or mend the line.")
    for missing in missing_programs(command, folder):
        if "/" not in missing:  # A path may be meant from another folder.
            return _warning(f"'{missing}' is not on PATH, unless an earlier part of this puts it there: {command}")
    return _ok(f"can start: {command}")


def _eased(diagnosis: _Diagnosis, command: str, settings: Settings) -> _Diagnosis:
    """A command that was only found in the project stops no run."""
    found = [
        *(settings.steps if settings.was_found("verify") else ()),
        *(settings.setup if settings.was_found("setup") else ()),
    ]
    return diagnosis._replace(level=_Level.WARN) if diagnosis.level is _Level.FAIL and command in found else diagnosis


def _examine_commands(settings: Settings) -> Iterator[_Diagnosis]:
    if not settings.steps:
        yield _warning("there is no verify step, so only Check: lines can prove a task. Run: wiggum init")
    for command in (*settings.steps, *settings.setup, *settings.benchmark, settings.notify):
        if command:
            yield _eased(_examine_command(command, settings.folder), command, settings)
    for warning in (*preflight.virtualenv(settings), *settings.warnings):
        yield _warning(warning)


def _run_the_steps(settings: Settings) -> Iterator[_Diagnosis]:
    signals.install()
    with RunLock(place.of_command("doctor")) as lock:
        this_run = Run(lock.id, settings, lock.place, sinks=[])
        try:
            with this_run.children.timing_the_exit():
                results = rehearsal.rehearse(this_run)
        except signals.Interrupted:
            raise KeyboardInterrupt from None
        except Ending as ending:
            raise UserError(ending.reason) from None
    for result in results:
        yield _eased(_judge_step(result, settings), result.command, settings)
    yield from map(_warning, this_run.recorder.remarks)


def _judge_step(result: Timed, settings: Settings) -> _Diagnosis:
    text = f"in {report.duration(result.seconds)}: {result.command}"
    if result.changed:
        text += f" (it changed {listed(result.changed, 3)})"
    has_fixed_something = result.changed and config.Check(result.command, autofix=True) in settings.verify
    if result.ran.code and not has_fixed_something:
        return _Diagnosis(_Level.FAIL, f"red {text}", "\n".join(result.ran.output.split("\n")[-_OUTPUT_LINES:]))
    if result.seconds > QUICK and result.command not in settings.verify_final:
        return _warning(f"green but slow {text}. It runs after every task; as verify_final it would run at the end.")
    return _ok(f"green {text}")


def _config_lines(name: str, value: object) -> Iterator[tuple[str, str]]:
    """The key and the value of each line that would give this setting in `.wiggumrc`."""
    if value == "" or (name == "max_iterations" and not value):
        return
    items = value if isinstance(value, tuple) else (value,)
    for item in items:
        if not isinstance(item, config.Check):
            yield name, config.format_value(name, item)
        elif item.autofix:
            yield "autofix", item.command
        else:
            yield "verify", item.command


def _describe_settings(settings: Settings, with_defaults: bool) -> str:
    rows = []
    for name in config.KEYS:
        sources = settings.sources.get(name) or (("default",) if with_defaults else ())
        for (key, value), source in zip(_config_lines(name, getattr(settings, name)), sources):
            rows.append([f"  {key} = {one_line(value, _VALUE_WIDTH)}", f"({source})"])
    paths = [files.shown(path) for path in (settings.path, settings.personal_path) if path]
    heading = f"Config: {' over '.join(paths) or 'no .wiggumrc here or in the home directory'}"
    return "\n".join(["", heading, *style.columns(rows, style.terminal_width(style.STDOUT))])


def _verdict(diagnoses: list[_Diagnosis]) -> Line:
    counts = Counter(diagnosis.level for diagnosis in diagnoses)
    if counts[_Level.FAIL]:
        return Line(
            f"Not ready: {counts[_Level.FAIL]} problem(s) would stop a run, or keep it from completing.", style.RED
        )
    if counts[_Level.WARN]:
        return Line(f"Ready for an unattended run, with {counts[_Level.WARN]} thing(s) to look at.", style.YELLOW)
    return Line("Ready for an unattended run.", style.GREEN)


def _print_diagnosis(diagnosis: _Diagnosis) -> None:
    label = diagnosis.level.value.ljust(_LEVEL_WIDTH)
    painted = style.paint(label, _COLOURS[diagnosis.level], style.STDOUT)
    print(painted, one_line(diagnosis.text, _DIAGNOSIS_WIDTH))
    plain.tell(plain.quoted(diagnosis.details))


def run(args: argparse.Namespace) -> int:
    diagnoses: list[_Diagnosis] = []
    settings = None
    try:
        settings = preflight.with_found_checks(config.load(args))
        leaks.learn_of_project(settings.folder)
        diagnoses += _examine_git(settings)
        diagnoses += _examine_commands(settings)
        diagnoses += _examine_agents(settings)
        if args.run:
            diagnoses += _run_the_steps(settings)
    except UserError as error:
        diagnoses.append(_failure(str(error)))

    plain.tell([_verdict(diagnoses), Line("")])
    for level in reversed(_Level):
        for diagnosis in diagnoses:
            if diagnosis.level is level:
                _print_diagnosis(diagnosis)
    if settings:
        style.tell(_describe_settings(settings, args.defaults))
    return 1 if any(diagnosis.level is _Level.FAIL for diagnosis in diagnoses) else 0
