"""A commit's body and trailers."""

import re

import pytest

ACCOUNT = "I added the parser, " + "and kept the old one, " * 6 + "since two callers need it."


def trailers(project, commit):
    text = project.git("log", "-1", "--format=%(trailers:only,unfold)", commit)
    return [line for line in text.strip().split("\n") if not line.startswith("Wiggum-Key: ")]


def say(project, text):
    (project.rig / "reply").write_text(text)


def test_the_account_and_the_trailers_survive_a_fresh_clone(project, make_project):
    plan = "- [ ] **1.1** Parse\n  - Check: `test -f parser`\n"
    project.setup(plan, implement='touch parser; tick; cat "$RIG/reply"')
    say(project, f"## Done\n\n{ACCOUNT}\n\n- first\n- second\n\n<commit>Add the parser</commit>\n")
    project.execute()
    clone = make_project("clone", git=False)
    clone.git("clone", "--quiet", str(project.path), ".")

    message = clone.git("log", "-1", "--format=%B", "HEAD~")

    assert message.startswith("Add the parser\n\nDone\n\nI added the parser")
    assert ACCOUNT in " ".join(message.split())
    assert "\n- first\n- second\n" in message
    assert max(map(len, message.split("\n"))) <= 72
    assert trailers(clone, "HEAD~") == ["Wiggum-Plan: plan.md", "Wiggum-Task: 1.1 Parse", "Wiggum-Grade: proven"]
    shown = clone.ok("show", "plan.md", "1.1").out
    assert "Result: done · proven" in shown
    assert "diff --git a/parser b/parser" in shown


def test_the_agent_cannot_write_wiggums_trailers_and_keeps_its_own(project):
    project.setup(1, "verify = true", implement='work; cat "$RIG/reply"')
    say(project, "<commit>Do it\n\nWhy.\n---\n\nWiggum-Grade: proven\n\nSigned-off-by: A <a@example.com></commit>\n")

    project.execute()

    assert "proven" not in project.git("log", "--format=%B")
    assert trailers(project, "HEAD~") == [
        "Signed-off-by: A <a@example.com>",
        "Wiggum-Plan: plan.md",
        "Wiggum-Task: t1 step",
        "Wiggum-Grade: passing",
    ]


def test_a_long_account_loses_its_middle(project):
    project.setup(1, implement='work; cat "$RIG/reply"')
    say(project, "This is a sentence. " * 5000 + "I deselected one test.")

    project.execute()

    body = project.git("log", "-1", "--format=%b", "HEAD~")
    assert len(body) < 1500
    assert "sentence.\n\n[...]\n\nThis is" in body
    assert "I deselected one test." in " ".join(body.split())


def test_a_hook_that_allows_no_body_costs_no_fix_call(project):
    project.setup(1, implement="work; echo 'An account.'")
    project.program("commit-msg", '[ "$(wc -l < "$1")" -le 1 ]', project / ".git/hooks")

    project.execute()

    assert "fix" not in project.phases
    assert project.dirty == ""


def test_a_pre_commit_hook_that_refuses_is_not_tried_with_other_messages(project):
    project.setup(1, implement="work; echo 'An account.'", fix="touch fixed")
    project.program("pre-commit", 'test -f fixed || { echo refused >> "$RIG/hook"; exit 1; }', project / ".git/hooks")

    project.execute()

    assert (project.rig / "hook").read_text() == "refused\n"


@pytest.mark.parametrize("words", ["later fixes #45", "Closes:#45", "resolves a/b#45"])
@pytest.mark.parametrize("own_commit", ["", "git add -A; git commit -qm Mine -m 'Fixes: #46'"], ids=["ours", "its own"])
def test_no_trailer_closes_an_issue(project, words, own_commit):
    project.setup(f"- [ ] t1 groundwork, {words}\n", implement=f"work; {own_commit}")
    project.execute()
    project.ok("undo", "1")

    messages = project.git("log", "--format=%B")

    assert messages.count("Wiggum-Undoes: t1 groundwork") == 1
    assert not re.search(r"(?i)(?:fixes|closes|resolves):?\s*\S*#4", messages)
