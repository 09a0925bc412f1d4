"""Looking eight rows up in a table at once, and listing the few that need a second look.

No branch depends on a row, so none is missed.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from scoresweep.kernels.intrinsics import intrinsic, vector_address

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_PLACES = ir.VectorType(_I32, 8)
# For each byte, the places of its set bits come first.
_SET_BITS = bytes(
    at for byte in range(256) for at in sorted(range(8), key=lambda at: ~byte >> at & 1)
)


def _gathered(context: Any, builder: Any, kind: Any, table: Any, places: Any, shift: int) -> Any:
    """`table[place >> shift]` for the eight places at an address.

    A CPU's own gather is slower than eight loads. Atomic ones stop LLVM from making one.
    """
    first = builder.bitcast(places, _I32.as_pointer())
    found = ir.VectorType(context.get_value_type(kind.dtype), 8)(None)
    for lane in range(8):
        place = builder.load_atomic(builder.gep(first, [_I64(lane)]), "unordered", 4)
        place = builder.zext(builder.lshr(place, _I32(shift)), _I64)
        address = vector_address(context, builder, kind, table, place, 1)
        value = builder.load(builder.bitcast(address, found.type.element.as_pointer()))
        found = builder.insert_element(found, value, _I32(lane))
    return found


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(8)), _I64)


@intrinsic
def rank_eight(typing: Any, words: Any, cells: Any, start: Any) -> Any:
    """Replace eight cells by the set bits up to theirs. Returns their own bits.

    A word has 32 bits, and above them the number of those that are set in earlier words.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = vector_address(context, builder, cells, arguments[1], arguments[2], 8)
        found = _gathered(context, builder, words, arguments[0], address, 5)
        later = builder.and_(builder.not_(builder.load(address, align=4)), _PLACES([31] * 8))
        bits = builder.shl(builder.trunc(found, _PLACES), later)
        before = builder.trunc(builder.lshr(found, found.type([32] * 8)), _PLACES)
        kind = ir.FunctionType(_PLACES, [_PLACES])
        count = cgutils.get_or_insert_function(builder.module, kind, "llvm.ctpop.v8i32")
        builder.store(builder.add(before, builder.call(count, [bits])), address, align=4)
        return _bits(builder, builder.icmp_signed("<", bits, _PLACES(None)))

    return types.int64(words, cells, types.int64), generate


@intrinsic
def differing_eight(typing: Any, table: Any, places: Any, values: Any, start: Any) -> Any:
    """A bit for each of eight rows, set where `table[places[row]] != values[row]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        at, own = (
            vector_address(context, builder, signature.args[one], arguments[one], arguments[3], 8)
            for one in (1, 2)
        )
        found = _gathered(context, builder, table, arguments[0], at, 0)
        wanted = builder.load(own, align=4)
        if wanted.type != found.type:
            wanted = builder.sext(wanted, found.type)
        return _bits(builder, builder.icmp_signed("!=", found, wanted))

    return types.int64(table, places, values, types.int64), generate


@intrinsic
def list_eight(typing: Any, bits: Any, start: Any, rows: Any, at: Any) -> Any:
    """Write those of eight rows whose bits are set to `rows[at:]`, and count them.

    There must be room for all eight.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = context.insert_const_bytes(builder.module, _SET_BITS, ".const.set_bits")
        lanes = builder.bitcast(table, ir.VectorType(ir.IntType(8), 8).as_pointer())
        own = builder.zext(builder.load(builder.gep(lanes, [arguments[0]]), align=1), _PLACES)
        first = builder.insert_element(_PLACES(None), builder.trunc(arguments[1], _I32), _I32(0))
        listed = builder.add(own, builder.shuffle_vector(first, first, _PLACES(None)))
        address = vector_address(context, builder, rows, arguments[2], arguments[3], 8)
        builder.store(listed, address, align=4)
        return builder.ctpop(arguments[0])

    return types.int64(types.int64, types.int64, rows, types.int64), generate
