import re

import pytest

from wiggum import agents

PACKAGE_JSON = '{"scripts": {"build": "x"}, "devDependencies": {"prettier": "3"}}'


def configured_steps(project):
    return [line for line in project.read(".wiggumrc").splitlines() if line.startswith(("verify", "autofix"))]


def test_only_scripts_that_exist_are_written_with_the_lockfiles_manager(project):
    project.write("package.json", '{"scripts": {"test": "vitest", "lint": "eslint ."}}')
    project.write("pnpm-lock.yaml", "")
    project.program("pnpm", "")
    project.write("CLAUDE.md", "mine")

    ran = project.ok("init")

    assert configured_steps(project) == ["autofix = pnpm run lint --fix", "verify = CI=true pnpm test"]
    assert "package.json has no build script" in ran
    assert "permission_mode = auto" in project.read(".wiggumrc")
    assert (project / ".claude/skills/wiggum/SKILL.md").exists()
    assert (project / ".claude/rules/wiggum.md").exists()
    assert project.read("CLAUDE.md") == "mine"

    assert "Up to date: .wiggumrc" in project.ok("init")


@pytest.mark.parametrize(
    ("marker", "has_package_json", "title", "step"),
    [
        pytest.param("next.config.ts", True, "Next.js", "verify = npm run build", id="next"),
        pytest.param("astro.config.mjs", True, "Astro", "autofix = npx prettier --write .", id="astro"),
        pytest.param("setup.py", False, "Python", "verify = pytest", id="python"),
        pytest.param("go.mod", False, "Go", "verify = go test -count=1 ./...", id="go"),
        pytest.param("Cargo.toml", False, "Rust", "verify = cargo test", id="rust"),
        pytest.param(".shellcheckrc", False, "Bash", "verify = shellcheck -s bash *.sh", id="bash"),
    ],
)
def test_presets_are_detected(project, marker, has_package_json, title, step):
    for program in ("pytest", "go", "cargo", "shellcheck"):
        project.program(program, "")
    project.write(marker, "")
    project.write("a.sh", "")
    if has_package_json:
        project.write("package.json", PACKAGE_JSON)

    project.ok("init")

    assert project.read(".wiggumrc").startswith(f"# .wiggumrc - {title} project\n")
    assert step in configured_steps(project)


def test_with_nothing_to_detect_a_starter_file_is_written(project):
    assert "there is no check to run yet" in project.ok("init")

    text = project.read(".wiggumrc")
    assert configured_steps(project) == []
    assert "\n# verify = make test\n" in text
    assert "\n# verify_final = COMMAND\n" in text
    assert "max_iterations" not in text
    assert "unknown config key" not in project.run("doctor")


def test_a_preset_must_be_a_known_one(project):
    assert "invalid choice" in project.run("init", "cobol").error


def test_overwriting_needs_an_answer(project):
    project.write(".wiggumrc", "# mine\n")

    assert project.run("init", "go").code == 1
    project.ok("init", "go", stdin="n\n")
    assert project.read(".wiggumrc") == "# mine\n"

    project.ok("init", "go", "--yes", "--agent", "codex")
    assert "agent = codex" in project.read(".wiggumrc")
    assert (project / ".agents/skills/wiggum/SKILL.md").exists()


def test_the_setup_that_init_writes_gives_a_worktree_its_dependencies(project):
    project.write("package.json", "{}")
    project.write("node_modules/tool/index.js", "")
    project.ok("init")
    (line,) = [line for line in project.read(".wiggumrc").splitlines() if line.startswith("setup")]

    project.setup(1, line, "verify = test -f node_modules/tool/index.js", files={".gitignore": "node_modules\n"})

    project.execute("--worktree")


def test_the_steps_and_the_setup_of_a_project_in_a_folder_work_in_a_worktree(project):
    project.program("npm", "test -f node_modules/tool/index.js")
    project.write("my app's ui/package.json", '{"scripts": {"test": "tool"}}')
    project.write("my app's ui/node_modules/tool/index.js", "")
    project.ok("init")
    lines = [line for line in project.read(".wiggumrc").splitlines() if line.startswith(("setup", "verify"))]
    assert len(lines) == 2

    project.setup(1, *lines, files={".gitignore": "node_modules\n"})

    project.execute("--worktree")


def test_each_installed_agent_gets_a_ralph_command_that_names_it(project):
    for program in ("claude", "pi"):
        project.program(program, "")
    project.write(".wiggumrc", "# mine\n")
    project.write(".claude/commands/ralph.md", "My own loop.")

    ran = project.ok("init", "--keep-config", "--yes")

    assert "wiggum loop start NAME --background --agent pi" in project.read(".pi/prompts/ralph.md")
    assert "Kept your .claude/commands/ralph.md" in ran
    assert project.read(".claude/commands/ralph.md") == "My own loop."
    assert project.read(".wiggumrc") == "# mine\n"


def test_the_agents_files_are_written_whatever_state_the_manifest_is_in(project):
    project.write("package.json", "{")

    project.ok("init", "--keep-config", "--agent", "pi")

    assert (project / ".pi/prompts/ralph.md").exists()


@pytest.mark.parametrize("name", agents.AGENTS)
def test_the_skill_tells_each_agent_to_name_itself(project, name):
    project.ok("init", "--agent", name)

    assert f"`--agent {name}`" in project.read(f"{agents.named(name).skills_folder}/wiggum/SKILL.md")


def test_a_copy_is_kept_of_what_yes_replaces(project):
    project.write(".wiggumrc", "verify = my own step\n")

    ran = project.ok("init", "--yes")

    assert project.read(re.search(r"is kept in (.*)", ran.err)[1]) == "verify = my own step\n"


def test_the_agent_gets_a_command_that_stops_a_loop_and_learns_to_follow_a_chain(project):
    project.ok("init", "--keep-config", "--agent", "pi")

    assert "wiggum loop stop" in project.read(".pi/prompts/ralph-stop.md")
    assert "wiggum watch --chain" in project.read(".agents/skills/wiggum/SKILL.md")
