"""Metrics of a ranked list. Tied rows come in every order with the same chance.

With weights or trials, one tie can span billions of places. Its terms are then summed in panels,
each a 64th of the distance over which they change, where three points are exact to rounding.
"""

import math

from scoresweep.aliases import Array
from scoresweep.kernels.areas import FP, NEG, POS, TP
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.sums import add

# What a positive adds to a sum: its gain, that over log2(1 + rank), or the precision at its place.
GAIN, DISCOUNTED, PRECISION = range(3)
SINGLE_PLACES = 4096  # the first are taken one at a time


@helper
def _panel(left: float, distance: float) -> float:
    """How many of the `left` places to take at once."""
    return 1.0 if distance < SINGLE_PLACES or left < 3 else min(left, distance // 64)


@helper
def _point(width: float, side: int) -> tuple[float, float]:
    """The place and weight of point -1, 0 or 1 of Gauss's rule for a sum over `width` places."""
    square = (3 * width * width - 7) / 20
    outer = width * (width * width - 1) / (24 * square)
    return (width - 1) / 2 + side * math.sqrt(square), outer if side else width - 2 * outer


@helper
def _sum_places(start: float, stop: float, base: float, rise: float, discounts: Array) -> float:
    """Of (base + rise * places since start) / rank. With `discounts`, of 1 / log2(1 + rank)."""
    at, total, error = start, 0.0, 0.0
    while at < stop:
        width = _panel(stop - at, at)
        for side in range(-int(width > 1), 1 + int(width > 1)):
            offset, weight = _point(width, side) if width > 1 else (0.0, 1.0)
            if not len(discounts):
                term = (base + rise * (at - start + offset)) / (at + offset + 1)
            elif 0 <= at < len(discounts):
                term = discounts[u(at)]
            else:
                term = 1 / math.log2(at + offset + 2)
            total, error = add(total, error, weight * term)
        at += width
    return total + error


@kernel
def sum_top(
    counts: Array, gains: Array, offsets: Array, k: float, kind: int, discounts: Array, sums: Array
) -> None:
    """Over each group's first `k` places. `discounts` is empty unless `kind` is DISCOUNTED."""
    for group in range(len(sums)):
        total = error = 0.0
        for step in range(offsets[group], offsets[group + 1]):
            positives = counts[POS, u(step)]
            if positives == 0:
                continue
            size = counts[NEG, u(step)] + positives
            stop = counts[TP, u(step)] + counts[FP, u(step)]
            start, stop = stop - size, min(stop, k)
            if start >= k:
                break
            places = stop - start
            if kind != GAIN:
                # Given a positive here, each earlier place of the tie holds one with this chance.
                chance = (positives - 1) / max(size - 1, 1)
                hits = counts[TP, u(step)] - positives + 1
                places = _sum_places(start, stop, hits, chance, discounts)
            total, error = add(total, error, gains[u(step)] * (places / size))
        sums[group] = total + error


@helper
def _none_among(first: float, positives: float, negatives: float) -> float:
    """The chance that so many first rows of a large tie are negative, by Stirling's series."""
    size, left = positives + negatives, negatives - first
    log = first * math.log1p(-positives / size) + positives * math.log1p(-first / size)
    log += (left + 0.5) * math.log1p(first * positives / (size * left))
    return math.exp(log + (1 / negatives - 1 / left - 1 / size + 1 / (size - first)) / 12)


@kernel
def first_hits(counts: Array, offsets: Array, k: float, by_rank: bool, means: Array) -> None:
    """The chance that a group's first positive is within `k` places, or its mean 1 / rank there.

    It is 0 if the first positive is not among these steps.
    """
    for group in range(len(means)):
        step, total, error = offsets[group], 0.0, 0.0
        while step < offsets[group + 1] and counts[TP, u(step)] == 0:
            step += 1
        if step < offsets[group + 1] and counts[TP, u(step)] == counts[POS, u(step)]:
            positives, negatives = counts[POS, u(step)], counts[NEG, u(step)]
            size, above = positives + negatives, counts[FP, u(step)] - negatives
            at, stop, none_yet = 0.0, min(negatives + 1, k - above), 1.0
            if not by_rank and stop > negatives:
                total, stop = 1.0, 0.0
            while at < stop and none_yet > 2.0**-60:
                width = _panel(stop - at, min(above + at, (negatives - at) / positives))
                for side in range(-int(width > 1), 1 + int(width > 1)):
                    offset, weight = _point(width, side) if width > 1 else (0.0, 1.0)
                    if width > 1:
                        none_yet = _none_among(at + offset, positives, negatives)
                    chance = weight * none_yet * positives / (size - at - offset)
                    rank = above + at + offset + 1 if by_rank else 1.0
                    total, error = add(total, error, chance / rank)
                if width > 1:
                    none_yet = _none_among(at + width, positives, negatives)
                else:
                    none_yet *= (negatives - at) / (size - at)
                at += width
        means[group] = min(total + error, 1.0)
