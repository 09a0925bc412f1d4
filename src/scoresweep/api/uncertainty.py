"""How sure a result is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias, Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import IntoColumns, on_scores, on_two_models
from scoresweep.api.sweep import Sweep, sweep
from scoresweep.backends.calls import TableCall, given_columns
from scoresweep.cutoff import Cutoff
from scoresweep.engine.answering import runs_of
from scoresweep.errors import InputError
from scoresweep.metrics.metric import Metric
from scoresweep.query.asking import on_data
from scoresweep.query.comparing import PairedTest, auc_interval
from scoresweep.query.expressions import names_a_column
from scoresweep.query.options import (
    BinaryOptions,
    BinaryTableOptions,
    Following,
    ProbabilityOptions,
    with_options,
)
from scoresweep.query.plan import Model, RowOptions
from scoresweep.query.resampled import CrossFit, difference_of, resampled_metric
from scoresweep.rules import Rule, as_rule
from scoresweep.uncertainty.bootstrap import metric_interval
from scoresweep.uncertainty.intervals import (
    Comparison,
    Confidence,
    Interval,
    Method,
    WeightsAre,
)
from scoresweep.uncertainty.resampling import Draws

_Threshold: TypeAlias = float | Cutoff | Rule


class _FollowingOptions(ProbabilityOptions, Following): ...


@on_scores
def roc_auc_ci(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    level: float = 0.95,
    method: Method = "adjusted",
    cluster: Data | None = None,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[BinaryOptions],
) -> Interval | pl.Expr:
    """The ROC AUC with its standard error, and an interval that holds with few rows.

    Parameters
    ----------
    y, score : data, or column names or expressions
        The true labels and the model's scores.
    method : {"adjusted", "delong"}, default "adjusted"
        "delong" gives the textbook interval: the estimate plus or minus z standard errors.
    cluster : data, optional
        A key that marks rows which belong together, such as one customer's.

    Returns
    -------
    Interval, or an expression of a struct
        Its `std_error` is DeLong's (1988), or with clusters Obuchowski's (1997).

    Examples
    --------
    >>> found = roc_auc_ci([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6])
    >>> round(found.estimate, 2), round(found.low, 2), round(found.high, 2)
    (0.89, 0.2, 1.0)
    """
    confidence = Confidence(level, weights_are, method)
    return auc_interval(confidence, y, score, cluster, RowOptions(**options))


@on_two_models
def compare(
    data: Any = None,
    label: Any = None,
    score_a: Any = None,
    score_b: Any = None,
    by: Any = None,
    *,
    y: Data | None = None,
    level: float = 0.95,
    method: Method = "adjusted",
    cluster: Data | IntoColumns | None = None,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[BinaryTableOptions],
) -> Any:
    """Test whether two models' ROC AUCs differ on the same rows: a minus b.

    Call it as `compare(y, score_a, score_b)` on data, or with a table and the names of its columns.

    Parameters
    ----------
    data : table, optional
        Any table that `evaluate` takes.
    label, y : a column's name, or data
        The true labels.
    score_a, score_b : columns' names, or data
        The scores of the two models.
    by : names or data, optional
        Group keys. Each group is tested on its own, with no correction for their number.
    method : {"adjusted", "delong"}, default "adjusted"
        "adjusted" adds f² to DeLong's variance for each class of n rows, where f is a fifth of the
        lesser of 1 / n and the worse model's 1 - AUC, and takes Welch's t. "delong" is the textbook
        test, which is too sure where errors are few.
    cluster : names or data, optional
        A key that marks rows which belong together, such as one customer's.

    Returns
    -------
    Comparison, or a table
        A table has a row for each group: the keys, `rows`, `positives`, `roc_auc_a`, `roc_auc_b`
        and the fields of a `Comparison`.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"y": [0, 0, 1, 1], "new": [1, 2, 3, 4], "old": [1, 3, 2, 4]})
    >>> compare(frame, "y", "new", "old").select("roc_auc_a", "roc_auc_b", "difference").row(0)
    (1.0, 0.75, 0.25)
    >>> compare(frame["y"], frame["new"], frame["old"]).p_value > 0.05
    True
    """
    test = PairedTest(Confidence(level, weights_are, method), cluster is not None)
    call, clusters = TableCall.of(by, options), [cluster] * test.clustered
    on_table, given = given_columns((y, data, label, score_a, score_b), 3)
    if on_table:
        return call.on_table(test.plan, given[0], *clusters, *given[1:])
    if names_a_column(cluster):
        raise InputError("The scores are data, so cluster must be too. Pass its column.")
    if by is None:
        return on_data(test, call.options, *clusters, *given)
    return call.on_columns(Model(test, (*clusters, *given)))


@with_options
def bootstrap(
    y: Data,
    score: Data,
    metric: str | Metric,
    *,
    threshold: float | None = None,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[_FollowingOptions],
) -> Interval:
    """The bootstrap interval of any binary metric.

    Parameters
    ----------
    y, score : data
        The true labels and the model's scores.
    metric : str or Metric
        A name such as "average_precision" or "log_loss", or an `ss.metric` with options.
    threshold : float, optional
        For a metric at a threshold, such as "f1". To choose one, see `bootstrap_cutoff`.

    Returns
    -------
    Interval
        Resamples that lack a class are left out. If over a tenth do, its ends are NaN.

    Examples
    --------
    >>> found = bootstrap([0, 1] * 50, range(100), "roc_auc", seed=1)
    >>> found.low < found.estimate < found.high
    True
    """
    rows = RowOptions(**options)
    confidence, draws = Confidence(level, weights_are), Draws.resamples(resamples, seed)
    asked = resampled_metric(metric, threshold, rows.pos_label)
    reader = rows.following([asked.summary] if isinstance(asked.summary, Rule) else []).reader()
    return metric_interval(runs_of(reader.binary(y, score)), asked, draws, confidence)


@with_options
def bootstrap_cutoff(
    y: Data,
    score: Data,
    rule: Rule | float,
    *,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[_FollowingOptions],
) -> dict[str, Interval]:
    """Intervals for the threshold that a rule chooses, and for the metrics at it.

    The rule chooses again in each resample. The estimates are optimistic, because the same rows
    chose the threshold: `cross_fit_cutoff` says what to expect of new rows.

    Parameters
    ----------
    y, score : data
        The true labels and the model's scores.
    rule : Rule or float
        Such as `MaxFBeta(2)`, or a threshold that you already have.

    Returns
    -------
    dict of Interval
        For "threshold", the rule's "value" and each confusion metric, such as "recall".

    Examples
    --------
    >>> from scoresweep import MaxFBeta
    >>> y = [0] * 40 + [0, 1] * 10 + [1] * 40
    >>> found = bootstrap_cutoff(y, range(100), MaxFBeta(1), seed=1)["threshold"]
    >>> found.low <= found.estimate <= found.high
    True
    """
    return _sweep_for(rule, y, score, options).bootstrap_cutoff(
        rule, resamples=resamples, seed=seed, level=level, weights_are=weights_are
    )


@with_options
def bootstrap_difference(
    y: Data,
    score_a: Data,
    score_b: Data,
    metric: str | Metric = "average_precision",
    *,
    threshold: _Threshold | tuple[_Threshold, _Threshold] | None = None,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[_FollowingOptions],
) -> Comparison:
    """Test whether two models differ in any binary metric, by the paired bootstrap: a minus b.

    Parameters
    ----------
    y, score_a, score_b : data
        The true labels, and two models' scores for the same rows.
    metric : str or Metric, default "average_precision"
        A name, or an `ss.metric` with options.
    threshold : float, Cutoff, Rule or a pair of them, optional
        For a metric at a threshold, such as "recall". A pair has one for each model. A rule
        chooses for each model in each resample: `Budget(share=0.005)` compares at equal workload.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from scoresweep import Budget
    >>> y, new, old = [0] * 90 + [1] * 10, range(100), [*range(90), *range(85, 95)]
    >>> found = bootstrap_difference(y, new, old, "recall", threshold=Budget(rows=10), seed=1)
    >>> round(found.difference, 2)
    0.3
    """
    confidence, draws = Confidence(level, weights_are), Draws.resamples(resamples, seed)
    rows = RowOptions(**options)
    return difference_of(y, (score_a, score_b), metric, threshold, rows, draws, confidence)


@with_options
def cross_fit_cutoff(
    y: Data,
    score: Data,
    rule: Rule | float,
    *,
    folds: int = 5,
    repeats: int = 10,
    seed: int | None = None,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[_FollowingOptions],
) -> CrossFit:
    """What a rule's cutoff should deliver on new rows, beside what it shows on these.

    Each fold is counted at the threshold that the other folds choose, and the counts are pooled.
    A fold for which the rule finds no threshold flags nothing.

    Parameters
    ----------
    y, score : data
        The true labels and the model's scores.
    rule : Rule or float
        Such as `MaxFBeta(2)`, or a threshold that you already have.
    folds : int, default 5
        How many parts the rows are dealt into.
    repeats : int, default 10
        How many deals are averaged.

    Returns
    -------
    CrossFit
        The `cutoff`, and its metrics `in_sample` and `held_out`.

    Examples
    --------
    >>> from scoresweep import MaxFBeta
    >>> fit = cross_fit_cutoff([0] * 40 + [0, 1] * 10 + [1] * 40, range(100), MaxFBeta(1), seed=1)
    >>> fit.held_out["f1"] < fit.in_sample["f1"]
    True
    """
    return _sweep_for(rule, y, score, options).cross_fit_cutoff(
        rule, folds=folds, repeats=repeats, seed=seed, weights_are=weights_are
    )


def _sweep_for(rule: object, y: Data, score: Data, options: Mapping[str, Any]) -> Sweep:
    direction = RowOptions(**options).following([as_rule(rule)]).direction
    return sweep(y, score, **{**options, "direction": direction})
