import datetime as dt
import io
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import contract
import scoresweep as ss

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "g": RNG.integers(4, size=80),
        "y": RNG.integers(2, size=80),
        "s": RNG.random(80).astype(np.float32),
        "t": RNG.integers(10, size=80),
    }
)
KEYS = {
    "text": ["b", None, "", "é"],
    "categorical": pl.Series(["z", "a", None, "m"], dtype=pl.Categorical),
    "enum": pl.Series(["z", "a", None, "m"], dtype=pl.Enum(["z", "m", "a"])),
    "narrow": pl.Series([-128, 127, None, 0], dtype=pl.Int8),
    "wide": [-(2**63), 2**63 - 1, None, 0],
    "high": [2**63 - 1, 2**63 - 2, 2**63 - 5, None],
    "unsigned": pl.Series([2**64 - 1, 2**64 - 2, 2**64 - 3, 2**64 - 4], dtype=pl.UInt64),
    "float": [float("nan"), 0.5, None, -1.0],
    "boolean": [True, False, None, True],
    "date": [dt.date(2024, 1, day) for day in (3, 1, 9, 2)],
    "struct": [{"a": 1, "b": "x"}, {"a": 1, "b": None}, None, {"a": 0, "b": "y"}],
    "list": [[1], [1, 2], None, []],
    "all null": pl.Series([None] * 4, dtype=pl.Int64),
}


def test_default_columns():
    table = ss.evaluate(FRAME, "y", "s", by="g")
    names = "g rows positives roc_auc average_precision threshold tp fp fn tn"
    assert table.columns == [*names.split(), "accuracy", "precision", "recall", "fpr", "value"]
    assert ss.evaluate(FRAME.clear(), "y", "s", by="g").schema == table.schema
    assert ss.evaluate(FRAME.clear(), "y", "s").row(0)[:4] == (0, 0, None, None)


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("evaluate", [ss.evaluate, contract.streamed(ss.evaluate)])
def test_any_key_type(kind, evaluate, every_size):
    frame = FRAME.with_columns(key=pl.Series(KEYS[kind]).gather(FRAME["g"]))
    expected = frame.group_by("key").agg(pl.len().cast(int).alias("rows"), ss.roc_auc("y", "s"))
    assert_frame_equal(
        evaluate(frame, "y", "s", by="key").select(expected.columns), expected.sort("key")
    )


def test_several_keys_models_and_cutoffs():
    by, cutoffs = [pl.col("g") // 2, (pl.col("t") > 4).alias("big")], [0.5, ss.MinCost(fn=3)]
    table = ss.evaluate(FRAME, "y", ["t", "s"], by=by, cutoff=cutoffs, metrics=["ks", "mcc"])
    assert table.columns[:7] == ["g", "big", "model", "cutoff", "rows", "positives", "ks"]
    assert table["model"].to_list() == ["t", "t", "s", "s"] * 4
    assert table["cutoff"].to_list() == ["0.5", "MinCost(fp=1.0, fn=3)"] * 8
    alone = ss.evaluate(FRAME, "y", "s", by=by, cutoff=cutoffs[1], metrics=["ks", "mcc"])
    assert_frame_equal(table[3::4].drop("model", "cutoff"), alone)


def test_pandas_and_arrow_tables():
    expected = ss.evaluate(FRAME, "y", "s", by="g")
    awkward = FRAME.to_pandas().assign(unused=[object()] * 80)
    for data in (awkward, FRAME.to_arrow(), FRAME.to_arrow().to_batches()[0], FRAME.lazy()):
        assert_frame_equal(ss.evaluate(data, "y", pl.col("s"), by="g"), expected)


def test_names_are_never_patterns():
    frame = FRAME.rename({"g": "^.*$", "s": "*"})
    for data in (frame, frame.lazy()):
        found = ss.evaluate(data, "y", "*", by="^.*$")
        assert found.rows() == ss.evaluate(FRAME, "y", "s", by="g").rows()


def test_dropped_rows_and_absent_groups():
    frame = pl.DataFrame(
        {
            "g": [1, 1, 1, 2, 3],
            "y": [0, 1, None, 1, 1],
            "s": [1, 2, 3, None, 1],
            "w": [1, 2, 1, 1, 0],
        }
    )
    table = ss.evaluate(frame, "y", "s", by="g", weight="w", missing="drop")
    assert table.select("g", "rows", "dropped", "roc_auc").rows() == [(1, 3, 1, 1), (2, 0, 1, None)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "shop"}, "no column 'shop'. The columns are: 'g', 'y', 's', 't'"),
        ({"by": ["g", "g"]}, "same name"),
        ({"by": pl.col("g").alias("rows")}, "'rows' has the name of a column of the result"),
        ({"by": FRAME["g"]}, "names or expressions"),
        ({"weight": FRAME["t"]}, "name or expression"),
        ({"metrics": ["auc"]}, "must be one of 'roc_auc'"),
        ({"metrics": ["mae", "ks"]}, "once for each"),
        ({"cutoff": []}, "empty list"),
        ({"memory_limit": "a lot"}, "4GiB"),
    ],
)
def test_mistakes(options, message):
    for data in (FRAME, FRAME.lazy()):
        with pytest.raises(ss.InputError, match=message):
            ss.evaluate(data, "y", "s", **options)


def test_mean_group_auc():
    with pytest.raises(ss.InputError, match="one column"):
        ss.mean_group_auc(FRAME, "y", ["s", "t"], by="g")
    frame = pl.DataFrame(
        {"g": [1, 1, 2, 2, 2, 2, 3], "y": [0, 1, 0, 1, 0, 1, 1], "s": [1, 2, 2, 1, 4, 3, 0]}
    )
    assert ss.mean_group_auc(frame, "y", "s", by="g") == ss.GroupMean(5 / 8, 2, 1)
    assert ss.mean_group_auc(frame, "y", "s", by="g", average="rows") == ss.GroupMean(1 / 2, 2, 1)


@pytest.mark.parametrize("score", ["s", "t"])
@pytest.mark.parametrize("kind", ["text", "date", "narrow", "categorical"])
@pytest.mark.parametrize("rule", [ss.MaxFBeta(), ss.Budget(rows=0), 0.7])
def test_applied_thresholds_reproduce_the_counts_after_csv(score, kind, rule):
    frame = FRAME.with_columns(key=pl.Series(KEYS[kind]).gather(FRAME["g"]))
    table = ss.evaluate(frame, "y", score, by="key", cutoff=rule)
    shipped = pl.read_csv(io.StringIO(table.write_csv()))
    flagged = ss.apply_thresholds(frame.lazy(), shipped, score, by="key").collect()
    assert_frame_equal(flagged.drop("flag"), frame)
    recounted = ss.evaluate(flagged, "y", "flag", by="key", cutoff=0.5)
    assert_frame_equal(recounted.select("key", "tp", "fp"), table.select("key", "tp", "fp"))


def test_no_threshold_or_no_score_is_never_a_silent_false():
    table = pl.DataFrame({"g": [1, 2], "threshold": [0.7, None]})
    rows = pl.DataFrame({"g": [1, 2, 3, 1], "s": np.float32([0.7, 0.9, 0.9, np.nan])})
    assert ss.apply_thresholds(rows, table, "s", by="g", missing="null")["flag"].to_list() == [
        True,
        None,
        None,
        None,
    ]
    assert ss.apply_thresholds(rows, 0.7, "s", missing="drop")["flag"].to_list() == [True] * 3
    with pytest.raises(ss.InputError, match="1 null or NaN"):
        ss.apply_thresholds(rows, table, "s", by="g")
    with pytest.raises(ss.InputError, match="one threshold for each group"):
        ss.apply_thresholds(rows, table, "s")


def test_text_keys_that_came_back_as_numbers_are_refused():
    rows = pl.DataFrame({"k": ["01", "1"], "s": 0.6})
    with pytest.raises(ss.InputError, match="Int64 in the thresholds and String in the data"):
        ss.apply_thresholds(rows, pl.read_csv(b"k,threshold\n01,0.5"), "s", by="k")


def test_pandas_keys_and_bystanders():
    days = pd.Series(pd.to_datetime([dt.date(2024, 1 + at % 2, 1) for at in range(80)]))
    halves = [uuid.UUID(int=at % 2) for at in range(80)]
    expected = ss.evaluate(FRAME, "y", "s", by=pl.int_range(80) % 2)["roc_auc"].to_list()
    sparse = pd.arrays.SparseArray([0, 1] * 40)
    for key in (
        days,
        days.dt.to_period("M"),
        halves,
        [np.nan, 1] * 40,
        sparse,
        pd.cut([0, 1] * 40, 2),
    ):
        table = ss.evaluate(FRAME.to_pandas().assign(k=key), "y", "s", by="k")
        assert pl.read_csv(table.write_csv().encode())["roc_auc"].to_list() == expected
    price = Decimal("12345678901234567.89")
    rows = pd.DataFrame({"s": [0.7], "price": [price], "tags": [["a"]], "other": [range(3)]})
    flagged = ss.apply_thresholds(rows, pl.DataFrame({"threshold": [0.5]}), "s")
    assert flagged.select("price", "tags", "flag").row(0) == (price, ["a"], True)
