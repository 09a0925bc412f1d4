"""A Spark frame as a table."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from scoresweep.aliases import IntoColumns, IntoExpr, pl
from scoresweep.backends.rewriting import Sample
from scoresweep.backends.spark.arrow import to_polars, to_spark
from scoresweep.backends.spark.columns import NamedColumn, as_named_columns
from scoresweep.backends.spark.driver import run_on_spark
from scoresweep.backends.spark.rewriting import flag_rows, sample_rows
from scoresweep.backends.tables import Mean, Table
from scoresweep.policy import Policy
from scoresweep.policy.band import Band
from scoresweep.query.plan import Plan

_FIRST_GROUPS = 1000  # one of them nearly always has a threshold, so the rest stay on the cluster


class SparkTable(Table):
    def resolve(self, columns: object, *, whole_vectors: bool = False) -> Any:
        return as_named_columns(self.data, columns, whole_vectors)

    def zeros(self) -> Column:
        return sql.lit(0)

    def distinct(self, name: str) -> list[object]:
        values = self.data.select(self.resolve(name).column).distinct().take(4)
        return [value for (value,) in values]

    def _run(self, plan: Plan, keys: list[Any]) -> DataFrame:
        return run_on_spark(plan, self.data, keys, self.limits)

    def _misses_all(self, band: Band, result: DataFrame, names: list[str]) -> bool:
        keys = result.drop(*(name for name in result.columns if name not in names))
        return all(band.misses_all(to_polars(some)) for some in (keys.limit(_FIRST_GROUPS), keys))

    def kept(self, columns: Iterable[IntoExpr] | None = None) -> Table:
        """Keeping the rows is left to the user's own cache or checkpoint."""
        return self

    def _flag(
        self, policy: Policy, score: Any, by: dict[str, Any], name: str, missing: str
    ) -> DataFrame:
        return flag_rows(self.data, policy, score, list(by.values()), name, missing)

    def sample(self, sample: Sample) -> DataFrame:
        return sample_rows(self.data, sample)

    def keys(self, by: IntoColumns | None) -> list[NamedColumn]:
        return list(
            self.resolve([] if by is None else by if isinstance(by, list | tuple) else [by])
        )

    def collect(self, result: DataFrame) -> pl.DataFrame:
        return to_polars(result)

    def as_result(self, frame: pl.DataFrame) -> DataFrame:
        return to_spark(self.data.sparkSession, frame, frame.to_arrow().schema)

    def mean(self, result: DataFrame, column: str, weight: str | None = None) -> Mean:
        value = sql.col(column)
        share = sql.when(value.isNotNull(), sql.col(weight) if weight else 1).cast("double")
        [(total, mass, count, rows)] = result.select(
            sql.sum(value * share), sql.sum(share), sql.count(value), sql.count(sql.lit(1))
        ).collect()
        return Mean(total / mass if count else math.nan, count, rows - count)
