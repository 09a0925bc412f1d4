"""Allowing for many tests at once."""

import numpy as np

from scoresweep.aliases import Array


def holm(p_values: Array) -> Array:
    """Holm's (1979) adjusted p-values, in the order given. NaN is no test, and stays NaN."""
    p_values = np.asarray(p_values, np.float64)
    order = p_values.argsort()[: np.count_nonzero(p_values == p_values)]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
