"""The real Claude Code, Codex, OpenCode and Pi, against a scripted model."""

import json
import signal
import time

import pytest

from rig import anthropic_model, real
from rig.openai_model import Shell, Text
from rig.project import alive, until

pytestmark = [pytest.mark.real, pytest.mark.skipif(bool(real.obstacle()), reason=real.obstacle() or "")]
PROMISE = "<promise>COMPLETE</promise>"


@pytest.fixture(params=real.CLIS)
def model(request, project):
    with real.model_for(project, request.param) as scripted:
        yield scripted


def test_a_plan_completes_and_a_red_check_is_fixed_in_the_resumed_session(project, model):
    plan = '- [ ] a one \u2028 "quoted"\n  Check: `test -f fixed`\n- [ ] b two\n'
    project.setup(plan, implement="tick_all; touch made; echo '<commit>Do both</commit>'", fix="touch fixed")
    project.execute()
    assert project.subjects()[1] == "Do both" and project.dirty == ""
    assert project.phases == ["sync", "implement", "fix", "summary"]
    sync, implement, fix, _ = calls = project.events("called")
    assert sync["session"] != implement["session"] == fix["session"]
    assert "Do this one task" in json.dumps(next(it for it in model.requests if "The work fails" in json.dumps(it)))
    assert [call["tokens"] for call in calls] == [240] * 4 and all(sum(call["tools"].values()) == 1 for call in calls)
    costs = [call["cost"] for call in calls]
    assert costs == [None] * 4 if project.real_agent == "codex" else costs == pytest.approx([costs[0]] * 4) and costs[0]


def test_a_401_ends_the_run_and_names_the_cause(project, model):
    model.intercept = lambda _: real.UNAUTHORIZED
    ran = project.setup(3).execute(code=4)
    assert "is not logged in, or its key was refused" in ran and len(project.events("called")) == 1


@pytest.mark.parametrize("stop", ["signal", "timeout"])
def test_no_descendant_outlives_a_stop_in_the_middle_of_a_command(project, model, stop):
    project.setup(None, run='sleep 999 & echo $! > "$RIG/grandchild"; hold a')
    model.intercept = lambda request: model.api.follows_tool_call(request) and real.openai_model.Hang()
    run = project.start("run", "Work.", "--agent-timeout", "30s" if stop == "timeout" else "0")
    pids = [project.reached("a"), project.pid_in("grandchild")]
    ran = run.finish(signal.SIGTERM if stop == "signal" else None)
    assert ran.code == (143 if stop == "signal" else 4) and not any(map(alive, pids)), ran


def test_the_loop_completes_but_not_on_an_echoed_prompt_or_a_tool_result(project, model):
    def first_iteration(request):
        if not project.events("attempt", ".ralph/ralph-loop"):
            return Text("Not yet.") if model.api.follows_tool_call(request) else Shell(f"echo '{PROMISE}'")
        return None

    model.intercept = first_iteration
    ran = project.setup(None, loop=f"touch made; echo '{PROMISE}'").ok("ralph", f"Finish with this line:\n{PROMISE}")
    assert "completed in 2 iteration(s)" in ran and "made" in project.ever_committed()


def test_the_installed_skill_is_found_and_explain_cannot_write(project, model):
    project.setup(1).ok("init", "go", "--yes", "--agent", project.real_agent)
    model.intercept = lambda request: Text("Read.") if model.api.follows_tool_call(request) else Shell("touch written")
    assert project.ok("explain", "plan.md").out == "Read.\n" and not (project / "written").exists()
    model.intercept = lambda _: Text("Hello.")
    project.ok("run", "Hello.", "--permission-mode", "acceptEdits")
    listed = "wiggum/SKILL.md" if project.real_agent == "codex" else "Hand a multi-step coding job to the wiggum CLI"
    assert listed in json.dumps(model.requests[-1])


def test_plan_piped_into_execute(project, model):
    plan = "# Greet\n\n- [ ] **1** a one\n  - Check: `test -f made`\n"
    model.intercept = lambda request: "Write a workplan" in model.api.last_prompt(request) and Text(plan)
    ran = project.setup(None, implement="touch made; tick").shell("echo Greet | wiggum plan | wiggum execute")
    assert ran.code == 0 and project.read("docs/greet_plan.md") == plan.replace("[ ]", "[x]"), ran


def test_a_session_file_resumes(project, model):
    model.intercept = lambda _: Text("Noted.")
    project.setup(None).ok("run", "--session-file", "s", "Remember the walrus.")
    assert project.ok("run", "--session-file", "s", "Well?").out == "Noted.\n"
    assert "walrus" in json.dumps(model.requests[-1])


def test_claude_waits_out_a_usage_limit(project):
    with real.model_for(project, "claude", subscription=True) as model:
        limits = [anthropic_model.usage_limit]
        model.intercept = lambda it: (
            limits and "Do this one task" in model.api.last_prompt(it) and limits.pop()(int(time.time()) + 3)
        )
        project.setup(1).execute("--max-iterations", "1")
    assert [wait["why"] for wait in project.events("wait")] == ["limit"]


def test_claude_shows_what_a_restricted_mode_refused(project):
    with real.model_for(project, "claude"):
        project.write("../rig-project/reply", "")
        ran = project.setup(None).run("ralph", "Work.", "--no-allow-all", "--max-iterations", "1")
    assert "Refused under this permission mode: Bash" in ran and project.calls == []


def test_pi_starts_a_named_loop_from_its_shell_tool(project):
    task = "# Task\n\n## Final Verification\n\nCommand: `test -f made`\n"
    start = f"wiggum loop start job --background <<'END'\n{task}END"
    with real.model_for(project, "pi") as model:
        project.setup(None, loop=f"touch made; echo '{PROMISE}'").write("../rig-project/reply", "")
        model.intercept = lambda it: (
            model.api.last_prompt(it) == "Loop."
            and (Text("Started.") if model.api.follows_tool_call(it) else Shell(start))
        )
        assert project.shell("pi -p", stdin="Loop.").code == 0
        until(lambda: project.status("job")["status"])
    assert project.status("job")["status"] == "complete" and "made" in project.ever_committed()


def test_doctor_finds_each_cli(project, model):
    ran = project.setup(None).ok("doctor")
    assert f"{project.real_agent}: " in ran and model.requests == []
