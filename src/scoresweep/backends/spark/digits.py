"""Making scores repeat in the JVM, where only their first digits will be kept."""

from __future__ import annotations

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

_ROUNDING = {"float": 2.0**-22, "double": 2.0**-48}  # above the relative error of the steps below


def coarsened(rows: DataFrame, score: str, digits: int) -> DataFrame:
    """Each score as the middle of all that have its digits, unless it is too near their ends.

    So the cut itself, which must be exact, is still made in one place.
    """
    kind, value = rows.schema[score].dataType.simpleString(), sql.col(score)
    margin = 10**digits * _ROUNDING.get(kind, 1.0)
    if margin > 0.1:
        return rows
    # Spark's floor gives an integer, and so raises on an infinity.
    scale = sql.pow(10.0, digits - 1 - sql.rint(sql.log10(sql.abs(value)) - 0.5))
    whole = sql.rint(value * scale - 0.5)
    ordinary = sql.abs(value).between(1e-37, 1e38)
    inside = ordinary & (value * scale - whole).between(margin, 1 - margin)
    middle = sql.try_divide(whole + 0.5, scale).cast(kind)
    return rows.withColumn(score, sql.when(inside, middle).otherwise(value))
