"""Several runs in one project."""

from rig.project import until

TWO_PLANS = {"other.md": "- [ ] u1 step\n- [ ] u2 step\n"}
HOLD_THE_FIRST = "work; if once first; then hold working; fi"


def assert_each_committed_only_its_own(project):
    plan_of = {"t1.txt": "plan.md", "t2.txt": "plan.md", "u1.txt": "other.md", "u2.txt": "other.md"}
    for work, plan in plan_of.items():
        committed_together = project.git("log", "--format=", "--name-only", "--full-diff", "--", work).split()
        assert committed_together == [plan, work]
    assert project.git("rev-list", "--merges", "HEAD") == ""
    assert project.dirty == ""


def test_runs_in_one_project_work_at_once(project):
    project.setup(2, implement=HOLD_THE_FIRST, files=TWO_PLANS)
    first = project.start("execute", "plan.md")
    project.reached("working")

    project.ok("execute", "other.md")
    project.go("working")

    assert first.finish().code == 0
    assert_each_committed_only_its_own(project)


def test_others_wait_for_a_run_that_works_in_place(project):
    project.setup(2, implement=HOLD_THE_FIRST, files=TWO_PLANS)
    first = project.start("execute", "plan.md", "--in-place")
    project.reached("working")

    second = project.start("execute", "other.md")
    until(lambda: "Waiting for its turn" in second.text)
    project.go("working")

    assert (first.finish().code, second.finish().code) == (0, 0)
    assert_each_committed_only_its_own(project)


def test_the_work_of_a_run_that_an_agent_starts_is_that_tasks_work(project):
    delegate_the_first_task = """
        if [[ $WIGGUM_TASK == t1* ]]; then
            wiggum execute sub.md && tick
        else
            work
        fi
    """
    project.setup(1, implement=delegate_the_first_task, files={"sub.md": "- [ ] s1 step\n"})

    project.execute()

    message = project.git("log", "--format=%B", "s1.txt")
    assert message.startswith("t1 step\n")
    assert "- s1 step\n" in message
    assert "[x] s1" in project.git("show", "HEAD:sub.md")
