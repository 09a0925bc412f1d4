"""Intervals for the rates at a threshold that a rule chose from the same rows.

Other rows would have given another threshold. So the interval at the chosen one is widened by how
far the rate moves among the *plausible* thresholds: those that the rows cannot tell from the best.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import TypeGuard

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.runs import MASS, SQUARE
from scoresweep.engine.segments import run_offsets, sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, StepSummary, take
from scoresweep.kernels.labelled import CORNERS
from scoresweep.metrics.formulas import AMOUNTS, COUNTS, SQUARES, confusion_metric
from scoresweep.rules import Rule
from scoresweep.rules.base import named_cells
from scoresweep.rules.optimal import Optimal
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.rates import rate_interval, wilson

_POINTS_PER_ROOT = 8  # thresholds are tried about a fifth of a standard error apart


def needs_plausible(rule: Rule) -> TypeGuard[Optimal]:
    return isinstance(rule, Optimal)


@dataclass(frozen=True)
class PlausibleThresholds(StepSummary):
    """The counts at thresholds to try. A whole group is settled: it keeps the outermost four."""

    rule: Optimal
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
        kept[steps.origins()] = True
        at = offsets.searchsorted(chosen := kept.nonzero()[0], "right") - 1
        fn, tn = (cell[offsets[1:] - 1] for cell in steps.confusion[2:])
        whole = (above.sum(axis=0) + fn + tn == 0)[at]
        points = {"group": groups[at], "settled": np.zeros(len(at), bool)}
        return self._settled(points | named_cells(steps.cells_at(chosen)), whole)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return partial

    def of_cells(self, cells: Mapping[str, Array]) -> Partial:
        """From one group's cells at some thresholds, the strictest first."""
        found = {name: cells[name] for name in (*COUNTS, *SQUARES, *AMOUNTS) if name in cells}
        group = np.zeros(len(cells["tp"]), np.int64)
        return {"group": group, "settled": group > 0, **found}

    def interval(self, name: str, partial: Partial, cells: Mapping[str, Array]) -> Partial:
        """As `rate_interval`, where `cells` are at each group's chosen threshold."""
        found, ends = rate_interval(name, cells, self.confidence), self.finished(partial)
        estimate, reaches = found["estimate"], []
        rates = np.full((len(estimate), 4), np.nan)
        at_ends = confusion_metric(name, *(ends[count] for count in COUNTS))
        rates[ends["group"][::4]] = at_ends.reshape(-1, 4)
        outer, inner = rates.T[[0, 3]], rates.T[[1, 2]]
        for end, sign in (("low", -1), ("high", 1)):
            own = sign * (found[end] - estimate)
            moves = np.fmax(np.fmax(sign * (outer - estimate), sign * (inner - estimate)), 0)
            # Among few distinct scores the outermost may well be the best, so its noise counts.
            moves += np.fmin(np.abs(outer - inner), np.minimum(moves, own))
            reaches.append(np.hypot(own, moves.max(axis=0)))
        low, high = np.maximum(estimate - reaches[0], 0), np.minimum(estimate + reaches[1], 1)
        return found | {"low": low, "high": high, "std_error": (high - low) / 2 / self.confidence.z}

    def finished(self, partial: Partial) -> Partial:
        """With every group settled, which `interval` then need not do for each rate."""
        return self._settled(partial, ~partial["settled"])

    def _settled(self, points: Partial, ready: Array) -> Partial:
        if not ready.any():
            return points
        with np.errstate(all="ignore"):
            plausible = self._plausible(points if ready.all() else take(points, ready))
        rows = ready.nonzero()[0][plausible]
        first, last = (offsets := run_offsets(points["group"][rows]))[:-1], offsets[1:] - 1
        ends = [first, np.minimum(first + 1, last), np.maximum(last - 1, first), last]
        kept = np.append((~ready).nonzero()[0], rows[np.transpose(ends)])
        kept = kept[points["group"][kept].argsort(kind="stable")]
        return take(points | {"settled": points["settled"] | ready}, kept)

    def _plausible(self, points: Partial) -> Array:
        """Those that may meet the bounds, and may be as good as the best that surely meets them."""
        rule, z, offsets = self.rule, self.confidence.z, run_offsets(points["group"])
        cells = np.array([points[name] for name in (*COUNTS, *AMOUNTS * rule.needs_amounts)], float)
        squares = np.array([points[name] for name in SQUARES]) if SQUARES[0] in points else cells
        weights, sizes = self._class_weights(cells, squares), sizes_of(offsets)
        merits = rule.merit(*cells)
        possible = sure = merits == merits
        if type(rule).forbid is not Optimal.forbid:
            flagged, passed = cells[:2] / weights, cells[2:4] / weights
            fewer = wilson(flagged, passed, z) * (flagged + passed) - flagged
            more = passed - wilson(passed, flagged, z) * (flagged + passed)
            corners = np.nan_to_num([*product(*zip(fewer, more, strict=True))])
            met = np.array([_meets(rule, _moved(cells, corner * weights)) for corner in corners])
            possible, sure = possible & met.any(axis=0), sure & met.all(axis=0)
        best = rule._best(np.where(sure, merits, np.nan), offsets).repeat(sizes)
        # Give the rows between the two the share of positives that most favours this threshold.
        between = (cells[:2] - cells[:2, best]) / weights
        wanted, unwanted = np.where(between.sum(axis=0) > 0, between, -between[::-1])
        gain = np.nan_to_num(unwanted - wilson(unwanted, wanted, z) * (wanted + unwanted))
        hoped = rule.merit(*_moved(cells, gain * weights * [[1], [-1]]))
        return np.asarray(possible & ~(sure[best] & (hoped < merits[best])))

    def _class_weights(self, cells: Array, squares: Array) -> Array:
        """What a positive and a negative weigh, as evidence."""
        mass = cells[:2] + cells[2:4]
        with np.errstate(all="ignore"):
            weights = self.confidence.squares(mass, squares[:2] + squares[2:4]) / mass
        return np.where(weights > 0, weights, 1)


def _meets(rule: Optimal, cells: Array) -> Array:
    merits = rule.merit(*cells)
    rule.forbid(merits, *cells)
    return np.asarray(merits == merits)


def _place(flagged: Array, passed: Array, scale: Array) -> Array:
    """On a scale where a count's noise is even. No round count lies on the edge of a place."""
    return np.asarray(np.floor((np.sqrt(flagged) - np.sqrt(passed)) * scale + 1 / np.pi))


def _moved(cells: Array, change: Array) -> Array:
    """With so many more positives and negatives flagged, each with its class's mean amount."""
    changes = [change, -change]
    if len(cells) > 4:
        amounts = np.nan_to_num(change * (cells[4:6] + cells[6:]) / (cells[:2] + cells[2:4]))
        changes += [amounts, -amounts]
    return np.asarray(np.maximum(cells + np.concatenate(changes), 0))
