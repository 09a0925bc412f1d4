"""Dealing rows to their segments in one pass: a segment takes a new chunk when its last is full."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import (
    WINDOW,
    cell_of,
    count_less,
    eight,
    grid_in,
    key_of,
    prefetch,
    smaller,
)

# Rows go through each loop in batches, so that their cache misses overlap.
BATCH = 512


@helper
def count_places(places: Array, rows: int, counts: Array) -> None:
    """Add 1 at each of the first places. There is room for 8 more, and the last count is spare."""
    for row in range(8):
        places[u(rows + row)] = len(counts) - 1
    for row in range(0, rows, 8):
        for place in eight(places, row):
            counts[place] += 1


@kernel
def deal_rows(
    scores: Array,
    labels: Array,
    groups: Array | None,
    flip: int,
    ranges: tuple[Array, Array, Array, Array],
    chunks: tuple[Array, Array, Array],
    chunk_bits: int,
    scratch: tuple[Array, Array, Array],
    keys: Array,
) -> bool:
    """Add each row's key to its segment, twice its piece plus its class. False if one is NaN.

    `ranges` has a grid; for each of its cells and each class, twice the range plus the class; and
    for each group its first segment, and the bits to drop from a range. Without cells, a piece is
    a group. Last come any keys at which ranges end, in place of the grid: `WINDOW` of them for as
    many windows, and then those windows. `chunks` has each segment's cursor, each chunk's segment,
    and the next free chunk. The last segment is a spare one, which fills up a batch.
    """
    (grid_fields, by_cell, by_group, lasts), (cursors, owners, free) = ranges, chunks
    (batch, segments, places), grid = scratch, grid_in(grid_fields)
    spare, mask, known = len(cursors) - 1, (1 << chunk_bits) - 1, True
    for start in range(0, len(scores), BATCH):
        size = smaller(BATCH, len(scores) - start)
        for at in range(size):
            score = scores[u(start + at)]
            known &= score == score
            batch[u(at)] = key_of(score) ^ flip
            if groups is not None and len(by_cell) == 0:
                piece = groups[u(start + at)]
            else:
                piece = cell_of(batch[u(at)], grid)
            segments[u(at)] = 2 * piece + (labels[u(start + at)] != 0)
        for at in range(size if len(lasts) else 0):
            first = WINDOW * count_less(lasts, 0, batch[u(at)])
            piece = first + count_less(lasts, WINDOW + first, batch[u(at)])
            segments[u(at)] = 2 * piece + (segments[u(at)] & 1)
        for at in range(size if len(by_cell) else 0):
            segment = by_cell[segments[u(at)]]
            if groups is not None:
                group = u(groups[u(start + at)])
                segment = by_group[group, 0] + (segment >> by_group[group, 1] & -2 | segment & 1)
            segments[u(at)] = segment
        cursors[spare] = spare << chunk_bits
        for at in range(8):
            segments[u(size + at)] = spare
        row = 0
        for at in range(0, size, 8):
            prefetch(scores, start + BATCH + at)
            for own in eight(segments, at):
                place = places[u(row)] = cursors[own]
                place, row = place + 1, row + 1
                if place & mask == 0:
                    owners[u(free[0])], place = own, free[0] << chunk_bits
                    free[0] += 1
                cursors[own] = place
        row = 0
        for at in range(0, size, 8):
            for place in eight(places, at):
                keys[u(place)] = batch[u(row)]
                prefetch(keys, place + 16)
                row += 1
    return known


@kernel
def cut_slices(keys: Array, lasts: Array, is_sorted: bool, edges: Array) -> None:
    """Cut slices after each of some keys. The first and last rows of `edges` have their ends."""
    for at in range(edges.shape[1]):
        for cut in range(len(lasts)):
            middle, end, last = edges[cut, at], edges[len(lasts) + 1, at], lasts[cut]
            if is_sorted:
                while middle < end:
                    probe = (middle + end) >> 1
                    middle, end = (probe + 1, end) if keys[u(probe)] <= last else (middle, probe)
            else:
                for row in range(middle, end):
                    key = keys[u(row)]
                    keys[u(row)], keys[u(middle)] = keys[u(middle)], key
                    middle += key <= last
            edges[cut + 1, at] = middle
