"""Finding and leaving out the rows of a mask, a vector register at a time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import intrinsic, vector_address

_I32, _I64 = ir.IntType(32), ir.IntType(64)


def _bits(context: Any, builder: Any, kind: Any, mask: Any, start: Any, size: int) -> Any:
    flags = builder.load(vector_address(context, builder, kind, mask, start, size), align=1)
    return builder.bitcast(builder.icmp_unsigned("!=", flags, flags.type(None)), ir.IntType(size))


@intrinsic
def _bits_of_64(typing: Any, mask: Any, start: Any) -> Any:
    """A bit for each of 64 bytes, set where it is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _bits(context, builder, mask, arguments[0], arguments[1], 64)

    return types.int64(mask, types.int64), generate


@intrinsic
def _lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@kernel
def list_rows(mask: Array, rows: Array) -> int:
    """Write the places of the bytes that are not zero, as far as there is room, and count them."""
    found, start = 0, 0
    while start + 64 <= len(mask) and found < len(rows):
        # The first is written whether or not it is there: where they are rare, no branch is missed.
        bits = _bits_of_64(mask, start)
        rows[u(found)] = start + _lowest_bit(bits)
        found, bits = found + (bits != 0), bits & (bits - 1)
        while bits and found < len(rows):
            rows[u(found)] = start + _lowest_bit(bits)
            found, bits = found + 1, bits & (bits - 1)
        start += 64
    for row in range(start, len(mask) if found < len(rows) else start):
        if mask[u(row)] and found < len(rows):
            rows[u(found)] = row
            found += 1
    return found


def shuffle_shape(itemsize: int) -> tuple[int, int, int]:
    """The rows that one shuffle moves, its lanes, and the bytes of a lane."""
    return 4 if itemsize == 8 else 8, 16 if itemsize == 1 else 8, min(itemsize, 4)


@intrinsic
def _keep_some(
    typing: Any, values: Any, absent: Any, start: Any, orders: Any, kept: Any, at: Any
) -> Any:
    """Write a few values to `kept[at:]`, those that are not absent first, and count those."""
    rows, size, lane_bytes = shuffle_shape(values.dtype.bitwidth // 8)
    lanes = ir.VectorType(ir.IntType(8 * lane_bytes), size)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(place: int, first: Any) -> Any:
            kind = signature.args[place]
            count = size * lane_bytes * 8 // kind.dtype.bitwidth
            found = vector_address(context, builder, kind, arguments[place], first, count)
            return builder.bitcast(found, lanes.as_pointer())

        bits = builder.zext(_bits(context, builder, absent, arguments[1], arguments[2], rows), _I64)
        order = builder.load(address(3, builder.mul(bits, _I64(size))), align=1)
        order = builder.and_(order, lanes([size - 1] * size))
        loaded, moved = builder.load(address(0, arguments[2]), align=1), lanes(ir.Undefined)
        for lane in map(_I32, range(size)):  # LLVM makes one shuffle of these steps
            value = builder.extract_element(loaded, builder.extract_element(order, lane))
            moved = builder.insert_element(moved, value, lane)
        builder.store(moved, address(4, arguments[5]), align=1)
        return builder.sub(_I64(rows), builder.ctpop(bits))

    return types.int64(values, absent, types.int64, orders, kept, types.int64), generate


@kernel
def keep_rows(values: Array, absent: Array, step: int, orders: Array, kept: Array) -> None:
    """`orders` has a shuffle for each pattern of absent rows among `step` of them."""
    at = start = 0
    while start + 16 <= len(values) and at + 16 <= len(kept):
        at += _keep_some(values, absent, start, orders, kept, at)
        start += step
    for row in range(start, len(values)):
        if not absent[u(row)] and at < len(kept):
            kept[u(at)] = values[u(row)]
            at += 1
