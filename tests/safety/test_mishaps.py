"""Random ordinary actions by the user, the agent, checks and hooks lose nothing, and give no false green."""

import os

import pytest

from rig import mishaps

SCENARIOS = int(os.environ.get("WIGGUM_TESTS_SCENARIOS", "9"))


@pytest.mark.parametrize("seed", range(SCENARIOS))
def test_a_scenario(tmp_path, seed):
    mishaps.play(tmp_path, seed)  # It asserts the invariants.
