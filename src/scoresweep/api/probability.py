"""How good the scores are as probabilities, and what each slice of the ranking captures."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import (
    ClassScoreSource,
    changed,
    on_class_scores,
    on_scores,
    on_tables,
    table_or_data,
)
from scoresweep.backends.calls import TableCall
from scoresweep.metrics import bins as binning
from scoresweep.metrics.bins import Binning
from scoresweep.query.curves import Binned
from scoresweep.query.measuring import measure, measure_any
from scoresweep.query.options import (
    BinaryTableOptions,
    MemoryOptions,
    ProbabilityMetricOptions,
    ProbabilityOptions,
)
from scoresweep.query.plan import RowOptions
from scoresweep.uncertainty.intervals import Confidence, WeightsAre
from scoresweep.uncertainty.rates import bin_interval

Strategy: TypeAlias = Literal["uniform", "quantile"]


class _CalibrationOptions(ProbabilityOptions, MemoryOptions): ...


@on_class_scores
def log_loss(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    labels: Data | None = None,
    **options: Unpack[ProbabilityMetricOptions],
) -> Any:
    """The log loss, or cross-entropy: the mean of -ln(the probability of the true class).

    That probability is clipped to `[2**-52, 1 - 2**-52]`, so one row costs at most 36.04.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The probability of the positive class, from 0 to 1. For several classes, a matrix or frame
        with a column for each, or a dict from each class to its column.
    class_weight : dict or "balanced", optional
        A weight for each of two labels. With "balanced", both classes count equally.
    labels : list, optional
        The class of each column of scores. By default, the sorted classes.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> round(log_loss([0, 1], [0.5, 0.5]), 4)
    0.6931
    """
    return measure_any(
        "log_loss",
        y,
        score,
        labels,
        RowOptions(**options),
        **changed(log_loss, class_weight=class_weight),
    )


@on_class_scores
def brier(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    labels: Data | None = None,
    **options: Unpack[ProbabilityMetricOptions],
) -> Any:
    """The Brier score: the mean of (probability - outcome)².

    With a column for each class it is summed over the classes, and halved if there are two.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The probability of the positive class, from 0 to 1. For several classes, a matrix or frame
        with a column for each, or a dict from each class to its column.
    labels : list, optional
        The class of each column of scores. By default, the sorted classes.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> brier([0, 1], [0.5, 1.0])
    0.125
    """
    return measure_any("brier", y, score, labels, RowOptions(**options))


@on_class_scores
def calibration_error(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    bins: Binning = 10,
    strategy: Strategy = "uniform",
    labels: Data | None = None,
    **options: Unpack[ProbabilityMetricOptions],
) -> Any:
    """The expected calibration error (ECE).

    It is the gap between a bin's mean probability and its rate of positives, averaged over the bins
    by their rows. For several classes it is that of the top class.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The probability of the positive class, from 0 to 1. For several classes, a matrix or frame
        with a column for each, or a dict from each class to its column.
    bins : int or list, default 10
        The number of bins, or their edges.
    strategy : {"uniform", "quantile"}, default "uniform"
        Bins of equal width, or of equally many rows. Use "quantile" when positives are rare.
    labels : list, optional
        The class of each column of scores. By default, the sorted classes.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> calibration_error([0, 1, 1, 1], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    return measure_any(
        "calibration_error", y, score, labels, RowOptions(**options), bins=bins, strategy=strategy
    )


@on_scores
def mean_score(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[ProbabilityMetricOptions],
) -> float | pl.Expr:
    """The mean predicted probability.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The probability of the positive class, from 0 to 1.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> mean_score([0, 1], [0.25, 0.5])
    0.375
    """
    return measure("mean_score", y, score, RowOptions(**options))


@on_scores
def calibration_ratio(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[ProbabilityMetricOptions],
) -> float | pl.Expr:
    """Expected over observed positives: the mean probability over the rate of positives.

    It is 1 for a model that is right on average, and above 1 for one that predicts too many.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The probability of the positive class, from 0 to 1.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> calibration_ratio([0, 0, 0, 1], [0.5, 0.5, 0.5, 0.5])
    2.0
    """
    return measure("calibration_ratio", y, score, RowOptions(**options))


@on_scores
def normalized_entropy(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[ProbabilityMetricOptions],
) -> float | pl.Expr:
    """The log loss over that of always predicting the rate of positives.

    Below 1, the model beats that constant. It is also called the normalized cross-entropy.

    Parameters
    ----------
    y : array, column name or expression
        The true labels.
    score : array, column name or expression
        The probability of the positive class, from 0 to 1.

    Returns
    -------
    float, array or expression
        A float, or an array with `axis`. Column names give a Polars expression.

    Examples
    --------
    >>> normalized_entropy([0, 1], [0.5, 0.5])
    1.0
    """
    return measure("normalized_entropy", y, score, RowOptions(**options))


@table_or_data("score")
@on_tables
def calibration_curve(
    data: Any = None,
    label: Any = None,
    score: Any = None,
    by: Any = None,
    *,
    y: Data | None = None,
    bins: Binning = 10,
    strategy: Strategy = "uniform",
    level: float = 0.95,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[_CalibrationOptions],
) -> Any:
    """The reliability diagram as a table: predicted against observed rates, bin by bin.

    Parameters
    ----------
    data : table or array
        Any table that `evaluate` takes. Or leave the table out, and pass the labels and then the
        probabilities as arrays. With neither `label` nor `score`, `data` is a table from
        `score_counts`.
    label : column name or expression
        The true labels.
    score : column name or expression, or a list of them
        The probabilities. A list adds the column `model`.
    by : column name or list, optional
        Keys, for a result for each group. Without a table: an array, or a dict or frame of them.
    y : array, optional
        The true labels, when there is no table.
    bins : int or list, default 10
        The number of bins, or their edges.
    strategy : {"uniform", "quantile"}, default "uniform"
        Bins of equal width, or of equally many rows. Use "quantile" when positives are rare. A
        score on the edge between two uniform bins is in the lower one.

    Returns
    -------
    DataFrame
        `bin`, `rows`, `positives`, `mean_score`, `positive_rate` and that rate's interval, for each
        bin that has rows, lowest first. A Spark frame gives a Spark frame.

    Examples
    --------
    >>> calibration_curve([0, 0, 1, 1], [0.25, 0.75, 0.75, 0.75], bins=2)["rows"].to_list()
    [1, 3]
    """
    summary = binning.calibration_bins(bins, strategy, with_squares=True)
    interval = partial(bin_interval, confidence=Confidence(level, weights_are))
    question = Binned(summary, partial(binning.calibration_columns, summary, interval=interval))
    return TableCall.of(by, options).on_either(question, y, data, label, score)


@table_or_data("score")
@on_tables
def lift_table(
    data: Any = None,
    label: Any = None,
    score: Any = None,
    by: Any = None,
    *,
    y: Data | None = None,
    bins: Binning = 10,
    **options: Unpack[BinaryTableOptions],
) -> Any:
    """The gains table, or decile table: what each slice of the ranking captures.

    Tied rows stay in one bin, so each `threshold` reproduces its cumulative figures.

    Parameters
    ----------
    data : table or array
        Any table that `evaluate` takes. Or leave the table out, and pass the labels and then the
        scores as arrays. With neither `label` nor `score`, `data` is a table from `score_counts`.
    label : column name or expression
        The true labels.
    score : column name or expression, or a list of them
        The scores. A list adds the column `model`.
    by : column name or list, optional
        Keys, for a result for each group. Without a table: an array, or a dict or frame of them.
    y : array, optional
        The true labels, when there is no table.
    bins : int or list, default 10
        The number of bins of equally many rows, or their edges, each a threshold.

    Returns
    -------
    DataFrame
        A row for each bin that has rows, from the highest scores down: its `threshold`, counts,
        `gain`, `lift`, `cumulative_capture`, `ks`, weight of evidence `woe`, information value `iv`
        and more. A Spark frame gives a Spark frame.

    Examples
    --------
    >>> lift_table([1, 1, 0, 0], [4, 3, 2, 1], bins=2)["lift"].to_list()
    [2.0, 0.0]
    """
    summary = binning.lift_bins(bins)
    question = Binned(summary, partial(binning.lift_columns, summary))
    return TableCall.of(by, options).on_either(question, y, data, label, score)
