"""Ticks the task on the line that a prompt names, with its subtasks, in a plan of any dialect."""

import os
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from wiggum.plan.model import DONE, OPEN, Plan

path = Path(os.environ["WIGGUM_PLAN"])
line = int(re.search(r"\(line (\d+)\)", Path(sys.argv[1]).read_text())[1]) - 1
plan = Plan(path.read_bytes().decode(), path.name)
unit = next(unit for unit in plan.open_units if unit.line == line)
path.write_bytes(plan.marked({it.key: DONE for it in unit.walk() if plan.states.get(it.key) == OPEN}).text.encode())
