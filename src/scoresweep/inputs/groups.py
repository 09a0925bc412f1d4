"""Numbering the groups of some key columns, in the order of their keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.coercion import as_column, is_pandas, is_polars
from scoresweep.inputs.numbering import by_position, number_rows, values_at
from scoresweep.inputs.rows import Groups
from scoresweep.inputs.text import quick_series

GROUP = "__scoresweep_group"
SCORE_DIRECTION = "score_direction"
MAX_GROUPS = 2**29  # four confusion cells for each must fit a 32-bit code


def number_groups(keys: pl.DataFrame) -> tuple[pl.DataFrame, Groups]:
    """The distinct keys, sorted with nulls first, and each row's place among them."""
    if not keys.width:
        return keys, Groups()
    try:
        examples, codes = number_rows(keys)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot group by {dict(keys.schema)}: {error}. Cast the keys.") from None
    if len(examples) > MAX_GROUPS:
        raise InputError(f"There are over {MAX_GROUPS:,} groups. Group by fewer or coarser keys.")
    distinct = _rows_of(keys, examples)
    return distinct, Groups(codes, len(examples), distinct)


def groups_among(keys: pl.DataFrame, distinct: pl.DataFrame) -> pl.Series:
    """The row of `distinct` that equals each row of `keys`; null where there is none."""
    left = by_position(keys)
    right = by_position(distinct).cast(left.schema).with_row_index("place")
    return left.join(right, left.columns, "left", nulls_equal=True, maintain_order="left")["place"]


def _rows_of(keys: pl.DataFrame, rows: Array) -> pl.DataFrame:
    """A column at a time needs none of Polars' threads, so it works after a fork."""
    return pl.DataFrame([values_at(key, rows) for key in keys])


def key_columns(by: Any, role: str) -> pl.DataFrame:
    """Keys given as data: a column, a dict of columns or a Polars frame."""
    if is_polars(by, "DataFrame"):
        return by  # type: ignore[no-any-return]
    own_name = getattr(by, "name", None)
    if not isinstance(by, Mapping):
        by = {own_name if isinstance(own_name, str) and own_name else role: by}
    check_row_order(by)
    columns = {name: _key_series(values, role) for name, values in by.items()}
    if len({len(column) for column in columns.values()}) > 1:
        raise InputError(f"The {role} columns differ in length. Pass one value for each row.")
    return pl.DataFrame(columns)


def _key_series(values: Any, role: str) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if is_pandas(values) and getattr(values, "ndim", None) == 1:
        with suppress(ImportError, TypeError, ValueError):  # no pyarrow, or objects it cannot hold
            return quick_series(values)
    column = as_column(values, role)
    series = column.series()
    return (
        series if column.nulls is None else series.clone().scatter(column.nulls.nonzero()[0], None)
    )


def names_beside(keys: Sequence[str], results: Sequence[str]) -> list[str]:
    """Those of a result's columns. A key that is called direction keeps that name."""
    return [SCORE_DIRECTION if n == "direction" and n in keys else n for n in results]


def with_keys(keys: pl.DataFrame | None, table: pl.DataFrame) -> pl.DataFrame:
    """The table with its group numbers replaced by their keys."""
    table = table.clone()
    numbers = table.drop_in_place(GROUP).to_numpy()
    if keys is None or not keys.width:
        return table
    table.columns = names_beside(keys.columns, table.columns)
    if clashes := [name for name in keys.columns if name in table.columns]:
        raise InputError(
            f"The group key {clashes[0]!r} has the name of a column of the result. Rename it."
        )
    if not np.array_equal(numbers, np.arange(keys.height)):
        keys = _rows_of(keys, numbers)
    return keys.hstack(table)
