"""Grades and open concerns travel with the branch."""

import json
import signal

import pytest

PLAN = "- [ ] a one\n  - Check: `test -f a.txt`\n- [ ] b two\n"
CAVEAT = "Leap years are wrong, which fixes #9 only in part. " * 3
OWNS_UP = f"work; [[ $WIGGUM_TASK == a* ]] || echo '<caveat>{CAVEAT}</caveat>'"


def clone(project, source=".", *flags):
    project.git("clone", "--quiet", *flags, str(source), "../two")
    return project.base / "two"


def proof_in(project, folder=None):
    report = json.loads(project.ok("report", "plan.md", "--json", cwd=folder).out)
    tasks = report["whole_plan"]["tasks"]
    return report["status"], [(task["proof"], [each["id"] for each in task["concerns"]]) for task in tasks]


def test_a_clone_reports_the_same_and_may_accept(project):
    project.setup(PLAN, "verify = true", implement=OWNS_UP)
    project.held("execute", "plan.md")
    two = clone(project)

    assert project.status(cwd=two)["proof"] == "1 proven, 1 passing, 1 concern"
    assert proof_in(project, two) == proof_in(project)
    assert project.ok("report", "plan.md", "--markdown", cwd=two).out.count("Leap years are wrong") == 3
    assert "fixes #9" not in project.git("log", "--format=%B")
    assert "Status: complete" in project.ok("accept", "plan.md", "--all", cwd=two)


def test_a_run_in_a_clone_is_held_by_the_concern_and_its_acceptance_travels_back(project):
    project.setup(PLAN, "verify = true", implement=OWNS_UP)
    project.held("execute", "plan.md")
    two = clone(project)

    assert "1 proven, 1 passing, 1 concern" in project.held("execute", "plan.md", cwd=two)
    project.ok("accept", "plan.md", "--all", cwd=two)
    project.execute(cwd=two)
    project.git("pull", "--quiet", "--ff-only", str(two))

    assert proof_in(project) == ("complete", [("proven", []), ("passing", [])])


def test_a_new_plan_of_the_same_name_inherits_nothing(project):
    project.setup(PLAN, "verify = true", implement=OWNS_UP)
    project.held("execute", "plan.md")
    project.write("plan.md", "- [ ] another one\n")
    project.commit()

    project.execute(cwd=clone(project))


def test_a_second_clone_keeps_a_draft_until_the_first_has_pushed_its_acceptance(project, connect):
    github = connect(PLAN, "verify = true", implement=OWNS_UP)
    project.held("execute", "plan.md", "--pr")
    (pull,) = github.pulls
    two = clone(project, github.remote, "--branch", pull["branch"])

    project.ok("pr", "plan.md", cwd=two)
    assert (pull["draft"], "Leap years" in pull["body"], "**proven**" in pull["body"]) == (True, True, True)

    project.ok("accept", "--all")
    project.ok("pr")
    assert project.dirty == ""
    project.shell("git pull -q --ff-only", cwd=two)
    project.ok("pr", "plan.md", cwd=two)
    assert (pull["draft"], "Leap years" in pull["body"]) == (False, False)


@pytest.mark.parametrize(("config", "flags"), [("", []), ("verify = true", ["--no-verify"])])
def test_work_that_nothing_checked_is_a_draft_in_any_clone(project, connect, config, flags):
    github = connect(1, config)
    project.execute("--pr", *flags)
    (pull,) = github.pulls
    assert pull["draft"]

    project.ok("pr", "plan.md", cwd=clone(project, github.remote, "--branch", pull["branch"]))

    assert (pull["draft"], "unverified" in pull["body"]) == (True, True)


def test_a_run_that_was_killed_has_passed_on_its_grade_and_its_concern(project):
    script = "[[ $WIGGUM_TASK == b* ]] && once held && hold b; work; once said && echo '<caveat>No docs</caveat>'"
    project.setup(PLAN, "verify = true", implement=script)
    run = project.start("execute", "plan.md")
    project.reached("b")
    run.finish(signal.SIGINT)

    assert "1 proven, 1 passing, 1 concern" in project.held("execute", "plan.md", cwd=clone(project))


def test_clones_that_have_diverged_keep_each_others_concerns(project):
    plan = "- [ ] a one\n\n- [ ] b two\n  Depends on: none\n"
    project.setup(plan, "verify = true", implement='work; echo "<caveat>Half of $WIGGUM_TASK</caveat>"')
    two = clone(project)
    project.held("execute", "plan.md", "--task", "1")
    project.held("execute", "plan.md", "--task", "2", cwd=two)
    project.git("pull", "--quiet", "--rebase", "-X", "theirs", str(two))
    project.git("clone", "--quiet", ".", "../three")

    assert len(project.status(cwd=project.base / "three")["concerns"]) == 2


def test_an_acceptance_outlasts_a_squash(project):
    project.setup(PLAN, "verify = true", implement=OWNS_UP)
    start = project.git("rev-parse", "HEAD")
    project.held("execute", "plan.md")
    project.ok("accept", "--all")
    project.execute()
    project.shell(
        f"git log --reverse --format=%B {start}.. > ../words; git reset --soft {start}; git commit -qF ../words"
    )

    assert proof_in(project, clone(project)) == ("complete", [("proven", []), ("passing", [])])
