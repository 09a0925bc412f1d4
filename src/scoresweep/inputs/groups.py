"""Numbering the groups of some key columns, in the order of their keys."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import numpy as np

from scoresweep.aliases import pl
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column, is_pandas, is_polars, pandas_series
from scoresweep.inputs.rows import Groups
from scoresweep.kernels.partition import note_rows

GROUP = "__scoresweep_group"
MAX_GROUPS = 2**29  # four confusion cells for each must fit a 32-bit code
_RANKED_ROWS = 4096
_NARROW_INTEGERS = {"Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32"}


def number_groups(keys: pl.DataFrame) -> tuple[pl.DataFrame, Groups]:
    """The distinct keys, sorted with nulls first, and each row's place among them."""
    if not keys.width:
        return keys, Groups()
    found = _number_directly(keys.to_series()) if keys.width == 1 else None
    distinct, codes = found or _number_by_hashing(keys)
    if distinct.height > MAX_GROUPS:
        raise InputError(f"There are over {MAX_GROUPS:,} groups. Group by fewer or coarser keys.")
    return distinct, Groups(codes, distinct.height)


def _number_directly(key: pl.Series) -> tuple[pl.DataFrame, Any] | None:
    """Whole numbers in a narrow span, as ids, dates and categories often are, index a table."""
    dtype, nulls = key.dtype, key.null_count()
    # For a few rows, ranks cost less than a query.
    ranked = dtype == pl.String and len(key) <= _RANKED_ROWS
    whole = key.rank("dense") if ranked else key.to_physical()
    if len(key) == nulls or type(whole.dtype).__name__ not in _NARROW_INTEGERS:
        return None
    low, high = cast("tuple[int, int]", (whole.min(), whole.max()))
    if high - low > min(2 * len(key) + 65_536, 2**30):
        return None
    span = high - low + 1 + (nulls > 0)
    if nulls:  # their slot is the first, as they sort
        slots = (whole.cast(pl.Int64) - low + 1).fill_null(0).cast(pl.Int32).to_numpy(writable=True)
    else:
        slots = np.empty(len(key), np.int32)
        np.subtract(whole.to_numpy(), low, out=slots, dtype=np.int64, casting="unsafe")
    example = np.full(span, -1)
    note_rows(slots, example)
    used = (example >= 0).nonzero()[0]
    distinct = key[example[used]]
    if dtype == pl.Categorical:
        order = distinct.arg_sort()
        distinct, used = distinct[order], used[order.to_numpy()]
    elif len(used) == span:
        return distinct.to_frame(), slots
    numbers = np.empty(span, np.int32)
    numbers[used] = np.arange(len(used))
    return distinct.to_frame(), numbers.take(slots)


def _number_by_hashing(keys: pl.DataFrame) -> tuple[pl.DataFrame, Any]:
    names = [str(at) for at in range(keys.width)]  # users' names could read as patterns
    rows = keys.rename(dict(zip(keys.columns, names, strict=True))).with_row_index(GROUP)
    try:
        found = rows.lazy().group_by(names).agg(GROUP).sort(names).collect(engine="in-memory")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot group by {dict(keys.schema)}: {error}. Cast the keys.") from None
    members = found.get_column(GROUP)
    codes = np.empty(keys.height, np.int32)
    numbers = np.repeat(np.arange(found.height, dtype=np.int32), members.list.len().to_numpy())
    codes[members.explode(empty_as_null=False, keep_nulls=False).to_numpy()] = numbers
    return found.select(names).rename(dict(zip(names, keys.columns, strict=True))), codes


def key_columns(by: Any, role: str) -> pl.DataFrame:
    """Keys given as data: a column, a dict of columns or a Polars frame."""
    if is_polars(by, "DataFrame"):
        return by  # type: ignore[no-any-return]
    own_name = getattr(by, "name", None)
    if not isinstance(by, Mapping):
        by = {own_name if isinstance(own_name, str) and own_name else role: by}
    columns = {name: _key_series(values, role) for name, values in by.items()}
    if len({len(column) for column in columns.values()}) > 1:
        raise InputError(f"The {role} columns differ in length. Pass one value for each row.")
    return pl.DataFrame(columns)


def _key_series(values: Any, role: str) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if is_pandas(values) and getattr(values, "ndim", None) == 1:
        with suppress(ImportError, TypeError, ValueError):  # no pyarrow, or objects it cannot hold
            return pandas_series(values)
    column = as_column(values, role)
    series = column.series()
    return (
        series if column.nulls is None else series.clone().scatter(column.nulls.nonzero()[0], None)
    )


def frame_of(columns: list[pl.Series]) -> pl.DataFrame:
    """As `pl.DataFrame(columns)`, in a third of the time that a small table would notice."""
    return columns[0].to_frame().hstack(columns[1:], in_place=True) if columns else pl.DataFrame()


def with_keys(keys: pl.DataFrame | None, table: pl.DataFrame) -> pl.DataFrame:
    """The table with its group numbers replaced by their keys."""
    table = table.clone()
    numbers = table.drop_in_place(GROUP)
    if keys is None or not keys.width:
        return table
    check_key_names(keys.columns, table.columns)
    if not np.array_equal(numbers.to_numpy(), np.arange(keys.height)):
        keys = keys[numbers]
    return keys.hstack(table)


def check_key_names(keys: list[str], results: list[str]) -> None:
    if clashes := [name for name in keys if name in results]:
        raise InputError(
            f"The group key {clashes[0]!r} has the name of a column of the result. Rename it."
        )
