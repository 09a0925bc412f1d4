"""The scores that others are compared with, and their bins."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.engine.answering import answer_runs, runs_of
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of, run_offsets, segment_sums, sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, StepSummary
from scoresweep.errors import InputError, option
from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.bins import EdgeBins, RankedBins
from scoresweep.monitoring.earlier import places_among
from scoresweep.query.unions import LEVEL, LEVEL_NUMBER

_COARSE_TO_FINE = "bfloat16", "float16", "float32", "float64"


def read_unlabelled(reader: Reader, score: Any, role: str = "score") -> Rows:
    """Every row is a negative."""
    scores = reader.scores(score, role)
    return reader.binary(Column(scores.name, np.zeros(len(scores), bool), np.dtype(bool)), scores)


def compared_as(first: ScoreType, second: ScoreType) -> ScoreType:
    """Of two floats the coarser, so that a score equals itself widened, or read from text."""
    if first.dtype.kind == second.dtype.kind == "f":
        return min(first, second, key=lambda kind: _COARSE_TO_FINE.index(kind.value))
    return ScoreType.common([first, second])


def as_compared(rows: Rows, reference: ScoreType) -> Rows:
    """With scores of the type in which they are compared with the reference."""
    own, common = rows.score_type, compared_as(rows.score_type, reference)
    if own == common:
        return rows
    scores = rows.score.block()
    if own.dtype.kind != "f":
        _converted(own.keys(scores), own, common)  # refuses what it would round
    elif common.value == "bfloat16":
        scores = common.narrowed(scores)
    with np.errstate(over="ignore", under="ignore"):
        return replace(
            rows, score=Column(rows.score.name, scores.astype(common.dtype), common.dtype)
        )


def _converted(keys: Array, source: ScoreType, target: ScoreType) -> Array:
    try:
        with np.errstate(over="ignore", under="ignore"):
            if source.dtype.kind == "f":
                return target.keys(source.scores(keys))
            return target.convert(keys, source)
    except InputError:
        raise InputError(
            f"The {source.value} scores cannot be compared exactly as {target.value}. Cast both "
            "the reference and the new scores to one type."
        ) from None


@dataclass(frozen=True, eq=False)
class Reference:
    """Earlier scores, for each group of `keys`. Without key columns they serve every group."""

    keys: pl.DataFrame
    runs: Runs
    binning: RankedBins
    levels: list[str] | None = None  # with totals, its own level for each of the data's
    _by_type: dict[ScoreType, Past] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not len(self.runs):
            raise InputError("The reference has no rows. Pass the scores to compare with.")

    @staticmethod
    def of_scores(scores: Any, binning: RankedBins, options: Reader) -> Reference:
        """From a sweep's runs, or from a column."""
        if isinstance(scores, str):
            raise InputError(
                f"The reference must be a table, the scores themselves or a Sweep, not the name "
                f"{scores!r}. Pass frame[name] for a column, or pl.scan_parquet(path) for a file."
            )
        if not isinstance(runs := scores, Runs):
            reader = Reader(missing=options.missing, direction=options.direction)
            runs = runs_of(read_unlabelled(reader, scores, "reference"))
        if runs.score_type.direction != options.direction:
            raise InputError(
                f"The reference sweep has {option('direction', runs.score_type.direction)}, but "
                f"the scores are read with {option('direction', options.direction)}. Pass the same."
            )
        return Reference(pl.DataFrame(), runs, binning)

    def matching(self, keys: pl.DataFrame | None) -> Array | None:
        """Its group for each of these, or -1. None where it has only the one."""
        if keys is None or not self.keys.width:
            return None
        if self.levels is not None:
            keys = keys.hstack([pl.Series(LEVEL, self.levels).gather(keys[LEVEL_NUMBER])])
        return places_among(keys, self.keys)

    def seen_by(self, score_type: ScoreType) -> Past:
        common, runs = compared_as(self.runs.score_type, score_type), self.runs
        if common not in self._by_type:
            if common != runs.score_type:
                keys = _converted(runs.keys, runs.score_type, common)
                runs = replace(runs, keys=keys, score_type=common)
            self._by_type[common] = Past(runs, self.binning)
        return self._by_type[common]


class Distribution(NamedTuple):
    keys: Array
    shares: Array  # of its group, up to and including each key; empty if each is one row
    offsets: Array  # of the groups


class Past:
    """A reference in the type of the comparison.

    Each of `edges` is the last key of a bin. A group has one more bin than edges, so the bin of
    group g that ends at edge e has the number e + g, and the reference's `shares[e + g]`.
    """

    def __init__(self, runs: Runs, binning: RankedBins) -> None:
        self.runs, self._plain = runs, not len(runs.mass) and not runs.class_sizes()[1]
        if len(runs.mass):
            sums = sum(segment_sums(runs.deepened(2)[:2], bounds) for bounds in runs.bounds)
        else:
            sums = np.array([sizes_of(runs.bounds).sum(axis=0)] * 2, np.float64)
        self.mass, self.squares = np.asarray(sums)
        summary = replace(binning, with_squares=False)
        if self._plain and runs.groups == 1 and not isinstance(summary, EdgeBins):
            runs = _coarsened(runs, summary.bins)
        found = answer_runs(runs, [summary])[summary]
        if isinstance(summary, EdgeBins):
            unreached, edges = summary.edge_keys(runs.score_type)
            self.edges, sizes = np.tile(edges, runs.groups), np.full(runs.groups, len(edges))
            places = found["group"] * len(edges) + found["bin"] - unreached
        else:
            self.edges, added, places = _edges_around_ties(found, runs.score_type)
            sizes = np.bincount(found["group"], added, runs.groups).astype(np.int64)
        self.edge_offsets, groups = offsets_of(sizes), found["group"]
        totals = np.bincount(groups, found["rows"])[groups]
        self.shares = np.zeros(len(self.edges) + runs.groups)
        self.shares[places + groups] = found["rows"] / totals

    @cached_property
    def distribution(self) -> Distribution:
        runs = self.runs
        if self._plain:
            return Distribution(runs.keys, np.zeros(0), runs.bounds[0])
        found = answer_runs(runs, [_Shares()])[_Shares()]
        offsets = found["group"].searchsorted(np.arange(runs.groups + 1))
        return Distribution(found["key"], found["share"], offsets)


@dataclass(frozen=True)
class _Shares(StepSummary):
    def read_steps(self, steps: Steps) -> Partial:
        filled = (steps.neg + steps.pos > 0).nonzero()[0]
        tp, fp, fn, tn = (cell[filled] for cell in steps.confusion)
        groups = steps.groups.repeat(sizes_of(steps.offsets))[filled]
        share = (tp + fp) / ((tp + fp) + (fn + tn))
        return {"group": groups, "key": steps.keys[filled], "share": share}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return partial


def _edges_around_ties(bins: Partial, score_type: ScoreType) -> tuple[Array, Array, Array]:
    """The edges; and for each bin of equal mass, how many it adds and the one that it ends at.

    A tie larger than a bin has its score alone. The gap beside it goes to the next ordinary bin,
    or with none there is a bin of its own.
    """
    keys, is_tie = score_type.keys(bins["last_score"]).astype(np.int64), bins["bin"] % 2 == 1
    is_open = np.roll(is_tie, -1)
    is_open[run_offsets(bins["group"])[1:] - 1] = True
    before, after = is_tie & (keys > np.iinfo(np.int64).min), is_tie | ~is_open
    edges = np.column_stack([keys - 1, keys])[np.column_stack([before, after])]
    added = before.astype(np.int64) + after
    return edges, added, offsets_of(added)[:-1] + before


def _coarsened(runs: Runs, bins: int) -> Runs:
    """Plain keys of one class as a few counted ones that make the same bins of equal mass."""
    keys = runs.side(0)
    last_keys = keys[(np.arange(1, bins + 1) * len(keys) - 1) // bins]
    ties = keys.searchsorted(last_keys), keys.searchsorted(last_keys, "right")
    edges = np.unique(np.concatenate([[0], *ties]))
    counts, size = sizes_of(edges)[np.newaxis].astype(np.float64), len(edges) - 1
    return Runs.of(keys[edges[1:] - 1], counts, np.array([0, size, size]), runs.score_type, False)
