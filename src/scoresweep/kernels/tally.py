"""Counting the rows of each distinct score, in a table of all patterns or a hash table."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.dealing import BATCH, count_places
from scoresweep.kernels.intrinsics import add_pair, bit_length, prefetch, smaller

_LONG_SEARCH = 32
# Of 600 odd numbers, this one let the fewest rounded decimals, integers and halves share a slot.
_MULTIPLIER = 0xF1A5D56DCFAD5795


@kernel
def tally_patterns(
    patterns: Array, labels: Array, spread: int, cells: Array, counts: Array
) -> None:
    """Count each class of each pattern of 8 or 16 bits, in `spread + 1` copies, by turns."""
    for start in range(0, len(patterns), BATCH):
        size = smaller(BATCH, len(patterns) - start)
        for at in range(size):
            own = patterns[u(start + at)] + ((at & spread) << 8 * patterns.itemsize)
            cells[u(at)] = 2 * own + (labels[u(start + at)] != 0)
        count_places(cells, size, counts)


@kernel
def tally_rows(
    words: Array,
    labels: Array,
    groups: Array | None,
    weights: Array | None,
    seconds: Array | None,
    table: tuple[Array, Array, Array, Array],
    spread: int,
    used: int,
    room: int,
    scratch: tuple[Array, Array, Array],
) -> tuple[int, int, int]:
    """Add rows while the table has `room`; return the rows done, the entries used and the room.

    A word is a score's bits. The table has a power of two of slots, each with the number of an
    entry. An entry has a word; its group; and for each class an integer count or, with weights,
    their sum, that of `seconds` or else of their squares, and the error of each. A free slot has
    the entry 0, which is best given a rare word.

    Rows take turns among `spread + 1` slots, so that equal rows need not wait for one another.
    """
    entries, known, owners, sums = table
    (slots, cells, eights), last = scratch, u(len(entries) - 1)
    missed = eights.view(np.uint8)  # a byte for each row, searched eight at a time
    shift = u(64 - bit_length(last))
    for start in range(0, len(words), len(slots)):
        size = smaller(len(slots), len(words) - start)
        if size > room:
            return start, used, room
        batch = words[start : start + size]
        for at in range(size):
            mixed = u(batch[u(at)])
            if groups is not None:
                mixed += u(groups[u(start + at)]) * u(0x5851F42D4C957F2D)
            slots[u(at)] = ((mixed * u(_MULTIPLIER)) >> shift) ^ u(at & spread)
        # Rows that miss wait for the next loop, so that this one has no branch to mispredict.
        eights[(size - 1) >> 3] = 0
        for at in range(size):
            prefetch(batch, size + at)
            entry = entries[slots[u(at)]]
            miss = known[entry] != batch[u(at)]
            if groups is not None:
                miss |= owners[entry] != groups[u(start + at)]
            missed[u(at)], cells[u(at)] = miss, 2 * entry + (labels[u(start + at)] != 0)
        for eight in range((size + 7) >> 3):
            flags = eights[u(eight)]
            while flags:
                bit = bit_length(flags) - 1
                flags, at = flags ^ (1 << bit), u(8 * eight + (bit >> 3))
                slot, word, searched = u(slots[at]), batch[at], 0
                owner = 0 if groups is None else groups[u(start) + at]
                own = entries[slot]
                while (own != 0) & ((known[own] != word) | (owners[own] != owner)):
                    slot, searched = (slot + u(1)) & last, searched + 1
                    own = entries[slot]
                room -= (own == 0) | (searched > _LONG_SEARCH)
                if own == 0:
                    entries[slot], known[u(used)], owners[u(used)] = used, word, owner
                    used += 1
                cells[at] = 2 * entries[slot] + (cells[at] & 1)
        if weights is None:
            count_places(cells, size, sums)
        else:
            for at in range(size):
                prefetch(weights, start + size + at)
                weight = weights[u(start + at)]
                second = weight * weight if seconds is None else seconds[u(start + at)]
                add_pair(sums, u(4) * u(cells[u(at)]), weight, second)
    return len(words), used, room
