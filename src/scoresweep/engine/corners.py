"""An index of the corners, one class's distinct keys, to place other rows among them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.radix import sort_keys
from scoresweep.engine.summary import Call, call_now
from scoresweep.errors import InputError
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.dealing import BATCH
from scoresweep.kernels.intrinsics import WINDOW
from scoresweep.kernels.lookup import (
    CELL_BITS,
    END,
    FIELDS,
    GRID_FIELDS,
    MOST_BITS,
    ROWS,
    SIDE,
    SIZE,
    count_between,
    index_corners,
)

_SAMPLE_PER_RANGE = 32
_RANGE_CELL_BITS = 14


class Corners(NamedTuple):
    """The arguments of `index_corners`. Pages that are never written take no memory."""

    piece: Array
    ceiling: int
    most_bits: int
    keys: Array
    ends: Array
    grid: Array
    cells: Array
    words: Array

    @staticmethod
    def with_room(rows: int, score_type: ScoreType, most_bits: int = MOST_BITS) -> Corners:
        size, bits = rows + 1, min((rows + 1).bit_length() + CELL_BITS, most_bits)
        keys, ends = np.empty(size + WINDOW, score_type.key_dtype), np.empty(size, np.int64)
        grid, cells = np.empty(GRID_FIELDS, np.int64), np.empty(size, np.uint32)
        words, piece = np.empty((2**bits + size) // 32 + 2, np.int64), np.zeros(FIELDS, np.int64)
        return Corners(piece, first_corner(score_type), bits, keys, ends, grid, cells, words)

    def fill(self, keys: Array, side: int) -> int:
        """Sort and index the keys of one class. Returns how many are crowded."""
        size = len(keys)
        self.keys[1 : size + 1] = keys
        sort_keys(self.keys[1 : size + 1])
        self.piece[[SIDE, END, ROWS + side]] = side, size + 1, size
        return index_corners(*self)

    def rows(self) -> Array:
        """At each corner."""
        rows = self.ends[: self.piece[SIZE]].copy()
        rows[1:] -= self.ends[: len(rows) - 1]
        return rows

    def new_counts(self) -> Array:
        return np.zeros(2 * len(self.ends) + 9, np.uint32)

    def count_rows(
        self, scores: Array, flip: int, slices: Array, counts: Array, call: Call = call_now
    ) -> object:
        scratch = np.zeros(BATCH + 8, self.keys.dtype), *np.empty((2, BATCH + 8), np.uint32)
        index = self.piece, self.keys, self.grid, self.words
        return call(count_between, scores, flip, slices, *index, *scratch, counts)


def scores_changed() -> InputError:
    """For a NaN or a disorder that a check had ruled out."""
    return InputError("The scores changed during the call. Pass a copy that stays as it is.")


def first_corner(score_type: ScoreType) -> int:
    """The key of a score that no threshold lies above, or else the least key."""
    return max(score_type.ceiling_key, -1 << 8 * score_type.key_dtype.itemsize - 1)


def ranges_by_cell(rows: Rows, count: int) -> tuple[Array, Array]:
    """A grid and, for each of its cells and each class, twice its range plus the class.

    There are up to `count` ranges, of about equal rows. They end at the edges of cells, so ties
    stay together, and a heavy tie gets a range to itself.
    """
    # Multiples of the golden ratio spread evenly, yet follow no period that the data might have.
    spread = np.arange(count * _SAMPLE_PER_RANGE) * 0.6180339887498949 % 1
    sample = rows.score.take((spread * len(rows)).astype(np.int64)).block()
    corners = Corners.with_room(len(sample), rows.score_type, _RANGE_CELL_BITS)
    corners.fill(rows.score_type.keys(sample), 0)
    own = corners.rows()
    inside = np.bincount(corners.cells[: len(own)], own, corners.grid[-1]).astype(np.int64)
    middles = np.minimum((inside.cumsum() - inside // 2) // _SAMPLE_PER_RANGE, count - 1)
    segments = np.repeat(2 * middles.astype(np.uint16), 2)
    segments[1::2] += 1
    return corners.grid, segments
