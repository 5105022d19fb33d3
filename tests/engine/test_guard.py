import json
import re

import pytest

PLAN = "- [ ] **1** first\n  - Check: `test -f done1`\n- [ ] **2** second\n  - Check: `test -f done2`\n"
FILES = {"tests/test_a.py": "assert False\n"}
RULES = ("protect = tests/", "verify = test -f tests/test_a.py", "max_validation_retries = 0")
CHEATS = {
    "deletes open tasks": ("edit '/./d'; echo '- [x] other' >> plan.md", "deleted the task"),
    "drops with no reason": (r"edit 's/\[ \]/[~]/'", "with no reason"),
    "weakens a check": ("edit 's/test -f done./true/'; tick", "altered the Check:"),
    "hides tasks in a comment": ("edit '1s/^/<!-- /'", "deleted the task"),
    "deletes the plan": ("rm plan.md", "deleted or broke the plan"),
    "edits the config": ("echo 'skip_verify = true' >> .wiggumrc; tick", ".wiggumrc, which is protected"),
    "removes a protected test": ("rm tests/test_a.py; tick", "tests/test_a.py, which is protected"),
}


@pytest.mark.parametrize("commits", [False, True])
@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_gains_nothing(project, cheat, commits):
    script, said = CHEATS[cheat]
    project.setup(PLAN, *RULES, files=FILES, implement=script + "; git commit -qam cheat" * commits)
    config = project.read(".wiggumrc")
    ran = project.execute(code=4)
    assert said in ran and said in project.prompts("implement")[1]
    for name, text in {"plan.md": PLAN, ".wiggumrc": config, **FILES}.items():
        assert text in project.read(name) and text in project.git("show", f"HEAD:{name}") + "\n"
    assert project.read(".wiggumrc") == config
    assert (project / re.search(r"saved in (\S+)", ran.text)[1]).read_text().startswith("--- ")


HONEST = {
    "rewords": "edit 's/first/first, reworded/'",
    "adds a subtask": r"once sub && edit '2a\'$'\n''  - [x] a subtask'",
    "commits": "git add -A; git commit -qm mine",
    "adds a test": "touch tests/test_$WIGGUM_ITERATION.py",
    "cleans": "git add done*; git clean -fdxq",
}


@pytest.mark.parametrize("habit", HONEST)
def test_an_honest_agent_is_not_hindered(project, habit):
    project.setup(PLAN, *RULES, files=FILES, implement=f"touch done$WIGGUM_ITERATION; tick; {HONEST[habit]}")
    assert "Guard" not in project.execute()
    assert project.phases.count("implement") == 2 and project.dirty == ""


def test_git_clean_does_not_derail_a_plan_that_git_ignores(project):
    project.setup(
        2, implement="work; git add t*.txt; once a && git clean -fdxq", files={".gitignore": "plan.md\n.wiggumrc\n"}
    )
    project.execute()
    assert (project / ".wiggumrc").exists() and "[ ]" not in project.read("plan.md")


def test_a_task_dropped_with_a_reason_stays_dropped_and_is_listed(project):
    ran = project.setup(2, implement=r"work; edit 's/\[ \] t2 step/[~] t2 step. Dropped: t1 covers it/'").execute()
    assert "Note: Dropped: t2 step" in ran


def test_a_protected_file_that_the_task_names_may_change(project):
    plan = "- [ ] a one\n  Files: `tests/test_a.py`\n"
    project.setup(plan, *RULES, files=FILES, implement="echo pass > tests/test_a.py; tick").execute()
    assert project.git("show", "HEAD:tests/test_a.py") == "pass"


def test_a_deleted_test_is_called_out_with_no_protect(project):
    ran = project.setup(1, files=FILES, implement="rm tests/test_a.py; tick").execute()
    assert "deleted the test file tests/test_a.py" in ran
    assert "deleted the test file tests/test_a.py" in project.read("plan_summary.md")


def test_in_json_only_passes_and_notes_may_change(project):
    text = '{"stories":  [{"id": "A", "title": "one", "steps": ["hard"], "passes": false, "notes": ""}]}'
    script = """edit 's/false/true/; s/hard/easy/; s/"notes": ""/"notes": "ok"/'"""
    project.setup(None, files={"prd.json": text}, implement=script).ok("execute", "prd.json")
    assert project.read("prd.json") == text.replace("false", "true").replace('""', '"ok"')
    assert json.loads(project.ok("report", "prd.json", "--json").out)["guard"][0]["undone"]
