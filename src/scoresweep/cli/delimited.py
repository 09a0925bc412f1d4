"""CSV and its relatives: where the header is, and where a malformed file goes wrong."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from scoresweep.cli.files import File, temporary
from scoresweep.errors import InputError

MOST_ROWS, PART_BYTES = 2**32 - 1, 2**24
_MOST_LINES_IN_A_VALUE = 10**6
_TITLE_ROWS = 50
_NUMBER = re.compile(r"\s*[+-]?\d*[.,]?\d+([eE][+-]?\d+)?\s*")
_SPACED_HEADER = re.compile(r'("[^"]*" )+"[^"]*"\r?\n')  # R's write.table


class TextFormat(NamedTuple):
    """What is known of the text files, mostly from the options of these names."""

    decimal: str | None = None
    columns: Sequence[str] | None = None
    row_names: bool = False
    na_labels: str | None = None
    is_own_output: bool = False  # which has an apostrophe before what a spreadsheet would run


class Header(NamedTuple):
    names: list[str]
    separator: str
    lines: int = 0  # up to the first row of data
    rows: int = 0  # the same, where a quoted value may span lines


def places(name: str, found: Sequence[str]) -> list[int]:
    """Letter case and outer spaces count only where they tell two columns apart."""
    exact, plain = [at for at, other in enumerate(found) if other == name], _plain(name)
    return exact or [at for at, other in enumerate(found) if _plain(other) == plain]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def read_header(file: File, head: str, wanted: list[str], dialect: TextFormat) -> Header:
    separators = " " if _SPACED_HEADER.match(head) else ",;\t|"
    header = _likeliest_header(head, separators, wanted)
    used = [at for name in wanted for at in places(name, header.names)]
    if not used and dialect.columns:
        widths = {len(next(_split(head, s), ())): s for s in reversed(separators)}
        if len(dialect.columns) not in widths:
            raise InputError(f"{file.name} does not have one column for each name in --columns.")
        return Header(list(dialect.columns), widths[len(dialect.columns)])

    rows = list(islice(filter(None, _split(head, header.separator)), header.rows + 3))
    if not used and all(any(map(_NUMBER.fullmatch, row)) for row in rows):
        raise InputError(f"{file.name} has no header. Name its columns with --columns NAME,...")
    for row in islice(_split(head, header.separator), max(header.rows - 1, 0)):
        if len(row) == len(header.names) and any(_NUMBER.fullmatch(row[at]) for at in used):
            raise InputError(f"{file.name} has rows of data above its header. Put it first.")
    return header._replace(names=["", *header.names]) if dialect.row_names else header


def _split(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator)


def _likeliest_header(head: str, separators: str, wanted: list[str]) -> Header:
    """The first row, split at any of the separators, that has most of the wanted names."""
    best, best_merit = Header([], ","), (0, -1, 0)
    for separator in separators:
        reader = _split(head, separator)
        with suppress(csv.Error):  # a wrong separator can leave a quote open
            for rows, names in enumerate(islice(reader, _TITLE_ROWS), 1):
                hits = sum(bool(places(name, names)) for name in wanted)
                # With no hit, the widest row of words gives the names for the message.
                words = sum(any(map(str.isalpha, name)) for name in names)
                merit = (hits, -rows, words) if hits else (0, words, len(names))
                if merit > best_merit:
                    best, best_merit = Header(names, separator, reader.line_num, rows), merit
                if hits == len(wanted):
                    break
    return best


def is_long(file: File, head: str, end: str, thorough: bool) -> bool:
    """Whether it may have more rows than Polars reads from one file. Only counting is sure."""
    if end != "\n":
        return False
    if thorough:
        return sum(chunk.count(b"\n") for chunk in file.chunks()) >= MOST_ROWS
    return 2 * file.path.stat().st_size * head.count(end) >= MOST_ROWS * len(head)


def parts(file: File, header: Header) -> Iterator[bytes]:
    """The data, in pieces of whole rows, each after a blank row that shows Polars the width."""
    blank = f"{header.separator * (len(header.names) - 1)}\n".encode()
    with file.open() as stream:
        for _ in range(header.lines):
            stream.readline()
        while part := stream.read(PART_BYTES) + stream.readline():
            lines, quotes = [blank, part], part.count(b'"')
            while (
                quotes % 2 and len(lines) < _MOST_LINES_IN_A_VALUE and (line := stream.readline())
            ):
                lines.append(line)
                quotes += line.count(b'"')
            yield b"".join(lines)


def first_fault(file: File, header: Header) -> str | None:
    """Reads the file slowly, since Polars does not say on which line it gave up."""
    line, start, width = "", 0, len(header.names)

    def lines() -> Iterator[str]:
        nonlocal line
        with io.TextIOWrapper(file.open(), "utf-8-sig", "replace", newline="") as text:
            for line in islice(text, header.lines, None):  # noqa: UP028 (keeps the last line)
                yield line

    reader = csv.reader(lines(), delimiter=header.separator, strict=True)
    fault = "a stray or unclosed quote. Put the value in quotes, and double each quote inside it."
    with suppress(csv.Error):
        for row in reader:
            if len(row) > width:
                fault = (
                    f"{len(row)} fields, but the header has {width}. Put values that hold "
                    f"{header.separator!r} in quotes, with no space before the quote."
                )
                if not start and len(row) == width + 1:
                    fault += " If rows start with a name, as in R's write.table, pass --row-names."
                break
            if reader.line_num == start + 1 and line.count('"') % 2:
                break
            start = reader.line_num
        else:
            return None
    return f"line {header.lines + start + 1}: {fault}"


def with_doubled_quotes(file: File, header: Header) -> File:
    """Spark and R write a quote in a value as \\", which Polars cannot read: it gets a copy."""
    if not any(b'\\"' in chunk for chunk in file.chunks()) or not first_fault(file, header):
        return file
    chunks = (
        re.sub(rb'\\["\\]', lambda found: found[0].replace(b'\\"', b'""'), chunk)
        for chunk in file.chunks()
    )
    copy = file._replace(path=temporary(chunks))
    return file if first_fault(copy, header) else copy
