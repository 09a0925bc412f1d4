"""Plans as Polars expressions. One Python call receives every group."""

from __future__ import annotations

from typing import Any

import numpy as np

from scoresweep.aliases import IntoExpr, pl
from scoresweep.catalogue import ClassMetric, Metric
from scoresweep.engine.summary import by_group
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.coercion import is_polars
from scoresweep.inputs.reader import numeric
from scoresweep.inputs.rows import Groups
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS
from scoresweep.query import columns
from scoresweep.query.multiclass import add_model
from scoresweep.query.plan import Outcome, Plan
from scoresweep.query.plans import add_lane
from scoresweep.rules import Rule
from scoresweep.uncertainty.delong import DeLong

_INTERVAL_FIELDS = "estimate", "low", "high", "std_error"


def names_a_column(value: Any) -> bool:
    return isinstance(value, str) or is_polars(value, "Expr")


def as_expression(source: IntoExpr) -> pl.Expr:
    return pl.col(source) if isinstance(source, str) else source


def plan_expression(plan: Plan, name: str, dtype: Any) -> pl.Expr:
    """`plan.finish` gives a row for each group: one column, or several to make a struct."""

    def run(lists: pl.Series) -> pl.Series:
        if len(lists) == 1 and not lists.null_count():
            rows, groups = lists[0], Groups()
        else:
            rows = lists.explode(empty_as_null=False, keep_nulls=False)
            sizes = lists.list.len()
            sizes = sizes.fill_null(0) if sizes.null_count() else sizes
            codes = np.repeat(np.arange(len(lists), dtype=np.int32), sizes.to_numpy())
            groups = Groups(codes, len(lists))
        table = plan.run(rows.struct.unnest(), groups, Audit(sorted_groups=groups.codes))
        first = table.to_series()
        if table.width == 1:
            return first
        if not first.null_count():
            return table.to_struct()
        # Where the first field is null there is no answer, and so no struct.
        return table.select(pl.when(first.is_not_null()).then(pl.struct(pl.all()))).to_series()

    fields = pl.struct([as_expression(source).alias(key) for key, source in plan.sources.items()])
    # Without `first`, Polars would run it again for each morsel, or for each row of a window.
    return fields.implode().map_batches(run, dtype, is_elementwise=True).first().alias(name)


def metric_expression(plan: Plan, metric: Metric, y: Any, score: Any) -> pl.Expr:
    def table(outcome: Outcome) -> pl.DataFrame:
        values = metric.values(outcome.answers[metric.summary], outcome.groups)
        return pl.Series(values, nan_to_null=True).to_frame()

    _plan_one_model(plan, y, score, metric.task, metric.summary, table)
    return plan_expression(plan, metric.name, pl.Float64)


def class_expression(plan: Plan, metric: ClassMetric, y: Any, score: Any, labels: Any) -> pl.Expr:
    model = add_model(plan, plan.add_field(y, "label"), score, labels, [metric])

    def table(outcomes: list[Outcome]) -> pl.DataFrame:
        return pl.Series(model.values(metric, outcomes), nan_to_null=True).to_frame()

    plan.finish = table
    return plan_expression(plan, metric.name, pl.Float64)


def cutoff_expression(
    plan: Plan, rule: Rule, y: Any, score: Any, name: str, task: str = "binary"
) -> pl.Expr:
    def table(outcome: Outcome) -> pl.DataFrame:
        return columns.cutoff_table(rule, outcome, CONFUSION_METRICS)

    _plan_one_model(plan, y, score, task, rule, table)
    # Polars finds the type of this expression by trying it on a sample, and never runs it.
    threshold = pl.dtype_of(as_expression(score).map_batches(_like_thresholds))
    fields: dict[str, Any] = {"threshold": threshold}
    fields |= dict.fromkeys(COUNTS, pl.Int64 if plan.weight is None else pl.Float64)
    fields |= dict.fromkeys([*CONFUSION_METRICS, "value"], pl.Float64)
    return plan_expression(plan, name, pl.struct_with_fields(fields))


def interval_expression(plan: Plan, delong: DeLong, y: Any, score: Any) -> pl.Expr:
    def table(outcome: Outcome) -> pl.DataFrame:
        found = delong.interval(outcome.answers[delong])
        return columns.table_of(
            {n: by_group(found, n, outcome.groups) for n in _INTERVAL_FIELDS}, False
        )

    _plan_one_model(plan, y, score, "binary", delong, table)
    return plan_expression(
        plan, "roc_auc_ci", pl.Struct(dict.fromkeys(_INTERVAL_FIELDS, pl.Float64))
    )


def _plan_one_model(plan: Plan, y: Any, score: Any, task: str, summary: Any, table: Any) -> None:
    label = plan.add_field(y, "label")
    add_lane(plan, task, label, plan.add_field(score, "score"), [summary])
    plan.finish = lambda outcomes: table(outcomes[0])


def _like_thresholds(scores: pl.Series) -> pl.Series:
    dtype = np.dtype(np.float64)
    if scores.dtype.is_integer() or scores.dtype == pl.Boolean:
        dtype = ScoreType.of(numeric(scores.clear(), "score").dtype).threshold_dtype
    return pl.Series(np.zeros(len(scores), dtype))
