"""From sorted keys to the confusion counts at each threshold."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import WINDOW, count_less, float_of, larger, prefetch, smaller
from scoresweep.kernels.sums import LANES, add, sum_lanes

# Rows of the counts array; add the class to each. Flagged: fp, tp. Passed over: tn, fn.
AT_STEP, FLAGGED, PASSED = 0, 2, 4
_ALL_OR_NONE = np.array([0, np.inf])


@helper
def _first_not_less(keys: Array, at: int, end: int, key: int) -> int:
    while at + 2 * WINDOW <= end:
        less: int = count_less(keys, at, key) + count_less(keys, at + WINDOW, key)
        at += less
        if less < 2 * WINDOW:
            return at
    while at < end and keys[u(at)] < key:
        at += 1
    return at


@helper
def _past_ties(keys: Array, at: int, end: int, key: int) -> int:
    while at < end and keys[u(at)] == key:
        at += 1
    return at


@kernel
def merge(
    keys: Array, bounds: Array, above: Array, corners_only: bool, marks: Array, offsets: Array
) -> None:
    """Write a step for each distinct key: in `marks`, where it ends in each class, and the key.

    A group with nothing above it starts with its origin, a step that flags nothing. With
    `corners_only`, the negatives between two positives make one step, after the first step.
    """
    out = offsets[0] = 0
    for group in range(len(offsets) - 1):
        neg, neg_end = bounds[0, group], bounds[0, group + 1]
        pos, pos_end = bounds[1, group], bounds[1, group + 1]
        if neg < neg_end or pos < pos_end:
            # A class that is absent stands in with the other's key.
            key = smaller(keys[neg if neg < neg_end else pos], keys[pos if pos < pos_end else neg])
            marks[0, out], marks[1, out], marks[2, out] = neg, pos, key
            out += above[0, group] + above[1, group] == 0
            neg, pos = _past_ties(keys, neg, neg_end, key), _past_ties(keys, pos, pos_end, key)
            marks[0, out], marks[1, out], marks[2, out] = neg, pos, key
            out += 1

            while not corners_only and neg < neg_end and pos < pos_end:
                neg_key, pos_key, last = keys[u(neg)], keys[u(pos)], key
                key = smaller(neg_key, pos_key)
                neg += neg_key <= pos_key
                pos += pos_key <= neg_key
                if key == last:
                    neg = _past_ties(keys, neg, neg_end, key)
                    pos = _past_ties(keys, pos, pos_end, key)
                    out -= 1
                marks[0, u(out)], marks[1, u(out)], marks[2, u(out)] = neg, pos, key
                out += 1
            if not corners_only:
                neg, pos = _past_ties(keys, neg, neg_end, key), _past_ties(keys, pos, pos_end, key)
                marks[0, out - 1], marks[1, out - 1] = neg, pos

            while pos < pos_end:
                key = keys[u(pos)]
                if neg + 1 < neg_end and keys[u(neg)] == key and keys[u(neg + 1)] != key:
                    # As with trials. This branch, once learned, waits for no search.
                    neg, pos = neg + 1, _past_ties(keys, pos + 1, pos_end, key)
                    marks[0, u(out)], marks[1, u(out)], marks[2, u(out)] = neg, pos, key
                    out += 1
                    continue
                stop = _first_not_less(keys, neg, neg_end, key)
                # Written either way and kept only if there are such negatives: no branch to miss.
                marks[0, u(out)], marks[1, u(out)] = stop, pos
                marks[2, u(out)] = keys[u(larger(stop - 1, 0))]
                out += stop > neg
                neg = _past_ties(keys, stop, neg_end, key)
                pos = _past_ties(keys, pos + 1, pos_end, key)
                marks[0, u(out)], marks[1, u(out)], marks[2, u(out)] = neg, pos, key
                out += 1

            while neg < neg_end:
                neg = neg_end if corners_only else _past_ties(keys, neg + 1, neg_end, keys[u(neg)])
                marks[0, u(out)], marks[1, u(out)], marks[2, u(out)] = neg, pos, keys[u(neg - 1)]
                out += 1
        offsets[group + 1] = out


@kernel
def count_rows(
    marks: Array, offsets: Array, bounds: Array, above: Array, below: Array, counts: Array
) -> None:
    """Fill `counts` where each key is one row: positions are counts already."""
    for side in range(2):
        for group in range(len(offsets) - 1):
            first, stop = offsets[group], offsets[group + 1]
            if first == stop:
                continue
            start, end = bounds[side, group], bounds[side, group + 1]
            before, rest = above[side, group], below[side, group] + (end - start)
            counts[AT_STEP + side, first] = marks[side, first] - start
            for step in range(first + 1, stop):
                rows = marks[side, u(step)] - marks[side, u(step - 1)]
                counts[AT_STEP + side, u(step)] = float_of(rows)
            for step in range(first, stop):
                here = float_of(marks[side, u(step)] - start)
                counts[FLAGGED + side, u(step)] = before + here
                counts[PASSED + side, u(step)] = rest - here


@helper
def _sum_between(weights: Array, squared: bool, start: int, end: int) -> float:
    total = error = 0.0
    while start + LANES <= len(weights):
        # A CPU does not see masked loads as a stream to read ahead of.
        prefetch(weights, start + 16 * LANES)
        prefetch(weights, start + 16 * LANES + 8)
        total, error = add(total, error, sum_lanes(weights, start, end - start, squared))
        start += LANES
        if start >= end:
            break
    for at in range(start, end):
        total, error = add(total, error, weights[u(at)] * (weights[u(at)] if squared else 1.0))
    return total + error


@kernel
def weigh_steps(
    weights: Array, squared: bool, marks: Array, stop: int, bounds: Array, counts: Array
) -> None:
    """Sum each class's weights, or their squares, at each of the first `stop` steps."""
    for side in range(2):
        at = bounds[side, 0]
        # Where most steps hold one key of the class or none, that test is seldom missed.
        sparse = stop > 0 and marks[side, stop - 1] - at <= stop
        for step in range(stop):
            end = marks[side, u(step)]
            if sparse and u(end - at) <= u(1) and at < len(weights):
                prefetch(weights, at + 16 * LANES)
                weight = smaller(weights[u(at)], _ALL_OR_NONE[u(end - at)])
                counts[AT_STEP + side, u(step)] = weight * (weight if squared else 1.0)
            else:
                counts[AT_STEP + side, u(step)] = _sum_between(weights, squared, at, end)
            at = end


@kernel
def accumulate_whole(offsets: Array, above: Array, below: Array, counts: Array) -> None:
    """`accumulate` for whole numbers, whose sums and differences are exact."""
    for group in range(len(offsets) - 1):
        first, stop = offsets[group], offsets[group + 1]
        fp, tp = above[0, group], above[1, group]
        for step in range(first, stop):
            fp, tp = fp + counts[AT_STEP, u(step)], tp + counts[AT_STEP + 1, u(step)]
            counts[FLAGGED, u(step)], counts[FLAGGED + 1, u(step)] = fp, tp
        for side, total in enumerate((fp + below[0, group], tp + below[1, group])):
            for step in range(first, stop):
                counts[PASSED + side, u(step)] = total - counts[FLAGGED + side, u(step)]


@kernel
def accumulate(offsets: Array, above: Array, below: Array, counts: Array) -> None:
    """Sum the steps from both ends: a difference of totals would lose a small fn or tn."""
    for side in range(2):
        for group in range(len(offsets) - 1):
            first, stop = offsets[group], offsets[group + 1]
            head, tail, head_error, tail_error = above[side, group], below[side, group], 0.0, 0.0
            for step in range(first, stop):
                head, head_error = add(head, head_error, counts[AT_STEP + side, u(step)])
                counts[FLAGGED + side, u(step)] = head + head_error
                back = u(first + stop - 1 - step)
                counts[PASSED + side, back] = tail + tail_error
                tail, tail_error = add(tail, tail_error, counts[AT_STEP + side, back])
