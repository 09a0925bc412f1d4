"""Each way from rows to steps, on the shapes of input that choose it or mislead the choice."""

import math
import threading
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import rankdata

import scoresweep as ss
from scoresweep import tuning
from scoresweep.engine import sampling
from scoresweep.engine.answering import answer, answer_runs, runs_of
from scoresweep.engine.ordering import order_rows
from scoresweep.engine.peeling import peeled_runs
from scoresweep.engine.radix import sort_each
from scoresweep.engine.tally import tallied_runs
from scoresweep.inputs.reader import Reader
from scoresweep.metrics.formulas import COUNTS
from scoresweep.metrics.points import Points
from scoresweep.threads import thread_shares

ROWS = 140_000
KEYS = {
    "the whole type": lambda rng, size, top: rng.integers(-top - 1, top, size, endpoint=True),
    "its two ends": lambda rng, size, top: rng.choice([-top - 1, -top, top - 1, top], size),
    "powers of two": lambda rng, size, top: top >> rng.integers(top.bit_length(), size=size),
    "cells about full": lambda rng, size, top: rng.integers(size // 64 + 1, size=size) * 1000,
    "nested clusters": lambda rng, size, top: (rng.random(size) ** 30 * (top // 2)).astype(int),
}


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("shape", KEYS)
def test_the_sort_orders_each_segment_and_touches_nothing_else(shape, dtype):
    rng = np.random.default_rng(0)
    sizes = rng.permutation([*range(200), 1000, 4097, 70_000])
    ends = np.cumsum(sizes + 1)
    starts = ends - sizes
    keys = KEYS[shape](rng, ends[-1] + 1, int(np.iinfo(dtype).max)).astype(dtype)
    expected = keys.copy()
    for start, end in zip(starts, ends, strict=True):
        expected[start:end].sort()
    sort_each(keys, starts, ends, sizes.max())
    np.testing.assert_array_equal(keys, expected)


def exact_auc(y, score):
    positives = y.sum()
    return (rankdata(score)[y].sum() - positives * (positives + 1) / 2) / (positives * (~y).sum())


def hidden_from_the_sample(scores):
    """The rows that the tally looks at first have 20 scores."""
    scores[sampling.sample_positions(len(scores), 2000)] = np.arange(2000) % 20
    return scores


TIES = {
    "both zeros": lambda s: np.where(s < 0.5, -0.0, (s - 0.7).round(1)),
    "float16": lambda s: (1 + s).astype(np.float16),
    "int8": lambda s: (s * 250 - 125).astype(np.int8),
    "uint64": lambda s: (s * 16).astype(np.uint64) << np.uint64(60),
    "sorted": lambda s: np.sort(s.round(3)),
    "a few distinct, late": lambda s: np.where(np.arange(len(s)) < len(s) - 1500, s.round(2), s),
    "more than the sample shows": lambda s: hidden_from_the_sample((s * 6000).round()),
}


@pytest.mark.parametrize("shape", TIES)
def test_repeated_scores_are_tallied_exactly(shape):
    rng = np.random.default_rng(1)
    y, score = rng.random(ROWS) < 0.3, TIES[shape](rng.random(ROWS))
    assert len(runs_of(Reader().binary(y, score))) <= 2 * len(np.unique(score))
    assert ss.roc_auc(y, score) == pytest.approx(exact_auc(y, score), abs=1e-13)


def test_a_tally_that_was_misled_gives_way_to_the_sort():
    rng = np.random.default_rng(2)
    y, score = rng.random(ROWS) < 0.3, hidden_from_the_sample(rng.random(ROWS))
    assert tallied_runs(Reader().binary(y, score)) is None
    assert ss.roc_auc(y, score) == pytest.approx(exact_auc(y, score), abs=1e-13)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize(
    "carried", ["weight", "trials", "amount", "weight trials", "trials amount", "weight amount"]
)
def test_a_tally_carries_what_the_sort_does(carried, direction):
    rng = np.random.default_rng(3)
    columns = {name: rng.integers(1, 5, ROWS) for name in carried.split()}
    y, score = rng.binomial(columns.get("trials", 1), 0.3, ROWS), rng.random(ROWS).round(2)
    rows = Reader(direction=direction, **columns).binary(y, score)
    runs, expected = runs_of(rows), order_rows(rows)
    assert (len(runs) < 300) == (carried != "weight amount")
    key = rows.score_type.key(0.4)
    np.testing.assert_equal(runs.cells_at(key), expected.cells_at(key))


@pytest.mark.parametrize("tied_labels", [[False], [True], [False, True]])
@pytest.mark.parametrize("other_labels", [[False], [True], [False, True]])
def test_a_heavy_tie_is_counted_and_not_sorted(tied_labels, other_labels):
    rng = np.random.default_rng(4)
    is_tied = rng.random(ROWS) < 0.9
    y = np.where(is_tied, rng.choice(tied_labels, ROWS), rng.choice(other_labels, ROWS))
    rows, points = Reader().binary(y, np.where(is_tied, 0.5, rng.random(ROWS))), [Points(COUNTS)]
    runs = peeled_runs(rows)
    assert len(runs) == ROWS - is_tied.sum() + len(tied_labels)
    np.testing.assert_equal(answer_runs(runs, points), answer_runs(order_rows(rows), points))


def test_groups_are_tallied_apart():
    rng = np.random.default_rng(4)
    frame = pl.DataFrame(
        {
            "g": rng.integers(30, size=ROWS),
            "y": rng.random(ROWS) < 0.3,
            "s": rng.integers(9, size=ROWS),
        }
    )
    groups = frame.sort("g").partition_by("g")
    expected = [exact_auc(rows["y"].to_numpy(), rows["s"]) for rows in groups]
    np.testing.assert_allclose(ss.evaluate(frame, "y", "s", by="g")["roc_auc"], expected, 1e-13)


DISTINCT = {
    "margins": lambda rng: rng.normal(scale=3, size=ROWS),
    "crowded near 1": lambda rng: (1 - rng.random(ROWS) ** 20).astype(np.float32),
    "half zeros": lambda rng: np.maximum(rng.normal(size=ROWS), 0),
    "mostly zeros of either sign": lambda rng: rng.normal(size=ROWS) * (rng.random(ROWS) < 0.1),
    "mostly the top score": lambda rng: np.minimum(rng.integers(10**7, size=ROWS), 10**6),
    "rising, with ties": lambda rng: np.sort(rng.normal(size=ROWS).round(4)),
    "falling": lambda rng: np.sort(rng.normal(size=ROWS))[::-1],
    "rising but for one": lambda rng: np.where(np.arange(ROWS) == 99_999, 0, np.arange(ROWS)),
    "an infinite top": lambda rng: np.where(rng.random(ROWS) < 1e-4, np.inf, rng.random(ROWS)),
}


@pytest.mark.parametrize("shape", DISTINCT)
@pytest.mark.parametrize("share", [0.01, 0.15, 0.5, 0.9, 0.99])
def test_every_balance_gives_what_sorting_each_class_does(shape, share, monkeypatch):
    monkeypatch.setattr(tuning, "RANGE_ROWS", 65_536)
    monkeypatch.setattr(tuning, "LONGEST_RANGE_ROWS", 50_000)
    monkeypatch.setattr(tuning, "BLOCK_ROWS", 20_000)
    rng = np.random.default_rng(5)
    y, score = rng.random(ROWS) < share, DISTINCT[shape](rng)
    ordered = ss.sweep(y, score)
    assert ss.roc_auc(y, score) == pytest.approx(exact_auc(y, score), abs=1e-13)
    for name in ("ks", "average_precision", "pr_auc"):
        assert getattr(ss, name)(y, score) == pytest.approx(getattr(ordered, name)(), abs=1e-13)
    assert ss.roc_auc(y, score, max_fpr=0.3) == pytest.approx(ordered.roc_auc(max_fpr=0.3), 1e-12)
    for rule in (ss.MaxFBeta(), ss.MinCost(fp=50), ss.Budget(rows=777)):
        assert ss.best_cutoff(y, score, rule) == ordered.best_cutoff(rule)
    rows, points = Reader(direction="lower").binary(y, score), Points(COUNTS)
    np.testing.assert_equal(answer(rows, [points]), answer_runs(order_rows(rows), [points]))


@pytest.mark.parametrize("weights", [(1, 1), (1000, 3 / 64), (1e-200, 2.0**200), (1e99, 2.0**-200)])
@pytest.mark.parametrize("stretch", [1, 2, 7, 30, 70, 3000])
def test_precision_through_stretches_of_positives(stretch, weights):
    """They start far down, where the series is used, and some are on either side of its limit."""
    rng = np.random.default_rng(stretch)
    lengths = rng.integers(stretch, size=3 * ROWS // stretch) + 1
    y = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)[:ROWS]
    y[: ROWS // 4] = False
    score = -np.cumsum(rng.random(ROWS) < 0.98).astype(float)
    weight, order = np.take(weights, y).astype(float), rng.permutation(ROWS)

    ends = np.flatnonzero(np.diff(score, append=np.nan))
    tp, fp = y.cumsum()[ends], (~y).cumsum()[ends]
    precision = tp * float(weights[1]) / (tp * float(weights[1]) + fp * float(weights[0]))
    gains = np.diff(tp, prepend=0) / tp[-1]
    expected = {
        ss.average_precision: math.fsum(gains * precision),
        ss.pr_auc: math.fsum(gains * (precision + np.append(0, precision[:-1])) / 2),
    }
    for function, area in expected.items():
        found = function(y[order], score[order], weight=weight[order])
        assert found == pytest.approx(area, rel=5e-15, abs=0)


@pytest.mark.parametrize("by_class", [True, False])
def test_perfect_precision_is_exactly_one_whatever_the_weights(by_class):
    score, weight = np.random.default_rng(0).random((2, 4 * ROWS))
    y = score > 0.4
    weight = np.where(y, 0.001, 0.7) if by_class else weight
    assert ss.average_precision(y, score, weight=weight) == ss.pr_auc(y, score, weight=weight) == 1


@pytest.mark.parametrize("beta", [1e-7, 0.1, 1, 1e6])
def test_the_best_cutoff_is_the_same_inside_a_stretch_of_positives(beta, monkeypatch):
    # One piece. With a tiny beta, thousands of thresholds are equally good to within rounding.
    monkeypatch.setattr(tuning, "RANGE_ROWS", 2 * ROWS)
    monkeypatch.setattr(tuning, "LOOKUP_KEYS", ROWS)
    score = np.random.default_rng(0).random(ROWS)
    y = (score > 0.6) | (score < 0.3)
    assert ss.best_fbeta(y, score, beta=beta) == ss.sweep(y, score).best_fbeta(beta=beta)


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize("weights", [(0.25, 8), (8, 0.25), (3, 3), (1e-100, 1e150)])
@pytest.mark.parametrize("odd_row", [False, True])
def test_a_weight_for_each_class_scales_the_counts(weights, by, odd_row, monkeypatch):
    rng = np.random.default_rng(6)
    y = rng.random(ROWS // 4) < 0.2
    weight = np.take(weights, y).astype(float)
    if odd_row:
        weight[-1] = weights[not y[-1]]
    frame = pl.DataFrame({"g": np.arange(len(y)) % 3, "y": y, "s": rng.random(len(y)) + y / 3})
    frame = frame.with_columns(w=weight)

    def table():
        metrics = ["roc_auc", "average_precision", "ks"]
        return ss.evaluate(frame, "y", "s", by=by, weight="w", metrics=metrics, ci=0.9)

    scaled = table()
    monkeypatch.setattr(tuning, "CHOOSING_ROWS", ROWS)
    assert_frame_equal(scaled, table(), rel_tol=1e-11, abs_tol=0)


def test_columns_rewritten_during_a_call_cannot_crash_it():
    rng = np.random.default_rng(7)
    draws = rng.random(ROWS)
    versions = [
        (draws < 0.01, rng.random(ROWS)),
        (draws < 0.5, draws.round(2)),
        (draws < 0.99, np.sort(draws)),
        (draws < 0.1, rng.normal(size=ROWS) * 1e300),
    ]
    y, score = (column.copy() for column in versions[0])
    done = threading.Event()

    def rewrite():
        while not done.wait(0.0002):
            y[:], score[:] = versions[rng.integers(len(versions))]

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        for _ in range(150):
            with suppress(ss.InputError, ss.UndefinedMetricWarning):
                ss.roc_auc(y, score)
                ss.average_precision(y, score)
    finally:
        done.set()
        writer.join()
    assert ss.roc_auc(y, score) == pytest.approx(exact_auc(y, score), abs=1e-13)


def test_many_cores_do_not_multiply_the_work_that_holds_the_gil():
    ss.set_threads(128)
    try:
        assert [len(thread_shares(10**power)) for power in (4, 5, 6, 7, 9)] == [1, 2, 5, 17, 128]
    finally:
        ss.set_threads(None)
