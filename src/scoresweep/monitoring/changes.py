"""What got worse since a reference: two evaluations of independent rows, compared by group."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from scoresweep import catalogue
from scoresweep.aliases import Array, pl
from scoresweep.backends.calls import TableCall
from scoresweep.engine.summary import RowSummary
from scoresweep.errors import InputError, option
from scoresweep.inputs.options import check_number
from scoresweep.metrics.formulas import COUNTS, SQUARES
from scoresweep.metrics.metric import Metric
from scoresweep.monitoring.earlier import Earlier, in_the_reference, places_among
from scoresweep.query.evaluation import evaluation_plan, has_interval
from scoresweep.query.models import listed
from scoresweep.query.plan import column_name
from scoresweep.query.unions import LEVEL, Unions
from scoresweep.rules import as_rule
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.multiple import holm
from scoresweep.uncertainty.rates import RATES, rate_interval, row_weights, stacked

_COLUMNS = "metric", "before", "now", "change", "low", "high", "p_value", "worse"
_SIGNS = {True: 1, False: -1, None: 0}  # with no better end, a move either way is worse


class Gate(NamedTuple):
    """What is tested, and what counts as worse."""

    metrics: list[Metric]
    cutoff: Any
    min_change: float
    confidence: Confidence

    @staticmethod
    def of(metrics: Any, cutoff: Any, min_change: float, confidence: Confidence) -> Gate:
        least = check_number("min_change", min_change, 0)
        return Gate(_metrics(metrics, cutoff), cutoff, least, confidence)


def changes_since(
    call: TableCall, data: Any, label: Any, score: Any, reference: Any, gate: Gate
) -> Any:
    now = call.opened(data, label, score)
    table = now.table
    for source, role in ((now.label, "label"), (now.score, "score")):
        column_name(table.resolve(source), role)  # refuses a list of columns
    names, unions = table.key_names(call.by), call.unions(table)
    for name in {*names} & {*_COLUMNS}:
        raise InputError(f"The key {name!r} is also a column of the result. Rename it.")
    if reference is None:
        raise InputError(f"Pass the rows or counts to compare with as {option('reference')}.")
    earlier = Earlier.of(now, reference, all_keys=True)
    before = earlier.opened
    plan = partial(
        evaluation_plan,
        metrics=gate.metrics,
        cutoff=gate.cutoff,
        confidence=gate.confidence,
        with_squares=True,
    )
    new = table.collect(now.with_direction(before.call.options.direction).run(plan))
    with in_the_reference():
        old = before.table.collect(before.run(plan))
    for side, found in (("data", new), ("reference", old)):
        if not found["rows"].sum():  # a gate must not pass because a job wrote nothing
            raise InputError(f"The {side} has no rows to compare. Check how it was filtered.")
    keys = pl.DataFrame([new[name] for name in names + [LEVEL] * (call.totals is not None)])
    old = _aligned(old, keys, unions, earlier)
    return table.as_result(_compared(keys, old, new, gate))


def _metrics(metrics: Any, cutoff: Any) -> list[Metric]:
    found = (catalogue.resolve(one, "binary") for one in listed(metrics, option("metrics")))
    asked = [*{repr(metric): metric for metric in found}.values()]
    for metric in asked:
        if not (has_interval(metric) or (metric.at_cutoff and metric.name in RATES)):
            raise InputError(
                f"changes cannot test {metric!r}. It tests roc_auc, gini, and at a shipped cutoff "
                f"{', '.join(RATES)}."
            )
        if metric.at_cutoff and cutoff is None:
            raise InputError(
                f"{metric.column} is measured at a cutoff. Pass the threshold that you shipped as "
                f"{option('cutoff')}."
            )
    if cutoff is None:
        return asked
    if not isinstance(rule := as_rule(cutoff), RowSummary):
        raise InputError(
            f"{rule!r} would choose a new threshold on each side. Pass the one that you shipped as "
            f"{option('cutoff')}: a number, a Cutoff, a Policy or a table from evaluate."
        )
    if not any(metric.at_cutoff for metric in asked):
        raise InputError(
            f"{option('cutoff')} is for rates. Name some in {option('metrics')}, such as recall "
            "and precision."
        )
    return asked


def _aligned(
    old: pl.DataFrame, keys: pl.DataFrame, unions: Unions | None, earlier: Earlier
) -> pl.DataFrame:
    """The reference's row for each of these groups, or nulls."""
    names = earlier.opened.table.key_names(earlier.opened.call.by)
    if unions is not None and earlier.levels is not None:
        levels = keys[LEVEL].replace(unions.level_names(), earlier.levels)
        keys, names = keys.with_columns(levels), [*names, LEVEL]
    if not names:
        return old[[0] * max(keys.height, 1)]
    places = places_among(keys, old[names])
    if (places < 0).all():
        raise InputError(
            f"The data and the reference have no group in common by {', '.join(map(repr, names))}. "
            f"Leave a key such as the day out of {option('by')}."
        )
    return old.select(pl.all().gather(pl.Series(places).replace(-1, None)))


def _cells(table: pl.DataFrame) -> dict[str, Array]:
    names = [name for name in (*COUNTS, *SQUARES) if name in table.columns]
    return {name: table[name].cast(float).to_numpy() for name in names}


def _borrowed_weights(own: pl.DataFrame, other: pl.DataFrame, z: float) -> Array | float:
    """What a row of each cell weighs in the other period, scaled to this one's weights.

    A small group may by chance have no row of high weight in one period, and would look too sure.
    """
    if SQUARES[0] not in own.columns or SQUARES[0] not in other.columns:
        return 0
    (own_mass, own_squares), (mass, squares) = (
        [stacked(cells, names) for names in (COUNTS, SQUARES)]
        for cells in map(_cells, (own, other))
    )
    with np.errstate(all="ignore"):
        sums = np.nansum([own_squares, own_mass, mass, squares], axis=2, keepdims=True)
        return np.asarray(row_weights(mass, squares, z) * (sums[0] / sums[1] * sums[2] / sums[3]))


def _reaches(own: pl.DataFrame, other: pl.DataFrame, gate: Gate) -> Array:
    """The estimates by group and then by metric, and how far their intervals reach down and up."""
    least, found = _borrowed_weights(own, other, gate.confidence.z), []
    for metric in gate.metrics:
        value, low, high = (
            own[metric.column + end].cast(float).to_numpy() for end in ("", "_low", "_high")
        )
        if metric.at_cutoff and np.ndim(least):
            ends = rate_interval(metric.name, _cells(own), gate.confidence, least_weights=least)
            low, high = ends["low"], ends["high"]
        found.append([value, value - low, high - value])
    return np.transpose(found, (1, 2, 0)).reshape(3, -1)


def _compared(keys: pl.DataFrame, old: pl.DataFrame, new: pl.DataFrame, gate: Gate) -> pl.DataFrame:
    metrics, _, min_change, confidence = gate
    before, before_down, before_up = _reaches(old, new, gate)
    now, now_down, now_up = _reaches(new, old, gate)
    # Newcombe (1998): square and add the reaches that move the difference the same way.
    down, up = np.hypot(now_down, before_up), np.hypot(now_up, before_down)
    change = np.where(np.isnan(down + up), np.nan, now - before)
    with np.errstate(invalid="ignore"):
        z = np.where(change == 0, 0, confidence.z * change / np.where(change < 0, up, down))
    p_value = holm(np.vectorize(math.erfc, otypes=[float])(abs(z) / math.sqrt(2)))
    better = np.tile([_SIGNS[metric.higher_is_better] for metric in metrics], new.height)
    fall = np.where(better == 0, abs(change), -better * change)
    worse = np.where(
        np.isnan(change), np.nan, (fall > min_change) & (p_value < 1 - confidence.level)
    )

    values = before, now, change, change - down, change + up, p_value, worse
    found = pl.DataFrame(dict(zip(_COLUMNS[1:], values, strict=True)), nan_to_null=True)
    names = pl.Series("metric", [metric.column for metric in metrics] * new.height, pl.String)
    groups = np.arange(new.height).repeat(len(metrics))
    found = pl.DataFrame([*(key.gather(groups) for key in keys), names, *found])
    return found.cast({"worse": pl.Boolean})
