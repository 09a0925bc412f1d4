import math

import pytest

from scoresweep.uncertainty.multiple import holm


def test_holm_steps_down_and_skips_what_was_not_tested():
    found = holm([0.01, math.nan, 0.04, 0.03, 0.005, 0.9])
    assert found == pytest.approx([0.04, math.nan, 0.09, 0.09, 0.025, 0.9], nan_ok=True)
    assert holm([0.6, 0.7]).tolist() == [1, 1]
    assert not len(holm([]))
