"""The scores that others are compared with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.engine.answering import answer_runs, runs_of
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import sizes_of
from scoresweep.errors import InputError, option
from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.bins import Binning, EdgeBins, EqualMassBins, lift_bins
from scoresweep.metrics.points import Points


def read_unlabelled(reader: Reader, score: Any, role: str = "score") -> Rows:
    """Every row is a negative."""
    scores = reader.scores(score, role)
    return reader.binary(Column(scores.name, np.zeros(len(scores), bool), np.dtype(bool)), scores)


def reference_runs(reference: Any, options: Reader) -> Runs:
    """From a sweep's runs, or from a column of scores."""
    if isinstance(reference, Runs):
        runs = reference
    elif isinstance(reference, str):
        raise InputError(
            f"The reference must be the scores themselves or a Sweep, not the name {reference!r}. "
            f"Pass a column, such as frame[{reference!r}]."
        )
    else:
        reader = Reader(missing=options.missing, direction=options.direction)
        runs = runs_of(read_unlabelled(reader, reference, "reference"))
    if not len(runs):
        raise InputError("The reference has no rows. Pass the scores to compare with.")
    if runs.score_type.direction != options.direction:
        raise InputError(
            f"The reference sweep has {option('direction', runs.score_type.direction)}, but the "
            f"scores are read with {option('direction', options.direction)}. Pass the same one."
        )
    return runs


@dataclass(frozen=True)
class _BinsWithTies(EdgeBins):
    """With an edge just above each tie, where the type of the scores decides what is next."""

    ties: tuple[Number, ...]

    def edges_for(self, score_type: ScoreType) -> tuple[Number, ...]:
        return *self.edges, *(_just_above(tie, score_type) for tie in self.ties)


def _just_above(score: Number, score_type: ScoreType) -> Number:
    rounded = score_type.round(score)
    if score_type.dtype.kind == "f":
        return float(score_type.just_above(np.array([rounded]))[0])
    return rounded + (rounded == score) * (-1 if score_type.flip else 1)


class Bands(NamedTuple):
    """Frozen bins, and the reference's share in each from the positive end on."""

    bins: EdgeBins
    shares: Array

    @staticmethod
    def of(runs: Runs, binning: Binning) -> Bands:
        summary = lift_bins(binning)
        if isinstance(summary, EqualMassBins):
            runs = _coarsened(runs, summary.bins)
        found = answer_runs(runs, [summary])[summary]
        shares = found["rows"] / found["rows"].sum()
        if isinstance(summary, EdgeBins):
            return Bands(summary, np.bincount(found["bin"], shares, summary.bins))
        return Bands._around_ties(found["last_score"], found["bin"] % 2 == 1, shares)

    @staticmethod
    def _around_ties(thresholds: Array, is_tie: Array, shares: Array) -> Bands:
        """A tie larger than a bin has its score alone.

        The gap beside it goes to the next ordinary bin, or with none there is a bin of its own.
        """
        before_tie, after_ordinary = np.append(is_tie[1:], False), np.append(False, ~is_tie[:-1])
        closed = is_tie | ~before_tie
        closed[-1] = is_tie[-1]
        gaps = np.append(is_tie & ~after_ordinary, is_tie[-1]).nonzero()[0]
        edges, ties = (tuple(thresholds[kept].tolist()) for kept in (closed, is_tie))
        return Bands(
            _BinsWithTies(len(shares) + len(gaps), edges, ties), np.insert(shares, gaps, 0)
        )


def _coarsened(runs: Runs, bins: int) -> Runs:
    """Plain keys of one class as a few counted ones that make the same bins of equal mass."""
    keys = runs.keys
    if len(runs.mass) or runs.class_sizes() != (len(keys), 0):
        return runs
    last_keys = keys[(np.arange(1, bins + 1) * len(keys) - 1) // bins]
    ties = keys.searchsorted(last_keys), keys.searchsorted(last_keys, "right")
    edges = np.unique(np.concatenate([[0], *ties]))
    counts, size = sizes_of(edges)[np.newaxis].astype(np.float64), len(edges) - 1
    return Runs.of(keys[edges[1:] - 1], counts, np.array([0, size, size]), runs.score_type, False)


class Distribution:
    """The reference's distinct keys, and the share of it that comes before each."""

    def __init__(self, runs: Runs) -> None:
        points = Points(("flag_rate",))
        found = answer_runs(runs, [points])[points]
        self._score_type = runs.score_type
        self._keys = {runs.score_type: runs.score_type.keys(found["threshold"])}
        self._shares = np.append(0.0, found["flag_rate"])

    def shares_around(self, keys: Array, score_type: ScoreType) -> tuple[Array, Array]:
        """The share before each of these keys, and the share up to and including it."""
        common = ScoreType.common([self._score_type, score_type])
        try:
            if common not in self._keys:
                self._keys[common] = common.convert(self._keys[self._score_type], self._score_type)
            own = self._keys[common]
            keys = common.convert(keys, score_type).astype(own.dtype, copy=False)
        except InputError:
            raise InputError(
                f"The {self._score_type.value} reference and the {score_type.value} scores cannot "
                "be compared exactly. Cast both to one type."
            ) from None
        # A piece's keys are close together, so the part that they span stays in cache.
        start, stop = own.searchsorted([keys.min(), keys.max()]) if len(keys) else (0, 0)
        places = own[start:stop].searchsorted(keys) + start
        tied = own.take(places, mode="clip") == keys
        return self._shares[places], self._shares[places + tied]
