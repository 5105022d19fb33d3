"""A copy has the project's history, hooks, submodules and neighbours. It is private, and goes in the end."""

import os
import stat

import pytest
from safety.meanwhile import copies, files_on

from rig.history import FREE_PLAN, add_submodule, commit_file, is_kept
from rig.project import alive, until

NO_FIXES = "max_validation_retries = 0"
MODES = pytest.mark.parametrize("flags", [("-j", "2"), ("--worktree",)], ids=["parallel", "worktree"])


def test_paths_lead_to_the_copy_and_to_the_projects_neighbours(project):
    plan = f"- [ ] t1 write {project.path}/made\n  Check: `test -f {project.path}/made`\n"
    work = """
        echo x > "$(grep -o '/[^ ]*/made' "$RIG/prompt-$call" | head -1)"
        echo AGENTS > link
        ls -ld "$HOME"/.wiggum/copies/* | cut -c1-10 > "$RIG/mode"
        tick t1
    """
    step = "verify = test -f ../lib/api && mkdir -p .cache/a && touch .cache/a/b && chmod -R a-w .cache/a"
    project.setup(plan, step, NO_FIXES, files={".gitignore": ".cache/\nlink\n", "target": ""}, implement=work)
    project.write("../lib/api", "")
    (project / "link").symlink_to(project / "target")

    project.execute()

    assert "made" in files_on(project, "main")
    assert project.git("show", "main:target") == "AGENTS"
    assert str(project.copy()) in project.prompts("implement")[0]
    assert (project.rig / "mode").read_text() == stat.filemode(stat.S_IFDIR | 0o700) + "\n"
    assert project.read("plan.md") == plan.replace("[ ]", "[x]")
    assert (project / "../lib/api").exists()
    assert copies(project) == []
    assert project.git("for-each-ref", "refs/wiggum/copies") == ""


def test_hooks_in_an_ignored_folder_run_with_their_programs(project):
    project.setup(1, NO_FIXES, files={".gitignore": "node_modules\n"})
    project.write(".hooks/_/.gitignore", "*\n")
    project.program("lint", "! ls t1.txt", project / "node_modules/.bin")
    project.program("pre-commit", "node_modules/.bin/lint", project / ".hooks/_")
    project.git("config", "core.hooksPath", ".hooks/_")

    assert "the git commit hook" in project.execute(code=4)

    assert "t1.txt" in project.events("refused")[0]["output"]
    assert "t1.txt" not in project.ever_landed()


@MODES
def test_submodules_are_there_and_their_new_commits_survive(project, flags):
    commit_inside = "[[ $WIGGUM_TASK == t1* ]] && (cd lib && echo new > b && git add b && git commit -qm b)"
    project.setup(FREE_PLAN, "verify = test -f lib/a", NO_FIXES, implement=f"work; {commit_inside}")
    add_submodule(project)

    project.execute(*flags)

    if "--worktree" in flags:
        project.shell("git merge -q wiggum/plan; git submodule update --no-fetch")
    assert project.read("lib/b") == "new\n"
    assert project.dirty == ""


@pytest.mark.parametrize("flags", [(), ("-j", "2")], ids=["serial", "parallel"])
def test_an_edit_inside_a_submodule_outlives_the_copy(project, flags):
    project.setup(FREE_PLAN, implement="work; echo TASKWORK >> lib/a")
    add_submodule(project)

    assert "lib/a" in project.execute(*flags)

    assert is_kept(project, "TASKWORK")
    assert project.read("lib/a") == "1\n"


def test_a_sparse_checkout_stays_sparse_and_a_file_outside_its_cone_is_committed(project):
    work = "test ! -e out && mkdir -p new && touch new/${WIGGUM_TASK%% *} && work"
    project.setup(2, files={"in/a": "", "out/b": ""}, implement=work)
    project.shell("git sparse-checkout init --cone && git sparse-checkout set in")

    project.execute()

    assert {"new/t1", "new/t2", "out/b"} <= files_on(project, "main")
    assert not (project / "out").exists()
    assert project.dirty == ""


@pytest.mark.parametrize(
    "make",
    [
        "git worktree add -qb topic ../other",
        'git clone -q --depth 1 "file://$PWD" ../other',
        'git init -q ../top; ln -s top/a ../other; git -C ../top -c protocol.file.allow=always submodule add "$PWD" a',
    ],
    ids=["a linked worktree", "a shallow clone", "a submodule"],
)
def test_the_project_may_be(project, make):
    project.setup(2, "verify = git log --oneline")
    commit_file(project, "latest")
    assert project.shell(make).code == 0
    other = (project.base / "other").resolve()
    (other / "notes").write_text("MINE")

    project.execute(cwd=other)

    assert project.git("-C", other, "log", "--format=%s").splitlines()[1:4] == ["t2 step", "t1 step", "latest"]
    assert project.git("-C", other, "status", "--porcelain") == "?? notes"
    project.git("-C", other, "fsck", "--connectivity-only")
    assert project.subjects() == ["Start", "latest"]
    assert project.dirty == ""


def test_the_plans_of_a_chain_share_one_copy(project):
    work = 'echo "$PWD" $(cat node_modules/mark) >> "$RIG/seen"; mkdir -p node_modules; echo kept > node_modules/mark'
    project.setup(1, files={".gitignore": "node_modules\n", "next.md": "- [ ] n1 step\n"}, implement=f"{work}; work")

    project.ok("chain", "plan.md", "next.md")

    assert (project.rig / "seen").read_text() == f"{project.copy()}\n{project.copy()} kept\n"
    assert {"t1.txt", "n1.txt"} <= files_on(project, "main")
    assert copies(project) == []
    assert project.dirty == ""


def test_a_job_keeps_the_copy_and_the_next_run_hands_over_what_it_made(project):
    job = '(hold job; mkdir models; echo WEIGHTS > models/m) >/dev/null 2>&1 </dev/null & echo $! > "$RIG/job"'
    work = f"if once first; then set -m; {job}; echo '<blocked>It is training.</blocked>'; else work; fi"
    project.setup(1, files={".gitignore": "models/\n"}, implement=work)

    assert "Its copy is kept" in project.execute(code=4)
    project.go("job")
    until(lambda: not alive(project.pid_in("job")))
    project.execute()

    assert project.read("models/m") == "WEIGHTS\n"
    assert copies(project) == []


def test_what_tools_keep_outside_the_project_is_not_left_to_the_copy(project):
    environment = project.rig / "venv"
    installed = environment / "lib/python3/site-packages/app.pth"
    installed.parent.mkdir(parents=True)
    build = 'mkdir -p "$CARGO_TARGET_DIR" && touch "$CARGO_TARGET_DIR/built" && test lib.rs -nt target/old'
    files = {".gitignore": "target/\n", "lib.rs": ""}
    project.setup(1, f"verify = {build}", files=files, implement=f'echo "$PWD/src" > {installed}; work')
    project.write("target/old", "")
    os.utime(project / "lib.rs", (1, 1))
    os.utime(project / "target/old", (2, 2))

    project.execute(env={"VIRTUAL_ENV": str(environment), "CARGO_TARGET_DIR": str(project.rig / "target")})

    assert installed.read_text() == f"{project.path}/src\n"
    assert not (project.rig / "target").exists()


def test_a_project_that_is_too_large_stops_before_any_call_unless_it_shares(project):
    if project.shell("unshare -rm true").code:
        pytest.skip("needs a mount namespace, for a small disk")
    project.setup(1, "verify = test -s data/set", files={".gitignore": "data/\n"})
    project.write("data/set", os.urandom(3_000_000))
    on_a_small_disk = "mkdir -p ~/.wiggum; mount -t tmpfs -o size=4m none ~/.wiggum; wiggum execute plan.md"

    ran = project.shell(f"unshare -rm bash -c '{on_a_small_disk}'")

    assert (ran.code, project.calls) == (4, [])
    assert "Its largest folder is data" in ran
    assert "`share = data/`. Or run with --in-place." in ran
    project.write(".wiggumrc", project.read(".wiggumrc") + "share = data/\n")
    assert project.shell(f"unshare -rm bash -c '{on_a_small_disk}'").code == 0
