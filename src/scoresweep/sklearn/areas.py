"""ROC AUC and average precision of binary, multiclass and multilabel targets."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from functools import partial as bind
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_one
from scoresweep.engine.summary import by_group
from scoresweep.errors import InputError, warn
from scoresweep.inputs.classes import check_labels, places_among, shown
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import as_scores
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.areas import Areas
from scoresweep.multiclass.areas import one_against_one
from scoresweep.multiclass.scores import ClassScores, transposed
from scoresweep.sklearn import parameters, targets
from scoresweep.sklearn.binary import binary_rows, check_usual_labels, flags_of
from scoresweep.sklearn.curves import NO_POSITIVES

_AVERAGES = "micro", "macro", "samples", "weighted", None


def _roc_aucs(max_fpr: float | None, rows: Rows) -> Array:
    metric = catalogue.metric("roc_auc", max_fpr=max_fpr)
    areas = metric.values(answer_one(rows, metric.summary), rows.groups.size)
    if np.isnan(areas).any():
        _warn_of_one_class()
    return areas


def _warn_of_one_class() -> None:
    parameters.warn_undefined("Only one class is present in y_true, so the ROC AUC is NaN.")


def _average_precisions(rows: Rows) -> Array:
    found, groups = answer_one(rows, Areas()), rows.groups.size
    positives, negatives = (by_group(found, n, groups, 0) > 0 for n in ("positives", "negatives"))
    if not positives.all():
        warn(NO_POSITIVES, UserWarning)
    return np.where(positives & negatives, by_group(found, "average_precision", groups), positives)


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """The area under the ROC curve. Of two classes, the greater label is the positive one.

    >>> roc_auc_score(["ham", "ham", "spam", "spam"], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    parameters.check_option("average", average, _AVERAGES)
    parameters.check_option("multi_class", multi_class, ("raise", "ovr", "ovo"))
    parameters.check_arrays(labels=labels, optional=True)
    valid = max_fpr is None or (isinstance(max_fpr, numbers.Real) and 0 < max_fpr <= 1)
    parameters.require(valid, "max_fpr", max_fpr, "a number in (0, 1] or None")
    target, scores, weight = targets.read_scored(y_true, y_score, sample_weight)
    areas = bind(_roc_aucs, max_fpr)
    if not isinstance(target, Column):
        if (low := target.min()) != (high := target.max()):
            check_usual_labels(np.array([low, high]))
        return _averaged(areas, transposed(target == 1), scores, weight, average)

    classes = targets.classes_in(target)
    if len(classes) <= 2 and (scores.ndim == 1 or scores.shape[1] <= 2):
        if len(classes) == 1:
            _warn_of_one_class()
            return np.nan
        return float(areas(binary_rows(flags_of(target, classes.item(1)), scores, weight))[0])

    if max_fpr not in (None, 1):
        raise InputError("Partial AUC is not available for multiclass targets. Leave max_fpr out.")
    if multi_class == "raise":
        raise InputError("multi_class must be in ('ovo', 'ovr') for a multiclass target.")
    _check_probabilities(scores)
    if average == "samples" or (average == "micro" and multi_class == "ovo"):
        raise InputError(f"average={average!r} does not apply to multi_class={multi_class!r}.")
    if average is None and multi_class == "ovo":
        raise NotImplementedError("multi_class='ovo' needs average='macro' or 'weighted'.")
    classes = classes if labels is None else _ordered(labels)
    truth = _places(target, classes, scores)
    if multi_class == "ovr":
        return _averaged(areas, _indicators(truth, len(classes)), scores, weight, average)
    if weight is not None:
        raise InputError(
            "sample_weight is not supported for multi_class='ovo'. Use scoresweep.roc_auc for that."
        )
    columns = [as_scores(as_column(column, "y_score")) for column in transposed(scores)]
    paired = ClassScores(Rows(truth, columns[0], None, Groups()), columns)
    area = one_against_one(paired, weighted=average == "weighted")
    if area != area:
        _warn_of_one_class()
    return np.float64(area)


def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    """The step-wise area under the precision-recall curve.

    >>> average_precision_score([0, 1, 0, 1], [0.9, 0.8, 0.7, 0.6])
    0.5
    """
    parameters.check_option("average", average, _AVERAGES)
    parameters.check_pos_label(pos_label, optional=False)
    target, scores, weight = targets.read_scored(y_true, y_score, sample_weight)
    if isinstance(target, Column) and len(classes := targets.classes_in(target)) <= 2:
        if len(classes) == 2 and pos_label not in classes.tolist():
            raise targets.not_a_label(pos_label, classes)
        rows = binary_rows(flags_of(target, pos_label), scores, weight)
        return float(_average_precisions(rows)[0])
    if pos_label != 1:
        raise InputError("pos_label is fixed to 1 unless y_true is binary. Leave it out.")
    if isinstance(target, Column):
        flags = _indicators(_places(target, classes, scores), len(classes))
    else:
        flags = transposed(target == 1)
    return _averaged(_average_precisions, flags, scores, weight, average)


def _check_probabilities(scores: Array) -> None:
    if scores.ndim != 2 or not targets.sum_to_one(scores, 1e-8 + 1e-5):
        raise InputError(
            "Target scores need to be probabilities for a multiclass target: a column for each "
            "class, and rows that sum to 1. scoresweep.roc_auc takes any scores."
        )


def _ordered(labels: Any) -> Array:
    classes = check_labels(np.asarray(labels))
    assert classes is not None
    if classes.tolist() != sorted(classes.tolist()):
        raise InputError(f"Parameter 'labels' must be ordered, but it is [{shown(classes)}].")
    return classes


def _places(target: Column, classes: Array, scores: Array) -> Column:
    if scores.shape[1:] != classes.shape:
        raise InputError(
            f"y_score needs a column for each of {len(classes)} classes, but its shape is "
            f"{scores.shape}."
        )
    return places_among(target, classes)


def _indicators(truth: Column, size: int) -> Array:
    flags: Array = np.arange(size, dtype=np.int32)[:, np.newaxis] == truth.cast(np.int32).block()
    return flags


def _averaged(
    areas: Callable[[Rows], Array],
    flags: Array,
    scores: Array,
    weight: Column | None,
    average: str | None,
) -> Any:
    """`flags` has a row for each label, and `scores` a column."""
    labels, size = flags.shape
    if scores.shape != (size, labels):
        raise InputError(f"y_true has the shape {size, labels} but y_score has {scores.shape}.")
    weights = None if weight is None else weight.block()
    if average == "micro":
        pooled = None if weights is None else as_column(np.repeat(weights, labels), "weight")
        return float(areas(binary_rows(flags.T.ravel(), scores.ravel(), pooled))[0])
    if average == "samples":
        samples = Groups(np.repeat(np.arange(size, dtype=np.int32), labels), size)
        found, shares = areas(binary_rows(flags.T.ravel(), scores.ravel(), None, samples)), weights
    else:
        shares = None
        if average == "weighted":
            shares = np.array([f.sum() if weights is None else weights @ f for f in flags])
            if not shares.any():
                return 0
        pairs = zip(flags, transposed(scores), strict=True)
        found = np.concatenate([areas(binary_rows(f, score, weight)) for f, score in pairs])
    if average is None:
        return found
    return float(
        np.average(found if shares is None else np.where(shares, found, 0), weights=shares)
    )
