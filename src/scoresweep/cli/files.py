"""From the FILE arguments to files and tables, each of which can be read more than once."""

import glob
import gzip
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

import click
import polars as pl

from scoresweep.atomic import removed_afterwards
from scoresweep.cli.exits import first_line, polars_errors, without_secrets
from scoresweep.cli.logs import (
    DELTA_LOG,
    STREAMING_LOG,
    check_outside_tables,
    is_skipped,
    uncommitted,
)
from scoresweep.cli.remote import is_url, scan_delta, scan_url
from scoresweep.cli.sweeps import METADATA_KEY
from scoresweep.errors import InputError

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_MARKER = re.compile(rf"_SUCCESS|{STREAMING_LOG}|_(started|committed)_\w+")


class File(NamedTuple):
    name: str  # as the user knows it
    path: Path
    partitions: dict[str, str | None]  # from folders named key=value
    rows: pl.LazyFrame | None = None  # of a Delta table or a URL, which has no bytes here

    def open(self) -> IO[bytes]:
        if self.rows is not None:
            raise InputError(f"{self.name} must be a file on this machine. Copy it here first.")
        with self.path.open("rb") as stream:
            zipped = stream.read(2) == b"\x1f\x8b"
        return gzip.open(self.path) if zipped else self.path.open("rb")  # type: ignore[return-value]

    def is_saved_sweep(self) -> bool:
        if self.rows is not None:  # one at a URL is read as the counts table that it also is
            return False
        with self.path.open("rb") as stream:
            stream.seek(max(self.path.stat().st_size - 2**16, 0))
            return METADATA_KEY.encode() in stream.read()

    def chunks(self) -> Iterator[bytes]:
        """The content, cut at line ends."""
        with self.open() as stream:
            while chunk := stream.read(2**20) + stream.readline():
                yield chunk


def temporary(chunks: Iterable[bytes]) -> Path:
    """A file that goes when the command ends."""
    context = click.get_current_context()
    descriptor, name = tempfile.mkstemp(prefix="scoresweep-", dir=context.params.get("spill_dir"))
    path = context.with_resource(removed_afterwards(Path(name)))
    with open(descriptor, "wb") as copy:
        copy.writelines(chunks)
    return path


def find_files(arguments: Sequence[str], check: Callable[[os.stat_result], None]) -> list[File]:
    """Standard input and pipes are copied to temporary files."""
    files: dict[str, File] = {}
    on_disk: list[Path] = []
    for name in (name for argument in arguments for name in _expand(argument)):
        identity = name if name == "-" else os.path.realpath(name)
        if identity in files:
            raise InputError(f"{name} is given twice, so its rows would count twice.")
        if name == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Pipe data, or name a file.")
            with suppress(OSError):  # not every stream has a descriptor
                check(os.fstat(sys.stdin.fileno()))
            files[identity] = _copied("standard input", sys.stdin.buffer)
        elif is_url(name):
            files[identity] = _at_url(name)
        elif _is_delta(name):
            files[identity] = File(name, Path(identity), {}, scan_delta(identity))
        elif os.path.isfile(name):
            check(os.stat(name))
            path = Path(os.path.abspath(name))
            on_disk += path, Path(identity)
            files[identity] = File(name, Path(identity), _partitions(path))
        else:
            with open(name, "rb") as stream:
                files[identity] = _copied(name, stream)
    check_outside_tables(on_disk)
    left = uncommitted(file.path for file in files.values())
    if found := [f for f in files.values() if f.path not in left and not _is_empty_part(f)]:
        return found
    raise InputError(f"There is no {'committed ' * bool(left)}data in {', '.join(arguments)}.")


def _at_url(url: str) -> File:
    name = without_secrets(url)
    faults: tuple[type[BaseException], ...] = OSError, *polars_errors()
    try:
        rows, keys = scan_url(url)
    except faults as error:
        raise InputError(f"Cannot read {name}: {first_line(error)}.") from None
    return File(name, Path(os.devnull), dict.fromkeys(keys), rows)


def _is_delta(path: str) -> bool:
    return os.path.isdir(os.path.join(path, DELTA_LOG))


def _copied(name: str, stream: IO[bytes]) -> File:
    return File(name, temporary(iter(lambda: stream.read(2**16), b"")), {})


def _is_empty_part(file: File) -> bool:
    """Spark leaves one for a partition with no rows. Any other empty file is a failed export."""
    if not re.fullmatch(r"part-[^.]*(\.c\d+)?(\.(json|csv))?(\.gz)?", file.path.name):
        return False
    with suppress(OSError, EOFError, zlib.error), file.open() as stream:
        return not stream.read(1)
    return False


def _expand(argument: str) -> list[str]:
    if _MARKER.fullmatch(os.path.basename(argument)):  # a shell's * finds Spark's markers
        return []
    if argument == "-" or is_url(argument):
        return [argument]
    if os.path.exists(argument):
        found = list(_walk(argument))
    else:
        matches = [Path(match) for match in sorted(glob.glob(argument, recursive=True))]
        if not matches:
            raise InputError(f"There is no file or folder {argument!r}.")
        typed, found = set(Path(argument).parts), []
        for match in matches:
            if not any(map(is_skipped, set(match.parts) - typed)):
                found += _walk(str(match))
    if not found:
        raise InputError(f"There are no data files in {argument!r}.")
    return list(dict.fromkeys(str(Path(file)) for file in found))  # ** finds a folder and its files


def _walk(path: str) -> Iterator[str]:
    if not os.path.isdir(path) or _is_delta(path):
        yield path
        return
    for name in sorted(os.listdir(path)):
        if not is_skipped(name):
            yield from _walk(os.path.join(path, name))


def _partitions(path: Path) -> dict[str, str | None]:
    """Polars reads these for Parquet and IPC alone, and would take 007 for 7."""
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {unquote(k): None if v == _NULL_PARTITION else unquote(v) for k, v in pairs}
