"""The verbs that read the record agree with it, and with each other."""

import json
import shlex

import pytest

PARTS = "- [ ] 1.1 Write part 1\n- [ ] 2.1 Write part 2 of 7\n"
WRITE = 'echo mine > "part-${WIGGUM_TASK%% *}"; tick'
TO_A_FOLDER = "rm conf; mkdir -p conf/more; echo a > conf/main; echo b > conf/more/b; tick"


def test_a_reworded_task_keeps_its_concern_for_report_show_and_accept(project):
    project.setup("- [ ] 1.1 Write the parser\n", implement="work; echo '<caveat>Leap years are wrong</caveat>'")
    project.held("execute", "plan.md")
    project.write("plan.md", project.read("plan.md").replace("the parser", "the date parser"))

    [need] = json.loads(project.ok("report", "--json").out)["needs_you"]
    assert f"If that is fine: {need['command']}" in project.ok("show", "1.1").out
    project.ok(*shlex.split(need["command"])[1:])

    assert project.status()["concerns"] == []


def test_show_gives_a_task_no_question_of_its_namesakes(project):
    plan = "## API\n\n- [ ] Write tests\n\n## UI\n\n- [ ] Write tests\n"
    project.setup(plan, implement="if once first; then work; else echo '<blocked>Which browser?</blocked>'; fi")
    project.execute(code=4)

    assert "Question:" not in project.ok("show", "1").out
    assert "Question:" in project.ok("show", "2").out


def test_an_unknown_id_or_position_names_no_other_task(project):
    project.setup(PARTS, implement=WRITE)
    project.execute()

    for verb in ("undo", "show"):
        for name in ("1.2", "1.2 Write part", "7"):
            assert "has no task" in project.run(verb, name).error
    assert (project / "part-2.1").exists()
    assert project.ok("show", "2.1 Write part").out == project.ok("show", "part 2 of").out


def pull_in_the_second_task(project, theirs, then=""):
    pull = f"git add .; git commit -qm Mine; git pull -q --no-rebase --no-edit {project.base / 'up'}"
    script = f"{WRITE}; if [[ $WIGGUM_TASK == 2* ]]; then {pull}; {then} fi"
    project.setup(PARTS, implement=script)
    project.git("clone", "--quiet", ".", "../up")
    project.write(f"../up/{theirs}", "Ann's\n")
    project.git("-C", "../up", "add", ".")
    project.git("-C", "../up", "commit", "--quiet", "--message", "Ann")
    project.execute()
    assert len(project.git("log", "--merges", "--format=%H").split()) == 1


def test_what_the_agent_pulled_is_no_part_of_its_task(project):
    pull_in_the_second_task(project, "anns.txt")

    assert "a/anns.txt" not in project.ok("show", "2.1").out
    project.ok("undo", "2.1")

    assert project.git("ls-files", "anns.txt", "part-*").split() == ["anns.txt", "part-1.1"]


def test_undo_refuses_a_task_that_settled_a_conflict_with_what_it_pulled(project):
    pull_in_the_second_task(project, "part-1.1", then="echo both > part-1.1; git commit -qam Merge;")
    head = project.git("rev-parse", "HEAD")

    assert "settles a conflict" in project.run("undo", "2.1").error

    assert (project.git("rev-parse", "HEAD"), project.dirty) == (head, "")


def test_a_task_that_made_a_folder_of_a_file_is_undone(project):
    project.setup(1, files={"conf": "old\n"}, implement=TO_A_FOLDER)
    project.execute()

    project.ok("undo", "1")

    assert (project.read("conf"), project.dirty) == ("old\n", "")


@pytest.mark.parametrize("name", ["conf/more/mine.secret", "conf/mine", "conf/main"])
def test_but_not_over_a_file_of_the_users_in_that_folder(project, name):
    project.setup(1, files={"conf": "old\n", ".gitignore": "*.secret\n"}, implement=TO_A_FOLDER)
    project.execute()
    project.write(name, "mine")

    assert "in the way" in project.run("undo", "1").error

    assert project.read(name) == "mine"


def test_the_body_of_a_pull_request_has_the_users_answer(project):
    script = "if once asked; then echo '<blocked>A wrapper cannot work.</blocked>'; else work; fi"
    project.setup("- [ ] 1.1 Write a wrapper\n", implement=script)
    project.execute(code=4)
    project.ok("note", "No wrapper. Ask @ann about <b>")
    project.execute()

    assert "the agent was told: No wrapper. Ask @\u200bann about \\<b\\>" in project.ok("report", "--markdown").out


def test_a_providers_error_is_no_question(project):
    project.setup(1, claude=True, implement="fail unknown 'API Error: something new'")
    project.execute(code=4)

    [need] = json.loads(project.ok("report", "--json").out)["needs_you"]

    assert need["kind"] == "stalled"
    assert "API Error: something new" in need["what"]
