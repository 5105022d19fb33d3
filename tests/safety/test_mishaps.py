"""Random ordinary actions by the user, the agent, checks and hooks lose nothing, and give no false green."""

import pytest

from rig import mishaps


@pytest.mark.parametrize("seed", range(3))
def test_a_scenario(tmp_path, seed):
    mishaps.play(tmp_path, seed)  # It asserts the invariants.
