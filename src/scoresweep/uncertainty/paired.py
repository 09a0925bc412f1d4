"""Inference that follows single rows: two models on the same rows, and rows in clusters."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_runs
from scoresweep.engine.ordering import order_rows
from scoresweep.engine.steps import Steps, steps_from_masses
from scoresweep.engine.summary import Partial
from scoresweep.inputs.column import Column
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.grouped import group_mass, group_sums
from scoresweep.metrics.masses import MASSES, Masses
from scoresweep.uncertainty.cells import Cells
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    NO_VARIANCE,
    Comparison,
    Confidence,
    effective_rows,
)
from scoresweep.uncertainty.resampling import Draws, read_metric

_MANY_CLUSTERS = 50


class Ranking(NamedTuple):
    """One model's corners, and for each row its cell among them: class, then step."""

    steps: Steps
    cells: Groups

    @staticmethod
    def of(rows: Rows) -> Ranking:
        # Row numbers ride through the sort in the place of weights.
        numbers = np.arange(len(rows), dtype=np.float64)
        runs = order_rows(replace(rows, weight=Column("row", numbers, numbers.dtype)))
        order, summary = runs.mass[0].astype(np.intp), Masses(corners_only=True)
        tally = answer_runs(replace(runs, mass=runs.mass[:0], weighted=False), [summary])[summary]
        mass = np.concatenate([tally[name] for name in MASSES])
        codes = np.empty(len(rows), np.int32)
        codes[order] = np.repeat(np.arange(len(mass), dtype=np.int32), mass.astype(np.intp))
        cells = Groups(codes, len(mass))
        if rows.weight is not None:
            mass = group_sums(rows.weight.block(), cells)
        masses = mass.reshape(2, 1, len(mass) // 2)
        return Ranking(steps_from_masses(tally["key"], masses, rows.score_type), cells)

    def metric(self, name: str) -> float:
        return float(read_metric(self.steps, name)[0])

    def deviations(self) -> Array:
        """Each row's placement, less the AUC."""
        steps, (negatives, positives) = self.steps, self.steps.totals()
        tp, _, _, tn = steps.confusion
        with np.errstate(all="ignore"):
            places = [(tp - steps.pos / 2) / positives, (tn + steps.neg / 2) / negatives]
        return (np.concatenate(places) - self.metric("roc_auc"))[self.cells.codes]


def allowing_for(clusters: Groups | None, confidence: Confidence) -> Confidence:
    """A variance from a few clusters is itself unsure, which Student's t allows for."""
    if clusters is None or clusters.codes is None:
        return confidence
    count = int(np.count_nonzero(np.bincount(clusters.codes)))
    few = 1 < count < min(_MANY_CLUSTERS, len(clusters.codes))
    return replace(confidence, degrees=count - 1) if few else confidence


def variance_of_mean(
    rows: Rows, deviations: Array, clusters: Groups | None, confidence: Confidence
) -> tuple[float, float]:
    """DeLong's variance from the rows' deviations, and the effective size of the smaller class.

    With clusters it is Obuchowski's (1997), which is the same for clusters of one row.
    """
    labels, _, weights, _ = rows.block()
    sides = Groups((labels != 0).astype(np.int32), 2)
    assert sides.codes is not None
    mass = group_mass(len(labels), sides, weights)
    counted = weights is None or confidence.weights_are == "counts"
    with np.errstate(all="ignore"):
        if clusters is None:
            squares = weights if counted or weights is None else weights * weights
            total_squares = mass if counted else group_mass(len(labels), sides, squares)
            sizes = effective_rows(mass, total_squares)
            spread = group_sums(deviations * deviations, sides, squares) / total_squares
            return float((spread / (sizes - 1)).sum()), float(sizes.min())

        assert clusters.codes is not None
        cells = Groups(2 * clusters.codes + sides.codes, 2 * clusters.size)
        pulls = group_sums(deviations, cells, weights).reshape(-1, 2) / mass
        members = group_mass(len(labels), cells, None)
        typical = group_mass(len(labels), cells, None if counted else weights)
        typical = (typical / np.maximum(members, 1)).reshape(-1, 2)
        sizes = effective_rows(typical.sum(axis=0), (typical * typical).sum(axis=0))
        unbias = sizes / (sizes - 1)
        present = np.float64(np.count_nonzero(typical.any(axis=1)))
        across = min(present / (present - 1), np.sqrt(unbias.prod()))
        variance = (unbias * (pulls * pulls).sum(axis=0)).sum() + 2 * across * pulls.prod(
            axis=1
        ).sum()
    return max(float(variance), 0.0), float(sizes.min())


def comparison(
    difference: float,
    variance: float,
    rows: float,
    span: float,
    alike: bool,
    confidence: Confidence,
) -> Comparison:
    """The normal test of a difference that lies within `span` of zero.

    No variance is certainty only where the models are `alike`; see `share_interval`.
    """
    if rows <= FEWEST_ROWS or variance != variance:
        return Comparison(difference, *[math.nan] * 5)
    error = math.sqrt(variance)
    if variance < NO_VARIANCE:
        if alike:
            return Comparison(0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
        unseen = 1 - float(confidence.seen_share(np.array(rows)))
        error = unseen * (span + abs(difference)) / confidence.z
    reach, z = confidence.z * error, difference / error
    low, high = max(difference - reach, -span), min(difference + reach, span)
    return Comparison(difference, low, high, error, z, confidence.p_value(z))


def resampled_differences(
    rows: Rows, rankings: list[Ranking], metric: str, draws: Draws, confidence: Confidence
) -> Array:
    """Redraw the cells that the two rankings share, and add them up into each one's own."""
    first, second = (ranking.cells for ranking in rankings)
    assert first.codes is not None
    assert second.codes is not None
    pairs, codes = np.unique(
        first.codes * np.int64(second.size) + second.codes, return_inverse=True
    )
    shared, weights = Groups(codes.astype(np.int32), len(pairs)), rows.block().weight
    mass = group_mass(len(codes), shared, weights)
    cells = Cells(
        mass, mass if weights is None else group_sums(weights, shared, weights), confidence
    )
    own_cells = np.divmod(pairs, second.size)

    def work(generator: np.random.Generator, count: int) -> Partial:
        drawn, values = cells.redraw(generator, count).ravel(), []
        for (steps, (_, size)), own in zip(rankings, own_cells, strict=True):
            slots = own if count == 1 else (own + size * np.arange(count)[:, np.newaxis]).ravel()
            masses = np.bincount(slots, drawn, count * size).reshape(count, 2, -1).swapaxes(0, 1)
            values.append(
                read_metric(steps_from_masses(steps.keys, masses, steps.score_type), metric)
            )
        return {"difference": values[0] - values[1]}

    return draws.run(len(pairs), work)["difference"]
