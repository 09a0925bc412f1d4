"""The Poisson bootstrap of any binary metric, of a rule, and of two models' difference."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.catalogue import METRICS
from scoresweep.engine.answering import runs_of
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial
from scoresweep.errors import warn
from scoresweep.inputs.column import Column
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import check_probability_rows
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.formulas import CONFUSION_METRICS, confusion_metric
from scoresweep.metrics.grouped import group_mass
from scoresweep.metrics.metric import Metric
from scoresweep.rules import Rule
from scoresweep.uncertainty.cells import Cells
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    NO_VARIANCE,
    Comparison,
    Confidence,
    Interval,
    difference_columns,
    ends_within,
    error_or_reach,
    single,
)
from scoresweep.uncertainty.resampling import Draws, Read, Table

CUTOFF_NAMES = "threshold", "value", *CONFUSION_METRICS

# With more of the resamples undefined than this, the rest are not a fair sample.
_MAX_UNDEFINED_SHARE = 0.1
# On noise, resamples have sqrt(2) times the sample's distance, so they show only part of its bias.
_BIAS_FACTOR = 1 / (math.sqrt(2) - 1)
# A rule's value has no stated range. It takes the first of these that holds what was seen.
_RANGES = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)


def binary_metric(name: str) -> Metric:
    check_choice("metric", name, [name for name, m in METRICS.items() if m.task == "binary"])
    return METRICS[name]


def metric_interval(runs: Runs, metric: Metric, draws: Draws, confidence: Confidence) -> Interval:
    table, read = _table_for(runs, metric, confidence), _reading(metric)
    estimate = _as_seen(table, read)["value"]
    if not _can_resample(table, estimate):
        return single(Interval, _undefined(estimate))
    values = table.resampled(read, draws)["value"]
    unseen = table.with_unseen_rows(read, confidence, isinstance(metric.summary, Rule))["value"]
    found = _interval(estimate, values, unseen, (metric.low, metric.high), confidence)
    if found["low"] > metric.low and (null := _null_of(table, metric, confidence)):
        noise = np.nanquantile(null.resampled(read, draws)["value"], confidence.level)
        found["low"] = np.minimum(found["low"], np.maximum(estimate - noise, 0) + metric.low)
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
    estimates = _as_seen(table, read)
    found = {name: _undefined(estimate) for name, estimate in estimates.items()}
    if _can_resample(table, estimates["threshold"]):
        values, unseen = (
            table.resampled(read, draws),
            table.with_unseen_rows(read, confidence, True),
        )
        for name, estimate in estimates.items():
            samples = estimate, values[name], unseen[name]
            if name == "threshold":
                found[name] = _threshold_interval(*samples, confidence)
            elif name == "value":
                found[name] = _interval(*samples, _range_of(np.concatenate(samples)), confidence)
            else:
                found[name] = _interval(*samples, (CONFUSION_METRICS[name].low, 1), confidence)
    intervals = {n: Interval(*(v.item() for v in ends.values())) for n, ends in found.items()}
    if lacking := [n for n, i in intervals.items() if i.low != i.low and i.estimate == i.estimate]:
        warn(
            f"The interval of {', '.join(lacking)} is undefined, so it is NaN: it needs more rows "
            "of each class, and a rule that nine resamples in ten can satisfy."
        )
    return intervals


def metric_difference(
    a: Rows, b: Rows, metric: Metric, draws: Draws, confidence: Confidence
) -> Comparison:
    """Of two models' scores for the same rows."""
    tables, read = [_table_for(runs_of(r), metric, confidence) for r in (a, b)], _reading(metric)
    estimates = [_as_seen(table, read)["value"] for table in tables]
    difference, rows = estimates[0] - estimates[1], tables[0].cells.class_rows.min(keepdims=True)
    variance = apart = np.full(1, np.nan)
    unseen, bias = np.zeros((2, 1)), 0.0
    if _can_resample(tables[0], difference):
        first, second, same_cells = _resampled_together((a, b), tables, read, draws, confidence)
        variance = _error(first - second) ** 2
        apart = _error(first) ** 2 + _error(second) ** 2
        if same_cells and variance + difference**2 < NO_VARIANCE and apart >= NO_VARIANCE:
            return Comparison(0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
        if _null_of(tables[0], metric, confidence):
            bias = _BIAS_FACTOR * (np.nanmean(first - second) - difference.item())
        at_top = isinstance(metric.summary, Rule)
        first, second = (
            table.with_unseen_rows(read, Confidence(), at_top)["value"].reshape(2, 2)
            for table in tables
        )
        # Each model may put the unseen rows of a class at either end.
        unseen = np.array(_reaches(difference, (first[:, np.newaxis] - second).ravel()))
    span = metric.high - metric.low
    columns = difference_columns(
        difference, variance, apart, rows, (unseen[0], unseen[1]), span, confidence, bias
    )
    return single(Comparison, columns)


def _table_for(runs: Runs, metric: Metric, confidence: Confidence) -> Table:
    table = Table.of(runs, metric.summary, confidence)
    if metric.summary.needs_probabilities:
        scores, direction = (
            Column("score", table.scores(), table.score_type.dtype),
            runs.score_type.direction,
        )
        check_probability_rows(Rows(scores, scores, None, Groups(), direction=direction))
    return table


def _null_of(table: Table, metric: Metric, confidence: Confidence) -> Table | None:
    """The rows as they would be with no skill, or for probabilities with true ones.

    It is None unless the metric is a distance from that, as KS and the calibration error are.
    Noise alone gives a distance above 0, and resamples of the real rows cannot tell by how much.
    """
    mass, squares = table.cells.mass, table.cells.squares
    weights = (squares.sum(axis=1) / mass.sum(axis=1))[:, np.newaxis]
    if metric.summary.needs_probabilities:
        chances = np.array([1 - table.scores().astype(np.float64), table.scores()])
    else:
        chances = mass.sum(axis=1, keepdims=True) / mass.sum()
    expected = chances * mass.sum(axis=0)
    null = replace(table, cells=Cells(expected, expected * weights, confidence))
    return null if _as_seen(null, _reading(metric))["value"] < metric.low + 1e-6 else None


def _reading(metric: Metric) -> Read:
    def read(table: Table, masses: Array) -> Partial:
        return {"value": metric.values(table.read(metric.summary, masses), len(masses))}

    return read


def _as_seen(table: Table, read: Read) -> Partial:
    with np.errstate(all="ignore"):
        return read(table, table.cells.mass[np.newaxis])


def _can_resample(table: Table, estimate: Array) -> bool:
    return bool(table.cells.class_rows.min() > FEWEST_ROWS and not np.isnan(estimate))


def _resampled_together(
    models: tuple[Rows, Rows], tables: list[Table], read: Read, draws: Draws, confidence: Confidence
) -> tuple[Array, Array, bool]:
    """Each model's resampled values, and whether the two put the rows in the same cells.

    The cells that the tables share are redrawn, and added up into each one's own.
    """
    blocks, sizes = [rows.block() for rows in models], [table.cells.mass.size for table in tables]
    first, second = (
        1
        + table.keys[1:-1].searchsorted(table.score_type.keys(block.score))
        + len(table.keys) * (block.target != 0)
        for table, block in zip(tables, blocks, strict=True)
    )
    pairs, codes = np.unique(first * sizes[1] + second, return_inverse=True)
    shared, sums = (
        Groups(codes.astype(np.int32), len(pairs)),
        (blocks[0].weight, blocks[0].squares()),
    )
    mass, squares = (group_mass(len(codes), shared, values) for values in sums)
    cells = Cells(mass, squares, confidence)
    own_cells = np.divmod(pairs, sizes[1])

    def work(generator: np.random.Generator, count: int) -> Partial:
        drawn, values = cells.redraw(generator, count).ravel(), {}
        for name, table, size, own in zip("ab", tables, sizes, own_cells, strict=True):
            slots = own if count == 1 else (own + size * np.arange(count)[:, np.newaxis]).ravel()
            masses = np.bincount(slots, drawn, count * size).reshape(count, 2, -1)
            values[name] = read(table, masses)["value"]
        return values

    found = draws.run(len(pairs), work)
    return found["a"], found["b"], np.array_equal(first, second)


def _error(values: Array) -> Array:
    """Undefined resamples, such as those that lack a class, are left out while they are few."""
    defined = values[values == values]
    if len(defined) < (1 - _MAX_UNDEFINED_SHARE) * len(values):
        return np.full(1, np.nan)
    with np.errstate(all="ignore"):
        return np.asarray((defined - np.nan_to_num(defined[0])).std(ddof=1, keepdims=True))


def _reaches(estimate: Array, values: Array) -> tuple[Array, Array]:
    """How far the values reach below and above the estimate."""
    values = np.append(values, estimate)
    return estimate - np.nanmin(values), np.nanmax(values) - estimate


def _undefined(estimate: Array) -> Partial:
    return {"estimate": estimate} | dict.fromkeys(("low", "high", "std_error"), np.full(1, np.nan))


def _interval(
    estimate: Array,
    values: Array,
    unseen: Array,
    bounds: tuple[float, float],
    confidence: Confidence,
) -> Partial:
    error = _error(values)
    if np.isnan(error + estimate):
        return _undefined(estimate)
    low, high = ends_within(bounds, estimate, error, _reaches(estimate, unseen), confidence)
    reported = error_or_reach(error, estimate, low, high, confidence)
    return {"estimate": estimate, "low": low, "high": high, "std_error": reported}


def _threshold_interval(
    estimate: Array, values: Array, unseen: Array, confidence: Confidence
) -> Partial:
    """Percentiles, so that both ends are thresholds that the rule could choose."""
    defined = np.sort(values[values == values])
    if len(defined) < (1 - _MAX_UNDEFINED_SHARE) * len(values):
        return _undefined(estimate)
    outside = round(confidence.tail * (len(defined) - 1))
    ends = np.concatenate([defined[[outside, -1 - outside]], unseen, estimate])
    low, high = np.nanmin(ends, keepdims=True), np.nanmax(ends, keepdims=True)
    return {"estimate": estimate, "low": low, "high": high, "std_error": _error(values)}


def _range_of(values: Array) -> tuple[float, float]:
    return next(r for r in _RANGES if not ((values < r[0]) | (values > r[1])).any())
