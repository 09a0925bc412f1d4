"""Errors of a numeric prediction. Integers never wrap, and a large offset never cancels."""

from __future__ import annotations

from scoresweep.aliases import Data, IntoExpr, Missing, pl
from scoresweep.api.dispatch import measure
from scoresweep.api.signatures import on_predictions
from scoresweep.catalogue import METRICS


@on_predictions
def mae(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The mean absolute error.

    >>> mae([1, 2], [2, 5])
    2.0
    """
    return measure(METRICS["mae"], y, predicted, weight, missing)


@on_predictions
def mse(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The mean squared error.

    >>> mse([1, 2], [2, 5])
    5.0
    """
    return measure(METRICS["mse"], y, predicted, weight, missing)


@on_predictions
def rmse(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The square root of the mean squared error.

    >>> rmse([1, 2], [4, 5])
    3.0
    """
    return measure(METRICS["rmse"], y, predicted, weight, missing)


@on_predictions
def r2(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """1 - (squared error) / (squared error of the targets' mean). Undefined for equal targets.

    >>> r2([0, 1, 2], [0, 1, 3])
    0.5
    """
    return measure(METRICS["r2"], y, predicted, weight, missing)
