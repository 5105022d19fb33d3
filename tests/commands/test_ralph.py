"""ralph: its loop, its files and its flags."""

import json
import re
import signal
import sys

import pytest

from rig.project import ROOT, until
from rig.scripts import PROMISE

STATE = ".ralph/ralph-loop.state.json"
HISTORY = ".ralph/ralph-history.json"
WORK = "echo $WIGGUM_ITERATION >> work.txt"
HOLD_ONCE = """
    if once first; then
        hold working
    fi
"""


def promise_in_iteration(number):
    return f"""
        {WORK}
        if (( WIGGUM_ITERATION >= {number} )); then
            {PROMISE}
        fi
    """


def test_a_loop_commits_every_iteration_and_cleans_up(project):
    project.setup(None, loop=promise_in_iteration(2))
    # Under the name ralph, the program needs no verb.
    ralph = project.bin / "ralph"
    ralph.symlink_to(ROOT / "wiggum.py")
    project.wiggum = [sys.executable, str(ralph)]

    ran = project.ok("Build", "it", "--max-iterations", "5")

    assert "🔄 Iteration 2 / 5" in ran
    assert "Task completed in 2 iteration(s)" in ran
    assert "Build it" in project.prompts()[0]
    assert project.subjects()[1:] == ["Build it", "Build it"]
    assert project.dirty == ""
    assert not (project / STATE).exists()
    assert not (project / HISTORY).exists()


def test_the_task_list_is_edited_in_place_and_worked_through(project):
    work_and_promise = f"""
        work
        {PROMISE}
    """
    project.setup(None, loop=work_and_promise)
    tasks = "# Ralph Tasks\r\n\r\n- [ ] a\r\n- [/] b\r\n  - [ ] sub\r\n  a note\r\n\r\nKept."
    project.write(".ralph/ralph-tasks.md", tasks)

    project.ok("ralph", "--add-task", "c task")
    assert "Progress: 0/3 complete, 1 in progress" in project.ok("ralph", "--list-tasks")

    assert "no task 4" in project.run("ralph", "--remove-task", "4").error
    project.ok("ralph", "--remove-task", "2")
    assert project.read(".ralph/ralph-tasks.md") == "# Ralph Tasks\r\n\r\n- [ ] a\r\n\r\nKept.\r\n- [ ] c task\r\n"

    assert "completed in 2" in project.ok("ralph", "x", "--tasks", "--task-promise", "NEXT")
    assert "<promise>NEXT</promise>" in project.prompts()[0]


def test_a_hint_added_during_a_call_reaches_the_next_one_once(project):
    project.setup(None, loop=HOLD_ONCE + promise_in_iteration(3))
    project.ok("ralph", "--add-context", "early hint")
    run = project.start("ralph", "x")
    project.reached("working")

    project.ok("ralph", "--add-context", "late hint")
    assert "ACTIVE LOOP" in project.ok("ralph", "--status")
    assert ".ralph/ralph-loop" in project.ok("top")
    project.ok("note", "ralph", "a note")
    project.go("working")

    assert run.finish().code == 0
    prompts = project.prompts()
    assert ["early hint" in prompt for prompt in prompts] == [True, False, False]
    assert ["late hint" in prompt for prompt in prompts] == [False, True, False]
    assert ["a note" in prompt for prompt in prompts] == [False, True, False]
    assert "State: finished: complete" in project.ok("report", "ralph")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["INT", "KILL"])
def test_an_interrupted_loop_keeps_its_state_and_resumes(project, number):
    hold_in_the_second_iteration = """
        if (( WIGGUM_ITERATION == 2 )) && once first; then
            hold working
        fi
    """
    project.setup(None, loop=hold_in_the_second_iteration + promise_in_iteration(2))
    run = project.start("ralph", "old")
    project.reached("working")

    run.finish(number)
    assert "No active loop" in project.ok("ralph", "--status")
    assert json.loads(project.read(STATE))["iteration"] == 2

    assert "completed in 2" in project.ok("ralph")
    assert "old" in project.prompts()[-1]


def test_the_old_tools_files_open_and_a_new_prompt_is_never_replaced(project):
    old_state = {
        "active": True,
        "iteration": 2,
        "maxIterations": 2,
        "prompt": "old prompt",
        "agent": "claude-code",
        "model": "m",
    }
    old_iteration = {"iteration": 1, "durationMs": 130_000, "toolsUsed": {"Bash": 5, "Write": 3}, "model": "m"}
    project.setup(None, claude=True, loop=WORK)
    project.write(STATE, json.dumps(old_state))
    project.write(HISTORY, json.dumps({"iterations": [old_iteration], "totalDurationMs": 130_000}))

    assert "🔄 #1: 2m 10s | Bash:5 Write:3" in project.ok("ralph", "--status")

    # With no prompt, the old loop resumes.
    project.run("ralph")
    iterations = json.loads(project.read(HISTORY))["iterations"]
    assert [iteration["tools_used"] for iteration in iterations] == [{"Bash": 5, "Write": 3}, {"Bash": 1}]
    assert "m" in project.argv(1)

    # With a prompt, the old loop is set aside.
    project.write(STATE, json.dumps(old_state))
    project.run("ralph", "new prompt", "--max-iterations", "1", "--agent", "claude-code")
    assert "new prompt" in project.prompts()[-1]
    assert json.loads(project.read(STATE + ".previous")) == old_state


@pytest.mark.parametrize(
    "damaged_state",
    [
        pytest.param('{"active": tr', id="cut off"),
        pytest.param("[]", id="not an object"),
        pytest.param('{"active": true, "iteration": "x", "prompt": "p"}', id="wrong type"),
    ],
)
def test_a_damaged_state_file_is_named_and_untouched(project, damaged_state):
    project.setup(None)
    project.write(STATE, damaged_state)

    ran = project.run("ralph", "x")

    assert STATE in ran.error
    assert project.read(STATE) == damaged_state


def test_flags_reach_the_agent(project):
    files = {"p.md": "From a file", "template": "{{iteration}}: {{prompt}}"}
    project.setup(None, "permission_mode = dontAsk", claude=True, files=files)
    (project.bin / "claude").rename(project.bin / "other")
    env = {"RALPH_CLAUDE_BINARY": "other"}
    two_calls = ("--max-iterations", "2", "--rotation", "claude-code:a,claude:b")

    project.run("ralph", "p.md", "--prompt-template", "template", *two_calls, "--", "--extra", "x y", env=env)
    assert [prompt.split("\n## Where")[0] for prompt in project.prompts()] == ["1: From a file\n", "2: From a file\n"]
    assert " ".join(project.argv(2)).endswith("dontAsk --model b --extra x y")

    project.run("ralph", "-f", "p.md", "--allow-all", *two_calls, env=env)
    assert "bypassPermissions" in project.argv(3)

    project.config()  # with no permission_mode
    project.run("ralph", "--file", "p.md", "--no-allow-all", *two_calls, env=env)
    assert "acceptEdits" in project.argv(5)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        pytest.param([], "no prompt", id="no prompt"),
        pytest.param(["x", "--min-iterations", "3", "--max-iterations", "2"], "--min-iterations", id="min above max"),
        pytest.param(["x", "-t", "--task-promise", "complete"], "the same as the task", id="one promise for both"),
        pytest.param(["x", "--agent", "cursor-agent"], "agent_command", id="cursor"),
        pytest.param(["x", "--config", "agents.json"], "Settings are in .wiggumrc", id="config"),
        pytest.param(["--init-config"], "wiggum init", id="init-config"),
    ],
)
def test_bad_arguments_are_refused_and_write_nothing(project, args, said):
    project.setup(None)

    ran = project.run("ralph", *args)

    assert said in ran.error
    assert not (project / ".ralph").exists()


def test_a_resumed_loop_keeps_its_restrictions(project):
    project.setup(None, claude=True, loop=HOLD_ONCE)
    run = project.start("ralph", "x", "--no-allow-all", "--model", "m")
    project.reached("working")
    run.finish(signal.SIGINT)

    project.run("ralph", "--max-iterations", "1")

    assert project.argv(2) == project.argv(1)
    assert "acceptEdits" in project.argv(2)


def test_words_stream_and_tools_are_counted_unless_flags_say_otherwise(project):
    think_then_hold = """
        echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Thinking aloud"}]}}'
        hold working
    """
    project.setup(None, claude=True, loop=think_then_hold)
    one_iteration = ("ralph", "x", "--max-iterations", "1")

    # The words are shown although the call never ends by itself.
    held = project.run(*one_iteration, "--last-activity-timeout", "1s")
    assert "| Thinking aloud" in held.out
    assert "idle timeout" in held
    assert "Max iterations" in held
    project.go("working")

    compact = project.run(*one_iteration)
    assert "Bash:1" in compact
    assert "Bash make" not in compact

    # The agent speaks before it uses the tool, but --no-stream keeps its words for the end.
    verbose = project.run(*one_iteration, "--verbose-tools", "--no-stream")
    assert verbose.out.index("Bash make") < verbose.out.index("Thinking aloud")


def test_with_no_questions_the_loop_goes_on_and_the_ending_lists_them(project):
    ask_once = f"""
        {WORK}
        if once first; then
            echo '<blocked>Which port?</blocked>'
        else
            {PROMISE}
        fi
    """
    project.setup(None, loop=ask_once)

    ran = project.ok("ralph", "--no-questions", "Build it")

    assert "Nobody will answer" in project.prompts()[1]
    assert "no answer to this: Which port?" in ran


def test_a_pipe_gets_a_heartbeat_and_the_effort_is_left_to_the_agent(project):
    project.setup(None, claude=True, loop="hold working")
    running = project.start("ralph", "Build it", "--max-iterations", "1")

    until(lambda: re.search(r"⏳ working\.\.\. elapsed 0:\d\d · last activity 0:1\d ago", running.text))

    assert "--effort" not in project.argv(1)


def test_a_prompt_with_front_matter_may_follow_a_switch(project):
    project.setup(None, loop=f"touch made; {PROMISE}")

    project.ok("ralph", "--no-commit", "---\ntitle: x\n---\nDo it")

    assert "title: x" in project.prompts("loop")[0]


def test_the_history_counts_an_error_that_the_agents_tools_keep_meeting(project):
    block = {"type": "tool_result", "content": "Testing\nTypeError: x is not a function\n  except KeyError: pass"}
    event = json.dumps({"type": "user", "message": {"content": [block]}})
    project.setup(None, claude=True, loop=f"touch $call; echo '{event}'")

    project.run("ralph", "Fix it", "--agent", "claude-code", "--max-iterations", "3")

    history = json.loads(project.read(".ralph/ralph-history.json"))
    assert history["struggle_indicators"]["repeated_errors"] == {"TypeError: x is not a function": 3}
