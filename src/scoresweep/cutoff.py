"""A threshold with its confusion counts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, overload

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
    confusion_metric,
)
from scoresweep.printing import Printed, in_full, rounded
from scoresweep.rules.optimal import check_beta
from scoresweep.uncertainty.intervals import Confidence, Interval, WeightsAre
from scoresweep.uncertainty.rates import rate_interval

PRINTED_METRICS = "precision", "recall", "f1", "fpr", "accuracy", "majority_accuracy"


class _Metric:
    """The confusion metric of the attribute's own name."""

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
    """The counts when rows with `score >= threshold` are flagged; integers unless weighted.

    `value` is what the rule optimised, and NaN where the threshold was given. A metric that is
    0/0 at this threshold is NaN, with a warning when it is read. With `direction` "lower", the rows
    flagged are those with `score <= threshold`. The amounts are None unless the rows had one.
    """

    threshold: Number
    tp: Number
    fp: Number
    fn: Number
    tn: Number
    value: float = field(default=math.nan, compare=False)
    # The sums of squared weights behind tp, fp, fn and tn; None without weights.
    squares: tuple[float, ...] | None = field(default=None, compare=False)
    _: KW_ONLY
    direction: Direction = "higher"
    tp_amount: float | None = None
    fp_amount: float | None = None
    fn_amount: float | None = None
    tn_amount: float | None = None

    accuracy = _Metric()
    precision = _Metric()
    recall = _Metric()
    fpr = _Metric()
    fnr = _Metric()
    specificity = _Metric()
    npv = _Metric()
    flag_rate = _Metric()
    f1 = _Metric()
    balanced_accuracy = _Metric()
    youden = _Metric()
    mcc = _Metric()
    kappa = _Metric()
    jaccard = _Metric()
    majority_accuracy = _Metric()
    amount_recall = _Metric()
    amount_precision = _Metric()

    @property
    def flagged(self) -> Number:
        """tp + fp."""
        return self.tp + self.fp

    def __repr__(self) -> str:
        names = ["threshold", *COUNTS, "value", *["direction"] * (self.direction != "higher")]
        names += [name for name in AMOUNTS if getattr(self, name) is not None]
        return f"Cutoff({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def fbeta(self, beta: float) -> float:
        """F-beta, in which recall counts `beta` times as much as precision."""
        check_beta(beta)
        tp, fp, fn, _ = self._counts()
        with np.errstate(all="ignore"):
            return self._checked("F-beta", fbeta(tp, fp, fn, float(beta)))

    def interval(
        self, metric: str, *, level: float = 0.95, weights_are: WeightsAre = "sampling"
    ) -> Interval:
        """The interval of a rate, such as "precision", at this threshold.

        It takes the threshold as given: for one chosen on the same rows, see `cross_fit_cutoff`.
        """
        cells = {name: np.array([getattr(self, name)], np.float64) for name in COUNTS}
        cells.update(zip(SQUARES, np.reshape(self.squares or (), (-1, 1)), strict=False))
        found = rate_interval(metric, cells, Confidence(level, weights_are))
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
