"""Writing a result as a table to read, JSON, CSV or Parquet."""

from __future__ import annotations

import json
import os
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from scoresweep.atomic import replacing
from scoresweep.errors import InputError
from scoresweep.printing import printable

_FORMS = {".json": "json", ".csv": "csv", ".parquet": "parquet"}
_NOT_WRITTEN = ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xls", ".arrow", ".ipc", ".feather", ".gz"
_SLICE_ROWS = 100_000
# JSON has no infinity, and a spreadsheet takes -inf for a formula. Parsers read these as infinite.
_INFINITIES = {"inf": "1e999", "-inf": "-1e999"}


class Destination(NamedTuple):
    path: str | None  # None is standard output
    form: str

    @staticmethod
    def of(path: str | None, form: str | None = None) -> Destination:
        if path is None or path in ("-", "/dev/stdout"):
            if form == "parquet" and sys.stdout.isatty():
                raise InputError("Parquet is not for a terminal. Pass -o FILE.")
            return Destination(None, form or "table")
        if not path or not Path(path).absolute().parent.is_dir():
            raise InputError(f"Cannot write {path!r}: there is no such folder. Create it first.")
        suffix = Path(path).suffix.lower()
        if form is None and suffix in _NOT_WRITTEN:
            raise InputError(f"Cannot write a {suffix} file. End the name in .csv or .parquet.")
        return Destination(path, form or _FORMS.get(suffix, "table"))

    def check_is_not(self, source: os.stat_result) -> None:
        path = self.path
        if path is not None and os.path.isfile(path) and os.path.samestat(os.stat(path), source):
            raise InputError(f"The output {path} is also an input. Write to another place.")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        if self.path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            with replacing(self.path) as file:
                yield file

    def write_table(self, table: pl.DataFrame, in_full: Sequence[str] = ()) -> None:
        """`in_full` names the columns, beside the threshold, that must never be rounded."""
        with self.open() as file:
            if self.form == "parquet":
                table.write_parquet(file)
                return
            if self.form == "table":
                pieces = _aligned(table, {"threshold", *in_full})
            else:
                pieces = _json(table) if self.form == "json" else _csv(table)
            for piece in pieces:
                file.write(piece.encode())


def _float_text(floats: pl.Series) -> pl.Series:
    return floats.cast(pl.Float64).cast(pl.String).replace(_INFINITIES)


def _json(table: pl.DataFrame) -> Iterator[str]:
    opening = "[\n"
    for rows in table.iter_slices(_SLICE_ROWS):
        members = [f"{json.dumps(c.name, ensure_ascii=False)}: " + _json_values(c) for c in rows]
        fields = pl.DataFrame({str(at): member for at, member in enumerate(members)})
        objects = pl.format(
            "  {}{}{}", pl.lit("{"), pl.concat_str(pl.all(), separator=", "), pl.lit("}")
        )
        yield opening + fields.select(objects.str.join(",\n")).item()
        opening = ",\n"
    yield "\n]\n" if table.height else "[]\n"


def _json_values(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return _float_text(column.cast(pl.Float64).fill_nan(None)).fill_null("null")
    encoded = column.to_frame("v").to_struct().struct.json_encode()
    return encoded.str.strip_prefix('{"v":').str.strip_suffix("}")


def _csv(table: pl.DataFrame) -> Iterator[str]:
    names = _inert(pl.Series(table.columns))
    yield names.to_frame().transpose().write_csv(include_header=False)
    for rows in table.iter_slices(_SLICE_ROWS):
        yield pl.DataFrame([_csv_values(column) for column in rows]).write_csv(include_header=False)


def _csv_values(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return _float_text(column) if column.is_infinite().any() else column
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _inert(column.cast(pl.String))
    return column


def _inert(text: pl.Series) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run, also where it may split a value."""
    safe = text.str.replace_all(r"""(^|[;\t\r\n])([\s"]*[=+\-@])""", "${1}'${2}")
    return text.zip_with(text.str.contains(r"^-[0-9]+(\.[0-9]+)?$").fill_null(True), safe)


def _aligned(table: pl.DataFrame, in_full: set[str]) -> Iterator[str]:
    """One row reads best downwards, where there is room for more digits."""
    digits = 10 if table.height == 1 else 6
    columns = [
        [printable(c.name), *(_cell(value, None if c.name in in_full else digits) for value in c)]
        for c in table
    ]
    to_right = [dtype.is_numeric() for dtype in table.dtypes]
    if table.height == 1:
        columns, to_right = [list(cells) for cells in zip(*columns, strict=True)], [False, False]
    for cells, right in zip(columns, to_right, strict=True):
        width = max(map(_width, cells))
        for at, cell in enumerate(cells):
            padding = " " * (width - _width(cell))
            cells[at] = padding + cell if right else cell + padding
    for line in zip(*columns, strict=True):
        yield "  ".join(line).rstrip() + "\n"


def _cell(value: Any, digits: int | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, float) and digits is not None:
        return f"{value:.1f}" if 1e5 <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return printable(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
