"""Gaps: the negatives between two positive scores, or tied with one.

The gap above the positive at `corner`, in group `g`, has the number 2 * corner + g; its ties have
the next.
"""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u

_STRIDE = 8


@helper
def _first_from(keys: Array, at: int, end: int, limit: int) -> int:
    """Where the keys reach `limit`. Most gaps are short, and take one round with no branch."""
    while at + _STRIDE <= end:
        passed = 0
        for ahead in range(_STRIDE):
            passed += keys[u(at + ahead)] < limit
        at += passed
        if passed < _STRIDE:
            return at
    while at < end and keys[u(at)] < limit:
        at += 1
    return at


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
    count = 0
    for own in range(len(numbers)):
        group, at, end = numbers[own], bounds[own], bounds[own + 1]
        stop = corner_bounds[group + 1]
        for corner in range(corner_bounds[group], stop):
            limit = corners[u(corner)]
            edges[u(count)], gaps[u(count)] = at, 2 * corner + group
            start, at = at, _first_from(keys, at, end, limit)
            count += at > start  # a branch here would often be missed
            if at < end and keys[u(at)] == limit:
                edges[count], gaps[count] = at, 2 * corner + group + 1
                count += 1
                while at < end and keys[u(at)] == limit:
                    at += 1
        if at < end:
            edges[count], gaps[count] = at, 2 * stop + group
            count += 1
    edges[count] = bounds[len(numbers)]
    return count


@kernel
def add_gaps(gaps: Array, edges: Array, keys: Array, tops: Array, counts: Array) -> None:
    """Add the keys between each two edges to their gap's count, and keep the gap's first key."""
    for at in range(len(gaps)):
        gap = u(gaps[at])
        tops[gap] = min(tops[gap], keys[u(edges[at])])
        counts[gap] += edges[at + 1] - edges[at]
