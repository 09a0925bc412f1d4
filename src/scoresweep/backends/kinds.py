"""Telling the kinds of table apart, without importing their libraries."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal[
    "polars", "pandas", "dict", "arrow", "dataset", "duckdb", "spark", "foreign"
]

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


def native(value: Any) -> Any:
    """The table within a narwhals frame. Any other value is returned as it is."""
    is_wrapped = package_of(type(value)) == "narwhals" and hasattr(value, "collect_schema")
    return value.to_native() if is_wrapped else value


def kind_of(value: object) -> Kind | None:
    """None for what is no table; "foreign" for a frame that no back end reads, such as Dask's."""
    own = type(value := native(value))
    if own.__module__.startswith("pyspark.pandas"):
        return "foreign" if own.__name__ == "DataFrame" else None
    for base in own.__mro__:
        if kind := _KINDS.get((package_of(base), base.__name__)):
            return kind
    if isinstance(value, Mapping):
        return "dict" if any(map(_is_column, value.values())) else None
    if hasattr(own, "__arrow_c_stream__") and hasattr(value, "schema"):
        return "arrow"
    return "foreign" if own.__name__ == "DataFrame" else None


def _is_column(value: object) -> bool:
    """A dict of anything else, such as a threshold for each band, is no table."""
    is_array = hasattr(value, "__array__") and getattr(value, "ndim", 1) > 0
    return isinstance(value, list | tuple | range) or (is_array and not is_table(value))


def reads_once(value: object) -> bool:
    """Whether it is a stream that its first reading uses up."""
    return kind_of(value) == "arrow" and not hasattr(native(value), "num_rows")


def is_table(value: object) -> bool:
    """Whether this is a frame of any kind or a stream of rows, and so not one column."""
    return kind_of(value) is not None
