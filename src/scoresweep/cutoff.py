"""A threshold with its confusion counts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Never, overload

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.errors import warn
from scoresweep.inputs.score_type import Direction
from scoresweep.kernels.choosing import fbeta
from scoresweep.metrics.formulas import (
    AMOUNT_RATES,
    AMOUNTS,
    COUNTS,
    SQUARES,
    SYNONYMS,
    confusion_metric,
)
from scoresweep.printing import Printed, in_full, rounded
from scoresweep.rules.optimal import check_beta
from scoresweep.uncertainty.intervals import Confidence, Interval, WeightsAre
from scoresweep.uncertainty.rates import rate_interval

PRINTED_METRICS = "precision", "recall", "f1", "fpr", "accuracy", "majority_accuracy"


class _Metric:
    """A read-only attribute that computes the confusion metric of the same name."""

    def __init__(self, description: str) -> None:
        self.__doc__ = description

    def __set__(self, cutoff: Cutoff, value: Never) -> None:
        """Without this, `help` would list the attribute among the methods."""
        raise AttributeError(f"{self._name} is read-only")

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, cutoff: None, owner: type) -> _Metric: ...
    @overload
    def __get__(self, cutoff: Cutoff, owner: type) -> float: ...
    def __get__(self, cutoff: Cutoff | None, owner: type) -> _Metric | float:
        if cutoff is None:
            return self
        if self._name not in AMOUNT_RATES:
            return cutoff._checked(self._name, confusion_metric(self._name, *cutoff._counts()))
        with np.errstate(all="ignore"):
            rate = AMOUNT_RATES[self._name].formula(*cutoff._counts(AMOUNTS))
        return cutoff._checked(self._name, rate, AMOUNTS)


@dataclass(frozen=True, repr=False)
class Cutoff(Printed):
    """A threshold with its confusion counts and rates, from `best_cutoff` or `confusion`.

    Rows with `score >= threshold` are flagged. To ship it, pass it to `Policy`. Sensitivity is
    `recall`, PPV is `precision` and Dice is `f1`. A rate that is 0/0 at this threshold is NaN, with
    a warning when it is read.

    Attributes
    ----------
    threshold : float or int
        Copy it in full: a rounded threshold flags other rows.
    tp, fp, fn, tn : int or float
        The true positives, false positives (false alarms), false negatives (misses) and true
        negatives. With weights they are sums of weights.
    value : float
        What the rule optimised, such as the cost. It is NaN if the threshold was given.
    squares : tuple or None
        With weights, the sum of their squares in each of the four counts, which intervals need.
    direction : {"higher", "lower"}
        With "lower", the rows with `score <= threshold` are the flagged ones.
    tp_amount, fp_amount, fn_amount, tn_amount : float or None
        The sum of `amount` in each of the four counts, if the rows had one.

    Examples
    --------
    >>> from scoresweep import best_fbeta
    >>> best = best_fbeta([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8])
    >>> best.threshold, best.flagged, best.recall, best.specificity
    (0.4, 3, 1.0, 0.5)
    """

    threshold: Number
    tp: Number
    fp: Number
    fn: Number
    tn: Number
    value: float = field(default=math.nan, compare=False)
    squares: tuple[float, ...] | None = field(default=None, compare=False)
    _: KW_ONLY
    direction: Direction = "higher"
    tp_amount: float | None = None
    fp_amount: float | None = None
    fn_amount: float | None = None
    tn_amount: float | None = None

    accuracy = _Metric("The share of all rows that are classed right, (tp + tn) / rows.")
    precision = _Metric("The share of flagged rows that are positive (PPV), tp / (tp + fp).")
    recall = _Metric("The share of positives that are flagged (sensitivity, TPR), tp / (tp + fn).")
    fpr = _Metric("The false positive rate is the share of negatives that are flagged.")
    fnr = _Metric("The false negative rate is the share of positives that are missed.")
    specificity = _Metric("The share of negatives that are not flagged (TNR), tn / (tn + fp).")
    npv = _Metric("The share of unflagged rows that are negative (negative predictive value).")
    flag_rate = _Metric("The share of all rows that are flagged, or the alert rate.")
    f1 = _Metric("F1, or the Dice coefficient, is the harmonic mean of precision and recall.")
    balanced_accuracy = _Metric("The mean of sensitivity and specificity.")
    youden = _Metric("Youden's J, or informedness, is sensitivity + specificity - 1.")
    mcc = _Metric("Matthews' correlation coefficient, from -1 to 1.")
    kappa = _Metric("Cohen's kappa is how far flags and labels agree beyond chance, from -1 to 1.")
    jaccard = _Metric(
        "The Jaccard index, or intersection over union (IoU), is tp / (tp + fp + fn)."
    )
    majority_accuracy = _Metric("The accuracy of always guessing the commoner class.")
    amount_recall = _Metric("The share of the positives' total amount that is flagged.")
    amount_precision = _Metric("The share of the flagged amount that belongs to positives.")

    @property
    def flagged(self) -> Number:
        """The number of rows that are flagged, or their weight (tp + fp)."""
        return self.tp + self.fp

    def __repr__(self) -> str:
        names = ["threshold", *COUNTS, "value", *["direction"] * (self.direction != "higher")]
        names += [name for name in AMOUNTS if getattr(self, name) is not None]
        return f"Cutoff({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def fbeta(self, beta: float) -> float:
        """The F-beta score at this threshold.

        Parameters
        ----------
        beta : float
            How many times more recall matters than precision.

        Returns
        -------
        float

        Examples
        --------
        >>> Cutoff(0.5, tp=5, fp=5, fn=0, tn=90).fbeta(3)
        0.9090909090909091
        """
        check_beta(beta)
        tp, fp, fn, _ = self._counts()
        with np.errstate(all="ignore"):
            return self._checked("F-beta", fbeta(tp, fp, fn, float(beta)))

    def interval(
        self, metric: str, *, level: float = 0.95, weights_are: WeightsAre = "sampling"
    ) -> Interval:
        """The confidence interval of a rate at this threshold.

        If a rule chose the threshold, the interval allows for how that flatters the rate. For the
        rate at the threshold that is best for the whole population, use `evaluate(ci=)`.

        Parameters
        ----------
        metric : str
            A rate such as "precision", "recall" (or "sensitivity"), "specificity" or "fpr".
        level : float, default 0.95
            The confidence level.
        weights_are : {"sampling", "counts"}, default "sampling"
            With "counts", a row of weight 3 is three observations. With "sampling", it is one.

        Returns
        -------
        Interval

        Examples
        --------
        >>> recall = Cutoff(0.5, tp=80, fp=40, fn=20, tn=860).interval("sensitivity")
        >>> recall.estimate, round(recall.low, 2), round(recall.high, 2)
        (0.8, 0.71, 0.87)
        """
        metric = SYNONYMS.get(metric, metric) if isinstance(metric, str) else metric
        cells = {name: np.array([getattr(self, name)], np.float64) for name in COUNTS}
        cells.update(zip(SQUARES, np.reshape(self.squares or (), (-1, 1)), strict=False))
        chosen = not math.isnan(self.value)
        found = rate_interval(metric, cells, Confidence(level, weights_are), chosen)
        return Interval(
            getattr(self, metric), *(found[n].item() for n in ("low", "high", "std_error"))
        )

    def _table(self) -> list[list[str]]:
        shown = {name: getattr(self, name) for name in COUNTS}
        shown |= {name: confusion_metric(name, *self._counts()) for name in PRINTED_METRICS}
        if self.value == self.value:
            shown["value"] = self.value
        if self.tp_amount is not None:
            shown |= {name: getattr(self, name) for name in AMOUNTS}
        rows = [[name, rounded(value)] for name, value in shown.items()]
        if self.direction != "higher":
            rows.insert(0, ["direction", self.direction])
        return [["Cutoff", ""], ["threshold", in_full(self.threshold)], *rows]

    def _counts(self, cells: tuple[str, ...] = COUNTS) -> list[Any]:
        return [np.float64(getattr(self, name)) for name in cells]

    def _checked(self, name: str, value: Array, cells: tuple[str, ...] = COUNTS) -> float:
        if value != value and self.tp == self.tp:  # an undefined cutoff has warned already
            counts = ", ".join(f"{name}={getattr(self, name)}" for name in cells)
            warn(f"{name} is undefined (0/0) with {counts}, so it is NaN.")
        return float(value)


def cutoff_of(columns: Mapping[str, Array], direction: Direction, whole_counts: bool) -> Cutoff:
    """From the columns that a rule chose for a single group."""
    found = {name: values.item(0) for name, values in columns.items()}
    tp, fp, fn, tn = (int(found[name]) if whole_counts else found[name] for name in COUNTS)
    squares = tuple(found[name] for name in SQUARES if name in found) or None
    amounts = {name: found[name] for name in AMOUNTS if name in found}
    threshold, value = found["threshold"], found["value"]
    return Cutoff(threshold, tp, fp, fn, tn, value, squares, direction=direction, **amounts)
