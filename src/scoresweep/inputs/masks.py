"""Masks of rows. NumPy's own ways take several times as long as reading the rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.inputs.column import Column
from scoresweep.kernels.masks import keep_rows, list_rows, shuffle_shape
from scoresweep.threads import slices, thread_map


def either(first: Array | None, second: Array | None) -> Array | None:
    """Of two masks, where None has no row."""
    if first is None or second is None:
        return second if first is None else first
    both: Array = first | second
    return both


def rows_in(mask: Array, count: int | None = None) -> Array:
    """`np.flatnonzero` of booleans or bytes. `count` saves counting them again."""
    rows = np.empty(np.count_nonzero(mask.view(bool)) if count is None else count, np.int64)
    return rows[: list_rows(_frozen(mask), rows)]


@dataclass(slots=True, kw_only=True)
class ListedFlags(Column):
    """Flags that bring their `rows_in`, where several readers need them."""

    rows: Array


def without(values: Array, absent: Array) -> Array:
    """`values[~absent]`."""
    if len(values) < tuning.CHOOSING_ROWS or values.dtype.kind not in "biuf":
        return values[~absent]
    parts = slices(0, len(values), 8 * tuning.BLOCK_ROWS)
    ends = np.cumsum([0, *(len(absent[part]) - np.count_nonzero(absent[part]) for part in parts)])
    kept = np.empty(ends[-1], values.dtype)
    bits = kept.view(f"u{kept.itemsize}")

    def keep(at: int) -> None:
        own, gone = _frozen(values[parts[at]]), _frozen(absent[parts[at]])
        keep_rows(own, gone, *_shuffles(own.itemsize), bits[ends[at] : ends[at + 1]])

    thread_map(keep, range(len(parts)), len(values))
    return kept


def _frozen(values: Array) -> Array:
    """As unsigned integers, in the one layout that the kernels are compiled for."""
    bits = np.require(values, requirements=["C", "A"]).view(f"u{values.itemsize}")
    bits.setflags(write=False)
    return bits


@cache
def _shuffles(itemsize: int) -> tuple[int, Array]:
    """For each pattern of absent rows, the lanes of the other rows first."""
    rows, lanes, lane_bytes = shuffle_shape(itemsize)
    row_of_lane = np.arange(lanes) * lane_bytes // itemsize
    is_absent = (np.arange(2**rows)[:, np.newaxis] - 2**rows) >> row_of_lane & 1
    return rows, is_absent.argsort(axis=1, kind="stable").astype(f"u{lane_bytes}").reshape(-1)
