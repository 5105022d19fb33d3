"""A throw-away project, home and agent, and ways to run wiggum in them."""

import atexit
import contextlib
import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rig import warm
from wiggum import agents
from wiggum.runs import place
from wiggum.system import proctable

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "tests" / "samples"
WIGGUM = [sys.executable, "-S", str(ROOT / "wiggum.py")]  # -S: with no site-packages
PATIENCE = 60  # seconds
_LONGEST_COMMAND = 5 * PATIENCE
_KEPT_OUT = {*agents.AGENTS, "wiggum", "ralph", "gh"}
_TOOLS = ("git", "bash", "ps", "ssh", "sed")
_GITCONFIG = """\
[user]
name = Tester
email = t@example.com
[init]
defaultBranch = main
[maintenance]
# Newer gits detach this after each commit, and it would change .git behind the back of a test.
auto = false
"""


def until(condition, seconds=PATIENCE):
    """Wait for a condition, and return its value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.01)
    return value


@functools.cache
def _without_agents(folder):
    """The folder, or a stand-in for it that lacks gh, any real agent or an installed wiggum."""
    names = set(os.listdir(folder))
    if not names & _KEPT_OUT:
        return folder
    stand_in = tempfile.mkdtemp(prefix="wiggum-tests-bin-")
    atexit.register(shutil.rmtree, stand_in)
    for name in names - _KEPT_OUT:
        os.symlink(os.path.join(folder, name), os.path.join(stand_in, name))
    return stand_in


def _search_path(first):
    """A PATH that has the system's tools, and no real agent."""
    system = [os.path.dirname(shutil.which(tool) or "/bin/") for tool in _TOOLS]
    system += ["/usr/bin", "/bin"]
    folders = [str(first)] + [_without_agents(folder) for folder in system]
    return ":".join(dict.fromkeys(folders))


def _as_bytes(content):
    if isinstance(content, bytes):
        return content
    return content.encode()


def _whole_lines(path):
    """Leaves out a last line that is still being written."""
    return path.read_text().split("\n")[:-1]


def _journal_lines(base):
    """A live run may be removing its copy. os.walk allows for that, and the glob of an older Python does not."""
    for folder, _, names in os.walk(base):
        if "journal.jsonl" in names:
            with contextlib.suppress(FileNotFoundError):
                yield from Path(folder, "journal.jsonl").read_bytes().splitlines()


def alive(pid):
    return proctable.lookup(int(pid)) is not None


def start_time(pid, zone):
    """When a process started, as ps prints it in this time zone."""
    env = {"PATH": os.defpath, "TZ": zone}
    return subprocess.check_output(["ps", "-o", "lstart=", "-p", str(pid)], env=env, text=True)


class Ran:
    """A command that has ended. `"text" in ran` searches both of its streams."""

    def __init__(self, code, out, err):
        self.code = code
        self.out = out
        self.err = err
        self.text = out + err
        assert "Traceback" not in err, self.text
        assert "a bug in wiggum" not in self.text, self.text

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"exit {self.code}\n{self.text[-6000:]}"

    @property
    def error(self):
        """The one line of a refusal."""
        lines = [line for line in self.err.splitlines() if not line.startswith(("Loading config", "Warning:"))]
        assert self.code != 0, self
        assert len(lines) == 1, self
        return lines[0]


def _ran(done):
    return Ran(done.returncode, done.stdout.decode(), done.stderr.decode())


class Started:
    """A wiggum command that is still running, with its output in a file."""

    def __init__(self, project, args, env):
        self._path = project.rig / f"output-{len(project.started)}"
        with self._path.open("w") as file:
            self.process = subprocess.Popen(
                [*project.wiggum, *args],
                cwd=project.path,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.pid = self.process.pid

    @property
    def text(self):
        return self._path.read_text()

    def finish(self, number=None):
        """Wait for the end, after sending the signal with this number if there is one."""
        if number:
            self.process.send_signal(number)
        code = self.process.wait(PATIENCE)
        return Ran(code, "", self.text)


class Project:
    """Projects that are made under one `base` share their home and their `bin`.

    With a `server` from warm.py, `run` forks wiggum from that, wherever a new interpreter would behave the same.
    """

    def __init__(self, base, name="project", git=True, server=None):
        self._server = server
        self.base = Path(base).resolve()
        self.path = self.base / name
        self.home = self.base / "home"
        self.rig = self.base / f"rig-{name}"  # $RIG: where scripts leave things for the test, outside the project
        self.bin = self.base / "bin"  # first on PATH
        for folder in (self.path, self.home, self.rig, self.bin):
            folder.mkdir(parents=True, exist_ok=True)
        (self.rig / "calls").touch()
        (self.home / ".gitconfig").write_text(_GITCONFIG)
        self.env = {
            "HOME": str(self.home),
            "PATH": _search_path(self.bin),
            "RIG": str(self.rig),
            "GIT_CONFIG_NOSYSTEM": "1",
            "IS_SANDBOX": "1",
            "TMPDIR": str(self.rig),
        }
        if "GIT_DEFAULT_REF_FORMAT" in os.environ:  # With this, the tests can be run on reftable.
            self.env["GIT_DEFAULT_REF_FORMAT"] = os.environ["GIT_DEFAULT_REF_FORMAT"]
        self.wiggum = WIGGUM
        self.started = []
        self._launched = []
        self.real_agent = ""
        self._agent_line = ""
        self.program("wiggum", f'exec {shlex.join(WIGGUM)} "$@"')
        if git:
            self.git("init", "--quiet", "--template=")
            self.git("symbolic-ref", "HEAD", "refs/heads/main")  # Git 2.27 has no init.defaultBranch.

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_as_bytes(content))
        return path

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def program(self, name, body, folder=None):
        """Write an executable bash script, by default onto PATH."""
        path = (folder or self.bin) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/usr/bin/env bash\n{body}\n")
        path.chmod(0o755)
        return path

    def agent(self, implement="work", *, claude=False, **phases):
        """Script the agent: some bash per phase, which may use agent.bash. With `claude`, it stands in for that CLI."""
        scripts = {"implement": implement, **phases}
        self.insist_on(*{"sync", "summary"}.intersection(phases))
        branches = "".join(f"{phase})\n{script}\n;;\n" for phase, script in scripts.items())
        dispatch = f'case "$WIGGUM_PHASE" in\n{branches}esac'
        prelude = f". '{ROOT}/tests/rig/agent.bash'"
        if claude:
            self.program("claude", f"{prelude}\nopened\n{dispatch}\nreply")
            self._agent_line = ""
        else:
            path = self.program("agent", f"{prelude}\n{dispatch}\nexit 0", self.rig)
            self._agent_line = f"agent_command = '{path}'\n"

    def insist_on(self, *phases):
        """wiggum may skip the sync and the summary, unless the project has a prompt of its own for them."""
        for phase in phases:
            self.write(f".wiggum/prompts/{phase}.md", (ROOT / f"wiggum/prompts/{phase}.md").read_text())

    def config(self, *lines):
        agent_line = self._agent_line
        if self.real_agent:
            agent_line = f"agent = {self.real_agent}\n"
        settings = "".join(f"{line}\n" for line in ("retry_delay = 0.01", *lines))
        self.write(".wiggumrc", agent_line + settings)

    def setup(self, tasks, *config, implement="work", files=None, **phases):
        """A committed project. `tasks` is a plan, or the number of plain tasks (t1, t2 and so on), or None."""
        self.agent(implement, **phases)
        self.config(*config)
        if isinstance(tasks, int):
            self.write("plan.md", "".join(f"- [ ] t{number} step\n" for number in range(1, tasks + 1)))
        elif tasks is not None:
            self.write("plan.md", tasks)
        for name, content in (files or {}).items():
            self.write(name, content)
        if (self.path / ".git").exists():
            self.commit()
        return self

    def git(self, *args, check=True):
        done = subprocess.run(["git", *args], cwd=self.path, env=self.env, capture_output=True, text=True)
        if check:
            assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, message="Start"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)

    def subjects(self, ref="HEAD"):
        """The subjects of the commits, oldest first."""
        return self.git("log", "--reverse", "--format=%s", ref).splitlines()

    def ever_committed(self):
        """Every path that a commit on any branch has touched."""
        return set(self.git("log", "--branches", "--format=", "--name-only").split("\n"))

    def ever_landed(self):
        """The same, on the branch that is checked out. Unproven work waits on others."""
        return set(self.git("log", "--format=", "--name-only").split("\n"))

    def waiting(self, path):
        """The text of a file in the unproven work that was last set aside."""
        return self.git("show", f"{self.events('aside')[-1]['branch']}:{path}")

    def copy(self, name="plan.md"):
        """The root of the latest run's copy."""
        return Path(self.events("copied", name)[-1]["root"])

    @property
    def dirty(self):
        return self.git("status", "--porcelain")

    def shell(self, command, stdin="", cwd=None, env=None):
        return self._run(["bash", "-c", command], stdin, cwd, env)

    def run(self, *args, stdin="", cwd=None, env=None):
        args = [str(arg) for arg in args]
        env = self._env_with(env)
        if self._server and self.wiggum == WIGGUM and not stdin and warm.suits(env):
            return _ran(self._server.run(args, cwd or self.path, env, _LONGEST_COMMAND))
        return self._run([*self.wiggum, *args], stdin, cwd, env)

    def _env_with(self, extra):
        if extra is None:
            return dict(self.env)
        return {**self.env, **extra}

    def _run(self, argv, stdin, cwd, env):
        done = subprocess.run(
            argv,
            input=_as_bytes(stdin),
            capture_output=True,
            cwd=cwd or self.path,
            env=self._env_with(env),
            timeout=_LONGEST_COMMAND,
        )
        return _ran(done)

    def ok(self, *args, **options):
        ran = self.run(*args, **options)
        assert ran.code == 0, ran
        return ran

    def held(self, *args, **options):
        """Run a command whose work all lands, and leaves a concern open."""
        ran = self.run(*args, **options)
        assert ran.code == 4, ran
        assert "all the work has landed" in ran, ran
        return ran

    def execute(self, *args, code=0, **options):
        """Run plan.md, and assert the exit code."""
        ran = self.run("execute", "plan.md", *args, **options)
        assert ran.code == code, ran
        return ran

    def start(self, *args, env=None):
        started = Started(self, args, self._env_with(env))
        self.started.append(started)
        return started

    def launch(self, *args, **options):
        """Run a command that leaves a run in the background. Returns the pid that it announces."""
        ran = self.ok(*args, **options)
        pid = int(re.search(r"  pid:     (\d+)", ran.err)[1])
        self._launched.append(proctable.lookup(pid))
        return pid

    def status(self, name="plan.md", **options):
        return json.loads(self.ok("status", name, "--json", **options).out)

    def place(self, name="plan.md"):
        return place.of(str(self.path / name), str(self.path))

    def events(self, kind=None, name="plan.md"):
        path = Path(self.place(name).journal)
        if not path.exists():
            return []
        events = [json.loads(line) for line in _whole_lines(path)]
        return [event for event in events if kind in (None, event["type"])]

    @property
    def calls(self):
        """The phase and the task of each call to the agent."""
        return [tuple(line.split("\t")) for line in _whole_lines(self.rig / "calls")]

    @property
    def phases(self):
        return [phase for phase, _ in self.calls]

    def prompts(self, phase=None):
        prompts = []
        for number, called_in in enumerate(self.phases, 1):
            if phase in (None, called_in):
                prompts.append((self.rig / f"prompt-{number}").read_text())
        return prompts

    def argv(self, number):
        """The arguments of a call to the agent. The first call is number 1."""
        return (self.rig / f"argv-{number}").read_text().splitlines()

    def reached(self, name):
        """Wait until the agent holds at this point. Returns its pid."""
        until((self.rig / f"{name}.reached").exists)
        return int((self.rig / f"{name}.pid").read_text())

    def go(self, name):
        """Let the agent pass this point, now and from now on."""
        (self.rig / f"{name}.go").touch()

    def pid_in(self, name):
        """Wait until a script has written a pid to this file in $RIG, and return it."""
        path = self.rig / name
        return int(until(lambda: path.exists() and path.read_text().strip()))

    def close(self):
        """Stop whatever this project's runs left: the processes that it started, and those that its journals name."""
        for pid in self._leftover_pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for started in self.started:
            started.process.wait()

    def _leftover_pids(self):
        pids = [started.pid for started in self.started if started.process.poll() is None]
        pids += [run.pid for run in self._launched if run and proctable.same(run.pid, run.birth)]
        runs = set()
        for line in _journal_lines(self.base):
            # Most events name no run, and some tests damage the journal on purpose.
            with contextlib.suppress(ValueError, LookupError, TypeError):
                event = json.loads(line)
                runs.add(event["run"])
                if proctable.same(event["pid"], event["birth"]):
                    pids.append(event["pid"])
        for pid, marks in proctable.marks().items():
            marked_by = {mark.partition(".")[0] for mark in marks}
            if marked_by & runs:
                pids.append(pid)
        return pids
