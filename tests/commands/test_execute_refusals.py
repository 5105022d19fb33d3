"""What execute refuses before it calls an agent."""

import os

import pytest


def assert_refused(project, args, said):
    ran = project.run("execute", *args)
    assert ran.code == 1
    assert said in ran.error
    assert project.calls == []


@pytest.mark.parametrize(
    ("args", "said"),
    [
        pytest.param(["missing.md"], "file not found: missing.md", id="missing plan"),
        pytest.param(["plan.md", "missing.md"], "file not found: missing.md", id="missing context"),
        pytest.param(["plan.md", "--agent", "codex"], "npm install -g @openai/codex", id="agent not installed"),
        pytest.param(["plan.md", "--agent", "nope"], "unknown agent", id="unknown agent"),
        pytest.param(["plan.md", "--max-iterations", "0"], "invalid value '0'", id="no iterations"),
        pytest.param(["plan.md", "--permission-mode", "loose"], "invalid value 'loose'", id="unknown mode"),
        pytest.param(["plan.md", "--max-cost", "5"], "reports no cost", id="budget with no cost"),
        pytest.param(["plan.md", "-j", "2", "--no-commit"], "cannot go with --no-commit", id="jobs with no commit"),
        pytest.param(
            ["plan.md", "--worktree", "--no-commit"], "cannot go with --no-commit", id="worktree with no commit"
        ),
    ],
)
def test_bad_arguments_are_refused_in_one_line(project, args, said):
    project.setup(1)

    assert_refused(project, args, said)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        pytest.param(b"a\0b", "not UTF-8 text", id="binary"),
        pytest.param(b"a" * 10_500_000, "10 MB", id="huge"),
        pytest.param("- [ ] 1.1 a\n  Depends on: 1.1\n", "bad.md:1: dependency cycle", id="cycle"),
    ],
)
def test_a_bad_plan_is_refused_in_one_line(project, content, said):
    project.setup(1)
    project.write("bad.md", content)

    assert_refused(project, ["bad.md"], said)


def test_a_directory_is_refused_in_one_line(project):
    project.setup(1)
    (project / "d").mkdir()

    assert_refused(project, ["d"], "is a directory")


def test_a_missing_git_identity_is_refused_in_one_line(project):
    project.setup(1)
    project.git("config", "user.useConfigOnly", "true")
    (project.home / ".gitconfig").unlink()

    assert_refused(project, ["plan.md"], "git config user.name")


def test_a_merge_in_progress_is_refused_in_one_line(project):
    project.setup(1)
    project.write(".git/MERGE_HEAD", project.git("rev-parse", "HEAD") + "\n")

    assert_refused(project, ["plan.md"], "git merge --abort")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_bypass_as_root_is_refused_for_claude(project):
    project.setup(1, "permission_mode = bypassPermissions", claude=True)

    ran = project.run("execute", "plan.md", env={"IS_SANDBOX": ""})

    assert "--permission-mode auto" in ran.error
    assert project.calls == []


@pytest.mark.parametrize("content", ["[]", "{ // mine", '{"agent": null}'])
def test_inline_settings_of_opencode_that_cannot_take_a_mode_are_refused(project, content):
    project.setup(1)
    project.program("opencode", "")
    flags = ["--agent", "opencode", "--permission-mode", "auto"]

    ran = project.run("execute", "plan.md", *flags, env={"OPENCODE_CONFIG_CONTENT": content})

    assert "OPENCODE_CONFIG_CONTENT is not" in ran.error
