"""Pieces whose keys lie in slices of one array, and are never brought into order together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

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


def corner_side(rows: Array | Sequence[int], detail: int) -> Array:
    """The class to sort: the positives, or the negatives if they are fewer and will serve."""
    return np.logical_or(detail != TURNS, rows[1] <= rows[0]).astype(np.int64)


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
        """Halve the pieces whose corners would not stay in cache, and fill in the other fields.

        `outside` has the rows above and below each group that are not here.
        """
        long = _is_long(self.rows().T, detail, is_sorted).nonzero()[0]
        if len(long):
            self._halve(long, detail, is_sorted)
        rows, groups = self.rows(), self.groups
        totals = np.concatenate([[[0, 0]], rows.cumsum(axis=0)])
        self.rows(ABOVE)[:] = totals[:-1] - totals[groups.searchsorted(groups)]
        self.rows(BELOW)[:] = totals[groups.searchsorted(groups, "right")] - totals[1:]
        if outside is not None:
            self.pieces[:, ABOVE : BELOW + 2] += outside.T[groups].astype(np.int64)
        self.pieces[:, SIDE] = corner_side(rows.T, detail)

    def _halve(self, long: Array, detail: int, is_sorted: bool) -> None:
        def halves(part: _Part) -> list[_Part]:
            return part.halves(self.keys, detail, is_sorted)

        parts = [
            _Part(at, [self.slices[own[FIRST + c] : own[STOP + c]] for c in (0, 1)], own[ROWS:][:2])
            for at, own in zip(long.tolist(), self.pieces[long].tolist(), strict=True)
        ]
        while waiting := [
            at
            for at, part in enumerate(parts)
            if not part.is_tie and _is_long(part.rows, detail, is_sorted)
        ]:
            work = 0 if is_sorted else len(self.keys)
            found = dict(zip(waiting, thread_map(halves, [parts[at] for at in waiting], work)))  # noqa: B905
            parts = [half for at, part in enumerate(parts) for half in found.get(at, [part])]
        slices = [own for part in parts for own in part.slices]
        edges = len(self.slices) + offsets_of(np.array([len(own) for own in slices]))
        pieces = np.zeros((len(parts), FIELDS), np.int64)
        for field, values in ((FIRST, edges[:-1]), (STOP, edges[1:])):
            pieces[:, field : field + 2] = values.reshape(-1, 2)
        pieces[:, ROWS : ROWS + 2] = [part.rows for part in parts]
        copies = np.maximum(
            np.bincount([part.piece for part in parts], minlength=len(self.pieces)), 1
        )
        is_long = np.isin(np.arange(len(copies)), long).repeat(copies)
        self.pieces, self.groups = self.pieces.repeat(copies, axis=0), self.groups.repeat(copies)
        self.pieces[is_long], self.slices = pieces, np.concatenate([self.slices, *slices])


def _is_long(rows: Array | Sequence[int], detail: int, is_sorted: bool) -> Array:
    """Sorted slices cost nothing to cut, so those are also cut for the threads' sake."""
    corners = np.where(corner_side(rows, detail), rows[1], rows[0])
    if not is_sorted:
        return corners > tuning.LOOKUP_KEYS
    long = (corners > 1) & (rows[0] + rows[1] > 4 * tuning.RANGE_ROWS)
    return long | (corners > max(tuning.LOOKUP_KEYS // 2, 1))


class _Part(NamedTuple):
    piece: int
    slices: list[Array]  # of each class
    rows: list[int]
    is_tie: bool = False  # then one key stands for all those of the class with the corners

    def halves(self, keys: Array, detail: int, is_sorted: bool) -> list[_Part]:
        """On either side of the median corner. If that is a heavy tie, it stands between them."""
        side = int(corner_side(self.rows, detail))
        starts, ends = self.slices[side].T
        offsets, rows = offsets_of(ends - starts), sample_positions(self.rows[side], 63)
        owners = offsets.searchsorted(rows, "right") - 1
        sample = np.sort(keys[starts[owners] + rows - offsets[owners]]).tolist()
        median, is_tie = sample[31], sample[31] in (sample[15], sample[47])
        cuts = [[own[:, 0].copy()] for own in self.slices]
        for own, edges in zip(self.slices, cuts, strict=True):
            for last in [median - 1, median] if is_tie else [median]:
                edges.append(edges[-1].copy())
                if last >= -(2**63):
                    cut_slices(
                        keys, np.stack([edges[-2], own[:, 1]], 1), last, is_sorted, edges[-1]
                    )
            edges.append(own[:, 1])
        parts = []
        for at, ends_by_class in enumerate(zip(*map(pairwise, cuts), strict=True)):
            slices = [np.stack(pair, 1)[pair[1] > pair[0]] for pair in ends_by_class]
            sizes = [int((stop - start).sum()) for start, stop in ends_by_class]
            if is_tie and at == 1:
                side = int(corner_side(sizes, detail))
                slices[side] = slices[side][:1, :1] + np.arange(2)
            parts.append(_Part(self.piece, slices, sizes, is_tie and at == 1))
        return [part for part in parts if any(part.rows)]
