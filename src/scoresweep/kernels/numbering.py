"""Numbering distinct values, and joining the numbers of several columns.

Values may be the caller's own memory, which another thread can rewrite after it was checked.
"""

from typing import Any

from llvmlite import ir
from numba import types

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import bit_length, intrinsic, larger, smaller

# What is kept of each distinct value: its two words, a row that holds it, and where its text lies.
FIRST, SECOND, ROW, ADDRESS = range(4)
INLINE_BYTES = 12  # the longest text that an Arrow view holds itself
_ODD, _OTHER_ODD = 0x9E3779B97F4A7C15, 0xF1A5D56DCFAD5795


@intrinsic
def _word_at(typing: Any, address: Any) -> Any:
    """Arrow's text lies in any number of buffers, which no one array could span."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.IntType(64).as_pointer()), align=1)

    return types.uint64(types.int64), generate


@intrinsic
def _folded_product(typing: Any, first: Any, second: Any) -> Any:
    """The two halves of a 128-bit product, joined by xor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(value, wide) for value in arguments))
        high = builder.lshr(product, wide(64))
        return builder.xor(builder.trunc(product, word), builder.trunc(high, word))

    return types.uint64(types.uint64, types.uint64), generate


@helper
def _slot_of(first: int, second: int, slots: Array) -> int:
    mixed = u(first) * u(_OTHER_ODD)
    mixed = ((mixed ^ (mixed >> u(32))) + u(second)) * u(_ODD)
    return mixed >> u(64 - bit_length(len(slots) - 1))


@helper
def _hash_of_text(address: int, size: int) -> int:
    """Of 8 bytes or more: both ends, and then what lies between them."""
    last, at = address + size - 8, address + 8
    state: int = _folded_product(_word_at(address) ^ u(_ODD), _word_at(last) ^ u(_OTHER_ODD))
    while at < last:
        state = _folded_product(_word_at(at) ^ u(_ODD), _word_at(smaller(at + 8, last)) ^ state)
        at += 16
    return state


@helper
def _differing_bits(address: int, other: int, first: int, second: int) -> int:
    """In two words of each text."""
    in_first = _word_at(address + first) ^ _word_at(other + first)
    bits: int = in_first | (_word_at(address + second) ^ _word_at(other + second))
    return bits


@helper
def _same_text(address: int, other: int, size: int) -> bool:
    last, at = size - 8, 8
    bits = _differing_bits(address, other, 0, last)
    while at < last and not bits:
        bits = _differing_bits(address, other, at, smaller(at + 8, last))
        at += 16
    return not bits


@helper
def _first_bytes(count: int) -> int:
    """A mask of up to 8. One shift by 64 bits would be undefined."""
    return (u(1) << u(4 * count) << u(4 * count)) - u(1)


@kernel
def number_words(
    words: Array,
    validity: Array,
    first_bit: int,
    buffers: Array | None,
    first_row: int,
    slots: Array,
    known: Array,
    count: int,
    codes: Array,
) -> tuple[int, int]:
    """Number rows of one or two words as they come; return the rows done and the new `count`.

    It stops when `known` is full, and with a `count` of -1 at text that lies outside its buffer.
    `slots` is a hash table of codes, longer than `known` by a power of two. Code 0 is for nulls,
    which Arrow's `validity` marks unless it is empty. With `buffers`, an address and a size for
    each, the words are Arrow's views of text.
    """
    last, end = u(len(slots) - 1), u(words.shape[1] - 1)
    for row in range(len(words)):
        bit = u(first_bit + row)
        if len(validity) and not (validity[bit >> u(3)] >> (bit & u(7))) & u(1):
            codes[u(row)], known[0, ROW] = 0, first_row + row
            continue
        first, second, address, size = words[u(row), 0], words[u(row), end], 0, 0
        if buffers is not None and first & 0xFFFFFFFF > INLINE_BYTES:
            size, buffer, start = first & 0xFFFFFFFF, second & 0xFFFFFFFF, second >> 32
            if buffer >= len(buffers) or not 0 <= start <= buffers[u(buffer), 1] - size:
                return row, -1
            address = buffers[u(buffer), 0] + start
            second = types.int64(_hash_of_text(address, size))
        slot = _slot_of(first, second, slots)
        while True:
            code = slots[slot]
            if not code:
                if count == len(known):
                    return row, count
                slots[slot] = code = types.uint32(count)
                known[code, FIRST], known[code, SECOND] = first, second
                known[code, ROW], known[code, ADDRESS] = first_row + row, address
                count += 1
                break
            if (known[code, FIRST] ^ first) | (known[code, SECOND] ^ second) == 0 and (
                buffers is None or not size or _same_text(address, known[code, ADDRESS], size)
            ):
                break
            slot = (slot + u(1)) & last
        codes[u(row)] = code
    return len(words), count


@kernel
def fill_slots(known: Array, slots: Array) -> None:
    """Enter the values that `number_words` knows in a new table."""
    last = u(len(slots) - 1)
    for code in range(1, len(known)):
        slot = _slot_of(known[u(code), FIRST], known[u(code), SECOND], slots)
        while slots[slot]:
            slot = (slot + u(1)) & last
        slots[slot] = code


@kernel
def make_views(offsets: Array, text: Array, views: Array) -> int:
    """Arrow's views of the texts between offsets into one buffer, which is shorter than 2**31.

    Returns the size of the longest, or -1 if one lies outside the buffer.
    """
    longest, address = 0, types.int64(text.ctypes.data)
    for row in range(len(views)):
        start, end = offsets[u(row)], offsets[u(row + 1)]
        if not 0 <= start <= end <= len(text):
            return -1
        size, head, tail = end - start, u(0), u(0)
        if start + INLINE_BYTES <= len(text):
            head = _word_at(address + start) & _first_bytes(smaller(size, 4))
            tail = _word_at(address + start + 4) & _first_bytes(larger(smaller(size - 4, 8), 0))
        else:
            for at in range(size):
                byte = u(text[u(start + at)])
                head |= (byte << u(8 * at)) if at < 4 else u(0)
                tail |= (byte << u(8 * at - 32)) if at >= 4 else u(0)
        views[u(row), 0] = u(size) | (head << u(32))
        views[u(row), 1] = (u(start) << u(32)) if size > INLINE_BYTES else tail
        longest = larger(longest, size)
    return longest


@kernel
def find_examples(values: Array, low: int, first_row: int, examples: Array) -> None:
    """Note a row of each `value - low` that has none. Threads may share `examples`."""
    last = u(len(examples) - 1)
    for row in range(len(values)):
        place = u(values[u(row)] - low)
        if place <= last and examples[place] < 0:
            examples[place] = first_row + row


@kernel
def append_digit(values: Array, low: int, digits: Array, base: int, codes: Array) -> None:
    """Make each code `code * base + digits[value - low]`. With a base of 0 it is not read."""
    last = u(len(digits) - 1)
    for row in range(len(values)):
        place = u(values[u(row)] - low)
        digit = digits[place if place < last else last]
        codes[u(row)] = codes[u(row)] * base + digit if base else digit
