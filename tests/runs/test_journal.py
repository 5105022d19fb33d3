import json
import stat
from pathlib import Path

from wiggum.runs import journal


def test_a_torn_last_line_is_ignored_and_a_damaged_one_is_named(project):
    project.setup(2).execute("--max-iterations", "1", code=4)
    path = Path(project.place().journal)
    path.write_bytes(path.read_bytes() + b'junk\n{"v":1,"type":"sta')
    ran = project.ok("status", "plan.md")
    assert "finished: incomplete" in ran.out and "1 damaged line" in ran.err
    project.execute()
    project.ok("report", "plan.md")


def test_a_value_of_the_wrong_type_breaks_no_report(project):
    project.setup(1, claude=True).execute()
    path = Path(project.place().journal)
    path.write_text(path.read_text().replace('"tokens":1000', '"tokens":"many"', 1))
    assert "1 agent call" in project.ok("report", "plan.md").out


def test_a_newer_format_is_refused_and_left_alone(project):
    project.setup(1).execute()
    path = Path(project.place().journal)
    path.write_text(newer := path.read_text() + '{"v":2,"type":"x","t":1}\n')
    assert "newer wiggum" in project.run("execute", "plan.md").error and path.read_text() == newer


def test_the_checkpoint_is_only_a_cache(project):
    project.setup(1).execute()
    before = {**project.status(), "idle_seconds": 0}
    Path(project.place().home, "checkpoint").write_text("{")
    assert {**project.status(), "idle_seconds": 0} == before


def test_an_overgrown_journal_keeps_what_the_plan_owns(project):
    project.setup(1, implement="touch half").execute(code=4)
    path = Path(project.place().journal)
    with path.open("a") as file:
        print(json.dumps({"v": 1, "type": "tool", "t": 1, "text": "x" * journal.MAX_BYTES}), file=file)
    project.agent()
    project.execute()
    assert "half" in project.ever_committed() and path.stat().st_size < 100_000


def test_transcripts_are_private_and_capped(project):
    project.setup(1, implement="work; head -c 9000000 /dev/zero | tr '\\0' x").execute()
    info = Path(project.events("call")[1]["transcript"]).stat()
    assert stat.S_IMODE(info.st_mode) == 0o600 and info.st_size < 2_200_000


def test_one_changed_byte_breaks_no_command(project):
    project.setup(1).execute()
    for path in (Path(project.place().journal), Path(project.place().home, "checkpoint")):
        before, _, after = path.read_text().rpartition('"status"')  # The last one is the ending's.
        path.write_text(before + '"statvs"' + after)
    assert "1 damaged line" in project.ok("top", "plan.md")
    project.execute()
