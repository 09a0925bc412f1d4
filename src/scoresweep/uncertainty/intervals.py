"""Intervals, and the formulas that turn an estimate and its variance into one.

A variance describes only the rows that were seen. A few rows may all miss a rare, badly ranked kind
of row, so each end of an interval also allows for what such *unseen rows* would do.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from statistics import NormalDist
from typing import Literal, TypeAlias, TypeVar

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial
from scoresweep.errors import InputError, warn
from scoresweep.inputs.options import check_choice, check_number
from scoresweep.printing import Printed, in_full, rounded

WeightsAre: TypeAlias = Literal["sampling", "counts"]
Values: TypeAlias = "Array | float"
Method: TypeAlias = Literal["adjusted", "delong"]

# A class needs about two rows, in effect, before its spread can be estimated.
FEWEST_ROWS = 1.5
# A variance below this is rounding noise: one swapped pair among 10**12 gives more.
NO_VARIANCE = 1e-28
# Two models are taken to rank at least this part of a row differently. Set by simulation.
FLOOR = 0.2


@dataclass(frozen=True)
class Interval(Printed):
    """An estimate with its confidence interval, as from `roc_auc_ci` or `bootstrap`.

    Attributes
    ----------
    estimate : float
        The value on these rows.
    low, high : float
        The ends of the interval, or NaN if there are too few rows.
    std_error : float
        The standard error of the estimate.

    Examples
    --------
    >>> from scoresweep import roc_auc_ci
    >>> roc_auc_ci([0, 0, 1, 1], [1, 3, 2, 4]).estimate
    0.75
    """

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
    """The first model's metric minus the second's, from `compare` or `bootstrap_difference`.

    Attributes
    ----------
    difference : float
        The first model's value minus the second's.
    low, high : float
        The ends of its confidence interval.
    std_error, z : float
        Its standard error, and the difference in standard errors.
    p_value : float
        Of the two-sided test that the models are equally good.

    Examples
    --------
    >>> from scoresweep import compare
    >>> compare([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).difference
    0.25
    """

    difference: float
    low: float
    high: float
    std_error: float
    z: float
    p_value: float

    def _table(self) -> list[list[str]]:
        return [["Comparison", "a - b"], *([name, rounded(v)] for name, v in vars(self).items())]


Sums = TypeVar("Sums", Array, "Array | None")
IntervalOrComparison = TypeVar("IntervalOrComparison", Interval, Comparison)


def single(kind: type[IntervalOrComparison], columns: Partial) -> IntervalOrComparison:
    """The result of ungrouped rows from its columns, with a warning if it is undefined."""
    values = (np.ravel(columns.get(field.name, ())) for field in fields(kind))
    found = kind(*(float(next(own.flat, math.nan)) for own in values))
    if math.isnan(found.low):
        name = kind.__name__.lower()
        warn(f"The {name} is undefined, so it is NaN: it needs more rows of each class.")
    return found


@dataclass(frozen=True)
class Confidence:
    level: float = 0.95
    weights_are: WeightsAre = "sampling"
    method: Method = "adjusted"

    def __post_init__(self) -> None:
        check_number("The level", self.level, 0, 1, "()")
        check_choice("weights_are", self.weights_are, ("sampling", "counts"))
        check_choice("method", self.method, ("adjusted", "delong"))

    @property
    def tail(self) -> float:
        return (1 - float(self.level)) / 2

    @property
    def z(self) -> float:
        return -NormalDist().inv_cdf(self.tail)

    def t(self, degrees: Values) -> Array:
        """The quantile of Student's t, which is `z` at infinite degrees of freedom."""
        from scipy.special import stdtrit

        return np.asarray(-stdtrit(degrees, self.tail))

    def squares(self, mass: Sums, squares: Sums) -> Sums:
        """The sums of squared weights that count: a counted row is a row of weight 1."""
        return mass if self.weights_are == "counts" else squares

    def unseen_share(self, rows: Array) -> Array:
        """The greatest share of a population that `rows` rows of it may all have missed."""
        with np.errstate(divide="ignore"):
            return np.asarray(-np.expm1(math.log(self.tail) / rows))


def effective_rows(mass: Array, squares: Array) -> Array:
    """Kish's effective sample size; it is the count where `squares` is the count too."""
    if ((mass > 0) & ~((squares > 1e-290) & (squares < np.inf))).any():
        raise InputError(
            "An interval needs the squares of the weights, and these are too large or too small "
            "to square. Rescale them to lie near 1: sampling weights mean the same at any scale."
        )
    with np.errstate(all="ignore"):
        return np.where(mass > 0, mass * (mass / squares), 0)


def floored_errors(
    difference: Array, variances: Array, units: Values, floors: Array, room: Array
) -> tuple[Array, Array]:
    """The standard errors for a difference's low and high end, and their degrees of freedom.

    Each part of the variance was estimated from its `units`. The `floors` are what `FLOOR` of a row
    of each class can change, and `room` is how far the worse model is from perfect.
    """
    near, far = (
        variances.sum(axis=0) + (one * one).sum(axis=0)
        for one in (np.minimum(floors, FLOOR * room), floors)
    )
    with np.errstate(all="ignore"):  # Welch and Satterthwaite's; a floor is known exactly
        degrees = 1 / np.nansum((variances / near) ** 2 / (units - 1), axis=0)
    return np.sqrt(np.where([difference > 0, difference < 0], near, far)), degrees


def ends_within(
    bounds: tuple[float, float], estimate: Array, error: Array, unseen: Array, quantile: Values
) -> Partial:
    """An `Interval`'s columns, from an error and how far unseen rows would lower and raise a value.

    Near a bound a value varies as a count does, so it is taken as normal on the arcsine scale, or
    as a square root if there is one bound.
    """
    (least, most), reach = bounds, np.multiply.outer([-1, 1], quantile * error)
    above, below = estimate - least, most - estimate
    with np.errstate(all="ignore"):
        if math.isinf(least):
            seen = reach
        elif math.isinf(most):
            seen = np.maximum(np.sqrt(above) + reach / (2 * np.sqrt(above)), 0) ** 2 - above
        else:
            angle = np.arctan2(np.sqrt(above), np.sqrt(below))
            angle = (angle + reach / (2 * np.sqrt(above * below))).clip(0, math.pi / 2)
            seen = (most - least) * np.sin(angle) ** 2 - above
        flat = (error * error < NO_VARIANCE) | (above <= 0) | (below <= 0)
        # A little over the larger: for a count of rare rows, close to the exact bound.
        fall, rise = np.cbrt(np.abs(np.where(flat, reach, seen)) ** 3 + unseen**3)
    low, high = np.maximum(estimate - fall, least), np.minimum(estimate + rise, most)
    # No variance is not certainty, so it gives way to the error that the interval implies.
    implied = np.maximum(estimate - low, high - estimate) / quantile
    error = np.where(error * error < NO_VARIANCE, implied, error)
    return {"estimate": estimate, "low": low, "high": high, "std_error": error}


def difference_columns(
    difference: Array,
    error: Array,
    tested: Array,
    degrees: Array,
    span: float,
    confidence: Confidence,
) -> Partial:
    """The columns of a `Comparison` by Student's t, for a difference within `span` of zero.

    `error` is the standard error to report, and `tested` the one to use, or one for each end.
    """
    from scipy.special import stdtr

    below, above = np.broadcast_to(tested, (2, len(difference)))
    with np.errstate(all="ignore"):
        error = np.where(error * error < NO_VARIANCE, np.maximum(below, above), error)
        z, t = (
            np.where((difference == 0) & (error == 0), 0, difference / scale)
            for scale in (error, np.where(difference > 0, below, above))
        )
    quantile = confidence.t(degrees)
    return {
        "difference": difference,
        "low": np.maximum(difference - quantile * below, -span),
        "high": np.minimum(difference + quantile * above, span),
        "std_error": error,
        "z": z,
        "p_value": 2 * stdtr(degrees, -np.abs(t)),
    }


def share_interval(
    estimate: Array, variance: Array, rows: Array, confidence: Confidence, quantile: Values
) -> Partial:
    """The columns of an `Interval`, for a mean of values in [0, 1] such as placements."""
    error = np.sqrt(np.where(rows > FEWEST_ROWS, variance, np.nan))
    if confidence.method == "adjusted":
        unseen = confidence.unseen_share(rows) * np.array([estimate, 1 - estimate])
        return ends_within((0, 1), estimate, error, unseen, quantile)
    low, high = (estimate + quantile * error * [[-1], [1]]).clip(0, 1)
    return {"estimate": estimate, "low": low, "high": high, "std_error": error}
