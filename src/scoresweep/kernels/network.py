"""A sorting network over vector registers, in portable LLVM."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types

from scoresweep.kernels.intrinsics import intrinsic, vector_address

NETWORK_KEYS, SHORT_NETWORK_KEYS = 64, 16


def _stages(size: int) -> Iterator[int]:
    """Batcher's bitonic sort. Each stage orders the pairs of ranks that differ in these bits."""
    for level in range(1, size.bit_length()):
        yield 2**level - 1
        yield from (2**bit for bit in reversed(range(level - 1)))


def _register_bits(triple: str, cpu: str, features: str) -> int:
    """It decides only the speed. A CPU may be named with no features, and x86 then has AVX2."""
    return 512 if "+avx512f" in features else 256 if triple.startswith("x86") else 128


@intrinsic
def sort_by_network(typing: Any, source: Any, target: Any, start: Any, count: Any) -> Any:
    """Write `source[start : start + count]` in order to the same places of `target`."""
    if not isinstance(count, types.IntegerLiteral):
        return None  # Numba asks again, with the constant
    size = count.literal_value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def shuffle(first: Any, second: Any, places: list[int]) -> Any:
            mask = ir.Constant(ir.VectorType(ir.IntType(32), size), places)
            return builder.shuffle_vector(first, second, mask)

        lanes = _register_bits(*context.codegen().magic_tuple()) // source.dtype.bitwidth
        registers = size // lanes
        # Neighbouring ranks meet most often. In different registers, they need no shuffle.
        places = [rank % registers * lanes + rank // registers for rank in range(size)]
        ranks = [places.index(place) for place in range(size)]
        read, written = (
            vector_address(context, builder, source, array, arguments[2], size)
            for array in arguments[:2]
        )
        keys = builder.load(read, align=4)
        for bits in _stages(size):
            others = shuffle(keys, keys, [places[rank ^ bits] for rank in ranks])
            less = builder.icmp_signed("<", keys, others)
            low, high = builder.select(less, keys, others), builder.select(less, others, keys)
            sides = [at + size * (rank > rank ^ bits) for at, rank in enumerate(ranks)]
            keys = shuffle(low, high, sides)
        builder.store(shuffle(keys, keys, places), written, align=4)

    return types.void(source, source, types.int64, count), generate
