"""What a history of losses by epoch says about the fit."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from scoresweep.aliases import Floats
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import is_polars
from scoresweep.inputs.options import check_number
from scoresweep.inputs.reader import numeric

Verdict: TypeAlias = Literal[
    "overfitting", "still improving", "levelled off", "underfitting", "diverging"
]

_TRAIN_NAMES = "loss", "train_loss", "training_loss"
_VALIDATION_NAMES = "val_loss", "validation_loss", "valid_loss", "eval_loss"
_EPOCHS_TO_SEE_NOISE = 10
_MAX_SMOOTHED_EPOCHS = 101


@dataclass(frozen=True)
class FitDiagnosis:
    """What `diagnose_fit` found. Print it for the verdict and the advice.

    Attributes
    ----------
    verdict : str
        "overfitting", "still improving", "levelled off", "underfitting" or "diverging".
    reason : str
        The evidence, and what to try next.
    best_epoch : int
        The epoch with the lowest validation loss, counted from 1.
    best_validation_loss : float
        That loss.
    gap : float
        The validation loss minus the training loss at that epoch.

    Examples
    --------
    >>> diagnose_fit([0.9, 0.6, 0.4], [0.9, 0.7, 0.5]).verdict
    'still improving'
    """

    verdict: Verdict
    reason: str
    best_epoch: int
    best_validation_loss: float
    gap: float

    def __str__(self) -> str:
        return f"{self.verdict.capitalize()}: {self.reason}"


def diagnose_fit(
    train_loss: Any,
    validation_loss: Any = None,
    *,
    baseline: float | None = None,
    tolerance: float = 0.01,
) -> FitDiagnosis:
    """The best epoch, and whether the model is overfitting, still improving or has levelled off.

    A run in which both losses rise is diverging.

    Parameters
    ----------
    train_loss : array, or a history
        The training loss of each epoch. Or a Keras-style history, dict or frame with both `loss`
        and `val_loss`.
    validation_loss : array, optional
        The validation loss of each epoch. Leave it out with a history.
    baseline : float, optional
        The loss of a trivial model. A run that levels off with a training loss no lower than this
        is underfitting.
    tolerance : float, default 0.01
        A change counts when it exceeds this share of the lowest loss, and the noise between epochs.

    Returns
    -------
    FitDiagnosis
        The `verdict` with its `reason`, and the `best_epoch`.

    Examples
    --------
    >>> found = diagnose_fit([0.9, 0.6, 0.4, 0.3, 0.2], [0.9, 0.7, 0.6, 0.7, 0.8])
    >>> found.verdict, found.best_epoch, found.best_validation_loss
    ('overfitting', 3, 0.6)
    """
    train, validation = read_history(train_loss, validation_loss)
    check_number("tolerance", tolerance, 0, math.inf, "[)")
    if baseline is not None:
        check_number("baseline", baseline, ends="()")
    if len(train) < 2:
        raise InputError("One epoch shows no trend. Pass the losses of at least two.")
    best = int(validation.argmin())
    verdict, reason = _judge(train, validation, baseline, float(tolerance))
    lowest = float(validation[best])
    return FitDiagnosis(verdict, reason, best + 1, lowest, lowest - float(train[best]))


def _judge(
    train: Floats, validation: Floats, baseline: float | None, tolerance: float
) -> tuple[Verdict, str]:
    epochs, best = len(train), int(validation.argmin())
    width = min(max(epochs // 10, 1), _MAX_SMOOTHED_EPOCHS)
    smooth, smooth_train = _running_median(validation, width), _running_median(train, width)
    least, noise = tolerance * abs(validation[best]), 5 * _noise(validation)
    margin, turn = max(least, noise / math.sqrt(width)), int(smooth.argmin())

    def has_risen(losses: Floats, smoothed: Floats) -> bool:
        # The median lags, and hides a blow-up in the last few epochs. One epoch may be a spike.
        lately = losses[-2:].min() - smoothed[turn] > max(least, noise)
        return bool(lately or smoothed[-1] - smoothed[turn] > margin)

    if has_risen(validation, smooth):
        rise = (
            f"validation loss rose from {validation[best]:.4g} at epoch {best + 1} to "
            f"{validation[-1]:.4g}, while training loss went from {train[best]:.4g} to "
            f"{train[-1]:.4g}."
        )
        if has_risen(train, smooth_train):
            return "diverging", f"{rise} Lower the learning rate."
        return "overfitting", f"{rise} Stop at epoch {best + 1}, regularise or add data."
    span = max(epochs // 5, 1)
    recent = f"from {smooth[-1 - span]:.4g} to {smooth[-1]:.4g} in the last " + (
        f"{span} epochs" if span > 1 else "epoch"
    )
    if smooth[-1 - span] - smooth[-1] > margin:
        return "still improving", f"validation loss fell {recent}. Train for longer."
    if baseline is not None and smooth_train[-1] >= baseline:
        return "underfitting", (
            f"validation loss has levelled off, and training loss, at {smooth_train[-1]:.4g}, does "
            f"not beat the baseline of {baseline:.4g}. Try a larger model or better features."
        )
    return "levelled off", f"validation loss went {recent}; a fall under {margin:.2g} is no trend."


def _running_median(losses: Floats, width: int) -> Floats:
    return np.asarray(np.median(np.lib.stride_tricks.sliding_window_view(losses, width), axis=1))


def _noise(losses: Floats) -> float:
    """The standard deviation around the trend, from the later epochs' second differences."""
    if len(losses) < _EPOCHS_TO_SEE_NOISE:
        return 0.0
    bends = np.diff(losses[len(losses) // 3 :], 2)
    return float(1.4826 * np.median(np.abs(bends - np.median(bends))) / math.sqrt(6))


def read_history(train_loss: Any, validation_loss: Any = None) -> tuple[Floats, Floats]:
    """The training and validation losses by epoch, from two lists or from one history.

    >>> read_history({"loss": [2, 1], "val_loss": [3, 2.5]})
    (array([2., 1.]), array([3. , 2.5]))
    """
    if validation_loss is None:
        history = getattr(train_loss, "history", train_loss)
        if is_polars(history, "LazyFrame"):
            history = history.collect()
        train_loss = _named(history, _TRAIN_NAMES)
        validation_loss = _named(history, _VALIDATION_NAMES)
    train = _losses(train_loss, "training loss")
    validation = _losses(validation_loss, "validation loss")
    if len(train) != len(validation) or not len(train):
        raise InputError(
            f"There are {len(train):,} training losses and {len(validation):,} validation losses. "
            "Pass one of each for every epoch."
        )
    return train, validation


def _named(history: Any, names: tuple[str, ...]) -> Any:
    found = history if isinstance(history, Mapping) else getattr(history, "column_names", None)
    if found is None:
        found = getattr(history, "columns", None)
    if found is None:
        raise InputError("Pass validation_loss too, or one dict or frame with loss and val_loss.")
    for name in names:
        if name in found:
            return history[name]
    raise InputError(
        f"The history has no {names[0]!r}, only {list(found)}. Pass the training and validation "
        "losses as two arguments."
    )


def _losses(data: Any, role: str) -> Floats:
    column = numeric(data, role).cast(np.float64)
    losses = np.array(column.block())
    wrong = ~np.isfinite(losses) if column.nulls is None else ~np.isfinite(losses) | column.nulls
    if wrong.any():
        raise InputError(
            f"The {column.name} is missing, NaN or infinite at epoch {wrong.argmax() + 1}. If "
            "training blew up there, pass the epochs before it."
        )
    return losses
