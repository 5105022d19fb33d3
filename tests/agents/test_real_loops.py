"""Loops that are started from inside the real CLIs. The scripted model does what the installed prompt says."""

import json
import re
import shutil
import tempfile

import pytest

from rig import real
from rig.openai_model import Shell, Text
from rig.project import alive
from rig.scripts import PROMISE

pytestmark = real.marks()

HEADLESS = {"claude": "claude -p --permission-mode default", "pi": "pi --approve -p"}
TASK = "# Task\n## Final Verification\nCommand: `test -f made`\n"
WORK = f"""
    hold working
    touch made
    {PROMISE}
"""


def obey_the_ralph_command(model, request):
    """Run the command in the row for what was typed. The loop's own calls are left to the agent's script."""
    sent = json.dumps(request)
    typed = re.search(r"The user typed: /ralph (\w+) ?(\w*)", sent)
    if not typed:
        return None
    if model.api.follows_tool_call(request):
        return Text(json.dumps(request["messages"]))
    action, name = typed.groups()
    command = re.search(rf"\| {action}[^|]*\| `([^`]+)`", sent)[1].replace("NAME", name)
    if action == "start":
        command += f" <<'END'\n{TASK}END"
    return Shell(command)


@pytest.mark.parametrize("name", HEADLESS)
def test_ralph_starts_shows_stops_and_resumes_a_loop_of_the_same_agent(project, name):
    def type_in(words):
        return project.shell(f"{HEADLESS[name]} '/ralph {words}'")

    with real.model_for(project, name) as model:
        model.intercept = lambda request: obey_the_ralph_command(model, request)
        project.agent(loop=WORK)
        project.write(".wiggumrc", "permission_mode = bypassPermissions\n")
        project.ok("init", "--keep-config")
        project.commit()

        assert "Started wiggum loop" in type_in("start job")
        agent = project.reached("working")
        assert re.search(r"job +active", type_in("status").out)
        assert "The loop 'job' is stopped" in type_in("stop")
        assert not alive(agent)

        project.go("working")
        assert "Started wiggum loop" in type_in("resume job")
        project.ok("watch", "job")

    assert [start["agent"] for start in project.events("start", ".ralph/job")] == [name, name]
    assert "made" in project.ever_committed()


@pytest.mark.parametrize(
    ("name", "command", "needs"),
    [
        pytest.param(
            "codex", "codex exec -s workspace-write --add-dir .git -c allow_login_shell=false -", [], id="codex"
        ),
        pytest.param(
            "claude",
            """claude -p --settings '{"sandbox": {"enabled": true}}' --allowedTools Bash""",
            ["socat"],
            id="claude",
        ),
    ],
)
def test_in_a_sandbox_nothing_is_said_to_have_started(project, name, command, needs):
    if not all(map(shutil.which, ["bwrap", *needs])):
        pytest.skip("needs the programs of the sandbox")
    start = Shell("echo '# Task' | wiggum loop start job --background 2> said")

    with real.model_for(project, name) as model:
        model.intercept = lambda request: Text("Done.") if model.api.follows_tool_call(request) else start
        project.setup(None)
        # Claude Code's sandbox has sockets there, and the project's own would make their paths too long.
        # Codex has no sandbox if its home is in there.
        env = {"TMPDIR": tempfile.gettempdir()} if name == "claude" else {}
        ran = project.shell(command, stdin="Start a loop.", env=env)

    assert (project / "said").exists(), ran
    assert "nothing was started" in project.read("said")
    assert not (project / ".ralph").exists()
