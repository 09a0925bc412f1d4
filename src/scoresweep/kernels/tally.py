"""Counting the rows of each distinct score, through a hash table."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import prefetch, smaller

_MOST_PROBES = 16


@helper
def _slot_of(word: int, group: int, size: int) -> int:
    mixed = (u(word) ^ (u(word) >> u(32))) + u(group) * u(0x85EBCA6B)
    slot: int = (u(np.uint32(mixed * u(0x9E3779B1))) * u(np.uint32(size))) >> u(32)
    return slot


@kernel
def tally_rows(
    words: Array,
    labels: Array,
    groups: Array | None,
    weights: Array | None,
    slots: Array,
    entries: Array,
    sums: Array,
    used: int,
    scratch: Array,
) -> tuple[int, int]:
    """Add rows until the entries may run out; return the rows done and the entries in use.

    An entry is a column of `entries`: a score's bits, its word, over a group. Entry 0 holds zeros,
    and in `slots` means empty. A score may get several entries. For each entry and class, `sums`
    has an integer count or, with weights, their sum, that of their squares, and the error of each.
    """
    cells, missed = scratch[0], scratch[1]
    known, owners, counts = entries[0], entries[1], sums.view(np.int64)
    for start in range(0, len(words), len(cells)):
        size = smaller(len(cells), len(words) - start)
        if used + size > len(known):
            return start, used
        for at in range(size):
            group = 0 if groups is None else groups[u(start + at)]
            cells[u(at)] = _slot_of(words[u(start + at)], group, len(slots))
        # Rows that miss wait for the next loop, so that this one has no branch to mispredict.
        misses = 0
        for at in range(size):
            prefetch(words, start + size + at)
            entry = cells[u(at)] = slots[cells[u(at)]]
            miss = known[entry] != words[u(start + at)]
            if groups is not None:
                miss |= owners[entry] != groups[u(start + at)]
            missed[u(misses)] = at
            misses += miss
        for turn in range(misses):
            at = missed[u(turn)]
            word, group = words[u(start + at)], 0 if groups is None else groups[u(start + at)]
            slot, found = _slot_of(word, group, len(slots)), False
            for _ in range(_MOST_PROBES):
                entry = slots[slot]
                found = known[entry] == word and (groups is None or owners[entry] == group)
                if found or entry == 0:
                    break
                slot = (slot + u(1)) & u(len(slots) - 1)
            if not found:
                slots[slot], known[u(used)], owners[u(used)] = used, word, group
                used += 1
            cells[at] = slots[slot]
        for at in range(size):
            cell = u(2) * u(cells[u(at)]) + u(labels[u(start + at)] != 0)
            if weights is None:
                counts[cell] += 1
            else:
                prefetch(weights, start + size + at)
                weight = weights[u(start + at)]
                _add(sums, u(4) * cell, weight)
                _add(sums, u(4) * cell + u(1), weight * weight)
    return len(words), used


@helper
def _add(sums: Array, at: int, value: float) -> None:
    """Half a two-sum, which is enough for values of one sign: it errs only as the sum doubles."""
    before = sums[at]
    total = sums[at] = before + value
    sums[at + u(2)] += value - (total - before)
