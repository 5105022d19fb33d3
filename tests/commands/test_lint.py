import pytest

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
