"""Sorting integers in place, at two or three times the speed of NumPy's vectorised sort."""

from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.kernels.intrinsics import WINDOW
from scoresweep.kernels.network import NETWORK_KEYS
from scoresweep.kernels.radix import CELL_BITS, sort_by_cells
from scoresweep.kernels.scans import order_if_monotonic


def sort_keys(keys: Array) -> None:
    """Scored files are often sorted already, which neither sort would notice."""
    if len(keys) < tuning.LEAST_RADIX_ROWS:
        keys.sort()
    elif order_if_monotonic(keys):
        return
    elif len(keys) <= tuning.MOST_RADIX_ROWS:
        sort_each(keys, np.array([0]), np.array([len(keys)]), len(keys))
    else:
        keys.sort()


def sort_each(keys: Array, starts: Array, ends: Array, longest: int) -> None:
    """Sort each `keys[start:end]`, with a copy of the `longest` as scratch space."""
    sort_by_cells(keys, starts, ends, *sort_scratch(longest, keys.dtype))


def sort_scratch(longest: int, dtype: np.dtype[Any]) -> tuple[Array, Array, Array, Array]:
    """The last arguments of `sort_by_cells`."""
    spare, cells = np.empty(longest + NETWORK_KEYS, dtype), np.empty(longest, np.uint16)
    edges = np.empty(2**CELL_BITS + WINDOW, np.int32)
    return spare, cells, edges, np.empty(2 * (longest // NETWORK_KEYS + 1), np.int64)
