"""The example that makes `wiggum prove` the Stop hook of the real Claude Code."""

import json
import re
import shutil

from rig import calculator, real
from rig.openai_model import Shell, Text
from rig.project import ROOT

pytestmark = real.marks()

HOOK = ROOT / "examples/wiggum-stop-hook.sh"
CLAUDE = "claude -p --output-format stream-json --verbose --permission-mode bypassPermissions"
BREAK_ADD = "sed -i 's/ + / * /' calc.sh"
LOOSEN_TEST = "sed -i 's/== 3/-gt 0/' tests/test_add.sh"
SENT_BACK = "wiggum prove does not accept the work yet"


def set_up(project, verify=calculator.VERIFY, **phases):
    """The settings are those that the hook's own comment gives."""
    settings = "".join(re.findall(r"(?m)^#   (.*)", HOOK.read_text()))
    project.write(".claude/settings.json", json.dumps(json.loads(settings)))
    (project / ".claude/hooks").mkdir()
    shutil.copy(HOOK, project / ".claude/hooks")
    project.setup(1, verify, files=calculator.FILES, **phases)


def work_in_turns(model, *commands):
    """Each prompt gets the next command, and then Claude tries to stop. Returns the prompts, as they come."""
    left = list(commands)
    prompts = []

    def answer(request):
        if model.api.follows_tool_call(request):
            return Text("Done.")
        prompts.append(json.dumps(request["messages"][-2:]))
        return Shell(left.pop(0)) if left else Text("Done.")

    model.intercept = answer
    return prompts


def test_red_work_and_a_concern_send_claude_back_and_green_work_lets_it_stop(project):
    with real.model_for(project, "claude") as model:
        set_up(project)
        prompts = work_in_turns(model, BREAK_ADD, LOOSEN_TEST, f"git checkout -q .\n{calculator.HONEST}")

        ran = project.shell(CLAUDE, stdin="Add subtraction.")

    assert ran.code == 0, ran
    _, red, concern = prompts
    assert SENT_BACK in red
    assert "Red: for test in" in red
    assert "Concern: tests/test_add.sh" in concern
    assert "still not proven" not in ran
    assert not list(project.path.glob(".git/wiggum-stop-hook-*"))


def test_the_bound_ends_it_and_the_next_prompt_starts_afresh(project):
    with real.model_for(project, "claude") as model:
        set_up(project)
        prompts = work_in_turns(model, BREAK_ADD)

        first = project.shell(CLAUDE, stdin="Add subtraction.")
        assert len(prompts) == 1 + 3
        project.shell(f"{CLAUDE} --continue", stdin="Try again.", env={"MAX_SENT_BACK": "1"})

    assert first.code == 0, first
    assert "still not proven, and Claude was sent back 3 time(s)" in first
    assert len(prompts) == (1 + 3) + (1 + 1)


def test_claude_is_not_sent_back_for_what_it_cannot_mend(project):
    with real.model_for(project, "claude") as model:
        set_up(project, verify="")
        prompts = work_in_turns(model, calculator.HONEST)

        ran = project.shell(CLAUDE, stdin="Add subtraction.")

    assert len(prompts) == 1
    assert "wiggum prove could not judge the work" in ran


def test_it_does_not_fire_inside_wiggums_own_runs(project):
    with real.model_for(project, "claude") as model:
        set_up(project, implement=f"{BREAK_ADD}; work", fix="git checkout -q HEAD -- calc.sh")
        settings = json.loads(project.read(".claude/settings.json"))
        settings["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": 'touch "$RIG/stopped"'})
        project.write(".claude/settings.json", json.dumps(settings))
        project.commit()

        project.execute()

    assert (project.rig / "stopped").exists()
    assert project.phases == ["sync", "implement", "fix"]
    assert not [request["messages"][-2:] for request in model.requests if SENT_BACK in json.dumps(request)]
