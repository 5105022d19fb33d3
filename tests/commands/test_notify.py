"""The notify command."""

import json

from rig.scripts import limit_then_work


def test_notify_hears_of_blocks_and_endings_and_cannot_harm_the_run(project):
    record_and_fail = 'notify = cat >> "$RIG/heard"; exit 9'
    project.setup(1, record_and_fail, implement="echo '<blocked>$(why)</blocked>'")

    ran = project.execute(code=4)

    assert "notify command exited with code 9" in ran
    events = [json.loads(line) for line in (project.rig / "heard").read_text().splitlines()]
    heard = {event["type"]: event for event in events}
    assert heard["blocked"]["reason"] == "$(why)"
    assert heard["end"]["status"] == "stalled"


def test_a_hanging_notify_does_not_hold_the_run(project):
    # The first event that it hears of is the wait for the limit.
    hang_the_first_time = 'notify = mkdir "$RIG/notified" && sleep 30'
    project.setup(1, hang_the_first_time, claude=True, implement=limit_then_work(1))

    project.launch("execute", "plan.md", "-b")
    project.ok("watch", "plan.md")

    assert "notify command was stopped" not in project.read("plan.out")


def test_a_notify_command_that_is_killed_is_not_said_to_have_hung(project):
    project.setup(1, "notify = kill -TERM $$")

    assert "notify command was killed by signal 15" in project.execute()
