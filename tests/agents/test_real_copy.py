"""The real CLIs in a copy, whose path is not the one by which they know the project."""

import json
import re
import sys

import pytest

from rig import real
from rig.openai_model import Shell, Text, write
from rig.project import ROOT
from rig.real import merge

pytestmark = real.marks()

SKILL = "---\nname: zebra\ndescription: Paints stripes.\n---\nPaint.\n"
MARK = "from-the-settings"
SHOW_THE_SETTING = 'echo "$SETTING"; cat "$RIG/setting"'
PEN = {"command": sys.executable, "args": [str(ROOT / "tests/rig/mcp_server.py"), "written"]}
CODEX_PEN = f"[mcp_servers.pen]\ncommand = {json.dumps(PEN['command'])}\nargs = {json.dumps(PEN['args'])}\n"
COPILOT_HOOK = {"type": "command", "bash": f'echo {MARK} > "$RIG/setting"'}

# For each CLI, the project's files that give it one setting and one MCP server.
FILES = {
    "claude": {".claude/settings.local.json": {"env": {"SETTING": MARK}}, ".mcp.json": {"mcpServers": {"pen": PEN}}},
    "codex": {".codex/config.toml": f'developer_instructions = "{MARK}"\n{CODEX_PEN}'},
    "opencode": {
        "opencode.json": {
            "instructions": ["rules.md"],
            "mcp": {"pen": {"type": "local", "command": [PEN["command"], *PEN["args"]]}},
        },
        "rules.md": MARK,
    },
    "pi": {
        ".pi/settings.json": {"shellCommandPrefix": f"export SETTING={MARK}"},
        ".pi/mcp.json": {"mcpServers": {"pen": {**PEN, "exposure": "direct"}}},
    },
    "gemini": {
        ".gemini/settings.json": {"context": {"fileName": "rules.md"}, "mcpServers": {"pen": PEN}},
        "rules.md": MARK,
    },
    "copilot": {
        ".github/copilot/settings.json": {"hooks": {"sessionStart": [COPILOT_HOOK]}},
        ".mcp.json": {"mcpServers": {"pen": PEN}},
    },
}

# What makes the command that a person would type take one prompt on stdin instead.
HEADLESS = {
    "claude": ("claude", "claude -p --permission-mode bypassPermissions"),
    "codex": ("codex resume -C .", "codex exec --dangerously-bypass-approvals-and-sandbox -C . resume"),
    "opencode": ("opencode --session", "opencode run --auto --session"),
    "pi": ("pi", "pi -p"),
    "gemini": ("gemini", "gemini --skip-trust --yolo"),
    "copilot": ("copilot", "copilot --allow-all"),
}


def set_up(project, files):
    texts = {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()}
    project.setup(None, files={".gitignore": "*.local.json\n", **texts})


def add_to_codex(project, text):
    config = project.home / ".codex/config.toml"
    config.write_text(config.read_text() + text)


def tell_claude(project, **of_the_project):
    merge(project.home / ".claude.json", {"projects": {str(project.path): of_the_project}})


def trust(project):
    """Pi and Gemini are always told to trust the project, and OpenCode does not ask."""
    if project.real_agent == "claude":
        tell_claude(project, hasTrustDialogAccepted=True)
    elif project.real_agent == "codex":
        add_to_codex(project, f'[projects."{project.path}"]\ntrust_level = "trusted"\n')
    elif project.real_agent == "copilot":
        merge(project.home / ".copilot/config.json", {"trustedFolders": [str(project.base)]})


def run_in_each_turn(model, command):
    model.intercept = lambda request: Text("Done.") if model.api.follows_tool_call(request) else Shell(command)


def call_in_a_copy(project, model, command, *flags, cwd=None):
    """Returns all that the CLI sent to the model."""
    model.requests.clear()
    run_in_each_turn(model, f'pwd > "$RIG/where"; {command}' if "acceptEdits" not in flags else command)
    ran = project.run("ralph", "Work.", "--max-iterations", "1", *flags, cwd=cwd)
    assert model.requests, ran
    assert "acceptEdits" in flags or "/.wiggum/copies/" in where(project), ran
    return json.dumps(model.requests)


def where(project):
    """The folder in which the last command ran."""
    folder = (project.rig / "where").read_text().strip()
    (project.rig / "where").unlink()
    return folder


@pytest.mark.parametrize("name", real.CLIS)
def test_the_projects_settings_skills_and_mcp_servers_are_in_force(project, name):
    skills = ".claude" if name == "claude" else ".agents"
    with real.model_for(project, name) as model:
        set_up(project, {**FILES[name], f"{skills}/skills/zebra/SKILL.md": SKILL})
        trust(project)

        sent = call_in_a_copy(project, model, SHOW_THE_SETTING)

    assert MARK in sent
    assert ("zebra/SKILL.md" if name == "codex" else "Paints stripes.") in sent
    assert "scribble" in sent


@pytest.mark.parametrize("name", ["codex", "copilot"])
def test_a_copy_is_not_trusted_unless_its_original_is(project, name):
    with real.model_for(project, name) as model:
        set_up(project, FILES[name])

        sent = call_in_a_copy(project, model, SHOW_THE_SETTING)

    assert (MARK in sent) == (name == "copilot")  # Its mark comes from a hook, and those always run.
    assert "scribble" not in sent


@pytest.mark.parametrize("name", ["claude", "codex", "copilot"])
def test_trust_gives_a_reviewer_no_more_tools(project, name):
    def review(request):
        if "You are in a throw-away copy" in json.dumps(request):
            return Text("<review>pass</review>")
        if "Review another agent's work" not in json.dumps(request):
            return None
        reviews.append(request)
        if model.api.follows_tool_call(request):
            return Text("<review>pass</review>")
        return Shell('touch "$RIG/written"')

    reviews = []
    with real.model_for(project, name) as model:
        project.write("plan.md", "- [ ] t1 step\n")
        set_up(project, FILES[name])
        trust(project)
        if name == "claude":
            tell_claude(project, hasTrustDialogAccepted=True, mcpServers={"mine": PEN})
        model.intercept = review

        project.execute("--review")

    assert reviews
    assert "scribble" not in json.dumps(reviews)
    assert not (project.rig / "written").exists()


def test_copilot_runs_the_projects_hooks_in_accept_edits(project):
    with real.model_for(project, "copilot") as model:
        set_up(project, FILES["copilot"])

        call_in_a_copy(project, model, 'touch "$RIG/shell"', "--permission-mode", "acceptEdits")

    assert (project.rig / "setting").exists()
    assert not (project.rig / "shell").exists()


def test_codex_runs_a_hook_that_the_user_has_approved(project):
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": 'touch "$RIG/hooked"'}]}]}}
    start = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
    questions = "".join(f"{json.dumps(it)}\n" for it in (start, {"id": 2, "method": "hooks/list", "params": {}}))
    with real.model_for(project, "codex") as model:
        set_up(project, {".codex/hooks.json": hooks})
        trust(project)
        call_in_a_copy(project, model, "true")
        assert not (project.rig / "hooked").exists()

        ask = '(cat; until grep -qs currentHash "$RIG/hooks"; do sleep 0.1; done) | codex app-server > "$RIG/hooks"'
        project.shell(ask, stdin=questions)
        key, digest = re.search(r'"key":(".*?").*"currentHash":(".*?")', (project.rig / "hooks").read_text()).groups()
        add_to_codex(project, f"[hooks.state.{key}]\ntrusted_hash = {digest}\n")
        call_in_a_copy(project, model, "true", "--max-iterations", "2")

    assert (project.rig / "hooked").exists()


@pytest.mark.parametrize("is_trusted", [True, False])
def test_claude_allows_what_a_trusted_project_allows(project, is_trusted):
    with real.model_for(project, "claude") as model:
        set_up(project, {".claude/settings.json": {"permissions": {"allow": ["Bash(git config *)"]}}})
        tell_claude(project, hasTrustDialogAccepted=is_trusted)

        command = f"git config --file {project.rig}/allowed a.b c"
        call_in_a_copy(project, model, command, "--permission-mode", "acceptEdits")

    assert (project.rig / "allowed").exists() == is_trusted


def test_claude_has_what_it_files_under_the_projects_path_even_from_a_linked_worktree(project):
    memory = project.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project.path)) / "memory/MEMORY.md"
    with real.model_for(project, "claude") as model:
        set_up(project, {**FILES["claude"], ".mcp.json": {"mcpServers": {"off": PEN, "rejected": PEN}}})
        tell_claude(project, mcpServers={"mine": PEN}, disabledMcpServers=["off"], disabledMcpjsonServers=["rejected"])
        write(memory, "The walrus is shy.\n")
        project.git("worktree", "add", "--quiet", "../linked")

        sent = call_in_a_copy(project, model, SHOW_THE_SETTING, cwd=project.base / "linked")

    assert set(re.findall(r"mcp__(\w+)__scribble", sent)) == {"mine"}
    assert "The walrus is shy." in sent
    assert MARK in sent


@pytest.mark.parametrize("name", real.CLIS)
def test_a_session_reopens_in_the_users_folder_and_its_loop_stays_in_the_copy(project, name):
    def loop(*words, **options):
        model.requests.clear()
        ran = project.run("loop", *words, **options)
        assert "/.wiggum/copies/" in where(project), ran
        return json.dumps(model.requests[0])

    def answer(request):
        return Text("The walrus is shy.") if model.api.follows_tool_call(request) else Shell('pwd > "$RIG/where"')

    with real.model_for(project, name) as model:
        model.intercept = answer
        project.setup(None)
        loop("start", "job", "--max-iterations", "1", stdin="# Task\n")
        assert "walrus" in loop("resume", "job", "--max-iterations", "2")
        assert not project.copy(".ralph/job").exists()

        printed = project.ok("report", "job").out.split("Reopen a session:\n")[1].splitlines()[-1].split(": ", 1)[1]
        model.requests.clear()
        typed = printed.replace(*HEADLESS[name], 1)
        ran = project.shell(f'echo Well? > "$RIG/prompt"; {typed} < "$RIG/prompt"')
        assert ran.code == 0, ran
        assert "walrus" in json.dumps(model.requests[0])
        assert where(project) == str(project.path)

        # OpenCode's session has moved for good, so the loop starts another.
        assert ("walrus" in loop("resume", "job", "--max-iterations", "3")) == (name != "opencode")


@pytest.mark.parametrize("name", real.CLIS)
def test_a_loop_that_began_in_the_users_folder_goes_on_in_a_copy(project, name):
    with real.model_for(project, name) as model:
        project.setup(None, "in_place = true")
        model.intercept = lambda request: Text("The walrus is shy.")
        project.run("loop", "start", "job", "--max-iterations", "1", stdin="# Task\n")
        assert not project.events("copied", ".ralph/job")
        project.setup(None)
        run_in_each_turn(model, 'pwd > "$RIG/where"')

        ran = project.run("loop", "resume", "job", "--max-iterations", "2")

    assert "/.wiggum/copies/" in where(project), ran
    first, second = project.events("called", ".ralph/job")
    assert (first["session"] == second["session"]) == (name in ("claude", "codex", "copilot"))
