"""Writing a result as a table to read, JSON, CSV or Parquet."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from scoresweep.atomic import replacing
from scoresweep.backends.progress import Progress
from scoresweep.backends.streams import read_chunks
from scoresweep.cli.chunks import within_limit
from scoresweep.errors import InputError
from scoresweep.policy.spelling import CELL_START, FORMULA
from scoresweep.printing import printable, text_table

_FORMS = {".json": "json", ".csv": "csv", ".parquet": "parquet"}
_NOT_WRITTEN = ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xls", ".arrow", ".ipc", ".feather", ".gz"
_SCORES = "threshold", "min_score", "max_score"
_SIGNED_NUMBER = r"^ *([+-][0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?|[+-](?i:inf|infinity)) *$"
_SLICE_ROWS = 100_000
# A spreadsheet takes -inf for a formula. Parsers read these as infinite.
_INFINITIES = {"inf": "1e999", "-inf": "-1e999"}


class Destination(NamedTuple):
    path: str | None  # None is standard output
    form: str

    @staticmethod
    def of(path: str | None, form: str | None = None, default: str = "table") -> Destination:
        if path is None or path in ("-", "/dev/stdout"):
            if form == "parquet" and sys.stdout.isatty():
                raise InputError("Parquet is not for a terminal. Pass -o FILE.")
            return Destination(None, form or default)
        if not path or not Path(path).absolute().parent.is_dir():
            raise InputError(f"Cannot write {path!r}: there is no such folder. Create it first.")
        suffix = Path(path).suffix.lower()
        if form is None and suffix in _NOT_WRITTEN:
            raise InputError(f"Cannot write a {suffix} file. End the name in .csv or .parquet.")
        return Destination(path, form or _FORMS.get(suffix, default))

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

    @property
    def is_replaced(self) -> bool:
        return self.path is not None and (
            os.path.isfile(self.path) or not os.path.exists(self.path)
        )

    def write_table(self, table: pl.DataFrame, in_full: Sequence[str] = ()) -> None:
        """`in_full` names the columns, beside those of scores, that must never be rounded."""
        with self.open() as file:
            if self.form == "parquet":
                table.write_parquet(file)
            elif self.form == "table":
                file.write(f"{_aligned(table, {*_SCORES, *in_full})}\n".encode())
            else:
                table = _without_infinities(table) if self.form == "json" else table
                self._write_text(file, table.columns, table.iter_slices(_SLICE_ROWS))

    def write_rows(self, rows: pl.LazyFrame) -> None:
        columns = len(rows.collect_schema())
        with self.open() as file, closing(Progress()) as progress, within_limit(columns):
            if self.form == "parquet":
                rows.sink_parquet(file, engine="streaming")
                return
            with closing(read_chunks(rows, progress)) as chunks:
                self._write_text(file, rows.collect_schema().names(), chunks)

    def _write_text(self, file: BinaryIO, names: list[str], chunks: Iterable[pl.DataFrame]) -> None:
        pieces = _json(chunks) if self.form == "json" else _csv(names, chunks)
        if file.isatty():
            pieces = ("\n".join(map(printable, piece.split("\n"))) for piece in pieces)
        file.writelines(piece.encode() for piece in pieces)


def _json(chunks: Iterable[pl.DataFrame]) -> Iterator[str]:
    before = "["
    for rows in filter(len, chunks):
        lines = _without_infinities(rows).cast({pl.Float32: pl.Float64}).write_ndjson()
        yield f"{before}\n  " + lines.rstrip("\n").replace("\n", ",\n  ")
        before = ","
    yield "[]\n" if before == "[" else "\n]\n"


def _without_infinities(table: pl.DataFrame) -> pl.DataFrame:
    """JSON has none, so a column that holds one is written as text."""
    return table.with_columns(_in_full(column) for column in table if _has_infinity(column))


def _has_infinity(column: pl.Series) -> bool:
    return column.dtype.is_float() and column.is_infinite().any()


def _in_full(floats: pl.Series) -> pl.Series:
    return floats.cast(pl.Float64).cast(pl.String)


def _csv(names: list[str], chunks: Iterable[pl.DataFrame]) -> Iterator[str]:
    yield _inert(pl.Series(names)).to_frame().transpose().write_csv(include_header=False)
    for rows in chunks:
        yield pl.DataFrame([_csv_values(column) for column in rows]).write_csv(include_header=False)


def _csv_values(column: pl.Series) -> pl.Series:
    if _has_infinity(column):
        return _in_full(column).replace(_INFINITIES)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _inert(column.cast(pl.String))
    return column


def _inert(text: pl.Series) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run, also where it may split a value."""
    at = text.str.contains(f"{CELL_START}{FORMULA}").arg_true()
    at = at.filter(~text[at].str.contains(_SIGNED_NUMBER))
    if at.is_empty():
        return text
    return text.clone().scatter(at, text[at].str.replace_all(f"{CELL_START}{FORMULA}", "${1}'${2}"))


def _aligned(table: pl.DataFrame, in_full: set[str]) -> str:
    """One row reads best downwards, where there is room for more digits."""
    digits = 10 if table.height == 1 else 6
    columns = [
        [c.name, *(_cell(value, None if c.name in in_full else digits) for value in c)]
        for c in table
    ]
    if table.height == 1:
        return text_table(columns, to_left=(0, 1))
    texts = [at for at, dtype in enumerate(table.dtypes) if not dtype.is_numeric()]
    return text_table(list(zip(*columns, strict=True)), texts)


def _cell(value: Any, digits: int | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, float) and digits is not None:
        return f"{value:.1f}" if 1e5 <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return str(value)
