"""Every kind of data gives the same answer, and bad data a clear error."""

import datetime as dt
import math
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import scoresweep as ss

Y, SCORE, WEIGHT = [0, 1, 0, 1, 1, 0, 0], [1, 2, 2, 5, 3, 4, 0], [1, 2, 1, 1, 3, 1, 2]


def read_only(values):
    array = np.array(values)
    array.setflags(write=False)
    return array


def unaligned(values):
    return np.frombuffer(b"x" + np.array(values, np.float64).tobytes(), np.float64, offset=1)


CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "read-only": read_only,
    "unaligned": unaligned,
    "strided": lambda v: np.repeat(np.array(v, float), 2)[::2],
    "reversed": lambda v: np.array(v[::-1])[::-1],
    "big-endian": lambda v: np.array(v, ">f8"),
    "big-endian integers": lambda v: np.array(v, ">u2"),
    "float16": lambda v: np.array(v, np.float16),
    "long double": lambda v: np.array(v, np.longdouble),
    "column vector": lambda v: np.array(v)[:, None],
    "masked": np.ma.array,
    "objects": lambda v: np.array(v, object),
    "decimals": lambda v: [Decimal(x) for x in v],
    "polars": pl.Series,
    "polars chunks": lambda v: pl.concat([pl.Series(v[:3]), pl.Series(v[3:])], rechunk=False),
    "polars decimal": lambda v: pl.Series(v).cast(pl.Decimal(38, 18)),
    "polars int128": lambda v: pl.Series(v, dtype=pl.Int128),
    "pandas": lambda v: pd.Series(v, index=range(len(v), 0, -1)),
    "pandas nullable": lambda v: pd.Series(v, dtype="Int32"),
    "pandas arrow": lambda v: pd.Series(v, dtype="float64[pyarrow]"),
    "pandas category": lambda v: pd.Series(v, dtype="category"),
    "pandas index": pd.Index,
    "arrow": pa.array,
    "arrow chunks": lambda v: pa.chunked_array([v[:2], v[2:]]),
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode(),
}
WITH_A_GAP = {
    "list": list,
    "NaN": lambda v: np.array(v, float),
    "masked": lambda v: np.ma.array([x or 0 for x in v], mask=[x is None for x in v]),
    "objects": lambda v: np.array([pd.NA if x is None else x for x in v], object),
    "polars": pl.Series,
    "pandas": lambda v: pd.Series(v, dtype="Int64"),
    "arrow": pa.array,
}
TEXT = {
    "list": list,
    "numpy": np.array,
    "objects": lambda v: np.array(v, object),
    "numpy strings": lambda v: np.array(v, np.dtypes.StringDType()),
    "polars": pl.Series,
    "categorical": lambda v: pl.Series(v, dtype=pl.Categorical),
    "enum": lambda v: pl.Series(v, dtype=pl.Enum(["other", "ok", "fraud"])),
    "pandas": pd.Series,
    "pandas category": lambda v: pd.Series(v, dtype="category"),
    "arrow": pa.array,
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_containers(kind, every_size):
    y, score, weight = map(CONTAINERS[kind], (Y, SCORE, WEIGHT))
    assert ss.roc_auc(y, score) == pytest.approx(19 / 24)
    best, given = ss.best_fbeta(y, score, weight=weight), ss.confusion(y, score, threshold=3)
    assert (np.float16(best.threshold), best.tp, best.fp, best.fn, best.tn) == (2, 6, 2, 0, 3)
    assert (np.float16(given.threshold), given.tp, given.fp, given.fn, given.tn) == (3, 2, 1, 1, 3)
    assert ss.mae(y, score, weight=weight) == pytest.approx(19 / 11)


def test_memory_mapped_input_is_left_as_it_was(tmp_path, every_size):
    np.save(tmp_path / "scores.npy", np.array(SCORE, float))
    for mode in ("r", "r+"):
        score = np.load(tmp_path / "scores.npy", mmap_mode=mode)
        assert ss.roc_auc(Y, score) == pytest.approx(19 / 24)
        assert (score.tolist(), score.flags.writeable) == (SCORE, mode == "r+")


@pytest.mark.parametrize("kind", WITH_A_GAP)
@pytest.mark.parametrize("role", ["label", "score", "weight"])
def test_missing_values(kind, role, every_size):
    columns = {"label": [*Y, 1], "score": [*SCORE, 9], "weight": [*WEIGHT, 5]}
    columns[role] = WITH_A_GAP[kind]([*columns[role][:-1], None])
    y, score, weight = columns.values()
    with pytest.raises(
        ss.InputError, match=f'{role} has 1 null or NaN value, the first at row 7.*missing="drop"'
    ):
        ss.roc_auc(y, score, weight=weight)
    assert ss.best_fbeta(y, score, weight=weight, missing="drop") == ss.Cutoff(2, 6, 2, 0, 3)


@pytest.mark.parametrize("kind", TEXT)
def test_text_labels(kind, every_size):
    y = TEXT[kind](["fraud" if label else "ok" for label in Y])
    assert ss.roc_auc(y, SCORE, pos_label="fraud") == pytest.approx(19 / 24)
    assert ss.roc_auc(y, SCORE, pos_label="ok") == pytest.approx(5 / 24)
    assert ss.confusion(y, y, pos_label="fraud").accuracy == 1
    for pos_label in ("Fraud", 1):
        with pytest.raises(ss.InputError, match="is not in the label"):
            ss.roc_auc(y, SCORE, pos_label=pos_label)
    with pytest.raises(ss.InputError, match="'fraud', 'ok', 'other'"):
        ss.roc_auc(TEXT[kind](["ok", "fraud", "other"]), [1, 2, 3], pos_label="fraud")


def test_missing_text_is_not_a_class():
    for y in (["a", None, "b"], ["a", math.nan, "b"], pd.Series(["a", None, "b"])):
        assert ss.roc_auc(y, [3, 2, 1], pos_label="a", missing="drop") == 1


def test_predicted_labels_follow_pos_label():
    assert ss.confusion([1, 2, 2], [1, 1, 2], pos_label=2) == ss.Cutoff(1, 1, 0, 1, 1)
    assert ss.confusion([0, 1, 1], [0, 0, 1], pos_label=0) == ss.Cutoff(1, 1, 1, 0, 1)
    assert ss.confusion([-1, 1, 1], [-1, -1, 1]) == ss.Cutoff(1, 1, 0, 1, 1)
    assert ss.confusion([1, 2, 2], [0.1, 0.2, 0.9], pos_label=2) == ss.Cutoff(0.5, 1, 0, 1, 1)
    assert ss.confusion([1, 2, 2], [0, 0, 1], pos_label=2) == ss.Cutoff(1, 1, 0, 1, 1)
    assert ss.confusion([1, 2, 2], [1, 1, 2], pos_label=2, threshold=0.5).fp == 1
    with pytest.raises(ss.InputError, match="more than two values"):
        ss.confusion(["a", "b"], ["a", "B"], pos_label="a")


def test_large_integers_are_not_rounded():
    for score in ([2**53, 2**53 + 1], [2**64 - 2, 2**64 - 1], pl.Series([2**60, 2**60 + 1])):
        assert ss.best_fbeta([0, 1], score) == ss.Cutoff(score[1], 1, 0, 0, 1)
    assert ss.roc_auc([0, 1, 0], pl.Series([2**60, 2**60 + 1, None]), missing="drop") == 1


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (np.zeros((2, 2, 2)), "one dimension"),
        ([[1, 2], [3]], "unequal length"),
        (0.5, "must be an array"),
        (None, "must be an array"),
        ("score", "names or expressions for every one"),
        ({1, 2}, "must be an array"),
        (iter([1, 2]), "must be an array"),
        ([1j, 2j], "real numbers"),
        ([1, "2"], "int, str"),
        ([object(), object()], "type object"),
        (np.array([1, 2], "M8[s]"), "must hold numbers"),
        ([dt.date(2024, 1, 1)] * 2, "must hold numbers"),
        ([Decimal("0.1"), Decimal("0.1000000000000000000001")], "tell apart"),
        (pl.Series([Decimal("0.1"), Decimal("0.1000000000000000000001")]), "tell apart"),
        ([2**53 + 1, 2.0**53], "tell apart"),
    ],
)
def test_unusable_scores(score, message):
    with pytest.raises(ss.InputError, match=message):
        ss.ks([0, 1], score)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ss.roc_auc(Y, SCORE, missing="ignore"),
        lambda: ss.roc_auc(Y, SCORE, max_fpr=0),
        lambda: ss.roc_auc(Y, SCORE, pos_label=[1]),
        lambda: ss.roc_auc(Y, SCORE, weight=[1e300] * 7),
        lambda: ss.roc_auc("y", SCORE),
        lambda: ss.roc_curve(Y, SCORE, max_points=1),
        lambda: ss.best_fbeta(Y, SCORE, beta=-1),
        lambda: ss.confusion(Y, SCORE, threshold=math.nan),
        lambda: ss.best_cutoff(Y, SCORE, "f1"),
        lambda: ss.best_cutoff(Y, SCORE, ss.AtPrevalence),
        lambda: ss.Budget(),
        lambda: ss.Budget(share=2),
        lambda: ss.MinCost(fp=-1),
        lambda: ss.Maximize("auc"),
        lambda: ss.Maximize("recall", at_least={"precison": 0.9}),
        lambda: ss.lift_table(Y, SCORE, bins=10**9),
        lambda: ss.brier(Y, SCORE),
        lambda: ss.mse([1, math.inf], [1, 2]),
        lambda: ss.roc_auc_ci(Y, SCORE, level=95),
        lambda: ss.bootstrap(Y, SCORE, "brier"),
        lambda: ss.set_threads(0),
    ],
)
def test_unusable_options(call):
    with pytest.raises(ss.InputError):
        call()


@pytest.mark.parametrize("y", [[], [1, 1], [0, 0]])
@pytest.mark.parametrize(
    "name", ["roc_auc", "average_precision", "pr_auc", "ks", "gini", "best_fbeta"]
)
def test_undefined_is_nan_with_one_warning_at_the_callers_line(name, y):
    with pytest.warns(ss.UndefinedMetricWarning) as caught:
        found = getattr(ss, name)(np.array(y), np.arange(len(y), dtype=float))
    assert math.isnan(getattr(found, "f1", found))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("layout", ["plain", "strided", "chunked"])
@pytest.mark.parametrize("share", [0.005, 0.1, 0.5, 0.99])
def test_the_score_column_is_not_copied(layout, share):
    rng, rows = np.random.default_rng(0), 6_000_000
    y, score = rng.random(rows) < share, rng.random((rows, 1 + (layout == "strided")))[:, 0]
    if layout == "chunked":
        score = pl.concat(map(pl.Series, np.array_split(score, 7)), rechunk=False)
    ss.set_threads(1)
    ss.best_fbeta(y, score)  # compiling allocates too
    tracemalloc.start()
    try:
        ss.best_fbeta(y, score)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * 8 * rows
    finally:
        tracemalloc.stop()
        ss.set_threads(None)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", ">f8"])
def test_metrics_that_need_no_order_still_find_bad_numbers(dtype, every_size):
    y, score = np.arange(40) % 2, np.linspace(0, 1, 40).astype(dtype)
    score[37] = np.nan
    frame = pl.DataFrame({"y": y, "s": score.astype(np.float32)})
    for call in (ss.confusion, ss.mae, ss.rmse, ss.r2, ss.brier, ss.log_loss, ss.calibration_error):
        with pytest.raises(ss.InputError, match="1 null or NaN value, the first at row 37"):
            call(y, score)
        with pytest.raises(ss.InputError, match="row 37"):
            frame.select(call("y", "s"))
    with pytest.raises(ss.InputError, match="row 37"):
        ss.evaluate(frame, "y", "s", metrics=[], cutoff=0.5)
    with pytest.raises(ss.InputError, match="target has infinite"):
        ss.r2(np.nan_to_num(score, nan=np.inf), y)
