import json
import signal
import sys

import pytest

from rig.project import ROOT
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
    assert project.subjects()[1:] == ["Ralph iteration 1: work in progress", "Ralph iteration 2: work in progress"]
    assert project.dirty == ""
    assert not (project / STATE).exists()
    assert not (project / HISTORY).exists()


PROMISE_IN_A_FENCE = f"""
    echo '```'
    {PROMISE}
    echo '```'
"""


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param('cat "$RIG/prompt-$call"', id="echoed prompt"),
        pytest.param("echo '> <promise>COMPLETE</promise>'", id="quotation"),
        pytest.param(PROMISE_IN_A_FENCE, id="code fence"),
        pytest.param("echo 'I will not say <promise>COMPLETE</promise> yet.'", id="inside a sentence"),
    ],
)
def test_a_promise_that_is_only_mentioned_does_not_count(project, reply):
    project.setup(None, loop=reply)

    ran = project.run("ralph", "Say <promise>COMPLETE</promise> at the end", "--max-iterations", "2")

    assert ran.code == 4
    assert "Max iterations (2) reached. Loop stopped." in ran
    assert "You only mentioned the promise" in project.prompts()[1]


def test_the_promise_that_the_prompt_asks_for_is_accepted_unless_one_is_configured(project):
    project.setup(None, loop="echo '<promise> done </promise>'")

    project.ok("ralph", "Output <promise>DONE</promise> when complete.")

    ran = project.run("ralph", "Output <promise>DONE</promise>", "--completion-promise", "X", "--max-iterations", "1")
    assert ran.code == 4


def test_a_promise_is_refused_while_a_check_is_red_or_a_feature_is_open(project):
    always_promise = f"""
        if (( WIGGUM_ITERATION >= 2 )); then
            edit s/false/true/
        fi
        if (( WIGGUM_ITERATION >= 3 )); then
            touch green
        fi
        {PROMISE}
    """
    files = {"features.json": '{"features": [{"description": "export", "passes": false}]}'}
    project.setup(None, "verify = test -f green", "max_validation_retries = 0", loop=always_promise, files=files)

    ran = project.ok("ralph", "Read features.json.")

    assert "completed in 3" in ran
    assert "has open tasks" in project.prompts()[1]
    assert "`test -f green` is red" in project.prompts()[2]


def test_a_promise_does_not_count_before_min_iterations(project):
    project.setup(None, loop=PROMISE)

    assert "completed in 3" in project.ok("ralph", "x", "--min-iterations", "3")


def test_an_abort_promise_ends_the_loop_and_without_it_the_loop_stalls(project):
    project.setup(None, loop="echo '<promise>NO</promise>'")

    ran = project.run("ralph", "x", "--abort-promise", "NO")
    assert ran.code == 4
    assert "Abort signal detected:" in ran

    calls_before = len(project.calls)
    assert "Status: stalled" in project.run("ralph", "y")
    assert len(project.calls) == calls_before + 5
    assert "No file changes in 5 iterations" in project.ok("ralph", "--status")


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
    assert "complete" in project.ok("report", "ralph")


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
    assert project.prompts() == ["1: From a file\n", "2: From a file\n"]
    assert " ".join(project.argv(2)).endswith("dontAsk --effort xhigh --model b --extra x y")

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
        pytest.param(["x", "--agent", "copilot"], "agent_command", id="copilot"),
        pytest.param(["x", "--no-questions"], "leave the flag out", id="no-questions"),
        pytest.param(["--init-config"], "wiggum init", id="init-config"),
    ],
)
def test_bad_arguments_are_refused_and_write_nothing(project, args, said):
    project.setup(None)

    ran = project.run("ralph", *args)

    assert said in ran.error
    assert not (project / ".ralph").exists()


def test_a_promise_that_a_fix_does_not_repeat_is_void(project):
    break_and_promise = f"""
        touch bad
        {PROMISE}
    """
    revert = """
        rm bad
        echo I reverted it.
    """
    mend_and_promise = f"""
        rm bad
        {PROMISE}
    """

    project.setup(None, "verify = test ! -e bad", loop=break_and_promise, fix=revert)
    assert project.run("ralph", "x", "--max-iterations", "1").code == 4

    project.agent(loop=break_and_promise, fix=mend_and_promise)
    project.ok("ralph", "x", "--max-iterations", "1")


def test_a_feature_list_that_is_new_or_broken_still_holds_the_promise_back(project):
    write_an_open_feature = """echo '[{"passes": false}]' > f.json"""
    project.setup(None, loop=f"{write_an_open_feature}\n{PROMISE}")
    assert "f.json has open tasks" in project.run("ralph", "Write f.json", "--max-iterations", "1")

    project.write("f.json", '[{"passes": false},]')
    assert "f.json: line 1 is not valid JSON" in project.run("ralph", "Read f.json").error


def test_a_promise_for_giving_up_is_not_taken_for_success(project):
    project.setup(None, loop="echo '<promise>STUCK</promise>'")

    ran = project.run("ralph", "Fix it. If you cannot, say <promise>STUCK</promise>.", "--max-iterations", "1")

    assert ran.code == 4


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
