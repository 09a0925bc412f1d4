"""From the FILE arguments to regular files, each of which can be read more than once."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from scoresweep.errors import InputError

_NOT_DATA = ".crc", ".html", ".md"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# These mark a folder in which some files hold deleted or superseded rows.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


class File(NamedTuple):
    name: str  # as the user knows it
    path: Path
    partitions: dict[str, str | None]  # from folders named key=value


@contextmanager
def find_files(
    arguments: Sequence[str], spill_dir: str | None, check: Callable[[os.stat_result], None]
) -> Iterator[list[File]]:
    """Standard input and pipes are copied to temporary files, which go when the block ends."""
    with ExitStack() as stack:

        def copied(name: str, stream: BinaryIO) -> File:
            folder = tempfile.TemporaryDirectory(prefix="scoresweep-", dir=spill_dir)
            path = Path(stack.enter_context(folder), "input")
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            return File(name, path, {})

        files, seen = [], set()
        for name in (name for argument in arguments for name in _expand(argument)):
            path = Path(os.path.abspath(name))
            identity = name if name == "-" else os.path.realpath(name)
            if identity in seen:
                raise InputError(f"{name} is given twice, so its rows would count twice.")
            seen.add(identity)
            if name == "-":
                if sys.stdin is None or sys.stdin.isatty():
                    raise InputError(
                        "Nothing is piped to standard input. Pipe data, or name a file."
                    )
                with suppress(OSError):  # not every stream has a descriptor
                    check(os.fstat(sys.stdin.fileno()))
                files.append(copied("standard input", sys.stdin.buffer))
            elif os.path.isfile(name):
                check(os.stat(name))
                files.append(File(name, Path(identity), _partitions(path)))
            else:
                with open(name, "rb") as stream:
                    files.append(copied(name, stream))
        if not files:
            raise InputError("_SUCCESS holds no data. Name the folder that it is in.")
        yield files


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
        for folder in {folder for match in matches for folder in match.parents}:
            _check_is_plain(str(folder))
        typed, found = set(Path(argument).parts), []
        for match in matches:
            if not any(map(_is_skipped, set(match.parts) - typed)):
                found += _walk(str(match)) if match.is_dir() else [str(match)]
    if not found:
        raise InputError(f"There are no data files in {argument!r}.")
    return list(dict.fromkeys(str(Path(file)) for file in found))  # ** finds a folder and its files


def _walk(folder: str) -> Iterator[str]:
    _check_is_plain(folder)
    for name in sorted(os.listdir(folder)):
        if not _is_skipped(name):
            path = os.path.join(folder, name)
            yield from _walk(path) if os.path.isdir(path) else [path]


def _is_skipped(name: str) -> bool:
    return ("=" not in name and (name.startswith("_") or name.endswith(_NOT_DATA))) or name[
        0
    ] == "."


def _check_is_plain(folder: str) -> None:
    for log, kind in _TABLE_LOGS.items():
        if os.path.isdir(os.path.join(folder, log)):
            raise InputError(
                f"The folder {folder!r} is a {kind} table, whose files may hold deleted rows. "
                "Export it to Parquet first."
            )


def _partitions(path: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {unquote(k): None if v == _NULL_PARTITION else unquote(v) for k, v in pairs}
