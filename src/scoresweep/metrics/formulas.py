"""Every metric of a confusion matrix. Add one here and rules, tables and expressions have it.

Counts are float arrays or NumPy floats; 0/0 gives NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from scoresweep.aliases import Floats
from scoresweep.kernels.choosing import fbeta

Formula: TypeAlias = Callable[[Floats, Floats, Floats, Floats], Floats]
COUNTS = "tp", "fp", "fn", "tn"
AMOUNTS = tuple(f"{cell}_amount" for cell in COUNTS)
SQUARES = tuple(f"{cell}_squares" for cell in COUNTS)  # of the weights


@dataclass(frozen=True)
class ConfusionMetric:
    formula: Formula
    # +1 if one more false positive never raises it, -1 if that never lowers it, 0 if neither.
    direction: int
    low: float = 0.0
    # Undefined, or against its direction, at some thresholds even with both classes present.
    has_gaps: bool = False
    # For a plain rate: the counts in its numerator, and in the rest of its denominator.
    parts: tuple[tuple[str, ...], tuple[str, ...]] | None = None


def _rate(hits: str, misses: str, direction: int, has_gaps: bool = False) -> ConfusionMetric:
    parts = tuple(hits.split()), tuple(misses.split())
    hit, miss = ([COUNTS.index(name) for name in part] for part in parts)

    def formula(*counts: Floats) -> Floats:
        top, rest = (counts[p[0]] + counts[p[1]] if p[1:] else counts[p[0]] for p in (hit, miss))
        return top / (top + rest)

    return ConfusionMetric(formula, direction, has_gaps=has_gaps, parts=parts)


def _youden(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    return tp / (tp + fn) - fp / (fp + tn)


def _balanced_accuracy(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    return (tp / (tp + fn) + tn / (fp + tn)) / 2


def _scaled_product(total: Floats) -> Callable[[Floats, Floats], Floats]:
    """Products over about `total`, scaled exactly, which no weights take out of range."""
    scale = np.ldexp(1.0, -np.frexp(total)[1])
    return lambda first, second: np.maximum(first, second) * scale * np.minimum(first, second)


def _mcc(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    times = _scaled_product(tp + fp + fn + tn)
    classes, flags = times(tp + fn, fp + tn), times(tp + fp, fn + tn)
    return (times(tp, tn) - times(fp, fn)) / classes * (np.sqrt(classes) / np.sqrt(flags))


def _kappa(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    times = _scaled_product(tp + fp + fn + tn)
    return 2 * (times(tp, tn) - times(fp, fn)) / (times(tp + fp, fp + tn) + times(tp + fn, fn + tn))


def _majority_accuracy(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    return np.maximum(tp + fn, fp + tn) / ((tp + fn) + (fp + tn))


CONFUSION_METRICS: dict[str, ConfusionMetric] = {
    "accuracy": _rate("tp tn", "fp fn", +1),
    "precision": _rate("tp", "fp", +1, has_gaps=True),
    "recall": _rate("tp", "fn", +1),
    "fpr": _rate("fp", "tn", -1),
    "fnr": _rate("fn", "tp", -1),
    "specificity": _rate("tn", "fp", +1),
    "npv": _rate("tn", "fn", +1, has_gaps=True),
    "flag_rate": _rate("tp fp", "fn tn", 0),
    "f1": ConfusionMetric(lambda tp, fp, fn, tn: fbeta(tp, fp, fn, 1), +1),
    "balanced_accuracy": ConfusionMetric(_balanced_accuracy, +1),
    "youden": ConfusionMetric(_youden, +1, low=-1.0),
    "mcc": ConfusionMetric(_mcc, +1, low=-1.0, has_gaps=True),
    "kappa": ConfusionMetric(_kappa, +1, low=-1.0, has_gaps=True),
    "jaccard": _rate("tp", "fp fn", +1),
    "majority_accuracy": ConfusionMetric(_majority_accuracy, 0),
}

# Other fields' words, which are taken wherever a metric is named.
SYNONYMS = {
    "tpr": "recall",
    "sensitivity": "recall",
    "tnr": "specificity",
    "ppv": "precision",
    "dice": "f1",
    "iou": "jaccard",
    "auroc": "roc_auc",
    "auprc": "average_precision",
}

_CELLS = {
    "tp": ConfusionMetric(lambda tp, fp, fn, tn: tp, +1),
    "fp": ConfusionMetric(lambda tp, fp, fn, tn: fp, -1),
    "fn": ConfusionMetric(lambda tp, fp, fn, tn: fn, -1),
    "tn": ConfusionMetric(lambda tp, fp, fn, tn: tn, +1),
}
# Every name that a rule can use: formulas of the four counts, and then of the four amounts.
COUNT_MEASURES = {
    **CONFUSION_METRICS,
    **_CELLS,
    "flagged": ConfusionMetric(lambda tp, fp, fn, tn: tp + fp, -1),
}
AMOUNT_RATES = {f"amount_{name}": CONFUSION_METRICS[name] for name in ("recall", "precision")}
AMOUNT_MEASURES = {**dict(zip(AMOUNTS, _CELLS.values(), strict=True)), **AMOUNT_RATES}
MEASURES = COUNT_MEASURES | AMOUNT_MEASURES


def net_benefit(threshold: Floats, tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """Of Vickers and Elkin (2006); NaN unless the threshold is a probability below 1."""
    with np.errstate(all="ignore"):
        total, risk = (tp + fn) + (fp + tn), threshold.astype(np.float64)
        benefit = tp / total - fp / total * (risk / (1 - risk))
    return np.where((risk >= 0) & (risk < 1), benefit, np.nan)


def confusion_metric(name: str, tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return CONFUSION_METRICS[name].formula(tp, fp, fn, tn)
