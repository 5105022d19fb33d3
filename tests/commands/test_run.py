def test_run_takes_prompts_from_everywhere_and_prints_only_answers(project):
    two_prompts_and_a_blank = "two\r\nlines\r\n==\r\n\r\n==\r\nthree"
    project.setup(None, claude=True, run='reply "answer $call"', files={"steps": two_prompts_and_a_blank})

    ran = project.ok("run", "one", "-f", "steps", "--delimiter", "==", stdin="four\n")

    assert project.prompts() == ["one", "two\nlines", "three", "four"]
    assert ran.out == "answer 1\nanswer 2\nanswer 3\nanswer 4\n"
    assert project.argv(4)[-1] == "session-3"


def test_a_session_file_resumes_its_own_agent_unless_a_new_session_is_asked_for(project):
    project.setup(None, claude=True)
    project.write("s", "0b5e-from-bash\n")

    project.ok("run", "--session-file", "s", "go on")
    assert project.argv(1)[-1] == "0b5e-from-bash"
    assert project.read("s") == "session-1\n"

    project.ok("run", "--session-file", "s", "--new-session", "again")
    assert "--resume" not in project.argv(2)

    ran = project.run("run", "--session-file", "s", "--agent", "codex", "x")
    assert "session of claude, which codex cannot" in ran.error


def test_a_delimiter_may_start_with_dashes(project):
    project.setup(None, files={"prompts": "One\n-----\nTwo\n"})

    project.ok("run", "--delimiter", "-----", "-f", "prompts")

    assert project.phases == ["run", "run"]
