"""Where only the corners count, sort the positives alone and count the negatives between them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import Corners
from scoresweep.engine.radix import sort_keys
from scoresweep.engine.runs import Runs
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.threads import slices, thread_map, threads_for


def corners_by_lookup(rows: Rows, either_class: bool) -> Runs | None:
    """Runs that are exact at a rare class's scores alone: the positives, unless `either_class`.

    None where no such class has an index that would stay in cache.
    """
    count = np.count_nonzero(rows.target.block())
    side = int(not either_class or 2 * count <= len(rows))
    most = min(tuning.LOOKUP_SHARE * len(rows), tuning.LOOKUP_POSITIVES)
    if not 0 < (count if side else len(rows) - count) <= most:
        return None
    score_type = rows.score_type

    def rare_keys(part: slice) -> Array:
        block = rows.block(part)
        rare = block.target.view(bool) if side else block.target == 0
        return score_type.keys(block.score.take(rare.nonzero()[0]))

    found = thread_map(rare_keys, slices(0, len(rows), 8 * tuning.BLOCK_ROWS), len(rows))
    counter = CornerCounter.of(np.concatenate(found), score_type)
    if counter is None:
        return None
    counter.add_all_rows(rows)
    return counter.runs(side)


class CornerCounter:
    """Counts negatives against all the positives, in memory for the positives alone."""

    def __init__(self, corners: Corners, score_type: ScoreType) -> None:
        self._corners, self._score_type = corners, score_type
        self._copies = np.diff(corners.ends, prepend=0)
        self._top = int(corners.keys[0])
        self._totals = corners.new_counts().astype(np.int64)
        # Each thread has 32-bit counts, which go to the totals before they could overflow.
        self._own: list[Array] = []
        self._pending = 0

    @staticmethod
    def of(positives: Array, score_type: ScoreType) -> CornerCounter | None:
        sort_keys(positives)
        corners = Corners.of(positives)
        return None if corners is None else CornerCounter(corners, score_type)

    def add_all_rows(self, rows: Rows) -> None:
        """The whole input. Counting its positives too is cheaper than skipping them."""
        flipped = bool(self._score_type.flip)  # as keys are
        self._add(lambda at: self._score_type.for_kernels(rows.score.block(at)), len(rows), flipped)
        self._totals[len(self._copies) + 1 : -1] -= self._copies

    def add_negatives(self, keys: Array) -> None:
        self._add(keys.__getitem__, len(keys), are_keys=True)

    def _add(self, read: Callable[[slice], Array], size: int, are_keys: bool) -> None:
        def count(task: tuple[list[slice], Array]) -> int:
            tops = (self._corners.count_rows(read(at), task[1], are_keys) for at in task[0])
            return min(tops, default=self._top)

        threads = threads_for(size)
        self._own += [self._corners.new_counts() for _ in range(threads - len(self._own))]
        for part in slices(0, size, tuning.STRIPE_ROWS):
            if self._pending + tuning.STRIPE_ROWS >= tuning.MOST_UNFLUSHED_ROWS:
                self._flush()
            self._pending += part.stop - part.start
            # Blocks are dealt in turn, because those with high scores cost more.
            rounds = (part.stop - part.start) // (8 * tuning.BLOCK_ROWS * threads) + 1
            blocks = slices(
                part.start, part.stop, (part.stop - part.start) // (rounds * threads) + 1
            )
            tasks = [(blocks[at::threads], self._own[at]) for at in range(threads)]
            self._top = min(self._top, *thread_map(count, tasks, size))

    def _flush(self) -> None:
        for counts in self._own:
            self._totals += counts
            counts[:] = 0
        self._pending = 0

    def runs(self, side: int = 1) -> Runs | None:
        """The negatives between two corners stand as one key, just below the upper corner."""
        if self._top == self._score_type.ceiling_key:
            return None  # with no origin to fall back on, a rule needs the top score's own counts
        self._flush()
        size, copies = len(self._copies), self._copies
        corners = self._corners.keys[: size + 1]
        keys = np.empty((size + 1, 2), corners.dtype)
        keys[0, 0], keys[1:, 0], keys[:, 1] = self._top, corners[:-1] + 1, corners
        counts = self._totals.reshape(2, -1).T.flatten()
        filled = (counts != 0).nonzero()[0]
        sides = [(keys.ravel()[filled], counts[filled]), (corners[:size], copies)][:: side or -1]
        all_keys, mass = map(np.concatenate, zip(*sides, strict=True))
        mass = mass.astype(np.float64)[np.newaxis]
        offsets = np.array([0, len(sides[0][0]), len(all_keys)])
        return Runs.of(all_keys, mass, offsets, self._score_type, weighted=False)
