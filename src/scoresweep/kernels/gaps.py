"""Gaps: the negatives between two positive scores, or tied with one.

The gap above the positive at `corner`, in group `g`, has the number 2 * corner + g; its ties have
the next.
"""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u


@kernel
def find_gaps(
    keys: Array,
    bounds: Array,
    numbers: Array,
    corners: Array,
    corner_bounds: Array,
    edges: Array,
    gaps: Array,
) -> int:
    """The start and the number of each gap that holds some of the sorted keys; returns how many."""
    count, last = 0, -1
    for own in range(len(numbers)):
        group, at, end = numbers[own], bounds[own], bounds[own + 1]
        corner, stop = corner_bounds[group], corner_bounds[group + 1]
        # Without branches, which would be missed at every gap.
        while at < end and corner < stop:
            key, limit = keys[u(at)], corners[u(corner)]
            gap, placed = 2 * corner + group + (key == limit), key <= limit
            edges[u(count)], gaps[u(count)] = at, gap
            count += placed & (gap != last)
            last = gap if placed else last
            at, corner = at + placed, corner + 1 - placed
        if at < end:
            edges[count], gaps[count] = at, 2 * stop + group
            count += 1
    edges[count] = bounds[len(numbers)]
    return count


@kernel
def add_gaps(gaps: Array, keys: Array, mass: Array, tops: Array, totals: Array) -> None:
    """Add each mass to its gap's total, and keep the gap's first key."""
    for at in range(len(gaps)):
        tops[u(gaps[at])] = min(tops[u(gaps[at])], keys[at])
    for row in range(len(mass)):
        for at in range(len(gaps)):
            totals[row, u(gaps[at])] += mass[row, at]
