"""Many files as one lazy table, whatever the order and the types of their columns."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

import polars as pl

from scoresweep.backends.progress import Progress
from scoresweep.cli.chunks import within_limit
from scoresweep.cli.delimited import TextFormat
from scoresweep.cli.exits import polars_errors
from scoresweep.cli.files import File
from scoresweep.cli.formats import FILLED, Scan, scan_file
from scoresweep.cli.types import TEXT, in_one_type
from scoresweep.cli.values import Interpreter, Reading, Role
from scoresweep.errors import InputError

Returned = TypeVar("Returned")
_AS_TEXT = {Role.LABEL: Role.TEXT_LABEL, Role.KEY: Role.TEXT_KEY}


def over_files(
    work: Callable[[pl.LazyFrame], Returned],
    files: list[File],
    roles: dict[str, Role],
    dialect: TextFormat,
) -> Returned:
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
    files: list[File], roles: dict[str, Role], dialect: TextFormat, thorough: bool
) -> pl.LazyFrame:
    """The columns that `roles` names, each in one type that holds every file's values."""
    scans, readings = [], []
    with closing(Progress()) as progress, within_limit(len(roles)):
        for number, file in enumerate(files, 1):
            progress.show(f"checking file {number:,} of {len(files):,}")
            scans.append(scan_file(file, list(roles), dialect, thorough))
            readings.append(Interpreter(scans[-1], roles, dialect, thorough).readings())
    columns = dict(zip(roles, zip(*readings, strict=True), strict=True))
    if (shared := _with_shared_text(roles, columns)) != roles:
        return scan_files(files, shared, dialect, thorough)
    values = [in_one_type(scans, columns[name], name, role) for name, role in roles.items()]
    parts = zip(map(_filled_rows, scans, readings), zip(*values, strict=True), strict=True)
    rows: pl.LazyFrame = pl.concat(part.select(own) for part, own in parts)
    kinds = zip(roles.values(), rows.collect_schema().dtypes(), strict=True)
    labels = [
        at for at, (role, kind) in enumerate(kinds) if role is Role.TEXT_LABEL and kind in TEXT
    ]
    if thorough and len(labels) > 1:
        _check_comparable(rows.select(pl.nth(at).alias(str(at)) for at in labels), roles)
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
    texts = {name for name, found in columns.items() if any(r.dtype in TEXT for r in found)}
    if any(roles[name] is Role.LABEL for name in texts):
        texts |= {name for name in roles if roles[name] is Role.LABEL}
    return roles | {name: _AS_TEXT[roles[name]] for name in texts if roles[name] in _AS_TEXT}


def _check_comparable(labels: pl.LazyFrame, roles: dict[str, Role]) -> None:
    """One word among the classes makes them all text, and 1 would then never equal 1.0 or A."""
    text = pl.col("text").str.to_lowercase().replace({"true": "1", "false": "0"})
    cells = labels.cast(pl.String).unpivot(variable_name="column", value_name="text").unique()
    cells = cells.drop_nulls().with_columns(number=text.cast(float, strict=False))
    classes, is_number = cells.collect(engine="streaming"), pl.col("number").is_not_null()
    words, numbers = (
        classes.filter(kind.all().over("column")).sort("text") for kind in (~is_number, is_number)
    )
    if words.height and numbers.height:
        names, found = list(roles), (words.row(0), numbers.row(0))
        examples = " but ".join(f"{names[int(at)]!r} has {value!r}" for at, value, _ in found)
        raise InputError(f"Labels must be of one type: {examples}. Write the classes alike.")
    lone = classes.unique("text", keep="none").drop_nulls()
    twins = lone.group_by("number").agg("text", pl.col("column").n_unique())
    for spellings in twins.filter(pl.col("column") > 1)["text"]:
        raise InputError(
            f"The classes are text, as not all are numbers, so {spellings.min()!r} is not "
            f"{spellings.max()!r}. Spell true and predicted classes alike."
        )
