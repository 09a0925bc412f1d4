import math

import numpy as np
import polars as pl
import pytest
from sklearn import calibration, metrics
from sklearn.utils.class_weight import compute_sample_weight

import scoresweep as ss

RNG = np.random.default_rng(0)
SCORE = RNG.random(1000)
Y = RNG.random(1000) < SCORE**2


@pytest.mark.parametrize(
    ("strategy", "score"), [("uniform", SCORE), ("uniform", SCORE.round(2)), ("quantile", SCORE)]
)
def test_calibration_curve_matches_scikit_learn(strategy, score):
    rates, means = calibration.calibration_curve(Y, score, n_bins=10, strategy=strategy)
    curve = ss.calibration_curve(Y, score, strategy=strategy)
    np.testing.assert_allclose(
        curve.select("positive_rate", "mean_score"), np.column_stack([rates, means])
    )
    assert curve["bin"].to_list() == list(range(1, 11))
    assert (curve["rows"].sum(), curve["positives"].sum()) == (1000, Y.sum())
    error = np.average(abs(rates - means), weights=curve["rows"])
    assert ss.calibration_error(Y, score, strategy=strategy) == pytest.approx(error)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 1, 1: 7.5}])
def test_log_loss_with_class_weights(class_weight):
    expected = metrics.log_loss(Y, SCORE, sample_weight=compute_sample_weight(class_weight, Y))
    assert ss.log_loss(Y, SCORE, class_weight=class_weight) == pytest.approx(expected, rel=1e-13)


def test_log_loss_is_clipped_alike_for_every_float_type():
    for dtype in (np.float16, np.float32, np.float64, np.int8):
        assert ss.log_loss([1], np.zeros(1, dtype)) == pytest.approx(52 * math.log(2))


def test_lift_table():
    table = ss.lift_table([1, 1, 0, 1, 0, 0, 0, 0], [8, 7, 6, 5, 5, 5, 2, 1], bins=4)
    np.testing.assert_allclose(
        table.drop("cumulative_share"),
        [
            (1, 7, 2, 2, 1, 2 / 3, 8 / 3, 2 / 3, 8 / 3, 2 / 3),
            (2, 5, 4, 1, 1 / 4, 1 / 3, 2 / 3, 1, 4 / 3, 2 / 5),
            (4, 1, 2, 0, 0, 0, 0, 1, 1, 0),
        ],
    )


@pytest.mark.parametrize("table", [ss.lift_table, ss.calibration_curve])
def test_tables_by_group(table, every_size):
    frame = pl.DataFrame({"y": Y, "s": SCORE, "shop": np.arange(1000) % 3})[:90]
    found = table(frame["y"], frame["s"], by=frame["shop"], bins=4)
    for (shop,), rows in frame.group_by("shop"):
        np.testing.assert_allclose(
            found.filter(shop=shop).drop("shop"), table(rows["y"], rows["s"], bins=4)
        )
