"""The documents name only what exists."""

import re

import pytest

from rig.project import ROOT
from wiggum import cli, config
from wiggum.commands import help as help_command

PAGES = sorted((ROOT / "wiggum/manual").iterdir())
DOCUMENTS = [ROOT / "README.md", ROOT / "examples/.wiggumrc", *PAGES, *(ROOT / "wiggum/templates").glob("*.md")]
FLAGS = {command: set(cli.parser_for(command)._option_string_actions) for command in cli.COMMANDS}
SCRIPTS = "".join((ROOT / name).read_text() for name in ("install.sh", "tests/run", "tests/benchmark.py"))
OTHER_PROGRAMS = re.compile(r"\b(?:bwrap|curl|my-agent|npm|ruff|pip|git|claude --resume) [^`\n]*")


def unknown_names(text):
    text = OTHER_PROGRAMS.sub("", text)
    flags = set(re.findall(r"(?<![\w<!-])--[a-z][a-z-]*", text))
    yield from (flag for flag in flags.difference(*FLAGS.values()) if not re.search(rf"{flag}\b", SCRIPTS))
    for command, rest in re.findall(r"(?:`|^ {4}|^\$ )wiggum ([a-z]+)([^`|&\n]*)", text, re.MULTILINE):
        wrong = set(re.findall(r" (--[a-z-]+)", rest)) - FLAGS[command] if command in FLAGS else [command]
        yield from wrong
    keys = re.findall(r"(?:`|^ {4}|^# )([a-z_]+) = ", text, re.MULTILINE) + re.findall(r"`([a-z]+(?:_[a-z]+)+)`", text)
    source = "".join(path.read_text() for path in (ROOT / "wiggum").rglob("*.py"))
    yield from (key for key in keys if key not in config.KEYS and f'"{key}"' not in source)
    yield from (
        topic for topic in re.findall(r"wiggum help ([a-z]+)", text) if topic not in (*help_command.TOPICS, *FLAGS)
    )


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: path.name)
def test_every_flag_key_command_and_topic_exists(path):
    assert list(unknown_names(path.read_text())) == []


def test_that_check_can_fail():
    text = "`--nope` `wiggum lint --json` `wiggum fly` `max_moons = 2` wiggum help me"
    assert set(unknown_names(text)) == {"--nope", "--json", "fly", "max_moons", "me"}


def test_every_key_and_page_is_listed(project):
    page = project.ok("help", "configuration").out
    assert [key for key in config.KEYS if f"`{key}`" not in page] == []
    assert sorted(help_command.TOPICS) == [path.stem for path in PAGES]
    assert all(f"wiggum/manual/{path.name}" in DOCUMENTS[0].read_text() for path in PAGES)


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_each_commands_help_has_an_example(command):
    assert command in cli.parser_for(command).format_help().split("example:\n")[1]


def test_finding_ones_way(project):
    assert project.run().code == 1 and "commands:" in project.ok("help", "nonsense").out
    assert project.ok("help", "execute").out == project.ok("execute", "-h").out
    assert "Did you mean 'execute'?" in project.run("exectue").error
