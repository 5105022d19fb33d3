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

USAGE = "[PATH...] [options]"
EXAMPLE = "wiggum top --live --host build1 --host build2"
REFRESH = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="PATH", help="list only these folders, plans or sidecars")
    parser.add_argument("--json", action="store_true", help="print a JSON array")
    parser.add_argument("--live", action="store_true", help="redraw in place, with progress, task and cost")
    parser.add_argument("--host", action="append", default=[], metavar="HOST", help="add this machine's runs, over ssh")


def _live(paths: list[str], hosts: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    print("\x1b[?1049h\x1b[?25l", end="")  # the alternate screen, with no cursor
    try:
        while True:
            runs, problems = survey.everywhere(paths, hosts)
            rows = top.screen(top.ordered(runs), survey.machine(), problems, *shutil.get_terminal_size())
            rows[0] = style.paint(rows[0], style.BOLD, 1)
            print(style.unwrapped("\x1b[H\x1b[2K" + "\n\x1b[2K".join(rows) + "\x1b[J"), end="", flush=True)
            time.sleep(REFRESH)
    finally:
        print("\x1b[?25h\x1b[?1049l", end="", flush=True)


def run(args: argparse.Namespace) -> int:
    paths = args.files
    for path in paths:
        if not os.path.exists(path) and not os.path.exists(path + ".log"):
            raise UserError(f"file not found: {path}. Check the path.")
    if args.live and (args.json or not style.is_terminal(1)):
        raise UserError("--live draws on a terminal. For a pipe or a script, use plain top or --json.")
    if args.live:
        _live(paths, args.host)
    runs, problems = survey.everywhere(paths, args.host)
    for problem in problems:
        style.warn(problem)
    style.tell(json.dumps(top.ordered(runs), indent=2) if args.json else top.table(top.ordered(runs), survey.machine()))
    return 0
