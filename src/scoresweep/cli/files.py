"""From the FILE arguments to regular files, each of which can be read more than once."""

import glob
import gzip
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

import click

from scoresweep.errors import InputError

_NOT_DATA = ".crc", ".html", ".md"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# These mark a folder in which some files hold deleted or superseded rows.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


class File(NamedTuple):
    name: str  # as the user knows it
    path: Path
    partitions: dict[str, str | None]  # from folders named key=value

    def open(self) -> IO[bytes]:
        with self.path.open("rb") as stream:
            zipped = stream.read(2) == b"\x1f\x8b"
        return gzip.open(self.path) if zipped else self.path.open("rb")  # type: ignore[return-value]

    def chunks(self) -> Iterator[bytes]:
        """The content, cut at line ends."""
        with self.open() as stream:
            while chunk := stream.read(2**20) + stream.readline():
                yield chunk


def temporary(chunks: Iterable[bytes]) -> Path:
    """A file that goes when the command ends."""
    context = click.get_current_context()
    folder = tempfile.TemporaryDirectory(prefix="scoresweep-", dir=context.params["spill_dir"])
    path = Path(context.with_resource(folder), "input")
    with path.open("wb") as copy:
        copy.writelines(chunks)
    return path


def find_files(arguments: Sequence[str], check: Callable[[os.stat_result], None]) -> list[File]:
    """Standard input and pipes are copied to temporary files."""
    files: dict[str, File] = {}
    folders: set[Path] = set()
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
        elif os.path.isfile(name):
            check(os.stat(name))
            path = Path(os.path.abspath(name))
            folders.update(path.parents, Path(identity).parents)
            files[identity] = File(name, Path(identity), _partitions(path))
        else:
            with open(name, "rb") as stream:
                files[identity] = _copied(name, stream)
    for folder, (log, kind) in product(folders, _TABLE_LOGS.items()):
        if glob.glob(log, root_dir=folder):
            raise InputError(
                f"The files in the {kind} table {str(folder)!r} may hold deleted rows. "
                "Export it to Parquet first."
            )
    if found := [file for file in files.values() if not _is_empty_part(file)]:
        return found
    raise InputError(f"There is no data in {', '.join(arguments)}.")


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
    if os.path.basename(argument) == "_SUCCESS":  # a shell's * finds Spark's marker
        return []
    if argument == "-" or (os.path.exists(argument) and not os.path.isdir(argument)):
        return [argument]
    if os.path.isdir(argument):
        found = list(_walk(argument))
    else:
        matches = [Path(match) for match in sorted(glob.glob(argument, recursive=True))]
        if not matches:
            raise InputError(f"There is no file or folder {argument!r}.")
        typed, found = set(Path(argument).parts), []
        for match in matches:
            if not any(map(_is_skipped, set(match.parts) - typed)):
                found += _walk(str(match)) if match.is_dir() else [str(match)]
    if not found:
        raise InputError(f"There are no data files in {argument!r}.")
    return list(dict.fromkeys(str(Path(file)) for file in found))  # ** finds a folder and its files


def _walk(folder: str) -> Iterator[str]:
    for name in sorted(os.listdir(folder)):
        if not _is_skipped(name):
            path = os.path.join(folder, name)
            yield from _walk(path) if os.path.isdir(path) else [path]


def _is_skipped(name: str) -> bool:
    is_marker = "=" not in name and (name.startswith("_") or name.endswith(_NOT_DATA))
    return is_marker or name.startswith(".")


def _partitions(path: Path) -> dict[str, str | None]:
    """Polars reads these for Parquet and IPC alone, and would take 007 for 7."""
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {unquote(k): None if v == _NULL_PARTITION else unquote(v) for k, v in pairs}
