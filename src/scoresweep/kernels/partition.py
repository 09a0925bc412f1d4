"""Moving rows to their segment: a class, within a group or a range of scores."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import cell_of, grid_in, key_of, prefetch, smaller


@kernel
def encode(scores: Array, flip: int, keys: Array) -> None:
    for row in range(len(scores)):
        keys[u(row)] = key_of(scores[u(row)]) ^ flip


@kernel
def find_ranges(
    labels: Array,
    scores: Array,
    flip: int,
    grid: Array,
    keys: Array,
    segment_of_cell: Array,
    cells: Array,
    segments: Array,
    counts: Array,
) -> None:
    """Write and count each row's segment. The table has an entry for each cell and class.

    The scratch space `keys` and `cells` lets the first loop vectorise.
    """
    fields = grid_in(grid)
    for start in range(0, len(scores), len(cells)):
        size = smaller(len(cells), len(scores) - start)
        for at in range(size):
            keys[u(at)] = key_of(scores[u(start + at)]) ^ flip
            cells[u(at)] = 2 * cell_of(keys[u(at)], fields) + (labels[u(start + at)] != 0)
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
def scatter_keys(scores: Array, flip: int, segments: Array, cursors: Array, keys: Array) -> None:
    """Write each row's key at the cursor of its segment."""
    for row in range(len(segments)):
        segment = segments[u(row)]
        at = cursors[segment]
        cursors[segment] = at + 1
        keys[u(at)] = key_of(scores[u(row)]) ^ flip
        prefetch(keys, at + 16)


@kernel
def scatter_values(values: Array, segments: Array, cursors: Array, moved: Array) -> None:
    for row in range(len(segments)):
        segment = segments[u(row)]
        at = cursors[segment]
        cursors[segment] = at + 1
        moved[u(at)] = values[u(row)]
        prefetch(moved, at + 16)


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
def list_classes(positives: Array, trials: Array, lines: Array, counts: Array) -> tuple[int, int]:
    """List the lines that hold negatives and then those that hold positives, with their counts.

    Returns where each list ends.
    """
    out = 0
    for line in range(len(trials)):
        count = trials[u(line)] - positives[u(line)]
        lines[u(out)], counts[u(out)] = line, count
        out += count > 0
    negatives = out
    for line in range(len(trials)):
        count = positives[u(line)]
        lines[u(out)], counts[u(out)] = line, count
        out += count > 0
    return negatives, out


@helper
def first_at_least(keys: Array, start: int, end: int, key: int) -> int:
    """Bisect sorted keys."""
    while start < end:
        middle = (start + end) >> 1
        start, end = (middle + 1, end) if keys[u(middle)] < key else (start, middle)
    return start


@kernel
def deal_runs(
    keys: Array,
    runs: Array,
    first_ranges: Array,
    pivots: Array,
    cursors: Array,
    values: Array | None,
    dealt: Array | None,
) -> None:
    """Cut sorted runs of (start, end, segment) into their segment's ranges, and advance cursors.

    A range starts at its pivot. `values`, if given, are copied to `dealt` at the cursors.
    """
    for run in range(runs.shape[1]):
        start, end, segment = runs[0, run], runs[1, run], runs[2, run]
        last = first_ranges[segment + 1] - 1
        for place in range(first_ranges[segment], last + 1):
            stop = end if place == last else first_at_least(keys, start, end, pivots[place + 1])
            cursor = cursors[place]
            if values is not None and dealt is not None:
                for at in range(stop - start):
                    dealt[u(cursor + at)] = values[u(start + at)]
            cursors[place], start = cursor + stop - start, stop
