"""From a metric's name and the shape of its columns to the question that is meant."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.aliases import Array, Data, DataOrExpr, pl
from scoresweep.engine.answering import answer_one
from scoresweep.errors import InputError, warn_undefined
from scoresweep.inputs.classes import check_labels
from scoresweep.inputs.decisions import read_predicted_labels
from scoresweep.inputs.rows import Rows
from scoresweep.metrics.lists import ListMetric
from scoresweep.metrics.metric import BOTH_CLASSES, Metric, View
from scoresweep.multiclass.multilabel import is_indicator_matrix, multilabel_area
from scoresweep.multiclass.scores import width_of
from scoresweep.query.asking import Measures, as_expression, ask, on_data
from scoresweep.query.expressions import names_a_column
from scoresweep.query.models import class_arguments
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.scalars import EachClass, Measure
from scoresweep.query.shortcuts import bare_area

_AREAS = "roc_auc", "average_precision"


def measure(
    name: str, y: DataOrExpr, score: DataOrExpr, rows: RowOptions, **options: Any
) -> float | pl.Expr:
    """A metric of one column of scores or predictions. An option that is None is left out."""
    options = {option: value for option, value in options.items() if value is not None}
    if options or name not in catalogue.METRICS:
        task = catalogue.tasks_of(name, options)[0]
        metric = catalogue.lookup(task, name, rows.pos_label, **options)
    else:
        metric = catalogue.METRICS[name]
    return ask(Measure(metric), y, score, rows)  # type: ignore[no-any-return]


def measure_list(name: str, y: DataOrExpr, score: DataOrExpr, rows: RowOptions, k: Any) -> Any:
    wanted = catalogue.metric(name, **({} if k is None else {"k": k}))
    metrics, rows = of_lists(catalogue.resolve_all([wanted], "binary"), rows)
    each = [Measure(metric) for metric in metrics]
    return ask(Measures(each) if catalogue.is_several(k) else each[0], y, score, rows)


def of_lists(metrics: Sequence[Metric], rows: RowOptions) -> tuple[list[ListMetric], RowOptions]:
    """The list metrics among these, which take over what `missing="unranked"` asks."""
    unranked = str(rows.missing) == "unranked"
    found = [metric.of_lists(unranked) for metric in metrics if isinstance(metric, ListMetric)]
    return found, rows._replace(missing="raise") if unranked else rows


def measure_predictions(
    name: str,
    y: DataOrExpr,
    predicted: DataOrExpr,
    labels: Data | None,
    rows: RowOptions,
    average: str | None,
) -> float | pl.Expr:
    """Of the positive class, or with an `average`, of all the classes."""
    if average is not None:
        return measure_classes(name, y, predicted, labels, rows, average=average)
    if labels is not None:
        raise InputError('labels lists the classes of an average. Pass average="macro" too.')
    metric = catalogue.lookup("binary", name, threshold=0.5)
    question = Measure(replace(metric, view=View(read_predicted_labels)))
    return ask(question, y, predicted, rows)  # type: ignore[no-any-return]


def measure_agreement(
    name: str,
    y: DataOrExpr,
    predicted: DataOrExpr,
    labels: Data | None,
    rows: RowOptions,
    **options: Any,
) -> float | pl.Expr:
    """A metric that treats all classes alike, and so needs no positive one."""
    if labels is not None or rows.pos_label is rows.trials is None:
        return measure_classes(name, y, predicted, labels, rows, **options)
    catalogue.lookup("multiclass", name, **options)  # checks them; two classes are one step apart
    return measure_predictions(name, y, predicted, labels, rows, None)


def measure_classes(
    name: str, y: DataOrExpr, score: object, labels: Data | None, rows: RowOptions, **options: Any
) -> float | pl.Expr:
    """A metric of predicted classes or of class scores; with no `average`, of each class."""
    for unfit in options.keys() & {"max_fpr", "class_weight"}:
        raise InputError(f"{unfit} is for one column of scores. Leave it out for class scores.")
    rows, each = rows.checked_for("multiclass"), options.get("average", ...) is None
    if each and name in _AREAS:
        options["average"] = "macro"
    metric = catalogue.lookup("multiclass", name, **options)
    if names_a_column(y):
        if each:
            raise InputError("An expression gives one value. Choose an average, or pass data.")
        arguments, classes = class_arguments(Field(y, "label"), score, labels, [metric])
        return as_expression(Plan([Model(Measure(metric, classes), arguments)], rows))
    labels = check_labels(labels)
    width = len(score) if isinstance(score, Mapping) else width_of(score)
    classes = max(width, 2) if width or labels is None else len(labels)
    question = (EachClass if each else Measure)(metric, classes)
    return on_data(question, rows, y, score, labels)  # type: ignore[no-any-return]


def measure_any(
    name: str, y: Any, score: Any, labels: Data | None, rows: RowOptions, **options: Any
) -> Any:
    """A metric of one score, of class scores or of many labels, as the columns' shapes say."""
    plain = type(y) is type(score) is np.ndarray and score.ndim == y.ndim == 1 and labels is None
    if plain and not options and (area := bare_area(name, y, score, rows)) is not None:
        return area
    if rows.axis is not None:
        if labels is not None:
            raise InputError("With axis, each slice is a binary problem. Leave labels out.")
        plain = True
    if not plain and name in _AREAS and not names_a_column(y) and is_indicator_matrix(y):
        return _measure_labels(name, y, score, labels, rows, **options)
    if not plain and _has_class_scores(name, y, score, labels):
        return measure_classes(name, y, score, labels, rows, **options)
    for unfit in options.keys() & {"average", "multiclass"}:
        raise InputError(
            f"{unfit} is for a column of scores for each class. Pass those, with labels, or leave "
            "the option out."
        )
    return measure(name, y, score, rows, **options)


def _has_class_scores(name: str, y: DataOrExpr, score: object, labels: Data | None) -> bool:
    if labels is not None or isinstance(score, Mapping):
        return True
    if names_a_column(y):
        return isinstance(score, list | tuple)
    # Two columns are most often a binary `predict_proba`, passed whole. They need `labels` unless
    # the metric is the same as that of the second column.
    same = name in ("log_loss", "brier") and getattr(score, "ndim", 1) == 2
    return width_of(score) > (1 if same else 2)


def _measure_labels(
    name: str, y: DataOrExpr, score: Data, labels: Data | None, rows: RowOptions, **options: Any
) -> float | Array:
    average = options.pop("average", "macro")
    if labels is not None or "multiclass" in options:
        raise InputError("labels and multiclass are for one class a row. Leave them out.")
    metric = catalogue.lookup("binary", name, **options)

    def values_of(some: Rows) -> Array:
        return metric.values(answer_one(some, metric.summary), some.groups.size)

    found = multilabel_area(values_of, rows.reader(), y, score, average)
    if np.isnan(found).any():
        warn_undefined(name, f"{BOTH_CLASSES} in each {'row' if average == 'samples' else 'label'}")
    return found
