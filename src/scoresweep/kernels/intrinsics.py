"""Operations that Numba lacks, in portable LLVM: they compile for any CPU."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

WINDOW = 8
_I32, _I64 = ir.IntType(32), ir.IntType(64)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], _intrinsic(definition))


def vector_address(context: Any, builder: Any, kind: Any, array: Any, start: Any, size: int) -> Any:
    """A pointer to `array[start : start + size]` as one vector. `kind` is the array's type."""
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, _I64(size - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    vector = ir.VectorType(context.get_value_type(kind.dtype), size)
    return builder.bitcast(builder.gep(fields.data, [start]), vector.as_pointer())


@intrinsic
def key_of(typing: Any, score: Any) -> Any:
    """The key of a score, as an integer of the same width. Both zeros give 0."""
    key_type = types.Integer.from_bitwidth(score.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(score, types.Integer):
            return builder.not_(arguments[0])
        integer = ir.IntType(score.bitwidth)
        bits = builder.bitcast(arguments[0], integer)
        # Masking the sign would compile to a partial register write, which chains loop iterations.
        size, negative = (
            builder.xor(bits, integer(key_type.minval)),
            builder.icmp_signed("<", bits, integer(0)),
        )
        return builder.select(negative, size, builder.neg(bits))

    return key_type(score), generate


@intrinsic
def score_of(typing: Any, key: Any) -> Any:
    """The float that has this key."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [value], sign = arguments, arguments[0].type(key.minval)
        negative = builder.icmp_signed(">", value, value.type(0))
        bits = builder.select(negative, builder.or_(value, sign), builder.neg(value))
        return builder.bitcast(bits, context.get_value_type(signature.return_type))

    return (types.float64 if key.bitwidth == 64 else types.float32)(key), generate


@intrinsic
def count_less(typing: Any, keys: Any, start: Any, key: Any) -> Any:
    """How many of `keys[start : start + WINDOW]` are less than `key`, in one comparison."""
    return _count_less(keys, WINDOW)


@intrinsic
def count_less_in_register(typing: Any, keys: Any, start: Any, key: Any) -> Any:
    """The same for as many keys as fill 256 bits."""
    return _count_less(keys, 256 // keys.dtype.bitwidth)


def _count_less(keys: Any, size: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = vector_address(context, builder, keys, arguments[0], arguments[1], size)
        window = builder.load(address, align=4)
        single = builder.insert_element(window.type(None), arguments[2], _I32(0))
        repeated = builder.shuffle_vector(single, single, ir.VectorType(_I32, size)(None))
        less = builder.bitcast(builder.icmp_signed("<", window, repeated), ir.IntType(size))
        return builder.ctpop(builder.zext(less, _I64))

    return types.int64(keys, types.int64, keys.dtype), generate


@intrinsic
def eight(typing: Any, values: Any, start: Any) -> Any:
    """`values[start : start + 8]` as a tuple, for a loop that writes to the places that they hold.

    On many cloud machines, a load waits until the address of every earlier store is known.
    """
    return _tuple_from(values, 8, types.int64)


@intrinsic
def grid_in(typing: Any, grid: Any) -> Any:
    """The fields that `cell_of` reads, as a tuple, which a loop keeps in registers."""
    return _tuple_from(grid, 5)


def _tuple_from(values: Any, size: int, *start_type: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, start = (*arguments, _I64(0))[:2]
        row = vector_address(context, builder, values, array, start, size)
        first = builder.bitcast(row, context.get_value_type(values.dtype).as_pointer())
        items = [builder.load(builder.gep(first, [_I64(at)])) for at in range(size)]
        return context.make_tuple(builder, signature.return_type, items)

    return types.UniTuple(values.dtype, size)(values, *start_type), generate


@intrinsic
def cell_of(typing: Any, key: Any, grid: Any) -> Any:
    """The cell of a key, in even cells over two spans of keys; the nearest if it is in neither.

    The grid has the ends of each span, and the bits of a cell's width. Numba would widen 32-bit
    keys, and so halve the rows in a vector register.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, fields = arguments[0], cgutils.unpack_tuple(builder, arguments[1])
        *ends, shift = (context.cast(builder, field, types.int64, key) for field in fields)
        total = cgutils.alloca_once_value(builder, value.type(0))
        for low, high in (ends[:2], ends[2:]):
            with builder.if_then(builder.icmp_signed("<", low, high)):
                inside = builder.select(builder.icmp_signed("<", value, low), low, value)
                inside = builder.select(builder.icmp_signed(">", inside, high), high, inside)
                builder.store(builder.add(builder.load(total), builder.sub(inside, low)), total)
        cell = builder.lshr(builder.load(total), shift)
        return context.cast(builder, cell, types.Integer.from_bitwidth(key.bitwidth), types.uint32)

    return types.uint32(key, grid), generate


@intrinsic
def float_of(typing: Any, count: Any) -> Any:
    """A count below 2**52 as a float. Before AVX-512, a plain conversion does not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shifted = builder.bitcast(builder.or_(arguments[0], _I64(1075 << 52)), ir.DoubleType())
        return builder.fsub(shifted, ir.DoubleType()(2.0**52))

    return types.float64(types.int64), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]`. An index out of bounds is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(first, [arguments[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [pointer, _I32(1), _I32(3), _I32(1)])

    return types.void(array, types.int64), generate


@intrinsic
def bit_count(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def bit_length(typing: Any, value: Any) -> Any:
    """The bits needed for a 64-bit value taken as unsigned."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(_I64(64), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), generate


@intrinsic
def unit_scale(typing: Any, value: Any) -> Any:
    """The power of two that brings a positive float near 1, so that scaling by it is exact."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        exponent = builder.and_(builder.bitcast(arguments[0], _I64), _I64(2047 << 52))
        return builder.bitcast(builder.sub(_I64(2046 << 52), exponent), ir.DoubleType())

    return types.float64(types.float64), generate


@intrinsic
def plus(typing: Any, total: Any, value: Any) -> Any:
    """A float addition that may be reordered, so that a sum vectorises.

    Numba's `fastmath` would reorder products too, undoing the scaling that keeps them in range.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate


@intrinsic
def add_pair(typing: Any, sums: Any, start: Any, first: Any, second: Any) -> Any:
    """Add two values to two sums, and the error of each to the two that follow.

    Half a two-sum is enough for values of one sign: it errs only when the sum doubles.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)
        totals, errors = (
            vector_address(context, builder, sums, arguments[0], at, 2)
            for at in (arguments[1], builder.add(arguments[1], _I64(2)))
        )
        values = builder.insert_element(pair(None), arguments[2], _I32(0))
        values = builder.insert_element(values, arguments[3], _I32(1))
        before = builder.load(totals, align=8)
        after = builder.fadd(before, values)
        error = builder.fsub(values, builder.fsub(after, before))
        builder.store(after, totals, align=8)
        builder.store(builder.fadd(builder.load(errors, align=8), error), errors, align=8)

    return types.void(sums, types.int64, types.float64, types.float64), generate


@intrinsic
def larger(typing: Any, first: Any, second: Any) -> Any:
    """The larger of two; unlike `max`, it vectorises. Floats must be neither negative nor NaN."""
    return _extreme(">", first)


@intrinsic
def smaller(typing: Any, first: Any, second: Any) -> Any:
    """The smaller of two, on the terms of `larger`."""
    return _extreme("<", first)


def _extreme(comparison: str, number_type: Any) -> Any:
    number_type = types.unliteral(number_type)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (builder.bitcast(value, ir.IntType(number_type.bitwidth)) for value in arguments)
        extreme = builder.select(builder.icmp_signed(comparison, a, b), a, b)
        return builder.bitcast(extreme, arguments[0].type)

    return number_type(number_type, number_type), generate
