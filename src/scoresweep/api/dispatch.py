"""Data in gives a value; column names or expressions in give an expression."""

from __future__ import annotations

from typing import Any

from scoresweep.aliases import Missing, pl
from scoresweep.api.subject import RowSubject, RunSubject, Subject
from scoresweep.catalogue import Metric
from scoresweep.cutoff import Cutoff
from scoresweep.engine.ordering import order_rows
from scoresweep.frames.expressions import cutoff_expression, metric_expression, names_a_column
from scoresweep.frames.plan import Plan
from scoresweep.frames.plans import read_rows
from scoresweep.inputs.rows import Reader
from scoresweep.rules import Fixed, Rule


def measure(
    metric: Metric, y: Any, score: Any, weight: Any, missing: Missing, pos_label: Any = None
) -> float | pl.Expr:
    if names_a_column(y):
        return metric_expression(Plan(weight, missing, pos_label), metric, y, score)
    rows = read_rows(Reader(weight, missing, pos_label), metric.task, [metric.summary], y, score)
    return RowSubject(rows).value(metric)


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
