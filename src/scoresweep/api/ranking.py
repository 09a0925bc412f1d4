"""The ROC and precision-recall curves and their areas."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from scoresweep.aliases import Data, Floats, IntoExpr, Missing, pl
from scoresweep.api.class_scores import class_area, has_class_scores
from scoresweep.api.dispatch import measure_area
from scoresweep.api.signatures import ClassScoreSource, on_class_scores, on_scores
from scoresweep.catalogue import METRICS, roc_auc_up_to
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import Reader
from scoresweep.metrics.points import pr_points, roc_points
from scoresweep.query.subject import RowSubject


def _is_multiclass(y: Any, score: Any, labels: Any, average: Any, multiclass: Any = "ovr") -> bool:
    one_column = labels is None and type(score) is np.ndarray and score.ndim == 1
    if not one_column and has_class_scores(y, score, labels):
        return True
    if average != "macro" or multiclass != "ovr":
        check_choice("average", average, ("macro", "weighted", "micro", None))
        check_choice("multiclass", multiclass, ("ovr", "ovo"))
        raise InputError(
            "average and multiclass are for a column of scores for each class. Pass those, with "
            "labels, or leave the option out."
        )
    return False


@on_class_scores
def roc_auc(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    max_fpr: float | None = None,
    labels: Data | None = None,
    multiclass: Literal["ovr", "ovo"] = "ovr",
    average: Literal["macro", "weighted", "micro"] | None = "macro",
    weight: Data | IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | Floats | pl.Expr:
    """The area under the ROC curve: the chance that a positive outscores a negative, a tie half.

    With `max_fpr`, the area up to that false positive rate, standardised as in McClish (1989).

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75

    For several classes, `score` has a column for each: a matrix, a frame, or a dict from class to
    column. `labels` gives the class of each column; the default is the sorted classes. "ovr"
    averages each class against the rest, and "ovo" each pair (Hand and Till, 2001).

    >>> roc_auc(["a", "b", "c"], [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]])
    1.0
    """
    if _is_multiclass(y, score, labels, average, multiclass):
        if max_fpr is not None:
            raise InputError("max_fpr is for one column of scores. Leave it out for class scores.")
        reader = Reader(weight, missing, pos_label)
        return class_area("roc_auc", multiclass, average, y, score, labels, reader)
    return measure_area(roc_auc_up_to(max_fpr), y, score, weight, missing, pos_label)


@on_class_scores
def average_precision(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    labels: Data | None = None,
    average: Literal["macro", "weighted", "micro"] | None = "macro",
    weight: Data | IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | Floats | pl.Expr:
    """The step-wise area under the PR curve: the mean precision at the positives' scores.

    With class scores, as in `roc_auc`, it averages each class against the rest.

    >>> average_precision([0, 1, 0, 1], [0.9, 0.8, 0.7, 0.6])
    0.5
    """
    if _is_multiclass(y, score, labels, average):
        reader = Reader(weight, missing, pos_label)
        return class_area("average_precision", "ovr", average, y, score, labels, reader)
    return measure_area(METRICS["average_precision"], y, score, weight, missing, pos_label)


@on_scores
def pr_auc(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    weight: Data | IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The trapezoid area under the PR curve from (0, first precision), as Spark's `areaUnderPR`.

    Prefer `average_precision`: no threshold reaches the straight line between two points.

    >>> pr_auc([1, 0, 1, 0], [0.9, 0.9, 0.1, 0.1])
    0.5
    """
    return measure_area(METRICS["pr_auc"], y, score, weight, missing, pos_label)


@on_scores
def ks(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    weight: Data | IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The Kolmogorov-Smirnov statistic: the greatest |TPR - FPR|.

    >>> ks([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return measure_area(METRICS["ks"], y, score, weight, missing, pos_label)


@on_scores
def gini(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    weight: Data | IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The Gini coefficient, 2 AUC - 1.

    >>> gini([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return measure_area(METRICS["gini"], y, score, weight, missing, pos_label)


def roc_curve(
    y: Data,
    score: Data,
    *,
    max_points: int | None = None,
    weight: Data | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """`threshold, fpr, tpr`: the origin, then each distinct score from the highest down.

    `max_points` keeps at most that many real points, chosen to keep the curve's shape.

    >>> roc_curve([0, 1, 1], [1, 2, 2]).rows()
    [(3, 0.0, 0.0), (2, 0.0, 1.0), (1, 1.0, 1.0)]
    """
    points = roc_points(max_points)
    return RowSubject(Reader(weight, missing, pos_label).binary(y, score)).curve(points)


def pr_curve(
    y: Data,
    score: Data,
    *,
    max_points: int | None = None,
    weight: Data | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """`threshold, precision, recall` at each distinct score, from the highest down.

    >>> pr_curve([0, 1], [0.2, 0.7]).rows()
    [(0.7, 1.0, 1.0), (0.2, 0.5, 1.0)]
    """
    points = pr_points(max_points)
    return RowSubject(Reader(weight, missing, pos_label).binary(y, score)).curve(points)
