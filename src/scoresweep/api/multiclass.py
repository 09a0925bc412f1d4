"""How good the predicted classes are."""

from __future__ import annotations

import math
from typing import Any, Literal, TypeAlias

from scoresweep.aliases import Data, IntoExpr, Missing, pl
from scoresweep.api.class_scores import ask, defined, measure_class_scores
from scoresweep.api.probability import Keys
from scoresweep.api.signatures import ClassScoreSource, on_class_scores, on_predictions
from scoresweep.catalogue import CLASS_METRICS, top_k
from scoresweep.engine.answering import answer
from scoresweep.inputs.classes import check_labels, read_predictions
from scoresweep.inputs.groups import key_columns, number_groups, with_keys
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import Reader
from scoresweep.multiclass.counts import AVERAGES, CLASS_RATES, class_counts
from scoresweep.query.class_report import report_table
from scoresweep.query.expressions import class_expression, names_a_column
from scoresweep.query.plan import Outcome, Plan
from scoresweep.query.subject import warn_undefined

Average: TypeAlias = Literal["macro", "micro", "weighted"]


def classification_report(
    y: Data,
    predicted: Data,
    *,
    labels: Data | None = None,
    by: Keys | None = None,
    weight: Data | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """`precision, recall, f1, support` for each `class`, then for each `average`.

    The rows of the averages (macro, micro, weighted) also have `accuracy` and `majority_accuracy`,
    that of always answering the most common class. In an average, a class that is never predicted
    has precision 0. `by` is a column, or a dict or frame of them.

    >>> report = classification_report(["a", "a", "b"], ["a", "b", "b"])
    >>> report.select("class", "average", "recall").rows()[:3]
    [('a', None, 0.5), ('b', None, 1.0), (None, 'macro', 0.75)]
    """
    names = check_labels(labels)
    keys, groups = number_groups(pl.DataFrame() if by is None else key_columns(by, "group"))
    rows = read_predictions(Reader(weight, missing, groups=groups), y, predicted, names)
    summary = class_counts(names)
    outcome = Outcome.of(rows, answer(rows, [summary]))
    table = report_table(outcome.answers[summary], outcome, names, missing == "drop")
    if by is None and any(table.get_column(name).has_nulls() for name in CLASS_RATES):
        warn_undefined("Part of the report", "true and predicted rows of each class")
        table = table.with_columns(pl.col(*CLASS_RATES).fill_null(math.nan))
    return with_keys(keys, table)


def _of_predictions(
    name: str, y: Any, predicted: Any, labels: Any, weight: Any, missing: Missing
) -> float | pl.Expr:
    metric = CLASS_METRICS[name]
    if names_a_column(y):
        return class_expression(Plan(weight, missing), metric, y, predicted, labels)
    names = check_labels(labels)
    rows = read_predictions(Reader(weight, missing), y, predicted, names)
    return defined(metric, float(metric.values([ask(rows, class_counts(names))], 1)[0]))


def _averaged(rate: str, average: str) -> str:
    check_choice("average", average, AVERAGES)
    return f"{average}_{rate}"


@on_predictions
def accuracy(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    labels: Data | None = None,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The share of rows whose predicted class is the true one.

    >>> accuracy(["a", "b", "c", "c"], ["a", "b", "c", "a"])
    0.75
    """
    return _of_predictions("accuracy", y, predicted, labels, weight, missing)


@on_predictions
def precision(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average,
    labels: Data | None = None,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The mean precision, with 0 for a true class that is never predicted. See also `confusion`.

    >>> precision([0, 1, 1], [0, 0, 1], average="macro")
    0.75
    """
    return _of_predictions(_averaged("precision", average), y, predicted, labels, weight, missing)


@on_predictions
def recall(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average,
    labels: Data | None = None,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The recall, averaged over the true classes. Its macro average is the balanced accuracy.

    >>> recall([0, 1, 1], [0, 0, 1], average="macro")
    0.75
    """
    return _of_predictions(_averaged("recall", average), y, predicted, labels, weight, missing)


@on_predictions
def f1(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    average: Average,
    labels: Data | None = None,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """F1, averaged over the classes that are true or predicted. For one class, see `confusion`.

    >>> f1([0, 1, 2, 3], [0, 1, 3, 2], average="macro")
    0.5
    """
    return _of_predictions(_averaged("f1", average), y, predicted, labels, weight, missing)


@on_class_scores
def top_k_accuracy(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    k: int = 2,
    labels: Data | None = None,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The share of rows whose true class has one of the `k` highest scores.

    `score` and `labels` are as in `roc_auc`. Classes that tie for the last places share them.

    >>> top_k_accuracy([0, 1, 2], [[5, 3, 2], [4, 3, 3], [1, 2, 7]], k=2)
    0.8333333333333334
    """
    return measure_class_scores(top_k(k), y, score, labels, Reader(weight, missing))
