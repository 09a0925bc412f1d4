"""Every metric of a confusion matrix. Add one here and rules, tables and expressions have it.

Counts are float arrays or NumPy floats; 0/0 gives NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from scoresweep.aliases import Floats

Formula: TypeAlias = Callable[[Floats, Floats, Floats, Floats], Floats]
COUNTS = "tp", "fp", "fn", "tn"


@dataclass(frozen=True)
class ConfusionMetric:
    formula: Formula
    # +1 if it rises with tp and falls with fp, -1 if the reverse, 0 if neither.
    direction: int
    low: float = 0.0
    # Undefined at some thresholds even when both classes are present.
    has_gaps: bool = False
    # For a plain rate: the counts in its numerator, and in the rest of its denominator.
    parts: tuple[tuple[str, ...], tuple[str, ...]] | None = None


def fbeta(tp: Floats, fp: Floats, fn: Floats, beta: float) -> Floats:
    if beta == 1:
        found = tp + tp
        return found / (found + (fn + fp))
    found = (1 + beta * beta) * tp
    return found / (found + (beta * beta * fn + fp))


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


def _mcc(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    # An exact scaling by a power of two keeps the products within the range of a float.
    scale = np.ldexp(1.0, -np.frexp(tp + fp + fn + tn)[1])
    tp, fp, fn, tn = tp * scale, fp * scale, fn * scale, tn * scale
    spread = np.sqrt(((tp + fp) * (tp + fn)) * ((tn + fp) * (tn + fn)))
    return (tp * tn - fp * fn) / spread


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
    "majority_accuracy": ConfusionMetric(_majority_accuracy, 0),
}


def confusion_metric(name: str, tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return CONFUSION_METRICS[name].formula(tp, fp, fn, tn)
