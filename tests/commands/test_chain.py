import re
import time

from rig.project import until

PLANS = {f"{name}.md": f"- [ ] {name} step\n" for name in "abc"}
HOLDS_AT = "[[ $WIGGUM_TASK == {}* ]] && once a && hold a; work"


def test_a_chain_stops_at_the_first_plan_that_fails(project):
    ran = project.setup(None, files=PLANS, implement="[[ $WIGGUM_TASK == b* ]] || work").run("chain", *PLANS)
    assert ran.code == 5 and not (project / "c.txt").exists()
    assert "=== Chain plan 1 of 3 complete: a.md ===" in ran
    assert "=== Chain plan 2 of 3 FAILED: b.md -- stopping chain ===" in ran


def test_a_killed_chain_skips_its_complete_plans_on_a_rerun(project):
    project.setup(None, files=PLANS, implement=HOLDS_AT.format("b")).ok("chain", *PLANS, "--background")
    project.reached("a")
    assert re.findall(r"(?m)^(\S+) +\d+ +running", project.ok("top").out) == ["b.md"]
    project.ok("kill")
    before = len(project.calls)
    assert "=== WIGGUM CHAIN COMPLETE: 3 plan(s) ===" in project.ok("chain", *PLANS)
    assert not any("a.md" in prompt for prompt in project.prompts()[before:])


def test_a_queue_is_read_again_after_each_plan(project):
    project.setup(None, files=PLANS, implement=r"work; printf 'a.md\r\nb.md # next\r\n' >> ../queue")
    project.write("../queue", "\ufeff# tonight\r\n\r\na.md\r\n")
    assert "COMPLETE: 2 plan(s)" in project.ok("chain", "--queue", "../queue")
    project.write("../queue", "missing.md\nc.md\n")
    assert project.run("chain", "--queue", "../queue").code == 5 and not (project / "c.txt").exists()


def test_watch_follows_a_chain_and_waits_for_a_plans_turn(project):
    project.setup(None, files=PLANS, implement=HOLDS_AT.format("a")).ok("chain", *PLANS, "-b")
    project.reached("a")
    whole, last = project.start("watch", "--chain"), project.start("watch", "c.md")
    until(lambda: "now on: a.md" in whole.text and "Waiting for c.md" in last.text)
    project.go("a")
    ran = whole.finish()
    assert ran.code == 0 and re.findall(r"now on: (\S+)", ran.text) == list(PLANS)
    assert last.finish().code == 0 and "\nStatus: complete\n" in project.read("b.out")


def test_watching_a_chain_that_breaks_between_plans_does_not_exit_0(project):
    project.setup(None, files={**PLANS, "q": "a.md\nmissing.md\n"}, implement=HOLDS_AT.format("a"))
    project.ok("chain", "--queue", "q", "-b")
    project.reached("a")
    watch = project.start("watch", "--chain", "--here")
    until(lambda: "now on" in watch.text)
    project.go("a")
    assert watch.finish().code == 4


def test_a_budget_covers_the_whole_chain(project):
    assert project.setup(None, files=PLANS, claude=True).run("chain", *PLANS, "--max-cost", "1").code == 5
    assert len(project.calls) == 4


def test_a_chain_in_a_worktree_shares_one_branch(project):
    project.setup(None, files=PLANS).ok("chain", *PLANS, "--worktree")
    assert {"a step", "b step", "c step"} <= set(project.subjects("wiggum/a")) and project.subjects() == ["Start"]
    before = project.calls
    project.ok("chain", *PLANS, "--worktree")
    assert project.calls == before


def test_a_chain_is_found_by_a_plan_that_it_has_passed(project):
    project.setup(None, files=PLANS, implement=HOLDS_AT.format("b")).ok("execute", "a.md")
    hint = re.search(r"wiggum kill (\d+)", project.ok("chain", *PLANS, "-b").err)
    project.reached("a")
    assert project.run("watch", "--chain", "a.md", "--timeout", "0.1").code == 6
    assert hint[0] in project.run("kill", "a.md").error
    project.ok("kill", hint[1])
    assert project.status("b.md")["status"] == "killed"


def test_a_pause_and_a_note_carry_over_to_the_next_plan(project):
    run = project.setup(None, files=PLANS, summary="once a && hold a").start("chain", "a.md", "b.md")
    project.reached("a")
    project.ok("pause")
    project.ok("note", "late word")
    project.go("a")
    until(lambda: project.status("b.md")["state"] == "paused")
    assert len(project.calls) == 3
    project.ok("resume")
    assert run.finish().code == 0 and "late word" in project.prompts("implement")[1]


def test_a_chain_that_breaks_between_plans_notifies(project):
    project.setup(None, 'notify = cat >> "$RIG/heard"', files={**PLANS, "q": "a.md\nnope.md\n"}).run(
        "chain", "--queue", "q"
    )
    assert "file not found: nope.md" in (project.rig / "heard").read_text()


def test_a_scheduled_chain(project):
    project.setup(None, files=PLANS).ok("chain", "a.md", "b.md", "--at", f"@{int(time.time()) + 3}")
    project.ok("watch", "b.md")
    assert project.events("start", "a.md")[0]["t"] >= project.events("scheduled", "a.md")[0]["at"]
