import json
import re
import shlex
import signal
import sys

import pytest

from rig.project import until
from rig.terminal import Terminal

HOG_MEMORY_AND_CPU = """
ballast = b"x" * 99_000_000
print(flush=True)
while True:
    pass
"""

CURSOR_HOME = "\x1b[H"
LEAVE_ALTERNATE_SCREEN = "\x1b[?1049l"
ANY_ESCAPE = r"\x1b\[[?\d]*\w"


def top_json(project, *args, env=None):
    return json.loads(project.ok("top", "--json", *args, env=env).out)


@pytest.mark.parametrize("reader", ["proc", "ps"])
def test_rows_are_ordered_and_cover_the_whole_process_tree(make_project, reader):
    here = make_project("here")
    here.setup(1)
    here.ok("execute", "plan.md", "-b")
    until(lambda: here.status()["status"])

    # The hog is a child of the agent, so only a sum over the tree shows it.
    there = make_project("there")
    hog = shlex.join([sys.executable, "-c", HOG_MEMORY_AND_CPU])
    there.setup(2, implement=f'{hog} > "$RIG/hogging"')
    there.start("execute", "plan.md")
    hogging = there.rig / "hogging"
    until(hogging.exists)
    until(hogging.read_text)
    env = {"WIGGUM_PROCESS_READER": reader}

    lines = here.ok("top", env=env).out.splitlines()
    assert lines[0].split() == ["PLAN", "PID", "STATE", "ACTIVITY", "RSS", "CPU", "TASKS"]
    assert re.fullmatch(rf"{there.path}/plan.md +\d+ +running +\d+s +\S+M +\S+% +0/2 done, 2 left", lines[1])
    assert re.fullmatch(r"plan.md +- +finished: complete +\d+s +- +- +1/1 done", lines[2])
    assert re.fullmatch(r"load \S+ / \d+ cores.* · 1 run active", lines[3])

    def runs_once_cpu_shows():
        runs = top_json(here, env=env)
        if runs[0]["cpu_percent"]:
            return runs
        return None

    busy, finished = until(runs_once_cpu_shows)
    assert busy["rss_kb"] > 95_000
    assert finished["pid"] is None
    assert finished["rss_kb"] is None
    assert finished["cpu_percent"] is None

    runs_in_this_folder = top_json(here, ".")
    assert [run["plan"] for run in runs_in_this_folder] == [str(here / "plan.md")]


def test_with_no_runs_top_says_so(project):
    assert project.ok("top").out.startswith("No wiggum runs found")


def test_corrupt_files_are_named_and_the_rest_is_listed(project):
    project.setup(1, implement="hold working", files={"docs/b.md": "- [ ] b\n"})
    project.start("execute", "plan.md")
    project.reached("working")
    project.write("docs/b.pid", b"\xff\xfe junk")
    project.write("../home/.wiggum/runs/77", b"\0\0")
    dead_run = project.write("../home/.wiggum/runs/4194000", f"{project.path}/gone.md\nMon Jan  1 00:00:00 2001\n")

    ran = project.ok("top")

    assert "docs/b.pid" in ran.err
    assert "runs/77" in ran.err
    assert "running" in ran.out.replace("not running", "")
    assert not dead_run.exists()


@pytest.mark.parametrize("verb", ["top", "help"])
def test_a_closed_pipe_is_no_error(project, verb):
    assert project.shell(f"wiggum {verb} | true").text == ""


def test_live_redraws_within_the_terminal(project):
    long_title = "long " * 60
    project.setup(f"- [x] a\n- [ ] {long_title}\n", claude=True, implement="hold working")
    project.start("execute", "plan.md")
    project.reached("working")

    terminal = Terminal(project, "top", "--live", size=(6, 60))
    until(lambda: terminal.text.count(CURSOR_HOME) > 1)
    terminal.process.send_signal(signal.SIGINT)
    code, text = terminal.finish()

    first_frame = text.split(CURSOR_HOME)[1]
    lines = re.sub(ANY_ESCAPE, "", first_frame).splitlines()
    assert "[#####.....] 1/2 · $0.25 · implement · long" in lines[2]
    assert len(lines) <= 6
    assert max(len(line) for line in lines) <= 60
    assert code == 130
    assert text.endswith(LEAVE_ALTERNATE_SCREEN)
