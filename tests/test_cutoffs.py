import dataclasses
import json
import math
import pickle

import numpy as np
import polars as pl
import pytest

import scoresweep as ss

Y, SCORE = [0, 1, 1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16"])
@pytest.mark.parametrize("rule", [ss.MaxFBeta(2), ss.Budget(rows=0), ss.AtPrevalence(), 0.7])
def test_a_threshold_reproduces_its_counts_after_json(dtype, rule):
    score = np.array([9, 8, 7, 6, 5, 4] if dtype == "int16" else SCORE, dtype)
    found = ss.best_cutoff(Y, score, rule)
    threshold = json.loads(json.dumps(found.threshold, allow_nan=False))
    for flags in (score >= threshold, score.astype(float) >= threshold):
        assert flags.sum() == found.tp + found.fp


def test_a_given_threshold_is_rounded_to_the_scores_type():
    assert ss.confusion([1], np.float32([0.7]), threshold=np.float64(0.7)).tp == 1
    assert ss.sweep([1], np.float32([0.7])).at(0.7).tp == 1


def test_a_users_function(every_size):
    def profit(tp, fp, fn, tn):
        tp *= 5  # writing to its arguments harms nothing
        return tp - 6 * fp

    found = ss.best_cutoff(Y, SCORE, ss.Maximize(profit, at_most={"fpr": 0.7}))
    assert (found.threshold, found.tp, found.value) == (0.7, 2, 4)
    with pytest.raises(ss.InputError, match="a number for each threshold"):
        ss.best_cutoff(Y, SCORE, ss.Maximize(lambda *counts: 1.0))


def test_an_unreachable_bound_says_what_can_be_reached():
    rule = ss.Maximize("recall", at_least={"precision": 0.9}, at_most={"fpr": 0.5})
    with pytest.raises(
        ss.NoCutoffError, match=r"highest precision with fpr <= 0.5 is 0.666.* threshold 0.7"
    ):
        ss.best_cutoff(Y, SCORE, rule)
    with pytest.raises(ss.NoCutoffError, match="at least 2 rows"):
        ss.best_cutoff([0, 1, 1], [math.inf, math.inf, 0], ss.Budget(rows=1))


def test_roc_curve_starts_at_a_threshold_that_flags_nothing():
    for top in (0.0, 0.5, np.finfo(float).max, math.inf):
        score = pl.Series([top, -1.0])
        threshold, fpr, tpr = ss.roc_curve([1, 0], score).row(0)
        assert (fpr, tpr, (score >= threshold).sum(), (score.to_numpy() >= threshold).sum()) == (
            0,
            0,
            0,
            0,
        )


def test_a_cutoff_is_frozen_and_travels():
    found = ss.best_fbeta(Y, SCORE, beta=2)
    assert found.value == found.fbeta(2)
    assert pickle.loads(pickle.dumps(found)) == found
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.tp = 0
