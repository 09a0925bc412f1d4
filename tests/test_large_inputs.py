"""Inputs large enough for the real sizes, against scikit-learn and exact sums."""

import math

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import scoresweep as ss

ROWS = 400_000
SHAPES = {
    "uniform": lambda s: s,
    "normal float32": lambda s: np.log(s / (1 - s)).astype(np.float32),
    "sorted": np.sort,
    "reversed": lambda s: np.sort(s)[::-1],
    "constant": np.zeros_like,
    "two decimals": lambda s: s.round(2),
    "mostly zero": lambda s: np.where(s < 0.9, 0, s),
    "cluster with outliers": lambda s: np.where(s < 0.99, 1 + s * 1e-11, (s - 0.995) * 1e300),
    "two clusters": lambda s: np.where(s < 0.5, -1, 1) + s * 1e-10,
    "one crowded cell": lambda s: np.where(s < 0.15, 0.5 + s * 1e-12, s),
    "integers": lambda s: ((s - 0.5) * 2**50).astype(np.int64),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("share", "weighted"), [(0.005, False), (0.1, False), (0.99, False), (0.1, True)]
)
def test_matches_scikit_learn(shape, share, weighted):
    rng = np.random.default_rng(1)
    y, score = rng.random(ROWS) < share, SHAPES[shape](rng.random(ROWS))
    weight = rng.integers(1, 9, ROWS) / 4 if weighted else None
    tn, fp, fn, tp, thresholds = metrics.confusion_matrix_at_thresholds(
        y, score, sample_weight=weight
    )
    counts = ss.sweep(y, score, weight=weight).counts().to_numpy(writable=True)
    counts[:, 0] = counts[:, 0].astype(score.dtype)  # a threshold rounds to its score
    np.testing.assert_array_equal(counts, np.column_stack([thresholds, tp, fp, fn, tn]))
    fpr, tpr = np.append(0, fp / fp[-1]), np.append(0, tp / tp[-1])
    assert ss.roc_auc(y, score, weight=weight) == pytest.approx(metrics.auc(fpr, tpr), abs=1e-13)
    area = np.sum(np.diff(tpr) * tp / (tp + fp))
    assert ss.average_precision(y, score, weight=weight) == pytest.approx(area, abs=1e-13)
    best = np.argmax(2 * tp / (2 * tp + fp + fn))
    assert ss.best_fbeta(y, score, weight=weight) == ss.Cutoff(
        thresholds[best], tp[best], fp[best], fn[best], tn[best]
    )


def test_long_sums_of_weights_do_not_drift():
    rng, rows = np.random.default_rng(2), 3_000_000
    y, score, weight = rng.random(rows) < 0.3, rng.random(rows).round(6), np.full(rows, 0.1)
    plain, weighted = ss.sweep(y, score), ss.sweep(y, score, weight=weight)
    assert weighted.roc_auc() == pytest.approx(plain.roc_auc(), rel=1e-14)
    assert weighted.best_fbeta().threshold == plain.best_fbeta().threshold
    for name in ("tp", "fp", "fn", "tn"):
        np.testing.assert_allclose(weighted.counts()[name], plain.counts()[name] * 0.1, rtol=1e-14)
    assert ss.confusion(y, score, weight=weight).tp == pytest.approx(
        plain.at(0.5).tp * 0.1, rel=1e-14
    )
    assert ss.brier(y, score, weight=weight) == pytest.approx(
        math.fsum((score - y) ** 2) / rows, rel=1e-14
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_a_giant_group_among_tiny_ones(weighted):
    rng = np.random.default_rng(3)
    group = np.where(rng.random(ROWS) < 0.7, 2500, rng.integers(5000, size=ROWS))
    frame = pl.DataFrame(
        {"g": group, "y": rng.random(ROWS) < 0.3, "s": rng.normal(size=ROWS), "w": rng.random(ROWS)}
    )
    table = ss.evaluate(frame, "y", "s", by="g", weight="w" if weighted else None)
    for key in (0, 2499, 2500, 2501, 4999):
        rows = frame.filter(g=key)
        expected = metrics.roc_auc_score(
            rows["y"], rows["s"], sample_weight=rows["w"] if weighted else None
        )
        assert table.filter(g=key)["roc_auc"].item() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("share", [0.002, 0.3])
def test_thinned_curves_are_real_points_that_keep_the_shape(share):
    rng = np.random.default_rng(4)
    y = rng.random(ROWS) < share
    ordered = ss.sweep(y, np.maximum(rng.normal(size=ROWS) + 2 * y, 0))
    full, thin = ordered.roc_curve(), ordered.roc_curve(max_points=200)
    assert thin.height <= 200
    assert thin.equals(full.filter(pl.col("threshold").is_in(thin["threshold"].to_list())))
    assert thin[[0, -1]].equals(full[[0, -1]])
    assert metrics.auc(thin["fpr"], thin["tpr"]) == pytest.approx(ordered.roc_auc(), abs=1e-3)
    assert ordered.pr_curve(max_points=full.height).equals(ordered.pr_curve())
    assert [ordered.roc_curve(max_points=n).height for n in (2, 3)] == [2, 2]
