import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rig.project import ROOT

SHIPPED = ("wiggum", "examples", "completions", "wiggum.py", "install.sh", "pyproject.toml", "README.md", "LICENSE")


@pytest.fixture
def source(make_project):
    """A git repository that holds a copy of this tree."""
    copy = make_project("source")
    subprocess.run(["cp", "-R", *SHIPPED, ".gitignore", str(copy.path)], cwd=ROOT, check=True)
    copy.commit()
    return copy


@pytest.fixture
def prefix(project):
    """Where wiggum gets installed. The project has no other wiggum on its PATH."""
    folder = project.base / "a prefix"
    project.env.update(WIGGUM_PREFIX=str(folder), WIGGUM_PYTHON=sys.executable)
    (project.bin / "wiggum").unlink()
    return folder


def build_tools_path():
    """A PYTHONPATH with the pip and setuptools of this Python. Skips the test if they cannot build a wheel."""
    specs = [importlib.util.find_spec(name) for name in ("pip", "setuptools")]
    if not all(specs):
        pytest.skip("needs pip and setuptools")
    pip_folder, setuptools_folder = [Path(spec.origin).parent for spec in specs]
    if not (setuptools_folder / "command/bdist_wheel.py").exists():
        pytest.skip("needs setuptools 70.1 or later")
    return f"{pip_folder.parent}:{setuptools_folder.parent}"


def pip(project, *args):
    """Run pip offline, in a virtualenv. Returns the virtualenv's bin."""
    env = {**project.env, "PYTHONPATH": build_tools_path()}
    venv = project.base / "venv"
    python = venv / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    subprocess.run([python, "-m", "pip", *args, "-q", "--no-index", "--no-build-isolation"], env=env, check=True)
    return venv / "bin"


# The ways to install. Each returns the folder that holds the commands.


def by_script(project, source, prefix):
    assert project.shell(f"'{source / 'install.sh'}'").code == 0
    return prefix / "bin"


def by_pipe(project, source, prefix):
    # Only the tag has a whole tree, so an installer that ignored WIGGUM_REF would fail.
    source.git("tag", "v1")
    source.git("rm", "--quiet", "wiggum.py")
    source.commit()
    env = {"WIGGUM_SOURCE": f"file://{source.path}", "WIGGUM_REF": "v1"}
    assert project.shell(f"cat '{source / 'install.sh'}' | bash", env=env).code == 0
    return prefix / "bin"


def by_archive(project, source, prefix):
    source.git("archive", "--prefix=wiggum-1/", "--output=../w.tar.gz", "HEAD")
    env = {"WIGGUM_SOURCE": f"file://{project.base}/w.tar.gz"}
    assert project.shell(f"bash < '{source / 'install.sh'}'", env=env).code == 0
    return prefix / "bin"


def by_bundle(project, source, prefix):
    assert project.shell(f"'{source / 'install.sh'}' --bundle '{prefix}/wiggum'").code == 0
    (prefix / "ralph").symlink_to("wiggum")
    (project.bin / "python3").symlink_to(sys.executable)
    return prefix


def by_wheel(project, source, prefix):
    pip(project, "wheel", "--wheel-dir", prefix, source.path)
    return pip(project, "install", *prefix.glob("*.whl"))


def by_git_url(project, source, prefix):
    return pip(project, "install", f"git+file://{source.path}")


def network_namespaces_work():
    if not shutil.which("unshare"):
        return False
    return subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode == 0


def bare_environment(project):
    """The start of a command that runs with three variables and, where that can be had, no network."""
    command = ["env", "-i", f"HOME={project.home}", f"RIG={project.rig}", f"PATH={project.bin}:/usr/bin:/bin"]
    if network_namespaces_work():
        return ["unshare", "-rn", *command]
    return command


@pytest.mark.parametrize("install", [by_script, by_pipe, by_archive, by_bundle, by_wheel, by_git_url])
def test_an_installed_copy_executes_a_plan_with_a_bare_environment(source, project, prefix, install):
    folder = install(project, source, prefix)
    shutil.rmtree(source.path)
    shutil.rmtree(project / ".git")  # The system's own git may not know the format that the tests' git was asked for.
    project.shell("GIT_DEFAULT_REF_FORMAT=files git init -q")
    project.setup(2)
    project.wiggum = [*bare_environment(project), str(folder / "wiggum")]

    project.execute("--background")
    project.ok("watch", "plan.md")

    assert project.subjects()[1:3] == ["t1 step", "t2 step"]
    assert project.ok("help", "proof").out.startswith("# Proof")
    assert "No active loop" in project.shell(f"'{folder}/ralph' --status")


def make_a_new_version(source):
    """Any prompt or module of this version gives itself away when it is used."""
    for path in (source / "wiggum/prompts").iterdir():
        path.write_text("NEW VERSION")
    for path in (source / "wiggum").glob("*/**/*.py"):
        path.write_text("raise SystemExit('NEW VERSION')")


@pytest.mark.parametrize("install", [by_script, by_bundle])
def test_a_run_keeps_its_own_version_through_upgrades(source, project, prefix, install):
    folder = install(project, source, prefix)
    project.wiggum = [str(folder / "wiggum")]
    upgrade = f"'{source / 'install.sh'}'"
    if install is by_bundle:
        upgrade += f" --bundle '{prefix}/wiggum'"
    # Fixes, reviews, workers and notify all need code and prompts that the run has not yet used when it holds.
    plan = "- [ ] a one\n  Check: `test -f fixed`\n- [ ] b\n  Depends on: none\n- [ ] c\n  Depends on: none\n"
    project.setup(plan, "notify = cat", sync="hold sync", fix="touch fixed", review="echo '<review>pass</review>'")
    run = project.start("execute", "plan.md", "--review", "-j", "2")
    project.reached("sync")

    make_a_new_version(source)
    project.shell(upgrade)
    project.shell(upgrade)
    assert "NEW VERSION" in project.run("top")
    project.go("sync")

    assert run.finish().code == 0
    assert "NEW VERSION" not in "".join(project.prompts())


def test_a_download_that_is_cut_off_runs_nothing(source, project, prefix):
    script = (source / "install.sh").read_text().rstrip()
    lengths = list(range(300, len(script), 997))
    lengths.append(len(script) - 1)

    for length in lengths:
        project.shell("bash", stdin=script[:length], env={"WIGGUM_SOURCE": str(source.path)})

    assert not prefix.exists()
    assert not (project.home / ".wiggumrc").exists()


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_what_is_the_users_is_kept_through_install_and_uninstall(source, project, prefix):
    project.write("../home/.wiggumrc", "# mine")
    project.program("ralph", "echo theirs", prefix / "bin")

    assert "left alone" in project.shell(f"'{source / 'install.sh'}'")
    assert (project.home / ".claude/skills/wiggum/SKILL.md").exists()
    assert len(list(prefix.glob("share/*/*/*"))) == 3  # the completions for three shells

    project.write("../home/.agents/skills/wiggum/SKILL.md", "edited")
    assert project.shell(f"'{source / 'install.sh'}' --uninstall").code == 0
    assert files_under(prefix) == ["bin/ralph"]
    assert files_under(project.home) == [".agents/skills/wiggum/SKILL.md", ".gitconfig", ".wiggumrc"]
    assert project.read("../home/.wiggumrc") == "# mine"


def test_the_installer_keeps_a_copy_of_what_it_did_not_write(source, project, prefix):
    project.program("wiggum", "echo theirs", prefix / "bin")
    project.program("wiggum", "# their completions", prefix / "share/bash-completion/completions")

    for _ in range(2):
        assert project.shell(f"'{source / 'install.sh'}'").code == 0

    (program,) = prefix.glob("bin/wiggum.before-*")
    (completions,) = prefix.glob("lib/wiggum/before-*/*")
    assert project.shell(f"'{program}'").out == "theirs\n"
    assert "their completions" in completions.read_text()


def test_the_installer_says_what_it_lacks(project, prefix):
    assert "WIGGUM_SOURCE" in project.shell(f"bash < '{ROOT}/install.sh'").error
    assert "Python 3.9" in project.shell(f"'{ROOT}/install.sh'", env={"WIGGUM_PYTHON": "false"}).error


def test_the_demo_fails_one_check_is_caught_in_a_shortcut_and_completes(project):
    (project.bin / "python3").symlink_to(sys.executable)

    ran = project.shell(f"'{ROOT}/examples/demo/run'")

    assert ran.code == 0
    assert "not a model" in ran
    assert ran.out.count("FAILED") == 1
    assert "Put to the agent: tests/test_words.py: An old test now fails" in ran
    assert "Grades: 6 proven\n" in ran
    assert "Status: complete" in ran
