"""KILL a run at random instants, rerun it to the end, and check that nothing was lost or falsely claimed."""

import contextlib
import os
import random
import signal
import subprocess
import time

from rig.project import Project
from wiggum.runs import journal
from wiggum.system import family, proctable

TASKS = 5
# Each task's first attempt ticks the box over work that fails its check.
LIAR = """name=${WIGGUM_TASK%% *}
if once "$name"; then echo wrong > "$name.txt"; else echo right > "$name.txt"; fi
tick"""
FIXER = 'echo right > "${WIGGUM_TASK%% *}.txt"'
_LOOK = "git status --porcelain; git diff; git diff --cached; cat .env"


def _project(folder):
    names = [f"t{number}" for number in range(TASKS)]
    plan = "".join(f"- [ ] {it} step\n  Depends on: none\n  Check: `grep -q right {it}.txt`\n" for it in names)
    project = Project(folder).setup(
        plan, "verify = true", implement=LIAR, fix=FIXER, files={"staged": "1", "edited": "1"}
    )
    project.shell("echo 2 > staged; git add staged; echo 2 > edited; echo SECRET > .env")
    return project, names


def _kill(run, with_children):
    """With its children, as when the power goes. Otherwise they live on as orphans."""
    os.kill(run.pid, signal.SIGSTOP)
    tree = family.trees([run.pid], proctable.table()).get(run.pid, []) if with_children else []
    for process in tree:
        family.send(process, signal.SIGKILL)
    run.finish(signal.SIGKILL)


def _verify(project, names, before):
    assert project.shell(_LOOK).out == before
    for name in names:
        assert project.git("show", f"HEAD:{name}.txt") == "right"
        assert len(project.git("log", "--format=%h", "--", f"{name}.txt").split()) == 1, f"{name} was committed twice"
    for commit in project.git("rev-list", "HEAD").split():
        ticked = [line.split()[2] for line in project.git("show", f"{commit}:plan.md").split("\n") if "[x]" in line]
        assert all(project.git("show", f"{commit}:{name}.txt") == "right" for name in ticked)
    assert ".env" not in project.ever_committed() and project.git("show", "HEAD:staged") == "1"
    assert project.git("branch", "--list", "wiggum/*") == "" and len(project.git("worktree", "list").split("\n")) == 1


def survive(folder, kills, seed, jobs=1):
    """Returns how many kills landed on a live run."""
    chance, landed, args = random.Random(seed), 0, ("execute", "plan.md", "--jobs", str(jobs))
    began = time.monotonic()
    _project(folder / "timing")[0].ok(*args)
    whole_run = time.monotonic() - began
    for round_ in range(10 * kills):
        if landed >= kills:
            break
        project, names = _project(folder / str(round_))
        with contextlib.closing(project):
            before = project.shell(_LOOK).out
            for _ in range(4):
                run = project.start(*args)
                try:
                    run.process.wait(chance.uniform(0.1, 0.7) * whole_run)
                except subprocess.TimeoutExpired:
                    _kill(run, with_children=chance.random() < 0.5)
                    landed += 1
                else:
                    assert run.finish().code == 0, run.text
                assert journal.load(project.place().journal)[0].damaged == 0
                project.status()
            project.ok(*args)
            _verify(project, names, before)
    return landed
