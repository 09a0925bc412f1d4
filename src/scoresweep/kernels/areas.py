"""The areas under the curves."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import allocating_kernel, kernel, u
from scoresweep.kernels.intrinsics import larger, plus, unit_scale
from scoresweep.kernels.steps import AT_STEP, FLAGGED, PASSED, count_rows, merge

AREAS = "negatives", "positives", "roc_auc", "average_precision", "pr_auc", "ks"
NEG, POS, FP, TP, TN, FN = AT_STEP, AT_STEP + 1, FLAGGED, FLAGGED + 1, PASSED, PASSED + 1


@kernel
def measure_areas(counts: Array, offsets: Array, above: Array, areas: Array) -> None:
    """Fill a column of `areas` for each group, in the order of `AREAS`.

    Each area is a mean over the group's rows that are here, so parts combine as weighted means.
    """
    for group in range(len(offsets) - 1):
        first, stop = offsets[group], offsets[group + 1]
        negatives = positives = right = wrong = stepwise = leading = gap = 0.0
        scale = np.nan
        if first < stop:
            all_neg = counts[FP, first] + counts[TN, first]
            all_pos = counts[TP, first] + counts[FN, first]
            # Products of very large or small weights would leave the range of a float.
            per_pos = unit_scale(all_pos)
            neg_units, pos_units = all_neg * per_pos, all_pos * per_pos
            scale = all_neg * pos_units
            for step in range(first, stop):
                neg, pos = counts[NEG, u(step)], counts[POS, u(step)]
                fp, tp = counts[FP, u(step)], counts[TP, u(step)]
                negatives = plus(negatives, neg)
                positives = plus(positives, pos)
                right = plus(right, neg * ((tp - 0.5 * pos) * per_pos))
                wrong = plus(wrong, neg * ((counts[FN, u(step)] + 0.5 * pos) * per_pos))
                stepwise = plus(stepwise, pos * (tp / (tp + fp)) if pos > 0 else 0.0)
                gap = larger(gap, abs(tp * neg_units - fp * pos_units))
            # A trapezoid's left side is the precision a step earlier; at the origin, its own.
            earlier = above[0, group] + above[1, group]
            if earlier > 0:
                leading = plus(leading, counts[POS, first] * (above[1, group] / earlier))
            for step in range(first + 1, stop):
                pos, tp = counts[POS, u(step)], counts[TP, u(step - 1)]
                flagged = tp + counts[FP, u(step - 1)]
                if flagged == 0:
                    tp, flagged = pos, pos + counts[NEG, u(step)]
                leading = plus(leading, pos * (tp / flagged) if pos > 0 else 0.0)
        areas[0, group], areas[1, group] = negatives, positives
        areas[2, group] = right / (right + wrong)
        areas[3, group] = stepwise / positives
        areas[4, group] = 0.5 * (leading + stepwise) / positives
        areas[5, group] = gap / scale


@allocating_kernel
def area_of_one_group(keys: Array, negatives: int, area: int) -> float:
    """One of `AREAS` in a single call, from keys with each class sorted and negatives first."""
    room = 2 * (len(keys) - negatives) + 4
    marks, counts = np.empty((3, room), np.int64), np.empty((6, room), np.float64)
    bounds, offsets = np.empty((2, 2), np.int64), np.empty((1, 2), np.int64)[0]
    outside, areas = np.empty((2, 1), np.float64), np.empty((len(AREAS), 1), np.float64)
    bounds[0, 0], bounds[0, 1], bounds[1, 0], bounds[1, 1] = 0, negatives, negatives, len(keys)
    outside[0, 0] = outside[1, 0] = 0.0
    merge(keys, bounds, outside, room > 0, marks, offsets)  # a literal True would compile again
    count_rows(marks, offsets, bounds, outside, outside, counts)
    measure_areas(counts, offsets, outside, areas)
    value: float = areas[area, 0]
    return value
