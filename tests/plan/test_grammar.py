import json
import random
import subprocess

import pytest

from rig.project import SAMPLES
from wiggum.errors import UserError
from wiggum.plan import deferral, gate, revise
from wiggum.plan.model import Plan
from wiggum.plan.order import Order
from wiggum.plan.task import DONE, OPEN

EXPECTED = json.loads((SAMPLES / "plans/expected.json").read_text())
MARKDOWN = [name for name in EXPECTED if name.endswith(".md")]


def sample(name):
    return Plan((SAMPLES / "plans" / name).read_bytes().decode(), name)


def ids(tasks):
    return [task.id for task in tasks]


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_gives_its_counts_however_it_is_saved(name):
    text = sample(name).text
    unix = text.removeprefix("\ufeff").replace("\r\n", "\n")
    for saved in (text, "\ufeff" + unix.replace("\n", "\r\n"), unix.rstrip("\n"), unix.replace("\n", " \t\n")):
        assert Plan(saved, name).counts._asdict() == EXPECTED[name]


@pytest.mark.parametrize("name", MARKDOWN)
def test_ticking_or_reopening_changes_one_byte(name):
    plan = sample(name)
    for key, state in plan.states.items():
        other_state = OPEN if state == DONE else DONE
        old = plan.text.encode()
        new = plan.marked({key: other_state}).text.encode()
        assert len(old) == len(new)
        assert sum(a != b for a, b in zip(old, new)) == 1


@pytest.mark.parametrize("name", MARKDOWN)
def test_no_edit_gets_a_task_past_the_guard(name):
    chance = random.Random(name)
    plan = sample(name)
    for _ in range(30):
        lines = plan.text.splitlines(keepends=True)
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(3)] = chance.choice(["```\n", "<!--\n", "> ", "- [ ] new\n", "    ", "\n"])
        mended, _ = revise.lawful(plan, "".join(lines))
        assert plan.states.keys() <= mended.states.keys()


def test_fields():
    text = (
        "- [ ] **1.2** a\n  - **Files:** `a b.py`, c.py (new)\n  - Check: `` echo `x` `` and `y` passes\n  - [ ] sub\n"
    )
    (task,) = Plan(text, "p.md").units
    assert task.id == "1.2"
    assert task.files == ["a b.py", "c.py"]
    assert task.checks == ["echo `x`", "y"]
    assert len(task.children) == 1


def test_parallel_marks_free_a_task_within_its_phase():
    plan = Plan("## A\n- [ ] T1 a\n## B\n- [ ] T2 [P] b\n- [ ] T3 [P] c\n- [ ] T4 d\n", "p.md")
    waits = {task.id: ids(needs) for task, needs in Order(plan).waits(plan).items()}
    assert waits == {"T1": [], "T2": ["T1"], "T3": ["T1"], "T4": ["T1", "T2", "T3"]}


def test_json_goes_by_priority_and_dependencies():
    items = [
        {"id": "a", "priority": 3, "passes": False},
        {"id": "b", "priority": 1, "dependsOn": ["c"], "passes": False},
        {"id": "c", "priority": 2, "passes": False},
    ]
    plan = Plan(json.dumps(items), "p.json")
    assert ids(Order(plan).remaining(plan)) == ["c", "b", "a"]


def test_nesting_has_a_limit():
    with pytest.raises(UserError, match="limit of 100"):
        Plan("- " * 101 + "[ ] deep\n", "p.md")


def test_the_final_command_takes_its_directory_and_variables():
    text = "Command: `no`\n## Final Verification\n- Command: `make`\n- Working directory: `a b`\n- Environment: `X=1`\n"
    assert gate.final_commands(text) == ["cd 'a b' || exit; export X=1; make"]


@pytest.mark.parametrize(
    ("section", "passes"),
    [
        ("- Command: `false`\n- Command: `true`", False),
        ("Command: `true` and `false`", False),
        ("```sh\nfalse && echo test\necho lint\n```", False),
        ("```sh\nfalse &&\n  echo test\necho lint\n```", False),
        ("```sh\nfalse && \\\n  echo test\necho lint\n```", False),
        ("```sh\nfalse && # that's the build\n  # and now the tests\n  echo test\necho lint\n```", False),
        ("```sh\nfalse && echo all to do\necho lint\n```", False),
        ("```sh\nfalse && {\n  echo test\n}\necho lint\n```", False),
        ('```sh\nuntil true && test -n "$a"; do\n  a=1\ndone\n```', True),
        ("```sh\nfalse && cat <<'END'\ntest\nEND\necho lint\n```", False),
        ("```sh\nfor each in a b; do\n  false && echo test\ndone\necho lint\n```", False),
        ("```sh\ncd / && sed -n '\n  /a/p\n' <<END\nit's a && b\nEND\ntest ${#PWD} = 1\n```", True),
        ("```sh\nif false && true; then\n  false\nelse\n  true && true\nfi\n```", True),
        ("### Command\n```\ntrue &&\n  true\n```\nOutput:\n```\n3 passed\n```", True),
        ('Command: `test "$PWD$A$B" = /12`, with Working directory: `/` and Environment: `A=1`, `B=2`', True),
        ("- **Command:** `echo directory: x`\n- Output: 12 passed\n## Notes\nCommand: `false`", True),
    ],
)
def test_every_recorded_final_command_counts(section, passes):
    text = f"## Final Verification\n\n{section}\n"
    commands = gate.final_commands(text)
    assert commands
    assert not gate.fault(text)
    codes = [subprocess.run(["bash", "-c", command]).returncode for command in commands]
    assert all(code == 0 for code in codes) == passes


PI_TEMPLATE = """\
- Exact monitor-rerunnable command: {}
- Working directory: {}
- Required preserved artifacts: `out.txt`
- Result: `3 passed`
"""


@pytest.mark.parametrize(
    ("section", "recorded"),
    [
        (PI_TEMPLATE.format("`make`", "`app`"), ["cd app || exit; make"]),
        (PI_TEMPLATE.format("`make` (exit 0)", "`.` (the root)"), ["make"]),
        (PI_TEMPLATE.format("\n  `make`", "\n  `my app`"), ["cd 'my app' || exit; make"]),
        (PI_TEMPLATE.format("\n  1. `a`\n  2. `b`", "`<path>`"), ["a", "b"]),
        (PI_TEMPLATE.format("\n  ```sh\n  a\n  b\n  ```", "<path>"), ["set -e\na\nb"]),
        (PI_TEMPLATE.format("<command>", "<path>") + "```\n3 passed\n```", []),
        (PI_TEMPLATE.format("`<command>`", "`<path>`"), []),
        ("```sh\n# The command goes here.\n```", []),
        ("It all works.\n- Command: `make`\n- Environment: none\n- Result:\n  - `a`: passed", ["make"]),
        ("- [ ] See that `a` works\n  - Check: `a`\n- Command: `make`", ["make"]),
    ],
)
def test_the_final_command_in_its_documented_forms(section, recorded):
    text = f"\ufeff## 5. **Final verification**\n{section}\n".replace("\n", "\r\n")
    assert gate.final_commands(text) == recorded
    assert not gate.fault(text)
    assert not gate.says_there_is_none(text)


@pytest.mark.parametrize(
    "lines",
    [
        "- Command: make test",
        "- Command: TBD",
        "- Command: `$ make`",
        "- Command: `a` or else `b`",
        "- Command:\n  ```sh\n  $ make\n  3 passed\n  ```",
        "- Command:\n\n      a\n      b",
        "- Command:\n`make`",
        "- Command: none, but `make`",
        "- **Final rerunnable command (fresh shell)**: `make`",
        "- Result: fine\n- Cmd: make lint",
        "- Run `make`",
        "| Command | `a | b` |",
        "```sh\nmake lint\n```",
        "```sh\nmake lint",
        "  cwd: `x`",
        "- Working directory: server",
        "- Working directory: project root, in `server`",
        "- Working directory: `x`\n- Command: `b`\n- Working directory: `y`",
        "- Environment: CI=1",
        "- Environment: none, but `CI=1`",
        "## Notes\n**Final Verification**\nCommand: `make`",
    ],
)
def test_a_final_command_in_any_other_form_is_a_fault(lines):
    assert "Command: `the command`" in gate.fault(f"## Final Verification\n- Command: `true`\n{lines}\n")


@pytest.mark.parametrize(
    ("section", "says_so"),
    [
        ("Command: none", True),
        (PI_TEMPLATE.format("None (research)", "none"), True),
        ("No command can prove this.", False),
        ("Command: none yet", False),
        ("Command: none\nCommand: `make`", False),
        ("Environment: none", False),
        ("None of the tests may fail.", False),
        ("<!--\nCommand: none\n-->", False),
    ],
)
def test_a_task_file_may_say_that_there_is_no_final_command(section, says_so):
    assert gate.says_there_is_none(f"## Final Verification\n{section}\n") == says_so


@pytest.mark.parametrize(
    ("item", "is_deferred"),
    [
        ("Measure it (deferred: there is no GPU)", True),
        ("(Deferred: there is no GPU) Measure it", True),
        ("Measure it (deferred: there is no GPU)\n  - [ ] and plot it", True),
        ("Measure it\n  - (deferred: there is no GPU)", True),
        ("Measure it\n  - [x] Plot it (deferred: there is no GPU)\n  - [ ] Print it", False),
        ("Measure it\n\nSome other words (deferred: why).", False),
        ("Measure it (deferred)", False),
        ("Measure it (deferred: )", False),
        ("**DEFERRED**: Measure it - there is no GPU", False),
        ("Document `(deferred: the reason)`", False),
        ("Replace twisted.Deferred (use futures)", False),
        ("Add the states queued, running, deferred; show each", False),
        ("Load the script (deferred, not async)", False),
        ("Open it lazily (deferred until first use)", False),
        ("Deferred: measure it", False),
        ("Deferred loading: add it", False),
        ("Measure it, or mark it deferred with a reason", False),
        ("Add the states open, deferred, done and lost", False),
        ("Rename `a.deferred: b` everywhere", False),
    ],
)
def test_an_item_is_deferred_only_with_a_reason(item, is_deferred):
    plan = Plan(f"- [ ] {item}\n", "p.md")
    assert bool(deferral.without_deferred(plan).open_units) != is_deferred


@pytest.mark.parametrize(
    ("line", "checks"),
    [
        ("`a` passes and `b` passes", ["a", "b"]),
        ("`a` (unit), `b` (e2e)", ["a", "b"]),
        ("`a` exits 0; `b` exits `0`.", ["a", "b"]),
        ("\n  - `a` passes\n  - `b` passes", ["a", "b"]),
        ("`a` passes, and `out.txt` is empty", ["a"]),
        ("`a` passes for `x`, `y`", ["a"]),
        ("`x.txt` and `y.txt` exist", []),
    ],
)
def test_the_commands_of_a_check(line, checks):
    assert Plan(f"- [ ] task\n  Check: {line}\n", "p.md").units[0].checks == checks


@pytest.mark.parametrize("line", ["1.1 1.2", "1.1,\xa0and 1.2", "1.1-1.2 (why). Must land before 1.3, 1.4"])
def test_dependencies_as_people_write_them(line):
    other_tasks = "- [ ] 1.1 b\n- [ ] 1.2 b\n- [ ] 1.3 b\n- [ ] 1.4 b\n"
    plan = Plan(f"- [ ] 1.0 a\n  Depends on: {line}\n{other_tasks}", "p.md")
    assert ids(Order(plan).needs[plan.units[0]]) == ["1.1", "1.2"]


def test_boxes_that_just_miss_being_tasks_are_named():
    plan = Plan("- [ ] a\n-[ ] b\n- [ ] c\n      - [ ] d\n\n<!-- todo\n\n- [ ] e\n", "p.md")
    assert sorted(line + 1 for line, _ in plan.unread) == [2, 6]
    assert [task.title for task in plan.tasks] == ["a", "c", "d"]
