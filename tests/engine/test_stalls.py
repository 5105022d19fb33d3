"""Tasks on which the agent makes no progress."""


def test_an_agent_that_changes_nothing_stalls_after_two_attempts(project):
    project.setup(3, implement=":")

    ran = project.execute(code=4)

    assert project.phases.count("implement") == 2
    assert "No progress detected" in ran
    assert "stall: no progress on iteration 2 (3 remaining, 0 dropped, stall 2)" in project.read("plan.log")


def test_identical_replies_and_titles_are_not_a_stall(project):
    always_the_same_reply = """
        work
        echo Done.
    """
    project.setup("- [ ] same thing\n" * 5, implement=always_the_same_reply)

    project.execute()

    assert project.read("same.txt").count("\n") == 5
    assert "line 5" in project.prompts("implement")[4]


def test_blocked_ends_the_attempts_and_shows_the_question(project):
    project.setup(2, implement="echo '<blocked>Which database?</blocked>'")

    ran = project.execute(code=4)

    assert project.phases.count("implement") == 1
    assert "is blocked: Which database?" in ran


def test_keep_going_sets_work_aside_and_a_rerun_takes_it_up(project):
    plan = "- [ ] 1.1 stuck\n- [ ] 1.2 needs it\n  Depends on: 1.1\n- [ ] 1.3 free\n"
    block_on_the_first_task = """
        if [[ $WIGGUM_TASK == 1.1* ]]; then
            echo half > h
            echo '<blocked>key</blocked>'
        else
            work
        fi
    """
    project.setup(plan, implement=block_on_the_first_task)

    ran = project.execute("--keep-going", code=4)

    branch = project.git("branch", "--list", "wiggum/*").strip()
    assert branch in ran
    assert project.git("show", f"{branch}:h") == "half"
    assert list(project.path.glob("h*")) == []
    assert [path.name for path in project.path.glob("1*")] == ["1.3.txt"]

    project.agent("work")
    project.execute("--keep-going")

    assert project.read("h") == "half\n"
    assert project.git("branch", "--list", "wiggum/*") == ""
    assert project.dirty == ""
