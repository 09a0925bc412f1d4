"""DeLong's placements: the share of the other class that a row is ranked rightly against."""

from scoresweep.aliases import Array
from scoresweep.kernels.areas import TN, TP
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import plus
from scoresweep.kernels.steps import AT_STEP, FLAGGED, PASSED
from scoresweep.kernels.sums import add

# Of placements a and b. By squared weight: the moments of a - b.
# By weight: its total, and the sums of a and of a - b.
PAIRED_SUMS = "mass", "anchor", "shift", "scatter", "total", "auc", "gain"
_MASS, _ANCHOR, _SHIFT, _SCATTER, _TOTAL, _AUC, _GAIN = range(len(PAIRED_SUMS))


@helper
def _placement(counts: Array, side: int, step: int, share: float) -> float:
    """A negative is placed by the positives above it, a positive by the negatives below."""
    row, half = (TP, -0.5) if side == 0 else (TN, 0.5)
    place: float = (counts[row, u(step)] + half * counts[AT_STEP + 1 - side, u(step)]) * share
    return place


@helper
def _share(counts: Array, side: int, step: int) -> float:
    """One over the mass of the other class."""
    share: float = 1 / (counts[FLAGGED + 1 - side, step] + counts[PASSED + 1 - side, step])
    return share


@kernel
def place_keys(
    keys: Array, bounds: Array, step_keys: Array, counts: Array, offsets: Array, placed: Array
) -> None:
    """The placement of each key within `bounds`, from the steps of those keys."""
    for side in range(2):
        for group in range(len(offsets) - 1):
            at, end = bounds[side, group], bounds[side, group + 1]
            if at == end:
                continue
            share = _share(counts, side, offsets[group])
            for step in range(offsets[group], offsets[group + 1]):
                if counts[AT_STEP + side, u(step)] > 0:
                    place = _placement(counts, side, step, share)
                    while at < end and keys[u(at)] <= step_keys[u(step)]:
                        placed[u(at)] = place
                        at += 1


@kernel
def placement_moments(counts: Array, squares: Array, offsets: Array, moments: Array) -> None:
    """For each class and group: the sum of `squares`, and the mean and scatter that it weighs."""
    for side in range(2):
        for group in range(len(offsets) - 1):
            first, stop = offsets[group], offsets[group + 1]
            mass = total = scatter = share = 0.0
            if first < stop:
                share = _share(counts, side, first)
            for step in range(first, stop):
                place = _placement(counts, side, step, share)
                mass = plus(mass, squares[side, u(step)])
                total = plus(total, squares[side, u(step)] * place)
            mean = total / mass if mass > 0 else 0.0
            for step in range(first, stop):
                place = _placement(counts, side, step, share)
                scatter = plus(scatter, squares[side, u(step)] * (place - mean) * (place - mean))
            moments[side, 0, group], moments[side, 1, group] = mass, mean
            moments[side, 2, group] = scatter


@helper
def _add_to(sums: Array, slot: int, name: int, value: float) -> None:
    sums[slot, name, 0], sums[slot, name, 1] = add(sums[slot, name, 0], sums[slot, name, 1], value)


@kernel
def sum_pairs(slots: Array, pairs: Array, weights: Array, sums: Array) -> None:
    """Fill `sums[slot, name]`, each a total and its error, from pairs held as complex numbers.

    `weights` has a row of weights and one of their squares, or no rows.
    """
    weighted = len(weights) > 0
    for row in range(len(slots)):
        slot, a, b = u(slots[u(row)]), pairs[u(row)].real, pairs[u(row)].imag
        weight, square = (weights[0, u(row)], weights[1, u(row)]) if weighted else (1.0, 1.0)
        if sums[slot, _MASS, 0] == 0:
            sums[slot, _ANCHOR, 0] = a - b
        _add_to(sums, slot, _MASS, square)
        _add_to(sums, slot, _SHIFT, square * (a - b - sums[slot, _ANCHOR, 0]))
        _add_to(sums, slot, _TOTAL, weight)
        _add_to(sums, slot, _GAIN, weight * (a - b))
        _add_to(sums, slot, _AUC, weight * a)
    for group_side in range(len(sums)):
        own = sums[group_side]
        own[_SHIFT, 0] = (own[_SHIFT, 0] + own[_SHIFT, 1]) / (own[_MASS, 0] + own[_MASS, 1])
        own[_SHIFT, 1] = 0
    for row in range(len(slots)):
        slot, pair = u(slots[u(row)]), pairs[u(row)]
        offset = pair.real - pair.imag - sums[slot, _ANCHOR, 0] - sums[slot, _SHIFT, 0]
        _add_to(sums, slot, _SCATTER, (weights[1, u(row)] if weighted else 1.0) * offset * offset)
