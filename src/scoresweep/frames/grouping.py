"""Numbering the groups of some key columns, in the order of their keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from scoresweep.aliases import pl
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column, is_polars
from scoresweep.inputs.rows import Groups
from scoresweep.kernels.partition import note_rows

GROUP = "__scoresweep_group"
MAX_GROUPS = 2**29  # four confusion cells for each must fit a 32-bit code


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
    whole = key.to_physical()
    if not len(key) or whole.dtype not in (
        pl.Int64,
        pl.Int32,
        pl.UInt32,
        pl.Int16,
        pl.UInt16,
        pl.Int8,
        pl.UInt8,
    ):
        return None
    low, high = whole.min(), whole.max()
    if not (isinstance(low, int) and isinstance(high, int)) or high - low > min(
        2 * len(key) + 1024, 2**30
    ):
        return None
    span = high - low + 1 + key.has_nulls()
    if key.has_nulls():
        slots = (whole.cast(pl.Int64) - low).fill_null(span - 1).to_numpy()
    else:
        slots = np.empty(len(key), np.int32)
        np.subtract(whole.to_numpy(), low, out=slots, dtype=np.int64, casting="unsafe")
    example = np.full(span, -1)
    note_rows(slots.astype(np.int32, copy=False), example)
    used = (example >= 0).nonzero()[0]
    distinct = key.gather(example[used])
    if key.has_nulls() or key.dtype == pl.Categorical:
        order = distinct.arg_sort()
        distinct, used = distinct.gather(order), used[order.to_numpy()]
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
    column = as_column(values, role)
    series = column.series()
    return (
        series if column.nulls is None else series.clone().scatter(column.nulls.nonzero()[0], None)
    )


def with_keys(keys: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """The table with its group numbers replaced by their keys."""
    numbers, table = table.get_column(GROUP), table.drop(GROUP)
    check_key_names(keys.columns, table.columns)
    return keys[numbers].hstack(table) if keys.width else table


def check_key_names(keys: list[str], results: list[str]) -> None:
    if clashes := [name for name in keys if name in results]:
        raise InputError(
            f"The group key {clashes[0]!r} has the name of a column of the result. Rename it."
        )
