def test_explain_answers_on_stdout_or_in_a_file_and_reports_any_change(project):
    answer_and_write = """
        echo Worth it.
        touch stray
    """
    project.setup(1, explain=answer_and_write)

    ran = project.ok("explain", "plan.md")
    assert ran.out == "Worth it.\n"
    assert "these files changed: stray" in ran.err

    ran = project.ok("explain", "plan.md", "--explain-file", "why.md")
    assert ran.out == ""
    assert project.read("why.md") == "Worth it.\n"
