"""Rules whose threshold is given, not searched for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.engine.segments import segment_sums
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, RowSummary, by_group, take
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_number
from scoresweep.inputs.rows import Block, Groups
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.scans import count_flagged
from scoresweep.metrics.formulas import COUNTS
from scoresweep.metrics.grouped import group_mass, group_sums
from scoresweep.rules.base import Chosen, Rule

SQUARES = tuple(f"{name}_squares" for name in COUNTS)


@dataclass(frozen=True, repr=False)
class Fixed(Rule, RowSummary):
    """A plain number as a rule. It needs no sort."""

    one_pass = True
    threshold: Number
    with_squares: bool = False  # of the weights in each cell, for intervals

    def __repr__(self) -> str:
        return repr(self.threshold)

    def read_rows(self, block: Block) -> Partial:
        threshold, (codes, groups) = (
            ScoreType.of(block.score.dtype).round(self.threshold),
            block.groups,
        )
        partial = {"group": np.arange(groups)}
        if codes is None and block.weight is None:
            scores = block.score
            if scores.dtype.char not in "fd":  # NumPy compares any two integers exactly
                scores, threshold = (scores >= threshold).view(np.uint8), 1.0
            positives, flags, tp, unknown = count_flagged(block.target, scores, threshold)
            fp, fn = flags - tp, np.nan if unknown else positives - tp
            counts = np.array([[tp], [fp], [fn], [len(block.target) - flags - fn]], np.float64)
        else:
            flagged = block.score >= threshold
            cells = (2 * (~flagged).view(np.uint8) + (block.target == 0)).astype(np.int32)
            if codes is not None:
                cells += 4 * codes
            slots = Groups(cells, 4 * groups)
            counts = group_mass(len(cells), slots, block.weight).reshape(-1, 4).T
            if self.with_squares and block.weight is not None:
                squares = group_sums(block.weight, slots, block.weight).reshape(-1, 4).T
                partial.update(zip(SQUARES, squares, strict=True))
        return partial | dict(zip(COUNTS, counts, strict=True))

    def read_steps(self, steps: Steps) -> Partial:
        flagged = steps.keys <= steps.score_type.key(self.threshold)
        sides = [mass * kept for kept in (flagged, ~flagged) for mass in (steps.pos, steps.neg)]
        counts = (segment_sums(side, steps.offsets) for side in sides)
        return dict(zip(COUNTS, counts, strict=True), group=steps.groups)

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        threshold, dtype = score_type.round(self.threshold), score_type.threshold_dtype
        if dtype.kind != "f":
            threshold = min(max(threshold, np.iinfo(dtype).min), np.iinfo(dtype).max)
        counts = [by_group(partial, name, groups, 0) for name in COUNTS]
        always = np.ones(groups, bool)
        return Chosen(
            np.full(groups, threshold, dtype), counts, np.full(groups, np.nan), always, always
        )


@dataclass(frozen=True, repr=False)
class AtPrevalence(Rule):
    """The share of positives as the threshold, which suits calibrated probabilities."""

    def read_steps(self, steps: Steps) -> Partial:
        negatives, positives = steps.totals()
        score_type = steps.score_type
        prevalence = np.nan_to_num(positives / (negatives + positives))
        limits = score_type.keys(
            prevalence if score_type.dtype.kind == "f" else np.ceil(prevalence)
        )
        flagged = steps.keys <= steps.spread(limits)
        flagged[steps.origins()] = True
        groups, offsets = steps.filled()
        found = dict(zip(COUNTS, steps.confusion, strict=True), key=steps.keys, flagged=flagged)
        limits = limits[groups - steps.first_group].astype(np.int64)
        return {**_last_flagged(found, offsets), "group": groups, "limit": limits}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        highest = np.minimum.reduceat(partial["limit"], offsets[:-1])
        return {**_last_flagged(partial, offsets), "limit": highest}

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        counts = tp, fp, fn, tn = [by_group(partial, name, groups, 0) for name in COUNTS]
        limit, key = by_group(partial, "limit", groups, 0), by_group(partial, "key", groups, 0)
        # Pieces can round a weighted prevalence differently; the threshold must fit the counts.
        threshold = score_type.scores(np.where(tp + fp > 0, np.maximum(limit, key), limit))
        defined = tp + fp + fn + tn > 0
        return Chosen(threshold, counts, np.full(groups, np.nan), defined, defined)


def _last_flagged(partial: Partial, offsets: Array) -> Partial:
    rows = np.arange(len(partial["flagged"])) * partial["flagged"]
    return take(partial, np.maximum(np.maximum.reduceat(rows, offsets[:-1]), offsets[:-1]))


def as_rule(rule: Any) -> Rule:
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, type | str) or rule is None:
        raise InputError(f"A cutoff must be a number or a rule, such as MaxFBeta(1), not {rule!r}.")
    return Fixed(check_number("The threshold", rule))
