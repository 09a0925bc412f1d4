"""Opening one file: its format, its header, and the columns that are wanted from it."""

import csv
import gzip
import io
import json
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any, NamedTuple

import polars as pl

from scoresweep.backends.sources import check_columns
from scoresweep.cli.exits import first_line, polars_errors
from scoresweep.cli.files import File
from scoresweep.errors import InputError

ROW = "row"
_HEAD_BYTES = 2**20
_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?\s*")
_JSON_START = re.compile(rb'\[?\s*\{\s*["}]')
_BOM = b"\xef\xbb\xbf"


@dataclass
class Scan:
    """The wanted columns of a file, named "0", "1" and so on, and `ROW` for messages."""

    file: File
    rows: pl.LazyFrame
    is_text: bool = False
    separator: str = ""
    # Reads the file slowly, to say where it is malformed once Polars has refused it.
    find_fault: Callable[[], None] = lambda: None

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        with _explained(self.file, self.find_fault):
            return query.collect(engine="streaming")


class _Header(NamedTuple):
    names: list[str]
    separator: str
    lines_above: int
    rows_above: int


def scan_file(file: File, wanted: list[str]) -> Scan:
    """The content decides the format, since standard input and many exports have no suffix."""
    with _explained(file):
        with _opened(file) as stream:
            head = stream.read(_HEAD_BYTES)
        start = head.removeprefix(_BOM).lstrip()
        if not start:
            raise InputError(f"{file.name} is empty.")
        if head.startswith(b"PAR1") and b"\0" in head:
            rows = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
        elif head.startswith(b"ARROW1\0"):
            rows = pl.scan_ipc(file.path, glob=False, hive_partitioning=False)
        elif head.startswith(b"\xff\xff\xff\xff"):
            rows = pl.read_ipc_stream(file.path).lazy()
        elif head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise InputError(f"{file.name} is a workbook or a zip archive. Save the table as CSV.")
        elif _JSON_START.match(start) or file.name.lower().endswith((".jsonl", ".ndjson")):
            return _scan_json(file, wanted)
        else:
            return _scan_csv(file, wanted, head)
        columns = _columns(file, wanted, rows.collect_schema().names())
        return Scan(file, _taken(rows, columns).with_row_index(ROW, 1))


def _opened(file: File) -> IO[bytes]:
    with file.path.open("rb") as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
    return gzip.open(file.path) if zipped else file.path.open("rb")  # type: ignore[return-value]


@contextmanager
def _explained(file: File, find_fault: Callable[[], None] = lambda: None) -> Iterator[None]:
    unreadable: tuple[type[BaseException], ...]
    unreadable = *polars_errors(), OSError, EOFError, zlib.error, csv.Error
    try:
        try:
            yield
        except polars_errors():
            find_fault()
            raise
    except UnicodeDecodeError:
        raise _not_utf8(file) from None
    except unreadable as error:
        raise InputError(f"Cannot read {file.name}: {first_line(error)}.") from None


def _not_utf8(file: File) -> InputError:
    return InputError(f"{file.name} is not Parquet, Arrow or UTF-8 text. Save text as UTF-8.")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _places(name: str, found: list[str]) -> list[int]:
    """Letter case and outer spaces count only where they tell two columns apart."""
    exact, plain = [at for at, other in enumerate(found) if other == name], _plain(name)
    return exact or [at for at, other in enumerate(found) if _plain(other) == plain]


def _columns(file: File, wanted: list[str], found: list[str]) -> list[pl.Expr]:
    columns = []
    for name in wanted:
        places = _places(name, found)
        if len(places) > 1:
            raise InputError(f"{file.name} has several columns named {name!r}. Rename them.")
        if not places:
            try:
                check_columns([name], [*found, *file.partitions])
            except InputError as error:
                raise InputError(f"{file.name}: {error}") from None
        columns.append(pl.nth(places[0]) if places else pl.lit(file.partitions[name], pl.String))
    return [column.alias(str(at)) for at, column in enumerate(columns)]


def _taken(rows: pl.LazyFrame, columns: list[pl.Expr]) -> pl.LazyFrame:
    """`select` would give one row if every column came from the folders' names."""
    return rows.with_columns(columns).select(str(at) for at in range(len(columns)))


def _trimmed(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().replace("", None)


def _scan_csv(file: File, wanted: list[str], head: bytes) -> Scan:
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in head[:16]:
        raise _not_utf8(file)
    ending = "\r" if head.count(b"\r") > 2 * head.count(b"\n") else "\n"
    top = head.decode("utf-8-sig", "replace")
    header = _find_header(top, wanted)
    if "\ufffd" in "".join(header.names):
        raise _not_utf8(file)
    columns = _columns(file, wanted, header.names)
    used = [at for name in wanted for at in _places(name, header.names)]
    for row in islice(_split(top, header.separator), header.rows_above):
        if len(row) == len(header.names) and any(_NUMBER.fullmatch(row[at]) for at in used):
            raise InputError(
                f"{file.name} has rows of data above its header. Put the header first."
            )
    rows = pl.scan_csv(
        file.path,
        glob=False,
        separator=header.separator,
        eol_char=ending,
        skip_lines=header.lines_above,
        infer_schema=False,
    )

    def find_fault() -> None:
        with io.TextIOWrapper(_opened(file), "utf-8-sig", newline="") as text:
            _check_csv(file, text, header)

    with _explained(file, find_fault):
        width = len(rows.collect_schema())
    if width != len(header.names):
        raise InputError(
            f"{file.name} has a space or text before a quote in its header. Remove it."
        )
    # Asking about every column also makes Polars parse them all. It does not notice a row with
    # extra fields or a stray quote in a column that it skips, and then misreads or loses rows.
    filled = [(pl.nth(at) != "") & (pl.nth(at) != " ") for at in range(1, width)]
    filled.append(pl.nth(0).str.strip_chars() != "")
    rows = (
        rows.select(*columns, pl.any_horizontal(filled).alias("filled"))
        .with_row_index(ROW, header.rows_above + 2)
        .filter("filled")
        .select(ROW, _trimmed(pl.exclude(ROW, "filled")))
    )
    return Scan(file, rows, True, header.separator, find_fault)


def _split(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _find_header(head: str, wanted: list[str]) -> _Header:
    """The first row, split at any usual separator, that has most of the wanted names."""
    best, best_merit = _Header([], ",", 0, 0), (0, 0)
    for separator in _SEPARATORS:
        reader, lines = _split(head, separator), 0
        with suppress(csv.Error):  # a wrong separator can leave a quote open
            for at, names in enumerate(islice(reader, _TITLE_ROWS)):
                hits = sum(bool(_places(name, names)) for name in wanted)
                # With no hit, the widest row of words gives the names for the message.
                merit = hits, sum(any(map(str.isalpha, name)) for name in names)
                if merit > best_merit and (
                    hits == 0 or hits > best_merit[0] or at <= best.rows_above
                ):
                    best, best_merit = _Header(names, separator, lines, at), merit
                if hits == len(wanted):
                    break
                lines = reader.line_num
    return best


def _check_csv(file: File, text: IO[str], header: _Header) -> None:
    line = ""

    def lines() -> Iterator[str]:
        nonlocal line
        for line in islice(text, header.lines_above, None):  # noqa: UP028 (keeps the last line)
            yield line

    reader, start = csv.reader(lines(), delimiter=header.separator, strict=True), 0
    with suppress(csv.Error):
        for row in reader:
            if len(row) > len(header.names):
                raise InputError(
                    f"{file.name}, line {header.lines_above + start + 1}: {len(row)} fields, but "
                    f"the header has {len(header.names)}. Put values that hold "
                    f"{header.separator!r} in quotes, with no space before the quote."
                )
            if reader.line_num == start + 1 and line.count('"') % 2:
                break
            start = reader.line_num
        else:
            return
    raise InputError(
        f"{file.name}, line {header.lines_above + start + 1}: a stray or unclosed quote. Put the "
        "value in quotes, and double each quote inside it."
    )


def _scan_json(file: File, wanted: list[str]) -> Scan:
    def find_fault() -> None:
        with _opened(file) as stream:
            for number, line in enumerate(stream, 1):
                if fault := line.strip() and _json_fault(line.decode()):
                    raise InputError(
                        f"{file.name}, line {number}: {fault}. JSON Lines has an object a line."
                    )

    def scan(**options: Any) -> pl.LazyFrame:
        # Unlike the other readers, this one always takes its path as a pattern.
        pattern = "".join(f"[{c}]" if c in "*?[]" else c for c in str(file.path))
        return pl.scan_ndjson(pattern, **options)

    with _explained(file, find_fault):
        found = scan().collect_schema().names()
        if not all(name in found or name in file.partitions for name in wanted):
            found = scan(infer_schema_length=None).collect_schema().names()  # nulls may be left out
    _columns(file, wanted, found)
    used = list(dict.fromkeys(found[at] for name in wanted for at in _places(name, found)))
    rows = _taken(scan(schema=dict.fromkeys(used, pl.String)), _columns(file, wanted, used))
    return Scan(file, rows.select(_trimmed(pl.all())).with_row_index(ROW, 1), True, "", find_fault)


def _json_fault(line: str) -> str | None:
    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not JSON, so write null or a number")

    if line.startswith("\ufeff"):
        return "JSON may not start with a byte-order mark, so save it as plain UTF-8"
    if line.lstrip().startswith("["):
        return "this is a JSON array"
    try:
        return None if isinstance(json.loads(line, parse_constant=refuse), dict) else "no object"
    except json.JSONDecodeError as error:
        return f"invalid JSON at column {error.pos + 1} ({error.msg})"
    except (ValueError, RecursionError) as error:
        return str(error)
