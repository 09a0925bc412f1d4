"""The curves, in scikit-learn's direction and with its end points."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_one
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial
from scoresweep.errors import InputError, warn
from scoresweep.inputs.column import Column
from scoresweep.metrics.points import Points
from scoresweep.sklearn import parameters, targets
from scoresweep.sklearn.binary import binary_rows, check_usual_labels, flags_of
from scoresweep.sklearn.describing import with_parameters
from scoresweep.threads import slices, thread_map

NO_POSITIVES = "No positive class found in y_true, so recall is set to one at every threshold."


@dataclass(frozen=True)
class _MarkedPoints(Points):
    """With `gains`, true at each step that flags a positive: sums of weights would be inexact."""

    at_scores = True

    def read_steps(self, steps: Steps) -> Partial:
        return {**super().read_steps(steps), "gains": steps.pos > 0}


def _points(
    columns: tuple[str, ...], y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any
) -> tuple[Partial, Array, np.dtype[Any]]:
    """The points from the origin on, the classes, and the type of the scores."""
    parameters.check_pos_label(pos_label)
    labels, scores, weight = targets.read_scored(y_true, y_score, sample_weight)
    if not isinstance(labels, Column):
        raise InputError("multilabel-indicator format is not supported. Pass one of its columns.")
    classes = targets.classes_in(labels)
    if pos_label is None:
        if len(classes) > 2:
            raise InputError("multiclass format is not supported. Pass pos_label to choose one.")
        check_usual_labels(classes)
    rows = binary_rows(flags_of(labels, 1 if pos_label is None else pos_label), scores, weight)
    return answer_one(rows, _MarkedPoints(columns, with_origin=True)), classes, scores.dtype


def _from_infinity(thresholds: Array) -> Array:
    thresholds = thresholds.astype(np.float64, copy=False)
    thresholds[0] = np.inf
    return thresholds


def _each(work: Callable[[Array], Array], *arrays: Array) -> list[Array]:
    return thread_map(work, arrays, len(arrays[0]))


def _kept(marks: Array, *arrays: Array) -> list[Array]:
    """The marked points, and always the origin, the first and the last."""
    marks[:2] = marks[-1] = True
    at = marks.nonzero()[0]
    return _each(lambda array: array.take(at), *arrays)


def _beside_gains(gains: Array) -> Array:
    marks: Array = gains | np.append(gains[1:], True)
    return marks


def _bends(*counts: Array) -> Array:
    """Where the step into a point differs from the step out of it."""
    marks = np.zeros(len(counts[0]), bool)

    def mark(rows: slice) -> None:
        for count in counts:
            around = count[rows.start - 1 : rows.stop + 1]
            steps = around[1:] - around[:-1]
            marks[rows] |= steps[1:] != steps[:-1]

    thread_map(mark, slices(1, len(marks) - 1, tuning.BLOCK_ROWS), len(marks))
    return marks


def _reversed(array: Array) -> Array:
    return array[::-1].copy()


@with_parameters(y_true="The true labels, of two classes.")
def confusion_matrix_at_thresholds(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> tuple[Array, Array, Array, Array, Array]:
    """The confusion matrix at each distinct score, from the highest down.

    Returns
    -------
    tns, fps, fns, tps, thresholds : numpy.ndarray

    Examples
    --------
    >>> confusion_matrix_at_thresholds([0, 1, 1], [0.1, 0.4, 0.8])[3]
    array([1., 2., 2.])
    """
    names = "tn", "fp", "fn", "tp"
    found, _, dtype = _points(names, y_true, y_score, pos_label, sample_weight)
    tns, fps, fns, tps = (found[name][1:] for name in names)
    return tns, fps, fns, tps, found["threshold"][1:].astype(dtype, copy=False)


@with_parameters(y_true="The true labels, of two classes.")
def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """The ROC curve: sensitivity (TPR) against 1 - specificity (FPR).

    Returns
    -------
    fpr, tpr, thresholds : numpy.ndarray
        From a threshold of infinity down.

    Examples
    --------
    >>> roc_curve([0, 1, 1], [0.1, 0.4, 0.8])[1]
    array([0. , 0.5, 1. , 1. ])
    """
    parameters.check_flag("drop_intermediate", drop_intermediate)
    found, _, _ = _points(("fp", "tp"), y_true, y_score, pos_label, sample_weight)
    fps, tps, thresholds = found["fp"], found["tp"], _from_infinity(found["threshold"])
    if drop_intermediate:
        fps, tps, thresholds = _kept(_bends(fps, tps), fps, tps, thresholds)
    for counts, kind in ((fps, "negative"), (tps, "positive")):
        if counts[-1] == 0:
            parameters.warn_undefined(f"No {kind} samples in y_true, so one of the rates is NaN.")
    fpr, tpr = _each(lambda counts: counts / (counts[-1] or np.nan), fps, tps)
    return fpr, tpr, thresholds


@with_parameters(y_true="The true labels, of two classes.")
def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision (PPV) and recall (sensitivity) at each threshold.

    Returns
    -------
    precision, recall, thresholds : numpy.ndarray
        From the lowest threshold up. The last point, (1, 0), has no threshold.

    Examples
    --------
    >>> precision_recall_curve([0, 1], [0.1, 0.4])
    (array([0.5, 1. , 1. ]), array([1., 1., 0.]), array([0.1, 0.4]))
    """
    parameters.check_flag("drop_intermediate", drop_intermediate)
    found, _, dtype = _points(("precision", "recall"), y_true, y_score, pos_label, sample_weight)
    precision, recall, thresholds = found["precision"], found["recall"], found["threshold"]
    if drop_intermediate:
        marks = _beside_gains(found["gains"])
        precision, recall, thresholds = _kept(marks, precision, recall, thresholds)
    if np.isnan(recall[-1]):
        warn(NO_POSITIVES, UserWarning)
        recall[:] = 1
    precision[0], recall[0] = 1, 0
    precision, recall = _each(_reversed, precision, recall)
    return precision, recall, thresholds[1:].astype(dtype, copy=False)[::-1]


@with_parameters(y_true="The true labels, of two classes.")
def det_curve(
    y_true: Any,
    y_score: Any,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """The detection error tradeoff (DET) curve: misses against false alarms.

    Returns
    -------
    fpr, fnr, thresholds : numpy.ndarray
        From the last threshold with no miss to the first with no false alarm.

    Examples
    --------
    >>> det_curve([0, 1, 0, 1], [0.1, 0.3, 0.4, 0.8])
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]), array([0.3, 0.4, 0.8]))
    """
    parameters.check_flag("drop_intermediate", drop_intermediate)
    found, classes, _ = _points(("fpr", "fnr"), y_true, y_score, pos_label, sample_weight)
    if len(classes) != 2:
        raise InputError(f"The DET curve needs two classes, but y_true has {len(classes)}.")
    fpr, fnr, thresholds = found["fpr"], found["fnr"], _from_infinity(found["threshold"])
    if np.isnan(fpr[0] + fnr[0]):
        warn("One class has no weight, so its error rate is NaN.", RuntimeWarning)
    if drop_intermediate:
        marks = _beside_gains(found["gains"])
        marks[0] = True
        fpr, fnr, thresholds = fpr[marks], fnr[marks], thresholds[marks]
    first = len(fpr) - 1 - np.count_nonzero(fpr > 0)
    last = np.count_nonzero(fnr > 0)
    fpr, fnr = _each(_reversed, fpr[first : last + 1], fnr[first : last + 1])
    return fpr, fnr, thresholds[first : last + 1][::-1]


@with_parameters(x="The x of each point, in rising or falling order.", y="The y of each point.")
def auc(x: Any, y: Any) -> float:
    """The area under any curve, by trapezoids.

    Returns
    -------
    float

    Examples
    --------
    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    parameters.check_arrays(x=x, y=y)
    x, y = (
        targets.read_numbers(*named).astype(np.float64, copy=False)
        for named in ((x, "x"), (y, "y"))
    )
    targets.check_lengths(x, y)
    if len(x) < 2 or not len(x) == x.size == y.size:
        raise InputError(
            f"At least 2 points are needed, in one column each, but the shapes are {x.shape} and "
            f"{y.shape}."
        )
    widths = np.diff(x.ravel())
    if (falls := (widths < 0).any()) and not (widths <= 0).all():
        raise InputError("x is neither increasing nor decreasing. Sort the points by x.")
    return float(np.trapezoid(y.ravel(), dx=widths) * (-1 if falls else 1))
