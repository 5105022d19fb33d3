import re

import pytest

from rig.terminal import Terminal

TOOL = '{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Edit","input":{"file_path":"a.py"}}]}}'


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_live_line_and_colour_unless_told_not_to(project, no_color):
    project.setup("- [x] a\n- [ ] b two\n", claude=True, implement=f"echo '{TOOL}'; hold a; work")
    terminal = Terminal(project, "execute", "plan.md", env={"NO_COLOR": no_color})
    terminal.shows("$0.25] b two · Edit a.py")
    project.go("a")
    code, text = terminal.finish()
    assert code == 0 and re.search(r"\[1/2 · \d+s · \$0.25\] b two", text)
    assert bool(re.search(r"\x1b\[\d*m", text)) == (not no_color)


def test_a_reader_that_goes_away_does_not_stop_the_run(project):
    project.setup(2, "verify = true").shell("wiggum execute plan.md 2>&1 | head -1")
    assert project.status()["status"] == "complete"
