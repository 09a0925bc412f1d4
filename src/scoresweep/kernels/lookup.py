"""Counting rows between known keys, the corners, without sorting them."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import WINDOW, count_less, key_of, prefetch, smaller
from scoresweep.kernels.partition import cell_of


@kernel
def index_corners(corners: Array, grid: tuple[int, int, int], cells: Array) -> int:
    """Fill zeroed `cells` with twice the corners before each, plus 1 if it holds any.

    Returns how many corners lie beyond the first window of their cell.
    """
    low, high, shift = grid
    for at in range(len(corners)):
        cells[cell_of(corners[u(at)], low, high, shift)] += 1
    before = crowded = 0
    for cell in range(len(cells)):
        inside = cells[u(cell)]
        cells[u(cell)] = 2 * before + (inside > 0)
        before += inside
        crowded += inside - smaller(WINDOW, inside)
    return crowded


@kernel
def count_between(
    scores: Array,
    flip: int,
    corners: Array,
    grid: tuple[int, int, int],
    cells: Array,
    scratch: Array,
    counts: Array,
) -> int:
    """Count the rows just above each corner and, in the second half of `counts`, tied with it.

    `flip` is that of the scores, or -1 for keys. `corners` ends with a window of the largest key.
    Returns the least key met. Each loop does one lookup for a batch, so that cache misses overlap.
    """
    low, high, shift = grid
    last, batch = len(corners) - WINDOW, scratch.shape[1]
    least = key_of(scores[0]) ^ flip
    for start in range(0, len(scores), batch):
        size = smaller(batch, len(scores) - start)
        for at in range(size):
            key = key_of(scores[u(start + at)]) ^ flip
            least = smaller(least, key)
            scratch[0, u(at)] = cell_of(key, low, high, shift)
        unsure = 0
        for at in range(size):
            entry = cells[scratch[0, u(at)]]
            scratch[0, u(at)] = entry >> 1
            scratch[1, u(unsure)] = at
            unsure += entry & 1
        for turn in range(unsure):
            at = scratch[1, u(turn)]
            key, place = key_of(scores[u(start + at)]) ^ flip, scratch[0, u(at)] + 0
            less = count_less(corners, place, key)
            place += less
            if less == WINDOW:
                span = WINDOW  # gallop, then bisect: a crowded cell costs log time
                while place + span < last and corners[u(place + span)] < key:
                    span *= 2
                while span > 1:
                    span >>= 1
                    place += span * (corners[u(smaller(place + span - 1, last))] < key)
                place += corners[u(place)] < key
            scratch[0, u(at)] = place + (last + 1) * (corners[u(place)] == key)
        for at in range(size):
            prefetch(scores, start + size + at)
            counts[scratch[0, u(at)]] += 1
    top: int = least
    return top


@kernel
def find_corners(positives: Array, corners: Array, ends: Array) -> int:
    """Write the distinct keys of sorted positives and where each ends, and count them."""
    size = 0
    for at in range(len(positives)):
        size += at == 0 or positives[u(at)] != positives[u(at - 1)]
        corners[u(size - 1)], ends[u(size - 1)] = positives[u(at)], at + 1
    return size


@kernel
def mark_corners(
    corners: Array,
    ends: Array,
    counts: Array,
    top: int,
    side: int,
    bounds: Array,
    with_origin: bool,
    marks: Array,
) -> int:
    """The marks that `merge` would write, if `side` has the corners; returns their number.

    The other class's rows between two corners get the key just below the upper one.
    """
    own, others, keys = marks[side], marks[1 - side], marks[2]
    rare, common, key, out = bounds[side, 0], bounds[1 - side, 0], top, 0 + with_origin
    own[0], others[0], keys[0] = rare, common, top
    for at in range(len(ends)):
        common += counts[u(at)]
        own[u(out)], others[u(out)], keys[u(out)] = rare, common, key
        out += counts[u(at)] > 0
        rare, common = bounds[side, 0] + ends[u(at)], common + counts[u(len(ends) + 1 + at)]
        own[u(out)], others[u(out)], keys[u(out)] = rare, common, corners[u(at)]
        key, out = corners[u(at)] + 1, out + 1
    own[out], others[out], keys[out] = rare, bounds[1 - side, 1], key
    return out + 1 if common < bounds[1 - side, 1] else out
