"""Numbering distinct values in their order: the one way to codes of classes and of groups."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.coercion import as_column, without_flags
from scoresweep.inputs.column import Column, to_numpy
from scoresweep.kernels.counting import number_by_hashing, number_by_offset
from scoresweep.threads import slices, thread_map

_FEW = 1024  # distinct values whose table stays in cache


class Numbering(NamedTuple):
    examples: Array  # a row of each distinct value, in the order of the values
    codes: Array  # int32: each row's place among them


def number_array(values: Array) -> Numbering:
    """Of numbers other than NaN, text of a fixed width, or objects that can be sorted."""
    if not len(values):
        return Numbering(np.empty(0, np.int64), np.empty(0, np.int32))
    if values.dtype == object:
        items = values.tolist()
        place = {value: at for at, value in enumerate(sorted(set(items)))}
        return number_array(np.fromiter(map(place.__getitem__, items), np.int64, len(items)))
    low, span = 0, math.inf
    if values.dtype.kind in "biu" and np.can_cast(values.dtype, np.int64):
        low, high = as_column(values, "key").extent()
        span = high - low + 1
    room, widest = _FEW, 64 * _FEW  # a wider table is worth filling only for many values
    while span > widest:
        if (found := _by_hashing(values, room)) is not None:
            return found
        room, widest = min(32 * room, len(values)), min(2 * len(values), 2**30)
    return _by_offset(values, int(low), int(span))


def _by_offset(values: Array, low: int, span: int) -> Numbering:
    """Whole numbers in a narrow span, as ids, dates and categories often are, index a table."""
    column = Column("key", values, np.result_type(values.dtype, np.int32))
    examples, codes = np.full(span, -1), np.empty(len(values), np.int32)
    for rows in slices(0, len(values), tuning.BLOCK_ROWS):
        number_by_offset(column.block(rows), low, rows.start, examples, codes[rows])
    return _renumbered(examples, codes, (examples >= 0).nonzero()[0])


def _by_hashing(values: Array, room: int) -> Numbering | None:
    """None if there are more distinct values than `room`."""
    bits = np.ascontiguousarray(values + 0.0 if values.dtype.kind == "f" else values)  # no -0.0
    words = bits.view(np.uint8 if bits.itemsize % 4 else np.uint32).reshape(len(values), -1)
    words.setflags(write=False)
    table, examples = np.full(2 << room.bit_length(), -1, np.int32), np.empty(room, np.int64)
    codes = np.empty(len(values), np.int32)
    if (count := number_by_hashing(words, table, examples, codes)) < 0:
        return None
    return _renumbered(examples[:count], codes, values[examples[:count]].argsort())


def _renumbered(examples: Array, codes: Array, order: Array) -> Numbering:
    """With the code `order[i]` as `i`."""
    if np.array_equal(order, np.arange(len(examples))):
        return Numbering(examples, codes)
    numbers = np.empty(len(examples), np.int32)
    numbers[order] = np.arange(len(order))
    return Numbering(examples[order], numbers.take(codes))


def by_position(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Named by their places, since Polars could take users' names for patterns."""
    return pl.DataFrame({str(at): column for at, column in enumerate(columns)})


def number_rows(frame: pl.DataFrame) -> Numbering:
    """Of whole rows, with columns of any type, in Polars' order with nulls first."""
    keys = by_position(map(without_flags, frame))
    if keys.width == 1 and (whole := _as_integers(key := keys.to_series())) is not None:
        examples, codes = number_array(whole)
        if key.dtype != pl.Categorical:
            return Numbering(examples, codes)
        texts = key.gather(examples).to_list()  # categories sort as their text
        order = sorted(range(len(texts)), key=lambda at: (texts[at] is not None, texts[at]))
        return _renumbered(examples, codes, np.array(order, np.int64))
    require_polars_threads()
    grouped = keys.with_row_index("rows").lazy().group_by(keys.columns).agg("rows")
    members = grouped.sort(keys.columns).collect(engine="in-memory").get_column("rows")
    codes = np.empty(keys.height, np.int32)
    numbers = np.repeat(np.arange(len(members), dtype=np.int32), members.list.len().to_numpy())
    codes[members.explode(empty_as_null=False, keep_nulls=False).to_numpy()] = numbers
    return Numbering(members.list.first().to_numpy(), codes)


def _as_integers(key: pl.Series) -> Array | None:
    """Integers that are equal where the keys are, if those are cheap to find."""
    whole = _as_places(key) if key.dtype == pl.String else key.to_physical()
    if not whole.dtype.is_integer() or whole.dtype in (pl.Int128, pl.UInt128):
        return None
    if not whole.null_count():
        return whole.to_numpy()
    require_polars_threads()
    values = whole.fill_null(0).to_numpy()
    if values.dtype == np.uint64 or (low := int(values.min())) == -(2**63):
        return None
    return np.where(to_numpy(whole.is_null()), np.int64(low - 1), values)


def _as_places(texts: pl.Series) -> pl.Series:
    """Each text's place among the distinct ones, if those are few; otherwise the texts."""
    if not len(texts) or texts.head(4 * _FEW).n_unique() > _FEW:
        return texts
    blocks = [texts[rows] for rows in slices(0, len(texts), 8 * tuning.BLOCK_ROWS)]
    found = thread_map(pl.Series.unique, blocks, len(texts))
    if max(map(len, found)) > 4 * _FEW:
        return texts
    places = pl.Enum(sorted({text for each in found for text in each} - {None}))
    parts = thread_map(lambda block: block.cast(places).to_physical(), blocks, len(texts))
    return reduce(pl.Series.append, parts)
