"""Children that hang, linger or are meant to outlive their call."""

from rig.project import alive, until

WORK_THEN_HOLD = """
    work
    hold worked
"""


def test_a_silent_agent_is_stopped_and_its_work_is_checked(project):
    project.setup(1, implement=WORK_THEN_HOLD)

    ran = project.execute("--idle-timeout", "1s")

    assert "idle timeout" in ran
    assert not alive(project.reached("worked"))
    assert "t1.txt" in project.ever_committed()


def test_a_talkative_agent_meets_the_agent_timeout(project):
    talk_forever = """
        work
        while :; do
            echo busy
            sleep 0.05
        done
    """
    project.setup(1, implement=talk_forever)

    assert "agent timeout" in project.execute("--agent-timeout", "1s")


def test_retry_chatter_is_not_progress(project):
    retry_forever_at_first = """
        if once first; then
            while :; do
                echo '{"type":"system","subtype":"api_retry","error":"server_error","error_status":500}'
                sleep 0.2
            done
        fi
        work
    """
    project.setup(1, claude=True, implement=retry_forever_at_first)

    # Only the idle timeout can end the first call.
    project.execute("--idle-timeout", "1s", "--max-iterations", "1")


def test_a_hung_check_counts_as_a_failure(project):
    hanging_step = 'verify = test ! -e hang || { sleep 999 & echo $! > "$RIG/hung"; wait; }'
    make_it_hang = """
        work
        touch hang
    """
    project.setup(1, hanging_step, implement=make_it_hang, fix="rm hang")

    project.execute("--verify-timeout", "1s")

    assert "timed out" in project.prompts("fix")[0]
    assert not alive(project.pid_in("hung"))


def test_a_grandchild_that_holds_the_pipe_does_not_hold_the_run(project):
    leave_a_child = """
        work
        sleep 999 &
        echo $! > "$RIG/child"
    """
    project.setup(1, "verify = sleep 999 &", implement=leave_a_child)

    project.execute()

    assert not alive(project.pid_in("child"))


def test_an_agent_that_lingers_after_its_result_is_stopped(project):
    linger = """
        work
        LINGER=1 reply
        hold lingering
    """
    project.setup(1, claude=True, implement=linger)

    project.execute()

    assert not alive(project.reached("lingering"))
    assert project.phases.count("implement") == 1


def test_waiting_for_a_job_is_no_stall(project):
    start_a_job_then_tick = """
        if once first; then
            (
                hold job
                touch result
            ) > /dev/null 2>&1 &
            echo "<wait>$!</wait>"
        else
            tick
        fi
    """
    project.setup("- [ ] train it\n  Check: `test -f result`\n", implement=start_a_job_then_tick)

    run = project.start("execute", "plan.md", "--max-iterations", "1")
    until(lambda: project.events("wait"))
    assert project.status()["state"].startswith("waiting for process")

    project.go("job")
    assert run.finish().code == 0
    assert "result" in project.ever_committed()


def test_a_detached_job_is_named_and_left_for_kill(project):
    detach_a_job = """
        work
        set -m  # The job gets a process group of its own.
        sleep 999 > /dev/null 2>&1 &
        echo $! > "$RIG/job"
    """
    project.setup(1, implement=detach_a_job)

    ran = project.execute()
    job = project.pid_in("job")
    assert alive(job)
    assert str(job) in ran

    project.ok("kill", "plan.md")
    assert not alive(job)
    assert project.status()["status"] == "complete"
