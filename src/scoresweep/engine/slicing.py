"""Pieces whose keys lie in slices of one array, and are never brought into order together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.sampling import sample_positions
from scoresweep.engine.segments import offsets_of, segment_sums
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.dealing import cut_slices
from scoresweep.kernels.labelled import TURNS
from scoresweep.kernels.lookup import ABOVE, BELOW, FIELDS, FIRST, ROWS, SIDE, STOP
from scoresweep.threads import thread_map

MOST_ROWS = 2**32 - 1  # that the counts between corners hold
_SAMPLE, _MOST_CUTS = 32, 1024  # keys for each cut; cuts of a piece at a time


def corner_side(rows: Array | Sequence[int], detail: int) -> Array:
    """The class to sort: the positives, or the negatives if they are fewer and will serve."""
    return np.asarray((detail != TURNS) | (rows[1] <= rows[0]), np.int64)


@dataclass(slots=True)
class Sliced:
    """Pieces by group, and within a group from the highest scores down."""

    keys: Array
    slices: Array  # a start and an end in each row
    pieces: Array  # a row for each, with the fields in `kernels/lookup.py`
    groups: Array  # of each piece
    score_type: ScoreType

    @staticmethod
    def of(
        keys: Array, slices: Array, segments: Array, groups: Array, score_type: ScoreType
    ) -> Sliced:
        """From each slice's segment: twice its piece, plus its class."""
        order = segments.astype(np.min_scalar_type(2 * len(groups))).argsort(kind="stable")
        slices = slices.take(order, axis=0)
        edges = offsets_of(np.bincount(segments, minlength=2 * len(groups)))
        pieces = np.zeros((len(groups), FIELDS), np.int64)
        rows = segment_sums(slices[:, 1] - slices[:, 0], edges)
        for field, values in ((FIRST, edges[:-1]), (STOP, edges[1:]), (ROWS, rows)):
            pieces[:, field : field + 2] = values.reshape(-1, 2)
        return Sliced(keys, slices, pieces, groups, score_type)

    def rows(self, field: int = ROWS) -> Array:
        """(piece, class)"""
        return self.pieces[:, field : field + 2]

    def plan(self, detail: int, is_sorted: bool, outside: Array | None = None) -> None:
        """Cut the pieces whose corners would not stay in cache, and fill in the other fields.

        `outside` has the rows above and below each group that are not here.
        """
        is_tie = np.zeros(len(self.pieces), bool)
        while len(long := np.flatnonzero(~is_tie & (self._loads(detail, is_sorted) > 1))):
            is_tie = self._cut(long, is_tie, detail, is_sorted)
        rows, groups = self.rows(), self.groups
        totals = np.concatenate([[[0, 0]], rows.cumsum(axis=0)])
        self.rows(ABOVE)[:] = totals[:-1] - totals[groups.searchsorted(groups)]
        self.rows(BELOW)[:] = totals[groups.searchsorted(groups, "right")] - totals[1:]
        if outside is not None:
            self.pieces[:, ABOVE : BELOW + 2] += outside.T[groups].astype(np.int64)

    def _loads(self, detail: int, is_sorted: bool) -> Array:
        """Each piece's size over the greatest that is wanted. This also chooses its side.

        Sorted slices cost nothing to cut, so those are also cut for the threads' sake.
        """
        negatives, positives = rows = self.rows().T
        sides = self.pieces[:, SIDE] = corner_side(rows, detail)
        corners = np.where(sides, positives, negatives)
        if not is_sorted:
            return np.asarray(corners / tuning.LOOKUP_KEYS)
        by_rows = np.minimum((negatives + positives) / (8 * tuning.RANGE_ROWS), corners)
        return np.asarray(np.maximum(corners / max(tuning.LOOKUP_KEYS // 2, 1), by_rows))

    def _cut(self, long: Array, is_tie: Array, detail: int, is_sorted: bool) -> Array:
        """Put several pieces in the place of each long one, and extend `is_tie` likewise."""
        counts = np.full(len(self.pieces), 2)
        if is_sorted:  # otherwise each cut takes a pass
            counts = np.minimum(np.ceil(2 * self._loads(detail, True)), _MOST_CUTS).astype(int)

        def cut(at: int) -> tuple[Array, Array, Array]:
            return self._parts(self.pieces[at].tolist(), int(counts[at]), detail, is_sorted)

        found = thread_map(cut, long.tolist(), 0 if is_sorted else len(self.keys))
        slices, pieces, ties = zip(*found, strict=True)
        starts = len(self.slices) + offsets_of(np.array([len(own) for own in slices]))
        for own, start in zip(pieces, starts, strict=False):
            own[:, FIRST : STOP + 2] += start
        copies, is_long = np.ones(len(is_tie), int), np.zeros(len(is_tie), bool)
        copies[long], is_long[long] = [len(own) for own in pieces], True
        self.pieces, self.groups = self.pieces.repeat(copies, axis=0), self.groups.repeat(copies)
        is_tie, is_long = is_tie.repeat(copies), is_long.repeat(copies)
        self.pieces[is_long], is_tie[is_long] = np.concatenate(pieces), np.concatenate(ties)
        self.slices = np.concatenate([self.slices, *slices])
        return is_tie

    def _parts(
        self, piece: list[int], count: int, detail: int, is_sorted: bool
    ) -> tuple[Array, Array, Array]:
        """The slices and pieces of about `count` parts of a piece, and which are heavy ties.

        In a tie, one key stands for all those of the class with the corners.
        """
        sides = [self.slices[piece[FIRST + side] : piece[STOP + side]] for side in (0, 1)]
        starts, ends = sides[piece[SIDE]].T
        offsets = offsets_of(ends - starts)
        rows = sample_positions(int(offsets[-1]), _SAMPLE * count)
        owners = offsets.searchsorted(rows, "right") - 1
        sample = np.sort(self.keys[starts[owners] + rows - offsets[owners]]).astype(np.int64)
        pivots, between = sample[_SAMPLE::_SAMPLE], sample[_SAMPLE // 2 :: _SAMPLE]
        heavy = pivots[(pivots == between[:-1]) | (pivots == between[1:])]
        lasts = np.unique(np.append(pivots, heavy[heavy > -(2**63)] - 1))
        edges = np.empty((len(lasts) + 2, len(sides[0]) + len(sides[1])), np.int64)
        edges[0], edges[-1] = np.concatenate(sides).T
        cut_slices(self.keys, lasts, is_sorted, edges)

        slices, sizes = np.stack([edges[:-1], edges[1:]], axis=2), edges[1:] - edges[:-1]
        bounds = np.array([0, len(sides[0]), edges.shape[1]])
        pieces = np.zeros((len(slices), FIELDS), np.int64)
        firsts = np.arange(len(slices))[:, np.newaxis] * edges.shape[1]
        pieces[:, FIRST : STOP + 2] = firsts + bounds[[0, 1, 1, 2]]
        pieces[:, ROWS : ROWS + 2] = segment_sums(sizes, bounds)
        is_tie = np.zeros(len(pieces), bool)
        is_tie[lasts.searchsorted(heavy)] = True
        for at in is_tie.nonzero()[0]:
            side = int(corner_side(pieces[at, ROWS : ROWS + 2], detail))
            own = slices[at, bounds[side] : bounds[side + 1]]
            kept = np.flatnonzero(own[:, 1] > own[:, 0])[:1]
            own[:, 1] = own[:, 0]
            own[kept, 1] += 1
        filled = sizes.any(axis=1)
        return slices.reshape(-1, 2), pieces[filled], is_tie[filled]
