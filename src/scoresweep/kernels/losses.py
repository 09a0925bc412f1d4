"""A loss for each row, summed in one pass. A loss is NaN outside its domain."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
from scoresweep.kernels.intrinsics import plus, smaller
from scoresweep.kernels.sums import add

LossKernel: TypeAlias = Callable[[Array, Array, Array | None, float, Array | None], float]

_EPSILON = 2.0**-52


def summed(loss: Callable[[float, float, float, float], float]) -> LossKernel:
    """The kernel of a loss of (target, prediction, target - prediction, the loss's option)."""
    loss_of_row = helper(loss)

    def total_loss(
        targets: Array, scores: Array, errors: Array | None, option: float, losses: Array | None
    ) -> float:
        """`errors` stand in where floats would round them. The rows' losses go to `losses`."""
        total = rounding = 0.0
        for start in range(0, len(scores), 1024):
            part = 0.0
            for row in range(start, smaller(start + 1024, len(scores))):
                y, p = np.float64(targets[u(row)]), np.float64(scores[u(row)])
                value = loss_of_row(y, p, y - p if errors is None else errors[u(row)], option)
                part = plus(part, value)
                if losses is not None:
                    losses[u(row)] = value
            total, rounding = add(total, rounding, part)
        return total + rounding if total < np.inf else total

    total_loss.__name__ = total_loss.__qualname__ = f"total_{loss.__name__}"  # names its cache
    return kernel(total_loss)


@summed
def absolute_error(y: float, p: float, error: float, _: float) -> float:
    return abs(error)


@summed
def squared_error(y: float, p: float, error: float, _: float) -> float:
    return error * error


@summed
def relative_error(y: float, p: float, error: float, _: float) -> float:
    return abs(error) / (abs(y) if abs(y) > _EPSILON else _EPSILON)


@summed
def squared_log_error(y: float, p: float, error: float, _: float) -> float:
    """(ln(1 + y) - ln(1 + p))², with one logarithm and no cancellation."""
    lesser = 1 + min(y, p)
    return math.log1p(abs(error) / lesser) ** 2 if lesser > 0 else math.nan


@summed
def pinball(y: float, p: float, error: float, quantile: float) -> float:
    return error * (quantile if error > 0 else quantile - 1)


@summed
def huber(y: float, p: float, error: float, delta: float) -> float:
    within = abs(error) if abs(error) < delta else delta
    return within * (abs(error) - within / 2)


@helper
def _grown(rate: float, log: float) -> float:
    """(exp(rate * log) - 1) / rate, which tends to `log`."""
    return log if rate == 0 else math.expm1(rate * log) / rate


@summed
def tweedie(y: float, p: float, error: float, power: float) -> float:
    """The textbook's three terms cancel near the powers 1 and 2, and where y is near p."""
    if power == 0:
        return error * error
    if p <= 0 or (y < 0 and power >= 1) or (y == 0 and power >= 2):
        return math.nan
    if power == 1.5:  # the usual one, which needs no general power
        return 4 * (error / (math.sqrt(y) + math.sqrt(p))) ** 2 / math.sqrt(p)
    a, b = 2 - power, 1 - power
    scale = 1.0 if b == 0 else 1 / p if a == 0 else math.pow(p, b)
    if y <= 0:
        return 2 * scale * (p / a - (y / b if y < 0 else 0.0))
    ratio = y / p
    log = math.log(ratio) if 1e-300 < ratio < 1e300 else math.log(y) - math.log(p)
    log += (error / p - (ratio - 1)) / ratio if 0.5 < ratio < 2 else 0.0  # what the ratio rounded
    if abs(log) * max(abs(a), 1.0) < 0.01:  # the series of log**n / n! * (1 + a + ... + a**(n-2))
        total, term, powers = 0.0, log, 0.0
        for n in range(2, 10):
            term, powers = term * log * (1 / n), powers * a + 1
            total += term * powers
        return 2 * scale * p * total
    if power < 1.5 and abs(b * log) < 1:
        return 2 * scale * (y * _grown(b, log) - error) / a
    if power > 1.5 and abs(a * log) < 1:
        return 2 * scale * (p * _grown(a, log) - error) / b
    return 2 * (math.pow(y, a) / (a * b) - scale * (y / b - p / a))
