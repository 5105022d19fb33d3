import re
import sys

from rig.project import ROOT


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


def test_the_verdict_comes_first_and_defaults_only_on_request(project):
    project.setup(None, "verify = true", "", "autofix = :", "verify = test -d .")

    text = project.ok("doctor").out

    assert text.startswith("Ready for an unattended run.\n")
    assert re.findall(r"(verify|autofix) = .*\(.wiggumrc:(\d)\)", text) == [
        ("verify", "3"),
        ("autofix", "5"),
        ("verify", "6"),
    ]
    assert "default" not in text
    assert re.search(r"idle_timeout = 30m +\(default\)", project.ok("doctor", "--defaults").out)


def test_run_tries_each_step_once_in_a_copy(project):
    steps = ['verify = echo one >> "$RIG/ran"', "autofix = echo tidy > mine.txt", "verify_final = echo no luck; false"]
    project.setup(None, *steps)
    project.write("mine.txt", "my draft\n")

    ran = project.run("doctor", "--run")

    assert ran.code == 1
    assert ran.out.startswith("Not ready: 1 problem")
    assert re.search(r"FAIL +red in \d\.\ds: echo no luck; false\n  \| no luck", ran.out)
    assert "(it changed mine.txt)" in ran
    assert (project.rig / "ran").read_text() == "one\n"
    assert project.read("mine.txt") == "my draft\n"
    assert project.calls == []


def test_run_says_which_steps_are_slow(project):
    project.setup(None, "verify = true", "verify_final = test -d .")
    all_is_slow = (
        f"import sys; sys.path[:0] = [{str(ROOT)!r}]; from wiggum.engine.proof import checks; checks.QUICK = 0"
    )
    project.wiggum = [sys.executable, "-c", f"{all_is_slow}; from wiggum.cli import main; sys.exit(main())"]

    warnings = [line for line in project.ok("doctor", "--run").out.split("\n") if line.startswith("warn")]

    assert len(warnings) == 1
    assert re.search(r"green but slow in .*: true\. .*verify_final", warnings[0])


def test_an_autofix_that_fails_only_while_it_has_work_is_not_red(project):
    project.setup(None, "autofix = grep -q tidy code || { echo tidy > code; false; }", files={"code": "messy\n"})

    assert "red in" not in project.run("doctor", "--run")


def test_what_bash_has_built_in_is_not_missing(project):
    project.setup(None, "verify = shopt -s nullglob && pushd . && popd; wait")

    assert "not on PATH" not in project.ok("doctor")
