"""What a terminal shows."""

import re

import pytest

from rig.scripts import NOT_BROKEN
from rig.terminal import Terminal

LONG = "with a title that is far too long to fit on one line of any terminal 漢字漢字漢字 of the usual size"
_LIVE_LINE = r"\x1b\[\?7l.*?\x1b\[\?7h\r(?:\x1b\[A)*\x1b\[J"


def screen(project, *args):
    """The lines that stay on the terminal."""
    _, text = Terminal(project, *args, env={"NO_COLOR": "1"}).finish()
    return re.sub(_LIVE_LINE, "", text, flags=re.DOTALL).splitlines()


@pytest.mark.parametrize("flags", [[], ["-j", "3"]])
def test_twenty_green_tasks_fit_on_one_screen(project, flags):
    tasks = (f"- [ ] t{n} {LONG}\n  - Depends on: none\n  - Check: `test -f t{n}.txt`\n" for n in range(20))
    project.setup("".join(tasks), "verify = true", "agent = claude", claude=True)

    shown = screen(project, "execute", "plan.md", *flags)

    assert len(shown) <= 23, shown
    assert len([line for line in shown if re.fullmatch(r"✓ t\d+ with.*\.\.\. proven +\d+s +\$0\.25", line)]) == 20
    assert re.fullmatch(r"Status: complete · 20 proven · .* · \$5\.00", shown[-2])
    table = [line for line in screen(project, "report") if "proven  " in line]
    assert len(table) == 20
    assert max(map(len, shown + table)) <= 80


@pytest.mark.parametrize("args", [["execute", "plan.md"], ["ralph", "Do it", "--max-iterations", "1"]])
def test_a_failure_has_its_details_and_no_internal_names(project, args):
    verify = f"{NOT_BROKEN} || {{ echo it is broken; false; }}"
    project.setup(1, verify, "max_validation_retries = 1", implement="work; touch broken", loop="touch broken")

    text = "\n".join(screen(project, *args))

    assert "  | it is broken" in text
    assert text.index("✗") < text.index("Needs you:") < text.index("Status: ")
    assert not re.search(r"COMPLETE|[Pp]hase|loop-1|validate", text)


def test_verbose_and_a_pipe_keep_every_line(project):
    project.setup(2, "verify = true")

    assert "--- Phase 1: Diagnostic & Status Sync ---" in screen(
        project, "execute", "plan.md", "--task", "1", "--verbose"
    )

    project.wiggum = ["bash", "-c", 'wiggum "$@" > "$RIG/piped"', "-"]
    assert "PASSED: true" not in screen(project, "execute", "plan.md")
    assert "PASSED: true" in (project.rig / "piped").read_text()
