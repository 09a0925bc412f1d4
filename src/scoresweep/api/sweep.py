"""One sort, many questions."""

from __future__ import annotations

import os
from typing import Any, Unpack, cast

from scoresweep import catalogue
from scoresweep.aliases import Data, Number, pl
from scoresweep.cutoff import Cutoff
from scoresweep.engine.adding import RunsSum
from scoresweep.engine.runs import Runs
from scoresweep.inputs.options import check_count, check_number
from scoresweep.inputs.score_type import Direction
from scoresweep.inputs.seen_labels import SeenLabels
from scoresweep.metrics import saving
from scoresweep.metrics.formulas import COUNTS
from scoresweep.metrics.metric import Metric
from scoresweep.metrics.points import Points, pr_points, roc_points
from scoresweep.query import resampled
from scoresweep.query.asking import on_runs, pooled
from scoresweep.query.curves import Curve
from scoresweep.query.options import AmountOptions, with_options
from scoresweep.query.plan import RowOptions
from scoresweep.query.question import Question
from scoresweep.query.scalars import AucInterval, Choice, Measure
from scoresweep.rules import Fixed, MaxFBeta, Rule, as_rule
from scoresweep.uncertainty.bootstrap import metric_interval
from scoresweep.uncertainty.intervals import Confidence, Interval, Method, WeightsAre
from scoresweep.uncertainty.resampling import Draws


class Sweep:
    """Scores in order with their classes. Make one with `sweep` or `Sweep.load`; it never changes.

    Each method gives what the function of the same name gives on the rows. `a + b` is the sweep of
    both sets of rows, `sum(sweeps)` works too, and `Sweep()` is the sweep of no rows. Labels that
    one call would refuse together, such as 0 and -1, are refused when their sweeps are added.

    Examples
    --------
    >>> total = sweep([0, 1], [0.1, 0.35]) + sweep([0, 1], [0.4, 0.8])
    >>> total.rows, total.roc_auc()
    (4, 0.75)
    """

    __slots__ = "__weakref__", "_kept", "_sum"

    def __init__(self, _sum: RunsSum | None = None) -> None:
        if not isinstance(_sum, RunsSum | None):
            raise TypeError(
                "Sweep() is the empty sweep. For that of some rows, call sweep(y, score)."
            )
        self._sum = _sum or RunsSum(RowOptions().reader().binary([], []))
        self._kept: dict[Any, Any] = {}

    @property
    def _runs(self) -> Runs:
        return self._sum.united()

    def _ask(self, question: Question) -> Any:
        return on_runs(question, self._runs, self._kept)

    def _measure(self, name: str, **options: Any) -> float:
        return float(self._ask(Measure(catalogue.lookup("binary", name, **options))))

    def __add__(self, other: Sweep) -> Sweep:
        return Sweep(self._sum + other._sum) if isinstance(other, Sweep) else NotImplemented

    def __radd__(self, other: int) -> Sweep:
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        kind = self._sum.score_type.value
        lower = ", direction lower" * (self.direction == "lower")
        return f"<Sweep of {self.rows:,} rows, {self.positives:,} positive, {kind} scores{lower}>"

    @property
    def direction(self) -> Direction:
        """Which end of the scores is positive."""
        return self._sum.score_type.direction

    @property
    def positives(self) -> Number:
        """The positive rows, or their weight."""
        return self._sum.mass(1)

    @property
    def negatives(self) -> Number:
        """The negative rows, or their weight."""
        return self._sum.mass(0)

    @property
    def rows(self) -> Number:
        """All the rows, or their weight."""
        return self.positives + self.negatives

    def roc_auc(self, *, max_fpr: float | None = None) -> float:
        return self._measure("roc_auc", max_fpr=max_fpr)

    def average_precision(self) -> float:
        return self._measure("average_precision")

    def pr_auc(self) -> float:
        return self._measure("pr_auc")

    def ks(self) -> float:
        return self._measure("ks")

    def gini(self) -> float:
        return self._measure("gini")

    def equal_error_rate(self) -> float:
        return self._measure("equal_error_rate")

    def roc_curve(self, *, max_points: int | None = None) -> pl.DataFrame:
        return cast("pl.DataFrame", self._ask(Curve(roc_points(max_points))))

    def pr_curve(self, *, max_points: int | None = None) -> pl.DataFrame:
        return cast("pl.DataFrame", self._ask(Curve(pr_points(max_points))))

    def counts(self, *, max_points: int | None = None) -> pl.DataFrame:
        """`threshold, tp, fp, fn, tn` at each distinct score, from the strictest threshold on."""
        return cast("pl.DataFrame", self._ask(Curve(Points(COUNTS, max_points))))

    def at(self, threshold: float) -> Cutoff:
        """The counts when the rows that reach `threshold` are flagged."""
        return self.best_cutoff(Fixed(check_number("threshold", threshold)))

    def best_fbeta(self, *, beta: float = 1.0) -> Cutoff:
        return self.best_cutoff(MaxFBeta(beta))

    def best_cutoff(self, rule: Rule | Cutoff | float) -> Cutoff:
        rule = as_rule(rule)
        rule.check(self.direction, self._runs.has_amounts)
        return cast(Cutoff, self._ask(Choice(rule)))

    def roc_auc_ci(
        self,
        *,
        level: float = 0.95,
        method: Method = "adjusted",
        weights_are: WeightsAre = "sampling",
    ) -> Interval:
        return cast(Interval, self._ask(AucInterval(Confidence(level, weights_are, method))))

    def bootstrap(
        self,
        metric: str | Metric,
        *,
        threshold: float | None = None,
        resamples: int = 1000,
        seed: int | None = None,
        level: float = 0.95,
        weights_are: WeightsAre = "sampling",
    ) -> Interval:
        draws, confidence = Draws.resamples(resamples, seed), Confidence(level, weights_are)
        asked = resampled.resampled_metric(metric, threshold, None)
        return metric_interval(self._runs, asked, draws, confidence)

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
        rule = as_rule(rule)
        return resampled.cutoff_intervals(
            self._runs, self.best_cutoff(rule), rule, draws, confidence
        )

    def cross_fit_cutoff(
        self,
        rule: Rule | float,
        *,
        folds: int = 5,
        repeats: int = 10,
        seed: int | None = None,
        weights_are: WeightsAre = "sampling",
    ) -> resampled.CrossFit:
        folds, confidence = check_count("folds", folds, 2, 100), Confidence(weights_are=weights_are)
        draws, rule = Draws(check_count("repeats", repeats, 1, 10_000), seed), as_rule(rule)
        return resampled.cross_fit(
            self._runs, self.best_cutoff(rule), rule, folds, draws, confidence
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one Parquet file. An existing file is replaced only when the new one is whole."""
        saving.save(self._runs, self._sum.labels, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Sweep:
        """Read a file that `save` wrote."""
        return cls(RunsSum(*saving.load(path)))


@with_options
def sweep(y: Data, score: Data, **options: Unpack[AmountOptions]) -> Sweep:
    """Sort the scores once, to ask many questions of them.

    Parameters
    ----------
    y : array-like
        The true label of each row.
    score : array-like
        The model's score for each row.

    Returns
    -------
    Sweep
        It has a method for each metric, curve and cutoff, and can be saved or added to another.

    Examples
    --------
    >>> ordered = sweep([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> ordered.roc_auc(), ordered.best_fbeta().threshold
    (0.75, 0.35)
    """
    given, y, score = pooled(RowOptions(**options), y, score)
    reader = given.reader()
    rows = reader.binary(y, score)
    return Sweep(RunsSum.of(rows, SeenLabels.of(rows, reader.audit)))
