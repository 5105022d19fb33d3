def test_doctor_says_where_values_come_from(project):
    project.setup(None, "verify = true", "max_iterations = 7")

    ran = project.ok("doctor")

    assert "max_iterations = 7" in ran
    assert "(.wiggumrc:4)" in ran


def test_doctor_says_how_to_mend_each_failure(project):
    logged_out = """
        if [[ $1 != --version ]]; then
            exit 1
        fi
        echo 2.1.0
    """
    project.setup(None)
    project.write(".wiggumrc", "verify = nosuchtool --all\n")
    project.write("pyproject.toml", "")
    project.program("claude", logged_out)

    ran = project.run("doctor")

    assert ran.code == 1
    assert "claude: 2.1.0" in ran
    assert "/login" in ran
    assert "'nosuchtool' is not on PATH" in ran
    assert "no virtualenv" in ran
