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
from scoresweep.query.asking import on_data, pooled
from scoresweep.query.curves import Curve
from scoresweep.query.measuring import measure, measure_any
from scoresweep.query.options import (
    BinaryMetricOptions,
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
    **options: Unpack[BinaryMetricOptions],
) -> Any:
    """The area under the ROC curve, also called the AUC, AUROC or c-statistic.

    It is the chance that a random positive outscores a random negative, where a tie counts half.

    Parameters
    ----------
    y : array, column name or expression
        The true labels. For many labels a row, a matrix of 0 and 1 with the shape of `score`.
    score : array, column name or expression
        The model's scores. Only their order matters. For several classes, a matrix or frame with a
        column for each, or a dict from each class to its column.
    max_fpr : float, optional
        Gives the partial AUC up to this false positive rate, standardised so that chance is 0.5
        (McClish, 1989).
    labels : list, optional
        The class of each column of scores. By default, the sorted classes.
    multiclass : {"ovr", "ovo"}, default "ovr"
        For several classes: each against the rest, or each pair (Hand and Till, 2001).
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        For several classes or labels: the plain mean of their areas, the mean weighted by their
        rows, the area of all their scores pooled, or the mean of each row's area. None gives each
        area.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis` or `average=None`. Column names give a Polars expression.
        It is NaN, with a warning, unless both classes have rows.

    Examples
    --------
    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75

    Three classes:

    >>> roc_auc(["a", "b", "c"], [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]])
    1.0

    Each column of a matrix of features, against one column of labels:

    >>> roc_auc([[0], [0], [1]], [[1, 9], [2, 7], [3, 8]], axis=0).tolist()
    [1.0, 0.5]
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
    **options: Unpack[BinaryMetricOptions],
) -> Any:
    """The area under the precision-recall curve, also called AP or AUPRC.

    It is the mean of the precision at each positive's score, with no interpolation. When positives
    are rare, it says more than the ROC AUC.

    Parameters
    ----------
    y : array, column name or expression
        The true labels. For many labels a row, a matrix of 0 and 1 with the shape of `score`.
    score : array, column name or expression
        The model's scores. Only their order matters. For several classes, a matrix or frame with a
        column for each, or a dict from each class to its column.
    labels : list, optional
        The class of each column of scores. By default, the sorted classes.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        For several classes or labels: the plain mean of their areas, the mean weighted by their
        rows, the area of all their scores pooled, or the mean of each row's area. None gives each
        area.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis` or `average=None`. Column names give a Polars expression.
        It is NaN, with a warning, unless both classes have rows.

    Examples
    --------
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
    **options: Unpack[BinaryMetricOptions],
) -> float | pl.Expr:
    """The trapezoid area under the precision-recall curve, as Spark's `areaUnderPR`.

    The curve starts at recall 0 with the first precision. Prefer `average_precision`: no threshold
    reaches the straight line between two points.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The model's scores. Only their order matters.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> pr_auc([1, 0, 1, 0], [0.9, 0.9, 0.1, 0.1])
    0.5
    """
    return measure("pr_auc", y, score, RowOptions(**options))


@on_scores
def ks(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[BinaryMetricOptions],
) -> float | pl.Expr:
    """The Kolmogorov-Smirnov statistic: the greatest gap between the TPR and the FPR.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The model's scores. Only their order matters.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> ks([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return measure("ks", y, score, RowOptions(**options))


@on_scores
def gini(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[BinaryMetricOptions],
) -> float | pl.Expr:
    """The Gini coefficient, also called the accuracy ratio or Somers' D: 2 AUC - 1.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The model's scores. Only their order matters.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> gini([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return measure("gini", y, score, RowOptions(**options))


@on_scores
def equal_error_rate(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[BinaryMetricOptions],
) -> float | pl.Expr:
    """The equal error rate (EER): the false positive rate where it equals the false negative rate.

    Between two points of the ROC curve, it is read from the straight line that joins them.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The model's scores. Only their order matters.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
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
    """The ROC curve: sensitivity (TPR) against 1 - specificity (FPR) at every threshold.

    Parameters
    ----------
    y : array
        The true labels. An array of any shape, such as a batch of masks, is pooled.
    score : array
        The scores, with the shape of `y`.
    max_points : int, optional
        Keep at most this many of the points, chosen to preserve the curve's shape.

    Returns
    -------
    polars.DataFrame
        The columns `threshold`, `fpr` and `tpr`: first the origin, then each distinct score from
        the highest down. Take them by name: scikit-learn's tuple has another order.

    Examples
    --------
    >>> roc_curve([0, 1, 1], [1, 2, 2]).rows()
    [(3, 0.0, 0.0), (2, 0.0, 1.0), (1, 1.0, 1.0)]
    """
    return on_data(Curve(roc_points(max_points)), *pooled(RowOptions(**options), y, score))  # type: ignore[no-any-return]


@with_options
def pr_curve(
    y: Data,
    score: Data,
    *,
    max_points: int | None = None,
    **options: Unpack[BinaryOptions],
) -> pl.DataFrame:
    """The precision-recall curve: precision (PPV) and recall (sensitivity) at every threshold.

    Parameters
    ----------
    y : array
        The true labels. An array of any shape, such as a batch of masks, is pooled.
    score : array
        The scores, with the shape of `y`.
    max_points : int, optional
        Keep at most this many of the points, chosen to preserve the curve's shape.

    Returns
    -------
    polars.DataFrame
        The columns `threshold`, `precision` and `recall`, for each distinct score from the highest
        down. Take them by name: scikit-learn's tuple has another order.

    Examples
    --------
    >>> pr_curve([0, 1], [0.2, 0.7]).rows()
    [(0.7, 1.0, 1.0), (0.2, 0.5, 1.0)]
    """
    return on_data(Curve(pr_points(max_points)), *pooled(RowOptions(**options), y, score))  # type: ignore[no-any-return]
