"""Both classes in one sorted array, with a label beside each key."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import key_of, larger, smaller

# How coarse steps may be. Each allows more than the one before: the negatives between two positive
# scores as one step; a stretch of positives that do not tie as one; all between two negatives.
EVERY_SCORE, CORNERS, STRETCHES, TURNS = range(4)
# Three counts of a batch share one integer: its rows, its positives and the steps that it starts.
_BITS = 10
_MASK, BATCH_ROWS = 2**_BITS - 1, 2 ** (_BITS - 1)


@kernel
def read_in_order(
    scores: Array, targets: Array, flip: int, backwards: bool, keys: Array, labels: Array
) -> None:
    """Write the keys and labels of rows, from the first or from the last."""
    last = len(scores) - 1
    for at in range(len(scores) * (not backwards)):
        keys[u(at)], labels[u(at)] = key_of(scores[u(at)]) ^ flip, targets[u(at)]
    for at in range(len(scores) * backwards):
        keys[u(at)], labels[u(at)] = key_of(scores[u(last - at)]) ^ flip, targets[u(last - at)]


@kernel
def mark_labelled(
    keys: Array,
    labels: Array,
    detail: int,
    with_origin: bool,
    scratch: tuple[Array, Array],
    marks: Array,
) -> int:
    """The marks that `merge` would write, as far as they have room; returns their number.

    They count each class from 0. A tie is always a step of its own, so `TURNS` gives `STRETCHES`.
    `scratch` is a term for each row of a batch, and room for one more total than that.
    """
    (terms, totals), size = scratch, len(keys)
    marks[0, 0], marks[1, 0], marks[2, 0] = 0, 0, keys[0]
    out, start, positives = 0 + with_origin, 0, 0
    while start < size and keys[u(start)] == keys[0]:
        positives += labels[u(start)] != 0
        start += 1
    marks[0, out], marks[1, out], marks[2, out] = start - positives, positives, keys[0]
    if start == size:
        return out + 1
    # From here on, step `out` is open: the next batch may add rows to it.
    out, positives, start = out + 1, positives + (labels[start] != 0), start + 1
    marks[0, out], marks[1, out], marks[2, out] = start - positives, positives, keys[start - 1]
    always, by_positives = detail == EVERY_SCORE, detail == CORNERS
    while start < size:
        count = smaller(len(terms), size - start)
        if out + count >= marks.shape[1]:
            return out
        # The last row has no next one to look at.
        terms[count - 1] = _term(labels[size - 1] != 0, keys[size - 1] != keys[size - 2])
        for at in range(smaller(count, size - start - 1)):
            row = start + at
            label, earlier = labels[u(row)] != 0, labels[u(row - 1)] != 0
            by_tie = (keys[u(row - 2)] == keys[u(row - 1)]) | (keys[u(row)] == keys[u(row + 1)])
            wanted = always | (by_positives & label) | (label != earlier) | by_tie
            terms[u(at)] = _term(label, wanted & (keys[u(row - 1)] != keys[u(row)]))
        total = totals[0] = 0
        for at in range(count):
            total += terms[u(at)]
            totals[u(total) >> u(2 * _BITS)] = total
        started = total >> 2 * _BITS
        for step in range(started + 1):
            rows = start + (totals[u(step)] & _MASK)
            found = positives + (totals[u(step)] >> _BITS & _MASK)
            marks[0, u(out + step)], marks[1, u(out + step)] = rows - found, found
        for step in range(started + 1):  # apart, so that the loop above vectorises
            marks[2, u(out + step)] = keys[u(start - 1 + (totals[u(step)] & _MASK))]
        out, start, positives = out + started, start + count, marks[1, out + started]
    return out + 1


@kernel
def find_grains(keys: Array, marks: Array, positives: Array, grains: Array) -> None:
    """After `mark_labelled`: each step's positives if it is one tie, and otherwise one of them."""
    for step in range(len(grains)):
        last = larger(marks[0, u(step)] + marks[1, u(step)] - 2, 0)
        is_tie = keys[u(last)] == marks[2, u(step)]
        grains[u(step)] = positives[u(step)] if is_tie else smaller(positives[u(step)], 1.0)


@helper
def _term(is_positive: bool, starts_step: bool) -> int:
    return 1 | is_positive << _BITS | starts_step << 2 * _BITS


@kernel
def weighs_by_class(labels: Array, weights: Array, negative: float, positive: float) -> bool:
    """Whether each row has the weight of its class."""
    differ = 0
    for row in range(len(labels)):
        differ += weights[u(row)] != (positive if labels[u(row)] else negative)
    return differ == 0
