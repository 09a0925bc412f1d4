"""Rows gathered into bins of score, for calibration and lift."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import run_offsets, segment_sums, sizes_of
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, RowSummary, StepSummary, Summary, take
from scoresweep.formulas import COUNTS, confusion_metric
from scoresweep.inputs.options import check_choice, check_count
from scoresweep.inputs.rows import Block, Groups
from scoresweep.summaries.grouped import group_mass, group_sums

MAX_BINS = 1_000_000
_ADDED = "rows", "positives", "score_sum"


@dataclass(frozen=True)
class Bins(Summary):
    """A row for each bin that is not empty. Columns that are not sums describe its last step."""

    bins: int

    def __post_init__(self) -> None:
        check_count("bins", self.bins, 1, MAX_BINS)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return _gather(take(partial, np.lexsort((partial["bin"], partial["group"]))))


def _gather(partial: Partial) -> Partial:
    edges = run_offsets(partial["group"], partial["bin"])
    return take(partial, edges[1:] - 1) | {n: segment_sums(partial[n], edges) for n in _ADDED}


@dataclass(frozen=True)
class EqualWidthBins(Bins, RowSummary):
    """Bins of probability from 0 up. A score on an edge is in the lower bin, as in scikit-learn."""

    needs_probabilities = True

    def read_rows(self, block: Block) -> Partial:
        score, weights, (codes, groups) = block.score, block.weight, block.groups
        edges = np.arange(self.bins + 1) / self.bins
        if score.dtype.kind == "f":
            edges = edges.astype(score.dtype)
        edges[0] = -1
        slots = np.multiply(score, self.bins, dtype=np.float64).astype(np.intp)
        slots -= score <= edges[slots]
        if codes is not None:
            slots += np.multiply(codes, self.bins, dtype=np.intp)
        if groups * self.bins > 4 * len(score) + 64:
            cells, slots = np.unique(slots, return_inverse=True)
        else:
            cells = np.arange(groups * self.bins)
        bins = Groups(slots.astype(np.int32), len(cells))
        partial = {
            "group": cells // self.bins,
            "bin": cells % self.bins,
            "rows": group_mass(len(score), bins, weights),
            "positives": group_sums(block.target != 0, bins, weights),
            "score_sum": group_sums(score, bins, weights),
        }
        return take(partial, partial["rows"].nonzero()[0])


@dataclass(frozen=True)
class EqualMassBins(Bins, StepSummary):
    """Bins from the highest score down. Tied rows all go to the bin where the first would fall."""

    def read_steps(self, steps: Steps) -> Partial:
        negatives, positives = steps.totals()
        earlier = steps.flagged_earlier(0) + steps.flagged_earlier(1)
        # The slack keeps rounding in weights from moving an edge that falls between two rows.
        place = earlier * self.bins / steps.spread((negatives + positives) * (1 - 2.0**-49))
        rows, scores = steps.neg + steps.pos, steps.score_type.scores(steps.keys)
        return _gather(
            {
                "group": np.repeat(steps.groups, sizes_of(steps.offsets)),
                "bin": np.minimum(place, self.bins - 1).astype(np.int64),
                "rows": rows,
                "positives": steps.pos,
                "score_sum": rows * scores,
                "threshold": scores,
                **dict(zip(COUNTS, steps.confusion, strict=True)),
            }
        )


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
