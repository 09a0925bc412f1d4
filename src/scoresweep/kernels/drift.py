"""Walking each group's steps beside the sorted keys of its reference."""

from scoresweep.aliases import Array
from scoresweep.kernels.areas import FP, NEG, TN
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import smaller
from scoresweep.kernels.partition import first_at_least

_NEAR = 8


@helper
def _advance(keys: Array, at: int, stop: int, key: int) -> int:
    """The first place from `at` with at least this key. A short way takes no branch."""
    reach = _NEAR
    if at + _NEAR <= stop:
        passed = 0
        for ahead in range(_NEAR):
            passed += keys[u(at + ahead)] < key
        if passed < _NEAR:
            return at + passed
    while at + reach < stop and keys[u(at + reach)] < key:
        at, reach = at + reach, 2 * reach
    return first_at_least(keys, at, smaller(at + reach, stop), key)


@kernel
def widest_gaps(
    keys: Array, counts: Array, offsets: Array, ends: Array, past: Array, shares: Array, gaps: Array
) -> None:
    """Each group's Kolmogorov-Smirnov distance from the keys of `past` between its two `ends`.

    The rows are all negatives. `shares` has the reference's share up to and including each key, or
    is empty if each key is one row.
    """
    for group in range(len(gaps)):
        start, stop, first = ends[0, group], ends[1, group], offsets[group]
        if start == stop or first == offsets[group + 1]:
            continue
        total, size = counts[FP, first] + counts[TN, first], float(stop - start)
        at, widest = start, 0.0
        for step in range(first, offsets[group + 1]):
            key = keys[u(step)]
            at = end = _advance(past, at, stop, key)
            if at < stop and past[u(at)] == key:
                end = stop if past[u(stop - 1)] == key else _advance(past, at, stop, key + 1)
            if len(shares):
                before = shares[u(at - 1)] if at > start else 0.0
                up_to = shares[u(end - 1)] if end > start else 0.0
            else:
                before, up_to = (at - start) / size, (end - start) / size
            # The rows lead most just after one of their scores, and trail most just before one.
            reached, own = counts[FP, u(step)], counts[NEG, u(step)]
            widest = max(widest, max(reached / total - up_to, before - (reached - own) / total))
        gaps[group] = widest


@kernel
def find_band_starts(keys: Array, offsets: Array, ends: Array, edges: Array, found: Array) -> int:
    """Write the group, the next edge and the first step of each bin that has steps; count them.

    A group's edges lie between its two `ends`, and each is the last key of a bin.
    """
    out = 0
    for group in range(len(offsets) - 1):
        step, stop, edge = offsets[group], offsets[group + 1], ends[0, group]
        while step < stop:
            edge = _advance(edges, edge, ends[1, group], keys[step])
            found[0, out], found[1, out], found[2, out] = group, edge, step
            out += 1
            if edge == ends[1, group] or edges[edge] >= keys[stop - 1]:
                break
            step = _advance(keys, step, stop, edges[edge] + 1)
    return out
