import json
import os
import re

import pytest

from rig.project import ROOT, SAMPLES

CHECKED = "- [ ] a one\n  - Check: `test -f a.txt`\n- [ ] b two\n  - Check: `test -f b.txt`\n"


def test_ten_tasks_take_twelve_calls_and_eleven_verify_runs(project):
    project.setup(10, 'verify = echo >> "$RIG/verified"').execute()
    assert project.phases == ["sync", *["implement"] * 10, "summary"]
    assert (project.rig / "verified").read_text().count("\n") == 11
    assert project.subjects()[1:-1] == [f"t{number} step" for number in range(1, 11)]
    assert project.dirty == ""


def test_the_lines_and_files_that_scripts_rely_on(project):
    ran = project.setup(CHECKED, "verify = true", claude=True).execute()
    wanted = [
        *("Loading config from .wiggumrc", "=== WIGGUM EXECUTE MODE ===", "--- Phase 1: Diagnostic & Status Sync ---"),
        *("  session: session-1", "--- Phase 2: Iteration 1 of 30 (2 tasks remaining, 0 dropped) ---"),
        *("--- Phase 3: Summary & Alignment (complete) ---", "=== WIGGUM EXECUTION COMPLETE ==="),
        *("Summary: plan_summary.md", "Status: complete", "Log: plan.log", "Session: session-4"),
    ]
    assert [line for line in ran.err.splitlines() if line in wanted] == wanted
    assert "--- Validation pass (attempt 1 of 6) ---\nRunning: true\nPASSED: true\n" in ran.out
    assert re.search(r"\[1/2 · \d+s · \$0.50\] Bash make", ran.err)
    log = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "T", project.read("plan.log")).splitlines()
    assert log[:2] == ["--- wiggum run T ---", "[T] command: wiggum execute plan.md"]
    assert {
        *("[T] phase: 1 - diagnostic & status sync", "[T] phase: 2 - iteration 2 of 30 (1 tasks remaining, 0 dropped)"),
        *("[T] phase2-implement-1: session session-2", "[T] phase2-implement-1: done"),
        *("[T] stop: all tasks complete after iteration 2", "[T] complete: wiggum execution finished (complete)"),
    } <= set(log)
    assert not (project / "plan.pid").exists()
    assert "$1.00" in project.read("plan_summary.md")


def test_the_agent_proposes_the_commit_message(project):
    project.setup(1, implement="work; echo '<commit>Add $(it) `now`</commit>'").execute()
    assert project.subjects()[1] == "Add $(it) `now`"


def test_a_rerun_with_nothing_changed_calls_no_agent_and_commits_nothing(project):
    project.setup(CHECKED).execute()
    before = project.calls, project.subjects()
    project.execute()
    assert (project.calls, project.subjects()) == before


def test_the_iteration_limit_ends_incomplete_and_a_rerun_carries_on(project):
    ran = project.setup(3).execute("--iterations", "2", code=4)
    assert "Status: incomplete\nReason: reached the limit of 2 iterations" in ran
    assert project.ok("status", "plan.md").out.startswith(
        "Plan: plan.md\nTasks: 2/3 done, 1 remaining, 0 dropped\nState: finished: incomplete\n"
    )
    project.execute()
    assert project.phases.count("sync") == 1


def test_dependencies_set_the_order(project):
    project.setup("- [ ] 1.1 late\n  - Depends on: 1.2\n- [ ] 1.2 early\n").execute()
    assert [task for phase, task in project.calls if phase == "implement"] == ["1.2 early", "1.1 late"]


def test_context_benchmarks_and_prompt_overrides_reach_the_agent(project):
    files = {"spec.csv": "- [ ] not a task\n", ".wiggum/prompts/sync.md": "Ours: {{plan}}\r\n"}
    project.setup(2, "benchmark = echo size 41", files=files).execute("spec.csv", "--benchmark", "echo speed 7; false")
    first, second = project.prompts("implement")
    assert "spec.csv" in first and "size 41" not in first
    assert "size 41" in second and "speed 7" in second
    assert project.prompts("sync")[0].strip() == "Ours: plan.md"


def test_docs_are_updated_and_the_summary_goes_where_it_is_told(project):
    project.setup(1, docs="echo new > A.md", summary="echo My account.")
    ran = project.execute("--update-docs", "A.md,B.md", "--summary-file", "reports/s.md")
    assert "--- Phase 4: Documentation Update ---" in ran
    assert "B.md" in project.prompts("docs")[0]
    assert "My account." in project.read("reports/s.md")
    assert {"A.md", "reports/s.md"} <= project.ever_committed() and project.dirty == ""


def test_no_commit_and_no_verify(project):
    ran = project.setup(2, "verify = false").execute("--no-commit", "--no-verify")
    assert "(commit skipped via --no-commit)" in ran.err and "unverified" in ran
    assert project.subjects() == ["Start"] and project.status()["verified"] is False


def test_sessions_are_fresh_per_task_and_resumed_for_fixes(project):
    project.setup(CHECKED, claude=True, implement="tick", fix="work").execute()
    assert ["--resume" in project.argv(number) for number in range(1, 7)] == [False, False, True, False, True, False]
    assert project.argv(3)[-2:] == ["--resume", "session-2"]


def test_session_continue_and_agent_flags(project):
    project.setup(2, "model_execute = sonnet", "effort = low", claude=True)
    project.execute("--session", "continue", "--effort", "max", "--permission-mode", "auto")
    assert " ".join(project.argv(3)).endswith("--permission-mode auto --effort max --model sonnet --resume session-2")


def test_a_plan_on_stdin_is_saved_under_its_title_and_resumed(project):
    project.setup(None)
    text = "# Improve Chunking!\n\n- [ ] a one\n- [ ] b two\n"
    assert project.run("execute", "--max-iterations", "1", stdin=text).code == 4
    project.ok("execute", stdin=text)
    assert project.read("docs/improve-chunking_plan.md") == text.replace("[ ]", "[x]")
    assert (project / "docs/improve-chunking_summary.md").exists() and (project / "docs/stdin_summary.log").exists()
    assert project.phases.count("implement") == 2 and project.dirty == ""


def test_stdin_that_is_no_plan_is_refused_and_kept(project):
    project.setup(None)
    assert "no plan" in project.run("execute").error
    assert "docs/stdin.md" in project.run("execute", stdin="just chatter\n").error
    assert project.read("docs/stdin.md") == "just chatter\n" and project.calls == []


def test_dry_run_changes_nothing(project):
    project.setup(CHECKED, "verify = make test", claude=True)
    before = sorted(project.base.rglob("*"))
    out = project.execute("--dry-run").out
    assert "1. a one\n     Check: test -f a.txt" in out and "verify: make test" in out and "Agent: claude -p" in out
    assert sorted(project.base.rglob("*")) == before and project.calls == []


def test_a_task_of_300_kb_arrives_whole(project):
    body = "  " + "word " * 60_000 + "end"
    project.setup(f"- [ ] big one\n{body}\n").execute()
    assert body in project.prompts("implement")[0]


def test_a_repository_with_no_commit(project):
    project.agent()
    project.config()
    project.write("plan.md", CHECKED)
    project.execute()
    assert project.git("ls-files").split() == ["a.txt", "b.txt", "plan.md", "plan_summary.md"]


def test_a_subdirectory_with_spaces_and_accents_and_a_plan_named_like_a_flag(make_project):
    project = make_project("mon projet é").setup(None)
    project.write("sous dossier/-plän [1].md", "- [ ] café☕ one\n")
    project.write("sous dossier/.wiggumrc", project.read(".wiggumrc"))
    project.commit()
    project.ok("execute", "--", "-plän [1].md", cwd=project / "sous dossier")
    assert (project / "sous dossier/café☕.txt").exists() and project.dirty == ""
    assert project.status("sous dossier/-plän [1].md")["status"] == "complete"


def test_a_linked_worktree(project):
    project.setup(2).git("worktree", "add", "--quiet", "-b", "side", "../side")
    project.execute(cwd=project.base / "side", env={"GIT_DIR": str(project / ".git")})
    assert project.subjects("side")[1:3] == ["t1 step", "t2 step"] and project.subjects() == ["Start"]


def test_outside_git(make_project):
    project = make_project(git=False).setup(CHECKED)
    assert "not a git repository" in project.execute()
    assert project.status()["status"] == "complete"


@pytest.mark.parametrize("plan", ["ignored.md", "../outside.md"])
def test_a_plan_that_git_does_not_hold(project, plan):
    project.setup(None, files={".gitignore": "ignored*\n"}).write(plan, CHECKED)
    project.ok("execute", plan)
    assert project.subjects() == ["Start", "a one", "b two"] and "[ ]" not in project.read(plan)


def test_a_plan_with_no_tasks_is_never_complete_but_the_sync_may_add_some(project):
    assert "the plan has no tasks" in project.setup("# Prose\n").execute(code=4)
    project.setup("# More prose\n", sync='echo "- [ ] a one" >> "$WIGGUM_PLAN"').execute()
    assert (project / "a.txt").exists()


def test_control_characters_do_not_reach_the_terminal(project):
    project.setup("- [ ] a \x1b]0;title\x07 \x1b[2J one\n", implement=r"work; printf '\033[31mred\nStatus: forged\n'")
    ran = project.execute("--verbose")
    assert "red" in ran and not re.search(r"[\x1b\x07]|\nStatus: forged", ran.text + project.read("plan.log"))


@pytest.mark.parametrize(
    ("prepare", "args", "said"),
    [
        ("", ["missing.md"], "file not found: missing.md"),
        ("", ["plan.md", "missing.md"], "file not found: missing.md"),
        ("mkdir d", ["d"], "is a directory"),
        (r"printf 'a\0b' > b.md", ["b.md"], "not UTF-8 text"),
        ("head -c 10500000 /dev/zero | tr '\\0' a > b.md", ["b.md"], "10 MB"),
        ("", ["plan.md", "--agent", "codex"], "npm install -g @openai/codex"),
        ("", ["plan.md", "--agent", "nope"], "unknown agent"),
        ("git config user.useConfigOnly true; rm ~/.gitconfig", ["plan.md"], "git config user.name"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", ["plan.md"], "git merge --abort"),
        ("", ["plan.md", "--max-iterations", "0"], "invalid value '0'"),
        ("", ["plan.md", "--permission-mode", "loose"], "invalid value 'loose'"),
        ("", ["plan.md", "--max-cost", "5"], "reports no cost"),
        ("", ["plan.md", "-j", "2", "--no-commit"], "cannot go with --no-commit"),
        ("", ["plan.md", "--worktree", "--no-commit"], "cannot go with --no-commit"),
        ("printf -- '- [ ] 1.1 a\n  Depends on: 1.1\n' > c.md", ["c.md"], "c.md:1: dependency cycle"),
    ],
)
def test_preflight_refuses_in_one_line(project, prepare, args, said):
    project.setup(1).shell(prepare)
    ran = project.run("execute", *args)
    assert ran.code == 1 and said in ran.error and project.calls == []


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_bypass_as_root_is_refused_for_claude(project):
    ran = project.setup(1, claude=True).run("execute", "plan.md", env={"IS_SANDBOX": ""})
    assert "--permission-mode auto" in ran.error and project.calls == []


def test_with_no_agent_configured_the_first_installed_is_named(project):
    project.setup(1).write(".wiggumrc", "")
    project.program("pi", "exit 1")
    assert "Agent: pi --mode json" in project.execute("--dry-run")


EXPECTED = json.loads((SAMPLES / "plans/expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_every_sample_completes_with_only_its_boxes_changed(project, name):
    original = (SAMPLES / "plans" / name).read_bytes()
    ticker = f"'{project.wiggum[0]}' -S '{ROOT}/tests/rig/tick.py'"
    project.setup(None, implement=ticker, files={name: original})
    project.ok("execute", name)
    assert project.status(name)["tasks"]["remaining"] == 0
    result = (project / name).read_bytes()
    if name.endswith(".json"):
        assert result == re.sub(rb'("passes": ?)false', rb"\1true", original)
    else:
        changed = [(old, new) for old, new in zip(original, result) if old != new]
        assert len(result) == len(original) and len(changed) == EXPECTED[name]["remaining"]
        assert {new for _, new in changed} == {ord("x")}


def test_optional_tasks_run_unless_skipped(project):
    project.setup("- [ ] a one\n- [ ]* b optional\n").execute("--skip-optional")
    assert project.phases.count("implement") == 1
    project.agent("tick_all")
    project.execute()
    assert project.phases.count("implement") == 2
