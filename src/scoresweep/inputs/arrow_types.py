"""Arrow columns as Polars can take them. It panics on some types, and never checks text."""

from __future__ import annotations

import sys
from typing import Any

from scoresweep.aliases import pl
from scoresweep.errors import InputError
from scoresweep.inputs.arrow_views import is_ascii, with_views


def frame_from_arrow(table: Any) -> pl.DataFrame:
    """From a pyarrow table or batch."""
    for at, (name, column) in enumerate(zip(table.schema.names, table.columns, strict=True)):
        if (checked := readable(column, f"column {name!r}")) is not column:
            table = table.set_column(at, name, checked)
    return pl.DataFrame(table)


def readable(column: Any, name: str) -> Any:
    """A pyarrow column in a type that Polars has. Other columns are returned as they are."""
    pa = sys.modules.get("pyarrow")
    if pa is None or not isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    kind = column.type
    if pa.types.is_decimal256(kind) and kind.precision <= 38:
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    if pa.types.is_decimal256(kind) or not _has_polars_type(pa.nulls(0, kind)):
        raise InputError(
            f"The {name} has the type {kind}, which Polars cannot hold. Cast it to a plain type "
            "such as float64 or text, or leave it out."
        )
    chunks = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    views = with_views(chunks)  # which checks the offsets
    if not pa.types.is_primitive(kind) and (views is chunks or not is_ascii(chunks)):
        try:
            column.validate(full=True)
        except pa.ArrowInvalid as error:
            if "UTF8" not in str(error):
                raise InputError(f"The {name} is damaged: {error}.") from None
            raise InputError(
                f"The {name} holds text that is not UTF-8. Read its file with the right encoding, "
                "or cast it to binary."
            ) from None
    if views is chunks:
        return column
    return views if column is chunks else views.chunk(0)


def _has_polars_type(empty: Any) -> bool:
    try:
        pl.Series(empty)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    return True
