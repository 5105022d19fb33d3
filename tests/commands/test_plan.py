"""plan, explain, docs, run and lint."""

import pytest

from rig.terminal import Terminal

GOOD = "# Plan\n\n- [ ] **1** a one\n  - Depends on: none\n  - Check: `true`\n"
SAYS = f"cat <<'END'\n{GOOD}END"
ISSUE = {"issue.md": "Fix the login.\n"}


def test_on_a_terminal_the_plan_goes_to_a_file_with_its_feedback(project):
    project.setup(None, files=ISSUE, plan=SAYS, feedback="echo '## Open decisions'; echo None.")
    code, text = Terminal(project, "plan", "issue.md").finish()
    assert code == 0 and "Plan created: issue_plan.md" in text and "Fix the login." in project.prompts()[0]
    assert project.read("issue_plan.md") == GOOD + "\n## Open decisions\nNone.\n"
    assert project.dirty == "?? issue_plan.md" and (project / "issue.log").exists()


def test_a_pipe_gets_the_plan_alone_and_no_feedback(project):
    project.setup(None, files=ISSUE, plan=f"echo 'Here it is:'; echo '```markdown'; {SAYS}\necho '```'")
    assert project.ok("plan", "issue.md", "--verbose").out == GOOD
    assert project.phases == ["plan"] and project.dirty == ""
    assert project.shell("echo Fix it | wiggum plan | wiggum execute").code == 0


@pytest.mark.parametrize("script", ["exit 1", ":", "echo I cannot help with that."])
def test_a_failed_plan_exits_5_and_starts_nothing(project, script):
    ran = project.setup(None, plan=script).shell('echo Fix it | wiggum plan | wiggum execute; echo "${PIPESTATUS[@]}"')
    assert ran.out == "0 5 1\n" and set(project.phases) == {"plan"}


def test_a_faulty_draft_is_repaired_once(project):
    project.setup(None, files=ISSUE, plan=f"once a && echo '- [ ] vague' && exit; {SAYS}")
    assert project.ok("plan", "issue.md").out == GOOD
    assert "neither Acceptance: nor Check:" in project.prompts()[1]


def test_feedback_may_only_add(project):
    project.setup(
        None, files=ISSUE, plan=SAYS, feedback=r"""edit 's/true/false/'; printf '\n## More\n' >> "$WIGGUM_PLAN" """
    )
    assert "Only its additions were kept" in project.ok("plan", "issue.md", "--plan-file", "p.md")
    assert project.read("p.md") == GOOD + "\n## More\n"


def test_a_plan_with_ticks_is_not_overwritten_silently(project):
    project.setup("- [x] done\n", files=ISSUE, plan=SAYS)
    assert "--force" in project.run("plan", "issue.md", "--plan-file", "plan.md").error and project.calls == []
    ran = project.ok("plan", "issue.md", "--plan-file", "plan.md", "--force", "--no-feedback")
    assert project.read(ran.err.split("is kept in ")[1].split()[0]) == "- [x] done\n"


def test_plan_uses_its_own_model_and_read_only_tools(project):
    project.setup(None, "model_plan = opus", "model_execute = haiku", files=ISSUE, claude=True)
    project.run("plan", "issue.md")
    assert "--tools Read,Grep,Glob" in " ".join(project.argv(1)) and "opus" in project.argv(1)


def test_explain_answers_on_stdout_and_reports_any_change(project):
    ran = project.setup(1, explain="echo Worth it.; touch stray").ok("explain", "plan.md")
    assert ran.out == "Worth it.\n" and "these files changed: stray" in ran.err
    assert project.ok("explain", "plan.md", "--explain-file", "why.md").out == ""
    assert project.read("why.md") == "Worth it.\n"


def test_docs_commits_the_documents(project):
    ran = project.setup(1, docs="echo new > README.md").ok("docs", "-i", "plan.md", "-o", "README.md", "API.md")
    assert "=== WIGGUM DOCS COMPLETE ===" in ran.out and "docs-update: done" in project.read("README.log")
    assert project.git("show", "HEAD:README.md") == "new" and project.dirty == ""
    assert "-o" in project.run("docs", "-i", "plan.md").error


def test_run_takes_prompts_from_everywhere_and_prints_only_answers(project):
    project.setup(
        None, claude=True, run='reply "answer $call"', files={"steps": "two\r\nlines\r\n==\r\n\r\n==\r\nthree"}
    )
    ran = project.ok("run", "one", "-f", "steps", "--delimiter", "==", stdin="four\n")
    assert project.prompts() == ["one", "two\nlines", "three", "four"]
    assert ran.out == "answer 1\nanswer 2\nanswer 3\nanswer 4\n" and project.argv(4)[-1] == "session-3"


def test_session_files(project):
    project.setup(None, claude=True).write("s", "0b5e-from-bash\n")
    project.ok("run", "--session-file", "s", "go on")
    assert project.argv(1)[-1] == "0b5e-from-bash" and project.read("s") == "session-1\n"
    project.ok("run", "--session-file", "s", "--new-session", "again")
    assert "--resume" not in project.argv(2)
    assert (
        "session of claude, which codex cannot"
        in project.run("run", "--session-file", "s", "--agent", "codex", "x").error
    )


def test_lint_warns_and_prints_the_order(project):
    text = "- [ ] 1.1 a\n  Depends on: 1.2, 9.9\n  Acceptance: x\n- [ ] 1.2 b\n- [ ] 1.2 c\n  Acceptance: y\n```\n"
    project.write("p.md", text)
    out = project.ok("lint", "p.md").out
    for line in (
        "p.md:2: unknown dependency '9.9'",
        "p.md:4: 1.2 has neither",
        "p.md:5: duplicate id",
        "p.md:7: this code fence",
    ):
        assert line in out
    assert "  1. 1.2 b\n  2. 1.1 a\n" in out and "Critical path (3 of 3 tasks): 1.2 -> 1.1 -> 1.2" in out


@pytest.mark.parametrize(
    ("name", "content", "said", "code"),
    [
        ("p.md", "prose\n", "p.md:1: no tasks", 0),
        ("p.md", "- [ ] a\n" * 41, "plan has 41 tasks (threshold: 40)", 0),
        ("p.md", "- [ ] 1.1 a\n  Depends on: 1.2\n- [ ] 1.2 b\n  Depends on: 1.1\n", "cycle: 1.1 -> 1.2 -> 1.1", 1),
        ("p.md", "- [ ] a\n".encode("utf-16"), "UTF-16", 1),
        ("p.json", '[\n{"passes": false},\n{oops}]', "line 3 is not valid JSON", 1),
    ],
)
def test_lint_names_the_fault(project, name, content, said, code):
    project.write(name, content)
    ran = project.run("lint", name)
    assert said in ran and ran.code == code
