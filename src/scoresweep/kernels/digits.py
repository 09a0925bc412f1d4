"""Cutting floats down to a few significant digits."""

from typing import Any

import numpy as np
from numba import types

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import intrinsic

# Row `k` of the powers holds 10 ** (k - ORIGIN), and what rounding it to a float left out.
ORIGIN = 308
# Nearer to zero than 10 ** this, powers lose their digits, and scores stay as they are.
LEAST_DECADE = -270


@intrinsic
def _fused(typing: Any, first: Any, second: Any, third: Any) -> Any:
    """first * second + third, rounded once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


@helper
def _decimal(whole: float, powers: Array, place: int) -> float:
    """The float that is read from `whole` followed by an exponent."""
    found: float = _fused(whole, powers[u(place), 0], whole * powers[u(place), 1])
    return found


@kernel
def cut_digits(scores: Array, sign: float, digits: int, powers: Array, cut: Array) -> None:
    """For each score, the greatest decimal of so many digits that is read as no more than it.

    With a `sign` of -1, the least that is read as no less.
    """
    narrow = cut.dtype.type
    for at in range(len(scores)):
        score = sign * scores[u(at)]
        size = abs(score)
        if not powers[ORIGIN + LEAST_DECADE, 0] <= size < np.inf:
            cut[u(at)] = sign * score
            continue
        binary = (np.float64(size).view(np.int64) >> 52) - 1023
        decade = ORIGIN + ((binary * 78913) >> 18)  # times log10(2): right, or one too low
        decade += size >= powers[u(decade + 1), 0]
        place = decade + 1 - digits
        whole = np.floor(score * powers[u(2 * ORIGIN - place), 0])
        found = narrow(_decimal(whole, powers, place))
        above = narrow(_decimal(whole + 1, powers, place))
        if above <= score:
            found = above
        elif found > score:
            found = narrow(_decimal(whole - 1, powers, place))
        cut[u(at)] = sign * found
