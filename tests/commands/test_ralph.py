import json
import signal

import pytest

from rig.project import ROOT

PROMISE = "echo '<promise>COMPLETE</promise>'"
WORKS = "echo $WIGGUM_ITERATION >> work.txt"
STATE, HISTORY = ".ralph/ralph-loop.state.json", ".ralph/ralph-history.json"


def done_at(number):
    return f"{WORKS}; (( WIGGUM_ITERATION < {number} )) || {PROMISE}"


def test_a_loop_commits_every_iteration_and_cleans_up(project):
    (project.bin / "ralph").symlink_to(ROOT / "wiggum.py")
    project.setup(None, loop=done_at(2)).wiggum = [project.wiggum[0], str(project.bin / "ralph")]
    ran = project.ok("Build", "it", "--max-iterations", "5")
    assert (
        "🔄 Iteration 2 / 5" in ran and "Task completed in 2 iteration(s)" in ran and "Build it" in project.prompts()[0]
    )
    assert project.subjects()[1:] == [f"Ralph iteration {number}: work in progress" for number in (1, 2)]
    assert project.dirty == "" and not (project / STATE).exists() and not (project / HISTORY).exists()


@pytest.mark.parametrize(
    "reply",
    [
        'cat "$RIG/prompt-$call"',
        "echo '> <promise>COMPLETE</promise>'",
        f"echo '```'; {PROMISE}; echo '```'",
        "echo 'I will not say <promise>COMPLETE</promise> yet.'",
    ],
)
def test_a_promise_that_is_only_mentioned_does_not_count(project, reply):
    ran = project.setup(None, loop=reply).run(
        "ralph", "Say <promise>COMPLETE</promise> at the end", "--max-iterations", "2"
    )
    assert ran.code == 4 and "Max iterations (2) reached. Loop stopped." in ran
    assert "You only mentioned the promise" in project.prompts()[1]


def test_the_promise_that_the_prompt_asks_for_is_accepted_unless_one_is_configured(project):
    project.setup(None, loop="echo '<promise> done </promise>'")
    project.ok("ralph", "Output <promise>DONE</promise> when complete.")
    assert (
        project.run(
            "ralph", "Output <promise>DONE</promise>", "--completion-promise", "X", "--max-iterations", "1"
        ).code
        == 4
    )


def test_a_promise_is_refused_while_a_check_is_red_or_a_feature_is_open(project):
    script = f"(( WIGGUM_ITERATION < 2 )) || edit s/false/true/; (( WIGGUM_ITERATION < 3 )) || touch green; {PROMISE}"
    features = {"features.json": '{"features": [{"description": "export", "passes": false}]}'}
    project.setup(None, "verify = test -f green", "max_validation_retries = 0", loop=script, files=features)
    assert "completed in 3" in project.ok("ralph", "Read features.json.")
    assert "has open tasks" in project.prompts()[1] and "`test -f green` is red" in project.prompts()[2]


def test_min_iterations_abort_and_stall(project):
    assert "completed in 3" in project.setup(None, loop=PROMISE).ok("ralph", "x", "--min-iterations", "3")
    ran = project.setup(None, loop="echo '<promise>NO</promise>'").run("ralph", "x", "--abort-promise", "NO")
    assert ran.code == 4 and "Abort signal detected:" in ran
    before = len(project.calls)
    assert "Status: stalled" in project.run("ralph", "y") and len(project.calls) == before + 5
    assert "No file changes in 5 iterations" in project.ok("ralph", "--status")


def test_tasks_mode(project):
    project.setup(None, loop=f"work; {PROMISE}")
    project.write(
        ".ralph/ralph-tasks.md", "# Ralph Tasks\r\n\r\n- [ ] a\r\n- [/] b\r\n  - [ ] sub\r\n  a note\r\n\r\nKept."
    )
    project.ok("ralph", "--add-task", "c task")
    assert "Progress: 0/3 complete, 1 in progress" in project.ok("ralph", "--list-tasks")
    assert "no task 4" in project.run("ralph", "--remove-task", "4").error
    project.ok("ralph", "--remove-task", "2")
    assert project.read(".ralph/ralph-tasks.md") == "# Ralph Tasks\r\n\r\n- [ ] a\r\n\r\nKept.\r\n- [ ] c task\r\n"
    assert "completed in 2" in project.ok("ralph", "x", "--tasks", "--task-promise", "NEXT")
    assert "<promise>NEXT</promise>" in project.prompts()[0]


def test_a_hint_added_during_a_call_reaches_the_next_one_once(project):
    project.setup(None, loop=f"once a && hold a; {done_at(3)}").ok("ralph", "--add-context", "early hint")
    run = project.start("ralph", "x")
    project.reached("a")
    project.ok("ralph", "--add-context", "late hint")
    assert "ACTIVE LOOP" in project.ok("ralph", "--status") and ".ralph/ralph-loop" in project.ok("top")
    project.ok("note", "ralph", "a note")
    project.go("a")
    assert run.finish().code == 0
    seen = [[word in prompt for word in ("early hint", "late hint", "a note")] for prompt in project.prompts()]
    assert seen == [[True, False, False], [False, True, True], [False, False, False]]
    assert "complete" in project.ok("report", "ralph")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_loop_keeps_its_state_and_resumes(project, number):
    run = project.setup(None, loop=f"(( WIGGUM_ITERATION == 2 )) && once a && hold a; {done_at(2)}").start(
        "ralph", "old"
    )
    project.reached("a")
    run.finish(number)
    assert "No active loop" in project.ok("ralph", "--status") and json.loads(project.read(STATE))["iteration"] == 2
    assert "completed in 2" in project.ok("ralph") and "old" in project.prompts()[-1]


def test_the_old_tools_files_open_and_a_new_prompt_is_never_replaced(project):
    state = {
        "active": True,
        "iteration": 2,
        "maxIterations": 2,
        "prompt": "old prompt",
        "agent": "claude-code",
        "model": "m",
    }
    entry = {"iteration": 1, "durationMs": 130_000, "toolsUsed": {"Bash": 5, "Write": 3}, "model": "m"}
    project.setup(None, claude=True, loop=WORKS).write(STATE, json.dumps(state))
    project.write(HISTORY, json.dumps({"iterations": [entry], "totalDurationMs": 130_000}))
    assert "🔄 #1: 2m 10s | Bash:5 Write:3" in project.ok("ralph", "--status")
    project.run("ralph")
    history = json.loads(project.read(HISTORY))
    assert [it["tools_used"] for it in history["iterations"]] == [
        entry["toolsUsed"],
        {"Bash": 1},
    ] and "m" in project.argv(1)
    project.write(STATE, json.dumps(state))
    project.run("ralph", "new prompt", "--max-iterations", "1", "--agent", "claude-code")
    assert "new prompt" in project.prompts()[-1] and json.loads(project.read(STATE + ".previous")) == state


@pytest.mark.parametrize("damage", ['{"active": tr', "[]", '{"active": true, "iteration": "x", "prompt": "p"}'])
def test_a_damaged_state_file_is_named_and_untouched(project, damage):
    project.setup(None).write(STATE, damage)
    assert STATE in project.run("ralph", "x").error and project.read(STATE) == damage


def test_flags_reach_the_agent(project):
    project.setup(
        None, "permission_mode = dontAsk", claude=True, files={"p.md": "From a file", "t": "{{iteration}}: {{prompt}}"}
    )
    (project.bin / "claude").rename(project.bin / "other")
    env, once = {"RALPH_CLAUDE_BINARY": "other"}, ("--max-iterations", "2", "--rotation", "claude-code:a,claude:b")
    project.run("ralph", "p.md", "--prompt-template", "t", *once, "--", "--extra", "x y", env=env)
    assert project.prompts() == ["1: From a file\n", "2: From a file\n"]
    assert " ".join(project.argv(2)).endswith("dontAsk --effort xhigh --model b --extra x y")
    project.run("ralph", "-f", "p.md", "--allow-all", *once, env=env)
    project.config()
    project.run("ralph", "--file", "p.md", "--no-allow-all", *once, env=env)
    assert "bypassPermissions" in project.argv(3) and "acceptEdits" in project.argv(5)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([], "no prompt"),
        (["x", "--min-iterations", "3", "--max-iterations", "2"], "--min-iterations"),
        (["x", "-t", "--task-promise", "complete"], "the same as the task"),
        (["x", "--agent", "copilot"], "agent_command"),
        (["x", "--no-questions"], "leave the flag out"),
        (["--init-config"], "wiggum init"),
    ],
)
def test_refusals(project, args, said):
    assert said in project.setup(None).run("ralph", *args).error and not (project / ".ralph").exists()


def test_a_promise_that_a_fix_does_not_repeat_is_void(project):
    project.setup(None, "verify = test ! -e bad", loop=f"touch bad; {PROMISE}", fix="rm bad; echo I reverted it.")
    assert project.run("ralph", "x", "--max-iterations", "1").code == 4
    project.agent(loop=f"touch bad; {PROMISE}", fix=f"rm bad; {PROMISE}")
    project.ok("ralph", "x", "--max-iterations", "1")


def test_a_feature_list_that_is_new_or_broken_still_holds_the_promise_back(project):
    project.setup(None, loop=f"""echo '[{{"passes": false}}]' > f.json; {PROMISE}""")
    assert "f.json has open tasks" in project.run("ralph", "Write f.json", "--max-iterations", "1")
    project.write("f.json", '[{"passes": false},]')
    assert "f.json: line 1 is not valid JSON" in project.run("ralph", "Read f.json").error


def test_a_promise_for_giving_up_is_not_taken_for_success(project):
    project.setup(None, loop="echo '<promise>STUCK</promise>'")
    assert (
        project.run("ralph", "Fix it. If you cannot, say <promise>STUCK</promise>.", "--max-iterations", "1").code == 4
    )


def test_a_resumed_loop_keeps_its_restrictions(project):
    run = project.setup(None, claude=True, loop="once a && hold a").start(
        "ralph", "x", "--no-allow-all", "--model", "m"
    )
    project.reached("a")
    run.finish(signal.SIGINT)
    project.run("ralph", "--max-iterations", "1")
    assert project.argv(2) == project.argv(1) and "acceptEdits" in project.argv(2)


def test_what_is_shown_and_when(project):
    said = '{"type":"assistant","message":{"content":[{"type":"text","text":"Thinking aloud"}]}}'
    project.setup(None, claude=True, loop=f"echo '{said}'; hold a")
    once = ("ralph", "x", "--max-iterations", "1")
    ran = project.run(*once, "--last-activity-timeout", "1s")
    assert "| Thinking aloud" in ran.out and "idle timeout" in ran and "Max iterations" in ran
    project.go("a")
    compact, verbose = project.run(*once), project.run(*once, "--verbose-tools", "--no-stream")
    assert "Bash:1" in compact and "Bash make" not in compact
    assert verbose.out.index("Bash make") < verbose.out.index("Thinking aloud")
