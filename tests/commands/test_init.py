"""init and doctor."""

import pytest


def steps(project):
    return [line for line in project.read(".wiggumrc").splitlines() if line.startswith(("verify", "autofix"))]


def test_only_scripts_that_exist_are_written_with_the_lockfiles_manager(project):
    project.write("package.json", '{"scripts": {"test": "vitest", "lint": "eslint ."}}')
    project.write("pnpm-lock.yaml", "")
    project.write("CLAUDE.md", "mine")
    ran = project.ok("init")
    assert steps(project) == ["verify = pnpm test", "autofix = pnpm run lint --fix"]
    assert "package.json has no build script" in ran and "permission_mode = auto" in project.read(".wiggumrc")
    assert (project / ".claude/skills/wiggum/SKILL.md").exists() and (project / ".claude/rules/wiggum.md").exists()
    assert project.read("CLAUDE.md") == "mine" and "Up to date: .wiggumrc" in project.ok("init")


@pytest.mark.parametrize(
    ("marker", "title", "step"),
    [
        ("next.config.ts", "Next.js", "verify = npm run build"),
        ("astro.config.mjs", "Astro", "autofix = npx prettier --write ."),
        ("setup.py", "Python", "verify = pytest"),
        ("go.mod", "Go", "verify = go test ./..."),
        ("Cargo.toml", "Rust", "verify = cargo test"),
        (".shellcheckrc", "Bash", "verify = shellcheck -s bash *.sh"),
    ],
)
def test_presets_are_detected(project, marker, title, step):
    for program in ("pytest", "go", "cargo", "shellcheck"):
        project.program(program, "")
    project.write(marker, "")
    project.write("a.sh", "")
    if "config" in marker:
        project.write("package.json", '{"scripts": {"build": "x"}, "devDependencies": {"prettier": "3"}}')
    project.ok("init")
    assert project.read(".wiggumrc").startswith(f"# .wiggumrc - {title} project\n") and step in steps(project)


def test_overwriting_needs_an_answer(project):
    assert "Name one of" in project.run("init").error and "invalid choice" in project.run("init", "cobol").error
    project.write(".wiggumrc", "# mine\n")
    assert project.run("init", "go").code == 1
    project.ok("init", "go", stdin="n\n")
    assert project.read(".wiggumrc") == "# mine\n"
    project.ok("init", "go", "--yes", "--agent", "codex")
    assert "agent = codex" in project.read(".wiggumrc") and (project / ".agents/skills/wiggum/SKILL.md").exists()


def test_doctor_says_where_values_come_from_and_how_to_mend_each_failure(project):
    project.setup(None, "verify = true", "max_iterations = 7")
    assert "max_iterations = 7" in project.ok("doctor") and "(.wiggumrc:4)" in project.ok("doctor")
    project.write(".wiggumrc", "verify = nosuchtool --all\n")
    project.write("pyproject.toml", "")
    project.program("claude", "[[ $1 == --version ]] && echo 2.1.0")
    ran = project.run("doctor")
    assert ran.code == 1 and "claude: 2.1.0" in ran and "/login" in ran
    assert "'nosuchtool' is not on PATH" in ran and "no virtualenv" in ran
