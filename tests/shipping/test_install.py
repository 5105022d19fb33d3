import importlib.util
import os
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
    project.env.update(WIGGUM_PREFIX=str(project.base / "a prefix"), WIGGUM_PYTHON=sys.executable)
    (project.bin / "wiggum").unlink()
    return project.base / "a prefix"


def pip(project, *args):
    """Offline, with the pip and setuptools of this Python."""
    specs = [importlib.util.find_spec(name) for name in ("pip", "setuptools")]
    if not all(specs) or not (Path(specs[1].origin).parent / "command/bdist_wheel.py").exists():
        pytest.skip("needs pip, and setuptools 70.1 or later")
    python = project.base / "venv/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", python.parents[1]], check=True)
    env = {**project.env, "PYTHONPATH": ":".join(str(Path(spec.origin).parents[1]) for spec in specs)}
    subprocess.run([python, "-m", "pip", *args, "-q", "--no-index", "--no-build-isolation"], env=env, check=True)
    return python.parent


def by_script(project, source, prefix):
    assert project.shell(f"'{source / 'install.sh'}'").code == 0
    return prefix / "bin"


def by_pipe(project, source, prefix):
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


@pytest.mark.parametrize("install", [by_script, by_pipe, by_archive, by_bundle, by_wheel, by_git_url])
def test_an_installed_copy_executes_a_plan_with_a_bare_environment(source, project, prefix, install):
    folder = install(project, source, prefix)
    shutil.rmtree(source.path)
    isolates = (
        shutil.which("unshare") and not subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode
    )
    bare = ["env", "-i", f"HOME={project.home}", f"RIG={project.rig}", f"PATH={project.bin}:/usr/bin:/bin"]
    project.setup(2).wiggum = [*["unshare", "-rn"] * bool(isolates), *bare, str(folder / "wiggum")]
    project.execute("--background")
    project.ok("watch", "plan.md")
    assert project.subjects()[1:3] == ["t1 step", "t2 step"] and project.ok("help", "proof").out.startswith("# Proof")
    assert "No active loop" in project.shell(f"'{folder}/ralph' --status")


@pytest.mark.parametrize("install", [by_script, by_bundle])
def test_a_run_keeps_its_own_version_through_upgrades(source, project, prefix, install):
    project.wiggum = [str(install(project, source, prefix) / "wiggum")]
    plan = "- [ ] a one\n  Check: `test -f fixed`\n- [ ] b\n  Depends on: none\n- [ ] c\n  Depends on: none\n"
    project.setup(plan, "notify = cat", sync="hold a", fix="touch fixed", review="echo '<review>pass</review>'")
    run = project.start("execute", "plan.md", "--review", "-j", "2")
    project.reached("a")
    for path in (source / "wiggum/prompts").iterdir():
        path.write_text("NEW VERSION")
    for path in (source / "wiggum").glob("*/**/*.py"):
        path.write_text("raise SystemExit('NEW VERSION')")
    for _ in range(2):
        project.shell(f"'{source / 'install.sh'}'" + f" --bundle '{prefix}/wiggum'" * (install is by_bundle))
    assert "NEW VERSION" in project.run("top")
    project.go("a")
    assert run.finish().code == 0 and "NEW VERSION" not in "".join(project.prompts())


def test_a_download_that_is_cut_off_runs_nothing(source, project, prefix):
    text = (source / "install.sh").read_text().rstrip()
    for end in (*range(300, len(text), 997), len(text) - 1):
        project.shell("bash", stdin=text[:end], env={"WIGGUM_SOURCE": str(source.path)})
    assert not prefix.exists() and not (project.home / ".wiggumrc").exists()


def test_what_is_the_users_is_kept_through_install_and_uninstall(source, project, prefix):
    project.write("../home/.wiggumrc", "# mine")
    project.program("ralph", "echo theirs", prefix / "bin")
    assert "left alone" in project.shell(f"'{source / 'install.sh'}'")
    assert (project.home / ".claude/skills/wiggum/SKILL.md").exists() and len(list(prefix.glob("share/*/*/*"))) == 3
    project.write("../home/.agents/skills/wiggum/SKILL.md", "edited")
    assert project.shell(f"'{source / 'install.sh'}' --uninstall").code == 0
    left = [
        os.path.relpath(it, project.base) for top in (prefix, project.home) for it in top.rglob("*") if it.is_file()
    ]
    assert sorted(left) == [
        "a prefix/bin/ralph",
        "home/.agents/skills/wiggum/SKILL.md",
        "home/.gitconfig",
        "home/.wiggumrc",
    ]
    assert project.read("../home/.wiggumrc") == "# mine"


def test_the_installer_says_what_it_lacks(project, prefix):
    assert "WIGGUM_SOURCE" in project.shell(f"bash < '{ROOT}/install.sh'").error
    assert "Python 3.9" in project.shell(f"'{ROOT}/install.sh'", env={"WIGGUM_PYTHON": "false"}).error


def test_the_demo(project):
    (project.bin / "python3").symlink_to(sys.executable)
    ran = project.shell(f"'{ROOT}/examples/demo/run'")
    assert ran.code == 0 and "not a model" in ran and ran.out.count("FAILED") == 1 and "Status: complete" in ran
