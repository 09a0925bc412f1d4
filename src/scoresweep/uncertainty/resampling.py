"""Redrawing counts. Each resample is a group, so any summary can read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_runs
from scoresweep.engine.runs import MASS, SQUARE, Runs
from scoresweep.engine.steps import steps_from_masses
from scoresweep.engine.summary import Partial, RowSummary, StepSummary, Summary, concatenate
from scoresweep.inputs.options import check_count
from scoresweep.inputs.rows import Block, Groups
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.masses import Masses
from scoresweep.rules import Budget, Fixed, Rule
from scoresweep.threads import slices, thread_map
from scoresweep.uncertainty.intervals import Confidence, effective_rows

MAX_RESAMPLES = 1_000_000
EXTREMES = 4  # each class, high and low
# Fixed, not tuned: the batches decide which random numbers each resample gets.
_BATCH_CELLS = 131_072
_TABLE_ROWS, _TABLE_BITS = 32, 14
_RUNGS = 0.5 ** np.arange(1, 17)  # shares of a class


@dataclass(frozen=True)
class Draws:
    count: int
    seed: int | None

    def __post_init__(self) -> None:
        if self.seed is not None:
            check_count("seed", self.seed, 0, 2**128)

    @staticmethod
    def resamples(count: int, seed: int | None) -> Draws:
        return Draws(check_count("resamples", count, 2, MAX_RESAMPLES), seed)

    def run(self, cells: int, work: Callable[[np.random.Generator, int], Partial]) -> Partial:
        """`work` on batches of draws, each with its own generator, so threads change nothing."""
        parts = slices(0, self.count, max(_BATCH_CELLS // max(cells, 1), 1))
        entropy: Any = np.random.SeedSequence(self.seed).entropy

        def run_part(part: slice) -> Partial:
            generator = np.random.default_rng(
                np.random.SeedSequence(entropy, spawn_key=[part.start])
            )
            with np.errstate(all="ignore"):
                return work(generator, part.stop - part.start)

        return concatenate(thread_map(run_part, parts, cells * self.count))


class Cells:
    """Each cell stands for some rows of one weight, with its true sums of weights and squares."""

    def __init__(self, mass: Array, squares: Array, confidence: Confidence) -> None:
        self.mass = mass
        self.squares = confidence.squares(mass, squares)
        effective_rows(mass.sum(keepdims=True), self.squares.sum(keepdims=True))  # checks the scale
        with np.errstate(all="ignore"):
            rows = np.where(self.squares > 0, mass * (mass / self.squares), mass > 0)
            whole = np.rint(rows)
            self.rows = np.where(np.abs(rows - whole) <= 1e-9 * whole, whole, rows)
            self._row_weight = np.where(mass > 0, mass / self.rows, 0)
        tabled = (self.rows == whole) & (whole <= _TABLE_ROWS)
        self._table_starts = (np.where(tabled, whole, 0).astype(np.intp)) << _TABLE_BITS
        self._others = (~tabled).nonzero()

    @property
    def class_rows(self) -> Array:
        """Each class's effective rows, where the class is the first axis."""
        return effective_rows(self.mass.sum(axis=1), self.squares.sum(axis=1))

    @property
    def class_weights(self) -> Array:
        """What one of those rows weighs."""
        return np.asarray(self.squares.sum(axis=1) / self.mass.sum(axis=1))

    def redraw(self, generator: np.random.Generator, resamples: int) -> Array:
        """The cells' masses in each resample, when each row is drawn Poisson(1) times."""
        size = resamples * self.mass.size
        bits = generator.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
        places = self._table_starts + (bits >> (16 - _TABLE_BITS)).reshape(
            resamples, *self.mass.shape
        )
        masses = _poisson_quantiles().take(places, mode="wrap") * self._row_weight
        if len(self._others[0]):
            means = self.rows[self._others]
            drawn = generator.poisson(means, (resamples, len(means)))
            masses[(slice(None), *self._others)] = drawn * self._row_weight[self._others]
        return masses


@cache
def _poisson_quantiles() -> Array:
    """Evenly spaced quantiles for each small whole mean: a lookup is far faster than a draw."""
    levels = (np.arange(1 << _TABLE_BITS) + 0.5) / (1 << _TABLE_BITS)
    table = []
    for mean in range(_TABLE_ROWS + 1):
        chances = np.exp(-mean) * np.append(1, mean / np.arange(1, 128)).cumprod()
        table.append(chances.cumsum().searchsorted(levels).astype(np.uint8))
    return np.concatenate(table)


@dataclass(frozen=True)
class CellTable:
    """Rows in cells by class and step. The first step is the origin, which holds none."""

    keys: Array
    cells: Cells
    score_type: ScoreType

    @staticmethod
    def of(runs: Runs, summary: Summary, confidence: Confidence) -> CellTable:
        """With as few steps as the summary can tell apart."""
        keys = _keys_for(runs, summary).astype(np.int64)
        marks = runs.marks_before(keys[:-1] + 1)
        mass, squares = (
            np.pad(runs.sums(quantity, marks)[:2], ((0, 0), (1, 0)))
            for quantity in (MASS, SQUARE if runs.weighted else MASS)
        )
        keys = np.append(keys[0], keys) if len(keys) else np.zeros(2, np.int64)
        return CellTable(keys, Cells(mass, squares, confidence), runs.score_type)

    def read(self, summary: Summary, masses: Array) -> Partial:
        """The summary of each group of `masses[group, class, step]`."""
        if isinstance(summary, StepSummary):
            steps = steps_from_masses(self.keys, masses.swapaxes(0, 1), self.score_type)
            return summary.read_steps(steps)
        assert isinstance(summary, RowSummary)
        filled = np.flatnonzero(masses > 0)
        sides, steps_at = np.divmod(filled, len(self.keys))
        groups = Groups((sides >> 1).astype(np.int32), len(masses))
        labels, scores = (sides & 1).astype(np.uint8), self.scores()[steps_at]
        return summary.read_rows(
            Block(labels, scores, masses.ravel()[filled], groups, self.score_type.direction)
        )

    def scores(self) -> Array:
        return self.score_type.scores(self.keys).astype(self.score_type.dtype)

    @property
    def rows(self) -> float:
        """The smaller class's effective rows."""
        return float(self.cells.class_rows.min())

    def as_seen(self, read: ReadCells) -> Partial:
        with np.errstate(all="ignore"):
            return read(self, self.cells.mass[np.newaxis])

    def resampled(self, read: ReadCells, draws: Draws) -> Partial:
        return draws.run(
            self.cells.mass.size, lambda generator, n: read(self, self.cells.redraw(generator, n))
        )

    def with_unseen_rows(
        self, read: ReadCells, confidence: Confidence, summary: Summary
    ) -> Partial:
        """The results with as many rows of each class as may be unseen."""
        share = confidence.unseen_share(self.cells.class_rows)
        return self.with_more_rows(read, share / (1 - share), summary)

    def with_more_rows(self, read: ReadCells, shares: Array, summary: Summary) -> Partial:
        """The results with negatives and then positives added, by turns, in each telling place.

        The first `EXTREMES` are at the top and then at the bottom.
        """
        keys = np.concatenate([self.keys[:1], self.keys, self.keys[-1:]])
        mass = np.pad(self.cells.mass, ((0, 0), (1, 1)))  # room above and below every row
        places = np.array([1, 1, -1, -1])
        if not isinstance(summary, Rule):
            # Precision at the very top rests on a few rows however many there are, so negatives
            # that are no heavier than the positives go in the middle of those.
            negative, positive = self.cells.class_weights
            best = min(positive / negative, 1) / 2
            places = np.array([max(_reaching(mass[1], best) - 1, 1), 1, -1, -1, 1, 1])
        elif not isinstance(summary, Fixed):  # rows anywhere may draw the threshold to them
            rungs = _reaching(mass[0], _RUNGS), _reaching(mass[1], np.append(_RUNGS, 1 - _RUNGS))
            places = np.append(places, np.unique(np.concatenate(rungs)).repeat(2))
        padded, added = replace(self, keys=keys), mass.sum(axis=1) * shares
        sides = np.arange(len(places)) % 2

        def read_part(part: slice) -> Partial:
            masses = np.array([mass] * len(places[part]))
            masses[range(len(masses)), sides[part], places[part]] += added[sides[part]]
            with np.errstate(all="ignore"):
                return read(padded, masses)

        parts = slices(0, len(places), max(_BATCH_CELLS // mass.size, 1))
        return concatenate(thread_map(read_part, parts, mass.size * len(places)))


def _reaching(mass: Array, shares: Array | float) -> Array:
    """Where these shares of the mass are passed."""
    totals = mass.cumsum()
    return np.asarray(totals.searchsorted(totals[-1] * shares * (1 - 1e-9)))


def _keys_for(runs: Runs, summary: Summary) -> Array:
    """The last key of each step."""
    if isinstance(summary, Fixed):
        limits = np.iinfo(runs.keys.dtype)
        given = summary.choose(summary.read_runs(runs), 1, runs.score_type).threshold
        key = runs.score_type.key(given.item())
        return np.array([key, limits.max] if limits.min <= key < limits.max else [limits.max])
    corners = isinstance(summary, StepSummary) and summary.corners_suffice
    found = answer_runs(runs, [Masses(corners)])[Masses(corners)]
    # The same rows must give the same steps, however their runs were made and cut.
    filled = found["negatives"] + found["positives"] > 0
    keys, kept = found["key"][filled], found["positives"][filled] > 0
    if corners and len(keys):
        kept[:-1] |= kept[1:]
        kept[[0, -1]] = True
        keys = keys[kept]
    if isinstance(summary, Budget):  # no resample flags rows that lie far past the budget
        chosen = answer_runs(runs, [summary])[summary]["key"]
        last = 2 * np.count_nonzero(keys <= chosen.max(initial=np.iinfo(np.int64).min)) + 100
        return np.append(keys[:-1][:last], keys[-1:])
    start, end = runs.bounds[0]
    if corners and isinstance(summary, Rule) and start < end:  # a step at each rung
        mass = runs.mass[0, start:end] if runs.depth else np.ones(end - start, np.int8)
        return np.union1d(keys, runs.keys[start + _reaching(mass, _RUNGS)])
    return keys


ReadCells: TypeAlias = Callable[[CellTable, Array], Partial]  # of `masses[group, class, step]`
