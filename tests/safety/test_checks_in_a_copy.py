"""The checks judge the copy, as they would in CI. One that judges the user's folder does not vouch for the work."""

import subprocess
import sys

import pytest

from rig.history import FREE_PLAN

NO_FIXES = "max_validation_retries = 0"
BREAK_THE_APP = "echo broken > app.sh; tick"


@pytest.mark.parametrize(("env", "seen"), [({}, "true"), ({"CI": "mine"}, "mine")])
def test_checks_get_ci_and_see_the_work_staged(project, env, seen):
    step = 'verify = echo $CI > "$RIG/seen"; cp schema gen && git diff --exit-code gen'
    project.setup(1, step, NO_FIXES, files={"schema": "a", "gen": "a"}, implement="echo b | tee schema > gen; tick")

    project.execute(env=env)

    assert (project.rig / "seen").read_text() == f"{seen}\n"


def test_checks_get_no_cached_result_from_go_and_keep_the_users_flags(project):
    project.program("go", '[[ $* == "env GOFLAGS" ]] && echo -tags=mine')
    project.setup(1, 'verify = echo "$GOFLAGS" > "$RIG/seen"')

    project.execute()

    assert (project.rig / "seen").read_text() == "-count=1 -tags=mine\n"


def test_a_step_that_is_red_only_in_the_copy_stops_the_run_before_any_call(project):
    project.setup(1, 'verify = test -z "$CI"')

    ran = project.execute(code=4)

    assert "is green in your folder, and red in the run's copy" in ran
    assert "--in-place" in ran
    assert project.calls == []


def test_a_step_that_is_red_everywhere_does_not_stop_the_run(project):
    project.setup(FREE_PLAN, "verify = test -f t1.txt", NO_FIXES)

    project.execute()


@pytest.mark.parametrize(
    ("flags", "code", "text"), [((), 4, "is red"), (("--worktree",), 0, "does not count as a check")]
)
def test_a_step_that_judges_the_users_folder_does_not_vouch_for_the_work(project, flags, code, text):
    project.setup(1, "verify = in-container", files={"app.sh": "good\n"}, implement=BREAK_THE_APP)
    project.program("in-container", f"cd '{project.path}' && grep -q good app.sh")

    ran = project.execute(*flags, code=code)

    assert text in ran
    assert "garbled" not in project.read("app.sh") + project.git("log", "--all", "--patch", "--", "app.sh")


@pytest.mark.parametrize(
    ("work", "step", "flags", "runs"),
    [
        ("work", "true", (), 0),
        ("work", "true", ("--worktree",), 1),
        ("work", "test -e node_modules", (), 1),
        ("echo 2 > package-lock.json; work", "true", (), 1),
    ],
    ids=["an ordinary run", "worktree", "a red baseline", "a lock file changes"],
)
def test_setup_runs_only_when_it_is_needed(project, work, step, flags, runs):
    lines = ('setup = mkdir -p node_modules; touch made; pwd >> "$RIG/set-up"', 'setup = test -z "$WIGGUM_PROJECT"x')
    files = {".gitignore": "node_modules\n", "package-lock.json": "1"}
    project.setup(1, *lines, f"verify = {step}", NO_FIXES, files=files, implement=work)
    (project.rig / "set-up").touch()

    project.execute(*flags)

    assert (project.rig / "set-up").read_text().splitlines().count(str(project.copy())) == runs
    assert "made" not in project.ever_committed()
    assert not (project / "node_modules").exists()


def make_virtualenv(project, folder):
    """Its Python imports from the project's src/. Returns the environment in which it is active."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (next(folder.glob("lib/*/site-packages")) / "shop.pth").write_text(f"{project / 'src'}\n")
    return {"PATH": f"{folder}/bin:{project.env['PATH']}"}


@pytest.mark.parametrize(("prefix", "code"), [("PYTHONPATH=.", 4), ("PYTHONPATH=src", 0)])
def test_a_step_that_gets_round_the_redirection_is_refused(project, prefix, code):
    step = f"{prefix} python -B -c 'import shop'"
    project.setup(1, f"verify = {step}", files={"src/shop.py": ""})

    project.execute(env=make_virtualenv(project, project.base / "venv"), code=code)

    assert bool(project.calls) == (code == 0)


@pytest.mark.parametrize(
    ("folder", "flags"), [("../venv", ("-j", "2")), (".venv", ())], ids=["outside, with -j", "inside"]
)
def test_an_editable_install_is_redirected(project, folder, flags):
    spoil = "if [[ $WIGGUM_TASK == t1* ]]; then echo 'OK = False' > src/shop.py; else rm -f src/util.py; fi"
    files = {"src/shop.py": "OK = True\n", "src/util.py": "", ".gitignore": ".venv\n"}
    project.setup(FREE_PLAN, "verify = tests", NO_FIXES, "keep_going = true", files=files, implement=f"{spoil}; work")
    venv = (project / folder).resolve()
    env = make_virtualenv(project, venv)
    project.program("tests", f"exec {venv}/bin/python -B -c 'import shop, util; assert shop.OK'", venv / "bin")

    project.execute(*flags, env=env, code=4)

    assert project.phases.count("implement") >= 2
    assert {"t1.txt", "t2.txt"}.isdisjoint(project.ever_landed())


def test_a_program_on_path_and_a_workspace_link_lead_to_the_copy(project):
    project.program("tool", "true", project / "bin")
    steps = ("verify = tool", "verify = sh node_modules/ui/a.sh")
    work = "[[ $WIGGUM_TASK == t1* ]] && echo false >> bin/tool || echo false > packages/ui/a.sh; work"
    files = {".gitignore": "node_modules\n", "packages/ui/a.sh": ""}
    project.setup(FREE_PLAN, *steps, NO_FIXES, "keep_going = true", files=files, implement=work)
    project.shell("mkdir node_modules; ln -s ../packages/ui node_modules/ui")

    project.execute(env={"PATH": f"{project / 'bin'}:{project.env['PATH']}"}, code=4)

    assert {event["what"] for event in project.events("gave-up")} == {"tool", "sh node_modules/ui/a.sh"}
    assert {"t1.txt", "t2.txt"}.isdisjoint(project.ever_landed())
