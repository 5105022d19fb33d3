"""Tasks that run side by side, each in a worktree."""

import json
import os
import random
import signal

import pytest

from rig.history import git_version
from rig.project import alive, until

# No agent passes this until a second task has started, so the first two tasks do overlap.
MEET = """
    touch "$RIG/met-${WIGGUM_TASK%% *}"
    until (( $(ls "$RIG" | grep -c ^met-) >= 2 )); do
        sleep .02
    done
"""


def independent_tasks(*names):
    return "".join(f"- [ ] {name} step\n  Depends on: none\n" for name in names)


def wiggum_branches(project):
    return project.git("branch", "--list", "wiggum/*").split()


def linked_worktrees(project):
    return project.git("worktree", "list").splitlines()[1:]


def assert_nothing_is_left_over(project):
    assert wiggum_branches(project) == []
    assert linked_worktrees(project) == []


def test_ten_tasks_on_two_workers_all_land_in_a_line(project):
    names = [f"t{number}" for number in range(10)]
    setup = 'setup = echo >> "$RIG/setups"\nsetup = echo fresh >> "$RIG/setups"; cp "$WIGGUM_PROJECT/.env" .'
    project.setup(independent_tasks(*names), setup, "verify = test -f .env", implement=MEET + "work")
    project.write(".env", "S")

    ran = project.execute("-j", "2")

    assert sorted(project.subjects()[1:-1]) == [f"{name} step" for name in names]
    assert [attempt["result"] for attempt in project.events("attempt")] == ["done"] * 10
    assert project.git("rev-list", "--merges", "HEAD") == ""
    assert project.dirty == "?? .env"
    assert_nothing_is_left_over(project)
    assert (project.rig / "setups").read_text() == "\n" * 4 + "fresh\n"  # three copies, and the fresh checkout
    assert "[w1] " in ran
    assert "[w2] " in ran
    report = json.loads(project.ok("report", "plan.md", "--json").out)
    assert {span["worker"] for span in report["timeline"]} == {"", "1", "2"}


@pytest.mark.parametrize("seed", range(3))
def test_no_task_starts_before_its_dependencies_have_landed(project, seed):
    chance = random.Random(seed)
    names = [f"T{number}" for number in range(8)]
    needs = {}
    for index, name in enumerate(names):
        earlier = names[:index]
        count = min(len(earlier), chance.randrange(3))
        needs[name] = chance.sample(earlier, count)
    chance.shuffle(names)
    plan = ""
    for name in names:
        depends_on = ", ".join(needs[name]) or "none"
        plan += f"- [ ] {name} step\n  Depends on: {depends_on}\n"
    list_files_then_work = """
        ls > "$RIG/saw-${WIGGUM_TASK%% *}"
        work
    """
    project.setup(plan, implement=list_files_then_work)

    project.execute("-j", "3")

    for name in names:
        seen = (project.rig / f"saw-{name}").read_text().split()
        for need in needs[name]:
            assert f"{need}.txt" in seen


def test_an_ordinary_plan_stays_in_order_and_says_so(project):
    project.setup(3)

    ran = project.execute("-j", "3")

    assert "nothing to overlap" in ran
    assert project.subjects()[1:4] == ["t1 step", "t2 step", "t3 step"]


def test_tasks_that_share_files_do_not_run_together(project):
    plan = independent_tasks("a") + "  Files: `src/`\n"
    plan += independent_tasks("b") + "  Files: `src/x`\n"
    list_files_then_work = """
        ls >> "$RIG/saw"
        work
    """
    project.setup(plan, implement=list_files_then_work)

    project.execute("-j", "2")

    assert "a.txt" in (project.rig / "saw").read_text()  # So b began after a had landed.


def test_two_tasks_that_edit_one_line_are_merged_by_the_agent(project):
    overwrite_the_line = """
        echo "${WIGGUM_TASK%% *}" > line
        tick
    """
    keep_both_sides = "edit '/^[<=>]/d' line"
    plan = independent_tasks("a", "b")
    project.setup(plan, implement=MEET + overwrite_the_line, merge=keep_both_sides, files={"line": "base\n"})

    project.execute("-j", "2")

    assert sorted(project.read("line").split()) == ["a", "b"]
    assert_nothing_is_left_over(project)
    assert "<<<<<<<" not in project.git("log", "-p")


WORK_ON_ONE_LINE = """
    echo "$WIGGUM_TASK" > line
    work
"""


@pytest.mark.parametrize("script", [WORK_ON_ONE_LINE, "work"], ids=["conflict", "red together"])
def test_work_that_cannot_be_merged_is_kept_on_a_branch_and_ours_stays_green(project, script):
    never_both = "verify = test ! -e a.txt -o ! -e b.txt"
    plan = independent_tasks("a", "b")
    project.setup(plan, never_both, "max_validation_retries = 2", implement=MEET + script, files={"line": "base\n"})

    ran = project.execute("-j", "2", code=4)

    # Either task may win the race, but exactly one does.
    (loser,) = [name for name in ("a", "b") if not (project / f"{name}.txt").exists()]
    (branch,) = wiggum_branches(project)
    assert branch in ran
    assert project.git("show", f"{branch}:{loser}.txt")
    assert f"[ ] {loser}" in project.read("plan.md")
    assert project.phases.count("merge") == 2
    assert linked_worktrees(project) == []


def test_a_file_of_the_users_that_blocks_a_landing_is_not_overwritten(project):
    project.setup(independent_tasks("a", "b"))
    project.write("a.txt", "mine")

    ran = project.execute("-j", "2", code=4)

    assert project.read("a.txt") == "mine"
    assert (project / "b.txt").exists()
    assert "did not land" in ran


def test_tasks_that_workers_add_are_carried_into_the_plan(project):
    work_and_add_a_task = """
        work
        if [[ $WIGGUM_TASK != new* ]]; then
            echo "- [ ] new-${WIGGUM_TASK%% *} step" >> "$WIGGUM_PLAN"
        fi
    """
    project.setup(independent_tasks("a", "b"), implement=MEET + work_and_add_a_task)

    project.execute("-j", "2")

    assert project.status()["tasks"] == {"total": 4, "done": 4, "remaining": 0, "dropped": 0}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["KILL", "TERM"])
def test_stopping_several_workers_loses_nothing(project, number):
    hold_each_task_half_done = """
        name=${WIGGUM_TASK%% *}
        if once $name; then
            touch half-$name
            tick
            hold $name
        else
            work
        fi
    """
    project.setup(independent_tasks("a", "b"), implement=hold_each_task_half_done)
    run = project.start("execute", "plan.md", "-j", "2")
    agent_a = project.reached("a")
    agent_b = project.reached("b")
    assert sorted(project.status()["workers"].values()) == ["a step", "b step"]

    run.finish(number)
    project.execute("-j", "2")

    assert not alive(agent_a)
    assert not alive(agent_b)
    assert_nothing_is_left_over(project)
    assert {"half-a", "half-b"} <= project.ever_committed()
    assert project.subjects().count("a step") == 1
    assert project.subjects().count("b step") == 1


def test_pause_and_budgets_cover_every_worker(project):
    hold_each_task = """
        hold ${WIGGUM_TASK%% *}
        work
    """
    project.setup(independent_tasks("a", "b", "c", "d", "e", "f"), claude=True, implement=hold_each_task)
    run = project.start("execute", "plan.md", "-j", "2", "--max-cost", "0.75")  # the cost of three calls
    project.reached("a")
    project.reached("b")

    project.ok("pause")
    project.go("a")
    project.go("b")
    until(lambda: project.status()["state"] == "paused")
    project.ok("resume")

    assert "--max-cost" in run.finish()
    assert len(project.calls) == 3
    assert_nothing_is_left_over(project)


@pytest.mark.skipif(git_version() < [2, 28], reason="this git has no reference-transaction hook")
def test_a_landing_that_a_crash_cut_in_half_is_made_again(project):
    # Git calls this hook when the files have changed and the branch is about to move.
    hang_the_first_landing = """
        if [[ $1 == prepared ]] && grep -q refs/heads/main && mkdir "$RIG/halted"; then
            echo $PPID > "$RIG/git"
            sleep 999
        fi
    """
    project.setup(independent_tasks("a", "b"))
    project.program("reference-transaction", hang_the_first_landing, project / ".git/hooks")
    run = project.start("execute", "plan.md", "-j", "2")
    git_merge = project.pid_in("git")
    run.finish(signal.SIGKILL)
    os.killpg(git_merge, signal.SIGKILL)

    project.execute("-j", "2")

    assert sorted(project.subjects()[1:-1]) == ["a step", "b step"]
    assert project.dirty == ""
    assert_nothing_is_left_over(project)


def test_a_step_is_judged_against_the_workers_own_base(project):
    """Only task a makes the step green. Task b began without that work, and is not to blame for lacking it."""
    b_waits_for_the_test = """
        if [[ $WIGGUM_TASK == b* ]]; then
            hold b
        fi
        work
    """
    plan = independent_tasks("a", "b")
    project.setup(plan, "verify = test -f a.txt", "max_validation_retries = 1", implement=b_waits_for_the_test)

    started = project.start("execute", "plan.md", "-j", "2")
    project.reached("b")
    until(lambda: project.events("landed"))
    project.go("b")

    assert started.finish().code == 0
    assert project.phases.count("implement") == 2


def test_a_worker_may_not_break_a_step_that_went_green_while_it_worked(project):
    b_breaks_the_step = """
        if [[ $WIGGUM_TASK == b* ]]; then
            hold b
            touch broken
        fi
        work
    """
    step = "verify = test -f a.txt -a ! -e broken"
    project.setup(independent_tasks("a", "b"), step, "max_validation_retries = 1", implement=b_breaks_the_step)

    started = project.start("execute", "plan.md", "-j", "2")
    project.reached("b")
    until(lambda: project.events("landed"))
    project.go("b")

    assert started.finish().code == 4
    assert "broken" not in project.git("log", "--format=", "--name-only")


def test_the_baselines_autofix_does_not_keep_tasks_from_overlapping(project):
    plan = independent_tasks("a", "b")
    project.setup(plan, "autofix = echo tidy > notes.txt", files={"notes.txt": "messy\n"}, implement=MEET + "work")

    project.execute("-j", "2")

    assert len(project.events("landed")) == 2
    assert project.git("log", "--format=%s", "notes.txt").splitlines()[0] == "Apply what the project's checks changed"


@pytest.mark.parametrize("staged", ["--all", "'*.txt'"], ids=["with the plan", "without the plan"])
def test_an_agents_own_commits_land_as_one_for_each_task(project, staged):
    commit_twice = f"""
        name=${{WIGGUM_TASK%% *}}
        echo draft > "$name-draft.txt"
        git add --all
        git commit -qm "Draft $name"
        work
        git add {staged}
        git commit -qm "Finish $name"
    """
    project.setup(independent_tasks("a", "b", "c"), implement=MEET + commit_twice)

    project.execute("-j", "3")

    assert sorted(project.subjects()[1:-1]) == ["a step", "b step", "c step"]
    for name in "abc":
        assert f"- Draft {name}\n- Finish {name}\n" in project.git("log", "--format=%b", f"{name}-draft.txt")
        assert project.git("show", f"HEAD:{name}.txt") == f"{name} step"
    assert project.git("show", "HEAD:plan.md").count("[x]") == 3
    assert project.git("log", "--merges") == ""
    assert project.dirty == ""
    assert_nothing_is_left_over(project)


def test_an_agents_own_commits_do_not_land_while_they_are_red(project):
    b_commits_a_fault = """
        work
        if [[ $WIGGUM_TASK == b* ]]; then
            touch broken
        fi
        git add --all
        git commit -qm "By the agent: $WIGGUM_TASK"
    """
    plan = independent_tasks("a", "b")
    project.setup(plan, "verify = test ! -e broken", "max_validation_retries = 0", implement=MEET + b_commits_a_fault)

    project.execute("-j", "2", code=4)

    assert "broken" not in project.git("log", "--format=", "--name-only")
    assert "[ ] b step" in project.read("plan.md")
    assert "By the agent: a step" in project.git("log", "--format=%b")
    (branch,) = wiggum_branches(project)
    assert "broken" in project.git("ls-tree", "--name-only", branch).split()


@pytest.mark.parametrize("path", ["private/plan.md", "../elsewhere/plan.md"], ids=["ignored", "outside"])
def test_a_plan_that_git_does_not_carry_gets_every_workers_edits(project, path):
    work_and_add_a_task = """
        work
        if [[ $WIGGUM_TASK == b* ]]; then
            echo '- [ ] d step' >> "$WIGGUM_PLAN"
        fi
        git add --all
        git commit -qm "$WIGGUM_TASK"
    """
    files = {".gitignore": "private/\n", path: independent_tasks("a", "b", "c")}
    project.setup(None, files=files, implement=MEET + work_and_add_a_task)

    project.ok("execute", path, "-j", "2")

    assert project.read(path).count("[x]") == 4
    assert "[ ]" not in project.read(path)
    assert project.ever_committed() - {""} == {".gitignore", ".wiggumrc", "a.txt", "b.txt", "c.txt", "d.txt"}
    assert project.dirty == ""
    assert_nothing_is_left_over(project)


def test_a_check_that_is_red_beside_another_workers_runs_again_alone(project):
    one_port = """
        [[ $WIGGUM_WORKER ]] || exit 0
        echo "$WIGGUM_WORKER $CI" >> "$RIG/workers"
        mkdir "$RIG/port" || { touch "$RIG/clashed"; exit 1; }
        until [[ -e $RIG/clashed ]]; do sleep 0.02; done
        rmdir "$RIG/port"
    """
    step = project.program("one-port", one_port)
    project.setup(independent_tasks("a", "b"), f"verify = {step}", implement=MEET + "work")

    ran = project.execute("-j", "2")

    assert set((project.rig / "workers").read_text().splitlines()) == {"1 true", "2 true"}
    assert "fix" not in project.phases
    assert "flaky" not in ran
