"""The equal error rate."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial
from scoresweep.metrics.areas import TurnSummary


@dataclass(frozen=True)
class EqualErrors(TurnSummary):
    """FPR rises along the ROC curve and FNR falls, so they meet where the smaller is greatest."""

    def read_steps(self, steps: Steps) -> Partial:
        _, fp, fn, _ = steps.confusion
        negatives, positives = map(steps.spread, steps.totals())
        fpr, fnr = fp / negatives, fn / positives
        run, rise = steps.neg / negatives, steps.pos / positives
        # The share of each step to go back; the origin has no length.
        back = np.nan_to_num((fpr - fnr) / (run + rise)).clip(0, 1)
        smaller = np.minimum(fpr - back * run, fnr + back * rise)
        groups, offsets = steps.filled()
        return {"group": groups, "value": np.maximum.reduceat(smaller, offsets[:-1])}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        highest = np.maximum.reduceat(partial["value"], offsets[:-1])
        return {"group": partial["group"][offsets[:-1]], "value": highest}
