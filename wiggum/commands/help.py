"""Print a page of the manual, or a command's options."""

from __future__ import annotations

import argparse

from wiggum.system import files

USAGE = "[TOPIC | COMMAND]"
EXAMPLE = "wiggum help proof"
TOPICS = (
    *("plans", "configuration", "agents", "proof", "supervision", "loops", "parallel"),
    *("scheduling", "install", "files", "performance", "migrating", "architecture"),
)
_ALIASES = {"config": "configuration", "exit-codes": "files"}


def knows(word: str) -> bool:
    return _ALIASES.get(word, word) in (*TOPICS, "-h", "--help")


def topic_list() -> str:
    return f"  {', '.join(TOPICS[:7])},\n  {', '.join(TOPICS[7:])}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", metavar="TOPIC", choices=[*TOPICS, *_ALIASES], help=", ".join(TOPICS))


def run(args: argparse.Namespace) -> int:
    print(files.packaged(f"manual/{_ALIASES.get(args.topic, args.topic)}.md"), end="")
    return 0
