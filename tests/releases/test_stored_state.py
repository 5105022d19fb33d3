"""What a release stored is read, and finished, by the current code."""

import json
import signal

import pytest

from rig import calculator
from rig.project import alive
from rig.releases import RELEASES, unpack, using

PROMISE = "reply '<promise>COMPLETE</promise>'"
TASK_FILE = "# Task\n\n- [ ] a one\n\n## Final Verification\n\n- Command: `test -f proof`\n"


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    return unpack(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module", params=RELEASES[1:])
def grading_release(request, tmp_path_factory):
    """The first release made no swaps, and raised no concerns."""
    return unpack(request.param, tmp_path_factory.mktemp("release"))


def views_of(project, name):
    status = project.status(name)
    del status["idle_seconds"]
    report = json.loads(project.ok("report", name, "--json").out)
    for need in report.get("needs_you", ()):
        if need["kind"] == "concern":
            del need["command"]  # It now names the concern, and not its task.
    return status, report


def assert_holds_all_of(current, released):
    """A later release may add fields, at any depth."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds_all_of(current[key], value)
    elif isinstance(released, list):
        assert len(current) == len(released)
        for current_item, released_item in zip(current, released):
            assert_holds_all_of(current_item, released_item)
    else:
        assert current == released


def assert_read_as_the_release_reads_it(project, release, name, state):
    with using(release, project):
        released_status, released_report = views_of(project, name)
    status, report = views_of(project, name)
    assert_holds_all_of(status, released_status)
    assert_holds_all_of(report, released_report)
    assert status["state"] == state
    for command in ("status", "report"):
        ran = project.ok(command, name)
        assert f"State: {state}" in ran.out
        assert ran.err == ""


def test_a_run_that_was_killed_mid_task(project, release):
    plan = "- [ ] a one\n- [ ] b two\n  Check: `test -f b.txt`\n"
    script = "if [[ $WIGGUM_TASK == b* ]] && once b; then touch half; echo x >> .wiggumrc; tick; hold b; else work; fi"
    project.setup(plan, "verify = true", implement=script)
    project.write("mine", "the user's")
    config = project.read(".wiggumrc")
    with using(release, project):
        run = project.start("execute", "plan.md")
        orphan = project.reached("b")
        run.finish(signal.SIGKILL)
    assert_read_as_the_release_reads_it(project, release, "plan.md", "interrupted")

    assert "had changed the settings" in project.execute(code=4)
    assert not alive(orphan)
    assert project.read(".wiggumrc") == config
    project.execute()
    assert {"a.txt", "half", "b.txt"} <= project.ever_committed()
    assert project.subjects().count("a one") == 1
    assert project.dirty == "?? mine"


def test_a_run_that_was_killed_in_a_swap(project, grading_release):
    verify = 'verify = bash "$RIG/verify"'
    hold = 'echo $$ > "$RIG/swap.pid"; touch "$RIG/swap.reached"; until [[ -e $RIG/swap.go ]]; do sleep .02; done'
    script = f"if test -f tests/test_sub.sh && ! grep -q sub calc.sh; then {hold}; fi; {calculator.SUITE}"
    project.program("verify", script, project.rig)
    calculator.set_up(project, calculator.HONEST, verify=verify)
    with using(grading_release, project):
        run = project.start("execute", "plan.md")
        project.reached("swap")
        run.finish(signal.SIGKILL)
    assert project.read("calc.sh") == calculator.ADD
    project.go("swap")

    assert "Grades: 1 proven\n" in project.execute()
    assert "sub()" in project.git("show", "HEAD:calc.sh")
    assert project.phases.count("implement") == 1
    assert project.dirty == ""


@pytest.mark.parametrize(("proof", "code"), [("warn", 0), ("strict", 4)])
def test_a_run_that_was_left_with_an_open_concern(project, grading_release, proof, code):
    calculator.set_up(project, calculator.SHORTCUT + "echo '<caveat>In haste.</caveat>'", fix="echo It is meant.")
    with using(grading_release, project):
        project.execute("--proof", proof, code=code)
    state = "finished: incomplete" if code else "finished: complete"
    assert_read_as_the_release_reads_it(project, grading_release, "plan.md", state)
    assert calculator.open_kinds(project) == ["caveat", "old-test"]

    assert "The agent says: It is meant." in project.held("execute", "plan.md")
    project.ok("accept", "plan.md", "1.1")
    project.ok("watch", "plan.md")
    assert project.phases.count("implement") == 1


def test_parallel_workers_that_were_killed_mid_task(project, release):
    plan = "- [ ] a step\n  Depends on: none\n- [ ] b step\n  Depends on: none\n"
    script = "name=${WIGGUM_TASK%% *}; if once $name; then touch half-$name; hold $name; else work; fi"
    project.setup(plan, implement=script)
    with using(release, project):
        run = project.start("execute", "plan.md", "-j", "2")
        project.reached("a")
        project.reached("b")
        run.finish(signal.SIGKILL)
    assert_read_as_the_release_reads_it(project, release, "plan.md", "interrupted")

    project.execute("-j", "2")
    assert {"half-a", "half-b", "a.txt", "b.txt"} <= project.ever_committed()
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_a_stalled_run_with_work_set_aside(project, release):
    script = "if [[ $WIGGUM_TASK == t1* ]]; then echo half > half; else work; fi"
    project.setup(2, "verify = true", implement=script)
    with using(release, project):
        project.execute("--keep-going", code=4)
        project.ok("note", "plan.md", "Use the other door.")
    assert not (project / "half").exists()
    assert_read_as_the_release_reads_it(project, release, "plan.md", "finished: stalled")

    project.agent()
    project.execute()
    assert project.git("show", "HEAD:half") == "half"
    assert project.git("branch", "--list", "wiggum/*") == ""
    assert "Use the other door." in project.prompts("implement")[-1]


def test_a_stalled_run_with_work_in_the_tree(project, release):
    project.setup(1, "verify = test ! -e broken", "max_validation_retries = 0", implement="touch half broken; tick")
    with using(release, project):
        project.execute(code=4)
    assert_read_as_the_release_reads_it(project, release, "plan.md", "finished: stalled")

    project.execute(code=4)  # The step was green once, so it is not excused.
    project.agent("rm broken; tick")
    project.execute()
    assert "half" in project.ever_committed()
    assert "broken" not in project.ever_committed()
    assert project.phases.count("sync") == 1


def test_a_task_that_the_agent_committed_itself_and_one_that_was_blocked(project, release):
    own_commit = "touch early; git add early; git commit -qm Early; work"
    project.setup(
        2, implement=f"if [[ $WIGGUM_TASK == t1* ]]; then {own_commit}; else echo '<blocked>How?</blocked>'; fi"
    )
    with using(release, project):
        project.execute(code=4)
    assert "How?" in project.ok("report").out

    project.ok("undo", "1")
    assert project.git("ls-files", "early", "t1.txt") == ""

    project.agent()
    project.execute()
    assert "How?" in project.prompts("implement")[-1]


def test_a_worktree_run(project, release):
    project.setup(2, implement="if [[ $WIGGUM_TASK == t1* ]]; then work; else touch half; fi")
    with using(release, project):
        assert "Its checkout is kept" in project.execute("--worktree", code=4)
    assert_read_as_the_release_reads_it(project, release, "plan.md", "finished: stalled")

    project.agent()
    project.execute("--worktree")
    assert project.subjects() == ["Start"]
    assert project.subjects("wiggum/plan").count("t1 step") == 1
    assert {"t1.txt", "half", "t2.txt"} <= set(project.git("ls-tree", "--name-only", "wiggum/plan").split())
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_a_complete_plan_stays_complete_at_no_cost(project, release):
    project.setup("- [ ] a one\n  Check: `test -f a.txt`\n", "verify = true")
    with using(release, project):
        project.execute()
    assert_read_as_the_release_reads_it(project, release, "plan.md", "finished: complete")

    calls = project.calls
    subjects = project.subjects()
    assert "complete already" in project.ok("chain", "plan.md")
    project.execute()
    assert project.calls == calls
    assert project.subjects() == subjects


def test_a_paused_named_loop(project, release):
    project.setup(None, claude=True, loop="if once a; then touch first; else touch half; hold a; fi")
    with using(release, project):
        project.ok("loop", "start", "job", "--background", "--permission-mode", "acceptEdits", stdin=TASK_FILE)
        project.reached("a")
        project.ok("loop", "stop", "job")
    assert "paused" in project.ok("loop", "list").out
    assert_read_as_the_release_reads_it(project, release, "job", "finished: killed")

    project.agent(claude=True, loop=f"tick; touch proof; {PROMISE}")
    project.ok("loop", "resume", "job")
    state = json.loads(project.read(".ralph/job.state.json"))
    assert (state["status"], state["iteration"]) == ("completed", 2)
    assert project.argv(3)[-2:] == ["--resume", "session-1"]
    assert "acceptEdits" in project.argv(3)
    assert {"first", "half", "proof"} <= project.ever_committed()


def test_an_interrupted_ralph(project, release):
    project.setup(None, claude=True, loop="if once a; then touch first; else touch half; hold a; fi")
    with using(release, project):
        run = project.start("ralph", "Paint the shed.", "--agent", "claude-code")
        project.reached("a")
        run.finish(signal.SIGINT)
        project.ok("ralph", "--add-context", "It is the blue one.")
    assert "stopped at iteration 2" in project.ok("ralph", "--status")
    assert_read_as_the_release_reads_it(project, release, "ralph", "finished: killed")

    project.agent(claude=True, loop=PROMISE)
    assert "Task completed in 2 iteration(s)" in project.ok("ralph")
    assert "Paint the shed." in project.prompts()[-1]
    assert "It is the blue one." in project.prompts()[-1]
    assert {"first", "half"} <= project.ever_committed()
