"""Inputs that other metric libraries got wrong, through every interface."""

import itertools
import math

import numpy as np
import polars as pl
import pytest

import contract
import scoresweep as ss

INF = math.inf
CASES = {
    "top score tied": ([1, 0, 1, 0], [0.9, 0.9, 0.4, 0.1], None, {"roc_auc": 5 / 8}),
    "constant score": (
        [1, 0, 0, 0, 0],
        [0.3] * 5,
        None,
        {"roc_auc": 1 / 2, "average_precision": 1 / 5, "value": 1 / 3},
    ),
    "the PR areas differ": (
        [1, 0, 0, 1],
        [0.8, 0.8, 0.8, 0.2],
        None,
        {"average_precision": 5 / 12, "pr_auc": 3 / 8},
    ),
    "tiny scores": ([0, 1, 0, 1], [1e-12, 2e-12, 3e-12, 4e-12], None, {"roc_auc": 3 / 4}),
    "infinite scores": (
        [1, 0, 1, 0],
        [INF, INF, 1.0, -INF],
        None,
        {"roc_auc": 5 / 8, "average_precision": 7 / 12},
    ),
    "two zeros": ([1, 0], [0.0, -0.0], None, {"roc_auc": 1 / 2}),
    "float32 weights": (
        [1, 1, 1, 0],
        [4, 3, 2, 1],
        np.float32([2**24, 1, 1, 1]),
        {"tp": 16_777_218},
    ),
    "zero weight on top": (
        [1, 1, 0, 1],
        [0.9, 0.7, 0.5, 0.3],
        [0, 1, 1, 1],
        {"average_precision": 5 / 6},
    ),
    "partitions averaged": ([0, 1, 0, 1], [0.1, 0.2, 0.8, 0.9], None, {"roc_auc": 3 / 4}),
    "labels -1 and 1": ([-1, -1, 1, 1], [0.1, 0.4, 0.35, 0.8], None, {"average_precision": 5 / 6}),
    "direction flipped": ([1, 1, 0, 0], [1, 3, 2, 4], None, {"roc_auc": 1 / 4}),
    "threshold off by one": (
        [0, 1, 0, 1],
        [0.2, 0.4, 0.6, 0.8],
        None,
        {"value": 4 / 5, "threshold": 0.4},
    ),
}
FAULTS = {
    "negative weight": ([1, 1, 0], [0.9, 0.1, 0.5], [2, -1, 1], "-1 at row 1"),
    "infinite weight": ([1, 0], [0.9, 0.1], [1, INF], "finite"),
    "positive class guessed": (
        ["fraud", "ok"] * 2,
        [0.9, 0.6, 0.7, 0.1],
        None,
        "'fraud', 'ok'.*pos_label",
    ),
    "labels 1 and 2": ([1, 2], [0.1, 0.2], None, "pos_label"),
    "stray label": ([0, 0, 1, 2], [0.1, 0.2, 0.3, 0.4], None, "0, 1, 2"),
    "missing score": ([1, 0, 1, 0], [0.8, 0.3, None, 0.9], None, "'s' has 1 .* row 2.*drop"),
    "NaN label": ([1.0, math.nan, math.nan], [1, 2, 3], None, "has 2 .* row 1"),
    "text score": ([1, 0], ["0.9", "0.1"], None, "must hold numbers"),
}
interfaces = pytest.mark.parametrize("interface", contract.INTERFACES)


def frame_of(y, score, weight):
    return pl.DataFrame(
        {"y": y, "s": score} | ({} if weight is None else {"w": weight}), strict=False
    )


@interfaces
def test_right_values(interface, every_size):
    for name, (*columns, expected) in CASES.items():
        [found] = contract.INTERFACES[interface](frame_of(*columns), None, ss.MaxFBeta()).values()
        assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-15), name


@pytest.mark.parametrize("interface", ["sweep", "expression", "table", "streamed"])
@pytest.mark.parametrize("fault", FAULTS)
def test_clear_errors(interface, fault):
    *columns, message = FAULTS[fault]
    with pytest.raises(ss.InputError, match=message):
        contract.INTERFACES[interface](frame_of(*columns), None, ss.MaxFBeta())


def test_ties_in_any_order(every_size):
    for rows in itertools.permutations(zip([1, 1, 0, 0], [0.9, 0.6, 0.6, 0.6], strict=True)):
        y, score = map(np.array, zip(*rows, strict=True))
        assert (ss.roc_auc(y, score), ss.average_precision(y, score)) == (3 / 4, 3 / 4)


def test_thresholds_that_do_not_exist():
    assert ss.pr_curve([1, 0], [0.0, -0.0]).height == 1
    assert ss.pr_curve([1, 1, 0, 1], [0.9, 0.7, 0.5, 0.3], weight=[0, 1, 1, 1]).height == 3


def test_count_products_do_not_overflow():
    y, flagged = (
        np.repeat(v, [60_000, 60_000, 20_000, 20_000]) for v in ([1, 0, 0, 1], [1, 0, 1, 0])
    )
    assert ss.confusion(y, flagged).mcc == 1 / 2


def test_partial_area_across_a_tie():
    assert ss.roc_auc([1, 0, 1, 0], [0.9, 0.9, 0.5, 0.1], max_fpr=0.25) == 1 / 2


def test_named_positive_class():
    assert ss.roc_auc(["fraud", "ok"] * 2, [0.9, 0.6, 0.7, 0.1], pos_label="fraud") == 1


def test_unequal_lengths():
    with pytest.raises(ss.InputError, match="4 rows but the score has 3"):
        ss.roc_auc(np.array([0, 1, 0, 1]), np.array([0.1, 0.2, 0.3]))


def test_threshold_above_every_score():
    found = ss.confusion([1, 0], [0.9, 0.1], threshold=0.95)
    assert (found.tp, found.fn, found.f1) == (0, 1, 0)
    with pytest.warns(ss.UndefinedMetricWarning, match="precision"):
        assert math.isnan(found.precision)


def test_dropping_takes_the_whole_row():
    assert ss.roc_auc([1, 0, 1, 0], [0.8, 0.3, None, 0.9], missing="drop") == 1 / 2
    assert ss.r2([1, 2, 3, 4], [2, 3, None, None], missing="drop") == -3
    with pytest.raises(ss.InputError, match="prediction has 2 null"):
        ss.r2([1, 2, 3, 4], [2, 3, None, None])


def test_regression_neither_wraps_nor_cancels(every_size):
    y, predicted = np.uint8([10, 200]), np.uint8([30, 100])
    assert (ss.mse(y, predicted), ss.mae(y, predicted)) == (5200, 60)
    for offset in (1e9, 2**62):
        assert ss.r2(offset + np.array([0, 1, 2]), offset + np.array([0, 1, 3])) == pytest.approx(
            0.5, rel=1e-15
        )
