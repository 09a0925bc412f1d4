"""Intervals for the rates at a threshold that a rule chose from the same rows.

Other rows would have given another threshold. So the interval at the chosen one is widened by how
far the rate moves among the *plausible* thresholds: those that the rows cannot tell from the best.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.runs import MASS, SQUARE
from scoresweep.engine.segments import run_offsets, segment_sums, sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, StepSummary, combine, take
from scoresweep.kernels.labelled import CORNERS
from scoresweep.metrics.formulas import AMOUNTS, COUNTS, SQUARES, confusion_metric
from scoresweep.rules import AtPrevalence
from scoresweep.rules.base import named_cells
from scoresweep.rules.optimal import SLACK, Optimal
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.rates import RATES, rate_interval, share_ends, wilson

Choosing: TypeAlias = Optimal | AtPrevalence
_POINTS_PER_ROOT = 4  # thresholds are tried about two fifths of a standard error apart


@dataclass(frozen=True)
class PlausibleThresholds(StepSummary):
    """The counts at thresholds to try. A whole group is settled: it keeps the outermost four."""

    rule: Choosing
    confidence: Confidence

    @property
    def detail(self) -> int:
        return min(self.rule.detail, CORNERS)

    def read_steps(self, steps: Steps) -> Partial:
        groups, offsets = steps.filled()
        first = steps.cells_at(offsets[:-1])
        weights = self._class_weights(first[MASS], first.get(SQUARE, first[MASS]))
        kept, sizes = np.zeros(len(steps.keys), bool), sizes_of(offsets)
        above = steps.above[::-1, groups - steps.first_group]
        for side in range(1 if self.corners_suffice else 2):  # positives, then negatives
            scale = _POINTS_PER_ROOT / np.sqrt(weights[side])
            flagged, passed = steps.confusion[side::2]
            places = _place(flagged, passed, scale if len(sizes) == 1 else scale.repeat(sizes))
            rest = np.maximum(first[MASS][side::2].sum(axis=0) - above[side], 0)
            moved = places != np.roll(places, 1)
            moved[offsets[:-1]] = places[offsets[:-1]] != _place(above[side], rest, scale)
            kept |= moved & ((steps.neg if side else steps.pos) > 0)
        ends = sum(cell[offsets[1:] - 1] for cell in steps.confusion[2:]) == 0
        kept[steps.origins()] = kept[offsets[1:][ends] - 1] = True
        at = offsets.searchsorted(chosen := kept.nonzero()[0], "right") - 1
        points = {"group": groups[at], "score": steps.score_type.scores(steps.keys[chosen])}
        points |= {"settled": np.zeros(len(at), bool), **named_cells(steps.cells_at(chosen))}
        return self.finished(points, (ends & (above.sum(axis=0) == 0))[at])

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return partial

    def interval(self, name: str, ends: Partial, cells: Mapping[str, Array]) -> Partial:
        """`low` and `high`, from the cells at each chosen threshold and the settled points."""
        found = rate_interval(name, cells, self.confidence)
        estimate, rates = found["estimate"], np.full((len(found["low"]), 4), np.nan)
        rates[ends["group"][::4]] = confusion_metric(name, *(ends[n] for n in COUNTS)).reshape(
            -1, 4
        )
        for metric, side, limit in getattr(self.rule, "bounds", ()):  # the best one meets them
            if RATES.get(metric) == RATES[name][::-1]:
                metric, side, limit = name, -side, 1 - limit
            if metric == name:
                rates = side * np.maximum(side * rates, side * limit)
        outer, inner = rates.T[[0, 3]], rates.T[[1, 2]]
        for end, sign in (("low", -1), ("high", 1)):
            own = sign * (found[end] - estimate)
            moves = np.fmax(np.fmax(sign * (outer - estimate), sign * (inner - estimate)), 0)
            # Among few distinct scores the outermost may well be the best, so its noise counts.
            moves += np.fmin(np.abs(outer - inner), np.minimum(moves, own))
            found[end] = (estimate + sign * np.hypot(own, moves.max(axis=0))).clip(0, 1)
        return found

    def finished(self, points: Partial, ready: Array | None = None) -> Partial:
        """With the groups that are `ready` settled; by default, with all of them."""
        if not (ready := ~points["settled"] if ready is None else ready).any():
            return points
        with np.errstate(all="ignore"):
            ends = self._outermost(points if ready.all() else take(points, ready))
        ends["settled"][:] = True
        return combine(self, [take(points, ~ready), ends])

    def _outermost(self, points: Partial) -> Partial:
        rule, z = self.rule, self.confidence.z
        cells = np.array([points[name] for name in (*COUNTS, *AMOUNTS * rule.needs_amounts)])
        squares = np.array([points[name] for name in SQUARES]) if SQUARES[0] in points else cells
        weights = self._class_weights(cells, squares)
        if isinstance(rule, AtPrevalence):
            scores, totals = points["score"], cells[:2] + cells[2:]
            low, high = share_ends(totals, weights, z)
            following = np.where(cells[2:].any(axis=0), np.roll(scores, -1), -np.inf)
            is_plausible, share = (scores >= low) & (following < high), scores.clip(low, high)
            # If another threshold is the right one, the positives' share is that too.
            odds = share / (1 - share) * totals[1] / totals[0]
            points = points | {name: points[name] * odds for name in ("tp", "fn")}
        else:
            is_plausible = _near_best(rule, cells, weights, run_offsets(points["group"]), z)
        rows = is_plausible.nonzero()[0]
        first, last = (edges := run_offsets(points["group"][rows]))[:-1], edges[1:] - 1
        four = np.transpose([first, np.minimum(first + 1, last), np.maximum(last - 1, first), last])
        ends, last = take(points, rows[four].ravel()), rows[last]
        if self.corners_suffice:  # corners are at positives, but the best threshold need not be
            tp, fp = cells[:2].take(last + 1, axis=1, mode="clip") - cells[:2, last]
            row, is_past_all = weights[0, last], tp <= SLACK * cells[0, last]
            share = np.where(is_past_all, np.fmin(2 * row / cells[0, last], 1), tp < 2**0.5 * row)
            more = np.outer(np.maximum(fp, 0) * share, [0, 0, 1, 1]).ravel()
            ends |= {"fp": ends["fp"] + more, "tn": ends["tn"] - more}
        return ends

    def _class_weights(self, cells: Array, squares: Array) -> Array:
        """What a positive and a negative weigh, as evidence."""
        mass = cells[:2] + cells[2:4]
        with np.errstate(all="ignore"):
            weights = self.confidence.squares(mass, squares[:2] + squares[2:4]) / mass
        return np.where(weights > 0, weights, 1)


def _near_best(rule: Optimal, cells: Array, weights: Array, offsets: Array, z: float) -> Array:
    """Those that may meet the bounds, and may be as good as the best that surely meets them."""
    cells = cells.reshape(-1, 2, 2, len(cells[0]))  # counts or amounts, flagged or passed, class
    if rule.needs_amounts:
        weights = np.array([weights, _amount_weights(cells[:, 0], weights, offsets)])

    def merits_of(cells: Array, bounded: bool = False) -> Array:
        merits = rule.merit(*(flat := cells.reshape(-1, cells.shape[-1])))
        if bounded:
            rule.forbid(merits, *flat)
        return merits

    flagged, passed, merits = cells[:, 0] / weights, cells[:, 1] / weights, merits_of(cells)
    possible = sure = merits == merits
    if type(rule).forbid is not Optimal.forbid:
        total = cells.sum(axis=1)
        low, high = wilson(flagged, passed, z, 0), 1 - wilson(passed, flagged, z, 0)
        ends = [np.fmax(np.stack([one * total, (1 - one) * total], 1), 0) for one in (low, high)]
        corners = (np.where([[a], [b]], *ends) for a, b in product((0, 1), repeat=2))
        failed = np.isnan([merits_of(corner, bounded=True) for corner in corners])
        possible, sure = possible & ~failed.all(axis=0), sure & ~failed.any(axis=0)
    best = rule._best(np.where(sure, merits, np.nan), offsets).repeat(sizes_of(offsets))
    # Give the rows between the two the share of positives that most favours this threshold.
    between, is_looser = flagged - flagged[..., best], best < np.arange(len(best))
    wanted, unwanted = np.where(is_looser, between, -between[:, ::-1]).swapaxes(0, 1)
    turned = np.fmax(unwanted - wilson(unwanted, wanted, z / 2**0.5) * (wanted + unwanted), 0)
    turned *= 1 - 1e-6  # turning them all would tie with the best, and leave it to rounding
    change = (turned[:, np.newaxis] * [[1], [-1]] * weights)[:, np.newaxis] * [[[1]], [[-1]]]
    hoped = merits_of(np.maximum(cells + change, 0))
    return np.asarray(possible & ~(sure[best] & (hoped + SLACK * np.abs(hoped) < merits[best])))


def _amount_weights(flagged: Array, weights: Array, offsets: Array) -> Array:
    """Kish's weight of each class's amounts, from how they scatter from point to point."""
    added = np.diff(flagged, prepend=0)
    added[..., offsets[:-1]] = 0
    rows, amounts, sizes = added[0] / weights, added[1], sizes_of(offsets)
    mean = (segment_sums(amounts, offsets) / segment_sums(rows, offsets)).repeat(sizes, axis=1)
    scatter = np.where(rows > 0, (amounts / mean - rows) ** 2 / rows, 0)
    variance = segment_sums(scatter, offsets) / segment_sums(np.sign(rows), offsets)
    return np.asarray(mean * (1 + variance.repeat(sizes, axis=1)))


def _place(flagged: Array, passed: Array, scale: Array) -> Array:
    """On a scale where a count's noise is even. No round count lies on the edge of a place."""
    return np.asarray(np.floor((np.sqrt(flagged) - np.sqrt(passed)) * scale + 1 / np.pi))
