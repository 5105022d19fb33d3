import json
import os
import re
import sys

import pytest

from rig.project import ROOT, SAMPLES
from rig.scripts import CHECKED_PLAN


def test_ten_tasks_take_twelve_calls_and_eleven_verify_runs(project):
    project.setup(10, 'verify = echo >> "$RIG/verified"')

    project.execute()

    assert project.phases == ["sync"] + ["implement"] * 10 + ["summary"]
    assert (project.rig / "verified").read_text().count("\n") == 11
    assert project.subjects()[1:-1] == [f"t{number} step" for number in range(1, 11)]
    assert project.dirty == ""


STDERR_LINES = [
    "Loading config from .wiggumrc",
    "=== WIGGUM EXECUTE MODE ===",
    "--- Phase 1: Diagnostic & Status Sync ---",
    "  session: session-1",
    "--- Phase 2: Iteration 1 of 30 (2 tasks remaining, 0 dropped) ---",
    "--- Phase 3: Summary & Alignment (complete) ---",
    "=== WIGGUM EXECUTION COMPLETE ===",
    "Summary: plan_summary.md",
    "Status: complete",
    "Log: plan.log",
    "Session: session-4",
]
# T stands for any date and time.
LOG_LINES = [
    "[T] phase: 1 - diagnostic & status sync",
    "[T] phase: 2 - iteration 2 of 30 (1 tasks remaining, 0 dropped)",
    "[T] phase2-implement-1: session session-2",
    "[T] phase2-implement-1: done",
    "[T] stop: all tasks complete after iteration 2",
    "[T] complete: wiggum execution finished (complete)",
]


def test_a_run_writes_the_lines_and_files_that_scripts_rely_on(project):
    project.setup(CHECKED_PLAN, "verify = true", claude=True)

    ran = project.execute()

    assert [line for line in ran.err.splitlines() if line in STDERR_LINES] == STDERR_LINES
    assert "--- Validation pass (attempt 1 of 6) ---\nRunning: true\nPASSED: true\n" in ran.out
    assert re.search(r"\[1/2 · \d+s · \$0.50\] Bash make", ran.err)

    log = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "T", project.read("plan.log")).splitlines()
    assert log[:2] == ["--- wiggum run T ---", "[T] command: wiggum execute plan.md"]
    for line in LOG_LINES:
        assert line in log

    assert not (project / "plan.pid").exists()
    assert "$1.00" in project.read("plan_summary.md")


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
    assert project.prompts("sync")[0].strip() == "Ours: plan.md"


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

    # The six calls: sync, implement, fix, implement, fix, summary.
    resumed = [number for number in range(1, 7) if "--resume" in project.argv(number)]
    assert resumed == [3, 5]
    assert project.argv(3)[-2:] == ["--resume", "session-2"]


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


def test_a_run_works_in_a_repository_with_no_commit(project):
    project.agent()
    project.config()
    project.write("plan.md", CHECKED_PLAN)

    project.execute()

    assert project.git("ls-files").split() == ["a.txt", "b.txt", "plan.md", "plan_summary.md"]


def test_a_run_works_in_a_subdirectory_with_spaces_and_accents_on_a_plan_named_like_a_flag(make_project):
    project = make_project("mon projet é")
    project.setup(None)
    project.write("sous dossier/-plän [1].md", "- [ ] café☕ one\n")
    project.write("sous dossier/.wiggumrc", project.read(".wiggumrc"))
    project.commit()

    project.ok("execute", "--", "-plän [1].md", cwd=project / "sous dossier")

    assert (project / "sous dossier/café☕.txt").exists()
    assert project.dirty == ""
    assert project.status("sous dossier/-plän [1].md")["status"] == "complete"


def test_a_run_in_a_linked_worktree_commits_there_whatever_git_dir_says(project):
    project.setup(2)
    project.git("worktree", "add", "--quiet", "-b", "side", "../side")

    project.execute(cwd=project.base / "side", env={"GIT_DIR": str(project / ".git")})

    assert project.subjects("side")[1:3] == ["t1 step", "t2 step"]
    assert project.subjects() == ["Start"]


def test_a_run_outside_git_says_so_and_completes(make_project):
    project = make_project(git=False)
    project.setup(CHECKED_PLAN)

    ran = project.execute()

    assert "not a git repository" in ran
    assert project.status()["status"] == "complete"


@pytest.mark.parametrize("plan", ["ignored.md", "../outside.md"], ids=["ignored", "outside"])
def test_a_plan_that_git_does_not_hold_is_ticked_and_its_work_committed(project, plan):
    project.setup(None, files={".gitignore": "ignored*\n"})
    project.write(plan, CHECKED_PLAN)

    project.ok("execute", plan)

    assert project.subjects() == ["Start", "a one", "b two"]
    assert "[ ]" not in project.read(plan)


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


def assert_refused(project, args, said):
    ran = project.run("execute", *args)
    assert ran.code == 1
    assert said in ran.error
    assert project.calls == []


@pytest.mark.parametrize(
    ("args", "said"),
    [
        pytest.param(["missing.md"], "file not found: missing.md", id="missing plan"),
        pytest.param(["plan.md", "missing.md"], "file not found: missing.md", id="missing context"),
        pytest.param(["plan.md", "--agent", "codex"], "npm install -g @openai/codex", id="agent not installed"),
        pytest.param(["plan.md", "--agent", "nope"], "unknown agent", id="unknown agent"),
        pytest.param(["plan.md", "--max-iterations", "0"], "invalid value '0'", id="no iterations"),
        pytest.param(["plan.md", "--permission-mode", "loose"], "invalid value 'loose'", id="unknown mode"),
        pytest.param(["plan.md", "--max-cost", "5"], "reports no cost", id="budget with no cost"),
        pytest.param(["plan.md", "-j", "2", "--no-commit"], "cannot go with --no-commit", id="jobs with no commit"),
        pytest.param(
            ["plan.md", "--worktree", "--no-commit"], "cannot go with --no-commit", id="worktree with no commit"
        ),
    ],
)
def test_bad_arguments_are_refused_in_one_line(project, args, said):
    project.setup(1)

    assert_refused(project, args, said)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        pytest.param(b"a\0b", "not UTF-8 text", id="binary"),
        pytest.param(b"a" * 10_500_000, "10 MB", id="huge"),
        pytest.param("- [ ] 1.1 a\n  Depends on: 1.1\n", "bad.md:1: dependency cycle", id="cycle"),
    ],
)
def test_a_bad_plan_is_refused_in_one_line(project, content, said):
    project.setup(1)
    project.write("bad.md", content)

    assert_refused(project, ["bad.md"], said)


def test_a_directory_is_refused_in_one_line(project):
    project.setup(1)
    (project / "d").mkdir()

    assert_refused(project, ["d"], "is a directory")


def test_a_missing_git_identity_is_refused_in_one_line(project):
    project.setup(1)
    project.git("config", "user.useConfigOnly", "true")
    (project.home / ".gitconfig").unlink()

    assert_refused(project, ["plan.md"], "git config user.name")


def test_a_merge_in_progress_is_refused_in_one_line(project):
    project.setup(1)
    project.write(".git/MERGE_HEAD", project.git("rev-parse", "HEAD") + "\n")

    assert_refused(project, ["plan.md"], "git merge --abort")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_bypass_as_root_is_refused_for_claude(project):
    project.setup(1, claude=True)

    ran = project.run("execute", "plan.md", env={"IS_SANDBOX": ""})

    assert "--permission-mode auto" in ran.error
    assert project.calls == []


def test_with_no_agent_configured_the_first_installed_is_named(project):
    project.setup(1)
    project.write(".wiggumrc", "")
    project.program("pi", "exit 1")

    assert "Agent: pi --mode json" in project.execute("--dry-run")


EXPECTED = json.loads((SAMPLES / "plans/expected.json").read_text())
JSON_SAMPLES = [name for name in EXPECTED if name.endswith(".json")]
MARKDOWN_SAMPLES = [name for name in EXPECTED if name not in JSON_SAMPLES]


def complete_sample(project, name):
    """Run a sample plan to its end. Returns its bytes before and after."""
    original = (SAMPLES / "plans" / name).read_bytes()
    tick_in_any_dialect = f"'{sys.executable}' -S '{ROOT}/tests/rig/tick.py'"
    project.setup(None, implement=tick_in_any_dialect, files={name: original})
    project.ok("execute", name)
    assert project.status(name)["tasks"]["remaining"] == 0
    return original, (project / name).read_bytes()


@pytest.mark.parametrize("name", MARKDOWN_SAMPLES)
def test_every_markdown_sample_completes_with_only_its_boxes_changed(project, name):
    original, result = complete_sample(project, name)

    assert len(result) == len(original)
    changed_to = [chr(new) for old, new in zip(original, result) if old != new]
    assert len(changed_to) == EXPECTED[name]["remaining"]
    assert set(changed_to) == {"x"}


@pytest.mark.parametrize("name", JSON_SAMPLES)
def test_every_json_sample_completes_with_only_passes_changed(project, name):
    original, result = complete_sample(project, name)

    assert result == re.sub(rb'("passes": ?)false', rb"\1true", original)


def test_optional_tasks_run_unless_skipped(project):
    project.setup("- [ ] a one\n- [ ]* b optional\n")

    project.execute("--skip-optional")
    assert project.phases.count("implement") == 1

    project.agent("tick_all")
    project.execute()
    assert project.phases.count("implement") == 2
