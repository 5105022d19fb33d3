"""The sync and the summary call the agent only where that can add something."""

import pytest

CHECKED = "- [ ] a one\n  - Check: `test -f a.txt`\n- [ ] b two\n  - Check: `test -f b.txt`\n"
DRAFT = "printf -- '- [ ] a one\\n  - Acceptance: done.\\n'"


@pytest.mark.parametrize(
    ("plan", "files", "flags", "is_synced"),
    [
        pytest.param(CHECKED, {}, [], False, id="every task has a check"),
        pytest.param(CHECKED + "- [x] c three\n", {}, [], False, id="but for a finished one"),
        pytest.param(CHECKED + "- [ ] c three\n", {}, [], True, id="one has none"),
        pytest.param(CHECKED, {"a.txt": ""}, [], True, id="the first is green already"),
        pytest.param(CHECKED, {}, ["--no-verify"], True, id="no check will run"),
        pytest.param(CHECKED, {".wiggum/prompts/sync.md": "Mine."}, [], True, id="the user has a prompt for it"),
    ],
)
def test_the_sync(project, plan, files, flags, is_synced):
    project.setup(plan, files=files).execute(*flags)

    assert ("sync" in project.phases) == is_synced


@pytest.mark.parametrize(
    ("meanwhile", "is_synced"),
    [
        pytest.param(":", False, id="nothing"),
        pytest.param("git add plan.md; git commit -qm Plan", False, id="the plan is committed"),
        pytest.param("echo '- [ ] b two' >> plan.md", True, id="the plan is edited"),
        pytest.param("touch new; git add new; git commit -qm New", True, id="the code changes"),
    ],
)
def test_a_plan_that_wiggum_has_just_written_needs_none(project, meanwhile, is_synced):
    project.setup(None, plan=DRAFT).ok("plan", "Add a thing", "--plan-file", "plan.md")
    assert project.shell(meanwhile).code == 0

    project.execute()

    assert ("sync" in project.phases) == is_synced


def test_nor_does_one_that_is_piped_from_plan(project):
    assert project.setup(None, plan=DRAFT).shell("wiggum plan 'Add a thing' | wiggum execute").code == 0

    assert project.phases == ["plan", "implement"]


def test_plan_shows_its_open_decisions(project):
    project.setup(None, plan=DRAFT, feedback="printf '## Open decisions\\n\\n- Commas?\\n'")

    assert "Commas?" in project.ok("plan", "Add a thing", "--plan-file", "plan.md").err


@pytest.mark.parametrize(
    ("files", "is_called"),
    [
        ({"issue.md": "Do it.", "todo.py": "", "src/TODO.md": ""}, False),
        ({"ISSUES.md": ""}, True),
        ({"docs/issues-2026.md": ""}, True),
        ({"CHANGELOG.md": ""}, True),
        ({"issue.md": "Do it.\n\n**Status:** open"}, True),
        ({".wiggum/prompts/summary.md": "Mine."}, True),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else str(value),
)
def test_the_summary_has_each_tasks_account_and_a_call_only_for_a_ledger(project, files, is_called):
    project.setup(
        f"Source: `issue.md`\n\n{CHECKED}", files=files, implement='work; echo "I did $WIGGUM_TASK."'
    ).execute()

    assert ("summary" in project.phases) == is_called
    assert all(f"I did {task}." in project.git("show", "HEAD:plan_summary.md") for task in ("a one", "b two"))


def test_a_task_hears_what_the_last_three_did_also_in_an_earlier_run(project):
    project.setup(5, implement='work; echo "I did ${WIGGUM_TASK%% *}."')
    project.execute("--max-iterations", "3", code=4)

    project.execute()

    *_, last = project.prompts("implement")
    assert [number for number in range(1, 6) if f"I did t{number}." in last] == [2, 3, 4]


def test_a_task_and_its_reviewer_are_told_the_open_decisions_within_bounds(project):
    plan = "- [ ] a one\n\n## Open decisions\n\n- Commas? Yes, keep them.\n" + "- And more?\n" * 5000
    project.setup(plan, review="echo '<review>pass</review>'").execute("--review")

    for prompt in (project.prompts("implement")[0], project.prompts("review")[0]):
        assert "Commas? Yes, keep them." in prompt
        assert len(prompt) < 10_000
