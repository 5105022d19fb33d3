import json

import pytest

from rig.project import alive

TASK = "# Task\n\n- [ ] a one\n\n## Final Verification\n\n- Command: `test -f proof`\n"
PROMISE = "echo '<promise>COMPLETE</promise>'"


def state(project, name="job"):
    return json.loads(project.read(f".ralph/{name}.state.json"))


def test_the_final_command_is_rerun_before_the_promise_counts(project):
    project.setup(None, claude=True, loop="tick; once a || touch proof; reply '<promise>COMPLETE</promise>'")
    project.ok("loop", "start", "job", "--items-per-iteration", "3", "--reflect-every", "1", stdin=TASK)
    first, second = project.prompts()
    assert "about 3 item" in first and "## Reflect" in second and "`test -f proof` is red" in second
    assert project.argv(2)[-1] == "session-1" and project.dirty == ""
    assert (state(project)["status"], state(project)["active"], state(project)["iteration"]) == ("completed", False, 2)


def test_with_no_final_command_there_is_no_completion(project):
    ran = project.setup(None, loop=PROMISE).run("loop", "start", "job", "--max-iterations", "1")
    assert (
        ran.code == 4 and "records no final command" in ran and "## Final Verification" in project.read(".ralph/job.md")
    )


def test_a_task_file_at_any_path_and_commit_every(project):
    project.setup(None, loop="echo x >> work", files={"docs/my job.md": TASK})
    assert project.run("loop", "start", "docs/my job.md", "--max-iterations", "3", "--commit-every", "2").code == 4
    assert [subject[:17] for subject in project.subjects()[1:]] == ["Ralph iteration 2", "Ralph iteration 3"]
    assert state(project, "my_job")["taskFile"] == "docs/my job.md"
    assert project.status("docs/my job.md")["status"] == "incomplete"


def test_an_old_state_file_resumes_and_keeps_unknown_fields(project):
    old = {
        "name": "job",
        "taskFile": ".ralph/job.md",
        "iteration": 7,
        "active": False,
        "reflectEveryItems": 3,
        "mine": [1],
    }
    project.setup(None, loop=f"tick; touch proof; {PROMISE}").write(".ralph/job.md", TASK)
    project.write(".ralph/job.state.json", json.dumps(old))
    project.write(".ralph/bad.state.json", '{"name": "ba')
    ran = project.ok("loop", "status")
    assert (
        "bad.state.json" in ran.err and "paused" in ran.out and project.read(".ralph/bad.state.json") == '{"name": "ba'
    )
    project.ok("loop", "resume", "job")
    assert (state(project)["mine"], state(project)["iteration"], state(project)["reflectEvery"]) == ([1], 7, 3)


@pytest.mark.parametrize("action", [("stop", "job"), ("cancel", "job"), ("nuke", "--yes")])
def test_a_loop_that_is_stopped_takes_no_further_step(project, action):
    project.setup(None, loop="hold a").ok("loop", "start", "job", "--background", stdin=TASK)
    agent, owner = project.reached("a"), project.status("job")["pid"]
    assert "already active" in project.run("loop", "resume", "job").error and "active" in project.ok("loop", "list")
    project.ok("loop", *action)
    assert not alive(agent) and not alive(owner) and len(project.calls) == 1
    assert (
        state(project)["status"] == "paused" if "stop" in action else not (project / ".ralph/job.state.json").exists()
    )
    assert (project / ".ralph").exists() == ("nuke" not in action)


def test_two_loops_live_in_one_repository(project):
    project.setup(None, loop=f"once a && hold a; tick; touch proof; {PROMISE}")
    for name in ("one", "two"):
        project.ok("loop", "start", name, "-b", stdin=TASK)
    assert "2 runs active" in project.ok("top")
    project.go("a")
    for name in ("one", "two"):
        project.ok("watch", name)
    assert project.dirty == ""
    project.ok("loop", "archive", "one")
    assert "one" in project.ok("loop", "list", "--archived").out and (project / ".ralph/archive/one.md").exists()
    project.ok("loop", "clean", "--all")
    assert [path.name for path in (project / ".ralph").iterdir()] == ["archive"]
    assert "--yes" in project.run("loop", "nuke").error


@pytest.mark.parametrize(
    "args", [("../x",), ("...",), ("ralph-loop",), ("x", "--max-iterations", "1e3"), ("x", "--reflect-every=-1")]
)
def test_a_bad_name_or_count_writes_nothing(project, args):
    before = sorted(project.setup(None).base.rglob("*"))
    assert project.run("loop", "start", *args, stdin=TASK).error and sorted(project.base.rglob("*")) == before


def test_loops_cannot_nest_without_bound(project):
    nest = 'wiggum loop start "n$call" --max-iterations 1 <<< "# Task" 2>> "$RIG/nested"'
    project.setup(None, loop=nest).run("loop", "start", "job", "--max-iterations", "1", stdin=TASK)
    assert len(project.calls) == 3 and "nested 3 deep" in (project.rig / "nested").read_text()


def test_resume_keeps_the_flags_that_the_loop_started_with(project):
    flags = ("--worktree", "--permission-mode", "acceptEdits", "--max-iterations", "1")
    project.setup(None, claude=True, loop="echo x >> work").run("loop", "start", "job", *flags, stdin=TASK)
    project.run("loop", "resume", "job", "--max-iterations", "2")
    assert "acceptEdits" in project.argv(2) and project.git("show", "wiggum/loop-job:work") == "x\nx"
    assert project.subjects() == ["Start"]
