"""Matching a policy's keys to those of rows that may have come through another format."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from scoresweep.aliases import pl
from scoresweep.errors import InputError

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
# What a spreadsheet would run, also where it may split a value.
CELL_START, FORMULA = r"(^|[;\t\r\n])", r"""([\s"']*[=+\-@])"""
_CLOCK = "%Y-%m-%dT%H:%M:%S%.f"


class Comparable(NamedTuple):
    key: pl.Series  # null also where no value of the data's type can equal it
    of_data: Callable[[pl.Expr], pl.Expr] | None = None  # what the data's key needs first


def is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)


def comparable(key: pl.Series, dtype: pl.DataType) -> Comparable:
    """A policy's key in a type that compares with the data's, or an error if that is a guess."""
    own = key.dtype
    with suppress(pl.exceptions.PolarsError):
        if own == dtype or key.null_count() == len(key) or (own == pl.String and is_text(dtype)):
            return Comparable(key.cast(dtype, strict=False))
        if dtype == pl.Null:
            return Comparable(pl.Series(key.name, [None] * len(key)))
        if own == pl.String:
            found = pl.select(parsed(pl.lit(key), dtype)).to_series().alias(key.name)
            if found.null_count() == key.null_count():
                return Comparable(found)
        elif is_text(dtype) and own in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
            return Comparable(
                key.cast(pl.String),
                lambda text: pl.coalesce(parsed(text, own).cast(pl.String), text.cast(pl.String)),
            )
        elif own == pl.Float32 and dtype == pl.Float64:  # widened, or read from its shortest text
            return Comparable(key, lambda wide: wide.cast(own))
        elif _kind(own) == _kind(dtype):
            found = key.cast(dtype, strict=False)
            is_same = (dtype.is_float() and own.is_float()) or found.cast(own, strict=False) == key
            return Comparable(pl.select(pl.when(is_same).then(found)).to_series().alias(key.name))
    raise mismatch(key, dtype)


def mismatch(key: pl.Series, dtype: pl.DataType) -> InputError:
    return InputError(
        f"The key {key.name!r} is {key.dtype} in the thresholds and {dtype} in the data. Give them "
        "one type; pl.read_csv(..., schema_overrides=...) keeps text such as 007 as it is."
    )


def _kind(dtype: pl.DataType) -> object:
    """Types of one kind are compared by value. A time with no zone is no instant."""
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "instant" if getattr(dtype, "time_zone", None) else "day and time"
    return dtype.base_type()


def parsed(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Text as Polars, pandas, Spark or a database writes this type; null where it is not."""
    text = text.cast(pl.String).str.strip_chars()
    if dtype == pl.Boolean:
        return text.str.to_lowercase().replace_strict(_TRUTHS, default=None)
    if dtype.is_integer():
        return text.str.replace(r"\.0*$", "").cast(dtype, strict=False)
    if dtype == pl.Time:
        return text.str.to_time("%H:%M:%S%.f", strict=False)
    if dtype not in (pl.Date, pl.Datetime):
        return text.cast(dtype, strict=False)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d)$", "${1}T00:00:00").str.replace(" ", "T")
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        times = text.str.to_datetime(f"{_CLOCK}%#z", time_unit=dtype.time_unit, strict=False)
        return times.dt.convert_time_zone(dtype.time_zone)
    times = text.str.to_datetime(_CLOCK, time_unit=getattr(dtype, "time_unit", "us"), strict=False)
    return pl.when(times.cast(dtype) == times).then(times.cast(dtype))


def plain_spelling(key: pl.Series) -> pl.Series:
    """One text for all the ways in which files write a key. But 007 is not 7, nor 1.10 1.1."""
    text = without_apostrophes(pl.lit(key).cast(pl.String)).str.strip_chars().str.normalize("NFC")
    is_number = text.str.contains(r"^-?(0|[1-9]\d*)(\.\d*[1-9]|(\.\d+)?[eE][-+]\d+)$")
    wide = pl.when(is_number).then(text.cast(pl.Float64, strict=False))
    narrow = wide.cast(pl.Float32)  # which may have been widened on its way
    shortest = pl.when(narrow.cast(pl.Float64) == wide).then(
        narrow.cast(pl.String).cast(pl.Float64)
    )
    number = pl.coalesce(shortest, wide).cast(pl.String)
    others = [parsed(text, kind) for kind in (pl.Datetime("ns", "UTC"), pl.Datetime("ns"))]
    others.append(pl.when(text.str.len_bytes() > 1).then(parsed(text, pl.Boolean())))
    plain = pl.coalesce(number, *(other.cast(pl.String) for other in others), text)
    return pl.select(plain.str.replace(r"^(-?\d+)\.0+$", "${1}")).to_series().alias(key.name)


def without_apostrophes(text: pl.Expr) -> pl.Expr:
    """The command line's CSV has one wherever a spreadsheet would see a formula."""
    return text.str.replace_all(f"{CELL_START}'{FORMULA}", "${1}${2}")
