"""The variance of an AUC, and of a difference of two, after DeLong et al. (1988)."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Call, Partial, RowSummary
from scoresweep.inputs.rows import Block
from scoresweep.kernels.areas import AREAS
from scoresweep.kernels.placements import PAIRED_SUMS, placement_moments, sum_pairs
from scoresweep.metrics.areas import Areas
from scoresweep.metrics.grouped import merged_moments
from scoresweep.metrics.masses import MASSES
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    FLOOR,
    NO_VARIANCE,
    Confidence,
    difference_columns,
    effective_rows,
    floored_errors,
    share_interval,
)

MOMENTS = "mass", "anchor", "scatter", "shift"


@dataclass(frozen=True)
class DeLong(Areas):
    """The areas, and the moments of each class's placements."""

    needs_squares = True
    kernel_columns = (*AREAS, *(f"{side}_{name}" for side in MASSES for name in MOMENTS))
    confidence: Confidence

    def read_by_kernels(self, steps: Steps, found: Array, call: Call) -> None:
        assert steps.squares is not None
        super().read_by_kernels(steps, found, call)
        squares = self.confidence.squares(steps.counts[:2], steps.squares)
        moments = found[len(AREAS) :].reshape(2, len(MOMENTS), found.shape[1])
        moments[:] = 0
        call(placement_moments, steps.counts, squares, steps.offsets, moments)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return super().merge(partial, offsets) | _merged_sides(partial, offsets)

    def interval(self, partial: Partial) -> Partial:
        """`group` and the columns of an `Interval`, for each row of the summary."""
        auc = partial["roc_auc"]
        variances, rows = _variances_of(partial, np.array([partial[side] for side in MASSES]), auc)
        variance, rows, z = variances.sum(axis=0), rows.min(axis=0), self.confidence.z
        return {
            "group": partial["group"],
            **share_interval(auc, variance, rows, self.confidence, z),
        }


def _by_side(partial: Partial, name: str) -> Array:
    return np.array([partial[f"{side}_{name}"] for side in MASSES])


def _merged_sides(partial: Partial, offsets: Array) -> Partial:
    merged = {}
    for side in MASSES:
        moments = merged_moments({name: partial[f"{side}_{name}"] for name in MOMENTS}, offsets)
        merged.update({f"{side}_{name}": values for name, values in moments.items()})
    return merged


def _variances_of(partial: Partial, mass: Array, mean: Array) -> tuple[Array, Array]:
    """Each class's part of the variance of a mean placement, and its effective rows.

    The moments in `partial` are weighed by the squared weights.
    """
    squares, anchor, scatter, shift = (_by_side(partial, name) for name in MOMENTS)
    rows = effective_rows(mass, squares)
    with np.errstate(all="ignore"):
        spread = scatter / squares + ((anchor - mean) + shift) ** 2
        return spread / (rows - 1), rows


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
        return super().merge(added, offsets) | _merged_sides(partial, offsets)

    def comparison(self, partial: Partial) -> Partial:
        """`group`, `rows`, `positives` and what `auc_comparison` gives."""
        mass = _by_side(partial, "total")
        with np.errstate(all="ignore"):
            auc, gain = (partial[f"positives_{name}"] / mass[1] for name in ("auc", "gain"))
            variances, rows = _variances_of(partial, mass, gain)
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
        with np.errstate(divide="ignore"):
            floors, room = FLOOR / rows, 1 - np.minimum(auc, auc - gain)
        errors, degrees = floored_errors(gain, variances, units, floors, room)
        tested = np.where(alike | np.isnan(error), error, errors)
        degrees = np.minimum(degrees, most_degrees)
    columns = difference_columns(gain, error, tested, degrees, 1, confidence)
    return {"roc_auc_a": auc, "roc_auc_b": (auc - gain).clip(0, 1), **columns}
