"""The same kernels called from one another, for inputs so small that a call is most of the cost."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.areas import (
    AREAS,
    POS,
    ROC_AREAS,
    measure_partial_areas,
    measure_precision,
    measure_roc,
)
from scoresweep.kernels.compiling import allocating_kernel, kernel, u
from scoresweep.kernels.packing import find_disorder, permute
from scoresweep.kernels.partition import split_classes
from scoresweep.kernels.steps import accumulate, count_rows, merge, weigh_steps


@kernel
def split_if_clean(
    labels: Array,
    scores: Array,
    weights: Array | None,
    weight_limits: tuple[float, float],
    keys: Array,
    mass: Array,
) -> int:
    """`split_classes`, or 0 unless labels are 0 or 1, scores not NaN and weights in range."""
    clean = True
    for row in range(len(labels)):
        label, score = labels[u(row)], scores[u(row)]
        clean &= ((label == 0) | (label == 1)) & (score == score)
        if weights is not None:
            clean &= (weights[u(row)] >= weight_limits[0]) & (weights[u(row)] <= weight_limits[1])
    return split_classes(labels, scores, weights, keys, mass) if clean else 0


@allocating_kernel
def area_of_one_group(
    keys: Array,
    negatives: int,
    weights: Array | None,
    packed: Array | None,
    area: int,
    max_fpr: float | None,
) -> float:
    """One of `AREAS`, or the partial area, of `split_classes` keys.

    Each class is sorted or, with weights, `packed` is. NaN if that needs a second round.
    """
    room = 2 * (len(keys) - negatives) + 4
    marks, counts = np.empty((3, room), np.int64), np.empty((6, room), np.float64)
    bounds, offsets = np.empty((2, 2), np.int64), np.empty((1, 2), np.int64)[0]
    outside, areas = np.empty((2, 1), np.float64), np.empty((len(AREAS), 1), np.float64)
    bounds[0, 0], bounds[0, 1], bounds[1, 0], bounds[1, 1] = 0, negatives, negatives, len(keys)
    outside[0, 0] = outside[1, 0] = 0.0
    if weights is not None and packed is not None:
        spare = np.empty((1, len(keys)), np.int64)[0]
        permute(keys, bounds[0], bounds[1], packed, spare)
        permute(weights.view(np.int64), bounds[0], bounds[1], packed, spare)
        if find_disorder(keys, bounds[0], bounds[1], packed, spare):
            return np.nan
    merge(keys, bounds, outside, room > 0, marks, offsets)  # a literal True would compile again
    if weights is None:
        count_rows(marks, offsets, bounds, outside, outside, counts)
    else:
        weigh_steps(weights, room < 0, marks, offsets[1], bounds, counts)
        accumulate(offsets, outside, outside, counts)
    if max_fpr is None:
        measure_roc(counts, offsets, areas)
        if area >= len(ROC_AREAS):
            measure_precision(counts, counts[POS], offsets, outside, areas)
    else:
        measure_partial_areas(counts, offsets, outside, max_fpr, areas[area])
    value: float = areas[area, 0]
    return value
