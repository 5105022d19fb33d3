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
WITH_ITS_SOURCE = GOOD_PLAN.replace("# Plan\n\n", "# Plan\n\nSource: `issue.md`\n\n")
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
    assert project.read("issue_plan.md") == WITH_ITS_SOURCE + "\n## Open decisions\nNone.\n"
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

    assert ran.out == WITH_ITS_SOURCE
    assert project.phases == ["plan"]
    assert project.read("issue_plan.md") == ran.out  # In CI, nobody reads the pipe.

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

    assert ran.out == WITH_ITS_SOURCE
    assert "neither Acceptance: nor Check:" in project.prompts()[1]


def test_feedback_may_only_add(project):
    change_and_add = r"""
        edit 's/true/false/'
        printf '\n## More\n' >> "$WIGGUM_PLAN"
    """
    project.setup(None, files=ISSUE, plan=PRINT_GOOD_PLAN, feedback=change_and_add)

    ran = project.ok("plan", "issue.md", "--plan-file", "p.md")

    assert "Only its additions were kept" in ran
    assert project.read("p.md") == WITH_ITS_SOURCE + "\n## More\n"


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


def test_plan_and_then_execute_work_with_no_terminal_and_so_does_a_pipe(project):
    project.setup(None, files=ISSUE, plan=PRINT_GOOD_PLAN, implement="echo $call >> work; tick_all")

    assert project.shell("wiggum plan issue.md && wiggum execute issue_plan.md").code == 0
    finished = project.read("issue_plan.md")
    ran = project.shell("wiggum plan issue.md | wiggum execute")

    assert ran.code == 0
    assert "only printed" in ran
    assert project.read("issue_plan.md") == finished


@pytest.mark.parametrize("sentence", ["Add dark mode", "Fix the typo in README.md", "添加深色模式"])
def test_a_sentence_is_planned(project, sentence):
    project.setup(None, plan=PRINT_GOOD_PLAN)

    assert f'Source: the request "{sentence}"' in project.ok("plan", sentence).out
    assert sentence in project.prompts("plan")[0]
    assert "Plan created: docs/" in Terminal(project, "plan", sentence).finish()[1]


@pytest.mark.parametrize(
    "words", [["isue.md"], ["issue"], ["my issue.md"], ["docs/the big one"], ["Add", "dark", "mode"]]
)
def test_a_mistyped_name_is_no_sentence(project, words):
    project.setup(None, files=ISSUE, plan=PRINT_GOOD_PLAN)

    assert "file not found" in project.run("plan", *words).error
    assert project.calls == []
