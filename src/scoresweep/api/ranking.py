"""The ROC and precision-recall curves and their areas."""

from __future__ import annotations

from typing import Any, Literal, Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import (
    ClassScoreSource,
    changed,
    on_class_scores,
    on_scores,
)
from scoresweep.metrics.points import pr_points, roc_points
from scoresweep.query.asking import on_data
from scoresweep.query.curves import Curve
from scoresweep.query.measuring import measure, measure_any
from scoresweep.query.options import (
    BinaryOptions,
    with_options,
)
from scoresweep.query.plan import RowOptions


@on_class_scores
def roc_auc(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    max_fpr: float | None = None,
    labels: Data | None = None,
    multiclass: Literal["ovr", "ovo"] = "ovr",
    average: Literal["macro", "weighted", "micro", "samples"] | None = "macro",
    **options: Unpack[BinaryOptions],
) -> Any:
    """The area under the ROC curve: the chance that a positive outscores a negative, a tie half.

    With `max_fpr`, the area up to that false positive rate, standardised as in McClish (1989).

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75

    For several classes, `score` has a column for each: a matrix, a frame, or a dict from class to
    column. `labels` gives the class of each column; the default is the sorted classes. "ovr"
    averages each class against the rest, and "ovo" each pair (Hand and Till, 2001).

    >>> roc_auc(["a", "b", "c"], [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]])
    1.0

    For many labels, `y` is an indicator matrix of the same shape as `score`.
    """
    rows = RowOptions(**options)
    given = changed(roc_auc, max_fpr=max_fpr, average=average, multiclass=multiclass)
    return measure_any("roc_auc", y, score, labels, rows, **given)


@on_class_scores
def average_precision(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    labels: Data | None = None,
    average: Literal["macro", "weighted", "micro", "samples"] | None = "macro",
    **options: Unpack[BinaryOptions],
) -> Any:
    """The step-wise area under the PR curve: the mean precision at the positives' scores.

    With class scores, as in `roc_auc`, it averages each class against the rest; with an indicator
    matrix, each label.

    >>> average_precision([0, 1, 0, 1], [0.9, 0.8, 0.7, 0.6])
    0.5
    """
    rows = RowOptions(**options)
    given = changed(average_precision, average=average)
    return measure_any("average_precision", y, score, labels, rows, **given)


@on_scores
def pr_auc(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[BinaryOptions],
) -> float | pl.Expr:
    """The trapezoid area under the PR curve from (0, first precision), as Spark's `areaUnderPR`.

    Prefer `average_precision`: no threshold reaches the straight line between two points.

    >>> pr_auc([1, 0, 1, 0], [0.9, 0.9, 0.1, 0.1])
    0.5
    """
    return measure("pr_auc", y, score, RowOptions(**options))


@on_scores
def ks(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[BinaryOptions],
) -> float | pl.Expr:
    """The Kolmogorov-Smirnov statistic: the greatest |TPR - FPR|.

    >>> ks([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return measure("ks", y, score, RowOptions(**options))


@on_scores
def gini(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[BinaryOptions],
) -> float | pl.Expr:
    """The Gini coefficient, 2 AUC - 1.

    >>> gini([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return measure("gini", y, score, RowOptions(**options))


@on_scores
def equal_error_rate(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[BinaryOptions],
) -> float | pl.Expr:
    """The FPR where it equals the FNR, on the straight line between two points of the ROC curve.

    >>> equal_error_rate([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return measure("equal_error_rate", y, score, RowOptions(**options))


@with_options
def roc_curve(
    y: Data,
    score: Data,
    *,
    max_points: int | None = None,
    **options: Unpack[BinaryOptions],
) -> pl.DataFrame:
    """`threshold, fpr, tpr`: the origin, then each distinct score from the highest down.

    `max_points` keeps at most that many real points, chosen to keep the curve's shape.

    >>> roc_curve([0, 1, 1], [1, 2, 2]).rows()
    [(3, 0.0, 0.0), (2, 0.0, 1.0), (1, 1.0, 1.0)]
    """
    return on_data(Curve(roc_points(max_points)), RowOptions(**options), y, score)  # type: ignore[no-any-return]


@with_options
def pr_curve(
    y: Data,
    score: Data,
    *,
    max_points: int | None = None,
    **options: Unpack[BinaryOptions],
) -> pl.DataFrame:
    """`threshold, precision, recall` at each distinct score, from the highest down.

    >>> pr_curve([0, 1], [0.2, 0.7]).rows()
    [(0.7, 1.0, 1.0), (0.2, 0.5, 1.0)]
    """
    return on_data(Curve(pr_points(max_points)), RowOptions(**options), y, score)  # type: ignore[no-any-return]
