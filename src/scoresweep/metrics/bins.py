"""Rows gathered into bins of score, for calibration and lift."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import run_offsets, segment_sums
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, RowSummary, StepSummary, Summary, take
from scoresweep.inputs.options import check_choice, check_count
from scoresweep.inputs.rows import Block
from scoresweep.kernels.bins import add_to_bins, find_bin_starts, find_bins
from scoresweep.metrics.formulas import COUNTS, confusion_metric

MAX_BINS = 1_000_000
_ADDED = "rows", "positives", "score_sum"


@dataclass(frozen=True)
class Bins(Summary):
    """A row for each bin that is not empty. Columns that are not sums describe its last step."""

    bins: int

    def __post_init__(self) -> None:
        check_count("bins", self.bins, 1, MAX_BINS)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        partial = take(partial, np.lexsort((partial["bin"], partial["group"])))
        edges = run_offsets(partial["group"], partial["bin"])
        added = {name: segment_sums(partial[name], edges) for name in _ADDED if name in partial}
        return take(partial, edges[1:] - 1) | added


@dataclass(frozen=True)
class EqualWidthBins(Bins, RowSummary):
    """Bins of probability from 0 up. A score on an edge is in the lower bin, as in scikit-learn."""

    needs_probabilities = True

    def read_rows(self, block: Block) -> Partial:
        score, (codes, groups) = block.score, block.groups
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
        sums = sums[filled].T
        partial = dict(zip(("group", "bin"), np.divmod(cells[filled], self.bins), strict=True))
        return partial | dict(zip(_ADDED, np.add(sums[::2], sums[1::2], order="C"), strict=True))


@dataclass(frozen=True)
class EqualMassBins(Bins, StepSummary):
    """Bins from the highest score down. Tied rows all go to the bin where the first would fall."""

    def read_steps(self, steps: Steps) -> Partial:
        found = np.empty((3, min(len(steps.keys), self.bins * len(steps.groups))), np.int64)
        size = find_bin_starts(steps.counts, steps.offsets, steps.above, self.bins, found)
        groups, bins, starts = found[:, :size]
        edges = np.append(starts, len(steps.keys))
        negatives, positives = segment_sums(steps.counts[:2], edges)
        last = edges[1:] - 1
        partial = {
            "group": groups + steps.first_group,
            "bin": bins,
            "rows": negatives + positives,
            "positives": positives,
            "threshold": steps.score_type.scores(steps.keys[last]),
            **{name: row[last] for name, row in zip(COUNTS, steps.confusion, strict=True)},
        }
        if self.needs_probabilities:
            scores = steps.score_type.scores(steps.keys)
            partial["score_sum"] = segment_sums((steps.neg + steps.pos) * scores, edges)
        return partial


@dataclass(frozen=True)
class EqualMassProbabilityBins(EqualMassBins):
    needs_probabilities = True


def calibration_bins(bins: int, strategy: str) -> Bins:
    check_choice("strategy", strategy, ("uniform", "quantile"))
    return EqualWidthBins(bins) if strategy == "uniform" else EqualMassProbabilityBins(bins)


def calibration_columns(summary: Bins, partial: Partial) -> Partial:
    if isinstance(summary, EqualMassBins):
        partial = {**partial, "bin": summary.bins - 1 - partial["bin"]}
        partial = take(partial, np.lexsort((partial["bin"], partial["group"])))
    return {
        "group": partial["group"],
        "bin": partial["bin"] + 1,
        "rows": partial["rows"],
        "positives": partial["positives"],
        "mean_score": partial["score_sum"] / partial["rows"],
        "positive_rate": partial["positives"] / partial["rows"],
    }


def calibration_gap(partial: Partial) -> Partial:
    """For each group, the mean distance between a bin's mean score and its rate of positives."""
    offsets = run_offsets(partial["group"])
    gaps = segment_sums(np.abs(partial["score_sum"] - partial["positives"]), offsets)
    rows = segment_sums(partial["rows"], offsets)
    return {"group": partial["group"][offsets[:-1]], "value": gaps / rows}


def lift_columns(partial: Partial) -> Partial:
    counts = tp, fp, fn, tn = [partial[name] for name in COUNTS]
    rate, prevalence = partial["positives"] / partial["rows"], (tp + fn) / (tp + fp + fn + tn)
    return {
        "group": partial["group"],
        "bin": partial["bin"] + 1,
        **{name: partial[name] for name in ("threshold", "rows", "positives")},
        "positive_rate": rate,
        "gain": partial["positives"] / (tp + fn),
        "lift": rate / prevalence,
        "cumulative_share": confusion_metric("flag_rate", *counts),
        "cumulative_capture": confusion_metric("recall", *counts),
        "cumulative_lift": confusion_metric("precision", *counts) / prevalence,
        "ks": np.abs(confusion_metric("youden", *counts)),
    }
