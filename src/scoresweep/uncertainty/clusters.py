"""The AUC of rows that belong together in clusters, after Obuchowski (1997)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import run_offsets, segment_sums, sizes_of
from scoresweep.engine.summary import Partial, RowSummary, take
from scoresweep.inputs.rows import Block
from scoresweep.uncertainty.delong import auc_comparison
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    NO_VARIANCE,
    Confidence,
    effective_rows,
    share_interval,
)

# For each class of a cluster. x is a row's placement, or the difference between its two.
# By weight: the first model's placements, and x. By squared weight: 1, x and x².
_SUMS = "members", "mass", "auc", "x", "squares", "squares_x", "squares_xx"
_COLUMNS = [f"{name}_{side}" for name in _SUMS for side in (0, 1)]
_MANY_CLUSTERS = 50  # from here on, the textbook's normal distribution stands in for Student's t


@dataclass(frozen=True)
class Clustered(RowSummary):
    """The sums of each cluster."""

    confidence: Confidence

    def read_rows(self, block: Block) -> Partial:
        *sums, ids = block.score.T
        codes = np.zeros(len(ids), np.int32) if block.groups.codes is None else block.groups.codes
        found = {"group": codes.astype(np.int64), "id": ids.view(np.int64)}
        return take(found | dict(zip(_COLUMNS, sums, strict=True)), codes.argsort(kind="stable"))

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        partial = take(partial, np.lexsort((partial["id"], partial["group"])))
        edges = run_offsets(partial["group"], partial["id"])
        return super().merge(partial, edges) | {"id": partial["id"][edges[:-1]]}

    def interval(self, partial: Partial) -> Partial:
        """`group` and the columns of an `Interval`."""
        with np.errstate(all="ignore"):
            design = _Design(partial, self.confidence)
            # One unseen row stands for a whole cluster's worth, so that with no errors seen a
            # cluster counts as a single row.
            worth = design.worth(1 / (design.rows * design.sizes), 1 / design.rows**2)
        rows = np.where(np.isnan(design.error), 0, np.maximum(worth.min(axis=0), 2))
        quantile = self.confidence.t(design.degrees)
        found = share_interval(design.auc, design.variance, rows, self.confidence, quantile)
        error = np.where(design.error**2 < NO_VARIANCE, found["std_error"], design.error)
        return {"group": design.groups, **found, "std_error": error}

    def comparison(self, partial: Partial) -> Partial:
        """As `Paired.comparison`."""
        with np.errstate(all="ignore"):
            design = _Design(partial, self.confidence)
            rows = design.worth(NO_VARIANCE / design.sizes, NO_VARIANCE / design.rows)
            variances = np.nan_to_num(design.parts * (design.variance / design.parts.sum(axis=0)))
        most = design.present - 1 if self.confidence.method == "adjusted" else design.degrees
        found = auc_comparison(
            design.auc,
            design.mean,
            design.error,
            variances,
            rows,
            design.sizes,
            most,
            self.confidence,
        )
        totals = {"rows": design.totals.sum(axis=0), "positives": design.totals[1]}
        return {"group": design.groups, **totals, **found}


class _Design:
    """For each group, and along the first axis each class: how clusters share the weight."""

    def __init__(self, partial: Partial, confidence: Confidence) -> None:
        self._offsets = run_offsets(partial["group"])
        members, mass, auc, x, *squared = (
            np.array([partial[f"{name}_0"], partial[f"{name}_1"]]) for name in _SUMS
        )
        squares, squares_x, squares_xx = map(self._sum, squared)
        self.groups, self.totals = partial["group"][self._offsets[:-1]], self._sum(mass)
        self.auc, self.mean = (self._sum(values[1]) / self.totals[1] for values in (auc, x))
        self.rows, self.sizes = effective_rows(self.totals, squares), self._effective(mass)
        self.present = self._sum(np.where(members.any(axis=0), 1.0, 0.0))
        pulls = (x - self._each(self.mean) * mass) / self._each(self.totals)
        self._together, self._across = self._sum(pulls * pulls), self._sum(pulls.prod(axis=0))
        scatter = squares_xx - self.mean * (2 * squares_x - self.mean * squares)
        self._alone = np.maximum(scatter, 0) / self.totals**2

        # Obuchowski counts clusters alike, whatever their size, though one may hold half the rows.
        by_count = self._effective((mass > 0).astype(np.float64))
        by_weight = self._effective(mass / np.maximum(members, 1))
        counts = np.where((squares == self.totals).all(axis=0), by_count, by_weight)
        textbook = self._variance(counts)
        self.error = np.where(counts.min(axis=0) > FEWEST_ROWS, np.sqrt(textbook), np.nan)
        self.parts = self._together * self.sizes / (self.sizes - 1)
        self.variance, degrees = textbook, self.present - 1
        if confidence.method == "adjusted":  # a few large clusters are as unsure as a few clusters
            large = self._effective(
                (mass / self._each(np.where(self.totals > 0, self.totals, 1))) ** 2
            )
            self.variance = self._variance(self.sizes)
            degrees = np.minimum(degrees, np.sqrt(self.sizes * large).min(axis=0))
        few = (degrees < _MANY_CLUSTERS - 1) & (self.present < self._sum(members).sum(axis=0))
        self.degrees = np.where(few, degrees, np.inf)

    def worth(self, together: Array, alone: Array) -> Array:
        """The rows over Kish's design effect, with these added to the variances that make it."""
        effect = (self._together + together) / (self._alone + alone)
        return np.asarray(np.maximum(self.rows / np.maximum(effect, 1), self.sizes))

    def _variance(self, sizes: Array) -> Array:
        unbias = sizes / (sizes - 1)
        across = np.minimum(self.present / (self.present - 1), np.sqrt(unbias.prod(axis=0)))
        return np.asarray(
            np.maximum((unbias * self._together).sum(0) + 2 * across * self._across, 0)
        )

    def _sum(self, values: Array) -> Array:
        return segment_sums(values, self._offsets)

    def _each(self, by_group: Array) -> Array:
        return by_group.repeat(sizes_of(self._offsets), axis=-1)

    def _effective(self, mass: Array) -> Array:
        return effective_rows(self._sum(mass), self._sum(mass * mass))
