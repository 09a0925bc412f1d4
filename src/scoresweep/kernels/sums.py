"""Sums that carry their rounding error along, so that neither length nor order matters."""

from typing import Any

from llvmlite import ir
from numba import types

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import intrinsic, vector_address

LANES = 16


@intrinsic
def sum_lanes(typing: Any, values: Any, start: Any, count: Any, squared: Any) -> Any:
    """The sum of the first `count` of `values[start : start + LANES]`, or of their squares.

    It has no branch, where a loop of a varying length would miss one each time.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def lanes(numbers: Any, bits: int = 32) -> Any:
            return ir.VectorType(ir.IntType(bits), len(numbers))(list(numbers))

        address = vector_address(context, builder, values, arguments[0], arguments[1], LANES)
        terms, places = builder.load(address, align=8), lanes(range(LANES), 64)
        ends = builder.insert_element(places, arguments[2], ir.IntType(32)(0))
        wanted = builder.icmp_signed(
            "<", places, builder.shuffle_vector(ends, ends, lanes([0] * LANES))
        )
        terms = builder.select(wanted, terms, terms.type(None))
        terms = builder.select(arguments[3], builder.fmul(terms, terms), terms)
        while (half := terms.type.count // 2) > 0:
            halves = (lanes(range(first, first + half)) for first in (0, half))
            terms = builder.fadd(*(builder.shuffle_vector(terms, terms, part) for part in halves))
        return builder.extract_element(terms, ir.IntType(32)(0))

    return types.float64(values, types.int64, types.int64, types.boolean), generate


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
