"""The mass of each class at each step: what is saved, and what is resampled."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, StepSummary
from scoresweep.kernels.labelled import CORNERS, EVERY_SCORE

MASSES = "negatives", "positives"
CLASS_SQUARES = "negative_squares", "positive_squares"
CLASS_AMOUNTS = "negative_amount", "positive_amount"


@dataclass(frozen=True)
class Masses(StepSummary):
    """A row for each step, the origin included."""

    needs_squares = True
    corners_only: bool = False

    @property
    def detail(self) -> int:
        return CORNERS if self.corners_only else EVERY_SCORE

    @property
    def keeps_every_step(self) -> bool:
        return not self.corners_only

    def read_steps(self, steps: Steps) -> Partial:
        assert steps.squares is not None
        masses = steps.neg, steps.pos, *steps.squares
        found = dict(zip((*MASSES, *CLASS_SQUARES), masses, strict=True), key=steps.keys)
        if steps.amounts is not None:
            found.update(zip(CLASS_AMOUNTS, steps.amounts[:2], strict=True))
        # Copies, because a view would keep all the piece's counts alive.
        found = {name: values.copy() for name, values in found.items()}
        return {"group": np.repeat(steps.groups, sizes_of(steps.offsets)), **found}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return partial
