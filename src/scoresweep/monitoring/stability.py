"""The population stability index, the Kolmogorov-Smirnov distance, and whether they are chance."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer, answer_one
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import run_offsets, segment_sums, sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, RowSummary, StepSummary, take
from scoresweep.errors import warn_undefined
from scoresweep.inputs.rows import Block
from scoresweep.kernels.drift import find_band_starts, widest_gaps
from scoresweep.metrics.bins import Binning, divergence, half_a_row, lift_bins
from scoresweep.metrics.grouped import group_mass, group_sums, merged_means
from scoresweep.metrics.metric import ANY_ROW
from scoresweep.monitoring.reference import Past, Reference, as_compared, read_unlabelled
from scoresweep.query.plan import RowOptions
from scoresweep.rules import Rule
from scoresweep.uncertainty.intervals import Confidence

_MOST_COMPARED_EDGES = 40  # with more, a sort is faster than a comparison with each


@dataclass(frozen=True)
class Moments(RowSummary):
    """Each group's mass, squared weights and mean score."""

    spans_groups = True  # the table's p-values are corrected together

    def read_rows(self, block: Block) -> Partial:
        groups, scores, weights = block.groups, block.score, block.weight
        mass = group_mass(len(scores), groups, weights)
        squares = mass if weights is None else group_mass(len(scores), groups, block.squares())
        if weights is not None or not np.isfinite(mean := group_sums(scores, groups) / mass).all():
            totals = mass if groups.codes is None else mass[groups.codes]  # sums could overflow
            mean = group_sums(scores, groups, (1 if weights is None else weights) / totals)
        mean = np.where(mass > 0, mean, np.nan)
        return {"group": np.arange(groups.size), "mass": mass, "squares": squares, "mean": mean}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        with np.errstate(all="ignore"):  # infinite scores of both signs have no mean
            added = super().merge(partial, offsets)
        return added | {"mean": merged_means(partial["mean"], partial["mass"], offsets)}


@dataclass(frozen=True)
class BinnedDrift(StepSummary):
    """A row for each bin that has rows, with the reference's group and the widest gap from it."""

    past: Past | None = field(default=None, compare=False)
    matches: Array | None = field(default=None, compare=False)  # as `Reference.matching` gives
    with_gaps: bool = True

    def read_steps(self, steps: Steps) -> Partial:
        past, groups, gaps = self.past, steps.groups, np.zeros(len(steps.groups))
        assert past is not None
        matches = np.zeros(len(groups), np.int64) if self.matches is None else self.matches[groups]
        ends = np.array([matches, matches + 1]) * (matches >= 0)
        if self.with_gaps:
            keys, shares, offsets = past.distribution
            widest_gaps(steps.keys, steps.counts, steps.offsets, offsets[ends], keys, shares, gaps)
        ends = past.edge_offsets[ends]
        found = np.empty((3, min(len(steps.keys), (ends[1] - ends[0] + 1).sum())), np.int64)
        at, edges, starts = found[
            :, : find_band_starts(steps.keys, steps.offsets, ends, past.edges, found)
        ]
        rows = segment_sums(steps.neg, np.append(starts, len(steps.keys)))
        bins = {"group": groups[at], "past": matches[at], "bin": edges + matches[at], "rows": rows}
        return take(bins | {"ks": gaps[at]}, ((rows > 0) & (bins["past"] >= 0)).nonzero()[0])

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        edges = run_offsets(partial["group"], partial["bin"])
        widest = np.maximum.reduceat(partial["ks"], edges[:-1])
        rows = segment_sums(partial["rows"], edges)
        return take(partial, edges[:-1]) | {"rows": rows, "ks": widest}


@dataclass(frozen=True)
class _Reached(RowSummary):
    """The rows up to each edge, and in all, without a sort: for one group with no weights."""

    past: Past

    def read_rows(self, block: Block) -> Partial:
        kind = block.score_type
        scores = block.score.astype(np.float32) if kind.value == "float16" else block.score
        edges = kind.scores(self.past.edges).tolist()
        counts = [*(np.count_nonzero(kind.flags(scores, edge)) for edge in edges), len(scores)]
        return {"group": np.arange(len(counts)), "rows": np.array(counts, np.float64)}


class Shift:
    """How each group that has rows and a past is spread over the bins, beside that past."""

    def __init__(self, past: Past, bins: Partial, moments: Partial) -> None:
        self._past, self._bins, self._offsets = past, bins, run_offsets(bins["group"])
        self.groups, self._matches = (bins[name][self._offsets[:-1]] for name in ("group", "past"))
        at = moments["group"].searchsorted(self.groups)
        self._mass, self._squares = moments["mass"][at], moments["squares"][at]
        self._now = bins["rows"] / self._each(self._sum(bins["rows"]))
        self._before = past.shares[bins["bin"]]

    def psi(self) -> Array:
        """A bin that is empty on one side counts there as half a row."""
        past, half = self._past, half_a_row(self._mass, self._squares)
        past_half = self._each(half_a_row(past.mass, past.squares)[self._matches])
        filled = self._sum(
            divergence(np.where(self._before > 0, self._before, past_half), self._now)
        )
        # The sum of (half - p)(ln half - ln p), without listing every group's empty bins.
        count, shares, logs, products = self._over_empty_bins
        return np.asarray(
            filled + half * (count * np.log(half) - logs) - shares * np.log(half) + products
        )

    def ks(self) -> Array:
        return np.maximum.reduceat(self._bins["ks"], self._offsets[:-1])

    def p_values(self, confidence: Confidence) -> Array:
        """Twice the lesser p-value of the Kolmogorov-Smirnov test and the G-test of the bins.

        The first sees a shift best, and the second a bin that has filled or emptied.
        """
        from scipy.special import chdtrc, kolmogorov, rel_entr

        past, sides = self._past, [(self._mass, self._squares)]
        sides.append((past.mass[self._matches], past.squares[self._matches]))
        now, before = (np.array([mass, confidence.squares(mass, own)]) for mass, own in sides)
        n, m = _rows_worth(now, before, confidence.z), _rows_worth(before, now, confidence.z)
        pooled = self._before + self._each(n / (n + m)) * (self._now - self._before)
        count, emptied, _, _ = self._over_empty_bins
        g = 2 * n * self._sum(rel_entr(self._now, pooled))
        g += 2 * m * (self._sum(rel_entr(self._before, pooled)) + emptied * np.log1p(n / m))
        bins = sizes_of(self._offsets) + count
        williams = 1 + (bins + 1) * (1 / n + 1 / m - 1 / (n + m)) / 6  # for bins of few rows
        of_bins = np.where(bins > 1, chdtrc(bins - 1, np.maximum(g, 0) / williams), 1)
        of_distance = kolmogorov(self.ks() / np.sqrt(1 / n + 1 / m))
        return np.asarray(np.minimum(2 * np.minimum(of_distance, of_bins), 1))

    @cached_property
    def _over_empty_bins(self) -> Array:
        """The sums of 1, p, ln p and p ln p, where only the reference has a share p."""
        shares, offsets = self._past.shares, self._past.edge_offsets
        logs = np.log(np.where(shares > 0, shares, 1))
        terms = np.array([shares > 0, shares, logs, shares * logs])
        every = segment_sums(terms, offsets + np.arange(len(offsets)))[:, self._matches]
        empty = every - self._sum(terms[:, self._bins["bin"]])
        return np.asarray(empty * (empty[0] > 0))

    def _sum(self, values: Array) -> Array:
        return segment_sums(values, self._offsets)

    def _each(self, by_group: Array) -> Array:
        return by_group.repeat(sizes_of(self._offsets))


def _rows_worth(own: Array, other: Array, z: float) -> Array:
    """Kish's size, from each group's mass and squares on its own side and on the other.

    A small group may by chance lack its heavy rows. So it allows for z² rows as heavy as those of
    the other side, scaled to this side's weights.
    """
    weight, theirs = own[1] / own[0], other[1] / other[0]
    scale = (own[1].sum() / own[0].sum()) / (other[1].sum() / other[0].sum())
    heavy = np.fmin(theirs * scale, weight.max(initial=0))
    return np.asarray(own[0] / heavy.clip(weight, weight + z * z * heavy * (heavy / own[0])))


def following(reference: Any, options: RowOptions, rules: list[Rule]) -> RowOptions:
    if options.direction is None and isinstance(reference, Runs):
        options = options._replace(direction=reference.score_type.direction)
    return options.following(rules)


def psi_of(scores: Any, current: Any, binning: Binning, options: RowOptions) -> float:
    reader = following(scores, options, []).reader()
    reference = Reference.of_scores(scores, lift_bins(binning), reader)
    rows = as_compared(read_unlabelled(reader, current, "current score"), reference.runs.score_type)
    if not len(rows):
        warn_undefined("psi", ANY_ROW)
        return math.nan
    past = reference.seen_by(rows.score_type)
    if rows.plain and len(past.edges) <= _MOST_COMPARED_EDGES:
        counts = np.diff(answer_one(rows, _Reached(past))["rows"], prepend=0)
        filled, size = counts.nonzero()[0], np.array([float(len(rows))])
        bins = {"group": 0 * filled, "past": 0 * filled, "bin": filled, "rows": counts[filled]}
        moments = {"group": np.zeros(1), "mass": size, "squares": size}
    else:
        found = answer(rows, [binned := BinnedDrift(past, with_gaps=False), Moments()])
        bins, moments = found[binned], found[Moments()]
    return float(Shift(past, bins, moments).psi()[0])
