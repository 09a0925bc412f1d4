"""Rows gathered into bins of score, for calibration, lift and drift."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from scoresweep.aliases import Array, Data, Number
from scoresweep.engine.segments import run_offsets, segment_sums, sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, RowSummary, StepSummary, Summary, take
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice, check_count, check_number
from scoresweep.inputs.rows import MIN_WEIGHT, Block
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.bins import add_to_bins, find_bin_starts, find_bins
from scoresweep.metrics.formulas import COUNTS, confusion_metric
from scoresweep.metrics.masses import CLASS_SQUARES

Binning: TypeAlias = int | Sequence[float] | Data  # how many bins, or their edges

MAX_BINS = 1_000_000
_ADDED = "rows", "negatives", "positives", "score_sum", *CLASS_SQUARES


@dataclass(frozen=True)
class Bins(Summary):
    """A row for each bin that is not empty. Columns that are not sums describe its last step."""

    bins: int
    with_squares: bool = field(default=False, kw_only=True)  # of the weights, for intervals

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        partial = take(partial, np.lexsort((partial["bin"], partial["group"])))
        edges = run_offsets(partial["group"], partial["bin"])
        merged = take(partial, edges[1:] - 1)
        if "first_score" in partial:
            merged["first_score"] = partial["first_score"][edges[:-1]]
        return merged | {
            name: segment_sums(partial[name], edges) for name in _ADDED if name in partial
        }


@dataclass(frozen=True)
class EqualWidthBins(Bins, RowSummary):
    """Bins of probability from 0 up. A score on an edge is in the lower bin, as in scikit-learn."""

    needs_probabilities = True

    def read_rows(self, block: Block) -> Partial:
        score, codes, groups = block.score, block.groups.codes, block.groups.size
        edges = np.arange(self.bins + 1) / self.bins
        if score.dtype.kind == "f":
            edges = edges.astype(score.dtype).astype(np.float64)
        if score.dtype.char not in "fd":
            score = score.astype(np.float64)
        slots = np.zeros(len(score), np.int64) if codes is None else codes * np.int64(self.bins)
        find_bins(score, edges, slots)
        if groups * self.bins > 4 * len(score) + 64:
            cells, slots = np.unique(slots, return_inverse=True)
        else:
            cells = np.arange(groups * self.bins)
        sums = np.zeros((len(cells), 6))
        add_to_bins(block.target, score, block.weight, slots, sums)
        filled = sums[:, 0].nonzero()[0]
        rows, positives, score_sum = np.add(sums[filled, ::2].T, sums[filled, 1::2].T, order="C")
        partial = dict(zip(("group", "bin"), np.divmod(cells[filled], self.bins), strict=True))
        if self.with_squares and (squares := block.squares()) is not None:
            by_class = np.bincount(2 * slots + (block.target != 0), squares, 2 * len(cells))
            partial.update(zip(CLASS_SQUARES, by_class.reshape(-1, 2)[filled].T, strict=True))
        return partial | {"rows": rows, "positives": positives, "score_sum": score_sum}


@dataclass(frozen=True)
class RankedBins(Bins, StepSummary):
    """Bins of whole steps, from the positive end on."""

    of_probabilities: bool = field(default=False, kw_only=True)

    @property
    def needs_probabilities(self) -> bool:  # type: ignore[override]
        return self.of_probabilities

    @property
    def needs_squares(self) -> bool:  # type: ignore[override]
        return self.with_squares

    @property
    def reads_few_steps(self) -> bool:
        return not self.of_probabilities

    def telling_steps(self, steps: Steps) -> Array:
        """A bin's edge lies in its first step, or in the step before."""
        starts = self.find_starts(steps)[2]
        return np.append(starts, starts - 1)

    def find_starts(self, steps: Steps) -> tuple[Array, Array, Array]:
        """The group, the value of "bin" and the first step of each bin that has steps."""
        raise NotImplementedError

    def numbered(self, partial: Partial) -> tuple[Array, Array]:
        """Each bin's number from the positive end, and from the other."""
        return partial["bin"] + 1, self.bins - partial["bin"]

    def read_steps(self, steps: Steps) -> Partial:
        groups, bins, starts = self.find_starts(steps)
        edges = np.append(starts, len(steps.keys))
        negatives, positives = segment_sums(steps.counts[:2], edges)
        last = edges[1:] - 1
        last_scores = steps.score_type.scores(steps.keys[last])
        partial = {
            "group": groups,
            "bin": bins,
            "rows": negatives + positives,
            "negatives": negatives,
            "positives": positives,
            "first_score": steps.score_type.scores(steps.keys[starts]),
            "last_score": last_scores,
            "threshold": steps.score_type.thresholds(last_scores),
            **{name: row[last] for name, row in zip(COUNTS, steps.confusion, strict=True)},
        }
        if self.of_probabilities:
            scores = steps.score_type.scores(steps.keys)
            partial["score_sum"] = segment_sums((steps.neg + steps.pos) * scores, edges)
        if self.with_squares and steps.squares is not None:
            partial.update(zip(CLASS_SQUARES, segment_sums(steps.squares[:2], edges), strict=True))
        return take(partial, partial["rows"].nonzero()[0])  # an origin may stand alone


@dataclass(frozen=True)
class EqualMassBins(RankedBins):
    """Tied rows go to the bin where the first would fall; a tie larger than a bin stands alone."""

    def find_starts(self, steps: Steps) -> tuple[Array, Array, Array]:
        found = np.empty((3, min(len(steps.keys), 2 * self.bins * len(steps.groups))), np.int64)
        size = find_bin_starts(steps.counts, steps.offsets, steps.above, self.bins, found)
        groups, slots, starts = found[:, :size]
        return groups + steps.first_group, slots, starts

    def numbered(self, partial: Partial) -> tuple[Array, Array]:
        """The parts of a bin that a large tie has split move the others into free numbers."""
        offsets = run_offsets(partial["group"])
        sizes = sizes_of(offsets)
        earlier = np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)
        free = np.repeat(np.maximum(self.bins - sizes, 0), sizes)
        apart = partial["group"] * np.int64(self.bins)  # restarts the maximum in each group
        skipped = np.maximum.accumulate(apart + np.clip(partial["bin"] // 2 - earlier, 0, free))
        number = earlier + (skipped - apart) + 1
        return number, np.repeat(sizes, sizes) + free + 1 - number


@dataclass(frozen=True)
class EdgeBins(RankedBins):
    """Each edge is the threshold of the bin before it. The last bin's is its last score."""

    edges: tuple[Number, ...] = field(hash=False)  # every piece hashes its summary
    _keys: dict[ScoreType, tuple[int, Array]] = field(
        default_factory=dict, compare=False, init=False, repr=False
    )

    def edge_keys(self, score_type: ScoreType) -> tuple[int, Array]:
        """How many edges no score of this type can reach, and the keys of the others in order."""
        if score_type not in self._keys:
            if score_type.dtype.kind == "f":
                floats = [e if isinstance(e, float) else score_type.round(e) for e in self.edges]
                keys = score_type.keys(score_type.narrowed(np.array(floats)))
            else:
                wide = (min(score_type.key(edge), 2**63 - 1) for edge in self.edges)
                keys = np.array([key for key in wide if key >= -(2**63)], np.int64)
            self._keys[score_type] = len(self.edges) - len(keys), np.sort(keys).astype(np.int64)
        return self._keys[score_type]

    def find_starts(self, steps: Steps) -> tuple[Array, Array, Array]:
        unreached, keys = self.edge_keys(steps.score_type)
        return starts_of(steps, unreached + keys.searchsorted(steps.keys))

    def read_steps(self, steps: Steps) -> Partial:
        partial = super().read_steps(steps)
        unreached, keys = self.edge_keys(steps.score_type)
        closed = partial["bin"] < self.bins - 1
        edges = steps.score_type.scores(keys[partial["bin"][closed] - unreached])
        partial["threshold"][closed] = steps.score_type.thresholds(edges)
        return partial


def starts_of(steps: Steps, bins: Array) -> tuple[Array, Array, Array]:
    """For `find_starts`, from the bin of each step."""
    groups = np.repeat(steps.groups, sizes_of(steps.offsets))
    starts = run_offsets(groups, bins)[:-1]
    return groups[starts], bins[starts], starts


def lift_bins(bins: Binning) -> RankedBins:
    if isinstance(bins, Sized) and getattr(bins, "ndim", None) != 0:  # before it is listed
        size = len(bins[:MAX_BINS] if isinstance(bins, range) else bins)
        if not 0 < size < MAX_BINS:
            raise InputError(
                f"The number of edges in bins must be from 1 to {MAX_BINS - 1:,}. Pass a number "
                "of bins, or that many edges."
            )
    given = np.asarray(bins, object)
    if given.ndim != 1:
        return EqualMassBins(check_count("bins", bins, 1, MAX_BINS), with_squares=True)
    edges = [check_number("An edge in bins", edge) for edge in given]
    if {(a < b) - (a > b) for a, b in pairwise(edges)} not in (set(), {1}, {-1}):
        raise InputError(
            "The edges in bins must all rise or all fall. Sort them, and drop repeats."
        )
    return EdgeBins(len(edges) + 1, tuple(sorted(edges)), with_squares=True)


def calibration_bins(bins: Binning, strategy: str, with_squares: bool = False) -> Bins:
    """Edges need no strategy."""
    check_choice("strategy", strategy, ("uniform", "quantile"))
    ranked = lift_bins(bins)
    if strategy == "uniform" and not isinstance(ranked, EdgeBins):
        return EqualWidthBins(ranked.bins, with_squares=with_squares)
    return replace(ranked, of_probabilities=True, with_squares=with_squares)


def calibration_columns(
    summary: Bins, partial: Partial, interval: Callable[..., Partial]
) -> Partial:
    """Bins from the lowest probabilities up. `interval` is `bin_interval` with its confidence."""
    if isinstance(summary, RankedBins):
        numbers = summary.numbered(partial)[1]
        partial = take({**partial, "bin": numbers - 1}, np.lexsort((numbers, partial["group"])))
    group, rows, positives = (partial[name] for name in ("group", "rows", "positives"))
    ends = interval(group, positives, rows, *map(partial.get, reversed(CLASS_SQUARES)))
    return {
        "group": group,
        "bin": partial["bin"] + 1,
        "rows": rows,
        "positives": positives,
        "mean_score": partial["score_sum"] / rows,
        "positive_rate": positives / rows,
        "positive_rate_low": ends["low"],
        "positive_rate_high": ends["high"],
    }


def calibration_gap(partial: Partial) -> Partial:
    """For each group, the mean distance between a bin's mean score and its rate of positives."""
    offsets = run_offsets(partial["group"])
    gaps = segment_sums(np.abs(partial["score_sum"] - partial["positives"]), offsets)
    rows = segment_sums(partial["rows"], offsets)
    return {"group": partial["group"][offsets[:-1]], "value": gaps / rows}


def lift_columns(summary: RankedBins, partial: Partial) -> Partial:
    counts = tp, fp, fn, tn = [partial[name] for name in COUNTS]
    rate, prevalence = partial["positives"] / partial["rows"], (tp + fn) / (tp + fp + fn + tn)
    gain, negative_share = partial["positives"] / (tp + fn), partial["negatives"] / (fp + tn)
    ends, offsets = (partial["first_score"], partial["last_score"]), run_offsets(partial["group"])
    shares = []
    for share, total, name in zip(
        (negative_share, gain), (fp + tn, tp + fn), CLASS_SQUARES, strict=True
    ):
        squares = segment_sums(partial[name], offsets).repeat(sizes_of(offsets))
        shares.append(np.where(share == 0, half_a_row(total, squares), share))
    return {
        "group": partial["group"],
        "bin": summary.numbered(partial)[0],
        **{name: partial[name] for name in ("threshold", "rows", "positives")},
        "positive_rate": rate,
        "gain": gain,
        "lift": rate / prevalence,
        "cumulative_share": confusion_metric("flag_rate", *counts),
        "cumulative_capture": confusion_metric("recall", *counts),
        "cumulative_lift": confusion_metric("precision", *counts) / prevalence,
        "ks": np.abs(confusion_metric("youden", *counts)),
        "min_score": np.minimum(*ends),
        "max_score": np.maximum(*ends),
        "woe": np.log(shares[1]) - np.log(shares[0]),
        "iv": divergence(*shares),
    }


def half_a_row(mass: Array, squares: Array) -> Array:
    """The share that an empty bin counts as. A row weighs 1, or less if the rows' weights do."""
    with np.errstate(all="ignore"):
        return np.asarray(np.clip(squares / mass, MIN_WEIGHT, 1) / 2 / mass)


def divergence(p: Array, q: Array) -> Array:
    """(q - p) ln(q / p) of each bin."""
    with np.errstate(all="ignore"):
        return np.asarray((q - p) * (np.log(q) - np.log(p)))
