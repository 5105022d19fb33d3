import json
import os
import random
import signal

import pytest

from rig.project import alive, until

MEET = 'touch "$RIG/met-${WIGGUM_TASK%% *}"; until (( $(ls "$RIG" | grep -c ^met-) >= 2 )); do sleep .02; done'


def free(*names):
    return "".join(f"- [ ] {name} step\n  Depends on: none\n" for name in names)


def tidy(project):
    return not project.git("branch", "--list", "wiggum/*") and "\n" not in project.git("worktree", "list")


def test_ten_tasks_on_two_workers_all_land_in_a_line(project):
    names = [f"t{number}" for number in range(10)]
    setup = 'setup = echo >> "$RIG/setups"; cp "$WIGGUM_PROJECT/.env" .'
    project.setup(free(*names), setup, "verify = test -f .env", implement=f"{MEET}; work").write(".env", "S")
    ran = project.execute("-j", "2")
    assert sorted(project.subjects()[1:-1]) == [f"{name} step" for name in names]
    assert [attempt["result"] for attempt in project.events("attempt")] == ["done"] * 10
    assert project.git("rev-list", "--merges", "HEAD") == "" and project.dirty == "?? .env" and tidy(project)
    assert (project.rig / "setups").read_text() == "\n\n" and "[w1] " in ran and "[w2] " in ran
    assert {span["worker"] for span in json.loads(project.ok("report", "plan.md", "--json").out)["timeline"]} == {
        "",
        "1",
        "2",
    }


@pytest.mark.parametrize("seed", range(3))
def test_no_task_starts_before_its_dependencies_have_landed(project, seed):
    chance, names = random.Random(seed), [f"T{number}" for number in range(8)]
    needs = {name: chance.sample(names[:index], min(index, chance.randrange(3))) for index, name in enumerate(names)}
    chance.shuffle(names)
    plan = "".join(f"- [ ] {name} step\n  Depends on: {', '.join(needs[name]) or 'none'}\n" for name in names)
    project.setup(plan, implement='ls > "$RIG/saw-${WIGGUM_TASK%% *}"; work').execute("-j", "3")
    for name in names:
        assert {f"{need}.txt" for need in needs[name]} <= set((project.rig / f"saw-{name}").read_text().split())


def test_an_ordinary_plan_stays_in_order_and_says_so(project):
    assert "nothing to overlap" in project.setup(3).execute("-j", "3")
    assert project.subjects()[1:4] == ["t1 step", "t2 step", "t3 step"]


def test_tasks_that_share_files_do_not_run_together(project):
    plan = "".join(
        f"- [ ] {name} step\n  Depends on: none\n  Files: `{path}`\n" for name, path in (("a", "src/"), ("b", "src/x"))
    )
    project.setup(plan, implement='ls >> "$RIG/saw"; work').execute("-j", "2")
    assert "a.txt" in (project.rig / "saw").read_text()


def test_two_tasks_that_edit_one_line_are_merged_by_the_agent(project):
    script = f'{MEET}; echo "${{WIGGUM_TASK%% *}}" > line; tick'
    project.setup(free("a", "b"), implement=script, merge="edit '/^[<=>]/d' line", files={"line": "base\n"})
    project.execute("-j", "2")
    assert sorted(project.read("line").split()) == ["a", "b"] and tidy(project)
    assert "<<<<<<<" not in project.git("log", "-p")


@pytest.mark.parametrize("script", ['echo "$WIGGUM_TASK" > line; work', "work"])
def test_work_that_cannot_be_merged_is_kept_on_a_branch_and_ours_stays_green(project, script):
    rules = ("verify = test ! -e a.txt -o ! -e b.txt", "max_validation_retries = 2")
    ran = project.setup(free("a", "b"), *rules, implement=f"{MEET}; {script}", files={"line": "base\n"}).execute(
        "-j", "2", code=4
    )
    (landed,) = [name for name in "ab" if (project / f"{name}.txt").exists()]
    other, branch = "ab".replace(landed, ""), project.git("branch", "--list", "wiggum/*").strip()
    assert branch in ran and project.git("show", f"{branch}:{other}.txt") and f"[ ] {other}" in project.read("plan.md")
    assert project.phases.count("merge") == 2 and "\n" not in project.git("worktree", "list")


def test_a_file_of_the_users_that_blocks_a_landing_is_not_overwritten(project):
    project.setup(free("a", "b")).write("a.txt", "mine")
    ran = project.execute("-j", "2", code=4)
    assert project.read("a.txt") == "mine" and (project / "b.txt").exists() and "did not land" in ran


def test_tasks_that_workers_add_are_carried_into_the_plan(project):
    script = (
        f"""{MEET}; work; [[ $WIGGUM_TASK == new* ]] || echo "- [ ] new-${{WIGGUM_TASK%% *}} step" >> "$WIGGUM_PLAN" """
    )
    project.setup(free("a", "b"), implement=script).execute("-j", "2")
    assert project.status()["tasks"] == {"total": 4, "done": 4, "remaining": 0, "dropped": 0}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_stopping_several_workers_loses_nothing(project, number):
    script = "name=${WIGGUM_TASK%% *}; if once $name; then touch half-$name; tick; hold $name; else work; fi"
    run = project.setup(free("a", "b"), implement=script).start("execute", "plan.md", "-j", "2")
    agents = [project.reached("a"), project.reached("b")]
    assert sorted(project.status()["workers"].values()) == ["a step", "b step"]
    run.finish(number)
    project.execute("-j", "2")
    assert not any(map(alive, agents)) and tidy(project) and {"half-a", "half-b"} <= project.ever_committed()
    assert [project.subjects().count(f"{name} step") for name in "ab"] == [1, 1]


def test_pause_and_budgets_cover_every_worker(project):
    project.setup(free(*"abcdef"), claude=True, implement="hold ${WIGGUM_TASK%% *}; work")
    run = project.start("execute", "plan.md", "-j", "2", "--max-cost", "0.75")
    project.reached("a"), project.reached("b")
    project.ok("pause")
    project.go("a"), project.go("b")
    until(lambda: project.status()["state"] == "paused")
    project.ok("resume")
    assert "--max-cost" in run.finish() and len(project.calls) == 3 and tidy(project)


def test_worktree_leaves_the_users_checkout_alone(project):
    project.setup(2).write("mine", "x")
    assert "git merge wiggum/plan" in project.execute("--worktree", "--max-iterations", "1", code=4)
    project.execute("--worktree")
    assert (
        project.subjects() == ["Start"] and project.dirty == "?? mine" and "\n" not in project.git("worktree", "list")
    )
    assert project.status()["tasks"]["done"] == 2 and project.phases.count("implement") == 2
    project.git("merge", "--ff-only", "wiggum/plan")
    assert (project / "t2.txt").exists()


def test_a_loop_in_a_worktree(project):
    project.setup(None, loop="touch made; echo '<promise>COMPLETE</promise>'").ok("ralph", "x", "--worktree")
    assert not (project / "made").exists() and "made" in project.git("ls-tree", "wiggum/ralph")


def test_a_landing_that_a_crash_cut_in_half_is_made_again(project):
    project.setup(free("a", "b"))
    halt = '[[ $1 == prepared ]] && grep -q refs/heads/main && mkdir "$RIG/halted" || exit 0'
    project.program("reference-transaction", f'{halt}; echo $PPID > "$RIG/git"; sleep 999', project / ".git/hooks")
    run = project.start("execute", "plan.md", "-j", "2")
    merge = project.pid_in("git")
    run.finish(signal.SIGKILL)
    os.killpg(merge, signal.SIGKILL)
    project.execute("-j", "2")
    assert sorted(project.subjects()[1:-1]) == ["a step", "b step"] and project.dirty == "" and tidy(project)


def test_a_worktree_rerun_takes_in_the_users_edits_to_the_plan(project):
    project.setup("- [ ] a one\n- [ ] b two\n  Check: `test -f typo`\n", "max_validation_retries = 0")
    project.execute("--worktree", code=4)
    project.write("plan.md", project.read("plan.md").replace("typo", "b.txt"))
    assert "Move it away before you merge" in project.execute("--worktree")
    assert project.git("show", "wiggum/plan:a.txt") == "a one"
