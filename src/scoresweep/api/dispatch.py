"""Data in gives a value; column names or expressions in give an expression."""

from __future__ import annotations

from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, Missing, pl
from scoresweep.catalogue import Metric, gini_of
from scoresweep.cutoff import Cutoff
from scoresweep.engine.fused import small_area
from scoresweep.engine.ordering import order_rows
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.reader import Reader
from scoresweep.kernels.areas import AREAS
from scoresweep.metrics.areas import PartialArea
from scoresweep.query.expressions import cutoff_expression, metric_expression, names_a_column
from scoresweep.query.plan import Plan
from scoresweep.query.plans import read_rows
from scoresweep.query.subject import RowSubject, RunSubject, Subject
from scoresweep.rules import Fixed, Rule


def measure(
    metric: Metric, y: Any, score: Any, weight: Any, missing: Missing, pos_label: Any = None
) -> float | pl.Expr:
    if names_a_column(y):
        return metric_expression(Plan(weight, missing, pos_label), metric, y, score)
    rows = read_rows(Reader(weight, missing, pos_label), metric.task, [metric.summary], y, score)
    return RowSubject(rows).value(metric)


def measure_area(
    metric: Metric, y: Any, score: Any, weight: Any, missing: Missing, pos_label: Any
) -> float | pl.Expr:
    """`measure` for a ranking metric, with a short cut for small inputs."""
    value, usual = None, pos_label is None and missing == "raise"
    if type(y) is type(score) is np.ndarray and (weight is None or type(weight) is np.ndarray):
        value = _small_area(metric, y, score, weight) if usual else None
    elif names_a_column(y):
        return measure(metric, y, score, weight, missing, pos_label)
    else:
        y, score = as_column(y, "label"), as_column(score, "score")
        weight = None if weight is None else as_column(weight, "weight")
        if usual and y.is_plain() and score.is_plain() and (weight is None or weight.is_plain()):
            weights = None if weight is None else weight.values
            value = _small_area(metric, y.values, score.values, weights)
    if value is not None:
        return value
    rows = Reader(weight, missing, pos_label).binary(y, score)
    if len(rows) <= tuning.FUSED_ROWS:
        value = _small_area(metric, *rows.block()[:3])
    return RowSubject(rows).value(metric) if value is None else value


def _small_area(
    metric: Metric, y: Array, score: Array, weight: Array | None = None
) -> float | None:
    summary, is_gini = metric.summary, metric.name == "gini"
    max_fpr = summary.max_fpr if type(summary) is PartialArea else None
    value = small_area(
        y, score, weight, AREAS.index("roc_auc" if is_gini else metric.name), max_fpr
    )
    if value is None:
        return None
    if type(summary) is PartialArea:
        return summary.standardised(value)
    return gini_of(value) if is_gini else value


def choose(
    rule: Rule, name: str, y: Any, score: Any, weight: Any, missing: Missing, pos_label: Any
) -> Cutoff | pl.Expr:
    if names_a_column(y):
        return cutoff_expression(Plan(weight, missing, pos_label), rule, y, score, name)
    rows = Reader(weight, missing, pos_label).binary(y, score)
    # A weighted cutoff is asked a second question, its squared weights, which runs answer at once.
    keep_order = weight is not None and not isinstance(rule, Fixed)
    subject: Subject = RunSubject(order_rows(rows)) if keep_order else RowSubject(rows)
    return subject.cutoff(rule)
