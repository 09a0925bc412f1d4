"""The class totals, and the areas under the curves."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from scoresweep.aliases import Array, Value
from scoresweep.engine.segments import segment_sums
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Call, Partial, RowSummary, StepSummary
from scoresweep.inputs.rows import Block
from scoresweep.kernels.areas import (
    AREAS,
    ROC_AREAS,
    measure_partial_areas,
    measure_precision,
    measure_roc,
)
from scoresweep.kernels.labelled import CORNERS, STRETCHES, TURNS
from scoresweep.metrics.grouped import group_sums, merged_means


def class_totals(steps: Steps) -> Array:
    """Each group's negatives and positives if it begins here, and else 0, so that parts add up."""
    begins = (steps.offsets[1:] > steps.offsets[:-1]) & ~steps.above.any(axis=0)
    return np.where(begins, steps.totals(), 0)


class CornerSummary(StepSummary):
    @property
    def detail(self) -> int:
        return CORNERS


class TurnSummary(CornerSummary):
    @property
    def detail(self) -> int:
        return TURNS


@dataclass(frozen=True)
class Totals(TurnSummary, RowSummary):
    one_pass = True

    @property
    def depth(self) -> float | None:
        return 1

    def columns_in(self, other: StepSummary) -> tuple[str, ...]:
        return ("group", "negatives", "positives") if isinstance(other, RocAreas) else ()

    def read_steps(self, steps: Steps) -> Partial:
        negatives, positives = class_totals(steps)
        return {"group": steps.groups, "negatives": negatives, "positives": positives}

    def read_rows(self, block: Block) -> Partial:
        return {
            "group": np.arange(block.groups.size),
            "negatives": group_sums(block.target == 0, block.groups, block.weight),
            "positives": group_sums(block.target != 0, block.groups, block.weight),
        }


@dataclass(frozen=True)
class RocAreas(TurnSummary):
    """The class totals, the ROC AUC and KS."""

    kernel_columns: ClassVar[tuple[str, ...]] = ROC_AREAS

    @property
    def depth(self) -> float | None:
        return math.inf

    def columns_in(self, other: StepSummary) -> tuple[str, ...]:
        return ("group", *ROC_AREAS) if type(self) is RocAreas and isinstance(other, Areas) else ()

    def read_by_kernels(self, steps: Steps, found: Array, call: Call) -> None:
        call(measure_roc, steps.counts, steps.offsets, found)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return {
            "group": partial["group"][offsets[:-1]],
            "negatives": segment_sums(partial["negatives"], offsets),
            "positives": segment_sums(partial["positives"], offsets),
            "roc_auc": merged_means(partial["roc_auc"], partial["negatives"], offsets),
            "ks": np.fmax.reduceat(partial["ks"], offsets[:-1]),
        }


@dataclass(frozen=True)
class Areas(RocAreas):
    """Those and the areas under the precision-recall curve, which depend on ties of positives."""

    kernel_columns: ClassVar[tuple[str, ...]] = AREAS

    @property
    def detail(self) -> int:
        return STRETCHES

    def read_by_kernels(self, steps: Steps, found: Array, call: Call) -> None:
        super().read_by_kernels(steps, found, call)
        grains = steps.pos if steps.grains is None else steps.grains
        call(measure_precision, steps.counts, grains, steps.offsets, steps.above, found)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return super().merge(partial, offsets) | {
            name: merged_means(partial[name], partial["positives"], offsets)
            for name in AREAS[len(ROC_AREAS) :]
        }


@dataclass(frozen=True)
class PartialArea(TurnSummary):
    """The area under the ROC curve up to `max_fpr`."""

    max_fpr: float

    @property
    def depth(self) -> float | None:
        return math.inf

    def read_steps(self, steps: Steps) -> Partial:
        areas = np.empty(len(steps.offsets) - 1)
        measure_partial_areas(steps.counts, steps.offsets, steps.above, self.max_fpr, areas)
        groups = steps.filled()[0]
        return {"group": groups, "area": areas[groups - steps.first_group]}

    def standardised(self, area: Value) -> Value:
        """McClish (1989): 1/2 for chance and 1 for a perfect ranking."""
        chance = self.max_fpr**2 / 2
        return (1 + (area - chance) / (self.max_fpr - chance)) / 2
