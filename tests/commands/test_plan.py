"""plan, explain, docs, run and lint."""

import re

import pytest

from rig.terminal import Terminal

GOOD_PLAN = """\
# Plan

- [ ] **1** a one
  - Depends on: none
  - Check: `true`
"""
PRINT_GOOD_PLAN = f"printf %s '{GOOD_PLAN}'"
ISSUE = {"issue.md": "Fix the login.\n"}


def test_on_a_terminal_the_plan_goes_to_a_file_with_its_feedback(project):
    print_feedback = """
        echo '## Open decisions'
        echo None.
    """
    project.setup(None, files=ISSUE, plan=PRINT_GOOD_PLAN, feedback=print_feedback)

    code, text = Terminal(project, "plan", "issue.md").finish()

    assert code == 0
    assert "Plan created: issue_plan.md" in text
    assert "Fix the login." in project.prompts()[0]
    assert project.read("issue_plan.md") == GOOD_PLAN + "\n## Open decisions\nNone.\n"
    assert project.dirty == "?? issue_plan.md"
    assert (project / "issue.log").exists()


def test_a_pipe_gets_the_plan_alone_and_no_feedback(project):
    print_plan_amid_chatter = f"""
        echo 'Here it is:'
        echo '```markdown'
        {PRINT_GOOD_PLAN}
        echo '```'
    """
    project.setup(None, files=ISSUE, plan=print_plan_amid_chatter)

    ran = project.ok("plan", "issue.md", "--verbose")

    assert ran.out == GOOD_PLAN
    assert project.phases == ["plan"]
    assert project.dirty == ""

    assert project.shell("echo Fix it | wiggum plan | wiggum execute").code == 0


@pytest.mark.parametrize(
    "script", ["exit 1", ":", "echo I cannot help with that."], ids=["crash", "silence", "refusal"]
)
def test_a_failed_plan_exits_5_and_starts_nothing(project, script):
    pipe_and_print_exit_codes = """
        echo Fix it | wiggum plan | wiggum execute
        echo "${PIPESTATUS[@]}"
    """
    project.setup(None, plan=script)

    ran = project.shell(pipe_and_print_exit_codes)

    assert ran.out == "0 5 1\n"
    assert set(project.phases) == {"plan"}


def test_a_faulty_draft_is_repaired_once(project):
    vague_at_first = f"""
        if once first; then
            echo '- [ ] vague'
        else
            {PRINT_GOOD_PLAN}
        fi
    """
    project.setup(None, files=ISSUE, plan=vague_at_first)

    ran = project.ok("plan", "issue.md")

    assert ran.out == GOOD_PLAN
    assert "neither Acceptance: nor Check:" in project.prompts()[1]


def test_feedback_may_only_add(project):
    change_and_add = r"""
        edit 's/true/false/'
        printf '\n## More\n' >> "$WIGGUM_PLAN"
    """
    project.setup(None, files=ISSUE, plan=PRINT_GOOD_PLAN, feedback=change_and_add)

    ran = project.ok("plan", "issue.md", "--plan-file", "p.md")

    assert "Only its additions were kept" in ran
    assert project.read("p.md") == GOOD_PLAN + "\n## More\n"


def test_a_plan_with_ticks_is_not_overwritten_silently(project):
    project.setup("- [x] done\n", files=ISSUE, plan=PRINT_GOOD_PLAN)

    assert "--force" in project.run("plan", "issue.md", "--plan-file", "plan.md").error
    assert project.calls == []

    ran = project.ok("plan", "issue.md", "--plan-file", "plan.md", "--force", "--no-feedback")
    backup = re.search(r"is kept in (\S+)", ran.err)[1]
    assert project.read(backup) == "- [x] done\n"


def test_plan_uses_its_own_model_and_read_only_tools(project):
    project.setup(None, "model_plan = opus", "model_execute = haiku", files=ISSUE, claude=True)

    project.run("plan", "issue.md")

    assert "--tools Read,Grep,Glob" in " ".join(project.argv(1))
    assert "opus" in project.argv(1)


def test_explain_answers_on_stdout_or_in_a_file_and_reports_any_change(project):
    answer_and_write = """
        echo Worth it.
        touch stray
    """
    project.setup(1, explain=answer_and_write)

    ran = project.ok("explain", "plan.md")
    assert ran.out == "Worth it.\n"
    assert "these files changed: stray" in ran.err

    ran = project.ok("explain", "plan.md", "--explain-file", "why.md")
    assert ran.out == ""
    assert project.read("why.md") == "Worth it.\n"


def test_docs_commits_the_documents(project):
    project.setup(1, docs="echo new > README.md")

    ran = project.ok("docs", "-i", "plan.md", "-o", "README.md", "API.md")

    assert "=== WIGGUM DOCS COMPLETE ===" in ran.out
    assert "docs-update: done" in project.read("README.log")
    assert project.git("show", "HEAD:README.md") == "new"
    assert project.dirty == ""


def test_docs_needs_an_output(project):
    project.setup(1)

    assert "-o" in project.run("docs", "-i", "plan.md").error


def test_run_takes_prompts_from_everywhere_and_prints_only_answers(project):
    two_prompts_and_a_blank = "two\r\nlines\r\n==\r\n\r\n==\r\nthree"
    project.setup(None, claude=True, run='reply "answer $call"', files={"steps": two_prompts_and_a_blank})

    ran = project.ok("run", "one", "-f", "steps", "--delimiter", "==", stdin="four\n")

    assert project.prompts() == ["one", "two\nlines", "three", "four"]
    assert ran.out == "answer 1\nanswer 2\nanswer 3\nanswer 4\n"
    assert project.argv(4)[-1] == "session-3"


def test_a_session_file_resumes_its_own_agent_unless_a_new_session_is_asked_for(project):
    project.setup(None, claude=True)
    project.write("s", "0b5e-from-bash\n")

    project.ok("run", "--session-file", "s", "go on")
    assert project.argv(1)[-1] == "0b5e-from-bash"
    assert project.read("s") == "session-1\n"

    project.ok("run", "--session-file", "s", "--new-session", "again")
    assert "--resume" not in project.argv(2)

    ran = project.run("run", "--session-file", "s", "--agent", "codex", "x")
    assert "session of claude, which codex cannot" in ran.error


FAULTY_PLAN = """\
- [ ] 1.1 a
  Depends on: 1.2, 9.9
  Acceptance: x
- [ ] 1.2 b
- [ ] 1.2 c
  Acceptance: y
```
"""
CIRCULAR_PLAN = """\
- [ ] 1.1 a
  Depends on: 1.2
- [ ] 1.2 b
  Depends on: 1.1
"""


def test_lint_warns_and_prints_the_order(project):
    project.write("p.md", FAULTY_PLAN)

    ran = project.ok("lint", "p.md")

    assert "p.md:2: unknown dependency '9.9'" in ran.out
    assert "p.md:4: 1.2 has neither" in ran.out
    assert "p.md:5: duplicate id" in ran.out
    assert "p.md:7: this code fence" in ran.out
    assert "  1. 1.2 b\n  2. 1.1 a\n" in ran.out
    assert "Critical path (3 of 3 tasks): 1.2 -> 1.1 -> 1.2" in ran.out


@pytest.mark.parametrize(
    ("name", "content", "said", "code"),
    [
        pytest.param("p.md", "prose\n", "p.md:1: no tasks", 0, id="no tasks"),
        pytest.param("p.md", "- [ ] a\n" * 41, "plan has 41 tasks (threshold: 40)", 0, id="too many tasks"),
        pytest.param("p.md", CIRCULAR_PLAN, "cycle: 1.1 -> 1.2 -> 1.1", 1, id="cycle"),
        pytest.param("p.md", "- [ ] a\n".encode("utf-16"), "UTF-16", 1, id="UTF-16"),
        pytest.param("p.json", '[\n{"passes": false},\n{oops}]', "line 3 is not valid JSON", 1, id="broken JSON"),
    ],
)
def test_lint_names_the_fault(project, name, content, said, code):
    project.write(name, content)

    ran = project.run("lint", name)

    assert said in ran
    assert ran.code == code
