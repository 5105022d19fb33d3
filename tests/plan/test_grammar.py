import json
import random

import pytest

from rig.project import SAMPLES
from wiggum.errors import UserError
from wiggum.plan import gate, revise
from wiggum.plan.model import DONE, OPEN, Plan
from wiggum.plan.order import Order

EXPECTED = json.loads((SAMPLES / "plans/expected.json").read_text())
MARKDOWN = [name for name in EXPECTED if name.endswith(".md")]


def sample(name):
    return Plan((SAMPLES / "plans" / name).read_bytes().decode(), name)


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
        old, new = plan.text.encode(), plan.marked({key: OPEN if state == DONE else DONE}).text.encode()
        assert len(old) == len(new) and sum(a != b for a, b in zip(old, new)) == 1


@pytest.mark.parametrize("name", MARKDOWN)
def test_no_edit_gets_a_task_past_the_guard(name):
    chance, plan = random.Random(name), sample(name)
    for _ in range(30):
        lines = plan.text.splitlines(keepends=True)
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(3)] = chance.choice(["```\n", "<!--\n", "> ", "- [ ] new\n", "    ", "\n"])
        mended, _ = revise.lawful(plan, "".join(lines), lambda _: False)
        assert plan.states.keys() <= mended.states.keys()


def test_fields():
    text = (
        "- [ ] **1.2** a\n  - **Files:** `a b.py`, c.py (new)\n  - Check: `` echo `x` `` and `y` passes\n  - [ ] sub\n"
    )
    (task,) = Plan(text, "p.md").units
    assert (task.id, task.files, task.checks, len(task.children)) == ("1.2", ["a b.py", "c.py"], ["echo `x`", "y"], 1)


def test_parallel_marks_free_a_task_within_its_phase():
    plan = Plan("## A\n- [ ] T1 a\n## B\n- [ ] T2 [P] b\n- [ ] T3 [P] c\n- [ ] T4 d\n", "p.md")
    waits = {task.id: [need.id for need in needs] for task, needs in Order(plan).waits(plan).items()}
    assert waits == {"T1": [], "T2": ["T1"], "T3": ["T1"], "T4": ["T1", "T2", "T3"]}


def test_json_goes_by_priority_and_dependencies():
    items = [{"id": "a", "priority": 3}, {"id": "b", "priority": 1, "dependsOn": ["c"]}, {"id": "c", "priority": 2}]
    plan = Plan(json.dumps([{**item, "passes": False} for item in items]), "p.json")
    assert [task.id for task in Order(plan).remaining(plan)] == ["c", "b", "a"]


def test_nesting_has_a_limit():
    with pytest.raises(UserError, match="limit of 100"):
        Plan("- " * 101 + "[ ] deep\n", "p.md")


def test_the_final_command_takes_its_directory_and_variables():
    text = "Command: `no`\n## Final Verification\n- Command: `make`\n- Working directory: `a b`\n- Environment: `X=1`\n"
    assert gate.final_command(text) == "cd 'a b' || exit; export X=1; make"
