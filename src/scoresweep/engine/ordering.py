"""From rows to sorted runs: count, scatter by segment, sort each segment."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import ranges_by_cell, scores_changed
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of
from scoresweep.engine.sorting import sort_segments
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.partition import (
    find_groups,
    find_ranges,
    scatter_keys,
    scatter_values,
    split_classes,
)
from scoresweep.threads import slices, thread_map, thread_shares

_MAX_RANGES = 128  # a row's range and class are kept in a byte


class Scattered(NamedTuple):
    """Keys in segments by class and then by group or range, not yet sorted within them.

    Ranges let threads sort apart and in cache; laid end to end, they are sorted as a whole.
    """

    keys: Array
    mass: Array
    offsets: Array
    score_type: ScoreType
    grouped: bool
    weighted: bool
    has_amounts: bool
    fractional: bool
    # Lines with trials are sorted once, as negatives. The second half is for their positives.
    lines: int | None

    def sort(self) -> Runs:
        keys, mass, offsets = self.keys, self.mass, self.offsets
        sort_segments(keys, _carried(mass, self.lines), offsets[:-1], offsets[1:])
        if not self.grouped:
            _check_order_at(offsets, keys)
            offsets = offsets[:: len(offsets) // 2]
        if self.lines is not None:
            keys, mass, offsets = self._by_class(self.lines, offsets[: len(offsets) // 2 + 1])
        if self.has_amounts and len(mass) > 1:
            np.multiply(mass[-1], mass[0], out=mass[-1])
        return Runs.of(
            keys, mass, offsets, self.score_type, self.weighted, self.has_amounts, self.fractional
        )

    def _by_class(self, lines: int, starts: Array) -> tuple[Array, Array, Array]:
        """Give each line a key in both classes; where few have positives, only those."""
        keys, mass = self.keys.reshape(2, lines), self.mass.reshape(len(self.mass), 2, lines)

        def split(part: slice) -> int:
            keys[1, part], own = keys[0, part], mass[..., part]
            for row in own[1:]:
                row[1] = row[0]
            if self.weighted:
                with np.errstate(over="ignore", under="ignore"):
                    own[0] *= own[1]
                    own[1] *= own[0]
            return int(np.count_nonzero(own[0, 1] > 0))

        parts = slices(0, lines, tuning.BLOCK_ROWS)
        size, ends = sum(thread_map(split, parts, lines)), starts[1:]
        if 0 < 4 * size < lines:
            found = thread_map(lambda p: p.start + (mass[0, 1, p] > 0).nonzero()[0], parts, lines)
            kept = np.concatenate(found)
            thread_map(lambda row: np.copyto(row[:size], row[kept]), [keys[1], *mass[:, 1]], lines)
            ends = kept.searchsorted(ends)
        offsets = np.concatenate([starts, lines + ends])
        return self.keys[: offsets[-1]], self.mass[:, : offsets[-1]], offsets


def _check_order_at(offsets: Array, keys: Array) -> None:
    """Scores are read for their range and again for their key, and kernels rely on the order."""
    if len(offsets) > 3:
        ends = offsets[:: len(offsets) // 2]
        seams = offsets[(offsets[:, np.newaxis] != ends).all(axis=1)]
        if (keys[seams - 1] > keys[seams]).any():
            raise scores_changed()


def order_rows(rows: Rows) -> Runs:
    """Sort each class of each group."""
    return scatter_rows(rows).sort()


def _carried_values(rows: Rows, part: slice) -> list[Array]:
    """With trials, the positives and the negatives; then any weights and amounts."""
    columns = rows.weight, rows.amount
    values = [column.block(part) for column in columns if column is not None]
    if rows.trials is not None:
        positives = rows.target.block(part)
        negatives = rows.trials.block(part) - positives
        negatives.setflags(write=False)
        values[:0] = positives, negatives
    return values


def _carried(mass: Array, lines: int | None) -> list[Array]:
    """Where `_carried_values` lie while they are sorted."""
    return list(mass) if lines is None else [mass[0, lines:], *mass[:, :lines]]


def _labels(rows: Rows, part: slice) -> Array:
    if rows.trials is None:
        return rows.target.block(part)
    labels = np.zeros(len(range(len(rows))[part]), np.uint8)
    labels.setflags(write=False)
    return labels


def scatter_rows(rows: Rows) -> Scattered:
    size, score_type, grouped = len(rows), rows.score_type, rows.groups.codes is not None
    lines = None if rows.trials is None else size
    keys = np.empty(size + (lines or 0), score_type.key_dtype)
    quantities = (lines is not None) + rows.weighted + rows.has_amounts
    mass = np.empty((quantities, len(keys)), float)
    if grouped or _range_count(rows) > 1 or len(mass) > rows.weighted:
        offsets = _scatter(rows, keys, _carried(mass, lines))
    else:
        block = rows.block()
        scores = score_type.for_kernels(block.score)
        offsets = np.array([0, split_classes(block.target, scores, block.weight, keys, mass), size])
        if score_type.flip:
            keys ^= score_type.flip
    kinds = rows.weighted, rows.has_amounts, rows.fractional
    return Scattered(keys, mass, offsets, score_type, grouped, *kinds, lines)


def _range_count(rows: Rows) -> int:
    """A row that carries values takes several times the cache while it is sorted."""
    size = len(rows) * (1 if rows.plain else 6)
    if size <= tuning.LONGEST_RANGE_ROWS:
        return 1
    count = size // tuning.RANGE_ROWS
    return min(count + count % 2, _MAX_RANGES)  # even, for the threads' sake


def _scatter(rows: Rows, keys: Array, carried: list[Array]) -> Array:
    """Fill `keys` and `carried`; return the offsets of the segments, the negatives' first."""
    size, score_type = len(rows), rows.score_type
    parts = thread_shares(size, least=2 * rows.groups.size)
    by_range = rows.groups.codes is None and _range_count(rows) > 1
    segments, counts = (_count_ranges if by_range else _count_groups)(rows, parts)
    offsets = offsets_of(reduce(np.add, counts).reshape(-1, 2).T.ravel())
    cursors = [offsets[:-1].reshape(2, -1).T.flatten()]
    for earlier in counts[:-1]:
        cursors.append(cursors[-1] + earlier)

    def scatter_part(at: int) -> None:
        own = np.tile(cursors[at], (1 + len(carried), 1))  # away from the other threads' cursors
        for block in rows.score.blocks(parts[at], (1 if carried else 4) * tuning.BLOCK_ROWS):
            scores = score_type.for_kernels(rows.score.block(block))
            scatter_keys(scores, score_type.flip, segments[block], own[0], keys)
            for row, values in enumerate(_carried_values(rows, block)):
                scatter_values(values, segments[block], own[1 + row], carried[row])

    thread_map(scatter_part, range(len(parts)), size)
    return offsets


def _count_groups(rows: Rows, parts: list[slice]) -> tuple[Array, list[Array]]:
    """Each row's segment, and each part's rows in each segment."""
    segments = np.empty(len(rows), np.uint32)

    def count_part(part: slice) -> Array:
        counts, labels = np.zeros(2 * rows.groups.size, np.int64), _labels(rows, part)
        codes = rows.groups.codes
        codes = np.zeros(len(labels), np.int32) if codes is None else codes[part]
        codes.setflags(write=False)
        find_groups(labels, codes, segments[part], counts)
        return counts

    return segments, thread_map(count_part, parts or [slice(0)], len(rows))


def _count_ranges(rows: Rows, parts: list[slice]) -> tuple[Array, list[Array]]:
    size, score_type = len(rows), rows.score_type
    grid, segment_of_cell = ranges_by_cell(rows, _range_count(rows))
    segments, flip = np.empty(size, np.uint8), score_type.flip

    def count_part(part: slice) -> Array:
        keys, cells = np.empty(1024, score_type.key_dtype), np.empty(1024, np.uint16)
        counts = np.zeros(int(segment_of_cell[-1]) + 1, np.int64)
        for block in rows.score.blocks(part, 4 * tuning.BLOCK_ROWS):
            labels, scores = _labels(rows, block), score_type.for_kernels(rows.score.block(block))
            find_ranges(
                labels, scores, flip, grid, keys, segment_of_cell, cells, segments[block], counts
            )
        return counts

    return segments, thread_map(count_part, parts, size)
