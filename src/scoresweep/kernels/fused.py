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
from scoresweep.kernels.compiling import allocating_kernel, helper, kernel, u
from scoresweep.kernels.dealing import BATCH
from scoresweep.kernels.intrinsics import WINDOW
from scoresweep.kernels.labelled import STRETCHES, TURNS
from scoresweep.kernels.lookup import (
    FIELDS,
    FIRST,
    MOST_BITS,
    ROWS,
    SIDE,
    SIZE,
    STOP,
    TOP,
    count_between,
    gather_side,
    index_corners,
    mark_corners,
)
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
def plain_area(keys: Array, negatives: int, side: int, area: int, max_fpr: float | None) -> float:
    """One of `AREAS`, or the partial area, of `split_classes` keys. The class `side` is sorted."""
    size = len(keys) - negatives if side else negatives
    fields, slices = np.empty((2, FIELDS), np.int64), np.empty((2, 2), np.int64)
    piece, grid = fields[0], fields[1]
    for at in range(FIELDS):  # `np.zeros` takes far longer to compile
        piece[at] = 0
    slices[0, 0], slices[0, 1], slices[1, 0], slices[1, 1] = 0, negatives, negatives, len(keys)
    piece[STOP], piece[FIRST + 1], piece[STOP + 1], piece[SIDE] = 1, 1, 2, side
    piece[ROWS], piece[ROWS + 1] = negatives, len(keys) - negatives
    corners, batch = np.empty(size + 1 + WINDOW, keys.dtype), np.empty(BATCH + 8, keys.dtype)
    ends, words = np.empty((1, size + 1), np.int64)[0], np.empty((1, 3 * size + 5), np.int64)[0]
    counts = np.empty((1, 2 * size + 11), np.uint32)[0]
    scratch = np.empty((2, BATCH + 8), np.uint32)
    nothing = piece[TOP]  # literals would compile the kernels again
    gather_side(keys, slices, piece, corners)
    least_key = nothing - 1 << 8 * keys.itemsize - 1
    index_corners(piece, least_key, nothing + MOST_BITS, corners, ends, grid, counts, words)
    for at in range(len(counts)):
        counts[u(at)] = 0
    count_between(
        keys,
        nothing - 1,
        slices,
        piece,
        corners,
        grid,
        words,
        batch,
        scratch[0],
        scratch[1],
        counts,
    )
    room, detail = 2 * piece[SIZE] + 3, TURNS if area < len(ROC_AREAS) else STRETCHES
    marks, steps = np.empty((3, room), np.int64), np.empty((7, room), np.float64)
    offsets, outside = np.empty((1, 2), np.int64)[0], np.empty((4, 1), np.float64)
    bounds = slices
    offsets[0] = bounds[1, 0] = 0
    mark_corners(piece, detail, corners, ends, counts, marks, steps[6], offsets, bounds, outside)
    count_rows(marks, offsets, bounds, outside, outside, steps)
    areas = np.empty((len(AREAS), 1), np.float64)
    return _area(steps, steps[6], offsets, outside, areas, area, max_fpr)


@allocating_kernel
def weighted_area(
    keys: Array, negatives: int, weights: Array, packed: Array, area: int, max_fpr: float | None
) -> float:
    """The same where `packed` is sorted. NaN if that needs a second round."""
    room = 2 * (len(keys) - negatives) + 4
    marks, counts = np.empty((3, room), np.int64), np.empty((6, room), np.float64)
    bounds, offsets = np.empty((2, 2), np.int64), np.empty((1, 2), np.int64)[0]
    bounds[0, 0], bounds[0, 1], bounds[1, 0], bounds[1, 1] = 0, negatives, negatives, len(keys)
    outside = np.empty((2, 1), np.float64)
    outside[0, 0] = outside[1, 0] = 0.0
    spare = np.empty((1, len(keys)), np.int64)[0]
    permute(keys, bounds[0], bounds[1], packed, spare)
    permute(weights.view(np.int64), bounds[0], bounds[1], packed, spare)
    if find_disorder(keys, bounds[0], bounds[1], packed, spare):
        return np.nan
    merge(keys, bounds, outside, room > 0, marks, offsets)  # a literal True would compile again
    weigh_steps(weights, room < 0, marks, offsets[1], bounds, counts)
    accumulate(offsets, outside, outside, counts)
    areas = np.empty((len(AREAS), 1), np.float64)
    return _area(counts, counts[POS], offsets, outside, areas, area, max_fpr)


@helper
def _area(
    counts: Array,
    grains: Array,
    offsets: Array,
    above: Array,
    areas: Array,
    area: int,
    max_fpr: float | None,
) -> float:
    if max_fpr is None:
        measure_roc(counts, offsets, areas)
        if area >= len(ROC_AREAS):
            measure_precision(counts, grains, offsets, above, areas)
    else:
        measure_partial_areas(counts, offsets, above, max_fpr, areas[area])
    value: float = areas[area, 0]
    return value
