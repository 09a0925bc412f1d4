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
    Limits,
    ProbabilityOptions,
)
from scoresweep.query.plan import RowOptions
from scoresweep.uncertainty.intervals import Confidence, WeightsAre
from scoresweep.uncertainty.rates import bin_interval

Strategy: TypeAlias = Literal["uniform", "quantile"]


class _CalibrationOptions(ProbabilityOptions, Limits): ...


@on_class_scores
def log_loss(
    y: Data | IntoExpr,
    score: ClassScoreSource,
    *,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    labels: Data | None = None,
    **options: Unpack[ProbabilityOptions],
) -> Any:
    """The mean of -ln(the probability given to the true class), clipped to [2**-52, 1 - 2**-52].

    `class_weight` maps each of the two labels to a weight, or is "balanced".
    `score` may be class scores, as in `roc_auc`.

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
    **options: Unpack[ProbabilityOptions],
) -> Any:
    """The mean of (probability - outcome)², after Brier (1950).

    Of class scores, as in `roc_auc`, it is summed over the classes, and halved for two.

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
    **options: Unpack[ProbabilityOptions],
) -> Any:
    """The expected calibration error: |mean_score - positive_rate| of the bins, averaged by rows.

    Of class scores, as in `roc_auc`, it is that of the top class.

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
    **options: Unpack[ProbabilityOptions],
) -> float | pl.Expr:
    """The mean probability.

    >>> mean_score([0, 1], [0.25, 0.5])
    0.375
    """
    return measure("mean_score", y, score, RowOptions(**options))


@on_scores
def calibration_ratio(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[ProbabilityOptions],
) -> float | pl.Expr:
    """The mean probability over the rate of positives: 1 when they agree.

    >>> calibration_ratio([0, 0, 0, 1], [0.5, 0.5, 0.5, 0.5])
    2.0
    """
    return measure("calibration_ratio", y, score, RowOptions(**options))


@on_scores
def normalized_entropy(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[ProbabilityOptions],
) -> float | pl.Expr:
    """The log loss over that of always answering the rate of positives: below 1 is skill.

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
    """`bin, rows, positives, mean_score, positive_rate` for each bin that has rows, lowest first.

    The rate's interval at `level` follows it. "uniform" bins have equal width, and a score on an
    edge is in the lower one. "quantile" bins have equal mass, which suits rare positives. See
    `lift_table` for ties, for edges as `bins`, and for the two forms of the call.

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
    """Gain, lift, cumulative capture and KS in bins of equal mass, from the highest scores down.

    Pass a table and the names of its columns, as to `evaluate`, or `y` and `score` as data; `by` is
    then a column, or a dict or frame of them. Tied rows stay in one bin, so each `threshold`
    reproduces its cumulative figures; a bin that this leaves empty is left out. `bins` may be a
    list of edges, each a threshold.

    >>> lift_table([1, 1, 0, 0], [4, 3, 2, 1], bins=2)["lift"].to_list()
    [2.0, 0.0]
    """
    summary = binning.lift_bins(bins)
    question = Binned(summary, partial(binning.lift_columns, summary))
    return TableCall.of(by, options).on_either(question, y, data, label, score)
