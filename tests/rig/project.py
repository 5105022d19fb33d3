"""A throw-away project, home and agent, and ways to run wiggum in them."""

import atexit
import contextlib
import functools
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wiggum.runs import place
from wiggum.system import proctable

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "tests" / "samples"
WIGGUM = [sys.executable, "-S", str(ROOT / "wiggum.py")]  # -S: with no site-packages
PATIENCE = 60
_KEPT_OUT = {"claude", "codex", "opencode", "pi", "wiggum", "ralph"}
_TOOLS = ("bash", "git", "ps", "ssh", "sed")


def until(condition, seconds=PATIENCE):
    """Wait for a condition, and return its value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.01)
    return value


@functools.cache
def _harmless(folder):
    """The folder, or a stand-in for it that lacks any real agent or installed wiggum."""
    names = set(os.listdir(folder))
    if not names & _KEPT_OUT:
        return folder
    stand_in = tempfile.mkdtemp(prefix="wiggum-tests-bin-")
    atexit.register(shutil.rmtree, stand_in)
    for name in names - _KEPT_OUT:
        os.symlink(os.path.join(folder, name), os.path.join(stand_in, name))
    return stand_in


def alive(pid):
    return proctable.lookup(int(pid)) is not None


class Ran:
    def __init__(self, code, out, err):
        self.code, self.out, self.err, self.text = code, out, err, out + err
        assert "Traceback" not in err.replace("| Traceback", "") and "a bug in wiggum" not in self.text, self.text

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"exit {self.code}\n{self.text[-6000:]}"

    @property
    def error(self):
        """The one line of a refusal."""
        lines = [line for line in self.err.splitlines() if not line.startswith(("Loading config", "Warning:"))]
        assert self.code and len(lines) == 1, self
        return lines[0]


class Started:
    """A wiggum command that is still running, with its output in a file."""

    def __init__(self, project, args, env):
        self._path = project.rig / f"output-{len(project.started)}"
        with self._path.open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            self.process = subprocess.Popen(
                [*project.wiggum, *args], cwd=project.path, env=env, start_new_session=True, **streams
            )
        self.pid = self.process.pid

    @property
    def text(self):
        return self._path.read_text()

    def finish(self, number=None):
        if number:
            self.process.send_signal(number)
        return Ran(self.process.wait(PATIENCE), "", self.text)


class Project:
    def __init__(self, base, name="project", git=True):
        self.base = base = Path(base).resolve()
        self.path, self.home, self.rig, self.bin = base / name, base / "home", base / f"rig-{name}", base / "bin"
        for folder in (self.path, self.home, self.rig, self.bin):
            folder.mkdir(parents=True, exist_ok=True)
        (self.rig / "calls").touch()
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Tester\nemail = t@example.com\n[init]\ndefaultBranch = main\n"
        )
        system = [*(os.path.dirname(shutil.which(tool) or "/bin/") for tool in _TOOLS), "/usr/bin", "/bin"]
        folders = [str(self.bin), *map(_harmless, system)]
        self.env = {
            **{"HOME": str(self.home), "PATH": ":".join(dict.fromkeys(folders)), "RIG": str(self.rig)},
            **{"GIT_CONFIG_NOSYSTEM": "1", "IS_SANDBOX": "1", "TMPDIR": str(self.rig)},
        }
        self.wiggum, self.started, self._agent_line, self.real_agent = WIGGUM, [], "", ""
        self.program("wiggum", f'exec {shlex.join(WIGGUM)} "$@"')
        if git:
            self.git("init", "--quiet", "--template=")

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def program(self, name, body, folder=None):
        path = (folder or self.bin) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/usr/bin/env bash\n{body}\n")
        path.chmod(0o755)
        return path

    def agent(self, implement="work", *, claude=False, **phases):
        """Script the agent: a line of bash per phase. With `claude`, it stands in for that CLI."""
        cases = "".join(f"{phase})\n{body}\n;;\n" for phase, body in {"implement": implement, **phases}.items())
        script = f'case "$WIGGUM_PHASE" in\n{cases}esac\n'
        script = f"opened\n{script}reply" if claude else script + "exit 0"
        path = self.program(
            "claude" if claude else "agent", f". '{ROOT}/tests/rig/agent.bash'\n{script}", None if claude else self.rig
        )
        self._agent_line = "" if claude else f"agent_command = '{path}'\n"

    def config(self, *lines):
        agent = f"agent = {self.real_agent}\n" if self.real_agent else self._agent_line
        self.write(".wiggumrc", agent + "retry_delay = 0.01\n" + "".join(f"{line}\n" for line in lines))

    def setup(self, tasks, *config, implement="work", files=None, **phases):
        """A committed project. `tasks` is a plan, or the number of plain tasks: t1, t2 and so on."""
        self.agent(implement, **phases)
        self.config(*config)
        if tasks is not None:
            plain = isinstance(tasks, int)
            self.write("plan.md", "".join(f"- [ ] t{n} step\n" for n in range(1, tasks + 1)) if plain else tasks)
        for name, content in (files or {}).items():
            self.write(name, content)
        if (self.path / ".git").exists():
            self.commit()
        return self

    def git(self, *args, check=True):
        done = subprocess.run(["git", *args], cwd=self.path, env=self.env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, message="Start"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)

    def subjects(self, ref="HEAD"):
        return self.git("log", "--reverse", "--format=%s", ref).splitlines()

    def ever_committed(self):
        return set(self.git("log", "--branches", "--format=", "--name-only").split("\n"))

    @property
    def dirty(self):
        return self.git("status", "--porcelain")

    def shell(self, command, stdin="", cwd=None, env=None):
        return self._run(["bash", "-c", command], stdin, cwd, env)

    def run(self, *args, stdin="", cwd=None, env=None):
        return self._run([*self.wiggum, *map(str, args)], stdin, cwd, env)

    def _run(self, argv, stdin, cwd, env):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        options = {"cwd": cwd or self.path, "env": {**self.env, **(env or {})}, "timeout": 5 * PATIENCE}
        done = subprocess.run(argv, input=data, capture_output=True, **options)
        return Ran(done.returncode, done.stdout.decode(), done.stderr.decode())

    def ok(self, *args, **options):
        ran = self.run(*args, **options)
        assert ran.code == 0, ran
        return ran

    def execute(self, *args, code=0, **options):
        ran = self.run("execute", "plan.md", *args, **options)
        assert ran.code == code, ran
        return ran

    def start(self, *args, env=None):
        self.started.append(Started(self, args, {**self.env, **(env or {})}))
        return self.started[-1]

    def status(self, name="plan.md", **options):
        return json.loads(self.ok("status", name, "--json", **options).out)

    def place(self, name="plan.md"):
        return place.of(str(self.path / name), str(self.path))

    def events(self, kind=None, name="plan.md"):
        path = Path(self.place(name).journal)
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [event for event in map(json.loads, lines) if kind in (None, event["type"])]

    @property
    def calls(self):
        return [tuple(line.split("\t")) for line in (self.rig / "calls").read_text().split("\n")[:-1]]

    @property
    def phases(self):
        return [phase for phase, _ in self.calls]

    def prompts(self, phase=None):
        numbers = [number for number, found in enumerate(self.phases, 1) if phase in (None, found)]
        return [(self.rig / f"prompt-{number}").read_text() for number in numbers]

    def argv(self, number):
        return (self.rig / f"argv-{number}").read_text().splitlines()

    def reached(self, name):
        """Wait until the agent holds at this point. Returns its pid."""
        until((self.rig / f"{name}.reached").exists)
        return int((self.rig / f"{name}.pid").read_text())

    def go(self, name):
        (self.rig / f"{name}.go").touch()

    def pid_in(self, name):
        path = self.rig / name
        return int(until(lambda: path.exists() and path.read_text().strip()))

    def close(self):
        """Stop whatever this project's runs left: the processes that its journals and registry name."""
        runs, pids = set(), [it.pid for it in self.started if it.process.poll() is None]
        for journal in self.base.glob("**/journal.jsonl"):
            for line in journal.read_bytes().splitlines():
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    event = json.loads(line)
                    runs.add(event["run"])
                    pids += [event["pid"]] * bool(proctable.same(event["pid"], event["birth"]))
        pids += [pid for pid, marks in proctable.marks().items() if runs & {it.partition(".")[0] for it in marks}]
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for started in self.started:
            started.process.wait()
