"""The areas under the curves."""

import numpy as np

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import helper, kernel, u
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
def measure_precision(
    counts: Array, grains: Array, offsets: Array, above: Array, areas: Array
) -> None:
    """After `measure_roc`, fill the rest of `AREAS`. `grains` is as in `Steps`."""
    for group in range(len(offsets) - 1):
        first, stop = offsets[group], offsets[group + 1]
        # Positives are summed again, in the same order, so that perfect precision gives exactly 1.
        stepwise = falls = positives = 0.0
        # A trapezoid's left side is the precision a score earlier; at the origin, its own.
        earlier, long_stretches = above[0, group] + above[1, group], 0
        if first < stop and earlier > 0:
            pos, fp, tp = counts[POS, first], counts[FP, first], counts[TP, first]
            stepwise, positives = pos * (tp / (tp + fp)), pos
            falls = pos * (above[1, group] / earlier - tp / (tp + fp))
        for step in range(first + 1, stop):
            pos, fp, tp = counts[POS, u(step)], counts[FP, u(step)], counts[TP, u(step)]
            hits, grain, precision = counts[TP, u(step - 1)], grains[u(step)], tp / (tp + fp)
            flagged = hits + counts[FP, u(step - 1)]
            fall = hits / flagged - precision
            falls = plus(falls, grain * fall if (pos > 0) & (flagged > 0) else 0.0)
            is_long = _is_long(pos, grain, tp + fp)
            mean = precision - (1 - precision) * _mean_excess(pos, grain, tp + fp)
            stepwise = plus(stepwise, pos * mean if (pos > 0) & (not is_long) else 0.0)
            positives = plus(positives, 0.0 if is_long else pos)
            long_stretches += is_long
        for step in range(first + 1, stop if long_stretches else first):
            pos, fp, grain = counts[POS, u(step)], counts[FP, u(step)], grains[u(step)]
            if _is_long(pos, grain, counts[TP, u(step)] + fp):
                rows, hits, total = np.int64(pos / grain + 0.5), counts[TP, u(step - 1)], 0.0
                for row in range(1, rows + 1):
                    total = plus(total, (hits + row * grain) / (hits + row * grain + fp))
                stepwise, positives = stepwise + pos * (total / rows), positives + pos
        areas[4, group] = stepwise / positives
        areas[5, group] = (stepwise + 0.5 * falls) / positives


@helper
def _is_long(pos: float, grain: float, flagged: float) -> bool:
    """Whether `_mean_excess` would be off by more than rounding."""
    return pos - grain > flagged * 2.0**-10


@helper
def _mean_excess(pos: float, grain: float, flagged: float) -> float:
    """The mean of `flagged / n - 1`, as n rises by `grain` through a stretch up to `flagged`.

    It is the series of 1/n about the stretch's middle, and 0 for a single score.
    """
    per_middle = 1 / (flagged - 0.5 * (pos - grain))
    width, gap = pos * per_middle, grain * per_middle
    half = 0.5 * (width - gap)
    bend = half * (width + gap) * (1 / 6) * (1 + 0.15 * width * width - 0.35 * gap * gap)
    return half + bend * (1 + half)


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
