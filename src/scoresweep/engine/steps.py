"""Steps: the confusion counts at each threshold of some groups, from the highest down."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.runs import AMOUNT, CELLS, MASS, SQUARE, Runs
from scoresweep.engine.segments import sizes_of
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.areas import FN, FP, NEG, POS, TN, TP
from scoresweep.kernels.steps import accumulate, merge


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
    # Where each step ends in the runs, to sum their other quantities only if asked.
    source: tuple[Runs, Array] | None = None
    # The positives at each step's last score, where a step may be a stretch of such scores.
    grains: Array | None = None
    _amounts: Array | None = None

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
    def has_amounts(self) -> bool:
        return self.source is not None and self.source[0].has_amounts

    @property
    def amounts(self) -> Array | None:
        """Laid out as `counts`; None where the rows have no amount."""
        if self._amounts is None and self.source is not None and self.has_amounts:
            self._amounts = self.source[0].sums(AMOUNT, self.source[1], self.offsets)
        return self._amounts

    def cells_at(self, chosen: Array) -> dict[str, Array]:
        """tp, fp, fn and tn at some steps, for each of the runs' quantities."""
        cells = {MASS: self.counts.take(chosen, axis=1).take(CELLS, axis=0)}
        if self.source is not None and len(self.source[0].quantities) > 1:
            runs, marks = self.source
            kept = np.zeros(len(self.keys), bool)
            kept[chosen] = kept[self.filled()[1][1:] - 1] = True
            steps = kept.nonzero()[0]
            marks, offsets = marks.take(steps, axis=1), steps.searchsorted(self.offsets)
            for quantity in runs.quantities[1:]:
                sums = runs.sums(quantity, marks, offsets)
                cells[quantity] = sums.take(steps.searchsorted(chosen), axis=1).take(CELLS, axis=0)
        return cells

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
        first = self.counts.take(self.offsets[:-1], axis=1, mode="clip")
        return first[FP] + first[TN], first[TP] + first[FN]


def steps_of(runs: Runs, corners_only: bool, with_squares: bool = False) -> Steps:
    """With `corners_only`, the negatives between two positive scores make a single step."""
    room = _most_steps(runs, corners_only)
    marks, offsets = np.empty((3, room), np.int64), np.empty(runs.groups + 1, np.int64)
    merge(runs.keys, runs.bounds, runs.above, corners_only, marks, offsets)
    return steps_from_marks(runs, marks, offsets, with_squares)


def steps_from_marks(runs: Runs, marks: Array, offsets: Array, with_squares: bool) -> Steps:
    size = int(offsets[-1])
    counts, squares = runs.sums(MASS, marks, offsets), None
    if with_squares:
        squares = runs.sums(SQUARE, marks, offsets)[:2] if runs.weighted else counts[:2]
    keys, above, source = marks[2, :size], runs.above[:2], (runs, marks)
    return Steps(keys, counts, offsets, above, runs.score_type, runs.first_group, squares, source)


def steps_from_masses(keys: Array, masses: Array, score_type: ScoreType) -> Steps:
    """Groups that share their keys, the origin's first, from `masses[class, group, step]`."""
    _, groups, size = masses.shape
    counts = np.empty((6, groups * size))
    counts[:2].reshape(masses.shape)[:] = masses
    offsets, nothing = np.arange(groups + 1) * size, np.zeros((2, groups))
    accumulate(offsets, nothing, nothing, counts)
    keys = np.broadcast_to(keys, (groups, size)).ravel() if groups > 1 else keys
    return Steps(keys, counts, offsets, nothing, score_type)


def _most_steps(runs: Runs, corners_only: bool) -> int:
    negatives, positives = sizes = runs.class_sizes()
    if runs.groups == 1 and max(sizes) > tuning.STEP_ROWS:
        # A piece is only long when it starts with a heavy tie, which takes one step.
        sides = runs.side(0), runs.side(1)
        negatives, positives = (
            len(k) and 1 + len(k) - k.searchsorted(k[0], "right") for k in sides
        )
    if corners_only:
        negatives = min(negatives, positives + runs.groups)
    return int(negatives + positives + 3 * runs.groups + 1)
