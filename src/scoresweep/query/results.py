"""Where columns of answers become what users get.

Undefined is null in a table or an expression, and NaN with a warning from a call on data. Counts
are integers unless rows have weights.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError, warn_undefined
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.groups import GROUP
from scoresweep.metrics.formulas import COUNTS
from scoresweep.query.question import Columns

_COUNTED = {*COUNTS, "flagged", "rows", "positives", "support"}


def table(parts: Sequence[Columns], whole_counts: bool) -> pl.DataFrame:
    """Parts with the same columns, by group and then in the order given."""
    sizes = [len(part["group"]) for part in parts]
    series = [
        _series(name, [part[name] for part in parts], sizes, whole_counts) for name in parts[0]
    ]
    if len(parts) > 1:
        order = np.concatenate([part["group"] for part in parts]).argsort(kind="stable")
        series = [column.gather(order) for column in series]
    return pl.DataFrame([one.alias(GROUP) if one.name == "group" else one for one in series])


def frame(columns: Mapping[str, Array], whole_counts: bool, direction: str) -> pl.DataFrame:
    """One group's rows for a call on data, which keeps its NaNs."""
    found = pl.DataFrame(_typed(columns, whole_counts))
    if direction == "higher":
        return found
    return found.hstack([_series("direction", [direction], [found.height], False)])


def with_nans(
    found: pl.DataFrame, names: Iterable[str], what: str, defined_by: str
) -> pl.DataFrame:
    """A table of one group for a call on data: NaN for null in these columns, with a warning."""
    undefined = [name for name in names if found.get_column(name).has_nulls()]
    if undefined or found.is_empty():
        warn_undefined(what, defined_by)
    return pl.DataFrame(
        [pl.Series(c.name, c.to_numpy()) if c.name in undefined else c for c in found]
    )


def where_known(columns: dict[str, Array], known: Array) -> Columns:
    """Undefined in the other rows."""
    return {name: _nulled(values, ~known) for name, values in columns.items()}


def _nulled(values: Array, unknown: Array) -> Array | pl.Series:
    if hasattr(values, "mask"):  # integers, of which some are undefined already
        values, unknown = np.asarray(values), unknown | np.ma.getmaskarray(values)
    if not unknown.any():
        return values
    if values.dtype.kind == "f":
        return np.where(unknown, np.nan, values)
    return pl.Series(values).scatter(np.flatnonzero(unknown), None)


def only(groups: Array, columns: Mapping[str, Array | pl.Series | str]) -> Columns:
    """These groups, of columns that have a row for every group."""
    kept = {name: v if isinstance(v, str) else v[groups] for name, v in columns.items()}
    return {**kept, "group": groups}


def _typed(columns: Mapping[str, Array], whole_counts: bool) -> dict[str, Array]:
    return {
        name: np.asarray(values, np.int64 if whole_counts and name in _COUNTED else None)
        for name, values in columns.items()
        if name != "group"
    }


def _series(name: str, pieces: list[Any], sizes: list[int], whole_counts: bool) -> pl.Series:
    if isinstance(pieces[0], str):
        return pl.Series(name, pieces).gather(np.repeat(np.arange(len(sizes)), sizes))
    if not all(isinstance(one, np.ndarray) and one.dtype == pieces[0].dtype for one in pieces):
        return _of_one_type([_as_series(name, one) for one in pieces]).alias(name)
    values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    return _as_series(name, values, whole_counts and name in _COUNTED)


def _as_series(name: str, values: Array | pl.Series, whole: bool = False) -> pl.Series:
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind == "f" and np.count_nonzero(values != values):
        series = pl.Series(name, values, nan_to_null=True)
        return series.cast(pl.Int64) if whole else series
    return pl.Series(name, values.astype(np.int64) if whole else values)


def _of_one_type(pieces: list[pl.Series]) -> pl.Series:
    """With integer and float scores side by side, the thresholds become floats."""
    require_polars_threads()
    joined = pl.concat([one.to_frame("all") for one in pieces], how="vertical_relaxed").to_series()
    integers = (one for one in pieces if one.dtype.is_integer() and joined.dtype.is_float())
    if any((one.cast(pl.Float64).abs() >= 2**53).any() for one in integers):
        raise InputError(
            "An integer threshold above 2**53 cannot share a column with float thresholds. "
            "Evaluate the integer scores in a call of their own."
        )
    return joined
