"""Any other CLI, through agent_command."""


def test_exit_75_is_a_limit_and_is_waited_out(project):
    limited_four_times = """
        if ((call < 6)); then echo 'Out of requests' >&2; exit 75; fi
        work
    """
    project.setup(1, "retry_delay = 0.001", implement=limited_four_times)

    project.execute("--max-iterations", "1")

    assert {wait["why"] for wait in project.events("wait")} == {"limit"}
    assert project.phases.count("implement") == 5


def test_editing_files_counts_as_activity_but_an_ignored_log_does_not(project):
    def quietly_writing(name):
        return f"for ((i = 0; i < 25; i++)); do echo $i > {name}; sleep 0.1; done; tick"

    project.setup(2, "idle_timeout = 1.5s", files={".gitignore": "*.tmp\n"}, implement=quietly_writing("code"))
    assert "idle timeout" not in project.execute("--max-iterations", "1", code=4)
    assert "code" in project.ever_committed()

    project.agent(quietly_writing("server.tmp"))
    assert "idle timeout" in project.execute("--max-iterations", "1", code=4)


def test_what_it_cannot_honour_is_said_before_the_first_call(project):
    project.setup(1, review="echo '<review>pass</review>'")

    ran = project.execute("--max-tokens", "1", "--review")

    warnings = [line for line in ran.err.splitlines() if line.startswith("Warning")]
    assert "--max-tokens cannot hold" in "".join(warnings)
    assert "wiggum cannot keep it from writing" in "".join(warnings)
    assert "Warning" not in project.execute()
