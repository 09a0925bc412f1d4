"""The variance of the ROC AUC, after DeLong, DeLong and Clarke-Pearson (1988)."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial
from scoresweep.kernels.placements import placement_moments
from scoresweep.metrics.areas import Areas
from scoresweep.metrics.grouped import merged_moments
from scoresweep.uncertainty.intervals import Confidence, effective_rows, share_interval

_SIDES = "negatives", "positives"
_MOMENTS = "mass", "anchor", "scatter", "shift"


@dataclass(frozen=True)
class DeLong(Areas):
    """The areas, and the moments of each class's placements."""

    needs_squares = True
    confidence: Confidence

    def read_steps(self, steps: Steps) -> Partial:
        squares = steps.counts[:2] if self.confidence.weights_are == "counts" else steps.squares
        assert squares is not None
        moments = np.zeros((2, len(_MOMENTS), len(steps.offsets) - 1))
        placement_moments(steps.counts, squares, steps.offsets, moments)
        partial = super().read_steps(steps)
        for side, rows in zip(_SIDES, moments, strict=True):
            partial.update(zip((f"{side}_{name}" for name in _MOMENTS), rows, strict=True))
        return partial

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        merged = super().merge(partial, offsets)
        for side in _SIDES:
            moments = merged_moments({n: partial[f"{side}_{n}"] for n in _MOMENTS}, offsets)
            merged.update({f"{side}_{name}": values for name, values in moments.items()})
        return merged

    def interval(self, partial: Partial) -> Partial:
        """The columns of an `Interval`, for each row of the summary."""
        auc = partial["roc_auc"]
        mass = np.array([partial[side] for side in _SIDES])
        squares, anchor, scatter, shift = (
            np.array([partial[f"{side}_{name}"] for side in _SIDES]) for name in _MOMENTS
        )
        rows = effective_rows(mass, squares)
        with np.errstate(all="ignore"):
            spread = scatter / squares + ((anchor - auc) + shift) ** 2
            variance = (spread / (rows - 1)).sum(axis=0)
        low, high, error = share_interval(auc, variance, rows.min(axis=0), self.confidence)
        return {
            "group": partial["group"],
            "estimate": auc,
            "low": low,
            "high": high,
            "std_error": error,
        }
