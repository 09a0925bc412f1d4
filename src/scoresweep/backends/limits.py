"""How much is held in memory, and where the rest goes."""

from __future__ import annotations

import math
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from scoresweep import tuning
from scoresweep.aliases import pl
from scoresweep.errors import InputError, option
from scoresweep.inputs.options import check_number

DEFAULT_MEMORY_LIMIT = "1GiB"
TASK_MEMORY_LIMIT = "512MiB"  # for each Python task on Spark
_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
_BATCH_SHARE = 0.6  # the rest is for the batch before, which is still being sent
_PLAIN_ROW_BYTES = 64  # a label and a score, and the work on them
_CHUNKS_OF_A_THREAD = 64  # about what Polars holds between a scan and a sink
_VIEW_BYTES = 16  # of each text value, which Polars' estimate leaves out


@dataclass(frozen=True)
class Limits:
    memory: int
    spill_dir: str | None
    least_rows: int  # `tuning.LEAST_BATCH_ROWS`, which executors must share with the driver

    @staticmethod
    def of(memory_limit: int | str, spill_dir: str | os.PathLike[str] | None) -> Limits:
        if isinstance(memory_limit, str):
            match = _SIZE.fullmatch(memory_limit)
            if not match:
                raise InputError(
                    f'{option("memory_limit")} must be bytes or like "4GiB", not {memory_limit!r}.'
                )
            number, prefix, binary = match.groups()
            power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
            memory_limit = float(number) * (1024 if binary else 1000) ** power
        if spill_dir is not None and not os.path.isdir(spill_dir):
            raise InputError(
                f"{option('spill_dir')} {os.fspath(spill_dir)!r} is not a folder. Create it first."
            )
        memory = int(min(check_number("memory_limit", memory_limit, 1), 2**62))
        folder = None if spill_dir is None else os.fspath(spill_dir)
        return Limits(memory, folder, tuning.LEAST_BATCH_ROWS)

    @property
    def room_for_parts(self) -> int:
        """The bytes of reduced rows that are kept from one batch to the next."""
        return max(self.memory // 16, 32 * self.least_rows)

    @property
    def chunk_bytes(self) -> int:
        """For Polars, which holds a number of chunks for each thread, whatever their size."""
        return max(self.memory // (_CHUNKS_OF_A_THREAD * pl.thread_pool_size()), 2**18)

    def batch_rows(self, row_bytes: float) -> int:
        return max(int(_BATCH_SHARE * self.memory / row_bytes), self._floor(row_bytes))

    def hold(
        self, chunks: Iterator[pl.DataFrame], work_bytes: float
    ) -> tuple[deque[pl.DataFrame], bool]:
        """The first chunks, and whether they are all there is and may be evaluated whole."""
        held: deque[pl.DataFrame] = deque()
        rows, used = 0, 0.0
        for chunk in chunks:
            held.append(chunk)
            each = row_bytes(chunk, work_bytes)
            rows, used = rows + chunk.height, used + chunk.height * each
            if used > self.memory and rows > self._floor(each):
                return held, False
        return held, True

    def gather(self, chunks: Iterable[pl.DataFrame], work_bytes: float) -> Iterator[pl.DataFrame]:
        """Batches that fit, from chunks of any size. `work_bytes` is for each row."""
        held: deque[pl.DataFrame] = deque()
        read, batch_start, free = 0, 0, _BATCH_SHARE * self.memory
        for chunk in chunks:
            while chunk.height:
                each = row_bytes(chunk, work_bytes)
                wanted = max(
                    math.ceil(free / each), batch_start + self._floor(each, batch_start) - read
                )
                held.append(chunk.head(max(wanted, 0)))
                taken = held[-1].height
                chunk, read, free = chunk.slice(taken), read + taken, free - taken * each
                if taken >= wanted:
                    batch_start, free = read, _BATCH_SHARE * self.memory
                    yield pl.concat(drained(held), rechunk=False)
        if held:
            yield pl.concat(drained(held), rechunk=False)

    def _floor(self, row_bytes: float, read: int = 0) -> int:
        """The rows of a batch under however low a limit.

        Pieces number the batches squared, so this grows with the rows `read`, up to a fixed size.
        """
        least, plain_rows = self.least_rows, max(row_bytes / _PLAIN_ROW_BYTES, 1)
        grown = max(math.sqrt(read * least / 16 / plain_rows), least)
        return math.ceil(min(grown, 16 * least / plain_rows))


def drained(held: deque[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Lets go of each chunk as it is taken."""
    while held:
        yield held.popleft()


def bytes_of(frame: pl.DataFrame) -> float:
    texts = sum(dtype in (pl.String, pl.Binary) for dtype in frame.dtypes)
    return frame.estimated_size() + _VIEW_BYTES * texts * frame.height


def row_bytes(chunk: pl.DataFrame, work_bytes: float) -> float:
    return 1.25 * bytes_of(chunk) / max(chunk.height, 1) + work_bytes
