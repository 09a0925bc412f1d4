"""Single passes over a column."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import key_of, larger, score_of, smaller


@kernel
def float_extent(values: Array) -> tuple[float, float]:
    """The least and greatest of some floats. One of the two is NaN if any value is."""
    least = most = key_of(values[0])
    for row in range(len(values)):
        key = key_of(values[u(row)])
        least, most = smaller(least, key), larger(most, key)
    return score_of(most), score_of(least)


@kernel
def integer_extent(values: Array) -> tuple[int, int]:
    """For signed integers."""
    low = high = values[0]
    for row in range(len(values)):
        low, high = smaller(low, values[u(row)]), larger(high, values[u(row)])
    return low, high


@kernel
def flag_ones(labels: Array, flags: Array) -> tuple[int, int]:
    """Flag the labels that are 1, and count those and the zeros."""
    ones = zeros = 0
    for row in range(len(labels)):
        flags[u(row)] = labels[u(row)] == 1
        ones += labels[u(row)] == 1
        zeros += labels[u(row)] == 0
    return ones, zeros


@kernel
def count_flagged(labels: Array, scores: Array, threshold: float) -> tuple[int, int, int, int]:
    """The positives, the rows at or above the threshold, the rows that are both, and the NaNs."""
    positives = flagged = both = unknown = 0
    for row in range(len(labels)):
        positive, score = labels[u(row)] != 0, scores[u(row)]
        positives += positive
        flagged += score >= threshold
        both += positive & (score >= threshold)
        unknown += score != score
    return positives, flagged, both, unknown


@kernel
def order_if_monotonic(keys: Array) -> bool:
    """Whether the keys were in order, or have been put in order by reversing them."""
    last = len(keys) - 1
    if last < 1:
        return True
    falling = keys[0] > keys[last]
    for start in range(0, last, 64):
        rises = falls = False
        for at in range(start, smaller(start + 64, last)):
            rises |= keys[u(at)] < keys[u(at + 1)]
            falls |= keys[u(at)] > keys[u(at + 1)]
        if rises if falling else falls:
            return False
    for at in range(len(keys) // 2 * falling):
        keys[u(at)], keys[u(last - at)] = keys[u(last - at)], keys[u(at)]
    return True
