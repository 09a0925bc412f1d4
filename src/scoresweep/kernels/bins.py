"""Placing rows in bins of equal width, and steps in bins of equal mass."""

from scoresweep.aliases import Array
from scoresweep.kernels.areas import FN, FP, NEG, POS, TN, TP
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import larger, smaller
from scoresweep.kernels.sums import add


@kernel
def find_bins(scores: Array, edges: Array, slots: Array) -> None:
    """Add each probability's bin to `slots`. One on an edge goes to the lower bin."""
    bins = len(edges) - 1
    for row in range(len(scores)):
        place = larger(smaller(int(scores[u(row)] * float(bins)), bins), 0)
        slots[u(row)] += larger(place - (scores[u(row)] <= edges[u(place)]), 0)


@kernel
def add_to_bins(
    labels: Array, scores: Array, weights: Array | None, slots: Array, sums: Array
) -> None:
    """Add to `sums[slot]`: rows, positives and scores, each a pair of total and error."""
    for row in range(len(slots)):
        at, weight = u(slots[u(row)]), 1.0 if weights is None else weights[u(row)]
        positive = weight * (labels[u(row)] != 0)
        if weights is None:
            sums[at, 0] += weight
            sums[at, 2] += positive
        else:
            sums[at, 0], sums[at, 1] = add(sums[at, 0], sums[at, 1], weight)
            sums[at, 2], sums[at, 3] = add(sums[at, 2], sums[at, 3], positive)
        sums[at, 4], sums[at, 5] = add(sums[at, 4], sums[at, 5], weight * scores[u(row)])


@kernel
def find_bin_starts(counts: Array, offsets: Array, above: Array, bins: int, found: Array) -> int:
    """Write the group, slot and first step of each bin that has steps, and count them.

    A step's slot is twice the bin where its first row falls. A step that is larger than a bin is
    the last to start there, and has the odd slot to itself.
    """
    out = 0
    for group in range(len(offsets) - 1):
        step, stop = offsets[group], offsets[group + 1]
        earlier = above[0, group] + above[1, group]
        if step == stop:
            continue
        total = (counts[TP, step] + counts[FP, step]) + (counts[FN, step] + counts[TN, step])
        # The slack keeps rounding in weights from moving an edge that falls between two rows.
        total, more_than_all = total * (1 - 2.0**-49), total * (1 + 2.0**-48)
        while step < stop:
            place = smaller(int(earlier * bins / total), bins - 1)
            found[0, out], found[1, out], found[2, out] = group, 2 * place, step
            out += 1
            low, step = step, stop  # bisect for the first step of the next bin
            while low + 1 < step and place < bins - 1:
                middle = (low + step) >> 1
                flagged = counts[TP, middle - 1] + counts[FP, middle - 1]
                if int(flagged * bins / total) > place:
                    step = middle
                else:
                    low = middle
            if (counts[NEG, step - 1] + counts[POS, step - 1]) * bins > more_than_all:
                out += found[2, out - 1] < step - 1
                found[0, out - 1], found[1, out - 1] = group, 2 * place + 1
                found[2, out - 1] = step - 1
            earlier = counts[TP, step - 1] + counts[FP, step - 1]
    return out
