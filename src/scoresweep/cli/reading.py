"""Many files as one lazy table, whatever the order and the types of their columns."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

import polars as pl

from scoresweep.backends.progress import Progress
from scoresweep.cli.delimited import Dialect
from scoresweep.cli.exits import polars_errors
from scoresweep.cli.files import File
from scoresweep.cli.formats import FILLED, Scan, scan_file
from scoresweep.cli.values import EXACT_INTEGERS, Interpreter, Reading, Role
from scoresweep.errors import InputError

Result = TypeVar("Result")
_TEXT = pl.String, pl.Categorical, pl.Enum
_AS_TEXT = {Role.LABEL: Role.TEXT_LABEL, Role.KEY: Role.TEXT_KEY}


def over_files(
    work: Callable[[pl.LazyFrame], Result],
    files: list[File],
    roles: dict[str, Role],
    dialect: Dialect,
) -> Result:
    """Trust the first rows, so that a clean file is read once. Any doubt fails that attempt."""
    faults: tuple[type[BaseException], ...] = InputError, OSError, *polars_errors()
    try:
        rows = scan_files(files, roles, dialect, thorough=False)
    except faults:
        return work(scan_files(files, roles, dialect, thorough=True))
    try:
        return work(rows)
    except faults:
        checked = scan_files(files, roles, dialect, thorough=True)
        if checked.explain(optimized=False) == rows.explain(optimized=False):
            raise
    return work(checked)


def scan_files(
    files: list[File], roles: dict[str, Role], dialect: Dialect, thorough: bool
) -> pl.LazyFrame:
    """The columns that `roles` names, each in one type that holds every file's values."""
    scans, readings = [], []
    with closing(Progress()) as progress:
        for number, file in enumerate(files, 1):
            progress.show(f"checking file {number:,} of {len(files):,}")
            scans.append(scan_file(file, list(roles), dialect, thorough))
            readings.append(Interpreter(scans[-1], roles, dialect, thorough).readings())
    columns = dict(zip(roles, zip(*readings, strict=True), strict=True))
    if (shared := _with_shared_text(roles, columns)) != roles:
        return scan_files(files, shared, dialect, thorough)
    values = [_in_one_type(scans, columns[name], name, role) for name, role in roles.items()]
    parts = zip(map(_filled_rows, scans, readings), zip(*values, strict=True), strict=True)
    rows: pl.LazyFrame = pl.concat(part.select(own) for part, own in parts)
    labels = [at for at, role in enumerate(roles.values()) if role is Role.TEXT_LABEL]
    if thorough and len(labels) > 1:
        _check_one_spelling(rows.select(pl.nth(at).alias(str(at)) for at in labels))
    return rows


def _filled_rows(scan: Scan, readings: list[Reading]) -> pl.LazyFrame:
    plain = {
        at: reading.dtype
        for at, reading in enumerate(readings)
        if reading.values.meta.eq(pl.col(str(at)).cast(reading.dtype, strict=False))
    }
    return (scan.parsing(plain) if scan.parsing else scan.rows).filter(FILLED)


def _with_shared_text(roles: dict[str, Role], columns: dict[str, Any]) -> dict[str, Role]:
    """What is text in one file is text in all. True and predicted classes are also read alike."""
    texts = {name for name, found in columns.items() if any(r.dtype in _TEXT for r in found)}
    if any(roles[name] is Role.LABEL for name in texts):
        texts |= {name for name in roles if roles[name] is Role.LABEL}
    return roles | {name: _AS_TEXT[roles[name]] for name in texts if roles[name] in _AS_TEXT}


def _check_one_spelling(labels: pl.LazyFrame) -> None:
    """One word among the classes makes them all text, and 1 would then never equal 1.0."""
    text = pl.col("text").str.to_lowercase().replace({"true": "1", "false": "0"})
    cells = labels.cast(pl.String).unpivot(variable_name="column", value_name="text").unique()
    lone = cells.unique("text", keep="none").with_columns(number=text.cast(float, strict=False))
    twins = lone.drop_nulls().group_by("number").agg("text", pl.col("column").n_unique())
    for spellings in twins.filter(pl.col("column") > 1).collect(engine="streaming")["text"]:
        raise InputError(
            f"The classes are text, as not all are numbers, so {spellings.min()!r} is not "
            f"{spellings.max()!r}. Spell true and predicted classes alike."
        )


def _in_one_type(
    scans: list[Scan], readings: tuple[Reading, ...], name: str, role: Role
) -> list[pl.Expr]:
    examples = {r.dtype: scan.file.name for scan, r in zip(scans, readings, strict=True)}
    examples.pop(pl.Null, None)
    dtype = _common_type(list(examples), role)
    if dtype is None:
        found = " and ".join(f"{kind} in {file}" for kind, file in examples.items())
        raise InputError(f"The column {name!r} is {found}. Save it in one type.")
    for scan, reading in zip(scans, readings, strict=True):
        if dtype.is_float() and reading.dtype in (pl.Int64, pl.UInt64, pl.Int128):
            size = scan.rows.select(reading.values.cast(pl.Float64).abs().max())
            if (size.collect(engine="streaming").item() or 0) >= EXACT_INTEGERS:
                raise InputError(
                    f"The column {name!r} has integers in {scan.file.name} that are too large to "
                    "be exact beside the floats of another file. Save it in one type."
                )
    return [reading.checked().cast(dtype).alias(name) for reading in readings]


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
