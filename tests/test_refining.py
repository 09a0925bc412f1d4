"""Lift tables and thinned curves from coarse steps, against those from every step."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import scoresweep as ss
from scoresweep import tuning
from scoresweep.engine import answering

ROWS = 40_000
SCORES = {
    "distinct": lambda rng: rng.normal(size=ROWS),
    "a heavy tie": lambda rng: np.maximum(rng.normal(size=ROWS), 0).astype(np.float32),
    "few scores": lambda rng: rng.integers(9, size=ROWS),
    "many ties": lambda rng: rng.integers(5000, size=ROWS),
}
CALLS = [
    (ss.lift_table, {"bins": 7}),
    (ss.lift_table, {"bins": [0.5, 1, 2.5]}),
    (ss.roc_curve, {"max_points": 10}),
    (ss.pr_curve, {"max_points": 25}),
]


@pytest.mark.parametrize("weights", ["none", "by class", "by row"])
@pytest.mark.parametrize("shape", SCORES)
def test_coarse_steps_change_nothing(shape, weights, monkeypatch):
    rng = np.random.default_rng(0)
    score, y = SCORES[shape](rng), rng.random(ROWS) < 0.1
    weight = {"none": None, "by class": 1 + 4.0 * y, "by row": rng.integers(1, 5, ROWS)}[weights]
    monkeypatch.setattr(tuning, "TALLY_ROWS", 2 * ROWS)
    expected = [function(y, score, weight=weight, **options) for function, options in CALLS]
    monkeypatch.setattr(tuning, "STEP_ROWS", 1000)
    monkeypatch.delattr(answering, "cache_sized_pieces")
    for (function, options), table in zip(CALLS, expected, strict=True):
        assert_frame_equal(function(y, score, weight=weight, **options), table, check_exact=True)
