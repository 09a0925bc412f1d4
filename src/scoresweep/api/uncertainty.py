"""How sure a result is."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from scoresweep.aliases import Data, IntoExpr, Missing, pl
from scoresweep.api.signatures import on_scores
from scoresweep.api.sweep import sweep
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import Column
from scoresweep.inputs.groups import key_columns, number_groups
from scoresweep.inputs.reader import Reader, as_scores, numeric
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.query.expressions import interval_expression, names_a_column
from scoresweep.query.plan import Plan
from scoresweep.query.subject import RowSubject
from scoresweep.rules import Rule
from scoresweep.uncertainty.bootstrap import binary_metric, metric_difference
from scoresweep.uncertainty.clusters import clustered_comparison, clustered_interval
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import (
    Comparison,
    Confidence,
    Interval,
    Method,
    WeightsAre,
    single,
)
from scoresweep.uncertainty.paired import Paired
from scoresweep.uncertainty.resampled import CrossFit
from scoresweep.uncertainty.resampling import Draws

_MAX_FOLLOWED_ROWS = 2**29  # a row's cell is a 32-bit code


@on_scores
def roc_auc_ci(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    level: float = 0.95,
    method: Method = "adjusted",
    cluster: Data | None = None,
    weight: Data | IntoExpr | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Interval | pl.Expr:
    """The ROC AUC with DeLong's (1988) standard error, and an interval that holds with few rows.

    `method="delong"` gives the textbook interval, the estimate plus or minus z standard errors.
    `cluster` marks rows that belong together, such as one customer's (Obuchowski 1997).

    >>> found = roc_auc_ci([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6])
    >>> round(found.estimate, 2), round(found.low, 2), round(found.high, 2)
    (0.89, 0.2, 1.0)
    """
    confidence = Confidence(level, weights_are, method)
    if names_a_column(y):
        if cluster is not None:
            raise InputError("cluster works on data, not in an expression. Pass the columns.")
        return interval_expression(Plan(weight, missing, pos_label), DeLong(confidence), y, score)
    reader = Reader(weight, missing, pos_label)
    if cluster is None:
        return RowSubject(reader.binary(y, score)).interval(DeLong(confidence))
    [rows], clusters = _read_together(reader, y, {"score": score}, cluster)
    assert clusters is not None
    return single(Interval, clustered_interval(rows, clusters, confidence))


def compare(
    y: Data,
    score_a: Data,
    score_b: Data,
    *,
    level: float = 0.95,
    method: Method = "adjusted",
    cluster: Data | None = None,
    weight: Data | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Comparison:
    """The paired DeLong test of two models' ROC AUCs on the same rows: a minus b.

    It allows for few rows; `method="delong"` gives the textbook interval and test.

    >>> compare([0, 0, 1, 1], [1, 3, 2, 4], [1, 3, 2, 4]).p_value
    1.0
    """
    confidence, reader = Confidence(level, weights_are, method), Reader(weight, missing, pos_label)
    (a, b), clusters = _read_together(reader, y, {"score_a": score_a, "score_b": score_b}, cluster)
    if clusters is not None:
        return single(Comparison, clustered_comparison(a, b, clusters, confidence))
    paired = Paired(confidence)
    return single(Comparison, paired.comparison(paired.of_rows(a, b)))


def bootstrap(
    y: Data,
    score: Data,
    metric: str,
    *,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    weight: Data | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Interval:
    """The bootstrap interval of a binary metric, such as "average_precision" or "log_loss".

    A seed gives the same result at any thread count. Resamples that lack a class are left out; if
    over a tenth do, the interval is undefined.

    >>> found = bootstrap([0, 1] * 50, range(100), "roc_auc", seed=1)
    >>> found.low < found.estimate < found.high
    True
    """
    ordered = sweep(y, score, weight=weight, pos_label=pos_label, missing=missing)
    return ordered.bootstrap(
        metric, resamples=resamples, seed=seed, level=level, weights_are=weights_are
    )


def bootstrap_cutoff(
    y: Data,
    score: Data,
    rule: Rule | float,
    *,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    weight: Data | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> dict[str, Interval]:
    """Intervals for a rule's "threshold", its "value" and each confusion metric at it.

    The rule chooses again in each resample, so the metrics are as hopeful as the in-sample ones;
    `cross_fit_cutoff` says what to expect of new rows.
    """
    ordered = sweep(y, score, weight=weight, pos_label=pos_label, missing=missing)
    return ordered.bootstrap_cutoff(
        rule, resamples=resamples, seed=seed, level=level, weights_are=weights_are
    )


def bootstrap_difference(
    y: Data,
    score_a: Data,
    score_b: Data,
    metric: str = "average_precision",
    *,
    resamples: int = 1000,
    seed: int | None = None,
    level: float = 0.95,
    weight: Data | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Comparison:
    """The paired bootstrap of a binary metric on the same rows: a minus b."""
    confidence, draws = Confidence(level, weights_are), Draws.resamples(resamples, seed)
    asked, reader = binary_metric(metric), Reader(weight, missing, pos_label)
    (a, b), _ = _read_together(reader, y, {"score_a": score_a, "score_b": score_b}, None)
    return metric_difference(a, b, asked, draws, confidence)


def cross_fit_cutoff(
    y: Data,
    score: Data,
    rule: Rule | float,
    *,
    folds: int = 5,
    repeats: int = 10,
    seed: int | None = None,
    weight: Data | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> CrossFit:
    """What a rule's cutoff should deliver on new rows, beside what it shows on these.

    Each fold is counted at the threshold that the other folds choose, and the counts are pooled.
    A fold for which the rule finds no threshold flags nothing.
    """
    ordered = sweep(y, score, weight=weight, pos_label=pos_label, missing=missing)
    return ordered.cross_fit_cutoff(
        rule, folds=folds, repeats=repeats, seed=seed, weights_are=weights_are
    )


def _read_together(
    reader: Reader, y: Any, scores: dict[str, Any], cluster: Any
) -> tuple[list[Rows], Groups | None]:
    """Rows for each model; a row that is missing anything is missing from them all."""
    columns = [as_column(y, "label"), *(numeric(data, role) for role, data in scores.items())]
    if len(columns[0]) > _MAX_FOLLOWED_ROWS:
        raise InputError(
            f"Paired and clustered methods take up to {_MAX_FOLLOWED_ROWS:,} rows. Pass a sample; "
            "downsample() keeps every positive."
        )
    if cluster is not None:
        keys = key_columns(cluster, "cluster")
        codes, count = number_groups(keys)[1]
        if codes is None:
            raise InputError("cluster has no columns. Pass a key for each row, or leave it out.")
        unknown = keys.fill_nan(None).select(pl.any_horizontal(pl.all().is_null())).to_series()
        columns.append(
            Column("cluster", codes, codes.dtype, unknown.to_numpy() if unknown.any() else None)
        )
    rows, others = reader.complete(*columns)
    rows = reader.as_binary(rows)
    clusters = None if cluster is None else Groups(others.pop().block(), count)
    return [rows, *(replace(rows, score=as_scores(other)) for other in others)], clusters
