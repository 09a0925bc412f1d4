"""Rows of one group that are in order of score already, as scored files often are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.steps import Steps, steps_from_marks
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.labelled import (
    BATCH_ROWS,
    STRETCHES,
    find_grains,
    mark_labelled,
    read_in_order,
)
from scoresweep.threads import slices, thread_map


class SortedRange(NamedTuple):
    rows: Rows
    part: slice
    stride: int  # 1 if the keys rise with the rows, and -1 if they fall
    above: Array
    rest: Array  # each class's rows here and below

    def steps(self, detail: int) -> Iterator[Steps]:
        block, score_type = self.rows.block(self.part), self.rows.score_type
        scores, size = score_type.for_kernels(block.score), len(block.score)
        keys, labels = np.empty(size, score_type.key_dtype), np.empty(size, np.uint8)
        read_in_order(scores, block.target, score_type.flip, self.stride < 0, keys, labels)
        return _labelled_steps(keys, labels, self.above, self.rest, score_type, detail)


def sorted_ranges(rows: Rows) -> list[SortedRange] | None:
    """From the highest scores down; None unless the rows are in order, with no very long tie."""
    size = len(rows)
    sample = rows.score.take(np.arange(32) * (size - 1) // 31).block()
    in_order = np.less_equal if sample[0] < sample[-1] else np.greater_equal
    if not in_order(sample[:-1], sample[1:]).all():
        return None

    def first_cut(part: slice) -> int | None:
        """The first of these rows to differ from the one before."""
        scores = rows.score.block(slice(part.start - 1, part.stop))
        if not in_order(scores[:-1], scores[1:]).all():
            return None
        if scores[0] == scores[-1]:
            return size if part.stop == size else None
        tied = 1 if scores[0] != scores[1] else (scores != scores[0]).argmax()
        return int(part.start - 1 + tied)

    cuts = thread_map(first_cut, slices(1, size, tuning.BLOCK_ROWS), size)
    if None in cuts:
        return None
    rows.score.on_trust = False
    edges = sorted({0, *filter(None, cuts[1:]), size})
    stride = 1 if (in_order is np.less_equal) == bool(rows.score_type.flip) else -1
    parts = list(map(slice, edges, edges[1:]))[::stride]
    positives = np.array([np.count_nonzero(rows.target.block(part)) for part in parts], np.float64)
    counts = np.stack([np.diff(edges)[::stride] - positives, positives], axis=1)[..., np.newaxis]
    above = counts.cumsum(axis=0) - counts
    rest = counts.sum(axis=0) - above
    return [SortedRange(rows, part, stride, above[at], rest[at]) for at, part in enumerate(parts)]


def _labelled_steps(
    keys: Array, labels: Array, above: Array, rest: Array, score_type: ScoreType, detail: int
) -> Iterator[Steps]:
    """Of sorted keys, a cacheful at a time. `rest` counts each class here and below."""
    batch = min(BATCH_ROWS, tuning.BLOCK_ROWS)
    scratch = np.empty(batch, np.int32), np.empty(batch + 1, np.int32)
    # Narrow scores leave less memory to spare.
    most, no_mass = tuning.STEP_ROWS * keys.itemsize // 4, np.empty((0, 0))
    while len(keys):
        marks = np.empty((3, min(len(keys), most) + batch + 3), np.int64)
        size = mark_labelled(keys, labels, detail, not above.any(), scratch, marks)
        here = marks[:2, size - 1 : size]
        runs = Runs(keys, no_mass, here * [0, 1], above, rest - here, score_type, weighted=False)
        steps = steps_from_marks(runs, marks, np.array([0, size]), with_squares=True)
        if detail == STRETCHES:
            steps.grains = np.empty(size)
            find_grains(keys, marks, steps.pos, steps.grains)
        yield steps
        done = int(here.sum())
        keys, labels, above, rest = keys[done:], labels[done:], above + here, runs.below
