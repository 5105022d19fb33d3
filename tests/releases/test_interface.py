"""All that a release offered still exists. `interface.json` lists it: add to that file, and never take away."""

import json
import re
from pathlib import Path

import pytest

from wiggum import cli

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())
VALUES = {
    "effort": "low",
    "permission_mode": "auto",
    "session": "fresh",
    "agent": "claude",
    "proof": "warn",
}  # Other keys take 1.


def field_paths(value, prefix=""):
    """Such as "tasks" and "tasks.done". A list stands for its items."""
    found = set()
    if isinstance(value, dict):
        for key, inner in value.items():
            found.add(prefix + key)
            found |= field_paths(inner, f"{prefix}{key}.")
    elif isinstance(value, list):
        for item in value:
            found |= field_paths(item, prefix)
    return found


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_commands_and_their_flags(command):
    assert command in cli.COMMANDS
    flags = cli.parser_for(command)._option_string_actions
    assert set(RELEASED["commands"][command].split()) <= set(flags)


def test_loop_actions():
    for action in RELEASED["loop actions"].split():
        assert cli.parser_for("loop").parse_args([action]).action == action


def test_help_topics_and_the_python_entry_point(capsys):
    for topic in RELEASED["help topics"].split():
        assert cli.main(["help", topic]) == 0
        assert capsys.readouterr().out.startswith("# ")


def test_config_keys(project):
    lines = [f"{key} = {VALUES.get(key, 1)}\n" for key in RELEASED["config keys"].split()]
    project.write(".wiggumrc", "".join(lines) + "no_such_key = 1\n")
    project.write("plan.md", "- [ ] a one\n")
    ran = project.execute("--dry-run", "--fallback", "claude", "--agent", "claude")
    assert re.findall(r"unknown config key '(\w+)'", ran.err) == ["no_such_key"]
    assert "invalid value" not in ran


def test_prompts_can_be_replaced_and_their_placeholders_are_filled(project):
    overrides = {}
    for name, placeholders in RELEASED["prompts"].items():
        slots = " ".join("{{" + placeholder + "}}" for placeholder in placeholders.split())
        overrides[f".wiggum/prompts/{name}.md"] = f"Our {name} prompt: {slots}\n"
    both_at_work = 'touch "$RIG/${WIGGUM_TASK%% *}"; until [[ -e $RIG/a && -e $RIG/b ]]; do sleep .02; done'
    project.setup(
        "- [ ] a one\n  Depends on: none\n  Check: `test -f fixed`\n- [ ] b two\n  Depends on: none\n",
        files={**overrides, "line": "base\n", "test_old.sh": "true\n"},
        sync="once waited && echo '<wait>none</wait>'",
        implement=f'{both_at_work}; echo "$WIGGUM_TASK" > line; rm test_old.sh; tick',
        fix="touch fixed",
        merge="echo merged > line",
        review="echo '<review>pass</review>'",
        plan="echo '- [ ] a vague task'",
        explain="echo It is good.",
    )
    project.held("execute", "plan.md", "-j", "2", "--review", "--update-docs", "README.md")
    project.ok("plan", "--plan-file", "new.md", stdin="An issue.")
    project.ok("explain", "plan.md")
    project.run("ralph", "Work.", "--max-iterations", "1")
    project.run("loop", "start", "job", "--max-iterations", "1", stdin="A task.")

    sent = "\n".join(path.read_text() for path in project.base.glob("project/.git/wiggum/**/transcripts/*/*.log"))
    assert set(re.findall(r"Our (\w+) prompt", sent)) == set(RELEASED["prompts"])
    assert re.findall(r"\{\{\w+\}\}", sent) == []


def test_json_fields_and_notifications(project):
    blocked = "once limit && limit 1; reply '<blocked>why</blocked>'"
    project.setup(2, "verify = true", 'notify = cat >> "$RIG/heard"', claude=True, implement=blocked)
    project.execute(code=4)
    project.agent(claude=True, implement="echo x >> .wiggumrc; work; reply '<caveat>In haste.</caveat>'")
    project.write("queue", "plan.md\nmissing.md\n")
    project.run("chain", "--queue", "queue")

    for command, fields in RELEASED["json"].items():
        printed = json.loads(project.ok(*command.split(), "--json").out)
        assert set(fields.split()) <= field_paths(printed), command
    heard = [json.loads(line) for line in (project.rig / "heard").read_text().splitlines()]
    for kind, fields in RELEASED["notifications"].items():
        assert set(fields.split()) <= field_paths([event for event in heard if event["type"] == kind]), kind
