"""execute on the sample plans of every dialect."""

import json
import re
import sys

import pytest

from rig.project import ROOT, SAMPLES

EXPECTED = json.loads((SAMPLES / "plans/expected.json").read_text())
JSON_SAMPLES = [name for name in EXPECTED if name.endswith(".json")]
WITH_HIDDEN_TASKS = {"code-in-lists.md": 5, "fences.md": 33, "heading-boxes.md": 23, "lookalikes.md": 7, "tabs.md": 15}
MARKDOWN_SAMPLES = [name for name in EXPECTED if name not in (*JSON_SAMPLES, *WITH_HIDDEN_TASKS)]


def complete_sample(project, name):
    """Run a sample plan to its end. Returns its bytes before and after."""
    original = (SAMPLES / "plans" / name).read_bytes()
    tick_in_any_dialect = f"echo $call >> work; '{sys.executable}' -S '{ROOT}/tests/rig/tick.py'"
    project.setup(None, implement=tick_in_any_dialect, files={name: original})
    project.ok("execute", name)
    assert project.status(name)["tasks"]["remaining"] == 0
    return original, (project / name).read_bytes()


@pytest.mark.parametrize("name", MARKDOWN_SAMPLES)
def test_every_markdown_sample_completes_with_only_its_boxes_changed(project, name):
    original, result = complete_sample(project, name)

    assert len(result) == len(original)
    changed_to = [chr(new) for old, new in zip(original, result) if old != new]
    assert len(changed_to) == EXPECTED[name]["remaining"]
    assert set(changed_to) == {"x"}


@pytest.mark.parametrize("name", JSON_SAMPLES)
def test_every_json_sample_completes_with_only_passes_changed(project, name):
    original, result = complete_sample(project, name)

    assert result == re.sub(rb'("passes": ?)false', rb"\1true", original)


@pytest.mark.parametrize(("name", "line"), WITH_HIDDEN_TASKS.items())
def test_a_sample_that_may_hide_a_task_is_refused(project, name, line):
    project.setup(None, files={name: (SAMPLES / "plans" / name).read_bytes()})

    assert f"{name}:{line}: " in project.run("execute", name).error
