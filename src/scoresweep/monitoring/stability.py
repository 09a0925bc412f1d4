"""The population stability index, the two-sample KS distance, and the table that shows them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_one
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import run_offsets, segment_sums
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, RowSummary, StepSummary, by_group
from scoresweep.errors import InputError, option, warn_undefined
from scoresweep.inputs.rows import Block
from scoresweep.metrics.bins import Binning, EdgeBins, divergence
from scoresweep.metrics.formulas import confusion_metric
from scoresweep.metrics.metric import ANY_ROW, Need, View
from scoresweep.monitoring.reference import Bands, Distribution, read_unlabelled, reference_runs
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.results import only
from scoresweep.rules import Rule, as_rule

UNLABELLED = View(read_unlabelled)
_MOST_COMPARED_EDGES = 40  # with more, a sort is faster than a comparison with each


@dataclass(frozen=True)
class _BandCounts(RowSummary):
    """What `bins` counts, without a sort, for one group of rows without weights."""

    bins: EdgeBins

    def read_rows(self, block: Block) -> Partial:
        kind, scores = block.score_type, block.score
        edges = map(kind.round, self.bins.edges_for(kind))
        flagged = [np.count_nonzero(kind.flags(scores, edge)) for edge in edges]
        rows = np.diff(np.array([0, *sorted(flagged), len(scores)], np.float64))
        return {"group": np.zeros(len(rows), np.int64), "bin": np.arange(len(rows)), "rows": rows}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        return self.bins.merge(partial, offsets)


@dataclass(frozen=True)
class _Distance(StepSummary):
    """Each group's rows, its mean score, and its widest gap from the reference."""

    reference: Distribution

    def read_steps(self, steps: Steps) -> Partial:
        groups, offsets = steps.filled()
        total = steps.spread(steps.totals()[0])
        own, reached = steps.neg, steps.confusion[1]
        before, up_to = self.reference.shares_around(steps.keys, steps.score_type)
        # The scores lead most just after one of their own, and trail most just before one.
        gaps = np.maximum(reached / total - up_to, before - (reached - own) / total)
        scores = np.where(own > 0, steps.score_type.scores(steps.keys), 0)
        return {
            "group": groups,
            "rows": segment_sums(own, offsets),
            "mean_score": segment_sums(own / total * scores, offsets),
            "ks": np.maximum.reduceat(gaps, offsets[:-1]),
        }

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        with np.errstate(invalid="ignore"):  # infinite scores of both signs have no mean
            added = super().merge(partial, offsets)
        return added | {"ks": np.maximum.reduceat(partial["ks"], offsets[:-1])}


def _stability(bands: Bands, found: Partial, groups: int) -> Array:
    """Each group's PSI, from its rows in each bin; NaN for a group without rows."""
    offsets, expected = run_offsets(found["group"]), bands.shares[found["bin"]]
    own = {"group": found["group"][offsets[:-1]], "rows": segment_sums(found["rows"], offsets)}
    with np.errstate(invalid="ignore"):
        shares = found["rows"] / by_group(own, "rows", groups)[found["group"]]
    # A bin without rows is not listed, and counts only if the reference has rows there.
    whole = segment_sums((expected > 0).astype(np.int64), offsets) == np.count_nonzero(bands.shares)
    own["psi"] = np.where(
        whole,
        segment_sums(np.where(expected == shares, 0, divergence(expected, shares)), offsets),
        np.inf,
    )
    return by_group(own, "psi", groups)


def _following(reference: Any, options: RowOptions, rules: list[Rule]) -> RowOptions:
    if options.direction is None and isinstance(reference, Runs):
        options = options._replace(direction=reference.score_type.direction)
    return options.following(rules)


def psi_of(reference: Any, current: Any, binning: Binning, options: RowOptions) -> float:
    reader = _following(reference, options, []).reader()
    bands = Bands.of(reference_runs(reference, reader), binning)
    rows = read_unlabelled(reader, current, "current score")
    if not len(rows):
        warn_undefined("psi", ANY_ROW)
        return math.nan
    unsorted = rows.plain and bands.bins.bins - 1 <= _MOST_COMPARED_EDGES
    summary = _BandCounts(bands.bins) if unsorted else bands.bins
    return float(_stability(bands, answer_one(rows, summary), 1)[0])


@dataclass(frozen=True, eq=False)
class Drift(Question):
    bands: Bands
    distance: _Distance
    rule: Rule | None

    def needs(self) -> list[Need]:
        summaries = self.bands.bins, self.distance, self.rule
        return [(UNLABELLED, summary) for summary in summaries if summary is not None]

    def columns(self, found: Findings) -> Columns:
        distance, groups = found.of(self.distance, UNLABELLED), found.groups
        columns = {
            "rows": by_group(distance, "rows", groups, 0),
            **found.dropped(),
            "mean_score": by_group(distance, "mean_score", groups),
            "psi": _stability(self.bands, found.of(self.bands.bins, UNLABELLED), groups),
            "ks": by_group(distance, "ks", groups),
        }
        if self.rule is not None:
            chosen = self.rule.choose(found.of(self.rule, UNLABELLED), groups, found.score_type)
            rates = confusion_metric("flag_rate", *chosen.counts)
            columns["flag_rate"] = np.where(chosen.found, rates, np.nan)
        return only(found.present(columns["rows"]), columns)


def drift_plan(
    reference: Any, binning: Binning, threshold: Any, score: Any, options: RowOptions
) -> Plan:
    rules = [] if threshold is None else [as_rule(threshold).for_model({})]
    if not all(isinstance(rule, RowSummary) for rule in rules):
        raise InputError(
            f"{option('threshold')} must be one that was chosen earlier: a number, a Cutoff or a "
            f"table from evaluate, not the rule {threshold!r}."
        )
    options = _following(reference, options, rules)
    runs = reference_runs(reference, options.reader())
    question = Drift(
        Bands.of(runs, binning), _Distance(Distribution(runs)), next(iter(rules), None)
    )
    return Plan([Model(question, (Field(score, "score"),))], options)
