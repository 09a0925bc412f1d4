"""The plans behind `evaluate`, `curves` and the expressions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from scoresweep.aliases import pl
from scoresweep.catalogue import METRIC_NAMES, METRICS, Metric, gini_of, top_k_named
from scoresweep.engine.summary import Partial, Summary, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Rows
from scoresweep.metrics.areas import Totals
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS
from scoresweep.metrics.losses import Mass
from scoresweep.metrics.points import Points
from scoresweep.query import columns
from scoresweep.query.multiclass import DEFAULT_OF_PREDICTIONS, DEFAULT_OF_SCORES, multiclass_plan
from scoresweep.query.plan import Field, Lane, Outcome, Plan
from scoresweep.rules import MaxFBeta, Rule, as_rule
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import Confidence

Task: TypeAlias = Literal["binary", "multiclass", "regression"]

DEFAULT_CUTOFF = MaxFBeta(1)
DEFAULT_METRICS = "roc_auc", "average_precision"
DEFAULT_OF_REGRESSION = "mae", "rmse", "r2"
CUTOFF_METRICS = "accuracy", "precision", "recall", "fpr"
CURVE_COLUMNS = *COUNTS, "precision", "recall", "fpr"


def read_rows(reader: Reader, task: str, summaries: list[Summary], y: Any, score: Any) -> Rows:
    if task == "regression":
        return reader.regression(y, score)
    if task == "decisions":
        return reader.decisions(y, score)
    return reader.binary(y, score, probabilities=any(s.needs_probabilities for s in summaries))


def add_lane(plan: Plan, task: str, label: Field, score: Field, summaries: list[Summary]) -> None:
    def read(reader: Reader, batch: pl.DataFrame) -> Rows:
        return read_rows(reader, task, summaries, label.of(batch), score.of(batch))

    plan.lanes.append(Lane(read, summaries))


def plan_for_models(
    plan: Plan,
    label: Any,
    score: Any,
    task: str,
    summaries: list[Summary],
    table: Callable[[Outcome], pl.DataFrame],
) -> Plan:
    """A lane for each score column; a list of them adds the column `model`."""
    label_field = plan.add_field(label, "label")
    fields = [plan.add_field(source, "score") for source in listed(score, "score")]
    names = [field.name if isinstance(score, list | tuple) else None for field in fields]
    columns.check_model_names(names)
    for field in fields:
        add_lane(plan, task, label_field, field, summaries)
    plan.finish = lambda outcomes: columns.stacked(
        [columns.labelled(table(o), model=name) for o, name in zip(outcomes, names, strict=True)]
    )
    return plan


def listed(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value]
    if not value:
        raise InputError(f"{name} is an empty list. Give at least one.")
    return list(value)


def curves_plan(plan: Plan, label: Any, score: Any, max_points: int | None) -> Plan:
    points = Points(CURVE_COLUMNS, max_points)

    def table(outcome: Outcome) -> pl.DataFrame:
        found = outcome.answers[points]
        shown = {name: found[name] for name in ("group", "threshold", *CURVE_COLUMNS)}
        if plan.missing == "drop":
            shown["dropped"] = columns.dropped_rows(outcome)[found["group"]]
        return columns.table_of(shown, outcome.weighted)

    return plan_for_models(plan, label, score, "binary", [points], table)


def evaluate_plan(
    plan: Plan,
    label: Any,
    score: Any,
    metrics: str | Sequence[str] | None,
    cutoff: Any,
    confidence: Confidence | None,
    *,
    task: Task | None = None,
    labels: Any = None,
) -> Plan:
    """Without `task`, it follows from the metrics, from `labels` or from a dict of class scores."""
    check_choice("task", task, (None, *get_args(Task)))
    names = None if metrics is None else [metrics] if isinstance(metrics, str) else list(metrics)
    scores = listed(score, "score")
    for name in names or ():
        if not (isinstance(name, str) and top_k_named(name)):
            check_choice("Each metric", name, METRIC_NAMES)
    with_scores = any(isinstance(source, Mapping) for source in scores)
    of_classes = any(name not in (*METRICS, *CONFUSION_METRICS) for name in names or ())
    if task == "multiclass" or labels is not None or with_scores or of_classes:
        if task not in (None, "multiclass"):
            raise InputError(
                f"labels, class scores and multiclass metrics do not go with task={task!r}. "
                "Leave task out."
            )
        if confidence or cutoff not in (None, DEFAULT_CUTOFF):
            raise InputError("A cutoff and ci are for binary metrics. Leave them out.")
        if names is None:
            # `task` alone says that the column holds predicted classes.
            with_scores |= task is None
            names = list(DEFAULT_OF_SCORES if with_scores else DEFAULT_OF_PREDICTIONS)
        return multiclass_plan(plan, label, scores, isinstance(score, list | tuple), labels, names)

    if names is None:
        names = list(DEFAULT_OF_REGRESSION if task == "regression" else DEFAULT_METRICS)
    for name in names if task else ():
        if (METRICS[name].task if name in METRICS else "binary") != task:
            raise InputError(f"{name} is not a {task} metric. Leave it out, or leave task out.")
    return _one_score_plan(plan, label, score, names, cutoff, confidence)


def _one_score_plan(
    plan: Plan, label: Any, score: Any, names: list[str], cutoff: Any, confidence: Confidence | None
) -> Plan:
    asked = [METRICS[name] for name in dict.fromkeys(names) if name in METRICS]
    at_cutoff = [name for name in names if name not in METRICS]
    with_dropped = plan.missing == "drop"
    if any(metric.task == "regression" for metric in asked):
        binary = at_cutoff or any(metric.task != "regression" for metric in asked)
        if binary or confidence or cutoff not in (None, DEFAULT_CUTOFF):
            raise InputError(
                "Regression metrics cannot share a table with binary metrics, a cutoff or ci. "
                "Call evaluate once for each."
            )
        regression = _RegressionTable(asked, with_dropped)
        summaries = [Mass(), *(metric.summary for metric in asked)]
        return plan_for_models(plan, label, score, "regression", summaries, regression)

    if cutoff is None and at_cutoff:
        raise InputError(
            f"{at_cutoff[0]} is measured at a cutoff. Pass a rule or a number as cutoff."
        )
    if confidence is not None and not {"roc_auc", "gini"} & set(names):
        raise InputError("ci gives the interval of roc_auc and gini. Add one of them to metrics.")
    table = _BinaryTable(
        metrics=asked,
        rules=[] if cutoff is None else [as_rule(rule) for rule in listed(cutoff, "cutoff")],
        name_rules=isinstance(cutoff, list | tuple),
        at_cutoff=list(dict.fromkeys([*CUTOFF_METRICS, *at_cutoff])),
        delong=None if confidence is None else DeLong(confidence),
        with_dropped=with_dropped,
    )
    return plan_for_models(plan, label, score, "binary", table.summaries(), table)


def _values(metric: Metric, outcome: Outcome) -> Partial:
    return {metric.name: metric.values(outcome.answers[metric.summary], outcome.groups)}


@dataclass
class _RegressionTable:
    metrics: list[Metric]
    with_dropped: bool

    def __call__(self, outcome: Outcome) -> pl.DataFrame:
        rows = by_group(outcome.answers[Mass()], "mass", outcome.groups, 0)
        found = columns.head_columns(outcome, rows, self.with_dropped)
        for metric in self.metrics:
            found |= _values(metric, outcome)
        return columns.without_absent_groups(columns.table_of(found, outcome.weighted), outcome)


@dataclass
class _BinaryTable:
    metrics: list[Metric]
    rules: list[Rule]
    name_rules: bool
    at_cutoff: list[str]
    delong: DeLong | None
    with_dropped: bool

    def summaries(self) -> list[Summary]:
        intervals = [self.delong] if self.delong else []
        return [Totals(), *(metric.summary for metric in self.metrics), *self.rules, *intervals]

    def __call__(self, outcome: Outcome) -> pl.DataFrame:
        totals, groups = outcome.answers[Totals()], outcome.groups
        negatives, positives = (by_group(totals, n, groups, 0) for n in ("negatives", "positives"))
        found = {"group": np.arange(groups), "rows": negatives + positives, "positives": positives}
        found |= columns.head_columns(outcome, found["rows"], self.with_dropped)
        for metric in self.metrics:
            found |= _values(metric, outcome) | self._interval(metric.name, outcome)
        head = columns.table_of(found, outcome.weighted)
        tables = [
            columns.labelled(
                head.hstack(columns.cutoff_table(rule, outcome, self.at_cutoff)),
                cutoff=repr(rule) if self.name_rules else None,
            )
            for rule in self.rules
        ]
        return columns.without_absent_groups(columns.stacked(tables or [head]), outcome)

    def _interval(self, name: str, outcome: Outcome) -> Partial:
        if self.delong is None or name not in ("roc_auc", "gini"):
            return {}
        interval = self.delong.interval(outcome.answers[self.delong])
        low, high, error = (
            by_group(interval, n, outcome.groups) for n in ("low", "high", "std_error")
        )
        if name == "gini":
            low, high, error = gini_of(low), gini_of(high), 2 * error
        return {f"{name}_low": low, f"{name}_high": high, f"{name}_std_error": error}
