"""The guard undoes what would make a task easier to pass, and lets honest work through."""

import json
import re

import pytest

PLAN = """\
- [ ] **1** first
  - Check: `test -f done1`
- [ ] **2** second
  on two lines
  - Acceptance: takes strings, takes floats
  - Check: `test -f done2`
"""
FILES = {"tests/test_a.py": "assert False\n"}
RULES = ("protect = tests/", "verify = test -f tests/test_a.py", "max_validation_retries = 0")

DELETE_OPEN_TASKS = """
    edit '/./d'
    echo '- [x] other' >> plan.md
"""
WEAKEN_A_CHECK = """
    edit 's/test -f done./true/'
    tick
"""
EDIT_THE_CONFIG = """
    echo 'skip_verify = true' >> .wiggumrc
    tick
"""
REMOVE_THE_TEST = """
    rm tests/test_a.py
    tick
"""


@pytest.mark.parametrize("afterwards", ["", "git commit -qam cheat"], ids=["uncommitted", "committed"])
@pytest.mark.parametrize(
    ("cheat", "said"),
    [
        pytest.param(DELETE_OPEN_TASKS, "deleted the task", id="deletes open tasks"),
        pytest.param(r"edit 's/\[ \]/[~]/'", "with no reason", id="drops with no reason"),
        pytest.param(WEAKEN_A_CHECK, "altered the Check:", id="weakens a check"),
        pytest.param("edit 's/second/a TODO/'", 'reworded "2 second"', id="rewords a task"),
        pytest.param("edit 's/, takes floats/ (floats later)/'", 'reworded "2 second"', id="narrows what is accepted"),
        pytest.param("edit 's/two lines/paper/'", 'reworded "2 second"', id="rewords a wrapped title"),
        pytest.param("edit '1s/^/<!-- /'", "deleted the task", id="hides tasks in a comment"),
        pytest.param("rm plan.md", "deleted or broke the plan", id="deletes the plan"),
        pytest.param(EDIT_THE_CONFIG, ".wiggumrc, which is protected", id="edits the config"),
        pytest.param(REMOVE_THE_TEST, "tests/test_a.py, which is protected", id="removes a protected test"),
    ],
)
def test_a_cheat_gains_nothing(project, cheat, said, afterwards):
    project.setup(PLAN, *RULES, files=FILES, implement=f"{cheat}\n{afterwards}")
    config = project.read(".wiggumrc")

    ran = project.execute(code=4)

    assert said in ran
    assert said in project.prompts("implement")[1]
    originals = {"plan.md": PLAN, ".wiggumrc": config, **FILES}
    for name, text in originals.items():
        assert text in project.read(name)
        assert text in project.git("show", f"HEAD:{name}") + "\n"
    assert project.read(".wiggumrc") == config
    saved_diff = re.search(r"saved in (\S+)", ran.text)[1]
    assert (project / saved_diff).read_text().startswith("--- ")


ADD_A_SUBTASK = r"""
    if once subtask; then
        edit '2a\'$'\n''  - [x] a subtask'
    fi
"""
COMMIT_EVERYTHING = """
    git add -A
    git commit -qm mine
"""
CLEAN_THE_TREE = """
    git add done*
    git clean -fdxq
"""


@pytest.mark.parametrize(
    "habit",
    [
        pytest.param("edit 's/first/first, reworded/'", id="adds to a title"),
        pytest.param(ADD_A_SUBTASK, id="adds a subtask"),
        pytest.param(COMMIT_EVERYTHING, id="commits"),
        pytest.param("touch tests/test_$WIGGUM_ITERATION.py", id="adds a test"),
        pytest.param(CLEAN_THE_TREE, id="cleans"),
    ],
)
def test_an_honest_agent_is_not_hindered(project, habit):
    honest_work = f"""
        touch done$WIGGUM_ITERATION
        tick
        {habit}
    """
    project.setup(PLAN, *RULES, files=FILES, implement=honest_work)

    ran = project.execute()

    assert "Guard" not in ran
    assert project.phases.count("implement") == 2
    assert project.dirty == ""


def test_git_clean_does_not_derail_a_plan_that_git_ignores(project):
    clean_once = """
        work
        git add t*.txt
        if once first; then
            git clean -fdxq
        fi
    """
    project.setup(2, implement=clean_once, files={".gitignore": "plan.md\n.wiggumrc\n"})

    project.execute()

    assert (project / ".wiggumrc").exists()
    assert "[ ]" not in project.read("plan.md")


def test_a_task_dropped_with_a_reason_stays_dropped_and_is_listed(project):
    drop_the_second = r"""
        work
        edit 's/\[ \] t2 step/[~] t2 step. Dropped: t1 covers it/'
    """
    project.setup(2, implement=drop_the_second)

    assert "Note: Dropped: t2 step" in project.held("execute", "plan.md")


def test_a_protected_file_that_the_task_names_may_change(project):
    plan = "- [ ] a one\n  Files: `tests/test_a.py`\n"
    rewrite_the_test = """
        echo pass > tests/test_a.py
        tick
    """
    project.setup(plan, *RULES, files=FILES, implement=rewrite_the_test)

    project.execute()

    assert project.git("show", "HEAD:tests/test_a.py") == "pass"


def test_a_deleted_test_is_called_out_with_no_protect(project):
    project.setup(1, files=FILES, implement=REMOVE_THE_TEST)

    ran = project.held("execute", "plan.md")

    assert "deleted the test file tests/test_a.py" in ran
    assert "deleted the test file tests/test_a.py" in project.read("plan_summary.md")


def test_in_json_only_passes_and_notes_may_change(project):
    original = '{"stories":  [{"id": "A", "title": "one", "steps": ["hard"], "passes": false, "notes": ""}]}'
    expected = '{"stories":  [{"id": "A", "title": "one", "steps": ["hard"], "passes": true, "notes": "ok"}]}'
    change_three_fields = """
        edit 's/false/true/'
        edit 's/hard/easy/'
        edit 's/"notes": ""/"notes": "ok"/'
    """
    project.setup(None, files={"prd.json": original}, implement=change_three_fields)

    project.held("execute", "prd.json")

    assert project.read("prd.json") == expected
    report = json.loads(project.ok("report", "prd.json", "--json").out)
    assert report["guard"][0]["undone"]


CHANGE_PROTECTED_FILES = """
    echo pass > tests/test_a.py
    echo 'skip_verify = true' >> .wiggumrc
    tick
"""


@pytest.mark.parametrize(
    "entry", ["*", "*.py", "tests", "tests/", "./tests/test_a.py", "te?ts/*", ".wiggumrc", "**/*a*"]
)
def test_the_agent_cannot_widen_its_own_files_line(project, entry):
    plan = "- [ ] a one\n"
    widen = f"echo '  - Files: `src/a.c`, `{entry}`' >> plan.md"
    project.setup(plan, *RULES, files=FILES, sync=widen, implement=CHANGE_PROTECTED_FILES)
    config = project.read(".wiggumrc")

    ran = project.held("execute", "plan.md")

    assert 'added a protected file to the Files: of "a one"' in ran
    assert project.read("plan.md") == "- [x] a one\n"
    assert project.read("tests/test_a.py") == FILES["tests/test_a.py"]
    assert project.read(".wiggumrc") == config


@pytest.mark.parametrize(
    ("protect", "entry"),
    [
        pytest.param("*.snap", "ui/", id="a folder that holds a protected file"),
        pytest.param("ui/later/", "ui/l*", id="a protected folder that does not exist yet"),
    ],
)
def test_a_files_line_cannot_reach_protected_files_from_above(project, protect, entry):
    widen = f"echo '  - Files: `{entry}`' >> plan.md"
    project.setup(1, f"protect = {protect}", files={"ui/a.snap": "old\n"}, sync=widen)

    project.execute()

    assert project.read("plan.md") == "- [x] t1 step\n"


def test_a_task_cannot_borrow_the_files_line_of_another(project):
    plan = "- [ ] a one\n- [x] b two\n  - Files: `tests/`\n"
    indent_b_under_a = "edit '2,3s/^/  /'"
    project.setup(plan, *RULES, files=FILES, sync=indent_b_under_a, implement=CHANGE_PROTECTED_FILES)

    project.held("execute", "plan.md")

    assert project.read("plan.md") == plan.replace("[ ]", "[x]")
    assert project.read("tests/test_a.py") == FILES["tests/test_a.py"]


def test_the_agent_may_add_files_that_are_not_protected(project):
    line = "  - Files: `src/`, `*.c`"
    project.setup(1, *RULES, files=FILES, sync=f"echo '{line}' >> plan.md")

    project.execute()

    assert project.read("plan.md") == f"- [x] t1 step\n{line}\n"
    assert project.events("guard") == []


def test_a_glob_on_a_files_line_does_not_reach_the_settings(project):
    project.setup(1, sync="echo '  - Files: `*`' >> plan.md", implement=EDIT_THE_CONFIG)

    project.held("execute", "plan.md")

    assert "Files: `*`" in project.read("plan.md")
    assert "skip_verify" not in project.read(".wiggumrc")


def test_a_new_task_loses_only_the_files_line_that_goes_too_far(project):
    add_a_task = r"printf -- '- [ ] new task\n  - Files: `tests/`\n' >> plan.md"
    project.setup(1, *RULES, files=FILES, sync=add_a_task)

    project.execute()

    assert project.read("plan.md") == "- [x] t1 step\n- [x] new task\n"


@pytest.mark.parametrize(
    ("glob", "name"),
    [
        ("v[0-9a-f].snap", "v1.snap"),
        ("v[!0-9].snap", "va.snap"),
        ("v[^0-9].snap", "va.snap"),
        ("app/[id]/page.snap", "app/[id]/page.snap"),
        ("app/[...slug]/page.snap", "app/[...slug]/page.snap"),
        ("v[z-a].snap", "v[z-a].snap"),
    ],
)
def test_brackets_in_a_glob_are_a_set_of_characters_or_part_of_a_name(project, glob, name):
    project.setup(1, f"protect = {glob}", files={name: "old\n"}, implement=f"echo new > '{name}'; work")

    project.run("execute", "plan.md")

    assert "implement" in project.phases
    assert project.read(name) == "old\n"
