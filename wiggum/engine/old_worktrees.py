"""Earlier releases worked in git worktrees. What one still holds goes onto a branch, and then it is removed."""

from __future__ import annotations

import json
import os

from wiggum import config
from wiggum.engine.checkout import aside, kinds, recovery, submodules, swap
from wiggum.engine.checkout.aside import TaskName
from wiggum.engine.checkout.checkout import Checkout
from wiggum.engine.proof import guard
from wiggum.runs import place
from wiggum.system import copying, files
from wiggum.system.output import listed


def _folder(identity: str) -> str:
    name = f"{os.path.basename(identity)}-{place.checksum(identity)}"
    return os.path.realpath(os.path.expanduser(f"~/.wiggum/worktrees/{name}"))


def take_up(folder: Checkout, own_branch: str) -> None:
    """`own_branch` is that of a `--worktree` run."""
    git = folder.git
    assert git
    home = folder.run.place.home
    name = own_branch.removeprefix(f"{git.branch_prefix}/").replace("/", "+") if own_branch else ""
    for path, record in git.repo.worktrees().items():
        if os.path.dirname(path) == _folder(home):
            _save(folder, path, "worker-" + os.path.basename(path))
        elif path == os.path.join(_folder(folder.root), f"branch-{name}"):
            _save(folder, path, "branch")
        elif path != _folder(home + "-fresh"):
            continue
        for leftover in (path + ".ready", path, record):
            copying.remove(leftover)
    _carry_over_the_plan(folder, own_branch)


def _save(folder: Checkout, root: str, name: str) -> None:
    run = folder.run
    notes = os.path.join(run.place.home, name)
    if not os.path.exists(root + ".ready") or not os.path.exists(os.path.join(root, ".git")):
        return
    tree = Checkout(run, bookkeeping=[os.path.join(root, path) for path in folder.bookkeeping], cwd=root)
    assert tree.git and folder.git
    swap.recover(tree)
    task, base = _work_in_hand(tree, name, notes)
    head = tree.git.resolve("HEAD")
    has_landed = name != "branch" and folder.git("for-each-ref", "--contains", head, "refs/heads")
    if base and not has_landed and tree.git.contains(head, base):
        tree.git.move("HEAD", base, "take the agent's commits as work in hand")
    made_by_setup = files.read_note(root + ".ready") or {}
    uncommitted = {path for path, file in tree.scanner.scan().files.items() if made_by_setup.get(path) != file.digest}
    work = {path for path in uncommitted if os.path.basename(path) != config.NAME and not tree.scanner.is_folder(path)}
    tree.ownership.open(work)
    aside.save(tree, task)
    _keep_the_rest(tree, (uncommitted - tree.ownership.run_files).union(tree.scanner.ignored))
    for remark in submodules.hand_over(tree.git, folder.git):
        run.recorder.remark(remark)
    for note in (guard.note_path(notes), os.path.join(notes, "task.json")):
        files.remove(note)


def _work_in_hand(tree: Checkout, name: str, notes: str) -> tuple[TaskName, str]:
    """Whose it is, and the commit on which it began."""
    state = tree.run.recorder.state
    of_a_worker = files.read_note(os.path.join(notes, "task.json"))
    if of_a_worker:
        key, title, base = of_a_worker
        return TaskName(key, title), base
    key = state.last_keys.get("", aside.NO_TASK_KEY)
    task = TaskName(key, state.setbacks[key]["task"]) if key and key in state.setbacks else aside.of_no_task(tree.run)
    dead = files.read_note(guard.note_path(notes))
    if dead:
        return task, dead["start"][0]
    own = state.own.get(name)
    return task, own["base"] if own and tree.git and own["head"] == tree.git.resolve("HEAD") else ""


def _keep_the_rest(tree: Checkout, paths: set[str]) -> None:
    wanted = [path for path in paths if not kinds.is_a_tools_own(tree.root, path) and os.path.lexists(tree.full(path))]
    for path in wanted:
        tree.backups.rescue(tree.full(path))
    if wanted:
        where = files.shown(tree.backups.folder)
        tree.run.recorder.remark(f"A worktree held {listed(wanted)}, which no commit has. Copies are in {where}")


def _carry_over_the_plan(folder: Checkout, own_branch: str) -> None:
    """They kept the user's plan, as a `--worktree` run had last seen it, in a file of its own."""
    for path in folder.bookkeeping if own_branch else ():
        original = os.path.join(folder.run.place.home, "original-" + os.path.basename(path))
        if os.path.exists(original):
            text = files.read_exact(original)
            note = {"branch": own_branch, "moving": False, "commit": "", "plans": {path: [text, text]}}
            files.replace(recovery.landing_note(folder.run.place.home), json.dumps(note))
            files.remove(original)
