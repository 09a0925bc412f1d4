"""Finding the columns that a plan names in a Spark DataFrame."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.ml.functions import vector_to_array
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import UserDefinedType

from scoresweep.backends.sources import check_columns
from scoresweep.backends.spark.session import is_on
from scoresweep.errors import InputError

WRONG_VECTOR = (
    "A vector of scores must hold two values, the second for the positive class. For more classes, "
    "pass labels."
)


class NamedColumn(str):
    """A column's name, which is all that a plan needs, carrying the Spark column itself."""

    column: Column

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def as_named_columns(data: DataFrame, value: object, whole_vectors: bool = False) -> Any:
    """A name or a Spark column, or a list or dict of them, with each made a `NamedColumn`."""
    if value is None or isinstance(value, NamedColumn):
        return value
    if isinstance(value, list | tuple):
        return [as_named_columns(data, item, whole_vectors) for item in value]
    if isinstance(value, Mapping):
        return {key: as_named_columns(data, item) for key, item in value.items()}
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
    source = NamedColumn(found.name)
    source.column = column
    if isinstance(found.dataType, UserDefinedType) and "Vector" in type(found.dataType).__name__:
        values = sql.when(column.isNotNull(), vector_to_array(column))
        source.column = values if whole_vectors else _second_of_two(values)
    return source


def _second_of_two(values: Column) -> Column:
    wrong = values.isNotNull() & (sql.size(values) != 2)
    return sql.when(wrong, sql.raise_error(sql.lit(WRONG_VECTOR))).otherwise(values[1])


def check_keys(data: DataFrame, by: list[NamedColumn]) -> None:
    if len({_folded(data, key) for key in by}) < len(by):
        raise InputError("Two group keys have the same name. Rename one with .alias().")
    for key in by:
        kind = data.select(key.column).schema[0].dataType.simpleString()
        if re.search(r"(^|[<:,])(map<|variant(?!:)|string collate)", kind):
            raise InputError(
                f"Cannot group by {key!r}, of type {kind}. Cast it to a plain type; for a key "
                "that ignores case, pass its lower case as a plain string."
            )


def check_new_names(data: DataFrame, new: list[str], kept: Sequence[str], role: str) -> None:
    taken = {_folded(data, name): name for name in new}
    for name in kept:
        if clash := taken.get(_folded(data, name)):
            raise InputError(
                f"The {role} {name!r} has the name of a column of the result, {clash!r}"
                f"{', since Spark ignores case' * (name != clash)}. Rename it."
            )


def _folded(data: DataFrame, name: str) -> str:
    return str(name) if is_on(data.sparkSession, "spark.sql.caseSensitive") else name.lower()
