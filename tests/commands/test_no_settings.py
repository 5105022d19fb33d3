"""With no `.wiggumrc`, every verb uses the checks that `init` would find."""

import json

import pytest

from rig import languages

MAKEFILE = "test:\n\tgrep -q good app.txt\n"
BREAK_IT = "echo bad > app.txt; work"
SAID = "The project has no .wiggumrc, so its checks are those that init would find: `make test`"


def bare(project, tasks=1, *home_config, files=None, **phases):
    """The agent is named in ~/.wiggumrc, which has no step."""
    project.setup(tasks, *home_config, files={"Makefile": MAKEFILE, "app.txt": "good\n", **(files or {})}, **phases)
    (project / ".wiggumrc").rename(project.home / ".wiggumrc")
    project.commit("Have no settings")
    return project


def test_a_plan_is_held_to_them(project):
    ran = bare(project, implement=BREAK_IT).execute(code=4)

    assert SAID in ran
    assert project.read("app.txt") == "good\n"
    assert not (project / ".wiggumrc").exists()


def test_so_are_the_other_verbs(project):
    loop = "echo bad > app.txt; echo '<promise>COMPLETE</promise>'"
    bare(project, loop=loop, plan="echo '- [ ] a task'")

    assert project.run("ralph", "Work.", "--max-iterations", "1").code == 4
    assert "verify = make test" in project.ok("doctor").out
    assert SAID in project.ok("plan", "Add a thing")
    assert "`make test`" in project.prompts("plan")[0]
    project.write("app.txt", "bad\n")
    assert project.run("check").code == 3
    assert project.run("prove", "HEAD").code == 3


@pytest.mark.parametrize("where", [".wiggumrc", "../home/.config/wiggum/config"])
def test_settings_of_the_projects_or_steps_from_elsewhere_win(project, where):
    bare(project, implement=BREAK_IT)
    agent = (project.home / ".wiggumrc").read_text()
    project.write(where, agent if where == ".wiggumrc" else "verify = true\n")

    assert "init would find" not in project.execute()


def test_in_a_subfolder_those_of_the_project_above_are_used(project):
    bare(project, files={"docs/plan.md": "- [ ] t1 step\n"}, implement="echo bad > ../app.txt; work")

    ran = project.execute(cwd=project / "docs", code=4)

    assert "FAILED: cd .. && make test" in ran


def test_one_that_is_red_at_the_start_is_named_and_costs_no_fix(project):
    ran = bare(project, 2, files={"app.txt": "bad\n"}).execute()

    assert "fix" not in project.phases
    assert "`make test`, which was red before any work" in project.prompts("implement")[0]
    assert "have never passed, so they did not count: `make test`" in ran
    assert "The result is unverified: no step has judged the work" in ran
    assert project.status()["verified"] is False


@pytest.mark.parametrize("flags", [[], ["-j", "2"]], ids=str)
def test_it_counts_once_it_has_passed_also_in_a_later_run(project, flags):
    script = "case $WIGGUM_TASK in t1*) echo good > app.txt ;; *) echo bad > app.txt ;; esac; work"
    bare(project, 2, files={"app.txt": "bad\n"}, implement=script)

    for _ in range(2):
        assert "did not count" not in project.execute(*flags, code=4)
        assert project.read("app.txt") == "good\n"
    assert project.status()["grades"]["proven"] == 1


def test_as_a_tasks_own_check_it_always_counts(project):
    bare(project, "- [ ] t1 step\n  - Check: `make test`\n", files={"app.txt": "bad\n"})

    project.execute(code=4)

    assert "[ ] t1" in project.read("plan.md")


def test_one_that_hangs_is_left_out(project):
    bare(project, files={"Makefile": 'test:\n\techo >> "$$RIG/runs"; sleep 600\n'})

    assert "`make test` is left out of this run, since it timed out" in project.execute("--verify-timeout", "1s")
    assert (project.rig / "runs").read_text() == "\n"


TIDY = "fmt:\n\tfor f in *.txt; do tr -d ' ' < $$f > t; cmp -s t $$f || cp t $$f; rm t; done\n"


@pytest.mark.parametrize("flags", [[], ["--in-place"], ["--no-commit"]], ids=str)
def test_a_formatter_does_not_rewrite_the_project(project, flags):
    bare(project, files={"Makefile": MAKEFILE + TIDY, "old.txt": "a b\n"})

    ran = project.execute(*flags)

    assert (project.read("old.txt"), project.read("t1.txt")) == ("a b\n", "t1 step\n")
    assert "--in-place" in flags or "`make fmt` is left out of this run, since it changes files" in ran


def test_a_formatter_that_the_project_keeps_to_tidies_the_work(project):
    bare(project, files={"Makefile": MAKEFILE + TIDY}).execute()

    assert project.read("t1.txt") == "t1step\n"


NODE = {
    "Makefile": "",
    "package.json": json.dumps({"scripts": {"test": "jest"}}),
    "package-lock.json": "{}",
    ".gitignore": "node_modules/\n",
}


def test_a_bare_clone_gets_its_dependencies_in_the_copy(project):
    project.program("npm", "if [[ $1 == ci ]]; then mkdir -p node_modules/a; else test -d node_modules/a; fi")

    ran = bare(project, files=NODE).execute()

    assert "Red before any work" not in ran
    assert project.status()["verified"] is True
    assert not (project / "node_modules").exists()


def test_an_install_that_fails_is_named_and_tried_once(project):
    project.program("npm", 'echo "$1" >> "$RIG/npm"; echo No network; exit 1')

    ran = bare(project, files=NODE).execute()

    assert "Note: The project's dependencies could not be installed: setup failed: npm ci: No network" in ran
    assert (project.rig / "npm").read_text().split().count("ci") == 1


def test_prove_takes_them_from_the_base(project):
    bare(project, files={"Makefile": MAKEFILE + "lint:\n\ttrue\n"})
    project.write("Makefile", "lint:\n\ttrue\n")
    project.write("app.txt", "bad\n")

    ran = project.run("prove", "HEAD")

    assert ran.code == 3
    assert "Red: make test" in ran


@pytest.mark.parametrize(("test", "code"), [("", 0), ("def test_a(): pass", 0), ("def test_a(): assert 0", 4)])
def test_a_step_of_any_origin_that_has_no_test_yet_counts_once_it_has_one(project, test, code):
    languages.provide_python(project)
    script = f"echo '{test}' > test_a.py; work" if test else "work"
    project.setup(1, f"verify = {languages.PYTEST}", implement=script, files={".gitignore": "__pycache__\n.pytest*\n"})

    ran = project.execute(code=code)

    assert ("The result is unverified" in ran) == (not test)
    assert test or "fix" not in project.phases


def test_nor_does_it_under_check_or_fail_good_work_under_prove(project):
    bare(project, files={"Makefile": MAKEFILE + TIDY, "old.txt": "a b\n"}).write("mine.txt", "c d\n")

    for command in (["check"], ["prove", "HEAD"]):
        assert "`make fmt` is left out" in project.ok(*command)

    assert (project.read("old.txt"), project.read("mine.txt")) == ("a b\n", "c d\n")


@pytest.mark.parametrize(
    ("value", "code"),
    [("1", 0), ("2", 4), ("(", 4), ('__import__("os")._exit(1)', 4)],
    ids=["as red as before", "redder", "cannot be loaded", "names no test"],
)
def test_in_a_suite_that_is_red_at_the_start_a_test_that_fails_anew_counts(project, value, code):
    languages.provide_python(project)
    tests = "from app import A\ndef test_old(): assert 0\ndef test_a(): assert A == 1\n"
    files = {"Makefile": f"test:\n\t{languages.PYTEST}\n", "app.py": "A = 1\n", "test_a.py": tests}
    bare(
        project,
        files={**files, ".gitignore": "__pycache__\n.pytest*\n"},
        implement=f"echo 'A = {value}  # new' > app.py; work",
    )

    for _ in range(2):
        assert "All verification steps passed" not in project.execute(code=code)

    assert project.read("app.py").startswith("A = 1")


@pytest.mark.parametrize(("value", "code"), [(1, 0), (2, 4)], ids=["as red as before", "redder"])
def test_it_counts_beside_a_file_that_could_not_be_loaded_too(project, value, code):
    languages.provide_python(project)
    files = {
        "Makefile": f"test:\n\t{languages.PYTEST} --continue-on-collection-errors\n",
        "app.py": "A = 1\n",
        "test_a.py": "from app import A\ndef test_a(): assert A == 1\n",
        "test_database.py": "import missing\n",
        ".gitignore": "__pycache__\n.pytest*\n",
    }
    bare(project, files=files, implement=f"echo 'A = {value}  # new' > app.py; work")

    project.execute(code=code)


def test_work_that_mends_the_tests_lands_though_the_rest_of_the_step_is_still_red(project):
    languages.provide_python(project)
    files = {
        "Makefile": f"test:\n\t{languages.PYTEST}\n\tfalse\n",
        "app.py": "A = 0\n",
        "test_a.py": "from app import A\ndef test_a(): assert A == 1\n",
        ".gitignore": "__pycache__\n.pytest*\n",
    }

    bare(project, files=files, implement="echo 'A = 1  # new' > app.py; work").execute()


@pytest.mark.parametrize(("step", "code"), [("true", 3), ("make test", 0)])
def test_settings_that_come_with_the_work_cannot_quietly_drop_them(project, step, code):
    bare(project).write(".wiggumrc", f"verify = {step}\n")

    ran = project.run("prove", "HEAD")

    assert (ran.code, "leave out these checks: make test" in ran) == (code, bool(code))
    project.ok("prove", "HEAD", "--accept", ".wiggumrc")
