"""A Spark frame as a table."""

from __future__ import annotations

import math
from typing import Any

from pyspark.sql import functions as sql

from scoresweep.aliases import pl
from scoresweep.backends.spark.columns import as_sources
from scoresweep.backends.spark.driver import run_on_spark
from scoresweep.backends.tables import Mean, Table
from scoresweep.query.plan import Plan


class SparkTable(Table):
    def resolve(self, columns: Any, *, whole_vectors: bool = False) -> Any:
        return as_sources(self.data, columns, whole_vectors)

    def run(self, plan: Plan, by: Any) -> Any:
        keys = [] if by is None else by if isinstance(by, list | tuple) else [by]
        return run_on_spark(plan, self.data, self.resolve(keys), self.limits)

    def collect(self, result: Any) -> pl.DataFrame:
        return pl.DataFrame(result.toArrow())

    def mean(self, result: Any, column: str, weight: str | None = None) -> Mean:
        value = sql.col(column)
        share = sql.when(value.isNotNull(), sql.col(weight) if weight else 1).cast("double")
        [(total, mass, count, rows)] = result.select(
            sql.sum(value * share), sql.sum(share), sql.count(value), sql.count(sql.lit(1))
        ).collect()
        return Mean(total / mass if count else math.nan, count, rows - count)
