"""Many files as one lazy table, whatever the order and the types of their columns."""

from contextlib import closing
from typing import Any

import polars as pl

from scoresweep.backends.progress import Progress
from scoresweep.cli.files import File
from scoresweep.cli.formats import Scan, scan_file
from scoresweep.cli.values import EXACT_INTEGERS, Meaning, Role, interpret
from scoresweep.errors import InputError

_TEXT = pl.String, pl.Categorical, pl.Enum


def scan_files(files: list[File], roles: dict[str, Role], decimal: str | None) -> pl.LazyFrame:
    """The columns that `roles` names, each in one type that holds every file's values."""
    names, scans, meanings = list(roles), [], []
    with closing(Progress()) as progress:
        for number, file in enumerate(files, 1):
            progress.show(f"checking file {number:,} of {len(files):,}")
            scans.append(scan_file(file, names))
            meanings.append(interpret(scans[-1], names, list(roles.values()), decimal))
    _share_text_labels(scans, meanings, list(roles.values()))
    columns = [
        _in_one_type(scans, [found[at] for found in meanings], at, name, roles[name])
        for at, name in enumerate(names)
    ]
    return pl.concat(
        scan.rows.select(value.alias(name) for value, name in zip(values, names, strict=True))
        for scan, values in zip(scans, zip(*columns, strict=True), strict=True)
    )


def _share_text_labels(scans: list[Scan], meanings: list[list[Meaning]], roles: list[Role]) -> None:
    """True and predicted classes are read alike, though one column has only 1, 2 or None."""
    places = [at for at, role in enumerate(roles) if role is Role.LABEL]
    if len(places) > 1 and any(m[at].dtype == pl.String for m in meanings for at in places):
        for scan, found in zip(scans, meanings, strict=True):
            for at in places if scan.is_text else ():
                if found[at].dtype != pl.String:
                    found[at] = Meaning(pl.col(str(at)), pl.String)


def _in_one_type(
    scans: list[Scan], meanings: list[Meaning], at: int, name: str, role: Role
) -> list[pl.Expr]:
    examples = {m.dtype: scan.file.name for scan, m in zip(scans, meanings, strict=True)}
    examples.pop(pl.Null, None)
    dtype = _common_type(list(examples), role)
    if dtype is None:
        found = " and ".join(f"{kind} in {file}" for kind, file in examples.items())
        raise InputError(f"The column {name!r} is {found}. Save it in one type.")
    values = []
    for scan, meaning in zip(scans, meanings, strict=True):
        value = meaning.values
        was_text = scan.rows.collect_schema()[str(at)] == pl.String
        if dtype == pl.String and meaning.dtype != pl.String and was_text:
            value = pl.col(str(at))  # as it was written
        elif meaning.dtype == pl.Null:
            value = pl.when(value.is_not_null()).then(pl.lit(None, dtype))
        elif dtype.is_float() and meaning.dtype in (pl.Int64, pl.UInt64, pl.Int128):
            size = scan.collect(scan.rows.select(value.cast(pl.Float64).abs().max())).item()
            if size is not None and size >= EXACT_INTEGERS:
                raise InputError(
                    f"The column {name!r} has integers in {scan.file.name} that are too large to "
                    "be exact beside the floats of another file. Save it in one type."
                )
        values.append(value.cast(dtype))
    return values


def _common_type(kinds: list[Any], role: Role) -> Any:
    """None where the same value could come out as two."""
    if len(kinds) <= 1:
        return kinds[0] if kinds else pl.Float64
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
    prints_one_way = all(kind.is_integer() or kind in (*_TEXT, pl.Date) for kind in kinds)
    if role is not Role.NUMBER and prints_one_way and any(kind in _TEXT for kind in kinds):
        return pl.String
    if all(kind == pl.Datetime for kind in kinds) and len({kind.time_zone for kind in kinds}) == 1:
        return max(kinds, key=lambda kind: ("ms", "us", "ns").index(kind.time_unit))
    return None
