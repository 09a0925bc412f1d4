"""The paired test of AUCs: two models' placements of the same rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial, RowSummary
from scoresweep.inputs.column import Column
from scoresweep.inputs.rows import Block, Rows, Split
from scoresweep.kernels.placements import PAIRED_SUMS, sum_pairs
from scoresweep.metrics.masses import MASSES
from scoresweep.uncertainty.delong import MOMENTS, by_side, merged_sides, variances_of
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    LEAST_EFFECT,
    NO_VARIANCE,
    Confidence,
    difference_columns,
)


def paired_rows(rows: Rows, a: Array, b: Array) -> Rows:
    """What `Paired` reads: the rows with two placements, as one complex number, for a score."""
    both = np.empty(len(a), np.complex128)
    both.real, both.imag = a, b
    paired = replace(rows, score=Column("placements", both, both.dtype), amount=None)
    if rows.trials is not None:  # each class of a line has its own placements, so its own line
        lines, counts, negatives = Split.of(rows.target.block(), rows.trials.block())
        positives = np.where(np.arange(len(lines)) < negatives, 0, counts)
        paired.target, paired.trials = (Column("trials", v, v.dtype) for v in (positives, counts))
        paired.weight = None if rows.weight is None else rows.weight.take(lines)
        paired.groups = rows.groups.take(lines)
    return paired


@dataclass(frozen=True)
class Paired(RowSummary):
    """For each class, the moments of the difference between two models' placements."""

    confidence: Confidence

    def read_rows(self, block: Block) -> Partial:
        groups, slots = block.groups, (block.target != 0).astype(np.int32)
        if groups.codes is not None:
            slots += 2 * groups.codes
        weights = np.empty((0, 0))
        if block.weight is not None:
            squares = self.confidence.squares(block.weight, block.squares())
            weights = np.array([block.weight, squares])
        sums = np.zeros((2 * groups.size, len(PAIRED_SUMS), 2))
        sum_pairs(slots, block.score, weights, sums)
        found = (sums[..., 0] + sums[..., 1]).reshape(groups.size, 2, len(PAIRED_SUMS))
        return {"group": np.arange(groups.size)} | {
            f"{side}_{name}": found[:, at, column].copy()
            for at, side in enumerate(MASSES)
            for column, name in enumerate(PAIRED_SUMS)
        }

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        added = {name: v for name, v in partial.items() if not name.endswith(MOMENTS)}
        return super().merge(added, offsets) | merged_sides(partial, offsets)

    def comparison(self, partial: Partial) -> Partial:
        """`group`, `rows`, `positives` and what `auc_comparison` gives."""
        mass = by_side(partial, "total")
        with np.errstate(all="ignore"):
            auc, gain = (partial[f"positives_{name}"] / mass[1] for name in ("auc", "gain"))
            variances, rows = variances_of(partial, mass, gain)
            error = np.sqrt(np.where(rows.min(axis=0) > FEWEST_ROWS, variances.sum(axis=0), np.nan))
        columns = auc_comparison(auc, gain, error, variances, rows, rows, np.inf, self.confidence)
        return {"group": partial["group"], "rows": mass.sum(axis=0), "positives": mass[1]} | columns


def auc_comparison(
    auc: Array,
    gain: Array,
    error: Array,
    variances: Array,
    rows: Array,
    units: Array,
    most_degrees: Array | float,
    confidence: Confidence,
) -> Partial:
    """Both AUCs and the columns of a `Comparison`; NaN where the textbook's `error` is.

    For each class: its part of the variance, the independent rows that it is worth, and the
    `units`, rows or clusters, from which that part was estimated.
    """
    # Equal placements show that two models agree, unless both are perfect, perhaps by luck.
    alike = (error * error + gain * gain < NO_VARIANCE) & (auc * (1 - auc) > 1e-11)
    gain, error = np.where(alike, 0, [gain, error])
    tested, degrees = error, np.asarray(most_degrees)
    if confidence.method == "adjusted":
        with np.errstate(all="ignore"):
            parts = variances + (LEAST_EFFECT / rows) ** 2
            total = parts.sum(axis=0)
            degrees = np.minimum(1 / ((parts / total) ** 2 / (units - 1)).sum(axis=0), degrees)
        tested = np.where(alike | np.isnan(error), error, np.sqrt(total))
    columns = difference_columns(gain, error, tested, degrees, 1, confidence)
    return {"roc_auc_a": auc, "roc_auc_b": (auc - gain).clip(0, 1), **columns}
