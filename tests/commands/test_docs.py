def test_docs_commits_the_documents(project):
    project.setup(1, docs="echo new > README.md")

    ran = project.ok("docs", "-i", "plan.md", "-o", "README.md", "API.md")

    assert "=== WIGGUM DOCS COMPLETE ===" in ran.out
    assert "docs-update: done" in project.read("README.log")
    assert project.git("show", "HEAD:README.md") == "new"
    assert project.dirty == ""


def test_docs_needs_an_output(project):
    project.setup(1)

    assert "-o" in project.run("docs", "-i", "plan.md").error
