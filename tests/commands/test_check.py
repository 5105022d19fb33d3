import pytest


def test_check_fixes_and_commits_only_its_own_work(project):
    project.setup(None, "verify = test -f fixed", "verify = echo later", fix="touch fixed")
    project.write("mine", "x")

    ran = project.ok("check")

    assert ran.out.count("Running: echo later") == 2  # after the fix and after its delivery, but not before
    assert ran.out.endswith("=== ALL CHECKS PASSED ===\n")
    assert project.git("show", "--format=", "--name-only") == "fixed"
    assert project.dirty == "?? mine"


def test_check_exits_3_after_the_allowed_fixes(project):
    project.setup(None, "autofix = false")

    ran = project.run("check", "--max-retries", "2")

    assert ran.code == 3
    assert "FAILED (after autofix): false" in ran.out
    assert "=== CHECKS FAILED ===" in ran.out
    assert project.phases == ["fix", "fix"]


def test_an_autofix_needs_no_agent_and_no_commit_leaves_its_work(project):
    config = "autofix = echo tidy > code\nagent = codex\n"  # Codex is not installed.
    project.setup(None, files={"code": "messy\n", ".wiggumrc": config})

    project.ok("check", "--no-commit")
    assert project.dirty == " M code"

    project.ok("check")
    assert project.git("show", "HEAD:code") == "tidy"


def test_check_passes_with_no_steps(project):
    project.setup(None)

    project.ok("check")


def test_check_refuses_no_verify(project):
    project.setup(None)

    assert "--no-verify" in project.run("check", "--no-verify").error


@pytest.mark.parametrize(
    ("line", "code"),
    [
        pytest.param('verify = sh -c "exit 1"', 3, id="inner quotes"),
        pytest.param("verify = false | cat", 3, id="failure in a pipe"),
        pytest.param("""verify = test "it's #1" = "it's #1" # a comment""", 0, id="hash signs"),
        pytest.param("verify = A=1; [[ $A == 1 ]] && cat <(true)", 0, id="bash syntax"),
        pytest.param('verify = "test a = a"', 0, id="outer quotes"),
        pytest.param("\ufeffVERIFY\t=\tfalse\r", 3, id="BOM, capitals, tabs and CR"),
    ],
)
def test_commands_reach_the_shell_intact(project, line, code):
    project.write(".wiggumrc", f'{line}\nmax_validation_retries = "0"')

    assert project.run("check").code == code


@pytest.mark.parametrize(
    ("line", "said", "code"),
    [
        pytest.param(
            "verfy = x", "unknown config key 'verfy' at .wiggumrc:2; did you mean 'verify'?", 1, id="misspelt key"
        ),
        pytest.param("verify: false", "did you mean 'verify = ...'?", 1, id="a colon"),
        pytest.param("Max-Cots = 5", "did you mean 'max_cost'?", 1, id="misspelt budget"),
        pytest.param("export verify=false", "unknown config key 'export verify'", 1, id="more around a step's key"),
        pytest.param("verification = x", "unknown config key 'verification'", 1, id="a longer word for a step"),
        pytest.param("version = 2", "Warning: unknown config key 'version'", 0, id="a key of something else"),
        pytest.param("skip_commit = maybe", "Warning: invalid value for skip_commit: 'maybe'", 0, id="bad boolean"),
        pytest.param("effort = huge", "Warning: invalid value for effort: 'huge'", 0, id="bad effort"),
        pytest.param("max_iterations = lots", ".wiggumrc:2", 1, id="bad number"),
        pytest.param("permission_mode = atuo", "invalid value for permission_mode", 1, id="bad permission mode"),
        pytest.param("permision_mode = auto", "did you mean 'permission_mode'?", 1, id="misspelt permission key"),
    ],
)
def test_a_mistake_in_the_config_is_named(project, line, said, code):
    project.write(".wiggumrc", f"verify = true\n{line}\n")

    ran = project.run("check")

    assert said in ran.err
    assert ran.code == code


def test_the_first_config_found_is_the_only_one_read(project):
    project.write("../home/.wiggumrc", "verify = echo from home\n")
    assert "from home" in project.ok("check")

    project.write(".wiggumrc", "verify = true\n")
    assert "from home" not in project.ok("check")
