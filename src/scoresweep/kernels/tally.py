"""Counting the rows of each distinct score, in a table of all patterns or a hash table."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.dealing import BATCH, count_places
from scoresweep.kernels.gathering import differing_eight, list_eight
from scoresweep.kernels.intrinsics import add_pair, bit_length, eight, prefetch, smaller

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


@helper
def _slot_of(word: int, owner: int, shift: int) -> int:
    return ((u(word) + u(owner) * u(0x5851F42D4C957F2D)) * u(_MULTIPLIER)) >> shift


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
    scratch: tuple[Array, Array],
) -> tuple[int, int, int]:
    """Add rows while the table has `room`; return the rows done, the entries used and the room.

    A word is a score's bits. The table has a power of two of slots, each with the number of an
    entry. An entry has a word and its group. `sums` has, for each class and then each entry, an
    integer count or, with weights, their sum, that of `seconds` or else of their squares, and the
    error of each; and one spare. A free slot has the entry 0, which is best given a rare word.

    Rows take turns among `spread + 1` slots, so that equal rows need not wait for one another.
    """
    (entries, known, owners, sums), (cells, missed) = table, scratch
    last, batch = u(len(entries) - 1), len(cells) - 8
    shift = u(64 - bit_length(last) & 63)
    for start in range(0, len(words), batch):
        size = smaller(batch, len(words) - start)
        if size > room:
            return start, used, room
        own, turns = words[start:], 0
        for at in range(size):
            owner = 0 if groups is None else groups[u(start + at)]
            cells[u(at)] = _slot_of(own[u(at)], owner, shift) ^ u(at & spread)
        for at in range(0, size - 7, 8):
            prefetch(own, batch + at)
            row = at
            for first in eight(cells, at):
                cells[u(row)], row = entries[first], row + 1
            bits = differing_eight(known, cells, own, at)
            if groups is not None:
                bits |= differing_eight(owners, cells, groups[start:], at)
            turns += list_eight(bits, at, missed, turns)
        for at in range(size & -8, size):
            missed[u(turns)], turns = at, turns + 1
        for turn in range(turns):
            at = missed[u(turn)]
            word, owner = own[u(at)], 0 if groups is None else groups[u(start + at)]
            slot, searched = _slot_of(word, owner, shift) ^ u(at & spread), 0
            entry = entries[slot]
            while known[entry] != word or (groups is not None and owners[entry] != owner):
                if entry == 0:
                    entries[slot], known[u(used)], owners[u(used)] = used, word, owner
                    used, room = used + 1, room - 1
                else:
                    slot, searched = (slot + u(1)) & last, searched + 1
                    room -= searched == _LONG_SEARCH
                entry = entries[slot]
            cells[u(at)] = entry
        for at in range(size):
            cells[u(at)] += (labels[u(start + at)] != 0) * len(known)
        if weights is None:
            count_places(cells, size, sums)
        else:
            for at in range(8):
                cells[u(size + at)] = 2 * len(known)
            row = start
            for at in range(0, size, 8):
                prefetch(weights, row + batch)
                for cell in eight(cells, smaller(at + 16, size)):
                    prefetch(sums, 4 * cell)
                for cell in eight(cells, at):
                    line, row = u(smaller(row, len(words) - 1)), row + 1
                    second = weights[line] * weights[line] if seconds is None else seconds[line]
                    add_pair(sums, u(4) * u(cell), weights[line], second)
    return len(words), used, room
