import os
import shutil

import pytest

from completions import generate
from rig.project import ROOT, until
from rig.terminal import Terminal

FOLDER = ROOT / "completions"
SHELLS = {
    "bash": (["--norc"], f". '{FOLDER}/wiggum.bash'"),
    "zsh": (["-f"], f"fpath=('{FOLDER}' $fpath); autoload compinit; compinit -uD"),
    "fish": (["--no-config"], f"source '{FOLDER}/wiggum.fish'"),
}


def test_the_committed_files_are_current():
    assert {name: (FOLDER / name).read_text() for name in generate.scripts()} == generate.scripts()


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_the_real_shell(project, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (options, load), heard = SHELLS[shell], project.rig / "heard"
    project.setup(1).program("wiggum", 'echo "$@" >> "$RIG/heard"')
    project.wiggum = [shutil.which(shell), *options]
    terminal = Terminal(project, "-i")
    typed = [
        "wiggum loaded",
        "wiggum exe\tpla\t--perm\taccept\t--agent opencod\t",
        "wiggum loop arch\t",
        "wiggum help sup\t",
    ]
    for number, line in enumerate(typed, 1):
        os.write(terminal.fd, (f"{load}; " * (number == 1) + line + "\n").encode())
        until(lambda count=number: terminal.text and heard.exists() and heard.read_text().count("\n") == count)
    terminal.process.kill()
    terminal.finish()
    wanted = ["execute plan.md --permission-mode acceptEdits --agent opencode", "loop archive", "help supervision"]
    assert heard.read_text().splitlines()[1:] == wanted
