import pytest


def test_check_fixes_and_commits_only_its_own_work(project):
    project.setup(None, "verify = test -f fixed", "verify = echo later", fix="touch fixed").write("mine", "x")
    ran = project.ok("check")
    assert ran.out.count("Running: echo later") == 1 and ran.out.endswith("=== ALL CHECKS PASSED ===\n")
    assert project.git("show", "--format=", "--name-only") == "fixed" and project.dirty == "?? mine"


def test_check_exits_3_after_the_allowed_fixes(project):
    ran = project.setup(None, "autofix = false").run("check", "--max-retries", "2")
    assert ran.code == 3 and "FAILED (after autofix): false" in ran.out and "=== CHECKS FAILED ===" in ran.out
    assert project.phases == ["fix", "fix"]


def test_an_autofix_needs_no_agent_and_no_commit_leaves_its_work(project):
    project.setup(None, files={"code": "messy\n", ".wiggumrc": "autofix = echo tidy > code\nagent = codex\n"})
    project.ok("check", "--no-commit")
    assert project.dirty == " M code"
    project.ok("check")
    assert project.git("show", "HEAD:code") == "tidy"


def test_check_with_no_steps_or_no_verify(project):
    project.setup(None).ok("check")
    assert "--no-verify" in project.run("check", "--no-verify").error


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('verify = sh -c "exit 1"', 3),
        ("verify = false | cat", 3),
        ("""verify = test "it's #1" = "it's #1" # a comment""", 0),
        ("verify = A=1; [[ $A == 1 ]] && cat <(true)", 0),
        ('verify = "test a = a"', 0),
        ("\ufeffVERIFY\t=\tfalse\r", 3),
    ],
)
def test_commands_reach_the_shell_intact(project, line, code):
    project.write(".wiggumrc", f'{line}\nmax_validation_retries = "0"')
    assert project.run("check").code == code


@pytest.mark.parametrize(
    ("line", "said", "code"),
    [
        ("verfy = x", "unknown config key 'verfy' at .wiggumrc:2; did you mean 'verify'?", 0),
        ("skip_commit = maybe", "Warning: invalid value for skip_commit: 'maybe'", 0),
        ("effort = huge", "Warning: invalid value for effort: 'huge'", 0),
        ("max_iterations = lots", ".wiggumrc:2", 1),
        ("permission_mode = atuo", "invalid value for permission_mode", 1),
        ("permision_mode = auto", "did you mean 'permission_mode'?", 1),
    ],
)
def test_mistakes_in_the_config(project, line, said, code):
    project.write(".wiggumrc", f"verify = true\n{line}\n")
    ran = project.run("check")
    assert said in ran.err and ran.code == code


def test_the_first_config_found_is_the_only_one_read(project):
    project.write("../home/.wiggumrc", "verify = echo from home\n")
    assert "from home" in project.ok("check")
    project.write(".wiggumrc", "verify = true\n")
    assert "from home" not in project.ok("check")
