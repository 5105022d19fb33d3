import shutil
import signal

from rig.project import alive, until
from rig.scripts import HOLD_THEN_WORK


def test_kill_leaves_no_descendant(project):
    start_a_child_that_ignores_term = """
        set -m  # The child gets a process group of its own.
        (
            trap "" TERM
            hold deaf
        ) &
        hold working
    """
    project.setup(1, implement=start_a_child_that_ignores_term)
    run = project.launch("execute", "plan.md", "-b")
    agent = project.reached("working")
    child = project.reached("deaf")
    watch = project.start("watch", "plan.md")
    until(lambda: "Watching" in watch.text)

    project.ok("kill")

    assert not alive(run)
    assert not alive(agent)
    assert not alive(child)
    assert "State: finished: killed" in project.ok("status", "plan.md")
    assert watch.finish().code == 4
    assert "nothing to kill" in project.run("kill", "plan.md").error


def test_kill_stops_the_orphans_of_a_run_that_died(project):
    project.setup(1, implement=HOLD_THEN_WORK)
    run = project.start("execute", "plan.md")
    orphan = project.reached("working")
    run.finish(signal.SIGKILL)
    assert project.run("watch", "plan.md").code == 4

    project.ok("kill", "plan.md")

    assert not alive(orphan)
    project.execute()


def test_a_run_can_be_killed_after_its_project_is_deleted(project):
    project.setup(1, implement=HOLD_THEN_WORK)
    pid = project.launch("execute", "plan.md", "-b")
    agent = project.reached("working")

    shutil.rmtree(project.path)
    assert "1 run active" in project.ok("top", cwd=project.home)

    project.ok("kill", pid, cwd=project.home)
    assert not alive(pid)
    assert not alive(agent)
