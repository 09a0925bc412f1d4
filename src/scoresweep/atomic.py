"""Writing a file so that readers see the old one or the whole new one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_TEMPORARY: set[Path] = set()


@contextmanager
def removed_afterwards(path: Path) -> Iterator[Path]:
    _TEMPORARY.add(path)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
        _TEMPORARY.discard(path)


def remove_temporary_files() -> None:
    """For a process that must end now, without leaving its blocks."""
    for path in _TEMPORARY.copy():
        with suppress(OSError):
            path.unlink()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe cannot be replaced
        with open(path, "wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".scoresweep-{os.urandom(8).hex()}.tmp")
    try:
        with removed_afterwards(draft):
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
