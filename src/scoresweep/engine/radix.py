"""Sorting integers in place, at two or three times the speed of NumPy's vectorised sort."""

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.kernels.intrinsics import WINDOW
from scoresweep.kernels.network import NETWORK_KEYS
from scoresweep.kernels.radix import CELL_BITS, sort_by_cells
from scoresweep.kernels.scans import order_if_monotonic


def sort_keys(keys: Array) -> None:
    """Scored files are often sorted already, which neither sort would notice."""
    if order_if_monotonic(keys):
        return
    if tuning.LEAST_RADIX_ROWS <= len(keys) <= tuning.MOST_RADIX_ROWS:
        sort_each(keys, np.array([0]), np.array([len(keys)]), len(keys))
    else:
        keys.sort()


def sort_each(keys: Array, starts: Array, ends: Array, longest: int) -> None:
    """Sort each `keys[start:end]`, with a copy of the `longest` as scratch space."""
    spare, cells = np.empty(longest + NETWORK_KEYS, keys.dtype), np.empty(longest, np.uint16)
    edges = np.empty(2**CELL_BITS + WINDOW, np.int32)
    stack = np.empty(2 * (longest // NETWORK_KEYS + 1), np.int64)
    sort_by_cells(keys, starts, ends, spare, cells, edges, stack)
