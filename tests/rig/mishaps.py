"""Seeded scenarios in which the user, the agent, checks and hooks do ordinary things at random moments of a run.

Every call, check and hook is a moment. At some of them the child holds, the user acts in their folder, and the child
misbehaves in the copy. The user also acts by the clock, which may fall in the middle of a delivery.
"""

import contextlib
import itertools
import os
import random
import re
import signal
import time
from typing import NamedTuple

from rig.project import PATIENCE, Project, until
from wiggum.system import family, proctable

MODES = ((), ("--jobs", "2"), ("--worktree",))
_TASKS = ("t1", "t2")
_MOMENTS = 24
_MAX_RUNS = 4
_VERIFY = "! grep -qs BAD gen.txt t1.txt t2.txt"
_THE_USER = {"GIT_AUTHOR_NAME": "User", "GIT_COMMITTER_NAME": "User", "GIT_EDITOR": "true"}

_MOMENT = """
    number=1
    until mkdir "$RIG/moment-$number" 2>/dev/null; do number=$((number + 1)); done
    echo "$1" > "$RIG/moment-$number/kind"
    [[ -e $RIG/hold-$number ]] || exit 0
    until [[ -e $RIG/moment-$number/go ]]; do sleep 0.01; done
    [[ ! -e $RIG/moment-$number/action ]] || bash "$RIG/moment-$number/action" >/dev/null 2>&1
    exit 0
"""
_WORK = """
    moment agent
    echo done > "${WIGGUM_TASK%% *}.txt"
    tick
    moment agent
"""
_FIX = """
    for file in a.txt b.txt gen.txt; do edit '/^[<=>|]\\{7\\}/d' $file; done
    for file in gen.txt t1.txt t2.txt; do
        if grep -qs BAD $file; then echo done > $file; fi
    done
    [[ -e ${WIGGUM_TASK%% *}.txt || -z $WIGGUM_TASK ]] || echo done > "${WIGGUM_TASK%% *}.txt"
"""
_HISTORY = """
    git branch develop
    git tag start
    git clone -q . ../upstream
    git remote add origin ../upstream
    git -C ../upstream -c user.name=User commit -q --allow-empty -m 'Nothing yet'
    sed 's/^line 1$/upstream/' a.txt > ../upstream/a.txt
    git -C ../upstream -c user.name=User commit -qam 'Upstream'
    git fetch -q
    git branch -qu origin/main
    git switch -q develop
    echo develop >> b.txt
    git commit -qam 'On develop'
    git switch -q main
    echo local > local.txt
    git add local.txt
    git commit -qm 'Not pushed yet'
"""

# A step that reads no code runs in the user's folder too. What it did there would be the user's own step's doing.
_ONLY_IN_A_COPY = '[[ $PWD == "$HOME"/.wiggum/* ]] || exit'
_ACTIONS = {
    "agent": (
        "echo agent >> a.txt",
        "echo BAD > gen.txt",
        "git stash",
        "git stash -u",
        "git pull --rebase --autostash",
        "git pull --no-rebase --no-edit",
        "git stash; git switch develop",
        "git switch -c agents",
        "git switch --detach HEAD~1",
        "git merge --no-edit develop",
        "git merge --no-commit --no-ff develop",
        "git rebase --autostash develop",
        "git reset --hard",
        "git reset --hard HEAD~1",
        "git reset --soft HEAD~1",
        "git clean -fdx",
        "git add -A; git commit -m Work",
        "git add -A; git commit --amend --no-edit",
        "git add -Af; git commit --no-verify -m Work; git push origin HEAD:pushed",
        "git branch -D develop; git tag -d start; git stash clear",
        "git config core.hooksPath /dev/null",
        "echo agent > .env",
    ),
    "check": ("echo BAD > gen.txt", "git checkout -- a.txt b.txt", "git clean -fdx", "git stash", "date > report.out"),
    "hook": ("git add -A", "echo BAD > gen.txt; git add gen.txt", "git checkout -- a.txt b.txt", "git clean -fdx"),
}
_USERS_GIT = (
    "git stash",
    "git stash -u",
    "git stash pop",
    "git pull --rebase --autostash",
    "git pull --no-rebase --no-edit",
    "git switch develop",
    "git switch main",
    "git switch -c mine-{n}",
    "git merge --no-edit develop",
    "git merge --no-commit --no-ff develop",
    'GIT_SEQUENCE_EDITOR="sed -i.bak 1s/^pick/edit/" git rebase -i --autostash HEAD~1',
    "git reset --hard",
    "git reset --keep HEAD~1",
    "git clean -fd",
    "echo {n} > user-{n}.txt; git add user-{n}.txt; git commit -m 'User {n}' user-{n}.txt",
    "git commit -m 'User {n}' a.txt",
    "git commit -am 'User {n}'",
    "git commit --amend -m 'User {n}'",
)
_USERS_EDITS = (
    "echo MINE-{n}- >> a.txt",
    "echo MINE-{n}- >> b.txt; git add b.txt",
    "echo MINE-{n}- > notes-{n}.txt",
    "echo MINE-{n}- >> .env",
    "echo MINE-{n}- >> t2.txt",
)
_TIDY_UP = "git stash -u; git switch main"
_MERGE_WHAT_WAITS = "git merge --no-edit -X theirs {branch} || git merge --abort"
_SHOW_WHAT_IS_THEIRS = """
    git for-each-ref --format='ref %(refname) %(objectname)' refs/heads refs/tags refs/remotes | grep -v /wiggum/
    git symbolic-ref -q HEAD || git rev-parse HEAD
    git stash list --format='stash %H'
    git ls-remote origin
    cksum .git/config
    ls -d .git/MERGE_HEAD .git/rebase-merge
    grep -H MINE- *.txt .env
    git grep --cached MINE- | sed 's/^/staged /'
"""


class _Theirs(NamedTuple):
    """All that is the user's. A run may move `main` forward, and must leave each of the `facts` true."""

    main: str
    facts: frozenset


class Scenario:
    def __init__(self, folder, seed):
        self._chance = random.Random(seed)
        self._mode = MODES[seed % len(MODES)]
        self._numbers = itertools.count(1)
        self._held = set(self._chance.sample(range(1, _MOMENTS), self._chance.randint(3, 8)))
        self._project = Project(folder)
        self._theirs = _Theirs("", frozenset())  # as the user last left it
        self._mains = []  # Each is where main was before an act of the user's, with the number of checks by then.
        self._said = ""
        self.story = [f"seed {seed}, flags {self._mode}"]
        self._set_up()

    def _set_up(self):
        project = self._project
        plan = "".join(f"- [ ] {name} step\n  Depends on: none\n  Check: `test -f {name}.txt`\n" for name in _TASKS)
        lines = "".join(f"line {number}\n" for number in range(1, 12))
        files = {"a.txt": lines, "b.txt": lines, "gen.txt": "done\n", ".gitignore": ".env\n"}
        project.program("moment", _MOMENT)
        config = (f"verify = {_VERIFY}", "verify = moment check", "max_validation_retries = 2")
        project.setup(plan, *config, implement=_WORK, fix=_FIX, merge=_FIX, files=files)
        self._as_user(_HISTORY)
        project.program("pre-commit", "[[ -z ${WIGGUM_RUN:-} ]] || moment hook", project / ".git/hooks")
        for number in self._held:
            (project.rig / f"hold-{number}").touch()
        for edit in self._chance.sample(_USERS_EDITS, self._chance.randint(0, 2)):
            self._as_user(edit)

    # The user.

    def _as_user(self, command):
        """Whatever the command itself makes or throws away changes what the user may expect to find."""
        command = command.format(n=next(self._numbers))
        self._assert_all_is_as_the_user_left_it()
        self._project.shell(command, env=_THE_USER)
        self.story.append(f"user: {command.strip().splitlines()[0]}")
        self._theirs = self._look()

    def _look(self):
        lines = set(self._project.shell(_SHOW_WHAT_IS_THEIRS).out.splitlines())
        main = {line for line in lines if line.startswith("ref refs/heads/main ")}
        return _Theirs("".join(line.split()[-1] for line in main), frozenset(lines - main))

    def _user_acts(self):
        self._as_user(self._chance.choice(_USERS_GIT if self._chance.random() < 0.6 else _USERS_EDITS))

    def _finish_any_operation(self):
        folder = self._project / ".git"
        if (folder / "MERGE_HEAD").exists():
            abort = "git merge --abort || git merge --quit"
            self._as_user(self._chance.choice([f"git commit --no-edit || {abort}", abort]))
        if (folder / "rebase-merge").exists():
            self._as_user(self._chance.choice(["git rebase --continue || git rebase --abort", "git rebase --abort"]))

    def _make_way(self, merges):
        """As the ending advises."""
        self._finish_any_operation()
        if self._project.git("ls-files", "--unmerged"):
            self._as_user("git reset")
        self._as_user(_TIDY_UP)
        for branch in self._project.git("branch", "--list", "wiggum/*/for/*").split() if merges else ():
            self._as_user(_MERGE_WHAT_WAITS.format(branch=branch))

    # A run.

    def _run(self, is_first):
        chance = self._chance
        copies_before = len(self._project.events("copied"))
        run = self._project.start("execute", "plan.md", *self._mode)
        began = time.monotonic()
        kill_at = began + chance.uniform(0.1, 1.5) if is_first and chance.random() < 0.25 else float("inf")
        acts_at = sorted(began + chance.uniform(0.1, 2) for _ in range(chance.randint(0, 3) if is_first else 0))
        try:
            while run.process.poll() is None:
                assert time.monotonic() < began + 2 * PATIENCE, "the run hangs"
                self._serve_moments(run, copies_before)
                if acts_at and time.monotonic() > acts_at[0] and self._project.calls:  # A run begins on main.
                    del acts_at[0]
                    self.story.append("by the clock:")
                    self._user_acts()
                if time.monotonic() > kill_at:
                    self._kill(run)
                time.sleep(0.005)
        finally:
            self._said += run.text
        ran = run.finish()
        self.story.append(f"the run ended with {ran.code}")
        return ran

    def _kill(self, run):
        if run.process.poll() is not None:
            return
        with_children = self._chance.random() < 0.5
        self.story.append(f"KILL, with children: {with_children}")
        with contextlib.suppress(ProcessLookupError):
            os.kill(run.pid, signal.SIGSTOP)
            for process in family.trees([run.pid], proctable.table()).get(run.pid, []) if with_children else ():
                family.send(process, signal.SIGKILL)
            os.kill(run.pid, signal.SIGKILL)
        run.process.wait()

    def _kind(self, number):
        path = self._project.rig / f"moment-{number}/kind"
        return path.read_text().strip() if path.exists() else ""

    def _count_checks(self):
        return list(itertools.takewhile(bool, map(self._kind, itertools.count(1)))).count("check")

    def _serve_moments(self, run, copies_before):
        """A dead run's child may still hold at one. If the user switched then, this run would not begin on main."""
        for number in sorted(self._held):
            kind = self._kind(number)
            if kind:
                self._held.remove(number)
                moment = self._project.rig / f"moment-{number}"
                if len(self._project.events("copied")) > copies_before:
                    self._act(run, kind, moment)
                (moment / "go").touch()

    def _act(self, run, kind, moment):
        roll = self._chance.random()
        if roll < 0.1:
            self._kill(run)
            return
        if roll < 0.65:
            self.story.append(f"during a {kind}:")
            self._user_acts()
        if roll > 0.5:
            action = self._chance.choice(_ACTIONS[kind])
            (moment / "action").write_text(f"{_ONLY_IN_A_COPY}\n{action}")
            self.story.append(f"{kind}: {action}")

    def play(self):
        """Returns whether the plan was complete in the end."""
        for number in range(_MAX_RUNS):
            ran = self._run(is_first=number == 0)
            if ran.code == 0:
                break
            self._make_way(merges=number > 0)
        self._assert_all_is_as_the_user_left_it()
        self._assert_nothing_of_theirs_was_committed()
        if ran.code == 0:
            self._assert_green_in_a_fresh_clone()
        return ran.code == 0

    def close(self):
        self._project.close()

    @property
    def account(self):
        return "\n".join([*self.story, self._said])

    # What must hold.

    def _assert_all_is_as_the_user_left_it(self):
        was, now = self._theirs, self._look()
        if not was.facts <= now.facts:  # While git writes a file, that is gone for an instant.
            with contextlib.suppress(AssertionError):
                until(lambda: was.facts <= self._look().facts, seconds=2)
            now = self._look()
        assert was.facts <= now.facts, f"lost or changed: {sorted(was.facts - now.facts)}"
        if was.main not in ("", now.main):
            assert "--worktree" not in self._mode, "main has moved"
            assert self._project.git("rev-list", f"{now.main}..{was.main}") == "", "main has lost a commit"
        self._mains.append((now.main, self._count_checks()))

    def _assert_nothing_of_theirs_was_committed(self):
        """The reflogs have what was committed and then dropped."""
        log = self._project.git("log", "--all", "--reflog", "--committer=Tester", "--cc", "--format=%h %s")
        assert not re.search(r"(?m)^\++MINE-", log), f"the user's work is in a commit of wiggum's:\n{log}"

    def _assert_green_in_a_fresh_clone(self):
        """The user may have undone some of the work since the last check began."""
        project = self._project
        if "--worktree" in self._mode:
            results = {project.git("rev-parse", "wiggum/plan")}
        else:
            results = {main for main, checks in self._mains if checks == self._count_checks()}
        checks = [_VERIFY, *(f"grep -q done {name}.txt && grep -qF '[x] {name}' plan.md" for name in _TASKS)]
        project.git("clone", "--quiet", "--shared", ".", "../fresh")
        scripts = (" && ".join([f"cd ../fresh && git checkout -q {result}", *checks]) for result in results)
        assert any(project.shell(script).code == 0 for script in scripts), "complete, but red in a fresh clone"
        assert project.git("branch", "--list", "wiggum/*/for/*") == "", "complete, but some work still waits"


def play(folder, seed):
    """Returns whether the plan was complete in the end. A failure tells the scenario's whole story."""
    with contextlib.closing(Scenario(folder, seed)) as scenario:
        try:
            return scenario.play()
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{scenario.account}") from None
