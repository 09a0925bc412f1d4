"""Walking each group's steps beside the sorted keys of its reference."""

from scoresweep.aliases import Array
from scoresweep.kernels.areas import FP, NEG, TN
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import smaller
from scoresweep.kernels.partition import first_at_least

_NEAR = 8
_SPARSE, _BLOCK = 256, 16  # steps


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


@helper
def _share(shares: Array, start: int, stop: int, at: int) -> float:
    """Of the reference, before this place."""
    if at == start:
        return 0.0
    share: float = shares[u(at - 1)] if len(shares) else (at - start) / (stop - start)
    return share


@helper
def _past_tie(keys: Array, at: int, stop: int, key: int) -> int:
    if at == stop or keys[u(at)] != key:
        return at
    return stop if keys[u(stop - 1)] == key else _advance(keys, at, stop, key + 1)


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
        total, after = counts[FP, first] + counts[TN, first], offsets[group + 1]
        at, widest = start, 0.0
        # The rows lead most just after one of their scores, and trail most just before one.
        for step in range(first, after, _SPARSE):  # a first guess lets most blocks be skipped
            at = _advance(past, at, stop, keys[u(step)])
            lead = counts[FP, u(step)] / total
            up_to = _share(shares, start, stop, _past_tie(past, at, stop, keys[u(step)]))
            if counts[NEG, u(step)] > 0:  # an origin has the top key, but not its rows
                widest = max(widest, abs(lead - up_to))
        at = start
        for block in range(first, after, _BLOCK):
            last = smaller(block + _BLOCK, after) - 1
            end = _advance(past, at, stop, keys[u(last)])
            earlier = (counts[FP, u(block)] - counts[NEG, u(block)]) / total
            lead = counts[FP, u(last)] / total - _share(shares, start, stop, at)
            if max(lead, _share(shares, start, stop, end) - earlier) > widest:
                for step in range(block, last + 1):
                    key, reached = keys[u(step)], counts[FP, u(step)]
                    at = _advance(past, at, stop, key)
                    lead = reached / total - _share(
                        shares, start, stop, _past_tie(past, at, stop, key)
                    )
                    earlier = (reached - counts[NEG, u(step)]) / total
                    widest = max(widest, max(lead, _share(shares, start, stop, at) - earlier))
            at = end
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
