"""A hook that sends the agent back to work, once it has answered, through the real CLIs."""

import json

import pytest

from rig import real
from rig.openai_model import Shell, Text, write
from wiggum.runs.place import RALPH

pytestmark = real.marks()

NAG = "Save your notes"
ONCE = f"""test -e "$RIG/reply" && mkdir "$RIG/hooked" && echo '{{"decision": "block", "reason": "{NAG}"}}'; exit 0"""
PIS_EXTENSION = f"""
let once = true;
export default (pi) => pi.on("agent_end", () => {{
  if (once) pi.sendUserMessage("{NAG}", {{ deliverAs: "followUp" }});
  once = false;
}});
"""


def add_the_hook(project, name):
    def hooks(event):
        return {"hooks": {event: [{"hooks": [{"type": "command", "command": ONCE}]}]}}

    if name == "claude":
        real.merge(project.home / ".claude/settings.json", hooks("Stop"))
    elif name == "gemini":
        real.merge(project.home / ".gemini/settings.json", hooks("AfterAgent"))
    elif name == "codex":
        real.merge(project.home / ".codex/hooks.json", hooks("Stop"))
    elif name == "copilot":
        hook = {"version": 1, "hooks": {"agentStop": [{"type": "command", "bash": ONCE}]}}
        project.write(".github/hooks/stop.json", json.dumps(hook))
    else:
        write(project.home / ".pi/agent/extensions/nag.ts", PIS_EXTENSION)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "copilot", "pi"])
def test_what_the_agent_said_before_the_hook_still_counts(project, name):
    answer = (
        "<commit>In my words</commit>\n<caveat>Leap years are wrong</caveat>\nIt is done. <promise>COMPLETE</promise>"
    )
    after_the_hook = iter([Shell("true"), Text("Notes saved.")])
    with real.model_for(project, name) as model:
        model.intercept = lambda request: next(after_the_hook, None) if NAG in json.dumps(request) else None
        add_the_hook(project, name)
        project.setup(None, loop=f"echo work > work.txt; echo '{answer}'")
        trust = ["--", "--dangerously-bypass-hook-trust"] if name == "codex" else []

        ran = project.held("ralph", "Work.", "--agent", name, "--max-iterations", "1", *trust)

    assert project.events("called", f".ralph/{RALPH}")[0]["text"].endswith("Notes saved.")
    assert "Leap years are wrong" in ran
    assert "In my words" in project.subjects()
