"""Counting pairs of classes, and numbering text of a fixed width."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u


@kernel
def count_codes(codes: Array, first: int, counts: Array) -> None:
    for row in range(len(codes)):
        counts[u(codes[u(row)] - first)] += 1


@kernel
def count_pairs(true: Array, predicted: Array, first: int, counts: Array) -> None:
    """Add each row to `counts[true - first, predicted - first]`."""
    for row in range(len(true)):
        counts[u(true[u(row)] - first), u(predicted[u(row)] - first)] += 1


@kernel
def count_classes(
    true: Array, predicted: Array, first: int, groups: Array | None, counts: Array
) -> None:
    """Add each row to `counts[group, class - first]`, which holds tp, fp and fn."""
    for row in range(len(true)):
        group = u(0) if groups is None else u(groups[u(row)])
        own, answer = u(true[u(row)] - first), u(predicted[u(row)] - first)
        wrong = own != answer
        counts[group, own, u(2 * wrong)] += 1
        counts[group, answer, 1] += wrong


@helper
def _same_text(letters: Array, row: int, other: int) -> bool:
    difference = 0
    for at in range(letters.shape[1]):
        difference |= letters[u(row), u(at)] ^ letters[u(other), u(at)]
    return difference == 0


@kernel
def number_texts(letters: Array, table: Array, examples: Array, codes: Array) -> int:
    """Number the distinct rows of `letters` as they come, and note an example of each.

    `table` starts at -1, and its length is a power of two above that of `examples`. Returns how
    many there are, or -1 if `examples` is too short.
    """
    found, mask = 0, u(len(table) - 1)
    for row in range(len(codes)):
        mixed = u(0)
        for at in range(letters.shape[1]):
            mixed = (mixed + u(letters[u(row), u(at)])) * u(0x9E3779B97F4A7C15)
        slot = (mixed >> u(32)) & mask
        while table[slot] >= 0 and not _same_text(letters, row, examples[u(table[slot])]):
            slot = (slot + u(1)) & mask
        if table[slot] < 0:
            if found == len(examples):
                return -1
            table[slot], examples[u(found)] = found, row
            found += 1
        codes[u(row)] = table[slot]
    return found
