"""Areas of an indicator matrix."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics as sk

import scoresweep as ss
from contract import close

RNG = np.random.default_rng(0)
Y = np.array([np.roll([1, 0, RNG.integers(2), 0], at) for at in range(12)])
S, W = RNG.integers(5, size=Y.shape) / 4, RNG.choice([0, 0.5, 1, 3], len(Y))
NAMES = ["toxic", "severe_toxic", "spam", "threat"]


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples", None])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_averages_match_scikit_learn(name, average, every_size):
    call = getattr(ss, name)
    for weight in (None, W):
        wanted = getattr(sk, f"{name}_score")(Y, S, average=average, sample_weight=weight)
        options = {"average": average, "weight": weight}
        for found in (
            call(Y, S, **options),
            call(Y, np.asfortranarray(S), **options),
            call(1 - Y, -S, direction="lower", pos_label=0, **options),
        ):
            assert found == pytest.approx(wanted, rel=1e-12)


def test_the_partial_area():
    assert ss.roc_auc(Y, S, max_fpr=0.4) == close(sk.roc_auc_score(Y, S, max_fpr=0.4))


def test_containers():
    forms = [np.ndarray.tolist, pl.DataFrame, pd.DataFrame, pl.Series]
    for form in [*forms, lambda matrix: pl.DataFrame(matrix).to_arrow()]:
        assert ss.roc_auc(form(Y), form(S)) == close(ss.roc_auc(Y, S))
    assert ss.roc_auc(sparse.csr_array(Y), S) == ss.roc_auc(Y == 1, S)


@pytest.mark.parametrize(("start", "score_start"), [("", ""), ("", "p_"), ("is_", "prob_")])
def test_named_columns_are_paired_by_name(start, score_start):
    labels = pl.DataFrame(Y, [start + name for name in NAMES])
    scores = pl.DataFrame(S, [score_start + name for name in NAMES])[:, ::-1]
    wanted = ss.roc_auc(Y, S, average=None)
    assert ss.roc_auc(labels, scores, average=None).tolist() == wanted.tolist()
    with pytest.raises(ss.InputError, match="not one each after"):
        ss.roc_auc(labels, scores.rename({score_start + "spam": score_start + "other"}))


def test_each_label_drops_its_own_rows(every_size):
    scores, labels = S.copy(), pl.DataFrame(Y)
    scores[5, 2], labels[7, 3] = np.nan, None
    with pytest.raises(ss.InputError, match=r"score has 1 null or NaN value, .* \[5, 2\]"):
        ss.roc_auc(labels, scores)
    kept = [np.arange(len(Y)) != gone for gone in (-1, -1, 5, 7)]
    wanted = [close(ss.roc_auc(Y[rows, at], S[rows, at])) for at, rows in enumerate(kept)]
    assert ss.roc_auc(labels, scores, average=None, missing="drop").tolist() == wanted


def test_a_label_without_positives():
    labels = Y * [1, 1, 1, 0]
    with pytest.warns(ss.UndefinedMetricWarning):
        assert math.isnan(ss.roc_auc(labels, S))
    with pytest.warns(ss.UndefinedMetricWarning):
        assert np.isnan(ss.roc_auc(labels, S, average=None)).tolist() == [False] * 3 + [True]
    wanted = ss.roc_auc(Y[:, :3], S[:, :3], average="weighted")
    assert ss.roc_auc(labels, S, average="weighted") == close(wanted)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples"])
def test_no_rows(average):
    with pytest.warns(ss.UndefinedMetricWarning):
        assert math.isnan(ss.roc_auc(Y[:0], S[:0], average=average))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.roc_auc(Y, S[:, :3]), r"shape \(12, 4\) but the scores have \(12, 3\)"),
        (lambda: ss.roc_auc(Y, S[:, 0]), "shape"),
        (lambda: ss.roc_auc(Y * [1, 1, 2, 1], S), r"slice \[:, 2\]: The label has the values 0, 2"),
        (lambda: ss.roc_auc(Y, S, weight=W[:5]), "a weight for each row"),
        (lambda: ss.roc_auc(Y, S, weight=np.r_[W[:-1], -1]), r"at index \[11, 0\]"),
        (lambda: ss.roc_auc(Y, S, average="binary"), "average must be"),
        (lambda: ss.roc_auc(Y, S, trials=3), "trials"),
        (lambda: ss.roc_auc(pd.DataFrame(Y), pd.DataFrame(S)[::-1]), "different orders"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()
