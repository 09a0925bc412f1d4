"""Rows of one group with no weights: sort both classes together, so that nothing is merged."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.ordering import scatter_rows
from scoresweep.engine.radix import sort_keys
from scoresweep.engine.runs import Runs
from scoresweep.engine.sampling import sample_positions
from scoresweep.engine.steps import Steps, steps_from_marks, steps_of
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.labelled import (
    BATCH_ROWS,
    STRETCHES,
    attach_labels,
    detach_labels,
    find_grains,
    mark_labelled,
    move_less_first,
)
from scoresweep.threads import thread_map


class UnsortedRange:
    """The keys between two cuts, each class's still in no order."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._sides = [runs.side(0), runs.side(1)]
        self._is_one_tie = False

    def is_too_long(self) -> bool:
        return len(self._runs) > tuning.LONGEST_RANGE_ROWS and not self._is_one_tie

    def halves(self) -> list[UnsortedRange]:
        """Crowded scores fill a range past the cache, and past the memory to spare for a copy."""
        sides = [keys for keys in self._sides if len(keys)]
        low = min(int(keys.min()) for keys in sides)
        self._is_one_tie = all(keys.max() == low for keys in sides)
        if self._is_one_tie:
            return [self]
        longer = max(sides, key=len)
        median = np.sort(longer[sample_positions(len(longer), 63)])[31]
        return self._cut(max(int(median), low + 1))

    def _cut(self, key: int) -> list[UnsortedRange]:
        runs = self._runs
        upper = np.array([[move_less_first(keys, key)] for keys in self._sides])
        lower = np.diff(runs.bounds) - upper
        first = replace(runs, bounds=runs.bounds - lower * [0, 1], below=runs.below + lower)
        second = replace(runs, bounds=runs.bounds + upper * [1, 0], above=runs.above + upper)
        return [UnsortedRange(part) for part in (first, second) if len(part)]

    def steps(self, detail: int) -> Iterator[Steps]:
        runs, (negatives, positives) = self._runs, self._sides
        if self._is_one_tie or not len(runs):
            yield steps_of(runs, corners_only=False, with_squares=True)
            return
        keys, top_bit = np.empty(len(runs), runs.keys.dtype), -1 << 8 * runs.keys.itemsize - 1
        below_zero = attach_labels(negatives, positives, top_bit, keys)
        if 0 < below_zero < len(keys):
            for part in self._cut(0):
                yield from part.steps(detail)
            return
        sort_keys(keys)
        labels = np.empty(len(keys), np.uint8)
        detach_labels(keys, top_bit // 2 if below_zero else -top_bit // 2, labels)
        rest = runs.below + [[len(negatives)], [len(positives)]]  # noqa: RUF005 (an array)
        yield from labelled_steps(keys, labels, runs.above, rest, runs.score_type, detail)


def unsorted_ranges(rows: Rows) -> list[UnsortedRange]:
    """From the highest scores down, each short or a single tie."""
    ranges = [UnsortedRange(runs) for runs in scatter_rows(rows).ranges() if len(runs)]
    while long := [part for part in ranges if part.is_too_long()]:
        halves = dict(zip(long, thread_map(UnsortedRange.halves, long, len(rows)), strict=True))
        ranges = [half for part in ranges for half in halves.get(part, [part])]
    return ranges


def labelled_steps(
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
