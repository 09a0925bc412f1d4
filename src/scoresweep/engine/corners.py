"""An index of the corners, a rare class's distinct keys, to count other rows against."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.ordering import even_grid
from scoresweep.engine.radix import sort_keys
from scoresweep.kernels.intrinsics import WINDOW
from scoresweep.kernels.lookup import count_between, find_corners, index_corners

_MAX_CROWDED_SHARE = 0.25


class Corners(NamedTuple):
    keys: Array  # with a window of the largest key after them
    ends: Array  # of each among the sorted rows
    grid: tuple[int, int, int]
    cells: Array

    @staticmethod
    def of(rare: Array) -> Corners | None:
        """Sorts the keys. None where they are so clustered that most lookups would be searches."""
        if not len(rare):
            return None
        sort_keys(rare)
        keys, ends = np.empty(len(rare) + WINDOW, rare.dtype), np.empty(len(rare), np.int64)
        size = find_corners(rare, keys, ends)
        keys[size : size + WINDOW] = 2 ** (8 * keys.itemsize - 1) - 1
        grid, cell_count = _grid_over(keys[:size])
        cells = np.zeros(cell_count, np.uint32)
        if index_corners(keys[:size], grid, cells) > _MAX_CROWDED_SHARE * size:
            return None
        return Corners(keys[: size + WINDOW], ends[:size], grid, cells)

    def new_counts(self) -> Array:
        """For the rows above each corner and below the last, then for the rows tied with each."""
        return np.zeros(2 * (len(self.ends) + 1), np.uint32)

    def count_rows(self, values: Array, flip: int, counts: Array) -> int:
        """Add scores, or keys with a `flip` of -1, and return the key of the highest."""
        scratch = np.empty((2, 1024), np.uint32)
        return count_between(values, flip, self.keys, self.grid, self.cells, scratch, counts)


def _grid_over(corners: Array) -> tuple[tuple[int, int, int], int]:
    """A few cells for each corner. Far outliers share the end cells, or they would stretch it."""
    margin = len(corners) // 1024
    first, low, high, last = map(corners.item, (0, margin, -1 - margin, -1))
    bits = max(len(corners).bit_length() + 2, 13)
    # The end cells are best left empty: very many rows can lie beyond the last corner.
    reach, cell = (high - low) // 2, ((high - low) >> bits - 3) + 1
    low, high = max(low - reach, first) - cell, min(high + reach, last) + cell
    return even_grid(max(low, -(2**63)), min(high, 2**63 - 1), bits)
