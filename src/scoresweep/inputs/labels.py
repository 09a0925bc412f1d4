"""Telling positives from negatives."""

from __future__ import annotations

import numbers
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError, option
from scoresweep.inputs.audit import Audit, not_a_label
from scoresweep.inputs.coercion import is_polars
from scoresweep.inputs.column import TEXT, Column, to_numpy
from scoresweep.inputs.options import SHOWN_VALUES, described, is_data
from scoresweep.kernels.scans import flag_ones
from scoresweep.threads import thread_map

_USUAL_TYPES = {
    np.dtype(name).char for name in ("int8", "uint8", "int32", "int64", "float32", "float64")
}


def binary_labels(column: Column, pos_label: Any, audit: Audit, predicts: str = "") -> Array:
    """A byte for each row, not zero for a positive. Predictions name the labels' column."""
    if pos_label is not None:
        pos_label = comparable(column, pos_label)
    positive = 1 if pos_label is None else pos_label
    if column.dtype.kind == "b" and positive == 1:
        return column.block().view(np.uint8)
    rows = len(column)
    flags = np.zeros(rows, bool)

    def flag_block(block: slice) -> list[Any]:
        values = column.values[block] if column.dtype == TEXT else column.block(block)
        if pos_label is None and column.dtype.char in _USUAL_TYPES:
            ones, zeros = flag_ones(np.asarray(values), flags[block])
            if ones + zeros == len(values):
                return [0] * (zeros > 0) + [1] * (ones > 0)
        elif pos_label is not None or column.dtype != TEXT:
            flags[block] = equals(values, positive)
        count = np.count_nonzero(flags[block])
        found = [column.item(block.start + int(flags[block].argmax()))] if count else []
        if count < len(values):
            found.append(column.item(block.start + int(flags[block].argmin())))
            if count + np.count_nonzero(equals(values, found[-1])) < len(values):
                return distinct_values(Column(column.name, values, column.dtype))
        return found

    blocks = column.blocks(slice(0, rows), 8 * tuning.BLOCK_ROWS)
    for found in thread_map(flag_block, blocks, rows):
        audit.note_labels(column.name, pos_label, found, predicts)
    flags.setflags(write=False)
    return flags.view(np.uint8)


def ignored_rows(column: Column, ignore: Any) -> Array | None:
    """Where the label is `ignore`. A null is not, whatever stands in its place."""
    if ignore is None:
        return None
    ignore = comparable(column if column.nulls is None else _present(column), ignore, "ignore")
    if column.dtype != TEXT:
        in_one_go = isinstance(column.values, np.ndarray) and column.dtype.itemsize == 1
        found = equals(column.values, ignore) if in_one_go else column.mask(lambda b: b == ignore)
    else:
        none = not len(column) or (column.nulls is not None and column.nulls.all())
        found = np.zeros(len(column), bool) if none else equals(column.values, ignore)
    return found if column.nulls is None else found & ~column.nulls


def _present(column: Column) -> Column:
    """The first row that has a value, if any does."""
    assert column.nulls is not None
    return column.take(np.flatnonzero(~column.nulls)[:1])


def equals(values: Array | pl.Series, label: Any) -> Array:
    if isinstance(values, np.ndarray):
        return np.asarray(values == label)
    if isinstance(values.dtype, pl.Enum) and label not in values.dtype.categories:
        return np.zeros(len(values), bool)
    return to_numpy(values == (pl.Series([label]) if isinstance(label, bytes) else label))


def distinct_values(column: Column) -> list[Any]:
    """The first few, for a message."""
    values = column.series()
    if values.dtype in (pl.Categorical, pl.Enum):  # their `unique` would need Polars' threads
        values = values.cast(pl.String)
    return values.unique(maintain_order=True).head(SHOWN_VALUES + 1).to_list()


def comparable(column: Column, pos_label: Any, name: str = "pos_label") -> Any:
    """`pos_label` as a Python value of the labels' kind: "1" would silently never equal 1."""
    if isinstance(pos_label, np.generic):
        pos_label = pos_label.item()
    several = is_data(pos_label) or not isinstance(pos_label, Hashable)
    if several or is_polars(pos_label, "Expr") or pos_label != pos_label:
        raise InputError(f"{option(name)} must be one label, not {described(pos_label)}.")
    if not len(column):
        return pos_label
    if column.dtype == TEXT:
        if isinstance(pos_label, type(column.item(0))):
            return pos_label
    elif isinstance(pos_label, numbers.Real | Decimal):
        if column.dtype.kind == "f":
            return float(column.dtype.type(pos_label))
        return pos_label
    raise not_a_label(pos_label, column.name, distinct_values(column), name)
