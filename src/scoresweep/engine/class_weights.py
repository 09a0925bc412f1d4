"""Weights that are constant within each class, as downsampling gives, only scale the counts."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.runs import CELLS, MASS, SQUARE
from scoresweep.engine.steps import Steps
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.labelled import weighs_by_class
from scoresweep.threads import thread_map


def class_weights_of(rows: Rows) -> Array | None:
    """The weight of each class, if the rows carry nothing else; None if a class has several."""
    if rows.weight is None or rows.trials is not None or rows.has_amounts:
        return None
    column, size = rows.weight, len(rows)
    # The first row's class has one end of the weights, and so the other class has the other.
    first, (low, high) = rows.block(slice(1)), column.extent()
    weights = np.array(
        [low, high] if (first.weight == high) == (first.target != 0) else [high, low]
    )

    def holds(part: slice) -> bool:
        return weighs_by_class(rows.target.block(part), column.block(part), *weights)

    if low == high:
        return weights
    parts = column.blocks(slice(0, size), 4 * tuning.BLOCK_ROWS)
    return weights if holds(slice(64)) and all(thread_map(holds, parts, size)) else None


@dataclass(slots=True)
class ScaledSteps(Steps):
    weights: Array = field(kw_only=True)  # for each row of `counts`

    @staticmethod
    def of(steps: Steps, class_weights: Array, with_squares: bool) -> ScaledSteps:
        """From steps that count rows, whose memory it takes over."""
        weights = np.concatenate([class_weights] * 3)[:, np.newaxis]
        counts = np.multiply(steps.counts, weights, out=steps.counts)
        squares = counts[:2] * weights[:2] if with_squares else None
        place = steps.offsets, steps.above * weights[:2], steps.score_type, steps.first_group
        grains = None if steps.grains is None else steps.grains * class_weights[1]
        return ScaledSteps(steps.keys, counts, *place, squares, grains=grains, weights=weights)

    def cells_at(self, chosen: Array) -> dict[str, Array]:
        cells = Steps.cells_at(self, chosen)
        return {**cells, SQUARE: cells[MASS] * self.weights.take(CELLS, axis=0)}
