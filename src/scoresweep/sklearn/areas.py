"""ROC AUC and average precision of binary, multiclass and multilabel targets."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial as bind
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_one
from scoresweep.engine.summary import by_group
from scoresweep.errors import InputError, warn
from scoresweep.inputs.classes import check_labels, places_among
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import Column
from scoresweep.inputs.options import shown
from scoresweep.inputs.reader import Reader, as_scores
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.areas import Areas
from scoresweep.multiclass.areas import one_against_one, weighted_mean
from scoresweep.multiclass.multilabel import AVERAGES, multilabel_area
from scoresweep.multiclass.scores import ClassScores, transposed
from scoresweep.sklearn import parameters, targets
from scoresweep.sklearn.binary import binary_rows, check_usual_labels, flags_of
from scoresweep.sklearn.curves import NO_POSITIVES
from scoresweep.sklearn.describing import with_parameters


@dataclass
class _Areas:
    """The area of each group of some rows. Threads call it, so `finish` gives its warning."""

    of_rows: Callable[[Rows], tuple[Array, bool]]  # and whether any was undefined
    warn: Callable[[], None]
    undefined: bool = False

    def __call__(self, rows: Rows) -> Array:
        areas, undefined = self.of_rows(rows)
        if undefined:
            self.undefined = True
        return areas

    def finish(self, value: Any) -> Any:
        if self.undefined:
            self.warn()
        return value

    def binary(self, flags: Array, scores: Array, weight: Column | None) -> Any:
        return self.finish(float(self(binary_rows(flags, scores, weight))[0]))

    def averaged(
        self, flags: Array, scores: Array, weight: Column | None, average: str | None
    ) -> Any:
        if scores.shape != flags.shape:
            raise InputError(f"y_true has the shape {flags.shape} but y_score has {scores.shape}.")
        if average == "samples" and weight is not None:  # even a row without weight may warn
            each = np.asarray(multilabel_area(self, Reader(), flags.T, scores.T, None))
            return self.finish(float(weighted_mean(each, weight.block())))
        area = multilabel_area(self, Reader(weight), flags, scores, average)
        if average == "weighted" and self.undefined:
            present = flags if weight is None else flags[weight.block() > 0]
            if not present.any():
                return 0
        return self.finish(area)


def _roc_aucs(max_fpr: float | None, rows: Rows) -> tuple[Array, bool]:
    metric = catalogue.metric("roc_auc", max_fpr=max_fpr)
    areas = metric.values(answer_one(rows, metric.summary), rows.groups.size)
    return areas, bool(np.isnan(areas).any())


def _warn_of_one_class() -> None:
    parameters.warn_undefined("Only one class is present in y_true, so the ROC AUC is NaN.")


def _average_precisions(rows: Rows) -> tuple[Array, bool]:
    found, groups = answer_one(rows, Areas()), rows.groups.size
    positives, negatives = (by_group(found, n, groups, 0) > 0 for n in ("positives", "negatives"))
    areas = by_group(found, "average_precision", groups)
    return np.where(positives & negatives, areas, positives), not positives.all()


@with_parameters(
    y_score="The positive class's scores, or a column of scores for each class.",
    max_fpr="Gives the standardised partial AUC up to this false positive rate.",
    multi_class='For several classes: "ovr", each against the rest, or "ovo", each pair.',
    labels="The class of each column of scores. By default the sorted classes.",
)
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
    """The area under the ROC curve (AUROC). Of two classes, the greater label is the positive one.

    Returns
    -------
    float or numpy.ndarray
        An array with a value for each class if `average` is None.

    Examples
    --------
    >>> roc_auc_score(["ham", "ham", "spam", "spam"], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    parameters.check_option("average", average, AVERAGES)
    parameters.check_option("multi_class", multi_class, ("raise", "ovr", "ovo"))
    parameters.check_arrays(labels=labels, optional=True)
    valid = max_fpr is None or (isinstance(max_fpr, numbers.Real) and 0 < max_fpr <= 1)
    parameters.require(valid, "max_fpr", max_fpr, "a number in (0, 1] or None")
    target, scores, weight = targets.read_scored(y_true, y_score, sample_weight)
    areas = _Areas(bind(_roc_aucs, max_fpr), _warn_of_one_class)
    if not isinstance(target, Column):
        if (low := target.min()) != (high := target.max()):
            check_usual_labels(np.array([low, high]))
        return areas.averaged(target == 1, scores, weight, average)

    classes = targets.classes_in(target)
    if len(classes) <= 2 and (scores.ndim == 1 or scores.shape[1] <= 2):
        if len(classes) == 1:
            _warn_of_one_class()
            return np.nan
        return areas.binary(flags_of(target, classes.item(1)), scores, weight)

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
        return areas.averaged(_indicators(truth, len(classes)), scores, weight, average)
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


@with_parameters(y_score="The positive class's scores, or a column of scores for each class.")
def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    """The step-wise area under the precision-recall curve (AP, AUPRC).

    Returns
    -------
    float or numpy.ndarray
        An array with a value for each class if `average` is None.

    Examples
    --------
    >>> average_precision_score([0, 1, 0, 1], [0.9, 0.8, 0.7, 0.6])
    0.5
    """
    parameters.check_option("average", average, AVERAGES)
    parameters.check_pos_label(pos_label, optional=False)
    target, scores, weight = targets.read_scored(y_true, y_score, sample_weight)
    areas = _Areas(_average_precisions, bind(warn, NO_POSITIVES, UserWarning))
    if isinstance(target, Column) and len(classes := targets.classes_in(target)) <= 2:
        if len(classes) == 2 and pos_label not in classes.tolist():
            raise targets.not_a_label(pos_label, classes)
        return areas.binary(flags_of(target, pos_label), scores, weight)
    if pos_label != 1:
        raise InputError("pos_label is fixed to 1 unless y_true is binary. Leave it out.")
    if isinstance(target, Column):
        flags = _indicators(_places(target, classes, scores), len(classes))
    else:
        flags = target == 1
    return areas.averaged(flags, scores, weight, average)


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
    return flags.T
