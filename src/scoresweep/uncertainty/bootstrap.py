"""The Poisson bootstrap of any binary metric, of a rule, and of two models' difference."""

from __future__ import annotations

import math
from dataclasses import fields, replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_runs, runs_of
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, StepSummary
from scoresweep.errors import InputError, warn
from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import check_probability_rows
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.formulas import CONFUSION_METRICS, confusion_metric
from scoresweep.metrics.grouped import group_mass
from scoresweep.metrics.metric import SCORES, Metric
from scoresweep.rules import Fixed, Rule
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
from scoresweep.uncertainty.resampling import EXTREMES, Draws, Read, Table

CUTOFF_NAMES = "threshold", "value", *CONFUSION_METRICS

# With more of the resamples undefined than this, the rest are not a fair sample.
_MAX_UNDEFINED_SHARE = 0.1
_NOISE_DRAWS = 400
_FEW_ROWS, _MANY_ROWS = 15, 100  # set by simulation
# Resamples hold sqrt(2) times the sample's noise, so they show only a part of a maximum's bias.
_BIAS_FACTOR = 1 / (math.sqrt(2) - 1)
# A rule's value has no stated range. It takes the first of these that holds what was seen.
_RANGES = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)


def metric_interval(runs: Runs, metric: Metric, draws: Draws, confidence: Confidence) -> Interval:
    table, read = _table_for(runs, metric, confidence), _reading(metric)
    estimate = _as_seen(table, read)["value"]
    if not _can_resample(table, estimate):
        return single(Interval, _undefined(estimate))
    values = table.resampled(read, draws)["value"]
    unseen = table.with_unseen_rows(read, confidence, metric.summary)["value"]
    found = _interval(estimate, values, unseen, (metric.low, metric.high), table, confidence)
    if found["low"] > metric.low and len(noise := _noise(table, metric, draws, confidence)):
        # No skill is the noisiest case for a ranking, but true probabilities are not.
        other = (
            estimate - found["low"]
            if metric.summary.needs_probabilities
            else _reaches(estimate, unseen)[0]
        )
        fall = np.hypot(np.quantile(noise, confidence.level), other)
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
    estimates = _as_seen(table, read)
    found = {name: _undefined(estimate) for name, estimate in estimates.items()}
    if _can_resample(table, estimates["threshold"]):
        values, unseen = (
            table.resampled(read, draws),
            table.with_unseen_rows(read, confidence, rule),
        )
        for name, estimate in estimates.items():
            samples, metric = (estimate, values[name], unseen[name]), CONFUSION_METRICS.get(name)
            bounds = (metric.low, 1.0) if metric else _range_of(np.concatenate(samples))
            if isinstance(rule, Fixed) and metric:
                found[name] = _interval(*samples, bounds, table, confidence)
            elif name == "threshold" or (
                table.cells.class_rows.min() > _MANY_ROWS
                and _follows(values[name], values["flag_rate"])
            ):
                found[name] = _percentiles(*samples, confidence)
            else:
                ends = found[name] = _interval(*samples, bounds, table, confidence)
                bias = _flattery(estimate, values[name], bounds, table)
                side = "low" if bias > 0 else "high"
                ends[side] = (ends[side] - bias).clip(*bounds)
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
    if not _can_resample(tables[0], difference):
        nothing = dict.fromkeys((field.name for field in fields(Comparison)), np.full(1, np.nan))
        return single(Comparison, nothing | {"difference": difference})
    first, second = _resampled_together((a, b), tables, read, draws, confidence)
    variance, apart = _error(first - second) ** 2, _error(first) ** 2 + _error(second) ** 2
    # A few rows may well fall on the same side of a threshold, or be ranked perfectly, by luck.
    agree = variance + difference**2 < NO_VARIANCE <= apart and not isinstance(metric.summary, Rule)
    if agree or np.array_equal(a.score.block(), b.score.block()):
        return Comparison(0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
    biases = np.zeros(2)
    for at, (table, estimate, values) in enumerate(
        zip(tables, estimates, (first, second), strict=True)
    ):
        if len(noise := _noise(table, metric, draws, confidence)) and noise.any():
            # A distance that noise could explain may be too high by all of it.
            usual = np.quantile(noise, 0.95)
            biases[at] = noise.mean() * (usual / max(usual, estimate.item() - metric.low)) ** 2
            flattery = _flattery(estimate, values, (metric.low, metric.high), table)
            biases[at] = max(biases[at], flattery)
    # Each model may put the unseen rows of a class at either end.
    first, second = (
        table.with_unseen_rows(read, Confidence(), metric.summary)["value"].reshape(-1, 2)
        for table in tables
    )
    pairs, likely = first[:, np.newaxis] - second, slice(EXTREMES // 2)
    unseen = np.maximum(
        _reaches(difference, pairs[likely, likely]), np.divide(_reaches(difference, pairs), 2)
    )
    span = metric.high - metric.low
    columns = difference_columns(
        difference, variance, apart, rows, unseen, span, confidence, biases
    )
    return single(Comparison, columns)


def _table_for(runs: Runs, metric: Metric, confidence: Confidence) -> Table:
    if metric.view != SCORES:
        raise InputError(
            f"{metric.name} reads more than a class and a score, so it cannot be resampled. For "
            "many lists, take it by group and use the spread of their values."
        )
    if isinstance(metric.summary, StepSummary) and metric.summary.corners_suffice:
        answer_runs(runs, [metric.summary])  # it may refuse the real rows, but never a resample
    table = Table.of(runs, metric.summary, confidence)
    if metric.summary.needs_probabilities:
        scores, direction = (
            Column("score", table.scores(), table.score_type.dtype),
            runs.score_type.direction,
        )
        check_probability_rows(Rows(scores, scores, None, Groups(), direction=direction))
    return table


def _noise(table: Table, metric: Metric, draws: Draws, confidence: Confidence) -> Array:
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
    read = _reading(metric)
    if isinstance(metric.summary, Rule) or not _as_seen(null, read)["value"] < metric.low + 1e-6:
        return np.zeros(0)
    noise = null.resampled(read, replace(draws, count=min(draws.count, _NOISE_DRAWS)))["value"]
    return np.asarray(noise[noise == noise] - metric.low)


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
) -> tuple[Array, Array]:
    """Each model's resampled values.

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
    return found["a"], found["b"]


def _error(values: Array) -> Array:
    """Undefined resamples, such as those that lack a class, are left out while they are few."""
    defined = values[values == values]
    if len(defined) < (1 - _MAX_UNDEFINED_SHARE) * len(values):
        return np.full(1, np.nan)
    with np.errstate(all="ignore"):
        return np.asarray((defined - np.nan_to_num(defined[0])).std(ddof=1, keepdims=True))


def _flattery(estimate: Array, values: Array, bounds: tuple[float, float], table: Table) -> float:
    """How far a choice among thresholds has raised a value. It fades as the rows behind it grow."""
    share = (estimate.item() - bounds[0]) / (bounds[1] - bounds[0])
    rows = table.cells.class_rows.min() * (min(share, 1 - share) if 0 < share <= 1 else 0.5)
    bias = np.nansum(values - estimate) / len(values)
    return float(_BIAS_FACTOR * bias * _FEW_ROWS / max(rows, _FEW_ROWS))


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
    table: Table,
    confidence: Confidence,
) -> Partial:
    error = _error(values)
    if np.isnan(error + estimate):
        return _undefined(estimate)
    unsure = 1 + 1 / table.cells.class_rows.min()  # a spread from few rows is too small
    low, high = ends_within(
        bounds, estimate, unsure * error, _reaches(estimate, unseen[:EXTREMES]), confidence
    )
    low, high = np.fmin(low, np.fmin.reduce(unseen)), np.fmax(high, np.fmax.reduce(unseen))
    reported = error_or_reach(error, estimate, low, high, confidence)
    return {"estimate": estimate, "low": low, "high": high, "std_error": reported}


def _percentiles(estimate: Array, values: Array, unseen: Array, confidence: Confidence) -> Partial:
    """For a chosen threshold and what moves with it, whose resamples are lumpy and lopsided."""
    defined = np.sort(values[values == values])
    if len(defined) < (1 - _MAX_UNDEFINED_SHARE) * len(values):
        return _undefined(estimate)
    outside = round(confidence.tail * (len(defined) - 1))
    ends = np.concatenate([defined[[outside, -1 - outside]], unseen, estimate])
    low, high = np.nanmin(ends, keepdims=True), np.nanmax(ends, keepdims=True)
    return {"estimate": estimate, "low": low, "high": high, "std_error": _error(values)}


def _follows(values: Array, flagged: Array) -> bool:
    """Whether the values vary mostly because the number of flagged rows does."""
    x, y = (np.nan_to_num(v - np.nanmedian(v)) if (v == v).any() else v for v in (values, flagged))
    return bool((x @ y) ** 2 > (x @ x) * (y @ y) / 2)


def _range_of(values: Array) -> tuple[float, float]:
    return next(r for r in _RANGES if not ((values < r[0]) | (values > r[1])).any())
