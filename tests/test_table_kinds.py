"""Dicts of arrays, wrapped frames, and Arrow columns in types that Polars lacks."""

from decimal import Decimal

import duckdb
import narwhals
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from polars.testing import assert_frame_equal

import scoresweep as ss
from scoresweep.backends import is_table
from scoresweep.backends.streams import scan_stream

COLUMNS = {"y": [0, 1, 0, 1], "s": [0.1, 0.4, 0.5, 0.8]}
EXPECTED = ss.evaluate(pl.DataFrame(COLUMNS), "y", "s")
DECIMALS = [Decimal(str(score)) for score in COLUMNS["s"]]
ARROW = {"table": lambda t: t, "dataset": pyarrow.dataset.dataset, "reader": pa.Table.to_reader}
UNREADABLE = {
    "union": pa.UnionArray.from_sparse(pa.array([0] * 4, pa.int8()), [pa.array(range(4))]),
    "interval": pa.array([(1, 2, 3)] * 4, pa.month_day_nano_interval()),
    "wide decimal": pa.array(DECIMALS, pa.decimal256(76, 38)),
    "run ends": pa.RunEndEncodedArray.from_arrays([2, 4], [1.0, 2.0]),
    "Latin-1": pa.array(["Köln".encode("latin-1")] * 4).view(pa.string()),
}


@pytest.mark.parametrize("column", [list, tuple, np.array, pl.Series, pd.Series, pa.array])
def test_a_dict_of_any_columns(column):
    data = {name: column(values) for name, values in COLUMNS.items()}
    data |= {"images": np.zeros((9, 2, 2)), "run": "unused"}
    assert_frame_equal(ss.evaluate(data, "y", "s"), EXPECTED)


def test_a_dict_keeps_masks_and_matrices():
    masked = {**COLUMNS, "s": np.ma.array(COLUMNS["s"], mask=[0, 0, 1, 0])}
    assert ss.evaluate(masked, "y", "s", missing="drop")["roc_auc"].item() == 1
    for matrix in (np.eye(3), [[1, 0, 0], [0, 0.9, 0.1], [0, 0.8, 0.9]]):
        found = ss.evaluate(
            {"y": [0, 1, 2], "p": matrix}, "y", "p", labels=[0, 1, 2], metrics="accuracy"
        )
        assert found["accuracy"].item() == 1
    assert ss.worst_errors(COLUMNS, "y", "s", threshold=0.45)["s"].sort().to_list() == [0.4, 0.5]


def test_faults_in_a_dict_name_the_column():
    with pytest.raises(ss.InputError, match="'y' has 4 rows, but 's' has 1"):
        ss.evaluate({**COLUMNS, "s": [0.5]}, "y", "s")
    with pytest.raises(ss.InputError, match="column 's' must be an array"):
        ss.evaluate({**COLUMNS, "s": 0.5}, "y", "s")
    with pytest.raises(ss.InputError, match="order"):
        ss.evaluate({"y": pd.Series([0, 1]), "s": pd.Series([1, 2], index=[1, 0])}, "y", "s")


def test_a_dict_of_bands_is_no_table():
    assert not is_table({"a": 0.5, "b": np.float32(0.2), "c": EXPECTED, "d": EXPECTED.to_pandas()})


@pytest.mark.parametrize("table", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_a_narwhals_frame(table):
    assert_frame_equal(ss.evaluate(narwhals.from_native(table(COLUMNS)), "y", "s"), EXPECTED)


@pytest.mark.parametrize("source", ARROW)
def test_unused_arrow_columns_may_have_any_type(source):
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros((4, 2, 2)))
    table = pa.table({**COLUMNS, **UNREADABLE, "tensor": tensor})
    assert_frame_equal(ss.evaluate(ARROW[source](table), "y", "s"), EXPECTED)


@pytest.mark.parametrize("source", ARROW)
@pytest.mark.parametrize("name", UNREADABLE)
def test_a_column_that_polars_cannot_hold_is_named(source, name):
    with pytest.raises(ss.InputError, match=f"column {name!r}"):
        ss.evaluate(ARROW[source](pa.table({**COLUMNS, **UNREADABLE})), "y", "s", by=name)


def test_a_decimal256_score():
    scores = pa.array(DECIMALS, pa.decimal256(20, 5))
    table = pa.table({"y": COLUMNS["y"], "s": scores})
    for source in (*ARROW.values(), lambda t: t.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_frame_equal(ss.evaluate(source(table), "y", "s"), EXPECTED)
    assert ss.sweep(COLUMNS["y"], scores).roc_auc() == 0.75


def test_a_duckdb_interval():
    relation = duckdb.from_arrow(pa.table(COLUMNS)).project("*, INTERVAL 1 DAY AS wait")
    assert_frame_equal(ss.evaluate(relation, "y", "s"), EXPECTED)
    with pytest.raises(ss.InputError, match="column 'wait' has the type"):
        ss.apply_thresholds(relation, 0.5, "s")


def test_a_duckdb_connection_is_free_after_an_error():
    connection = duckdb.connect()
    relation = connection.sql("SELECT i % 3 AS y, i AS s FROM range(20000000) t(i)")
    with pytest.raises(ss.InputError, match="more than two values") as kept:
        ss.evaluate(relation, "y", "s", memory_limit=1)
    assert kept.traceback  # still alive, as in a notebook
    assert connection.sql("SELECT 1").fetchall() == [(1,)]


def test_large_arrow_batches_reach_polars_in_small_chunks(monkeypatch):
    """Polars reads ahead by a number of chunks, whatever their size."""
    sources = []
    monkeypatch.setattr(
        "polars.io.plugins.register_io_source", lambda read, **_: sources.append(read)
    )
    scan_stream(pa.table({"s": np.zeros(2_000_000)}).to_reader(), ["s"])
    sizes = [chunk.estimated_size() for chunk in sources[0](None, None, None, None)]
    assert sum(sizes) == 16_000_000
    assert max(sizes) < 5_000_000


def test_flags_of_a_relation_can_be_queried_on_its_connection():
    connection = duckdb.connect()
    relation = connection.sql("SELECT i % 2 AS y, i AS s FROM range(1000) t(i)")
    connection.register("flagged", ss.apply_thresholds(relation, 900, "s"))
    assert connection.sql("SELECT count(*) FROM flagged WHERE flag").fetchall() == [(100,)]
    connection.register("kept", ss.downsample(relation, "y", keep=1.0))
    assert connection.sql("SELECT count(*) FROM kept").fetchall() == [(1000,)]


def test_a_dict_serves_as_reference_thresholds_and_rows_to_draw():
    frame = pl.DataFrame(COLUMNS)
    assert_frame_equal(ss.drift(COLUMNS, "s", COLUMNS), ss.drift(frame, "s", frame))
    thresholds = {"y": [0, 1], "threshold": [0.3, 0.9]}
    flagged = ss.apply_thresholds(COLUMNS, thresholds, "s", by="y")
    assert flagged["flag"].to_list() == [False, False, True, False]
    drawn, expected = (ss.plot.roc(data, "y", "s").to_dict() for data in (COLUMNS, frame))
    assert drawn["datasets"] == expected["datasets"]
