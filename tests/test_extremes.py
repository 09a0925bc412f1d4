"""Values at which a textbook formula cancels, underflows or takes for ever."""

from decimal import Decimal, localcontext

import numpy as np
import polars as pl
import pytest
from scipy.special import digamma

import contract
import scoresweep as ss

POWERS = [-3, -1e-9, 1, 1 + 2**-52, 1 + 1e-7, 1.2, 1.5, 1.8, 2 - 1e-9, 2, 2 + 1e-15, 2.5, 7]


def deviance(y, p, power):
    with localcontext(prec=120):
        y, p = Decimal(y), Decimal(p)
        a = 2 - Decimal(power) + Decimal("1e-40")
        b = a - 1
        return float(2 * (y**a / (a * b) - y * p**b / b + p**a / a))


@pytest.mark.parametrize("power", POWERS)
def test_tweedie_is_exact_at_every_power(power):
    for p in (2.0, 3e-7, 1e9):
        assert ss.tweedie([p], [p], power=power) == 0
        for ratio in (1 + 1e-12, 1 - 1e-6, 1.001, 1.011, 0.97, 1.5, 0.2, 40, 1e-9, 1e12):
            expected = deviance(p * ratio, p, power)
            assert ss.tweedie([p * ratio], [p], power=power) == pytest.approx(expected, 1e-12, 0)


@pytest.mark.parametrize("small", [{"weight": "w"}, {"trials": "w"}])
def test_amounts_that_a_weight_would_turn_to_zero_are_refused(small):
    frame = pl.DataFrame({"y": [0, 0, 0], "s": [1, 2, 3], "w": 1e-200, "a": [0.0, 1e-200, 1.0]})
    for evaluate in (ss.evaluate, contract.streamed(ss.evaluate)):
        with pytest.raises(ss.InputError, match="Rescale"):
            evaluate(frame, "y", "s", amount="a", **small)
    found = ss.evaluate(frame[::2], "y", "s", amount="a", cutoff=0, **small)
    assert found["fp_amount"][0] == 1e-200


def test_tiny_class_weights_and_row_weights_do_not_vanish():
    found = ss.log_loss(
        [0, 1], [0.3, 0.4], weight=[1e-200] * 2, class_weight={0: 1e-200, 1: 3e-200}
    )
    assert found == contract.close(ss.log_loss([0, 1], [0.3, 0.4], weight=[1, 3]))


@pytest.mark.parametrize("scale", [1e-100, 1e-30, 1, 1e100])
@pytest.mark.parametrize("weight", [1e-290, 1e-250, 1e250])
@pytest.mark.parametrize("name", ["mse", "rmse", "mae", "huber", "pinball", "r2", "mean_score"])
def test_a_weighted_mean_is_right_or_refused(name, weight, scale):
    scale = min(scale, 1) if name == "mean_score" else scale
    frame = pl.DataFrame({"y": [0, 1] * 8, "s": np.linspace(0.1, 0.9, 16) * scale, "w": weight})
    frame = frame if name == "mean_score" else frame.with_columns(pl.col("y") * float(scale))
    expected = getattr(ss, name)(frame["y"], frame["s"])
    for evaluate in (ss.evaluate, contract.streamed(ss.evaluate)):
        try:
            found = evaluate(frame, "y", "s", metrics=name, weight="w", cutoff=None)[name].item()
        except ss.InputError:
            assert not -300 < np.log10(weight) + 2 * np.log10(scale) < 300
        else:
            assert found == pytest.approx(expected, 1e-12, 0)


def test_tiny_weights_that_do_no_harm_are_taken():
    assert ss.mse([1, 2], [1, 2], weight=[1e-300] * 2) == 0
    assert ss.mse([0, 0], [1e-100, 2], weight=[1e-300, 1]) == 4


def test_a_tie_of_billions_is_answered_without_visiting_each_place():
    size = 4 * 10**9
    harmonic = digamma(size + 1) + np.euler_gamma
    assert ss.reciprocal_rank([1], [0.5], trials=size) == pytest.approx(harmonic / size, 1e-12, 0)
    assert ss.hit_rate([1], [0.5], 10**9, trials=size) == contract.close(0.25)
    found = ss.average_precision_at_k([1], [0.5], size, trials=size)
    assert found == pytest.approx(harmonic / size, 1e-12, 0)
    assert ss.ndcg([1], [0.5], weight=[size]) == 1


@pytest.mark.parametrize("above", [0, 5_000, 900_000])
@pytest.mark.parametrize("positives", [1, 3, 60, 40_000])
def test_long_ties_equal_the_sum_over_their_places(above, positives):
    size, k = 400_000, above + 300_001
    at = np.arange(size - positives + 1, dtype=np.longdouble)
    none_yet = np.cumprod(np.append(1, (size - positives - at[:-1]) / (size - at[:-1])))
    first, ranks = none_yet * positives / (size - at), above + 1 + at
    rows = {"y": [0, 1, 0], "score": [2, 1, 1], "weight": [above, positives, size - positives]}
    within = ranks <= k
    precisions = (1 + at * (positives - 1) / (size - 1)) / ranks * positives / size
    ideal = (1 / np.log2(np.arange(positives) + 2.0)).sum()
    expected = {
        ss.reciprocal_rank: (first / ranks)[within].sum(),
        ss.hit_rate: first[within].sum(),
        ss.average_precision_at_k: precisions[within].sum() / positives,
        ss.ndcg: (1 / np.log2(ranks[within] + 1)).sum() * positives / size / ideal,
    }
    for function, value in expected.items():
        found = function(rows["y"], rows["score"], k, weight=rows["weight"])
        assert found == pytest.approx(float(value), 1e-12, 0), function
