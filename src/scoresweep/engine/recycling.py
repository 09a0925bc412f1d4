"""Reusing the large arrays of one batch or range for the next.

The system clears every page of a new one, which can cost as much as filling it.
"""

from __future__ import annotations

import math
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array

# Not for each thread: a call's work goes to the threads of the pool.
_unused: deque[Array] | None = None


@contextmanager
def recycling() -> Iterator[None]:
    """Within it, memory from `empty` that is no longer in use is kept for the next."""
    global _unused
    _unused = own = deque[Array]()
    try:
        yield
    finally:
        _unused = None
        own.clear()


def empty(shape: tuple[int, ...], dtype: Any) -> Array:
    unused, size = _unused, math.prod(shape)
    if unused is None or size < tuning.RANGE_ROWS // 8:
        return np.empty(shape, dtype)
    wanted, memory = size * np.dtype(dtype).itemsize, np.empty(0, np.uint8)
    with suppress(IndexError):
        memory = unused.popleft()
    if not wanted <= len(memory) <= 2 * wanted:
        memory = np.empty(wanted + wanted // 4, np.uint8)  # pages that stay unused cost nothing
    values = np.frombuffer(memory.data, dtype, size)  # which every view of it keeps alive
    weakref.finalize(values, unused.append, memory)
    return values.reshape(shape)
