"""Sorted runs: the keys of each class of each group, from the highest score down."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import offsets_of, segment_positions, segment_sums, sizes_of
from scoresweep.engine.sorting import sort_segments
from scoresweep.inputs.score_type import ScoreType


@dataclass(slots=True)
class Runs:
    """Whole groups, or a piece of them: `above` and `below` then hold what was cut off.

    The same kernels thus serve a thread's block, a range read from disk and a Spark partition.
    """

    keys: Array
    # A column for each key. No rows: each key is one input row. One row: its count or, if
    # `weighted`, its weight. Two rows: the sums of weights and of their squares.
    mass: Array
    bounds: Array  # (class, group + 1): where each group's keys start and end
    above: Array  # (class, group)
    below: Array
    score_type: ScoreType
    weighted: bool
    first_group: int = 0

    @staticmethod
    def of(keys: Array, mass: Array, offsets: Array, score_type: ScoreType, weighted: bool) -> Runs:
        """Whole groups, from the offsets of all the negatives' segments and then the positives'."""
        groups = len(offsets) // 2
        bounds = np.empty((2, groups + 1), np.int64)
        bounds[0], bounds[1] = offsets[: groups + 1], offsets[groups:]
        nothing = np.zeros((2, groups))
        return Runs(keys, mass, bounds, nothing, nothing, score_type, weighted)

    @property
    def groups(self) -> int:
        return int(self.above.shape[1])

    def class_sizes(self) -> tuple[int, int]:
        """The keys of each class."""
        edge, last = self.bounds.item, self.groups
        return edge(0, last) - edge(0, 0), edge(1, last) - edge(1, 0)

    def __len__(self) -> int:
        return sum(self.class_sizes())

    def weights_and_squares(self, rows: slice = slice(None)) -> Array:
        mass = self.mass[:, rows]
        if len(mass) != 1:
            return mass if len(mass) else np.ones((2, mass.shape[1]))
        with np.errstate(over="ignore", under="ignore"):
            return np.stack([mass[0], mass[0] ** 2 if self.weighted else mass[0]])

    def mass_between(self, edges: Array) -> Array:
        """The rows, or their weight, between consecutive positions."""
        if len(self.mass):
            return segment_sums(self.mass[0], edges)
        return sizes_of(edges).astype(np.float64)

    def counts_at(self, key: int) -> Array:
        """Of a single group: tp, fp, fn and tn over one row, their squared weights in another."""
        counts = np.empty((2, 4))
        limits = np.iinfo(self.keys.dtype)
        for column, (start, end) in zip((1, 0), self.bounds.tolist(), strict=True):
            within = self.keys.dtype.type(min(max(key, limits.min), limits.max))
            cut = start + int(self.keys[start:end].searchsorted(within, "right")) * (
                key >= limits.min
            )
            counts[:, column::2] = self.mass_between(np.array([start, cut, end]))
            if self.weighted:
                parts = self.mass[-1, start:cut], self.mass[-1, cut:end]
                with np.errstate(all="ignore"):
                    squares = [
                        np.einsum("i,i", p, p) if len(self.mass) == 1 else p.sum() for p in parts
                    ]
                counts[1, column::2] = squares
        return counts

    def own_copy(self) -> Runs:
        """With arrays that hold these keys alone, negatives first."""
        (neg, neg_end), (pos, pos_end) = self.bounds[:, [0, -1]].tolist()
        keys = np.concatenate([self.keys[neg:neg_end], self.keys[pos:pos_end]])
        mass = np.concatenate([self.mass[:, neg:neg_end], self.mass[:, pos:pos_end]], axis=1)
        bounds = self.bounds - [[neg], [pos - (neg_end - neg)]]
        return replace(self, keys=keys, mass=np.ascontiguousarray(mass), bounds=bounds)

    def without_ties(self) -> Runs:
        """Whole groups with each run of tied keys as one, where that saves memory."""
        starts = np.ones(len(self.keys) + 1, bool)
        np.not_equal(self.keys[1:], self.keys[:-1], out=starts[1:-1])
        starts[self.bounds.ravel()] = True
        if np.count_nonzero(starts) > len(self.keys) // 2:
            return self
        edges = starts.nonzero()[0]
        if self.weighted:
            mass = segment_sums(self.weights_and_squares(), edges)
        else:
            mass = self.mass_between(edges)[np.newaxis]
        bounds = np.searchsorted(edges, self.bounds)
        return replace(self, keys=self.keys[edges[:-1]], mass=mass, bounds=bounds)


def unite(parts: Sequence[Runs], numbers: Sequence[Array], groups: int) -> Runs:
    """Runs over the rows of all the parts; `numbers` gives the new number of each part's groups."""
    score_type = ScoreType.common(part.score_type for part in parts)
    unsigned = (part.keys for part in parts if part.score_type is ScoreType.UINT64)
    if score_type is ScoreType.INT64 and any((keys < 0).any() for keys in unsigned):
        score_type = ScoreType.UINT64  # some scores are 2**63 or more
    weighted = any(part.weighted for part in parts)
    if weighted:
        one_row_each = all(len(part.mass) == part.weighted for part in parts)
        depth = 1 if one_row_each else 2
    else:
        depth = max(len(part.mass) for part in parts)

    sizes = np.zeros((2, groups), np.int64)
    above, below = np.zeros((2, 2, groups), np.longdouble)
    for part, number in zip(parts, numbers, strict=True):
        sizes[:, number] += sizes_of(part.bounds)
        above[:, number] += part.above
        below[:, number] += part.below
    offsets = offsets_of(sizes.ravel())
    cursors = offsets[:-1].reshape(2, groups).copy()
    keys, mass = np.empty(offsets[-1], score_type.key_dtype), np.empty((depth, offsets[-1]))
    for part, number in zip(parts, numbers, strict=True):
        for side, bounds in enumerate(part.bounds):
            starts, own, source = cursors[side, number], sizes_of(bounds), slice(*bounds[[0, -1]])
            at: Array | slice
            if len(own) == 1:
                at = slice(starts[0], starts[0] + own[0])
            else:
                at = segment_positions(starts, own)
            keys[at] = score_type.convert(part.keys[source], part.score_type)
            if depth == len(part.mass):
                mass[:, at] = part.mass[:, source]
            else:
                mass[:, at] = part.weights_and_squares(source)[:depth]
            cursors[side, number] += own
    sort_segments(keys, mass, offsets[:-1], offsets[1:])
    runs = Runs.of(keys, mass, offsets, score_type, weighted)
    runs.above, runs.below = above.astype(np.float64), below.astype(np.float64)
    return runs
