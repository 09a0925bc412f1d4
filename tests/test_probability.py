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
    table = ss.lift_table([1, 1, 0, 1, 0, 0, 0, 0], [8, 7, 6, 5, 5, 4, 2, 1], bins=4)

    def evidence(positives, negatives):
        """A class that a bin lacks counts as half a row."""
        woe = math.log(positives / 3 / (negatives / 5))
        return woe, (positives / 3 - negatives / 5) * woe

    np.testing.assert_allclose(
        table.drop("cumulative_share"),
        [
            (1, 7, 2, 2, 1, 2 / 3, 8 / 3, 2 / 3, 8 / 3, 2 / 3, 7, 8, *evidence(2, 0.5)),
            (2, 5, 3, 1, 1 / 3, 1 / 3, 8 / 9, 1, 8 / 5, 3 / 5, 5, 6, *evidence(1, 2)),
            (3, 4, 1, 0, 0, 0, 0, 1, 4 / 3, 2 / 5, 4, 4, *evidence(0.5, 1)),
            (4, 1, 2, 0, 0, 0, 0, 1, 1, 0, 1, 2, *evidence(0.5, 2)),
        ],
    )


def test_half_a_row_follows_small_weights():
    y, score = [1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1]
    plain, light = (ss.lift_table(y, score, bins=3, weight=w) for w in (None, [1e-6] * 6))
    np.testing.assert_allclose(light["woe"], plain["woe"], atol=1e-12)


@pytest.mark.parametrize("edges", [range(10**9), range(10**30), []])
def test_too_many_edges_are_refused_unread(edges):
    with pytest.raises(ss.InputError, match="number of edges"):
        ss.lift_table([0, 1], [1, 2], bins=edges)


def test_a_tie_larger_than_a_bin_stands_alone(every_size):
    y, score = [1] * 5 + [0] * 95, [0.9] * 5 + [0.1] * 95
    table = ss.lift_table(y, score)
    assert table.select("bin", "rows", "lift", "ks").rows() == [(1, 5, 20, 1), (2, 95, 0, 0)]
    curve = ss.calibration_curve(y, score, strategy="quantile")
    assert curve.select("rows", "positive_rate").rows() == [(95, 0), (5, 1)]

    y, score = [1, 0, 0, 1, 0, 0], [0.9, 0.5, 0.5, 0.5, 0.5, 0.1]
    for table in (
        ss.lift_table(y, score, bins=2),
        ss.calibration_curve(y, score, bins=2, strategy="quantile"),
    ):
        assert table.select("bin", "rows").rows() == [(1, 1), (2, 4), (3, 1)]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_score_on_an_edge_is_flagged(dtype, every_size):
    y, score, edges = Y[:90], SCORE[:90].round(1).astype(dtype), [0.1, 0.31, 0.32, 0.7]
    places = sum(score >= edge for edge in edges)
    table = ss.lift_table(y, score, bins=edges)
    assert table.equals(ss.lift_table(y, score, bins=pl.Series(edges[::-1])))
    assert table["bin"].to_list() == [1, 2, 4, 5]
    assert list(map(dtype, table["threshold"])) == list(map(dtype, (0.7, 0.32, 0.1, 0)))
    flagged = [(score.astype(float) >= threshold).sum() for threshold in table["threshold"]]
    assert flagged == table["rows"].cum_sum().to_list()
    inside = [places == place for place in (4, 3, 1, 0)]
    expected = [(at.sum(), y[at].sum(), score[at].min(), score[at].max()) for at in inside]
    assert table.select("rows", "positives", "min_score", "max_score").rows() == expected
    curve = ss.calibration_curve(y, score, bins=edges)
    assert (
        curve.select("bin", "rows").rows()
        == [(6 - at, n) for at, n in table["bin", "rows"].rows()][::-1]
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
def test_edges_beyond_the_range_of_integer_scores(dtype):
    score = np.array([np.iinfo(dtype).min, 2, 3, np.iinfo(dtype).max], dtype)
    table = ss.lift_table([0, 1, 0, 1], score, bins=[-math.inf, 2.5, math.inf])
    assert table.select("bin", "rows").rows() == [(2, 2), (3, 2)]
    assert [(score >= threshold).sum() for threshold in table["threshold"]] == [2, 4]


@pytest.mark.parametrize(
    "bins", [[], [1, 1], [1, 3, 2], [math.nan], ["a"], [[1], [2]], [[1], 2], 2.5, None]
)
def test_bad_bins_are_refused(bins):
    with pytest.raises(ss.InputError, match="bins"):
        ss.lift_table(Y, SCORE, bins=bins)


@pytest.mark.parametrize("table", [ss.lift_table, ss.calibration_curve])
def test_tables_by_group(table, every_size):
    frame = pl.DataFrame({"y": Y, "s": SCORE, "shop": np.arange(1000) % 3})[:90]
    found = table(frame["y"], frame["s"], by=frame["shop"], bins=4)
    for (shop,), rows in frame.group_by("shop"):
        np.testing.assert_allclose(
            found.filter(shop=shop).drop("shop"), table(rows["y"], rows["s"], bins=4)
        )


@pytest.mark.parametrize("weight", [None, np.where(Y, 1.0, 20.0)[:120]])
@pytest.mark.parametrize("binning", [(4, "uniform"), (4, "quantile"), ([0.3, 0.8], "uniform")])
def test_a_bins_interval_is_that_of_flagging_it_alone(binning, weight, every_size):
    y, score = Y[:120], SCORE[:120]
    curve = ss.calibration_curve(y, score, bins=binning[0], strategy=binning[1], weight=weight)
    reached = np.cumsum((np.ones(120) if weight is None else weight)[score.argsort()])
    places = np.cumsum(curve["rows"].to_numpy()).searchsorted(reached)[score.argsort().argsort()]
    for at, ends in enumerate(
        zip(curve["positive_rate_low"], curve["positive_rate_high"], strict=True)
    ):
        expected = ss.confusion(y, places == at, weight=weight).interval("precision")
        assert ends == pytest.approx((expected.low, expected.high))
