"""A worktree judges its own code with the project's own checks and hooks, and takes nothing with it when it goes."""

import re
import subprocess
import sys

import pytest

from rig.history import COMMIT_ALL, FREE_PLAN, add_submodule, is_kept

NO_FIXES = "max_validation_retries = 0"
pytestmark = pytest.mark.parametrize("flags", [("-j", "2"), ("--worktree",)], ids=["parallel", "worktree"])


def merge(project, flags):
    if "--worktree" in flags:
        project.git("merge", "--quiet", "wiggum/plan")


@pytest.mark.parametrize("key", ["verify", "autofix"])
def test_a_step_that_needs_setup_stops_the_run_with_a_line_that_works(project, flags, key):
    project.setup(FREE_PLAN, f"{key} = 'my deps'/lint", files={".gitignore": "my deps/\n"})
    project.program("lint", "true", project / "my deps")

    ran = project.execute(*flags, code=4)

    assert project.calls == []
    project.write(".wiggumrc", project.read(".wiggumrc") + re.search(r"setup = .*\n", ran.text)[0])
    project.commit("Add setup")
    project.execute(*flags)


def test_a_step_that_is_red_everywhere_does_not_stop_the_run(project, flags):
    project.setup(FREE_PLAN, "verify = test -f t1.txt", NO_FIXES)

    project.execute(*flags)


def test_hooks_in_an_ignored_folder_run(project, flags):
    project.setup(FREE_PLAN, NO_FIXES)
    project.write(".hooks/_/.gitignore", "*\n")
    project.program("pre-commit", "! ls t?.txt", project / ".hooks/_")
    project.git("config", "core.hooksPath", ".hooks/_")

    assert "the git commit hook" in project.execute(*flags, code=4)

    assert "t1 step" not in project.git("log", "--all", "--format=%s").splitlines()


def test_submodules_are_there_and_their_new_commits_survive(project, flags):
    commit_inside = "[[ $WIGGUM_TASK == t1* ]] && (cd lib && echo new > b && git add b && git commit -qm b)"
    project.setup(FREE_PLAN, "verify = test -f lib/a", NO_FIXES, implement=f"work; {commit_inside}")
    add_submodule(project)

    project.execute(*flags)

    merge(project, flags)
    project.git("submodule", "update", "--no-fetch")
    assert project.read("lib/b") == "new\n"
    assert project.dirty == ""


def test_an_edit_inside_a_submodule_outlives_the_worktree(project, flags):
    project.setup(FREE_PLAN, implement="work; echo TASKWORK >> lib/a")
    add_submodule(project)

    project.execute(*flags)

    assert project.shell('grep -rq TASKWORK .git/wiggum/kept "$HOME/.wiggum"').code == 0


@pytest.mark.parametrize("name", ["lib", "build", "vendor"])
def test_an_ignored_file_that_a_task_wrote_outlives_the_worktree(project, flags, name):
    write = f"mkdir -p src/{name}; echo TASKWORK > src/{name}/util.py; work"
    project.setup(FREE_PLAN, "verify = date > junit.xml", files={".gitignore": f"{name}/\n*.xml\n"}, implement=write)

    ran = project.execute(*flags)

    assert is_kept(project, "TASKWORK")
    assert f"A worktree held src/{name}/, which" in ran


def test_a_new_file_outside_a_sparse_cone_is_committed(project, flags):
    project.setup(FREE_PLAN, files={"in/a": ""}, implement="mkdir -p new; touch new/${WIGGUM_TASK%% *}; work")
    project.shell("git sparse-checkout init --cone && git sparse-checkout set in")

    project.execute(*flags)

    assert {"new/t1", "new/t2"} <= project.ever_committed()


def test_what_setup_made_stays_out_of_the_commits(project, flags):
    setup = 'setup = ln -s "$WIGGUM_PROJECT/node_modules" node_modules'
    project.setup(FREE_PLAN, setup, files={".gitignore": "node_modules/\n"}, implement=f"work; {COMMIT_ALL}")
    project.write("node_modules/x", "")

    project.execute(*flags)

    assert "node_modules" not in project.ever_committed()


def test_a_file_that_the_agent_wrote_in_the_users_checkout_is_named(project, flags):
    project.setup(FREE_PLAN, implement=f"work; touch '{project.path}/leak'")

    assert "while the agent worked elsewhere, and are in no commit: leak" in project.execute(*flags)


def install_editable(project):
    """Returns the environment in which Python imports from the project's src/."""
    venv = project.base / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "shop.pth").write_text(f"{project / 'src'}\n")
    return {"PATH": f"{venv}/bin:{project.env['PATH']}"}


@pytest.mark.parametrize(
    ("prefix", "code"),
    [("PYTHONPATH=.", 4), ("cd {path} &&", 4), ("PYTHONPATH=src", 0), ("PYTHONPATH=.:$PYTHONPATH", 0)],
)
def test_a_step_that_gets_round_the_redirection_is_refused(project, flags, prefix, code):
    step = prefix.format(path=project.path) + " python -B -c 'import shop'"
    project.setup(FREE_PLAN, f"verify = {step}", files={"src/shop.py": ""})

    project.execute(*flags, env=install_editable(project), code=code)

    assert bool(project.calls) == (code == 0)


def test_a_hook_that_lacks_its_program_costs_no_fix_call(project, flags):
    project.setup(FREE_PLAN, files={".gitignore": "node_modules\n"})
    project.program("lint", "true", project / "node_modules/.bin")
    project.program("pre-commit", "node_modules/.bin/lint", project / ".git/hooks")

    assert "Add a setup line" in project.execute(*flags, code=4)
    assert "fix" not in project.phases


def test_what_a_straying_agent_wiped_in_the_users_checkout_is_named(project, flags):
    project.setup(FREE_PLAN, implement=f"work; rm -f '{project.path}/mine'")
    project.write("mine", "MINE")

    assert "in no commit: mine. What you had before" in project.execute(*flags)
    assert is_kept(project, "MINE")


def test_an_editable_install_is_redirected(project, flags):
    check = "verify = python -B -c 'import shop, util; assert shop.OK'"
    spoil = "if [[ $WIGGUM_TASK == t1* ]]; then echo 'OK = False' > src/shop.py; else rm -f src/util.py; fi"
    files = {"src/shop.py": "OK = True\n", "src/util.py": ""}
    project.setup(FREE_PLAN, check, NO_FIXES, "keep_going = true", files=files, implement=f"{spoil}; work")
    env = install_editable(project)

    project.execute(*flags, env=env, code=4)

    assert {"t1 step", "t2 step"}.isdisjoint(project.git("log", "--all", "--format=%s").splitlines())
    assert "Python imports src from this checkout" in project.run("doctor", env=env)


def test_a_program_of_the_projects_on_path_is_redirected(project, flags):
    project.program("tool", "true", project / "bin")
    project.setup(FREE_PLAN, "verify = tool", NO_FIXES, implement="echo false >> bin/tool; work")

    project.execute(*flags, env={"PATH": f"{project / 'bin'}:{project.env['PATH']}"}, code=4)

    assert "t1 step" not in project.git("log", "--all", "--format=%s").splitlines()


@pytest.mark.parametrize(("program", "code"), [("ln -s", 4), ("cp -a", 0)])
def test_a_workspace_link_to_the_users_checkout_is_refused(project, flags, program, code):
    setup = f'setup = {program} "$WIGGUM_PROJECT/node_modules" node_modules'
    project.setup(FREE_PLAN, setup, "verify = true", files={".gitignore": "node_modules\n", "packages/ui/a.js": ""})
    project.shell("mkdir -p node_modules/@shop; ln -s ../../packages/ui node_modules/@shop/ui")

    ran = project.execute(*flags, code=code)

    assert ("node_modules/@shop/ui leads back to your checkout" in ran) == bool(code)
    assert "node_modules/@shop/ui links to this checkout's code" in project.run("doctor")
