"""Log loss and the Brier score, with scikit-learn's rules for labels and for clipping."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.errors import InputError, warn
from scoresweep.inputs.classes import places_among
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.options import shown
from scoresweep.sklearn import parameters, targets
from scoresweep.sklearn.binary import check_usual_labels, flags_of
from scoresweep.sklearn.describing import with_parameters
from scoresweep.threads import slices, thread_map


@with_parameters(
    normalize="False gives the sum, not the mean.",
    labels="All the classes, if `y_true` lacks some. The columns follow their sorted order.",
    y_pred="The deprecated name of `y_proba`.",
)
def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = "deprecated",
) -> float:
    """The log loss, or cross-entropy: the mean of -ln(the probability of the true class).

    Returns
    -------
    float

    Examples
    --------
    >>> round(log_loss(["ham", "spam"], [0.5, 0.5]), 4)
    0.6931
    """
    if not (isinstance(y_pred, str) and y_pred == "deprecated"):
        if y_proba is not None:
            raise InputError("Cannot use both `y_pred` and `y_proba`. Pass y_proba alone.")
        warn("`y_pred` was renamed to `y_proba` in version 1.9. Use that.", FutureWarning)
        y_proba = y_pred
    if y_proba is None:
        raise InputError("y_proba is missing. Pass the predicted probabilities.")
    parameters.check_flag("normalize", normalize)
    target, chances, weight = _read(y_true, y_proba, sample_weight, labels)
    truth, clip = _true_columns(target, chances, labels), _epsilon(chances)

    def losses(rows: slice) -> Array:
        true, block = truth(rows), chances[rows]
        if block.ndim == 1:
            block = np.abs(np.subtract(block, true == 0, dtype=np.float64))
        elif true.ndim == 1:
            block = block[np.arange(len(block)), true]
        logs: Array = -np.log(np.clip(block, clip, 1 - clip, dtype=np.float64))
        return logs if true.ndim == 1 else np.einsum("ij,ij->i", logs, true)

    total, mass = _summed(losses, chances, weight)
    return total / mass if normalize else total


@with_parameters(
    y_true="The true labels.",
    labels="All the classes, if `y_true` lacks some. The columns follow their sorted order.",
    scale_by_half='Halve it, to lie from 0 to 1. "auto" does so for two classes.',
)
def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The Brier score: the mean squared error of the probabilities, summed over the classes.

    Returns
    -------
    float

    Examples
    --------
    >>> brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    parameters.check_pos_label(pos_label)
    if automatic := isinstance(scale_by_half, str):
        parameters.check_option("scale_by_half", scale_by_half, ("auto",))
    else:
        parameters.check_flag("scale_by_half", scale_by_half)
    target, chances, weight = _read(y_true, y_proba, sample_weight, labels)
    truth: Callable[[slice], Array]
    if chances.ndim == 1:
        truth = _positives(target, pos_label).__getitem__
    else:
        truth = _true_columns(target, chances, labels)

    def losses(rows: slice) -> Array:
        true, errors = truth(rows), chances[rows].astype(np.float64)
        if true.ndim == errors.ndim:
            errors -= true
        else:
            errors[np.arange(len(errors)), true] -= 1
        squares: Array = (
            2 * errors**2 if errors.ndim == 1 else np.einsum("ij,ij->i", errors, errors)
        )
        return squares

    total, mass = _summed(losses, chances, weight)
    halved = chances.shape[1:] < (3,) if automatic else scale_by_half
    return total / mass / (2 if halved else 1)


def _read(
    y_true: Any, y_proba: Any, sample_weight: Any, labels: Any
) -> tuple[Any, Array, Column | None]:
    """One column of probabilities comes back flat."""
    parameters.check_arrays(labels=labels, optional=True)
    target, chances, weight = targets.read_scored(y_true, y_proba, sample_weight, "y_proba", (0, 1))
    return target, chances[:, 0] if chances.shape[1:] == (1,) else chances, weight


def _epsilon(chances: Array) -> float:
    narrow = chances.dtype.kind == "f" and chances.itemsize < 8
    return float(np.finfo(chances.dtype if narrow else np.float64).eps)


def _positives(target: Any, pos_label: Any) -> Array:
    if not isinstance(target, Column) or len(classes := targets.classes_in(target)) > 2:
        raise InputError("y_true is not binary. Pass a column of probabilities for each class.")
    if pos_label is None:
        if target.dtype == TEXT:
            check_usual_labels(classes)
        pos_label = 1 if classes.tolist() in ([0], [-1]) else classes.item(-1)
    return flags_of(target, pos_label)


def _true_columns(target: Any, chances: Array, labels: Any) -> Callable[[slice], Array]:
    """For some rows: the column of each one's class, or their part of an indicator matrix."""
    listed = None if labels is None else _sorted(labels)
    if isinstance(target, Column):
        classes = targets.classes_in(target) if listed is None else listed
        truth, size = places_among(target, classes).cast(np.int32).block, len(classes)
    elif listed is None and chances.ndim == 2:
        truth, size = target.__getitem__, target.shape[1]
    else:
        raise InputError("An indicator matrix needs probabilities of its shape, and no labels.")
    if size < 2 or size != (2 if chances.ndim == 1 else chances.shape[1]):
        raise InputError(
            f"There are {size} classes, but y_proba has the shape {chances.shape}. Pass a column "
            "for each of at least two classes, and list them in labels if y_true lacks some."
        )
    if chances.ndim == 2 and not targets.sum_to_one(chances, 1e-8 + math.sqrt(_epsilon(chances))):
        warn("The y_prob values do not sum to one. Make sure to pass probabilities.", UserWarning)
    return truth


def _sorted(labels: Any) -> Array:
    listed = targets.as_array(labels, "labels")
    classes = np.unique(listed)
    if classes.shape != listed.shape:
        raise InputError(f"labels must list each class once, but it is [{shown(listed.ravel())}].")
    if (classes != listed).any():
        warn(
            f"Labels passed were {labels}. Columns are taken in sorted order: {shown(classes)}.",
            UserWarning,
        )
    return classes


def _summed(
    losses: Callable[[slice], Array], chances: Array, weight: Column | None
) -> tuple[float, float]:
    """The weighted losses, and the weights."""

    def sums(rows: slice) -> tuple[float, float]:
        if weight is None:
            return losses(rows).sum(), rows.stop - rows.start
        weights = weight.block(rows)
        return (losses(rows) * weights).sum(), weights.sum()

    blocks = slices(0, len(chances), tuning.BLOCK_ROWS * len(chances) // chances.size + 1)
    total, mass = map(math.fsum, zip(*thread_map(sums, blocks, chances.size), strict=True))
    return total, mass
