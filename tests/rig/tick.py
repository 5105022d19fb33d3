"""Ticks the task in hand, with its subtasks, in a plan of any dialect."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from wiggum.plan.model import Plan
from wiggum.plan.task import DONE, OPEN

path = Path(os.environ["WIGGUM_PLAN"])
plan = Plan(path.read_bytes().decode(), path.name)
unit = next(unit for unit in plan.open_units if unit.title == os.environ["WIGGUM_TASK"])
ticks = {task.key: DONE for task in unit.walk() if plan.states.get(task.key) == OPEN}
path.write_bytes(plan.marked(ticks).text.encode())
