"""Metrics of a ranked list. Tied rows come in every order with the same chance."""

import math

from scoresweep.aliases import Array
from scoresweep.kernels.areas import FP, NEG, POS, TP
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.sums import add


@kernel
def sum_top_gains(
    counts: Array, gains: Array, offsets: Array, k: float, discounts: Array | None, sums: Array
) -> None:
    """Each group's gain in its first `k` places. `discounts` holds 1 / log2 of the first few."""
    for group in range(len(sums)):
        total = error = 0.0
        for step in range(offsets[group], offsets[group + 1]):
            if counts[POS, u(step)] == 0:
                continue
            size = counts[NEG, u(step)] + counts[POS, u(step)]
            stop = counts[TP, u(step)] + counts[FP, u(step)]
            start, stop = stop - size, min(stop, k)
            if start >= k:
                break
            places, rounding = stop - start, 0.0
            if discounts is not None:
                places = 0.0
                for at in range(int(start), int(stop)):
                    discount = discounts[u(at)] if at < len(discounts) else 1 / math.log2(at + 2.0)
                    places, rounding = add(places, rounding, discount)
            total, error = add(total, error, gains[u(step)] * ((places + rounding) / size))
        sums[group] = total + error


@kernel
def mean_reciprocal_ranks(counts: Array, offsets: Array, means: Array) -> None:
    """Of each group's first positive, or 0 if that is not among these steps."""
    for group in range(len(means)):
        step, total, error = offsets[group], 0.0, 0.0
        while step < offsets[group + 1] and counts[TP, u(step)] == 0:
            step += 1
        if step < offsets[group + 1] and counts[TP, u(step)] == counts[POS, u(step)]:
            positives, negatives = counts[POS, u(step)], counts[NEG, u(step)]
            rank, none_yet = counts[FP, u(step)] - negatives + 1, 1.0
            while negatives >= 0 and none_yet > 2.0**-60:
                total, error = add(
                    total, error, none_yet * positives / (positives + negatives) / rank
                )
                none_yet *= negatives / (positives + negatives)
                negatives, rank = negatives - 1, rank + 1
        means[group] = total + error
