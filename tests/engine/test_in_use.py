"""With `--review`, a fresh agent tries the finished plan's work in use."""

import pytest

from rig.calculator import open_kinds
from rig.project import alive

PASS = "echo 'Ran it, and saw t1.'; echo '<review>pass</review>'"
FAIL = "echo 'It crashes on no input.'; echo '<review>fail</review>'"
UNTRIED = "echo 'It needs a printer.'; echo '<review>untried</review>'"
PASS_IF_MENDED = f"if [[ -e mended ]]; then {PASS}; else {FAIL}; fi"


def set_up(project, use, *config, plan=1, **phases):
    """Every review of a diff passes."""
    review = f"""
        if [[ $WIGGUM_PERMISSION_MODE == read-only ]]; then
            echo '<review>pass</review>'
        else
            {use}
        fi
    """
    return project.setup(plan, *config, review=review, **phases)


def tries(project):
    return [prompt for prompt in project.prompts("review") if "throw-away copy" in prompt]


def test_the_agent_gets_the_request_and_its_report_reaches_the_reviewer(project):
    plan = "# Greeter\n\nSource: `issue.md`\n\nGreet people.\n\n## Constraints\n\n- Be polite.\n\n"
    plan += "## Tasks\n\n- [ ] t1 step\n  - Acceptance: It says hello.\n"
    set_up(project, f'echo "$WIGGUM_PERMISSION_MODE" > "$RIG/mode"; {PASS}', plan=plan)

    project.execute("--review", "--permission-mode", "acceptEdits")

    (prompt,) = tries(project)
    for part in ("issue.md", "Greet people.", "Be polite.", "[x] t1 step", "It says hello."):
        assert part in prompt
    assert project.phases == ["sync", "implement", "review", "review"]
    assert (project.rig / "mode").read_text() == "acceptEdits\n"
    assert "Ran it, and saw t1." in project.ok("report", "plan.md")
    assert "Ran it, and saw t1." in project.ok("report", "plan.md", "--markdown")


@pytest.mark.parametrize("flags", [[], ["--in-place"], ["--no-commit"], ["--worktree"]], ids=str)
def test_it_has_the_work_and_ignored_files_and_leaves_nothing_behind(project, flags):
    use = f"""
        cat t1.txt .env node_modules/dep.js > "$RIG/seen"
        pwd > "$RIG/where"
        for file in t1.txt .env node_modules/dep.js scratch "$WIGGUM_PLAN"; do echo scribble >> "$file"; done
        git add --all; git commit -qm scribble
        set -m; sleep 600 > /dev/null 2>&1 & echo $! > "$RIG/server"
        {PASS}
    """
    files = {".gitignore": ".env\nnode_modules/\n", ".env": "PORT=1\n", "node_modules/dep.js": "dep\n"}
    is_running = 'ps -o stat= -p "$(cat "$RIG/server")" | grep -v Z > "$RIG/running"'
    set_up(project, use, files=files, summary=is_running)

    project.execute("--review", *flags)

    assert (project.rig / "seen").read_text() == "t1 step\nPORT=1\ndep\n"
    assert project.shell("grep -r scribble . --exclude-dir=.git").out == ""
    assert "scribble" not in project.git("log", "--all", "--patch")
    assert project.shell('test -e "$(cat "$RIG/where")"').code == 1
    assert (project.rig / "running").read_text() == ""
    assert not alive(project.pid_in("server"))
    project.execute("--review", *flags)
    assert len(tries(project)) == 1


def test_what_it_writes_into_the_runs_own_copy_does_not_land(project):
    use = f'echo scribble | tee -a "$(cat "$RIG/copy")"/{{t1.txt,stray}} > /dev/null; {PASS}'
    set_up(project, use, implement='work; pwd > "$RIG/copy"')

    project.execute("--review")

    assert "scribble" not in project.git("log", "--all", "--patch")
    assert project.dirty == ""


def test_a_failure_gets_one_fix_through_the_gate_and_a_pass_withdraws_it(project):
    set_up(project, PASS_IF_MENDED, fix="touch mended")

    project.execute("--review")

    assert project.phases == ["sync", "implement", "review", "review", "fix", "review", "review"]
    assert "It crashes on no input." in project.prompts("fix")[0]
    assert "It crashes on no input." in tries(project)[1]
    assert "Mend what failed in use" in project.subjects()
    assert open_kinds(project) == []


def test_a_second_failure_is_a_concern_until_a_later_run_passes(project):
    set_up(project, PASS_IF_MENDED, fix="touch no-help")

    assert "It crashes on no input." in project.held("execute", "plan.md", "--review")
    assert (len(tries(project)), project.phases.count("fix")) == (2, 1)
    assert open_kinds(project) == ["failed-in-use"]

    calls = project.calls
    project.held("execute", "plan.md", "--review")
    assert project.calls == calls

    project.write("mended", "")
    project.commit()
    project.execute("--review")
    assert open_kinds(project) == []


def test_a_fix_that_is_red_is_set_aside_and_the_concern_stands(project):
    set_up(project, FAIL, "verify = test ! -e broken", fix="echo bad > broken")

    ran = project.held("execute", "plan.md", "--review")

    assert "What failed in use was not mended: it fails `test ! -e broken`" in ran
    assert "broken" not in project.ever_landed()
    assert project.waiting("broken") == "bad"
    assert len(tries(project)) == 1
    calls = project.calls
    project.held("execute", "plan.md", "--review")
    assert project.calls == calls


def test_the_ending_tells_why_the_agent_would_not_fix_it(project):
    set_up(project, FAIL, fix="echo 'The plan rules out empty input.'")

    ran = project.held("execute", "plan.md", "--review")

    assert "not mended: The plan rules out empty input." in ran
    assert len(tries(project)) == 1


def test_with_no_review_rounds_a_failure_gets_no_fix(project):
    set_up(project, FAIL, "max_review_rounds = 0")

    project.held("execute", "plan.md", "--review")

    assert "fix" not in project.phases


@pytest.mark.parametrize(("use", "calls"), [("echo Looks fine", 2), (f"{PASS}; exit 1", 3)], ids=["silent", "crash"])
def test_no_verdict_is_a_concern_and_gets_no_fix(project, use, calls):
    set_up(project, use)

    assert "gave no verdict" in project.held("execute", "plan.md", "--review")

    assert len(tries(project)) == calls
    assert "fix" not in project.phases


def test_work_that_cannot_be_run_here_is_complete_and_every_ending_says_so(project):
    set_up(project, UNTRIED)

    for flags in (["--review"], [], ["--review"]):
        assert "The work could not be tried in use: It needs a printer." in project.execute(*flags)

    assert len(tries(project)) == 1
    assert "fix" not in project.phases


def test_a_try_that_could_not_run_does_not_withdraw_a_failure(project):
    set_up(project, f"if once failed; then {FAIL}; else {UNTRIED}; fi", fix="touch mended")

    project.held("execute", "plan.md", "--review")

    assert open_kinds(project) == ["failed-in-use"]


def test_without_git_the_ending_says_that_nothing_was_tried(make_project):
    project = set_up(make_project("plain", git=False), PASS)

    assert "could not be tried in use: a throw-away copy needs a git repository" in project.execute("--review")


def test_one_task_gets_a_try_only_if_it_is_the_last(project):
    set_up(project, PASS, plan=2)

    project.execute("--review", "--task", "t1")
    assert tries(project) == []
    project.execute("--review", "--task", "t2")
    project.execute("--review")

    assert len(tries(project)) == 1


def test_a_budget_holds_and_the_next_run_makes_the_try(project):
    project.setup(1, claude=True, review="reply '<review>pass</review>'")

    ran = project.run("execute", "plan.md", "--review", "--max-cost", "0.7")
    assert ran.code != 0, ran
    assert project.read("plan.md") == "- [x] t1 step\n"
    assert tries(project) == []

    project.execute("--review")
    assert len(tries(project)) == 1
    assert "--resume" not in project.argv(project.prompts().index(tries(project)[0]) + 1)


def test_a_secret_in_the_report_is_masked(project):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    set_up(project, 'echo "It printed $API_TOKEN"; echo "<review>fail</review>"')

    ran = project.held("execute", "plan.md", "--review", env={"API_TOKEN": secret})

    told = ran.text + project.prompts("fix")[0] + project.ok("report", "plan.md").out
    assert "It printed" in told
    assert secret not in told


def test_a_long_plan_is_cut_short_and_the_agent_can_read_the_rest(project):
    plan = "Background. " * 5000 + "\n\n- [ ] t1 step\n\n## Constraints\n\n- Be polite.\n"
    set_up(project, f'grep -q "t1 step" "$WIGGUM_PLAN" && {{ {PASS}; }}', plan=plan)

    project.execute("--review")

    (prompt,) = tries(project)
    assert len(prompt) < 35_000
    assert "Be polite." in prompt
    assert "Read the rest in" in prompt
