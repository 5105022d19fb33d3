import json

from wiggum.runs import journal
from wiggum.runs.state import State

OWN = {"type": "own", "t": 1, "checkout": "", "paths": ["a.py"], "base": "b", "head": "h"}
SOMETIMES_ABSENT = ("start", "end", "schedule", "branch", "session")


def test_the_state_outlasts_a_checkpoint_and_a_pruning(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "CHECKPOINT_EVERY", 1)
    monkeypatch.setattr(journal, "MAX_BYTES", 0)
    path = str(tmp_path / "journal.jsonl")
    writer = journal.Journal(path)

    writer.append(OWN)
    from_checkpoint, _ = journal.load(path)
    (tmp_path / "checkpoint").unlink()
    from_events, _ = journal.load(path)
    writer.prune()
    from_carried, _ = journal.load(path)

    assert vars(from_checkpoint) == vars(from_events) == vars(from_carried) == vars(writer.state)
    assert from_carried.own == {"": OWN}


def test_an_earlier_release_carried_an_empty_object_for_what_was_absent(tmp_path):
    path = tmp_path / "journal.jsonl"
    stored = {name: {} for name in SOMETIMES_ABSENT}
    path.write_text(json.dumps({"v": 1, "type": "carried", "t": 1, "state": stored}) + "\n")

    state, _ = journal.load(str(path))

    assert [getattr(state, name) for name in SOMETIMES_ABSENT] == [None] * len(SOMETIMES_ABSENT)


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
