"""execute: its output, its flags and the forms of its input."""

import re

from rig.scripts import CHECKED_PLAN


def test_ten_tasks_with_checks_take_ten_calls_and_twelve_verify_runs(project):
    plan = "".join(f"- [ ] t{number} step\n  - Check: `test -f t{number}.txt`\n" for number in range(1, 11))
    project.setup(plan, 'verify = echo >> "$RIG/verified"')

    project.execute()

    assert project.phases == ["implement"] * 10
    assert (project.rig / "verified").read_text().count("\n") == 12
    assert project.subjects()[1:-1] == [f"t{number} step" for number in range(1, 11)]
    assert project.dirty == ""


STDERR_LINES = [
    "Loading config from .wiggumrc",
    "=== WIGGUM EXECUTE MODE ===",
    "--- Phase 1: Diagnostic & Status Sync ---",
    "--- Phase 2: Iteration 1 of 30 (2 tasks remaining, 0 dropped) ---",
    "  session: session-1",
    "--- Phase 3: Summary & Alignment (complete) ---",
    "=== WIGGUM EXECUTION COMPLETE ===",
    "Summary: plan_summary.md",
    "Status: complete",
    "Log: plan.log",
    "Session: session-2",
]
# T stands for any date and time.
LOG_LINES = [
    "[T] phase: 1 - diagnostic & status sync",
    "[T] phase: 2 - iteration 2 of 30 (1 tasks remaining, 0 dropped)",
    "[T] phase2-implement-1: session session-1",
    "[T] phase2-implement-1: done",
    "[T] phase2-validate-1: started",
    "[T] phase2-validate-1: passed",
    "[T] stop: all tasks complete after iteration 2",
    "[T] complete: wiggum execution finished (complete)",
]


def test_a_run_writes_the_lines_and_files_that_scripts_rely_on(project):
    project.setup(CHECKED_PLAN, "verify = true", claude=True)

    ran = project.execute()

    assert [line for line in ran.err.splitlines() if line in STDERR_LINES] == STDERR_LINES
    assert "--- Validation pass (attempt 1 of 6) ---\nRunning: true\nPASSED: true\n" in ran.out
    assert re.search(r"\[1/2 · \d+s · \$0.25\] Bash make", ran.err)

    log = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "T", project.read("plan.log")).splitlines()
    assert log[:2] == ["--- wiggum run T ---", "[T] command: wiggum execute plan.md"]
    for line in LOG_LINES:
        assert line in log

    assert not (project / "plan.pid").exists()
    assert "$0.50" in project.read("plan_summary.md")


def test_the_agent_proposes_the_commit_message(project):
    propose_shell_syntax = """
        work
        echo '<commit>Add $(it) `now`</commit>'
    """
    project.setup(1, implement=propose_shell_syntax)

    project.execute()

    assert project.subjects()[1] == "Add $(it) `now`"


def test_a_rerun_with_nothing_changed_calls_no_agent_and_commits_nothing(project):
    project.setup(CHECKED_PLAN)
    project.execute()
    calls_before = project.calls
    subjects_before = project.subjects()

    project.execute()

    assert project.calls == calls_before
    assert project.subjects() == subjects_before


def test_the_iteration_limit_ends_incomplete_and_a_rerun_carries_on(project):
    project.setup(3)

    ran = project.execute("--iterations", "2", code=4)
    assert "Status: incomplete\nReason: reached the limit of 2 iterations" in ran
    status = project.ok("status", "plan.md").out
    assert status.startswith("Plan: plan.md\nTasks: 2/3 done, 1 remaining, 0 dropped\nState: finished: incomplete\n")

    project.execute()
    assert project.phases.count("sync") == 1


def test_dependencies_set_the_order(project):
    project.setup("- [ ] 1.1 late\n  - Depends on: 1.2\n- [ ] 1.2 early\n")

    project.execute()

    implemented = [task for phase, task in project.calls if phase == "implement"]
    assert implemented == ["1.2 early", "1.1 late"]


def test_context_benchmarks_and_prompt_overrides_reach_the_agent(project):
    files = {"spec.csv": "- [ ] not a task\n", ".wiggum/prompts/sync.md": "Ours: {{plan}}\r\n"}
    project.setup(2, "benchmark = echo size 41", files=files)

    project.execute("spec.csv", "--benchmark", "echo speed 7; false")

    first, second = project.prompts("implement")
    assert "spec.csv" in first
    assert "size 41" not in first  # Benchmarks run after a task.
    assert "size 41" in second
    assert "speed 7" in second
    assert project.prompts("sync")[0].startswith("Ours: plan.md\n\n## Where you are\n")


def test_docs_are_updated_and_the_summary_goes_where_it_is_told(project):
    project.setup(1, docs="echo new > A.md", summary="echo My account.")

    ran = project.execute("--update-docs", "A.md,B.md", "--summary-file", "reports/s.md")

    assert "--- Phase 4: Documentation Update ---" in ran
    assert "B.md" in project.prompts("docs")[0]
    assert "My account." in project.read("reports/s.md")
    assert {"A.md", "reports/s.md"} <= project.ever_committed()
    assert project.dirty == ""


def test_no_commit_and_no_verify_skip_both_and_say_so(project):
    project.setup(2, "verify = false")

    ran = project.execute("--no-commit", "--no-verify")

    assert "(commit skipped via --no-commit)" in ran.err
    assert "unverified" in ran
    assert project.subjects() == ["Start"]
    assert project.status()["verified"] is False


def test_sessions_are_fresh_per_task_and_resumed_for_fixes(project):
    project.setup(CHECKED_PLAN, claude=True, implement="tick", fix="work")

    project.execute()

    assert project.phases == ["implement", "fix"] * 2
    assert [number for number in range(1, 5) if "--resume" in project.argv(number)] == [2, 4]
    assert project.argv(2)[-2:] == ["--resume", "session-1"]


def test_session_continue_and_agent_flags_reach_the_agent(project):
    project.setup(2, "model_execute = sonnet", "effort = low", claude=True)

    project.execute("--session", "continue", "--effort", "max", "--permission-mode", "auto")

    second_task_arguments = " ".join(project.argv(3))
    assert second_task_arguments.endswith("--permission-mode auto --effort max --model sonnet --resume session-2")


def test_a_plan_on_stdin_is_saved_under_its_title_and_resumed(project):
    project.setup(None)
    plan = "# Improve Chunking!\n\n- [ ] a one\n- [ ] b two\n"

    assert project.run("execute", "--max-iterations", "1", stdin=plan).code == 4
    project.ok("execute", stdin=plan)

    assert project.read("docs/improve-chunking_plan.md") == plan.replace("[ ]", "[x]")
    assert (project / "docs/improve-chunking_summary.md").exists()
    assert (project / "docs/stdin_summary.log").exists()
    assert project.phases.count("implement") == 2
    assert project.dirty == ""


def test_stdin_that_is_no_plan_is_refused_and_kept(project):
    project.setup(None)

    assert "no plan" in project.run("execute").error
    assert "docs/stdin.md" in project.run("execute", stdin="just chatter\n").error

    assert project.read("docs/stdin.md") == "just chatter\n"
    assert project.calls == []


def test_dry_run_changes_nothing(project):
    project.setup(CHECKED_PLAN, "verify = make test", claude=True)
    files_before = sorted(project.base.rglob("*"))

    ran = project.execute("--dry-run")

    assert "1. a one\n     Check: test -f a.txt" in ran.out
    assert "verify: make test" in ran.out
    assert "Agent: claude -p" in ran.out
    assert sorted(project.base.rglob("*")) == files_before
    assert project.calls == []


def test_a_task_of_300_kb_arrives_whole(project):
    body = "  " + "word " * 60_000 + "end"
    project.setup(f"- [ ] big one\n{body}\n")

    project.execute()

    assert body in project.prompts("implement")[0]


def test_a_plan_with_no_tasks_is_never_complete_but_the_sync_may_add_some(project):
    project.setup("# Prose\n")
    assert "the plan has no tasks" in project.execute(code=4)

    project.setup("# More prose\n", sync='echo "- [ ] a one" >> "$WIGGUM_PLAN"')
    project.execute()
    assert (project / "a.txt").exists()


def test_control_characters_do_not_reach_the_terminal(project):
    print_colour_and_a_forged_status = r"""
        work
        printf '\033[31mred\nStatus: forged\n'
    """
    project.setup("- [ ] a \x1b]0;title\x07 \x1b[2J one\n", implement=print_colour_and_a_forged_status)

    ran = project.execute("--verbose")

    assert "red" in ran
    shown = ran.text + project.read("plan.log")
    assert "\x1b" not in shown
    assert "\x07" not in shown
    assert "\nStatus: forged" not in shown


def test_with_no_agent_configured_the_first_installed_is_named(project):
    project.setup(1)
    project.write(".wiggumrc", "")
    project.program("pi", "exit 1")

    assert "Agent: pi --mode json" in project.execute("--dry-run")


def test_optional_tasks_run_unless_skipped(project):
    project.setup("- [ ] a one\n- [ ]* b optional\n")

    project.execute("--skip-optional")
    assert project.phases.count("implement") == 1

    project.agent("touch b; tick_all")
    project.execute()
    assert project.phases.count("implement") == 2


def test_with_no_permission_mode_the_agent_runs_in_auto(project):
    project.setup(1, claude=True)

    project.execute()

    argv = project.argv(2)
    assert argv[argv.index("--permission-mode") + 1] == "auto"
