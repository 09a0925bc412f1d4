"""Errors of a numeric prediction. Integers never wrap, and a large offset never cancels."""

from __future__ import annotations

from typing import Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import on_predictions
from scoresweep.query.measuring import measure
from scoresweep.query.options import (
    LabelMetricOptions,
)
from scoresweep.query.plan import RowOptions


@on_predictions
def mae(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The mean absolute error.

    Parameters
    ----------
    y : array, column name or expression
        The true values.
    predicted : array, column name or expression
        The predicted values.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> mae([1, 2], [2, 5])
    2.0
    """
    return measure("mae", y, predicted, RowOptions(**options))


@on_predictions
def mse(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The mean squared error.

    Parameters
    ----------
    y : array, column name or expression
        The true values.
    predicted : array, column name or expression
        The predicted values.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> mse([1, 2], [2, 5])
    5.0
    """
    return measure("mse", y, predicted, RowOptions(**options))


@on_predictions
def rmse(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The root mean squared error.

    Parameters
    ----------
    y : array, column name or expression
        The true values.
    predicted : array, column name or expression
        The predicted values.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> rmse([1, 2], [4, 5])
    3.0
    """
    return measure("rmse", y, predicted, RowOptions(**options))


@on_predictions
def r2(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The coefficient of determination, R²: the share of the variance that is explained.

    It is 1 - the squared error over that of always predicting the mean. It is undefined when all
    the true values are equal.

    Parameters
    ----------
    y : array, column name or expression
        The true values.
    predicted : array, column name or expression
        The predicted values.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> r2([0, 1, 2], [0, 1, 3])
    0.5
    """
    return measure("r2", y, predicted, RowOptions(**options))


@on_predictions
def mape(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The mean absolute percentage error, as a share: the mean of `|error| / |y|`.

    As in scikit-learn, `|y|` counts as at least `2**-52`, so a true value of 0 makes it huge.

    Parameters
    ----------
    y : array, column name or expression
        The true values.
    predicted : array, column name or expression
        The predicted values.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> mape([2, 4], [1, 5])
    0.375
    """
    return measure("mape", y, predicted, RowOptions(**options))


@on_predictions
def msle(
    y: Data | IntoExpr,
    predicted: Data | IntoExpr,
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The mean squared logarithmic error: the mean of (ln(1 + y) - ln(1 + predicted))².

    Parameters
    ----------
    y : array, column name or expression
        The true values, above -1.
    predicted : array, column name or expression
        The predicted values, above -1.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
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
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The mean pinball loss, or quantile loss.

    Parameters
    ----------
    y : array, column name or expression
        The true values.
    predicted : array, column name or expression
        The predicted values.
    quantile : float, default 0.5
        The quantile that was predicted. A prediction that is too low costs `quantile` times its
        error, and one that is too high 1 - `quantile` times.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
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
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The mean Huber loss: half the squared error for small errors, and linear for large ones.

    Parameters
    ----------
    y : array, column name or expression
        The true values.
    predicted : array, column name or expression
        The predicted values.
    delta : float, default 1
        The size of error at which the loss turns linear.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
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
    **options: Unpack[LabelMetricOptions],
) -> float | pl.Expr:
    """The mean Tweedie deviance, which includes the Poisson and gamma deviances.

    Parameters
    ----------
    y : array, column name or expression
        The true values.
    predicted : array, column name or expression
        The predicted values.
    power : float, default 0
        0 is the squared error, 1 is Poisson and 2 is gamma; none lies between 0 and 1. Any but 0
        needs predictions above 0. From 1, `y` must be at least 0, and from 2 above 0.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> tweedie([0, 2], [1, 2], power=1)
    1.0
    """
    return measure("tweedie", y, predicted, RowOptions(**options), power=power)
