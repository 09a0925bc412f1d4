"""Single passes over the rows, in no order."""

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
def flag_ones(labels: Array, flags: Array) -> tuple[int, int]:
    """Flag the labels that are 1, and count those and the zeros."""
    ones = zeros = 0
    for row in range(len(labels)):
        flags[u(row)] = labels[u(row)] == 1
        ones += labels[u(row)] == 1
        zeros += labels[u(row)] == 0
    return ones, zeros


@kernel
def count_flagged(labels: Array, scores: Array, threshold: float) -> tuple[int, int, int]:
    """The positives, the rows at or above the threshold, and the rows that are both."""
    positives = flagged = both = 0
    for row in range(len(labels)):
        positive, flag = labels[u(row)] != 0, scores[u(row)] >= threshold
        positives += positive
        flagged += flag
        both += positive & flag
    return positives, flagged, both
