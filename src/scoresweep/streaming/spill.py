"""A temporary file of objects. It has no name, so it goes with the process, however that ends."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import numpy as np

from scoresweep.errors import SpillError


class Ticket(NamedTuple):
    start: int
    sizes: list[int]  # of the pickle, then of each array in it


class Spill:
    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._end = 0

    def put(self, value: Any) -> Ticket:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        parts = [memoryview(outline), *(buffer.raw() for buffer in buffers)]
        ticket = Ticket(self._end, [part.nbytes for part in parts])
        with self._at(self._end) as file:
            file.writelines(parts)
            file.flush()
        self._end += sum(ticket.sizes)
        return ticket

    def get(self, ticket: Ticket) -> Any:
        parts = [np.empty(size, np.uint8) for size in ticket.sizes]
        with self._at(ticket.start) as file:
            for part in parts:
                if file.readinto(part) != len(part):  # type: ignore[attr-defined]
                    raise OSError("the file is shorter than what was written")
        return pickle.loads(parts[0].data, buffers=parts[1:])

    def pop(self, ticket: Ticket) -> Any:
        """`get` for the last time. An object at the end of the file gives its space back."""
        value = self.get(ticket)
        if ticket.start + sum(ticket.sizes) == self._end:
            with self._at(ticket.start) as file:
                self._end = file.truncate()
        return value

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # bytes that a full disk refused are of no use now
                self._file.close()

    @contextmanager
    def _at(self, position: int) -> Iterator[IO[bytes]]:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder, prefix="scoresweep-")  # noqa: SIM115
            self._file.seek(position)
            yield self._file
        except OSError as error:
            raise SpillError(
                f"Could not use a temporary file in {self._folder or tempfile.gettempdir()!r} "
                f"after {self._end / 2**20:,.0f} MiB: {error.strerror or error}. "
                "Free some disk space, pass another spill_dir, or raise memory_limit."
            ) from error
