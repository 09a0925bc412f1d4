"""Sorting many segments, or keys with weights, through one sort of plain integers.

A packed value is (segment number, leading bits of the key, position). Keys that differ only
past those bits come out unordered, and are reported as segments for another round.
"""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import bit_length, larger, smaller


@kernel
def pack(keys: Array, starts: Array, ends: Array, packed: Array) -> None:
    position_bits = bit_length(len(packed))
    key_bits = 63 - position_bits - bit_length(len(starts) - 1)
    out = 0
    for segment in range(len(starts)):
        start, end = starts[segment], ends[segment]
        if start == end:
            continue
        low = high = keys[start]
        for at in range(start, end):
            low, high = smaller(low, keys[u(at)]), larger(high, keys[u(at)])
        shift = larger(bit_length(u(high) - u(low)) - key_bits, 0)
        for at in range(start, end):
            prefix = u(segment << key_bits) | ((u(keys[u(at)]) - u(low)) >> u(shift))
            packed[u(out + at - start)] = (prefix << u(position_bits)) | u(out + at - start)
        out += end - start


@kernel
def permute(values: Array, starts: Array, ends: Array, packed: Array, spare: Array) -> None:
    """Put `values` in the order of the sorted `packed`."""
    mask, out = (1 << bit_length(len(packed))) - 1, 0
    for segment in range(len(starts)):  # memory is read in order, and only the cache at random
        start, end = starts[segment], ends[segment]
        for at in range(end - start):
            spare[u(out + at)] = values[u(start + at)]
        out += end - start
    out = 0
    for segment in range(len(starts)):
        start, end = starts[segment], ends[segment]
        for at in range(end - start):
            values[u(start + at)] = spare[u(packed[u(out + at)] & mask)]
        out += end - start


@kernel
def find_disorder(keys: Array, starts: Array, ends: Array, packed: Array, found: Array) -> int:
    """Write (start, end) of each run that shares a prefix and is out of order; count them."""
    position_bits = bit_length(len(packed))
    count = out = 0
    for segment in range(len(starts)):
        start, end = starts[segment], ends[segment]
        lag = start - out
        ordered = True
        for at in range(start + 1, end):  # far faster than the search, which is seldom needed
            ordered &= keys[u(at)] >= keys[u(at - 1)]
        at = end if ordered else start + 1
        while at < end:
            if keys[u(at)] < keys[u(at - 1)]:
                prefix, first = packed[at - lag] >> position_bits, at
                while first > start and packed[first - 1 - lag] >> position_bits == prefix:
                    first -= 1
                while at < end and packed[at - lag] >> position_bits == prefix:
                    at += 1
                found[2 * count], found[2 * count + 1] = first, at
                count += 1
            at += 1
        out += end - start
    return count
