import json

from wiggum.runs import journal
from wiggum.runs.state import State

OWN = {"type": "own", "t": 1, "checkout": "", "paths": ["a.py"], "base": "b", "head": "h"}
SOMETIMES_ABSENT = ("start", "end", "schedule", "branch", "session")


def test_what_is_absent_is_none_in_memory_and_an_empty_object_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "CHECKPOINT_EVERY", 1)
    monkeypatch.setattr(journal, "MAX_BYTES", 0)
    path = tmp_path / "journal.jsonl"
    writer = journal.Journal(str(path))

    writer.append(OWN)
    checkpoint = json.loads((tmp_path / "checkpoint").read_text().split("\n")[1])
    from_checkpoint, _ = journal.load(str(path))
    writer.prune()
    carried = json.loads(path.read_text())
    from_carried, _ = journal.load(str(path))

    for name in SOMETIMES_ABSENT:
        assert checkpoint["state"][name] == {}
        assert carried["state"][name] == {}
        assert getattr(from_checkpoint, name) is None
        assert getattr(from_carried, name) is None
    assert from_checkpoint.own == {"": OWN}
    assert from_carried.own == {"": OWN}


def test_later_events_leave_a_copy_alone():
    state = State()
    snapshot = state.copy()
    state.apply(OWN, 0)
    state.apply({"type": "green", "t": 2, "commands": ["true"]}, 0)
    assert vars(snapshot) == vars(State())


def test_an_event_that_lacks_a_declared_field_is_damaged_and_an_unknown_kind_is_not(tmp_path):
    path = tmp_path / "journal.jsonl"
    path.write_text('{"v":1,"type":"commit","t":1,"sha":"abc"}\n{"v":1,"type":"novelty","t":2}\n')
    state, _ = journal.load(str(path))
    assert state.damaged == 1
    assert state.active_at == 2
