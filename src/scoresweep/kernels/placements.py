"""DeLong's placements: the share of the other class that a row is ranked rightly against."""

from scoresweep.aliases import Array
from scoresweep.kernels.areas import TN, TP
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import plus
from scoresweep.kernels.steps import AT_STEP, FLAGGED, PASSED


@kernel
def placement_moments(counts: Array, squares: Array, offsets: Array, moments: Array) -> None:
    """For each class and group: the sum of `squares`, and the mean and scatter that it weighs."""
    for side in range(2):
        other = 1 - side
        # A negative is placed by the positives above it, a positive by the negatives below.
        row, half = (TP, -0.5) if side == 0 else (TN, 0.5)
        for group in range(len(offsets) - 1):
            first, stop = offsets[group], offsets[group + 1]
            mass = total = scatter = share = 0.0
            if first < stop:
                share = 1 / (counts[FLAGGED + other, first] + counts[PASSED + other, first])
            for step in range(first, stop):
                place = (counts[row, u(step)] + half * counts[AT_STEP + other, u(step)]) * share
                mass = plus(mass, squares[side, u(step)])
                total = plus(total, squares[side, u(step)] * place)
            mean = total / mass if mass > 0 else 0.0
            for step in range(first, stop):
                place = (counts[row, u(step)] + half * counts[AT_STEP + other, u(step)]) * share
                scatter = plus(scatter, squares[side, u(step)] * (place - mean) * (place - mean))
            moments[side, 0, group], moments[side, 1, group] = mass, mean
            moments[side, 2, group] = scatter
