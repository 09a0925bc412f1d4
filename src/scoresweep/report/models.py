"""What the report says about one model."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from scoresweep.plot.reading import Table
from scoresweep.plot.score_axis import Extent
from scoresweep.public import (
    Cutoff,
    InputError,
    Interval,
    NoCutoffError,
    Rule,
    Sweep,
    confusion,
    sweep,
)
from scoresweep.uncertainty.intervals import Confidence, share_interval

# Resamples times positives. The cost of a resample grows with the positives.
_BOOTSTRAP_WORK = 10_000_000
_MOST_RESAMPLES, _FEWEST_FOR_PERCENTILES, _FEWEST_RESAMPLES = 1000, 400, 50


@dataclass(frozen=True)
class Model:
    score: pl.Series
    sweep: Sweep
    rows: int
    dropped: int
    extent: Extent
    is_probability: bool
    roc_auc: Interval
    average_precision: Interval
    chosen: Cutoff | None
    why_none_chosen: str
    half: Cutoff | None  # at 0.5, where scores are such that someone might use it

    @property
    def name(self) -> str:
        return self.score.name


def study(table: Table, score: pl.Series, rule: Rule) -> Model:
    ordered = sweep(table.label, score, **table.options)
    if not ordered.rows:
        raise InputError(
            f"No row has a label, a score in {score.name!r} and a weight above zero, so there is "
            "nothing to show. Fill the column, or leave it out."
        )
    # A weight of one wherever there is a weight, so that the same rows count as missing.
    ones = None if table.weight is None else table.weight.cast(pl.Float64) * 0 + 1
    options = table.options_with(ones)
    every_row = confusion(table.label, score, threshold=-math.inf, **options)
    dropped = len(score) - int(every_row.tp + every_row.fp)
    scores = ordered.counts(max_points=2)["threshold"]
    low, high = scores[-1], scores[0]
    is_probability = low >= 0 and high <= 1
    chosen, why_none_chosen = _choose(ordered, rule)
    return Model(
        score=score,
        sweep=ordered,
        rows=len(score) - dropped,
        dropped=dropped,
        extent=Extent.of([ordered]),
        is_probability=is_probability,
        roc_auc=ordered.roc_auc_ci(),
        average_precision=_average_precision(ordered, int(every_row.tp), int(every_row.fp)),
        chosen=chosen,
        why_none_chosen=why_none_chosen,
        half=ordered.at(0.5) if is_probability or low < 0.5 <= high else None,
    )


def _choose(ordered: Sweep, rule: Rule) -> tuple[Cutoff | None, str]:
    try:
        chosen = ordered.best_cutoff(rule)
    except NoCutoffError as error:
        return None, str(error)
    if chosen.tp != chosen.tp:
        return None, "No threshold can be chosen, because the rows are all of one class."
    return chosen, ""


def _average_precision(ordered: Sweep, positives: int, negatives: int) -> Interval:
    """With many positives the resamples are as good as normal, and a few give their spread."""
    smaller = max(min(positives, negatives), 1)
    resamples = min(max(_BOOTSTRAP_WORK // smaller, _FEWEST_RESAMPLES), _MOST_RESAMPLES)
    found = ordered.bootstrap("average_precision", resamples=resamples, seed=0)
    if resamples >= _FEWEST_FOR_PERCENTILES:
        return found
    estimate, variance, rows = map(np.array, (found.estimate, found.std_error**2, smaller))
    return Interval(
        found.estimate, *map(float, share_interval(estimate, variance, rows, Confidence()))
    )
