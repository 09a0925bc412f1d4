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
from scoresweep.kernels.thinning import thin_steps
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

    @property
    def reads_few_steps(self) -> bool:
        return self.max_points is not None

    def telling_steps(self, steps: Steps) -> Array:
        """The steps that it would keep of these. If they are few, that is all of them."""
        return np.arange(len(steps.keys))[self._few(steps)[0]]

    def with_amounts(self) -> "Points":
        """For rows that have an amount."""
        return replace(self, columns=(*self.columns, *AMOUNTS, *AMOUNT_RATES))

    def read_steps(self, steps: Steps) -> Partial:
        kept, found = self._every_step(steps) if self.max_points is None else self._few(steps)
        found.update(zip(COUNTS, (row[kept] for row in steps.confusion), strict=True))
        found["key"] = steps.keys[kept]
        if AMOUNTS[0] in self.columns and steps.amounts is not None:
            found.update(zip(AMOUNTS, (steps.amounts[cell][kept] for cell in CELLS), strict=True))

        counts = [found.pop(name) for name in COUNTS]
        scores = steps.score_type.scores(found.pop("key"))
        if self.with_origin and not steps.above.any(axis=0).all():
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

    def _every_step(self, steps: Steps) -> tuple[Array | slice, Partial]:
        """Those to keep, and their groups."""
        size, groups = len(steps.keys), steps.groups
        if len(groups) == 1:
            first = int(size and not (self.with_origin or steps.above.any()))
            return slice(first, None), {"group": np.broadcast_to(groups, size - first)}
        kept = slice(None) if self.with_origin else np.delete(np.arange(size), steps.origins())
        return kept, {"group": np.repeat(groups, sizes_of(steps.offsets))[kept]}

    def _few(self, steps: Steps) -> tuple[Array | slice, Partial]:
        """The same, with what `_thin` needs."""
        most = min(int(self.max_points or 0), 2**53)
        found = np.empty((4, min(len(steps.keys), most * len(steps.groups))), np.int64)
        size = thin_steps(steps.counts, steps.offsets, self.with_origin, most, found)
        kept, groups, cells, totals = found[:, :size].copy()
        return kept, {"group": groups + steps.first_group, "cell": cells, "steps": totals}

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
