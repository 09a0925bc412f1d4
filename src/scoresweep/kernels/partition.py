"""Moving rows to their segment: a class, within a group or a range of scores."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import key_of, larger, prefetch, smaller


@helper
def cell_of(key: int, low: int, high: int, shift: int) -> int:
    """The cell of a key in an even grid from `low` to `high`; the end cells take the rest."""
    return (u(smaller(larger(low, key), high)) - u(low)) >> u(shift)


@kernel
def encode(scores: Array, keys: Array) -> None:
    for row in range(len(scores)):
        keys[u(row)] = key_of(scores[u(row)])


@kernel
def find_ranges(
    labels: Array,
    scores: Array,
    grid: tuple[int, int, int],
    range_of_cell: Array,
    cells: Array,
    ranges: Array,
    counts: Array,
) -> None:
    """Write each row's range and count it. The scratch space `cells` lets one loop vectorise."""
    low, high, shift = grid
    for start in range(0, len(scores), len(cells)):
        size = smaller(len(cells), len(scores) - start)
        for at in range(size):
            cells[u(at)] = cell_of(key_of(scores[u(start + at)]), low, high, shift)
        for at in range(size):
            slot = range_of_cell[cells[u(at)]]
            ranges[u(start + at)] = slot
            counts[u(slot), u(labels[u(start + at)] != 0)] += 1


@kernel
def count_slots(labels: Array, slots: Array, counts: Array) -> None:
    for row in range(len(labels)):
        counts[u(slots[u(row)]), u(labels[u(row)] != 0)] += 1


@kernel
def scatter(
    labels: Array,
    scores: Array,
    weights: Array | None,
    slots: Array,
    cursors: Array,
    keys: Array,
    mass: Array,
) -> None:
    """Write each row at the cursor of its slot and class."""
    last = len(keys) - 1
    for row in range(len(labels)):
        slot, side = u(slots[u(row)]), u(labels[u(row)] != 0)
        # Labels changed by another thread since they were counted must not write past the end.
        at = smaller(cursors[slot, side], last)
        cursors[slot, side] = at + 1
        keys[u(at)] = key_of(scores[u(row)])
        prefetch(keys, at + 16)
        if weights is not None:
            mass[0, u(at)] = weights[u(row)]
            prefetch(mass, at + 16)


@kernel
def split_classes(labels: Array, scores: Array, keys: Array) -> int:
    """Put negatives first and count them; -1 if a label is not 0 or 1, or a score is NaN."""
    plain = True
    for row in range(len(labels)):
        label, score = labels[u(row)], scores[u(row)]
        plain &= ((label == 0) | (label == 1)) & (score == score)
    if not plain:
        return -1
    negatives, last = 0, len(keys) - 1
    for row in range(len(labels)):
        key = key_of(scores[u(row)])
        keys[u(negatives)] = key
        keys[u(last - row + negatives)] = key
        negatives += labels[u(row)] == 0
    return negatives


@kernel
def note_rows(slots: Array, example: Array) -> None:
    """For each slot in use, write one of its rows."""
    for row in range(len(slots)):
        example[u(slots[u(row)])] = row
