"""One sort, many questions."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from scoresweep.aliases import Data, Missing, Number, pl
from scoresweep.catalogue import METRICS, roc_auc_up_to
from scoresweep.cutoff import Cutoff
from scoresweep.engine.ordering import order_rows
from scoresweep.engine.runs import Runs, unite
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_number
from scoresweep.inputs.reader import Reader
from scoresweep.metrics import saving
from scoresweep.metrics.formulas import COUNTS
from scoresweep.metrics.points import Points, pr_points, roc_points
from scoresweep.query.subject import RunSubject
from scoresweep.rules import Fixed, MaxFBeta, Rule, as_rule
from scoresweep.uncertainty import resampled
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import Confidence, Interval, WeightsAre
from scoresweep.uncertainty.resampling import Draws

_MAX_EXACT_ROWS = 2**53


class Sweep:
    """Scores in order with their classes. Make one with `sweep` or `Sweep.load`; it never changes.

    Each method gives what the function of the same name gives on the rows. `a + b` is the sweep of
    both sets of rows, and `sum(sweeps)` works too.
    """

    def __init__(self, *parts: Runs) -> None:
        self._parts = parts
        self._united: RunSubject | None = None

    @property
    def _subject(self) -> RunSubject:
        if self._united is None:
            parts = self._parts
            if len(parts) > 1:
                parts = (unite(parts, [np.zeros(1, np.int64)] * len(parts), 1).without_ties(),)
                if not parts[0].weighted and parts[0].mass.sum() >= _MAX_EXACT_ROWS:
                    raise InputError("A sweep counts up to 2**53 rows exactly. Merge fewer.")
            self._parts, self._united = parts, RunSubject(parts[0])
        return self._united

    def __add__(self, other: Sweep) -> Sweep:
        if not isinstance(other, Sweep):
            return NotImplemented
        for one, rest in ((self, other), (other, self)):
            if not len(one._parts[0].keys):  # with no scores, it has no say in their type
                return rest
        total = Sweep(*self._parts, *other._parts)
        sizes = [len(part.keys) + 64 for part in total._parts]
        # Sorting only when the size has doubled keeps a long chain of additions at n log n. Mixed
        # types are merged at once, so that an error comes from the addition that caused it.
        if sum(sizes) >= 2 * max(sizes) or self._parts[0].score_type != other._parts[0].score_type:
            total._subject  # noqa: B018
        return total

    def __radd__(self, other: int) -> Sweep:
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        kind = self._subject.score_type.value
        return f"<Sweep of {self.rows:,} rows, {self.positives:,} positive, {kind} scores>"

    @property
    def positives(self) -> Number:
        """The positive rows, or their weight."""
        return self.at(-np.inf).tp

    @property
    def negatives(self) -> Number:
        """The negative rows, or their weight."""
        return self.at(-np.inf).fp

    @property
    def rows(self) -> Number:
        """All the rows, or their weight."""
        return self.positives + self.negatives

    def roc_auc(self, *, max_fpr: float | None = None) -> float:
        return self._subject.value(roc_auc_up_to(max_fpr))

    def average_precision(self) -> float:
        return self._subject.value(METRICS["average_precision"])

    def pr_auc(self) -> float:
        return self._subject.value(METRICS["pr_auc"])

    def ks(self) -> float:
        return self._subject.value(METRICS["ks"])

    def gini(self) -> float:
        return self._subject.value(METRICS["gini"])

    def roc_curve(self, *, max_points: int | None = None) -> pl.DataFrame:
        return self._subject.curve(roc_points(max_points))

    def pr_curve(self, *, max_points: int | None = None) -> pl.DataFrame:
        return self._subject.curve(pr_points(max_points))

    def counts(self, *, max_points: int | None = None) -> pl.DataFrame:
        """`threshold, tp, fp, fn, tn` at each distinct score, from the highest down."""
        return self._subject.curve(Points(COUNTS, max_points))

    def at(self, threshold: float) -> Cutoff:
        """The counts when rows with `score >= threshold` are flagged."""
        return self._subject.cutoff(Fixed(check_number("threshold", threshold)))

    def best_fbeta(self, *, beta: float = 1.0) -> Cutoff:
        return self._subject.cutoff(MaxFBeta(beta))

    def best_cutoff(self, rule: Rule | float) -> Cutoff:
        return self._subject.cutoff(as_rule(rule))

    def roc_auc_ci(self, *, level: float = 0.95, weights_are: WeightsAre = "sampling") -> Interval:
        return self._subject.interval(DeLong(Confidence(level, weights_are)))

    def bootstrap(
        self,
        metric: str,
        *,
        resamples: int = 1000,
        seed: int | None = None,
        level: float = 0.95,
        weights_are: WeightsAre = "sampling",
    ) -> Interval:
        draws, confidence = Draws.resamples(resamples, seed), Confidence(level, weights_are)
        return resampled.metric_interval(self._subject, metric, draws, confidence)

    def bootstrap_cutoff(
        self,
        rule: Rule | float,
        *,
        resamples: int = 1000,
        seed: int | None = None,
        level: float = 0.95,
        weights_are: WeightsAre = "sampling",
    ) -> dict[str, Interval]:
        draws, confidence = Draws.resamples(resamples, seed), Confidence(level, weights_are)
        return resampled.cutoff_intervals(self._subject, as_rule(rule), draws, confidence)

    def cross_fit_cutoff(
        self,
        rule: Rule | float,
        *,
        folds: int = 5,
        repeats: int = 10,
        seed: int | None = None,
        weights_are: WeightsAre = "sampling",
    ) -> resampled.CrossFit:
        return resampled.cross_fit(self._subject, as_rule(rule), folds, repeats, seed, weights_are)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one Parquet file. An existing file is replaced only when the new one is whole."""
        saving.save(self._subject.runs, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Sweep:
        """Read a file that `save` wrote."""
        return cls(saving.load(path))


def sweep(
    y: Data,
    score: Data,
    *,
    weight: Data | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Sweep:
    """Sort the scores once, to ask many questions of them.

    >>> ordered = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> ordered.roc_auc(), ordered.best_fbeta().threshold
    (0.75, 0.35)
    """
    return Sweep(order_rows(Reader(weight, missing, pos_label).binary(y, score)))
