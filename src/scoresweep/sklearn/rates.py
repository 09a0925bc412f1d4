"""Precision, recall, F-scores and their kin, with scikit-learn's rules for averages and for 0/0."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial
from scoresweep.errors import InputError, warn
from scoresweep.kernels.choosing import fbeta
from scoresweep.multiclass.counts import class_rate
from scoresweep.sklearn import parameters, targets
from scoresweep.sklearn.counts import (
    Indicators,
    Predictions,
    read_classes,
    read_labels,
    read_pair,
    warn_of_one_label,
)
from scoresweep.sklearn.describing import with_parameters

EVERY_RATE = "precision", "recall", "f-score"
_LACKS = {"precision": "predicted", "recall": "true", "f-score": "true or predicted"}


@dataclass(frozen=True)
class RateOptions:
    average: str | None
    zero_division: Any
    warn_for: Collection[str] = EVERY_RATE
    beta: float = 1.0

    def __post_init__(self) -> None:
        averages = "micro", "macro", "samples", "weighted", "binary", None
        parameters.check_option("average", self.average, averages)
        zero, beta, warn_for = self.zero_division, self.beta, self.warn_for
        valid = isinstance(zero, numbers.Real | str) and (zero in ("warn", 0, 1) or zero != zero)
        parameters.require(valid, "zero_division", zero, "'warn', 0, 1 or NaN")
        parameters.require(isinstance(beta, numbers.Real) and beta >= 0, "beta", beta, "at least 0")
        valid = isinstance(warn_for, list | tuple | set)
        parameters.require(valid, "warn_for", warn_for, "a list, a tuple or a set")

    def rates(self, counts: Partial, sample_weights: Array | None = None) -> list[Any]:
        """Precision, recall and F-score: arrays, or floats if there is an average."""
        if self.average == "micro":
            counts = {name: values.sum(keepdims=True) for name, values in counts.items()}
        precision, recall = (self._filled(n, class_rate(n, counts)) for n in EVERY_RATE[:2])
        if self.beta in (0, math.inf):
            f_score = recall if self.beta else precision
        else:
            with np.errstate(invalid="ignore"):
                f_score = fbeta(counts["tp"], counts["fp"], counts["fn"], float(self.beta))
            f_score = self._filled("f-score", f_score)
        if self.average is None:
            return [precision, recall, f_score]
        shares = counts["tp"] + counts["fn"] if self.average == "weighted" else sample_weights
        return [_mean(values, shares) for values in (precision, recall, f_score)]

    def _filled(self, name: str, rates: Array) -> Array:
        undefined = np.isnan(rates)
        if not undefined.any():
            return rates
        warns = self.zero_division == "warn"
        if warns and name in self.warn_for:
            each, other = ("samples", "labels")[:: 1 if self.average == "samples" else -1]
            where = "due to" if len(rates) == 1 else f"in {each} with"
            parameters.warn_undefined(
                f"{name.capitalize()} is ill-defined and being set to 0.0 {where} no "
                f"{_LACKS[name]} {other}. Pass zero_division to choose the value."
            )
        rates[undefined] = 0 if warns else self.zero_division
        return rates


def _mean(rates: Array, shares: Array | None) -> float:
    """Of those that are not NaN; a plain mean if none of them has a share."""
    defined = ~np.isnan(rates)
    rates = rates[defined]
    if shares is not None and (shares := shares[defined]).any():
        return float((rates * shares).sum() / shares.sum())
    return float(rates.sum() / len(rates)) if len(rates) else math.nan


def support_of(pair: Predictions | Indicators, counts: Partial) -> Array:
    support: Array = counts["tp"] + counts["fn"]
    # scikit-learn's counts are also floats when no prediction at all is right.
    if pair.weighted or (isinstance(pair, Predictions) and not pair.right_and_wrong()[0]):
        return support
    return support.astype(np.int64)


def _scores(
    y_true: Any, y_pred: Any, labels: Any, pos_label: Any, sample_weight: Any, options: RateOptions
) -> tuple[Any, Any, Any, Array | None]:
    parameters.check_arrays(labels=labels, optional=True)
    parameters.check_pos_label(pos_label)
    pair, average = read_pair(y_true, y_pred, sample_weight), options.average
    if average == "binary":
        if isinstance(pair, Indicators) or len(pair.classes) > 2:
            kind = "multiclass" if isinstance(pair, Predictions) else "multilabel-indicator"
            raise InputError(f"Target is {kind} but average='binary'. Choose another average.")
        if len(pair.classes) == 2 and pos_label not in pair.classes.tolist():
            raise targets.not_a_label(pos_label, pair.classes)
        labels = np.array([pos_label])
    else:
        if pos_label not in (None, 1):
            warn(
                f"Note that pos_label (set to {pos_label!r}) is ignored unless average='binary'. "
                "Pass labels=[pos_label] to score that class alone.",
                UserWarning,
            )
        labels = read_labels(labels, pair.classes)
    if average != "samples":
        precision, recall, f_score = options.rates(counts := pair.by_label(labels))
        return precision, recall, f_score, None if average else support_of(pair, counts)
    if isinstance(pair, Predictions):
        raise InputError("average='samples' is for multilabel targets. Choose another average.")
    precision, recall, f_score = options.rates(pair.by_sample(labels), pair.weights)
    return precision, recall, f_score, None


@with_parameters(warn_for="The metrics to warn about when they are 0/0.")
def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = EVERY_RATE,
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-beta and the number of true rows (support) of each class.

    Returns
    -------
    precision, recall, fbeta, support : numpy.ndarray
        With an `average`, three floats and None.

    Examples
    --------
    >>> precision_recall_fscore_support([0, 1, 1, 0], [0, 1, 0, 1], average="macro")
    (0.5, 0.5, 0.5, None)
    """
    options = RateOptions(average, zero_division, warn_for, beta)
    return _scores(y_true, y_pred, labels, pos_label, sample_weight, options)


@with_parameters()
def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Precision (PPV): the share of predicted positives that are right, tp / (tp + fp).

    Returns
    -------
    float or numpy.ndarray
        An array with a value for each class if `average` is None.

    Examples
    --------
    >>> precision_score([0, 1, 0], [0, 1, 1])
    0.5
    """
    options = RateOptions(average, zero_division, ("precision",))
    return _scores(y_true, y_pred, labels, pos_label, sample_weight, options)[0]


@with_parameters()
def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Recall (sensitivity, TPR): the share of positives that are found, tp / (tp + fn).

    Returns
    -------
    float or numpy.ndarray
        An array with a value for each class if `average` is None.

    Examples
    --------
    >>> recall_score([0, 1, 1], [0, 1, 0])
    0.5
    """
    options = RateOptions(average, zero_division, ("recall",))
    return _scores(y_true, y_pred, labels, pos_label, sample_weight, options)[1]


@with_parameters()
def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """F1, or the Dice coefficient: the harmonic mean of precision and recall.

    Returns
    -------
    float or numpy.ndarray
        An array with a value for each class if `average` is None.

    Examples
    --------
    >>> f1_score([0, 1, 1], [1, 1, 0])
    0.5
    """
    options = RateOptions(average, zero_division, ("f-score",))
    return _scores(y_true, y_pred, labels, pos_label, sample_weight, options)[2]


@with_parameters()
def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """The F-score in which recall counts `beta` times as much as precision.

    Returns
    -------
    float or numpy.ndarray
        An array with a value for each class if `average` is None.

    Examples
    --------
    >>> fbeta_score([1, 1], [1, 0], beta=3)
    0.5263157894736842
    """
    options = RateOptions(average, zero_division, ("f-score",), beta)
    return _scores(y_true, y_pred, labels, pos_label, sample_weight, options)[2]


def _class_counts(y_true: Any, y_pred: Any, sample_weight: Any) -> Partial:
    pair = read_classes(y_true, y_pred, sample_weight)
    warn_of_one_label(pair.classes)
    return pair.by_label(None)


@with_parameters(y_true="The true labels.", adjusted="Rescale it so that guessing scores 0.")
def balanced_accuracy_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, adjusted: bool = False
) -> float:
    """The mean recall of the true classes.

    Returns
    -------
    float

    Examples
    --------
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    parameters.check_flag("adjusted", adjusted)
    recalls = class_rate("recall", _class_counts(y_true, y_pred, sample_weight))
    if np.isnan(recalls).any():
        warn("y_pred contains classes not in y_true", UserWarning)
        recalls = recalls[~np.isnan(recalls)]
    chance = 1 / len(recalls) if adjusted else 0
    return float((recalls.mean() - chance) / (1 - chance))


@with_parameters(y_true="The true labels.")
def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Matthews' correlation coefficient (MCC) of true and predicted classes.

    Returns
    -------
    float
        From -1 to 1. It is 0 if either side has only one class.

    Examples
    --------
    >>> matthews_corrcoef([0, 1, 1, 0], [1, 1, 1, 1])
    0.0
    """
    counts = _class_counts(y_true, y_pred, sample_weight)
    # Scaling by a power of two is exact, and keeps the products of huge or tiny weights in range.
    _, power = np.frexp((counts["tp"] + counts["fn"]).sum())
    tp, fp, fn = (np.ldexp(counts[name], -power) for name in ("tp", "fp", "fn"))
    true, predicted = tp + fn, tp + fp
    not_true, not_predicted = _sums_of_others(true), _sums_of_others(predicted)
    spread = math.sqrt(true @ not_true) * math.sqrt(predicted @ not_predicted)
    return float(np.clip((tp @ not_true - fp @ true) / spread, -1, 1)) if spread else 0.0


def _sums_of_others(values: Array) -> Array:
    """Without subtracting from the total, which would lose a rare class."""
    padded = np.pad(values, 1)
    sums: Array = padded.cumsum()[:-2] + padded[::-1].cumsum()[-3::-1]
    return sums
