"""The stretch of axis that holds the finite scores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array

_LARGEST = 1e300  # the length of the axis must be a float too


class Extent(NamedTuple):
    low: float
    high: float
    whole: bool
    has_infinite: bool

    @staticmethod
    def of(scores: Sequence[Array], direction: str) -> Extent:
        """From some scores of each line, its finite ends among them."""
        whole = all(some.dtype.kind != "f" for some in scores)
        values = np.concatenate(scores, dtype=np.float64)
        finite = values[np.isfinite(values)].clip(-_LARGEST, _LARGEST).tolist()
        low, high = min(finite, default=0.0), max(finite, default=1.0)
        if whole:  # the first score to be flagged has a bin of its own
            low, high = (low - 1, high) if direction == "lower" else (low, high + 1)
        elif 0 <= low < high <= 1:  # probabilities that all but reach an end
            low, high = (
                (0.0 if low < high / 50 else low),
                (1.0 if 1 - high < (1 - low) / 50 else high),
            )
        if low == high:
            margin = max(abs(low) / 1024, 0.5)
            low, high = low - margin, high + margin
        return Extent(low, high, whole, len(finite) < len(values))

    def edges(self, bins: int) -> list[float]:
        """Bins of whole scores each hold equally many of them, but for the last."""
        if self.whole:
            width = math.ceil((self.high - self.low) / bins)
            return [*range(int(self.low), int(self.high), width), self.high]
        return list(np.unique(np.linspace(self.low, self.high, bins + 1)).tolist())

    def round_numbers(self, most: int) -> list[float]:
        """At most so many multiples of one round unit, from just outside each end."""
        least = max((self.high - self.low) / (most - 2), 1 if self.whole else 1e-300)
        power = math.floor(math.log10(least))
        digit = next(one for one in (1, 2, 5, 10) if one * 10.0**power >= least)
        first, last = (end / (digit * 10.0**power) for end in (self.low, self.high))
        multiples = range(math.floor(first + 1e-9), math.ceil(last - 1e-9) + 1)
        found = sorted({float(f"{multiple * digit}e{power}") for multiple in multiples})
        return found if len(found) > 1 else [self.low, self.high]


def are_probabilities(scores: Array, direction: str) -> bool:
    """From some scores, the ends among them."""
    return direction == "higher" and bool(((scores >= 0) & (scores <= 1)).all())
