"""note, pause and resume."""

import re

from rig.project import until
from rig.scripts import HOLD_THEN_WORK, limit_then_work


def test_a_note_sent_during_a_call_reaches_the_next_prompt_once(project):
    project.setup(3, implement=HOLD_THEN_WORK)
    run = project.start("execute", "plan.md")
    project.reached("working")

    project.ok("note", "use {{plan}} $(here)")
    project.ok("note", "plan.md", "and this")
    project.go("working")

    assert run.finish().code == 0
    notes = "use {{plan}} $(here)\n\nand this"
    first, second, third = project.prompts("implement")
    assert notes not in first
    assert notes in second
    assert notes not in third


def test_pause_holds_after_the_task_and_the_user_may_edit_anything(project):
    project.setup(3, implement=HOLD_THEN_WORK)
    run = project.start("execute", "plan.md")
    project.reached("working")
    project.ok("pause")
    project.go("working")
    until(lambda: project.status()["state"] == "paused")

    project.write("plan.md", project.read("plan.md").replace("- [ ] t2 step\n", ""))
    project.write("mine", "x")
    project.ok("resume")

    ran = run.finish()
    assert ran.code == 0
    assert "Guard" not in ran
    assert not (project / "t2.txt").exists()
    assert project.dirty == "?? mine"


def test_a_limit_wait_shows_and_resume_cuts_it_short(project):
    project.setup(1, claude=True, implement=limit_then_work(3600))
    run = project.start("execute", "plan.md")

    until(lambda: project.events("wait"))
    assert re.search(r"State: waiting for usage limit until \d\d:\d\d", project.ok("status").out)

    project.ok("resume")
    assert run.finish().code == 0
