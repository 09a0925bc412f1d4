"""A temporary file of objects. It has no name, so it goes with the process, however that ends."""

from __future__ import annotations

import mmap
import pickle
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import numpy as np

from scoresweep.errors import SpillError, option
from scoresweep.threads import Task, get_threads

_ALIGNMENT = 64
_BACKGROUND_BYTES = 1 << 20


class Handle(NamedTuple):
    """Where a pickle and its arrays lie. From `index` on is a list of where each of them does."""

    start: int
    index: int  # type: ignore[assignment]
    stop: int


class Spill:
    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._end, self._lock = 0, threading.Lock()
        self._writing: Task | None = None

    def put(self, value: object) -> Handle:
        """The value is written while the caller goes on, and must not be changed."""
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        contents = [memoryview(outline), *(buffer.raw() for buffer in buffers)]
        self._wait()
        start, spans = self._end + -self._end % _ALIGNMENT, []
        for content in contents:
            self._end += -self._end % _ALIGNMENT + content.nbytes
            spans.append((self._end - content.nbytes, self._end))
        contents.append(memoryview(pickle.dumps(spans)))
        handle = Handle(start, self._end, self._end + contents[-1].nbytes)
        self._end = handle.stop

        def write() -> None:
            with self._at(start) as file:
                for content in contents[:-2]:
                    file.writelines([content, bytes(-content.nbytes % _ALIGNMENT)])
                file.writelines(contents[-2:])
                file.flush()

        if handle.stop - start < _BACKGROUND_BYTES:
            write()
        else:
            self._writing = Task(write, get_threads())
        return handle

    def _wait(self) -> None:
        if self._writing is not None:
            self._writing.wait()

    def get(self, handle: Handle) -> Any:
        self._wait()
        content = np.empty(handle.stop - handle.start, np.uint8)
        with self._at(handle.start) as file:
            if file.readinto(content) != len(content):  # type: ignore[attr-defined]
                raise OSError("the file is shorter than what was written")
        return _unpickled(handle, content.data, handle.start)

    def view(self, handle: Handle) -> Any:
        """As `get`, with read-only arrays that are mapped and not copied."""
        self._wait()
        start = handle.start - handle.start % mmap.ALLOCATIONGRANULARITY
        with self._at(start) as file:
            size = handle.stop - start
            content = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ, offset=start)
        return _unpickled(handle, memoryview(content), start)

    def pop(self, handle: Handle) -> Any:
        """`get` for the last time. An object at the end of the file gives its space back."""
        value = self.get(handle)
        if self._end - handle.stop < _ALIGNMENT:
            with self._at(handle.start) as file:
                self._end = file.truncate()
        return value

    def close(self) -> None:
        if self._writing is not None:
            self._writing.finish()
        if self._file is not None:
            with suppress(OSError):  # bytes that a full disk refused are of no use now
                self._file.close()

    @contextmanager
    def _at(self, position: int) -> Iterator[IO[bytes]]:
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(dir=self._folder, prefix="scoresweep-")  # noqa: SIM115
                self._file.seek(position)
                yield self._file
        except OSError as error:
            raise SpillError(
                f"Could not use a temporary file in {self._folder or tempfile.gettempdir()!r} "
                f"after {self._end / 2**20:,.0f} MiB: {error.strerror or error}. "
                f"Free some disk space, pass another {option('spill_dir')}, or raise "
                f"{option('memory_limit')}."
            ) from error


def _unpickled(handle: Handle, content: memoryview, origin: int) -> Any:
    spans = pickle.loads(content[handle.index - origin :])
    outline, *buffers = (content[start - origin : stop - origin] for start, stop in spans)
    return pickle.loads(outline, buffers=buffers)
