"""Redrawing counts. Each resample is a group, so any summary can read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.steps import steps_from_masses
from scoresweep.engine.summary import Partial, RowSummary, StepSummary, Summary, concatenate
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_count
from scoresweep.inputs.rows import Block, Groups
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.formulas import COUNTS
from scoresweep.metrics.formulas import SQUARES as CELL_SQUARES
from scoresweep.metrics.masses import MASSES, SQUARES, Masses
from scoresweep.rules import Fixed
from scoresweep.threads import slices, thread_map
from scoresweep.uncertainty.cells import Cells
from scoresweep.uncertainty.intervals import Confidence

MAX_RESAMPLES = 1_000_000
# Fixed, not tuned: the batches decide which random numbers each resample gets.
_BATCH_CELLS = 131_072
_BEST_SHARE = 0.1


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


@dataclass(frozen=True)
class Table:
    """Rows in cells by class and step. The first step is the origin, which holds none."""

    keys: Array
    cells: Cells
    score_type: ScoreType

    @staticmethod
    def of(runs: Runs, summary: Summary, confidence: Confidence) -> Table:
        """With as few steps as the summary can tell apart."""
        if summary.spans_groups:
            raise InputError(
                f"{summary!r} is shared among groups, and resamples have none. Use Budget instead."
            )
        if isinstance(summary, Fixed):
            key = min(max(runs.score_type.key(summary.threshold), -(2**63)), 2**63 - 2)
            cells = summary.read_runs(runs)
            mass, squares = np.zeros((2, 2, 3))
            for sums, names in (mass, COUNTS), (squares, CELL_SQUARES if runs.weighted else COUNTS):
                tp, fp, fn, tn = (cells[name].item() for name in names)
                sums[:, 1:] = [fp, tn], [tp, fn]
            keys = np.array([key, key, key + 1])
        else:
            masses = Masses(isinstance(summary, StepSummary) and summary.corners_suffice)
            found = answer_runs(runs, [masses])[masses]
            mass, squares = (np.array([found[n] for n in names]) for names in (MASSES, SQUARES))
            keys = found["key"]
        return Table(keys, Cells(mass, squares, confidence), runs.score_type)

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

    def resampled(self, read: Read, draws: Draws) -> Partial:
        return draws.run(
            self.cells.mass.size, lambda generator, n: read(self, self.cells.redraw(generator, n))
        )

    def with_unseen_rows(self, read: Read, confidence: Confidence, at_top: bool) -> Partial:
        """With the rows of one class that may be unseen, put above or below all the others.

        The four results are of negatives and positives high, then of both low. Unless `at_top`,
        the high negatives stay below the best of many positives: precision at the very top rests
        on a few rows however many there are, and says nothing about them all.
        """
        keys = np.concatenate([self.keys[:1], self.keys, self.keys[-1:]])
        mass = np.pad(self.cells.mass, ((0, 0), (1, 1)))
        behind = np.searchsorted(mass[1].cumsum(), _BEST_SHARE * mass[1].sum(), "right") - 1
        places = [1 if at_top else max(int(behind), 1), 1, -1, -1]
        with np.errstate(all="ignore"):
            share = confidence.unseen_share(self.cells.class_rows)
            unseen = mass.sum(axis=1) * share / (1 - share)
            masses = np.array([mass] * len(places))
            masses[range(4), [0, 1, 0, 1], places] += np.tile(np.nan_to_num(unseen), 2)
            return read(replace(self, keys=keys), masses)


# From a table and `masses[group, class, step]` to columns with a value for each group.
Read: TypeAlias = Callable[[Table, Array], Partial]
