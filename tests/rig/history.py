"""Repositories with some history, and ways to hold a check or to search for what may be lost."""

import subprocess

FREE_PLAN = "- [ ] t1 step\n  Depends on: none\n- [ ] t2 step\n  Depends on: none\n"
HOLD_A_CHECK = (
    'echo $$ > "$RIG/check.pid"; touch "$RIG/check.reached"; until [ -e "$RIG/check.go" ]; do sleep .02; done'
)
COMMIT_ALL = "git add -A; git commit -qm Own"
LINES = "".join(f"line {number}\n" for number in range(1, 20))


def git_version():
    words = subprocess.check_output(["git", "--version"], text=True).split()
    return [int(number) for number in words[2].split(".")[:2]]


def commit_file(project, name, text="x\n"):
    project.write(name, text)
    project.git("add", name)
    project.git("commit", "--quiet", "--message", name, name)


def add_branch(project, branch, name, text="x\n"):
    """The branch is one commit ahead of main."""
    project.git("checkout", "-qb", branch)
    commit_file(project, name, text)
    project.git("checkout", "-q", "main")
    return project.git("rev-parse", branch)


def add_upstream(project, colleagues_edit):
    script = f"""
        git clone -q . ../upstream
        git remote add origin ../upstream
        git fetch -q
        git branch -qu origin/main
        cd ../upstream
        {colleagues_edit}
        git commit -qam Colleague
    """
    assert project.shell(script).code == 0


def add_submodule(project):
    script = """
        git init -q ../lib
        (cd ../lib && echo 1 > a && git add a && git commit -qm a)
        git -c protocol.file.allow=always submodule add -q ../lib lib
        git commit -qm lib
    """
    assert project.shell(script).code == 0


def is_kept(project, text):
    """Whether a copy in wiggum's backups has the text."""
    return project.shell(f"grep -rq {text} .git/wiggum/kept").code == 0


def assert_told(project, ran, text):
    """The ending, the summary and the report must all have it."""
    assert text in ran.text[ran.text.index("Note: ") :]
    assert text in project.read("plan_summary.md")
    assert text in project.ok("report", "plan.md")
