"""One question of one model: data or runs give a value, and names give an expression."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.aliases import Array, pl
from scoresweep.cutoff import Cutoff
from scoresweep.engine.answering import answer, answer_one, answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, Summary
from scoresweep.errors import InputError, warn_undefined
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.classes import check_labels
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.areas import Areas, RocAreas
from scoresweep.metrics.metric import BOTH_CLASSES, SCORES, View
from scoresweep.multiclass.multilabel import is_indicator_matrix, multilabel_area
from scoresweep.multiclass.scores import width_of
from scoresweep.query import shortcuts
from scoresweep.query.expressions import expression, names_a_column
from scoresweep.query.models import class_arguments
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Findings, Outcome, Question
from scoresweep.query.scalars import Choice, EachClass, Measure
from scoresweep.rules import Fixed, Rule

_AREAS = "roc_auc", "average_precision"


def measure(name: str, y: Any, score: Any, rows: RowOptions, **options: Any) -> float | pl.Expr:
    """A metric of one column of scores or predictions. An option that is None is left out."""
    options = {option: value for option, value in options.items() if value is not None}
    if options or name not in catalogue.METRICS:
        task = catalogue.tasks_of(name, options)[0]
        metric = catalogue.lookup(task, name, rows.pos_label, **options)
    else:
        metric = catalogue.METRICS[name]
    return ask(Measure(metric), y, score, rows)  # type: ignore[no-any-return]


def measure_classes(
    name: str, y: Any, score: Any, labels: Any, rows: RowOptions, **options: Any
) -> float | pl.Expr:
    """A metric of predicted classes or of class scores; with no `average`, of each class."""
    for unfit in options.keys() & {"max_fpr", "class_weight"}:
        raise InputError(f"{unfit} is for one column of scores. Leave it out for class scores.")
    rows, each = (
        rows.checked_for("multiclass"),
        name in _AREAS and options.get("average", ...) is None,
    )
    metric = catalogue.lookup(
        "multiclass", name, **options | ({"average": "macro"} if each else {})
    )
    if names_a_column(y):
        if each:
            raise InputError("An expression gives one value. Choose an average, or pass data.")
        arguments, classes = class_arguments(Field(y, "label"), score, labels, [metric])
        return expression(Plan([Model(Measure(metric, classes), arguments)], rows))
    labels = check_labels(labels)
    width = len(score) if isinstance(score, Mapping) else width_of(score)
    classes = max(width, 2) if width or labels is None else len(labels)
    question = (EachClass if each else Measure)(metric, classes)
    return on_data(question, rows, y, score, labels)  # type: ignore[no-any-return]


def measure_any(
    name: str, y: Any, score: Any, labels: Any, rows: RowOptions, **options: Any
) -> Any:
    """A metric of one score, of class scores or of many labels, as the columns' shapes say."""
    plain = type(y) is type(score) is np.ndarray and score.ndim == y.ndim == 1 and labels is None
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


def _has_class_scores(name: str, y: Any, score: Any, labels: Any) -> bool:
    if labels is not None or isinstance(score, Mapping):
        return True
    if names_a_column(y):
        return isinstance(score, list | tuple)
    # Two columns are most often a binary `predict_proba`, passed whole. They need `labels` unless
    # the metric is the same as that of the second column.
    same = name in ("log_loss", "brier") and getattr(score, "ndim", 1) == 2
    return width_of(score) > (1 if same else 2)


def _measure_labels(
    name: str, y: Any, score: Any, labels: Any, rows: RowOptions, **options: Any
) -> Any:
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


def choose(
    rule: Rule, name: str, y: Any, score: Any, rows: RowOptions, view: View = SCORES
) -> Cutoff | pl.Expr:
    if rule.spans_groups and names_a_column(y):
        raise InputError(f"{rule!r} needs all the groups at once. Pass it to evaluate, with by.")
    choice = Choice(rule.for_model({}), name, view)
    return ask(choice, y, score, rows.following([rule]))  # type: ignore[no-any-return]


def ask(question: Question, y: Any, score: Any, rows: RowOptions) -> Any:
    if names_a_column(y):
        return expression(Plan([Model(question, (Field(y, "label"), Field(score, "score")))], rows))
    return on_data(question, rows, y, score)


def on_data(question: Question, options: RowOptions, *data: Any) -> Any:
    check_row_order(*data, options.weight, options.trials, options.amount)
    if (value := shortcuts.take(question, options, *data)) is not None:
        return value
    plan, outcomes = Plan([Model(question, data)], options), []
    for rows, lane in zip(plan.read(None, Groups(), Audit()), plan.lanes, strict=True):
        outcomes.append(Outcome.of(rows, answer(rows, lane.summaries)))
    [found] = plan.findings(outcomes)
    return question.value(found, partial(answer_one, rows))


def on_runs(question: Question, runs: Runs, kept: dict[Summary, Partial]) -> Any:
    """`kept` remembers the areas, which several questions share."""

    def read(summary: Any) -> Partial:
        if isinstance(summary, Fixed):
            return summary.read_runs(runs)
        found = kept.get(summary) or answer_runs(runs, [summary])[summary]
        return kept.setdefault(summary, found) if type(summary) in (RocAreas, Areas) else found

    answers: dict[Summary, Partial] = {summary: read(summary) for _, summary in question.needs()}
    outcome = Outcome(answers, 1, False, runs.score_type, runs.whole_counts)
    return question.value(Findings({SCORES: outcome}), read)
