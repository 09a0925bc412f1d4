"""The Poisson bootstrap of any binary metric, and of a rule."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, StepSummary
from scoresweep.errors import warn
from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import check_probability_rows
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.formulas import CONFUSION_METRICS, confusion_metric
from scoresweep.metrics.metric import Metric
from scoresweep.rules import Fixed, Rule
from scoresweep.uncertainty.intervals import FEWEST_ROWS, Confidence, Interval, ends_within, single
from scoresweep.uncertainty.resampling import EXTREMES, Cells, CellTable, Draws, ReadCells

CUTOFF_NAMES = "threshold", "value", *CONFUSION_METRICS

# Resamples hold sqrt(2) times the sample's noise, so they show only a part of a maximum's bias.
_BIAS_FACTOR = 1 / (math.sqrt(2) - 1)
# These trade against each other as the threshold moves, so choosing it flatters none of them.
_TRADED = "precision", "npv", "recall", "fnr", "fpr", "specificity", "flag_rate"
# A rule's value has no stated range. It takes the first of these that holds what was seen.
_RANGES = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)


def metric_interval(runs: Runs, metric: Metric, draws: Draws, confidence: Confidence) -> Interval:
    table, read = table_for(runs, metric, confidence), reading(metric)
    estimate = table.as_seen(read)["value"]
    if table.rows <= FEWEST_ROWS or np.isnan(estimate):
        return single(Interval, {"estimate": estimate})
    error = error_of(table.resampled(read, draws)["value"])
    unseen = table.with_unseen_rows(read, confidence, metric.summary)["value"]
    found = _interval(estimate, error, unseen, (metric.low, metric.high), table, confidence)
    if found["low"] > metric.low and len(noise := noise_of(table, metric, draws, confidence)):
        # No skill is the noisiest case for a ranking, but true probabilities are not.
        lowest = found["low"] if metric.summary.needs_probabilities else _span(estimate, unseen)[0]
        fall = np.hypot(np.quantile(noise, confidence.level), estimate - lowest)
        found["low"] = np.minimum(found["low"], np.maximum(estimate - fall, metric.low))
    return single(Interval, found)


def cutoff_intervals(
    runs: Runs, rule: Rule, draws: Draws, confidence: Confidence
) -> dict[str, Interval]:
    """For each of `CUTOFF_NAMES`, of a rule that finds a threshold in these runs."""

    def read(table: CellTable, masses: Array) -> Partial:
        chosen = rule.choose(table.read(rule, masses), len(masses), table.score_type)
        columns = {"threshold": chosen.threshold, "value": chosen.value}
        columns |= {name: confusion_metric(name, *chosen.counts) for name in CONFUSION_METRICS}
        return {name: np.where(chosen.found, values, np.nan) for name, values in columns.items()}

    def interval(name: str, estimate: Array, values: Array, unseen: Array) -> Interval:
        # Flagging nothing has a huge threshold, which would swamp the spread.
        error = error_of(
            values.clip(*_span(table.scores().astype(np.float64)))
            if name == "threshold"
            else values
        )
        if np.isnan(estimate) or not len(values) or (np.isnan(error) and name != "threshold"):
            return found[name]
        ends = [estimate, unseen]
        if not isinstance(rule, Fixed):  # its resamples are lumpy and lopsided
            ends.append(_percentiles(values, table.rows, confidence))
        if name != "threshold":
            least, most = _span(estimate, values, unseen)
            bounds = next(r for r in _RANGES if r[0] <= least and most <= r[1])
            bounds = (CONFUSION_METRICS[name].low, 1.0) if name in CONFUSION_METRICS else bounds
            own = _interval(estimate, error, unseen, bounds, table, confidence)
            error, both = own["std_error"], np.concatenate([own["low"], own["high"]])
            flattered = not isinstance(rule, Fixed) and name not in _TRADED
            bias = flattered * _BIAS_FACTOR * np.nanmean(values - estimate)
            ends += [both, (both - bias).clip(*bounds)]
        return Interval(*(one.item() for one in (estimate, *_span(*ends), error)))

    table = CellTable.of(runs, rule, confidence)
    estimates = table.as_seen(read)
    found = {name: Interval(one.item(), *[math.nan] * 3) for name, one in estimates.items()}
    if table.rows > FEWEST_ROWS:
        drawn, unseen = table.resampled(read, draws), table.with_unseen_rows(read, confidence, rule)
        found = {
            name: interval(name, estimates[name], _usable(drawn[name]), unseen[name])
            for name in found
        }
    if lacking := [n for n, i in found.items() if i.low != i.low and i.estimate == i.estimate]:
        warn(
            f"The interval of {', '.join(lacking)} is undefined, so it is NaN: it needs more rows "
            "of each class, and a rule that nine resamples in ten can satisfy."
        )
    return found


def _interval(
    estimate: Array,
    error: Array,
    unseen: Array,
    bounds: tuple[float, float],
    table: CellTable,
    confidence: Confidence,
) -> Partial:
    """By Student's t and the extreme unseen rows. It holds the values with any others."""
    reaches = np.abs(_span(estimate, unseen[:EXTREMES]) - estimate)
    found = ends_within(bounds, estimate, error, reaches, confidence.t(table.rows - 1))
    least, most = _span(estimate, unseen)
    return found | {"low": np.minimum(found["low"], least), "high": np.maximum(found["high"], most)}


def _percentiles(values: Array, rows: float, confidence: Confidence) -> Array:
    """Hesterberg's (2015) expanded ones."""
    tail = NormalDist().cdf(-confidence.t(rows - 1).item() * math.sqrt(rows / (rows - 1)))
    outside = max(int(tail * (len(values) + 1)) - 1, 0)
    return np.sort(values)[[outside, -1 - outside]]


def _span(*values: Array) -> Array:
    return np.array([[end(np.concatenate(values))] for end in (np.nanmin, np.nanmax)])


def _usable(values: Array) -> Array:
    """Undefined resamples are left out. If over a tenth are, the rest are no fair sample."""
    return values[values == values] if 10 * np.isnan(values).sum() <= len(values) else values[:0]


def error_of(values: Array) -> Array:
    if not len(values := _usable(values)):
        return np.full(1, np.nan)
    with np.errstate(all="ignore"):
        return np.asarray((values - np.nan_to_num(values[0])).std(ddof=1, keepdims=True))


def table_for(runs: Runs, metric: Metric, confidence: Confidence) -> CellTable:
    if isinstance(metric.summary, StepSummary) and metric.summary.corners_suffice:
        answer_runs(runs, [metric.summary])  # it may refuse the real rows, but never a resample
    table = CellTable.of(runs, metric.summary, confidence)
    if metric.summary.needs_probabilities:
        scores = Column("score", table.scores(), table.score_type.dtype)
        direction = table.score_type.direction
        check_probability_rows(Rows(scores, scores, None, Groups(), direction=direction))
    return table


def noise_of(table: CellTable, metric: Metric, draws: Draws, confidence: Confidence) -> Array:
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
    noise = null.resampled(read, replace(draws, count=min(draws.count, 400)))["value"]
    return np.asarray(noise[noise == noise] - metric.low)


def reading(metric: Metric) -> ReadCells:
    def read(table: CellTable, masses: Array) -> Partial:
        found = table.read(rule := metric.summary, masses)
        met = (
            rule.choose(found, len(masses), table.score_type).found
            if isinstance(rule, Rule)
            else True
        )
        return {"value": np.where(met, metric.values(found, len(masses)), np.nan)}

    return read
