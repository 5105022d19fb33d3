"""The parts of a Markdown plan that hold no task: its source, its constraints and its open decisions."""

from __future__ import annotations

import re

from wiggum.plan import blocks, diff
from wiggum.plan.model import Plan
from wiggum.plan.task import LINE
from wiggum.system.output import printable

CONSTRAINTS = "Constraints"
OPEN_DECISIONS = "Open decisions"
COMMANDS = (
    r"(?:(?:Final )?(?:Validation|Verification)(?: Commands| Steps| Loop| Gates| Plan)?"
    r"|(?:Test|Testing|Check) Commands|Quality Gates)"
)

_SOURCE = re.compile(r"(?im)^Source: *(\S[^\r\n]*)(?:\r?\n){0,2}")
_QUOTED_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) +(?:[\w *]{1,30}:\** +|(?i:run) +)?`(?P<command>[^`]+)`")
_ANSWER = "> The user answers: "
_NO_DECISIONS = re.compile(r"(?i)\W*(?:none|n/a|no open decisions)?\W*")
_BOX = re.compile(r"(?m)^(\s*(?:[-*+]|\d+[.)]|#+) +)\[.\] *")


def _is_named(heading: str, title: str) -> bool:
    """Such a heading may be numbered, in bold, or start with an emoji."""
    return re.fullmatch(rf"(?i)[\W\d_]*{title}[*_: #]*", heading) is not None


def _line_numbers(text: str, title: str, stops: set[int]) -> list[int]:
    """The lines under each heading with this title, up to the next heading of its rank, or to one of the `stops`."""
    if not re.search(rf"(?i){title}", text):
        return []
    headings = {line.number: line for line in blocks.scan(text).lines if line.heading_level}
    numbers = []
    level = 0  # It is 0 outside such a section.
    for number in range(len(LINE.findall(text))):
        heading = headings.get(number)
        if heading and _is_named(heading.text, title):
            level = heading.heading_level
        elif number in stops or (heading and heading.heading_level <= level):
            level = 0
        elif level:
            numbers.append(number)
    return numbers


def _text_of(text: str, numbers: list[int]) -> str:
    lines = LINE.findall(text)
    return "\n".join(lines[number].rstrip() for number in numbers).strip()


def line_numbers(plan: Plan, title: str) -> list[int]:
    """A section ends at its first task, so that it cannot take in the rest of the plan."""
    if plan.is_json:
        return []
    return _line_numbers(plan.text, title, stops={task.line for task in plan.tasks})


def listed_commands(plan: Plan) -> dict[int, str]:
    """By line, the commands under a heading such as "Validation Commands": in a fence, or quoted in a list."""
    numbers = line_numbers(plan, COMMANDS)
    lines = LINE.findall(plan.text) if numbers else []
    found = {}
    fenced = False
    for number in numbers:
        text = lines[number].strip()
        if text.startswith(("```", "~~~")):
            fenced = not fenced
        elif fenced and text and not text.startswith("#"):
            found[number] = text.removeprefix("$ ")
        elif item := _QUOTED_ITEM.match(text):
            found[number] = item["command"]
    return found


def read(plan: Plan, title: str) -> str:
    numbers = line_numbers(plan, title)
    return _text_of(plan.text, numbers) if numbers else ""


def open_decisions(plan: Plan) -> str:
    text = read(plan, OPEN_DECISIONS)
    return "" if _NO_DECISIONS.fullmatch(text) else text


def with_an_answer(plan: Plan, answer: str) -> Plan:
    """It goes before the open decisions and after earlier answers, where no prompt cuts it off."""
    lines = diff.lines(plan)
    numbers = line_numbers(plan, OPEN_DECISIONS)
    if not numbers:  # The user has deleted them meanwhile.
        lines.append(f"\n## {OPEN_DECISIONS}\n")
        return diff.with_lines(plan, [*lines, f"\n{_ANSWER}{printable(answer)}\n"])
    position = 1 + max((number for number in numbers if lines[number].startswith(_ANSWER)), default=numbers[0] - 1)
    gap = ["\n"] if "".join(lines[position : position + 1]).strip() else []
    addition = ["\n", f"{_ANSWER}{printable(answer)}\n", *gap]
    return diff.with_lines(plan, [*lines[:position], *addition, *lines[position:]])


def text_under(text: str, title: str) -> str:
    """All that stands under the headings with this title, tasks included."""
    return _text_of(text, _line_numbers(text, title, stops=set()))


def constraints_of_request(request: str) -> str:
    """Any boxes are taken off, since in a plan they would be tasks."""
    return _BOX.sub(r"\1", text_under(request, CONSTRAINTS))


def as_quotation(text: str, indent: str = "") -> str:
    """Nothing in a block quote is a task or a check."""
    return "\n".join(f"{indent}> {line}".rstrip() for line in printable(text).splitlines())


def source(plan: Plan) -> str:
    """What a `Source:` line above the first task says."""
    if plan.is_json or not plan.tasks:
        return ""
    found = _SOURCE.search(plan.text, 0, plan.tasks[0].span[0])
    return found[1].strip() if found else ""


def source_issue(plan: Plan) -> str:
    """The number of the issue that the plan is for, if that is in this repository."""
    found = re.match(r"#(\d{1,9})\b", source(plan))
    return found[1] if found else ""


def with_origin(plan: Plan, source_words: str, constraints: str) -> Plan:
    """The plan with its source and constraints, after its title and any words that introduce it."""
    start = plan.tasks[0].span[0]
    plan = plan.revised(_SOURCE.sub("", plan.text[:start]) + plan.text[start:])
    result = _with_addition(plan, source_words, constraints)
    if [(task.title, task.checks) for task in result.tasks] != [(task.title, task.checks) for task in plan.tasks]:
        return _with_addition(plan, source_words, as_quotation(constraints))
    return result


def _with_addition(plan: Plan, source_words: str, constraints: str) -> Plan:
    addition = f"Source: {source_words}\n\n"
    if constraints not in read(plan, CONSTRAINTS):
        addition += f"## {CONSTRAINTS}\n\n{constraints}\n\n"
    sections = [line.number for line in blocks.scan(plan.text).lines if line.heading_level > 1]
    position = min([*sections[:1], plan.tasks[0].line])
    lines = diff.lines(plan)
    if position and lines[position - 1].strip():
        addition = "\n" + addition
    return plan.revised("".join([*lines[:position], addition, *lines[position:]]))
