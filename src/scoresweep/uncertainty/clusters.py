"""The AUC of rows that belong together in clusters, after Obuchowski (1997)."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial
from scoresweep.inputs.rows import MIN_WEIGHT, Groups, Rows
from scoresweep.metrics.grouped import group_mass, group_sums
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    NO_VARIANCE,
    Confidence,
    effective_rows,
    share_interval,
)
from scoresweep.uncertainty.paired import auc_comparison
from scoresweep.uncertainty.placements import placements

_MANY_CLUSTERS = 50


def clustered_interval(rows: Rows, clusters: Groups, confidence: Confidence) -> Partial:
    """The columns of an `Interval`."""
    design = _Design(rows, clusters, confidence)
    auc = design.mean_of(placements(rows))
    low, high, error = share_interval(auc.value, auc.variance, auc.rows, design.confidence)
    return {"estimate": auc.value, "low": low, "high": high, "std_error": auc.reported(error)}


def clustered_comparison(a: Rows, b: Rows, clusters: Groups, confidence: Confidence) -> Partial:
    """The columns of a `Comparison`."""
    design, placed = _Design(a, clusters, confidence), (placements(a), placements(b))
    first, second, gain = map(design.mean_of, (*placed, placed[0] - placed[1]))
    apart, rows = first.variance + second.variance, np.minimum(first.rows, second.rows)
    found = auc_comparison(first.value, gain.value, gain.variance, apart, rows, design.confidence)
    error = gain.reported(found["std_error"])
    z = np.divide(gain.value, error, out=found["z"], where=error > 0)
    return found | {"std_error": error, "z": z}


class _Mean(NamedTuple):
    value: Array
    obuchowski: Array  # her variance
    variance: Array  # for an interval
    rows: Array  # the independent rows that the smaller class is worth

    def reported(self, error: Array) -> Array:
        """Obuchowski's standard error, where it is defined and above zero."""
        usable = (self.obuchowski >= NO_VARIANCE) & (error > 0)
        return np.where(usable, np.sqrt(self.obuchowski), error)


class _Design:
    """How each class's weight is spread over the clusters."""

    def __init__(self, rows: Rows, clusters: Groups, confidence: Confidence) -> None:
        assert clusters.codes is not None
        block = rows.block()
        size, weights = len(block.target), block.weight
        self._weights, self._squares = weights, confidence.squares(weights, block.squares())
        sides = (block.target != 0).astype(np.int32)
        codes = clusters.codes if block.lines is None else clusters.codes[block.lines]
        self._sides, self._cells = Groups(sides, 2), Groups(2 * codes + sides, 2 * clusters.size)
        counts = None if rows.trials is None else replace(rows, weight=None).block().weight
        members, mass = (group_mass(size, self._cells, w).reshape(-1, 2) for w in (counts, weights))
        self._totals = mass.sum(axis=0)
        self._rows = effective_rows(self._totals, group_mass(size, self._sides, self._squares))
        self._present = np.float64(np.count_nonzero(members.any(axis=1)))
        # Obuchowski counts clusters alike, whatever their size, though one may hold half the rows.
        typical = members if self._squares is weights else mass
        self._counts, self._sizes = _effective(typical / np.maximum(members, 1)), _effective(mass)
        self._adjusted = confidence.method == "adjusted"
        degrees = self._present - 1
        if self._adjusted:  # a variance that rests on a few large clusters is as unsure as of few
            shares = mass / np.maximum(self._totals, MIN_WEIGHT)
            worth = np.sqrt(self._sizes * _effective(shares * shares))
            degrees = min(degrees, worth.min())
        few = 0 < degrees < _MANY_CLUSTERS - 1 and self._present < members.sum()
        self.confidence = replace(confidence, degrees=degrees) if few else confidence

    def mean_of(self, placed: Array) -> _Mean:
        with np.errstate(all="ignore"):
            mean = group_sums(placed, self._sides, self._weights)[1:] / self._totals[1]
            deviations = placed - mean
            pulls = group_sums(deviations, self._cells, self._weights).reshape(-1, 2) / self._totals
            plain = self._variance(pulls, self._counts)
            variance = self._variance(pulls, self._sizes) if self._adjusted else plain
            # By how much clusters raise the variance. One unseen row stands for a whole cluster's
            # worth, so that with no errors seen a cluster counts as a single row.
            alone = group_sums(deviations * deviations, self._sides, self._squares)
            effect = ((pulls * pulls).sum(axis=0) + 1 / (self._rows * self._sizes)) / (
                alone / self._totals**2 + 1 / self._rows**2
            )
            rows = np.maximum(self._rows / np.maximum(effect, 1), self._sizes)
        defined = self._counts.min() > FEWEST_ROWS
        return _Mean(mean, plain, variance, np.where(defined, [max(rows.min(), 2)], 0))

    def _variance(self, pulls: Array, sizes: Array) -> Array:
        unbias = sizes / (sizes - 1)
        across = min(self._present / (self._present - 1), np.sqrt(unbias.prod()))
        within = (unbias * pulls * pulls).sum()
        return np.maximum([within + 2 * across * pulls.prod(axis=1).sum()], 0)


def _effective(mass: Array) -> Array:
    return effective_rows(mass.sum(axis=0), (mass * mass).sum(axis=0))
