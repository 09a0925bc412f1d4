"""Metrics of ranked lists, against every order of the ties and against scikit-learn."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

import contract
import list_oracle
import scoresweep as ss
from sizes import SIZES, sized

ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3), st.integers(0, 4)), max_size=10)


@given(ROWS, st.integers(1, 6), st.sampled_from(list(SIZES)))
def test_ties_give_the_mean_over_their_orders(rows, k, path):
    frame = pl.DataFrame(rows, {"g": int, "grade": int, "s": int}, orient="row")
    frame = frame.with_columns(y=pl.col("grade").clip(0, 1))
    slow = {
        "ndcg": lambda order: list_oracle.ndcg(order, k),
        "reciprocal_rank": list_oracle.reciprocal_rank,
        "precision_at_k": lambda order: Fraction(sum(order[:k]), k),
        "recall_at_k": lambda order: Fraction(sum(order[:k]), sum(order)) if any(order) else None,
    }
    for name, metric in slow.items():
        label, options = "grade" if name == "ndcg" else "y", {} if "rank" in name else {"k": k}
        expected = {
            key: contract.close(list_oracle.mean_over_orders(metric, own[label], own["s"]))
            for (key,), own in frame.group_by("g")
        }
        with sized(path):
            by_expression = frame.group_by("g").agg(getattr(ss, name)(label, "s", **options))
            streamed = contract.streamed(ss.evaluate)(
                frame,
                label,
                -pl.col("s"),
                by="g",
                metrics=ss.metric(name, **options),
                direction="lower",
            )
        assert dict(by_expression.rows()) == dict(streamed.select("g", name).rows()) == expected


@pytest.mark.parametrize("k", [None, 1, 10, 5000])
def test_ndcg_is_scikit_learns(k):
    rng = np.random.default_rng(0)
    relevance, score = rng.exponential(size=6000) * (rng.random(6000) < 0.3), rng.random(6000)
    for scores in (score, score.round(2)):
        expected = ndcg_score([relevance], [scores], k=k)
        assert ss.ndcg(relevance, scores, k=k) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.ndcg([-1, 2], [1, 2]), "not negative"),
        (lambda: ss.ndcg([np.inf, 2], [1, 2]), "must be finite"),
        (lambda: ss.precision_at_k([0, 1], [1, 2], 0), "k must be a whole number"),
        (lambda: ss.reciprocal_rank([0, 1], [1, 2], weight=[0.5, 1]), "whole number of copies"),
        (lambda: ss.reciprocal_rank([0, 1], [1, 1], weight=[1e200, 1]), "holds up to"),
    ],
)
def test_bad_lists_are_refused(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()
