"""Multiclass metrics of one input: a value from data, an expression from column names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Floats, pl
from scoresweep.catalogue import CLASS_METRICS, ClassMetric
from scoresweep.engine.answering import answer
from scoresweep.engine.summary import Partial, Summary, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.areas import Areas
from scoresweep.metrics.grouped import group_mass
from scoresweep.multiclass.areas import areas_of
from scoresweep.multiclass.scores import ClassScores, read_class_scores, width_of
from scoresweep.query.expressions import class_expression, names_a_column
from scoresweep.query.multiclass import draws_of
from scoresweep.query.plan import Plan
from scoresweep.query.subject import warn_undefined


def has_class_scores(y: Any, score: Any, labels: Any) -> bool:
    """Two columns need `labels`: they are more often `predict_proba`, passed whole by mistake."""
    if labels is not None or isinstance(score, Mapping):
        return True
    return isinstance(score, list | tuple) if names_a_column(y) else width_of(score) > 2


def class_area(
    name: str, multiclass: str, average: str | None, y: Any, score: Any, labels: Any, reader: Reader
) -> float | Floats | pl.Expr:
    """`name` is "roc_auc" or "average_precision"."""
    check_choice("multiclass", multiclass, ("ovr", "ovo"))
    paired = multiclass == "ovo"
    check_choice("average", average, ("macro", "weighted", *(() if paired else ("micro", None))))
    if reader.pos_label is not None:
        raise InputError("pos_label is for one column of scores. Leave it out for class scores.")
    if average is not None:
        prefix = "" if average == "macro" else f"{average}_"
        metric = CLASS_METRICS[prefix + "ovo_" * paired + name]
        return measure_class_scores(metric, y, score, labels, reader)
    if names_a_column(y):
        raise InputError("An expression gives one value. Choose an average, or pass data.")
    parts = _parts(CLASS_METRICS[name], read_class_scores(reader, y, score, labels))
    areas: Floats = areas_of(name, parts, 1)[0][:, 0]
    if np.isnan(areas).any():
        warn_undefined(f"The {name} of a class", "rows of that class and of another")
    return areas


def measure_class_scores(
    metric: ClassMetric, y: Any, score: Any, labels: Any, reader: Reader
) -> float | pl.Expr:
    if names_a_column(y):
        return class_expression(Plan(reader.weight, reader.missing), metric, y, score, labels)
    scores = read_class_scores(reader, y, score, labels)
    if metric.reads == "against_one":
        return defined(metric, one_against_one(scores, metric.name.startswith("weighted")))
    return defined(metric, float(metric.values(_parts(metric, scores), 1)[0]))


def defined(metric: ClassMetric, value: float) -> float:
    if value != value:
        warn_undefined(metric.name, metric.needs)
    return value


def ask(rows: Rows, summary: Summary) -> Partial:
    return answer(rows, [summary])[summary]


def _parts(metric: ClassMetric, scores: ClassScores) -> list[Partial]:
    draws = draws_of(metric, len(scores.scores))
    return [ask(method(scores, *classes), metric.summary) for method, *classes in draws]


def one_against_one(scores: ClassScores, weighted: bool) -> float:
    """With a sort for each class, where a table needs one for each pair; NaN if undefined.

    The mean of a class's areas against each other class is its area against all of them, once
    each is scaled to the weight of its pair. That needs the totals first, which a stream lacks.
    """
    rows = scores.rows
    by_class = Groups(rows.target.cast(np.int32).block().copy(), len(scores.scores))
    mass = group_mass(len(rows), by_class, None if rows.weight is None else rows.weight.block())
    present = mass > 0
    if present.sum() < 2:
        return float("nan")
    areas, totals = [], []
    for own in present.nonzero()[0].tolist():
        pairs: Array = present * ((mass + mass[own]) / mass.max() if weighted else 1.0)
        found = ask(scores.against_each(own, pairs / np.where(present, mass, 1)), Areas())
        areas.append(by_group(found, "roc_auc", 1)[0])
        totals.append(pairs.sum() - pairs[own])
    return float(np.average(areas, weights=totals))
