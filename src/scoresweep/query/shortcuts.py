"""Quicker ways to the same value from data that is clean. Anything else takes the plan."""

from __future__ import annotations

import math
import operator
from dataclasses import replace
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.catalogue import gini_of
from scoresweep.engine.answering import answer
from scoresweep.engine.fused import small_area
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import Column
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.inputs.score_type import DIRECTIONS
from scoresweep.kernels.areas import AREAS
from scoresweep.metrics.areas import Areas, PartialArea, RocAreas
from scoresweep.metrics.losses import AbsoluteError, ExplainedScatter, SquaredError
from scoresweep.metrics.metric import DECISIONS, SCORES, TARGETS, Metric
from scoresweep.multiclass.areas import one_against_one
from scoresweep.multiclass.scores import read_class_scores
from scoresweep.multiclass.views import against_one
from scoresweep.query.plan import RowOptions
from scoresweep.query.question import Findings, Question
from scoresweep.query.scalars import Measure
from scoresweep.rules import Fixed

_SHOW_MISSING = AbsoluteError, SquaredError, ExplainedScatter, Fixed
_FUSED = RocAreas, Areas, PartialArea
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)
_NO_OPTIONS = RowOptions()


def take(question: Question, options: RowOptions, *data: object) -> Any:
    """None where there is no short cut, or where the data turns out not to be clean."""
    if type(question) is Measure and getattr(question.metric, "views", None) is against_one:
        scores = read_class_scores(options.reader(), *data)  # a sort for each class, not each pair
        weighted = question.metric.options.get("average") == "weighted"
        return question.checked(one_against_one(scores, weighted))
    plain = options.pos_label is options.trials is options.amount is None and len(data) == 2
    if not (plain and str(options.missing) == "raise" and str(options.direction) in DIRECTIONS):
        return None
    fused = type(question) is Measure and type(question.metric.summary) in _FUSED
    if fused and options.direction == "higher":
        assert isinstance(question, Measure)
        if (value := _small_area(question.metric, data[0], data[1], options.weight)) is not None:
            return value
    return _unscanned(question, options, *data) if options.weight is None else None


def bare_area(name: str, y: Array, score: Array, options: RowOptions) -> float | None:
    """Of two arrays and no option, before a question is even made."""
    bare = name in AREAS and all(map(operator.is_, options, _NO_OPTIONS))
    return small_area(y, score, None, AREAS.index(name), None) if bare else None


def _small_area(metric: Metric, y: object, score: object, weight: object) -> float | None:
    """One fused kernel, where Python's overhead would outweigh the work."""
    labels, scores = _small_array(y), _small_array(score)
    weights = None if weight is None else _small_array(weight)
    if labels is None or scores is None or (weights is None) != (weight is None):
        return None
    place = AREAS.index("roc_auc" if metric.name == "gini" else metric.name)
    area = metric.summary if isinstance(metric.summary, PartialArea) else None
    value = small_area(labels, scores, weights, place, None if area is None else area.max_fpr)
    if value is None:
        return None
    return area.standardised(value) if area else gini_of(value) if metric.name == "gini" else value


def _small_array(data: object) -> Any:
    if type(data) is np.ndarray:
        return data
    if not hasattr(data, "__len__") or len(data) > tuning.FUSED_ROWS:
        return None
    column = _plain(data)
    return column.values if column and column.is_plain() else None


def _unscanned(question: Question, options: RowOptions, y: object, score: object) -> Any:
    """What a NaN would spoil needs no scan for one, which may take as long again."""
    [(view, summary), *more] = question.needs()
    if more or type(summary) not in _SHOW_MISSING or isinstance(y, list | tuple):
        return None
    if view not in (SCORES, DECISIONS, TARGETS):  # others do not take floats as they are
        return None
    target, scores = _plain(y), _plain(score)
    if not (target and scores and len(target) == len(scores) and scores.dtype in _FLOATS):
        return None
    rows = Rows(target, scores, None, Groups(), direction=options.direction or "higher")
    if view is not TARGETS and target.dtype.kind in "biu":
        rows = options.reader().as_binary(rows)
    elif view is not TARGETS or not target.dtype == scores.dtype == np.float64:
        return None
    try:
        answers = answer(rows, [summary])
    except InputError:
        return None
    if not all(math.isfinite(values[0]) for values in answers[summary].values()):
        return None
    return question.value(Findings.about(rows, view, answers), answers.__getitem__)


def on_trust(question: Question, options: RowOptions, score: Any) -> Column | None:
    """Long float scores, if NaN is an error and kernels that refuse it are likely to read them."""
    shape, metric = getattr(score, "shape", [0]), getattr(question, "metric", None)
    if len(shape) != 1 or shape[0] < tuning.CHOOSING_ROWS or options.ignore is not None:
        return None
    if options.missing != "raise" or getattr(metric, "unranked", False):
        return None
    by_corners = all(getattr(one, "corners_suffice", False) for _, one in question.needs())
    is_float = str(getattr(score, "dtype", "")).lower().startswith("float")
    column = _plain(score) if by_corners and is_float else None
    return column and replace(column, on_trust=True)


def _plain(data: object) -> Column | None:
    try:
        column = as_column(data, "data")
    except InputError:  # the plan says what is wrong, with the column's role
        return None
    return column if column.nulls is None else None
