"""Adding up runs that share most of their keys."""

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import bit_length


@kernel
def add_runs(
    keys: Array,
    mass: Array,
    runs: Array,
    firsts: Array,
    table: Array,
    found: Array,
    sums: Array,
    ends: Array,
) -> bool:
    """Write each segment's distinct keys, in no order, with their summed mass and where they end.

    Segment `s` is made of the (start, end) pairs `runs[firsts[s] : firsts[s + 1]]`. The hash
    `table` starts as -1 and holds places in `found`, so those of an earlier segment read as free.
    Returns false if a segment would fill half of it.
    """
    last, count = u(len(table) - 1), 0
    shift = u(64 - bit_length(last))
    for segment in range(len(ends)):
        first = count
        for run in range(firsts[segment], firsts[segment + 1]):
            for at in range(runs[run, 0], runs[run, 1]):
                key = keys[u(at)]
                slot = (u(key) * u(0x9E3779B97F4A7C15)) >> shift
                place = table[slot]
                while place >= first and found[u(place)] != key:
                    slot = (slot + u(1)) & last
                    place = table[slot]
                if place < first:
                    if 2 * (count - first) >= len(table):
                        return False
                    place = table[slot] = count
                    found[u(count)] = key
                    count += 1
                sums[0, u(place)] += mass[0, u(at)]
                for row in range(1, len(mass)):
                    sums[u(row), u(place)] += mass[u(row), u(at)]
        ends[segment] = count
    return True
