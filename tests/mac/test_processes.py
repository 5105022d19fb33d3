"""A run's processes are found though `ps -E` hides the environment of every shell."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from rig import mac
from rig.project import alive, until
from rig.scripts import HOLD_THEN_WORK

# As the agent CLIs run a tool: in a shell with a session of its own, which ends and leaves the job.
DETACH_IN_A_TOOL = """setsid --wait bash -c '{before}; sleep 999 >/dev/null 2>&1 & echo $! >"$RIG/job"'"""
DETACH = """
    set -m  # The job gets a process group of its own.
    sleep 999 >/dev/null 2>&1 &
    echo $! >"$RIG/job"
"""


@pytest.fixture
def project(project):
    return mac.imitate(project)


@pytest.fixture
def strangers():
    """Starts processes that are no run's, each in a session of its own."""
    started = []

    def start():
        started.append(subprocess.Popen(["sleep", "999"], start_new_session=True))
        return started[-1].pid

    yield start
    for process in started:
        process.kill()
        process.wait()


def process_list(project):
    return Path(project.place().home, "processes.json")


def is_listed(project, pid):
    return pid in [entry[0] for entry in json.loads(process_list(project).read_text())]


def test_kill_stops_a_detached_shell_job(project):
    project.setup(1, implement=f"work; {DETACH}")

    ran = project.execute()
    job = project.pid_in("job")
    assert f"still running (pid {job})" in ran

    project.ok("kill", "plan.md")
    assert not alive(job)


def test_kill_stops_the_job_of_a_tool_that_has_ended(project):
    wait_to_be_seen = 'echo $$ >"$RIG/tool"; until [[ -e $RIG/seen.go ]]; do sleep 0.02; done'
    project.setup(1, implement=DETACH_IN_A_TOOL.format(before=wait_to_be_seen) + "; hold working")
    project.launch("execute", "plan.md", "-b")
    tool = project.pid_in("tool")
    until(lambda: is_listed(project, tool))
    project.go("seen")
    project.reached("working")

    project.ok("kill")

    assert not alive(project.pid_in("job"))


def test_a_job_that_was_never_seen_is_known_by_the_agents_word(project):
    start_and_wait = DETACH_IN_A_TOOL.format(before=":") + '; echo "<wait>$(cat "$RIG/job")</wait>"'
    project.setup(1, implement=start_and_wait)
    run = project.start("execute", "plan.md")
    until(lambda: project.events("wait"))
    run.finish(signal.SIGKILL)
    job = project.pid_in("job")

    project.agent("work")
    assert f"still running (pid {job})" in project.execute()

    project.ok("kill", "plan.md")
    assert not alive(job)


def test_the_agents_word_does_not_make_a_strangers_process_a_job(project, strangers):
    project.setup(1, implement='hold working; echo "<wait>$(cat "$RIG/stranger")</wait>"')
    project.launch("execute", "plan.md", "-b")
    project.reached("working")
    stranger = strangers()
    (project.rig / "stranger").write_text(str(stranger))
    project.go("working")
    until(lambda: project.events("wait") or project.events("end"))

    project.ok("kill", "plan.md")

    assert alive(stranger)


def test_a_rerun_stops_an_orphaned_shell_agent_with_what_it_has_since_started(project):
    project.setup(1, implement=f"if once first; then hold working; ({DETACH}); hold orphaned; fi; work")
    run = project.start("execute", "plan.md")
    orphan = project.reached("working")
    run.finish(signal.SIGKILL)
    project.go("working")
    project.reached("orphaned")

    project.execute()

    assert not alive(orphan)
    assert not alive(project.pid_in("job"))


def test_a_listed_pid_that_is_now_anothers_is_left_alone(project, strangers):
    project.setup(1, implement=f"work; {DETACH}")
    project.execute()
    stranger = strangers()
    ((job, birth, mark),) = json.loads(process_list(project).read_text())
    process_list(project).write_text(json.dumps([[job, birth, mark], [stranger, "Sun Jan 3 01:07:00 2021", mark]]))

    project.ok("kill", "plan.md")

    assert not alive(job)
    assert alive(stranger)


def test_a_foreign_ps_on_the_path_is_passed_over(make_project):
    project = make_project("plain")
    project.env["WIGGUM_PROCESS_READER"] = "ps"
    project.program("ps", "echo 'ps: rss: requires entitlement' >&2; exit 1")
    project.setup(1, implement=HOLD_THEN_WORK)
    run = project.launch("execute", "plan.md", "-b")
    agent = project.reached("working")

    project.ok("kill", "plan.md")

    assert not alive(run)
    assert not alive(agent)
