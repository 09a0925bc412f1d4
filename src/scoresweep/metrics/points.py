"""The points of a curve, all of them or a few that keep its shape."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.runs import CELLS
from scoresweep.engine.segments import run_offsets, segment_sums, sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, StepSummary, take
from scoresweep.inputs.options import check_count
from scoresweep.metrics.formulas import (
    AMOUNT_RATES,
    AMOUNTS,
    CONFUSION_METRICS,
    COUNTS,
    net_benefit,
)

_OTHER_NAMES = {"tpr": "recall"}


@dataclass(frozen=True)
class Points(StepSummary):
    """`threshold` and the named counts and rates, at each distinct score."""

    columns: tuple[str, ...]
    max_points: int | None = None
    with_origin: bool = False
    at_scores: ClassVar[bool] = False  # whether `threshold` is the observed score itself

    def __post_init__(self) -> None:
        if self.max_points is not None:
            check_count("max_points", self.max_points, 2)

    @property
    def keeps_every_step(self) -> bool:
        return self.max_points is None

    def with_amounts(self) -> "Points":
        """For rows that have an amount."""
        return replace(self, columns=(*self.columns, *AMOUNTS, *AMOUNT_RATES))

    def read_steps(self, steps: Steps) -> Partial:
        groups, offsets = steps.filled()
        found = dict(zip(COUNTS, steps.confusion, strict=True), key=steps.keys)
        if AMOUNTS[0] in self.columns and steps.amounts is not None:
            found.update(zip(AMOUNTS, (steps.amounts[cell] for cell in CELLS), strict=True))
        if len(groups) == 1:
            found["group"] = np.broadcast_to(groups, len(steps.keys))
        else:
            found["group"] = np.repeat(groups, sizes_of(offsets))
        origins = steps.origins()
        if len(origins) and not self.with_origin:
            kept = np.delete(np.arange(len(steps.keys)), origins) if origins[-1] else slice(1, None)
            found = take(found, kept)
        if self.max_points is not None:
            found = self._thin({**found, **self._cells(found, self.max_points)})

        counts = [found.pop(name) for name in COUNTS]
        scores = steps.score_type.scores(found.pop("key"))
        if len(origins) and self.with_origin:
            at = (counts[0] + counts[1] == 0).nonzero()
            scores[at] = steps.score_type.just_above(scores[at])
        found["threshold"] = scores if self.at_scores else steps.score_type.thresholds(scores)
        for name in self.columns:
            if name in COUNTS:
                found[name] = counts[COUNTS.index(name)]
            elif name in AMOUNT_RATES:
                found[name] = AMOUNT_RATES[name].formula(*(found[cell] for cell in AMOUNTS))
            elif name == "net_benefit":
                found[name] = net_benefit(scores, *counts)
            elif name not in AMOUNTS:
                found[name] = CONFUSION_METRICS[_OTHER_NAMES.get(name, name)].formula(*counts)
        return found

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return partial if self.max_points is None else self._thin(partial)

    @staticmethod
    def _cells(found: Partial, max_points: int) -> Partial:
        """Cut the ROC curve into cells of equal length, counting its rise plus its run."""
        counts = [found[name] for name in COUNTS]
        rates = (CONFUSION_METRICS[name].formula(*counts) for name in ("recall", "fpr"))
        rise, run = rates
        length = np.fmax(rise, 0) + np.fmax(run, 0)  # a missing class has NaN for a rate
        cells = max_points // 2
        cell = np.minimum(length * (cells / 2), cells - 1).astype(np.int64)
        return {"cell": cell, "steps": np.ones(len(cell), np.int64)}

    def _thin(self, found: Partial) -> Partial:
        """Keep the first and last point of each cell, whichever way the curve was cut up."""
        offsets = run_offsets(found["group"])
        totals = segment_sums(found["steps"], offsets)
        kept = np.repeat(totals <= self.max_points, sizes_of(offsets))
        cells = run_offsets(found["group"], found["cell"])
        kept[cells[:-1]] = kept[cells[1:] - 1] = True
        steps = np.zeros_like(found["steps"])
        steps[offsets[:-1]] = totals
        return take({**found, "steps": steps}, kept.nonzero()[0])


def roc_points(max_points: int | None) -> Points:
    return Points(("fpr", "tpr"), max_points, with_origin=True)


def pr_points(max_points: int | None) -> Points:
    return Points(("precision", "recall"), max_points)
