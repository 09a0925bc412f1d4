"""Counting classes.

Codes may be the caller's own memory, which another thread can rewrite after it was checked.
"""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u


@helper
def _place(code: int, first: int, size: int) -> int:
    """`code - first`, kept below `size` whatever the code is."""
    return min(u(code - first), u(size - 1))


@kernel
def count_codes(codes: Array, first: int, counts: Array) -> None:
    for row in range(len(codes)):
        counts[_place(codes[u(row)], first, len(counts))] += 1


@kernel
def count_pairs(true: Array, predicted: Array, first: int, counts: Array) -> None:
    """Add each row to `counts[true - first, predicted - first]`."""
    size = u(len(counts))
    for row in range(len(true)):
        own, answer = u(true[u(row)] - first), u(predicted[u(row)] - first)
        if own < size and answer < size:  # here a branch is cheaper than `_place`
            counts[own, answer] += 1


@kernel
def count_classes(
    true: Array, predicted: Array, first: int, groups: Array | None, counts: Array
) -> None:
    """Add each row to `counts[group, class - first]`, which holds tp, fp and fn."""
    size = counts.shape[1]
    for row in range(len(true)):
        group = u(0) if groups is None else u(groups[u(row)])
        own, answer = _place(true[u(row)], first, size), _place(predicted[u(row)], first, size)
        wrong = own != answer
        counts[group, own, u(2 * wrong)] += 1
        counts[group, answer, 1] += wrong
