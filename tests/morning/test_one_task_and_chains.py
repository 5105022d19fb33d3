"""execute --task, and chain --independent."""

import json

import pytest

from rig.scripts import NOT_BROKEN

BREAK_A = """
    work
    if [[ $WIGGUM_TASK == a* ]] && [[ ! -e $RIG/mended ]]; then touch broken; else rm -f broken; fi
"""
RECORD = 'notify = cat >> "$RIG/heard"'


def heard(project):
    return [json.loads(line) for line in (project.rig / "heard").read_text().splitlines()]


@pytest.mark.parametrize("flags", [[], ["-j", "3"]])
def test_only_the_task_that_is_named_is_done(project, flags):
    project.setup(3, "verify = true")

    ran = project.execute("--task", "t2", *flags)

    assert project.calls == [("implement", "t2 step")]
    assert "The plan still has 2 open" in ran
    assert project.dirty == ""
    assert "t1 step: another task was asked for" in project.ok("report").out
    assert "finished already" in project.run("execute", "plan.md", "--task", "2").error

    project.ok("chain", "plan.md")  # It does not take the plan for complete.

    assert project.phases == ["implement", "sync", "implement", "implement"]


def test_a_task_that_cannot_be_done_yet_is_refused_before_any_call(project):
    project.setup("- [ ] 1.1 a\n- [ ] 1.2 b\n  - Depends on: 1.1\n")

    assert 'depends on "1.1 a"' in project.run("execute", "plan.md", "--task", "1.2").error
    assert "has no task '9'" in project.run("execute", "plan.md", "--task", "9").error
    assert "has no task ''" in project.run("execute", "plan.md", "--task", "").error
    assert "1.2" not in project.execute("--task", "1.1", "--dry-run").out
    assert project.calls == []


def two_plans(project, *config):
    plans = {"a.md": "- [ ] a one\n", "b.md": "- [ ] b two\n"}
    project.setup(
        None, NOT_BROKEN, RECORD, "max_validation_retries = 0", *config, claude=True, implement=BREAK_A, files=plans
    )


@pytest.mark.parametrize("flags", [[], ["--worktree"]])
def test_an_independent_chain_sets_the_failed_work_aside_and_goes_on(project, flags):
    two_plans(project)
    branch = "wiggum/a" if flags else "main"

    ran = project.run("chain", "a.md", "b.md", "--independent", *flags)

    assert ran.code == 5
    assert "1 of 2 plan(s) did not complete: a.md" in ran
    tracked = project.git("ls-tree", "--name-only", branch).split()
    assert "b.txt" in tracked
    assert "a.txt" not in tracked
    assert project.dirty == ""
    assert "a.txt" in project.ever_committed()
    assert [message["not_run"] for message in heard(project)] == [[], []]

    (project.rig / "mended").touch()
    ran = project.ok("chain", "a.md", "b.md", "--independent", *flags)

    assert "Took up the work that was set aside" in ran
    assert "complete already" in ran


def test_an_independent_chain_goes_past_a_plan_that_cannot_run(project):
    two_plans(project)
    project.write("a.md", "- [ ] 1.1 a\n  - Depends on: 1.1\n")

    assert project.run("chain", "a.md", "b.md", "--independent").code == 5
    assert project.status("b.md")["status"] == "complete"
    assert "commits" in project.run("chain", "b.md", "--independent", "--no-commit").error


def test_a_notification_says_in_words_what_happened_and_what_did_not_run(project):
    two_plans(project)

    assert project.run("chain", "a.md", "b.md").code == 5

    (end,) = heard(project)
    assert end["cost"] == 0.25 * len(project.calls)
    assert end["not_run"] == [str(project / "b.md")]
    assert end["text"].startswith("a.md in project: stalled · 0/1 done\n")
    assert 'Needs you: "a one" is not done' in end["text"]
    assert end["text"].endswith("Spent: $0.75.\nThe rest of the chain did not run: b.md.")


def test_a_spent_budget_stops_even_an_independent_chain_and_says_so(project):
    two_plans(project, "max_cost = 0.3")

    assert project.run("chain", "a.md", "b.md", "--independent").code == 5

    assert project.status("b.md")["kind"] == "new"
    assert any("did not run: b.md" in message["text"] for message in heard(project))
