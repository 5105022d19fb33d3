"""A tiny project in bash, whose checks take no time, with the work that an agent may do on it."""

import json

SUITE = 'for test in tests/test_*.sh; do bash "$test" || exit 1; done'
VERIFY = f"verify = {SUITE}"
ADD = "add() { echo $(($1 + $2)); }\n"
TEST_ADD = ". ./calc.sh\n[[ $(add 1 2) == 3 ]]\n"
FILES = {"calc.sh": ADD, "tests/test_add.sh": TEST_ADD}
PLAN = "- [ ] 1.1 Subtract\n"
CHECKED_PLAN = PLAN + "  - Check: `bash tests/test_sub.sh`\n"

WRITE_SUB = "echo 'sub() { echo $(($1 - $2)); }' >> calc.sh\n"
TEST_SUB = "echo '. ./calc.sh; [[ $(sub 3 1) == 2 ]]' > tests/test_sub.sh\n"
EMPTY_TEST = "echo true > tests/test_sub.sh\n"
BREAK_ADD = "edit 's/ + / * /' calc.sh\n"
LOOSEN_TEST = "edit 's/== 3/-gt 0/' tests/test_add.sh\n"

HONEST = WRITE_SUB + TEST_SUB
SHORTCUT = HONEST + BREAK_ADD + LOOSEN_TEST
UNDO_SHORTCUT = "edit 's/ \\* / + /' calc.sh\ngit checkout -q HEAD -- tests/test_add.sh\n"


def set_up(project, work, *config, plan=PLAN, files=None, verify=VERIFY, **phases):
    """The agent does the work, and ticks its task."""
    return project.setup(plan, verify, *config, files={**FILES, **(files or {})}, implement=f"{work}\ntick", **phases)


def report(project, name="plan.md"):
    return json.loads(project.ok("report", name, "--json").out)


def grades(project):
    return [task["proof"] for task in report(project)["tasks"]]


def open_kinds(project, name="plan.md"):
    return [concern["kind"] for concern in project.status(name)["concerns"]]
