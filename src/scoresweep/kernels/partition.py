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
    segment_of_cell: Array,
    cells: Array,
    segments: Array,
    counts: Array,
) -> None:
    """Write and count each row's segment. The table has an entry for each cell and class.

    The scratch space `cells` lets the first loop vectorise.
    """
    low, high, shift = grid
    for start in range(0, len(scores), len(cells)):
        size = smaller(len(cells), len(scores) - start)
        for at in range(size):
            cell = cell_of(key_of(scores[u(start + at)]), low, high, shift)
            cells[u(at)] = cell + cell + u(labels[u(start + at)] != 0)
        for at in range(size):
            prefetch(scores, start + size + at)
            segment = segment_of_cell[cells[u(at)]]
            segments[u(start + at)] = segment
            counts[segment] += 1


@kernel
def find_groups(labels: Array, groups: Array, segments: Array, counts: Array) -> None:
    """Write and count each row's segment: twice its group, plus its class."""
    for row in range(len(labels)):
        segment = 2 * groups[u(row)] + (labels[u(row)] != 0)
        segments[u(row)] = segment
        counts[u(segment)] += 1


@kernel
def scatter(
    scores: Array, weights: Array | None, segments: Array, cursors: Array, keys: Array, mass: Array
) -> None:
    """Write each row at the cursor of its segment."""
    for row in range(len(segments)):
        segment = segments[u(row)]
        at = cursors[segment]
        cursors[segment] = at + 1
        keys[u(at)] = key_of(scores[u(row)])
        prefetch(keys, at + 16)
        if weights is not None:
            mass[0, u(at)] = weights[u(row)]
            prefetch(mass, at + 16)


@kernel
def split_classes(
    labels: Array, scores: Array, weights: Array | None, keys: Array, mass: Array
) -> int:
    """Put the negatives first and count them."""
    negatives, last = 0, len(keys) - 1
    for row in range(len(labels)):
        key = key_of(scores[u(row)])
        keys[u(negatives)] = keys[u(last - row + negatives)] = key
        if weights is not None:
            mass[0, u(negatives)] = mass[0, u(last - row + negatives)] = weights[u(row)]
        negatives += labels[u(row)] == 0
    return negatives


@kernel
def note_rows(slots: Array, example: Array) -> None:
    """For each slot in use, write one of its rows."""
    for row in range(len(slots)):
        example[u(slots[u(row)])] = row
