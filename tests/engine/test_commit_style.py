"""Commits follow the repository's style, and its hooks."""

import re

import pytest

from rig.scripts import PROMISE

# commitlint's conventional rules: a known type, no capital to start, no full stop, and lines of 100 at most.
CONVENTIONAL = r"(feat|fix|docs|chore|revert): [^A-Z].*[^.]"
ONLY_CONVENTIONAL = (
    "head -1 \"$1\" | grep -Eq '^(feat|fix|docs|chore|revert): ' || { echo 'A type, please' >&2; exit 1; }"
)
PLAN = f"- [ ] README needs work.\n- [ ] Write {'a very long title ' * 9}\n"


def assert_conventional(project, start):
    subjects = project.subjects(f"{start}..")
    assert subjects
    assert [subject for subject in subjects if not re.fullmatch(CONVENTIONAL, subject)] == []
    assert max(map(len, project.git("log", "--format=%B", f"{start}..").split("\n"))) <= 100


@pytest.mark.parametrize("sign", ["history", "settings", "hook"])
def test_every_commit_is_conventional_where_that_is_the_custom(project, sign):
    long_word = "work; printf 'See %0300d' 1"
    phases = {"sync": 'echo "A note" >> plan.md', "summary": "touch ISSUES.md", "docs": "touch doc.md"}
    project.setup(PLAN, "autofix = touch formatted", implement=long_word, loop=f"touch a; {PROMISE}", **phases)
    if sign == "history":
        project.commit("fix(api): return early")
        project.commit("feat: add a flag")
    elif sign == "settings":
        project.write(".commitlintrc.json", "{}")
        project.commit()
    else:
        project.program("commit-msg", ONLY_CONVENTIONAL, project / ".git/hooks")
    start = project.git("rev-parse", "HEAD")

    project.execute("--update-docs", "doc.md")
    project.ok("undo", "1")
    project.ok("ralph", "Do it")

    assert_conventional(project, start)
    assert "fix" not in project.phases
    assert project.dirty == ""


def test_the_agent_sees_the_subjects_of_people_and_not_wiggums(project):
    project.setup(2)
    project.commit("[API-7] Return early")
    project.execute("--task", "1")

    project.execute()

    assert "this repository does\n\n- [API-7] Return early\n- Start\n" in project.prompts("implement")[-1]


@pytest.mark.parametrize("flags", [[], ["-j", "2"]])
def test_signoff_satisfies_a_dco_hook(project, flags):
    project.setup("- [ ] a one\n- [ ] b two\n  - Depends on: none\n", "signoff = true")
    project.program("commit-msg", "grep -q '^Signed-off-by: Tester <t@example.com>$' \"$1\"", project / ".git/hooks")

    project.execute(*flags)
    project.ok("undo", "1")

    assert project.dirty == ""
    assert project.git("log", "--format=%(trailers:key=Wiggum-Task)").count("Wiggum-Task") == 2
    assert project.git("log", "--format=%(trailers:key=Signed-off-by)").count("Tester") == 4


def test_the_user_sees_why_a_hook_refuses(project):
    project.setup(1, "max_validation_retries = 1")
    project.program("commit-msg", "echo 'A ticket number, please' >&2; exit 1", project / ".git/hooks")

    ran = project.execute(code=4)

    assert "  | A ticket number, please" in ran
    for text in (project.status()["reason"], project.ok("report").out, project.ok("show", "1").out):
        assert "A ticket number, please" in text


def test_a_title_that_has_a_type_keeps_it(project):
    project.setup("- [ ] fix: Round prices.\n")
    project.commit("feat: add a flag")
    project.commit("fix(api): return early")

    project.execute()

    assert "fix: round prices" in project.subjects()


def test_work_that_is_set_aside_is_marked_as_unfinished(project):
    project.setup("- [ ] a one\n", "verify = test ! -e a.txt", "max_validation_retries = 0")

    project.execute("--keep-going", code=4)

    marked = project.git("log", "--branches", "--grep=^Unfinished: a one$", "--format=%s", "--", "a.txt")
    assert re.fullmatch(CONVENTIONAL, marked)


@pytest.mark.parametrize(
    ("reply", "subject"),
    [("<commit>feat(ui): add a toggle</commit>", "feat(ui): add a toggle"), ("", "feat: add dark mode")],
)
def test_a_loops_commit_has_a_real_subject_in_the_repositorys_style(project, reply, subject):
    project.setup(None, loop=f"touch dark; echo '{reply}'; echo '<promise>COMPLETE</promise>'")
    for earlier in ("fix: one", "feat: two"):
        project.commit(earlier)

    project.ok("ralph", "Add dark mode\n\nIn the settings.")

    assert project.subjects()[-1] == subject
    assert all(part in project.prompts("loop")[0] for part in ("<commit>", "- feat: two"))
