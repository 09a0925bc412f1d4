"""Sorting keys: deal them to cells of equal width, and let a network order a few cells at once."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import WINDOW, bit_length, count_less, larger, smaller
from scoresweep.kernels.network import NETWORK_KEYS, SHORT_NETWORK_KEYS, sort_by_network

CELL_BITS = 15


@kernel
def sort_by_cells(
    all_keys: Array,
    starts: Array,
    ends: Array,
    spare: Array,
    cells: Array,
    edges: Array,
    stack: Array,
) -> None:
    """Sort each `all_keys[start:end]`. A cell too full for the network is dealt again.

    `cells` has room for the longest segment, and `spare` for `NETWORK_KEYS` more. `edges` has
    `2**CELL_BITS + WINDOW` entries, and `stack` two for each cell that could be too full.
    """
    for segment in range(len(starts)):
        stack[0], stack[1], depth = starts[segment], ends[segment], 2
        while depth:
            depth -= 2
            base = stack[depth]
            keys = all_keys[base : stack[depth + 1]]
            if len(keys) < 2 or not _deal(keys, spare, cells, edges):
                continue
            start = cell = 0
            while start < len(keys):
                first, fitting = cell, WINDOW
                while fitting == WINDOW:
                    fitting = count_less(edges, cell, np.int32(start + NETWORK_KEYS + 1))
                    cell += fitting
                too_full = cell == first or edges[u(cell - 1)] == start
                cell += too_full
                stop, at_end = edges[u(cell - 1)], start + NETWORK_KEYS > len(keys)
                if too_full:
                    stack[depth], stack[depth + 1], depth = base + start, base + stop, depth + 2
                elif stop - start <= SHORT_NETWORK_KEYS and at_end:
                    sort_by_network(spare, spare, start, SHORT_NETWORK_KEYS)
                else:  # Keys past `stop` are larger, so they stay there, and are written again.
                    sort_by_network(spare, spare if at_end else keys, start, NETWORK_KEYS)
                if too_full or at_end:
                    for at in range(start, stop):
                        keys[u(at)] = spare[u(at)]
                start = stop


@helper
def _deal(keys: Array, spare: Array, cells: Array, edges: Array) -> bool:
    """Copy the keys to `spare` by cell, and write where each cell ends. False if many all tie."""
    size = len(keys)
    if size <= NETWORK_KEYS:
        count, edges[0] = np.int64(1), size
        for at in range(size):
            spare[u(at)] = keys[u(at)]
    else:
        low = high = keys[0]
        for at in range(size):
            low, high = smaller(low, keys[u(at)]), larger(high, keys[u(at)])
        if low == high:
            return False
        span, bits = u(high) - u(low), smaller(bit_length(size >> 3), CELL_BITS)
        shift = u(larger(bit_length(span) - bits, 0) & 63)
        count = np.int64(span >> shift) + 1
        for cell in range(count):
            edges[u(cell)] = 0
        for at in range(size):
            cells[u(at)] = (u(keys[u(at)]) - u(low)) >> shift
        for at in range(size):
            edges[cells[u(at)]] += 1
        before = 0
        for cell in range(count):
            edges[u(cell)], before = before, before + edges[u(cell)]
        for at in range(size):
            place = edges[cells[u(at)]]
            edges[cells[u(at)]] = place + 1
            spare[u(place)] = keys[u(at)]
    for at in range(NETWORK_KEYS):
        spare[u(size + at)] = ~(-1 << 8 * keys.itemsize - 1)
    for at in range(WINDOW):
        edges[u(count + at)] = 2**31 - 1
    return True
