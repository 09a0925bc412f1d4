"""Columns with several scores in each row: arrays, lists and the vectors of Spark ML."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from scoresweep.aliases import pl
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads

# A vector as Spark saves it. Type 1 is dense, and has values alone; type 0 is sparse.
_SPARK_FIELDS = ["type", "size", "indices", "values"]


def is_spark_vector(dtype: Any) -> bool:
    return isinstance(dtype, pl.Struct) and [field.name for field in dtype.fields] == _SPARK_FIELDS


def holds_vectors(dtype: Any) -> bool:
    return isinstance(dtype, pl.Array | pl.List) or is_spark_vector(dtype)


def is_vector_object(value: object) -> bool:
    """Whether it is a Spark vector as `toPandas` and `collect` give them, or the type of one."""
    return hasattr(value, "toArray")


def spark_vectors(values: Iterable[Any]) -> pl.Series:
    """Vector objects in their saved form."""
    lists = [value.toArray().tolist() if is_vector_object(value) else None for value in values]
    dense = pl.DataFrame({"values": lists}, {"values": pl.List(pl.Float64)})
    return dense.select(type=1, size=None, indices=None, values="values").to_struct()


def vector_sizes(vectors: pl.Series) -> pl.Series:
    """The lengths that occur, the first row's first."""
    require_polars_threads()
    if isinstance(vectors.dtype, pl.Array):
        return pl.Series([vectors.dtype.size])
    if isinstance(vectors.dtype, pl.List):
        sizes = vectors.list.len()
    else:
        sizes = vectors.struct["size"].cast(pl.Int64).fill_null(vectors.struct["values"].list.len())
    return sizes.drop_nulls().unique(maintain_order=True)


def vector_item(vectors: pl.Series, at: int) -> pl.Series:
    if isinstance(vectors.dtype, pl.Array):
        return vectors.arr.get(at)
    if isinstance(vectors.dtype, pl.List):
        return vectors.list.get(at)
    parts, values = vectors.struct.unnest(), pl.col("values")
    item = values.list.get(at, null_on_oob=True)
    if (parts["type"] == 0).any():
        held = values.list.get(
            pl.col("indices").list.eval(pl.element() < at).list.sum(), null_on_oob=True
        )
        sparse = pl.when(pl.col("indices").list.contains(at)).then(held).otherwise(0.0)
        item = pl.when(pl.col("type") == 0).then(sparse).otherwise(item)
    return parts.select(item.alias(vectors.name)).to_series()


def one_score(scores: pl.Series) -> pl.Series:
    """The only value of each list, or the second of a Spark vector's two. Others are unchanged."""
    if not holds_vectors(scores.dtype):
        return scores
    size = 2 if is_spark_vector(scores.dtype) else 1
    name = f"The column {scores.name!r}" if scores.name else "A column"
    if wrong := [found for found in vector_sizes(scores) if found != size]:
        raise InputError(
            f"{name} has a row of {wrong[0]} values. Pass one value for each "
            "row, such as the positive class's, or pass labels if there is a score for each class."
        )
    return vector_item(scores, size - 1)
