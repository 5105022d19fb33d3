"""The checks are the project's, from whatever folder wiggum was started."""

import pytest

RED = ("verify = false", "max_validation_retries = 0")


def test_a_run_from_a_subfolder_works_where_the_settings_are(project):
    project.setup(1, "verify = test -d pkg", files={"pkg/api/notes.md": "Notes"})

    project.ok("execute", "../../plan.md", "notes.md", "--update-docs", "guide.md", cwd=project / "pkg/api")

    assert (project / "t1.txt").exists()
    assert "- pkg/api/notes.md" in project.prompts("implement")[0]
    assert "- pkg/api/guide.md" in project.prompts("docs")[0]


@pytest.mark.parametrize(("command", "code"), [(["execute", "../plan.md"], 4), (["check"], 3), (["prove"], 3)])
def test_the_settings_at_home_do_not_stand_in_for_the_projects(project, command, code):
    project.setup(1, *RED, files={"pkg/a": ""})
    (project.home / ".wiggumrc").write_text("verify = true\n")

    assert project.run(*command, cwd=project / "pkg").code == code


def test_the_search_stops_at_the_root_of_the_repository(project):
    project.setup(None, "verify = false")
    project.shell("git init -q inner")

    assert "nothing to check" in project.ok("check", cwd=project / "inner")


def test_a_loop_from_a_subfolder_is_held_to_the_projects_checks(project):
    project.setup(None, *RED, files={"pkg/a": ""}, loop="touch made; echo '<promise>COMPLETE</promise>'")

    assert project.run("ralph", "Work.", "--max-iterations", "1", cwd=project / "pkg").code == 4
    assert (project / "made").exists()


def test_a_chain_runs_each_plan_in_its_own_repository(make_project):
    first = make_project("first").setup(1, "verify = true")
    second = make_project("second").setup(1, "verify = test -f only-here", files={"only-here": ""})
    third = make_project("third").setup(1, *RED)

    assert first.run("chain", "plan.md", "../second/plan.md", "../third/plan.md").code == 5

    assert "t1 step" in first.subjects()
    assert "t1 step" in second.subjects()
    assert second.status()["status"] == "complete"
    assert "[x]" not in third.read("plan.md")


def test_one_budget_covers_the_repositories_of_a_chain(make_project):
    first = make_project("first")
    first.agent(claude=True)
    first.config("agent = claude", "max_cost = 0.60")
    first.write("plan.md", "- [ ] t1 step\n")
    first.commit()
    second = make_project("second")
    second.config("agent = claude", "max_cost = 100")
    second.write("plan.md", "- [ ] t1 step\n")
    second.commit()

    ran = first.run("chain", "plan.md", "../second/plan.md")

    assert "the cost budget of $0.6 is spent" in ran
    assert "[ ]" in second.read("plan.md")


def test_a_plan_in_a_repository_with_no_settings_runs_here(make_project):
    here = make_project("here").setup(None)
    notes = make_project("notes")
    notes.write("plan.md", "- [ ] t1 step\n")

    here.ok("execute", "../notes/plan.md")

    assert here.subjects() == ["Start", "t1 step"]
