"""Print a page of the manual, or a command's options."""

from __future__ import annotations

import argparse
import textwrap

from wiggum.system import files

USAGE = "[TOPIC | COMMAND]"
EXAMPLE = "wiggum help proof"
GUIDES = (
    "start",
    "plans",
    "proof",
    "running",
    "morning",
    "safety",
    "copy",
    "agents",
    "github",
    "loops",
    "configuration",
    "upgrading",
)
REFERENCE = ("files", "events", "performance", "architecture")
TOPICS = (*GUIDES, *REFERENCE)
ALIASES = {  # each with the page that covers it
    **dict.fromkeys(("init", "install"), "start"),
    **dict.fromkeys(("supervision", "spending", "parallel", "scheduling"), "running"),
    "secrets": "safety",
    "suites": "proof",
    "config": "configuration",
    "migrating": "upgrading",
    "exit-codes": "files",
}


def knows(word: str) -> bool:
    return word in TOPICS or word in ALIASES or word in ("-h", "--help")


def topic_list() -> str:
    return textwrap.fill(", ".join(TOPICS), width=78, initial_indent="  ", subsequent_indent="  ")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", metavar="TOPIC", choices=[*TOPICS, *ALIASES], help=", ".join(TOPICS))


def run(args: argparse.Namespace) -> int:
    topic = ALIASES.get(args.topic, args.topic)
    print(files.packaged(f"manual/{topic}.md"), end="")
    return 0
