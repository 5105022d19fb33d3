"""What looks like a task or a check is read, or it stops the run before any call."""

import json
import re
import sys

import pytest

from rig.project import ROOT, until
from rig.scripts import HOLD_THEN_WORK

TASK = "- [ ] a one\n  - Acceptance: it exists\n"
TICK_IN_ANY_DIALECT = f'touch "${{WIGGUM_TASK%% *}}.txt"; {sys.executable} {ROOT}/tests/rig/tick.py'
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


UNREADABLE = {
    "an unknown mark": "- [!] b two",
    "in a numbered list": "1. [>] b two",
    "in a heading": "### [?] b two",
    "a space too many": "- [ x] b two",
    "a word": "- [WIP] b two",
    "a box as Slack spells it": ":black_square_button: b two",
    "HTML": "<li>[&nbsp;] b two",
    "a check that is all in backticks": "  - `Check: test -f b`",
    "several words": "- [NOT STARTED] b two",
    "a box after the task's name": "- Task 2: [ ] b two",
    "Word's quotes": "  - Check: `! grep -q \u201cold\u201d app`",
    "a command in a fence": "  - Check:\n    ```\n    make\n    ```",
    "no space in the box": "- [] b two",
    "no space before it": "-[ ] b two",
    "an emoji": "- ⬜ b two",
    "Word's box": "☐ b two",
    "Slack's box": ":white_large_square: b two",
    "no bullet": "[ ] b two",
    "a lettered list": "    a. [ ] b two",
    "the id first": "- 1.2 [ ] b two",
    "in bold": "- **[ ]** b two",
    "escaped": "- \\[ \\] b two",
    "wide brackets": "- \uff3b \uff3d b two",
    "colour codes": "\x1b[32m- [ ] b two",
    "a table": "| b two | [ ] |",
    "two on a line": "- [ ] b two - [ ] c three",
    "Word's line break": "- [ ] b two\x0b- [ ] c three",
    "prose around a command": "  - Check: run `make`",
    "a file and not a command": "  - Check: `out.txt` is empty",
    "a second command in prose": "  - Check: `make` passes, and so does `make test`",
    "an open backtick": "  - Check: `make",
    "bad syntax": "  - Check: `if (`",
    "too long": "  - Check: `true " + "a" * 30_000 + "`",
    "an unknown bullet": "  ✅ Check: `make`",
    "a dash for the colon": "  - Check - `make test`",
    "bold, with no colon": "  - **Check** `make test`",
    "after a sentence": "  It must be quick. Check: `make`",
}
HIDDEN = {
    "an open fence": ("```\nexample\n\n- [ ] b two", 3),
    "one that takes the next for its end": ("```\nexample\n- [ ] b two\n```\nmore\n```", 8),
    "one that takes the next for a part": ("```sh\nexample\n- [ ] b two\n```sh\nmore\n```", 3),
    "one in an item": ("  ```\n  example\n  - Check: `make`\n- [ ] b two", 3),
    "an open comment": ("<!-- note\n- [ ] b two", 3),
    "a tab under a heading": ("## More\n\n\t- [ ] b two", 5),
    "a check like code": ("\n          - Check: `make`", 4),
    "a check as a heading": ("### Check:\n`make`", 4),
    "a check of no task": ("## More\nCheck: `make`", 4),
}


@pytest.mark.parametrize("name", [*UNREADABLE, *HIDDEN])
def test_what_cannot_be_read_stops_the_run_with_its_line(project, name):
    addition, line = HIDDEN.get(name) or (UNREADABLE[name], 3)
    project.setup(f"{TASK}{addition}\n", files={"first.md": TASK})

    for command in (["execute", "plan.md"], ["chain", "first.md", "plan.md"]):
        assert project.run(*command).error.startswith(f"Error: plan.md:{line}: ")
    assert project.run("lint", "plan.md").code == 1
    assert project.calls == []


def test_that_goes_for_the_task_file_of_a_loop_too(project):
    project.setup(None)

    ran = project.run("loop", "start", "job", stdin=f"{TASK}- [!] b two\n")

    assert ran.code == 4
    assert "job.md:3: " in ran
    assert project.calls == []


def test_such_a_line_of_the_agents_is_undone(project):
    project.setup(1, implement="work; printf -- '- [?] more\\n- [x] extra\\n  Check: `if (`\\n' >> plan.md")

    assert "wrote a line that cannot be read" in project.execute("--proof", "off")
    assert project.read("plan.md") == "- [x] t1 step\n- [x] extra\n"


def test_one_that_the_user_writes_during_a_pause_holds_back_the_end(project):
    project.setup(2, implement=HOLD_THEN_WORK)
    started = project.start("execute", "plan.md")
    project.reached("working")
    project.ok("pause", "plan.md")
    project.go("working")
    until(lambda: project.status()["kind"] == "paused")
    project.write("plan.md", project.read("plan.md") + "- [!] more\n")
    project.ok("resume", "plan.md")

    ran = started.finish()

    assert ran.code == 4
    assert "Reason: plan.md:3: " in ran


@pytest.mark.parametrize(
    ("task", "check"),
    [
        pytest.param("-\u00a0[\u00a0]\u00a0", "\u00a0 - Check:\u00a0`test\u00a0-f b.txt`", id="no-break spaces"),
        pytest.param("\u200b- [\u200b ] ", "  - \u200bCheck: \u200b`test -f b.txt`", id="zero-width spaces"),
        pytest.param("\u2022 [ ] ", "    \u25e6 Check: `test -f b.txt`", id="Slack"),
        pytest.param("\uf0b7\t[ ] ", "o\tCheck: `test -f b.txt`", id="Word"),
        pytest.param("\u2013 [ ] ", "\t\u2013 Check: `test -f b.txt`", id="dashes"),
        pytest.param("- [ ]  ", "      - Check: `test -f b.txt`", id="under the title"),
    ],
)
def test_pasted_text_is_read_and_ticked_in_place(project, task, check):
    text = f"{TASK}{task}b two\n{check}\n"
    project.setup(text, implement=TICK_IN_ANY_DIALECT)

    ran = project.execute()

    assert "PASSED: test -f b.txt" in ran
    assert "Warning: plan.md" not in ran
    assert [new for old, new in zip(text, project.read("plan.md")) if old != new] == ["x", "x"]


@pytest.mark.parametrize(
    "check",
    [
        "- Check: `true`\n    and `false`",
        "- Check: `true` and\n    `false`",
        "- Check: `true`\n    - `false`",
        "- Check: `true`\n    `false`",
        "- Check (unit): `false`",
        "- Check 2: `false`",
    ],
)
def test_every_command_of_a_check_is_read(project, check):
    project.setup(f"{TASK}  {check}\n")

    assert "Check: false" in project.execute("--dry-run").out


def test_a_no_break_space_in_quotes_is_part_of_the_command(project):
    project.setup("- [ ] a one\n  Check: `grep -q 'x\u00a0y' notes`\n", files={"notes": "x\u00a0y\n"})
    project.execute()


def test_a_section_with_no_box_is_given_one_and_done(project):
    project.setup("- [ ] Task 1: One\n\n### Task 1: In detail\n\n### Task 2: Two\n\nProse.\n")

    project.execute()

    assert [task for phase, task in project.calls if phase == "implement"] == ["Task 1: One", "Task 2: Two"]
    assert "### Task 1: In detail\n\n### [x] Task 2: Two\n" in project.git("show", "HEAD:plan.md")


@pytest.mark.parametrize(
    ("name", "more", "flags"),
    [
        (".kiro/specs/a/tasks.md", "", []),
        (".kiro/specs/a/tasks.md", "", ["--worktree"]),
        ("conductor/tracks/a/plan.md", "", []),
        ("copied.md", "  - _Requirements: 1.1_\n", []),
    ],
)
def test_a_task_that_another_tool_has_queued_is_open(project, name, more, flags):
    text = f"- [~] a count (skipped, failed and read)\n{more}- [~] b old (dropped: it is gone)\n"
    project.setup(None, implement="touch a; edit 's/~] a/x] a/'", files={name: text})

    project.ok("execute", name, *flags)

    assert project.status(name)["tasks"] == {"total": 2, "done": 1, "remaining": 0, "dropped": 1}


@pytest.mark.parametrize(
    "addition",
    [
        "- [SKIP] b two",
        "- ⏳ b two",
        "```",
        "- [ ] b add the check: `(i < n` to it\n  - Acceptance: so",
        "  - Check: it looks right",
        "### Task 2: Has no box",
        "- [~] 2.1 Importer",
        "- [~] 2.1 Importer: read, parse and store (CSV)",
        "  - Test: `pytest -q`",
        "  - Verify: open the page, and look",
        "  - Verify: `grep -r TODO src` (finds nothing)",
        "  - Run: `pytest`",
    ],
)
def test_a_lesser_fault_gets_a_warning_with_its_line(project, addition):
    project.setup(None)

    assert set(warned_lines(project, f"{TASK}{addition}\n")) == {3}
    assert "Warning: plan.md:3: " in project.execute("--dry-run").err


@pytest.mark.parametrize(
    "addition",
    [
        "- [~] b two (the API is gone)",
        "- [~] b two — moved to 2.0",
        "- [P] is for parallel",
        "- [1] A source",
        "- [a](b)",
        "- `[ ]` is an open box, and so is the [ ] here",
        "  - Check: `make` exits `0` (see `Makefile`)",
        "  - **Check** `app.py`",
        "  - Call the health check: `GET /health`",
        "```\n- [!] an example\n```",
        "> - [ ] a quotation",
        "\n| tags | [] |",
        "\n[ ] = not started, [x] = done",
        "- [NEW] `parser.py`",
    ],
)
def test_other_lines_get_none(project, addition):
    assert warned_lines(project, f"{TASK}{addition}\n") == []


def test_the_ending_of_a_complete_run_repeats_what_was_passed_over(project):
    project.setup(f"{TASK}- [SKIP] b two\n")
    assert "Note: Parts of the plan were passed over: line 3: this has no box" in project.execute()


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
    project.setup(None, implement=TICK_IN_ANY_DIALECT, files={"tasks.json": text})

    ran = project.ok("execute", "tasks.json", *flags)

    assert [task for phase, task in project.calls if phase == "implement"] == ["3 Import", "2 Export"]
    assert 'set its "status" to "done"' in project.prompts("implement")[0]
    assert "the tag 'later' is not run" in ran
    assert project.status("tasks.json")["tasks"] == {"total": 7, "done": 5, "remaining": 0, "dropped": 2}
    assert project.read("tasks.json") == text.replace('"in-progress"', '"done"').replace('"pending"', '"done"', 2)


@pytest.mark.parametrize("flags", [[], ["--worktree"]])
def test_taskmasters_current_tag_is_the_one_that_runs(project, flags):
    name = ".taskmaster/tasks/tasks.json"
    finish_the_last = """touch other; edit 's/"Other", "status": "pending"/"Other", "status": "done"/'"""
    project.setup(None, implement=finish_the_last, files={name: json.dumps(TASKMASTER), ".gitignore": "state.json\n"})
    project.write(".taskmaster/state.json", '\ufeff{"currentTag": "later"}\r\n')

    project.ok("execute", name, *flags)

    assert [task for phase, task in project.calls if phase == "implement"] == ["1 Other"]
    project.write(".taskmaster/state.json", '{"currentTag": "master"}')
    assert "complete already" not in project.run("chain", name, *flags)


@pytest.mark.parametrize(("state", "said"), [('{"currentTag": "gone"}', "'gone', has no tasks"), ("{", "state.json")])
def test_a_current_tag_that_cannot_be_found_stops_the_run(project, state, said):
    name = ".taskmaster/tasks/tasks.json"
    project.setup(None, files={name: json.dumps(TASKMASTER), ".taskmaster/state.json": state})

    assert said in project.run("execute", name).error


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
