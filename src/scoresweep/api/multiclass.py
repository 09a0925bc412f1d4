"""How good the predicted classes are."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import (
    ClassScoreSource,
    on_class_scores,
    on_predictions,
    on_tables,
    table_or_data,
)
from scoresweep.backends.calls import TableCall
from scoresweep.inputs.classes import check_labels
from scoresweep.multiclass.matrix import ConfusionMatrix, count_matrix
from scoresweep.query.class_report import ClassReport
from scoresweep.query.measuring import measure_agreement, measure_classes, measure_predictions
from scoresweep.query.options import (
    LabelMetricOptions,
    LabelOptions,
    MemoryOptions,
    ProbabilityMetricOptions,
    with_options,
)
from scoresweep.query.plan import RowOptions

Average: TypeAlias = Literal["macro", "micro", "weighted"]


class _ReportOptions(LabelOptions, MemoryOptions): ...


@with_options
def confusion_matrix(
    y: Data,
    predicted: Data,
    *,
    labels: Data | None = None,
    **options: Unpack[LabelOptions],
) -> ConfusionMatrix:
    """Count the rows by true and predicted class.

    Parameters
    ----------
    y : array
        The true labels.
    predicted : array
        The predicted labels.
    labels : list, optional
        The classes, in order. It must hold every class that has rows. By default, those found,
        sorted.

    Returns
    -------
    ConfusionMatrix
        Its `counts` have the true classes in rows and the predicted ones in columns. Matrices of
        several batches can be added.

    Examples
    --------
    >>> matrix = confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    >>> matrix.labels, matrix.counts.tolist()
    (['cat', 'dog'], [[1, 1], [0, 1]])
    """
    return count_matrix(RowOptions(**options).reader(), y, predicted, labels)


@table_or_data("score")
@on_tables
def classification_report(
    data: Any = None,
    label: Any = None,
    score: Any = None,
    by: Any = None,
    *,
    y: Data | None = None,
    predicted: Any = None,
    labels: Data | None = None,
    **options: Unpack[_ReportOptions],
) -> Any:
    """Precision, recall, F1 and support for each class, and their averages.

    Parameters
    ----------
    data : table or array
        Any table that `evaluate` takes. Or leave the table out, and pass the labels and then the
        predicted classes as arrays.
    label : column name or expression
        The true labels.
    score : column name or expression, or a list of them
        The predicted classes. A list adds the column `model`.
    by : column name or list, optional
        Keys, for a result for each group. Without a table: an array, or a dict or frame of them.
    y : array, optional
        The true labels, when there is no table.
    predicted : array, optional
        Another name for `score`.
    labels : list, optional
        The classes, in order. It must hold every class that has rows. By default, those found,
        sorted.

    Returns
    -------
    DataFrame
        A row for each `class`, then one for each `average`: macro, micro and weighted. Those also
        have `accuracy`, and `majority_accuracy`, which always predicting the most common class
        would get. In an average, a class that is never predicted has precision 0.

    Examples
    --------
    >>> report = classification_report(["a", "a", "b"], ["a", "b", "b"])
    >>> report.select("class", "average", "recall").rows()[:3]
    [('a', None, 0.5), ('b', None, 1.0), (None, 'macro', 0.75)]
    """
    call = TableCall.of(by, options)
    return call.on_either(ClassReport(check_labels(labels)), y, data, label, score, predicted)


@on_predictions
def accuracy(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    labels: Data | None = None,
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The share of rows whose predicted class is the true one.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    predicted : array, column name or expression
        The predicted labels.
    labels : list, optional
        The classes, in order. It must hold every class that has rows. By default, those found,
        sorted.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> accuracy(["a", "b", "c", "c"], ["a", "b", "c", "a"])
    0.75
    """
    return measure_classes("accuracy", y, predicted, labels, RowOptions(**options))


@on_predictions
def precision(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average | None = None,
    labels: Data | None = None,
    **options: Unpack[ProbabilityMetricOptions],
) -> float | pl.Expr:
    """The precision, or positive predictive value (PPV): tp / (tp + fp).

    In an average, a true class that is never predicted has precision 0.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    predicted : array, column name or expression
        The predicted labels.
    average : {"macro", "micro", "weighted"}, optional
        For any number of classes: the plain mean over the classes, the value of their summed
        counts, or the mean weighted by their rows. Without it there are two classes, and the result
        is that of the positive one.
    labels : list, optional
        The classes, in order. It must hold every class that has rows. By default, those found,
        sorted.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> precision([0, 1, 1], [1, 1, 0])
    0.5
    >>> precision([0, 1, 1], [0, 0, 1], average="macro")
    0.75
    """
    return measure_predictions("precision", y, predicted, labels, RowOptions(**options), average)


@on_predictions
def recall(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average | None = None,
    labels: Data | None = None,
    **options: Unpack[ProbabilityMetricOptions],
) -> float | pl.Expr:
    """The recall, sensitivity or true positive rate (TPR): tp / (tp + fn).

    Its macro average is the balanced accuracy.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    predicted : array, column name or expression
        The predicted labels.
    average : {"macro", "micro", "weighted"}, optional
        For any number of classes: the plain mean over the classes, the value of their summed
        counts, or the mean weighted by their rows. Without it there are two classes, and the result
        is that of the positive one.
    labels : list, optional
        The classes, in order. It must hold every class that has rows. By default, those found,
        sorted.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> recall([0, 1, 1], [0, 0, 1])
    0.5
    >>> recall([0, 1, 1], [0, 0, 1], average="macro")
    0.75
    """
    return measure_predictions("recall", y, predicted, labels, RowOptions(**options), average)


@on_predictions
def f1(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average | None = None,
    labels: Data | None = None,
    **options: Unpack[ProbabilityMetricOptions],
) -> float | pl.Expr:
    """The F1 score, or Dice coefficient: 2 tp / (2 tp + fp + fn).

    An average is over the classes that are true or predicted. To choose the threshold with the best
    F1, see `best_fbeta`.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    predicted : array, column name or expression
        The predicted labels.
    average : {"macro", "micro", "weighted"}, optional
        For any number of classes: the plain mean over the classes, the value of their summed
        counts, or the mean weighted by their rows. Without it there are two classes, and the result
        is that of the positive one.
    labels : list, optional
        The classes, in order. It must hold every class that has rows. By default, those found,
        sorted.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> f1([0, 1, 1], [1, 1, 0])
    0.5
    >>> f1([0, 1, 2, 3], [0, 1, 3, 2], average="macro")
    0.5

    The Dice coefficient of each of two masks:

    >>> f1([[1, 1, 0], [1, 0, 255]], [[1, 0, 1], [1, 0, 1]], axis=1, ignore=255).tolist()
    [0.5, 1.0]
    """
    return measure_predictions("f1", y, predicted, labels, RowOptions(**options), average)


@on_predictions
def mcc(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    labels: Data | None = None,
    **options: Unpack[ProbabilityMetricOptions],
) -> float | pl.Expr:
    """Matthews' correlation coefficient of two or more classes, from -1 to 1.

    It is undefined when either column holds only one class.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    predicted : array, column name or expression
        The predicted labels.
    labels : list, optional
        The classes, in order. It must hold every class that has rows. By default, those found,
        sorted.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> round(mcc([0, 0, 1, 1], [0, 1, 1, 1]), 4)
    0.5774
    """
    return measure_agreement("mcc", y, predicted, labels, RowOptions(**options))


@on_predictions
def kappa(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    penalty: Literal["linear", "quadratic"] | None = None,
    labels: Data | None = None,
    **options: Unpack[ProbabilityMetricOptions],
) -> float | pl.Expr:
    """Cohen's kappa: the agreement of two columns of classes beyond chance, up to 1.

    Parameters
    ----------
    y : array, column name or expression
        The true labels, or those of one rater.
    predicted : array, column name or expression
        The predicted labels, or those of another.
    penalty : {"linear", "quadratic"}, optional
        For ordered classes, the weighted kappa: a disagreement costs the number of places between
        the two classes, or its square.
    labels : list, optional
        The classes, in order. It must hold every class that has rows. By default, those found,
        sorted. With a `penalty`, list text grades and grades that may have no rows, unless the
        column is an Enum or an ordered pandas Series, whose own order is taken.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> kappa([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    >>> round(kappa([1, 2, 3, 3], [1, 3, 3, 2], penalty="quadratic"), 4)
    0.6364
    """
    return measure_agreement("kappa", y, predicted, labels, RowOptions(**options), penalty=penalty)


@on_class_scores
def top_k_accuracy(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    k: int = 2,
    labels: Data | None = None,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The share of rows whose true class has one of the `k` highest scores.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : matrix, frame, dict or column names
        A column of scores for each class, or a dict from each class to its column.
    k : int, default 2
        How many classes count. Classes that tie for the last places share them.
    labels : list, optional
        The class of each column of scores. By default, the sorted classes.

    Returns
    -------
    float or expression
        Column names give a Polars expression.

    Examples
    --------
    >>> top_k_accuracy([0, 1, 2], [[5, 3, 2], [4, 3, 3], [1, 2, 7]], k=2)
    0.8333333333333334
    """
    return measure_classes("top_k_accuracy", y, score, labels, RowOptions(**options), k=k)
