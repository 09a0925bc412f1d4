"""Resampled results from sorted runs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scoresweep.cutoff import PRINTED_METRICS, Cutoff
from scoresweep.inputs.options import check_count
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, confusion_metric
from scoresweep.printing import Printed, in_full, rounded
from scoresweep.query.subject import RunSubject
from scoresweep.rules import Rule
from scoresweep.uncertainty import bootstrap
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
    return bootstrap.metric_interval(subject.runs, bootstrap.binary_metric(name), draws, confidence)


def cutoff_intervals(
    subject: RunSubject, rule: Rule, draws: Draws, confidence: Confidence
) -> dict[str, Interval]:
    cutoff = subject.cutoff(rule)
    if cutoff.tp != cutoff.tp:
        return dict.fromkeys(bootstrap.CUTOFF_NAMES, Interval(*[np.nan] * 4))
    return bootstrap.cutoff_intervals(subject.runs, rule, draws, confidence)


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
    confidence = Confidence(weights_are=weights_are)
    return CrossFit(
        cutoff, in_sample, held_out_metrics(subject.runs, rule, folds, draws, confidence)
    )


def _metrics_of(cutoff: Cutoff) -> dict[str, float]:
    counts = {name: getattr(cutoff, name) for name in COUNTS}
    floats = np.array([*counts.values()], np.float64)
    rates = {name: float(confusion_metric(name, *floats)) for name in CONFUSION_METRICS}
    return {**counts, "value": cutoff.value, **rates}
