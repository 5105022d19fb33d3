"""Several runs in one checkout."""

from rig.project import until


def test_runs_in_one_checkout_take_turns_and_commit_only_their_own(project):
    work_and_note_any_overlap = """
        if ! mkdir "$RIG/busy"; then
            touch "$RIG/overlap"
        fi
        work
        if once first; then
            hold working
        fi
        rmdir "$RIG/busy"
    """
    project.setup(2, implement=work_and_note_any_overlap, files={"other.md": "- [ ] u1 step\n- [ ] u2 step\n"})

    first = project.start("execute", "plan.md")
    project.reached("working")
    second = project.start("execute", "other.md")
    until(lambda: "Waiting for its turn" in second.text)
    project.go("working")

    assert first.finish().code == 0
    assert second.finish().code == 0
    assert not (project.rig / "overlap").exists()
    plan_of = {"t1.txt": "plan.md", "t2.txt": "plan.md", "u1.txt": "other.md", "u2.txt": "other.md"}
    for work, plan in plan_of.items():
        committed_together = project.git("log", "--format=", "--name-only", "--full-diff", "--", work).split()
        assert committed_together == [plan, work]


def test_a_second_run_says_as_it_starts_that_it_will_take_turns(project):
    project.setup(1, implement="hold working\nwork", files={"b.md": "- [ ] b step\n", "c.md": "- [ ] c step\n"})
    assert "take turns" not in project.ok("execute", "plan.md", "--background")

    assert "take turns" not in project.ok("execute", "b.md", "--background", "--worktree")
    second = project.ok("execute", "c.md", "--background")

    assert "take turns with plan.md, in the same checkout. With --worktree, they run at once." in second
    project.go("working")  # An agent that is only just starting would escape the clean-up, and hold for ever.


def test_a_run_that_an_agent_starts_shares_its_parents_turn(project):
    delegate_the_first_task = """
        if [[ $WIGGUM_TASK == t1* ]]; then
            wiggum execute sub.md && tick
        else
            work
        fi
    """
    project.setup(1, implement=delegate_the_first_task, files={"sub.md": "- [ ] s1 step\n"})

    project.execute()

    assert "s1 step" in project.subjects()
    assert project.dirty == ""
