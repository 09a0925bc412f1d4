"""Intervals, and the formulas that turn an estimate and its variance into one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np

from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice, check_number
from scoresweep.printing import Printed, in_full, rounded

WeightsAre: TypeAlias = Literal["sampling", "counts"]

# A class needs about two rows, in effect, before its spread can be estimated.
FEWEST_ROWS = 1.5
# A variance below this is rounding noise: one swapped pair among 10**12 gives more.
NO_VARIANCE = 1e-28


@dataclass(frozen=True)
class Interval(Printed):
    """An estimate with its confidence interval and standard error."""

    estimate: float
    low: float
    high: float
    std_error: float

    def _table(self) -> list[list[str]]:
        # In full, because this may be the interval of a threshold.
        ends = [[name, in_full(getattr(self, name))] for name in ("estimate", "low", "high")]
        return [["Interval", ""], *ends, ["std_error", rounded(self.std_error)]]


@dataclass(frozen=True)
class Comparison(Printed):
    """The first model's metric minus the second's, with its interval and two-sided test."""

    difference: float
    low: float
    high: float
    std_error: float
    z: float
    p_value: float

    def _table(self) -> list[list[str]]:
        return [["Comparison", "a - b"], *([name, rounded(v)] for name, v in vars(self).items())]


@dataclass(frozen=True)
class Confidence:
    level: float = 0.95
    weights_are: WeightsAre = "sampling"
    degrees: int | None = None  # of Student's t, where the normal distribution is too narrow

    def __post_init__(self) -> None:
        check_number("The level", self.level, 0, 1, "()")
        check_choice("weights_are", self.weights_are, ("sampling", "counts"))

    @property
    def tail(self) -> float:
        return (1 - float(self.level)) / 2

    @property
    def z(self) -> float:
        if self.degrees is None:
            return -NormalDist().inv_cdf(self.tail)
        low, high = 0.0, math.pi / 2
        for _ in range(60):
            middle = (low + high) / 2
            inside = self.p_value(math.tan(middle)) > 2 * self.tail
            low, high = (middle, high) if inside else (low, middle)
        return math.tan(low)

    def p_value(self, z: float) -> float:
        """Two-sided."""
        if self.degrees is None:
            return math.erfc(abs(z) / math.sqrt(2))
        # With t = sqrt(degrees) / tan(angle), the density is sin(angle) ** (degrees - 1).
        nodes, weights = _quadrature()
        ends = np.array([math.atan2(math.sqrt(self.degrees), abs(z)), math.pi / 2])
        tail, whole = ends * (
            np.sin(np.outer(ends, (nodes + 1) / 2)) ** (self.degrees - 1) @ weights
        )
        return float(tail / whole)

    def seen_share(self, rows: Array) -> Array:
        """The least share of a population that is like `rows` rows which were all alike."""
        return self.tail ** (1 / rows)


@cache
def _quadrature() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(48)


def effective_rows(mass: Array, squares: Array) -> Array:
    """Kish's effective sample size; it is the count where `squares` is the count too."""
    if ((mass > 0) & ~((squares > 1e-290) & (squares < np.inf))).any():
        raise InputError(
            "An interval needs the squares of the weights, and these are too large or too small "
            "to square. Rescale them to lie near 1: sampling weights mean the same at any scale."
        )
    with np.errstate(all="ignore"):
        return np.where(mass > 0, mass * (mass / squares), 0)


def share_interval(
    estimate: Array, variance: Array, rows: Array, confidence: Confidence
) -> tuple[Array, Array, Array]:
    """Low, high and standard error of a value in [0, 1], on the logit scale.

    No variance, as with perfect separation, is not certainty: rows unlike all of the `rows` seen
    in the smaller class may exist, and might be ranked anywhere.
    """
    with np.errstate(all="ignore"):
        error = np.where(rows > FEWEST_ROWS, np.sqrt(variance), np.nan)
        factor = np.exp(confidence.z * error / (estimate * (1 - estimate)))
        low = estimate / (estimate + (1 - estimate) * factor)
        high = estimate / (estimate + (1 - estimate) / factor)
        flat = (error * error < NO_VARIANCE) | ((error >= 0) & (estimate * (1 - estimate) == 0))
        if flat.any():
            unseen = 1 - confidence.seen_share(rows)
            low = np.where(flat, estimate - estimate * unseen, low)
            high = np.where(flat, estimate + (1 - estimate) * unseen, high)
            reach = np.maximum(estimate - low, high - estimate)
            error = np.where(flat, reach / confidence.z, error)
    return low, high, error


def wilson(
    rate: float,
    parts: tuple[tuple[str, ...], tuple[str, ...]],
    counts: dict[str, float],
    squares: dict[str, float],
    confidence: Confidence,
) -> Interval:
    """Wilson (1927), with the number of rows that would give a weighted rate its variance."""
    if rate != rate:
        return Interval(rate, rate, rate, rate)
    if confidence.weights_are == "counts":
        squares = counts

    def weight_of_a_row(cells: tuple[str, ...]) -> float:
        # An empty cell would hold rows like the others of its class.
        same_class = [other for cell in cells for other in _CLASS_OF[cell]]
        for names in (cells, same_class, list(counts)):
            if mass := sum(counts[name] for name in names):
                total_squares = sum(squares[name] for name in names)
                return mass / float(effective_rows(np.array(mass), np.array(total_squares)))
        raise AssertionError("a defined rate has rows")

    total = sum(counts[name] for part in parts for name in part)
    rows = total / (weight_of_a_row(parts[0]) * (1 - rate) + weight_of_a_row(parts[1]) * rate)
    z, pull = confidence.z, confidence.z**2 / rows
    centre = (rate + pull / 2) / (1 + pull)
    error = math.sqrt((rate * (1 - rate) + pull / 4) / rows) / (1 + pull)
    low = 0.0 if rate == 0 else float(centre - z * error)
    return Interval(rate, low, 1.0 if rate == 1 else float(centre + z * error), float(error))


_CLASS_OF = {"tp": ("tp", "fn"), "fn": ("tp", "fn"), "fp": ("fp", "tn"), "tn": ("fp", "tn")}
