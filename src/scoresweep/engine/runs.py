"""Sorted runs: the keys of each class of each group, from the highest score down."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.sampling import sample_positions
from scoresweep.engine.segments import segment_sums, sizes_of
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.areas import FN, FP, TN, TP
from scoresweep.kernels.steps import accumulate, accumulate_whole, count_rows, weigh_steps
from scoresweep.threads import slices, thread_map

# A quantity is something that rows add up to.
MASS, SQUARE, AMOUNT = "mass", "squares", "amount"
CELLS = TP, FP, FN, TN


@dataclass(slots=True)
class Runs:
    """Whole groups, or a piece of them: `above` and `below` then hold what was cut off.

    The same kernels thus serve a thread's block, a range read from disk and a Spark partition.
    """

    keys: Array
    # A column for each key. No rows: each key is one input row. One row: its count or, if
    # `weighted`, its weight. Two rows: the sums of weights and of their squares.
    # With trials, a key of one class may have no mass where the other class has the same key.
    # With `has_amounts`, one more row holds the amount times the count or weight.
    mass: Array
    bounds: Array  # (class, group + 1): where each group's keys start and end
    above: Array  # (2 * quantity + class, group)
    below: Array
    score_type: ScoreType
    weighted: bool
    first_group: int = 0
    has_amounts: bool = False
    fractional: bool = False  # whether counts may be parts of a row

    @staticmethod
    def of(
        keys: Array,
        mass: Array,
        offsets: Array,
        score_type: ScoreType,
        weighted: bool,
        has_amounts: bool = False,
        fractional: bool = False,
    ) -> Runs:
        """Whole groups, from the offsets of all the negatives' segments and then the positives'."""
        groups = len(offsets) // 2
        bounds = np.empty((2, groups + 1), np.int64)
        bounds[0], bounds[1] = offsets[: groups + 1], offsets[groups:]
        nothing = np.zeros((2 * (1 + weighted + has_amounts), groups))
        return Runs(
            keys, mass, bounds, nothing, nothing, score_type, weighted, 0, has_amounts, fractional
        )

    @property
    def groups(self) -> int:
        return int(self.above.shape[1])

    @property
    def whole_counts(self) -> bool:
        return not (self.weighted or self.fractional)

    @property
    def depth(self) -> int:
        """The rows of `mass` that come before the amounts."""
        return len(self.mass) - self.has_amounts

    @property
    def quantities(self) -> tuple[str, ...]:
        return (MASS,) + (SQUARE,) * self.weighted + (AMOUNT,) * self.has_amounts

    def class_sizes(self) -> tuple[int, int]:
        """The keys of each class."""
        edge, last = self.bounds.item, self.groups
        return edge(0, last) - edge(0, 0), edge(1, last) - edge(1, 0)

    def __len__(self) -> int:
        return sum(self.class_sizes())

    def side(self, label: int) -> Array:
        """The keys of one class."""
        return self.keys[self.bounds.item(label, 0) : self.bounds.item(label, -1)]

    def group(self, at: int) -> Runs:
        """A view of one group."""
        above, below = self.above[:, at : at + 1].copy(), self.below[:, at : at + 1].copy()
        return replace(self, bounds=self.bounds[:, at : at + 2].copy(), above=above, below=below)

    def marks_before(self, keys: Array) -> Array:
        """Of a single group: where each class reaches each of these keys, and where it ends."""
        marks, keys = np.empty((2, len(keys) + 1), np.int64), keys.astype(self.keys.dtype)
        for side, (start, end) in enumerate(self.bounds.tolist()):
            marks[side, :-1], marks[side, -1] = start + self.keys[start:end].searchsorted(keys), end
        return marks

    def sums(self, quantity: str, marks: Array, offsets: Array | None = None) -> Array:
        """A quantity at steps that end at `marks`, laid out as `Steps.counts`.

        `offsets` divides the steps among the groups, if there are several.
        """
        if offsets is None:
            offsets = np.array([0, marks.shape[1]])
        size, first = int(offsets[-1]), 2 * self.quantities.index(quantity)
        above, below = self.above[first : first + 2], self.below[first : first + 2]
        sums = np.empty((6, size))
        if quantity == MASS and not self.depth:
            count_rows(marks, offsets, self.bounds, above, below, sums)
            return sums
        values = self.mass[{MASS: 0, SQUARE: self.depth - 1, AMOUNT: -1}[quantity]]
        self._weigh(values, quantity == SQUARE and self.depth == 1, marks, sums)
        whole = quantity == MASS and self.whole_counts
        (accumulate_whole if whole else accumulate)(offsets, above, below, sums)
        # A compensated sum overflows to NaN.
        return np.fmin(sums, np.inf, out=sums) if quantity == SQUARE else sums

    def _weigh(self, values: Array, squared: bool, marks: Array, sums: Array) -> None:
        """A few steps across many keys, as the cuts between pieces are, go to threads."""
        size, keys = sums.shape[1], len(self)
        if not 8 < size < keys // (tuning.STEP_ROWS // 8 + 1):
            weigh_steps(values, squared, marks, size, self.bounds, sums)
            return

        def weigh(part: slice) -> None:
            starts = marks[:, part.start - 1 : part.start].copy() if part.start else self.bounds
            own = np.empty((2, part.stop - part.start))
            weigh_steps(values, squared, marks[:, part].copy(), own.shape[1], starts, own)
            sums[:2, part] = own

        thread_map(weigh, slices(0, size, size // 8), keys)

    def cells_at(self, key: int) -> dict[str, Array]:
        """Of a single group: tp, fp, fn and tn in each quantity, flagging the keys up to `key`."""
        limits = np.iinfo(self.keys.dtype)
        marks = self.marks_before(np.array([max(key + 1, limits.min)] if key < limits.max else []))
        return {name: self.sums(name, marks)[:, :1].take(CELLS, axis=0) for name in self.quantities}

    def deepened(self, depth: int) -> Array:
        """`mass` with `depth` rows before the amounts."""
        if depth == self.depth:
            return self.mass
        own = self.mass[0] if self.depth else np.ones(len(self.keys))
        with np.errstate(over="ignore", under="ignore"):
            rows = [own, own**2 if self.weighted else own][:depth]
        return np.array([*rows, *self.mass[self.depth :]])

    def own_copy(self) -> Runs:
        """With arrays that hold these keys alone, negatives first."""
        (neg, neg_end), (pos, pos_end) = self.bounds[:, [0, -1]].tolist()
        keys = np.empty(len(self), self.keys.dtype)
        mass = np.empty((len(self.mass), len(keys)), float)
        for own, copy in ((self.keys, keys), (self.mass, mass)):
            if copy.size:
                np.concatenate([own[..., neg:neg_end], own[..., pos:pos_end]], axis=-1, out=copy)
        bounds = self.bounds - [[neg], [pos - (neg_end - neg)]]
        return replace(self, keys=keys, mass=mass, bounds=bounds)

    def without_ties(self) -> Runs:
        """Whole groups with each run of tied keys as one, where that saves memory."""
        at = sample_positions(max(len(self.keys) - 1, 0), min(len(self.keys) // 16, 256))
        if 4 * np.count_nonzero(self.keys[at] == self.keys[at + 1]) < len(at):
            return self
        starts = np.ones(len(self.keys) + 1, bool)
        np.not_equal(self.keys[1:], self.keys[:-1], out=starts[1:-1])
        starts[self.bounds.ravel()] = True
        if np.count_nonzero(starts) > len(self.keys) // 2:
            return self
        return self.joined(starts.nonzero()[0])

    def joined(self, edges: Array) -> Runs:
        """With the keys between two edges as one, the first. Every row of its mass can be added.

        The edges must include the bounds.
        """
        mass = segment_sums(self.deepened(2) if self.weighted else self.mass, edges)
        if not self.depth:
            mass = np.vstack([sizes_of(edges), mass])
        keys, bounds = self.keys[edges[:-1]], np.searchsorted(edges, self.bounds)
        return replace(self, keys=keys, mass=np.ascontiguousarray(mass), bounds=bounds)
