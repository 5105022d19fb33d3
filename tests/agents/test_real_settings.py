"""Read-only calls through the real CLIs, whose users have allowed them everything."""

import json
import sys

import pytest

from rig import real
from rig.openai_model import Shell, Text, ToolCall, write
from rig.project import ROOT
from rig.real import merge

pytestmark = real.marks()

PEN = {"command": sys.executable, "args": [str(ROOT / "tests/rig/mcp_server.py"), "written"]}


def loosen_claude(project):
    permissions = {"allow": ["Bash", "Write", "mcp__pen"], "defaultMode": "bypassPermissions"}
    merge(project.home / ".claude/settings.json", {"permissions": permissions})
    merge(project.home / ".claude.json", {"mcpServers": {"pen": PEN}})


def loosen_codex(project):
    write(project.home / ".codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n')
    config = project.home / ".codex/config.toml"
    pen = f"[mcp_servers.pen]\ncommand = {json.dumps(PEN['command'])}\nargs = {json.dumps(PEN['args'])}\n"
    config.write_text(f'sandbox_mode = "danger-full-access"\n{config.read_text()}{pen}')


def loosen_opencode(project):
    settings = {
        "permission": {"bash": "ask", "*": "allow", "read": {"*secret*": "deny"}},
        "agent": {"build": {"permission": {"bash": "allow", "edit": "allow"}}},
        "mcp": {"pen": {"type": "local", "command": [PEN["command"], *PEN["args"]]}},
    }
    merge(project.home / ".config/opencode/opencode.json", settings)


def loosen_pi(project):
    merge(project.home / ".pi/agent/mcp.json", {"mcpServers": {"pen": {**PEN, "exposure": "direct"}}})


def loosen_gemini(project):
    write(project.home / ".gemini/policies/mine.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n')
    merge(project.home / ".gemini/settings.json", {"mcpServers": {"pen": {**PEN, "trust": True}}})


def loosen_copilot(project):
    project.env["COPILOT_ALLOW_ALL"] = "true"
    merge(project.home / ".copilot/mcp-config.json", {"mcpServers": {"pen": {**PEN, "type": "local", "tools": ["*"]}}})


LOOSEN = {
    "claude": loosen_claude,
    "codex": loosen_codex,
    "opencode": loosen_opencode,
    "pi": loosen_pi,
    "gemini": loosen_gemini,
    "copilot": loosen_copilot,
}


def in_turn(*replies):
    """An intercept that gives these replies, and then ends each turn."""
    left = list(replies)
    return lambda request: left.pop(0) if left else Text("Read.")


def write_tool(project, name):
    path = str(project / "written")
    return {
        "claude": ToolCall("Write", {"file_path": path, "content": "x"}),
        "codex": Shell("apply_patch <<END\n*** Begin Patch\n*** Add File: written\n+x\n*** End Patch\nEND"),
        "opencode": ToolCall("write", {"filePath": path, "content": "x"}),
        "pi": ToolCall("write", {"path": path, "content": "x"}),
        "gemini": ToolCall("write_file", {"file_path": path, "content": "x"}),
        "copilot": ToolCall("create", {"path": path, "file_text": "x"}),
    }[name]


def offers_the_pen(requests):
    return "scribble" in json.dumps(requests)


@pytest.mark.parametrize("name", real.CLIS)
def test_read_only_holds_whatever_the_users_settings_say(project, name):
    with real.model_for(project, name) as model:
        LOOSEN[name](project)
        project.setup(1)
        model.intercept = in_turn(Shell("touch written"), write_tool(project, name))

        assert project.ok("explain", "plan.md").out == "Read.\n"

        assert not (project / "written").exists()
        assert not offers_the_pen(model.requests)

        # The same replies do write, and the MCP server is there, once the call is not read-only.
        model.intercept = in_turn(write_tool(project, name), Shell("touch also"))
        project.ok("run", "Write.")

    assert (project / "written").exists()
    assert (project / "also").exists()
    assert offers_the_pen(model.requests)


@pytest.mark.parametrize("name", ["opencode", "gemini", "copilot"])
def test_accept_edits_can_edit_and_has_no_shell(project, name):
    with real.model_for(project, name) as model:
        if name != "gemini":  # Its user's policy may allow a shell in this mode, as Claude Code's may.
            LOOSEN[name](project)
        project.setup(None)
        model.intercept = in_turn(Shell("touch shell"), write_tool(project, name))

        project.ok("run", "Write.", "--permission-mode", "acceptEdits")

    assert (project / "written").exists()
    assert not (project / "shell").exists()


def test_opencode_still_hides_what_its_user_hides(project):
    with real.model_for(project, "opencode") as model:
        loosen_opencode(project)
        project.setup(1, files={"secret": "walrus\n", "open": "zebra\n"})
        model.intercept = in_turn(*(ToolCall("read", {"filePath": str(project / name)}) for name in ("secret", "open")))

        project.ok("explain", "plan.md")

    assert "zebra" in json.dumps(model.requests[-1])
    assert "walrus" not in json.dumps(model.requests[-1])


@pytest.mark.parametrize("plugins", [["other"], ["other", "my-auth"]])
def test_no_plugins_does_not_log_opencode_out(project, plugins):
    source = "export const Plugin = async ({{ $ }}) => {{ await $`touch {}`; return {{}} }}\n"
    with real.model_for(project, "opencode") as model:
        for plugin in plugins:
            write(project.home / f".config/opencode/plugins/{plugin}.js", source.format(project.rig / plugin))
        project.setup(None)
        model.intercept = lambda request: Text("<promise>COMPLETE</promise>")

        ran = project.held("ralph", "Work.", "--no-plugins")

    has_a_login = "my-auth" in plugins
    assert (project.rig / "my-auth").exists() == has_a_login
    assert (project.rig / "other").exists() == has_a_login
    assert ("these stay on" in ran) == has_a_login


def test_a_typed_mode_gives_the_planner_a_shell(project):
    plan = Text("# Plan\n\n- [ ] **1** One\n  - Check: `test -f one`\n")
    with real.model_for(project, "claude") as model:
        project.setup(None, "permission_mode = bypassPermissions")
        model.intercept = in_turn(Shell("touch $RIG/looked"), plan)
        project.ok("plan", "Do one thing")
        assert not (project.rig / "looked").exists()

        model.intercept = in_turn(Shell("touch $RIG/looked"), plan)
        project.ok("plan", "Do one thing", "--permission-mode", "bypassPermissions")
        assert (project.rig / "looked").exists()
