import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oracle
import scoresweep as ss
from scoresweep.query.plan import Plan

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "t": np.arange(60),
        "g": RNG.integers(5, size=60),
        "y": RNG.integers(2, size=60),
        "s": RNG.random(60),
    }
)
CONTEXTS = {
    "select": lambda frame, e: frame.select(e),
    "with_columns": lambda frame, e: frame.with_columns(e),
    "agg": lambda frame, e: frame.group_by("g").agg(e).sort("g"),
    "over": lambda frame, e: frame.select(e.over("g")),
    "dynamic": lambda frame, e: frame.group_by_dynamic("t", every="7i", period="12i").agg(e),
    "rolling": lambda frame, e: frame.rolling("t", period="9i").agg(e),
    "rolling by group": lambda frame, e: (
        frame.rolling("t", period="30i", group_by="g").agg(e).sort("t")
    ),
    "no rows": lambda frame, e: frame.filter(pl.col("t") < 0).select(e),
    "no groups": lambda frame, e: frame.filter(pl.col("t") < 0).group_by("g").agg(e),
}
engines = pytest.mark.parametrize("engine", ["in-memory", "streaming"])


def auc_by_ranks(y, score):
    positives, negatives = y.sum(), (1 - y).sum()
    wins = score.rank().filter(y == 1).sum() - positives * (positives + 1) / 2
    return (wins / (positives * negatives)).fill_nan(None).alias("roc_auc")


@engines
@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.parametrize("kept", [None, pl.col("g") > 1])
def test_contexts(context, engine, kept):
    y, score = (pl.col(name) if kept is None else pl.col(name).filter(kept) for name in "ys")
    query = CONTEXTS[context](FRAME.lazy(), ss.roc_auc(y, score))
    expected = CONTEXTS[context](FRAME, auc_by_ranks(y, score))
    assert query.collect_schema() == expected.schema
    assert_frame_equal(query.collect(engine=engine), expected)
    assert_frame_equal(CONTEXTS[context](FRAME, ss.roc_auc(y, score)), expected)


@engines
@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.parametrize(
    ("dtype", "threshold"),
    [
        (pl.Float32, pl.Float64),
        (pl.Int8, pl.Int64),
        (pl.UInt64, pl.UInt64),
        (pl.Decimal(9, 2), pl.Float64),
    ],
)
def test_struct_schemas_are_known_beforehand(context, engine, dtype, threshold):
    score = (pl.col("s") * 100).cast(dtype)
    for expression in (
        ss.roc_auc_ci("y", score),
        ss.confusion("y", score, weight="g"),
        ss.best_fbeta("y", score),
    ):
        query = CONTEXTS[context](FRAME.lazy(), expression)
        assert query.collect(engine=engine).schema == query.collect_schema()
    assert query.unnest("best_fbeta").collect_schema()["threshold"] == threshold


@engines
def test_all_groups_reach_one_call(engine, monkeypatch):
    calls, run = [], Plan.run
    monkeypatch.setattr(Plan, "run", lambda *args: calls.append(args[2].size) or run(*args))
    rows = pl.DataFrame(
        {"g": np.arange(300_000) % 5000, "y": np.arange(300_000) % 7 == 0, "s": 0.5}
    )
    rows.lazy().group_by("g").agg(ss.roc_auc("y", "s")).collect(engine=engine)
    assert sum(calls) == 5000
    assert len(calls) <= pl.thread_pool_size()


def test_nulls_and_literal_weights():
    frame = pl.DataFrame({"y": ["a", "b", None, "b", "a"], "s": [0.1, None, 0.3, 0.4, 0.5]})
    found = frame.select(ss.roc_auc("y", "s", pos_label="b", missing="drop", weight=pl.lit(2)))
    assert (
        found.item()
        == oracle.ranking_metrics(oracle.rows_of([0, 1, 0], [0.1, 0.4, 0.5]))["roc_auc"]
    )


def test_a_missing_value_is_placed_within_its_group():
    frame = pl.DataFrame({"g": [0, 1, 0, 1, 1], "y": 1, "s": [1, 2, 3, 4, None]})
    with pytest.raises(ss.InputError, match="row 2 of its group"):
        frame.group_by("g").agg(ss.roc_auc("y", "s"))
