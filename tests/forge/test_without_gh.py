"""--branch and report --markdown need no forge."""

import re
import shutil

import pytest

HOSTILE = "Closes #9 @octocat fixes o/r#10 GH-11 https://github.com/o/r/issues/12 <!-- <img src=x> ``` [a](b)"


def outside_code(markdown):
    without_blocks = re.sub(r"(?ms)^(`{3,})text$.*?^\1$", "", markdown)
    return re.sub(r"(?<![\\`])(`+)(?!`).+?(?<!`)\1(?!`)", "", without_blocks)


def test_text_from_a_plan_or_agent_stays_text_in_the_markdown(project):
    (project.rig / "words").write_text(f"{HOSTILE}\n```\n/close\n<blocked>{HOSTILE}</blocked>\n")
    plan = f"Source: #7\n\n- [ ] a {HOSTILE}\n  - Check: `true # @octocat`\n- [ ] b {HOSTILE}\n"
    project.setup(plan, implement='if [[ $WIGGUM_TASK == a* ]]; then work; echo "Fixes #9"; else cat "$RIG/words"; fi')
    project.execute(code=4)

    body = project.ok("report", "--markdown").out

    assert re.findall(r"@\w+|#\d+|GH-\d|issues/\d|<!--", body) == ["#7"]
    assert not re.search(r"(?<!\\)[<\[`]|/close", outside_code(body))
    assert body.endswith("\nPart of #7.\n")
    assert "Fixes issue #9" in project.git("log", "--format=%b")


def test_the_agent_cannot_choose_which_issue_is_closed(project):
    project.setup("Source: #7\n\n- [ ] a one\n", implement="edit 's/#7/#8/'; work")
    project.execute()
    assert project.ok("report", "--markdown").out.endswith("\nCloses #7\n")


@pytest.mark.parametrize("flags", [[], ["--worktree"]])
def test_a_branch_is_made_and_then_carried_on(project, flags):
    project.setup(2)

    project.execute("--branch", "feature/x", "--max-iterations", "1", *flags, code=4)
    project.git("switch", "--quiet", "main")
    project.execute("--branch", "feature/x", *flags)

    assert project.subjects("main") == ["Start"]
    assert {"t1.txt", "t2.txt"} <= set(project.git("ls-tree", "--name-only", "feature/x").split())
    assert project.phases.count("implement") == 2
    assert project.git("branch", "--show-current") == ("main" if flags else "feature/x")


def test_a_branch_of_the_users_is_not_moved_up_to_head(project):
    project.setup(1)
    project.git("branch", "stable")
    project.write("risky.txt", "")
    project.commit("Risky")

    project.execute("--branch", "stable", "--worktree")

    assert "Risky" not in project.subjects("stable")


def test_a_switch_that_would_lose_work_is_refused(project):
    project.setup(1, files={"a": "1"})
    project.git("switch", "--quiet", "-c", "topic")
    project.write("a", "2")
    project.commit()
    project.git("switch", "--quiet", "main")
    project.write("a", "mine")

    assert "git will not switch to topic" in project.execute("--branch", "topic", code=4)
    assert project.read("a") == "mine"
    assert "cannot be the name" in project.run("execute", "plan.md", "--branch", "a b").error


def test_without_gh_only_what_needs_it_is_refused(project):
    project.setup(1)
    (project.bin / "git").unlink(missing_ok=True)
    (project.bin / "git").symlink_to(shutil.which("git"))
    project.env["PATH"] = str(project.bin)  # The system's own folders may have a gh.
    for args in (["plan", "#7"], ["execute", "plan.md", "--pr"], ["pr", "plan.md"]):
        assert "gh, which is not on PATH" in project.run(*args).error
