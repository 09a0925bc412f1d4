"""Where only the corners count, sort the positives alone and count the negatives between them."""

from __future__ import annotations

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import Corners
from scoresweep.engine.runs import Runs
from scoresweep.engine.steps import Steps, steps_from_marks
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.lookup import mark_corners
from scoresweep.threads import slices, stripes, thread_map, threads_for


def corners_by_lookup(rows: Rows) -> Runs | None:
    """Runs that are exact at the corners alone; None where sorting is the better way."""
    if np.count_nonzero(rows.target.block()) > tuning.LOOKUP_SHARE * len(rows):
        return None
    counter = CornerCounter.of(positive_keys(rows), rows.score_type)
    if counter is None:
        return None
    counter.add(rows)
    return counter.runs()


def positive_keys(rows: Rows) -> Array:
    score_type = rows.score_type

    def pick(block: slice) -> Array:
        labels, scores, _, _ = rows.block(block)
        return score_type.keys(scores.take(labels.view(bool).nonzero()[0]))

    found = thread_map(pick, slices(0, len(rows), 8 * tuning.BLOCK_ROWS), len(rows))
    return np.concatenate(found) if found else np.empty(0, score_type.key_dtype)


class CornerCounter:
    """Counts batches of rows against the positives of them all, in memory for the positives."""

    def __init__(self, corners: Corners, score_type: ScoreType) -> None:
        self._corners, self._score_type = corners, score_type
        self._counts = corners.new_counts().astype(np.int64)
        self._top = int(corners.keys[0])

    @staticmethod
    def of(positives: Array, score_type: ScoreType) -> CornerCounter | None:
        positives.sort()
        corners = Corners.of(positives)
        return None if corners is None else CornerCounter(corners, score_type)

    def add(self, rows: Rows) -> None:
        def count(part: slice) -> tuple[Array, int]:
            counts, top = self._corners.new_counts(), self._top
            for block in slices(part.start, part.stop, 8 * tuning.BLOCK_ROWS):
                scores = self._score_type.for_kernels(rows.score.block(block))
                top = min(top, self._corners.count_rows(scores, counts, are_keys=False))
            return counts, top

        parts, at_once = stripes(len(rows)), threads_for(len(rows))
        for start in range(0, len(parts), at_once):  # each part's counts are as long as the corners
            for counts, top in thread_map(count, parts[start : start + at_once], len(rows)):
                self._counts += counts
                self._top = min(self._top, top)

    def runs(self) -> Runs | None:
        """The negatives between two corners stand as one key, just below the upper corner."""
        if self._top == self._score_type.ceiling_key:
            return None  # with no origin to fall back on, a rule needs the top score's own counts
        size, copies = len(self._corners.ends), np.diff(self._corners.ends, prepend=0)
        corners = self._corners.keys[: size + 1]
        keys = np.empty((size + 1, 2), corners.dtype)
        keys[0, 0], keys[1:, 0], keys[:, 1] = self._top, corners[:-1] + 1, corners
        counts = self._counts.reshape(2, -1).T.flatten()
        counts[1:-1:2] -= copies  # every row was counted, the positives too
        filled = (counts != 0).nonzero()[0]
        mass = np.concatenate([counts[filled], copies], dtype=np.float64)[np.newaxis]
        offsets = np.array([0, len(filled), len(filled) + size])
        all_keys = np.concatenate([keys.ravel()[filled], corners[:size]])
        return Runs.of(all_keys, mass, offsets, self._score_type, weighted=False)


def steps_by_lookup(runs: Runs) -> Steps | None:
    """The corners of a range whose positives alone are sorted; None where a sort is better."""
    (neg, neg_end), (pos, pos_end) = runs.bounds.tolist()
    few = pos_end - pos <= min(tuning.RANGE_LOOKUP_SHARE * (neg_end - neg), 4 * tuning.STEP_ROWS)
    # The top range is sorted for its origin and first step.
    if not (few and 0 < neg_end - neg < 2**32 and runs.above.any()):
        return None
    corners = Corners.of(runs.keys[pos:pos_end])
    if corners is None:
        return None
    counts, marks = corners.new_counts(), np.empty((3, 2 * len(corners.ends) + 1), np.int64)
    top = corners.count_rows(runs.keys[neg:neg_end], counts, are_keys=True)
    size = mark_corners(corners.keys, corners.ends, counts, top, runs.bounds, marks)
    return steps_from_marks(runs, marks, np.array([0, size]), with_squares=True)
