"""List every run in flight on this machine, and the finished ones recorded here."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import sys
import time

from wiggum.commands.top import survey
from wiggum.errors import UserError
from wiggum.views import style, top
from wiggum.views.style import STDOUT

USAGE = "[PATH...] [options]"
EXAMPLE = "wiggum top --live --host build1 --host build2"
REFRESH = 1  # seconds

_ENTER_SCREEN = "\x1b[?1049h\x1b[?25l"  # the alternate screen, with no cursor
_LEAVE_SCREEN = "\x1b[?25h\x1b[?1049l"
_CURSOR_HOME = "\x1b[H"
_ERASE_LINE = "\x1b[2K"
_ERASE_BELOW = "\x1b[J"
_SIGNAL_EXIT_BASE = 128


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PATH", help="list only these folders, plans or sidecars")
    parser.add_argument("--json", action="store_true", help="print a JSON array")
    parser.add_argument("--live", action="store_true", help="redraw in place, with progress, task and cost")
    parser.add_argument("--host", action="append", default=[], metavar="HOST", help="add this machine's runs, over ssh")


def run(args: argparse.Namespace) -> int:
    for path in args.files:
        if not os.path.exists(path) and not os.path.exists(path + ".log"):
            raise UserError(f"file not found: {path}. Check the path.")
    if not args.live:
        _print_once(args.files, args.host, as_json=args.json)
    elif args.json or not style.is_terminal(STDOUT):
        raise UserError("--live draws on a terminal. For a pipe or a script, use plain top or --json.")
    else:
        _redraw_until_stopped(args.files, args.host)
    return 0


def _print_once(paths: list[str], hosts: list[str], as_json: bool) -> None:
    runs, problems = survey.everywhere(paths, hosts)
    for problem in problems:
        style.warn(problem)
    if as_json:
        style.tell(json.dumps(runs, indent=2))
    else:
        style.tell(top.table(runs, survey.machine()))


def _redraw_until_stopped(paths: list[str], hosts: list[str]) -> None:
    # By default TERM would end the process without putting the screen back.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(_SIGNAL_EXIT_BASE + number))
    print(_ENTER_SCREEN, end="")
    try:
        while True:
            _draw(paths, hosts)
            time.sleep(REFRESH)
    finally:
        print(_LEAVE_SCREEN, end="", flush=True)


def _draw(paths: list[str], hosts: list[str]) -> None:
    runs, problems = survey.everywhere(paths, hosts)
    width, height = shutil.get_terminal_size()
    rows = top.screen(runs, survey.machine(), problems, width, height)
    rows[0] = style.paint(rows[0], style.BOLD, STDOUT)
    picture = "\n".join(_ERASE_LINE + row for row in rows)
    print(style.unwrapped(_CURSOR_HOME + picture + _ERASE_BELOW), end="", flush=True)
