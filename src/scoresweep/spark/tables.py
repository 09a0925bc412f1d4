"""A Spark DataFrame in, a Spark DataFrame out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from pyspark.sql import Column, DataFrame

from scoresweep.aliases import Data, Missing
from scoresweep.backends.limits import Limits
from scoresweep.backends.spark.columns import Source, as_sources
from scoresweep.backends.spark.driver import run_on_spark
from scoresweep.errors import InputError
from scoresweep.query.plan import Plan
from scoresweep.query.plans import DEFAULT_CUTOFF, Task, curves_plan, evaluate_plan
from scoresweep.rules import Rule
from scoresweep.uncertainty.intervals import Confidence, WeightsAre

IntoColumn: TypeAlias = str | Column
TASK_MEMORY_LIMIT = "512MiB"


def evaluate(
    data: DataFrame,
    label: IntoColumn,
    score: IntoColumn | Mapping[Any, IntoColumn] | Sequence[IntoColumn | Mapping[Any, IntoColumn]],
    *,
    by: IntoColumn | Sequence[IntoColumn] | None = None,
    metrics: str | Sequence[str] | None = None,
    task: Task | None = None,
    labels: Data | None = None,
    cutoff: Rule | float | Sequence[Rule | float] | None = DEFAULT_CUTOFF,
    ci: float | None = None,
    weight: IntoColumn | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
    memory_limit: int | str = TASK_MEMORY_LIMIT,
) -> DataFrame:
    """`scoresweep.evaluate` on Spark, with the same columns. It runs at once, not lazily.

    A score may be an ML vector such as `probability`: of two values, or of one for each of
    `labels`. `memory_limit` is for the rows that each Python task holds.
    """
    keys, limits = _keys(data, by), Limits.of(memory_limit, None)
    plan = evaluate_plan(
        Plan(as_sources(data, weight), missing, pos_label),
        as_sources(data, label),
        as_sources(data, score, whole_vectors=labels is not None),
        metrics,
        cutoff,
        None if ci is None else Confidence(ci, weights_are),
        task=task,
        labels=labels,
    )
    return run_on_spark(plan, data, keys, limits)


def curves(
    data: DataFrame,
    label: IntoColumn,
    score: IntoColumn | Sequence[IntoColumn],
    *,
    by: IntoColumn | Sequence[IntoColumn] | None = None,
    max_points: int | None = None,
    weight: IntoColumn | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
    memory_limit: int | str = TASK_MEMORY_LIMIT,
) -> DataFrame:
    """`scoresweep.curves` on Spark. Without `max_points`, the result stays on the executors."""
    keys, limits, scores = _keys(data, by), Limits.of(memory_limit, None), as_sources(data, score)
    plan = Plan(as_sources(data, weight), missing, pos_label)
    curves_plan(plan, as_sources(data, label), scores, max_points)
    return run_on_spark(plan, data, keys, limits)


def _keys(data: DataFrame, by: Any) -> list[Source]:
    if not isinstance(data, DataFrame):
        raise InputError(
            f"data must be a Spark DataFrame, not {type(data).__name__}. For other tables, call "
            "the function of the same name in scoresweep."
        )
    return list(
        as_sources(data, [] if by is None else by if isinstance(by, list | tuple) else [by])
    )
