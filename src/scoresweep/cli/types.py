"""One type for a column that several files hold in different ones."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from scoresweep.cli.delimited import places
from scoresweep.cli.formats import FILLED, Scan
from scoresweep.cli.values import EXACT_INTEGERS, Reading, Role
from scoresweep.errors import InputError

TEXT = pl.String, pl.Categorical, pl.Enum
_LARGE_INTEGERS = pl.Int64, pl.UInt64, pl.Int128


def in_one_type(
    scans: Sequence[Scan], readings: Sequence[Reading], name: str, role: Role
) -> list[pl.Expr]:
    """Each file's values."""
    examples = {r.dtype: scan.file.name for scan, r in zip(scans, readings, strict=True)}
    examples.pop(pl.Null, None)
    if role is Role.AS_WRITTEN and len(examples) > 1 and all(k == pl.Struct for k in examples):
        return [values.alias(name) for values in _with_same_fields(scans, readings)]
    dtype = _common_type(list(examples), role)
    if dtype is None:
        found = " and ".join(f"{kind} in {file}" for kind, file in examples.items())
        raise InputError(f"The column {name!r} is {found}. Save it in one type.")
    if len(examples) > 1 and dtype.is_float():
        _check_integers_fit(scans, readings, name)
        if role is not Role.AS_WRITTEN:
            dtype = _float_type(scans, readings, name, examples)
    return [reading.checked().cast(dtype).alias(name) for reading in readings]


def _with_same_fields(scans: Sequence[Scan], readings: Sequence[Reading]) -> list[pl.Expr]:
    """Whole rows, with fields matched by name. One that a file lacks is null."""
    columns: dict[str, list[Reading]] = {}
    for at, reading in enumerate(readings):
        own, earlier = [field.name for field in reading.dtype.fields], list(columns)
        for place, field in enumerate(reading.dtype.fields):
            matches = [earlier[found] for found in places(field.name, earlier)]
            is_clear = len(matches) == 1 and places(matches[0], own) == [place]
            column = columns.setdefault(
                matches[0] if is_clear else field.name,
                [Reading(pl.Null, pl.lit(None))] * len(readings),
            )
            column[at] = Reading(field.dtype, reading.values.struct[place])
    fields = [_field(scans, column, name) for name, column in columns.items()]
    return [pl.struct(*own) for own in zip(*fields, strict=True)]


def _field(scans: Sequence[Scan], readings: Sequence[Reading], name: str) -> list[pl.Expr]:
    kinds = {reading.dtype for reading in readings}
    if pl.String in kinds and not any(kind.is_nested() or kind == pl.Binary for kind in kinds):
        return [reading.values.cast(pl.String).alias(name) for reading in readings]
    return in_one_type(scans, readings, name, Role.AS_WRITTEN)


def _common_type(kinds: list[Any], role: Role) -> Any:
    """None where the same value could come out as two."""
    if len(kinds) <= 1:
        return kinds[0] if kinds else pl.String if role is Role.KEY else pl.Float64
    whole = [kind for kind in kinds if kind.is_integer() or kind == pl.Boolean]
    if role is Role.KEY and pl.Boolean in kinds:
        return None
    if len(whole) == len(kinds):
        if pl.Int128 in kinds or (pl.UInt64 in kinds and role is Role.KEY):
            return pl.Int128
        return pl.UInt64 if pl.UInt64 in kinds else pl.Int64
    if all(kind.is_numeric() or kind == pl.Boolean for kind in kinds):
        wide = any(kind == pl.Decimal and (kind.precision or 38) > 15 for kind in kinds)
        return None if wide else pl.Float64
    prints_one_way = all(kind.is_integer() or kind in (*TEXT, pl.Date) for kind in kinds)
    if role is not Role.NUMBER and prints_one_way and any(kind in TEXT for kind in kinds):
        return pl.String
    if all(kind == pl.Datetime for kind in kinds) and len({kind.time_zone for kind in kinds}) == 1:
        return max(kinds, key=lambda kind: ("ms", "us", "ns").index(kind.time_unit))
    return None


def _check_integers_fit(scans: Sequence[Scan], readings: Sequence[Reading], name: str) -> None:
    for scan, reading in zip(scans, readings, strict=True):
        too_large = reading.values.cast(pl.Float64).abs() >= EXACT_INTEGERS
        if reading.dtype in _LARGE_INTEGERS and _has(scan, too_large):
            raise InputError(
                f"The column {name!r} has integers in {scan.file.name} that are too large to "
                "be exact beside the floats of another file. Save it in one type."
            )


def _float_type(
    scans: Sequence[Scan], readings: Sequence[Reading], name: str, examples: dict[Any, str]
) -> Any:
    """The narrowest file's type, if the others hold its values widened or as it prints them.

    The float32 0.6 is not the float64 0.6, so widening would part equal scores.
    """
    narrow = min((kind for kind in examples if kind.is_float()), key=str, default=pl.Float64)
    if narrow == pl.Float64:
        return narrow
    misfits = [
        scan
        for scan, reading in zip(scans, readings, strict=True)
        if reading.dtype != narrow and _has(scan, _is_beyond(narrow, reading.values))
    ]
    for scan, reading in zip(scans, readings, strict=True):
        if misfits and scan.is_text and reading.dtype == pl.Float64:
            raise InputError(
                f"The column {name!r} is {narrow} in {examples[narrow]}, but Float64 in "
                f"{misfits[0].file.name}, so equal values would not tie. Save it in one type."
            )
    return pl.Float64 if misfits else narrow


def _is_beyond(narrow: Any, values: pl.Expr) -> pl.Expr:
    wide, rounded = values.cast(pl.Float64), values.cast(pl.Float64).cast(narrow)
    return (wide != rounded.cast(pl.Float64)) & (wide != rounded.cast(pl.String).cast(pl.Float64))


def _has(scan: Scan, wanted: pl.Expr) -> bool:
    found = scan.rows.filter(FILLED, wanted).select(FILLED).head(1)
    return not found.collect(engine="streaming").is_empty()
