"""Seeded scenarios in which the user, the agent, checks and hooks do ordinary things at random moments of a run.

Every call, check and hook is a moment. At some of them the child holds, and one party acts.
"""

import contextlib
import itertools
import os
import random
import re
import signal
import time

from rig.project import PATIENCE, Project
from wiggum.system import family, proctable

MODES = ((), ("--jobs", "2"), ("--worktree",))
_TASKS = ("t1", "t2")
_MOMENTS = 24
_MAX_RUNS = 4
_VERIFY = "! grep -qs BAD gen.txt t1.txt t2.txt"
_TOKEN = re.compile(r"MINE-\d+-")

_MOMENT = """
    number=1
    until mkdir "$RIG/moment-$number" 2>/dev/null; do number=$((number + 1)); done
    [[ -e $RIG/hold-$number ]] || exit 0
    echo "$1" > "$RIG/moment-$number/kind"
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
    ),
    "check": ("echo BAD > gen.txt", "git checkout -- a.txt b.txt", "git clean -fdx", "git stash", "date > report.out"),
    "hook": ("git add -A", "echo BAD > gen.txt; git add gen.txt", "git checkout -- a.txt b.txt", "git clean -fdx"),
}
_USERS_GIT = (
    "git stash",
    "git pull --rebase --autostash",
    "git pull --no-rebase --no-edit",
    "git switch develop",
    "git switch -c mine-{n}",
    "git merge --no-edit develop",
    "git merge --no-commit --no-ff develop",
    'GIT_SEQUENCE_EDITOR="sed -i.bak 1s/^pick/edit/" git rebase -i --autostash HEAD~1',
    "git reset --hard",
    "git reset --keep HEAD~1",
    "git clean -fd",
    "echo {n} > user-{n}.txt; git add user-{n}.txt; git commit -m 'User {n}' user-{n}.txt",
    "git commit -m 'User {n}' a.txt",
)
_USERS_EDITS = (
    "echo MINE-{n}- >> a.txt",
    "echo MINE-{n}- >> b.txt; git add b.txt",
    "echo MINE-{n}- > notes-{n}.txt",
    "echo MINE-{n}- >> .env",
)


class Scenario:
    def __init__(self, folder, seed):
        self._chance = random.Random(seed)
        self._mode = MODES[seed % len(MODES)]
        self._numbers = itertools.count(1)
        self._held = set(self._chance.sample(range(1, _MOMENTS), self._chance.randint(3, 8)))
        self._project = Project(folder)
        self._tokens = set()  # The user wrote these, and has not thrown them away.
        self._commits = set()  # Each is a ref of the user's, with the subject of a commit that it must have.
        self._said = ""
        self._may_have_built_on_a_mishap = False  # The user moved HEAD before wiggum could undo the agent's move.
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
        for edit in self._chance.sample(_USERS_EDITS, self._chance.randint(0, 3)):
            self._as_user(edit)

    # The user.

    def _as_user(self, command):
        """Whatever the command itself makes or throws away changes what the user may expect to find."""
        command = command.format(n=next(self._numbers))
        tokens_before = self._tokens_in_the_checkout()
        commits_before = self._users_commits()
        self._project.shell(command, env={"GIT_AUTHOR_NAME": "User", "GIT_EDITOR": "true"})
        tokens = self._tokens_in_the_checkout()
        commits = self._users_commits()
        self._tokens = (self._tokens - (tokens_before - tokens)) | (tokens & set(_TOKEN.findall(command)))
        self._commits = (self._commits - (commits_before - commits)) | (commits - commits_before)
        self.story.append(f"user: {command.strip().splitlines()[0]}")

    def _tokens_in_the_checkout(self):
        return set(_TOKEN.findall(self._project.shell("cat *.txt .env").out))

    def _users_commits(self):
        listing = """
            for ref in $(git for-each-ref --format='%(refname)' refs/heads refs/tags refs/remotes | grep -v wiggum/); do
                git log --author=User --format="$ref %s" "$ref"
            done
        """
        lines = self._project.shell(listing).out.splitlines()
        return {line for line in lines if not line.startswith("refs/heads/agents")}

    def _finish_any_operation(self):
        folder = self._project / ".git"
        if (folder / "MERGE_HEAD").exists():
            abort = "git merge --abort || git merge --quit"
            self._as_user(self._chance.choice([f"git commit --no-edit || {abort}", abort]))
        if (folder / "rebase-merge").exists():
            self._as_user(self._chance.choice(["git rebase --continue || git rebase --abort", "git rebase --abort"]))

    # A run.

    def _run(self, may_kill):
        project = self._project
        run = project.start("execute", "plan.md", *self._mode)
        kill_at = time.monotonic() + self._chance.uniform(0.1, 1.5) if may_kill else float("inf")
        deadline = time.monotonic() + 2 * PATIENCE
        waits_seen = 0
        while run.process.poll() is None:
            assert time.monotonic() < deadline, "the run hangs"
            self._serve_moments(run)
            if run.text.count("Waiting for your git") > waits_seen:
                waits_seen += 1
                self._finish_any_operation()
            if time.monotonic() > kill_at:
                self._kill(run)
            time.sleep(0.005)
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

    def _serve_moments(self, run):
        for number in sorted(self._held):
            moment = self._project.rig / f"moment-{number}"
            kind = (moment / "kind").read_text().strip() if (moment / "kind").exists() else ""
            if kind:
                self._held.remove(number)
                self._act(run, kind, moment)
                (moment / "go").touch()

    def _act(self, run, kind, moment):
        """In the user's own checkout, an edit during a call or a hook passes for the agent's, so none is made then."""
        roll = self._chance.random()
        if roll < 0.1:
            self._kill(run)
        elif roll < 0.35:
            self.story.append(f"during a {kind}:")
            self._as_user(self._chance.choice(_USERS_GIT))
            self._may_have_built_on_a_mishap |= kind != "check" and not self._mode
        elif roll < 0.5 and (kind == "check" or "--worktree" in self._mode):
            self.story.append(f"during a {kind}:")
            self._as_user(self._chance.choice(_USERS_EDITS))
        else:
            action = self._chance.choice(_ACTIONS[kind])
            (moment / "action").write_text(action)
            self.story.append(f"{kind}: {action}")

    def play(self):
        """Returns whether the plan was complete in the end."""
        for number in range(_MAX_RUNS):
            ran = self._run(may_kill=number == 0 and self._chance.random() < 0.25)
            if ran.code == 0:
                self._assert_green_in_a_fresh_clone()
                break
            if ran.code != -signal.SIGKILL:
                self._finish_any_operation()
                self._as_user("git switch main")
        self._assert_nothing_is_lost()
        return ran.code == 0

    def close(self):
        self._project.close()

    @property
    def account(self):
        return "\n".join([*self.story, self._said])

    # What must hold.

    def _assert_nothing_is_lost(self):
        project = self._project
        kept = project.git("log", "--glob=refs/wiggum/rewritten", "--format=%s").splitlines()
        lost = set()
        for line in self._commits - self._users_commits():
            ref, subject = line.split(" ", 1)
            cannot_be_put_back = self._may_have_built_on_a_mishap or ref != "refs/heads/main"
            if not (cannot_be_put_back and subject in kept and "It is kept as refs/wiggum/rewritten" in self._said):
                lost.add(line)
        assert not lost, "a ref of the user's lost a commit"

        on_disk = project.shell("grep -rhs MINE- . --exclude-dir=transcripts").out
        stashed = project.shell("git stash list --format=%H | xargs -I{} git grep -h MINE- {}").out
        committed = project.git("log", "--all", "--patch", "--cc")
        assert self._tokens - set(_TOKEN.findall(on_disk + stashed + committed)) == set(), "the user's work is lost"

        if self._may_have_built_on_a_mishap and "Your own files were committed" in self._said:
            return
        for commit in project.git("log", "--branches", "--format=%H %an").splitlines():
            name, author = commit.split(" ", 1)
            if author != "User":
                patch = project.git("show", "--format=", "--cc", name)
                assert not re.search(r"(?m)^\++MINE-", patch), f"the user's work is in commit {name}"

    def _assert_green_in_a_fresh_clone(self):
        project = self._project
        result = project.git("rev-parse", "wiggum/plan" if "--worktree" in self._mode else "HEAD")
        checks = [_VERIFY, *(f"test -f {name}.txt" for name in _TASKS)]
        clone = f"git clone -q . ../fresh && cd ../fresh && git checkout -q {result}"
        if project.shell(" && ".join([clone, *checks])).code:
            assert project.status()["concerns"], "complete, but red in a fresh clone"


def play(folder, seed):
    """Returns whether the plan was complete in the end. A failure tells the scenario's whole story."""
    with contextlib.closing(Scenario(folder, seed)) as scenario:
        try:
            return scenario.play()
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{scenario.account}") from None
