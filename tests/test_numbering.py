"""Rows get the numbers that sorting their keys in Python gives, whatever the keys' layout."""

import datetime as dt
import gc
import itertools
import struct
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import scoresweep as ss
from scoresweep import tuning
from scoresweep.backends import disk, keybook
from scoresweep.inputs.arrow import chunks_of
from scoresweep.inputs.arrow_views import with_views
from scoresweep.inputs.groups import key_columns
from scoresweep.inputs.numbering import number_array, number_rows
from scoresweep.kernels import numbering as kernels
from sizes import sized

DAY = dt.datetime(2025, 1, 1)
LONG = "a merchant category with a name of more than thirty-two bytes"
TEXTS = ["", "\0", "a", "a\0", "é", "z", "twelve bytes", "twelve bytes\0", "😀", "\uffff", LONG]
TEXTS += [LONG[:size] for size in (13, 16, 31, 32, 33)]
TEXTS += [LONG[:at] + "!" + LONG[at + 1 :] for at in (4, 8, 24, 31, 32, len(LONG) - 1)]
POOLS = [
    pl.Series(TEXTS),
    pl.Series(TEXTS[:7]),
    pl.Series([b"\xff" * size for size in (0, 1, 12, 13, 40)] + [b"\0" * 13]),
    pl.Series(TEXTS[::-1], dtype=pl.Categorical),
    pl.Series([True, False]),
    pl.Series([-128, 0, 127], dtype=pl.Int8),
    pl.Series([3, 1, 2], dtype=pl.UInt16),
    pl.Series([0, 2**32 - 1], dtype=pl.UInt32),
    pl.Series([-(2**63), 0, 2**63 - 1]),
    pl.Series([2**63 - 1, 2**63 - 2]),
    pl.Series([0, 2**63, 2**64 - 1], dtype=pl.UInt64),
    pl.Series([-(2**100), 1, 2**64 + 1], dtype=pl.Int128),
    pl.Series([0.0, -0.0, -1.5, float("inf")]),
    pl.Series([Decimal("1.10"), Decimal("-2.00")]),
    pl.Series([DAY.date() + dt.timedelta(days) for days in (2, 0, 1)]),
    pl.Series([DAY + dt.timedelta(days) for days in (2, 0, 1)]),
    pl.Series([[2], [1, 3], [1]]),
]


def check(rows, found):
    distinct = sorted(set(rows), key=lambda row: [(v is not None, v) for v in row])
    place = {row: at for at, row in enumerate(distinct)}
    assert found.codes.tolist() == [place[row] for row in rows]
    assert [rows[at] for at in found.examples] == distinct


def check_frame(frame):
    rows = [tuple(tuple(v) if isinstance(v, list) else v for v in row) for row in frame.rows()]
    check(rows, number_rows(frame))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, len(POOLS) - 1), min_size=1, max_size=4), st.integers(0, 2**32))
def test_keys_of_any_type_with_nulls_chunks_and_slices(kinds, seed):
    generator = np.random.default_rng(seed)
    size = int(generator.integers(1, 60))

    def column(pool):
        values = pool.gather(generator.integers(len(pool), size=size + 11))
        if generator.random() < 0.5:  # which leaves the values beneath the nulls
            kept = pl.Series(generator.random(len(values)) < 0.7)
            values = pl.select(pl.when(kept).then(values)).to_series()
        edges = sorted([0, *generator.integers(len(values), size=2).tolist(), len(values)])
        parts = [values[start:stop] for start, stop in itertools.pairwise(edges)]
        return pl.concat(parts, rechunk=False).slice(int(generator.integers(12)), size)

    frame = pl.DataFrame({str(at): column(POOLS[kind]) for at, kind in enumerate(kinds)})
    for sizes in ("default", "tiny"):
        with sized(sizes):
            check_frame(frame)


@pytest.mark.parametrize("distinct", [7, 3000, 100_000])
@pytest.mark.parametrize("prefix", ["", LONG])
def test_tables_grow_or_give_way_to_a_sort(distinct, prefix):
    """Each chunk has buffers of its own, and starts within a byte of its nulls."""
    generator = np.random.default_rng(0)
    ids = generator.integers(distinct, size=(3, 9000))
    texts = [pl.Series([f"{prefix}{n}" if n % 5 else None for n in own])[3:] for own in ids]
    text = pl.concat(texts, rechunk=False)
    wide = generator.integers(distinct, size=len(text)) * 10**12
    check_frame(pl.DataFrame({"text": text, "wide": wide}))


@pytest.mark.parametrize("dtype", ["U1", "U3", "U4", "U5", "U70", "S3", "S13", "S17"])
def test_arrays_of_fixed_width_text(dtype):
    values = np.random.default_rng(0).choice([t for t in TEXTS if t.isascii()], 600).astype(dtype)
    for sizes in ("default", "tiny"):
        with sized(sizes):
            check([(text,) for text in values[::2].tolist()], number_array(values[::2]))


def test_long_texts_with_one_hash_stay_apart():
    """The first word cancels the hash's constant, so the last is multiplied by zero."""
    texts = [struct.pack("<2Q", kernels._ODD, row % 3) for row in range(400)]
    check_frame(pl.DataFrame({"key": texts}))


def test_chunks_that_point_to_their_own_few_texts():
    """The same views stand for other texts in each chunk."""
    at = np.arange(9000) % 3
    parts = [pl.Series([f"{LONG}{n}", "short", None]).gather(at) for n in (2, 1, 2)]
    parts.insert(2, pl.Series([f"{LONG}{n}" for n in at]))
    check_frame(pl.concat(parts, rechunk=False).to_frame())


def views(rows, validity=None):
    content = [validity, b"".join(struct.pack("<i4sii", *row) for row in rows), b"x" * 2000]
    buffers = [None if own is None else pa.py_buffer(own) for own in content]
    return pl.Series(pa.Array.from_buffers(pa.string_view(), len(rows), buffers))


def test_what_lies_beneath_a_null_is_never_followed():
    keys = views([(20, b"xxxx", 0, 0), (99, b"", 7, 2**30)] * 200, b"\x55" * 50)
    assert number_rows(keys.to_frame()).codes.tolist() == [1, 0] * 200


@pytest.mark.parametrize("view", [(2001, 0, 0), (13, 0, 1988), (13, 1, 0), (13, 0, -1)])
def test_text_outside_its_buffer_is_refused(view):
    size, buffer, start = view
    keys = views([(20, b"xxxx", 0, 0)] * 400 + [(size, b"xxxx", buffer, start)])
    with pytest.raises(ss.InputError, match="outside its own memory"):
        number_rows(keys.to_frame())


def test_a_chunk_keeps_its_memory_and_then_frees_it():
    before = pa.total_allocated_bytes()
    [chunk] = chunks_of(pl.Series(pa.array(range(1000))))
    gc.collect()
    assert pa.total_allocated_bytes() > before
    assert chunk.values.ravel().tolist() == list(range(1000))
    del chunk
    assert pa.total_allocated_bytes() <= before


def test_nans_are_one_group_and_come_last():
    nans = np.array([0x7FF8 << 48, 0xFFF8 << 48 | 1], np.uint64).view(float)
    keys = pl.DataFrame({"key": np.tile([*nans, np.inf], 200)})
    assert number_rows(keys).codes.tolist() == [1, 1, 0] * 200


def test_an_enum_keeps_its_own_order():
    keys = pl.Series(["low", "high", None] * 200, dtype=pl.Enum(["low", "unused", "high"]))
    assert number_rows(keys.to_frame()).codes.tolist() == [1, 2, 0] * 200
    assert number_rows(keys.drop_nulls().to_frame()).codes.tolist() == [0, 1] * 200


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
@pytest.mark.parametrize("last", range(14))
def test_arrow_text_becomes_views(kind, last):
    """The last text ends with its buffer, so no whole word can be read there."""
    texts = [*TEXTS, None, *TEXTS[::-1], LONG[:last]]
    column = pa.chunked_array([pa.array(texts, kind)[last:], [], ["", None], ["a", "bc"]], kind)
    with sized("tiny"):
        views = with_views(column)
    views.validate(full=True)
    assert views.type == pa.string_view()
    assert pl.Series(views).to_list() == column.to_pylist()


@pytest.mark.parametrize("convert", [pa.table, pa.record_batch])
def test_long_arrow_text_is_still_checked(convert):
    def keys(text, offsets=(0, 1, 2, 4)):
        buffers = [None, pa.py_buffer(np.array(offsets, np.int32)), pa.py_buffer(text)]
        key = pa.Array.from_buffers(pa.string(), 3, buffers)
        with sized("tiny"):
            rows = convert({"g": key, "y": [0, 1, 1], "s": [1, 2, 3]})
            return ss.evaluate(rows, "y", "s", by="g")["g"].to_list()

    assert keys(b"baab") == ["a", "ab", "b"]
    assert keys("baé".encode()) == ["a", "b", "é"]
    with pytest.raises(ss.InputError, match="not UTF-8"):
        keys("aéb".encode())
    with pytest.raises(ss.InputError, match="outside its own memory"):
        keys(b"baab", (0, 9, 2, 4))


@pytest.mark.parametrize("kind", ["str", "string[python]", "category", object])
@pytest.mark.parametrize("values", [["b", None, LONG, "a"], [2, 1], [DAY, None]])
def test_long_pandas_keys_are_read_as_short_ones_are(kind, values):
    column = pd.Series(np.repeat(np.array(values * 3, object), 3)).astype(kind)[1:]
    expected = key_columns(column, "key")
    with sized("tiny"):
        assert_frame_equal(key_columns(column, "key"), expected)


@pytest.mark.parametrize("limit", [1, "8kB", "40kB", "1GB"])
@pytest.mark.parametrize("distinct_from", [0, 120, 600])
@pytest.mark.parametrize("totals", [None, "rollup"])
def test_a_stream_whose_keys_stop_repeating(limit, distinct_from, totals, monkeypatch):
    generator, at = np.random.default_rng(0), np.arange(600)
    keys = [f"{LONG}{n if n >= distinct_from else n // 50}" if n % 97 else None for n in at]
    rows = pl.DataFrame({"g": keys, "y": at % 3 == 0, "s": generator.random(600)})
    expected = ss.evaluate(rows, "y", "s", by="g", totals=totals)
    monkeypatch.setattr(keybook, "_MOST_BYTES", 10_000)
    monkeypatch.setattr(keybook, "_REPEATS", 2)
    monkeypatch.setattr(tuning, "LEAST_BATCH_ROWS", 50)
    found = ss.evaluate(rows.lazy(), "y", "s", by="g", totals=totals, memory_limit=limit)
    assert_frame_equal(found, expected, rel_tol=1e-12)


def test_waiting_rows_do_not_hold_their_text(monkeypatch):
    monkeypatch.delattr(disk, "PartBuffer")
    at = np.arange(200_000)
    rows = pl.DataFrame({"g": pl.Series(TEXTS).gather(at % 9), "y": at % 2, "s": at % 1000})
    rows = rows.with_columns(h="g", i="g")
    found = ss.evaluate(rows.lazy(), "y", "s", by=["g", "h", "i"], memory_limit="20MB")
    assert_frame_equal(found, ss.evaluate(rows, "y", "s", by=["g", "h", "i"]))
