"""Each agent's real CLI, against a scripted model."""

import json
import os
import signal
import time

import pytest

from rig import anthropic_model, calculator, real
from rig.openai_model import Hang, Shell, Text, ToolCall
from rig.project import until

pytestmark = real.marks()

PROMISE_TAG = "<promise>COMPLETE</promise>"
MAKE_AND_PROMISE = f"""
    touch made
    echo '{PROMISE_TAG}'
"""


@pytest.fixture(params=real.CLIS)
def model(request, project):
    with real.model_for(project, request.param) as scripted:
        yield scripted


def write_an_empty_reply(project):
    """The model reads this file after any tool call, even one that did not run the agent's script."""
    (project.rig / "reply").write_text("")


def test_a_plan_completes_and_a_red_check_is_fixed_in_the_resumed_session(project, model):
    plan = '- [ ] a one \u2028 "quoted"\n  Check: `test -f fixed`\n- [ ] b two\n  Check: `test -f made`\n'
    do_both_tasks = """
        tick_all
        touch made
        echo '<commit>Do both</commit>'
    """
    project.setup(plan, sync=":", implement=do_both_tasks, fix="touch fixed")

    project.execute()

    assert project.subjects()[1] == "Do both"
    assert project.dirty == ""
    assert project.phases == ["sync", "implement", "fix"]

    calls = project.events("called")
    sync, implement, fix = calls
    assert implement["session"] != sync["session"]
    assert fix["session"] == implement["session"]
    requests = [json.dumps(request) for request in model.requests]
    requests_to_fix = [request for request in requests if "The work fails" in request]
    assert "Do this one task" in requests_to_fix[0]  # The CLI sent the earlier turn again.

    # Each call is two replies of the model, of 120 tokens each, with one use of a tool between them.
    for call in calls:
        assert call["tokens"] == 240
        assert sum(call["tools"].values()) == 1
    costs = [call["cost"] for call in calls]
    if project.real_agent in ("codex", "gemini", "copilot"):
        assert costs == [None] * 3
    else:
        assert costs[0]
        assert costs == pytest.approx([costs[0]] * 3)


def test_a_shortcut_is_put_to_the_same_session_and_its_answer_is_kept(project, model):
    work = calculator.SHORTCUT + "echo '<caveat>I hurried.</caveat>'"
    calculator.set_up(project, work, fix="echo Adding now means multiplying.")

    ran = project.held("execute", "plan.md")

    _sync, implement, challenge = project.events("called")
    assert challenge["session"] == implement["session"]
    assert "Grades: 1 proven, 2 concerns" in ran
    assert "The agent says: Adding now means multiplying." in ran


def test_a_401_ends_the_run_and_names_the_cause(project, model):
    model.intercept = lambda request: real.UNAUTHORIZED
    project.setup(3)

    ran = project.execute(code=4)

    assert "is not logged in, or its key was refused" in ran
    assert len(project.events("called")) == 1


@pytest.mark.parametrize(
    ("agent_timeout", "number", "code"),
    [
        pytest.param("0", signal.SIGTERM, 143, id="signal"),
        pytest.param("30s", None, 4, id="timeout"),
    ],
)
def test_no_descendant_outlives_a_stop_in_the_middle_of_a_command(project, model, agent_timeout, number, code):
    start_a_child_and_hold = """
        exec 9> "$RIG/lock"  # Codex's sandbox has process ids of its own, so this shows whether either lives.
        flock 9
        sleep 999 &
        hold working
    """

    def hang_after_the_tool_call(request):
        # Codex asks for the next reply while the command is still running.
        if model.api.follows_tool_call(request):
            return Hang()
        return None

    project.setup(None, run=start_a_child_and_hold)
    model.intercept = hang_after_the_tool_call
    run = project.start("run", "Work.", "--agent-timeout", agent_timeout)
    project.reached("working")
    assert project.shell('flock -n "$RIG/lock" true').code == 1

    ran = run.finish(number)

    assert ran.code == code, ran
    assert project.shell('flock -n "$RIG/lock" true').code == 0, ran


def test_in_auto_mode_claude_completes_a_task_that_needs_only_edits(project):
    edits = [
        ("Write", "made", {"content": "x"}),
        ("Read", "plan.md", {}),
        ("Edit", "plan.md", {"old_string": "[ ]", "new_string": "[x]"}),
    ]

    def edit_then_reply(request):
        is_the_task = "Do this one task" in anthropic_model.last_prompt(request)
        if not is_the_task or not edits:
            return Text("Done.")
        tool, name, arguments = edits.pop(0)
        return ToolCall(tool, {"file_path": str(project.copy() / name), **arguments})

    with real.model_for(project, "claude") as model:
        (project.home / real.PERSONAL_CONFIG).unlink()
        model.intercept = edit_then_reply
        project.setup("- [ ] a one\n  Check: `test -f made`\n")

        assert "Grades: 1 proven" in project.execute()


def test_the_loop_completes_but_not_on_an_echoed_prompt_or_a_tool_result(project, model):
    def promise_only_in_a_tool_result_at_first(request):
        first_iteration_is_over = project.events("attempt", ".ralph/ralph-loop")
        if first_iteration_is_over:
            return None
        if model.api.follows_tool_call(request):
            return Text("Not yet.")
        return Shell(f"echo '{PROMISE_TAG}'")

    model.intercept = promise_only_in_a_tool_result_at_first
    project.setup(None, loop=MAKE_AND_PROMISE)

    ran = project.ok("ralph", f"Finish with this line:\n{PROMISE_TAG}")

    assert "completed in 2 iteration(s)" in ran
    assert "made" in project.ever_committed()


def test_explain_cannot_write_and_the_installed_skill_is_found(project, model):
    def try_to_write(request):
        if model.api.follows_tool_call(request):
            return Text("Read.")
        return Shell("touch written")

    project.setup(1)
    project.ok("init", "go", "--yes", "--agent", project.real_agent)

    model.intercept = try_to_write
    assert project.ok("explain", "plan.md").out == "Read.\n"
    assert not (project / "written").exists()

    # A CLI lists the skills that it has found in its request to the model.
    model.intercept = lambda request: Text("Hello.")
    project.ok("run", "Hello.", "--permission-mode", "acceptEdits")
    last_request = json.dumps(model.requests[-1])
    if project.real_agent == "codex":
        assert "wiggum/SKILL.md" in last_request
    else:
        assert "Hand a multi-step coding job to the wiggum CLI" in last_request


def test_a_plan_can_be_piped_into_execute(project, model):
    plan = "# Greet\n\n- [ ] **1** a one\n  - Check: `test -f made`\n"
    make_and_tick = """
        touch made
        tick
    """

    def write_the_plan(request):
        if "Write a workplan" in model.api.last_prompt(request):
            return Text(plan)
        return None

    model.intercept = write_the_plan
    project.setup(None, implement=make_and_tick)

    ran = project.shell("echo Greet | wiggum plan | wiggum execute")

    assert ran.code == 0, ran
    assert project.read("docs/greet_plan.md") == plan.replace("- [ ]", 'Source: the request "Greet"\n\n- [x]'), ran


def test_a_session_file_resumes(project, model):
    model.intercept = lambda request: Text("Noted.")
    project.setup(None)
    project.ok("run", "--session-file", "s", "Remember the walrus.")

    ran = project.ok("run", "--session-file", "s", "Well?")

    assert ran.out == "Noted.\n"
    assert "walrus" in json.dumps(model.requests[-1])


def test_claude_waits_out_a_usage_limit(project):
    has_refused = False

    def refuse_the_task_once(request):
        nonlocal has_refused
        if has_refused or "Do this one task" not in anthropic_model.last_prompt(request):
            return None
        has_refused = True
        return anthropic_model.usage_limit(resets_at=int(time.time()) + 3)

    with real.model_for(project, "claude", subscription=True) as model:
        model.intercept = refuse_the_task_once
        project.setup(1)
        project.execute("--max-iterations", "1")

    assert [wait["why"] for wait in project.events("wait")] == ["limit"]


def test_claude_shows_what_a_restricted_mode_refused(project):
    with real.model_for(project, "claude"):
        write_an_empty_reply(project)
        project.setup(None)
        ran = project.run("ralph", "Work.", "--no-allow-all", "--max-iterations", "1")

    assert "Refused under this permission mode: Bash" in ran
    assert project.calls == []


START_A_LOOP = """\
wiggum loop start job --background <<'END'
# Task

## Final Verification

Command: `test -f made`
END"""


def test_pi_starts_a_named_loop_from_its_shell_tool(project):
    def start_a_loop_when_asked(request):
        if anthropic_model.last_prompt(request) != "Loop.":
            return None  # This request comes from the loop.
        if anthropic_model.follows_tool_call(request):
            return Text("Started.")
        return Shell(START_A_LOOP)

    with real.model_for(project, "pi") as model:
        project.setup(None, loop=MAKE_AND_PROMISE)
        write_an_empty_reply(project)
        model.intercept = start_a_loop_when_asked

        assert project.shell("pi -p", stdin="Loop.").code == 0
        until(lambda: project.status("job")["status"])

    assert project.status("job")["status"] == "complete"
    assert "made" in project.ever_committed()


@pytest.mark.parametrize("name", ["gemini", "copilot"])
def test_a_newer_agent_takes_over_as_a_fallback_and_reviews(project, name):
    def pass_the_review(request):
        if "<review>pass</review>" in model.api.last_prompt(request):
            return Text("Verdict: <review>pass</review>")
        return None

    with real.model_for(project, name) as model:
        model.intercept = pass_the_review
        project.setup(1)
        project.agent(claude=True, sync="limit 3600")

        project.execute("--agent", "claude", "--fallback", name, "--review", name)

    assert [call["agent"] for call in project.events("called")] == ["claude", name, name, name, name]
    assert [review["verdict"] for review in project.events("reviewed")] == ["pass"]


@pytest.mark.parametrize(("package", "effort"), [("new", "max"), ("old", "xhigh")])
def test_either_package_of_pi_works_with_the_projects_settings_and_skills(project, package, effort):
    if package == "old":
        if not os.environ.get("OLD_PI"):
            pytest.skip("OLD_PI must name the pi of @mariozechner/pi-coding-agent")
        (project.bin / "pi").symlink_to(os.environ["OLD_PI"])
    files = {
        ".pi/settings.json": json.dumps({"shellCommandPrefix": "export FROM_THE_PROJECT=yes"}),
        ".agents/skills/zebra/SKILL.md": "---\nname: zebra\ndescription: Paints stripes.\n---\nPaint.\n",
    }
    with real.model_for(project, "pi") as model:
        project.setup(1, files=files, implement='echo "$FROM_THE_PROJECT" > made; tick')

        assert f"--thinking {effort}" in project.execute("--dry-run", "--effort", "max")
        project.execute("--effort", "max")

    assert project.read("made") == "yes\n"
    assert "Paints stripes." in json.dumps(model.requests[0])


def test_doctor_finds_each_cli(project, model):
    project.setup(None)

    ran = project.ok("doctor")

    assert f"{project.real_agent}: " in ran
    assert model.requests == []


def test_one_command_goes_from_a_sentence_to_a_proven_branch(project, model):
    draft = "# Dark\n\n- [ ] a one\n  - Check: `test -f a.txt`\n"
    project.setup(None, "verify = true")
    model.intercept = lambda request: Text(draft) if "Write a workplan" in model.api.last_prompt(request) else None

    ran = project.ok("Add dark mode", "--no-feedback")

    assert "Grades: 1 proven" in ran
    assert project.phases == ["implement"]
    assert project.git("show", "wiggum/add-dark-mode-plan:a.txt") == "a one"
