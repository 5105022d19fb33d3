"""Print a page of the manual, or a command's options."""

from __future__ import annotations

import argparse

from wiggum.system import files

USAGE = "[TOPIC | COMMAND]"
EXAMPLE = "wiggum help proof"
TOPICS = (
    "plans",
    "init",
    "configuration",
    "agents",
    "spending",
    "proof",
    "suites",
    "safety",
    "copy",
    "secrets",
    "supervision",
    "morning",
    "github",
    "loops",
    "parallel",
    "scheduling",
    "install",
    "upgrading",
    "files",
    "performance",
    "migrating",
    "architecture",
)
_ALIASES = {"config": "configuration", "exit-codes": "files"}
_TOPICS_ON_FIRST_LINE = 10


def knows(word: str) -> bool:
    return word in TOPICS or word in _ALIASES or word in ("-h", "--help")


def topic_list() -> str:
    first_line = ", ".join(TOPICS[:_TOPICS_ON_FIRST_LINE])
    second_line = ", ".join(TOPICS[_TOPICS_ON_FIRST_LINE:])
    return f"  {first_line},\n  {second_line}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", metavar="TOPIC", choices=[*TOPICS, *_ALIASES], help=", ".join(TOPICS))


def run(args: argparse.Namespace) -> int:
    topic = _ALIASES.get(args.topic, args.topic)
    print(files.packaged(f"manual/{topic}.md"), end="")
    return 0
