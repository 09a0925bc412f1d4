"""One sort, many questions."""

from __future__ import annotations

import os
from typing import Any, Unpack, cast

from scoresweep import catalogue
from scoresweep.aliases import Data, Number, pl
from scoresweep.cutoff import Cutoff
from scoresweep.engine.adding import RunsSum
from scoresweep.engine.runs import Runs
from scoresweep.inputs.options import check_count
from scoresweep.inputs.score_type import Direction
from scoresweep.inputs.seen_labels import SeenLabels
from scoresweep.metrics import saving
from scoresweep.metrics.formulas import COUNTS
from scoresweep.metrics.metric import Metric
from scoresweep.metrics.points import Points, pr_points, roc_points
from scoresweep.policy import Policy
from scoresweep.query import resampled
from scoresweep.query.asking import on_runs, pooled
from scoresweep.query.curves import Curve
from scoresweep.query.options import AmountOptions, with_options
from scoresweep.query.plan import RowOptions
from scoresweep.query.question import Question
from scoresweep.query.scalars import AucInterval, Choice, Measure
from scoresweep.rules import MaxFBeta, Rule, as_fixed, as_rule
from scoresweep.uncertainty.bootstrap import metric_interval
from scoresweep.uncertainty.intervals import Confidence, Interval, Method, WeightsAre
from scoresweep.uncertainty.resampling import Draws


class Sweep:
    """Scores that were sorted once, with their labels, to answer many questions.

    Make one with `sweep` or `Sweep.load`. It never changes.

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
        """Which scores mean positive, "higher" or "lower"."""
        return self._sum.score_type.direction

    @property
    def positives(self) -> Number:
        """The number of positive rows, or their total weight."""
        return self._sum.mass(1)

    @property
    def negatives(self) -> Number:
        """The number of negative rows, or their total weight."""
        return self._sum.mass(0)

    @property
    def rows(self) -> Number:
        """The number of rows, or their total weight."""
        return self.positives + self.negatives

    def roc_auc(self, *, max_fpr: float | None = None) -> float:
        """The area under the ROC curve (AUROC).

        Parameters
        ----------
        max_fpr : float, optional
            Gives the partial AUC up to this false positive rate, scaled so that chance is 0.5.

        Returns
        -------
        float

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).roc_auc()
        0.75
        """
        return self._measure("roc_auc", max_fpr=max_fpr)

    def average_precision(self) -> float:
        """The area under the precision-recall curve (AP, AUPRC), summed step by step.

        Returns
        -------
        float

        Examples
        --------
        >>> sweep([0, 1, 0, 1], [4, 3, 2, 1]).average_precision()
        0.5
        """
        return self._measure("average_precision")

    def pr_auc(self) -> float:
        """The trapezoid area under the precision-recall curve, as Spark's `areaUnderPR`.

        Returns
        -------
        float

        Examples
        --------
        >>> round(sweep([0, 0, 1, 1], [1, 3, 2, 4]).pr_auc(), 2)
        0.79
        """
        return self._measure("pr_auc")

    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the greatest gap between the TPR and the FPR.

        Returns
        -------
        float

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).ks()
        0.5
        """
        return self._measure("ks")

    def gini(self) -> float:
        """The Gini coefficient, or accuracy ratio: 2 AUC - 1.

        Returns
        -------
        float

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).gini()
        0.5
        """
        return self._measure("gini")

    def equal_error_rate(self) -> float:
        """The false positive rate where it equals the false negative rate (EER).

        Returns
        -------
        float

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).equal_error_rate()
        0.5
        """
        return self._measure("equal_error_rate")

    def roc_curve(self, *, max_points: int | None = None) -> pl.DataFrame:
        """The ROC curve: sensitivity (TPR) against 1 - specificity (FPR) at every threshold.

        Parameters
        ----------
        max_points : int, optional
            Keep at most this many of the points, chosen to preserve the curve's shape.

        Returns
        -------
        polars.DataFrame
            `threshold`, `fpr` and `tpr`, from the origin on. Take them by name: scikit-learn's
            tuple has another order.

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).roc_curve()["tpr"].to_list()
        [0.0, 0.5, 0.5, 1.0, 1.0]
        """
        return cast("pl.DataFrame", self._ask(Curve(roc_points(max_points))))

    def pr_curve(self, *, max_points: int | None = None) -> pl.DataFrame:
        """Precision (PPV) and recall (sensitivity) at every threshold.

        Parameters
        ----------
        max_points : int, optional
            Keep at most this many of the points, chosen to preserve the curve's shape.

        Returns
        -------
        polars.DataFrame
            `threshold`, `precision` and `recall`, from the strictest threshold on. Take them by
            name: scikit-learn's tuple has another order.

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).pr_curve().row(0)
        (4, 1.0, 0.5)
        """
        return cast("pl.DataFrame", self._ask(Curve(pr_points(max_points))))

    def counts(self, *, max_points: int | None = None) -> pl.DataFrame:
        """The confusion matrix at every threshold.

        Parameters
        ----------
        max_points : int, optional
            Keep at most this many of the points, chosen to preserve the curve's shape.

        Returns
        -------
        polars.DataFrame
            `threshold`, `tp`, `fp`, `fn` and `tn`, from the strictest threshold on.

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).counts().row(0)
        (4, 1, 0, 1, 2)
        """
        return cast("pl.DataFrame", self._ask(Curve(Points(COUNTS, max_points))))

    def at(self, threshold: float | Cutoff | Policy) -> Cutoff:
        """Count the true and false positives and negatives at one threshold.

        Parameters
        ----------
        threshold : float, Cutoff or Policy
            Rows with `score >= threshold` are flagged; with `direction="lower"`, those with `<=`.

        Returns
        -------
        Cutoff
            The threshold, with its counts and rates.

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).at(3).recall
        0.5
        """
        return self.best_cutoff(as_fixed(threshold))

    def best_fbeta(self, *, beta: float = 1.0) -> Cutoff:
        """Choose the threshold with the best F1, or F-beta.

        Parameters
        ----------
        beta : float, default 1
            How many times more recall matters than precision.

        Returns
        -------
        Cutoff
            The threshold, with its counts and rates.

        Examples
        --------
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).best_fbeta()
        Cutoff(threshold=2, tp=2, fp=1, fn=0, tn=1, value=0.8)
        """
        return self.best_cutoff(MaxFBeta(beta))

    def best_cutoff(self, rule: Rule | Cutoff | float) -> Cutoff:
        """Choose a threshold by a rule, or raise `NoCutoffError` if none satisfies it.

        Parameters
        ----------
        rule : Rule, Cutoff or float
            Such as `MinCost(fp=1, fn=20)`, or a threshold that you already have.

        Returns
        -------
        Cutoff
            The threshold, with its counts and rates.

        Examples
        --------
        >>> from scoresweep import Budget
        >>> sweep([0, 0, 1, 1], [1, 3, 2, 4]).best_cutoff(Budget(rows=2)).threshold
        3
        """
        rule = as_rule(rule)
        rule.check(self.direction, self._runs.has_amounts)
        return cast(Cutoff, self._ask(Choice(rule)))

    @with_options
    def roc_auc_ci(
        self,
        *,
        level: float = 0.95,
        method: Method = "adjusted",
        weights_are: WeightsAre = "sampling",
    ) -> Interval:
        """The ROC AUC with its standard error and confidence interval.

        Parameters
        ----------
        method : {"adjusted", "delong"}, default "adjusted"
            "delong" is the textbook interval, which is too narrow with few positives.

        Returns
        -------
        Interval

        Examples
        --------
        >>> round(sweep([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6]).roc_auc_ci().low, 1)
        0.2
        """
        return cast(Interval, self._ask(AucInterval(Confidence(level, weights_are, method))))

    @with_options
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
        """The bootstrap confidence interval of any binary metric.

        Parameters
        ----------
        metric : str or Metric
            A name such as "average_precision", or an `ss.metric` with options.
        threshold : float, optional
            For a metric at a threshold, such as "f1".

        Returns
        -------
        Interval

        Examples
        --------
        >>> found = sweep([0, 1] * 50, range(100)).bootstrap("roc_auc", seed=1)
        >>> found.low < found.estimate < found.high
        True
        """
        draws, confidence = Draws.resamples(resamples, seed), Confidence(level, weights_are)
        asked = resampled.resampled_metric(metric, threshold, None)
        return metric_interval(self._runs, asked, draws, confidence)

    @with_options
    def bootstrap_cutoff(
        self,
        rule: Rule | float,
        *,
        resamples: int = 1000,
        seed: int | None = None,
        level: float = 0.95,
        weights_are: WeightsAre = "sampling",
    ) -> dict[str, Interval]:
        """Intervals for the threshold that a rule chooses, and for the metrics at it.

        Parameters
        ----------
        rule : Rule or float
            Such as `MinCost(fp=1, fn=20)`, or a threshold that you already have.

        Returns
        -------
        dict of Interval
            For "threshold", the rule's "value" and each confusion metric, such as "recall".

        Examples
        --------
        >>> ordered = sweep([0] * 40 + [0, 1] * 10 + [1] * 40, range(100))
        >>> ordered.bootstrap_cutoff(MaxFBeta(1), seed=1)["threshold"].estimate
        41.0
        """
        draws, confidence = Draws.resamples(resamples, seed), Confidence(level, weights_are)
        rule = as_rule(rule)
        return resampled.cutoff_intervals(
            self._runs, self.best_cutoff(rule), rule, draws, confidence
        )

    @with_options
    def cross_fit_cutoff(
        self,
        rule: Rule | float,
        *,
        folds: int = 5,
        repeats: int = 10,
        seed: int | None = None,
        weights_are: WeightsAre = "sampling",
    ) -> resampled.CrossFit:
        """What a rule's threshold should deliver on new rows, by cross-validation.

        Parameters
        ----------
        rule : Rule or float
            Such as `MinCost(fp=1, fn=20)`, or a threshold that you already have.
        folds : int, default 5
            How many parts the rows are split into.
        repeats : int, default 10
            How many random splits are averaged.

        Returns
        -------
        CrossFit
            The `cutoff`, and its metrics `in_sample` and `held_out`.

        Examples
        --------
        >>> ordered = sweep([0] * 40 + [0, 1] * 10 + [1] * 40, range(100))
        >>> fit = ordered.cross_fit_cutoff(MaxFBeta(1), seed=1)
        >>> fit.held_out["f1"] < fit.in_sample["f1"]
        True
        """
        folds, confidence = check_count("folds", folds, 2, 100), Confidence(weights_are=weights_are)
        draws, rule = Draws(check_count("repeats", repeats, 1, 10_000), seed), as_rule(rule)
        return resampled.cross_fit(
            self._runs, self.best_cutoff(rule), rule, folds, draws, confidence
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one Parquet file, which `Sweep.load` reads.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced only once the new one is whole.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     sweep([0, 1], [0.2, 0.7]).save(f"{folder}/monday.parquet")
        """
        saving.save(self._runs, self._sum.labels, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Sweep:
        """Read a file that `save` wrote, in this version or an earlier one.

        Parameters
        ----------
        path : str or path
            The Parquet file.

        Returns
        -------
        Sweep

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     sweep([0, 1], [0.2, 0.7]).save(f"{folder}/monday.parquet")
        ...     Sweep.load(f"{folder}/monday.parquet").rows
        2
        """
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
