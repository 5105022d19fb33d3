"""Nothing that looks like a task or a check is passed over without a word."""

import json
import re
import sys

import pytest

from rig.project import ROOT

TASK = "- [ ] a one\n  - Acceptance: it exists\n"
TASKMASTER = {
    "master": {
        "tasks": [
            {"id": 1, "title": "Schema", "status": "done", "dependencies": [], "subtasks": []},
            {"id": 2, "title": "Export", "status": "pending", "dependencies": [3], "priority": "high"},
            {
                "id": 3,
                "title": "Import",
                "status": "in-progress",
                "dependencies": ["1"],
                "subtasks": [
                    {"id": 1, "title": "Read", "status": "done", "dependencies": []},
                    {"id": 2, "title": "Write", "status": "pending", "dependencies": [1]},
                ],
            },
            {
                "id": 4,
                "title": "Old",
                "status": "deferred",
                "subtasks": [{"id": 1, "title": "Part", "status": "pending"}],
            },
        ],
        "metadata": {"description": "Ünicode stays"},
    },
    "later": {"tasks": [{"id": 1, "title": "Other", "status": "pending"}]},
}


def warned_lines(project, text):
    project.write("plan.md", text)
    return [int(number) for number in re.findall(r"(?m)^plan.md:(\d+):", project.ok("lint", "plan.md").out)]


@pytest.mark.parametrize(
    "addition",
    [
        "- [!] b two",
        "1. [>] b two",
        "### [?] b two",
        "- [ x] b two",
        "- [WIP] b two",
        "- ⬜ b two",
        "- [pending] b two",
        "- **[ ]** b two",
        "### Task 2: Has no box",
        "- [~] 2.1 Importer",
        "- [~] 2.1 Importer: read, parse and store (CSV)",
        "  - Test: `pytest -q`",
        "  - Verify: open the page, and look",
        "  - Verify: `grep -r TODO src` (finds nothing)",
        "  - Run: `pytest`",
    ],
)
def test_what_is_passed_over_gets_a_warning_with_its_line(project, addition):
    project.setup(None)

    assert warned_lines(project, f"{TASK}{addition}\n") == [3]
    assert "Warning: plan.md:3: " in project.execute("--dry-run").err


@pytest.mark.parametrize(
    "addition",
    [
        "- [~] b two (the API is gone)",
        "- [~] b two — moved to 2.0",
        "- [P] is for parallel",
        "- [1] A source",
        "- [a](b)",
    ],
)
def test_other_lines_get_none(project, addition):
    assert warned_lines(project, f"{TASK}{addition}\n") == []


def test_the_ending_of_a_complete_run_repeats_what_was_passed_over(project):
    project.setup(f"{TASK}- [!] b two\n")
    assert "Note: Parts of the plan were passed over: line 3: [!] is no mark" in project.execute()


@pytest.mark.parametrize(
    "line", ["- Verify: `false`", "**Verification:** `true` and `false` pass.", "- _verify_: `false` exits 0"]
)
def test_a_verify_line_with_only_commands_is_a_check(project, line):
    project.setup(f"{TASK}\n  {line}\n", "max_validation_retries = 0")

    assert "FAILED: false" in project.execute(code=4)


@pytest.mark.parametrize("listing", ["- `make lint`\n- Tests: `make test`", "```sh\nmake lint\nmake test\n```"])
def test_validation_commands_that_will_not_run_are_named(project, listing):
    project.setup(f"## Validation Commands\n\n{listing}\n\n## Tasks\n\n{TASK}", "verify = make lint")
    assert re.search(r"plan.md:[45]: wiggum will not run `make test`;", project.ok("lint", "plan.md").out)

    project.config("verify = make lint", "verify_final = make test")
    assert "will not run" not in project.ok("lint", "plan.md").out


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("t.yml", "tasks:\n  - title: One\n    notes: |\n\n- [ ] a box in the notes\n", "YAML"),
        ("t.YAML", "- title: One\n  completed: false\n", "YAML"),
        ("issues.jsonl", '{"id":"bd-1","title":"One","status":"open"}\n', "Beads"),
        ("PLAN.md", '<task type="auto">\n  <name>One</name>\n</task>\n\n- [ ] It builds\n', "GSD"),
        (
            "a.plan.md",
            "\ufeff---\r\nname: A\r\ntodos:\r\n  - id: one\r\n    status: pending\r\n---\r\n# A\r\n",
            "Cursor",
        ),
    ],
)
def test_a_format_that_is_not_read_is_named_before_any_call(project, name, text, words):
    project.setup(None, files={name: text})

    for command in ("execute", "chain", "lint"):
        error = project.run(command, name).error
        assert words in error
        assert f"wiggum plan {name}" in error
    assert project.calls == []


def test_a_task_block_in_a_fence_is_only_an_example(project):
    project.setup(f"```xml\n<task>\n</task>\n```\n\n{TASK}")
    project.execute()


@pytest.mark.parametrize("flags", [[], ["-j", "2"]])
def test_taskmasters_file_runs_in_place(project, flags):
    text = json.dumps(TASKMASTER, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    tick = f'touch "$WIGGUM_TASK"; {sys.executable} {ROOT}/tests/rig/tick.py'
    project.setup(None, implement=tick, files={"tasks.json": text})

    ran = project.ok("execute", "tasks.json", *flags)

    assert [task for phase, task in project.calls if phase == "implement"] == ["3 Import", "2 Export"]
    assert 'set its "status" to "done"' in project.prompts("implement")[0]
    assert "the tag 'later' is not run" in ran
    assert project.status("tasks.json")["tasks"] == {"total": 7, "done": 5, "remaining": 0, "dropped": 2}
    assert project.read("tasks.json") == text.replace('"in-progress"', '"done"').replace('"pending"', '"done"', 2)


@pytest.mark.parametrize("edit", ['s/"pending"/"cancelled"/', 's/"Export"/"Nothing"/'])
def test_the_agent_can_neither_cancel_nor_reword_a_task_of_taskmasters(project, edit):
    text = json.dumps({"tasks": [{"id": 1, "title": "Export", "status": "pending"}]})
    project.setup(None, implement=f"edit '{edit}'", files={"tasks.json": text})

    assert project.run("execute", "tasks.json").code == 4
    assert project.read("tasks.json") == text


def test_a_plan_of_more_than_thirty_tasks_is_not_cut_off(project):
    project.setup(32)
    project.execute()


def test_an_agent_that_keeps_adding_tasks_still_meets_a_limit(project):
    project.setup(1, implement='work; echo "- [ ] more$call" >> plan.md')
    assert "reached the limit of 30 iterations" in project.execute(code=4)


@pytest.mark.parametrize("flags", [[], ["-j", "2"], ["--worktree"]])
def test_a_task_may_move_the_plan(project, flags):
    plan = "- [ ] a archive it\n  - Check: `test -f done/plan.md`\n- [ ] b two\n  - Depends on: none\n"
    project.setup(plan, implement="work; [[ $WIGGUM_TASK == b* ]] || { mkdir done; git mv plan.md done/; }")
    branch = "wiggum/plan" if "--worktree" in flags else "main"

    project.execute(*flags)

    assert "plan.md" not in project.git("ls-tree", "--name-only", branch).split()
    assert project.git("show", f"{branch}:done/plan.md") + "\n" == plan.replace("[ ]", "[x]")
    assert project.dirty == ""
    assert project.status()["status"] == "complete"
