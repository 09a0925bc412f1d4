"""Choosing thresholds worth showing, and counting exactly at them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.engine.segments import run_offsets, segment_sums, sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, StepSummary, take
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.formulas import AMOUNTS, COUNTS, SQUARES
from scoresweep.metrics.masses import CLASS_AMOUNTS, CLASS_SQUARES, MASSES
from scoresweep.rules.optimal import SLACK

# Each quantity's columns: what a threshold adds to each class, and the four cells at it.
_QUANTITIES = {MASSES: COUNTS, CLASS_SQUARES: SQUARES, CLASS_AMOUNTS: AMOUNTS}
_BUDGETS = np.unique(np.outer(np.arange(1, 100), 10.0 ** np.arange(14))) * (1 + SLACK)
_RECALLS = np.arange(1, 101) / 100 * (1 - SLACK)


@dataclass(frozen=True)
class Landmarks(StepSummary):
    """Scores that a reader may ask for: the ends, each round budget and each percent of recall."""

    def read_steps(self, steps: Steps) -> Partial:
        groups, offsets = steps.filled()
        tp, fp, fn, _ = steps.confusion
        rows = _landmarks(tp, fp, fn, offsets)
        found = {"group": groups[offsets.searchsorted(rows, "right") - 1]}
        found["score"] = steps.score_type.scores(steps.keys[rows])
        return found | take({"tp": tp, "fp": fp, "fn": fn}, rows)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return take(partial, _landmarks(partial["tp"], partial["fp"], partial["fn"], offsets))


def _landmarks(tp: Array, fp: Array, fn: Array, offsets: Array) -> Array:
    rows = [np.zeros(0, np.int64)]
    for start, end in pairwise(offsets.tolist()):
        found, size = tp[start:end], end - start
        ends = [0, 1, 2, size - 2, size - 1]  # past the origin, and past an infinite score
        budgets = (found + fp[start:end]).searchsorted(_BUDGETS, "right") - 1
        recalls = found.searchsorted(_RECALLS * (tp[start] + fn[start]))
        rows.append(start + np.unique(np.concatenate([ends, budgets, recalls]).clip(0, size - 1)))
    return np.concatenate(rows)


def keys_of(thresholds: Iterable[Number], score_type: ScoreType) -> Array:
    """A threshold past the range of integer scores is taken at the end of that range."""
    if score_type.dtype.kind == "f":
        rounded = score_type.narrowed(np.fromiter(thresholds, np.float64))
        return score_type.keys(rounded).astype(np.int64)
    keys = (score_type.key(threshold) for threshold in thresholds)
    return np.array([min(max(key, -(2**63)), 2**63 - 1) for key in keys], np.int64)


@dataclass(frozen=True)
class Tallies(StepSummary):
    """What each of some thresholds flags that the one before it did not."""

    needs_squares = True
    packed_keys: bytes  # not an array, so that equal summaries compare equal

    @staticmethod
    def at(thresholds: Iterable[Number], score_type: ScoreType) -> Tallies:
        return Tallies(np.unique(keys_of(thresholds, score_type)).tobytes())

    def places(self, thresholds: Iterable[Number], score_type: ScoreType) -> Array:
        """Of some of its own thresholds."""
        return self.keys.searchsorted(keys_of(thresholds, score_type))

    @property
    def keys(self) -> Array:
        """From the strictest threshold on."""
        return np.frombuffer(self.packed_keys, np.int64)

    def read_steps(self, steps: Steps) -> Partial:
        groups, offsets = steps.filled()
        if len(groups) == 1:
            cuts = steps.keys.searchsorted(self.keys, "right")
            edges = np.unique(np.concatenate([offsets, cuts]))
        else:
            each = np.repeat(groups, sizes_of(offsets))
            edges = run_offsets(each, self.keys.searchsorted(steps.keys))
        starts = edges[:-1]
        found = {"group": groups[offsets.searchsorted(starts, "right") - 1]}
        found["stop"] = self.keys.searchsorted(steps.keys[starts])
        for names, sums in zip(
            _QUANTITIES, (steps.counts, steps.squares, steps.amounts), strict=True
        ):
            if sums is not None:
                found.update(zip(names, segment_sums(sums[:2], edges), strict=True))
        return found

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        edges = run_offsets(partial["group"], partial["stop"])
        return super().merge(partial, edges) | {"stop": partial["stop"][edges[:-1]]}

    def added(self, partial: Partial) -> Partial:
        """Over all the groups in `partial`: a row for each threshold, and one for the rest."""
        names = [n for pair in _QUANTITIES for n in pair if n in partial or n in MASSES]
        return {n: np.bincount(partial["stop"], partial[n], len(self.keys) + 1) for n in names}

    def cells(self, partial: Partial, score_type: ScoreType) -> Partial:
        """`threshold` and the cells of each quantity. Each side is summed apart, to stay exact."""
        added = self.added(partial)
        found = {"threshold": score_type.thresholds(score_type.scores(self.keys))}
        for (negatives, positives), names in _QUANTITIES.items():
            if positives in added:
                sides = np.array([added[positives], added[negatives]], np.float64)
                flagged, passed = sides.cumsum(1)[:, :-1], sides[:, ::-1].cumsum(1)[:, -2::-1]
                found.update(zip(names, [*flagged, *passed], strict=True))
        # A narrow float's threshold for flagging nothing has the key of infinity.
        nothing = score_type.strictest
        if score_type.key(nothing) in self.keys[:1] and not found["tp"][0] + found["fp"][0]:
            found["threshold"][0] = nothing
        return found
