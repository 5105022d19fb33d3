"""wiggum undo, and the trailers that it goes by."""

import re

import pytest

DEPENDENT = (
    "- [ ] **1.1** a\n- [ ] **1.2** b\n  - Depends on: 1.1\n- [ ] **1.3** c\n  - Depends on: 1.2\n- [ ] **1.4** d\n"
)
WRITE_LAST_WORD = 'echo x > "${WIGGUM_TASK##* }.txt"; tick'


def snapshot(project):
    files = {path.name: path.read_bytes() for path in project.path.iterdir() if path.is_file()}
    return files, project.git("rev-parse", "HEAD"), project.dirty, project.git("ls-files", "--stage")


def refused(project, *args):
    before = snapshot(project)
    error = project.run("undo", *args).error
    assert snapshot(project) == before
    return error


@pytest.mark.parametrize("flags", [[], ["-j", "2"]])
def test_undo_then_execute_redoes_that_task_with_the_feedback(project, flags):
    project.setup("".join(f"- [ ] t{number} step\n  - Depends on: none\n" for number in (1, 2, 3)), "verify = true")
    project.execute(*flags)
    head = project.git("rev-parse", "HEAD")

    project.ok("undo", "2", "-m", "It must be in capitals")

    assert project.git("rev-parse", "HEAD~") == head
    assert not (project / "t2.txt").exists()
    assert (project / "t3.txt").exists()
    assert project.dirty == ""
    assert project.status()["tasks"]["done"] == 2
    assert project.status()["proof"] == "2 passing"
    assert "It must be in capitals" in project.git("log", "-1", "--format=%b")
    calls_before = len(project.calls)

    project.execute(*flags)

    assert [call for call in project.calls[calls_before:] if call[0] == "implement"] == [("implement", "t2 step")]
    assert "It must be in capitals" in project.prompts("implement")[-1]
    assert "The user undid its work" in project.prompts("implement")[-1]
    assert "leave these open and as they are\n\n- t2 step" in project.prompts("sync")[-1]
    assert re.search(r"t2 step: done, 2 attempt\(s\), passing, commit \w+\n", project.read("plan_summary.md"))
    story = project.ok("show", "2").out
    assert story.index("Attempt 1") < story.index("Undone") < story.index("Attempt 2")
    assert "reverts 1 commit" in project.ok("undo", "2").out
    assert "open already" in refused(project, "2")


def test_finished_dependents_are_named_and_go_too_only_on_request(project):
    project.setup(DEPENDENT, implement=WRITE_LAST_WORD)
    project.execute()

    assert '"1.2 b", "1.3 c"' in refused(project, "1.1")
    project.ok("undo", "1.1", "--dependents")

    assert [path.name for path in project.path.glob("*.txt")] == ["d.txt"]
    assert project.read("plan.md") == DEPENDENT.replace("[ ] **1.4", "[x] **1.4")


def test_a_task_that_shares_the_commit_is_named(project):
    project.setup("- [ ] t1 step\n- [ ] t2 step\n  Check: `test -f both.txt`\n", implement="touch both.txt; tick_all")
    project.execute()

    assert "t2 step" in refused(project, "1")


def test_a_conflict_leaves_all_as_it_was(project):
    project.setup(2, implement='echo "$WIGGUM_TASK" > shared.txt; work', files={"shared.txt": "start\n"})
    project.execute()

    assert "conflicts with later changes to shared.txt" in refused(project, "1")
    assert project.status()["tasks"]["done"] == 2


def test_later_edits_and_a_rename_of_the_same_file_are_kept(project):
    lines = "".join(f"{number}\n" for number in range(20))
    project.setup(1, implement="edit 's/^2$/two/' a.txt; tick", files={"a.txt": lines})
    project.execute()
    project.git("mv", "a.txt", "b.txt")
    project.write("b.txt", project.read("b.txt") + "end\n")
    project.commit()

    project.ok("undo", "1")

    assert project.read("b.txt") == lines + "end\n"


def test_the_users_uncommitted_work_is_neither_lost_nor_committed(project):
    project.setup(1, files={"mine.txt": "old\n"})
    project.execute()
    project.write("mine.txt", "staged\n")
    project.git("add", "mine.txt")
    project.write("t1.txt", "my edit\n")
    assert "in the way: t1.txt" in refused(project, "1")
    project.git("checkout", "t1.txt")

    project.ok("undo", "1")

    assert project.dirty == "M  mine.txt"


def test_an_ignored_file_is_not_overwritten_by_one_that_comes_back(project):
    project.setup(1, implement="rm local.cfg; tick", files={"local.cfg": "old\n"})
    project.execute()
    project.write(".git/info/exclude", "local.cfg\nplan.log\n")
    project.write("local.cfg", "mine\n")

    assert "in the way: local.cfg" in refused(project, "1")


def test_a_hook_that_refuses_leaves_all_as_it_was(project):
    project.setup(1)
    project.execute()
    project.program("pre-commit", "echo frozen >&2; exit 1", project / ".git/hooks")

    assert "frozen" in refused(project, "1")


@pytest.mark.parametrize("then", ["", "clone", "rebase"])
def test_the_agents_own_commits_go_too(project, make_project, then):
    project.setup(2, implement='touch "own-$call"; git add "own-$call"; git commit -qm "Own $call"; work')
    project.execute()
    if then == "clone":
        clone = make_project("clone", git=False)
        clone.git("clone", "--quiet", str(project.path), ".")
        project = clone
    elif then == "rebase":
        project.git("checkout", "--quiet", "-b", "upstream", "HEAD~3")
        project.write("theirs", "x")
        project.commit("Upstream")
        project.git("rebase", "--quiet", "upstream", "main")

    project.ok("undo", "plan.md", "1")

    assert {"own-3", "t2.txt"} <= set(project.git("ls-files").split())
    assert {"own-2", "t1.txt"}.isdisjoint(project.git("ls-files").split())


def test_a_namesake_in_an_earlier_plan_is_left_alone(project):
    project.setup("- [ ] a one\n- [ ] b two\n- [ ] docs too\n")
    project.execute()
    project.write("plan.md", "- [ ] c three\n- [ ] docs too\n")
    project.execute()

    project.ok("undo", "docs")

    assert project.read("docs.txt") == "docs too\n"
    assert "a one" not in project.ok("report").out


def test_work_on_a_branch_that_is_not_merged_is_not_undone_here(project):
    project.setup(1)
    project.execute("--worktree")

    assert "Merge wiggum/plan first" in refused(project, "1")
    project.git("merge", "--quiet", "wiggum/plan")
    project.ok("undo", "1")
    assert not (project / "t1.txt").exists()


def test_nothing_is_undone_under_a_live_run(project):
    project.setup(2, implement="[[ $WIGGUM_TASK == t2* ]] && hold second; work")
    project.start("execute", "plan.md")
    project.reached("second")

    assert "already active" in refused(project, "1")


def test_a_stalled_tasks_work_does_not_land_with_the_task_that_is_redone(project):
    script = "[[ $WIGGUM_TASK == t2* ]] && { touch half.txt; echo '<blocked>How?</blocked>'; exit; }; work"
    project.setup(2, implement=script)
    project.execute(code=4)
    project.ok("undo", "1")

    project.execute("--task", "1")

    assert "half.txt" not in project.git("ls-files")
    assert "half.txt" in project.ever_committed()  # It waits on the task's branch.


NAMESAKES = "## API\n\n- [ ] Write tests\n\n## UI\n\n- [ ] Write tests\n"
ALIKE = "- [ ] Add login\n- [ ] Add tests for login\n"


@pytest.mark.parametrize("in_a_clone", [False, True])
@pytest.mark.parametrize("plan", [NAMESAKES, ALIKE])
def test_a_task_whose_line_is_deleted_leaves_its_commit_to_no_other(project, make_project, plan, in_a_clone):
    project.setup(plan, implement='touch "work-$call"; tick')
    project.execute()
    first, rest = project.read("plan.md").split("- [x]", 1)
    project.write("plan.md", first + rest.split("\n", 1)[1])
    project.commit()
    if in_a_clone:
        clone = make_project("clone", git=False)
        clone.git("clone", "--quiet", str(project.path), ".")
        project = clone

    project.ok("undo", "plan.md", "1")

    assert [path.name for path in project.path.glob("work-*")] == ["work-2"]


def test_a_new_plan_with_the_same_ids_has_a_history_of_its_own(project):
    project.setup("- [ ] 1.1 Add the parser\n- [ ] 1.2 Ship\n", implement=WRITE_LAST_WORD)
    project.execute("--max-iterations", "1", code=4)
    project.write("plan.md", "- [ ] 1.1 Add the printer\n- [ ] 1.2 Release\n")
    project.execute()

    project.ok("undo", "1.1")

    assert (project / "parser.txt").exists()
    assert "parser" not in project.ok("report").out


def test_a_commit_that_was_reworded_or_squashed_is_found_by_its_trailers(project):
    project.setup(1)
    project.execute("--worktree")
    project.git("merge", "--squash", "wiggum/plan")
    project.git("commit", "--quiet", "--no-edit")

    project.ok("undo", "1")

    assert not (project / "t1.txt").exists()


def test_edits_to_the_plan_stay_uncommitted(project):
    project.setup(1)
    project.execute()
    project.write("plan.md", project.read("plan.md") + "private thoughts\n")

    project.ok("undo", "1")

    assert project.read("plan.md") == "- [ ] t1 step\nprivate thoughts\n"
    assert "private" not in project.git("log", "--patch")


def test_an_undo_that_made_no_commit_names_none(project):
    project.setup(1, implement="tick")
    project.held("execute", "plan.md")
    project.write("plan.md", project.read("plan.md") + "private thoughts\n")
    project.ok("undo", "1")

    [heading] = [line for line in project.ok("show", "1").out.splitlines() if "Undone" in line]

    assert "commit" not in heading


def test_the_tick_of_a_run_that_died_is_not_taken_for_done(project):
    project.setup(2, implement="work; [[ $WIGGUM_TASK == t1* ]] || hold second")
    started = project.start("execute", "plan.md")
    project.reached("second")
    started.finish(9)

    assert "Result: unfinished" in project.ok("show", "2").out
    assert "died" in refused(project, "1")
    project.ok("note", "--task", "2", "Take care")
