"""With rare positives, sort those alone and count the negatives between them."""

from __future__ import annotations

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.ordering import even_grid
from scoresweep.engine.runs import Runs
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.intrinsics import WINDOW
from scoresweep.kernels.lookup import count_between, index_corners, pick_positives
from scoresweep.threads import slices, stripes, thread_map

_MAX_CROWDED_SHARE = 0.25
_MAX_CORNERS = 2**30  # the table's entries have 32 bits


def corners_by_lookup(rows: Rows) -> Runs | None:
    """Runs that are exact at the corners alone; None where sorting is the better way."""
    if len(rows) < tuning.LOOKUP_ROWS or not suits_lookup(rows):
        return None
    counter = CornerCounter.of(positive_keys(rows), rows.score_type)
    if counter is None:
        return None
    counter.add(rows)
    return counter.runs()


def suits_lookup(rows: Rows) -> bool:
    if rows.weight is not None or rows.groups.codes is not None:
        return False
    return bool(np.count_nonzero(rows.target.block()) <= tuning.LOOKUP_SHARE * len(rows))


def positive_keys(rows: Rows) -> Array:
    score_type = rows.score_type

    def pick(block: slice) -> Array:
        labels, scores, _, _ = rows.block(block)
        keys = np.empty(np.count_nonzero(labels), score_type.key_dtype)
        pick_positives(labels, score_type.for_kernels(scores), keys)
        return keys

    found = thread_map(pick, slices(0, len(rows), 4 * tuning.BLOCK_ROWS), len(rows))
    return np.concatenate(found) if found else np.empty(0, score_type.key_dtype)


class CornerCounter:
    """Counts batches of rows against the positives of them all, in memory for the positives."""

    def __init__(self, positives: Array, score_type: ScoreType) -> None:
        positives.sort()
        self._score_type = score_type
        firsts = np.append(True, positives[1:] != positives[:-1]).nonzero()[0]
        self._copies = np.diff(firsts, append=len(positives))
        corners, self._top = positives[firsts], int(positives[0])
        self._corners = np.append(
            corners, np.full(WINDOW, np.iinfo(corners.dtype).max, corners.dtype)
        )
        # The grid leaves out the extremes, which would stretch it over empty keys.
        margin = len(corners) // 1024
        bits = max(len(corners).bit_length() + (3 if len(corners) < 2**16 else 2), 16)
        self._grid, cells = even_grid(
            int(corners[margin]), int(corners[-1 - margin]), min(bits, 31)
        )
        self._cells = np.zeros(cells, np.uint32)
        self._crowded = index_corners(corners, self._grid, self._cells) / len(corners)
        self._counts = np.zeros((2, len(corners) + 1), np.int64)

    @staticmethod
    def of(positives: Array, score_type: ScoreType) -> CornerCounter | None:
        """None where the positives are so clustered that most lookups would be searches."""
        if not 0 < len(positives) <= _MAX_CORNERS:
            return None
        counter = CornerCounter(positives, score_type)
        return counter if counter._crowded <= _MAX_CROWDED_SHARE else None

    def add(self, rows: Rows) -> None:
        def count(part: slice) -> tuple[Array, int]:
            counts, scratch = np.zeros(self._counts.size, np.uint32), np.empty((2, 1024), np.uint32)
            top = self._top
            for block in slices(part.start, part.stop, 4 * tuning.BLOCK_ROWS):
                scores = self._score_type.for_kernels(rows.score.block(block))
                found = count_between(
                    scores, self._corners, self._grid, self._cells, scratch, counts
                )
                top = min(top, found)
            return counts, top

        parts = stripes(len(rows))
        for start in range(0, len(parts), 8):  # each part's counts are as long as the corners
            for counts, top in thread_map(count, parts[start : start + 8], len(rows)):
                self._counts += counts.reshape(2, -1)
                self._top = min(self._top, top)

    def runs(self) -> Runs | None:
        """The negatives between two corners stand as one key, just below the upper corner."""
        if self._top == self._score_type.ceiling_key:
            return None  # with no origin to fall back on, a rule needs the top score's own counts
        size = len(self._copies)
        corners = self._corners[: size + 1]
        keys, counts = np.empty((size + 1, 2), corners.dtype), self._counts.T.astype(np.float64)
        keys[0, 0], keys[1:, 0], keys[:, 1] = self._top, corners[:-1] + 1, corners
        counts[:size, 1] -= self._copies  # every row was counted, the positives too
        filled = counts.ravel().nonzero()[0]
        mass = np.concatenate([counts.ravel()[filled], self._copies])[np.newaxis]
        offsets = np.array([0, len(filled), len(filled) + size])
        all_keys = np.concatenate([keys.ravel()[filled], corners[:size]])
        return Runs.of(all_keys, mass, offsets, self._score_type, weighted=False)
