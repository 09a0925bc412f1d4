"""The Poisson bootstrap of any binary metric, and of a rule."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, StepSummary
from scoresweep.errors import InputError, warn
from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import check_probability_rows
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.formulas import CONFUSION_METRICS, confusion_metric
from scoresweep.metrics.metric import SCORES, Metric
from scoresweep.rules import Fixed, Rule
from scoresweep.uncertainty.cells import Cells
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    Confidence,
    Interval,
    single,
)
from scoresweep.uncertainty.resampling import Draws, Read, Table
from scoresweep.uncertainty.spread import Spread, error_of, reaches, undefined

CUTOFF_NAMES = "threshold", "value", *CONFUSION_METRICS

_NOISE_DRAWS = 400
# These trade against each other as the threshold moves, so choosing it flatters none of them.
_TRADED = "precision", "npv", "recall", "fnr", "fpr", "specificity", "flag_rate"
# A rule's value has no stated range. It takes the first of these that holds what was seen.
_RANGES = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)


def metric_interval(runs: Runs, metric: Metric, draws: Draws, confidence: Confidence) -> Interval:
    table, read = table_for(runs, metric, confidence), reading(metric)
    estimate = table.as_seen(read)["value"]
    if table.rows <= FEWEST_ROWS or np.isnan(estimate):
        return single(Interval, undefined(estimate))
    values = table.resampled(read, draws)["value"]
    unseen = table.with_unseen_rows(read, confidence, metric.summary)["value"]
    found = Spread(estimate, values, unseen, (metric.low, metric.high), table.rows).interval(
        confidence
    )
    if found["low"] > metric.low and len(noise := noise_of(table, metric, draws, confidence)):
        # No skill is the noisiest case for a ranking, but true probabilities are not.
        lowest = found["low"] if metric.summary.needs_probabilities else unseen
        fall = np.hypot(np.quantile(noise, confidence.level), reaches(estimate, lowest)[0])
        found["low"] = np.minimum(found["low"], np.maximum(estimate - fall, metric.low))
    return single(Interval, found)


def cutoff_intervals(
    runs: Runs, rule: Rule, draws: Draws, confidence: Confidence
) -> dict[str, Interval]:
    """For each of `CUTOFF_NAMES`, of a rule that finds a threshold in these runs."""

    def read(table: Table, masses: Array) -> Partial:
        chosen = rule.choose(table.read(rule, masses), len(masses), table.score_type)
        columns = {"threshold": chosen.threshold, "value": chosen.value}
        columns |= {name: confusion_metric(name, *chosen.counts) for name in CONFUSION_METRICS}
        return {name: np.where(chosen.found, values, np.nan) for name, values in columns.items()}

    table = Table.of(runs, rule, confidence)
    estimates = table.as_seen(read)
    found = {name: undefined(estimate) for name, estimate in estimates.items()}
    if table.rows > FEWEST_ROWS:
        values = table.resampled(read, draws)
        unseen = table.with_unseen_rows(read, confidence, rule)
        for name, estimate in estimates.items():
            bounds = _bounds(name, np.concatenate([estimate, values[name], unseen[name]]))
            spread = Spread(estimate, values[name], unseen[name], bounds, table.rows)
            if name == "threshold":
                # Flagging nothing has a huge threshold, which would swamp the spread.
                error = error_of(values[name].clip(*np.sort(table.scores()[[0, -1]])))
                found[name] = spread.percentiles(confidence) | {"std_error": error}
            elif isinstance(rule, Fixed):
                found[name] = spread.interval(confidence)
            else:
                found[name] = spread.interval_of_choice(confidence, name not in _TRADED)
    intervals = {n: Interval(*(v.item() for v in ends.values())) for n, ends in found.items()}
    if lacking := [n for n, i in intervals.items() if i.low != i.low and i.estimate == i.estimate]:
        warn(
            f"The interval of {', '.join(lacking)} is undefined, so it is NaN: it needs more rows "
            "of each class, and a rule that nine resamples in ten can satisfy."
        )
    return intervals


def _bounds(name: str, values: Array) -> tuple[float, float]:
    if name in CONFUSION_METRICS:
        return CONFUSION_METRICS[name].low, 1.0
    return next(r for r in _RANGES if not ((values < r[0]) | (values > r[1])).any())


def table_for(runs: Runs, metric: Metric, confidence: Confidence) -> Table:
    if metric.view != SCORES:
        raise InputError(
            f"{metric.name} reads more than a class and a score, so it cannot be resampled. For "
            "many lists, take it by group and use the spread of their values."
        )
    if isinstance(metric.summary, StepSummary) and metric.summary.corners_suffice:
        answer_runs(runs, [metric.summary])  # it may refuse the real rows, but never a resample
    table = Table.of(runs, metric.summary, confidence)
    if metric.summary.needs_probabilities:
        scores = Column("score", table.scores(), table.score_type.dtype)
        direction = table.score_type.direction
        check_probability_rows(Rows(scores, scores, None, Groups(), direction=direction))
    return table


def noise_of(table: Table, metric: Metric, draws: Draws, confidence: Confidence) -> Array:
    """Values on rows like these but with no skill or, for probabilities, with true ones.

    There are none unless the metric is a distance from that, as KS and the calibration error are.
    Noise alone gives a distance above 0, and resamples of the real rows cannot tell by how much.
    """
    mass, weights = table.cells.mass, table.cells.class_weights[:, np.newaxis]
    if metric.summary.needs_probabilities:
        chances = np.array([1 - table.scores().astype(np.float64), table.scores()])
    else:
        chances = mass.sum(axis=1, keepdims=True) / mass.sum()
    expected = chances * mass.sum(axis=0)
    null = replace(table, cells=Cells(expected, expected * weights, confidence))
    read = reading(metric)
    if isinstance(metric.summary, Rule) or not null.as_seen(read)["value"] < metric.low + 1e-6:
        return np.zeros(0)
    noise = null.resampled(read, replace(draws, count=min(draws.count, _NOISE_DRAWS)))["value"]
    return np.asarray(noise[noise == noise] - metric.low)


def reading(metric: Metric) -> Read:
    def read(table: Table, masses: Array) -> Partial:
        summary, found = metric.summary, table.read(metric.summary, masses)
        values = metric.values(found, len(masses))
        if isinstance(summary, Rule):
            values = np.where(
                summary.choose(found, len(masses), table.score_type).found, values, np.nan
            )
        return {"value": values}

    return read
