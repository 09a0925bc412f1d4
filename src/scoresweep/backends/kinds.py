"""Telling the kinds of table apart, without importing their libraries."""

from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["polars", "pandas", "arrow", "dataset", "duckdb", "spark", "foreign"]

# By the package and the name of a class, or of any of its bases.
_KINDS: dict[tuple[str, str], Kind] = {
    ("polars", "DataFrame"): "polars",
    ("polars", "LazyFrame"): "polars",
    ("pandas", "DataFrame"): "pandas",
    ("pyarrow", "Dataset"): "dataset",
    ("duckdb", "DuckDBPyRelation"): "duckdb",
    ("pyspark", "DataFrame"): "spark",
}


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0].lstrip("_")


def kind_of(value: Any) -> Kind | None:
    """None for what is no table; "foreign" for a frame that no back end reads, such as Dask's."""
    own = type(value)
    if own.__module__.startswith("pyspark.pandas"):
        return "foreign" if own.__name__ == "DataFrame" else None
    for base in own.__mro__:
        if kind := _KINDS.get((package_of(base), base.__name__)):
            return kind
    if hasattr(own, "__arrow_c_stream__") and hasattr(value, "schema"):
        return "arrow"
    return "foreign" if own.__name__ == "DataFrame" else None


def reads_once(value: Any) -> bool:
    """Whether it is a stream that its first reading uses up."""
    return kind_of(value) == "arrow" and not hasattr(value, "num_rows")


def is_table(value: Any) -> bool:
    """Whether this is a frame of any kind or a stream of rows, and so not one column."""
    return kind_of(value) is not None
