import re
import time

from rig.project import until

PLANS = {"a.md": "- [ ] a step\n", "b.md": "- [ ] b step\n", "c.md": "- [ ] c step\n"}


def hold_in_plan(name):
    """A script whose first call for this plan's task waits for the test."""
    return f"""
        if [[ $WIGGUM_TASK == {name}* ]] && once first; then
            hold working
        fi
        work
    """


def test_a_chain_stops_at_the_first_plan_that_fails(project):
    neglect_b = """
        if [[ $WIGGUM_TASK != b* ]]; then
            work
        fi
    """
    project.setup(None, files=PLANS, implement=neglect_b)

    ran = project.run("chain", *PLANS)

    assert ran.code == 5
    assert not (project / "c.txt").exists()
    assert "=== Chain plan 1 of 3 complete: a.md ===" in ran
    assert "=== Chain plan 2 of 3 FAILED: b.md -- stopping chain ===" in ran


def test_a_killed_chain_skips_its_complete_plans_on_a_rerun(project):
    project.setup(None, files=PLANS, implement=hold_in_plan("b"))
    project.ok("chain", *PLANS, "--background")
    project.reached("working")
    running = re.findall(r"(?m)^(\S+) +\d+ +running", project.ok("top").out)
    assert running == ["b.md"]
    project.ok("kill")
    calls_before = len(project.calls)

    ran = project.ok("chain", *PLANS)

    assert "=== WIGGUM CHAIN COMPLETE: 3 plan(s) ===" in ran
    for prompt in project.prompts()[calls_before:]:
        assert "a.md" not in prompt


def test_a_queue_is_read_again_after_each_plan(project):
    work_and_queue_more = r"""
        work
        printf 'a.md\r\nb.md # next\r\n' >> ../queue
    """
    project.setup(None, files=PLANS, implement=work_and_queue_more)
    project.write("../queue", "\ufeff# tonight\r\n\r\na.md\r\n")

    assert "COMPLETE: 2 plan(s)" in project.ok("chain", "--queue", "../queue")

    # A plan that is missing stops the queue.
    project.write("../queue", "missing.md\nc.md\n")
    assert project.run("chain", "--queue", "../queue").code == 5
    assert not (project / "c.txt").exists()


def test_watch_follows_a_chain_and_waits_for_a_plans_turn(project):
    project.setup(None, files=PLANS, implement=hold_in_plan("a"))
    project.ok("chain", *PLANS, "-b")
    project.reached("working")

    watch_chain = project.start("watch", "--chain")
    watch_last_plan = project.start("watch", "c.md")
    until(lambda: "now on: a.md" in watch_chain.text)
    until(lambda: "Waiting for c.md" in watch_last_plan.text)
    project.go("working")

    ran = watch_chain.finish()
    assert ran.code == 0
    assert re.findall(r"now on: (\S+)", ran.text) == ["a.md", "b.md", "c.md"]
    assert watch_last_plan.finish().code == 0
    assert "\nStatus: complete\n" in project.read("b.out")


def test_watching_a_chain_that_breaks_between_plans_does_not_exit_0(project):
    project.setup(None, files={**PLANS, "q": "a.md\nmissing.md\n"}, implement=hold_in_plan("a"))
    project.ok("chain", "--queue", "q", "-b")
    project.reached("working")

    watch = project.start("watch", "--chain", "--here")
    until(lambda: "now on" in watch.text)
    project.go("working")

    assert watch.finish().code == 4


def test_a_budget_covers_the_whole_chain(project):
    project.setup(None, files=PLANS, claude=True)

    ran = project.run("chain", *PLANS, "--max-cost", "1")

    assert ran.code == 5
    assert len(project.calls) == 4  # Each costs $0.25, and the first plan takes three.


def test_a_chain_in_a_worktree_shares_one_branch(project):
    project.setup(None, files=PLANS)

    project.ok("chain", *PLANS, "--worktree")
    assert {"a step", "b step", "c step"} <= set(project.subjects("wiggum/a"))
    assert project.subjects() == ["Start"]

    calls_before = project.calls
    project.ok("chain", *PLANS, "--worktree")
    assert project.calls == calls_before


def test_a_chain_is_found_by_a_plan_that_it_has_passed(project):
    project.setup(None, files=PLANS, implement=hold_in_plan("b"))
    project.ok("execute", "a.md")
    launched = project.ok("chain", *PLANS, "-b")
    pid = re.search(r"wiggum kill (\d+)", launched.err)[1]
    project.reached("working")

    assert project.run("watch", "--chain", "a.md", "--timeout", "0.1").code == 6
    assert f"wiggum kill {pid}" in project.run("kill", "a.md").error

    project.ok("kill", pid)
    assert project.status("b.md")["status"] == "killed"


def test_a_pause_and_a_note_carry_over_to_the_next_plan(project):
    hold_the_first_summary = """
        if once first; then
            hold summary
        fi
    """
    project.setup(None, files=PLANS, summary=hold_the_first_summary)
    run = project.start("chain", "a.md", "b.md")
    project.reached("summary")

    project.ok("pause")
    project.ok("note", "late word")
    project.go("summary")
    until(lambda: project.status("b.md")["state"] == "paused")
    assert len(project.calls) == 3  # all for a.md

    project.ok("resume")
    assert run.finish().code == 0
    assert "late word" in project.prompts("implement")[1]


def test_a_chain_that_breaks_between_plans_notifies(project):
    project.setup(None, 'notify = cat >> "$RIG/heard"', files={**PLANS, "q": "a.md\nnope.md\n"})

    project.run("chain", "--queue", "q")

    assert "file not found: nope.md" in (project.rig / "heard").read_text()


def test_a_scheduled_chain_starts_no_earlier_than_its_time(project):
    project.setup(None, files=PLANS)
    soon = int(time.time()) + 3

    project.ok("chain", "a.md", "b.md", "--at", f"@{soon}")
    project.ok("watch", "b.md")

    scheduled_for = project.events("scheduled", "a.md")[0]["at"]
    started_at = project.events("start", "a.md")[0]["t"]
    assert started_at >= scheduled_for
