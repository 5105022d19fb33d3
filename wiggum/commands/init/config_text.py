"""The text of a new .wiggumrc: its steps, its `setup` lines, and a few settings."""

from __future__ import annotations

from wiggum.detection import setup
from wiggum.detection.model import Duty, Project, Purpose, Step

_EXAMPLE_STEPS = (
    "# No check was found. Name the commands that must pass after each task, such as these.",
    "# autofix = make format",
    "# verify = make test",
)
_SLOW_SUITE = (
    "# A slow suite can run once, on the plan's result, and not after each task.",
    "# verify_final = COMMAND",
)
_SETUP_HEADING = "# This gives a fresh checkout its dependencies. See: wiggum help copy"
_EXAMPLE_SETUP = '# setup = cp "$WIGGUM_PROJECT/.env" .'


def _title(projects: list[Project], steps: list[Step]) -> str:
    """The title of the first stack whose tests are run, or else of the first stack."""
    stacks = [stack for project in projects for stack in project.stacks]
    duties = {duty for step in steps for duty in step.duties}
    for stack in stacks:
        if Duty(stack.language, Purpose.TEST) in duties:
            return stack.title
    return stacks[0].title if stacks else "Generic"


def compose(projects: list[Project], steps: list[Step], agent_name: str | None) -> str:
    lines = [f"# .wiggumrc - {_title(projects, steps)} project"]
    lines += [step.line for step in steps] or _EXAMPLE_STEPS
    lines += ["", *_SLOW_SUITE, "", _SETUP_HEADING]
    lines += [f"setup = {command}" for command in setup.commands(projects, steps)] or [_EXAMPLE_SETUP]
    lines.append("")
    if agent_name:
        lines.append(f"agent = {agent_name}")
    lines.append("max_validation_retries = 5")
    lines.append("permission_mode = auto")
    return "\n".join(lines) + "\n"
