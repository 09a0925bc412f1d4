"""The paired bootstrap: two models' metrics on the same resamples."""

from __future__ import annotations

from dataclasses import fields

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import runs_of
from scoresweep.engine.summary import Partial
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.grouped import group_mass
from scoresweep.metrics.metric import Metric
from scoresweep.rules import Rule
from scoresweep.uncertainty.bootstrap import noise_of, reading, table_for
from scoresweep.uncertainty.cells import Cells
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    NO_VARIANCE,
    Comparison,
    Confidence,
    difference_columns,
    single,
)
from scoresweep.uncertainty.resampling import EXTREMES, Draws, Read, Table
from scoresweep.uncertainty.spread import Spread, error_of, reaches


def metric_difference(
    a: Rows, b: Rows, metric: Metric, draws: Draws, confidence: Confidence
) -> Comparison:
    """Of two models' scores for the same rows."""
    tables, read = [table_for(runs_of(r), metric, confidence) for r in (a, b)], reading(metric)
    estimates = [table.as_seen(read)["value"] for table in tables]
    difference, rows = estimates[0] - estimates[1], tables[0].rows
    if rows <= FEWEST_ROWS or np.isnan(difference):
        nothing = dict.fromkeys((field.name for field in fields(Comparison)), np.full(1, np.nan))
        return single(Comparison, nothing | {"difference": difference})
    values = _resampled_together((a, b), tables, read, draws, confidence)
    variance = error_of(values[0] - values[1]) ** 2
    apart = error_of(values[0]) ** 2 + error_of(values[1]) ** 2
    # A few rows may well fall on the same side of a threshold, or be ranked perfectly, by luck.
    agree = variance + difference**2 < NO_VARIANCE <= apart and not isinstance(metric.summary, Rule)
    if agree or np.array_equal(a.score.block(), b.score.block()):
        return Comparison(0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
    unseen = [t.with_unseen_rows(read, Confidence(), metric.summary)["value"] for t in tables]
    biases = np.zeros(2)
    for at, table in enumerate(tables):
        spread = Spread(estimates[at], values[at], unseen[at], (metric.low, metric.high), rows)
        biases[at] = _bias(spread, noise_of(table, metric, draws, confidence))
    moves, span = _unseen_moves(difference, *unseen), metric.high - metric.low
    columns = difference_columns(
        difference, variance, apart, np.array([rows]), moves, span, confidence, biases
    )
    return single(Comparison, columns)


def _bias(spread: Spread, noise: Array) -> float:
    """How far a distance may be too high. One that noise could explain may be all noise."""
    if not noise.any():
        return 0.0
    usual, distance = np.quantile(noise, 0.95), spread.estimate.item() - spread.bounds[0]
    explained = (usual / distance) ** 2 if distance > usual else 1
    return max(float(noise.mean() * explained), spread.flattery())


def _unseen_moves(difference: Array, a: Array, b: Array) -> Array:
    """How far it falls and rises if each model may put a class's unseen rows in any place.

    Places other than the extremes are less likely, and count half.
    """
    pairs, extremes = a.reshape(-1, 1, 2) - b.reshape(-1, 2), slice(EXTREMES // 2)
    full, halved = reaches(difference, pairs[extremes, extremes]), reaches(difference, pairs)
    return np.asarray(np.maximum(full, np.divide(halved, 2)))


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
    shared, block = Groups(codes.astype(np.int32), len(pairs)), blocks[0]
    mass, squares = (group_mass(len(codes), shared, w) for w in (block.weight, block.squares()))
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
