"""The documents name only what exists."""

import re
import shlex
import sys

import pytest

from rig.project import ROOT
from wiggum import cli, config
from wiggum.commands import help as help_command
from wiggum.runs import events

PAGES = sorted((ROOT / "wiggum/manual").iterdir())
DOCUMENTS = [ROOT / "README.md", ROOT / "examples/.wiggumrc", *PAGES, *(ROOT / "wiggum/templates").glob("*.md")]
FLAGS = {command: set(cli.parser_for(command)._option_string_actions) for command in cli.COMMANDS}
SCRIPTS = "".join((ROOT / name).read_text() for name in ("install.sh", "tests/run", "tests/benchmark.py"))
SOURCE = "".join(path.read_text() for path in (ROOT / "wiggum").rglob("*.py"))
OTHER_PROGRAMS = re.compile(
    r"\b(?:bwrap|curl|agent_command =|npm|npx|ruff|pip|git|llama-server"
    r"|aider|agent -p|amp|droid|kiro-cli|pi) [^`\n]*"
)


def unknown_flags(text):
    for flag in set(re.findall(r"(?<![\w<!-])--[a-z][a-z-]*", text)):
        of_a_command = any(flag in flags for flags in FLAGS.values())
        if not of_a_command and not re.search(rf"{flag}\b", SCRIPTS):
            yield flag


def unknown_uses_of_commands(text):
    for command, rest in re.findall(r"(?:`|^ {4}|^\$ )wiggum ([a-z]+)([^`|&\n]*)", text, re.MULTILINE):
        if command in FLAGS:
            yield from set(re.findall(r" (--[a-z-]+)", rest)) - FLAGS[command]
        else:
            yield command


def unknown_keys(text):
    assigned = re.findall(r"(?:`|^ {4}|^# )([a-z_]+) = (?!self\.)", text, re.MULTILINE)
    mentioned = re.findall(r"`([a-z]+(?:_[a-z]+)+)`", text)
    for key in assigned + mentioned:
        if key not in config.KEYS and f'"{key}"' not in SOURCE:
            yield key


def unknown_topics(text):
    for topic in re.findall(r"wiggum help ([a-z]+)", text):
        if topic not in help_command.TOPICS and topic not in FLAGS:
            yield topic


def unknown_names(text):
    text = OTHER_PROGRAMS.sub("", text)
    return [*unknown_flags(text), *unknown_uses_of_commands(text), *unknown_keys(text), *unknown_topics(text)]


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: path.name)
def test_every_flag_key_command_and_topic_exists(path):
    assert unknown_names(path.read_text()) == []


def test_that_check_can_fail():
    text = "`--nope` `wiggum lint --json` `wiggum fly` `max_moons = 2` wiggum help me"
    assert set(unknown_names(text)) == {"--nope", "--json", "fly", "max_moons", "me"}


def test_every_key_and_page_is_listed(project):
    page = project.ok("help", "configuration").out
    assert [key for key in config.KEYS if f"`{key}`" not in page] == []
    assert sorted(help_command.TOPICS) == [path.stem for path in PAGES]
    assert all(f"wiggum/manual/{path.name}" in DOCUMENTS[0].read_text() for path in PAGES)


def test_every_event_is_listed_with_its_fields():
    page = (ROOT / "wiggum/manual/events.md").read_text()
    listed = {}
    for name, cell in re.findall(r"(?m)^\| `([a-z-]+)` \|([^|]*)\|", page):
        required, _, optional = cell.partition("(")
        listed[name] = (set(re.findall(r"\w+", required)), set(re.findall(r"\w+", optional)))

    declared = {}
    for name, event in events.STORED.items():
        declared[name] = (event.__required_keys__ - {"type"}, event.__optional_keys__ - {"t", "worker"})

    assert listed == declared


def test_the_architecture_page_names_only_code_that_exists():
    page = (ROOT / "wiggum/manual/architecture.md").read_text()
    paths = re.findall(r"`([\w/]+(?:\.py|\.md|/))`", page)
    classes = re.findall(r"`([A-Z][a-z]\w+)[`.]", page)
    folders = (ROOT, ROOT / "wiggum", ROOT / "wiggum/engine")

    assert paths
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []
    assert classes
    assert [name for name in classes if not re.search(rf"(?m)^(?:class )?{name}\b", SOURCE)] == []


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_each_commands_help_has_an_example(command):
    assert command in cli.parser_for(command).format_help().split("example:\n")[1]


def test_finding_ones_way(project):
    assert project.run().code == 1
    assert "Follow a run:" in project.ok("help", "nonsense").out
    assert project.ok("help", "execute").out == project.ok("execute", "-h").out
    assert "Did you mean 'execute'?" in project.run("exectue").error


def test_the_benchmark_needs_no_pytest(project):
    ran = project.shell(f"{shlex.quote(sys.executable)} -S {shlex.quote(str(ROOT))}/tests/benchmark.py --help")

    assert (ran.code, ran.err) == (0, "")
