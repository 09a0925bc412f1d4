"""The paired bootstrap: two models' metrics on the same resamples."""

from __future__ import annotations

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import runs_of
from scoresweep.engine.summary import Partial
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.grouped import group_mass
from scoresweep.metrics.metric import Metric
from scoresweep.rules import Rule
from scoresweep.uncertainty.bootstrap import error_of, noise_of, reading, table_for
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    FLOOR,
    NO_VARIANCE,
    Comparison,
    Confidence,
    difference_columns,
    floored_errors,
    single,
)
from scoresweep.uncertainty.resampling import Cells, CellTable, Draws, ReadCells


def metric_difference(
    models: list[Rows], metrics: list[Metric], draws: Draws, confidence: Confidence
) -> Comparison:
    """Of two models' scores for the same rows. Their metrics differ at most in the threshold."""
    pairs = zip(models, metrics, strict=True)
    tables = [table_for(runs_of(rows), metric, confidence) for rows, metric in pairs]
    sides, (a, b), metric = list(zip(tables, metrics, strict=True)), models, metrics[0]
    estimates = [table.as_seen(reading(own))["value"] for table, own in sides]
    difference, rows = estimates[0] - estimates[1], tables[0].rows
    if rows <= FEWEST_ROWS or np.isnan(difference):
        return single(Comparison, {"difference": difference})
    values = _resampled_together(models, tables, [*map(reading, metrics)], draws, confidence)
    error = error_of(values[0] - values[1])
    # A few rows may well fall on the same side of a threshold, or be ranked perfectly, by luck.
    agree = error**2 + difference**2 < NO_VARIANCE <= error_of(values[0]) ** 2
    same = metric.summary == metrics[1].summary and np.array_equal(a.score.block(), b.score.block())
    if same or (agree and not isinstance(metric.summary, Rule)):
        return Comparison(0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
    floors = np.abs([_least_effects(*side) for side in sides]).mean(axis=0)[:, np.newaxis]
    perfect = {True: metric.high, False: metric.low, None: np.inf}[metric.higher_is_better]
    room = np.abs(np.subtract(estimates, perfect)).max(axis=0)
    errors, degrees = floored_errors(difference, error[np.newaxis] ** 2, rows, floors, room)
    biases = np.array([_bias(*side, draws, confidence) for side in sides])
    if not metric.summary.needs_probabilities:  # noise raises two rankings' distances alike
        biases -= biases.min()
    tested, span = errors + biases[:, np.newaxis] / Confidence().z, metric.high - metric.low
    columns = difference_columns(difference, error, tested, degrees, span, confidence)
    return single(Comparison, columns)


def _least_effects(table: CellTable, metric: Metric) -> Array:
    """For each class: how far the metric moves as a part of a row goes from top to bottom."""
    shares = FLOOR / table.cells.class_rows
    moved = table.with_more_rows(reading(metric), shares, metric.summary)["value"]
    return np.asarray(np.nan_to_num(moved[:2] - moved[2:4]))


def _bias(table: CellTable, metric: Metric, draws: Draws, confidence: Confidence) -> float:
    """How far a distance may be too high. One that noise could explain may be all noise."""
    if not (noise := noise_of(table, metric, draws, confidence)).any():
        return 0.0
    value = table.as_seen(reading(metric))["value"].item()
    usual = np.quantile(noise, Confidence().level)
    return float(noise.mean() * (usual / max(value - metric.low, usual)) ** 2)


def _resampled_together(
    models: list[Rows],
    tables: list[CellTable],
    reads: list[ReadCells],
    draws: Draws,
    confidence: Confidence,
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
    shared, block = Groups(codes.astype(np.int32), len(pairs)), blocks[0]
    mass, squares = (group_mass(len(codes), shared, w) for w in (block.weight, block.squares()))
    cells = Cells(mass, squares, confidence)
    own_cells = np.divmod(pairs, sizes[1])

    def work(generator: np.random.Generator, count: int) -> Partial:
        drawn, values = cells.redraw(generator, count).ravel(), {}
        for name, table, read, own in zip("ab", tables, reads, own_cells, strict=True):
            size = table.cells.mass.size
            slots = own if count == 1 else (own + size * np.arange(count)[:, np.newaxis]).ravel()
            masses = np.bincount(slots, drawn, count * size).reshape(count, 2, -1)
            values[name] = read(table, masses)["value"]
        return values

    found = draws.run(len(pairs), work)
    return found["a"], found["b"]
