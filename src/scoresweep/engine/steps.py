"""Steps: the confusion counts at each threshold of some groups, from the highest down."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import sizes_of
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.areas import FN, FP, NEG, POS, TN, TP
from scoresweep.kernels.steps import accumulate, count_rows, merge, weigh_steps


@dataclass(slots=True)
class Steps:
    """A group that begins here starts with its origin: no rows flagged, and the top score's key."""

    keys: Array
    counts: Array  # a row for each property below
    offsets: Array
    above: Array  # (class, group): flagged before the first step
    score_type: ScoreType
    first_group: int = 0
    squares: Array | None = None  # (class, step): summed squared weights

    def _row(self, row: int) -> Array:
        values: Array = self.counts[row]
        return values

    @property
    def neg(self) -> Array:
        """Negatives first flagged at each step."""
        return self._row(NEG)

    @property
    def pos(self) -> Array:
        return self._row(POS)

    @property
    def confusion(self) -> tuple[Array, Array, Array, Array]:
        """tp, fp, fn and tn."""
        return self._row(TP), self._row(FP), self._row(FN), self._row(TN)

    @property
    def groups(self) -> Array:
        return np.arange(self.first_group, self.first_group + len(self.offsets) - 1)

    def filled(self) -> tuple[Array, Array]:
        """The groups that have steps, and their offsets."""
        if len(self.offsets) == 2 and len(self.keys):
            return self.groups, self.offsets
        filled = self.offsets[1:] > self.offsets[:-1]
        return self.groups[filled], np.append(self.offsets[:-1][filled], len(self.keys))

    def origins(self) -> Array:
        groups, offsets = self.filled()
        return offsets[:-1].compress(self.above.sum(axis=0)[groups - self.first_group] == 0)

    def spread(self, by_group: Array) -> Array:
        """A value for each group, as an array that broadcasts against the steps."""
        return by_group if len(by_group) == 1 else np.repeat(by_group, sizes_of(self.offsets))

    def totals(self) -> tuple[Array, Array]:
        """All the negatives and all the positives of each group that has steps."""
        if not len(self.keys):
            return np.zeros(len(self.groups)), np.zeros(len(self.groups))
        first = self.counts[:, np.minimum(self.offsets[:-1], len(self.keys) - 1)]
        return first[FP] + first[TN], first[TP] + first[FN]


def steps_of(runs: Runs, corners_only: bool, with_squares: bool = False) -> Steps:
    """With `corners_only`, the negatives between two positive scores make a single step."""
    room = _most_steps(runs, corners_only)
    marks, offsets = np.empty((3, room), np.int64), np.empty(runs.groups + 1, np.int64)
    merge(runs.keys, runs.bounds, runs.above, corners_only, marks, offsets)
    return steps_from_marks(runs, marks, offsets, with_squares)


def steps_from_marks(runs: Runs, marks: Array, offsets: Array, with_squares: bool) -> Steps:
    size = int(offsets[-1])
    counts = np.empty((6, size))
    if len(runs.mass):
        weigh_steps(runs.mass[0], False, marks, size, runs.bounds, counts)
        accumulate(offsets, runs.above, runs.below, counts)
    else:
        count_rows(marks, offsets, runs.bounds, runs.above, runs.below, counts)
    steps = Steps(marks[2, :size], counts, offsets, runs.above, runs.score_type, runs.first_group)
    if with_squares:
        steps.squares = _squares(runs, marks, size) if runs.weighted else counts[:2]
    return steps


def steps_from_masses(keys: Array, masses: Array, score_type: ScoreType) -> Steps:
    """Groups that share their keys, the origin's first, from `masses[class, group, step]`."""
    _, groups, size = masses.shape
    counts = np.empty((6, groups * size))
    counts[:2] = masses.reshape(2, groups * size)
    offsets, nothing = np.arange(groups + 1) * size, np.zeros((2, groups))
    accumulate(offsets, nothing, nothing, counts)
    return Steps(
        np.tile(keys, groups) if groups > 1 else keys, counts, offsets, nothing, score_type
    )


def _most_steps(runs: Runs, corners_only: bool) -> int:
    negatives, positives = sizes = runs.class_sizes()
    if runs.groups == 1 and max(sizes) > tuning.STEP_ROWS:
        # A piece is only long when it starts with a heavy tie, which takes one step.
        sides = (runs.keys[start:end] for start, end in runs.bounds.tolist())
        negatives, positives = (
            len(k) and 1 + len(k) - k.searchsorted(k[0], "right") for k in sides
        )
    if corners_only:
        negatives = min(negatives, positives + runs.groups)
    return int(negatives + positives + 3 * runs.groups + 1)


def _squares(runs: Runs, marks: Array, size: int) -> Array:
    squares = np.empty((2, size))
    weigh_steps(runs.mass[-1], len(runs.mass) == 1, marks, size, runs.bounds, squares)
    return np.fmin(squares, np.inf, out=squares)  # a compensated sum overflows to NaN
