"""Scores cut to a few significant digits, toward the side that is not flagged.

A score reaches a cut score exactly when its own cut does, so a threshold that is found among cut
scores flags the same rows before and after.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.inputs.column import Column
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.digits import ORIGIN, cut_digits
from scoresweep.threads import thread_map

MOST_DIGITS = 15  # float64 tells no more apart


def with_digits(rows: Rows, digits: int) -> Rows:
    scores, size, lower = rows.score, len(rows), rows.direction == "lower"
    cut = np.empty(size, scores.dtype)
    cutter = {"f": _cut_floats, "i": _cut_integers, "u": _cut_integers}[scores.dtype.kind]

    def cut_block(block: slice) -> None:
        cutter(scores.block(block), lower, digits, cut[block])

    thread_map(cut_block, scores.blocks(slice(0, size), tuning.BLOCK_ROWS), size)
    return replace(rows, score=Column(scores.name, cut, cut.dtype))


@cache
def _powers_of_ten() -> Array:
    exact = [Fraction(10) ** power for power in range(-ORIGIN, ORIGIN + 1)]
    rows = [(float(power), float(power - Fraction(float(power)))) for power in exact]
    return np.array([*rows, (np.inf, 0.0)])


def _cut_floats(scores: Array, lower: bool, digits: int, cut: Array) -> None:
    sign = -1.0 if lower else 1.0
    if scores.dtype != np.float16:
        cut_digits(scores, sign, digits, _powers_of_ten(), cut)
        return
    # Kernels have no half floats: cut the farthest float64 that is read as each.
    with np.errstate(over="ignore"):
        beyond = np.nextafter(scores, np.float16(sign * np.inf)).astype(np.float64)
        middle = (scores + np.where(np.isinf(beyond), sign * 2.0**16, beyond)) / 2
        edges = np.where(middle.astype(np.float16) == scores, middle, np.nextafter(middle, scores))
        edges.setflags(write=False)
        cut_digits(edges, sign, digits, _powers_of_ten(), middle)
        cut[:] = middle


def _cut_integers(scores: Array, lower: bool, digits: int, cut: Array) -> None:
    limits = np.iinfo(scores.dtype)
    steps = 10 ** np.arange(len(str(limits.max)), dtype=scores.dtype)
    sizes = np.where(scores < 0, -np.maximum(scores, -limits.max if limits.min else 0), scores)
    step = steps[steps[digits:].searchsorted(sizes, "right")]
    if lower:
        moved = scores + (step - scores % step) % step
        cut[:] = np.where(moved < scores, limits.max, moved)  # it would leave the type's range
    else:
        moved = scores - scores % step
        cut[:] = np.where(moved > scores, limits.min, moved)
