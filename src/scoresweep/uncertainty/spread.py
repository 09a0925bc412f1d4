"""From a value's resamples to its interval."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial
from scoresweep.uncertainty.intervals import Confidence, ends_within, error_or_reach
from scoresweep.uncertainty.resampling import EXTREMES

# With more of the resamples undefined than this, the rest are not a fair sample.
_MAX_UNDEFINED_SHARE = 0.1
# Resamples hold sqrt(2) times the sample's noise, so they show only a part of a maximum's bias.
_BIAS_FACTOR = 1 / (math.sqrt(2) - 1)
_FLATTERY_MARGIN = 3.5  # resamples show the least bias just where a choice was luckiest
_FEW_ROWS = 15  # set by simulation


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
        widened = error * (1 + 1 / self.rows)  # a spread from few rows is too small
        unseen = reaches(estimate, self.unseen[:EXTREMES])
        low, high = self._holding(*ends_within(self.bounds, estimate, widened, unseen, confidence))
        error = error_or_reach(error, estimate, low, high, confidence)
        return {"estimate": estimate, "low": low, "high": high, "std_error": error}

    def percentiles(self, confidence: Confidence) -> Partial:
        """For a chosen threshold and what moves with it, whose resamples are lumpy and lopsided."""
        if not len(defined := np.sort(_defined(self.values))):
            return undefined(self.estimate)
        # Few rows show too little of a tail.
        tail = confidence.tail * self.rows / (self.rows + _FEW_ROWS)
        outside = max(int(tail * (len(defined) + 1)) - 1, 0)
        low, high = self._holding(defined[[outside]], defined[[-1 - outside]])
        return {"estimate": self.estimate, "low": low, "high": high, "std_error": error_of(defined)}

    def interval_of_choice(self, confidence: Confidence) -> Partial:
        """Of a value at a threshold that was chosen on the same rows, which flatters it."""
        found = self.interval(confidence)
        if np.isnan(found["low"]):
            return found
        # With many rows, a maximum that resamples find biased is so by rows**(-1/6) errors.
        usual = found["std_error"] * self.rows ** (-1 / 6)
        shift = np.clip(_BIAS_FACTOR * self._rise(), -usual, usual) * (1 - self._doubt())
        margin = _FLATTERY_MARGIN * self.flattery()
        low, high = found["low"] - shift - max(margin, 0), found["high"] - shift - min(margin, 0)
        low, high = self._holding(low.clip(*self.bounds), high.clip(*self.bounds))
        return found | {"low": low, "high": high}

    def flattery(self) -> float:
        """How far choosing a threshold has raised the value. It fades with more rows."""
        return _BIAS_FACTOR * self._rise() * self._doubt()

    def _rise(self) -> float:
        return float(np.nansum(self.values - self.estimate) / len(self.values))

    def _doubt(self) -> float:
        """1 while few rows decide the value, and then falling towards 0."""
        least, most = self.bounds
        share = (self.estimate.item() - least) / (most - least)
        rows = self.rows * (min(share, 1 - share) if 0 < share <= 1 else 0.5)
        return float(_FEW_ROWS / max(rows, _FEW_ROWS))

    def follows(self, other: Array) -> bool:
        """Whether the resamples of `other` explain most of how these vary."""
        pairs = np.array([self.values, other])
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        with np.errstate(all="ignore"):
            return pairs.shape[1] > 1 and bool(np.corrcoef(pairs)[0, 1] ** 2 > 0.5)

    def _holding(self, low: Array, high: Array) -> tuple[Array, Array]:
        held = np.concatenate([low, high, self.unseen, self.estimate])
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
