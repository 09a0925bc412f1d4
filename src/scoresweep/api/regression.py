"""Errors of a numeric prediction. Integers never wrap, and a large offset never cancels."""

from __future__ import annotations

from typing import Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import on_predictions
from scoresweep.query.measuring import measure
from scoresweep.query.options import (
    LabelOptions,
)
from scoresweep.query.plan import RowOptions


@on_predictions
def mae(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The mean absolute error.

    >>> mae([1, 2], [2, 5])
    2.0
    """
    return measure("mae", y, predicted, RowOptions(**options))


@on_predictions
def mse(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The mean squared error.

    >>> mse([1, 2], [2, 5])
    5.0
    """
    return measure("mse", y, predicted, RowOptions(**options))


@on_predictions
def rmse(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The square root of the mean squared error.

    >>> rmse([1, 2], [4, 5])
    3.0
    """
    return measure("rmse", y, predicted, RowOptions(**options))


@on_predictions
def r2(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """1 - (squared error) / (squared error of the targets' mean). Undefined for equal targets.

    >>> r2([0, 1, 2], [0, 1, 3])
    0.5
    """
    return measure("r2", y, predicted, RowOptions(**options))


@on_predictions
def mape(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The mean of |error| / |target|. As in scikit-learn, |target| is at least 2**-52.

    >>> mape([2, 4], [1, 5])
    0.375
    """
    return measure("mape", y, predicted, RowOptions(**options))


@on_predictions
def msle(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The mean of (ln(1 + target) - ln(1 + prediction))². Both must be above -1.

    >>> round(msle([0, 3], [1, 3]), 4)
    0.2402
    """
    return measure("msle", y, predicted, RowOptions(**options))


@on_predictions
def pinball(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    quantile: float = 0.5,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The mean quantile loss: `quantile` times a shortfall, or 1 - `quantile` times an excess.

    >>> pinball([4, 4], [0, 8], quantile=0.75)
    2.0
    """
    return measure("pinball", y, predicted, RowOptions(**options), quantile=quantile)


@on_predictions
def huber(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    delta: float = 1.0,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The mean Huber loss: half the squared error up to `delta`, and linear beyond it.

    >>> huber([0, 0], [1, 3])
    1.5
    """
    return measure("huber", y, predicted, RowOptions(**options), delta=delta)


@on_predictions
def tweedie(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    *,
    power: float = 0.0,
    **options: Unpack[LabelOptions],
) -> float | pl.Expr:
    """The mean Tweedie deviance: `power` 0 is normal, 1 is Poisson and 2 is gamma.

    >>> tweedie([0, 2], [1, 2], power=1)
    1.0
    """
    return measure("tweedie", y, predicted, RowOptions(**options), power=power)
