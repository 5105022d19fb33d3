from rig.scripts import HOLD_THEN_WORK


def test_watch_refuses_a_plan_that_never_ran(project):
    project.setup(1)

    assert "nothing to watch" in project.run("watch", "plan.md").error


def test_watch_gives_heartbeats_until_its_timeout_and_kills_only_if_asked(project):
    project.setup(1, implement=HOLD_THEN_WORK)
    project.launch("execute", "plan.md", "-b")
    project.reached("working")

    ran = project.run("watch", "--timeout", "0.6", "--heartbeat", "0.2", "--tail", "0", "--poll-interval", "5")
    assert ran.code == 6
    assert ran.out == ""
    assert "0/1 tasks done, on: t1 step, no new output" in ran.err

    ran = project.run("watch", "--timeout", "0.1", "--kill-on-timeout", "--tail", "1")
    assert ran.code == 4
    assert ran.out == "Task: t1 step\n"
    assert "Status: killed (timeout)" in ran


def test_an_old_verdict_does_not_cover_new_tasks(project):
    project.setup(1)
    project.execute()
    project.ok("watch", "plan.md")

    project.write("plan.md", project.read("plan.md") + "- [ ] new\n")

    assert project.run("watch", "plan.md").code == 1


def test_nor_does_a_verdict_of_the_bash_tool(project):
    project.setup("- [x] old\n")
    project.write("plan.out", "Status: complete\n")
    project.ok("watch", "plan.md")
    assert project.status()["state"] == "finished: complete"

    project.write("plan.md", "- [x] old\n- [ ] new\n")

    assert "nothing to watch" in project.run("watch", "plan.md").error
    assert "plan changed since" in project.ok("status", "plan.md")
    assert "plan changed since" in project.ok("top", "plan.md")


def test_watch_names_the_workers_of_a_parallel_run(project):
    plan = "- [ ] t1 step\n  Depends on: none\n- [ ] t2 step\n  Depends on: none\n"
    project.setup(plan, implement='hold "${WIGGUM_TASK%% *}"')
    project.launch("execute", "plan.md", "-b", "-j", "2")
    project.reached("t1")
    project.reached("t2")

    ran = project.run("watch", "--timeout", "0.1", "--kill-on-timeout")

    assert "[w2] Task: t2 step" in ran.out
    assert "task: [w1] t1 step | [w2] t2 step" in ran.err
