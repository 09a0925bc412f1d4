"""Counting the rows of each distinct score, through a hash table."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import add_pair, bit_length, prefetch, smaller

_LONG_SEARCH = 32
# Of 600 odd numbers, this one let the fewest rounded decimals, integers and halves share a slot.
_MULTIPLIER = 0xF1A5D56DCFAD5795


@kernel
def tally_rows(
    words: Array,
    labels: Array,
    groups: Array | None,
    weights: Array | None,
    seconds: Array | None,
    table: tuple[Array, Array, Array],
    spread: int,
    room: int,
    scratch: tuple[Array, Array],
) -> tuple[int, int]:
    """Add rows while the table has `room`; return the rows done and the room left.

    A word is a score's bits. For each slot, of a power of two, the table has a word; its group
    plus 1, or 0 if the slot is free; and for each class an integer count or, with weights, their
    sum, that of `seconds` or else of their squares, and the error of each.

    Rows take turns among `spread + 1` slots, so that equal rows need not wait for one another.
    So many first slots must start out as the word 0 of group 0, which a free slot would match.
    """
    known, owners, sums = table
    (cells, eights), last = scratch, u(len(known) - 1)
    missed = eights.view(np.uint8)  # a byte for each row, searched eight at a time
    shift = u(64 - bit_length(last))
    for start in range(0, len(words), len(cells)):
        size = smaller(len(cells), len(words) - start)
        if size > room:
            return start, room
        batch = words[start : start + size]
        for at in range(size):
            mixed = u(batch[u(at)])
            if groups is not None:
                mixed += u(groups[u(start + at)]) * u(0x5851F42D4C957F2D)
            slot = ((mixed * u(_MULTIPLIER)) >> shift) ^ u(at & spread)
            cells[u(at)] = slot + slot + u(labels[u(start + at)] != 0)
        # Rows that miss wait for the next loop, so that this one has no branch to mispredict.
        eights[(size - 1) >> 3] = 0
        for at in range(size):
            prefetch(batch, size + at)
            cell = cells[u(at)]
            miss = known[u(cell) >> u(1)] != batch[u(at)]
            if groups is not None:
                miss |= owners[u(cell) >> u(1)] != groups[u(start + at)] + 1
            missed[u(at)] = miss
            if weights is None:
                sums[cell] += 1
        for eight in range((size + 7) >> 3):
            flags = eights[u(eight)]
            while flags:
                bit = bit_length(flags) - 1
                flags, at = flags ^ (1 << bit), u(8 * eight + (bit >> 3))
                cell, word = cells[at], batch[at]
                owner = 1 if groups is None else groups[u(start) + at] + 1
                slot, searched = u(cell) >> u(1), 0
                while owners[slot] and (known[slot] != word or owners[slot] != owner):
                    slot, searched = (slot + u(1)) & last, searched + 1
                room -= (owners[slot] == 0) | (searched > _LONG_SEARCH)
                known[slot], owners[slot] = word, owner
                cells[at] = slot + slot + u(cell & 1)
                if weights is None:
                    sums[cell] -= 1
                    sums[cells[at]] += 1
        if weights is not None:
            for at in range(size):
                prefetch(weights, start + size + at)
                weight = weights[u(start + at)]
                second = weight * weight if seconds is None else seconds[u(start + at)]
                add_pair(sums, u(4) * u(cells[u(at)]), weight, second)
    return len(words), room
