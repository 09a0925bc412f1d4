"""Sorting one class alone, and counting the other's rows between its keys, the corners.

The kernels run in the order of this file, with a sort after the first. They read a *piece*, a row
of integers that describes one group or one range of scores.
"""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.dealing import BATCH, count_places
from scoresweep.kernels.gathering import list_eight, rank_eight
from scoresweep.kernels.intrinsics import (
    WINDOW,
    bit_count,
    bit_length,
    cell_of,
    count_less_in_register,
    eight,
    grid_in,
    key_of,
    larger,
    prefetch,
    smaller,
)
from scoresweep.kernels.labelled import STRETCHES, TURNS

# Fields of a piece; add the class to each. The first and the stop of its slices of keys, its rows,
# and the rows of its group that lie above and below it.
FIRST, STOP, ROWS, ABOVE, BELOW = range(0, 10, 2)
# The class with the corners, and the start and end of its keys in their copy. The piece's place
# among the groups of the steps. Its number of corners, and its least key.
SIDE, START, END, SLOT, SIZE, TOP = range(10, 16)
FIELDS = 16
GRID_FIELDS = 6  # those of `cell_of`, and the number of cells
CELL_BITS = 5  # up to 2**this cells for each corner
MOST_BITS = 20  # of a grid whose words stay in cache


@kernel
def gather_side(keys: Array, slices: Array, piece: Array, corners: Array) -> None:
    """Copy the keys of the class that has the corners. The first place stays free."""
    out = piece[START] = 1
    for at in range(piece[FIRST + piece[SIDE]], piece[STOP + piece[SIDE]]):
        start, size = slices[at, 0], slices[at, 1] - slices[at, 0]
        for row in range(size):
            corners[u(out + row)] = keys[u(start + row)]
        out += size
    piece[END] = out


@helper
def _dense_span(corners: Array, start: int, stop: int) -> tuple[int, int]:
    """The keys from the first of these corners to the last, less any far outliers."""
    if start == stop:
        return 0, 0
    margin = ((stop - start) >> 10) + (stop - start > 8)
    low, high = corners[start + margin] + 0, corners[stop - 1 - margin] + 0
    reach = (high - low) >> 1
    return (
        low - smaller(reach, low - corners[start]),
        high + smaller(reach, corners[stop - 1] - high),
    )


@kernel
def index_corners(
    piece: Array,
    ceiling: int,
    most_bits: int,
    corners: Array,
    ends: Array,
    grid: Array,
    cells: Array,
    words: Array,
) -> int:
    """Keep each sorted key once, with its rows so far and its cell in a grid of `most_bits`.

    `ceiling` is always the first corner: with no threshold above it, a rule needs its own counts.
    Each corner sets a bit of `words`: that of its cell, or the next that is free. A word has 32
    bits, and above them the number of those before. Returns how many corners were moved far.
    """
    corners[0], ends[0] = ceiling, 0
    last, below_zero, earlier = 0, 0, corners[0]
    for at in range(1, piece[END]):
        key = corners[u(at)]
        last, earlier = last + (key != earlier), key
        corners[u(last)], ends[u(last)] = key, at
        below_zero = last if key < 0 else below_zero
    size, ends[last] = last + 1, piece[ROWS + piece[SIDE]]  # one key may stand for a long tie
    greatest = ~(-1 << 8 * corners.itemsize - 1)
    for at in range(WINDOW):
        corners[u(size + at)] = greatest
    piece[SIZE], piece[TOP] = size, corners[0 + (ends[0] == 0)]

    # Most of the keys between two floats of opposite signs are of tiny numbers that never occur.
    grid[0], grid[1] = _dense_span(corners, 1, below_zero + 1)
    grid[2], grid[3] = _dense_span(corners, below_zero + 1, size)
    span = u(grid[1] - grid[0]) + u(grid[3] - grid[2])
    shift = grid[4] = larger(bit_length(span) - smaller(bit_length(size) + CELL_BITS, most_bits), 0)
    # The last cell is best left empty: very many rows can lie beyond the last corner.
    end, limit = (1, -1) if 0 < below_zero == last else (3, greatest)
    grid[end] += smaller(2 << shift, limit - grid[end])
    count, fields = np.int64(span >> u(shift) & u(2**32 - 1)) + 3, grid_in(grid)
    grid[5], used = count, (count + size + 31) >> 5
    for at in range(size):
        cells[u(at)] = cell_of(corners[u(at)], fields)
    for at in range(used):
        words[u(at)] = 0
    lead, crowded, rank = 0, 0, 0  # LLVM would turn a choice in this loop into a costly branch
    for at in range(size):
        own = cells[u(at)] - at
        lead = larger(lead, own)
        words[u(lead + at) >> u(5)] |= 1 << (lead + at & 31)
        crowded += lead - own > WINDOW
    for at in range(used):
        words[u(at)], rank = words[u(at)] | rank << 32, rank + bit_count(words[u(at)])
    return crowded


@helper
def _without_repeats(keys: Array, size: int, common: int) -> int:
    """Leave one copy of a key, at the end, and return the new size. There is room for 8 more."""
    kept = 0
    for at in range(8):
        keys[u(size + at)] = common
    for at in range(0, size, 8):
        for key in eight(keys, at):
            keys[u(kept)], kept = key, kept + (key != common)
    keys[u(kept)] = common
    return kept + 1


@kernel
def count_between(
    scores: Array,
    flip: int,
    slices: Array,
    piece: Array,
    corners: Array,
    grid: Array,
    words: Array,
    batch: Array,
    places: Array,
    unsure: Array,
    counts: Array,
) -> bool:
    """Count the other class's rows just above each corner and then, further on, tied with each.

    `flip` is that of the scores, or -1 for keys. False if a score is NaN.
    """
    size, fields, other = piece[SIZE], grid_in(grid), 1 - piece[SIDE]
    least, common, known = corners[size], corners[size], True
    for at in range(piece[FIRST + other], piece[STOP + other]):
        end, following = slices[at, 1], slices[smaller(at + 1, len(slices) - 1), 0]
        for start in range(slices[at, 0], end, BATCH):
            rows, ties = smaller(BATCH, end - start), 0
            ahead = start + rows if start + rows < end else following
            for row in range(rows):
                score = scores[u(start + row)]
                known &= score == score
                batch[u(row)] = key_of(score) ^ flip
                least, ties = smaller(least, batch[u(row)]), ties + (batch[u(row)] == common)
            if 4 * ties > rows:  # one row stands for a heavy tie, whose count would be a bottleneck
                rows, ties = _without_repeats(batch, rows, common), ties - 1
            else:
                common, ties = batch[0], 0
            for row in range(rows):
                places[u(row)] = cell_of(batch[u(row)], fields)
            for row in range(8):
                places[u(rows + row)] = grid[5] - 1
            turns = 0
            for row in range(0, rows, 8):
                # Unless a cell's own bit is set, its rank is the number of corners above it.
                prefetch(scores, ahead + row)
                turns += list_eight(rank_eight(words, places, row), row, unsure, turns)
            for turn in range(turns):
                row = unsure[u(turn)]
                key, place = batch[u(row)], places[u(row)] - 1
                place += count_less_in_register(corners, place, key)
                if corners[u(place)] < key:
                    span = 2  # gallop, then bisect: crowded corners cost log time
                    while place + span < size and corners[u(place + span)] < key:
                        span *= 2
                    while span > 1:
                        span >>= 1
                        place += span * (corners[u(smaller(place + span, size))] < key)
                    place += 1
                places[u(row)] = place + (size + 1 if corners[u(place)] == key else 0)
            counts[places[u(rows - 1)]] += ties
            count_places(places, rows, counts)
    piece[TOP] = smaller(piece[TOP], least)
    return known


@kernel
def mark_corners(
    piece: Array,
    detail: int,
    corners: Array,
    ends: Array,
    counts: Array,
    marks: Array,
    grains: Array,
    offsets: Array,
    bounds: Array,
    outside: Array,
) -> None:
    """Add the piece's marks, as `merge` would write them, and leave `counts` at zero.

    The rows between two corners get the key just below the upper one. `bounds` and `outside`,
    which holds the rows above and then those below, are for `count_rows`. `counts` has two
    places for each corner, and 9 more.
    """
    side, slot, size, top = piece[SIDE], piece[SLOT], piece[SIZE], piece[TOP]
    for label in range(2):
        bounds[label, slot + 1] = bounds[label, slot] + piece[ROWS + label]
        outside[label, slot], outside[2 + label, slot] = piece[ABOVE + label], piece[BELOW + label]
    other, first, start = 1 - side, offsets[slot], bounds[side, slot]
    rare, common, key = start, bounds[other, slot], top
    marks[side, first], marks[other, first], marks[2, first], grains[first] = rare, common, top, 0
    has_rows = piece[ROWS] + piece[ROWS + 1] > 0
    out = first + (has_rows & (piece[ABOVE] + piece[ABOVE + 1] == 0))
    # The most rows of a corner that may join a stretch. The top score never does.
    most = 2**40 if detail == TURNS else 1 if detail == STRETCHES else -1
    in_stretch = False
    for begin in range(0, size, 8):
        last, others = smaller(begin + 7, size - 1), 0
        for at in range(8):
            others |= counts[u(begin + at)] | counts[u(size + 1 + begin + at)]
        is_bare = (others == 0) & (start + ends[u(last)] - rare <= most * (last + 1 - begin))
        if in_stretch & is_bare:  # the last of them would take over the marks of the others
            begin, rare = last, start + ends[u(last - 1)]
        for at in range(begin, last + 1):
            gap, tied, own = counts[u(at)], counts[u(size + 1 + at)], start + ends[u(at)] - rare
            common += gap
            marks[side, u(out)], marks[other, u(out)], marks[2, u(out)] = rare, common, key
            grains[u(out)] = 0
            joins = (tied == 0) & (own <= most)
            out += (gap > 0) - (in_stretch & joins & (gap == 0))
            rare, common, key = rare + own, common + tied, corners[u(at)]
            marks[side, u(out)], marks[other, u(out)], marks[2, u(out)] = rare, common, key
            grains[u(out)] = own
            out += own + tied > 0
            key, in_stretch = larger(key + 1, top), joins & (out > first + 2)
    marks[side, out], marks[other, out], marks[2, out] = rare, bounds[other, slot + 1], key
    grains[out], offsets[slot + 1] = 0, out + (common < bounds[other, slot + 1])
    for at in range(2 * size + 2):
        counts[u(at)] = 0
