"""The areas under the curves."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel, u
from scoresweep.kernels.intrinsics import larger, plus, unit_scale
from scoresweep.kernels.steps import AT_STEP, FLAGGED, PASSED
from scoresweep.kernels.sums import add

ROC_AREAS = "negatives", "positives", "roc_auc", "ks"
AREAS = *ROC_AREAS, "average_precision", "pr_auc"
NEG, POS, FP, TP, TN, FN = AT_STEP, AT_STEP + 1, FLAGGED, FLAGGED + 1, PASSED, PASSED + 1


@kernel
def measure_roc(counts: Array, offsets: Array, areas: Array) -> None:
    """Fill a column of `areas` for each group, in the order of `ROC_AREAS`.

    Each area is a mean over the group's rows that are here, so parts combine as weighted means.
    """
    for group in range(len(offsets) - 1):
        first, stop = offsets[group], offsets[group + 1]
        negatives = positives = right = wrong = gap = 0.0
        scale = np.nan
        if first < stop:
            all_neg = counts[FP, first] + counts[TN, first]
            all_pos = counts[TP, first] + counts[FN, first]
            # Products of very large or small weights would leave the range of a float.
            per_neg, per_pos = unit_scale(all_neg), unit_scale(all_pos)
            neg_units, pos_units = all_neg * per_neg, all_pos * per_pos
            scale = neg_units * pos_units
            for step in range(first, stop):
                neg, pos = counts[NEG, u(step)], counts[POS, u(step)]
                fp, tp = counts[FP, u(step)], counts[TP, u(step)]
                negatives = plus(negatives, neg)
                positives = plus(positives, pos)
                right = plus(right, neg * ((tp - 0.5 * pos) * per_pos))
                wrong = plus(wrong, neg * ((counts[FN, u(step)] + 0.5 * pos) * per_pos))
                gap = larger(gap, abs((tp * per_pos) * neg_units - (fp * per_neg) * pos_units))
        areas[0, group], areas[1, group] = negatives, positives
        areas[2, group], areas[3, group] = right / (right + wrong), gap / scale


@kernel
def measure_precision(counts: Array, offsets: Array, above: Array, areas: Array) -> None:
    """After `measure_roc`, fill the rest of `AREAS`."""
    for group in range(len(offsets) - 1):
        first, stop = offsets[group], offsets[group + 1]
        stepwise = leading = 0.0
        # A trapezoid's left side is the precision a step earlier; at the origin, its own.
        earlier = above[0, group] + above[1, group]
        if first < stop and earlier > 0:
            pos, fp, tp = counts[POS, first], counts[FP, first], counts[TP, first]
            stepwise, leading = pos * (tp / (tp + fp)), pos * (above[1, group] / earlier)
        for step in range(first + 1, stop):
            pos, fp, tp = counts[POS, u(step)], counts[FP, u(step)], counts[TP, u(step)]
            stepwise = plus(stepwise, pos * (tp / (tp + fp)) if pos > 0 else 0.0)
            hits, flagged = (
                counts[TP, u(step - 1)],
                counts[TP, u(step - 1)] + counts[FP, u(step - 1)],
            )
            if flagged == 0:
                hits, flagged = tp, tp + fp
            leading = plus(leading, pos * (hits / flagged) if pos > 0 else 0.0)
        areas[4, group] = stepwise / areas[1, group]
        areas[5, group] = 0.5 * (leading + stepwise) / areas[1, group]


@kernel
def measure_partial_areas(
    counts: Array, offsets: Array, above: Array, max_fpr: float, areas: Array
) -> None:
    """Each group's ROC area up to `max_fpr`; a step across that limit is cut in a line."""
    for group in range(len(offsets) - 1):
        first, stop = offsets[group], offsets[group + 1]
        area = error = 0.0
        if first < stop:
            all_neg = counts[FP, first] + counts[TN, first]
            all_pos = counts[TP, first] + counts[FN, first]
            left = above[0, group] / all_neg
            area = 0.0 if all_neg > 0 and all_pos > 0 else np.nan
            while first < stop and left < max_fpr:
                width = counts[NEG, u(first)] / all_neg
                used = max_fpr - left if max_fpr - left < width else width
                if used > 0:
                    height = counts[TP, u(first)] - counts[POS, u(first)] * (1 - used / width / 2)
                    area, error = add(area, error, used * (height / all_pos))
                left = counts[FP, u(first)] / all_neg
                first += 1
        areas[group] = area + error
