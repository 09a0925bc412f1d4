"""Resampled results from sorted runs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from scoresweep import catalogue
from scoresweep.aliases import Data
from scoresweep.cutoff import PRINTED_METRICS, Cutoff
from scoresweep.engine.runs import Runs
from scoresweep.errors import InputError
from scoresweep.inputs.alignment import check_row_order
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, confusion_metric
from scoresweep.metrics.metric import SCORES, Metric
from scoresweep.printing import Printed, in_full, rounded
from scoresweep.query.cross_fitting import held_out_metrics
from scoresweep.query.placed import read_models
from scoresweep.query.plan import RowOptions
from scoresweep.rules import Rule, as_rule
from scoresweep.uncertainty import bootstrap
from scoresweep.uncertainty.differences import metric_difference
from scoresweep.uncertainty.intervals import Comparison, Confidence, Interval
from scoresweep.uncertainty.resampling import Draws


@dataclass(frozen=True)
class CrossFit(Printed):
    """What a threshold should deliver on new rows, from `cross_fit_cutoff`.

    Attributes
    ----------
    cutoff : Cutoff
        The threshold that the rule chooses on all the rows. Ship this one.
    in_sample : dict
        The counts, the rule's `value` and every confusion metric, on those same rows. They are
        optimistic, because the same rows chose the threshold.
    held_out : dict
        The same, on rows that had no part in the choice. Expect these.

    Examples
    --------
    >>> from scoresweep import MaxFBeta, cross_fit_cutoff
    >>> fit = cross_fit_cutoff([0] * 40 + [0, 1] * 10 + [1] * 40, range(100), MaxFBeta(1), seed=1)
    >>> fit.cutoff.threshold, fit.held_out["f1"] < fit.in_sample["f1"]
    (41, True)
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


def resampled_metric(metric: str | Metric, threshold: object, pos_label: object) -> Metric:
    """`threshold` may be a rule, which then chooses again in each resample."""
    if threshold is None:
        found = catalogue.resolve(metric, "binary", pos_label)
        if found.at_cutoff:
            raise InputError(
                f"{found.name} is measured at a threshold. Pass threshold, or let "
                "bootstrap_cutoff choose one."
            )
        if found.view != SCORES:
            raise InputError(
                f"{found.name} reads more than a class and a score, so it cannot be resampled. For "
                "many lists, take it by group and use the spread of their values."
            )
        return found
    given = metric if isinstance(metric, Metric) else catalogue.metric(metric)
    if given.name not in CONFUSION_METRICS:
        raise InputError(
            f'{given.name} takes no threshold. Leave it out, or name a rate such as "recall".'
        )
    rate = catalogue.metric(given.name, **{**given.options, "threshold": 0})
    return replace(
        catalogue.resolve(rate, "binary", pos_label), summary=_checked(as_rule(threshold))
    )


def _checked(rule: Rule) -> Rule:
    if rule.spans_groups:
        raise InputError(
            f"{rule!r} is shared among groups, and resamples have none. Use Budget instead."
        )
    if rule.needs_amounts:
        raise InputError(
            f"{rule!r} needs amounts, and resamples hold only counts. Choose its threshold with "
            "best_cutoff and pass that, or use a rule on the counts."
        )
    return rule


def difference_of(
    y: Data,
    scores: tuple[Data, Data],
    metric: str | Metric,
    threshold: object,
    options: RowOptions,
    draws: Draws,
    confidence: Confidence,
) -> Comparison:
    each = threshold if isinstance(threshold, list | tuple) else [threshold] * 2
    if len(each) != 2 or (each[0] is None) != (each[1] is None):
        raise InputError("threshold must be a number, a rule, or a pair with one for each model.")
    metrics = [resampled_metric(metric, one, options.pos_label) for one in each]
    rules = [one.summary for one in metrics if isinstance(one.summary, Rule)]
    check_row_order(y, *scores, *options.columns().values())
    models = read_models(options.following(rules).reader(), y, *scores)
    return metric_difference(models, metrics, draws, confidence)


def cutoff_intervals(
    runs: Runs, cutoff: Cutoff, rule: Rule, draws: Draws, confidence: Confidence
) -> dict[str, Interval]:
    if cutoff.tp != cutoff.tp:
        return dict.fromkeys(bootstrap.CUTOFF_NAMES, Interval(*[np.nan] * 4))
    return bootstrap.cutoff_intervals(runs, _checked(rule), draws, confidence)


def cross_fit(
    runs: Runs, cutoff: Cutoff, rule: Rule, folds: int, draws: Draws, confidence: Confidence
) -> CrossFit:
    in_sample = _metrics_of(cutoff)
    if cutoff.tp != cutoff.tp:
        return CrossFit(cutoff, in_sample, dict(in_sample))
    held_out = held_out_metrics(runs, _checked(rule), folds, draws, confidence)
    return CrossFit(cutoff, in_sample, held_out)


def _metrics_of(cutoff: Cutoff) -> dict[str, float]:
    counts = {name: getattr(cutoff, name) for name in COUNTS}
    floats = np.array([*counts.values()], np.float64)
    rates = {name: float(confusion_metric(name, *floats)) for name in CONFUSION_METRICS}
    return {**counts, "value": cutoff.value, **rates}
