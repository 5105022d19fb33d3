import os
import shutil

import pytest

from completions import generate
from rig.project import ROOT, until
from rig.terminal import Terminal

FOLDER = ROOT / "completions"


def test_the_committed_files_are_current():
    for name, generated in generate.scripts().items():
        assert (FOLDER / name).read_text() == generated


def enter(terminal, line, heard):
    """Type a line, and wait until the stand-in for wiggum has written its arguments to `heard`."""
    lines_before = heard.read_text().count("\n")
    os.write(terminal.fd, f"{line}\n".encode())
    # Asking for the text also reads the terminal, without which the shell would block.
    until(lambda: terminal.text and heard.read_text().count("\n") == lines_before + 1)


@pytest.mark.parametrize(
    ("shell", "skip_config", "load"),
    [
        pytest.param("bash", "--norc", f". '{FOLDER}/wiggum.bash'", id="bash"),
        pytest.param("zsh", "-f", f"fpath=('{FOLDER}' $fpath); autoload compinit; compinit -uD", id="zsh"),
        pytest.param("fish", "--no-config", f"source '{FOLDER}/wiggum.fish'", id="fish"),
    ],
)
def test_tab_completes_in_the_real_shell(project, shell, skip_config, load):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    project.setup(1)
    project.program("wiggum", 'echo "$@" >> "$RIG/heard"')
    heard = project.rig / "heard"
    heard.touch()
    project.wiggum = [shutil.which(shell), skip_config]  # The terminal runs the shell in wiggum's place.
    terminal = Terminal(project, "-i")
    enter(terminal, f"{load}; wiggum loaded", heard)

    enter(terminal, "wiggum exe\tpla\t--perm\taccept\t--agent opencod\t", heard)
    enter(terminal, "wiggum loop arch\t", heard)
    enter(terminal, "wiggum help sup\t", heard)
    terminal.process.kill()
    terminal.finish()

    assert heard.read_text().splitlines()[1:] == [
        "execute plan.md --permission-mode acceptEdits --agent opencode",
        "loop archive",
        "help supervision",
    ]
