"""Short score columns are answered side by side, and each as it would be alone."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import scoresweep as ss
from scoresweep import tuning
from sizes import sized


@pytest.mark.parametrize("by", [None, "g"])
def test_each_model_keeps_its_own_rows_and_place(by, monkeypatch):
    generator = np.random.default_rng(0)
    scores = {
        f"s{at}": np.where(np.arange(8) == at, np.nan, generator.random(8)) for at in range(9)
    }
    rows = pl.DataFrame({"y": [0, 1] * 4, "g": [0] * 4 + [1] * 4, **scores})
    alone = pl.concat(
        ss.evaluate(rows, "y", [name], by=by, missing="drop") for name in scores
    ).sort([by, "model"] if by else "model")
    with sized("tiny"), monkeypatch.context() as patch:
        patch.setattr(tuning, "TASK_ROWS", 50)
        assert_frame_equal(ss.evaluate(rows, "y", list(scores), by=by, missing="drop"), alone)
