"""Plans and agents' scripts that several test files use. agent.bash defines the commands in the scripts."""

# Two tasks, whose checks the command `work` satisfies.
CHECKED_PLAN = """\
- [ ] a one
  - Check: `test -f a.txt`
- [ ] b two
  - Check: `test -f b.txt`
"""

PROMISE = "echo '<promise>COMPLETE</promise>'"
WORK_AND_PROMISE = f"echo $call > made; {PROMISE}"

TOKEN = "ghp_" + "a1B2" * 9  # It is in two parts, so that no scanner takes this file for a leak.

# The first call waits for the test: see Project.reached and Project.go.
HOLD_THEN_WORK = """
    if once first; then
        hold working
    fi
    work
"""

# Work that turns the step NOT_BROKEN red.
NOT_BROKEN = "verify = test ! -e broken"
WORK_AND_BREAK = """
    work
    touch broken
"""


def limit_then_work(seconds):
    """For a stand-in for Claude Code, whose first call meets a usage limit that resets so far ahead."""
    return f"""
        if once first; then
            limit {seconds}
        fi
        work
    """
