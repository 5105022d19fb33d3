"""With --worktree, a run keeps to a branch and a worktree of its own."""


def linked_worktrees(project):
    return project.git("worktree", "list").splitlines()[1:]


def test_worktree_leaves_the_users_checkout_alone(project):
    project.setup(2)
    project.write("mine", "x")

    assert "git merge wiggum/plan" in project.execute("--worktree", "--max-iterations", "1", code=4)
    project.execute("--worktree")

    assert project.subjects() == ["Start"]
    assert project.dirty == "?? mine"
    assert linked_worktrees(project) == []
    assert project.status()["tasks"]["done"] == 2
    assert project.phases.count("implement") == 2

    project.git("merge", "--ff-only", "wiggum/plan")
    assert (project / "t2.txt").exists()


def test_a_loop_in_a_worktree_commits_to_its_own_branch(project):
    make_and_promise = """
        touch made
        echo '<promise>COMPLETE</promise>'
    """
    project.setup(None, loop=make_and_promise)

    project.ok("ralph", "x", "--worktree")

    assert not (project / "made").exists()
    assert "made" in project.git("ls-tree", "wiggum/ralph")


def test_a_worktree_rerun_takes_in_the_users_edits_to_the_plan(project):
    project.setup("- [ ] a one\n- [ ] b two\n  Check: `test -f typo`\n", "max_validation_retries = 0")
    project.execute("--worktree", code=4)
    project.write("plan.md", project.read("plan.md").replace("typo", "b.txt"))

    ran = project.execute("--worktree")

    assert "Move it away before you merge" in ran
    assert project.git("show", "wiggum/plan:a.txt") == "a one"
