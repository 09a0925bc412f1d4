"""From rows to sorted runs: count, scatter by segment, sort each segment."""

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of
from scoresweep.engine.sorting import sort_segments
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.partition import count_slots, find_ranges, scatter
from scoresweep.threads import slices, stripes, thread_map

_MAX_RANGES = 256  # a row's range is kept in a byte
_GRID_BITS = 15
_SAMPLE_PER_RANGE = 24


def order_rows(rows: Rows) -> Runs:
    """Sort each class of each group. One large group is first split into ranges of scores.

    Ranges let threads sort apart and in cache; laid end to end, they are sorted as a whole.
    """
    size, score_type, codes = len(rows), rows.score_type, rows.groups.codes
    parts = stripes(size, least=2 * rows.groups.size)
    if codes is None:
        slots, counts = _count_ranges(rows, parts)
    else:
        slots, counts = codes, np.zeros((len(parts), rows.groups.size, 2), np.int64)
        labels = rows.target.block()
        thread_map(
            lambda at: count_slots(labels[parts[at]], slots[parts[at]], counts[at]),
            range(len(parts)),
            size,
        )
    offsets = offsets_of(counts.sum(axis=0).T.ravel())
    slot_count = counts.shape[1]
    cursors = np.empty_like(counts)
    cursors[:1] = offsets[:-1].reshape(2, slot_count).T
    for at in range(1, len(parts)):
        np.add(cursors[at - 1], counts[at - 1], out=cursors[at])

    keys = np.empty(size, score_type.key_dtype)
    mass = np.empty((int(rows.weight is not None), size))

    def scatter_part(at: int) -> None:
        for block in slices(parts[at].start, parts[at].stop, 4 * tuning.BLOCK_ROWS):
            labels, scores, weights, _ = rows.block(block)
            scores = score_type.for_kernels(scores)
            scatter(labels, scores, weights, slots[block], cursors[at], keys, mass)

    thread_map(scatter_part, range(len(parts)), size)
    sort_segments(keys, mass, offsets[:-1], offsets[1:])
    if codes is None:
        offsets = offsets[::slot_count]
    return Runs.of(keys, mass, offsets, score_type, weighted=rows.weight is not None)


def even_grid(low: int, high: int, bits: int) -> tuple[tuple[int, int, int], int]:
    """A grid of at most 2**bits cells from one key to another, and its number of cells."""
    shift = max((high - low).bit_length() - bits, 0)
    return (low, high, shift), ((high - low) >> shift) + 1


def _count_ranges(rows: Rows, parts: list[slice]) -> tuple[Array, Array]:
    """Each row's range, and the rows of each part, range and class."""
    size, score_type = len(rows), rows.score_type
    range_count = min(size // tuning.RANGE_ROWS, _MAX_RANGES)
    if range_count < 2:
        counts = np.empty((len(parts), 1, 2), np.int64)
        for at, part in enumerate(parts):
            positives = np.count_nonzero(rows.target.block(part))
            counts[at, 0] = part.stop - part.start - positives, positives
        return np.zeros(size, np.uint8), counts

    # Multiples of the golden ratio spread evenly, yet follow no period that the data might have.
    spread = np.arange(range_count * _SAMPLE_PER_RANGE) * 0.6180339887498949 % 1
    sample = score_type.keys(rows.score.take((np.sort(spread) * size).astype(np.int64)).block())
    sample.sort()
    # The grid leaves out the extremes, which would stretch it over empty keys.
    margin = _SAMPLE_PER_RANGE // 2
    grid, cells = even_grid(int(sample[margin]), int(sample[-margin]), _GRID_BITS)
    pivots = sample[_SAMPLE_PER_RANGE::_SAMPLE_PER_RANGE].astype(np.int64)
    pivot_cells = (pivots - np.int64(grid[0])).view(np.uint64) >> np.uint64(grid[2])
    # Ranges end at the edges of cells, so ties stay together. A heavy tie gets a range to itself.
    starts = np.zeros(cells + 1, np.uint8)
    starts[pivot_cells] = 1
    starts[pivot_cells[1:][pivot_cells[1:] == pivot_cells[:-1]] + np.uint64(1)] = 1
    range_of_cell = starts.cumsum(dtype=np.uint8)

    ranges = np.empty(size, np.uint8)
    counts = np.zeros((len(parts), int(range_of_cell[-1]) + 1, 2), np.int64)

    def count_part(at: int) -> None:
        scratch, own = np.empty(2048, np.uint16), np.zeros_like(counts[at])
        for block in slices(parts[at].start, parts[at].stop, 4 * tuning.BLOCK_ROWS):
            scores = score_type.for_kernels(rows.score.block(block))
            labels = rows.target.block(block)
            find_ranges(labels, scores, grid, range_of_cell, scratch, ranges[block], own)
        counts[at] = own

    thread_map(count_part, range(len(parts)), size)
    return ranges, counts
