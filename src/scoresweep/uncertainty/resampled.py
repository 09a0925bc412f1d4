"""Resampled results from sorted runs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.cutoff import PRINTED_METRICS, Cutoff
from scoresweep.inputs.options import check_count
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, confusion_metric
from scoresweep.metrics.masses import Masses
from scoresweep.printing import Printed, in_full, rounded
from scoresweep.query.subject import RunSubject, checked_interval, warn_undefined
from scoresweep.rules import Fixed, Rule
from scoresweep.uncertainty import resampling
from scoresweep.uncertainty.cells import Cells
from scoresweep.uncertainty.cross_fitting import held_out_metrics
from scoresweep.uncertainty.intervals import Confidence, Interval, WeightsAre
from scoresweep.uncertainty.resampling import Draws


@dataclass(frozen=True)
class CrossFit(Printed):
    """A cutoff, with its metrics on the rows that chose it and on rows that did not.

    Both dicts hold the counts, the rule's `value` and every confusion metric.
    """

    cutoff: Cutoff
    in_sample: dict[str, float]
    held_out: dict[str, float]

    def _table(self) -> list[list[str]]:
        rows = [
            [name, rounded(self.in_sample[name]), rounded(self.held_out[name])]
            for name in (*COUNTS, *PRINTED_METRICS, "value")
        ]
        threshold = ["threshold", in_full(self.cutoff.threshold), ""]
        return [["CrossFit", "in_sample", "held_out"], threshold, *rows]


def metric_interval(
    subject: RunSubject, name: str, draws: Draws, confidence: Confidence
) -> Interval:
    metric, summary = resampling.ranking_metric(name)
    estimate = float(metric.values(subject.ask(summary), 1)[0])
    tally = subject.ask(Masses(summary.corners_suffice))
    cells = Cells.of_tally(tally, confidence)
    rows = resampling.smaller_class(cells)
    if name in ("average_precision", "pr_auc"):
        cells = cells.with_unseen_negatives(confidence)
    keys, score_type = tally["key"], subject.score_type
    if name == "ks":
        found = resampling.ks_interval(keys, cells, score_type, draws, confidence)
        interval = replace(found, estimate=estimate)
    else:
        values = resampling.resample(
            keys,
            cells,
            score_type,
            draws,
            lambda steps: {name: resampling.read_metric(steps, name)},
        )
        interval = resampling.percentile_interval(estimate, values[name], rows, confidence)
    return checked_interval(
        resampling.without_false_certainty(interval, metric.low, rows, confidence)
    )


def cutoff_intervals(
    subject: RunSubject, rule: Rule, draws: Draws, confidence: Confidence
) -> dict[str, Interval]:
    cutoff = subject.cutoff(rule)
    estimates = {"threshold": cutoff.threshold, **_metrics_of(cutoff)}
    names = ["threshold", "value", *CONFUSION_METRICS]
    if cutoff.tp != cutoff.tp:
        return dict.fromkeys(names, Interval(*[np.nan] * 4))
    keys, cells = _cells_for(subject, rule, confidence)
    found = resampling.resample(
        keys, cells, subject.score_type, draws, lambda s: resampling.read_rule(s, rule)
    )
    rows, intervals = resampling.smaller_class(cells), {}
    for name in names:
        intervals[name] = resampling.percentile_interval(
            estimates[name], found[name], rows, confidence
        )
        if name in CONFUSION_METRICS:
            low = CONFUSION_METRICS[name].low
            intervals[name] = resampling.without_false_certainty(
                intervals[name], low, rows, confidence
            )
    lacking = [name for name, i in intervals.items() if i.low != i.low and i.estimate == i.estimate]
    if lacking:
        needs = "more rows of each class, and a rule that nine resamples in ten can satisfy"
        warn_undefined(f"The interval of {', '.join(lacking)}", needs)
    return intervals


def cross_fit(
    subject: RunSubject,
    rule: Rule,
    folds: int,
    repeats: int,
    seed: int | None,
    weights_are: WeightsAre,
) -> CrossFit:
    folds, draws = (
        check_count("folds", folds, 2, 100),
        Draws(check_count("repeats", repeats, 1, 10_000), seed),
    )
    cutoff = subject.cutoff(rule)
    in_sample = _metrics_of(cutoff)
    if cutoff.tp != cutoff.tp:
        return CrossFit(cutoff, in_sample, dict(in_sample))
    keys, cells = _cells_for(subject, rule, Confidence(weights_are=weights_are))
    return CrossFit(
        cutoff, in_sample, held_out_metrics(keys, cells, subject.score_type, rule, folds, draws)
    )


def _metrics_of(cutoff: Cutoff) -> dict[str, float]:
    counts = {name: getattr(cutoff, name) for name in COUNTS}
    floats = np.array([*counts.values()], np.float64)
    rates = {name: float(confusion_metric(name, *floats)) for name in CONFUSION_METRICS}
    return {**counts, "value": cutoff.value, **rates}


def _cells_for(subject: RunSubject, rule: Rule, confidence: Confidence) -> tuple[Array, Cells]:
    """As few steps as the rule can tell apart."""
    if not isinstance(rule, Fixed):
        tally = subject.ask(Masses(rule.corners_suffice))
        return tally["key"], Cells.of_tally(tally, confidence)
    mass, squares = np.zeros((2, 2, 3))
    mass[::-1, 1:], squares[::-1, 1:] = (
        subject.counts_at(rule.threshold).reshape(2, 2, 2).swapaxes(1, 2)
    )
    key = min(max(subject.score_type.key(rule.threshold), -(2**63)), 2**63 - 2)
    return np.array([key, key, key + 1]), Cells(mass, squares, confidence)
