"""Metrics of ranked lists, against every order of the ties and against scikit-learn."""

from statistics import fmean

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

import contract
import list_oracle
import scoresweep as ss
from scoresweep import sklearn as drop_in
from sizes import SIZES, sized

SCORES = st.one_of(st.integers(0, 4), st.integers(0, 4), st.none())
ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3), SCORES), max_size=10)


@settings(max_examples=30)
@given(
    ROWS, st.integers(1, 6), st.sampled_from(list(SIZES)), st.sampled_from(["raise", "unranked"])
)
def test_ties_give_the_mean_over_their_orders(rows, k, path, missing):
    frame = pl.DataFrame(rows, {"g": int, "grade": int, "s": int}, orient="row")
    frame = frame.drop_nulls() if missing == "raise" else frame
    asked = [f"{name}@{k}" for name in list_oracle.AT_K]
    with sized(path):
        by_expression = frame.group_by("g").agg(
            getattr(ss, name)("grade", "s", k, missing=missing) for name in list_oracle.AT_K
        )
        options = {"by": "g", "metrics": asked, "direction": "lower", "missing": missing}
        streamed = contract.streamed(ss.evaluate)(frame, "grade", -pl.col("s"), **options)
    expected = []
    for (key,), own in frame.sort("g").group_by("g", maintain_order=True):
        ranked, unranked = own.drop_nulls(), own.filter(pl.col("s").is_null())["grade"]
        orders = list_oracle.orders(ranked["grade"], ranked["s"])
        each = [list_oracle.at_k(order, k, unranked) for order in orders]
        values = [[one[name] for one in each] for name in list_oracle.AT_K]
        expected.append((key, *(None if None in v else contract.close(fmean(v)) for v in values)))
    assert by_expression.sort("g").rows() == expected
    assert streamed.select("g", *asked).rows() == expected
    assert streamed["rows"].sum() == frame.height


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("share", [0.00001, 0.3])
def test_the_top_of_a_long_list_is_that_of_its_sorted_rows(direction, share):
    rng = np.random.default_rng(0)
    grades = rng.integers(1, 4, 600_000) * (rng.random(600_000) < share)
    score, ones = rng.integers(0, 100_000, 600_000), np.ones(600_000)
    for name in list_oracle.AT_K:
        ks = [1, 10, 50, 500_000] if name in ("hit_rate", "reciprocal_rank") else [1, 10, 50]
        found, expected = (
            getattr(ss, name)(grades, score, ks, direction=direction, weight=weight)
            for weight in (None, ones)
        )
        assert found == pytest.approx(expected, rel=1e-12)


def test_several_k():
    frame = pl.DataFrame({"y": [0, 2, 0, 1], "s": [4, 3, 2, 1]})
    assert ss.recall_at_k(frame["y"], frame["s"], np.array([4, 1, 2])).tolist() == [1, 0, 0.5]
    struct = frame.select(ss.hit_rate("y", "s", [1, 2])).item()
    assert struct == {"hit_rate@1": 0, "hit_rate@2": 1}
    twice = [ss.metric("ndcg", k=1), ss.metric("ndcg", k=2)]
    for asked in (twice, ss.metric("ndcg", k=[1, 2]), ["ndcg@1", "ndcg@2"]):
        assert ss.evaluate(frame, "y", "s", metrics=asked).columns == ["rows", "ndcg@1", "ndcg@2"]
    assert ss.evaluate(frame, "y", "s", metrics="recall@2")["recall@2"][0] == 0.5


@pytest.mark.parametrize("k", [None, 3])
def test_the_drop_in_ndcg(k):
    rng = np.random.default_rng(0)
    grades, score = rng.integers(0, 4, (30, 6)) * (rng.random((30, 6)) < 0.3), rng.random((30, 6))
    arguments, options = (grades, score.round(1)), {"k": k, "sample_weight": rng.random(30)}
    expected = ndcg_score(*arguments, **options)
    assert drop_in.ndcg_score(*arguments, **options) == contract.close(expected)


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
        (lambda: ss.hit_rate([0, 1], [1, 2], []), "k must list"),
        (lambda: ss.hit_rate([0, 1], [1, 2], [1, 0.5]), "k must be a whole number"),
        (lambda: ss.hit_rate([0, None], [1, None], 1, missing="unranked"), "label has 1 null"),
        (lambda: ss.roc_auc([0, 1], [1, None], missing="unranked"), "missing must be"),
        (lambda: ss.reciprocal_rank([0, 1], [1, 2], weight=[0.5, 1]), "whole number of copies"),
        (lambda: ss.reciprocal_rank([0, 1], [1, 1], weight=[1e200, 1]), "holds up to"),
    ],
)
def test_bad_lists_are_refused(call, message):
    with pytest.raises(ss.InputError, match=message):
        call()
