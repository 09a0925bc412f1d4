"""Where one class is rare, sort it alone, and count the other's rows between its scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import Corners
from scoresweep.engine.runs import Runs
from scoresweep.engine.steps import Steps, steps_from_marks
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.labelled import CORNERS, TURNS
from scoresweep.kernels.lookup import mark_corners
from scoresweep.threads import slices, thread_map, thread_shares, threads_for


class CountedRange(NamedTuple):
    runs: Runs  # for its bounds and what lies outside them; its keys are not read
    side: int  # the rare class
    corners: Corners
    counts: Array
    top: int

    def steps(self, detail: int) -> Iterator[Steps]:
        keys, ends, runs = self.corners.keys, self.corners.ends, self.runs
        marks, origin = np.empty((3, 2 * len(ends) + 2), np.int64), not runs.above.any()
        size = mark_corners(
            keys, ends, self.counts, self.top, self.side, runs.bounds, origin, marks
        )
        yield steps_from_marks(runs, marks, np.array([0, size]), with_squares=True)

    def if_exact(self) -> CountedRange | None:
        """With no threshold above the top score, a rule needs that score's own counts."""
        return None if self.top == self.runs.score_type.ceiling_key else self


def _rare_class(negatives: int, positives: int, detail: int, share: float) -> int | None:
    """The class to look the other up in, if it has at most this share and `detail` allows it."""
    most = min(share * (negatives + positives), tuning.LOOKUP_KEYS)
    if detail >= CORNERS and 0 < positives <= min(most, negatives):
        return 1
    return 0 if detail == TURNS and 0 < negatives <= most else None


def look_up_rows(rows: Rows, detail: int) -> CountedRange | None:
    """All the rows as one range, read in place. None unless the rare class would stay in cache."""
    size, score_type = len(rows), rows.score_type
    positives = int(np.count_nonzero(rows.target.block()))
    side = _rare_class(size - positives, positives, detail, tuning.LOOKUP_SHARE)
    if side is None:
        return None

    def rare_keys(part: slice) -> Array:
        block = rows.block(part)
        rare = block.target.view(bool) if side else block.target == 0
        return score_type.keys(block.score.take(rare.nonzero()[0]))

    found = thread_map(rare_keys, slices(0, size, 8 * tuning.BLOCK_ROWS), size)
    if (corners := Corners.of(np.concatenate(found))) is None:
        return None

    def count(part: slice) -> tuple[Array, int]:
        counts, blocks = corners.new_counts(), rows.score.blocks(part, 4 * tuning.BLOCK_ROWS)
        scores = (score_type.for_kernels(rows.score.block(block)) for block in blocks)
        return counts, min(corners.count_rows(some, score_type.flip, counts) for some in scores)

    each, tops = zip(*thread_map(count, thread_shares(size), size), strict=True)
    counts = np.add.reduce(each, dtype=np.int64)
    # Counting the rare class too is cheaper than skipping it.
    counts[len(corners.ends) + 1 : -1] -= np.diff(corners.ends, prepend=0)
    offsets = np.array([0, size - positives, size])
    runs = Runs.of(corners.keys, np.empty((0, 0)), offsets, score_type, weighted=False)
    return CountedRange(runs, side, corners, counts, min(tops)).if_exact()


def look_up_parts(parts: Sequence[Runs]) -> CountedRange | None:
    """The same for the sorted pieces of one range, which pass through any index in order."""
    negatives, positives = np.sum([part.class_sizes() for part in parts], axis=0).tolist()
    plain = all(part.groups == 1 and not len(part.mass) for part in parts)
    if not (plain and 0 < positives <= tuning.LOOKUP_SHARE * negatives and negatives < 2**32):
        return None
    if (corners := Corners.of(np.concatenate([part.side(1) for part in parts]))) is None:
        return None
    sides = [keys for part in parts if len(keys := part.side(0))]

    def count(own: list[Array]) -> Array:
        counts = corners.new_counts()
        for keys in own:
            corners.count_rows(keys, -1, counts)
        return counts

    threads = threads_for(negatives)
    each = thread_map(count, [sides[at::threads] for at in range(threads)], negatives)
    top = min(int(keys[0]) for keys in (corners.keys, *sides))
    above, below = np.sum([(part.above, part.below) for part in parts], axis=0)
    bounds = np.array([[0, negatives], [0, positives]])
    runs = replace(parts[0], bounds=bounds, above=above, below=below, first_group=0)
    return CountedRange(runs, 1, corners, np.add.reduce(each, dtype=np.int64), top).if_exact()


def look_up_keys(runs: Runs, detail: int) -> CountedRange | None:
    """The same for a range of unsorted keys, where it is the range that keeps the index small."""
    side = _rare_class(*runs.class_sizes(), detail, tuning.RANGE_LOOKUP_SHARE)
    if side is None:
        return None
    common, rare = runs.side(1 - side), runs.side(side)
    if not len(common) or (corners := Corners.of(rare)) is None:
        return None
    counts = corners.new_counts()
    top = min(corners.count_rows(common, -1, counts), int(corners.keys[0]))
    return CountedRange(runs, side, corners, counts, top).if_exact()
