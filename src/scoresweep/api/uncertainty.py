"""How sure a result is."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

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
from scoresweep.query.subject import RowSubject, checked_interval, warn_undefined
from scoresweep.rules import Rule
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import (
    NO_VARIANCE,
    Comparison,
    Confidence,
    Interval,
    WeightsAre,
    share_interval,
)
from scoresweep.uncertainty.paired import (
    Ranking,
    allowing_for,
    comparison,
    resampled_differences,
    variance_of_mean,
)
from scoresweep.uncertainty.resampled import CrossFit
from scoresweep.uncertainty.resampling import Draws, percentile_interval, ranking_metric

_MAX_FOLLOWED_ROWS = 2**29  # a row's cell is a 32-bit code


@on_scores
def roc_auc_ci(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    level: float = 0.95,
    cluster: Data | None = None,
    weight: Data | IntoExpr | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Interval | pl.Expr:
    """The ROC AUC with DeLong's (1988) standard error, and an interval on the logit scale.

    `cluster` marks rows that belong together, such as one customer's (Obuchowski 1997).

    >>> found = roc_auc_ci([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6])
    >>> round(found.estimate, 2), round(found.low, 2), round(found.high, 2)
    (0.89, 0.26, 0.99)
    """
    confidence = Confidence(level, weights_are)
    if names_a_column(y):
        if cluster is not None:
            raise InputError("cluster works on data, not in an expression. Pass the columns.")
        return interval_expression(Plan(weight, missing, pos_label), DeLong(confidence), y, score)
    reader = Reader(weight, missing, pos_label)
    if cluster is None:
        return RowSubject(reader.binary(y, score)).interval(DeLong(confidence))
    [rows], clusters = _read_together(reader, y, {"score": score}, cluster)
    ranking, confidence = Ranking.of(rows), allowing_for(clusters, confidence)
    auc = ranking.metric("roc_auc")
    variance, size = variance_of_mean(rows, ranking.deviations(), clusters, confidence)
    ends = share_interval(np.array(auc), np.array(variance), np.array(size), confidence)
    return checked_interval(Interval(auc, *map(float, ends)))


def compare(
    y: Data,
    score_a: Data,
    score_b: Data,
    *,
    level: float = 0.95,
    cluster: Data | None = None,
    weight: Data | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Comparison:
    """The paired DeLong test of two models' ROC AUCs on the same rows: a minus b.

    >>> compare([0, 0, 1, 1], [1, 3, 2, 4], [1, 3, 2, 4]).p_value
    1.0
    """
    confidence, reader = Confidence(level, weights_are), Reader(weight, missing, pos_label)
    models, clusters = _read_together(reader, y, {"score_a": score_a, "score_b": score_b}, cluster)
    (a, b), confidence = map(Ranking.of, models), allowing_for(clusters, confidence)
    variance, size = variance_of_mean(
        models[0], a.deviations() - b.deviations(), clusters, confidence
    )
    aucs = a.metric("roc_auc"), b.metric("roc_auc")
    alike = _alike(models, *aucs)
    return _checked(comparison(aucs[0] - aucs[1], variance, size, 1, alike, confidence))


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
    """The percentile interval of a ranking metric, such as "average_precision".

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
    """The paired bootstrap of a ranking metric on the same rows: a minus b.

    The interval and the test are normal, with the resamples' standard error.
    """
    confidence, draws = Confidence(level, weights_are), Draws.resamples(resamples, seed)
    span = 1 - ranking_metric(metric)[0].low
    reader = Reader(weight, missing, pos_label)
    models, _ = _read_together(reader, y, {"score_a": score_a, "score_b": score_b}, None)
    rankings = [Ranking.of(rows) for rows in models]
    a, b = (ranking.metric(metric) for ranking in rankings)
    if a != a:
        return _checked(Comparison(*[math.nan] * 6))
    _, size = variance_of_mean(models[0], np.zeros(len(models[0])), None, confidence)
    differences = resampled_differences(models[0], rankings, metric, draws, confidence)
    variance = percentile_interval(a - b, differences, size, confidence).std_error ** 2
    alike = _alike(models, *(ranking.metric("roc_auc") for ranking in rankings))
    return _checked(comparison(a - b, variance, size, span, alike, confidence))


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


def _alike(models: list[Rows], auc_a: float, auc_b: float) -> bool:
    """Given no variance: whether the models agree, as opposed to both being perfect by luck."""
    if (auc_a - auc_b) ** 2 >= NO_VARIANCE:
        return False
    return 0 < auc_a < 1 or np.array_equal(models[0].score.block(), models[1].score.block())


def _checked(found: Comparison) -> Comparison:
    if found.low != found.low:
        warn_undefined("The comparison", "more rows of each class")
    return found
