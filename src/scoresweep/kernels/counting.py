"""Counting classes, and numbering distinct values.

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


@kernel
def number_by_offset(
    values: Array, low: int, first_row: int, examples: Array, codes: Array
) -> None:
    """Write `value - low` as each row's code, and note a row of each code."""
    for row in range(len(values)):
        code = _place(values[u(row)], low, len(examples))
        codes[u(row)], examples[code] = code, first_row + row


@helper
def _same_words(words: Array, row: int, other: int) -> bool:
    difference = 0
    for at in range(words.shape[1]):
        difference |= words[u(row), u(at)] ^ words[u(other), u(at)]
    return difference == 0


@kernel
def number_by_hashing(words: Array, table: Array, examples: Array, codes: Array) -> int:
    """Number the distinct rows of `words` as they come, and note an example of each.

    `table` starts at -1, and its length is a power of two above that of `examples`. Returns how
    many there are, or -1 if `examples` is too short.
    """
    found, mask = 0, u(len(table) - 1)
    for row in range(len(codes)):
        mixed = u(0)
        for at in range(words.shape[1]):
            mixed = (mixed + u(words[u(row), u(at)])) * u(0x9E3779B97F4A7C15)
        slot = (mixed >> u(32)) & mask
        while table[slot] >= 0 and not _same_words(words, row, examples[u(table[slot])]):
            slot = (slot + u(1)) & mask
        if table[slot] < 0:
            if found == len(examples):
                return -1
            table[slot], examples[u(found)] = found, row
            found += 1
        codes[u(row)] = table[slot]
    return found
