"""Rules whose threshold is given, not searched for."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.engine.runs import AMOUNT, MASS, SQUARE, Runs
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, RowSummary, by_group, take
from scoresweep.inputs.reader import check_higher
from scoresweep.inputs.rows import Block, Groups
from scoresweep.inputs.score_type import Direction, ScoreType
from scoresweep.kernels.scans import count_flagged
from scoresweep.metrics.grouped import group_mass, group_sums
from scoresweep.rules.base import Chosen, Rule, named_cells


def count_cells(block: Block, flagged: Array) -> Partial:
    """Each group's four cells, in each quantity that the rows have."""
    groups = block.groups
    cells = (2 * (~flagged).view(np.uint8) + (block.target == 0)).astype(np.int32)
    if groups.codes is not None:
        cells += 4 * groups.codes
    slots = Groups(cells, 4 * groups.size)
    sums = {MASS: group_mass(len(cells), slots, block.weight)}
    if block.amounts is not None:
        sums[AMOUNT] = group_sums(block.amounts, slots)
    if block.weight is not None and block.sampling_weight is not None:
        sums[SQUARE] = group_sums(block.weight, slots, block.sampling_weight)
    by_cell = {quantity: values.reshape(-1, 4).T for quantity, values in sums.items()}
    return {"group": np.arange(groups.size), **named_cells(by_cell)}


def held_threshold(threshold: Number, score_type: ScoreType) -> Number:
    """As it is handed out for these scores, within the range of a column of thresholds."""
    if threshold == score_type.strictest:
        return score_type.strictest
    rounded, dtype = score_type.round(threshold), score_type.threshold_dtype
    if dtype.kind == "f":
        return float(score_type.thresholds(np.array([rounded]))[0])
    return min(max(rounded, np.iinfo(dtype).min), np.iinfo(dtype).max)


@dataclass(frozen=True, repr=False)
class Fixed(Rule, RowSummary):
    """A plain number as a rule. It needs no sort."""

    one_pass = True
    threshold: Number
    chosen_with: Direction | None = None

    def __repr__(self) -> str:
        return repr(self.threshold)

    @property
    def direction(self) -> Direction | None:
        return self.chosen_with

    def read_rows(self, block: Block) -> Partial:
        score_type, scores = block.score_type, block.score
        self.check(score_type.direction, has_amounts=False)  # a metric never calls `choose`
        threshold = score_type.round(self.threshold)
        if block.groups.codes is not None or block.weight is not None or block.amounts is not None:
            return count_cells(block, score_type.flags(scores, threshold))
        passed_over = False
        if scores.dtype.char not in "fd":
            scores, threshold = score_type.flags(scores, threshold).view(np.uint8), 1.0
        elif score_type.flip:  # the kernel counts from a threshold up; nothing is at least NaN
            passed_over = True
            threshold = math.nextafter(threshold, math.inf) if threshold < math.inf else math.nan
        positives, flags, tp, unknown = count_flagged(block.target, scores, threshold)
        if passed_over:
            flags, tp = len(scores) - flags, positives - tp
        fn = np.nan if unknown else positives - tp
        counts = np.array([[tp], [flags - tp], [fn], [len(scores) - flags - fn]], np.float64)
        return {"group": np.zeros(1, np.int64), **named_cells({MASS: counts})}

    def read_runs(self, runs: Runs) -> Partial:
        """Of a single group, by bisection."""
        self.check(runs.score_type.direction, has_amounts=False)
        cells = runs.cells_at(runs.score_type.key(self.threshold))
        return {"group": np.zeros(1, np.int64), **named_cells(cells)}

    def read_steps(self, steps: Steps) -> Partial:
        """For whole groups, as resamples are. Rows are read without steps."""
        self.check(steps.score_type.direction, has_amounts=False)
        groups, offsets = steps.filled()
        last = _last_true(steps.keys <= steps.score_type.key(self.threshold), offsets)
        return {"group": groups, **named_cells(steps.cells_at(last))}

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        self.check(score_type.direction, has_amounts=False)
        threshold, always = held_threshold(self.threshold, score_type), np.ones(groups, bool)
        chosen = Chosen.of(partial, np.full(groups, threshold, score_type.threshold_dtype))
        return Chosen(chosen.columns, always, always)


@dataclass(frozen=True, repr=False)
class AtPrevalence(Rule):
    """The share of positives (the prevalence, or base rate) as the threshold.

    It suits calibrated probabilities, when sensitivity and specificity matter alike.

    Examples
    --------
    >>> from scoresweep import best_cutoff
    >>> best_cutoff([0, 0, 0, 1], [0.1, 0.2, 0.3, 0.6], AtPrevalence()).threshold
    0.25
    """

    def check(self, direction: Direction, has_amounts: bool) -> None:
        check_higher(direction, repr(self))

    def read_steps(self, steps: Steps) -> Partial:
        negatives, positives = steps.totals()
        score_type = steps.score_type
        self.check(score_type.direction, steps.has_amounts)
        prevalence = np.nan_to_num(positives / (negatives + positives))
        limits = score_type.keys(
            prevalence if score_type.dtype.kind == "f" else np.ceil(prevalence)
        )
        flagged = steps.keys <= steps.spread(limits)
        groups, last = steps.filled()[0], _last_true(flagged, steps.filled()[1])
        found = {"group": groups, "key": steps.keys[last], "flagged": flagged[last]}
        found["limit"] = limits[groups - steps.first_group].astype(np.int64)
        return found | named_cells(steps.cells_at(last))

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        highest = np.minimum.reduceat(partial["limit"], offsets[:-1])
        return {**take(partial, _last_true(partial["flagged"], offsets)), "limit": highest}

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        limit, key, tp, fp = (by_group(partial, n, groups, 0) for n in ("limit", "key", "tp", "fp"))
        # Pieces can round a weighted prevalence differently; the threshold must fit the counts.
        keys = np.where(tp + fp > 0, np.maximum(limit, key), limit)
        return Chosen.of(partial, score_type.thresholds(score_type.scores(keys)))


def _last_true(flags: Array, offsets: Array) -> Array:
    """In each segment; its first row, which for a whole group is the origin, if there is none."""
    rows = np.arange(len(flags)) * flags
    return np.maximum(np.maximum.reduceat(rows, offsets[:-1]), offsets[:-1])
