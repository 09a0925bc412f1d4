"""From a value's resamples to its interval."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial
from scoresweep.uncertainty.intervals import Confidence, ends_within, error_or_reach
from scoresweep.uncertainty.resampling import EXTREMES

# With more of the resamples undefined than this, the rest are not a fair sample.
_MAX_UNDEFINED_SHARE = 0.1
# Resamples hold sqrt(2) times the sample's noise, so they show only a part of a maximum's bias.
_BIAS_FACTOR = 1 / (math.sqrt(2) - 1)


@dataclass(frozen=True)
class Spread:
    """A value in the rows seen, in their resamples, and with unseen rows added."""

    estimate: Array
    values: Array
    unseen: Array
    bounds: tuple[float, float]
    rows: float  # in the smaller class

    def interval(self, confidence: Confidence) -> Partial:
        """The columns of an `Interval`."""
        estimate, error = self.estimate, error_of(self.values)
        if np.isnan(error + estimate):
            return undefined(estimate)
        unseen, t = reaches(estimate, self.unseen[:EXTREMES]), confidence.t(self.rows - 1)
        low, high = self._holding(*ends_within(self.bounds, estimate, error, unseen, t))
        error = error_or_reach(error, estimate, low, high, confidence.z)
        return {"estimate": estimate, "low": low, "high": high, "std_error": error}

    def percentiles(self, confidence: Confidence) -> Partial:
        """Hesterberg's (2015) expanded ones, for resamples that are lumpy and lopsided."""
        if not len(defined := np.sort(_defined(self.values))):
            return undefined(self.estimate)
        reach = confidence.t(self.rows - 1) * math.sqrt(self.rows / (self.rows - 1))
        tail = NormalDist().cdf(-float(reach))
        outside = max(int(tail * (len(defined) + 1)) - 1, 0)
        low, high = self._holding(defined[[outside]], defined[[-1 - outside]])
        return {"estimate": self.estimate, "low": low, "high": high, "std_error": error_of(defined)}

    def interval_of_choice(self, confidence: Confidence, optimistic: bool) -> Partial:
        """At a threshold that the same rows chose: it holds both of those intervals.

        The first is also moved back by the bias, if choosing makes the value `optimistic`.
        """
        found, ranked = self.interval(confidence), self.percentiles(confidence)
        if np.isnan(found["low"]):
            return found
        bias = optimistic * _BIAS_FACTOR * np.nanmean(self.values - self.estimate)
        ends = np.concatenate([found["low"], found["high"]])
        moved = (ends - bias).clip(*self.bounds)
        low, high = self._holding(ends, moved, ranked["low"], ranked["high"])
        return found | {"low": low, "high": high}

    def _holding(self, *ends: Array) -> tuple[Array, Array]:
        held = np.concatenate([*ends, self.unseen, self.estimate])
        return np.nanmin(held, keepdims=True), np.nanmax(held, keepdims=True)


def _defined(values: Array) -> Array:
    """Undefined resamples, such as those that lack a class, are left out while they are few."""
    defined: Array = values[values == values]
    return defined if len(defined) >= (1 - _MAX_UNDEFINED_SHARE) * len(values) else values[:0]


def error_of(values: Array) -> Array:
    if not len(defined := _defined(values)):
        return np.full(1, np.nan)
    with np.errstate(all="ignore"):
        return np.asarray((defined - np.nan_to_num(defined[0])).std(ddof=1, keepdims=True))


def reaches(estimate: Array, values: Array) -> tuple[Array, Array]:
    """How far the values reach below and above the estimate."""
    values = np.append(values, estimate)
    return estimate - np.nanmin(values), np.nanmax(values) - estimate


def undefined(estimate: Array) -> Partial:
    return {"estimate": estimate} | dict.fromkeys(("low", "high", "std_error"), np.full(1, np.nan))
