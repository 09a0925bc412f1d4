"""Choosing rows to look at. A sample decides the way and the balance, never the result."""

from functools import cache

import numpy as np

from scoresweep.aliases import Array

_MOST = 2**15


@cache
def _draws() -> Array:
    return np.random.default_rng(0).random(_MOST)


def sample_positions(rows: int, count: int) -> Array:
    """At random, since evenly spaced rows of a sorted input would show none of its ties."""
    return (_draws()[:count] * rows).astype(np.int64)
