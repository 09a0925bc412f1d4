"""Choosing the best step of each group."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u


@kernel
def first_best(merits: Array, offsets: Array, slack: float, floor: float, chosen: Array) -> None:
    """Write each group's first step within `slack * max(|best|, floor)` of its best merit.

    NaN never wins, unless a group has nothing else: then its last step is written.
    """
    for group in range(len(chosen)):
        at, stop = offsets[group], offsets[group + 1]
        best = -np.inf
        for step in range(at, stop):
            if merits[u(step)] > best:
                best = merits[u(step)]
        if abs(best) < np.inf:
            best -= slack * (abs(best) if abs(best) > floor else floor)
        while at < stop - 1 and not merits[u(at)] >= best:
            at += 1
        chosen[group] = at
