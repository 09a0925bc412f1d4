"""A sum of sweeps is the sweep of all their rows: the same numbers, and the same refusals."""

import math
import pickle
from datetime import date
from itertools import pairwise

import numpy as np
import pytest

import scoresweep as ss
from scoresweep.engine import adding
from sizes import sized

SCORES = [0.9, 0.1]


@pytest.fixture(params=["as made", "pickled", "saved"])
def kept(request, tmp_path):
    def saved(sweep):
        sweep.save(tmp_path / "sweep.parquet")
        return ss.Sweep.load(tmp_path / "sweep.parquet")

    ways = {"pickled": lambda sweep: pickle.loads(pickle.dumps(sweep)), "saved": saved}
    return ways.get(request.param, lambda sweep: sweep)


@pytest.mark.parametrize(
    ("first", "second", "pos_label", "message"),
    [
        ([1, 0], [1, -1], None, "more than two values: -1, 0, 1"),
        ([True, False], [1.0, -1.0], None, "more than two values"),
        ([0, 0], [-1, -1], None, "has the values -1, 0"),
        ([1, 2], [1, 3], 1, "more than two values"),
        (["spam", "ham"], ["spam", "Spam"], "spam", "more than two values"),
        (["ham", "ham"], ["Spam", "Spam"], "spam", "is not in the label"),
    ],
)
def test_labels_that_one_call_refuses(first, second, pos_label, message, kept):
    with pytest.raises(ss.InputError, match=message):
        ss.sweep(first + second, SCORES * 2, pos_label=pos_label)
    one, other = (ss.sweep(y, SCORES, pos_label=pos_label) for y in (first, second))
    with pytest.raises(ss.InputError, match=message):
        kept(ss.Sweep() + one + one) + kept(other)


def test_labels_that_agree_or_have_their_own_positive(kept):
    labels = [([1, 0], None), ([True, False], None), ([1.0, 1.0], 1), (["a", "b"], "a")]
    labels += [(["b", "c"], "b"), ([date.min, date.max], date.min), ([0, 1], 0)]
    total = kept(sum(kept(ss.sweep(y, SCORES, pos_label=positive)) for y, positive in labels))
    assert (total.positives, total.negatives) == (8, 6)


@pytest.mark.parametrize("options", [{}, {"weight": [0.1, 0.7]}, {"trials": 3}])
def test_a_running_total_knows_its_size_without_merging(options, monkeypatch):
    total, one = ss.Sweep(), ss.sweep([1, 0], SCORES, **options)
    with monkeypatch.context() as patch:
        patch.setattr(adding, "unite", None)
        patch.setattr(adding, "runs_of", None)
        for count in range(1, 3001):
            total += one
            assert total.positives == count * one.positives
            assert math.isclose(total.rows, count * one.rows, rel_tol=1e-15)
        assert repr(total).startswith(f"<Sweep of {total.rows:,} rows")
    everything = total.at(0)
    assert total.negatives == pytest.approx(everything.fp, rel=1e-12)
    assert type(total.positives) is type(everything.tp)


def test_a_sweep_keeps_no_hold_on_its_input():
    y, score = np.array([True, False]), np.array(SCORES)
    sweep = ss.sweep(y, score)
    y[:], score[:] = False, 0
    assert (sweep.roc_auc(), sweep.positives) == (1, 1)


@pytest.mark.parametrize("sizes", ["default", "tiny"])
def test_a_long_chain_of_sorted_and_waiting_batches(sizes, monkeypatch):
    monkeypatch.setattr(adding, "_PART_KEYS", 0)
    monkeypatch.setattr(adding, "_WAITING_KEYS", 20)
    generator = np.random.default_rng(0)
    y, score = generator.random(400) < 0.3, generator.integers(150, size=400) / 4
    edges = [*range(0, 200, 5), *range(260, 401, 7)]
    with sized(sizes):
        totals = [ss.Sweep()]
        for start, stop in pairwise(edges):
            own = score[start:stop].astype(np.float32 if start == 100 else np.float64)
            totals.append(totals[-1] + ss.sweep(y[start:stop], own))
        for total, stop in [*zip(totals, edges, strict=True)][:0:-6]:
            assert total.rows == stop
            assert total.counts().equals(ss.sweep(y[:stop], score[:stop]).counts())
