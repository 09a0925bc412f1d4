"""The rows that multiclass metrics read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.inputs.classes import ClassRows, check_labels, read_predictions
from scoresweep.inputs.coercion import is_polars
from scoresweep.inputs.reader import Reader
from scoresweep.metrics.metric import View
from scoresweep.multiclass.scores import ClassScores, read_class_scores, width_of

NEED_LABELS = (
    "Class scores need labels, the class of each score in order. Pass labels, or a dict from each "
    "class to its column."
)


def _read_predicted(reader: Reader, y: Any, score: Any, labels: Array | None) -> ClassRows:
    """A column of classes, or class scores, of which the highest wins."""
    if isinstance(score, Mapping) or (is_polars(score, "Series") and width_of(score) != 1):
        if labels is None and not isinstance(score, Mapping):
            raise InputError(NEED_LABELS)  # a batch may lack a class
        return read_class_scores(reader, y, score, labels).predictions()
    return read_predictions(reader, y, score, labels)


def _read_grades(reader: Reader, y: Any, score: Any, labels: Array | None) -> ClassRows:
    """An Enum or an ordered categorical lists its classes itself."""
    types: list[Any] = [getattr(column, "dtype", None) for column in (y, score)]
    for dtype in types:
        if labels is None and (type(dtype).__name__ == "Enum" or getattr(dtype, "ordered", False)):
            labels = check_labels(list(dtype.categories))
    if labels is None and any(type(dtype).__name__ == "Categorical" for dtype in types):
        raise InputError(
            "A weighted kappa needs the order of the grades, and a table's categorical column "
            "does not keep it. Pass the grades in order as labels."
        )
    return _read_predicted(reader, y, score, labels)


PREDICTED, GRADES = View(_read_predicted), View(_read_grades)
OF_CLASSES = PREDICTED, GRADES  # the views that take a column of predicted classes
RANKS = View(read_class_scores, ClassScores.ranks)
TRUE_PROBABILITIES = View(read_class_scores, ClassScores.true_probabilities)
SQUARED_ERRORS = View(read_class_scores, ClassScores.squared_errors)
CONFIDENCES = View(read_class_scores, ClassScores.confidences)


def against_rest(classes: int) -> list[View]:
    return [View(read_class_scores, ClassScores.against_rest, (own,)) for own in range(classes)]


def against_one(classes: int) -> list[View]:
    pairs = [(own, other) for own in range(classes) for other in range(own)]
    orders = (order for pair in pairs for order in (pair, pair[::-1]))
    return [View(read_class_scores, ClassScores.against_one, order) for order in orders]


def pooled(classes: int) -> list[View]:
    return [View(read_class_scores, ClassScores.pooled, copies=classes)]
