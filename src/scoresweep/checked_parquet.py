"""Parquet files that are checked before Polars parses them: on a damaged one it can abort.

A file written here holds a checksum of its own bytes. In any file, the counts by which Polars
allocates must agree with each other. Field numbers are those of the format's parquet.thrift.
"""

from __future__ import annotations

import io
import os
import zlib
from typing import Any

from scoresweep.aliases import pl
from scoresweep.atomic import replacing
from scoresweep.forking import require_polars_threads

CHECKSUM_KEY = "scoresweep.file_crc32"
_MAGIC, _BLANK = b"PAR1", b"00000000"
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _STRUCT = *range(1, 10), 12


def write_parquet(
    table: pl.DataFrame, metadata: dict[str, str], path: str | os.PathLike[str]
) -> None:
    require_polars_threads()
    buffer = io.BytesIO()  # Polars would report a full disk as an error of its own
    table.write_parquet(buffer, metadata={**metadata, CHECKSUM_KEY: _BLANK.decode()})
    content = buffer.getvalue()
    with replacing(path) as file:
        file.writelines(_with_checksum(content))


def checked_metadata(content: bytes) -> dict[str, str]:
    """The file's metadata; a `ValueError` unless the file is safe to parse."""
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    if not (content.startswith(_MAGIC) and content.endswith(_MAGIC) and start >= len(_MAGIC)):
        raise ValueError("It lacks the start or the end of a Parquet file.")
    try:
        footer = _Thrift(content, start).struct()
        metadata = {pair[1].decode(): pair.get(2, b"").decode() for pair in footer.get(5, [])}
        if (
            CHECKSUM_KEY in metadata
            and _with_checksum(content)[1].decode() != metadata[CHECKSUM_KEY]
        ):
            raise ValueError("Its checksum does not match.")
        rows, row_groups = footer[3], footer[4]
        if rows != sum(group[3] for group in row_groups):
            raise ValueError("Its row groups do not add up.")
        for group in row_groups:
            for chunk in group[1]:
                _check_pages(content, chunk[3], group[3])
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("Its structure is not Parquet's.") from error
    return metadata


def read_parquet(content: bytes) -> pl.DataFrame:
    """Of content that has passed `checked_metadata`; a `ValueError` if its pages are damaged."""
    require_polars_threads()
    try:
        return pl.read_parquet(content)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError("Its pages cannot be decoded.") from error


def _with_checksum(content: bytes) -> tuple[memoryview, bytes, memoryview]:
    """The bytes before the checksum's digits, the right digits, and the bytes after them."""
    at = content.rindex(CHECKSUM_KEY.encode()) + len(CHECKSUM_KEY) + 2  # past a type and a length
    before, after = memoryview(content)[:at], memoryview(content)[at + len(_BLANK) :]
    return before, b"%08x" % zlib.crc32(after, zlib.crc32(before)), after


def _check_pages(content: bytes, chunk: dict[int, Any], rows: int) -> None:
    values, unpacked_size, size = chunk[5], chunk[6], chunk[7]
    pages = _Thrift(content, chunk.get(11) or chunk[9])  # from the dictionary, if there is one
    end, found = pages.at + size, 0
    while pages.at < end:
        page = pages.struct()
        pages.take(page[3])
        count = (page.get(5) or page.get(7) or page[8])[1]
        if not (0 <= page[2] <= unpacked_size and 0 <= count <= rows):
            raise ValueError("A page is larger than its column.")
        found += 0 if 7 in page else count
    if pages.at != end or not found == values == rows:
        raise ValueError("Its pages do not add up.")


class _Thrift:
    """Reads Thrift's compact protocol. A struct is a dict by field number."""

    def __init__(self, content: bytes, at: int) -> None:
        self._content, self.at = memoryview(content), at

    def take(self, size: int) -> memoryview:
        start, self.at = self.at, self.at + size
        if not 0 <= start <= self.at <= len(self._content):
            raise ValueError("It points outside itself.")
        return self._content[start : self.at]

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while head := self.take(1)[0]:
            step, kind = divmod(head, 16)
            number = number + step if step else self._value(_I16)
            fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else self._value(kind)
        return fields

    def _value(self, kind: int) -> Any:
        if kind in (_I16, _I32, _I64):
            zigzag = self._unsigned()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind == _LIST:
            size, kind = divmod(self.take(1)[0], 16)
            return [self._value(kind) for _ in range(self._unsigned() if size == 15 else size)]
        if kind == _STRUCT:
            return self.struct()
        sizes = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}
        return bytes(self.take(self._unsigned() if kind == _BINARY else sizes[kind]))

    def _unsigned(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            more, bits = divmod(self.take(1)[0], 128)
            value |= bits << shift
            if not more:
                return value
        raise ValueError("A number in it has no end.")
