"""Opening one file: its format, and the columns that are wanted from it."""

import csv
import json
import re
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from scoresweep.backends.sources import check_columns
from scoresweep.backends.streams import scan_batches
from scoresweep.cli import delimited
from scoresweep.cli.delimited import TextFormat, places
from scoresweep.cli.exits import first_line, polars_errors
from scoresweep.cli.files import File
from scoresweep.cli.sweeps import with_saved_direction
from scoresweep.errors import InputError

FILLED = "filled"  # false for a blank row
WHOLE = "__scoresweep_row"  # a name for all of a row's fields as they are written, in a struct
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*\[?\s*\{\s*["}]')


class Scan(NamedTuple):
    file: File
    rows: pl.LazyFrame  # `FILLED`, and the wanted columns under the names "0", "1" and so on
    is_text: bool = False
    separator: str = ""
    first_row: int = 1
    find_fault: Callable[[], str | None] = lambda: None
    # The rows with some columns parsed as numbers by the reader, which is twice as quick as a cast.
    parsing: Callable[[Mapping[int, Any]], pl.LazyFrame] | None = None


def scan_file(file: File, wanted: list[str], dialect: TextFormat, thorough: bool) -> Scan:
    """The content decides the format, since standard input and many exports have no suffix."""
    with explained(file):
        if (rows := file.rows) is not None:
            return Scan(file, _taken(file, rows, wanted, rows.collect_schema().names()))
        with file.open() as stream:
            head = stream.read(2**20)
        if head.startswith(b"PAR1") and b"\0" in head:
            rows = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
            rows = with_saved_direction(rows, [file.path])
        elif head.startswith(b"ARROW1\0"):
            rows = pl.scan_ipc(file.path, glob=False, hive_partitioning=False)
        elif head.startswith(b"\xff\xff\xff\xff"):
            _check_one_whole_stream(file)
            rows = pl.read_ipc_stream(file.path).lazy()
        elif head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise InputError(f"{file.name} is a workbook or a zip archive. Save the table as CSV.")
        elif not (text := head.decode("utf-8-sig", "replace")).strip():
            raise InputError(f"{file.name} is empty.")
        elif "\0" in text[:16]:
            raise not_utf8(file)
        elif _JSON_START.match(head) or file.name.lower().endswith((".jsonl", ".ndjson")):
            return _scan_json(file, wanted)
        else:
            return _scan_csv(file, wanted, text, dialect, thorough)
        return Scan(file, _taken(file, rows, wanted, rows.collect_schema().names()))


def _check_one_whole_stream(file: File) -> None:
    """Polars stops at an Arrow stream's first end marker, or silently where a header is cut."""
    with file.path.open("rb") as stream, suppress(struct.error):
        while size := struct.unpack("<4xI", stream.read(8))[0]:
            # The header is a flatbuffer, whose fourth field is the length of the body.
            header = stream.read(min(size, file.path.stat().st_size))
            [table] = struct.unpack_from("<I", header)
            fields = table - struct.unpack_from("<i", header, table)[0]
            known, offset = struct.unpack_from("<H8xH", header, fields)
            if known > 10 and offset:
                stream.seek(struct.unpack_from("<Q", header, table + offset)[0] % 2**48, 1)
        if stream.read(1):
            raise InputError(
                f"{file.name} goes on after the end of its Arrow stream. Give each stream as a "
                "file of its own."
            )
        return
    raise InputError(f"{file.name} is cut short: its Arrow stream has no end. Write it again.")


@contextmanager
def explained(file: File, find_fault: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    try:
        yield
    except polars_errors() as error:
        if "invalid utf-8" in str(error):
            raise not_utf8(file) from None
        with explained(file):
            fault = find_fault()
        cause = (
            f"{file.name}, {fault}" if fault else f"Cannot read {file.name}: {first_line(error)}."
        )
        raise InputError(cause) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"Cannot read {file.name}: {first_line(error)}.") from None


def not_utf8(file: File) -> InputError:
    return InputError(f"{file.name} is not Parquet, Arrow or UTF-8 text. Save text as UTF-8.")


def _taken(
    file: File, rows: pl.LazyFrame, wanted: list[str], found: list[str], filled: Any = True
) -> pl.LazyFrame:
    folders = {name: value for name, value in file.partitions.items() if name not in found}
    values = [*map(pl.nth, range(len(found))), *(pl.lit(v, pl.String) for v in folders.values())]
    names, columns = [*found, *folders], {}
    for at, name in enumerate(wanted):
        if name == WHOLE:
            unnamed = [f"column_{n}" if n > 1 else "" for n in range(1, len(names) + 1)]
            fields = (own or other for own, other in zip(names, unnamed, strict=True))
            columns[str(at)] = pl.struct(map(pl.Expr.alias, values, fields))
            continue
        matches = places(name, names)
        if len(matches) > 1:
            raise InputError(f"{file.name} has several columns named {name!r}. Rename them.")
        try:
            check_columns([] if matches else [name], names)
        except InputError as error:
            garbled = "\ufffd" in "".join(names)
            raise not_utf8(file) if garbled else InputError(f"{file.name}: {error}") from None
        columns[str(at)] = values[matches[0]]
    # `select` alone would give one row if every column came from the folders' names.
    return rows.with_columns(**columns, **{FILLED: filled}).select(*columns, FILLED)


def _scan_csv(
    file: File, wanted: list[str], head: str, dialect: TextFormat, thorough: bool
) -> Scan:
    header = delimited.read_header(file, head, [name for name in wanted if name != WHOLE], dialect)
    if WHOLE in wanted and "\ufffd" in "".join(header.names):
        raise not_utf8(file)
    if thorough or WHOLE in wanted:
        file = delimited.with_doubled_quotes(file, header)

    end = "\r" if head.count("\r") > 2 * head.count("\n") else "\n"
    # A quote that is left open swallows rows up to the next one, and Polars may not object.
    spans_lines = pl.any_horizontal(False, pl.col(pl.String).str.contains(end, literal=True))

    # Mending the text of columns that are not used is slow, so it waits for a sign of the need.
    mends = WHOLE not in wanted and (thorough or "\ufffd" in head[:-1])
    is_long = delimited.is_long(file, head, end, thorough)

    def fields(parsed: Mapping[int, Any]) -> pl.LazyFrame:
        schema = {f"_{at}": parsed.get(at, pl.String) for at in range(len(header.names))}
        scan_csv: Callable[..., pl.LazyFrame] = partial(
            pl.scan_csv,
            glob=False,
            separator=header.separator,
            eol_char=end,
            encoding="utf8-lossy" if mends else "utf8",
            has_header=False,
            schema=schema,
            raise_if_empty=False,
            missing_columns="insert",  # the first row may be short
        )
        if not is_long:
            return scan_csv(file.path, skip_lines=header.lines)
        return scan_batches(
            lambda names: (
                scan_csv(part).collect()[1:, names] for part in delimited.parts(file, header)
            ),
            pl.DataFrame(schema=schema),
        )

    def scan(types: Mapping[int, Any]) -> pl.LazyFrame:
        parsed = {place: types[at] for at in types for place in places(wanted[at], header.names)}
        # Asking about every column also makes Polars parse them all. It does not notice a row with
        # extra fields or a stray quote in a column that it skips, and then misreads or loses rows.
        filled = pl.any_horizontal(_is_filled(at, at in parsed) for at in range(len(header.names)))
        filled = filled if thorough else failing(spans_lines, filled)
        return _taken(file, fields(parsed), wanted, header.names, filled)

    found = Scan(file, scan({}), True, header.separator, header.rows + 1)
    if not thorough:
        return found._replace(parsing=None if WHOLE in wanted else scan)
    find_fault = partial(delimited.first_fault, file, header)
    with explained(file, find_fault):
        spanning = fields({}).filter(spans_lines).head(1).collect(engine="streaming")
    if spanning.height and (fault := find_fault()):
        raise InputError(f"{file.name}, {fault}")
    return found._replace(find_fault=find_fault)


def failing(where: pl.Expr, values: pl.Expr) -> pl.Expr:
    """The values, in a query that fails if `where` is ever true, as -1 is not unsigned."""
    return pl.when((-where.fill_null(False).cast(pl.Int8)).cast(pl.UInt8) == 0).then(values)


def _is_filled(at: int, is_number: bool) -> pl.Expr:
    column = pl.nth(at)
    if is_number:
        return column.is_not_null()
    return (column != "") & (column != " ") if at else column.str.strip_chars() != ""


def _scan_json(file: File, wanted: list[str]) -> Scan:
    def find_fault() -> str | None:
        with file.open() as stream:
            for number, line in enumerate(stream, 1):
                if fault := line.strip() and _json_fault(line):
                    return f"line {number}: {fault}. JSON Lines has an object a line."
        return None

    def scan(**options: Any) -> pl.LazyFrame:
        # Unlike the other readers, this one always takes its path as a pattern.
        return pl.scan_ndjson(re.sub(r"[][*?]", r"[\g<0>]", str(file.path)), **options)

    def nested(types: pl.Schema) -> dict[str, Any]:
        """As text, a list would pass for a class."""
        used = (types.names()[at] for name in wanted for at in places(name, types.names()))
        return {name: types[name] for name in used if types[name].is_nested()}

    with explained(file, find_fault):
        types = scan().collect_schema()
        # Nulls may be left out, and a later list may hold floats where the first held integers.
        if not {*wanted} <= {*types, *file.partitions} or nested(types):  # so always for `WHOLE`
            types = scan(infer_schema_length=None).collect_schema()
    typed, found = scan(schema=types), types.names()
    rows = _taken(file, scan(schema=dict.fromkeys(found, pl.String) | nested(types)), wanted, found)
    if WHOLE in wanted:  # where a number stays a number
        name = str(wanted.index(WHOLE))
        whole = _taken(file, typed, wanted, found).select(name)
        rows = pl.concat([rows.drop(name), whole], how="horizontal")
    return Scan(file, rows, True, find_fault=find_fault)


def _json_fault(line: bytes) -> str | None:
    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not JSON, so write null or a number")

    if line.startswith(b"\xef\xbb\xbf"):
        return "JSON may not start with a byte-order mark, so save it as plain UTF-8"
    if line.lstrip().startswith(b"["):
        return "this is a JSON array"
    try:
        return None if isinstance(json.loads(line, parse_constant=refuse), dict) else "no object"
    except json.JSONDecodeError as error:
        return f"invalid JSON at column {error.pos + 1} ({error.msg})"
    except (ValueError, RecursionError) as error:
        return str(error)
