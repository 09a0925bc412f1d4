"""Finding the columns that a plan names in a Spark DataFrame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.ml.functions import vector_to_array
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import UserDefinedType

from scoresweep.backends.sources import check_columns
from scoresweep.errors import InputError

WRONG_VECTOR = (
    "A vector of scores must hold two values, the second for the positive class. For more classes, "
    "pass labels."
)


class Source(str):
    """A column's name, which is all that a plan needs, carrying the Spark column itself."""

    column: Column

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def as_sources(data: DataFrame, value: Any, whole_vectors: bool = False) -> Any:
    """A name or a Spark column, or a list or dict of them, with each made a `Source`."""
    if value is None or isinstance(value, Source):
        return value
    if isinstance(value, list | tuple):
        return [as_sources(data, item, whole_vectors) for item in value]
    if isinstance(value, Mapping):
        return {key: as_sources(data, item) for key, item in value.items()}
    if not isinstance(value, str | Column):
        raise InputError(f"Columns must be names or Spark columns, not {type(value).__name__}.")
    column = value
    if isinstance(column, str):
        # Quoted if it is a column's own name; otherwise it may be a path into a struct.
        column = sql.col(f"`{column.replace('`', '``')}`" if column in data.columns else column)
    try:
        [found] = data.select(column).schema
    except (AnalysisException, ValueError) as error:
        check_columns([value] if isinstance(value, str) else [], data.columns)
        raise InputError(f"{value} must give exactly one column of the data. {error}") from error
    source = Source(found.name)
    source.column = column
    if isinstance(found.dataType, UserDefinedType) and "Vector" in type(found.dataType).__name__:
        values = sql.when(column.isNotNull(), vector_to_array(column))
        source.column = values if whole_vectors else _second_of_two(values)
    return source


def _second_of_two(values: Column) -> Column:
    wrong = values.isNotNull() & (sql.size(values) != 2)
    return sql.when(wrong, sql.raise_error(sql.lit(WRONG_VECTOR))).otherwise(values[1])


def rank_of(keys: list[Column]) -> Column:
    """A hash that routes a group. Spark's skips nulls, so (null, 1) would meet (1, null)."""
    return sql.xxhash64(*(part for key in keys for part in (key, key.isNull())))
