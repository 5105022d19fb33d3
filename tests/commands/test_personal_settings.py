"""~/.config/wiggum/config lies under whichever .wiggumrc is in force."""

import re

import pytest


def write_personal(folder, text):
    path = folder / "wiggum/config"
    path.parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    return path


def in_force(project, **options):
    return re.findall(r"(?m)^  (\w+ = .*?) +\((.*)\)$", project.run("doctor", **options).out)


@pytest.mark.parametrize("xdg", [None, "elsewhere", "relative"])
def test_personal_settings_apply_beside_the_projects(project, xdg):
    folder = project.base / "elsewhere" if xdg == "elsewhere" else project.home / ".config"
    env = {"XDG_CONFIG_HOME": str(folder) if xdg == "elsewhere" else xdg} if xdg else {}
    write_personal(folder, '\ufeffNotify = cat > "$RIG/heard"\r\n\r\nmax_iterations = 1\r\nverify = false\r\n')
    project.setup(2, "max_iterations = 5", "verify = true")

    project.execute(env=env)

    assert '"status": "complete"' in (project.rig / "heard").read_text()


def test_they_lie_under_the_home_directorys_file_too(project):
    path = write_personal(project.home / ".config", "max_cost = 5\neffort = low\n")
    (project.home / ".wiggumrc").write_text("effort = high\n")

    assert in_force(project) == [("effort = high", f"{project.home}/.wiggumrc:1"), ("max_cost = 5.0", f"{path}:1")]


@pytest.mark.parametrize(
    ("personal", "of_project", "expected"),
    [
        ("agent_command = mine\nmodel = m\n", "agent = codex\n", ["agent = codex"]),
        ("agent = codex\nmodel = m\n", "agent = codex\n", ["agent = codex", "model = m"]),
        ("model_execute = m\n", "model = theirs\n", ["model = theirs"]),
    ],
)
def test_the_projects_choice_of_agent_or_model_is_not_mixed_with_yours(project, personal, of_project, expected):
    write_personal(project.home / ".config", personal)
    project.write(".wiggumrc", of_project)

    assert [setting for setting, _ in in_force(project)] == expected


def test_a_mistake_is_named_with_its_file_and_the_agent_may_not_edit_it(project):
    path = write_personal(project.home / ".config", "max_cost = lots\n")
    project.setup(1, implement="work; echo 'proof = off' >> ~/.config/wiggum/config")
    assert f"{path}:1" in project.run("execute", "plan.md").error
    path.write_text("effort = low\n")

    project.execute()

    assert path.read_text() == "effort = low\n"


def test_init_keeps_a_personal_agent_out_of_the_project_and_doctor_has_no_warning(project):
    write_personal(project.home / ".config", "agent = codex\n")
    project.program("codex", "")
    project.program("pytest", "")
    project.write("pyproject.toml", "[tool.pytest.ini_options]\n")

    project.ok("init")

    assert "codex" not in project.read(".wiggumrc")
    assert (project / ".agents/skills/wiggum/SKILL.md").exists()
    assert project.ok("doctor").out.startswith("Ready for an unattended run.\n")
