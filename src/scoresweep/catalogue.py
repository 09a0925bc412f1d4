"""Every metric that is one number: its name, the summary that it needs, its range and direction.

The catalogue feeds `metrics=`, the command line, the law tests and the benchmarks.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial as bind
from typing import Literal

import numpy as np

from scoresweep.aliases import Array, Value
from scoresweep.engine.summary import Partial, StepSummary, Summary, by_group
from scoresweep.inputs.options import check_choice, check_count, check_number
from scoresweep.metrics import losses
from scoresweep.metrics.areas import Areas, PartialArea, RocAreas
from scoresweep.metrics.bins import EqualWidthBins, calibration_gap
from scoresweep.metrics.formulas import CONFUSION_METRICS
from scoresweep.multiclass import areas as class_areas
from scoresweep.multiclass import counts as classes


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


def gini_of(roc_auc: Value) -> Value:
    return 2 * roc_auc - 1


def _gini(partial: Partial) -> Array:
    return gini_of(_area("roc_auc", partial))


def _root_mean_loss(partial: Partial) -> Array:
    return np.sqrt(losses.mean_loss(partial))


def _ranking(name: str) -> Metric:
    summary = RocAreas() if name in ("roc_auc", "gini", "ks") else Areas()
    return Metric(name, "binary", summary, bind(_area, name), needs=BOTH_CLASSES)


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
    return Metric(
        "roc_auc",
        "binary",
        summary,
        lambda found: summary.standardised(found["area"]),
        needs=BOTH_CLASSES,
    )


@dataclass(frozen=True)
class ClassMetric:
    """A multiclass metric. Each runs from 0 to 1, and higher is better."""

    name: str
    # The rows that it summarises, as `ClassScores` draws them. Only "predictions" can also be
    # read from a column of predicted classes.
    reads: Literal["predictions", "against_rest", "against_one", "pooled", "ranks"]
    summary: Summary
    # From the summary of each set of rows, and the number of groups, to a value for each group.
    formula: Callable[[list[Partial], int], Array]
    needs: str = "at least one row"

    def values(self, parts: list[Partial], groups: int) -> Array:
        """NaN where undefined."""
        with np.errstate(all="ignore"):
            return self.formula(parts, groups)


def _of_counts(formula: Callable[[Partial], Partial], parts: list[Partial], groups: int) -> Array:
    return by_group(formula(parts[0]), "value", groups)


def _of_ranks(parts: list[Partial], groups: int) -> Array:
    return by_group({**parts[0], "value": losses.mean_loss(parts[0])}, "value", groups)


def _predicted(name: str, formula: Callable[[Partial], Partial]) -> ClassMetric:
    return ClassMetric(name, "predictions", classes.ClassCounts(), bind(_of_counts, formula))


def _class_areas(name: str) -> list[ClassMetric]:
    plain, weighted = (bind(class_areas.mean_against_rest, name, w) for w in (False, True))
    return [
        ClassMetric(name, "against_rest", Areas(), plain, "rows of every class"),
        ClassMetric(f"weighted_{name}", "against_rest", Areas(), weighted, TWO_CLASSES),
        ClassMetric(f"micro_{name}", "pooled", Areas(), plain),
    ]


def _paired(name: str, weighted: bool) -> ClassMetric:
    formula = bind(class_areas.mean_against_one, weighted)
    return ClassMetric(name, "against_one", Areas(), formula, TWO_CLASSES)


def top_k(k: int) -> ClassMetric:
    k = check_count("k", k, 1)
    return ClassMetric(f"top_{k}_accuracy", "ranks", class_areas.TopK(k), _of_ranks)


TWO_CLASSES = "rows of two classes"

# Where a name is also that of a binary metric, the task decides.
CLASS_METRICS: dict[str, ClassMetric] = {
    metric.name: metric
    for metric in (
        _predicted("accuracy", bind(classes.averaged_rate, "recall", "micro")),
        _predicted("majority_accuracy", classes.majority_accuracy),
        _predicted("balanced_accuracy", bind(classes.averaged_rate, "recall", "macro")),
        *(
            _predicted(f"{average}_{rate}", bind(classes.averaged_rate, rate, average))
            for average in classes.AVERAGES
            for rate in classes.CLASS_RATES
        ),
        *_class_areas("roc_auc"),
        _paired("ovo_roc_auc", weighted=False),
        _paired("weighted_ovo_roc_auc", weighted=True),
        *_class_areas("average_precision"),
        *map(top_k, (1, 2, 3, 5, 10)),
    )
}

# What `metrics=` takes, beside `top_<k>_accuracy` for any other k.
METRIC_NAMES = tuple({**METRICS, **CONFUSION_METRICS, **CLASS_METRICS})


def top_k_named(name: str) -> ClassMetric | None:
    found = re.fullmatch(r"top_([1-9][0-9]{0,8})_accuracy", name)
    return top_k(int(found[1])) if found else None


def class_metric(name: str) -> ClassMetric:
    if metric := top_k_named(name):
        return metric
    check_choice("Each multiclass metric", name, CLASS_METRICS)
    return CLASS_METRICS[name]
