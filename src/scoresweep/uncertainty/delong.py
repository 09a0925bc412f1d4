"""The variance of the ROC AUC, after DeLong, DeLong and Clarke-Pearson (1988)."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial
from scoresweep.kernels.placements import placement_moments
from scoresweep.metrics.areas import Areas
from scoresweep.metrics.grouped import merged_moments
from scoresweep.metrics.masses import MASSES
from scoresweep.uncertainty.intervals import Confidence, effective_rows, share_interval

MOMENTS = "mass", "anchor", "scatter", "shift"


@dataclass(frozen=True)
class DeLong(Areas):
    """The areas, and the moments of each class's placements."""

    needs_squares = True
    confidence: Confidence

    def read_steps(self, steps: Steps) -> Partial:
        assert steps.squares is not None
        squares = self.confidence.squares(steps.counts[:2], steps.squares)
        moments = np.zeros((2, len(MOMENTS), len(steps.offsets) - 1))
        placement_moments(steps.counts, squares, steps.offsets, moments)
        partial = super().read_steps(steps)
        for side, rows in zip(MASSES, moments, strict=True):
            partial.update(zip((f"{side}_{name}" for name in MOMENTS), rows, strict=True))
        return partial

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return super().merge(partial, offsets) | merged_sides(partial, offsets)

    def interval(self, partial: Partial) -> Partial:
        """`group` and the columns of an `Interval`, for each row of the summary."""
        auc = partial["roc_auc"]
        variances, rows = variances_of(partial, np.array([partial[side] for side in MASSES]), auc)
        confidence = self.confidence
        ends = share_interval(
            auc, variances.sum(axis=0), rows.min(axis=0), confidence, confidence.z
        )
        return {"group": partial["group"], **ends}


def by_side(partial: Partial, name: str) -> Array:
    return np.array([partial[f"{side}_{name}"] for side in MASSES])


def merged_sides(partial: Partial, offsets: Array) -> Partial:
    merged = {}
    for side in MASSES:
        moments = merged_moments({name: partial[f"{side}_{name}"] for name in MOMENTS}, offsets)
        merged.update({f"{side}_{name}": values for name, values in moments.items()})
    return merged


def variances_of(partial: Partial, mass: Array, mean: Array) -> tuple[Array, Array]:
    """Each class's part of the variance of a mean placement, and its effective rows.

    The moments in `partial` are weighed by the squared weights.
    """
    squares, anchor, scatter, shift = (by_side(partial, name) for name in MOMENTS)
    rows = effective_rows(mass, squares)
    with np.errstate(all="ignore"):
        spread = scatter / squares + ((anchor - mean) + shift) ** 2
        return spread / (rows - 1), rows
