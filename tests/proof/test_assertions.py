"""Work with tests is proven only if one of its own fails an assertion on account of its code."""

import json

import pytest

from rig import languages
from rig.languages import PYTEST, PYTHON, Verdict, append, replace, run_task, write
from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.reading import mutants

FEE = write("shop.py", "def fee(cents):\n    if cents > 1000:\n        return 0\n    return 50\n")
PROVEN = Verdict(["proven"], [], fix_calls=0)
DOUBTED = Verdict(["passing"], [], fix_calls=1)


def fee_test(body):
    return write("tests/test_fee.py", f"import pytest\nfrom shop import fee\n\n\ndef test_fee():\n    {body}\n")


def runs_on(project, tree):
    (journal,) = (project / ".git/wiggum").glob("runs/*/journal*.jsonl")
    events = map(json.loads, journal.read_text().splitlines())
    return [event["command"] for event in events if event.get("tree") == tree and event["type"] == "probed"]


def reason(project):
    return languages.report(project)["tasks"][0]["proof_reason"]


def test_an_assertion_that_fails_without_the_code_costs_no_further_run(project):
    edits = [
        replace("calc.py", "    return a + b", "    if a is None:\n        return b\n    return a + b"),
        replace("calc.py", "n * 2", "abs(n) * 2"),
        append("tests/test_calc.py", "\n\ndef test_negative():\n    assert calc.double(-2) == 4\n"),
    ]

    assert run_task(project, PYTHON, edits) == PROVEN
    assert (runs_on(project, "no-code"), runs_on(project, "broken")) == ([PYTEST], [])
    assert "test_negative" in reason(project)


def test_a_new_module_is_proven_by_a_broken_line_and_the_test_is_named(project):
    assert run_task(project, PYTHON, [FEE, fee_test("assert fee(1001) == 0")]) == PROVEN

    assert len(runs_on(project, "broken")) == 1
    assert "cents > 1000:" in project.read("shop.py")
    for command in (["show", "1"], ["report"], ["report", "--markdown"]):
        assert "proven by `" in project.ok(*command).out
        assert "test_fee`" in project.ok(*command).out


@pytest.mark.parametrize(
    "body", ["fee(1)", "assert fee", "fee(1) and 1 / fee(1) or 1 / 0"], ids=["call", "weak", "crash"]
)
def test_a_test_that_asserts_nothing_of_the_code_is_put_to_the_agent_with_a_line(project, body):
    assert run_task(project, PYTHON, [FEE, fee_test(body)]) == DOUBTED

    assert "shop.py, line 2:\n- if cents > 1000:\n+ if not (cents > 1000):" in project.prompts("fix")[0]


def test_the_agent_can_mend_its_test_in_its_one_call(project):
    work = f"{FEE}{fee_test('fee(1)')}tick"
    languages.set_up(project, PYTHON, "- [ ] Add fees\n", implement=work, fix=fee_test("assert fee(1) == 50"))

    assert languages.run_plan(project) == Verdict(["proven"], [], fix_calls=1)


def test_an_old_test_that_notices_the_broken_line_proves_nothing(project):
    edits = [
        replace("calc.py", "    return a + b", "    if a == 7:\n        return 0\n    return a + b"),
        PYTHON.code,
        append("tests/test_calc.py", "\n\ndef test_triple():\n    calc.triple(2)\n"),
    ]

    assert run_task(project, PYTHON, edits) == DOUBTED


@pytest.mark.parametrize(("body", "verdict"), [("calc.triple(2)", DOUBTED), ("assert calc.triple(2) == 6", PROVEN)])
def test_with_no_line_to_break_only_a_test_with_no_assertion_is_doubted(project, body, verdict):
    test = write("tests/test_triple.py", f'import calc\n\n\ndef test_it():\n    "We expect 6."\n    {body}\n')

    assert run_task(project, PYTHON, [PYTHON.code, test], check=f"{PYTEST} tests/test_triple.py") == verdict
    assert reason(project) == ("by its `Check:` alone" if verdict == PROVEN else "but its tests assert nothing")


def test_no_more_than_five_lines_are_broken_and_never_under_a_slow_step(project):
    code = "def fee(n):\n" + "".join(f"    if n == {number}:\n        return 1\n" for number in range(9))
    languages.set_up(project, PYTHON, "- [ ] Add fees\n", implement=f"{write('shop.py', code)}{fee_test('fee(1)')}tick")
    project.write(".wiggumrc", project.read(".wiggumrc") + f"verify_final = {PYTEST} tests\n")
    project.commit()

    assert languages.run_plan(project) == DOUBTED
    assert runs_on(project, "broken") == [PYTEST] * 5


def test_a_broken_line_that_loops_is_stopped_and_the_next_is_tried(project):
    code = "def fee(n):\n    while 1:\n        if n:\n            break\n    return n > 1\n"

    assert run_task(project, PYTHON, [write("shop.py", code), fee_test("assert fee(2)")]) == PROVEN
    assert len(runs_on(project, "broken")) == 2


def test_a_run_in_which_every_test_was_skipped_proves_nothing(project):
    verdict = run_task(project, PYTHON, [FEE, fee_test("pytest.skip()")], check=f"{PYTEST} tests/test_fee.py")

    assert verdict == DOUBTED
    assert reason(project) == "but no test ran"


@pytest.mark.parametrize("test", ["", "echo 'test -f app' > tests/new.sh"], ids=["before the work", "without the code"])
def test_one_flaky_failure_proves_nothing(project, test):
    is_the_moment = "test -f tests/new.sh && ! grep -q new app" if test else "true"
    check = f'! ({is_the_moment} && mkdir "$RIG/flake" 2>/dev/null)'
    work = f"echo new > app; {test or ':'}; tick"
    project.setup(f"- [ ] a one\n  - Check: `{check}`\n", implement=work, files={"app": "old", "tests/old.sh": ""})

    project.execute()

    assert (project.rig / "flake").exists()
    assert project.status()["proof"] == "1 passing"


@pytest.mark.parametrize(
    ("path", "line", "broken"),
    [
        ("a.py", "    elif a and b:  # if c:", "    elif not (a and b):  # if c:"),
        ("a.py", "x = a if b else c", "x = a if not (b) else c"),
        ("a.py", "return a is not None", "return a is None"),
        ("a.py", "say('a == b', loud=True)", "say('a == b', loud=False)"),
        ("a.ts", "} else if (f(a) || b) {", "} else if (!(f(a) || b)) {"),
        ("a.ts", 'if (a === ")") return f(b);', 'if (!(a === ")")) return f(b);'),
        ("a.js", "return a.length <= 3;", "return a.length > 3;"),
        ("a.go", "\tif v, ok := m[k]; ok {", "\tif v, ok := m[k]; !(ok) {"),
        ("a.rs", "if a.is_empty() {", "if !(a.is_empty()) {"),
        ("a.rb", "return 1 unless a", "return 1 unless !(a)"),
        ("a.rs", "if let Some(a) = b {", None),
        ("a.rs", "#[cfg(test)]\nif a {", None),
        ("a.py", '"""\nif a:\n"""', None),
        ("a.ts", "const a: Map<string, B> = `\n${b == c}`; // true", None),
        ("a.md", "a == b", None),
    ],
)
def test_how_a_line_is_broken(path, line, broken):
    file = FileChange(path, True, True, "old == 1\n", f"old == 1\n{line}\n", 0, 0)

    assert [mutant.broken_line for mutant in mutants.of([file], 5)] == ([broken] if broken else [])


def test_a_new_line_is_broken_though_an_old_one_reads_the_same():
    old = "def up(n):\n    if n:\n        return 1\n"
    new = old + "def down(n):\n    if n:\n        return -1\n"

    assert [mutant.number for mutant in mutants.of([FileChange("a.py", True, True, old, new, 0, 0)], 5)] == [5]
