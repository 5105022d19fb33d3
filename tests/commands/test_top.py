import json
import re
import signal

import pytest

from rig.project import until
from rig.terminal import Terminal


@pytest.mark.parametrize("reader", ["proc", "ps"])
def test_rows_are_ordered_and_cover_the_whole_process_tree(make_project, reader):
    here, there = make_project("here"), make_project("there")
    here.setup(1).ok("execute", "plan.md", "-b")
    until(lambda: here.status()["status"])
    hog = f"'{there.wiggum[0]}' -c 'x = b\"x\" * 99_000_000; print(flush=True)\nwhile True: pass' > \"$RIG/fat\""
    there.setup(2, implement=hog).start("execute", "plan.md")
    until(lambda: (there.rig / "fat").exists() and (there.rig / "fat").read_text())
    env = {"WIGGUM_PROCESS_READER": reader}
    lines = here.ok("top", env=env).out.splitlines()
    assert lines[0].split() == ["PLAN", "PID", "STATE", "ACTIVITY", "RSS", "CPU", "TASKS"]
    assert re.fullmatch(rf"{there.path}/plan.md +\d+ +running +\d+s +\S+M +\S+% +0/2 done, 2 left", lines[1])
    assert re.fullmatch(r"plan.md +- +finished: complete +\d+s +- +- +1/1 done", lines[2])
    assert re.fullmatch(r"load \S+ / \d+ cores.* · 1 run active", lines[3])
    busy, done = until(lambda: (runs := json.loads(here.ok("top", "--json", env=env).out))[0]["cpu_percent"] and runs)
    assert busy["rss_kb"] > 95_000 and (done["pid"], done["rss_kb"], done["cpu_percent"]) == (None, None, None)
    assert [run["plan"] for run in json.loads(here.ok("top", "--json", ".").out)] == [str(here / "plan.md")]


def test_corrupt_files_are_named_and_the_rest_is_listed(project):
    assert project.ok("top").out.startswith("No wiggum runs found")
    project.setup(1, implement="hold a", files={"docs/b.md": "- [ ] b\n"}).start("execute", "plan.md")
    project.reached("a")
    project.write("docs/b.pid", b"\xff\xfe junk")
    project.write("../home/.wiggum/runs/77", b"\0\0")
    project.write("../home/.wiggum/runs/4194000", f"{project.path}/gone.md\nMon Jan  1 00:00:00 2001\n")
    ran = project.ok("top")
    assert "docs/b.pid" in ran.err and "runs/77" in ran.err and "running" in ran.out
    assert not (project.home / ".wiggum/runs/4194000").exists()


def test_a_closed_pipe_is_no_error(project):
    assert project.shell("wiggum top | true; wiggum help | true").text == ""


def test_live_redraws_within_the_terminal(project):
    project.setup(f"- [x] a\n- [ ] {'long ' * 60}\n", claude=True, implement="hold a").start("execute", "plan.md")
    project.reached("a")
    terminal = Terminal(project, "top", "--live", size=(6, 60))
    until(lambda: terminal.text.count("\x1b[H") > 1)
    terminal.process.send_signal(signal.SIGINT)
    code, text = terminal.finish()
    frame = re.sub(r"\x1b\[[?\d]*\w", "", text.split("\x1b[H")[1]).splitlines()
    assert "[#####.....] 1/2 · $0.25 · implement · long" in frame[2]
    assert len(frame) <= 6 and max(map(len, frame)) <= 60 and code == 130 and text.endswith("\x1b[?1049l")
