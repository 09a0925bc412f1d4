"""Every metric that is one number: its name, the summary that it needs, its range and direction.

The catalogue feeds `metrics=`, the command line, the law tests and the benchmarks.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial as bind
from typing import Literal

import numpy as np

from scoresweep.aliases import Array, Floats
from scoresweep.engine.summary import Partial, StepSummary, Summary, by_group
from scoresweep.inputs.options import check_number
from scoresweep.summaries import losses
from scoresweep.summaries.areas import Areas, PartialArea
from scoresweep.summaries.bins import EqualWidthBins, calibration_gap


@dataclass(frozen=True)
class Metric:
    name: str
    task: Literal["binary", "regression"]
    summary: Summary
    # From the summary to a value for each of its rows, or to the columns "group" and "value".
    formula: Callable[[Partial], Array | Partial]
    low: float = 0.0
    high: float = 1.0
    higher_is_better: bool = True
    needs: str = "at least one row"

    @property
    def is_ranking(self) -> bool:
        """Whether it depends on the order of the scores alone."""
        return isinstance(self.summary, StepSummary) and not self.summary.needs_probabilities

    def values(self, partial: Partial, groups: int) -> Array:
        """NaN where undefined."""
        with np.errstate(all="ignore"):
            found = self.formula(partial)
        if not isinstance(found, dict):
            found = {"group": partial["group"], "value": found}
        return by_group(found, "value", groups)


BOTH_CLASSES = "both a positive and a negative row"


def _area(name: str, partial: Partial) -> Array:
    return np.where((partial["negatives"] > 0) & (partial["positives"] > 0), partial[name], np.nan)


def gini_of(roc_auc: Floats) -> Floats:
    return 2 * roc_auc - 1


def _gini(partial: Partial) -> Array:
    return gini_of(_area("roc_auc", partial))


def _root_mean_loss(partial: Partial) -> Array:
    return np.sqrt(losses.mean_loss(partial))


def _ranking(name: str) -> Metric:
    return Metric(name, "binary", Areas(), bind(_area, name), needs=BOTH_CLASSES)


_loss = bind(Metric, formula=losses.mean_loss, high=math.inf, higher_is_better=False)

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        _ranking("roc_auc"),
        _ranking("average_precision"),
        _ranking("pr_auc"),
        _ranking("ks"),
        replace(_ranking("gini"), formula=_gini, low=-1.0),
        _loss("log_loss", "binary", losses.LogLoss()),
        _loss("brier", "binary", losses.Brier(), high=1.0),
        _loss("calibration_error", "binary", EqualWidthBins(10), formula=calibration_gap, high=1.0),
        _loss("mae", "regression", losses.AbsoluteError()),
        _loss("mse", "regression", losses.SquaredError()),
        _loss("rmse", "regression", losses.SquaredError(), formula=_root_mean_loss),
        Metric(
            "r2",
            "regression",
            losses.ExplainedScatter(),
            losses.ExplainedScatter.r2,
            low=-math.inf,
            needs="targets that are not all equal",
        ),
    )
}


def roc_auc_up_to(max_fpr: float | None) -> Metric:
    if max_fpr is None or check_number("max_fpr", max_fpr, 0, 1, "(]") == 1:
        return METRICS["roc_auc"]
    summary = PartialArea(float(max_fpr))
    return replace(METRICS["roc_auc"], summary=summary, formula=summary.standardised)
