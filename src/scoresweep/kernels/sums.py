"""Sums that carry their rounding error along, so that neither length nor order matters."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u


@helper
def add(total: float, error: float, value: float) -> tuple[float, float]:
    """Knuth's two-sum: the new total, and the error of all additions so far."""
    rounded = total + value
    part = rounded - total
    return rounded, error + ((total - (rounded - part)) + (value - part))


@kernel
def add_by_slot(values: Array, slots: Array, sums: Array) -> None:
    """Add each value to `sums[slot]`, a pair of total and error."""
    for row in range(len(values)):
        slot = u(slots[u(row)])
        sums[slot, 0], sums[slot, 1] = add(sums[slot, 0], sums[slot, 1], values[u(row)])
