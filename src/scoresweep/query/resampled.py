"""Resampled results from sorted runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.cutoff import PRINTED_METRICS, Cutoff
from scoresweep.engine.runs import Runs
from scoresweep.errors import InputError
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, confusion_metric
from scoresweep.metrics.metric import Metric
from scoresweep.printing import Printed, in_full, rounded
from scoresweep.rules import Rule
from scoresweep.uncertainty import bootstrap
from scoresweep.uncertainty.cross_fitting import held_out_metrics
from scoresweep.uncertainty.intervals import Confidence, Interval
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


def resampled_metric(metric: str | Metric, threshold: float | None, pos_label: Any) -> Metric:
    if threshold is not None:
        given = metric if isinstance(metric, Metric) else catalogue.metric(metric)
        metric = catalogue.metric(given.name, **{**given.options, "threshold": threshold})
    found = catalogue.resolve(metric, "binary", pos_label)
    if found.at_cutoff:
        raise InputError(
            f"{found.name} is measured at a threshold. Pass threshold, or let bootstrap_cutoff "
            "choose one."
        )
    return found


def cutoff_intervals(
    runs: Runs, cutoff: Cutoff, rule: Rule, draws: Draws, confidence: Confidence
) -> dict[str, Interval]:
    if cutoff.tp != cutoff.tp:
        return dict.fromkeys(bootstrap.CUTOFF_NAMES, Interval(*[np.nan] * 4))
    return bootstrap.cutoff_intervals(runs, rule, draws, confidence)


def cross_fit(
    runs: Runs, cutoff: Cutoff, rule: Rule, folds: int, draws: Draws, confidence: Confidence
) -> CrossFit:
    in_sample = _metrics_of(cutoff)
    if cutoff.tp != cutoff.tp:
        return CrossFit(cutoff, in_sample, dict(in_sample))
    return CrossFit(cutoff, in_sample, held_out_metrics(runs, rule, folds, draws, confidence))


def _metrics_of(cutoff: Cutoff) -> dict[str, float]:
    counts = {name: getattr(cutoff, name) for name in COUNTS}
    floats = np.array([*counts.values()], np.float64)
    rates = {name: float(confusion_metric(name, *floats)) for name in CONFUSION_METRICS}
    return {**counts, "value": cutoff.value, **rates}
