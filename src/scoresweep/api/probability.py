"""How good the scores are as probabilities, and what each slice of the ranking captures."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from scoresweep.aliases import Data, IntoExpr, Missing, pl
from scoresweep.api.dispatch import measure
from scoresweep.api.signatures import on_scores
from scoresweep.catalogue import BOTH_CLASSES, METRICS
from scoresweep.engine.answering import answer
from scoresweep.engine.summary import Partial
from scoresweep.errors import InputError
from scoresweep.inputs.groups import key_columns, number_groups, with_keys
from scoresweep.inputs.options import check_number
from scoresweep.inputs.reader import Reader
from scoresweep.metrics import bins as binning
from scoresweep.metrics.losses import LogLoss, LogLossByClass
from scoresweep.query.columns import dropped_rows, table_of
from scoresweep.query.plan import Outcome
from scoresweep.query.subject import warn_undefined

Strategy: TypeAlias = Literal["uniform", "quantile"]
Keys: TypeAlias = "Data | Mapping[str, Data] | pl.DataFrame"


@on_scores
def log_loss(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    weight: Data | IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The mean of -ln(the probability given to the true class), clipped to [2**-52, 1 - 2**-52].

    `class_weight` maps each of the two labels to a weight, or is "balanced".

    >>> round(log_loss([0, 1], [0.5, 0.5]), 4)
    0.6931
    """
    metric = METRICS["log_loss"]
    if class_weight == "balanced":
        metric = replace(
            metric, summary=LogLossByClass(), formula=LogLossByClass.balanced, needs=BOTH_CLASSES
        )
    elif class_weight is not None:
        metric = replace(metric, summary=LogLoss(_by_class(class_weight, pos_label)))
    return measure(metric, y, score, weight, missing, pos_label)


def _by_class(class_weight: Any, pos_label: Any) -> tuple[float, float]:
    positive = 1 if pos_label is None else pos_label
    if isinstance(class_weight, Mapping) and len(class_weight) == 2 and positive in class_weight:
        [negative] = (label for label in class_weight if label != positive)
        neg, pos = (
            check_number("A class weight", class_weight[label], 0, math.inf, "[)")
            for label in (negative, positive)
        )
        return float(neg), float(pos)
    raise InputError(
        f'class_weight must be "balanced" or a dict with a weight for {positive!r} and one for the '
        f"other label, not {class_weight!r}."
    )


@on_scores
def brier(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    weight: Data | IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The mean of (probability - outcome)², after Brier (1950).

    >>> brier([0, 1], [0.5, 1.0])
    0.125
    """
    return measure(METRICS["brier"], y, score, weight, missing, pos_label)


@on_scores
def calibration_error(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    bins: int = 10,
    strategy: Strategy = "uniform",
    weight: Data | IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The expected calibration error: |mean_score - positive_rate| of the bins, averaged by rows.

    >>> calibration_error([0, 1, 1, 1], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    metric = replace(METRICS["calibration_error"], summary=binning.calibration_bins(bins, strategy))
    return measure(metric, y, score, weight, missing, pos_label)


def calibration_curve(
    y: Data,
    score: Data,
    *,
    bins: int = 10,
    strategy: Strategy = "uniform",
    by: Keys | None = None,
    weight: Data | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """`bin, rows, positives, mean_score, positive_rate` for each bin that has rows, lowest first.

    "uniform" bins have equal width, and a score on an edge is in the lower one. "quantile" bins
    have equal mass, with ties as in `lift_table`. `by` is a column, or a dict or frame of them.

    >>> calibration_curve([0, 0, 1, 1], [0.25, 0.75, 0.75, 0.75], bins=2)["rows"].to_list()
    [1, 3]
    """
    summary = binning.calibration_bins(bins, strategy)
    reader = Reader(weight, missing, pos_label)
    return _binned(
        summary, lambda found: binning.calibration_columns(summary, found), reader, y, score, by
    )


def lift_table(
    y: Data,
    score: Data,
    *,
    bins: int = 10,
    by: Keys | None = None,
    weight: Data | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """Gain, lift, cumulative capture and KS in bins of equal mass, from the highest scores down.

    Tied rows all go to the bin where the first of them would fall, so each `threshold` reproduces
    its cumulative figures; a bin that this leaves empty is left out.

    >>> lift_table([1, 1, 0, 0], [4, 3, 2, 1], bins=2)["lift"].to_list()
    [2.0, 0.0]
    """
    reader = Reader(weight, missing, pos_label)
    summary = binning.lift_bins(bins)
    table = _binned(
        summary, lambda found: binning.lift_columns(summary, found), reader, y, score, by
    )
    if by is None and table.get_column("ks").has_nulls():
        warn_undefined("Part of the lift table", BOTH_CLASSES)
        return table.with_columns(pl.col(pl.Float64).fill_null(math.nan))
    return table


def _binned(
    summary: binning.Bins,
    layout: Callable[[Partial], Partial],
    reader: Reader,
    y: Any,
    score: Any,
    by: Any,
) -> pl.DataFrame:
    keys, reader.groups = number_groups(pl.DataFrame() if by is None else key_columns(by, "group"))
    rows = reader.binary(y, score, probabilities=summary.needs_probabilities)
    outcome = Outcome.of(rows, answer(rows, [summary]))
    if by is None and not len(rows):
        warn_undefined("The table", "at least one row")
    with np.errstate(all="ignore"):
        columns = layout(outcome.answers[summary])
    if reader.missing == "drop":
        columns["dropped"] = dropped_rows(outcome)[columns["group"]]
    return with_keys(keys, table_of(columns, outcome.weighted))
