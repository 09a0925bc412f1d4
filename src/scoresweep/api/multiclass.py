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
from scoresweep.query.measuring import measure_classes
from scoresweep.query.options import (
    LabelOptions,
    Limits,
    with_options,
)
from scoresweep.query.plan import RowOptions

Average: TypeAlias = Literal["macro", "micro", "weighted"]


class _ReportOptions(LabelOptions, Limits): ...


@with_options
def confusion_matrix(
    y: Data,
    predicted: Data,
    *,
    labels: Data | None = None,
    **options: Unpack[LabelOptions],
) -> ConfusionMatrix:
    """Count the rows by true and predicted class.

    The classes are those found in either column, sorted. `labels` sets their order and may add
    some that have no rows; it must list every class that has.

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
    """`precision, recall, f1, support` for each `class`, then for each `average`.

    Pass a table and the names of the true and the predicted classes, or `y` and `predicted` as
    data. The rows of the averages (macro, micro, weighted) also have `accuracy` and
    `majority_accuracy`, that of always answering the most common class. In an average, a class
    that is never predicted has precision 0.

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
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The share of rows whose predicted class is the true one.

    >>> accuracy(["a", "b", "c", "c"], ["a", "b", "c", "a"])
    0.75
    """
    return measure_classes("accuracy", y, predicted, labels, RowOptions(**options))


@on_predictions
def precision(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average,
    labels: Data | None = None,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The mean precision, with 0 for a true class that is never predicted. See also `confusion`.

    >>> precision([0, 1, 1], [0, 0, 1], average="macro")
    0.75
    """
    return measure_classes(
        "precision", y, predicted, labels, RowOptions(**options), average=average
    )


@on_predictions
def recall(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average,
    labels: Data | None = None,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The recall, averaged over the true classes. Its macro average is the balanced accuracy.

    >>> recall([0, 1, 1], [0, 0, 1], average="macro")
    0.75
    """
    return measure_classes("recall", y, predicted, labels, RowOptions(**options), average=average)


@on_predictions
def f1(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average,
    labels: Data | None = None,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """F1, averaged over the classes that are true or predicted. For one class, see `confusion`.

    >>> f1([0, 1, 2, 3], [0, 1, 3, 2], average="macro")
    0.5
    """
    return measure_classes("f1", y, predicted, labels, RowOptions(**options), average=average)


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

    `score` and `labels` are as in `roc_auc`. Classes that tie for the last places share them.

    >>> top_k_accuracy([0, 1, 2], [[5, 3, 2], [4, 3, 3], [1, 2, 7]], k=2)
    0.8333333333333334
    """
    return measure_classes("top_k_accuracy", y, score, labels, RowOptions(**options), k=k)
