"""Steps without a sort: each of a list's best positives is compared with the whole list."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import key_of, smaller
from scoresweep.kernels.sums import add

_BLOCK = 256
_LAST_KEY = 2**63 - 1


@kernel
def find_lists(codes: Array, starts: Array, stops: Array) -> bool:
    """Whether each group's rows lie together, and where. `stops` must come as zeros."""
    at = 0
    while at < len(codes):
        code, start = codes[u(at)], at
        if not 0 <= code < len(stops) or stops[u(code)]:
            return False
        at += 1
        while at < len(codes) and codes[u(at)] == code:
            others = np.int32(1)
            if at + _BLOCK <= len(codes) and codes[u(at + _BLOCK - 1)] == code:
                others = np.int32(0)
                for row in range(at, at + _BLOCK):
                    others = np.int32(others | (codes[u(row)] ^ code))
                if others:
                    return False
            while others and at < len(codes) and codes[u(at)] == code:
                at += 1
            at += 0 if others else _BLOCK
        starts[u(code)], stops[u(code)] = start, at
    return True


@helper
def _count_around(scores: Array, start: int, stop: int, score: float) -> tuple[int, int]:
    """Counts of 32 bits fill a vector register twice as well."""
    higher = lower = np.int32(0)
    for row in range(start, stop):
        higher = np.int32(higher + np.int32(scores[u(row)] > score))
        lower = np.int32(lower + np.int32(scores[u(row)] < score))
    return int(higher), int(lower)


@helper
def _write(masses: Array, step: int, negatives: int, positives: int, gain: float) -> None:
    masses[0, u(step)], masses[1, u(step)], masses[2, u(step)] = negatives, positives, gain


@kernel
def count_at_positives(
    scores: Array,
    lists: Array,
    rows: Array,
    gains: Array,
    depth: float,
    flip: int,
    keys: Array,
    masses: Array,
    step_keys: Array,
    offsets: Array,
) -> bool:
    """Write each step's negatives, positives and gain, and a positive's key. The rest is one step.

    `rows` and any `gains` are those of the positives, and `keys` has room for theirs. A column of
    `lists` holds a list's first and last place among the scores, and then among the positives.
    False if a score is NaN.
    """
    step = offsets[0] = 0
    for group in range(lists.shape[1]):
        start, stop, first, last = (
            lists[0, group],
            lists[1, group],
            lists[2, group],
            lists[3, group],
        )
        known = True
        for row in range(start, stop):
            known &= scores[u(row)] == scores[u(row)]
        if not known:
            return False
        for at in range(first, last):
            keys[u(at)] = key_of(scores[u(rows[u(at)])]) ^ flip
        flagged, left, least = 0, last - first, -_LAST_KEY - 1
        if start < stop:
            _write(masses, step, 0, 0, 0.0)
            step += 1
        while left > 0 and flagged < depth:
            best, row, tied, gain, error = _LAST_KEY, start, 0, 0.0, 0.0
            for at in range(first, last):
                best = smaller(best, keys[u(at)] if keys[u(at)] >= least else _LAST_KEY)
            for at in range(first, last):
                if keys[u(at)] == best:
                    row, tied = rows[u(at)], tied + 1
                    gain, error = add(gain, error, gains[u(at)] if len(gains) else 0.0)
            above, below = _count_around(scores, start, stop, scores[u(row)])
            above, below = (below, above) if flip else (above, below)
            if above > flagged:
                _write(masses, step, above - flagged, 0, 0.0)
                step += 1
            # The clamps matter only if another thread rewrites the scores.
            reached = max(stop - start - below, flagged + 1)
            _write(masses, step, max(reached - above - tied, 0), tied, gain + error)
            step_keys[u(step)] = best
            step, flagged, left, least = step + 1, reached, left - tied, best + 1
        if flagged < stop - start:
            _write(masses, step, max(stop - start - flagged - left, 0), left, 0.0)
            step += 1
        offsets[group + 1] = step
    return True
