"""On a disk that ignores case, a plan is one plan however it is typed."""

from rig import mac
from rig.scripts import HOLD_THEN_WORK

PLAN = "- [ ] a one\n- [ ] b two\n"


def journals(project):
    return list(project.path.glob(".git/wiggum/runs/*/journal.jsonl"))


def test_two_spellings_share_one_journal_and_one_lock(project):
    mac.imitate(project).setup(None, implement=HOLD_THEN_WORK, files={"docs/plan.md": PLAN})
    run = project.start("execute", "Docs/PLAN.md")
    project.reached("working")

    assert "already active for docs/plan.md" in project.run("execute", "docs/plan.md").error
    assert project.status("DOCS/plan.md")["pid"] == run.pid

    project.go("working")
    assert run.finish().code == 0
    assert len(journals(project)) == 1
    assert "[ ]" not in project.git("show", "HEAD:docs/plan.md")
    assert project.dirty == ""


def test_two_spellings_of_a_loops_name_are_one_loop(project):
    mac.imitate(project).setup(None, loop="hold working")
    pid = project.launch("loop", "start", "job", "--background", stdin=PLAN)
    project.reached("working")

    assert project.status("JOB")["pid"] == pid
    assert "already active" in project.run("loop", "resume", "Job").error


def test_a_journal_that_was_stored_under_the_typed_spelling_still_opens(project):
    project.setup(None, files={"Docs/Plan.md": PLAN, "other/plan.md": PLAN})
    project.run("execute", "Docs/Plan.md", "--max-iterations", "1")
    (stored,) = journals(project)
    project.shell("git mv Docs docs; git mv docs/Plan.md docs/plan.md; git commit -qm Respell")
    mac.imitate(project)

    assert project.status("other/plan.md")["state"] == "not started"
    assert project.status("docs/plan.md")["status"] == "incomplete"
    project.ok("execute", "docs/plan.md")

    assert project.status("Docs/Plan.md")["status"] == "complete"
    assert journals(project) == [stored]


def test_where_case_matters_two_spellings_are_two_plans(project):
    project.setup(None, files={"docs/plan.md": PLAN, "DOCS/plan.md": PLAN})

    project.ok("execute", "docs/plan.md")

    assert project.status("DOCS/plan.md")["state"] == "not started"
